"""The record of the keys and hashes sent for one account in one stream, and the ways to shrink it."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import accumulate
from operator import or_
from typing import NamedTuple

from source_google_ads.state.ledgers.bitmaps import bitmap, picked, renumbered
from source_google_ads.state.ledgers.contents import Contents, digest_of, key_hashes
from source_google_ads.state.ledgers.encoding import Entry, Traits, decode, encode, pack_keys, traits_of, unpack_keys

# Only days within about a month share a key list, so that a key that stops appearing is forgotten.
_DAYS_A_KEY_LIST = 32
# With up to this many keys, a day's own bitmap is no larger than the key digest that would replace it.
_FEW_KEYS = 40


class Needs(NamedTuple):
    """What a stream's ledgers must keep so that every row that Google drops can be deleted."""

    # Units before this one are kept only to avoid re-sending, and may be dropped.
    first_partition: int = 0
    # The units from this on keep their own keys; those before may share a list.
    first_own_keys: int = 0


class Ledger:
    """The keys and hashes sent for one account in one stream, by unit, with each key saved once."""

    def __init__(self, blob: bytes = b"") -> None:
        self._entries, self.key_count, packed = decode(blob) if blob else ({}, 0, b"")
        self._packed_keys: bytes | None = packed
        self._numbers: dict[str, int] | None = None
        self._blob: bytes | None = blob
        self._is_trimmed = bool(blob and Traits.TRIMMED in traits_of(blob))

    def __contains__(self, unit: int) -> bool:
        return unit in self._entries

    @property
    def units(self) -> list[int]:
        return sorted(self._entries)

    @property
    def is_delivered(self) -> bool:
        return all(entry.is_delivered for entry in self._entries.values())

    def digest_of(self, unit: int) -> int | None:
        return self._entries[unit].digest if unit in self._entries else None

    def recall(self, unit: int) -> Contents | None:
        if (entry := self._entries.get(unit)) is None:
            return None
        keys = None if entry.members is None else self._keys(entry.members)
        fingerprints = array("I", entry.fingerprints) if entry.fingerprints else None
        return Contents(
            entry.digest,
            keys,
            fingerprints,
            entry.revision,
            self._keys(entry.gone),
            entry.key_digest,
            entry.may_have_stale_rows,
        )

    def repeating_keys(self) -> list[str]:
        """List all keys, if they repeat enough to be a fair guess at what any other day holds."""
        largest = max(((entry.members or 0).bit_count() for entry in self._entries.values()), default=0)
        return list(self._key_numbers()) if _keys_repeat(self.key_count, largest) else []

    def record(self, unit: int, contents: Contents, is_delivered: bool = False) -> None:
        """Record rows before they are sent. They stay unconfirmed until `confirm`."""
        entry = Entry(
            contents.digest,
            None,
            None,
            contents.revision,
            0,
            contents.key_digest,
            contents.may_have_stale_rows,
            is_delivered,
        )
        entry.gone = bitmap(self._number(contents.gone))
        if contents.keys is not None:
            present = self._number(contents.keys)
            entry.members = bitmap(present)
            if contents.fingerprints:
                in_order = sorted(range(len(present)), key=present.__getitem__)
                entry.fingerprints = array("I", map(contents.fingerprints.__getitem__, in_order)).tobytes()
        self._entries[unit] = entry
        self._blob, self._is_trimmed = None, False

    def confirm(self) -> None:
        """Record that all unconfirmed rows have been sent."""
        for unit, entry in list(self._entries.items()):
            if not entry.is_delivered:
                entry.is_delivered, entry.gone, self._blob = True, 0, None
                if entry.members == 0 and not entry.may_have_stale_rows:
                    del self._entries[unit]

    def forget_hashes(self, is_in_doubt: Callable[[int], bool]) -> None:
        """Forget some units' hashes, so that their next read sends all their rows, changed or not."""
        for unit in filter(is_in_doubt, self._entries):
            entry = self._entries[unit]
            entry.digest = entry.key_digest = entry.fingerprints = self._blob = None

    def expire(self, fingerprints_from: int, is_obsolete: Callable[[int], bool]) -> None:
        """Forget the obsolete units, and the fingerprints of units before `fingerprints_from`."""
        for unit, entry in list(self._entries.items()):
            if is_obsolete(unit):
                del self._entries[unit]
                self._blob = None
            elif entry.fingerprints and unit < fingerprints_from:
                entry.fingerprints = self._blob = None

    def trim(self, excess: int, needs: Needs) -> None:
        """Free up to about `excess` bytes, oldest days first, from data that is kept only to avoid re-sending."""
        size = len(self.encode()) - excess
        self.expire(
            needs.first_partition, lambda unit: unit < needs.first_partition and self._entries[unit].is_delivered
        )
        self.share_keys(needs)
        excess = len(self.encode()) - size
        for _, entry in sorted(self._entries.items()):
            if excess > 0 and entry.fingerprints:
                excess -= len(entry.fingerprints) * entry.is_delivered
                entry.fingerprints = None
        self.share_keys(needs)
        self._is_trimmed = excess > 0

    def share_keys(self, needs: Needs, even_if_rare: bool = False) -> None:
        """Let neighbouring days share one key list. It is safe, since a tombstone for an absent row does no harm."""
        self._blob = None
        by_month = defaultdict(list)
        for unit, entry in self._entries.items():
            if unit < needs.first_own_keys and entry.members and not entry.fingerprints and self.key_count > _FEW_KEYS:
                by_month[unit // _DAYS_A_KEY_LIST].append(entry)
        hashes: list[int] = []
        for entries in by_month.values():
            shared = reduce(or_, (entry.members or 0 for entry in entries))
            for entry in (entry for entry in entries if entry.members != shared):
                if (
                    even_if_rare
                    or entry.key_digest
                    or _keys_repeat(shared.bit_count(), (entry.members or 0).bit_count())
                ):
                    if entry.key_digest is None and entry.digest is not None:
                        hashes = hashes or key_hashes(self._key_numbers())
                        entry.key_digest = digest_of(picked(hashes, entry.members or 0))
                    entry.members = shared

    def give_up_keys(self, size: int) -> None:
        """Shrink to `size` bytes by dropping keys, largest unit first, then digests. Stale rows may then remain."""
        keyed = [entry for _, entry in sorted(self._entries.items()) if entry.members is not None]
        keyed.sort(key=lambda entry: -(entry.members or 0).bit_count())
        while keyed and (excess := len(self.encode(tidy=True)) - size) > 0:
            bytes_a_key = len(self._packed_keys or b"") / max(self.key_count, 1)
            while keyed and excess > 0:
                live, entry = self._live_keys().bit_count(), keyed.pop(0)
                entry.members = entry.fingerprints = entry.key_digest = None
                entry.gone, entry.may_have_stale_rows = 0, entry.may_have_stale_rows or bool(entry.gone)
                excess -= 4 + int((live - self._live_keys().bit_count()) * bytes_a_key) + live // 64
        digested = [entry for _, entry in sorted(self._entries.items(), reverse=True) if entry.digest is not None]
        while digested and (excess := len(self.encode(tidy=True)) - size) > 0:
            for _ in range(min(len(digested), excess // 4 + 1)):
                digested.pop().digest = None

    def encode(self, tidy: bool = False) -> bytes:
        if self._blob is None or tidy:
            if self._live_keys().bit_count() < self.key_count * (1 if tidy else 0.9):
                self._drop_dead_keys()
            if self._packed_keys is None:
                self._packed_keys = pack_keys(list(self._key_numbers())) if self.key_count else b""
            self._blob = (
                encode(self._entries, self.key_count, self._packed_keys, self._is_trimmed) if self._entries else b""
            )
        return self._blob

    def _keys(self, bits: int) -> list[str]:
        return picked(self._key_numbers(), bits) if bits else []

    def _key_numbers(self) -> dict[str, int]:
        """Unpack the keys on first use, since a poll that finds no change never needs them."""
        if self._numbers is None:
            keys = unpack_keys(self._packed_keys) if self._packed_keys else []
            self._numbers = {key: number for number, key in enumerate(keys)}
        return self._numbers

    def _number(self, keys: Sequence[str]) -> list[int]:
        numbers = self._key_numbers()
        if new := {key for key in keys if key not in numbers}:
            # Sorted keys share long prefixes, and compress well.
            numbers.update((key, number) for number, key in enumerate(sorted(new), self.key_count))
            self.key_count, self._packed_keys = len(numbers), None
        return list(map(numbers.__getitem__, keys))

    def _live_keys(self) -> int:
        return reduce(or_, ((entry.members or 0) | entry.gone for entry in self._entries.values()), 0)

    def _drop_dead_keys(self) -> None:
        live = self._live_keys()
        keys = self._keys(live)
        new_numbers = list(accumulate(map(int, format(live, "b")[::-1]), initial=0))
        for entry in self._entries.values():
            entry.members = entry.members and renumbered(entry.members, new_numbers)
            entry.gone = entry.gone and renumbered(entry.gone, new_numbers)
        self._numbers = {key: number for number, key in enumerate(keys)}
        self.key_count, self._packed_keys = len(keys), None


def _keys_repeat(all_keys: int, one_days_keys: int) -> bool:
    return all_keys <= 4 * one_days_keys + _FEW_KEYS
