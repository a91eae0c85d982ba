"""Count a sync's operations. The limit on any 24 hours is kept here, whatever the scheduler has planned."""

import math
from functools import cached_property
from typing import Protocol

from source_google_ads.common.schedule import DAY, HOUR
from source_google_ads.engine.scheduling.scheduler import SHARE, Spending, in_last_day, recorded


class OperationsBudget:
    """Hands out operations, keeping back those that are promised to reads still to come."""

    def __init__(self, daily: float, spent: Spending = (), retried: Spending = (), now: int = 0) -> None:
        self.daily = daily
        self.earlier: Spending = in_last_day(spent, now)
        self.spent = self.retried = self.promised = 0
        # False once the user has asked for these very reads, and been told their cost.
        self.is_paced = True
        self._now, self._planned = now, math.inf
        self._limit = daily - sum(count for _, count in self.earlier)
        self._retries_left = daily * SHARE - sum(count for _, count in in_last_day(retried, now))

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
        return self.spent + self.unlimited.spent

    @property
    def left(self) -> float:
        return max(0, self._limit - self.all_spent)

    @property
    def spare(self) -> float:
        """Give the operations that this sync may still spend and has promised to no read."""
        return min(self._limit - self.unlimited.spent, self._planned) - self.spent - self.promised

    @property
    def has_plenty(self) -> bool:
        """Tell whether so little is spent that whatever failed can be asked again at every sync."""
        return self._limit >= self.daily * (1 - SHARE / 2)

    @property
    def frees_up_at(self) -> int | None:
        """Give the time at which the oldest spending stops counting, if there is a budget."""
        return None if self.daily == math.inf else min([self._now, *(moment for moment, _ in self.earlier)]) + DAY

    def look_up_interval(self, ids: int) -> float:
        """Give the seconds between two look-ups of so many ids: an hour, if their share of the budget allows."""
        return max(HOUR, ids * DAY / max(1, self.daily * SHARE))

    def limit_to(self, operations: float) -> None:
        self._limit, self.is_paced = min(self._limit, operations), False

    def plan_for(self, operations: float) -> None:
        """Set what the rest of this sync may spend."""
        self._planned = self.spent + operations

    def take_promised(self, cost: int) -> int:
        granted = int(min(cost, self.left))
        self.spent += granted
        return granted

    def take_spare(self) -> bool:
        return self.spare >= 1 and bool(self.take_promised(1))

    def take_probe(self) -> bool:
        """An account's other streams depend on its probe, so only the 24-hour limit can refuse one."""
        return self.left > self.promised and bool(self.take_promised(1))

    def take_retry(self) -> bool:
        is_granted = self.retried < self._retries_left and self.take_spare()
        self.retried += is_granted
        return is_granted


class _HourlySpending(Protocol):
    """A state that lists operations by the hour."""

    spent: list[tuple[int, int]]
    retried: list[tuple[int, int]]


class SpendingRecorder:
    """Writes a budget's operations into state, each of them once."""

    def __init__(self, budget: OperationsBudget) -> None:
        self._budget, self._spent, self._retried = budget, 0, 0

    def record_in(self, state: _HourlySpending, now: float) -> None:
        budget = self._budget
        state.spent = recorded(state.spent, max(0, budget.all_spent - self._spent), now)
        state.retried = recorded(state.retried, budget.retried - self._retried, now)
        self._spent, self._retried = max(budget.all_spent, self._spent), budget.retried
