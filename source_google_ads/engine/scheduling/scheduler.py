"""Choose what one sync reads: polls first, then bulk work, which is backfills and unusually costly reads.

Both are paid from a token bucket. Nothing here does I/O, every tuned number is at the top, and docs/quota.md has the
rules in words.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from source_google_ads.common.schedule import DAY, HOUR

# The part of the daily budget that bulk work saves up in a day. Retries, and repeated look-ups, may each take as much.
SHARE = 0.2
# A sync may overspend by this part of the daily budget, or by 4 operations if that is more.
_OVERDRAFT, _LEAST_OVERDRAFT = 0.004, 4
# The most of the daily budget that is left unspent, so that a refresh can end.
_REFRESH_ROOM = 0.025
# A refresh of so many accounts fits in the reserve for `check`.
_ACCOUNTS_IN_RESERVE = 50
# The rank of an entity, re-read or log, against a report's.
_NON_REPORT_WEIGHT = 0.7
# The rank of a dormant account, against an active one's.
_DORMANT_WEIGHT = 1 / 8
# A read with a long interval gains one rank for each such part of the interval by which it is late.
_LATENESS_STEP = 1 / 6
# On a budget that is short but sound, every read has its turn before it reaches this rank.
_HIGHEST_USUAL_RANK = 5
# An account that has been dormant for a day has all its reports but one polled this seldom.
DORMANT_INTERVAL = 6 * HOUR

# For each of the last 24 hours that had operations: the time of its last one, and their number.
Spending = Sequence[tuple[int, int]]


@dataclass(frozen=True, eq=False)
class ReadEstimate:
    """Reads that are due, and that all run or are all deferred."""

    # The operations that it is expected to take, going by its last read.
    cost: int
    # The operations that it takes in a small account that answers at once.
    usual_cost: int
    # Seconds since its last turn; infinite for an account's first read.
    waited: float
    interval: float = HOUR
    is_report: bool = True
    is_dormant: bool = False
    is_backfill: bool = False

    @property
    def rank(self) -> float:
        """Give how urgent it is. For an hourly report, that is the hours since its last turn.

        >>> ReadEstimate(1, 1, 3 * HOUR).rank, ReadEstimate(8, 1, 3 * HOUR).rank
        (3.0, 1.5)
        >>> ReadEstimate(1, 1, DAY + 4 * HOUR, interval=DAY).rank
        2.0
        """
        lateness = max(0, 1 + (self.waited - self._period) / self._lateness_step)
        return lateness * self._weight

    @property
    def stretched_interval(self) -> float:
        """Give the interval that a short budget leaves a read whose rank grows slowly, or 0 for any other read.

        It is the longest usual wait, less the lateness of an hourly report that has the same rank.

        >>> estimates = ReadEstimate(1, 1, 0), ReadEstimate(1, 1, 0, DAY, is_report=False)
        >>> [round(estimate.stretched_interval / HOUR) for estimate in estimates]
        [0, 45]
        """
        if self.interval <= HOUR and not self.is_dormant and self.cost <= self.usual_cost:
            return 0
        longest_wait = self._period + (_HIGHEST_USUAL_RANK / self._weight - 1) * self._lateness_step
        return longest_wait - (_HIGHEST_USUAL_RANK - 1) * HOUR

    @property
    def _period(self) -> float:
        return max(self.interval, HOUR)

    @property
    def _lateness_step(self) -> float:
        return max(self._period * _LATENESS_STEP, HOUR)

    @property
    def _weight(self) -> float:
        weight = (1 if self.is_report else _NON_REPORT_WEIGHT) * (_DORMANT_WEIGHT if self.is_dormant else 1)
        return weight / math.sqrt(max(1, self.cost / (self.usual_cost + 1)))

    def is_bulk(self, budget: float) -> bool:
        """Tell whether it is a backfill, or costs over half an overdraft more than usual."""
        return self.is_backfill or self.cost - self.usual_cost > overdraft(budget) / 2


class Usage(NamedTuple):
    """What earlier syncs have left to the scheduler."""

    spent: Spending = ()
    last_poll: int | None = None
    # Bulk work has been saving up since then. None if none was waiting.
    saving_since: int | None = None


class Plan(NamedTuple):
    """What one sync reads, with the operations that each is given, and how many it may spend in all."""

    work: dict[ReadEstimate, int]
    operations: float
    saving_since: int | None


def plan(owed: Sequence[ReadEstimate], usage: Usage, budget: float, daily_demand: float, now: int) -> Plan:
    """Take polls and then bulk work, each by rank. `daily_demand` is what polling everything on time would cost."""
    ranked = sorted(owed, key=lambda each: -each.rank)
    if budget == math.inf:
        return Plan({each: each.cost for each in ranked}, budget, None)
    polls, bulk = ([each for each in ranked if each.is_bulk(budget) == is_bulk] for is_bulk in (False, True))
    gap = max(0, now - usage.last_poll) if usage.last_poll else HOUR
    tokens = tokens_at(usage.spent, budget, daily_demand, gap, now)
    full_savings = budget * SHARE
    savings = full_savings * min(1, max(0, now - (usage.saving_since or now)) / DAY)
    for_bulk = min(savings, sum(each.cost for each in bulk))
    if any(each.waited == math.inf for each in polls):
        for_bulk = 0  # an account that has no data at all goes before any backfill
    elif daily_demand > budget:
        # Polling more now would only mean longer waits later. With jitter, 25 hourly syncs fall in 24 hours.
        even_share = budget * max(gap, HOUR) / (DAY + HOUR)
        tokens = min(tokens, for_bulk + even_share * (1 - SHARE * bool(bulk)))
    for_bulk = max(0, min(for_bulk, tokens))

    left_in_24_hours = budget - sum(count for _, count in in_last_day(usage.spent, now))
    chosen = _take_polls(polls, tokens - for_bulk, left_in_24_hours - for_bulk, full_savings)
    more, savings_left = _take_bulk(bulk, max(for_bulk, tokens - sum(chosen.values())), savings, full_savings)
    saving_since = now - int(savings_left / full_savings * DAY) if len(more) < len(bulk) else None
    chosen |= more
    return Plan(chosen, max(tokens, sum(chosen.values())) + overdraft(budget), saving_since)


def _take_polls(
    ranked: Sequence[ReadEstimate], tokens: float, hard_limit: float, largest_cost: float
) -> dict[ReadEstimate, int]:
    """The last poll may overdraw the tokens, since on a tiny budget the bucket never holds its whole cost."""
    chosen: dict[ReadEstimate, int] = {}
    spent = 0
    for work in ranked:
        if spent >= tokens or spent + min(work.cost, largest_cost) > hard_limit:
            break
        chosen[work], spent = work.cost, spent + work.cost
    return chosen


def _take_bulk(
    ranked: Sequence[ReadEstimate], tokens: float, savings: float, full_savings: float
) -> tuple[dict[ReadEstimate, int], float]:
    """Take what fits, and give the savings that are left. They are kept for the first work that does not fit."""
    chosen: dict[ReadEstimate, int] = {}
    is_saving = False
    for work in ranked:
        available = tokens - savings * is_saving
        # Work that costs more than can be saved up gets all that there is, as its cost may have fallen.
        if work.cost <= available or (not is_saving and savings == full_savings and tokens > 0):
            chosen[work] = min(work.cost, math.ceil(max(available, savings)))
            tokens -= chosen[work]
            savings = min(savings, max(0, tokens))
        else:
            is_saving = True
    return chosen, savings


def tokens_at(spent: Spending, budget: float, daily_demand: float, gap: float, now: int) -> float:
    """Give the operations in the bucket. Its size and a day's refill add up to the budget.

    So a burst always leaves the next 24 hours their polls, and a daily sync, which needs no refill, has all of it.
    """
    refill = min(daily_demand + budget * SHARE, budget * (1 - SHARE)) * max(0, 1 - gap / DAY)
    size = tokens = budget - refill
    spent_since = 0
    for moment, count in reversed(in_last_day(spent, now)):
        spent_since += count
        tokens = min(tokens, size + refill * (now - moment) / DAY - spent_since)
    return tokens


def overdraft(budget: float) -> float:
    """Give the operations that a sync may take from later ones, for retries and for reads that it did not foresee."""
    return max(_LEAST_OVERDRAFT, _OVERDRAFT * budget)


def time_to_save_for(cost: int, budget: float) -> float:
    """Give the seconds that bulk work saves up for a read. After a day it gets all that there is."""
    return DAY * min(1, cost / max(1, budget * SHARE))


def room_for_refresh(accounts: int, budget: float) -> int:
    """Give the operations to leave unspent: one an account, which is what a report's refresh takes, all at once."""
    return max(0, int(min(accounts, _REFRESH_ROOM * budget)) - _ACCOUNTS_IN_RESERVE)


def in_last_day(spending: Iterable[tuple[int, int]], now: float) -> list[tuple[int, int]]:
    return sorted((min(moment, math.ceil(now)), count) for moment, count in spending if moment + DAY > now)


def recorded(spending: Spending, operations: int, now: float) -> list[tuple[int, int]]:
    """Add operations to the hour that they were spent in.

    >>> recorded([(3700, 5)], 2, now=3800)
    [(3800, 7)]
    >>> recorded([(3700, 5)], 2, now=7199.5)
    [(3700, 5), (7200, 2)]
    """
    hours = in_last_day(spending, now)
    # The hour is that of the time that is saved, or a copy that was saved earlier would have the count in another.
    moment = math.ceil(now)
    if operations and hours and hours[-1][0] // HOUR == moment // HOUR:
        operations += hours.pop()[1]
    return [*hours, (moment, operations)] if operations else hours
