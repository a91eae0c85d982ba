"""The interface between the engine and the readers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from source_google_ads.catalog.gaql.query import Query
from source_google_ads.catalog.records.layout import FieldTypes, Properties, RecordLayout
from source_google_ads.catalog.records.spool import Chunk
from source_google_ads.catalog.records.stamps import Stamps
from source_google_ads.catalog.resources.resource import Resource
from source_google_ads.catalog.resources.rules import sent_query
from source_google_ads.common.days import Span
from source_google_ads.config import Config
from source_google_ads.google.accounts.account import Account
from source_google_ads.google.api.client import Client
from source_google_ads.readers.recordings import Recordings
from source_google_ads.state.positions import Cursor
from source_google_ads.state.saved import StreamState

C = TypeVar("C", bound=Cursor)
Item = TypeVar("Item")
# Runs in a worker thread: it queries Google, yields the results, and changes no state.
Fetch = Callable[[Client], Iterable[Sequence[Item]]]


class Purpose(Enum):
    """Why a read is made, which decides its place in the plan."""

    POLL = auto()
    WHOLE = auto()  # a read of all of an account's entities, which also counts as their poll
    BACKFILL = auto()


class Delivery(NamedTuple):
    """The rows to send for one fetched item, and a callback that saves progress once they are sent."""

    chunks: Iterable[Chunk] = ()
    rows_read: int = 0
    days: int = 0
    once_sent: Callable[[], None] | None = None
    # For a host that replaces days: the days that the rows replace, and the columns that Google did not serve.
    replaced: Sequence[int] = ()
    unread: frozenset[str] = frozenset()


class TableRows(NamedTuple):
    """An account's rows in the warehouse table, from which a reader rebuilds a lost or outdated ledger."""

    # The values of the reader's `columns_for_rebuild`. Times are epoch microseconds.
    rows: Iterable[Mapping[str, Any]] = ()
    # The earliest `synced_at` of the rows, in epoch seconds.
    first_synced: int | None = None


class Read(ABC, Generic[Item]):
    """One piece of work in one account. The engine calls its methods in this order, on the main thread."""

    # Estimated operations: `cost` from the last such read, `usual_cost` for a small account with no retries.
    cost = usual_cost = 1
    # Names a request that it shares with the account's other reads. `cost` leaves that request out.
    shared_request: str | None = None
    # When it was last made, for a periodic read such as an entity's weekly one.
    last_made: int | None = None
    days = 0
    purpose = Purpose.POLL

    def begin(self) -> None:
        """Note in the cursor what has to be read again should this read fail. Runs before the first checkpoint."""

    @abstractmethod
    def start(self) -> Fetch[Item]: ...

    @abstractmethod
    def take(self, item: Item) -> Delivery: ...

    def costs_after(self, operations: int, is_finished: bool) -> dict[str, int]:
        """Give the cost estimates to save, from the operations that this read took or would have taken."""
        return {}

    def note_fault(self) -> None:
        """Note that Google failed or refused the read. `finish` is then not called."""

    def finish(self) -> None:
        """Advance the cursor, once all the rows have been sent."""


class Reader(Protocol):
    """Plans and makes the reads of one stream."""

    @property
    def columns(self) -> Properties: ...

    @property
    def columns_for_rebuild(self) -> Sequence[str]:
        """List the columns that `rebuild_from_table` needs; with none, it needs no rows."""

    def rebuild_from_table(self, account_id: str, stored: TableRows) -> None:
        """Rebuild a lost or outdated state from the rows in the warehouse table."""

    def note_lost_columns(self, account_id: str, hashes: Collection[int]) -> None:
        """Note the columns, by the hashes of their names, that the stream has lost since the account was read."""

    def note_config(self, account: Account) -> None:
        """Schedule a re-read of the rows that a changed option of this stream affects."""

    def reads(self, account: Account, is_due: bool) -> Sequence[Read[Any]]:
        """List an account's pending reads in order, changing nothing. `is_due` tells whether a poll is due."""

    def resend_unconfirmed(self, account_id: str) -> None:
        """Arrange to re-send in full whatever a crashed sync may have sent after its last saved checkpoint."""

    def resend(self, account_id: str, span: Span, is_repair: bool) -> None:
        """Schedule some days, or all rows if the stream has no days, to be read and sent even if unchanged."""


@dataclass(frozen=True)
class StreamContext(Generic[C]):
    """One stream in one sync: what was asked for, its state and its field types."""

    resource: Resource
    config: Config
    state: StreamState[C]
    field_types: FieldTypes
    is_incremental: bool
    selected: Collection[str] | None
    stamps: Stamps
    now: int
    warn: Callable[[str], None]
    recordings: Recordings
    replaces_days: bool
    # For a history stream: the state of its base stream, if this sync reads that too.
    base: StreamState[Any] | None = None
    # The host will replace the table with what this stream sends, if its job succeeds.
    is_truncating: bool = False

    @property
    def query(self) -> Query:
        return self.sent(self.resource.query)

    def sent(self, query: Query) -> Query:
        return self.field_types.spelled(sent_query(self.resource, query), self.resource.query)

    def layout(self, extras: Properties | None = None) -> RecordLayout:
        return RecordLayout(
            self.resource,
            self.field_types,
            extras=extras,
            selected=self.selected,
            omitted_as_null=self.config.omitted_as_null,
        )
