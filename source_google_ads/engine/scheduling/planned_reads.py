"""Turn the reads that are due into the scheduler's work, and its plan into each stream's tasks."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from xxhash import xxh32_intdigest

from source_google_ads.engine.scheduling import scheduler
from source_google_ads.engine.scheduling.budget import OperationsBudget
from source_google_ads.engine.scheduling.scheduler import ReadEstimate, Usage
from source_google_ads.google.accounts.account import Account
from source_google_ads.readers.contract import Purpose, Read


@dataclass(frozen=True, eq=False)
class PlannedRead:
    """One read of one account, with the operations that are set aside for it."""

    stream: str
    account: Account
    read: Read[Any]
    # What it would be to the scheduler if it stood alone.
    work: ReadEstimate
    # The stream whose replies it uses: its own, or for a history table its entity's.
    source: str
    # The one request that it shares with the account's other tasks, if any: the change feed, or a probe.
    shared_request: str | None = None
    # A refresh runs whatever it costs. A task that Google has paused, or that must fail, is not planned for.
    is_unbudgeted: bool = False
    is_blocked: bool = False
    # Brings the account's due time up to date, once its reads have ended. Only a task that is chosen has it.
    note_due_time: Callable[[], None] | None = None

    @property
    def cost(self) -> int:
        return self.work.cost


class ReadPlan(NamedTuple):
    """The tasks that each stream runs, and those that it has to put off, by account."""

    chosen: dict[str, list[PlannedRead]]
    deferred: dict[str, dict[str, PlannedRead]]
    saving_since: int | None
    # By stream and account id: the polls that cost more than usual, short of being bulk work, as they were ranked.
    costly_polls: dict[tuple[str, str], ReadEstimate]


def choose_reads(
    owed: Sequence[PlannedRead], budget: OperationsBudget, usage: Usage, demand: float, now: int
) -> ReadPlan:
    """Decide across all streams at once, so that the last stream is not starved."""
    # Among equals, an account gets all its streams together. Accounts are shuffled, since neighbours fail together.
    owed = sorted(owed, key=lambda task: xxh32_intdigest(task.account.id.encode()))
    daily = budget.daily if budget.is_paced else math.inf
    groups = {
        _as_work(tasks): tasks
        for tasks in _grouped((each for each in owed if not each.is_unbudgeted and not each.is_blocked), daily)
    }
    plan = scheduler.plan(list(groups), usage, daily, demand, now)
    budget.plan_for(plan.operations)
    planned = {task: task for task in owed if task.is_unbudgeted}
    for work, operations in plan.work.items():
        # Work that is given less than its cost starts on its usual cost, and goes on with what is spare.
        for task in groups[work]:
            usual = replace(task.work, cost=task.work.usual_cost)
            planned[task] = task if operations >= work.cost else replace(task, work=usual)

    def key(task: PlannedRead) -> tuple[str, str, bool]:
        return task.stream, task.account.id, task.work.is_backfill

    whole = {key(task) for task in planned if task.read.purpose is Purpose.WHOLE}
    current = {key(task) for task in planned if not task.work.is_backfill}
    tasks = ReadPlan(defaultdict(list), defaultdict(dict), plan.saving_since, _costly_polls(groups, daily))
    for task in sorted(planned, key=lambda each: each.work.is_backfill):
        # An entity's whole read takes in its poll, and either leaves the account current.
        if not (task.read.purpose is Purpose.POLL and key(task) in whole):
            tasks.chosen[task.stream].append(planned[task])
    for task in (each for each in owed if each not in planned and key(each) not in current):
        tasks.deferred[task.stream].setdefault(task.account.id, task)
    return tasks


def _costly_polls(
    groups: Mapping[ReadEstimate, Sequence[PlannedRead]], budget: float
) -> dict[tuple[str, str], ReadEstimate]:
    return {
        (task.stream, task.account.id): work
        for work, tasks in groups.items()
        if work.cost > work.usual_cost and not work.is_bulk(budget)
        for task in tasks
        if task.read.purpose is Purpose.POLL
    }


def _grouped(tasks: Iterable[PlannedRead], budget: float) -> Iterable[list[PlannedRead]]:
    """Group the tasks that run together: those with one source, and those with one shared request."""
    by_source: defaultdict[Hashable, list[PlannedRead]] = defaultdict(list)
    for task in tasks:
        by_source[task if task.work.is_backfill else (task.account.id, task.source, task.read.purpose)].append(task)
    groups: defaultdict[Hashable, list[PlannedRead]] = defaultdict(list)
    for key, some in by_source.items():
        first, is_bulk = some[0], _as_work(some).is_bulk(budget)
        # One stream's bulk work must not hold the account's other streams back.
        shared = first.shared_request and not is_bulk and (first.account.id, first.shared_request, first.read.purpose)
        groups[shared or key] += some
    return groups.values()


def _as_work(tasks: Sequence[PlannedRead]) -> ReadEstimate:
    works, shared = [task.work for task in tasks], int(tasks[0].shared_request is not None)
    most_urgent = max(works, key=lambda each: replace(each, cost=0).rank) if works[1:] else works[0]
    cost, usual_cost = sum(each.cost for each in works), sum(each.usual_cost for each in works)
    return replace(most_urgent, cost=cost + shared, usual_cost=usual_cost + shared)
