"""Compare a report's table with Google, day by day."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from functools import cached_property
from typing import Any

from source_google_ads.catalog.gaql.dates import DateRange
from source_google_ads.catalog.records.spool import Chunk
from source_google_ads.common.days import Span
from source_google_ads.engine.running.jobs import Job
from source_google_ads.google.accounts.account import Account
from source_google_ads.readers import reader_for
from source_google_ads.readers.contract import Reader, StreamContext, TableRows
from source_google_ads.readers.daily.day_ranges import Days
from source_google_ads.readers.daily.windows import Window
from source_google_ads.readers.empty_answers import EmptyAnswers, Verdict
from source_google_ads.readers.entities.change_feed import ChangeFeed
from source_google_ads.state.ledgers.interface import AccountLedger
from source_google_ads.warehouse.databases.interface import Database, Row
from source_google_ads.warehouse.loading.stored_rows import stored_rows
from source_google_ads.warehouse.tables import Table
from source_google_ads.warehouse.verifying.comparison import Comparison, Difference
from source_google_ads.warehouse.verifying.row_differences import RowDecoder, differences_of, digests_by_group

# Spend on an account's newest days moves between any two queries.
_PROVISIONAL_DAYS = 2
# Days are buffered until they have this many rows.
_BATCH_ROWS = 20_000


class DaysComparison(Comparison):
    """A comparison of a report's days that are both requested and synced, fetched by the stream's own reader."""

    def __init__(
        self, database: Database, table: Table, stream: StreamContext[Any], account: Account, requested: Span
    ) -> None:
        super().__init__(database, table, stream, account)
        cursor = stream.state.cursor(account.id)
        self._window = Window.of(stream.resource, stream.config, account, stream.now, cursor.started_on)
        self._empty_answers = EmptyAnswers(cursor, stream.now, self._window.oldest_changeable, cursor.kept_through)
        self._buffered: list[Days] = []
        synced = self._window.wanted
        self._span = Span(max(requested.first, synced.first), min(requested.last, synced.last))
        self.is_whole = self._span == synced
        if self._span.days:
            self.reads = [read for read in self._reader.reads(account, is_due=True) if read.days]

    @cached_property
    def _reader(self) -> Reader:
        """A reader of the stream that reads exactly the days to compare, whatever its cursor says."""
        resource = self._stream.resource
        config = replace(
            self._stream.config,
            start_positions={resource.name: date.fromordinal(self._span.first)},
            end_date=date.fromordinal(self._span.last),
        )
        # Drop the query's own date range: the span already allows for it, and it would override the span.
        resource = replace(resource, dates=DateRange(lists=resource.dates.lists))
        return reader_for(replace(self._stream, resource=resource, config=config, is_incremental=False), ChangeFeed())

    def job(self) -> Job:
        # Give the reader the table's rows, not the saved ledger, to decide which rows have stopped matching a filter.
        span = self._window.period.around(self._span)
        columns = self._reader.columns_for_rebuild
        for account_id, rows in stored_rows(self._database, self.table, columns, [self.account.id], span):
            self._reader.rebuild_from_table(account_id, TableRows(rows))
        self._stream.state.ledgers.confirm()
        return super().job()

    def take(self, item: Days) -> None:
        """Buffer days with few rows, so that one warehouse query compares many of them."""
        if item.is_served:
            item.snapshot.keys.clear()  # to save memory: only the rows are compared
            self._buffered.append(item)
        if sum(days.snapshot.count for days in self._buffered) >= _BATCH_ROWS:
            self.finish()

    def finish(self) -> None:
        newest_first = sorted(self._buffered, key=lambda item: item.span, reverse=True)
        self._buffered = []
        # Several workers may have read parts of the span, and only consecutive days can be compared at once.
        consecutive: list[Days] = []
        for item in newest_first:
            if consecutive and consecutive[-1].span.first != item.span.last + 1:
                self._compare(consecutive)
                consecutive = []
            consecutive.append(item)
        if consecutive:
            self._compare(consecutive)

    def unrepaired(self) -> list[Difference]:
        differing_days = [difference.days.first for difference in self.differences if difference.days]
        decoder = self._make_decoder()
        rows = self._stored_rows(decoder.columns, Span(min(differing_days), max(differing_days)))
        stored_digests = digests_by_group(rows, self._day_getter(decoder))
        return [
            difference
            for difference in self.differences
            if difference.days and stored_digests[difference.days.first] != difference.rows.served_digest
        ]

    def _compare(self, items: Sequence[Days]) -> None:
        """Compare consecutive days, given newest first, with the table, and add each that differs to `differences`."""
        span = Span(items[-1].span.first, items[0].span.last)
        # By day, for the days on which Google has rows.
        snapshots = {item.span.first: item.snapshot for item in items if item.snapshot.count}
        decoder = self._make_decoder()
        self.days += span.days
        self.rows += sum(snapshot.count for snapshot in snapshots.values())

        def served_chunks() -> Iterator[Chunk]:
            for snapshot in snapshots.values():
                yield from snapshot.chunks(b"")

        stored = self._stored_rows(decoder.columns, span)
        differing_days = differences_of(decoder, served_chunks, stored, group_of=self._day_getter(decoder))
        ledger = self._stream.state.ledgers.copy_of(self.account.id)
        for day, row_difference in differing_days.items():
            period = self._window.period.around(Span(day, day))
            if day in snapshots:
                served_digest = snapshots[day].digest
                to_read = period
            else:
                empty_item = next(item for item in items if item.span.first <= day <= item.span.last)
                if self._is_past_retention(day, empty_item, differing_days):
                    continue
                served_digest = 0
                to_read = empty_item.span
            is_provisional = period.last > self._window.today - _PROVISIONAL_DAYS
            is_expected = self._will_next_poll_fix(day, served_digest, ledger) or is_provisional
            self.differences.append(Difference(period, is_expected, row_difference, to_read))

    def _will_next_poll_fix(self, day: int, served_digest: int, ledger: AccountLedger) -> bool:
        """Tell whether polls read this day, and Google has changed it since the last sync."""
        synced_digest = ledger.digest_of(day) if day in ledger else 0  # 0 is the digest of a day with no rows
        has_changed = synced_digest is not None and synced_digest != served_digest
        return has_changed and day >= self._window.first_polled_day

    def _is_past_retention(self, day: int, item: Days, differing_days: Iterable[int]) -> bool:
        """Tell whether a stored day that lies in the empty answer `item` is only too old for Google to keep."""
        if day < self._window.oldest_whole:
            return True
        if not item.ending:
            return False
        # A row of a weekly or monthly report stands for all the days of its period.
        vanished_days = sum(
            self._window.period.end(first_day) - first_day + 1
            for first_day in differing_days
            if item.span.first <= first_day <= item.span.last
        )
        return self._empty_answers.verdict(day, vanished_days) is Verdict.KEEP

    def _day_getter(self, decoder: RowDecoder) -> Callable[[Row], int]:
        """Make the function that gives a row's day."""
        index = decoder.columns.index(str(self.table.day))
        return lambda row: row[index].toordinal()
