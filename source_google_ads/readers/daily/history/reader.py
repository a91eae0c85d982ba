"""Read a report's history: by taking the days that its report reads, or by itself if the report is not read too."""

from collections.abc import Collection, Sequence
from functools import cache, partial
from typing import Any

from source_google_ads.common import days
from source_google_ads.common.days import ALL_DAYS, Span
from source_google_ads.google.accounts.account import Account
from source_google_ads.readers.contract import Read, StreamContext, TableRows
from source_google_ads.readers.daily.day_updates import DayUpdates
from source_google_ads.readers.daily.days_read import DaysRead
from source_google_ads.readers.daily.history import dating
from source_google_ads.readers.daily.history.day_versions import DayVersions
from source_google_ads.readers.daily.history.figures import Figures
from source_google_ads.readers.daily.history.lines import VersionLines
from source_google_ads.readers.daily.read_again import read_again
from source_google_ads.readers.daily.reader import DailyReader
from source_google_ads.readers.daily.report import ReportRows
from source_google_ads.readers.daily.windows import Window
from source_google_ads.state.positions import DailyCursor, VersionsCursor
from source_google_ads.state.reopening import Reason


class ReportHistoryReader(DailyReader):
    """Has a cursor like a report's. Beside its report it asks for no read, and has the report read what it lacks."""

    def __init__(self, context: StreamContext[Any]) -> None:
        super().__init__(context, ReportRows(context))
        lines = VersionLines(context)
        # All of an account's reads in one sync give their versions the same time.
        dating_of = cache(lambda account: dating.Dating(context.state.cursor(account.id), account, context.now))
        self._new_versions = partial(DayVersions, context, Figures(context), lines, dating_of)
        self._new_comparison = self._new_versions
        self.columns = lines.columns
        self.columns_for_rebuild = ("valid_from", "segments_date")
        # The engine clears this if the report has been stopped.
        self.follows_report = context.base_state is not None

    def reads(self, account: Account, is_due: bool) -> Sequence[Read[Any]]:
        return [] if self.follows_report else super().reads(account, is_due)

    def following(self, account: Account, report_read: Read[Any]) -> DaysRead:
        """Make the read that takes each item of one of the report's reads, right after that has."""
        assert isinstance(report_read, DaysRead) and isinstance(report_read.comparison, DayUpdates)
        report_read.comparison.compared = {}
        return DaysRead(
            self._context,
            self._rows,
            partial(self._new_versions, compared_by_report=report_read.comparison.compared),
            account,
            self._window(account),
            report_read.span,
            report_read.purpose,
            whole_backfill=report_read.whole_backfill,
        )

    def catch_up(self, report: StreamContext[DailyCursor], account: Account) -> None:
        """Before planning, reopen in the report's cursor all that the history lacks. Its next poll takes those in."""
        cursor: VersionsCursor = self._context.state.cursor(account.id)
        report_cursor = report.state.cursor(account.id)
        if cursor.polled_at:
            self._reopen_missed_reads(report, account)
        else:
            report_cursor.is_stale = True
        cursor.weekly_read_at = report_cursor.weekly_read_at
        cursor.last_resend = report_cursor.last_resend

        for unread in days.missing(cursor.settled, self._window(account).wanted):
            for span in days.within(report_cursor.settled, unread):
                read_again(report, account.id, span, Reason.LACKING_IN_HISTORY)
                if span.last >= (report_cursor.first_polled_day or 0) and not cursor.doubts:
                    report_cursor.is_stale = True  # only a poll reads the window's days
                for waiting in days.within(cursor.to_ask_again, span):
                    read_again(report, account.id, waiting, Reason.EMPTY_ANSWER)

    def _reopen_missed_reads(self, report: StreamContext[DailyCursor], account: Account) -> None:
        """Reopen the days that the report may have read without its history, or the history without its report."""
        cursor: VersionsCursor = self._context.state.cursor(account.id)
        position = report.state.position(account.id)
        report_cursor = position.cursor
        if report_cursor.last_resend and report_cursor.last_resend != cursor.last_resend:
            _, oldest_resent = report_cursor.last_resend
            first = min(oldest_resent, self._window(account).horizon(cursor))
        elif report_cursor.weekly_read_at != cursor.weekly_read_at:
            first = self._window(account).horizon(cursor)
        elif position.sent.in_flight or (report_cursor.polled_at != cursor.polled_at and not cursor.doubts):
            first = cursor.first_polled_day or ALL_DAYS.first
        else:
            return
        self._reopen(account.id, Span(first, ALL_DAYS.last), Reason.WINDOW)
        cursor.versioned = days.before(cursor.versioned, first)

    def note_followed(self, report: StreamContext[DailyCursor], account_id: str) -> None:
        """Note that the history has taken all that its report has read of an account so far."""
        self._context.state.cursor(account_id).last_resend = report.state.cursor(account_id).last_resend

    def note_lost_columns(self, account_id: str, hashes: Collection[int]) -> None:
        """Do nothing, since a new version leaves the old ones as they are."""

    def note_config(self, account: Account) -> None:
        """If the last read's clock was ahead, have all days compared again, so that they get the right time."""
        context = self._context
        cursor: VersionsCursor = context.state.cursor(account.id)
        if not account.zone_error and dating.has_leap_been_undone(cursor, context.now):
            today = account.today(context.now).toordinal()
            # Rows on later days show that it is this sync's clock that is behind.
            if self._has_rows_on(account.id, range(today + 2, dating.day_of_last_read(cursor, account) + 1)):
                return
            dating.note_clock_was_ahead(cursor, today)
            self._reopen(account.id, ALL_DAYS, Reason.WRONG_CLOCK)
            cursor.versioned = []
            context.state.ledgers.of(account.id).forget_hashes(lambda day: True)
        super().note_config(account)

    def rebuild_from_table(self, account_id: str, stored: TableRows) -> None:
        """Restore the account's start and the time of its last version. Each day is compared with the table later."""
        super().rebuild_from_table(account_id, TableRows(first_synced=stored.first_synced))
        last_valid_from = 0
        newest_day = 0
        for row in stored.rows:
            if row["valid_from"] and row["segments_date"]:
                last_valid_from = max(last_valid_from, row["valid_from"])
                newest_day = max(newest_day, row["segments_date"].toordinal())
        dating.note_table(self._context.state.cursor(account_id), last_valid_from, newest_day, self._context.now)

    def resend(self, account_id: str, span: Span, reason: Reason) -> None:
        """Have days compared again for a repair: with the table, where there is one to look into."""
        if not reason.is_repair:
            return
        if self._context.replaces_days:
            super().resend(account_id, span, reason)
        else:
            self._reopen(account_id, span, reason)

    def resend_unconfirmed(self, account_id: str) -> None:
        """After a crash the ledger lists what may not have arrived. Without one, the unsettled days are sent whole."""
        cursor: VersionsCursor = self._context.state.cursor(account_id)
        for span in days.missing(cursor.settled, ALL_DAYS):
            cursor.versioned = days.without(cursor.versioned, span)

    def _reopen(self, account_id: str, span: Span, reason: Reason) -> None:
        cursor: VersionsCursor = self._context.state.cursor(account_id)
        read_again(self._context, account_id, span, reason)
        if span.last >= (cursor.first_polled_day or 0):
            cursor.is_stale = True

    def _has_rows_on(self, account_id: str, some_days: range) -> bool:
        """Tell whether the history or its report has rows on any of these days."""
        states = [state for state in (self._context.state, self._context.base_state) if state]
        ledgers = [state.ledgers.of(account_id) for state in states]
        return any(day in ledger for ledger in ledgers for day in some_days)

    def _window(self, account: Account) -> Window:
        context = self._context
        started_on = context.state.cursor(account.id).started_on
        return Window.of(context.resource, context.config, account, context.now, started_on)
