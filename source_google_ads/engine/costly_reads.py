"""Ration the reads that take many more operations than their stream's usual, so that no other read pays for them."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from source_google_ads.engine.budget import OperationsBudget
from source_google_ads.engine.fault_policy import MOST_SLOW_STREAMS
from source_google_ads.engine.plan import Task, cost_of, is_eleventh_hour
from source_google_ads.readers.contract import Purpose
from source_google_ads.timing.schedule import DAY, HOUR, OVERDUE, is_due

# What costly reads get of a budget that has nothing to spare.
_SHARE = 0.2
# What the other reads get while one is saved up for: a day of it leaves the share and a sync's allowance.
_WHILE_SAVING = 0.75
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


class _Turn(NamedTuple):
    """A costly read in line. Its wait has paid for a turn if all costly reads together get `daily_rate` operations."""

    task: Task
    daily_rate: float
    may_take_share: bool


def guess_cost(spent: int, daily_budget: float) -> int:
    """Guess what a read takes that the budget stopped. No guess rules out a read that may still fit the share.

    >>> guess_cost(20, 500), guess_cost(90, 500), guess_cost(100, 500)
    (31, 100, 151)
    """
    guess, share = spent * 3 // 2 + 1, daily_budget * _SHARE
    return int(min(guess, share)) if spent + 1 <= share else guess


def ration(tasks: Sequence[Task], allowance: float, budget: OperationsBudget, daily_demand: float, now: int) -> Rations:
    """Plan each costly read at its usual cost, and grant the rest in turn: from what is spare, else from the share."""
    tasks = _at_usual_cost(tasks, budget)
    share, history_cost = budget.daily * _SHARE, cost_of(task for task in tasks if task.is_history)
    spare = allowance - cost_of(task for task in tasks if not task.is_history)
    unplanned, granted = budget.left - allowance, set()
    costly = [task for task in tasks if 0 < task.withheld <= max(spare, budget.daily / 2)]
    for task, daily_rate, may_take_share in _turns(costly, now):
        is_paid_for = budget.has_plenty or daily_rate <= max(share, budget.daily - daily_demand)
        if is_paid_for and task.withheld <= spare - history_cost * task.is_history:
            spare, allowance = spare - task.withheld, allowance - task.withheld
            granted.add(task)
        elif may_take_share and daily_rate <= share:
            if task.withheld <= unplanned:
                unplanned -= task.withheld
                granted.add(task)
            elif task.withheld <= share:
                allowance *= _WHILE_SAVING
                break

    ungranted = {task for task in tasks if task.withheld and task not in granted}
    tries = dict(_tries(ungranted, now))
    kept = [tries.get(task, task) for task in tasks if task in tries or task not in ungranted]
    return Rations(kept, allowance, granted)


def _at_usual_cost(tasks: Iterable[Task], budget: OperationsBudget) -> list[Task]:
    negligible = math.inf if budget.is_earmarked else max(FEW_EXTRA, budget.daily * _NEGLIGIBLE_SHARE)
    return [
        replace(task, cost=task.cost - task.extra, withheld=task.extra) if task.extra > negligible else task
        for task in tasks
    ]


def _turns(costly: Sequence[Task], now: int) -> Iterator[_Turn]:
    """Line the costly reads up: polls before history, and the longest without a turn first."""
    # Of an account's history, one piece takes turns, and the others get only what is spare.
    firsts = set({(task.stream, task.account.id, task.read.purpose): task for task in reversed(costly)}.values())
    # Parts by the square root of the cost keep the mean wait least.
    weights = sum(math.sqrt(task.withheld) for task in firsts)
    for task in sorted(costly, key=lambda task: (task.is_history, task.costly_at or 0)):
        waited = max(1, abs(now - (task.costly_at or 0)))
        yield _Turn(task, math.sqrt(task.withheld) * weights * DAY / waited, task in firsts)


def _tries(ungranted: Iterable[Task], now: int) -> Iterator[tuple[Task, Task]]:
    """Pick those that try their usual query, since Google may be fast again, and give each with its try."""
    tries: Counter[str] = Counter()
    for task in sorted(ungranted, key=lambda task: (task.tried_at or 0, task.stream)):
        its_try = task
        if task.read.purpose is Purpose.WEEKLY:
            # Seldom, since it takes the place of the poll, and so it must not lose its hour to polls that are just due.
            is_time = is_eleventh_hour(now) and (task.tried_at or 0) // HOUR != now // HOUR
            its_try = replace(task, urgency=max(task.urgency, OVERDUE))
        else:
            is_time = not task.is_history and is_due(task.tried_at, HOUR, now)
        tries[task.account.id] += is_time
        if is_time and tries[task.account.id] <= MOST_SLOW_STREAMS:
            yield task, its_try
