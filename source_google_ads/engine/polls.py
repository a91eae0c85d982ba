"""Whether an account is due in a stream, and how its reads rank against the others."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from source_google_ads.accounts.account import Account
from source_google_ads.engine.fault_policy import retry_interval
from source_google_ads.engine.plan import Task
from source_google_ads.readers.contract import Purpose, Reader, StreamContext
from source_google_ads.resources.resource import Kind
from source_google_ads.state.positions import Cause, EntityPosition, Position
from source_google_ads.timing import schedule

_WHOLE_ACCOUNT_REPORTS = ("customer_performance", "campaign_performance", "ad_spend_daily")


@dataclass(frozen=True)
class PollSchedule:
    """What a sync knows, across its streams, that bears on who is polled."""

    dormant_since: Mapping[str, int]
    # To see a dormant account wake, its change feed and this one report of all its spend are enough.
    lookout: str | None
    has_plenty: bool
    was_all_refused: bool
    # The streams in which the last sync left no account well, so that a retry of the sync asks again at once.
    none_well: Collection[str]

    @classmethod
    def of(cls, streams: Sequence[StreamContext[Any]], has_plenty: bool, was_all_refused: bool) -> "PollSchedule":
        idle: dict[str, list[int]] = {}
        for stream in streams:
            for account_id, position in stream.state.positions.items():
                if stream.resource.kind is Kind.REPORT and position.polled_at:
                    idle.setdefault(account_id, []).append(position.idle_since or 0)
                elif isinstance(position, EntityPosition) and position.refetches:
                    idle.setdefault(account_id, []).append(0)
        names = {stream.resource.name for stream in streams if stream.is_incremental}
        lookout = next((name for name in _WHOLE_ACCOUNT_REPORTS if name in names), None)
        down = [each.resource.name for each in streams if all(p.problem for p in each.state.positions.values())]
        dormant = {account_id: max(times) for account_id, times in idle.items() if all(times)}
        return cls(dormant, lookout, has_plenty, was_all_refused, down)

    def tasks(
        self, stream: StreamContext[Any], reader: Reader, account: Account, base: StreamContext[Any] | None
    ) -> Iterator[Task]:
        """A history is due whenever its `base` is, so that one read serves both."""
        name, position = stream.resource.name, stream.state.position(account.id)
        is_due = self._is_due(stream, account.id, position)
        is_due = is_due or bool(base and self._is_due(base, account.id, base.state.position(account.id)))
        is_refused = bool(position.problem and position.problem.is_refusal)
        for read in reader.reads(account, is_due) if is_due or not is_refused else ():
            urgency = self._urgency(stream, account.id, position)
            if read.purpose is Purpose.WEEKLY:
                urgency = min(urgency, schedule.urgency(abs(stream.now - (position.whole_at or 0)), schedule.WEEK))
            task = partial(Task, name, account, read, read.cost, extra=read.extra, tried_at=position.tried_at)
            if read.purpose is Purpose.HISTORY:
                yield task(-1 if is_refused else 0, costly_at=position.costly_history_at)
            elif position.problem and position.problem.cause is Cause.ACCOUNT_REFUSED:
                # Most likely its probe is refused, and that is all it costs.
                yield Task(name, account, read, 0, urgency, ("probe", account.id), True)
            elif stream.resource.kind is Kind.ENTITY:
                bundle = ("feed" if read.purpose is Purpose.POLL else "whole", account.id)
                yield task(urgency, bundle, shares_request=True, costly_at=position.costly_at)
            else:
                yield task(urgency, (stream.resource.base or name, account.id), costly_at=position.costly_at)

    def _is_due(self, stream: StreamContext[Any], account_id: str, position: Position) -> bool:
        interval = stream.config.interval_of(stream.resource)
        if position.problem and position.problem.is_refusal:
            is_down = self.was_all_refused or (
                position.problem.cause is Cause.FAULT and stream.resource.name in self.none_well
            )
            wait = 0 if is_down else retry_interval(position.problem, interval, self.has_plenty)
            return schedule.is_due(position.tried_at, wait, stream.now)
        if position.is_stale:
            return True
        if stream.resource.kind is Kind.REPORT and account_id in self.dormant_since and not self._watches(stream):
            interval = schedule.dormant_interval(interval, (position.polled_at or 0) - self.dormant_since[account_id])
        return schedule.is_due(position.polled_at, interval, stream.now)

    def _urgency(self, stream: StreamContext[Any], account_id: str, position: Position) -> float:
        interval = stream.config.interval_of(stream.resource)
        waited = abs(stream.now - position.tried_at) if position.tried_at else math.inf
        urgency = schedule.urgency(waited, interval)
        if account_id in self.dormant_since:
            urgency = schedule.dormant_urgency(waited, interval, self._watches(stream))
        return schedule.report_urgency(urgency) if stream.resource.kind is Kind.REPORT else urgency

    def _watches(self, stream: StreamContext[Any]) -> bool:
        resource = stream.resource
        return resource.kind is Kind.ENTITY or (resource.kind is Kind.REPORT and self.lookout in (None, resource.name))
