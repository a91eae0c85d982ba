"""The connection's operations: what its streams' states say was spent, and what this sync adds."""

import math
from collections.abc import Sequence

from source_google_ads.engine.pacing import Spending, in_last_day, recorded
from source_google_ads.state.stored import Stored
from source_google_ads.timing.schedule import DAY, HOUR

# The parts of a day's budget that retries, and look-ups that repeat, may take.
_RETRY_SHARE = _LOOK_UP_SHARE = 0.2


class OperationsBudget:
    """Hands out operations, keeping back those that the plan promised to reads still to come."""

    def __init__(self, daily: float, states: Sequence[Stored], now: int) -> None:
        self.daily = daily
        self.earlier: Spending = in_last_day((hour for state in states for hour in state.spent), now)
        self.spent = self.promised = 0
        # The user has asked for these very reads, and been told their cost.
        self.is_earmarked = False
        self._now, self._allowance = now, math.inf
        self._limit = daily - sum(count for _, count in self.earlier)
        self._retried_earlier = sum(count for state in states for _, count in in_last_day(state.retried, now))
        self._retried = self._recorded = self._recorded_retries = 0

    @property
    def left(self) -> float:
        return max(0, self._limit - self.spent)

    @property
    def has_plenty(self) -> bool:
        return self._limit >= self.daily * 0.9

    @property
    def has_room_to_hurry(self) -> bool:
        return self.left - self.promised >= self.daily / 2

    @property
    def frees_up_at(self) -> int | None:
        """Give the time at which the oldest spending stops counting, if there is a budget."""
        return None if self.daily == math.inf else min([self._now, *(moment for moment, _ in self.earlier)]) + DAY

    def look_up_interval(self, ids: int) -> float:
        """Give the seconds between two look-ups of so many ids: an hour, if their share of the budget allows."""
        return max(HOUR, ids * DAY / max(1, self.daily * _LOOK_UP_SHARE))

    def limit_to(self, operations: int) -> None:
        self._limit, self.is_earmarked = min(self._limit, operations), True

    def take_planned(self, cost: int) -> int:
        granted = int(min(cost, self.left))
        self.spent += granted
        return granted

    def allow(self, operations: float) -> None:
        """Set what the rest of this sync can spend and still leave later syncs their part."""
        self._allowance = self.spent + operations

    def take_unpromised(self) -> bool:
        return self.left > self.promised and bool(self.take_planned(1))

    def take_unplanned(self, is_history: bool) -> bool:
        """Grant one more than a read was planned with. Past the allowance, it comes out of the retries' share."""
        if self.spent + self.promised + 1 <= self._allowance:
            return self.take_unpromised()
        return self._take_from_retries(1 / 4 if is_history else 1 / 2)

    def take_retry(self, was_failing: bool) -> bool:
        """Grant a retry. What fails at every sync gets half of the share, so that a passing fault finds the rest."""
        return self._take_from_retries(1 / 2 if was_failing else 1)

    def _take_from_retries(self, part: float) -> bool:
        has_room = self._retried_earlier + self._retried < self.daily * _RETRY_SHARE * part
        is_granted = has_room and self.take_unpromised()
        self._retried += is_granted
        return is_granted

    def record_in(self, stored: Stored, now: float) -> None:
        """Charge a stream with the operations since the last checkpoint."""
        stored.spent = recorded(stored.spent, max(0, self.spent - self._recorded), now)
        stored.retried = recorded(stored.retried, self._retried - self._recorded_retries, now)
        self._recorded, self._recorded_retries = max(self.spent, self._recorded), self._retried
