"""Find the reads that are due in each account, and estimate them for the scheduler."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from source_google_ads.catalog.resources.resource import Kind
from source_google_ads.catalog.resources.rules import has_idle_rows
from source_google_ads.common.schedule import DAY, HOUR, WEEK, is_due
from source_google_ads.engine.scheduling.planned_reads import PlannedRead
from source_google_ads.engine.scheduling.scheduler import DORMANT_INTERVAL, LONG_DORMANT, ReadEstimate
from source_google_ads.google.accounts.account import Account
from source_google_ads.readers.contract import Purpose, Read, Reader, StreamContext
from source_google_ads.readers.costs import REFETCH_COST
from source_google_ads.state.positions import Cause, Position

# Each of these has all that an account spends, so any one of them shows a dormant account waking.
_WHOLE_ACCOUNT_REPORTS = ("customer_performance", "campaign_performance", "ad_spend_daily")


@dataclass(frozen=True)
class DueReads:
    """Decides which reads are due, from what a sync knows across all its streams."""

    # By account: since when all its reports' windows have been empty, with no entity changing.
    dormant_since: dict[str, int]
    # The one report that is still polled on time in a dormant account; with None, all are.
    waking_report: str | None
    # So little of the budget is spent that whatever failed can be asked again at every sync.
    has_plenty: bool
    # Google refused every account in the last sync.
    was_all_refused: bool
    # The streams in which the last sync left no account well, so that a retry of the sync asks again at once.
    streams_down: Collection[str]

    @classmethod
    def of(cls, streams: Sequence[StreamContext[Any]], has_plenty: bool, was_all_refused: bool) -> "DueReads":
        incremental = {stream.resource.name for stream in streams if stream.is_incremental}
        return cls(
            dormant_since=_dormant_accounts(streams),
            waking_report=next((name for name in _WHOLE_ACCOUNT_REPORTS if name in incremental), None),
            has_plenty=has_plenty,
            was_all_refused=was_all_refused,
            streams_down=[stream.resource.name for stream in streams if _is_down(stream)],
        )

    def in_account(
        self, stream: StreamContext[Any], reader: Reader, account: Account, is_blocked: bool
    ) -> Iterator[PlannedRead]:
        """Yield the reads that one account owes in one stream: its poll, its weekly read and its backfills."""
        position = stream.state.position(account.id)
        is_poll_due = self._is_poll_due(stream, account.id)
        if _is_refused(position) and not is_poll_due:
            return
        for read in reader.reads(account, is_poll_due):
            # A weekly read takes the place of the poll, so one that keeps failing is tried only daily.
            if read.last_whole_read_at and not is_due(position.schedule.whole_tried_at, DAY, stream.now):
                continue
            planned = PlannedRead(
                stream=stream.resource.name,
                account=account,
                read=read,
                estimate=self._estimate(stream, account.id, read),
                source=stream.resource.history_of or stream.resource.name,
                shared_request=read.shared_request,
                is_unbudgeted=stream.is_truncating or not stream.is_incremental,
                is_blocked=is_blocked,
            )
            yield _as_probe_if_refused(planned, position)

    def interval(self, stream: StreamContext[Any], account_id: str) -> float:
        """Give the seconds between an account's polls: the config's, or more for a dormant account's reports."""
        interval = stream.config.interval_of(stream.resource)
        dormant_for = stream.now - self.dormant_since.get(account_id, stream.now)
        can_wait = stream.resource.kind is Kind.REPORT and self.waking_report not in (None, stream.resource.name)
        # An interval of 0 asks for a poll at every sync, even in a dormant account.
        if interval and dormant_for > LONG_DORMANT and can_wait:
            return max(interval, DORMANT_INTERVAL)
        return interval

    def _estimate(self, stream: StreamContext[Any], account_id: str, read: Read[Any]) -> ReadEstimate:
        is_backfill = read.purpose is Purpose.BACKFILL
        if read.last_whole_read_at:
            interval: float = WEEK
        elif is_backfill:
            interval = HOUR
        else:
            interval = self.interval(stream, account_id)
        return ReadEstimate(
            cost=read.cost,
            usual_cost=read.usual_cost,
            waited=_seconds_waited(read, stream.state.position(account_id), stream.now),
            interval=interval,
            is_report=stream.resource.kind is Kind.REPORT,
            is_dormant=account_id in self.dormant_since,
            is_backfill=is_backfill,
        )

    def _is_poll_due(self, stream: StreamContext[Any], account_id: str) -> bool:
        position = stream.state.position(account_id)
        interval = self.interval(stream, account_id)
        # A history table is due whenever its entity is, so that one read serves both.
        is_base_due = False
        if stream.base_state and stream.resource.history_of:
            is_base_due = self._is_due(
                stream.resource.history_of, stream.base_state.position(account_id), interval, stream.now
            )
        if stream.is_truncating and stream.is_incremental:
            # A refresh polls each account once. If its retries polled them again, it might never reach the last.
            return not position.cursor.polled_at or position.cursor.is_stale or _is_refused(position)
        return is_base_due or self._is_due(stream.resource.name, position, interval, stream.now)

    def _is_due(self, stream_name: str, position: Position[Any], interval: float, now: int) -> bool:
        """Tell whether the interval has passed or, if Google refused the last poll, it is time to ask again."""
        problem = position.health.problem
        if not (problem and problem.is_refusal):
            return position.cursor.is_stale or is_due(position.cursor.polled_at, interval, now)
        # A refused account costs one probe for all its streams.
        is_cheap = problem.cause in (Cause.ACCOUNT_REFUSED, Cause.LEFT)
        may_have_passed = problem.cause is Cause.FAULT and (self.has_plenty or stream_name in self.streams_down)
        if is_cheap or may_have_passed or self.was_all_refused:
            return True
        return is_due(position.schedule.tried_at, min(interval, HOUR), now)


def _dormant_accounts(streams: Sequence[StreamContext[Any]]) -> dict[str, int]:
    """Give the accounts in which every report's window is empty and no entity has changed, and since when."""
    idle_since: defaultdict[str, list[int]] = defaultdict(list)
    active = set()
    for stream in streams:
        shows_traffic = stream.resource.kind is Kind.REPORT and not has_idle_rows(stream.resource)
        for account_id, position in stream.state.positions.items():
            if shows_traffic and position.cursor.polled_at:
                if position.cursor.idle_since:
                    idle_since[account_id].append(position.cursor.idle_since)
                else:
                    active.add(account_id)
            elif position.schedule.costs.get(REFETCH_COST):  # its last poll fetched changed entities
                active.add(account_id)
    return {account_id: max(times) for account_id, times in idle_since.items() if account_id not in active}


def _is_down(stream: StreamContext[Any]) -> bool:
    return all(position.health.problem for position in stream.state.positions.values())


def _is_refused(position: Position[Any]) -> bool:
    return position.health.problem is not None and position.health.problem.is_refusal


def _seconds_waited(read: Read[Any], position: Position[Any], now: int) -> float:
    """Give the time since a read last had a turn, whether or not it succeeded. A first read has waited for ever."""
    if read.last_whole_read_at:
        last_turn: int | None = max(read.last_whole_read_at, position.schedule.whole_tried_at or 0)
    elif read.purpose is Purpose.BACKFILL:
        problem = position.health.problem
        if problem and problem.cause is not Cause.NOT_ASKED:
            return 0  # it would most likely fail, so every other backfill goes first
        last_turn = position.schedule.backfilled_at
    else:
        last_turn = position.schedule.tried_at
    return abs(now - last_turn) if last_turn else math.inf


def _as_probe_if_refused(planned: PlannedRead, position: Position[Any]) -> PlannedRead:
    """Count a refused account's poll as free but for the probe that its streams share, which is likely to fail too."""
    problem = position.health.problem
    if problem and problem.cause is Cause.ACCOUNT_REFUSED and not planned.estimate.is_backfill:
        return replace(planned, estimate=replace(planned.estimate, cost=0, usual_cost=0), shared_request="probe")
    return planned
