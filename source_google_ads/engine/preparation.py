"""The steps before any data is read. Each takes what it needs, and gives what the next one needs."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from xxhash import xxh32_intdigest

from source_google_ads.accounts.account import Account
from source_google_ads.accounts.directory import Directory, LookUpLimits
from source_google_ads.api.errors import ApiError
from source_google_ads.api.fields import fetch_fields
from source_google_ads.config import Config
from source_google_ads.engine.budget import OperationsBudget
from source_google_ads.engine.connection_state import ConnectionState
from source_google_ads.engine.costly_reads import ration
from source_google_ads.engine.dispatcher import Dispatcher
from source_google_ads.engine.jobs import FIELD_LIST, LOOK_UP
from source_google_ads.engine.pacing import allowance, daily_operations, spent_until, with_overdraft
from source_google_ads.engine.plan import Task, choose, cost_of
from source_google_ads.gaql.fields import Fields
from source_google_ads.problems import ConfigError
from source_google_ads.readers.contract import Purpose
from source_google_ads.resources.resource import Resource
from source_google_ads.resources.surprises import surprises
from source_google_ads.timing.schedule import HOUR, OVERDUE, POLLS_A_BUDGET, polls_a_day


class Plan(NamedTuple):
    """The tasks that each stream runs, and its accounts that are owed more."""

    tasks: dict[str, list[Task]]
    waiting: dict[str, set[str]]


def ask_for_fields(dispatcher: Dispatcher) -> Fields | ApiError:
    return dispatcher.gather(FIELD_LIST, {Account(""): fetch_fields})[""]


def find_accounts(
    config: Config,
    resources: Sequence[Resource],
    directory: Directory,
    dispatcher: Dispatcher,
    budget: OperationsBudget,
    now: int,
) -> list[str]:
    """Bring the directory up to date, and give the warnings that the accounts and queries call for."""
    # A full refresh has no budget, and must not miss a client that has just joined.
    limits = LookUpLimits()
    if dispatcher.budgets[LOOK_UP] is budget:
        between_retries = 0 if budget.has_plenty else budget.look_up_interval(2 * len(directory.refusals))
        limits = LookUpLimits(
            budget.look_up_interval(_lists_of_accounts(directory)),
            between_retries,
            budget.left / 4 + 1,
        )
    directory.find_all(partial(dispatcher.gather, LOOK_UP), now, limits.tree_interval)
    ids = [each for each in directory.ids_for(resources) if config.include_client_accounts or config.shard.holds(each)]
    directory.look_up(partial(dispatcher.gather, LOOK_UP), ids if resources else [], now, limits)
    if problems := list(directory.problems(resources)):
        raise ConfigError(*problems)
    return [
        *(
            f"Account {root} could not be looked up again. {error}"
            for root, error in directory.errors.items()
            if root in directory.listings
        ),
        *directory.warnings(),
        *(surprise for resource in resources if resource.is_custom for surprise in surprises(resource)),
    ]


def make_plan(
    config: Config,
    connection: ConnectionState,
    wanted: Iterable[Task],
    counts: Mapping[Resource, int],
    is_blocked: Callable[[Task], bool],
    now: int,
) -> Plan:
    """Decide who is polled, across all streams, so that the last stream is not starved.

    `counts` has the number of accounts of each stream that answers to the budget.
    """
    budget, budgeted = connection.budget, {resource.name for resource in counts}
    # By account, so that among equals one gets all its streams together; scattered, since neighbours fail together.
    wanted = sorted(wanted, key=lambda task: xxh32_intdigest(task.account.id.encode()))
    payable = [task for task in wanted if task.stream in budgeted and not is_blocked(task)]
    gap = max(1, now - connection.last_poll) if connection.last_poll else None
    demand = daily_operations(config, counts, gap or HOUR) * 1.1  # a tenth more for edits and retries
    first_reads = cost_of(task for task in payable if task.urgency == math.inf)
    spending, since = [*budget.earlier, (now, budget.spent)], connection.allowance_spent_until
    lists = _lists_of_accounts(connection.directory)
    look_ups = lists * polls_a_day(budget.look_up_interval(lists), gap or HOUR)
    paced = allowance(budget.daily, spending, now, gap, demand, first_reads, connection.last_poll - since, look_ups)
    rations = ration(payable, paced, budget, demand, now)
    overdue = cost_of(task for task in rations.tasks if task.urgency > OVERDUE)
    allowed = with_overdraft(rations.allowance, overdue, budget.left)
    chosen = choose(rations.tasks, allowed, max(1, budget.daily / POLLS_A_BUDGET), now)
    if chosen:
        # Frequent syncs have small allowances, and would lose much of each to a next poll that does not quite fit.
        unspent = allowed - cost_of(chosen) if gap and len(chosen) < len(rations.tasks) else 0
        connection.allowance_spent_until = spent_until(since, now, paced, unspent)
    budget.allow(allowed + sum(task.withheld for task in rations.granted.intersection(chosen)))
    chosen = list(map(rations.with_grant, chosen))
    chosen += [task for task in wanted if task.stream not in budgeted]

    def pair(task: Task) -> tuple[str, str]:
        return task.stream, task.account.id

    plan = Plan({name: [] for name in connection.streams}, {})
    whole = {pair(task) for task in chosen if task.read.purpose in (Purpose.WHOLE, Purpose.WEEKLY)}
    for task in chosen:
        if task.read.purpose is not Purpose.POLL or pair(task) not in whole:
            plan.tasks[task.stream].append(task)
    # A weekly read that has to wait leaves the account current, if its poll runs.
    taken, polled = {task.read for task in chosen}, {pair(task) for task in chosen if not task.is_history}
    for task in wanted:
        if task.read not in taken and (task.is_history or pair(task) not in polled):
            plan.waiting.setdefault(task.stream, set()).add(task.account.id)
    return plan


def _lists_of_accounts(directory: Directory) -> int:
    """Count the look-ups that repeat: each manager's clients, and what the credentials reach."""
    return len(directory.trees) + bool(directory.accessible)
