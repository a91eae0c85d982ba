"""Work out which days of a report or log an account still has to read.

The cursor lists the settled days: those that need no reading. A poll reopens the recent ones, and every wanted day that
is not settled has to be read. That one rule covers backfill, a pause, an earlier start date and a crash.
"""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

import pendulum

from source_google_ads.catalog.resources.resource import Resource
from source_google_ads.common.days import ALL_DAYS, Span, day_text, holds, joined, missing, without
from source_google_ads.common.periods import Period
from source_google_ads.common.schedule import is_week_over
from source_google_ads.config import Config
from source_google_ads.config.values import Start
from source_google_ads.google.accounts.account import Account
from source_google_ads.state.positions import DailyCursor
from source_google_ads.state.reopening import Reason
from source_google_ads.state.saved import SavedState

# The days that a stream's weekly read covers: the longest conversion window, plus 54 days for adjustments.
WEEKLY_READ_DAYS = 90 + 54
# The days that may still be read again, since the last weekly read can be a week old.
REOPENED_DAYS = WEEKLY_READ_DAYS + 7
_FINER_THAN_MONTHS = {"segments.week", "segments.day_of_week", "segments.hour"}


def _configured_start(resource: Resource, config: Config) -> Start | None:
    """Give the start that the config sets. A history has its report's days."""
    return config.start_positions.get(resource.history_of or resource.name, config.start_date)


def has_start(resource: Resource, config: Config) -> bool:
    """Tell whether the config or the query says where a stream starts."""
    start = _configured_start(resource, config)
    return bool(resource.dates.first or resource.dates.during or start)


def has_moving_start(resource: Resource, config: Config) -> bool:
    """Tell whether that start counts from an account's first read."""
    start = _configured_start(resource, config)
    return bool(resource.dates.during) or (start == "today" and not resource.dates.first)


def _oldest_kept_date(resource: Resource, today: pendulum.Date) -> pendulum.Date:
    """Give the oldest date that Google keeps. Its exact retention is not documented, so stay 1 day inside it."""
    if resource.kept_days:
        return today - timedelta(resource.kept_days)
    is_by_months = resource.period.months and _FINER_THAN_MONTHS.isdisjoint(resource.query.fields)
    return today.subtract(months=132 if is_by_months else 37).add(days=1)


def _start_date(resource: Resource, config: Config, first_read_on: pendulum.Date, oldest_kept: date) -> date:
    """Give the start that the query or the config asks for, or else the default."""
    start = resource.dates.start(first_read_on) or _configured_start(resource, config)
    if start == "today":
        return first_read_on
    if start:
        return start
    if resource.default_days:
        default = first_read_on - timedelta(resource.default_days)
    else:
        default = first_read_on.subtract(years=2)
    if resource.dates.last and resource.dates.last < default:  # the query ends before the default would start
        default = pendulum.instance(resource.dates.last).subtract(years=2)
    return max(default, oldest_kept)


class InterruptedPoll(NamedTuple):
    """What is left of a poll that sent some of its days: those that it did not, and the newest that it did."""

    unread: Span | None
    newest_day: int


@dataclass(frozen=True)
class Window:
    """The date limits of one resource in one account, at one moment."""

    zone: ZoneInfo
    period: Period
    today: int
    # The days that the table should have, as far as Google keeps them.
    wanted: Span
    # The start that was asked for, which may be older than what Google keeps.
    asked_first: int
    oldest_kept: int
    # The days before today that each poll reads again.
    lookback_days: int
    has_weekly_read: bool
    # The most days of one query; 1 stands for one period.
    most_days: int | None
    # Google's exact retention is not documented. From this day on, a "too old" error is not believed.
    oldest_sure: int
    # Before this day, an empty result may only mean that Google's retention has ended, so nothing is deleted.
    oldest_whole: int

    @classmethod
    def of(cls, resource: Resource, config: Config, account: Account, now: int, started_on: int | None) -> "Window":
        """Work out the limits. A start of `today` and the default start count from the first read, so stay fixed."""
        period = resource.period
        today = account.today(now).toordinal()
        # A first read in the future was dated by a wrong clock.
        first_read_on = pendulum.Date.fromordinal(min(today, started_on or today))
        oldest_kept_date = _oldest_kept_date(resource, pendulum.Date.fromordinal(today))
        oldest = period.first_whole(oldest_kept_date.toordinal())
        asked_first = period.start(_start_date(resource, config, first_read_on, oldest_kept_date).toordinal())
        ends = [end.toordinal() for end in (config.end_date, resource.dates.last) if end]
        asked_last = period.end(min([today, *ends]))
        return cls(
            zone=account.zone,
            period=period,
            today=today,
            wanted=Span(max(asked_first, oldest), min(today, asked_last)),
            asked_first=asked_first,
            oldest_kept=oldest,
            lookback_days=config.lookback_of(resource),
            has_weekly_read=resource.lookback_days is None,
            most_days=1 if resource.one_period_per_query else resource.most_days,
            oldest_sure=oldest + (13 if resource.kept_days else 40),
            oldest_whole=oldest + (2 if resource.kept_days else 31),
        )

    @property
    def first_polled_day(self) -> int:
        """Give the first day that each poll re-reads; a period is always read whole."""
        return self.period.start(self.today - self.lookback_days)

    @property
    def oldest_changeable(self) -> int:
        """Give the oldest day whose figures Google may still change."""
        return self.period.start(self.today - WEEKLY_READ_DAYS)

    @property
    def is_one_period_a_query(self) -> bool:
        return self.most_days == 1

    def is_weekly_read_due(self, cursor: DailyCursor, now: int) -> bool:
        return self.has_weekly_read and is_week_over(cursor.weekly_read_at, now)

    def horizon(self, cursor: DailyCursor) -> int:
        """Give the oldest day that a later poll may reopen: all that could still change at the last weekly read."""
        if not self.has_weekly_read:
            return self._start_of_both_windows(cursor)
        last_weekly_read = self.today
        if cursor.weekly_read_at:
            last_weekly_read = min(self.today, datetime.fromtimestamp(cursor.weekly_read_at, self.zone).toordinal())
        return self.period.start(last_weekly_read - WEEKLY_READ_DAYS)

    def _start_of_both_windows(self, cursor: DailyCursor) -> int:
        """Give the first day of this poll's window or of the last poll's, whichever is earlier."""
        return min(self.first_polled_day, cursor.first_polled_day or self.first_polled_day)

    def reopened_by_poll(self, cursor: DailyCursor, now: int) -> list[tuple[Span, Reason]]:
        """List the days that a poll which starts now reads again, and why."""
        reopened = [(Span(self._start_of_both_windows(cursor), ALL_DAYS.last), Reason.WINDOW)]
        if self.is_weekly_read_due(cursor, now):
            reopened.append((Span(self.horizon(cursor), ALL_DAYS.last), Reason.WEEKLY_READ))
            reopened += [(span, Reason.STILL_OWED) for span in (*cursor.repairs, *cursor.days_to_resend)]
        return reopened

    def poll_and_backfill(self, cursor: DailyCursor, now: int, all_at_once: bool) -> tuple[Span | None, list[Span]]:
        """When a poll is due, split the days to read into the poll's span and the backfill's spans, newest first.

        Unread days next to the window join the poll's query, which costs no extra operation. A first poll leaves them
        out, so that every account's current data comes before any backfill, unless they are wanted `all_at_once`.
        """
        settled = cursor.settled
        for span, _reason in self.reopened_by_poll(cursor, now):
            settled = without(settled, span)
        unread = missing(settled, self.wanted)
        if not unread or unread[0].last < self.first_polled_day:  # the stream ends before the window
            return None, self._as_reads(unread)

        poll, *backfill = unread
        takes_older_days = (cursor.polled_at or all_at_once) and not self.is_one_period_a_query
        if poll.first < self.first_polled_day and not takes_older_days:
            backfill.insert(0, Span(poll.first, self.first_polled_day - 1))
            poll = Span(self.first_polled_day, poll.last)
        return poll, self._as_reads(backfill)

    def backfill_between_polls(self, cursor: DailyCursor) -> list[Span]:
        """List the unread days before the last poll's window, except for those that wait for the next poll."""
        skipped = cursor.settled
        for span in cursor.to_ask_again:
            skipped = joined(skipped, span)
        last = min(self.wanted.last, (cursor.first_polled_day or 0) - 1)
        return self._as_reads(missing(skipped, Span(self.wanted.first, last)))

    def _as_reads(self, backfill: list[Span]) -> list[Span]:
        """Where each period takes a query, make each a read of its own."""
        if not self.is_one_period_a_query:
            return backfill
        return [period for span in backfill for period in self.period.pieces_of(span)]

    def interrupted_poll(self, cursor: DailyCursor, now: int) -> InterruptedPoll | None:
        """Give what is left of an unfinished poll, if it began within a week and sent any days."""
        if is_week_over(cursor.poll_began_at, now):
            return None
        first = max(self.wanted.first, cursor.first_polled_day or 0)
        newest_settled = max((span.last for span in cursor.settled), default=0)
        newest = min(self.wanted.last, newest_settled)
        if newest < first:
            return None
        unread = missing(cursor.settled, Span(first, newest))  # newest first
        return InterruptedPoll(Span(unread[-1].first, unread[0].last) if unread else None, newest)

    def gaps(self, cursor: DailyCursor) -> list[Span]:
        """List the days that were never read whole, and that Google no longer keeps."""
        new_gap = self._new_gap(cursor)
        return joined(cursor.gaps, new_gap) if new_gap else cursor.gaps

    def _new_gap(self, cursor: DailyCursor) -> Span | None:
        """Give the days since the last poll that have already passed Google's retention, if any."""
        if cursor.through and cursor.through < self.oldest_kept <= self.wanted.last:
            return Span(cursor.through, self.oldest_kept - 1)
        return None

    def warning(self, stream: str, account: Account, cursor: DailyCursor, saved: SavedState) -> str | None:
        """Say why days that the user may expect will not come. A start that is too old is told of only once."""
        oldest = day_text(self.oldest_kept)
        if gap := self._new_gap(cursor):
            return (
                f"{stream} has a gap for account {account}: it was last read on {day_text(gap.first)}, and "
                f"Google keeps it only from {oldest}. Sync it more often."
            )
        is_start_too_old = self.asked_first < self.oldest_kept and not holds(cursor.settled, self.oldest_kept)
        if is_start_too_old and saved.warned_start != self.asked_first:
            saved.warned_start = self.asked_first
            return (
                f"{stream} starts at {oldest}, not {day_text(self.asked_first)}: Google keeps nothing older. Any "
                "older rows in the warehouse are the only copy, so never overwrite or clear the table."
            )
        if not self.wanted.days:
            return f"{stream} has no days to read: it would start after it ends. Check its dates."
        return None
