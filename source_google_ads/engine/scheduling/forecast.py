"""Predict the operations needed a day, how fresh the reports will be within the budget, and the first load's length."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from source_google_ads.catalog.resources.resource import Resource
from source_google_ads.common.schedule import DAY, HOUR, MINUTE, polls_a_day
from source_google_ads.config import Config
from source_google_ads.engine.scheduling.first_load import MOST_DAYS, Pace, chores_of, duration_text, end_of_first_load
from source_google_ads.engine.scheduling.scheduler import Usage
from source_google_ads.google.accounts.account import Account
from source_google_ads.readers.costs import daily_operations, queries_a_poll


class Forecast(NamedTuple):
    """What a config will cost, and a warning if that is more than its budget."""

    lines: list[str]
    warnings: list[str]

    def __str__(self) -> str:
        return "\n".join([*self.lines, *self.warnings])


def forecast(config: Config, resources: Sequence[Resource], accounts: int, now: int) -> Forecast:
    """`accounts` counts the clients that the config reads."""
    counts = {resource: 1 if resource.customer_id else accounts for resource in resources}
    hourly, often = (daily_operations(config, counts, seconds) for seconds in (HOUR, 5 * MINUTE))
    budget = config.usable_budget
    hours = DAY / polls_a_day(config.report_interval, HOUR) / HOUR * max(1, hourly / budget if budget else math.inf)
    warnings = []
    if hourly > budget:
        warnings.append(
            f"Hourly polls would need about {hourly:.0f} operations a day, more than daily_operations_budget "
            f"allows, so the stalest accounts go first, and reports are refreshed about every {hours:.1f} hours."
        )
    limit = f"a budget of {config.daily_operations_budget // config.shard.total}" if budget < math.inf else "no budget"
    lines = [
        f"Accounts to read: {accounts}. They need about {hourly:.0f} operations a day on an hourly schedule, "
        f"or {often:.0f} on a 5-minute one, against {limit}. "
        f"Synced hourly, each account's reports are refreshed about every {hours:.1f} hours."
    ]
    if accounts:
        lines.append(_first_load(config, resources, accounts, hourly, now))
    lines += [_cost(config, resource) for resource in resources if resource.one_period_per_query or resource.fan_outs]
    return Forecast(lines, warnings)


def _first_load(config: Config, resources: Sequence[Resource], accounts: int, daily_demand: float, now: int) -> str:
    read_once = [resource for resource in resources if resource.customer_id or resource.same_in_every_account]
    in_every_account = [resource for resource in resources if resource not in read_once]
    first = chores_of(config, Account(""), dict.fromkeys(resources), now)
    other = chores_of(config, Account(""), dict.fromkeys(in_every_account), now)
    chores = (first, *[other] * (accounts - 1))
    operations = sum(chore.owed for of_account in chores for chore in of_account)
    cost = f"The first load takes about {operations} operations"
    end = end_of_first_load(chores, Pace(config.usable_budget, daily_demand), Usage(), now)
    if end == now:
        return f"{cost}, and fits in the first sync."
    length = duration_text(end - now) if end else f"more than {MOST_DAYS} days"
    return f"{cost}, which the budget spreads over {length} of hourly syncs."


def _cost(config: Config, resource: Resource) -> str:
    splits = [str(resource.period)] * resource.one_period_per_query + ["campaign or category"] * bool(resource.fan_outs)
    poll = f"{'at least' if resource.fan_outs else 'about'} {queries_a_poll(config, resource):.0f} operations a poll"
    return f"{resource.name} takes one operation for each {' and each '.join(splits)}: {poll} in each account."
