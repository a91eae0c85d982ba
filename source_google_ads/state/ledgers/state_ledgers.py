"""Ledgers that are kept in the stream's state."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from source_google_ads.state.ledgers.ledger import Ledger

# An account's id, and the JSON punctuation around it.
_ACCOUNT_OVERHEAD_BYTES = 22


def json_bytes(blob: bytes) -> int:
    """Give the bytes that an account's ledger takes in the state's JSON, where it is in base64."""
    return len(blob) * 4 // 3 + _ACCOUNT_OVERHEAD_BYTES if blob else 0


class StateLedgers:
    """A stream's ledgers, each kept encoded in `blobs` except while it is in use. See `Ledgers` for the methods."""

    keeps_all_days = False
    knows_all_sent = False
    is_full = False

    def __init__(self, blobs: dict[str, bytes]) -> None:
        self.blobs = blobs
        self.size = sum(map(json_bytes, blobs.values()))
        self._open: dict[str, Ledger] = {}
        # By account: its blob before unconfirmed rows were saved in it, for `roll_back`.
        self._before_write_ahead: dict[str, bytes] = {}

    def prefetch(self, account_ids: Iterable[str]) -> None:
        """Do nothing, since the state is already in memory."""

    def of(self, account_id: str) -> Ledger:
        if account_id not in self._open:
            self._open[account_id] = self.copy_of(account_id)
        return self._open[account_id]

    def copy_of(self, account_id: str) -> Ledger:
        return Ledger(self.blobs.get(account_id, b""))

    def release(self, account_id: str) -> None:
        if account_id in self._open and self._open[account_id].is_delivered:
            self._put(account_id, self._open.pop(account_id).encode())

    def drop(self, account_id: str) -> None:
        self._open.pop(account_id, None)
        self._put(account_id, b"")

    def save(self) -> None:
        for account_id, ledger in list(self._open.items()):
            if not ledger.is_delivered:
                self._before_write_ahead.setdefault(account_id, self.blobs.get(account_id, b""))
            self._put(account_id, ledger.encode())

    def confirm(self) -> None:
        self._before_write_ahead.clear()
        for account_id, ledger in list(self._open.items()):
            ledger.confirm()
            self.release(account_id)

    def roll_back(self) -> None:
        """Undo the write-ahead entries of rows that will not be sent after all."""
        self._open.clear()
        while self._before_write_ahead:
            account_id, blob = self._before_write_ahead.popitem()
            self._put(account_id, blob)

    @contextmanager
    def shrinking(self, account_id: str) -> Iterator[Ledger]:
        """Give an account's ledger to be shrunk, and then save it, so that `size` shows the effect."""
        ledger = self._open.get(account_id) or self.copy_of(account_id)
        yield ledger
        self._put(account_id, ledger.encode())

    def _put(self, account_id: str, blob: bytes) -> None:
        self.size += json_bytes(blob) - json_bytes(self.blobs.get(account_id, b""))
        if blob:
            self.blobs[account_id] = blob
        else:
            self.blobs.pop(account_id, None)
