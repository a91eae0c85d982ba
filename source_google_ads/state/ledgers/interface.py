"""The interface of a stream's ledgers, whether they are saved in state or in a ledger store."""

from collections.abc import Callable, Iterable
from typing import Protocol

from source_google_ads.state.ledgers.contents import Contents


class AccountLedger(Protocol):
    """One account's ledger. `Ledger` says what each method does."""

    def __contains__(self, unit: int) -> bool: ...

    def digest_of(self, unit: int) -> int | None: ...

    def recall(self, unit: int) -> Contents | None: ...

    def repeating_keys(self) -> list[str]: ...

    def record(self, unit: int, contents: Contents) -> None: ...

    def forget_hashes(self, is_in_doubt: Callable[[int], bool]) -> None: ...

    def expire(self, fingerprints_from: int, is_obsolete: Callable[[int], bool]) -> None: ...


class Ledgers(Protocol):
    """All accounts' ledgers in one stream, used write-ahead: record, save, send the rows, then confirm."""

    # Whether size is no concern, so that the keys of every day are kept, however old.
    keeps_all_days: bool
    # Whether they also list the rows sent after the last checkpoint that the host saved.
    knows_all_sent: bool

    @property
    def is_full(self) -> bool:
        """Tell whether the unsaved changes are large enough that they should be saved and their rows sent."""

    def prefetch(self, account_ids: Iterable[str]) -> None: ...

    def of(self, account_id: str) -> AccountLedger: ...

    def copy_of(self, account_id: str) -> AccountLedger:
        """Give a ledger that a worker thread may read."""

    def release(self, account_id: str) -> None:
        """Free an account's ledger from memory, unless it has unconfirmed rows."""

    def drop(self, account_id: str) -> None: ...

    def save(self) -> None: ...

    def confirm(self) -> None: ...
