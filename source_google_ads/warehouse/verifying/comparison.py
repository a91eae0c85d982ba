"""The base of `verify`'s comparisons: an account's rows in one table, against what Google serves now."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from source_google_ads.catalog.records import spend
from source_google_ads.catalog.records.changes import CHANGE_COLUMNS
from source_google_ads.catalog.records.columns import column_name
from source_google_ads.common.days import ALL_DAYS, Span
from source_google_ads.engine.faults.refused_fields import field_selection_for
from source_google_ads.engine.running.jobs import Job
from source_google_ads.google.accounts.account import Account
from source_google_ads.readers.contract import Read, StreamContext
from source_google_ads.warehouse.databases.interface import Database, Row
from source_google_ads.warehouse.tables import Table
from source_google_ads.warehouse.verifying.row_differences import RowDecoder, RowDifference


class Difference(NamedTuple):
    """How some of an account's rows differ: those of a day or period, or all if the stream has no days."""

    days: Span | None
    # True if the days are provisional, or Google has changed the rows since the last sync. The next sync fixes these.
    is_expected: bool
    rows: RowDifference
    # What a repair reads. For a day that Google lacks, that reaches as far as it takes to judge an empty answer.
    to_read: Span = ALL_DAYS


class Comparison(ABC):
    """A comparison of one account's rows in one table with Google's.

    The dispatcher runs its `job`. Each item that the job fetches goes to `take`, and then `finish` is called.
    """

    def __init__(self, database: Database, table: Table, stream: StreamContext[Any], account: Account) -> None:
        self.table = table
        self.account = account
        self._database = database
        self._stream = stream
        # The fields that Google refuses are neither asked for nor compared.
        self._field_selection = field_selection_for(stream, account.id)
        # The read that fetches Google's rows, or none if there is nothing to compare.
        self.reads: Sequence[Read[Any]] = []
        # Whether the comparison covers every synced day of the account.
        self.is_whole = True
        # How many days and how many of Google's rows have been compared so far.
        self.days = 0
        self.rows = 0
        self.differences: list[Difference] = []

    @property
    def cost(self) -> int:
        return sum(read.cost for read in self.reads)

    def job(self) -> Job:
        """Make the job that fetches the items for `take`. A full read of an account is always a single `Read`."""
        (read,) = self.reads
        return Job(self.account, read.cost, read.start, made_for=self, field_selection=lambda: self._field_selection)

    @abstractmethod
    def take(self, item: Any) -> None:
        """Compare an item that the job has fetched, or buffer it for `finish`."""

    def finish(self) -> None:  # noqa: B027
        """Compare the items that `take` has buffered."""

    @abstractmethod
    def unrepaired(self) -> list[Difference]:
        """After a repair: the differences in which the table still does not hold what Google served."""

    def _make_decoder(self) -> RowDecoder:
        """Make a decoder for the columns to compare. They change if Google refuses a field during the read."""
        # Skip the columns that the connector adds about when and how a row was read: Google has no values for them.
        skipped = {*self._stream.stamps.columns, *CHANGE_COLUMNS, "attribution_setting"}
        refused_fields = self._field_selection.left_out
        skipped.update(column_name(field) for field in refused_fields)
        skipped.update(spend.columns_of(refused_fields))
        if self.table.is_constant:
            skipped.add("customer_id")  # it depends on which shard wrote last
        return RowDecoder({name: self.table.columns[name] for name in self.table.columns if name not in skipped})

    def _stored_rows(self, columns: Iterable[str], span: Span = ALL_DAYS) -> Iterator[Row]:
        """Read some columns of the account's rows from the table."""
        condition = self.table.within(span)
        if not self.table.is_constant:
            condition += f" and customer_id = {int(self.account.id)}"
        names = ", ".join(self._database.column(name) for name in columns)
        return self._database.rows(f"select {names} from {self._database.table(self.table.name)} where {condition}")
