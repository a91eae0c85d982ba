"""The geo targets that exist, and the places that traffic comes from."""

from dev.sandbox.facts import Line
from dev.sandbox.protos import Json

# Id, canonical name, country code, type and parent.
GEO_TARGETS = (
    (2840, "United States", "US", "Country", None),
    (2124, "Canada", "CA", "Country", None),
    (2276, "Germany", "DE", "Country", None),
    (2554, "New Zealand", "NZ", "Country", None),
    (21167, "New York,United States", "US", "State", 2840),
    (1023191, "New York,New York,United States", "US", "City", 21167),
    (200501, "New York NY,New York,United States", "US", "DMA Region", 21167),
    (21137, "California,United States", "US", "State", 2840),
    (1013962, "Los Angeles,California,United States", "US", "City", 21137),
    (9031936, "94102,California,United States", "US", "Postal Code", 21137),
    (9057137, "Los Angeles County,California,United States", "US", "County", 21137),
    (20121, "Ontario,Canada", "CA", "Province", 2124),
    (1002451, "Toronto,Ontario,Canada", "CA", "City", 20121),
)
PREFIX = "segments.geo_target_"
# For each country, the levels at which each of its places is known, finest first.
_PLACES: dict[int, tuple[dict[str, int], ...]] = {
    2840: (
        {"city": 1023191, "metro": 200501, "region": 21167, "state": 21167},
        {"city": 1013962, "county": 9057137, "region": 21137, "state": 21137},
        {"postal_code": 9031936, "region": 21137, "state": 21137},
        {},
    ),
    2124: ({"city": 1002451, "region": 20121, "province": 20121}, {"region": 20121, "province": 20121}, {}),
}


def country(line: Line) -> int:
    return 2124 if line.salt % 4 == 0 else 2840


def places(line: Line, names: list[str]) -> list[Json]:
    """These geo segments' values in each place that the line's traffic is divided among."""
    if any(name.startswith("geo_target_") for name in line.segments):
        return [{name: line.segments.get(name.removeprefix("segments.")) for name in names}]
    found = []
    for place in _PLACES[country(line)]:
        levels = place | {"most_specific_location": next(iter(place.values()), country(line))}
        ids = {name: levels.get(name.removeprefix(PREFIX)) for name in names}
        found.append({name: id and f"geoTargetConstants/{id}" for name, id in ids.items()})
    # The first place takes the conversions, so it is not the same one for every line.
    turn = line.salt // 4 % len(found)
    return found[turn:] + found[:turn]
