"""The reports by device and network, which have the names and the grain of Fivetran's tables."""

from source_google_ads.catalog.resources.reports import AD_GROUP, CAMPAIGN, CRITERION, report

_KEYWORD = f"{CRITERION} ad_group_criterion.keyword.text ad_group_criterion.keyword.match_type"
_SPLIT = "segments.device segments.ad_network_type"

NETWORK_REPORTS = tuple(
    report(
        name,
        f"{ids} {_SPLIT}",
        without=without,
        source=source,
        caution=f"It is the traffic of `{twin}`, split further: do not add the two.",
    )
    for name, source, ids, twin, without in (
        ("account_stats", "customer", "customer.currency_code", "customer_performance", ""),
        ("campaign_stats", "campaign", CAMPAIGN, "campaign_performance", ""),
        ("ad_group_stats", "ad_group", AD_GROUP, "ad_group_performance", ""),
        # Fivetran also splits this one by keyword, which would drop the ads that have none.
        (
            "ad_stats",
            "ad_group_ad",
            f"{AD_GROUP} ad_group_ad.ad.id",
            "ad_group_ad_performance",
            "search_impression_share",
        ),
        ("keyword_stats", "keyword_view", _KEYWORD, "keyword_view", ""),
    )
)
