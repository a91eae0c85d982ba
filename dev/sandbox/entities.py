"""A row of any resource, and a change to one."""

from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any

from dev.sandbox.protos import Json


@dataclass(eq=False, slots=True, repr=False)
class Entity:
    """`fields` holds Python values under the proto's names; a message is a dict, an enum its name."""

    kind: str
    resource_name: str
    fields: Json
    links: dict[str, "Entity"] = field(default_factory=dict)
    children: dict[tuple[str, str | None], list["Entity"]] = field(default_factory=dict)  # by kind and type
    visible_from: datetime | None = None
    gone: bool = False
    idle: tuple[tuple[date, date], ...] = ()  # spans of days on which it was paused or removed
    past_quality: tuple[tuple[date, Json], ...] = ()  # each `quality_info` it had, with the day that replaced it
    twin: Any = None  # tells apart report rows that have the same name

    def __repr__(self) -> str:
        return f"<{self.resource_name}>"

    @property
    def tail(self) -> str:
        return self.resource_name.rpartition("/")[2]

    @property
    def id(self) -> int:
        """The last number in the name: a campaign's id, an ad's, a criterion's."""
        return int(next(part for part in reversed(self.tail.split("~")) if part.isdigit()))

    def get(self, path: str) -> Any:
        """The value of a field such as `keyword.text`, or None."""
        if path == "resource_name":
            return self.resource_name
        value: Any = self.fields
        for name in path.split("."):
            value = value.get(name) if isinstance(value, dict) else None
        return value

    def related(self, kind: str) -> "Entity | None":
        """Itself, or its nearest ancestor of this kind."""
        if kind == self.kind:
            return self
        if kind in self.links:
            return self.links[kind]
        for parent in self.links.values():
            if found := parent.related(kind):
                return found
        return None

    def quality_on(self, day: date) -> Json:
        past = (info for replaced, info in self.past_quality if day < replaced)
        return next(past, self.fields.get("quality_info") or {})

    def owned(self, kind: str, type: str | None = None) -> list["Entity"]:
        return [child for child in self.children.get((kind, type), ()) if not child.gone]


@dataclass(slots=True)
class Change:
    """One edit, as the change feeds list it."""

    entity: Entity
    operation: str  # CREATE, UPDATE or REMOVE
    at: datetime
    listed_at: datetime
    old: Json
    new: Json
    events: dict[str, Entity] = field(default_factory=dict)  # its row in change_event, by the time as it is written


def merged(fields: Json, changes: Json) -> Json:
    """A copy of `fields` with `changes` laid over it, message by message."""
    result = dict(fields)
    for name, value in changes.items():
        nested = isinstance(value, dict) and isinstance(fields.get(name), dict)
        result[name] = merged(fields[name], value) if nested else value
    return result


def previous(fields: Json, changes: Json) -> Json:
    """The values that `changes` would replace."""
    return {
        name: previous(fields.get(name) or {}, value) if isinstance(value, dict) else fields.get(name)
        for name, value in changes.items()
    }
