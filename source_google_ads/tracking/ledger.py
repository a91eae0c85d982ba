"""What the warehouse holds of one account in one stream, and how a fresh read differs from it.

A scope is what is read completely at once: a day of a report or log, or all of a re-read. For each, the ledger
knows as much as there is room for: every row's fingerprint, or only the rows' keys, or only a digest of the
whole, or only that rows were sent.
"""

import zlib
from array import array
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import reduce
from itertools import accumulate, pairwise
from operator import or_
from typing import NamedTuple, Protocol

import msgspec

from source_google_ads.tracking.bitmaps import bitmap, picked, renumbered

# More keys than fit in state anyway; this bounds memory while they are being read.
MOST_KEYS = 300_000
_DIGEST_BYTES = 6


class Reading(Protocol):
    """A scope, read completely. Keys and fingerprints are None when there are too many."""

    count: int
    digest: int
    keys: list[str] | None
    prints: "array[int]"


class Difference(NamedTuple):
    """What to send of one scope."""

    revision: int
    # Whether to send each row read; None sends all.
    changed: list[bool] | None
    vanished: list[str]
    needs_placeholder: bool


class _Entry(msgspec.Struct):
    """What is known of one scope."""

    revision: int
    digest: int | None = None
    members: int | None = None
    prints: bytes | None = None  # in the order of the members
    # The warehouse may hold rows that only a greater revision can hide.
    loose: bool = False
    # While rows are on their way, the warehouse may still hold the vanished ones.
    delivered: bool = True
    vanished: int = 0


_Row = tuple[int, int, int | None, bytes | None, bool, bool]  # gap, revision, digest, members, has prints, loose
_Blob = tuple[bytes, bytes, int, bytes]  # rows, prints, number of keys, keys


def digest_of(prints: Iterable[int]) -> int:
    """Sum fingerprints, since Google promises no order within a day."""
    return sum(prints) & 0xFFFFFFFF


class Ledger:
    """One account's scopes in one stream."""

    def __init__(self, blob: bytes = b"") -> None:
        self._entries: dict[int, _Entry] = {}
        self._key_count = 0
        self._packed_keys: bytes | None = b""
        self._numbers: dict[str, int] | None = None
        if blob:
            self._load(blob)

    def __contains__(self, scope: int) -> bool:
        return scope in self._entries

    @property
    def is_delivered(self) -> bool:
        return all(entry.delivered for entry in self._entries.values())

    def scopes_within(self, first: int, last: int) -> list[int]:
        return [scope for scope in range(first, last + 1) if scope in self._entries]

    def compare(self, scope: int, reading: Reading, revision: int, placeholder_key: str | None) -> Difference | None:
        """Say what to send, and record it as on its way until `confirm`.

        `revision` is for a scope that has to go whole. With no `placeholder_key`, nothing is ever deleted.
        """
        old = self._entries.get(scope)
        if old.digest == reading.digest if old else not reading.count:
            return None
        keys = reading.keys
        old_keys = self.keys_of(scope) if old else []
        loose = old is not None and (old.loose or old_keys is None or keys is None)
        needs_placeholder = bool(placeholder_key) and loose and not reading.count

        changed = None
        if old and old_keys and old.prints and keys is not None and not needs_placeholder:
            before = dict(zip(old_keys, array("I", old.prints), strict=True))
            changed = [before.get(key) != fingerprint for key, fingerprint in zip(keys, reading.prints, strict=True)]
            revision = old.revision
        if placeholder_key and needs_placeholder:
            keys = [placeholder_key]
        vanished = sorted(set(old_keys).difference(keys)) if placeholder_key and old_keys and keys is not None else []

        entry = _Entry(revision, reading.digest, loose=loose, delivered=False)
        if keys is not None and (numbers := self._number(scope, [*keys, *vanished])) is not None:
            present = numbers[: len(keys)]
            entry.members, entry.vanished = bitmap(present), bitmap(numbers[len(keys) :])
            if reading.count:
                in_order = sorted(range(len(present)), key=present.__getitem__)
                entry.prints = array("I", map(reading.prints.__getitem__, in_order)).tobytes()
        self._entries[scope] = entry
        return Difference(revision, changed, vanished, needs_placeholder)

    def confirm(self) -> None:
        """Record that the rows on their way have all been sent."""
        for scope, entry in list(self._entries.items()):
            entry.delivered, entry.vanished = True, 0
            if entry.members == 0 and not entry.loose:
                del self._entries[scope]

    def keys_of(self, scope: int) -> list[str] | None:
        """List a scope's keys, or None if they were given up."""
        members = self._entries[scope].members if scope in self._entries else 0
        return None if members is None else picked(self._key_numbers(), members) if members else []

    def keep_keys(self, scope: int, keys: Collection[str] | None) -> None:
        """Remember a scope's keys and nothing else."""
        self._entries.pop(scope, None)
        if keys is None or keys:
            numbers = None if keys is None else self._number(scope, list(keys))
            self._entries[scope] = _Entry(0, members=None if numbers is None else bitmap(numbers))

    def distrust(self, is_in_doubt: Callable[[int], bool]) -> None:
        """Have some scopes go whole when they are next read, changed or not."""
        for scope, entry in self._entries.items():
            if is_in_doubt(scope):
                entry.digest = entry.prints = None

    def forget(self, is_obsolete: Callable[[int], bool]) -> None:
        self._entries = {scope: entry for scope, entry in self._entries.items() if not is_obsolete(scope)}

    def drop_prints(self, size: int, before: float) -> None:
        """Give up the fingerprints of scopes before a day, oldest first, until the ledger fits a size."""
        excess = len(self.encode()) - size
        for scope, entry in sorted(self._entries.items()):
            if excess > 0 and scope < before and entry.prints and entry.delivered:
                excess -= len(entry.prints) - _DIGEST_BYTES
                entry.prints = None

    def shrink(self, size: int) -> None:
        """Fit a size: fingerprints go first, then the keys of the largest scopes, then digests."""
        self.drop_prints(size, before=float("inf"))
        keyed = [entry for _, entry in sorted(self._entries.items()) if entry.members is not None]
        keyed.sort(key=lambda entry: -(entry.members or 0).bit_count())
        while keyed and (excess := len(self.encode(tidy=True)) - size) > 0:
            bytes_a_key = len(self._packed_keys or b"") / max(self._key_count, 1)
            while keyed and excess > 0:
                live = self._live_keys().bit_count()
                entry = keyed.pop(0)
                excess -= (entry.members or 0).bit_length() // 8
                entry.members = entry.prints = None
                excess -= int((live - self._live_keys().bit_count()) * bytes_a_key)
        digested = [entry for _, entry in sorted(self._entries.items(), reverse=True) if entry.digest is not None]
        while digested and (excess := len(self.encode(tidy=True)) - size) > 0:
            for _ in range(min(len(digested), excess // _DIGEST_BYTES + 1)):
                entry = digested.pop()
                entry.digest, entry.revision = None, 0

    def encode(self, tidy: bool = False) -> bytes:
        """Write the ledger down. A scope on its way is marked: it lists every key that may be there, and no more."""
        if not self._entries:
            return b""
        if self._live_keys().bit_count() < self._key_count * (1 if tidy else 0.9):
            self._drop_dead_keys()
        if self._packed_keys is None:
            keys = list(self._key_numbers())
            self._packed_keys = zlib.compress(msgspec.json.encode(keys)) if keys else b""
        rows: list[_Row] = []
        prints = []
        for previous, scope in pairwise([0, *sorted(self._entries)]):
            entry = self._entries[scope]
            has_prints = entry.delivered and entry.prints is not None
            digest = entry.digest if entry.delivered and not has_prints else None
            members = None if entry.members is None else _bytes_of(entry.members | entry.vanished)
            rows.append((scope - previous, entry.revision, digest, members, has_prints, entry.loose))
            if has_prints:
                prints.append(entry.prints or b"")
        blob = (zlib.compress(msgspec.msgpack.encode(rows)), b"".join(prints), self._key_count, self._packed_keys)
        body = msgspec.msgpack.encode(blob)
        return _checksum(body) + body

    def _load(self, blob: bytes) -> None:
        packed_rows, prints, self._key_count, self._packed_keys = msgspec.msgpack.decode(blob[4:], type=_Blob)
        scope = offset = 0
        for gap, revision, digest, members, has_prints, loose in msgspec.msgpack.decode(
            zlib.decompress(packed_rows), type=list[_Row]
        ):
            scope += gap
            entry = self._entries[scope] = _Entry(revision, digest, loose=loose)
            if members is not None:
                entry.members = int.from_bytes(members, "little")
                if has_prints:
                    entry.prints = prints[offset : (offset := offset + 4 * entry.members.bit_count())]
                    entry.digest = digest_of(array("I", entry.prints))

    def _key_numbers(self) -> dict[str, int]:
        """Unpack the keys, which a poll that finds no change never needs."""
        if self._numbers is None:
            keys = msgspec.json.decode(zlib.decompress(self._packed_keys)) if self._packed_keys else []
            self._numbers = {key: number for number, key in enumerate(keys)}
        return self._numbers

    def _number(self, scope: int, keys: Sequence[str]) -> list[int] | None:
        """Number the keys, taking room from older scopes if need be; None if there is still too little."""
        older = sorted((each for each, e in self._entries.items() if each < scope and e.members), reverse=True)
        while len(new := [key for key in keys if key not in self._key_numbers()]) + self._key_count > MOST_KEYS:
            if len(keys) > MOST_KEYS or not (older or self._live_keys().bit_count() < self._key_count):
                return None
            while older and self._live_keys().bit_count() + len(new) > MOST_KEYS:
                entry = self._entries[older.pop()]
                entry.members = entry.prints = None
            self._drop_dead_keys()
        numbers = self._key_numbers()
        if new:
            # Sorted keys share long prefixes, and compress well.
            numbers.update((key, number) for number, key in enumerate(sorted(new), self._key_count))
            self._key_count, self._packed_keys = len(numbers), None
        return list(map(numbers.__getitem__, keys))

    def _live_keys(self) -> int:
        return reduce(or_, (e.members | e.vanished for e in self._entries.values() if e.members is not None), 0)

    def _drop_dead_keys(self) -> None:
        live = self._live_keys()
        keys = picked(self._key_numbers(), live)
        new_numbers = list(accumulate(map(int, format(live, "b")[::-1]), initial=0))
        for entry in self._entries.values():
            if entry.members is not None:
                entry.members = renumbered(entry.members, new_numbers)
                entry.vanished = renumbered(entry.vanished, new_numbers)
        self._numbers = {key: number for number, key in enumerate(keys)}
        self._key_count, self._packed_keys = len(keys), None


def is_intact(blob: bytes) -> bool:
    return len(blob) > 4 and blob[:4] == _checksum(blob[4:])


def _checksum(body: bytes) -> bytes:
    return zlib.crc32(body).to_bytes(4)


def _bytes_of(bits: int) -> bytes:
    return bits.to_bytes((bits.bit_length() + 7) // 8, "little")
