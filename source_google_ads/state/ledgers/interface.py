"""The interface of a stream's ledgers, whether they are saved in state or in a ledger store."""

from collections.abc import Callable, Iterable
from typing import Protocol

from source_google_ads.state.ledgers.contents import Contents


class AccountLedger(Protocol):
    """What was sent of one account in one stream, by partition. A day's partition is its date ordinal."""

    def __contains__(self, partition: int) -> bool: ...

    def digest_of(self, partition: int) -> int | None:
        """Give the hash of a partition's rows, or None if it is unknown or the rows may not have arrived."""

    def recall(self, partition: int) -> Contents | None:
        """Give all that is known of a partition, or None if it is not in the ledger."""

    def repeating_keys(self) -> list[str]:
        """List the keys of the known days, if they repeat enough to be a fair guess at what any other day holds."""

    def record(self, partition: int, contents: Contents) -> None:
        """Record a partition's rows before they are sent. They stay unconfirmed until `Ledgers.confirm`."""

    def forget_hashes(self, is_in_doubt: Callable[[int], bool]) -> None:
        """Forget some partitions' hashes, so that their next read sends all their rows, changed or not."""

    def expire(self, fingerprints_from: int, is_obsolete: Callable[[int], bool]) -> None:
        """Forget the obsolete partitions, and the fingerprints of those before `fingerprints_from`."""


class Ledgers(Protocol):
    """All accounts' ledgers in one stream, used write-ahead: record, save, send the rows, then confirm."""

    # Whether size is no concern, so that the keys of every day are kept, however old.
    keeps_all_days: bool
    # Whether they also list the rows sent after the last checkpoint that the host saved.
    knows_all_sent: bool

    @property
    def is_full(self) -> bool:
        """Tell whether the unsaved changes are large enough that they should be saved and their rows sent."""

    def prefetch(self, account_ids: Iterable[str]) -> None:
        """Load what these accounts' ledgers need first, for all at once, which is faster than one by one."""

    def of(self, account_id: str) -> AccountLedger:
        """Give an account's ledger, to read or change on the main thread. It stays in memory until `release`."""

    def copy_of(self, account_id: str) -> AccountLedger:
        """Give a ledger that a worker thread may read."""

    def release(self, account_id: str) -> None:
        """Free an account's ledger from memory, unless it has unconfirmed rows."""

    def drop(self, account_id: str) -> None:
        """Delete an account's ledger."""

    def save(self) -> None:
        """Save all that has been recorded, before its rows are sent."""

    def confirm(self) -> None:
        """Note that all the recorded rows have been sent."""
