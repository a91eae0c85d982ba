"""The report that the benchmarks read: the fields of the peer's keyword_view, as a custom query."""

from collections.abc import Callable
from datetime import timedelta

from dev.harness import Connection
from dev.sandbox import Sandbox, seed_bulk

FIELDS = """
    customer.id customer.descriptive_name campaign.id ad_group.id ad_group_criterion.type
    ad_group_criterion.keyword.text ad_group_criterion.negative ad_group_criterion.keyword.match_type
    metrics.historical_quality_score metrics.ctr segments.date campaign.bidding_strategy_type metrics.clicks
    metrics.cost_micros metrics.impressions metrics.active_view_impressions metrics.active_view_measurability
    metrics.active_view_measurable_cost_micros metrics.active_view_measurable_impressions
    metrics.active_view_viewability metrics.conversions metrics.conversions_value metrics.interactions
    metrics.interaction_event_types metrics.view_through_conversions ad_group_criterion.criterion_id
""".split()  # noqa: SIM905


def keyword_connection(google: Sandbox, keywords: int, days: int, **settings: object) -> Connection:
    """Add an account with so many rows a day, whose replies are kept after the first read."""
    google.prepare = True
    account = seed_bulk(google.add_account(1112223333), keywords=keywords, days=days)
    return Connection(
        google,
        account,
        ["custom_keywords"],
        custom_queries=[{"name": "keywords", "resource": "keyword_view", "fields": FIELDS}],
        start_date=str(account.today() - timedelta(days - 1)),
        **settings,
    )


def prepare_replies(connection: Connection, read: Callable[[], object]) -> None:
    """Have the sandbox make its replies. That is slow, and several workers would split the queries for it."""
    connection.config["num_workers"] = 1
    read()
    del connection.config["num_workers"]
