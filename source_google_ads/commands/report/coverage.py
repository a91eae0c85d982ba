"""Find the days of a period that a stream lacks in an account.

A day is there if the syncs recorded it as read, or if it has rows, which may be the user's own. A day that was last
read before its end is not, unless it is today, and nor is one whose synced rows have since been deleted.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import compress
from typing import NamedTuple

from source_google_ads.commands.report.bookkeeping import Bookkeeping
from source_google_ads.commands.report.dimensions import HISTORY
from source_google_ads.commands.report.metrics import SUMS
from source_google_ads.commands.report.query import STORED_CURRENCY, stood_by_then, within
from source_google_ads.commands.report.scope import Scope
from source_google_ads.commands.report.tables import Tables
from source_google_ads.common.days import ALL_DAYS, Span, before, joined, missing, spans_of, without

_FIGURES = [figure.stored for figure in SUMS]


@dataclass
class StoredDays:
    """What a table has of one account in a period."""

    days: set[int] = field(default_factory=set)
    # The past days whose rows were last written before their end.
    days_written_early: set[int] = field(default_factory=set)
    # The days that have two rows with one id.
    doubled_days: set[int] = field(default_factory=set)
    # None stands for rows without one.
    currencies: set[str | None] = field(default_factory=set)
    # The figures' columns that are null in some row.
    columns_with_nulls: set[str] = field(default_factory=set)
    # In the history: the days that had versions at the time of `--as-of`, and the epoch second of the last of those.
    days_by_then: set[int] = field(default_factory=set)
    read_by_then: int | None = None


class _Slice(NamedTuple):
    stream: str
    is_before: bool


class Coverage:
    """Says which days are missing. It looks into a table once for each period, and only when asked."""

    def __init__(self, tables: Tables, scope: Scope, books: Bookkeeping) -> None:
        self._tables = tables
        self._scope = scope
        self._books = books
        self._stored: dict[_Slice, dict[int, StoredDays]] = {}

    def stored(self, stream: str, is_before: bool) -> dict[int, StoredDays]:
        """Say by account what a table has in the period, or in the period before."""
        key = _Slice(stream, is_before)
        if key not in self._stored:
            self._stored[key] = self._read(stream, is_before)
        return self._stored[key]

    def stored_of(self, stream: str, account_id: int, is_before: bool) -> StoredDays:
        return self.stored(stream, is_before).get(account_id) or StoredDays()

    def wanted(self, account_id: int, is_before: bool) -> Span:
        """Give the days of an account's period that have begun."""
        calendar = self._scope.calendar(account_id)
        days = calendar.days(is_before)
        return Span(days.first.toordinal(), min(days.last, calendar.today).toordinal())

    def unrecorded(self, stream: str, account_id: int, is_before: bool) -> list[Span]:
        """List the days that the syncs' records do not show as read, without a look at the table."""
        return self._lacking(stream, account_id, is_before, days_with_rows=set())

    def lacking(self, stream: str, account_id: int, is_before: bool) -> list[Span]:
        """List the days that are missing, oldest first."""
        stored = self.stored_of(stream, account_id, is_before)
        # Such a day is whole only if the records say that it was read again.
        unfinished = stored.days_written_early & self._books.progress_of(stream, account_id).days_with_rows
        spans = self._lacking(stream, account_id, is_before, stored.days - unfinished)
        if stream == HISTORY.stream:
            further_spans = self._lacking_by_then(account_id, is_before, stored)
        else:
            further_spans = self.deleted(stream, account_id, is_before)
        for span in further_spans:
            spans = joined(spans, span)
        return spans

    def deleted(self, stream: str, account_id: int, is_before: bool) -> list[Span]:
        """List the days of which `sync` wrote rows, and the table has none."""
        first, last = self.wanted(account_id, is_before)
        written = self._books.progress_of(stream, account_id).days_with_rows
        stored = self.stored_of(stream, account_id, is_before).days
        return spans_of(day for day in written - stored if first <= day <= last)

    def _lacking(self, stream: str, account_id: int, is_before: bool, days_with_rows: set[int]) -> list[Span]:
        progress = self._books.progress_of(stream, account_id)
        calendar = self._scope.calendar(account_id)
        present = progress.days
        for span in spans_of(days_with_rows):
            present = joined(present, span)
        if progress.read_at and calendar.day_of(progress.read_at) < calendar.today:
            present = before(present, calendar.day_of(progress.read_at).toordinal())
        return sorted(missing(present, self.wanted(account_id, is_before)))

    def _lacking_by_then(self, account_id: int, is_before: bool, stored: StoredDays) -> list[Span]:
        """List the days that the history had not yet read, or that had not ended, at the time of `--as-of`."""
        calendar = self._scope.calendar(account_id)
        assert calendar.as_of_day
        spans = spans_of(stored.days - stored.days_by_then)
        if stored.read_by_then:
            # These had been read, and had no traffic at the time.
            read = Span(min(stored.days_by_then), calendar.day_of(stored.read_by_then).toordinal() - 1)
            spans = without(spans, read) if read.days else spans
        ended = Span(ALL_DAYS.first, calendar.as_of_day.toordinal() - 1)
        return [*spans, *missing([ended], self.wanted(account_id, is_before))]

    def _read(self, stream: str, is_before: bool) -> dict[int, StoredDays]:
        by_account: defaultdict[int, StoredDays] = defaultdict(StoredDays)
        rows = self._tables.database.rows(self._query_of_days(stream, is_before))
        for account_id, stored_day, currency, written_at, read_by_then, copies, *nulls in rows:
            calendar = self._scope.calendar(int(account_id))
            stored = by_account[int(account_id)]
            day = stored_day.toordinal()
            stored.days.add(day)
            stored.currencies.add(currency or None)
            stored.columns_with_nulls.update(compress(_FIGURES, nulls))
            if written_at and calendar.day_of(int(written_at) // 10**6).toordinal() <= day < calendar.today.toordinal():
                stored.days_written_early.add(day)
            if copies:
                stored.doubled_days.add(day)
            if read_by_then:
                stored.days_by_then.add(day)
                stored.read_by_then = max(stored.read_by_then or 0, int(read_by_then) // 10**6)
        return dict(by_account)

    def _query_of_days(self, stream: str, is_before: bool) -> str:
        """Write the query that sums up each account's day. Its times are epoch micros, or 0 if there is none."""
        tables = self._tables
        tables.require(stream, ["customer_id", "segments_date", STORED_CURRENCY, *_FIGURES])
        written_at = tables.database.epoch_micros("max(synced_at)") if tables.has(stream, "synced_at") else "0"
        read_by_then = "0"
        copies = "0"
        if stream == HISTORY.stream:
            tables.require(stream, ["valid_from", "campaign_id", "segments_device"])
            valid_from = tables.database.epoch_micros("valid_from")
            read_by_then = f"max(case when {stood_by_then(tables, self._scope)} then {valid_from} end)"
        elif tables.has(stream, "id"):
            copies = "count(id) - count(distinct id)"
        null_counts = ", ".join(f"count(*) - count({column})" for column in _FIGURES)
        grouped = f"customer_id, segments_date, {STORED_CURRENCY}"
        # A report drops a day's older revisions, so only copies within one would count twice.
        revision = ", revision" if tables.may_hold_old_revisions(stream) else ""
        return (
            f"select {grouped}, {written_at}, {read_by_then}, {copies}, {null_counts} from {tables.name(stream)} "
            f"where {within(tables, self._scope, is_before)} and {tables.is_live(stream)} group by {grouped}{revision}"
        )
