"""Count a sync's operations. The limit on any 24 hours is kept here, whatever the scheduler has planned."""

import math
from functools import cached_property
from typing import Protocol

from source_google_ads.common.schedule import DAY, HOUR
from source_google_ads.engine.scheduling.scheduler import (
    LOOK_UP_SHARE,
    PLENTY_SHARE,
    RETRY_SHARE,
    Spending,
    in_last_day,
    recorded,
    spent_in_last_day,
)


class OperationsBudget:
    """Hands out one sync's operations, keeping back those that are promised to reads still to come."""

    def __init__(self, daily: float, spent: Spending = (), retried: Spending = (), now: int = 0) -> None:
        """`spent` has the operations of earlier syncs, and `retried` those of them that were retries."""
        self.daily = daily
        self.earlier: Spending = in_last_day(spent, now)
        # This sync's operations, those of them that were retries, and those set aside for reads still to come.
        self.spent = 0
        self.retried = 0
        self.promised = 0
        # False once the user has asked for these very reads, and been told their cost.
        self.is_paced = True
        self._now = now
        # The most that this sync may spend: by the 24-hour limit, by the scheduler's plan, and on retries.
        self._hard_limit = daily - spent_in_last_day(spent, now)
        self._planned_limit = math.inf
        self._retry_limit = daily * RETRY_SHARE - spent_in_last_day(retried, now)

    @classmethod
    def of(cls, operations: float) -> "OperationsBudget":
        """Make the budget of a command that keeps no state."""
        budget = cls(math.inf)
        budget.limit_to(operations)
        return budget

    @cached_property
    def unlimited(self) -> "OperationsBudget":
        """Give the budget of refreshes, which refuses nothing. What it hands out counts against this one."""
        return OperationsBudget(math.inf)

    @property
    def all_spent(self) -> int:
        """Give this sync's operations, with those of refreshes."""
        return self.spent + self.unlimited.spent

    @property
    def left(self) -> float:
        """Give the operations that the 24-hour limit still allows, whatever is planned or promised."""
        return max(0, self._hard_limit - self.all_spent)

    @property
    def spare(self) -> float:
        """Give the operations that this sync may still spend and has promised to no read."""
        limit = min(self._hard_limit - self.unlimited.spent, self._planned_limit)
        return limit - self.spent - self.promised

    @property
    def has_plenty(self) -> bool:
        """Tell whether so little is spent that whatever failed can be asked again at every sync."""
        return self._hard_limit >= self.daily * PLENTY_SHARE

    @property
    def frees_up_at(self) -> int | None:
        """Give the time at which the oldest spending stops counting, if there is a budget."""
        if self.daily == math.inf:
            return None
        spent_at = [moment for moment, _ in self.earlier]
        return min([self._now, *spent_at]) + DAY

    def look_up_interval(self, ids: int) -> float:
        """Give the seconds between two look-ups of so many ids: an hour, if their share of the budget allows."""
        return max(HOUR, ids * DAY / max(1, self.daily * LOOK_UP_SHARE))

    def limit_to(self, operations: float) -> None:
        """Let this sync spend so many operations at most, and all at once instead of at the scheduler's pace."""
        self._hard_limit = min(self._hard_limit, operations)
        self.is_paced = False

    def plan_for(self, operations: float) -> None:
        """Set what the rest of this sync may spend."""
        self._planned_limit = self.spent + operations

    def take_promised(self, cost: int) -> int:
        """Spend a planned read's cost, or as much of it as the 24-hour limit allows. Give what was granted."""
        granted = int(min(cost, self.left))
        self.spent += granted
        return granted

    def take_spare(self) -> bool:
        """Spend one operation on a query that was not planned, if one is spare."""
        return self.spare >= 1 and self.take_promised(1) == 1

    def take_probe(self) -> bool:
        """Spend one operation on a probe. An account's other streams depend on it, so it may go beyond the plan."""
        return self.left > self.promised and self.take_promised(1) == 1

    def take_retry(self) -> bool:
        """Spend one spare operation on a retry, unless retries have had their share of the last 24 hours."""
        if self.retried < self._retry_limit and self.take_spare():
            self.retried += 1
            return True
        return False


class _HourlySpending(Protocol):
    """A state that lists operations by the hour."""

    spent: list[tuple[int, int]]
    retried: list[tuple[int, int]]


class SpendingRecorder:
    """Writes a budget's operations into state, each of them once."""

    def __init__(self, budget: OperationsBudget) -> None:
        self._budget = budget
        self._recorded_operations = 0
        self._recorded_retries = 0

    def record_in(self, state: _HourlySpending, now: float) -> None:
        """Add to `state` what has been spent since the last call."""
        # `all_spent` can fall, since a job gives back the operations that it took and did not use.
        new_operations = max(0, self._budget.all_spent - self._recorded_operations)
        new_retries = self._budget.retried - self._recorded_retries
        state.spent = recorded(state.spent, new_operations, now)
        state.retried = recorded(state.retried, new_retries, now)
        self._recorded_operations += new_operations
        self._recorded_retries += new_retries
