"""Read a stream by day: the window at each poll, and backfill once. Reports and logs differ only in their rows."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import Any

from source_google_ads.common import days
from source_google_ads.common.days import Span
from source_google_ads.common.debugging import debug
from source_google_ads.google.accounts.account import Account
from source_google_ads.readers.contract import Purpose, Read, StreamContext, TableRows
from source_google_ads.readers.daily import lost_columns
from source_google_ads.readers.daily.day_updates import DayComparison, DayUpdates, known_keys
from source_google_ads.readers.daily.days_read import DaysRead
from source_google_ads.readers.daily.read_again import read_again
from source_google_ads.readers.daily.rows import DailyRows
from source_google_ads.readers.daily.windows import Window, has_moving_start, has_start
from source_google_ads.readers.replacements import updates_for
from source_google_ads.state.ledgers.contents import Contents, key_hashes
from source_google_ads.state.positions import DailyCursor
from source_google_ads.state.reopening import Reason

# An interrupted poll resumes, instead of starting over, if it costs over 1/8 of the daily budget.
_POLLS_A_BUDGET = 8


class DailyReader:
    """Works out which days each account still has to read. `Reader` says what each public method is for."""

    def __init__(self, context: StreamContext[Any], rows: DailyRows) -> None:
        self._context = context
        self._rows = rows
        self._new_comparison: Callable[[Account, Window], DayComparison] = partial(
            DayUpdates, context, rows, updates_for(context, rows.identity)
        )
        self.columns = rows.columns
        self.columns_for_rebuild: Sequence[str] = ("id", "segments_date") if context.resource.is_filtered else ()

    def reads(self, account: Account, is_due: bool) -> Sequence[Read[Any]]:
        """List an account's poll, if one is due, and then its backfill, newest first."""
        context = self._context
        cursor: DailyCursor = context.state.cursor(account.id)
        window = Window.of(context.resource, context.config, account, context.now, cursor.started_on)
        new_read = partial(DaysRead, context, self._rows, self._new_comparison, account, window)
        if not context.is_incremental:
            return [new_read(window.wanted if window.wanted.days else None, Purpose.POLL)]

        reads = []
        if is_due:
            poll_span, backfill = window.poll_and_backfill(cursor, context.now, all_at_once=context.is_truncating)
            poll = new_read(poll_span, Purpose.POLL)
            interrupted = window.interrupted_poll(cursor, context.now)
            if poll_span and interrupted and self._is_too_long_to_repeat(poll):
                poll = new_read(interrupted.unread, Purpose.POLL, resumed_through=interrupted.newest_day)
                backfill = window.backfill_between_polls(cursor)
            reads.append(poll)
        else:
            backfill = window.backfill_between_polls(cursor)
        reads += [new_read(span, Purpose.BACKFILL, whole_backfill=backfill) for span in backfill]
        return reads

    def _is_too_long_to_repeat(self, poll: DaysRead) -> bool:
        """Tell whether a poll that always started over might never reach its end."""
        return poll.cost * _POLLS_A_BUDGET > self._context.config.usable_budget

    def note_lost_columns(self, account_id: str, hashes: Collection[int]) -> None:
        """Note the columns that the stream has just lost, and forget the lost ones that it has again."""
        position = self._context.state.position(account_id)
        if lost_columns.can_be_erased(self._context) and (hashes or position.cursor.lost_columns):
            unread = self._rows.columns_of([*self._context.field_types.missing, *position.health.refused_fields])
            lost_columns.note_served(position.cursor, key_hashes(self.columns.keys() - set(unread)))
            lost_columns.note_lost(position.cursor, hashes)

    def note_config(self, account: Account) -> None:
        """If the last poll's clock was ahead, reopen the days that it settled before they had happened."""
        context = self._context
        cursor: DailyCursor = context.state.cursor(account.id)
        if account.zone_error or not cursor.through:
            return
        today = account.today(context.now).toordinal()
        future_days = range(today + 2, cursor.through + 1)
        # Rows on those days would show that it is this sync's clock that is behind.
        if not future_days or any(day in context.state.ledgers.of(account.id) for day in future_days):
            return

        first = cursor.horizon_before_gap or today
        if cursor.started_on and cursor.started_on > today:  # the first poll's clock was wrong too
            first = days.ALL_DAYS.first
            cursor.started_on = today
        read_again(context, account.id, Span(first, cursor.through), Reason.WRONG_CLOCK)
        cursor.through = today
        window = Window.of(context.resource, context.config, account, context.now, cursor.started_on)
        cursor.gaps = days.before(cursor.gaps, window.oldest_kept)

    def resend(self, account_id: str, span: Span, reason: Reason) -> None:
        """Reopen days for a repair or for changed columns, and forget their hashes so that they are sent whole."""
        context = self._context
        cursor: DailyCursor = context.state.cursor(account_id)
        if span != days.ALL_DAYS:
            span = context.resource.period.around(span)
        tomorrow = datetime.fromtimestamp(context.now, UTC).toordinal() + 1  # an account may be a day ahead of UTC
        repair_through = tomorrow if context.replaces_days else None
        reopened = read_again(context, account_id, span, reason, repair_through=repair_through)
        context.state.ledgers.of(account_id).forget_hashes(lambda day: days.holds(reopened, day))

        cursor.poll_began_at = None  # an interrupted poll starts over
        if span.last >= (cursor.first_polled_day or 0):
            cursor.is_stale = True  # only a poll reads the window's days

    def resend_unconfirmed(self, account_id: str) -> None:
        """After a crash, forget the hashes of the days that are not settled, so that they are sent whole."""
        context = self._context
        settled = context.state.cursor(account_id).settled
        context.state.ledgers.of(account_id).forget_hashes(lambda day: not days.holds(settled, day))
        debug(
            f"{context.resource.name}, account {account_id}: the days that the last sync was reading will be read "
            "again, since it ended before their rows were confirmed."
        )

    def rebuild_from_table(self, account_id: str, stored: TableRows) -> None:
        """Restore the day of the account's first read, and add to its ledger the keys that only the table has."""
        context = self._context
        cursor: DailyCursor = context.state.cursor(account_id)
        # A start such as `today` counts from the account's first read, and must not move on to this one.
        if stored.first_synced and not cursor.started_on and has_start(context.resource, context.config):
            cursor.started_on = self._day_of_first_read(account_id, stored.first_synced)

        keys_by_day: defaultdict[int, set[str]] = defaultdict(set)
        for row in stored.rows:
            keys_by_day[row["segments_date"].toordinal()].add(self._rows.identity.key_of(row["id"]))
        ledger = context.state.ledgers.of(account_id)
        for day, in_table in keys_by_day.items():
            in_ledger = known_keys(ledger, day)
            if not in_table <= in_ledger:
                ledger.record(day, Contents(None, sorted(in_table | in_ledger)))

    def _day_of_first_read(self, account_id: str, first_synced: int) -> int:
        """Work out from the table on which day an account was first read.

        `first_synced`, its earliest `synced_at`, is too late if those rows were restated since. So if the start counts
        from the first read, go back to the latest day whose start takes in the table's oldest day.
        """
        context = self._context
        started_on = datetime.fromtimestamp(first_synced, UTC).toordinal()
        if not (context.state.table_days and has_moving_start(context.resource, context.config)):
            return started_on
        oldest_day = context.state.table_days.first_synced(account_id) or started_on
        for day in range(started_on, oldest_day, -1):
            window = Window.of(context.resource, context.config, Account(account_id), context.now, started_on=day)
            if window.asked_first <= oldest_day:
                return day
        return min(started_on, oldest_day)
