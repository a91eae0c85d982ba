"""The API's versions, and the fields that each serves."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from dev.sandbox import catalog, protos, wording
from dev.sandbox.catalog import Catalog
from dev.sandbox.errors import AdsFailure
from dev.sandbox.gaql import Query


@dataclass(frozen=True)
class Version:
    """A version that Google's front end still knows."""

    protos: str = protos.BASE
    without: frozenset[str] = frozenset()
    blocked: bool = False


class Versions:
    """Which versions answer, and how their fields depart from the published ones."""

    def __init__(self, fields: Path | None) -> None:
        self._file = fields
        self._known = {
            **dict.fromkeys(("v20", "v21", "v22"), Version(blocked=True)),
            **dict.fromkeys(("v23", "v24", "v25"), Version()),
            "v26": Version("v26"),
        }
        self._dropped: dict[str, str | None] = {}  # a field, and the one version that lacks it, if not all do
        self._refused: dict[tuple[str, str | None], str] = {}  # error codes, by field and FROM resource
        self.catalog(protos.BASE)  # a bad file fails now, not at the first request

    def exists(self, name: str) -> bool:
        return name in self._known

    def serves(self, name: str) -> bool:
        return name in self._known and not self._known[name].blocked

    def admit(self, name: str) -> None:
        if not self.serves(name):
            message = f"Version {name} is deprecated. Requests to this version will be blocked."
            raise AdsFailure("requestError", "UNSUPPORTED_VERSION", message)

    def catalog(self, name: str) -> Catalog:
        version = self._known[name]
        dropped = {field for field, only in list(self._dropped.items()) if only in (None, name)}
        return catalog.without(catalog.load(self._file, version.protos), version.without | dropped)

    def sunset(self, name: str, gone: bool = False) -> None:
        """Answer a version with UNSUPPORTED_VERSION or, if it is long `gone`, with an HTML 404."""
        if gone:
            del self._known[name]
        else:
            self._known[name] = replace(self._known[name], blocked=True)

    def invent(self, name: str, without: Iterable[str] = ()) -> None:
        """Serve a new version: the newest real one, less these fields."""
        if not re.fullmatch(r"v\d+", name) or name in self._known:
            raise ValueError(f"{name!r} is not the name of a new version.")
        self._known[name] = Version(protos.NEWEST, frozenset(map(_checked, without)))

    def drop_field(self, field: str, version: str | None = None) -> None:
        """Take a field, or a resource or message with all that is in it, out of the metadata and of searches."""
        self._dropped[_checked(field)] = version

    def refuse_field(self, field: str, code: str = "UNRECOGNIZED_FIELD", resource: str | None = None) -> None:
        """Have searches (FROM `resource`, if given) refuse a field that the metadata still lists."""
        if code not in wording.MESSAGES and code != "METRIC_ACCESS_DENIED":
            raise ValueError(f"A field is refused with METRIC_ACCESS_DENIED or one of {list(wording.MESSAGES)}.")
        self._refused[_checked(field), resource] = code

    def restore_fields(self) -> None:
        """Undo every `drop_field` and `refuse_field`."""
        self._dropped, self._refused = {}, {}

    def check_refused(self, query: Query) -> None:
        """Like Google, name all the fields that fail the first check to fail, and no others."""
        refused = self._refused
        codes = {f: c for f in query.used if (c := refused.get((f, query.resource)) or refused.get((f, None)))}
        if not codes:
            return
        code = next(iter(codes.values()))
        if code == "METRIC_ACCESS_DENIED":
            raise AdsFailure("authorizationError", code, "The developer doesn't have access to the metrics queried.")
        segment = next((name for name in query.used if name.startswith("segments.")), "segments.date")
        raise wording.field_error(code, [field for field in codes if codes[field] == code], query.resource, segment)


def _checked(field: str) -> str:
    if not (protos.has(field, protos.BASE) or protos.has(field, protos.NEWEST)):
        raise ValueError(f"Google has no field {field!r}.")
    return field
