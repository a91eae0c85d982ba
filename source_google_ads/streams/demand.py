"""Whether an account is due in a stream, and how its poll ranks against the others."""

import math
from collections.abc import Hashable

from source_google_ads.engine.plan import Task
from source_google_ads.resources.resource import Kind, Resource
from source_google_ads.state.stored import Position, Refused
from source_google_ads.streams.run import Run
from source_google_ads.timing import schedule
from source_google_ads.timing.days import Span

_WHOLE_ACCOUNT_REPORTS = ("customer_performance", "campaign_performance", "ad_spend_daily")


class Demand:
    def __init__(self, resource: Resource, run: Run) -> None:
        self._resource = resource
        self._run = run
        self._interval = run.config.interval_of(resource)
        # To see a dormant account wake, its change feed and one report of all its spend are enough.
        lookout = next((name for name in _WHOLE_ACCOUNT_REPORTS if name in run.incremental), resource.name)
        self._watches_for_waking = (
            resource.name == lookout if resource.kind is Kind.REPORT else resource.kind is Kind.ENTITY
        )

    def is_due(self, account_id: str, position: Position) -> bool:
        run, interval = self._run, self._interval
        if position.refused in (Refused.POLL, Refused.METRIC) and not run.was_all_refused:
            return schedule.is_due(position.tried_at, min(interval, schedule.HOUR), run.now)
        if position.refused:
            return True  # an account costs one request to try, for all its streams
        if self._resource.kind is Kind.REPORT and account_id in run.dormant_since and not self._watches_for_waking:
            interval = schedule.dormant_interval(interval, position.polled_at - run.dormant_since[account_id])
        return schedule.is_due(position.polled_at, interval, run.now)

    def poll(
        self,
        account_id: str,
        position: Position,
        cost: int,
        *,
        shares: Hashable = None,
        is_whole: bool = False,
        span: Span | None = None,
    ) -> Task:
        """Make a task for current data, ranked by how long the account has waited."""
        waited = abs(self._run.now - position.tried_at) if position.tried_at else math.inf
        urgency = schedule.urgency(waited, self._interval)
        if account_id in self._run.dormant_since:
            urgency = schedule.dormant_urgency(waited, self._interval, self._watches_for_waking)
        if self._resource.kind is Kind.REPORT:
            urgency = schedule.report_urgency(urgency)
        if position.refused is Refused.ACCOUNT:
            cost, shares = 0, ("refused", account_id)  # most likely again, at the first request of any stream
        return Task(self._resource.name, account_id, cost, urgency, shares, is_whole=is_whole, span=span)
