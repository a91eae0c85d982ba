"""Notice when an attribute in a report changes, such as a campaign's name, so that the older days can follow.

Google reports today's value on every past day. So the cursor keeps a hash of each entity's last value, and a read that
meets another marks the attribute as owed. The next poll to end then reopens the days that it did not cover. Each
attribute does that at most once a day, since some change all the time.
"""

from collections import defaultdict, deque
from collections.abc import Collection, Sequence
from typing import Any

from source_google_ads.catalog.gaql.query import is_segment, resource_of
from source_google_ads.catalog.records.columns import column_name
from source_google_ads.catalog.records.packing import hashes
from source_google_ads.catalog.records.rows import Row, column
from source_google_ads.catalog.resources.attributes import changing_attributes, editable_segments, holder_of
from source_google_ads.catalog.resources.rules import also_split_by
from source_google_ads.common.schedule import DAY, WEEK, is_due
from source_google_ads.readers.contract import StreamContext
from source_google_ads.readers.daily import attribute_hashes
from source_google_ads.readers.daily.attribute_hashes import NAME_HASH_SECOND_HALF, Sighting
from source_google_ads.state.positions import DailyCursor, Entities

# Under Airbyte: the part of the state's limit that the hashes of all streams may take.
_SHARE_OF_STATE = 0.1
# In a warehouse: what one stream's hashes may take. Its positions are one value, which Snowflake holds to 16 MB.
_BYTES_IN_A_WAREHOUSE = 10_000_000
# A read remembers this many keys at most, to skip the rows that it has seen on another day.
_MOST_KEYS_SEEN = 100_000


def followed_fields(context: StreamContext[Any]) -> list[str]:
    """List a stream's selected fields whose changes its older days follow. A history's never do."""
    if not context.is_incremental or context.resource.history_of:
        return []
    fields = (*changing_attributes(context.resource), *editable_segments(context.resource))
    return [field for field in fields if context.selected is None or column_name(field) in context.selected]


class AttributeWatch:
    """Watches one read of one account. `see` runs in its workers, and all else on the main thread."""

    def __init__(self, context: StreamContext[Any], cursor: DailyCursor, is_poll: bool) -> None:
        self._context = context
        self._cursor = cursor
        self._fields = followed_fields(context)
        self._keys_seen: set[str] = set()
        # A segment has no entity to tell a rename by, so a value that a later poll meets for the first time counts.
        self._is_new_segment_a_change = is_poll and "segments" in cursor.attributes
        # What the workers have seen, and the main thread has yet to compare.
        self._sightings: deque[Sighting] = deque()

    def see(self, keys: Sequence[str], rows: Sequence[Row], left_out: Collection[str]) -> None:
        """Note the attributes in some rows. A key's rows have the same on all days, so its first one is enough."""
        if not self._fields or self._keys_seen.issuperset(keys):
            return
        new_rows = [row for key, row in zip(keys, rows, strict=True) if key not in self._keys_seen]
        if len(self._keys_seen) >= _MOST_KEYS_SEEN:
            self._keys_seen = set()
        self._keys_seen.update(keys)
        for field in self._fields:
            if field not in left_out:
                self._sightings.append(Sighting(field, self._hashed_values(field, new_rows)))

    def _hashed_values(self, field: str, rows: Sequence[Row]) -> dict[int, int]:
        """Map the hash of each entity's name to the hash of its value. A segment's values stand for themselves."""
        if is_segment(field):
            return {value: value for value in hashes(set(column(rows, field)))}
        resource = self._context.resource
        holder = holder_of(resource, field, self._context.field_types.splitting_resources)
        # A name is a tuple that starts with the holder's, since a product has a status of its own in each campaign.
        entity_types = (holder, *sorted(also_split_by(resource)))
        names = zip(*(column(rows, f"{entity_type}.resource_name") for entity_type in entity_types), strict=True)
        source_field = dict(resource.derived_parents).get(resource_of(field)) or field
        values = {name: value for name, value in zip(names, column(rows, source_field), strict=True) if name[0]}
        name_hashes = attribute_hashes.name_hashes(values.keys(), are_long=self._context.replaces_days)
        return dict(zip(name_hashes, hashes(values.values()), strict=True))

    def note_changes(self) -> None:
        """Record what was seen so far, and mark each changed attribute as owed. Drop hashes that have no room."""
        by_entity_type: defaultdict[str, list[Sighting]] = defaultdict(list)
        while self._sightings:
            sighting = self._sightings.popleft()
            by_entity_type[resource_of(sighting.field)].append(sighting)

        for entity_type, sightings in by_entity_type.items():
            entities = self._cursor.attributes.setdefault(entity_type, Entities())
            if self._context.replaces_days and NAME_HASH_SECOND_HALF not in entities.fields:
                attribute_hashes.start_second_halves(entities)
            if entities.are_too_many:
                continue
            size_before = attribute_hashes.size_of(entities)
            is_new_value_a_change = entity_type == "segments" and self._is_new_segment_a_change
            attribute_hashes.record(entities, sightings, is_new_value_a_change)
            if attribute_hashes.size_of(entities) > size_before and self._size_of_all_hashes() > self._room():
                self._drop_hashes(entities)

    def follow(self) -> bool:
        """After a poll: tell whether the older days are to be read again now, and if so count that as done."""
        self._forget_unfollowed_fields()
        now = self._context.now
        is_any_due = False
        for entities in self._cursor.attributes.values():
            # Without hashes an attribute is always owed, changed or not, and the report is a huge one.
            wait = WEEK if entities.are_too_many else DAY
            for attribute in entities.fields.values():
                if attribute.is_owed and is_due(attribute.followed_at, wait, now):
                    attribute.followed_at = now
                    is_any_due = True
        if not is_any_due:
            return False
        # Reading the older days brings all their attributes up to date, also those that were still waiting.
        for entities in self._cursor.attributes.values():
            for attribute in entities.fields.values():
                attribute.is_owed = entities.are_too_many
        return True

    def _forget_unfollowed_fields(self) -> None:
        """Drop the hashes of the fields that the stream no longer has."""
        wanted = (*self._fields, NAME_HASH_SECOND_HALF)
        for entity_type, entities in list(self._cursor.attributes.items()):
            entities.fields = {field: attribute for field, attribute in entities.fields.items() if field in wanted}
            if entities.fields.keys().isdisjoint(self._fields):
                del self._cursor.attributes[entity_type]

    def _size_of_all_hashes(self) -> int:
        """Give the bytes that this stream's hashes take, in all its accounts."""
        return sum(
            attribute_hashes.size_of(entities)
            for position in self._context.state.positions.values()
            for entities in position.cursor.attributes.values()
        )

    def _room(self) -> float:
        """Give the bytes that this stream's hashes may take."""
        if self._context.replaces_days:
            return _BYTES_IN_A_WAREHOUSE
        config = self._context.config
        streams_with_attributes = [resource for resource in config.offered if changing_attributes(resource)]
        return config.state_limit * _SHARE_OF_STATE / max(1, len(streams_with_attributes))

    def _drop_hashes(self, entities: Entities) -> None:
        """Give up hashes that have no room. From now on the older days follow weekly, changed or not."""
        entities.names = b""
        entities.are_too_many = True
        for attribute in entities.fields.values():
            attribute.values = b""
            attribute.is_owed = True
            attribute.followed_at = self._context.now
