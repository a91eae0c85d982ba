"""A checksum of a day's figures that can still be compared when any one column is gone.

A day's digest covers whole rows, so it changes when a column is lost. This is 2 sums of the columns' hashes: one
plain, and one weighted by each column's place. A lost column moves the second by its place times as much as the first.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from operator import mul
from typing import Any

import msgspec

from source_google_ads.catalog.records.packing import hashes
from source_google_ads.state.ledgers.contents import key_hashes
from source_google_ads.state.ledgers.snapshot import Snapshot

# Both sums are taken modulo this, the largest prime of 16 bits.
_PRIME = 65_521
_BYTES_A_DAY = 4


class Checksums(msgspec.Struct, omit_defaults=True):
    """One account's checksums of these columns: 4 bytes for each day from `first`, and 0 for a day without one."""

    columns: list[str] = []
    first: int = 0
    packed: bytes = b""

    def of(self, day: int) -> int:
        if day < self.first:
            return 0
        offset = self._offset(day)
        return int.from_bytes(self.packed[offset : offset + _BYTES_A_DAY])

    def note(self, day: int, value: int) -> None:
        """Save a day's checksum. The days between it and those saved so far get zeros."""
        if value == self.of(day):
            return
        if not self.packed:
            self.first = day
        elif day < self.first:
            self.packed = bytes(_BYTES_A_DAY * (self.first - day)) + self.packed
            self.first = day
        offset = self._offset(day)
        earlier_days = self.packed[:offset].ljust(offset, b"\0")
        later_days = self.packed[offset + _BYTES_A_DAY :]
        self.packed = earlier_days + value.to_bytes(_BYTES_A_DAY) + later_days

    def forget_before(self, day: int) -> None:
        if self.packed and day > self.first:
            self.packed = self.packed[self._offset(day) :]
            self.first = day

    def _offset(self, day: int) -> int:
        return _BYTES_A_DAY * (day - self.first)


def checksum(snapshot: Snapshot, columns: Sequence[str]) -> int:
    """Give a day's plain sum in the upper 16 bits, and its weighted sum in the lower 16. An empty day has 0."""
    if not snapshot.count:
        return 0
    # Each row has a weight of its own, so that a conversion that moves to another row shows.
    row_weights = [key_hash % _PRIME + 1 for key_hash in key_hashes(snapshot.keys)]
    totals = [
        math.fsum(map(mul, row_weights, [value or 0 for value in values]))
        for values in _values_by_column(snapshot, columns)
    ]
    # Place 0 stands for the rows' keys, so the columns have the places from 1 on.
    column_hashes = hashes([sum(row_weights), *totals])
    plain = sum(column_hashes) % _PRIME
    weighted = sum(place * column_hash for place, column_hash in enumerate(column_hashes)) % _PRIME
    return plain << 16 | weighted


def agree(old: int, new: int, columns: Sequence[str], present: Collection[str]) -> bool:
    """Tell whether two checksums of `columns` differ in nothing but the one, if any, that is no longer `present`."""
    lost_places = [place for place, name in enumerate(columns, 1) if name not in present]
    if not lost_places:
        return old == new
    plain_change = (new >> 16) - (old >> 16)
    weighted_change = (new & 0xFFFF) - (old & 0xFFFF)
    return (weighted_change - lost_places[0] * plain_change) % _PRIME == 0


def _values_by_column(snapshot: Snapshot, columns: Sequence[str]) -> Iterator[tuple[Any, ...]]:
    """Give a tuple of all rows' values for each column."""
    return zip(*values_by_row(snapshot, columns), strict=True)


def values_by_row(snapshot: Snapshot, columns: Sequence[str]) -> list[tuple[Any, ...]]:
    """Give a tuple of some columns' values for each row."""
    decoder = _decoder(tuple(columns))
    rows: list[tuple[Any, ...]] = []
    for chunk in snapshot.chunks(b""):
        # A chunk's lines lack their closing braces.
        rows += map(msgspec.structs.astuple, decoder.decode_lines(chunk.lines.replace(b"\n", b"}\n")))
    return rows


@cache
def _decoder(columns: tuple[str, ...]) -> msgspec.json.Decoder[Any]:
    """Make a decoder that reads only these columns of a row, and gives None for one that is absent."""
    column_by_attribute = {f"c{number}": name for number, name in enumerate(columns)}
    attributes = [(attribute, Any, None) for attribute in column_by_attribute]
    return msgspec.json.Decoder(msgspec.defstruct("Row", attributes, rename=column_by_attribute, gc=False))
