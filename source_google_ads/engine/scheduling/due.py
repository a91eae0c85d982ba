"""Work out which reads are due in each account."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from source_google_ads.catalog.resources.resource import Kind
from source_google_ads.catalog.resources.rules import has_idle_rows
from source_google_ads.common.schedule import DAY, HOUR, WEEK, is_due
from source_google_ads.engine.scheduling.planned_reads import PlannedRead
from source_google_ads.engine.scheduling.scheduler import DORMANT_INTERVAL, ReadEstimate
from source_google_ads.google.accounts.account import Account
from source_google_ads.readers.contract import Purpose, Reader, StreamContext
from source_google_ads.readers.costs import REFETCH_COST
from source_google_ads.state.positions import Cause, Position

# Each of these has all that an account spends, so any one of them shows a dormant account waking.
_WHOLE_ACCOUNT_REPORTS = ("customer_performance", "campaign_performance", "ad_spend_daily")


@dataclass(frozen=True)
class DueReads:
    """What a sync knows, across its streams, that bears on which accounts are due."""

    # By account: since when all its reports' windows have been empty, with no entity changing.
    dormant_since: dict[str, int]
    # The one report that is still polled on time in a dormant account; with None, all are.
    waking_report: str | None
    has_plenty: bool
    was_all_refused: bool
    # The streams in which the last sync left no account well, so that a retry of the sync asks again at once.
    streams_down: Collection[str]

    @classmethod
    def of(cls, streams: Sequence[StreamContext[Any]], has_plenty: bool, was_all_refused: bool) -> "DueReads":
        idle: dict[str, list[int]] = {}
        for stream in streams:
            shows_traffic = stream.resource.kind is Kind.REPORT and not has_idle_rows(stream.resource)
            for account_id, position in stream.state.positions.items():
                if shows_traffic and position.cursor.polled_at:
                    idle.setdefault(account_id, []).append(position.cursor.idle_since or 0)
                elif position.schedule.costs.get(REFETCH_COST):
                    idle.setdefault(account_id, []).append(0)
        names = {stream.resource.name for stream in streams if stream.is_incremental}
        return cls(
            {account_id: max(times) for account_id, times in idle.items() if all(times)},
            next((name for name in _WHOLE_ACCOUNT_REPORTS if name in names), None),
            has_plenty,
            was_all_refused,
            [each.resource.name for each in streams if all(p.health.problem for p in each.state.positions.values())],
        )

    def tasks(
        self, stream: StreamContext[Any], reader: Reader, account: Account, is_blocked: bool
    ) -> Iterator[PlannedRead]:
        resource, position, now = stream.resource, stream.state.position(account.id), stream.now
        problem, interval = position.health.problem, self.interval(stream, account.id)
        is_polled = self._is_due(resource.name, position, interval, now)
        if stream.base and resource.base:  # a history table is due whenever its entity is, so that one read serves both
            is_polled |= self._is_due(resource.base, stream.base.position(account.id), interval, now)
        if stream.is_truncating and stream.is_incremental:
            # A refresh polls each account once. If its retries polled them again, it might never reach the last.
            is_polled = (
                not position.cursor.polled_at or position.cursor.is_stale or bool(problem and problem.is_refusal)
            )
        for read in reader.reads(account, is_polled) if is_polled or not (problem and problem.is_refusal) else ():
            is_backfill = read.purpose is Purpose.BACKFILL
            last_turn = position.schedule.backfilled_at if is_backfill else position.schedule.tried_at
            waited, period = abs(now - last_turn) if last_turn else math.inf, HOUR if is_backfill else interval
            if is_backfill and problem and problem.cause is not Cause.NOT_ASKED:
                waited = 0  # it would most likely fail, so every other backfill goes first
            if read.last_made and not is_due(position.schedule.whole_tried_at, DAY, now):
                continue  # it takes the place of the poll, so one that keeps failing is tried only daily
            if read.last_made:
                waited, period = abs(now - max(read.last_made, position.schedule.whole_tried_at or 0)), WEEK
            cost, usual_cost, shared_request = read.cost, read.usual_cost, read.shared_request
            if problem and problem.cause is Cause.ACCOUNT_REFUSED and not is_backfill:
                cost, usual_cost, shared_request = 0, 0, "probe"  # the probe is likely to be refused too
            is_dormant = account.id in self.dormant_since
            work = ReadEstimate(cost, usual_cost, waited, period, resource.kind is Kind.REPORT, is_dormant, is_backfill)
            source, is_unbudgeted = resource.base or resource.name, stream.is_truncating or not stream.is_incremental
            yield PlannedRead(resource.name, account, read, work, source, shared_request, is_unbudgeted, is_blocked)

    def interval(self, stream: StreamContext[Any], account_id: str) -> float:
        resource = stream.resource
        interval = stream.config.interval_of(resource)
        is_long_dormant = stream.now - self.dormant_since.get(account_id, stream.now) > DAY
        is_polled_less = resource.kind is Kind.REPORT and self.waking_report not in (None, resource.name)
        return max(interval, DORMANT_INTERVAL) if interval and is_long_dormant and is_polled_less else interval

    def _is_due(self, stream: str, position: Position[Any], interval: float, now: int) -> bool:
        problem = position.health.problem
        if not (problem and problem.is_refusal):
            return position.cursor.is_stale or is_due(position.cursor.polled_at, interval, now)
        # A refused account costs one probe for all its streams.
        is_cheap = problem.cause in (Cause.ACCOUNT_REFUSED, Cause.LEFT)
        may_have_passed = problem.cause is Cause.FAULT and (self.has_plenty or stream in self.streams_down)
        wait = 0 if is_cheap or may_have_passed or self.was_all_refused else min(interval, HOUR)
        return is_due(position.schedule.tried_at, wait, now)
