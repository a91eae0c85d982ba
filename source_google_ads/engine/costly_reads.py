"""Ration the reads that take many more operations than their stream's usual, so that no other read pays for them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from source_google_ads.engine.budget import OperationsBudget
from source_google_ads.engine.fault_policy import MOST_SLOW_STREAMS
from source_google_ads.engine.plan import Task, cost_of
from source_google_ads.readers.contract import Purpose
from source_google_ads.timing.schedule import DAY, HOUR, is_due

# What costly reads get of a budget that has nothing to spare.
_SHARE = 0.2
# Extra operations up to this part of the budget are simply planned for.
_NEGLIGIBLE_SHARE = 0.002
FEW_EXTRA = 2


class Rations(NamedTuple):
    """The tasks to choose from, with what allowance, and the costly ones that get their extra operations if chosen."""

    tasks: list[Task]
    allowance: float
    granted: set[Task]

    def with_grant(self, task: Task) -> Task:
        return replace(task, cost=task.cost + task.withheld, withheld=0) if task in self.granted else task


def ration(tasks: Sequence[Task], allowance: float, budget: OperationsBudget, daily_demand: float, now: int) -> Rations:
    """Plan each costly poll at its usual cost, and grant the rest in turn: from what is spare, else from the share."""
    negligible = max(FEW_EXTRA, budget.daily * _NEGLIGIBLE_SHARE)
    tasks = [
        replace(task, cost=task.cost - task.extra, extra=0, withheld=task.extra)
        if task.extra > negligible and not task.is_history
        else task
        for task in tasks
    ]
    costly = sorted((task for task in tasks if task.withheld), key=lambda task: task.costly_at or 0)
    share, one_round = budget.daily * _SHARE, sum(min(task.withheld, budget.daily) for task in costly)
    spare = allowance - cost_of(task for task in tasks if not task.is_history)
    unplanned, granted = budget.left - allowance, set()
    for task in costly:
        days = abs(now - (task.costly_at or 0)) / DAY
        # Each waits until a round of them all is paid for, so that they are spread over the day.
        is_paid_for = budget.has_plenty or one_round <= days * max(share, budget.daily - daily_demand)
        if task.withheld <= spare and is_paid_for:
            spare, allowance = spare - task.withheld, allowance - task.withheld
        elif one_round > days * share:
            continue
        elif task.withheld <= min(unplanned, budget.daily / 2):
            unplanned -= task.withheld
        elif task.withheld <= share:
            allowance *= 1 - _SHARE  # saving up for it
            break
        else:
            continue
        granted.add(task)

    left_out = {task for task in costly if task not in granted}
    left_out -= set(_to_try(left_out, now))
    return Rations([task for task in tasks if task not in left_out], allowance, granted)


def _to_try(ungranted: Iterable[Task], now: int) -> Iterator[Task]:
    """Pick those that try their usual query, since Google may be fast again."""
    tries: Counter[str] = Counter()
    for task in sorted(ungranted, key=lambda task: (task.tried_at or 0, task.stream)):
        # A weekly read would take the place of the poll.
        if task.read.purpose is not Purpose.WEEKLY and is_due(task.tried_at, HOUR, now):
            tries[task.account.id] += 1
            if tries[task.account.id] <= MOST_SLOW_STREAMS:
                yield task
