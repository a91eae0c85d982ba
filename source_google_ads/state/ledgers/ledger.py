"""The record of the keys and hashes sent for one account in one stream, and the ways to shrink it."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import NamedTuple

from source_google_ads.state.ledgers import encoding
from source_google_ads.state.ledgers.bitmaps import bitmap, picked, renumbered
from source_google_ads.state.ledgers.contents import Contents, digest_of, key_hashes
from source_google_ads.state.ledgers.encoding import HASH_BYTES, Entry, Traits

# Only days within about a month share a key list, so that a key that stops appearing is forgotten.
_DAYS_A_KEY_LIST = 32
# With up to this many keys, a day's own bitmap is no larger than the key digest that would replace it.
_FEW_KEYS = 40
# Renumbering the keys is slow, so unused ones stay until the used ones are fewer than this share.
_LEAST_USED_SHARE = 0.9


class Needs(NamedTuple):
    """What a stream's ledgers must keep so that every row that Google drops can be deleted."""

    # Partitions before this one are kept only to avoid re-sending, and may be dropped.
    first_partition: int = 0
    # The partitions from this one on keep their own keys; those before may share a list.
    first_own_keys: int = 0
    # A partition whose fingerprints save operations, and not only re-sending, so they are never trimmed.
    untrimmed_partition: int | None = None
    # A history's fingerprints from this day on keep repeated versions out of its table, so they are trimmed last.
    trimmed_last_from: int | None = None

    def keeps_fingerprints(self, partition: int) -> bool:
        is_trimmed_last = self.trimmed_last_from is not None and partition >= self.trimmed_last_from
        return is_trimmed_last or partition == self.untrimmed_partition


class Ledger:
    """An `AccountLedger` in one blob. Each key is saved once and has a number, by which the partitions refer to it."""

    def __init__(self, blob: bytes = b"") -> None:
        self._entries: dict[int, Entry] = {}
        self.key_count = 0
        # The keys, in two forms. Each is None until it is needed: `_packed_keys` after a change, `_numbers` at first.
        self._packed_keys: bytes | None = b""
        self._numbers: dict[str, int] | None = None
        # The encoded ledger; None once it has changed.
        self._blob: bytes | None = blob
        self._is_trimmed = False
        if blob:
            self._entries, self.key_count, self._packed_keys = encoding.decode(blob)
            self._is_trimmed = Traits.TRIMMED in encoding.traits_of(blob)

    def __contains__(self, partition: int) -> bool:
        return partition in self._entries

    @property
    def partitions(self) -> list[int]:
        """List the partitions, oldest first."""
        return sorted(self._entries)

    @property
    def is_delivered(self) -> bool:
        return all(entry.is_delivered for entry in self._entries.values())

    def digest_of(self, partition: int) -> int | None:
        return self._entries[partition].digest if partition in self._entries else None

    def recall(self, partition: int) -> Contents | None:
        entry = self._entries.get(partition)
        if entry is None:
            return None
        return Contents(
            digest=entry.digest,
            keys=None if entry.members is None else self._keys_in(entry.members),
            fingerprints=array("I", entry.fingerprints) if entry.fingerprints else None,
            revision=entry.revision,
            gone=self._keys_in(entry.gone),
            key_digest=entry.key_digest,
            may_have_stale_rows=entry.may_have_stale_rows,
            valid_from=entry.valid_from if entry.fingerprints else None,
        )

    def repeating_keys(self) -> list[str]:
        """List all keys, if they repeat enough to be a fair guess at what any other day holds."""
        largest_day = max((entry.member_count for entry in self._entries.values()), default=0)
        return list(self._key_numbers()) if _keys_repeat(self.key_count, largest_day) else []

    def record(self, partition: int, contents: Contents, is_delivered: bool = False) -> None:
        """Record rows before they are sent. They stay unconfirmed until `confirm`."""
        entry = Entry(
            digest=contents.digest,
            revision=contents.revision,
            gone=bitmap(self._assign_numbers(contents.gone)),
            key_digest=contents.key_digest,
            may_have_stale_rows=contents.may_have_stale_rows,
            is_delivered=is_delivered,
        )
        if contents.keys is not None:
            numbers = self._assign_numbers(contents.keys)
            entry.members = bitmap(numbers)
            if contents.fingerprints:
                # A bitmap lists its keys by number, so sort the fingerprints by their keys' numbers too.
                row_order = sorted(range(len(numbers)), key=numbers.__getitem__)
                entry.fingerprints = array("I", map(contents.fingerprints.__getitem__, row_order)).tobytes()
                if contents.valid_from:
                    entry.valid_from = list(map(contents.valid_from.__getitem__, row_order))
        self._entries[partition] = entry
        self._blob = None
        self._is_trimmed = False

    def confirm(self) -> None:
        """Record that all unconfirmed rows and tombstones have been sent, and forget the partitions that are empty."""
        for partition, entry in list(self._entries.items()):
            if entry.is_delivered:
                continue
            entry.is_delivered = True
            entry.gone = 0
            self._blob = None
            if entry.members == 0 and not entry.may_have_stale_rows:
                del self._entries[partition]

    def forget_hashes(self, is_in_doubt: Callable[[int], bool]) -> None:
        """Forget some partitions' hashes, so that their next read sends all their rows, changed or not."""
        for partition, entry in self._entries.items():
            if is_in_doubt(partition):
                entry.digest = None
                entry.key_digest = None
                if not entry.valid_from:
                    entry.fingerprints = None
                self._blob = None

    def expire(self, fingerprints_from: int, is_obsolete: Callable[[int], bool]) -> None:
        """Forget the obsolete partitions, and the fingerprints of those before `fingerprints_from`."""
        for partition, entry in list(self._entries.items()):
            if is_obsolete(partition):
                del self._entries[partition]
                self._blob = None
            elif entry.fingerprints and partition < fingerprints_from:
                entry.fingerprints = None
                self._blob = None

    def trim(self, excess: int, needs: Needs) -> None:
        """Free up to about `excess` bytes, oldest days first, from data that is kept only to avoid re-sending."""

        def is_obsolete(partition: int) -> bool:
            return partition < needs.first_partition and self._entries[partition].is_delivered

        target_size = len(self.encode()) - excess
        self.expire(needs.first_partition, is_obsolete)
        self.share_keys(needs)
        excess = len(self.encode()) - target_size
        for partition, entry in sorted(self._entries.items()):
            if excess > 0 and entry.fingerprints and not needs.keeps_fingerprints(partition):
                if entry.saves_fingerprints:  # or else dropping them frees nothing
                    excess -= len(entry.fingerprints)
                entry.fingerprints = None
        self.share_keys(needs)  # for the days that have just lost their fingerprints
        self._is_trimmed = excess > 0

    def share_keys(self, needs: Needs, even_if_rare: bool = False) -> None:
        """Let neighbouring days share one key list. It is safe, since a tombstone for an absent row does no harm.

        A day with far fewer keys than the list would get many such tombstones, so it joins only if `even_if_rare`.
        """
        self._blob = None
        hashes: list[int] = []
        for entries in self._months_that_may_share(needs):
            shared = _members_of_any(entries)
            for entry in entries:
                if entry.members == shared:
                    continue
                if not (even_if_rare or entry.key_digest or _keys_repeat(shared.bit_count(), entry.member_count)):
                    continue
                if entry.key_digest is None and entry.digest is not None:
                    # Keep a hash of the day's own keys: while they stay the same, it needs no tombstones.
                    hashes = hashes or key_hashes(self._key_numbers())
                    entry.key_digest = digest_of(picked(hashes, entry.members or 0))
                entry.members = shared

    def give_up_keys(self, size: int) -> None:
        """Shrink to `size` bytes by dropping keys, and then digests. Stale rows may then remain in the warehouse."""
        self._drop_keys_largest_first(size)
        self._drop_digests_oldest_first(size)

    def encode(self, drop_all_unused_keys: bool = False) -> bytes:
        """Give the ledger as bytes. Keys that no partition uses are dropped once there are many, or on request."""
        if self._blob is not None and not drop_all_unused_keys:
            return self._blob
        least_used = self.key_count if drop_all_unused_keys else self.key_count * _LEAST_USED_SHARE
        if self._used_keys().bit_count() < least_used:
            self._drop_unused_keys()
        if self._packed_keys is None:
            self._packed_keys = encoding.pack_keys(list(self._key_numbers())) if self.key_count else b""
        if self._entries:
            self._blob = encoding.encode(self._entries, self.key_count, self._packed_keys, self._is_trimmed)
        else:
            self._blob = b""
        return self._blob

    def _oldest_first(self) -> list[Entry]:
        return [self._entries[partition] for partition in sorted(self._entries)]

    def _months_that_may_share(self, needs: Needs) -> list[list[Entry]]:
        """Group the days that have keys and need none of their own. A day with fingerprints needs its own."""
        if self.key_count <= _FEW_KEYS:
            return []
        by_month = defaultdict(list)
        for day, entry in self._entries.items():
            if day < needs.first_own_keys and entry.members and not entry.fingerprints:
                by_month[day // _DAYS_A_KEY_LIST].append(entry)
        return list(by_month.values())

    def _drop_keys_largest_first(self, size: int) -> None:
        with_keys = [entry for entry in self._oldest_first() if entry.members is not None]
        with_keys.sort(key=lambda entry: -entry.member_count)
        while with_keys:
            excess = len(self.encode(drop_all_unused_keys=True)) - size
            if excess <= 0:
                return
            # Encoding is slow, so go by estimates until they say that it fits, and only then measure again.
            bytes_a_key = len(self._packed_keys or b"") / max(self.key_count, 1)
            while with_keys and excess > 0:
                excess -= self._drop_keys_of(with_keys.pop(0), bytes_a_key)

    def _drop_keys_of(self, entry: Entry, bytes_a_key: float) -> int:
        """Drop one partition's keys, and estimate the bytes freed: a hash, the keys that only it used, its bitmap."""
        used_before = self._used_keys().bit_count()
        if entry.gone:  # their tombstones may not have arrived, and can no longer be sent again
            entry.may_have_stale_rows = True
        entry.gone = 0
        entry.members = None
        entry.fingerprints = None
        entry.key_digest = None
        freed_keys = used_before - self._used_keys().bit_count()
        return HASH_BYTES + int(freed_keys * bytes_a_key) + used_before // 64

    def _drop_digests_oldest_first(self, size: int) -> None:
        with_digest = [entry for entry in self._oldest_first() if entry.digest is not None]
        while with_digest:
            excess = len(self.encode(drop_all_unused_keys=True)) - size
            if excess <= 0:
                return
            count = excess // HASH_BYTES + 1
            for entry in with_digest[:count]:
                entry.digest = None
            del with_digest[:count]

    def _keys_in(self, bits: int) -> list[str]:
        return picked(self._key_numbers(), bits) if bits else []

    def _key_numbers(self) -> dict[str, int]:
        """Give each key's number. They are unpacked on first use, since a poll that finds no change needs none."""
        if self._numbers is None:
            keys = encoding.unpack_keys(self._packed_keys) if self._packed_keys else []
            self._numbers = {key: number for number, key in enumerate(keys)}
        return self._numbers

    def _assign_numbers(self, keys: Sequence[str]) -> list[int]:
        """Give the numbers of some keys, after numbering those that are new."""
        numbers = self._key_numbers()
        if new_keys := {key for key in keys if key not in numbers}:
            # Sorted keys share long prefixes, and compress well.
            numbers.update((key, number) for number, key in enumerate(sorted(new_keys), self.key_count))
            self.key_count = len(numbers)
            self._packed_keys = None
        return list(map(numbers.__getitem__, keys))

    def _used_keys(self) -> int:
        """Give the bitmap of the keys that some partition has, or has a tombstone for."""
        used = 0
        for entry in self._entries.values():
            used |= (entry.members or 0) | entry.gone
        return used

    def _drop_unused_keys(self) -> None:
        used = self._used_keys()
        keys = self._keys_in(used)
        # A key's new number is the count of used keys before it: a running sum of the bits, lowest first.
        new_numbers = list(accumulate(map(int, format(used, "b")[::-1]), initial=0))
        for entry in self._entries.values():
            if entry.members:
                entry.members = renumbered(entry.members, new_numbers)
            if entry.gone:
                entry.gone = renumbered(entry.gone, new_numbers)
        self._numbers = {key: number for number, key in enumerate(keys)}
        self.key_count = len(keys)
        self._packed_keys = None


def _members_of_any(entries: Sequence[Entry]) -> int:
    members = 0
    for entry in entries:
        members |= entry.members or 0
    return members


def _keys_repeat(all_keys: int, one_days_keys: int) -> bool:
    """Tell whether one day has about a quarter or more of the keys of many days."""
    return all_keys <= 4 * one_days_keys + _FEW_KEYS
