"""Read a stream by day: the window at each poll, and history once. Reports and logs differ only in their rows."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import chain
from typing import Any, Protocol

from source_google_ads.accounts.account import Account
from source_google_ads.api.client import Client
from source_google_ads.readers.contract import Delivery, Fetch, Purpose, Read, StreamContext
from source_google_ads.readers.day_ranges import DatedRows, Days, read_days
from source_google_ads.readers.differences import Differences
from source_google_ads.readers.windows import Window
from source_google_ads.records.ids import Identity
from source_google_ads.records.layout import Properties
from source_google_ads.records.spool import Chunk
from source_google_ads.state.positions import DailyPosition
from source_google_ads.timing import days
from source_google_ads.timing.days import Span, day_text
from source_google_ads.tracking.snapshot import Snapshot

# Runs in a worker thread, and yields some days' rows, newest first.
SpanFetch = Callable[[Client, Span], Iterable[DatedRows]]


class DailyRows(Protocol):
    """Where a daily stream's rows come from."""

    columns: Properties
    identity: Identity
    queries_a_span: int

    def fetcher(self, account: Account) -> SpanFetch: ...

    def zeroed(self, account: Account, day: str, keys: Sequence[str]) -> list[bytes]:
        """Write the rows that stand for vanished ones."""


class DailyReader:
    """Works out which days each account owes, and compares each complete day with the ledger."""

    def __init__(self, context: StreamContext[Any], rows: DailyRows) -> None:
        self.context = context
        self.rows = rows
        self.columns = rows.columns
        self.differences = Differences(context, rows.identity)

    def reads(self, account: Account, is_due: bool) -> Sequence[Read[Days]]:
        context = self.context
        position: DailyPosition = context.state.position(account.id)
        window = Window.of(context.resource, context.config, account.today(context.now), position.started_on)
        read = partial(_DaysRead, self, account, position, window)
        if not context.is_incremental:
            return [read(window.wanted if window.wanted.days else None, Purpose.POLL)]
        poll, history = window.reads(position, context.now, is_due)
        return [read(poll, Purpose.POLL)] * is_due + [read(span, Purpose.HISTORY) for span in history]

    def distrust(self, account_id: str) -> None:
        settled = self.context.state.position(account_id).settled
        self.context.state.ledgers.of(account_id).distrust(lambda day: not days.holds(settled, day))


class _DaysRead(Read[Days]):
    """A span of one account's days; a poll may have none."""

    def __init__(
        self,
        reader: DailyReader,
        account: Account,
        position: DailyPosition,
        window: Window,
        span: Span | None,
        purpose: Purpose,
    ) -> None:
        self._reader, self._context, self._account = reader, reader.context, account
        self._position, self._window, self._span = position, window, span
        self._horizon = window.horizon(position, reader.context.now)
        self._window_rows = 0
        self.purpose = purpose
        self.days = span.days if span else 0
        self.cost = reader.rows.queries_a_span * (self.days if window.one_day_per_query else bool(span))

    def begin(self) -> None:
        position, window, now = self._position, self._window, self._context.now
        if self.purpose is Purpose.POLL:
            if warning := window.warning(self._context.resource.name, self._account, position):
                self._context.warn(warning)
            position.settled = window.reopened(position, now)
            position.recent_first = window.recent_first
            position.started_on = position.started_on or window.today
            if window.is_deep_due(position, now):
                position.deep_at = now

    def start(self) -> Fetch[Days]:
        span, window, fetch = self._span, self._window, self._reader.rows.fetcher(self._account)
        return lambda client: read_days(client, partial(fetch, client), span, window) if span else ()

    def take(self, item: Days) -> Delivery:
        first, last = item.span
        chunks: list[Iterable[Chunk]] = []
        if item.is_served:
            emptied = self._context.state.ledgers.of(self._account.id).scopes_within(first + 1, last)
            chunks = [self._compare(first, item.snapshot), *(self._compare(day, Snapshot()) for day in emptied)]
        self._window_rows += item.snapshot.count * (first >= self._window.recent_first)

        def settle(span: Span = item.span) -> None:
            self._position.settled = days.joined(self._position.settled, span)

        return Delivery(chain.from_iterable(chunks), item.snapshot.count, item.span.days, settle)

    def finish(self) -> None:
        position, window, now = self._position, self._window, self._context.now
        if self.purpose is Purpose.POLL:
            position.polled_at = now
            position.through = window.wanted.last if window.wanted.days else None
            position.idle_since = None if self._window_rows else position.idle_since or now
        horizon = window.horizon(position, now)
        self._context.state.ledgers.forget(
            self._account.id,
            lambda day: day < horizon and (day < window.wanted.first or days.holds(position.settled, day)),
        )

    def _compare(self, day: int, snapshot: Snapshot) -> Iterable[Chunk]:
        zeroed = partial(self._reader.rows.zeroed, self._account, day_text(day))
        return self._reader.differences.of(self._account.id, day, snapshot, zeroed, remember=day >= self._horizon)
