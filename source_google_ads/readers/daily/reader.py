"""Read a stream by day: the window at each poll, and backfill once. Reports and logs differ only in their rows."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime
from functools import partial, reduce
from itertools import chain
from typing import Any, Protocol

from source_google_ads.catalog.records.ids import Identity
from source_google_ads.catalog.records.layout import Properties
from source_google_ads.catalog.resources.attributes import editable_segments
from source_google_ads.catalog.resources.resource import Kind
from source_google_ads.common import days
from source_google_ads.common.days import Span, day_text
from source_google_ads.common.schedule import WEEK
from source_google_ads.google.accounts.account import Account
from source_google_ads.readers.contract import Delivery, Fetch, Purpose, Read, StreamContext, TableRows
from source_google_ads.readers.costs import POLL_COST, queries_a_piece, queries_for
from source_google_ads.readers.daily import lost_columns
from source_google_ads.readers.daily.attributes import AttributeWatch
from source_google_ads.readers.daily.day_ranges import Days, ReplyEndCheck, SpanFetch, read_days
from source_google_ads.readers.daily.old_ends import OldEnds
from source_google_ads.readers.daily.windows import Window, has_moving_start, has_start
from source_google_ads.readers.empty_answers import MANY
from source_google_ads.readers.replacements import updates_for
from source_google_ads.readers.upserts import Memory, Update
from source_google_ads.state.ledgers.contents import Contents, key_hashes
from source_google_ads.state.ledgers.snapshot import Snapshot
from source_google_ads.state.positions import DailyCursor

# The most extra workers for one read. Each holds a page in memory, and more would gain little.
_MOST_HELPERS = 7
# An interrupted poll resumes, instead of starting over, if it costs over 1/8 of the daily budget.
_POLLS_A_BUDGET = 8


class DailyRows(Protocol):
    """Where a daily stream's rows come from."""

    columns: Properties
    identity: Identity

    def fetcher(self, account: Account, watch: AttributeWatch, check_reply_end: ReplyEndCheck) -> SpanFetch: ...

    def note_sent(self, account: Account, item: Days) -> None:
        """Note that the table now has these days as they were read."""

    def columns_of(self, fields: Iterable[str]) -> Iterable[str]: ...

    def tombstones(self, account: Account, day: str, keys: Sequence[str]) -> list[bytes]:
        """Write tombstones for the keys that Google no longer returns."""


class DailyReader:
    """Works out which days each account still has to read, and compares each complete day with the ledger."""

    def __init__(self, context: StreamContext[Any], rows: DailyRows) -> None:
        self.context = context
        self.rows = rows
        self.columns = rows.columns
        self.updates = updates_for(context, rows.identity)
        self.columns_for_rebuild = ("id", "segments_date") if context.resource.is_filtered else ()
        # A host that replaces days keeps a lost column by itself.
        self.guards = context.is_incremental and not context.replaces_days
        # An upsert of a day whose ids have changed doubles its rows, unless the old ids are known and deleted.
        self.needs_old_keys = self.guards and bool(editable_segments(context.resource))

    def note_lost_columns(self, account_id: str, hashes: Collection[int]) -> None:
        position = self.context.state.position(account_id)
        if self.guards and (hashes or position.cursor.lost_columns):
            unread = self.rows.columns_of([*self.context.field_types.missing, *position.health.refused_fields])
            lost_columns.note_filled(position.cursor, key_hashes(self.columns.keys() - set(unread)))
            lost_columns.note_lost(position.cursor, hashes)

    def note_config(self, account: Account) -> None:
        """If the last poll's clock was ahead, reopen the days that it settled before they had happened."""
        cursor: DailyCursor = self.context.state.cursor(account.id)
        if account.zone_error or not cursor.through:
            return
        today = account.today(self.context.now).toordinal()
        future = range(today + 2, cursor.through + 1)
        # Rows on those days would show that it is this sync's clock that is behind.
        if not future or any(day in self.context.state.ledgers.of(account.id) for day in future):
            return
        first = cursor.horizon_before_gap or today
        if cursor.started_on and cursor.started_on > today:
            first = days.ALL_DAYS.first
            cursor.started_on = today
        lost_columns.refill(self.context, cursor, Span(first, cursor.through))
        cursor.through = today
        window = Window.of(self.context.resource, self.context.config, account, self.context.now, cursor.started_on)
        cursor.gaps = days.before(cursor.gaps, window.oldest_kept)

    def reads(self, account: Account, is_due: bool) -> Sequence[Read[Days]]:
        context = self.context
        cursor: DailyCursor = context.state.cursor(account.id)
        window = Window.of(context.resource, context.config, account, context.now, cursor.started_on)
        read = partial(_DaysRead, self, account, cursor, window)
        if not context.is_incremental:
            return [read(window.wanted if window.wanted.days else None, Purpose.POLL)]
        poll, backfill = window.reads(cursor, context.now, is_due, context.is_truncating)
        if (
            is_due
            and poll
            and (rest := window.rest_of_poll(cursor, context.now))
            and self._is_too_long_to_repeat(read(poll, Purpose.POLL))
        ):
            _, backfill = window.reads(cursor, context.now, False)
            polls = [read(rest[0], Purpose.POLL, rest[1])]
        else:
            polls = [read(poll, Purpose.POLL)] if is_due else []
        return [*polls, *(read(span, Purpose.BACKFILL, owed=backfill) for span in backfill)]

    def _is_too_long_to_repeat(self, poll: Read[Days]) -> bool:
        """Tell whether a poll that always started over might never reach its end."""
        return poll.cost * _POLLS_A_BUDGET > self.context.config.usable_budget

    def resend_unconfirmed(self, account_id: str) -> None:
        settled = self.context.state.cursor(account_id).settled
        self.context.state.ledgers.of(account_id).forget_hashes(lambda day: not days.holds(settled, day))

    def rebuild_from_table(self, account_id: str, stored: TableRows) -> None:
        context, cursor = self.context, self.context.state.cursor(account_id)
        # A start such as `today` counts from the account's first read, and must not move on to this one.
        if stored.first_synced and not cursor.started_on and has_start(context.resource, context.config):
            cursor.started_on = self._day_of_first_read(account_id, stored.first_synced)
        keys: defaultdict[int, set[str]] = defaultdict(set)
        for row in stored.rows:
            keys[row["segments_date"].toordinal()].add(self.rows.identity.key_of(row["id"]))
        ledger = context.state.ledgers.of(account_id)
        for day, in_table in keys.items():
            held = ledger.recall(day)
            if not in_table <= (known := {*(held.keys or ()), *held.gone} if held else set()):
                ledger.record(day, Contents(None, sorted(in_table | known)))

    def _day_of_first_read(self, account_id: str, first_synced: int) -> int:
        """Work it out from the table. A restated day has a later `synced_at`, so the oldest day counts too."""
        context = self.context
        started_on = datetime.fromtimestamp(first_synced, UTC).toordinal()
        if not (context.state.table_days and has_moving_start(context.resource, context.config)):
            return started_on
        oldest_day = context.state.table_days.first_synced(account_id) or started_on
        for day in range(started_on, oldest_day, -1):
            window = Window.of(context.resource, context.config, Account(account_id), context.now, started_on=day)
            if window.asked_first <= oldest_day:
                return day
        return min(started_on, oldest_day)

    def resend(self, account_id: str, span: Span, is_repair: bool) -> None:
        cursor: DailyCursor = self.context.state.cursor(account_id)
        span = span if span == days.ALL_DAYS else self.context.resource.period.around(span)
        spans = [span] if is_repair else lost_columns.refill(self.context, cursor, span)
        self.context.state.ledgers.of(account_id).forget_hashes(lambda day: days.holds(spans, day))
        # A host that replaces days can repair any day. Other hosts can repair only the days that were sent.
        until_now = [Span(1, datetime.fromtimestamp(self.context.now, UTC).toordinal() + 1)]
        for settled in until_now if self.context.replaces_days else cursor.settled if is_repair else ():
            if (read_before := Span(max(span.first, settled.first), min(span.last, settled.last))).days:
                cursor.repairs = days.joined(cursor.repairs, read_before)
        if is_repair:
            cursor.settled, cursor.days_with_lost_columns = (
                days.without(cursor.settled, span),
                days.without(cursor.days_with_lost_columns, span),
            )
            cursor.days_to_resend = days.without(cursor.days_to_resend, span)
        cursor.to_ask_again = days.without(cursor.to_ask_again, span)
        cursor.poll_began_at = None
        cursor.is_stale |= span.last >= (cursor.first_polled_day or 0)


class _DaysRead(Read[Days]):
    """A read of a span of one account's days.

    A poll may have no days. With `resumed_through`, it finishes an interrupted poll that reached up to that day.
    """

    def __init__(
        self,
        reader: DailyReader,
        account: Account,
        cursor: DailyCursor,
        window: Window,
        span: Span | None,
        purpose: Purpose,
        resumed_through: int | None = None,
        owed: Sequence[Span] = (),
    ) -> None:
        self._reader, self._context, self._account = reader, reader.context, account
        self._cursor, self._window, self._span = cursor, window, span
        self._window_rows = self._days_read = 0
        # The days that have rows now, and had ended by the last poll.
        self._past_days_with_rows = 0
        self._old_ends = OldEnds(reader.context, account, window, owed or ([span] if span else []))
        self._is_in_doubt = False
        self._resumed_through = resumed_through
        self._watch = AttributeWatch(reader.context, cursor, purpose is Purpose.POLL)
        self._guard = lost_columns.Guard(reader.context, cursor, window) if reader.guards else None
        self.purpose = purpose
        self.days = span.days if span else 0
        self.usual_cost = queries_for(self._context.resource, span) if span else 0
        # A backfill can stop at any day and resume, so its estimate is scaled only if it queries each campaign.
        self._has_factor = purpose is Purpose.POLL or bool(self._context.resource.fan_outs)
        factor = self._context.state.position(account.id).schedule.costs.get(POLL_COST, 1)
        self.cost = self.usual_cost * (factor if self._has_factor else 1)

    def begin(self) -> None:
        cursor, window, now = self._cursor, self._window, self._context.now
        if self.purpose is Purpose.POLL and not self._resumed_through:
            cursor.poll_began_at = now if window.is_one_period_a_query else None
            if warning := window.warning(self._context.resource.name, self._account, cursor, self._context.state.saved):
                self._context.warn(warning)
            if cursor.polled_at and now - cursor.polled_at > 2 * WEEK and not cursor.resumed_at:
                cursor.horizon_before_gap = window.horizon(cursor)
            cursor.gaps = window.gaps(cursor)
            cursor.settled = window.reopened(cursor, now)
            cursor.first_polled_day = window.first_polled_day
            cursor.started_on = cursor.started_on or window.today
            self._forget_unwanted_doubts()
            if window.is_weekly_read_due(cursor, now):
                cursor.weekly_read_at = now

    def _forget_unwanted_doubts(self) -> None:
        """A later start or an earlier end leaves days that no read will answer for."""
        cursor, wanted = self._cursor, self._window.wanted
        for unwanted in days.missing([wanted] if wanted.days else [], days.ALL_DAYS):
            self._old_ends.answers.record(unwanted)
            cursor.to_ask_again = days.without(cursor.to_ask_again, unwanted)

    def start(self) -> Fetch[Days]:
        span, window = self._span, self._window
        fetch = self._reader.rows.fetcher(self._account, self._watch, self._old_ends.check_reply_end)
        resource, queries = self._context.resource, queries_a_piece(self._context.resource)
        is_plain = resource.kind is Kind.REPORT and not (resource.is_filtered or resource.fan_outs or window.most_days)
        return partial(read_days, fetch, span, window, is_plain * _MOST_HELPERS // queries) if span else lambda _: ()

    def costs_after(self, operations: int, is_finished: bool) -> dict[str, int]:
        if not (self.usual_cost and self._has_factor):
            return {}
        # Older days that were read in the same query are no part of the next poll.
        window_days = self._window.today - self._window.first_polled_day + 1
        share = 1 if self._window.is_one_period_a_query else min(1, window_days / max(1, self._days_read))
        return {POLL_COST: math.ceil(operations * share / self.usual_cost) or 1}

    def note_fault(self) -> None:
        # Start the next poll over. If it resumed, one period that always fails would block all newer ones.
        if self.purpose is Purpose.POLL:
            self._cursor.poll_began_at = None

    def take(self, item: Days) -> Delivery:
        (first, last), cursor = item.span, self._cursor
        ledger, updates = self._context.state.ledgers.of(self._account.id), {}
        unread, notes = frozenset(self._reader.rows.columns_of(item.left_out)), []
        self._watch.compare()
        ruling = self._old_ends.ruling_on(item)
        for day in range(last, first - 1, -1) if item.is_served else ():
            if day in ruling.kept:
                continue
            is_empty, is_repair = day != first or not item.snapshot.count, days.holds(cursor.repairs, day)
            is_repair = is_repair and day == self._window.period.start(day)
            if not is_empty or (day >= self._window.oldest_whole and (day in ledger or is_repair)):
                snapshot = Snapshot() if is_empty else item.snapshot
                if snapshot.count and self._might_double(day, is_known=day in ledger):
                    continue
                if self._guard:
                    is_held, note = self._guard.check(ledger, day, snapshot, unread)
                    notes.append(note)
                    if is_held:
                        continue
                updates[day] = self._compare(day, snapshot, is_repair)
        self._days_read += item.span.days
        self._is_in_doubt |= bool(ruling.doubted)
        self._window_rows += item.snapshot.count * (first >= self._window.first_polled_day)
        self._context.state.position(self._account.id).sent.is_untracked = False

        if item.snapshot.count and self._window.period.end(first) < (cursor.through or 0):
            self._past_days_with_rows += 1

        def settle() -> None:
            self._old_ends.answers.record(item.span, ruling.doubted)
            cursor.to_ask_again = reduce(days.joined, ruling.to_ask_again, days.without(cursor.to_ask_again, item.span))
            for span in days.missing(sorted(ruling.to_ask_again), item.span):
                cursor.settled = days.joined(cursor.settled, span)
                if not ruling.is_still_owed:
                    cursor.repairs = days.without(cursor.repairs, span)
                    cursor.days_to_resend = days.without(cursor.days_to_resend, span)
            if item.is_served and not ruling.kept:
                self._reader.rows.note_sent(self._account, item)
            for note in notes:
                note()

        chunks = chain.from_iterable(each.chunks for each in updates.values())
        replaced = [day for day, each in updates.items() if each.replaces]
        return Delivery(chunks, item.snapshot.count, item.span.days, settle, replaced, unread)

    def _might_double(self, day: int, is_known: bool) -> bool:
        """Tell, with a warning, whether a day waits to be sent again under ids that may not be the table's."""
        cursor, name = self._cursor, self._context.resource.name
        was_sent = days.holds(cursor.days_to_resend, day) or days.holds(cursor.repairs, day)
        is_forgotten = not is_known and was_sent and day < self._window.horizon(cursor)
        if might := self._reader.needs_old_keys and is_forgotten:
            self._context.warn(
                f"Some older days of {name} are not sent again for a new column, a changed attribute or a resync: "
                "state no longer has their keys, so a conversion action that was renamed or recategorised would count "
                "twice. To send them, refresh the stream, removing its records."
            )
        return might

    def finish(self) -> None:
        cursor, window, now = self._cursor, self._window, self._context.now
        if self._is_in_doubt:
            cursor.poll_began_at = None
            return
        if self.purpose is Purpose.POLL:
            if cursor.polled_at and abs(now - cursor.polled_at) > 2 * WEEK:
                cursor.resumed_at = None if cursor.resumed_at == cursor.polled_at else now
            # A resumed poll is dated by when it first began.
            began_at, cursor.poll_began_at = cursor.poll_began_at or now, None
            cursor.note_poll(began_at, self._resumed_through or (window.wanted.last if window.wanted.days else None))
            # Rows on days that earlier polls found empty show that those were answered in an outage.
            was_wrongly_idle = cursor.idle_since and self._past_days_with_rows >= min(MANY, window.lookback_days)
            cursor.idle_since = None if self._window_rows else cursor.idle_since or now
            if self._watch.follow() or (was_wrongly_idle and self._window_rows):
                older = Span(1, min(self._span.first if self._span else window.today, window.first_polled_day) - 1)
                lost_columns.refill(self._context, cursor, older)
        if cursor.resumed_at and abs(now - cursor.resumed_at) < WEEK:
            return  # the clock may have jumped: keep the old days' keys in case it is put back
        cursor.resumed_at, horizon = None, self._oldest_remembered
        if cursor.figures:
            cursor.figures.forget_before(window.horizon(cursor))
        self._context.state.ledgers.of(self._account.id).expire(
            window.first_polled_day,
            lambda day: day < window.oldest_kept or (day < horizon and days.holds(cursor.settled, day)),
        )

    @property
    def _oldest_remembered(self) -> int:
        """Give the oldest day whose keys are kept. A ledger store keeps all, as do some reports while they fit."""
        resource = self._context.resource
        wants_all = resource.is_filtered or self._reader.needs_old_keys
        keeps_all = resource.deletes and (self._context.state.ledgers.keeps_all_days or wants_all)
        return 0 if keeps_all else self._window.horizon(self._cursor)

    def _compare(self, day: int, snapshot: Snapshot, is_repair: bool) -> Update:
        tombstones = partial(self._reader.rows.tombstones, self._account, day_text(day))
        memory = Memory.KEYS if day >= self._oldest_remembered else Memory.NOTHING
        memory = Memory.FINGERPRINTS if day >= self._window.first_polled_day else memory
        return self._reader.updates.of(self._account.id, day, snapshot, tombstones, memory, is_repair)
