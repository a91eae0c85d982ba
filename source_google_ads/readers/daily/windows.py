"""Work out which days of a report or log an account still has to read.

The cursor lists the settled days: those that need no reading. A poll reopens the recent ones, and every wanted day that
is not settled has to be read. That one rule covers backfill, a pause, an earlier start date and a crash.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import reduce
from zoneinfo import ZoneInfo

import pendulum

from source_google_ads.catalog.resources.resource import Resource
from source_google_ads.common.days import Span, before, day_text, holds, joined, missing, without
from source_google_ads.common.periods import Period
from source_google_ads.common.schedule import is_week_over
from source_google_ads.config import Config
from source_google_ads.google.accounts.account import Account
from source_google_ads.state.positions import DailyCursor
from source_google_ads.state.saved import SavedState

# The days that a stream's weekly read covers: the longest conversion window, plus 54 days for adjustments.
WEEKLY_READ_DAYS = 90 + 54
# The days that may still be read again, since the last weekly read can be a week old.
REOPENED_DAYS = WEEKLY_READ_DAYS + 7
_FINER_THAN_MONTHS = {"segments.week", "segments.day_of_week", "segments.hour"}


def has_start(resource: Resource, config: Config) -> bool:
    """Tell whether the config or the query says where a stream starts."""
    start = config.start_positions.get(resource.name, config.start_date)
    return bool(resource.dates.first or resource.dates.during or start)


def has_moving_start(resource: Resource, config: Config) -> bool:
    """Tell whether that start counts from an account's first read."""
    start = config.start_positions.get(resource.name, config.start_date)
    return bool(resource.dates.during) or (start == "today" and not resource.dates.first)


@dataclass(frozen=True)
class Window:
    """The date limits of one resource in one account, at one moment."""

    zone: ZoneInfo
    period: Period
    today: int
    wanted: Span
    # The start that was asked for, which may be older than what Google keeps.
    asked_first: int
    oldest_kept: int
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
        today, period = account.today(now), resource.period
        day = pendulum.Date.fromordinal(today.toordinal())
        # A first read in the future was dated by a wrong clock.
        origin = min(day, pendulum.Date.fromordinal(started_on or today.toordinal()))
        is_by_months = period.months and _FINER_THAN_MONTHS.isdisjoint(resource.query.fields)
        # Google's exact retention is not documented, so stay 1 day inside it.
        kept = (
            day - timedelta(resource.kept_days)
            if resource.kept_days
            else day.subtract(months=132 if is_by_months else 37).add(days=1)
        )
        oldest = period.first_whole(kept.toordinal())
        default = origin - timedelta(resource.default_days) if resource.default_days else origin.subtract(years=2)
        start = resource.dates.start(origin) or config.start_positions.get(resource.name, config.start_date)
        if not start and resource.dates.last:
            default = (
                pendulum.instance(resource.dates.last).subtract(years=2) if resource.dates.last < default else default
            )
        first = period.start((origin if start == "today" else start or max(default, kept)).toordinal())
        last = min(filter(None, (today, config.end_date, resource.dates.last))).toordinal()
        return cls(
            zone=account.zone,
            period=period,
            today=today.toordinal(),
            wanted=Span(max(first, oldest), min(today.toordinal(), period.end(last))),
            asked_first=first,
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
            return min(self.first_polled_day, cursor.first_polled_day or self.first_polled_day)
        last_weekly = (
            datetime.fromtimestamp(cursor.weekly_read_at, self.zone).toordinal()
            if cursor.weekly_read_at
            else self.today
        )
        return self.period.start(min(self.today, last_weekly) - WEEKLY_READ_DAYS)

    def reopened(self, cursor: DailyCursor, now: int) -> list[Span]:
        """Give the days that stay settled when a poll starts."""
        first, settled = self.first_polled_day, cursor.settled
        if self.is_weekly_read_due(cursor, now):
            first = self.horizon(cursor)
            settled = reduce(without, [*cursor.repairs, *cursor.days_to_resend], settled)
        return before(settled, min(first, cursor.first_polled_day or first))

    def reads(
        self, cursor: DailyCursor, now: int, polls: bool, at_once: bool = False
    ) -> tuple[Span | None, list[Span]]:
        """Split the days that still have to be read into the poll's span and the backfill's spans.

        Unread days next to the window join the poll's query, which costs no extra operation. A first poll leaves them
        out, so that every account's current data comes before any backfill, unless all is wanted `at_once`.
        """
        settled = self.reopened(cursor, now) if polls else reduce(joined, cursor.to_ask_again, cursor.settled)
        last = self.wanted.last if polls else min(self.wanted.last, (cursor.first_polled_day or 0) - 1)
        unread, poll = missing(settled, Span(self.wanted.first, last)), None
        if polls and unread and unread[0].last >= self.first_polled_day:
            poll = unread.pop(0)
            if (self.is_one_period_a_query or not (cursor.polled_at or at_once)) and poll.first < self.first_polled_day:
                unread.insert(0, Span(poll.first, self.first_polled_day - 1))
                poll = Span(self.first_polled_day, poll.last)
        if self.is_one_period_a_query:
            unread = [piece for span in unread for piece in self.period.each(span)]
        return poll, unread

    def rest_of_poll(self, cursor: DailyCursor, now: int) -> tuple[Span | None, int] | None:
        """Give an interrupted poll's unread span and newest day, if it began within a week and sent any days."""
        first = max(self.wanted.first, cursor.first_polled_day or 0)
        newest = min(self.wanted.last, max((span.last for span in cursor.settled), default=0))
        if is_week_over(cursor.poll_began_at, now) or newest < first:
            return None
        unread = missing(cursor.settled, Span(first, newest))
        return (Span(unread[-1].first, unread[0].last) if unread else None), newest

    def gaps(self, cursor: DailyCursor) -> list[Span]:
        """List the days that were never read whole, and that Google no longer keeps."""
        if cursor.through and cursor.through < self.oldest_kept <= self.wanted.last:
            return joined(cursor.gaps, Span(cursor.through, self.oldest_kept - 1))
        return cursor.gaps

    def warning(self, stream: str, account: Account, cursor: DailyCursor, saved: SavedState) -> str | None:
        """Say why days that the user may expect will not come. A start that is too old is told of only once."""
        oldest = day_text(self.oldest_kept)
        if cursor.through and cursor.through < self.oldest_kept <= self.wanted.last:
            return (
                f"{stream} has a gap for account {account}: it was last read on {day_text(cursor.through)}, and "
                f"Google keeps it only from {oldest}. Sync it more often."
            )
        is_start_too_old = self.asked_first < self.oldest_kept and not holds(cursor.settled, self.oldest_kept)
        if is_start_too_old and saved.warned_start != self.asked_first:
            saved.warned_start = self.asked_first
            return (
                f"{stream} starts at {oldest}, not {day_text(self.asked_first)}: Google keeps nothing older. Any "
                "older rows in the warehouse are the only copy, so never overwrite or clear the table."
            )
        return (
            None
            if self.wanted.days
            else f"{stream} has no days to read: it would start after it ends. Check its dates."
        )
