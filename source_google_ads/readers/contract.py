"""The interface between the engine and the readers.

Each stream has a `Reader`, which is made from its `StreamContext`. In one sync, for each account:

1. The engine tells the reader what has changed, through the `note_` and `resend` methods, and the reader marks in the
   account's cursor or ledger what has to be read again.
2. `Reader.reads` lists the reads that are owed. The scheduler picks those that the budget allows, and drops the rest.
3. Each picked `Read` is run: `begin`, `start`, its `Fetch` in a worker thread, `take` for each item, and `finish`.

All but the `Fetch` runs on the main thread, which alone changes state.
"""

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
from source_google_ads.state.reopening import Reason
from source_google_ads.state.saved import StreamState

C = TypeVar("C", bound=Cursor)
# What a read's worker hands to its `take`, such as a complete day of a report. Each kind of read has its own type.
Item = TypeVar("Item")
# Runs in a worker thread: it queries Google, yields lists of items, and changes no state.
Fetch = Callable[[Client], Iterable[Sequence[Item]]]


class Purpose(Enum):
    """Why a read is made, which decides its place in the plan."""

    POLL = auto()  # the regular read of what is new: recent days, changed entities, or all rows of a re-read
    WHOLE = auto()  # a read of all of an account's entities, which also counts as their poll
    BACKFILL = auto()  # a read of older days that are wanted and not settled


class Delivery(NamedTuple):
    """The rows to send for one fetched item, and a callback that saves progress once they are sent."""

    # The rows to send. They may be made lazily, and the ledger with them, so go through all of them, once.
    chunks: Iterable[Chunk] = ()
    # For showing progress: the rows that Google returned, changed or not, and the days that the item covers.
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
    """One read of one account in one stream, such as a poll of its recent days.

    The scheduler ranks it by its attributes, and may drop it. If it is picked, the engine calls its methods in this
    order, on the main thread.
    """

    # The operations that it should take, going by the last such read.
    cost = 1
    # The operations that it would take in a small account with no retries.
    usual_cost = 1
    # Names a request that it shares with the account's other reads. The costs leave that request out.
    shared_request: str | None = None
    # Set only in an entity's weekly whole read: when the one before it was made, in epoch seconds.
    last_whole_read_at: int | None = None
    # The days that it covers; 0 if the stream has no days.
    days = 0
    purpose = Purpose.POLL

    def begin(self) -> None:
        """Note in the cursor what has to be read again should this read fail.

        Runs for all of a stream's reads before its first checkpoint, so that the note is saved before any row is sent.
        """

    @abstractmethod
    def start(self) -> Fetch[Item]:
        """Take from the state what the queries need, and give the function that a worker runs to make them."""

    @abstractmethod
    def take(self, item: Item) -> Delivery:
        """Compare a fetched item with the ledger, record it there, and give the rows to send.

        Runs for each item as it arrives, and the read may still fail afterwards. The rows are not sent yet, so a
        change of the cursor that says so belongs in `Delivery.once_sent`, or in `finish`.
        """

    def costs_after(self, operations: int, is_finished: bool) -> dict[str, int]:
        """Give the entries to save in `schedule.costs`, from which later reads take their `cost`. 0 removes an entry.

        `operations` is what the read took. If the budget ran out first, it is a guess, and `is_finished` is false.
        """
        return {}

    def note_fault(self) -> None:
        """Note that Google failed or refused the read. `finish` is then not called."""

    def finish(self) -> None:
        """Advance the cursor. Runs only if the whole fetch succeeded, and once all the rows have been sent."""


class Reader(Protocol):
    """Lists the reads that one stream owes, and notes what has to be read again. It never calls Google itself."""

    @property
    def columns(self) -> Properties:
        """Give the name and type of each column of the stream's rows, apart from the stamps, such as `synced_at`."""

    @property
    def columns_for_rebuild(self) -> Sequence[str]:
        """List the columns that `rebuild_from_table` needs; with none, it needs no rows."""

    def rebuild_from_table(self, account_id: str, stored: TableRows) -> None:
        """Rebuild a lost or outdated state from the rows in the warehouse table, so the next read corrects them."""

    def note_lost_columns(self, account_id: str, hashes: Collection[int]) -> None:
        """Note the columns, by the hashes of their names, that the stream has lost since the account was read.

        A reader can then avoid re-sending old rows, which would erase those columns. Runs before planning, for each
        account in the state of an incremental stream, and usually with no hashes.
        """

    def note_config(self, account: Account) -> None:
        """Schedule a re-read of the rows that a changed option, account status or clock affects.

        Runs before planning, for each account, whether or not anything has changed.
        """

    def reads(self, account: Account, is_due: bool) -> Sequence[Read[Any]]:
        """List an account's pending reads in order. It may be called often, so it must change nothing.

        `is_due` tells whether a poll is due. If not, list only what is owed between polls, such as a backfill.
        """

    def resend_unconfirmed(self, account_id: str) -> None:
        """Arrange to re-send in full whatever a crashed sync may have sent after its last saved checkpoint.

        Runs before the stream's reads begin, for each account that the last sync left `in_flight`.
        """

    def resend(self, account_id: str, span: Span, reason: Reason) -> None:
        """Schedule some days, or all rows if the stream has no days, to be read and sent even if unchanged.

        For a repair, the days are replaced even if they turn out to be empty, or hold a column that is lost.
        """


@dataclass(frozen=True)
class StreamContext(Generic[C]):
    """One stream in one sync: what was asked for, its state and its field types."""

    resource: Resource
    config: Config
    state: StreamState[C]
    field_types: FieldTypes
    # False for a full refresh, which sends all rows.
    is_incremental: bool
    # The columns that the user chose; None for all.
    selected: Collection[str] | None
    # Writes the columns that a batch of rows shares, such as `synced_at` and `revision`.
    stamps: Stamps
    # The time of the sync, in epoch seconds.
    now: int
    warn: Callable[[str], None]
    recordings: Recordings
    # The host replaces a day whole, as a warehouse does. Otherwise it upserts rows, as Airbyte does.
    replaces_days: bool
    # For a history stream: the state of its base stream, if this sync reads that too, and its reads can serve both.
    base_state: StreamState[Any] | None = None
    # The host will replace the table with what this stream sends, if its job succeeds.
    is_truncating: bool = False

    @property
    def query(self) -> Query:
        """Give the stream's query as it is sent to Google, without dates."""
        return self.as_sent(self.resource.query)

    @property
    def is_recorded(self) -> bool:
        """Tell whether this sync also reads the stream's history, which needs the stream's replies."""
        return self.resource.name in self.recordings.streams

    def as_sent(self, query: Query) -> Query:
        """Turn one of the stream's queries into what is sent to Google, by Google's rules for fields and values."""
        return self.field_types.with_bare_values(sent_query(self.resource, query), self.resource.query)

    def layout(self, extras: Properties | None = None) -> RecordLayout:
        """Make the layout that turns Google's rows into the stream's, with `extras` as further columns."""
        return RecordLayout(
            self.resource,
            self.field_types,
            extras=extras,
            selected=self.selected,
            omitted_as_null=self.config.omitted_as_null,
        )
