"""The `*_stats` report streams, by device and network, which have the names and the grain of Fivetran's tables.

The views with the names of BigQuery's transfer are built on them too.
"""

from source_google_ads.catalog.resources.reports import AD_GROUP, CAMPAIGN, CRITERION, STANDARD_METRICS, report
from source_google_ads.catalog.resources.resource import Resource


def _by_network(name: str, fields: str, source: str, without: str = "") -> Resource:
    """Describe a `report` that is also split by device and network."""
    return report(
        name,
        f"{fields} segments.device segments.ad_network_type",
        metrics=f"{STANDARD_METRICS} interaction_event_types",
        without=without,
        source=source,
    )


NETWORK_REPORTS = (
    _by_network("account_stats", "customer.currency_code", source="customer"),
    _by_network("campaign_stats", CAMPAIGN, source="campaign"),
    _by_network("ad_group_stats", AD_GROUP, source="ad_group"),
    # Fivetran also splits this one by keyword, which would drop the ads that have none.
    _by_network("ad_stats", f"{AD_GROUP} ad_group_ad.ad.id", source="ad_group_ad", without="search_impression_share"),
    _by_network(
        "keyword_stats",
        f"{CRITERION} ad_group_criterion.keyword.text ad_group_criterion.keyword.match_type",
        source="keyword_view",
    ),
)
