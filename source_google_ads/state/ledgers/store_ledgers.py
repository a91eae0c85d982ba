"""Ledgers that are kept in a ledger store, at any size.

Each account has an index and some partitions. The index lists each unit's digest, and is all that a poll reads if
nothing changed. A partition is a `Ledger` of neighbouring units.

Both are written ahead of the rows, under a new version number that is saved in state only after the rows are sent. So
the store lists every key that may be in the warehouse, and the state has the last confirmed version. Units with a newer
version are sent again in full.
"""

import zlib
from collections.abc import Callable, Iterable
from typing import Protocol

import msgspec

from source_google_ads.state.ledgers.blob_store import BlobStore, StoreError
from source_google_ads.state.ledgers.contents import Contents
from source_google_ads.state.ledgers.encoding import is_intact, sealed
from source_google_ads.state.ledgers.ledger import Ledger

# The most rows and days in one partition.
_ROWS_A_PARTITION, _DAYS_A_PARTITION = 50_000, 64
_MOST_OPEN_KEYS = 200_000
_MOST_UNSAVED_BYTES = 32_000_000
# Deleted keys are kept, since another table that once had this store may still hold them.
_LEAST_GONE_KEPT = 1_000


class Confirmed(Protocol):
    """The part of an account's state that holds the last ledger version whose rows were all sent."""

    ledger_version: int | None


class _IndexEntry(msgspec.Struct, array_like=True):
    """One unit's entry in an account's index."""

    partition: int
    version: int
    digest: int | None
    rows: int
    has_keys: bool
    has_fingerprints: bool


class _Index(msgspec.Struct, array_like=True):
    """An account's units, with the digest and partition of each."""

    version: int = 0
    units: dict[int, _IndexEntry] = {}


class _Partitions:
    """A cache of a stream's partitions, which keeps a few decoded, and the changed ones until they are saved."""

    def __init__(self, store: BlobStore, stream: str) -> None:
        self.store, self.stream = store, stream
        self.unsaved: dict[str, bytes] = {}
        self._open: dict[str, tuple[int, Ledger]] = {}
        self._changed: set[str] = set()

    def open(self, name: str, least_version: int | None, changes_to: int | None = None) -> Ledger:
        """Give a partition, a new one if `least_version` is None. Pass `changes_to`, its new version, to change it."""
        if name not in self._open:
            self.close(_MOST_OPEN_KEYS)
            self._open[name] = (0, Ledger()) if least_version is None else self._load(name)
        version, ledger = self._open.pop(name)
        if version < (least_version or 0):
            raise self.damaged(name, "is older than its index")
        self._open[name] = (changes_to or version, ledger)
        if changes_to:
            self._changed.add(name)
        return ledger

    def close(self, keep_keys: int = -1) -> None:
        while self._open and sum(ledger.key_count + 500 for _, ledger in self._open.values()) > keep_keys:
            version, ledger = self._open.pop(name := next(iter(self._open)))
            if name in self._changed:
                self._changed.remove(name)
                self.unsaved[name] = sealed(msgspec.msgpack.encode((name, version, ledger.encode())))

    def body_of(self, name: str, blob: bytes | None) -> bytes:
        if blob is None or not is_intact(blob):
            raise self.damaged(name, "is missing" if blob is None else "fails its checksum")
        return blob[4:]

    def damaged(self, name: str, how: str) -> StoreError:
        return StoreError(
            f"The ledger store {self.store.url} is damaged: {name} {how}. Restore it. Or else delete {self.stream}/ "
            f"there, and clear the state and data of {self.stream} to read it again from its start."
        )

    def _load(self, name: str) -> tuple[int, Ledger]:
        body = self.body_of(name, self.unsaved.get(name) or self.store.get(name))
        own_name, version, blob = msgspec.msgpack.decode(body, type=tuple[str, int, bytes])
        if own_name != name:
            raise self.damaged(name, "holds the data of a different file")
        return version, Ledger(blob)


class StoredLedger:
    """One account's ledger in a store."""

    def __init__(self, folder: str, index: _Index, partitions: _Partitions) -> None:
        self.folder, self.index = folder, index
        self.is_changed = self.has_unconfirmed_rows = False
        self.emptied_partitions: set[int] = set()
        self._partitions = partitions

    def __contains__(self, unit: int) -> bool:
        return unit in self.index.units

    def digest_of(self, unit: int) -> int | None:
        listed = self.index.units.get(unit)
        return listed.digest if listed and listed.has_keys else None

    def recall(self, unit: int) -> Contents | None:
        held, is_trusted = self._held(unit)
        return held and (
            held._replace(gone=()) if is_trusted else held._replace(digest=None, fingerprints=None, key_digest=None)
        )

    def repeating_keys(self) -> list[str]:
        units = self.index.units
        return self._partition(units[min(units)].partition).repeating_keys() if units else []

    def record(self, unit: int, contents: Contents) -> None:
        held, is_trusted = self._held(unit)
        keys, index = contents.keys or (), self.index
        if held and held.gone and not (is_trusted and len(held.gone) > max(_LEAST_GONE_KEPT, len(keys))):
            contents = contents._replace(gone=sorted({*held.gone, *contents.gone}.difference(keys)))
        number = index.units[unit].partition if held else self._partition_for(unit, len(keys))
        self._partition(number, changes_to=index.version + 1).record(unit, contents, is_delivered=True)
        index.version += 1
        has_keys = contents.keys is not None
        index.units[unit] = _IndexEntry(
            number, index.version, contents.digest, len(keys), has_keys, bool(contents.fingerprints)
        )
        self.is_changed = self.has_unconfirmed_rows = True

    def forget_hashes(self, is_in_doubt: Callable[[int], bool]) -> None:
        for unit in filter(is_in_doubt, self.index.units):
            self.index.units[unit].digest, self.is_changed = None, True

    def expire(self, fingerprints_from: int, is_obsolete: Callable[[int], bool]) -> None:
        units = self.index.units
        for unit, listed in list(units.items()):
            if is_obsolete(unit):
                del units[unit]
                self.emptied_partitions.add(listed.partition)
                self.is_changed = True
            elif listed.has_fingerprints and unit < fingerprints_from:
                self._partition(listed.partition, changes_to=self.index.version).expire(
                    fingerprints_from, lambda _: False
                )
                listed.has_fingerprints, self.is_changed = False, True

    def _held(self, unit: int) -> tuple[Contents | None, bool]:
        if (listed := self.index.units.get(unit)) is None:
            return None, False
        if (held := self._partition(listed.partition).recall(unit)) is None:
            raise self._partitions.damaged(f"{self.folder}/{listed.partition}", "lacks data that its index lists")
        # A partition is newer than its index if a sync crashed between the 2 writes.
        return held, listed.digest is not None and listed.digest == held.digest

    def _partition(self, number: int, changes_to: int | None = None) -> Ledger:
        least = max((each.version for each in self.index.units.values() if each.partition == number), default=None)
        return self._partitions.open(f"{self.folder}/{number}", least, changes_to)

    def _partition_for(self, unit: int, rows: int) -> int:
        units = self.index.units
        if units:
            near = units[min(units, key=lambda each: abs(each - unit))].partition
            held = sum(each.rows for each in units.values() if each.partition == near)
            if abs(near - unit) < _DAYS_A_PARTITION and held + rows <= _ROWS_A_PARTITION:
                return near
        return unit


class StoreLedgers:
    """A stream's ledgers in a store."""

    keeps_all_days = knows_all_sent = True

    def __init__(self, store: BlobStore, stream: str, confirmed: Callable[[str], Confirmed]) -> None:
        self._store, self._stream, self._confirmed = store, stream, confirmed
        self._partitions = _Partitions(store, stream)
        self._open: dict[str, StoredLedger] = {}
        self._indexes: dict[str, bytes | None] = {}

    @property
    def is_full(self) -> bool:
        return sum(map(len, self._partitions.unsaved.values())) > _MOST_UNSAVED_BYTES

    def prefetch(self, account_ids: Iterable[str]) -> None:
        new = [each for each in dict.fromkeys(account_ids) if each not in self._indexes]
        self._indexes |= zip(new, self._store.get_all(map(self._index_name, new)), strict=True)
        for account_id in new:
            self._read_index(account_id)  # so that damage shows before any quota is spent

    def of(self, account_id: str) -> StoredLedger:
        if account_id not in self._open:
            self._open[account_id] = StoredLedger(
                f"{self._stream}/{account_id}", self._read_index(account_id), self._partitions
            )
        return self._open[account_id]

    def copy_of(self, account_id: str) -> StoredLedger:
        index = self._read_index(account_id)
        return StoredLedger(f"{self._stream}/{account_id}", index, _Partitions(self._store, self._stream))

    def release(self, account_id: str) -> None:
        if (ledger := self._open.get(account_id)) and not (ledger.is_changed or ledger.has_unconfirmed_rows):
            del self._open[account_id]

    def drop(self, account_id: str) -> None:
        position = self._confirmed(account_id)
        position.ledger_version = None
        partitions = {each.partition for each in self._read_index(account_id).units.values()}
        for name in ("index", *partitions):
            self._store.delete(f"{self._stream}/{account_id}/{name}")
        self._indexes[account_id] = None

    def save(self) -> None:
        self._partitions.close()
        self._store.put_all(self._partitions.unsaved)
        self._partitions.unsaved.clear()
        changed = {account_id: ledger for account_id, ledger in self._open.items() if ledger.is_changed}
        indexes = {each: sealed(zlib.compress(msgspec.msgpack.encode(changed[each].index))) for each in changed}
        self._store.put_all({self._index_name(account_id): blob for account_id, blob in indexes.items()})
        self._indexes |= indexes
        for ledger in changed.values():
            for number in ledger.emptied_partitions - {each.partition for each in ledger.index.units.values()}:
                self._store.delete(f"{ledger.folder}/{number}")
            ledger.is_changed, ledger.emptied_partitions = False, set()

    def confirm(self) -> None:
        for account_id, ledger in list(self._open.items()):
            if ledger.has_unconfirmed_rows:
                self._confirmed(account_id).ledger_version, ledger.has_unconfirmed_rows = ledger.index.version, False
            self.release(account_id)

    def _index_name(self, account_id: str) -> str:
        return f"{self._stream}/{account_id}/index"

    def _read_index(self, account_id: str) -> _Index:
        name, confirmed = self._index_name(account_id), self._confirmed(account_id).ledger_version
        if account_id not in self._indexes:
            self._indexes[account_id] = self._store.get(name)
        if self._indexes[account_id] is None and confirmed is None:
            return _Index()
        index = msgspec.msgpack.decode(
            zlib.decompress(self._partitions.body_of(name, self._indexes[account_id])), type=_Index
        )
        if index.version < (confirmed or 0):
            raise self._partitions.damaged(name, "is older than the state")
        for listed in index.units.values():
            if listed.version > (confirmed or 0):
                listed.digest = None
        return index
