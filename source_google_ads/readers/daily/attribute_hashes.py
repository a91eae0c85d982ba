"""Keep a hash of each entity's attributes in the cursor's `Entities`: arrays with 4 bytes for each entity.

An entity is known by a hash of its resource name. That has 4 bytes under Airbyte, and 8 in a warehouse, which has room
for so many entities that 4 would collide. The second half is saved like an attribute.
"""

from array import array
from collections.abc import Collection, Sequence
from itertools import compress, count
from typing import Any, NamedTuple

from source_google_ads.catalog.records.packing import hashes
from source_google_ads.state.positions import Attribute, Entities

# Under `sync` a name's hash has 64 bits, saved in two halves. This is the key in `Entities.fields` of the second ones.
NAME_HASH_SECOND_HALF = "name_hash"
_HALF_BITS = 32
_FIRST_HALF_MASK = (1 << _HALF_BITS) - 1
_UNKNOWN = 0


class Sighting(NamedTuple):
    """One attribute as some rows had it: the hash of its value, by the hash of each entity's name."""

    field: str
    values: dict[int, int]


def name_hashes(names: Collection[Any], are_long: bool) -> list[int]:
    """Hash entities' names to 4 bytes, or to 8."""
    first_halves = hashes(names)
    if not are_long:
        return first_halves
    second_halves = hashes((name, "again") for name in names)
    return [first | second << _HALF_BITS for first, second in zip(first_halves, second_halves, strict=True)]


def start_second_halves(entities: Entities) -> None:
    """Start to keep the second half of each name's hash. Releases up to 0.3.0 kept none, and had less room."""
    if entities.are_too_many:
        # They may fit now. Any change has gone unseen, so the older days follow at once.
        entities.are_too_many = False
        for attribute in entities.fields.values():
            attribute.followed_at = None
    entities.fields[NAME_HASH_SECOND_HALF] = Attribute(bytes(len(entities.names)))


def size_of(entities: Entities) -> int:
    """Give the bytes that the hashes of these entities' names and attributes take."""
    return len(entities.names) * (1 + len(entities.fields))


def record(entities: Entities, sightings: Sequence[Sighting], is_new_value_a_change: bool) -> None:
    """Save the values that were seen, and mark each attribute that has changed in any entity as owed."""
    places = _places_of(entities, {name for sighting in sightings for name in sighting.values})
    for sighting in sightings:
        entities.fields.setdefault(sighting.field, Attribute())
    # An entity or attribute that is new starts as _UNKNOWN.
    values_by_field = {
        field: array("I", attribute.values.ljust(len(entities.names), b"\0"))
        for field, attribute in entities.fields.items()
    }
    for sighting in sightings:
        saved_values = values_by_field[sighting.field]
        for name, value in sighting.values.items():
            last_value = saved_values[places[name]]
            if last_value != value and (last_value != _UNKNOWN or is_new_value_a_change):
                entities.fields[sighting.field].is_owed = True
            saved_values[places[name]] = value
    for field, attribute in entities.fields.items():
        attribute.values = values_by_field[field].tobytes()


def _places_of(entities: Entities, names: Collection[int]) -> dict[int, int]:
    """Give the index in the arrays of each of these hashes of names, appending those that are new."""
    # Under Airbyte the second halves are all 0, and are not saved.
    saved_second_halves = entities.fields.get(NAME_HASH_SECOND_HALF) or Attribute(bytes(len(entities.names)))
    first_halves = array("I", entities.names)
    second_halves = array("I", saved_second_halves.values)

    # Find the entities whose first half matches without a Python loop, since there may be a million.
    wanted_first_halves = {name & _FIRST_HALF_MASK for name in names}
    candidates = compress(count(), map(wanted_first_halves.__contains__, first_halves))
    places = {first_halves[place] | second_halves[place] << _HALF_BITS: place for place in candidates}

    for name in names:
        if name in places:
            continue
        first_half = name & _FIRST_HALF_MASK
        if first_half in places:  # it was saved without a second half, and gets one now
            places[name] = places.pop(first_half)
        else:
            places[name] = len(first_halves)
            first_halves.append(first_half)
            second_halves.append(_UNKNOWN)
        second_halves[places[name]] = name >> _HALF_BITS
    entities.names = first_halves.tobytes()
    saved_second_halves.values = second_halves.tobytes()
    return places
