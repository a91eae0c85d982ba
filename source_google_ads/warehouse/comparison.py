"""Compare a report's table with what Google serves now, by id and value."""

import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import chain
from typing import Any, NamedTuple

from source_google_ads.accounts.account import Account
from source_google_ads.api.client import Client
from source_google_ads.api.refitting import Refitting
from source_google_ads.engine.refused_fields import refitting_for
from source_google_ads.gaql.dates import DateRange
from source_google_ads.readers import reader_for
from source_google_ads.readers.change_feed import ChangeFeed
from source_google_ads.readers.contract import Read, StreamContext
from source_google_ads.readers.day_ranges import Days
from source_google_ads.readers.windows import Window
from source_google_ads.records.columns import column_name
from source_google_ads.records.stamps import DELETED_AT
from source_google_ads.timing.days import Span, day_text
from source_google_ads.warehouse.database import Database
from source_google_ads.warehouse.tables import Table

# They say when and how a row was read, which Google has no word on.
_NOT_COMPARED = ("id", "revision", "synced_at", "fetched_at", DELETED_AT, "attribution_setting")
# The columns of spend, and the micros in one of their units.
_MONEY = {"spend": 1_000_000, "metrics_cost_micros": 1}
# Spend on an account's newest days moves between any two queries.
_PROVISIONAL_DAYS = 2
_BATCH_ROWS = 20_000
_connection_lock = threading.Lock()

# Each row's id, and then the compared columns.
_Rows = Sequence[Sequence[Any]]


class Difference(NamedTuple):
    """How one day of an account differs. A period counts as its first day."""

    days: Span
    is_provisional: bool
    missing: int
    # The rows that Google does not serve, or that the table holds twice.
    extra: int
    changed: int
    # The ids of the first kind, where a repair has to name them.
    strays: list[str]
    columns: list[str]
    # The table's and Google's, in micros, where the report has spend.
    spend: tuple[int, int] | None
    # Of Google's rows, to tell after a repair whether the table has them.
    digest: int


@dataclass
class Comparison:
    """One account's days in one report."""

    database: Database
    table: Table
    account: Account
    window: Window
    reads: Sequence[Read[Days]]
    # The fields that Google refuses, which are neither asked for nor compared.
    refitting: Refitting
    days: int = 0
    rows: int = 0
    differences: list[Difference] = field(default_factory=list)

    @classmethod
    def of(
        cls, database: Database, table: Table, stream: StreamContext[Any], account: Account, asked: Span
    ) -> "Comparison":
        """Plan a whole read of the days that are both asked for and synced, by the stream's own reader."""
        resource, config = stream.resource, stream.config
        window = Window.of(resource, config, account, stream.now, stream.state.position(account.id).started_on)
        span = Span(max(asked.first, window.wanted.first), min(asked.last, window.wanted.last))
        refitting = refitting_for(stream, account.id)
        if not span.days:
            return cls(database, table, account, window, [], refitting)
        first, last = map(date.fromordinal, span)
        narrowed = replace(config, start_positions={resource.name: first}, end_date=last)
        # A query's own range is in the span, and would outrank it.
        resource = replace(resource, dates=DateRange(lists=resource.dates.lists))
        reader = reader_for(replace(stream, resource=resource, config=narrowed, is_incremental=False), ChangeFeed())
        reads = [read for read in reader.reads(account, True) if read.days]
        return cls(database, table, account, window, reads, refitting)

    @property
    def cost(self) -> int:
        return sum(read.cost for read in self.reads)

    def run(self, client: Client) -> None:
        client.refitting = self.refitting
        for read in self.reads:
            with _connection_lock:  # it opens the account's ledger
                fetch = read.start()
            for batch in _batches(chain.from_iterable(fetch(client))):
                with _connection_lock:
                    self._compare(batch)

    def is_mended(self, difference: Difference) -> bool:
        return _digest(self._stored(difference.days)) == difference.digest

    @property
    def _columns(self) -> list[str]:
        left_out = {*_NOT_COMPARED, *map(column_name, self.refitting.left_out)}
        return ["id", *(name for name in self.table.schema.names if name not in left_out)]

    def _stored(self, span: Span) -> _Rows:
        database, first, last = self.database, day_text(span.first), day_text(span.last)
        return database.run(
            f"select {', '.join(map(database.column, self._columns))} from {database.table(self.table.name)} "
            f"where customer_id = {int(self.account.id)} and {self.table.day} between '{first}' and '{last}'"
        )

    def _compare(self, batch: Sequence[Days]) -> None:
        span = Span(batch[-1].span.first, batch[0].span.last)
        served = self.table.rows_of(chunk for each in batch for chunk in each.snapshot.chunks(b""))
        google = self._by_day(list(zip(*(served[name].to_pylist() for name in self._columns), strict=True)))
        stored = self._by_day(self._stored(span))
        self.days, self.rows = self.days + span.days, self.rows + served.num_rows
        for day in sorted(google.keys() | stored.keys(), reverse=True):
            days = self.window.period.around(Span(day, day))
            # On its oldest days, no rows may only mean that Google has let them go.
            if (day in google or day >= self.window.oldest_whole) and (
                difference := self._difference(days, stored.get(day, []), google.get(day, []))
            ):
                self.differences.append(difference)

    def _by_day(self, rows: _Rows) -> Mapping[int, _Rows]:
        index, found = self._columns.index(str(self.table.day)), defaultdict(list)
        for row in rows:
            found[row[index].toordinal()].append(tuple(row))
        return found

    def _difference(self, days: Span, stored: _Rows, google: _Rows) -> Difference | None:
        unmatched, extra, columns, changed = {row[0]: row for row in google}, [], set(), 0
        names = self._columns
        for row in stored:
            if (served := unmatched.pop(row[0], None)) is None:
                extra.append(row[0])
            elif served != row:
                changed += 1
                columns |= {name for name, ours, theirs in zip(names, row, served, strict=True) if ours != theirs}
        if not (unmatched or extra or changed):
            return None
        spend = None
        if money := next((name for name in _MONEY if name in names), None):
            index, scale = names.index(money), _MONEY[money]
            ours, theirs = (int(sum(row[index] or 0 for row in rows) * scale) for rows in (stored, google))
            spend = ours, theirs
        is_provisional = days.last > self.window.today - _PROVISIONAL_DAYS
        strays = [] if self.table.is_revised else sorted(set(extra) - {row[0] for row in google} - {None})
        counts = len(unmatched), len(extra), changed
        return Difference(days, is_provisional, *counts, strays, sorted(columns), spend, _digest(google))


def _batches(read: Iterator[Days]) -> Iterator[list[Days]]:
    """Gather small days, so that each does not cost a query of the warehouse."""
    batch: list[Days] = []
    rows = 0
    for days in (each for each in read if each.is_served):
        batch.append(days)
        if (rows := rows + days.snapshot.count) >= _BATCH_ROWS:
            yield batch
            batch, rows = [], 0
    if batch:
        yield batch


def _digest(rows: _Rows) -> int:
    return sum(hash(tuple(row)) for row in rows)
