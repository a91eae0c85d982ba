"""A checksum of a day's figures that can still be compared when any one column is gone.

A day's digest covers whole rows, so it changes when a column is lost. This is 2 sums of the columns' hashes: one
plain, and one weighted by each column's place. A lost column moves the second by its place times as much as the first.
"""

import math
from collections.abc import Collection, Sequence
from functools import cache
from operator import mul
from typing import Any

import msgspec

from source_google_ads.catalog.records.packing import hashes
from source_google_ads.state.ledgers.contents import key_hashes
from source_google_ads.state.ledgers.snapshot import Snapshot

_PRIME = 65_521


class Checksums(msgspec.Struct, omit_defaults=True):
    """One account's checksums of these columns: 4 bytes for each day from `first`, and 0 for a day without one."""

    columns: list[str] = []
    first: int = 0
    packed: bytes = b""

    def of(self, day: int) -> int:
        place = 4 * (day - self.first)
        return int.from_bytes(self.packed[place : place + 4]) if place >= 0 else 0

    def note(self, day: int, value: int) -> None:
        if value != self.of(day):
            first = min(day, self.first) if self.packed else day
            packed, place = bytes(4 * (self.first - first) if self.packed else 0) + self.packed, 4 * (day - first)
            self.first, self.packed = (
                first,
                packed[:place].ljust(place, b"\0") + value.to_bytes(4) + packed[place + 4 :],
            )

    def forget_before(self, day: int) -> None:
        if self.packed and day > self.first:
            self.first, self.packed = day, self.packed[4 * (day - self.first) :]


def checksum(snapshot: Snapshot, columns: Sequence[str]) -> int:
    if not snapshot.count:
        return 0
    decode = _decoder(tuple(columns)).decode_lines
    rows = (row for chunk in snapshot.chunks(b"") for row in decode(chunk.lines.replace(b"\n", b"}\n")))
    # Each row has a weight of its own, so that a conversion that moves to another row shows.
    weights = [each % _PRIME + 1 for each in key_hashes(snapshot.keys)]
    values = zip(*map(msgspec.structs.astuple, rows), strict=True)
    totals = [math.fsum(map(mul, weights, [value or 0 for value in each])) for each in values]
    parts = hashes([sum(weights), *totals])
    return (sum(parts) % _PRIME) << 16 | sum(map(mul, parts, range(len(parts)))) % _PRIME


def agree(old: int, new: int, columns: Sequence[str], present: Collection[str]) -> bool:
    """Tell whether two checksums of `columns` differ in nothing but the one, if any, that is no longer `present`."""
    place = next((place for place, name in enumerate(columns, 1) if name not in present), None)
    plain, weighted = (new >> 16) - (old >> 16), (new & 0xFFFF) - (old & 0xFFFF)
    return old == new if place is None else (weighted - place * plain) % _PRIME == 0


@cache
def _decoder(columns: tuple[str, ...]) -> msgspec.json.Decoder[Any]:
    names = {f"c{number}": name for number, name in enumerate(columns)}
    return msgspec.json.Decoder(msgspec.defstruct("Row", [(key, Any, None) for key in names], rename=names, gc=False))
