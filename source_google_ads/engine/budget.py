"""The connection's operations: what its streams' states say was spent, and what this sync adds."""

import math
import time
from collections.abc import Iterable, Sequence

from source_google_ads.api.quota import Quota
from source_google_ads.config import Config
from source_google_ads.engine.pacing import allowance, in_last_day, recorded, usable_budget
from source_google_ads.engine.plan import Task, choose, cost_of
from source_google_ads.state.stored import Stored, StreamState
from source_google_ads.timing.schedule import DAY, HOUR


class Spending:
    def __init__(self, config: Config, states: Sequence[StreamState], now: int) -> None:
        self.budget = usable_budget(config)
        self._now = now
        self._earlier = in_last_day((hour for state in states for hour in state.stored.spent), now)
        self._limit = self.budget - sum(count for _, count in self._earlier)
        pauses = sorted((until, key) for state in states for key, until in state.stored.pauses.items())
        self.quota = Quota(self._limit, {key: until for until, key in pauses})
        self._last_poll = max((each.tried_at for state in states for each in state.positions.values()), default=0)
        self._recorded = 0

    @property
    def left(self) -> float:
        return max(0, self._limit - self.quota.spent)

    @property
    def seconds_since_last_poll(self) -> int | None:
        return max(1, self._now - self._last_poll) if self._last_poll else None

    @property
    def frees_up_at(self) -> int | None:
        """Give the time at which the oldest spending stops counting, if there is a budget."""
        return None if self.budget == math.inf else min([self._now, *(moment for moment, _ in self._earlier)]) + DAY

    def seconds_between_retries(self, refused_ids: int) -> float:
        """Ask again about refused ids at every sync while there is plenty, and else on a tenth of the budget."""
        return 0 if self._limit >= self.budget * 0.9 else max(HOUR, refused_ids * DAY / (self.budget * 0.1))

    def choose(self, tasks: Sequence[Task], daily_demand: float) -> list[Task]:
        spent = [*self._earlier, (self._now, self.quota.spent)]
        first_reads = cost_of(task for task in tasks if task.urgency == math.inf)
        allowed = allowance(self.budget, spent, self._now, self.seconds_since_last_poll, daily_demand, first_reads)
        return choose(tasks, allowed, max(1, self.budget / 4), self._now)

    def hold_back_for(self, later: Iterable[Task]) -> None:
        """Keep retries and refetches from spending what the streams still to come were promised."""
        self.quota.limit = self._limit - min(cost_of(later), self.left * 0.9)

    def record_in(self, stored: Stored) -> None:
        """Charge a stream with the operations since the last checkpoint, and give it the pauses to keep."""
        now, spent = time.time(), self.quota.spent
        stored.spent = recorded(stored.spent, spent - self._recorded, now)
        self._recorded = spent
        stored.pauses = {key: until for key, until in dict(self.quota.pauses).items() if until > now}
