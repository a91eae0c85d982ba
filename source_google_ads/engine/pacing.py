"""Spread a day's operations over the day."""

import math
from collections.abc import Iterable, Mapping, Sequence

from source_google_ads.config import Config
from source_google_ads.resources.reports import AD_SPEND_DAILY
from source_google_ads.resources.resource import Kind, Resource
from source_google_ads.timing.periods import Period
from source_google_ads.timing.schedule import DAY, HOUR, MINUTE, WEEK, polls_a_day

# Each is the time of an hour's last operation, and how many that hour had.
Spending = Sequence[tuple[int, int]]
_LEAST_BURST = 500
# No plan takes this part, so that an edited entity can be refetched even in the day's tightest sync.
_UNPLANNED_SHARE = 0.005


def in_last_day(spending: Iterable[tuple[int, int]], now: float) -> list[tuple[int, int]]:
    return sorted((min(moment, math.ceil(now)), count) for moment, count in spending if moment + DAY > now)


def recorded(spending: Spending, operations: int, now: float) -> list[tuple[int, int]]:
    """Add operations to the hour that they were spent in.

    >>> recorded([(3700, 5)], 2, now=3800)
    [(3800, 7)]
    """
    hours = in_last_day(spending, now)
    if operations and hours and hours[-1][0] // HOUR == now // HOUR:
        operations += hours.pop()[1]
    return [*hours, (math.ceil(now), operations)] if operations else hours


def allowance(
    budget: float,
    spending: Spending,
    now: float,
    gap: float | None,
    daily_demand: float,
    first_reads: int = 0,
    carried_seconds: float = 0,
    daily_look_ups: float = 0,
) -> float:
    """Give what one sync may plan to spend; `gap` is the time since the last sync that polled.

    `first_reads` is the cost of the polls that accounts have never had, and `carried_seconds` the time before the gap
    whose allowance is unspent. The result is the most that leaves each later sync of the next 24 hours its look-ups,
    and either its demand or an equal amount.
    """
    if budget == math.inf:
        return budget
    budget -= int(budget * _UNPLANNED_SHARE)
    hours = in_last_day(spending, now)
    left = budget - sum(count for _, count in hours)
    burst = _burst(budget, gap, daily_demand, first_reads) - (budget - left)

    # The tightest moments are those just before an hour's spending stops counting.
    moments, room = [(float(DAY), budget)], left
    for moment, count in hours:
        moments.append((moment + DAY - now, room))
        room += count
    period = max((gap or HOUR) + carried_seconds, 1)
    even = min((room - daily_look_ups * seconds / DAY) / (1 + seconds / period) for seconds, room in moments)
    spare = min(room - daily_demand * seconds / DAY for seconds, room in moments) if gap else 0
    return max(0, min(left, max(burst, min(even, budget / 2), spare)))


def spent_until(since: int, now: int, allowed: float, unspent: float) -> int:
    """Give the time up to which a sync has used the allowance that built up `since`. The rest goes to the next sync.

    >>> spent_until(0, 300, allowed=1.5, unspent=0.5), spent_until(0, 300, allowed=1.5, unspent=0)
    (200, 300)
    """
    return now - int((now - since) * min(1, unspent / allowed)) if unspent > 0 else now


def with_overdraft(allowed: float, overdue: int, left: float) -> float:
    """Borrow up to a tenth from later syncs, if that pays for every overdue poll.

    Polls that ran together fall due together, when the allowance may happen to be a little smaller.

    >>> with_overdraft(590, 600, left=700), with_overdraft(590, 900, left=1000), with_overdraft(590, 600, left=595)
    (600, 590, 590)
    """
    return overdue if allowed < overdue <= min(allowed * 1.1, left) else allowed


def _burst(budget: float, gap: float | None, daily_demand: float, first_reads: int) -> float:
    """Give how much of a day's budget may be spent without pacing."""
    if gap is not None and gap < 2 * MINUTE:
        return budget / 2  # a sync started by hand
    if gap is not None and not first_reads and daily_demand > budget:
        return 0  # polling more often now would only mean longer waits later
    # Hurrying a first load that cannot finish would only leave the rest of its day too little to keep up.
    return budget / 3 if first_reads <= budget / 3 else min(budget / 3, max(budget / 8, _LEAST_BURST))


def daily_operations(config: Config, accounts: Mapping[Resource, int], seconds_between_syncs: float) -> float:
    """Estimate a day's operations for resources with so many accounts each, edits aside."""

    def polls(interval: float) -> float:
        return polls_a_day(interval, seconds_between_syncs)

    names = {resource.name for resource in accounts}
    entities = [
        count for resource, count in accounts.items() if resource.kind is Kind.ENTITY and resource.base not in names
    ]
    total = max(entities, default=0) * polls(config.entity_interval) + sum(entities) * DAY / WEEK
    if config.include_client_accounts:
        total += len(config.customer_ids) * polls(HOUR)
    for resource, count in accounts.items():
        if resource.name == AD_SPEND_DAILY.name:
            total += count * (2 * polls(config.report_interval) + polls(config.reread_interval))
        elif resource.kind is not Kind.ENTITY and resource.base not in names:
            queries = queries_a_poll(config, resource)
            readers = min(count, 1) if resource.same_in_every_account else count
            total += readers * queries * polls(config.interval_of(resource))
    return total


def queries_a_poll(config: Config, resource: Resource) -> float:
    """Estimate the queries of one poll, for one campaign if Google serves only one at a time."""
    days = resource.period.months * 30.4 or (7 if resource.period is Period.WEEK else 1)
    periods = 1 + config.lookback_of(resource) / days if resource.one_period_per_query else 1
    return periods * (2 if resource.unfiltered else 1) * (1 + len(resource.fan_outs))
