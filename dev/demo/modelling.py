"""The steps that `make demo-dbt` adds."""

import sys
from collections import Counter
from pathlib import Path

from dev.demo.agency import exchange_rates
from dev.demo.story import Story
from dev.demo.tables import print_table
from dev.host.client import Host
from dev.host.values import duckdb_target

DAILY_SPEND = "select account_id, stat_date, sum(spend), sum(conversions) from agency__ad_spend_daily group by all"
_BUDGET_BY_DAY = """
    select cast(segments_date as text), campaign_name, round(daily_budget, 2), round(spend, 2)
    from google_ads__campaign_days
    where campaign_id = {} and has_history
    order by 1
"""


def build_models(story: Story, scratch: Path) -> None:
    """Build the dbt package on the story's warehouse, and show what one model says."""
    now = story.google.clock.now()
    story.query(exchange_rates(now.date()))
    with Host(scratch) as host:
        run = host.dbt(
            duckdb_target(story.database, "google_ads"),
            "build",
            google_ads_as_of=now.isoformat(),
            agency_exchange_rates_table="google_ads.exchange_rates",
            agency_reporting_currency="USD",
        )
    if run.problems:
        sys.exit(f"dbt build failed: {run.problems}")
    kinds = Counter(node.kind for node in run.nodes.values())
    print(f"\ndbt build: {kinds['model']} models built, {kinds['test']} data tests passed")
    print("\nThe budget that a campaign had on each day, from its history\n")
    days = story.query(_BUDGET_BY_DAY.format(story.clients[0].first("campaign").id))
    print_table(("Day", "Campaign", "Daily budget", "Spend"), days)
