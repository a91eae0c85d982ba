"""More report streams: by hour, region, city, video, asset or month, and impression share, quality and conversions.

Most split the traffic of a report in reports.py another way, and their descriptions warn against adding them up.
"""

from source_google_ads.catalog.resources.reports import (
    AD_GROUP,
    CAMPAIGN,
    CONVERSIONS,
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
_QUALITY = """
    historical_quality_score historical_creative_quality_score historical_landing_page_quality_score
    historical_search_predicted_ctr
"""
_QUARTILES = " ".join(f"video_quartile_p{share}_rate" for share in (25, 50, 75, 100))
_KEYWORD = "ad_group_criterion.keyword.text ad_group_criterion.keyword.match_type"
_GEOGRAPHY = f"{CAMPAIGN} geographic_view.country_criterion_id geographic_view.location_type"

MORE_REPORTS = (
    report("campaign_hourly_performance", f"{CAMPAIGN} segments.hour", source="campaign"),
    report("campaign_network_performance", f"{CAMPAIGN} segments.ad_network_type", source="campaign"),
    report("campaign_impression_share", CAMPAIGN, metrics=f"{STANDARD_METRICS} {_SHARES}", source="campaign"),
    report(
        "keyword_quality", f"{CRITERION} {_KEYWORD}", metrics=f"{STANDARD_METRICS} {_QUALITY}", source="keyword_view"
    ),
    report("ad_group_conversions", f"{AD_GROUP} segments.conversion_action", metrics=CONVERSIONS, source="ad_group"),
    report(
        "keyword_conversions",
        f"{CRITERION} {_KEYWORD} segments.conversion_action",
        metrics=CONVERSIONS,
        source="keyword_view",
    ),
    report(
        "search_term_keyword_view",
        f"""
        {AD_GROUP} search_term_view.search_term segments.keyword.ad_group_criterion segments.keyword.info.text
        segments.keyword.info.match_type segments.search_term_match_type
        """,
        without=SHARE_AND_ACTIVE_VIEW,
        source="search_term_view",
    ),
    report(
        "geographic_region_view",
        f"{_GEOGRAPHY} segments.geo_target_region",
        without=SHARE_AND_ACTIVE_VIEW,
        source="geographic_view",
    ),
    report(
        "geographic_city_view",
        f"{_GEOGRAPHY} segments.geo_target_city",
        without=SHARE_AND_ACTIVE_VIEW,
        source="geographic_view",
    ),
    report(
        "video_performance",
        f"{CAMPAIGN} video.id video.channel_id video.duration_millis",
        metrics=f"{STANDARD_METRICS} {_QUARTILES} video_trueview_view_rate engagements",
        without=f"interactions {SHARE_AND_ACTIVE_VIEW}",
    ),
    report(
        "ad_group_ad_asset_view",
        f"{AD_GROUP} ad_group_ad.ad.id asset.id asset.text_asset.text ad_group_ad_asset_view.field_type",
        without=SHARE_AND_ACTIVE_VIEW,
    ),
    report(
        "asset_group_asset_performance",
        f"{CAMPAIGN} asset_group.id asset.id asset.text_asset.text asset_group_asset.field_type",
        without=SHARE_AND_ACTIVE_VIEW,
    ),
    report(
        "campaign_asset_performance",
        f"{CAMPAIGN} asset.id campaign_asset.field_type",
        without=f"view_through_conversions {SHARE_AND_ACTIVE_VIEW}",
    ),
    report(
        "asset_group_product_group_view",
        f"""
        {CAMPAIGN} asset_group.id asset_group_listing_group_filter.id asset_group_listing_group_filter.type
        asset_group_listing_group_filter.path
        """,
        without=f"interactions video_trueview_views {SHARE_AND_ACTIVE_VIEW}",
    ),
    report(
        "performance_max_placement_view",
        f"""
        {CAMPAIGN} performance_max_placement_view.placement performance_max_placement_view.placement_type
        performance_max_placement_view.display_name performance_max_placement_view.target_url
        """,
        metrics="impressions",
    ),
    report(
        "campaign_monthly_performance",
        CAMPAIGN,
        metrics=f"{STANDARD_METRICS} {_SHARES}",
        source="campaign",
        period=Period.MONTH,
    ),
    report(
        "campaign_monthly_reach",
        CAMPAIGN,
        metrics="impressions unique_users average_impression_frequency_per_user",
        source="campaign",
        period=Period.MONTH,
    ),
)
