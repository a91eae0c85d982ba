"""More report streams: by hour, region, city, video, asset or month, and impression share, quality and conversions.

Most split the traffic of a report in reports.py another way, so each has a `caution` against adding them up.
"""

from source_google_ads.catalog.resources.reports import (
    AD_GROUP,
    CAMPAIGN,
    CRITERION,
    SHARE_AND_ACTIVE_VIEW,
    STANDARD_METRICS,
    report,
)
from source_google_ads.common.periods import Period

_SHARES = """
    search_top_impression_share search_absolute_top_impression_share search_budget_lost_impression_share
    search_budget_lost_top_impression_share search_budget_lost_absolute_top_impression_share
    search_rank_lost_impression_share search_rank_lost_top_impression_share
    search_rank_lost_absolute_top_impression_share search_exact_match_impression_share search_click_share
    top_impression_percentage absolute_top_impression_percentage content_impression_share
    content_budget_lost_impression_share content_rank_lost_impression_share
"""
_CONVERSIONS = """
    conversions conversions_value all_conversions all_conversions_value view_through_conversions
    conversions_by_conversion_date conversions_value_by_conversion_date all_conversions_by_conversion_date
    all_conversions_value_by_conversion_date
"""
_QUALITY = """
    historical_quality_score historical_creative_quality_score historical_landing_page_quality_score
    historical_search_predicted_ctr
"""
_QUARTILES = " ".join(f"video_quartile_p{share}_rate" for share in (25, 50, 75, 100))
_KEYWORD = "ad_group_criterion.keyword.text ad_group_criterion.keyword.match_type"
_GEOGRAPHY = f"{CAMPAIGN} geographic_view.country_criterion_id geographic_view.location_type"

# Cautions that several reports share.
_CAMPAIGN_TOTALS = "It is the campaigns' own traffic again: do not add it to `campaign_performance`."
_ASSET_OVERLAP = (
    "Each asset is credited with all the traffic of the ads that showed it: never sum assets, or add them to"
)
_CONVERSIONS_OVERLAP = (
    "The `by_conversion_date` metrics are the same conversions on other days: do not add them to the "
    "plain ones, or either to `campaign_conversions`."
)

MORE_REPORTS = (
    report("campaign_hourly_performance", f"{CAMPAIGN} segments.hour", source="campaign", caution=_CAMPAIGN_TOTALS),
    report(
        "campaign_network_performance",
        f"{CAMPAIGN} segments.ad_network_type",
        source="campaign",
        caution=_CAMPAIGN_TOTALS,
    ),
    report(
        "campaign_impression_share",
        CAMPAIGN,
        metrics=f"{STANDARD_METRICS} {_SHARES}",
        source="campaign",
        caution=f"Shares cannot be summed; `campaign_monthly_performance` has each month's. {_CAMPAIGN_TOTALS}",
    ),
    report(
        "keyword_quality",
        f"{CRITERION} {_KEYWORD}",
        metrics=f"{STANDARD_METRICS} {_QUALITY}",
        source="keyword_view",
        caution="Scores are each day's own, and cannot be summed. Do not add its traffic to `keyword_view`.",
    ),
    report(
        "ad_group_conversions",
        f"{AD_GROUP} segments.conversion_action",
        metrics=_CONVERSIONS,
        source="ad_group",
        caution=_CONVERSIONS_OVERLAP,
    ),
    report(
        "keyword_conversions",
        f"{CRITERION} {_KEYWORD} segments.conversion_action",
        metrics=_CONVERSIONS,
        source="keyword_view",
        caution=_CONVERSIONS_OVERLAP,
    ),
    report(
        "search_term_keyword_view",
        f"""
        {AD_GROUP} search_term_view.search_term segments.keyword.ad_group_criterion segments.keyword.info.text
        segments.keyword.info.match_type segments.search_term_match_type
        """,
        without=SHARE_AND_ACTIVE_VIEW,
        source="search_term_view",
        caution="It is the part of `search_term_view` that has a keyword: do not add the two.",
    ),
    report(
        "geographic_region_view",
        f"{_GEOGRAPHY} segments.geo_target_region",
        without=SHARE_AND_ACTIVE_VIEW,
        source="geographic_view",
        caution="It lacks the traffic that has no known region. Do not add it to another geographic report.",
    ),
    report(
        "geographic_city_view",
        f"{_GEOGRAPHY} segments.geo_target_city",
        without=SHARE_AND_ACTIVE_VIEW,
        source="geographic_view",
        caution="It lacks the traffic that has no known city. Do not add it to another geographic report.",
    ),
    report(
        "video_performance",
        f"{CAMPAIGN} video.id video.channel_id video.duration_millis",
        metrics=f"{STANDARD_METRICS} {_QUARTILES} video_trueview_view_rate engagements",
        without=f"interactions {SHARE_AND_ACTIVE_VIEW}",
        caution=f"Quartile rates cannot be summed. {_CAMPAIGN_TOTALS}",
    ),
    report(
        "ad_group_ad_asset_view",
        f"{AD_GROUP} ad_group_ad.ad.id asset.id asset.text_asset.text ad_group_ad_asset_view.field_type",
        without=SHARE_AND_ACTIVE_VIEW,
        caution=f"{_ASSET_OVERLAP} `ad_group_ad_performance`.",
    ),
    report(
        "asset_group_asset_performance",
        f"{CAMPAIGN} asset_group.id asset.id asset.text_asset.text asset_group_asset.field_type",
        without=SHARE_AND_ACTIVE_VIEW,
        caution=f"{_ASSET_OVERLAP} `asset_group_performance`.",
    ),
    report(
        "campaign_asset_performance",
        f"{CAMPAIGN} asset.id campaign_asset.field_type",
        without=f"view_through_conversions {SHARE_AND_ACTIVE_VIEW}",
        caution=f"{_ASSET_OVERLAP} `campaign_performance`.",
    ),
    report(
        "asset_group_product_group_view",
        f"""
        {CAMPAIGN} asset_group.id asset_group_listing_group_filter.id asset_group_listing_group_filter.type
        asset_group_listing_group_filter.path
        """,
        without=f"interactions video_trueview_views {SHARE_AND_ACTIVE_VIEW}",
        caution="A `SUBDIVISION` repeats the groups below it: sum only units, and never with the asset groups.",
    ),
    report(
        "performance_max_placement_view",
        f"""
        {CAMPAIGN} performance_max_placement_view.placement performance_max_placement_view.placement_type
        performance_max_placement_view.display_name performance_max_placement_view.target_url
        """,
        metrics="impressions",
        caution="It has only some of a campaign's impressions: do not add it to `campaign_performance`.",
    ),
    report(
        "campaign_monthly_performance",
        CAMPAIGN,
        metrics=f"{STANDARD_METRICS} {_SHARES}",
        source="campaign",
        period=Period.MONTH,
        caution=f"Shares cannot be summed over months or campaigns. {_CAMPAIGN_TOTALS}",
    ),
    report(
        "campaign_monthly_reach",
        CAMPAIGN,
        metrics="impressions unique_users average_impression_frequency_per_user",
        source="campaign",
        period=Period.MONTH,
        caution="One person counts in each month and campaign that reached them: never sum reach.",
    ),
)
