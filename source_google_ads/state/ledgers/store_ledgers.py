"""Ledgers that are kept in a ledger store, at any size.

Each account has an index and some ledger files. The index lists each partition's digest, and is all that a poll reads
if nothing changed. A ledger file is a `Ledger` of neighbouring partitions, and is named after the first that it got.

Both are written ahead of the rows, under a new version number that is saved in state only after the rows are sent. So
the store lists every key that may be in the warehouse, and the state has the last confirmed version. Partitions with a
newer version are sent again in full.
"""

import zlib
from collections.abc import Callable, Iterable
from typing import Protocol

import msgspec

from source_google_ads.state.ledgers.blob_store import BlobStore
from source_google_ads.state.ledgers.contents import Contents
from source_google_ads.state.ledgers.encoding import with_checksum
from source_google_ads.state.ledgers.ledger import Ledger
from source_google_ads.state.ledgers.store_files import LedgerFiles

# The most rows and days in one ledger file.
_ROWS_A_FILE = 50_000
_DAYS_A_FILE = 64
_MOST_UNSAVED_BYTES = 32_000_000
# Deleted keys are kept, since another table that once had this store may still hold them.
_LEAST_GONE_KEPT = 1_000


class Confirmed(Protocol):
    """The part of an account's state that holds the last ledger version whose rows were all sent."""

    ledger_version: int | None


class _IndexEntry(msgspec.Struct, array_like=True):
    """One partition's entry in an account's index."""

    file_number: int
    version: int
    digest: int | None
    rows: int
    has_keys: bool
    has_fingerprints: bool


class _Index(msgspec.Struct, array_like=True):
    """An account's partitions, with the digest and the ledger file of each."""

    version: int = 0
    entries: dict[int, _IndexEntry] = {}

    @property
    def file_numbers(self) -> set[int]:
        return {entry.file_number for entry in self.entries.values()}

    def entries_in(self, file_number: int) -> list[_IndexEntry]:
        return [entry for entry in self.entries.values() if entry.file_number == file_number]


class StoredLedger:
    """One account's ledger in a store. `AccountLedger` says what the methods do."""

    def __init__(self, folder: str, index: _Index, files: LedgerFiles) -> None:
        self.folder = folder
        self.index = index
        # Whether the index has changed since it was saved.
        self.is_changed = False
        self.has_unconfirmed_rows = False
        # The files that have lost a partition since the index was saved. Those that have none left are then deleted.
        self.shrunk_files: set[int] = set()
        self._files = files

    def __contains__(self, partition: int) -> bool:
        return partition in self.index.entries

    def digest_of(self, partition: int) -> int | None:
        entry = self.index.entries.get(partition)
        return entry.digest if entry and entry.has_keys else None

    def recall(self, partition: int) -> Contents | None:
        contents = self._contents_in_file(partition)
        if contents is None:
            return None
        if self._is_confirmed(partition, contents):
            return contents._replace(gone=())  # their tombstones have arrived
        fingerprints = contents.fingerprints if contents.valid_from else None
        return contents._replace(digest=None, fingerprints=fingerprints, key_digest=None)

    def repeating_keys(self) -> list[str]:
        """List the repeating keys of the ledger file that has the oldest day."""
        if not self.index.entries:
            return []
        oldest = self.index.entries[min(self.index.entries)]
        return self._open_file(oldest.file_number).repeating_keys()

    def record(self, partition: int, contents: Contents) -> None:
        row_count = len(contents.keys or ())
        old = self._contents_in_file(partition)
        if old is None:
            file_number = self._file_for_new(partition, row_count)
        else:
            file_number = self.index.entries[partition].file_number
            contents = self._with_earlier_deletions(partition, old, contents)
        version = self.index.version + 1
        # In a store, it is the version that tells which rows are confirmed, and not the file.
        self._open_file(file_number, new_version=version).record(partition, contents, is_delivered=True)
        self.index.version = version
        self.index.entries[partition] = _IndexEntry(
            file_number=file_number,
            version=version,
            digest=contents.digest,
            rows=row_count,
            has_keys=contents.keys is not None,
            has_fingerprints=bool(contents.fingerprints),
        )
        self.is_changed = True
        self.has_unconfirmed_rows = True

    def forget_hashes(self, is_in_doubt: Callable[[int], bool]) -> None:
        for partition, entry in self.index.entries.items():
            if is_in_doubt(partition):
                entry.digest = None
                self.is_changed = True

    def expire(self, fingerprints_from: int, is_obsolete: Callable[[int], bool]) -> None:
        """Forget the obsolete partitions, and the fingerprints of those before `fingerprints_from`."""
        for partition, entry in list(self.index.entries.items()):
            if is_obsolete(partition):
                del self.index.entries[partition]
                self.shrunk_files.add(entry.file_number)
                self.is_changed = True
            elif entry.has_fingerprints and partition < fingerprints_from:
                file = self._open_file(entry.file_number, new_version=self.index.version)
                file.expire(fingerprints_from, is_obsolete=lambda _: False)
                entry.has_fingerprints = False
                self.is_changed = True

    def _contents_in_file(self, partition: int) -> Contents | None:
        """Give what a partition's ledger file has of it, confirmed or not, or None if the index does not list it."""
        entry = self.index.entries.get(partition)
        if entry is None:
            return None
        contents = self._open_file(entry.file_number).recall(partition)
        if contents is None:
            raise self._files.damaged(f"{self.folder}/{entry.file_number}", "lacks data that its index lists")
        return contents

    def _is_confirmed(self, partition: int, in_file: Contents) -> bool:
        """Tell whether the index has the file's digest. A file is newer if a sync crashed between the 2 writes."""
        digest = self.index.entries[partition].digest
        return digest is not None and digest == in_file.digest

    def _with_earlier_deletions(self, partition: int, old: Contents, new: Contents) -> Contents:
        """Add the keys that were deleted before to `new.gone`, unless they are confirmed and have grown too many."""
        keys = new.keys or ()
        are_too_many = len(old.gone) > max(_LEAST_GONE_KEPT, len(keys))
        if not old.gone or (are_too_many and self._is_confirmed(partition, old)):
            return new
        return new._replace(gone=sorted({*old.gone, *new.gone}.difference(keys)))

    def _open_file(self, file_number: int, new_version: int | None = None) -> Ledger:
        """Give a ledger file, or a new one if the index lists nothing in it. Pass `new_version` to change it."""
        least_version = max((entry.version for entry in self.index.entries_in(file_number)), default=None)
        return self._files.open(f"{self.folder}/{file_number}", least_version, new_version)

    def _file_for_new(self, partition: int, row_count: int) -> int:
        """Choose the file of the nearest known partition if that has room, or else the one named after this one."""
        if not self.index.entries:
            return partition
        nearest = min(self.index.entries, key=lambda known: abs(known - partition))
        file_number = self.index.entries[nearest].file_number
        rows_in_file = sum(entry.rows for entry in self.index.entries_in(file_number))
        has_room = abs(file_number - partition) < _DAYS_A_FILE and rows_in_file + row_count <= _ROWS_A_FILE
        return file_number if has_room else partition


class StoreLedgers:
    """A stream's ledgers in a store. `Ledgers` says what the methods do."""

    keeps_all_days = True
    knows_all_sent = True

    def __init__(self, store: BlobStore, stream: str, confirmed: Callable[[str], Confirmed]) -> None:
        """`confirmed` gives the part of the state that has an account's confirmed version, from the account's id."""
        self._store = store
        self._stream = stream
        self._confirmed = confirmed
        self._files = LedgerFiles(store, stream)
        self._open: dict[str, StoredLedger] = {}
        # By account: its index as the store has it, or None if the store has none.
        self._index_blobs: dict[str, bytes | None] = {}

    @property
    def is_full(self) -> bool:
        return self._files.unsaved_bytes > _MOST_UNSAVED_BYTES

    def prefetch(self, account_ids: Iterable[str]) -> None:
        new_ids = [account_id for account_id in dict.fromkeys(account_ids) if account_id not in self._index_blobs]
        blobs = self._store.get_all(self._index_name(account_id) for account_id in new_ids)
        self._index_blobs.update(zip(new_ids, blobs, strict=True))
        for account_id in new_ids:
            self._read_index(account_id)  # so that damage shows before any quota is spent

    def of(self, account_id: str) -> StoredLedger:
        if account_id not in self._open:
            self._open[account_id] = StoredLedger(self._folder(account_id), self._read_index(account_id), self._files)
        return self._open[account_id]

    def copy_of(self, account_id: str) -> StoredLedger:
        separate_cache = LedgerFiles(self._store, self._stream)
        return StoredLedger(self._folder(account_id), self._read_index(account_id), separate_cache)

    def release(self, account_id: str) -> None:
        ledger = self._open.get(account_id)
        if ledger and not ledger.is_changed and not ledger.has_unconfirmed_rows:
            del self._open[account_id]

    def drop(self, account_id: str) -> None:
        self._confirmed(account_id).ledger_version = None
        file_numbers = self._read_index(account_id).file_numbers
        self._store.delete(self._index_name(account_id))
        for file_number in file_numbers:
            self._store.delete(f"{self._folder(account_id)}/{file_number}")
        self._index_blobs[account_id] = None

    def save(self) -> None:
        """Write the files, then the indexes, then delete unused files, so that no index lists what the store lacks."""
        self._files.save()
        changed = {account_id: ledger for account_id, ledger in self._open.items() if ledger.is_changed}
        blobs = {
            account_id: with_checksum(zlib.compress(msgspec.msgpack.encode(ledger.index)))
            for account_id, ledger in changed.items()
        }
        self._store.put_all({self._index_name(account_id): blob for account_id, blob in blobs.items()})
        self._index_blobs.update(blobs)
        for ledger in changed.values():
            for file_number in ledger.shrunk_files - ledger.index.file_numbers:
                self._store.delete(f"{ledger.folder}/{file_number}")
            ledger.shrunk_files.clear()
            ledger.is_changed = False

    def confirm(self) -> None:
        for account_id, ledger in list(self._open.items()):
            if ledger.has_unconfirmed_rows:
                self._confirmed(account_id).ledger_version = ledger.index.version
                ledger.has_unconfirmed_rows = False
            self.release(account_id)

    def _folder(self, account_id: str) -> str:
        return f"{self._stream}/{account_id}"

    def _index_name(self, account_id: str) -> str:
        return f"{self._folder(account_id)}/index"

    def _read_index(self, account_id: str) -> _Index:
        """Decode and check an account's index. Unconfirmed partitions lose their digest, so they are sent again."""
        name = self._index_name(account_id)
        confirmed_version = self._confirmed(account_id).ledger_version
        if account_id not in self._index_blobs:
            self._index_blobs[account_id] = self._store.get(name)
        blob = self._index_blobs[account_id]
        if blob is None and confirmed_version is None:
            return _Index()
        index = msgspec.msgpack.decode(zlib.decompress(self._files.checked_body(name, blob)), type=_Index)
        if index.version < (confirmed_version or 0):
            raise self._files.damaged(name, "is older than the state")
        for entry in index.entries.values():
            if entry.version > (confirmed_version or 0):
                entry.digest = None
        return index
