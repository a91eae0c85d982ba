"""Predict the operations needed a day, how fresh the reports will be within the budget, and the first load's length."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from source_google_ads.catalog.resources.resource import Resource
from source_google_ads.common.schedule import DAY, HOUR, MINUTE, polls_a_day
from source_google_ads.config import Config
from source_google_ads.engine.scheduling.first_load import (
    MOST_DAYS,
    Pace,
    account_load,
    duration_text,
    end_of_first_load,
)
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
    """Describe what syncing `resources` will cost. `accounts` counts the clients that the config reads."""
    account_counts = {resource: 1 if resource.customer_id else accounts for resource in resources}
    hourly_demand = daily_operations(config, account_counts, HOUR)
    five_minute_demand = daily_operations(config, account_counts, 5 * MINUTE)
    hours = _hours_between_report_polls(config, hourly_demand)
    warnings = []
    if hourly_demand > config.usable_budget:
        warnings.append(
            f"Hourly polls would need about {hourly_demand:.0f} operations a day, more than daily_operations_budget "
            f"allows, so the stalest accounts go first, and reports are refreshed about every {hours:.1f} hours."
        )
    limit = "no budget"
    if config.usable_budget < math.inf:
        limit = f"a budget of {config.daily_operations_budget // config.shard.total}"
    lines = [
        f"Accounts to read: {accounts}. They need about {hourly_demand:.0f} operations a day on an hourly schedule, "
        f"or {five_minute_demand:.0f} on a 5-minute one, against {limit}. "
        f"Synced hourly, each account's reports are refreshed about every {hours:.1f} hours."
    ]
    if accounts:
        lines.append(_first_load_line(config, resources, accounts, hourly_demand, now))
    for resource in resources:
        if resource.one_period_per_query or resource.fan_outs:
            lines.append(_costly_stream_line(config, resource))
    return Forecast(lines, warnings)


def _hours_between_report_polls(config: Config, daily_demand: float) -> float:
    """Give the reports' interval under hourly syncs, made as many times longer as the demand is over the budget."""
    hours_on_time = DAY / polls_a_day(config.report_interval, HOUR) / HOUR
    times_the_budget = daily_demand / config.usable_budget if config.usable_budget else math.inf
    return hours_on_time * max(1, times_the_budget)


def _first_load_line(
    config: Config, resources: Sequence[Resource], accounts: int, daily_demand: float, now: int
) -> str:
    """Say what the first load costs and how long it takes. A stream that is read only once counts in one account."""
    in_every_account = [
        resource for resource in resources if not (resource.customer_id or resource.same_in_every_account)
    ]
    first_account = account_load(config, Account(""), dict.fromkeys(resources), now)
    further_account = account_load(config, Account(""), dict.fromkeys(in_every_account), now)
    all_accounts = (first_account,) + (further_account,) * (accounts - 1)
    operations = sum(load.operations_owed for loads in all_accounts for load in loads)
    opening = f"The first load takes about {operations} operations"
    end = end_of_first_load(all_accounts, Pace(config.usable_budget, daily_demand), Usage(), now)
    if end == now:
        return f"{opening}, and fits in the first sync."
    length = duration_text(end - now) if end else f"more than {MOST_DAYS} days"
    return f"{opening}, which the budget spreads over {length} of hourly syncs."


def _costly_stream_line(config: Config, resource: Resource) -> str:
    """Say what a poll costs in a stream that Google serves one period, campaign or category at a time."""
    pieces = []
    if resource.one_period_per_query:
        pieces.append(str(resource.period))
    if resource.fan_outs:
        pieces.append("campaign or category")
    roughly = "at least" if resource.fan_outs else "about"
    return (
        f"{resource.name} takes one operation for each {' and each '.join(pieces)}: "
        f"{roughly} {queries_a_poll(config, resource):.0f} operations a poll in each account."
    )
