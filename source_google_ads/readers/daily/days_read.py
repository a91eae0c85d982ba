"""One read of one account's days, a poll or a piece of backfill, and what it does to the cursor."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from typing import Any

from source_google_ads.catalog.resources.resource import Kind
from source_google_ads.common import days
from source_google_ads.common.days import Span
from source_google_ads.common.schedule import WEEK
from source_google_ads.google.accounts.account import Account
from source_google_ads.readers.contract import Delivery, Fetch, Purpose, Read, StreamContext
from source_google_ads.readers.costs import POLL_COST, queries_a_piece, queries_for
from source_google_ads.readers.daily.attributes import AttributeWatch
from source_google_ads.readers.daily.day_ranges import Days, read_days
from source_google_ads.readers.daily.day_updates import DayChanges, DayComparison
from source_google_ads.readers.daily.old_ends import OldEnds, Ruling
from source_google_ads.readers.daily.read_again import read_again
from source_google_ads.readers.daily.rows import DailyRows
from source_google_ads.readers.daily.windows import Window
from source_google_ads.readers.empty_answers import LONG_GAP, MANY
from source_google_ads.state.positions import DailyCursor
from source_google_ads.state.reopening import Reason, Settlement

# The most extra workers for one read. Each holds a page in memory, and more would gain little.
_MOST_HELPERS = 7


class DaysRead(Read[Days]):
    """A read of a span of one account's days. The engine calls `begin`, `start`, `take` for each day, and `finish`."""

    def __init__(
        self,
        context: StreamContext[Any],
        rows: DailyRows,
        new_comparison: Callable[[Account, Window], DayComparison],
        account: Account,
        window: Window,
        span: Span | None,
        purpose: Purpose,
        *,
        resumed_through: int | None = None,
        whole_backfill: Sequence[Span] = (),
    ) -> None:
        """A poll may have no span. With `resumed_through`, it finishes an interrupted poll that began at that day.

        `whole_backfill` has the spans of all the account's backfill reads, if this is one of them.
        """
        self._context = context
        self._rows = rows
        self._account = account
        self._window = window
        self.span = span
        self.whole_backfill = whole_backfill
        self._resumed_through = resumed_through
        position = context.state.position(account.id)
        self._cursor: DailyCursor = position.cursor

        self._attributes = AttributeWatch(context, self._cursor, is_poll=purpose is Purpose.POLL)
        self.comparison = new_comparison(account, window)
        spans_to_read = [span] if span else []
        self._old_ends = OldEnds(context, account, window, whole_backfill or spans_to_read)

        self._days_read = 0
        self._rows_in_window = 0
        # The days that have rows now, and had ended by the last poll.
        self._past_days_with_rows = 0
        self._doubts_empty_answer = False

        self.purpose = purpose
        self.days = span.days if span else 0
        self.usual_cost = queries_for(context.resource, span) if span else 0
        self.cost = self.usual_cost
        # A backfill can stop at any day and resume, so its estimate is scaled only if it queries each campaign.
        self._is_cost_scaled = purpose is Purpose.POLL or bool(context.resource.fan_outs)
        if self._is_cost_scaled:
            self.cost *= position.schedule.costs.get(POLL_COST, 1)

    def begin(self) -> None:
        """At the start of a new poll, reopen its days, so that the next sync reads them if this one dies."""
        if self.purpose is not Purpose.POLL or self._resumed_through:
            return
        cursor = self._cursor
        window = self._window
        now = self._context.now

        cursor.poll_began_at = now if window.is_one_period_a_query else None
        if warning := window.warning(self._context.resource.name, self._account, cursor, self._context.state.saved):
            self._context.warn(warning)
        if cursor.polled_at and now - cursor.polled_at > LONG_GAP and not cursor.resumed_at:
            cursor.horizon_before_gap = window.horizon(cursor)
        cursor.gaps = window.gaps(cursor)

        for span, reason in window.reopened_by_poll(cursor, now):
            read_again(self._context, self._account.id, span, reason)
        cursor.first_polled_day = window.first_polled_day
        cursor.started_on = cursor.started_on or window.today
        self._forget_unwanted_doubts()
        if window.is_weekly_read_due(cursor, now):
            cursor.weekly_read_at = now

    def _forget_unwanted_doubts(self) -> None:
        """Drop the doubts about days outside the stream's dates, which may have moved. No read would clear them."""
        wanted = self._window.wanted
        for unwanted in days.missing([wanted] if wanted.days else [], days.ALL_DAYS):
            self._old_ends.answers.record(unwanted)
            self._cursor.settle(unwanted, Settlement.NOT_WANTED)

    def start(self) -> Fetch[Days]:
        """Make the function that a worker runs to fetch the days."""
        fetch = self._rows.fetcher(self._account, self._attributes, self._old_ends.check_reply_end)
        if not self.span:
            return lambda _client: ()
        return partial(read_days, fetch, self.span, self._window, self._most_helpers())

    def _most_helpers(self) -> int:
        """Count the other workers that may share this read. Only a report that is one query for any span is shared."""
        resource = self._context.resource
        if resource.kind is not Kind.REPORT or resource.is_filtered or resource.fan_outs or self._window.most_days:
            return 0
        return _MOST_HELPERS // queries_a_piece(resource)

    def take(self, item: Days) -> Delivery:
        """Turn some complete days into the rows to send, with a callback that settles them once they are sent."""
        unread_columns = frozenset(self._rows.columns_of(item.left_out))
        self._attributes.note_changes()
        # Stored days that came back empty are kept if they are in doubt, or past Google's retention.
        ruling = self._old_ends.ruling_on(item)
        changes = self.comparison.changes_in(item, kept_days=ruling.kept, unread_columns=unread_columns)
        self._count(item)
        if ruling.doubted:
            self._doubts_empty_answer = True
        # If its ledger was dropped to save space, these days have started a new one.
        self._context.state.position(self._account.id).sent.is_untracked = False
        return Delivery(
            chunks=chain.from_iterable(update.chunks for update in changes.updates.values()),
            rows_read=item.snapshot.count,
            days=item.span.days,
            once_sent=partial(self._settle, item, ruling, changes),
            replaced=[day for day, update in changes.updates.items() if update.replaces],
            unread=unread_columns,
        )

    def _count(self, item: Days) -> None:
        """Add to the counts by which `finish` tells an idle account from an outage, and `costs_after` estimates."""
        day = item.span.first  # the only one that can have rows
        self._days_read += item.span.days
        if day >= self._window.first_polled_day:
            self._rows_in_window += item.snapshot.count
        if item.snapshot.count and self._window.period.end(day) < (self._cursor.through or 0):
            self._past_days_with_rows += 1

    def _settle(self, item: Days, ruling: Ruling, changes: DayChanges) -> None:
        """Once their rows are sent, settle the days, except for the empty ones that are to be asked for again."""
        self._old_ends.answers.record(item.span, ruling.doubted)
        for span in ruling.to_ask_again:
            read_again(self._context, self._account.id, span, Reason.EMPTY_ANSWER)
        is_still_owed = ruling.is_still_owed or changes.is_still_owed
        for span in days.missing(sorted(ruling.to_ask_again), item.span):
            self._cursor.settle(span, Settlement.NOT_SERVED if is_still_owed else Settlement.READ)
        if item.is_served and not ruling.kept:
            self._rows.note_sent(self._account, item)
        for callback in changes.once_sent:
            callback()

    def costs_after(self, operations: int, is_finished: bool) -> dict[str, int]:
        """Give the factor by which this read cost more than usual, which scales the estimate of the next poll."""
        if not (self.usual_cost and self._is_cost_scaled):
            return {}
        share_of_window = 1.0
        if not self._window.is_one_period_a_query:
            # Older days that were read in the same query are no part of the next poll.
            window_days = self._window.today - self._window.first_polled_day + 1
            share_of_window = min(1, window_days / max(1, self._days_read))
        return {POLL_COST: math.ceil(operations * share_of_window / self.usual_cost) or 1}

    def note_fault(self) -> None:
        # Start the next poll over. If it resumed, one period that always fails would block all newer ones.
        if self.purpose is Purpose.POLL:
            self._cursor.poll_began_at = None

    def finish(self) -> None:
        """Record a poll as done, and trim the ledger. A read with an empty answer in doubt does neither."""
        cursor = self._cursor
        if self._doubts_empty_answer:
            cursor.poll_began_at = None
            return
        if self.purpose is Purpose.POLL:
            self._record_poll()
            self._reopen_older_days_if_outdated()
        if cursor.resumed_at and abs(self._context.now - cursor.resumed_at) < WEEK:
            return  # the clock may have jumped: keep the old days' keys in case it is put back
        cursor.resumed_at = None
        self.comparison.forget_old_days()

    def _record_poll(self) -> None:
        """Save when the poll was made, how far it reached, and whether it came after a long gap."""
        cursor = self._cursor
        now = self._context.now
        if cursor.polled_at and abs(now - cursor.polled_at) > LONG_GAP:
            # A second long gap in a row is a slow schedule, or the clock being put right.
            is_second_gap = cursor.resumed_at == cursor.polled_at
            cursor.resumed_at = None if is_second_gap else now

        wanted = self._window.wanted
        newest_day = wanted.last if wanted.days else None
        # A resumed poll is dated by when it first began.
        cursor.note_poll(cursor.poll_began_at or now, through=self._resumed_through or newest_day)
        cursor.poll_began_at = None

    def _reopen_older_days_if_outdated(self) -> None:
        """Reopen the days before this poll's, if it saw an attribute change or an outage end."""
        cursor = self._cursor
        window = self._window
        # Rows on days that earlier polls found empty show that those were answered in an outage.
        has_rows_on_past_days = self._past_days_with_rows >= min(MANY, window.lookback_days)
        was_outage = cursor.idle_since and has_rows_on_past_days and self._rows_in_window
        if self._rows_in_window:
            cursor.idle_since = None
        elif not cursor.idle_since:
            cursor.idle_since = self._context.now

        first_day_read = self.span.first if self.span else window.today
        older_days = Span(days.ALL_DAYS.first, min(first_day_read, window.first_polled_day) - 1)
        if self._attributes.follow():
            read_again(self._context, self._account.id, older_days, Reason.CHANGED_ATTRIBUTE)
        elif was_outage:
            read_again(self._context, self._account.id, older_days, Reason.AFTER_OUTAGE)
