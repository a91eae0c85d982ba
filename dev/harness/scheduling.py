"""The scheduler alone, over simulated days: no Google, no engine."""

import math
from dataclasses import dataclass, field

from source_google_ads.common.schedule import DAY, HOUR, WEEK, is_due, polls_a_day
from source_google_ads.engine.scheduling.scheduler import ReadEstimate, Usage, plan, recorded, spent_in_last_day


@dataclass
class Chore:
    """A read that is owed again after its interval; a backfill is owed once."""

    cost: int = 1
    usual_cost: int = 1
    interval: float = HOUR
    is_report: bool = True
    is_dormant: bool = False
    is_backfill: bool = False
    turns: list = field(default_factory=list)

    def owed(self, now, start):
        last = self.turns[-1] if self.turns else None
        if self.is_backfill:
            return None if last else ReadEstimate(self.cost, self.usual_cost, now - start, is_backfill=True)
        waited = now - last if last else math.inf
        estimate = ReadEstimate(self.cost, self.usual_cost, waited, self.interval, self.is_report, self.is_dormant)
        return estimate if is_due(last, self.interval, now) else None

    def longest_wait(self, after, end):
        times = [*self.turns, end]
        return max((b - a for a, b in zip(times, times[1:], strict=False) if b > after), default=math.inf)  # noqa: RUF007


def default_streams(is_dormant=False):
    """One account's three reports, change feed, daily re-read and weekly whole reads."""
    others = {"is_report": False, "is_dormant": is_dormant}
    return [
        *(Chore(is_dormant=is_dormant) for _ in range(3)),
        Chore(interval=300, **others),
        Chore(interval=DAY, **others),
        Chore(7, 7, WEEK, **others),
    ]


def simulate(chores, budget, gaps, start=100 * DAY):
    """Sync after each gap, spending all that is planned up to the 24-hour limit. Give each sync's time and cost."""
    usage = Usage()
    now = start
    log = []
    for gap in gaps:
        now += gap
        demand = sum(chore.usual_cost * polls_a_day(chore.interval, gap) for chore in chores if not chore.is_backfill)
        owed = {estimate: chore for chore in chores if (estimate := chore.owed(now, start))}
        decision = plan(list(owed), usage, budget, demand, now)
        left = budget - spent_in_last_day(usage.spent, now)
        spent = 0
        for estimate, operations in decision.chosen.items():
            if spent < left:
                owed[estimate].turns.append(now)
                spent += min(operations, left - spent)
        log.append((now, spent))
        usage = Usage(recorded(usage.spent, spent, now), now if spent else usage.last_poll, decision.saving_since)
    return log
