"""Compare an account's rows in one table with what Google serves now."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from typing import Any, NamedTuple

from source_google_ads.catalog.gaql.dates import DateRange
from source_google_ads.catalog.records import spend
from source_google_ads.catalog.records.changes import CHANGE_COLUMNS, status_columns
from source_google_ads.catalog.records.columns import column_name
from source_google_ads.catalog.records.spool import Chunk, chunk_of
from source_google_ads.catalog.resources.resource import Kind
from source_google_ads.common.days import ALL_DAYS, Span
from source_google_ads.engine.faults.refused_fields import field_selection_for
from source_google_ads.engine.running.jobs import Job
from source_google_ads.google.accounts.account import Account
from source_google_ads.readers import reader_for
from source_google_ads.readers.contract import Read, Reader, StreamContext, TableRows
from source_google_ads.readers.daily.day_ranges import Days
from source_google_ads.readers.daily.windows import Window
from source_google_ads.readers.empty_answers import EmptyAnswers, Verdict
from source_google_ads.readers.entities.change_feed import ChangeFeed
from source_google_ads.readers.rereads.reader import ALL_ROWS
from source_google_ads.state.ledgers import entities
from source_google_ads.state.ledgers.entities import EntityRows
from source_google_ads.state.positions import cursor_type
from source_google_ads.state.saved import StreamState
from source_google_ads.warehouse.databases.interface import Database, Row
from source_google_ads.warehouse.loading.audit import on_days, stored_rows
from source_google_ads.warehouse.tables import Table
from source_google_ads.warehouse.verifying.row_differences import RowDifference, RowReader, differences_of

# Spend on an account's newest days moves between any two queries.
_PROVISIONAL_DAYS = 2
_BATCH_ROWS = 20_000


class Difference(NamedTuple):
    """How some of an account's rows differ: those of a day or period, or all if the stream has no days."""

    days: Span | None
    # True if the days are provisional, or Google has changed the rows since the last sync. The next sync fixes these.
    is_expected: bool
    rows: RowDifference
    # What a repair reads. For a day that Google lacks, that reaches as far as it takes to judge an empty answer.
    to_read: Span = ALL_DAYS


class Comparison(ABC):
    """A comparison of one account's rows in one table with Google's."""

    def __init__(self, database: Database, table: Table, stream: StreamContext[Any], account: Account) -> None:
        self.table, self.account, self._database, self._stream = table, account, database, stream
        self.reads: Sequence[Read[Any]] = []
        self.days = self.rows = 0
        self.differences: list[Difference] = []
        # Whether the comparison covers every synced day of the account.
        self.is_whole = True
        # The fields that Google refuses are neither asked for nor compared.
        self._refitting = field_selection_for(stream, account.id)

    @property
    def cost(self) -> int:
        return sum(read.cost for read in self.reads)

    def job(self) -> Job:
        """Make the job that fetches the items for `take`. A full read of an account is always a single `Read`."""
        (read,) = self.reads
        return Job(self.account, read.cost, read.start, self, lambda: self._refitting)

    @abstractmethod
    def take(self, item: Any) -> None: ...

    def end(self) -> None:  # noqa: B027
        """Compare the items that `take` has buffered."""

    @abstractmethod
    def unrepaired(self) -> list[Difference]:
        """After a repair: the differences in which the table still does not hold what Google served."""

    @property
    def _reader(self) -> RowReader:
        # Skip the columns that the connector adds about when and how a row was read, since Google has no values for
        # them.
        left_out, stamps = self._refitting.left_out, self._stream.stamps.columns
        skipped = {*stamps, *CHANGE_COLUMNS, "attribution_setting", *map(column_name, left_out)}
        # In a constant table, `customer_id` depends on which shard wrote last.
        skipped.update(spend.columns_of(left_out), ["customer_id"] * self.table.is_constant)
        return RowReader({name: kind for name, kind in self.table.columns.items() if name not in skipped})

    def _stored(self, columns: Iterable[str], span: Span = ALL_DAYS) -> Iterator[Row]:
        database, table = self._database, self.table
        whose = "" if table.is_constant else f" and customer_id = {int(self.account.id)}"
        names = ", ".join(map(database.column, columns))
        return database.rows(f"select {names} from {database.table(table.name)} where {on_days(table, span)}{whose}")


class DaysComparison(Comparison):
    """A comparison of a report's days that are both requested and synced, fetched by the stream's own reader."""

    def __init__(
        self, database: Database, table: Table, stream: StreamContext[Any], account: Account, asked: Span
    ) -> None:
        super().__init__(database, table, stream, account)
        resource, config = stream.resource, stream.config
        self._window = Window.of(resource, config, account, stream.now, stream.state.cursor(account.id).started_on)
        wanted = self._window.wanted
        self._span = span = Span(max(asked.first, wanted.first), min(asked.last, wanted.last))
        self.is_whole = span == wanted
        self._waiting: list[Days] = []
        cursor = stream.state.cursor(account.id)
        self._empty_answers = EmptyAnswers(cursor, stream.now, self._window.oldest_changeable, cursor.kept_through)
        if span.days:
            first, last = map(date.fromordinal, span)
            narrowed = replace(config, start_positions={resource.name: first}, end_date=last)
            # Drop the query's own date range: the span already allows for it, and it would override the span.
            resource = replace(resource, dates=DateRange(lists=resource.dates.lists))
            context = replace(stream, resource=resource, config=narrowed, is_incremental=False)
            self._stream_reader: Reader = reader_for(context, ChangeFeed())
            self.reads = [read for read in self._stream_reader.reads(account, True) if read.days]

    def job(self) -> Job:
        reader, span = self._stream_reader, self._window.period.around(self._span)
        # Give the reader the table's rows, not the saved ledger, to decide which rows have stopped matching a filter.
        for _, rows in stored_rows(self._database, self.table, reader.columns_for_rebuild, [self.account.id], span):
            reader.rebuild_from_table(self.account.id, TableRows(rows))
        self._stream.state.ledgers.confirm()
        return super().job()

    def take(self, item: Days) -> None:
        """Buffer days with few rows, so that one warehouse query compares many of them."""
        if item.is_served:
            item.snapshot.keys.clear()
            self._waiting.append(item)
        if sum(each.snapshot.count for each in self._waiting) >= _BATCH_ROWS:
            self.end()

    def end(self) -> None:
        waiting, self._waiting = self._waiting, []
        # Several workers may have read parts of the span, and only neighbouring days can be compared at once.
        neighbours: list[Days] = []
        for item in sorted(waiting, key=lambda item: item.span, reverse=True):
            if neighbours and neighbours[-1].span.first != item.span.last + 1:
                self._compare(neighbours)
                neighbours = []
            neighbours.append(item)
        if neighbours:
            self._compare(neighbours)

    def unrepaired(self) -> list[Difference]:
        days = [each.days.first for each in self.differences if each.days]
        reader = self._reader
        digests = reader.digests(self._stored(reader.columns, Span(min(days), max(days))), self._day_of(reader))
        return [each for each in self.differences if each.days and digests[each.days.first] != each.rows.digest]

    def _compare(self, items: Sequence[Days]) -> None:
        span, reader, window = Span(items[-1].span.first, items[0].span.last), self._reader, self._window
        served = {each.span.first: each.snapshot for each in items if each.snapshot.count}
        self.days, self.rows = self.days + span.days, self.rows + sum(each.count for each in served.values())

        def chunks() -> Iterator[Chunk]:
            return (chunk for snapshot in served.values() for chunk in snapshot.chunks(b""))

        found = differences_of(reader, chunks, self._stored(reader.columns, span), self._day_of(reader))
        ledger = self._stream.state.ledgers.copy_of(self.account.id)
        for day, rows in found.items():
            item = next(item for item in items if item.span.first <= day <= item.span.last)
            if day not in served and self._is_past_retention(day, item, found):
                continue
            days = window.period.around(Span(day, day))
            sent = ledger.digest_of(day) if day in ledger else 0
            is_new = day >= window.first_polled_day and sent not in (None, served[day].digest if day in served else 0)
            is_expected = is_new or days.last > window.today - _PROVISIONAL_DAYS
            self.differences.append(Difference(days, is_expected, rows, days if day in served else item.span))

    def _is_past_retention(self, day: int, item: Days, stored_days: Iterable[int]) -> bool:
        """Tell whether a stored day that Google lacks is only too old for it to keep."""
        if day < self._window.oldest_whole:
            return True
        vanished = sum(
            self._window.period.end(stored) - stored + 1
            for stored in stored_days
            if item.span.first <= stored <= item.span.last
        )
        return bool(item.ending) and self._empty_answers.verdict(day, vanished) is Verdict.KEEP

    def _day_of(self, reader: RowReader) -> Callable[[Row], int]:
        index = reader.columns.index(str(self.table.day))
        return lambda row: row[index].toordinal()


class WholeComparison(Comparison):
    """A comparison of all of an account's rows in an entity or re-read stream."""

    def __init__(self, database: Database, table: Table, stream: StreamContext[Any], account: Account) -> None:
        super().__init__(database, table, stream, account)
        self._statuses = status_columns(stream.resource, table.columns) if stream.resource.kind is Kind.ENTITY else []
        # An empty state makes the reader plan a full read.
        unsynced = StreamState(table.name, {}, cursor_type(stream.resource))
        self.reads = reader_for(replace(stream, state=unsynced), ChangeFeed()).reads(account, True)
        self._served_ids: set[int] = set()
        self._digest = 0

    def unrepaired(self) -> list[Difference]:
        reader = self._reader
        return self.differences * (reader.digests(self._present(reader), lambda _: 0)[0] != self._digest)

    def take(self, item: Any) -> None:
        (found, _), reader = item, self._reader
        ledger = self._stream.state.ledgers.copy_of(self.account.id)
        if isinstance(found, EntityRows):
            sent, served = entities.fingerprints(ledger), dict(zip(found.names, found.fingerprints, strict=True))
            self._served_ids = set(map(hash, served))

            def chunks() -> Iterator[Chunk]:
                return (chunk_of(rows.lines) for rows in found.wanted(None))

            def is_new(row: Row) -> bool:
                return sent.get(row[0], "absent") not in (None, served.get(row[0], "absent"))

        else:
            digest = ledger.digest_of(ALL_ROWS) if ALL_ROWS in ledger else 0
            chunks, is_new = partial(found.chunks, b""), lambda row: digest not in (None, found.digest)
        self.rows += found.count
        groups = differences_of(reader, chunks, self._present(reader), is_new)
        self.differences = [Difference(None, bool(is_expected), rows) for is_expected, rows in groups.items()]
        self._digest = reader.digests(reader.rows_of(chunks()), lambda _: 0)[0] if groups else 0
        self._served_ids = self._served_ids if groups else set()

    def _present(self, reader: RowReader) -> Iterator[Row]:
        """Yield the table's rows, except entities that are marked as removed and that Google no longer returns."""
        width = len(reader.columns)
        marks = [name for name in self._statuses if name not in reader.columns]
        indexes = [[*reader.columns, *marks].index(name) for name in self._statuses]
        for row in self._stored([*reader.columns, *marks]):
            if hash(row[0]) in self._served_ids or all(row[index] != "REMOVED" for index in indexes):
                yield row[:width]
