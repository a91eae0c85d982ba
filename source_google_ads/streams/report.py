"""Resources that are read by day."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from source_google_ads.accounts.account import Account
from source_google_ads.engine.plan import Task
from source_google_ads.gaql.query import DATE, Query
from source_google_ads.readers.day_ranges import DatedRows, Days, read_days
from source_google_ads.readers.query_width import QueryWidth
from source_google_ads.readers.windows import Window
from source_google_ads.records.rows import Row, RowDecoder, column
from source_google_ads.resources.resource import Resource
from source_google_ads.state.stored import Position
from source_google_ads.streams.compared import ComparedStream
from source_google_ads.streams.run import Run
from source_google_ads.timing import days
from source_google_ads.timing.days import Span, day_number, day_text
from source_google_ads.tracking.size_limit import TRACKED_ROWS, size_warning
from source_google_ads.tracking.snapshot import Snapshot


def over_days(query: Query, span: Span) -> Query:
    if span.days == 1:
        return query.where(DATE, "=", day_text(span.first))
    return query.where(DATE, "BETWEEN", day_text(span.first), day_text(span.last)).newest_first(DATE)


class ReportStream(ComparedStream):
    queries_a_span = 1

    def __init__(self, resource: Resource, run: Run) -> None:
        super().__init__(resource, run)
        self._windows: dict[str, Window] = {}
        self._horizons: dict[str, int] = {}
        self._window_rows: Counter[str] = Counter()
        self._learned_days: dict[str, int] = {}

    def tasks_of(self, account: Account, position: Position) -> Iterable[Task]:
        window = Window.of(self.resource, self.run.config, account.today(self.run.now), position.started_on)
        self._windows[account.id] = window
        if not self.is_incremental:
            return [Task(self.name, account.id, 1, span=window.wanted if window.wanted.days else None)]
        is_due = self.demand.is_due(account.id, position)
        if not is_due and position.refused:
            return []
        most_days = self._most_days(position, is_due and window.is_deep_due(position, self.run.now))
        poll, history = window.reads(position, self.run.now, is_due, most_days)

        def cost(span: Span | None) -> int:
            return self.queries_a_span * math.ceil(span.days / (most_days or span.days)) if span else 0

        tasks = [Task(self.name, account.id, cost(span), is_history=True, span=span) for span in history]
        return [self.demand.poll(account.id, position, cost(poll), span=poll), *tasks] if is_due else tasks

    def begin(self, tasks: Sequence[Task]) -> None:
        for task in tasks:
            position, window = self.memory.position(task.account_id), self._windows[task.account_id]
            self._horizons.setdefault(task.account_id, window.horizon(position, self.run.now))
            if task.is_history:
                continue
            self._explain_dates(self.accounts[task.account_id], position, window)
            position.settled = window.reopened(position, self.run.now)
            position.recent_first = window.recent_first
            position.started_on = position.started_on or window.today
            if window.is_deep_due(position, self.run.now):
                position.deep_at, position.most_days = self.run.now, 0

    def fetch(self, task: Task, account: Account) -> Iterator[Sequence[Days]]:
        if task.span:
            known = self._learned_days.get(account.id) or self._most_days(self.memory.position(account.id), False)
            width = QueryWidth(known)
            yield from read_days(self.client, lambda span: self.read_span(account, span), task.span, width)
            if width.is_settled and width.days != known:
                self._learned_days[account.id] = width.days

    def read_span(self, account: Account, span: Span) -> Iterator[DatedRows]:
        """Run the query for some days, newest first."""
        for rows in self.search(account, self.query, self.layout.decoder, span):
            yield list(map(day_number, column(rows, DATE))), self.layout.convert(rows, account.id)

    def search(self, account: Account, query: Query, decoder: RowDecoder, span: Span) -> Iterator[list[Row]]:
        return self.client.search(account.id, account.login, over_days(query, span), decoder, can_narrow=span.days > 1)

    def take(self, task: Task, item: Days) -> None:
        account, (first, last) = self.accounts[task.account_id], item.span
        position = self.memory.position(account.id)
        if item.is_served:
            self.send_difference(account, first, item.snapshot, remember=first >= self._horizons[account.id])
            for emptied in self.memory.ledgers.of(account.id).scopes_within(first + 1, last):
                self.send_difference(account, emptied, Snapshot())
        if self.is_incremental and first >= self._windows[account.id].recent_first:
            self._window_rows[account.id] += item.snapshot.count
        self.progress.days_done += item.span.days

        def settle() -> None:
            position.settled = days.joined(position.settled, item.span)

        self.outbox.once_sent(settle)

    def finish(self, task: Task, position: Position) -> None:
        window = self._windows[task.account_id]
        position.most_days = self._learned_days.get(task.account_id, position.most_days)
        if not task.is_history:
            position.polled_at = self.run.now
            position.through = window.wanted.last if window.wanted.days else 0
            position.idle_since = 0 if self._window_rows[task.account_id] else position.idle_since or self.run.now
        horizon = window.horizon(position, self.run.now)
        self.memory.ledgers.forget(
            task.account_id,
            lambda day: day < horizon and (day < window.wanted.first or days.holds(position.settled, day)),
        )

    def distrust(self, account_id: str, position: Position) -> None:
        self.memory.ledgers.of(account_id).distrust(lambda day: not days.holds(position.settled, day))

    def end(self) -> None:
        super().end()
        if self._window_rows.total() > TRACKED_ROWS and not self.memory.ledgers.squeezed:
            self.run.warn(size_warning(self.name, self._window_rows.total()))

    def zeroed(self, keys: Sequence[str], account: Account, scope: int) -> list[bytes]:
        return self.layout.zeroed(keys, account.id, day_text(scope))

    def _most_days(self, position: Position, starts_afresh: bool) -> int:
        return 1 if self.resource.one_day_per_query else 0 if starts_afresh else position.most_days

    def _explain_dates(self, account: Account, position: Position, window: Window) -> None:
        oldest = day_text(window.oldest_kept)
        if 0 < position.through < window.oldest_kept <= window.wanted.last:
            self.run.warn(
                f"{self.name} has a gap for account {account}: it was last read on {day_text(position.through)}, and "
                f"Google keeps it only from {oldest}. Sync it more often."
            )
        elif window.asked_first < window.oldest_kept and not days.holds(position.settled, window.oldest_kept):
            self.run.warn(
                f"{self.name} starts at {oldest}, not {day_text(window.asked_first)}: Google keeps nothing older. An "
                "overwrite or a clear would lose the older rows in the warehouse for good."
            )
        elif not window.wanted.days:
            self.run.warn(f"{self.name} has no days to read: it would start after it ends. Check its dates.")
