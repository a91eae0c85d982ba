"""Predict the operations a day, and the freshness that the budget buys."""

import math

from source_google_ads.check.accounts import Sample
from source_google_ads.config import Config
from source_google_ads.config.form import Findings
from source_google_ads.engine.pacing import daily_operations, usable_budget
from source_google_ads.timing.schedule import DAY, HOUR, MINUTE, polls_a_day


def forecast(config: Config, sample: Sample, findings: Findings) -> str:
    accounts = sample.count_in(config)
    counts = {resource: 1 if resource.customer_id else accounts for resource in config.offered}
    hourly, often = (daily_operations(config, counts, seconds) for seconds in (HOUR, 5 * MINUTE))
    budget = usable_budget(config)
    hours = DAY / polls_a_day(config.report_interval, HOUR) / HOUR * max(1, hourly / budget if budget else math.inf)
    freshness = f"Synced hourly, each account's reports are refreshed about every {hours:.1f} hours."
    if hourly > budget:
        findings.warnings.append(
            f"Hourly polls would need about {hourly:.0f} operations a day, more than daily_operations_budget "
            f"allows, so the stalest accounts go first. {freshness}"
        )
    limit = f"a budget of {config.daily_operations_budget // config.shard.total}" if budget < math.inf else "no budget"
    return (
        f"Accounts to read: {accounts}. They need about {hourly:.0f} operations a day on an hourly schedule, "
        f"or {often:.0f} on a 5-minute one, against {limit}. {freshness}"
    )
