"""Choose the polls that a sync's allowance pays for, before any stream reads."""

import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from source_google_ads.accounts.account import Account
from source_google_ads.readers.contract import Purpose, Read
from source_google_ads.timing.schedule import HOUR

_HISTORY_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Task:
    """A read, as the plan weighs it."""

    stream: str
    account: Account
    read: Read[Any]
    cost: int
    # Infinite for an account's first read.
    urgency: float = 0
    # Tasks with one bundle are taken or left together.
    bundle: Hashable = None
    # Whether the bundle also pays for a request that its tasks share: the change feed, or a probe.
    shares_request: bool = False
    # The part of the cost that a small, fast account would not have.
    extra: int = 0
    # Extra operations that the read is likely to need, and may not spend.
    withheld: int = 0
    # The account's last turn in the stream, and the last in which such a read had extra operations.
    tried_at: int | None = None
    costly_at: int | None = None

    @property
    def is_history(self) -> bool:
        return self.read.purpose is Purpose.HISTORY


@dataclass(frozen=True)
class _Bundle:
    """Tasks that go together."""

    tasks: list[Task]
    cost: int
    urgency: float


def choose(tasks: Sequence[Task], allowance: float, largest_cost: float, now: int) -> list[Task]:
    """Take the stalest polls first, then history.

    A cost counts as `largest_cost` at most, so that a tiny budget still reaches every task.
    """
    current = sorted(_bundles(task for task in tasks if not task.is_history), key=lambda bundle: -bundle.urgency)
    history = sorted(_bundles(task for task in tasks if task.is_history), key=lambda bundle: -bundle.urgency)

    # History gets a slice even when polls could use it all, but not while an account has no data at all.
    reserved = 0.0
    if history and not any(bundle.urgency == math.inf for bundle in current):
        reserved = min(sum(bundle.cost for bundle in history), allowance * _HISTORY_SHARE)
        # Where that share pays for no query, history has an hour now and then.
        if reserved < history[0].cost:
            reserved = min(history[0].cost, allowance) if is_eleventh_hour(now) else 0

    polls, left = _take(current, allowance - reserved, largest_cost)
    if len(polls) < len(current):
        left = 0
    backfills, _ = _take(history, left + reserved, largest_cost)
    return [task for bundle in (*polls, *backfills) for task in bundle.tasks]


def is_eleventh_hour(now: int) -> bool:
    """Pick one hour in eleven, which every schedule meets sooner or later."""
    return now // HOUR % 11 == 0


def cost_of(tasks: Iterable[Task]) -> int:
    return sum(bundle.cost for bundle in _bundles(tasks))


def _bundles(tasks: Iterable[Task]) -> list[_Bundle]:
    groups: dict[Hashable, list[Task]] = {}
    for task in tasks:
        groups.setdefault(task.bundle or task, []).append(task)
    bundles = []
    for group in groups.values():
        cost = sum(task.cost for task in group) + group[0].shares_request
        urgency = max(task.urgency for task in group)
        # An account that is edited all the time refetches a lot; it waits longer, so that reports do not.
        refetches = group[0].shares_request and all(task.read.purpose is Purpose.POLL for task in group)
        bundles.append(_Bundle(group, cost, urgency / max(1, cost / 2) if refetches else urgency))
    return bundles


def _take(bundles: Sequence[_Bundle], allowance: float, largest_cost: float) -> tuple[list[_Bundle], float]:
    """Stop at the first that does not fit: passing over it would starve the dear ones."""
    taken = []
    for bundle in bundles:
        if (cost := min(bundle.cost, largest_cost)) > allowance:
            break
        taken.append(bundle)
        allowance -= cost
    return taken, allowance
