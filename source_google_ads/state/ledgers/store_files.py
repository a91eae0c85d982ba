"""A stream's ledger files in a store: load them, check them, and hold the changed ones until they are saved."""

from dataclasses import dataclass

import msgspec

from source_google_ads.state.ledgers.blob_store import BlobStore, StoreError
from source_google_ads.state.ledgers.encoding import CHECKSUM_BYTES, is_intact, with_checksum
from source_google_ads.state.ledgers.ledger import Ledger

# The memory for decoded files, counted in keys. Each file counts for some more keys than it has.
_MOST_OPEN_KEYS = 200_000
_KEYS_OF_OVERHEAD = 500


@dataclass
class _OpenFile:
    """A decoded ledger file."""

    ledger: Ledger
    version: int
    is_changed: bool = False


class LedgerFiles:
    """A cache of a stream's ledger files, which keeps a few decoded, and the changed ones until they are saved."""

    def __init__(self, store: BlobStore, stream: str) -> None:
        self._store = store
        self._stream = stream
        # By name, with the least recently used first.
        self._open: dict[str, _OpenFile] = {}
        # By name: the changed files that have been closed, encoded.
        self._unsaved: dict[str, bytes] = {}

    @property
    def unsaved_bytes(self) -> int:
        return sum(len(blob) for blob in self._unsaved.values())

    def open(self, name: str, least_version: int | None, new_version: int | None = None) -> Ledger:
        """Give a file's ledger, which must have at least `least_version`; or a new one, if that is None.

        Pass `new_version` in order to change the ledger. It is then saved under that version.
        """
        file = self._open.pop(name, None)
        if file is None:
            self._make_room()
            file = _OpenFile(Ledger(), version=0) if least_version is None else self._load(name)
        if file.version < (least_version or 0):
            raise self.damaged(name, "is older than its index")
        if new_version:
            file.version = new_version
            file.is_changed = True
        self._open[name] = file
        return file.ledger

    def save(self) -> None:
        """Close all files, and write the changed ones to the store."""
        while self._open:
            self._close_least_recent()
        self._store.put_all(self._unsaved)
        self._unsaved.clear()

    def checked_body(self, name: str, blob: bytes | None) -> bytes:
        """Give a file's bytes after its checksum, or raise if it is missing or damaged."""
        if blob is None:
            raise self.damaged(name, "is missing")
        if not is_intact(blob):
            raise self.damaged(name, "fails its checksum")
        return blob[CHECKSUM_BYTES:]

    def damaged(self, name: str, how: str) -> StoreError:
        return StoreError(
            f"The ledger store {self._store.url} is damaged: {name} {how}. Restore it. Or else delete {self._stream}/ "
            f"there, and clear the state and data of {self._stream} to read it again from its start."
        )

    def _make_room(self) -> None:
        while sum(file.ledger.key_count + _KEYS_OF_OVERHEAD for file in self._open.values()) > _MOST_OPEN_KEYS:
            self._close_least_recent()

    def _close_least_recent(self) -> None:
        name = next(iter(self._open))
        file = self._open.pop(name)
        if file.is_changed:
            self._unsaved[name] = with_checksum(msgspec.msgpack.encode((name, file.version, file.ledger.encode())))

    def _load(self, name: str) -> _OpenFile:
        body = self.checked_body(name, self._unsaved.get(name) or self._store.get(name))
        saved_name, version, blob = msgspec.msgpack.decode(body, type=tuple[str, int, bytes])
        if saved_name != name:
            raise self.damaged(name, "holds the data of a different file")
        return _OpenFile(Ledger(blob), version)
