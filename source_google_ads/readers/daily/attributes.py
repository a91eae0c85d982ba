"""Notice when an attribute in a report changes, such as a campaign's name, so that the older days can follow.

Google reports today's value on every past day. So the cursor keeps a hash of each entity's last value, and a read that
meets another marks the attribute as owed. The next poll to end then reopens the days that it did not cover.
"""

from array import array
from collections import defaultdict, deque
from collections.abc import Collection, Sequence
from itertools import compress, count
from typing import Any

from source_google_ads.catalog.gaql.query import is_segment, owner
from source_google_ads.catalog.records.columns import column_name
from source_google_ads.catalog.records.packing import hashes
from source_google_ads.catalog.records.rows import Row, column
from source_google_ads.catalog.resources.attributes import changing_attributes, editable_segments, holder_of
from source_google_ads.catalog.resources.rules import also_split_by
from source_google_ads.common.schedule import DAY, WEEK, is_due
from source_google_ads.readers.contract import StreamContext
from source_google_ads.state.positions import Attribute, DailyCursor, Entities

# The waits before an attribute's older days follow it again, if it keeps changing.
_WAITS = (0, 0, DAY, 2 * DAY, 4 * DAY, WEEK)
# Under Airbyte: the part of the state's limit that the hashes of all streams may take.
_SHARE = 0.1
# In a warehouse: what one stream's hashes may take. Its positions are one value, which Snowflake holds to 16 MB.
_BYTES_IN_A_WAREHOUSE = 10_000_000
# In a warehouse, a name's hash has a second half, which is saved like an attribute of this name.
_SECOND_HALF = "name_hash"
_HALF_BITS = 32
_FIRST_HALF = (1 << _HALF_BITS) - 1
_MOST_KEYS_SEEN = 100_000
_UNKNOWN = 0


def followed_fields(context: StreamContext[Any]) -> list[str]:
    selected, resource = context.selected, context.resource
    fields = (*changing_attributes(resource), *editable_segments(resource)) if context.is_incremental else ()
    return [field for field in fields if selected is None or column_name(field) in selected]


class AttributeWatch:
    """Watches one read of one account. `see` runs in its workers, and all else on the main thread."""

    def __init__(self, context: StreamContext[Any], cursor: DailyCursor, is_poll: bool) -> None:
        self._context, self._cursor, self._fields = context, cursor, followed_fields(context)
        self._keys: set[str] = set()
        # A segment has no entity to tell a rename by, so a value that a later poll meets for the first time counts.
        self._is_new_value_a_change = is_poll and "segments" in cursor.attributes
        # Each is an attribute, with its values by the hashes of their entities' names.
        self._seen: deque[tuple[str, dict[int, int]]] = deque()

    def see(self, keys: Sequence[str], rows: Sequence[Row], left_out: Collection[str]) -> None:
        """Note the attributes in some rows. A key's rows have the same on all days, so its first one is enough."""
        if not self._fields or self._keys.issuperset(keys):
            return
        rows = [row for key, row in zip(keys, rows, strict=True) if key not in self._keys]
        self._keys = self._keys if len(self._keys) < _MOST_KEYS_SEEN else set()
        self._keys.update(keys)
        resource, splitting = self._context.resource, self._context.field_types.splitting_resources
        for field in (each for each in self._fields if each not in left_out):
            if is_segment(field):
                self._seen.append((field, {each: each for each in hashes(set(column(rows, field)))}))
                continue
            # A product has a status of its own in each campaign.
            kinds = (holder_of(resource, field, splitting), *sorted(also_split_by(resource)))
            names = zip(*(column(rows, f"{kind}.resource_name") for kind in kinds), strict=True)
            source = dict(resource.derived).get(owner(field)) or field
            values = {name: value for name, value in zip(names, column(rows, source), strict=True) if name[0]}
            self._seen.append((field, dict(zip(self._name_hashes(values), hashes(values.values()), strict=True))))

    def compare(self) -> None:
        """Record what was seen so far, and mark each attribute that has changed."""
        by_kind: defaultdict[str, list[tuple[str, dict[int, int]]]] = defaultdict(list)
        while self._seen:
            seen = self._seen.popleft()
            by_kind[owner(seen[0])].append(seen)
        for kind, sightings in by_kind.items():
            entities = self._cursor.attributes.setdefault(kind, Entities())
            if self._context.replaces_days and _SECOND_HALF not in entities.fields:
                _lengthen_hashes(entities)
            is_new_a_change = kind == "segments" and self._is_new_value_a_change
            if not entities.are_too_many and _record(entities, sightings, is_new_a_change):
                self._keep_within_limit(entities)

    def follow(self) -> bool:
        """After a poll: tell whether the older days are to be read again now, and if so count that as done."""
        now, attributes = self._context.now, self._cursor.attributes
        for kind, entities in list(attributes.items()):
            wanted = (*self._fields, _SECOND_HALF)
            entities.fields = {field: each for field, each in entities.fields.items() if field in wanted}
            if entities.fields.keys().isdisjoint(self._fields):
                del attributes[kind]
        watched = [(each, entities) for entities in attributes.values() for each in entities.fields.values()]
        due = [each for each, _ in watched if each.is_owed and is_due(each.followed_at, _WAITS[each.streak], now)]
        for each in due:
            has_rested = now - (each.followed_at or 0) > 2 * max(_WAITS[each.streak], DAY)
            each.followed_at, each.streak = now, min(1 if has_rested else each.streak + 1, len(_WAITS) - 1)
        for each, entities in watched if due else ():
            each.is_owed = entities.are_too_many
        return bool(due)

    def _keep_within_limit(self, grown: Entities) -> None:
        """Without room for their hashes, take it that some entities change all the time."""
        context = self._context
        kept = (each for position in context.state.positions.values() for each in position.cursor.attributes.values())
        if sum(len(entities.names) * (1 + len(entities.fields)) for entities in kept) > self._room:
            grown.names, grown.are_too_many = b"", True
            for each in grown.fields.values():
                each.values, each.is_owed, each.followed_at, each.streak = b"", True, context.now, len(_WAITS) - 1

    @property
    def _room(self) -> float:
        """Give the bytes that this stream's hashes may take."""
        config = self._context.config
        if self._context.replaces_days:
            return _BYTES_IN_A_WAREHOUSE
        streams = max(1, sum(bool(changing_attributes(resource)) for resource in config.offered))
        return config.state_limit * _SHARE / streams

    def _name_hashes(self, names: Collection[Any]) -> list[int]:
        """Hash names to 4 bytes under Airbyte, and to 8 in a warehouse, which has room for enough to collide."""
        first_halves = hashes(names)
        if not self._context.replaces_days:
            return first_halves
        second_halves = hashes((name, "again") for name in names)
        return [first | second << _HALF_BITS for first, second in zip(first_halves, second_halves, strict=True)]


def _lengthen_hashes(entities: Entities) -> None:
    """Start to keep the second half of each name's hash. Releases up to 0.3.0 kept none, and had less room."""
    if entities.are_too_many:
        entities.are_too_many = False
        for attribute in entities.fields.values():
            attribute.streak = 0
    entities.fields[_SECOND_HALF] = Attribute(bytes(len(entities.names)))


def _record(entities: Entities, sightings: Sequence[tuple[str, dict[int, int]]], is_new_a_change: bool) -> bool:
    """Update the hashes, and tell whether they have grown."""
    size = len(entities.names), len(entities.fields)
    places = _places_of(entities, {name for _, values in sightings for name in values})
    for field, _ in sightings:
        entities.fields.setdefault(field, Attribute())
    known = {
        field: array("I", each.values.ljust(len(entities.names), b"\0")) for field, each in entities.fields.items()
    }
    for field, values in sightings:
        for name, value in values.items():
            last = known[field][places[name]]
            entities.fields[field].is_owed |= last != value and (last != _UNKNOWN or is_new_a_change)
            known[field][places[name]] = value
    for field, each in entities.fields.items():
        each.values = known[field].tobytes()
    return size != (len(entities.names), len(entities.fields))


def _places_of(entities: Entities, names: Collection[int]) -> dict[int, int]:
    """Find these hashes of names among the entities, adding those that are new."""
    saved = entities.fields.get(_SECOND_HALF) or Attribute(bytes(len(entities.names)))
    first_halves = array("I", entities.names)
    second_halves = array("I", saved.values)
    wanted = {name & _FIRST_HALF for name in names}
    candidates = compress(count(), map(wanted.__contains__, first_halves))
    known = {first_halves[place] | second_halves[place] << _HALF_BITS: place for place in candidates}
    for name in names:
        if name in known:
            continue
        # An entity that was saved without a second half gets one now.
        place = known[name] = known.pop(name & _FIRST_HALF, len(first_halves))
        if place == len(first_halves):
            first_halves.append(name & _FIRST_HALF)
            second_halves.append(_UNKNOWN)
        second_halves[place] = name >> _HALF_BITS
    entities.names = first_halves.tobytes()
    saved.values = second_halves.tobytes()
    return known
