"""The reports that answer an analyst's usual questions: which hour, city, asset or network, and what share was lost."""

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
_QUALITY = "quality_score creative_quality_score landing_page_quality_score search_predicted_ctr"
_QUARTILES = " ".join(f"video_quartile_p{share}_rate" for share in (25, 50, 75, 100))
_KEYWORD = "ad_group_criterion.keyword.text ad_group_criterion.keyword.match_type"
_GEOGRAPHY = f"{CAMPAIGN} geographic_view.country_criterion_id geographic_view.location_type"
_CAMPAIGN_TOTALS = "It is the campaigns' own traffic again: do not add it to `campaign_performance`."
_ASSET_OVERLAP = (
    "Each asset is credited with all the traffic of the ads that showed it: never sum assets, or add them to"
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
        f"{STANDARD_METRICS} {_SHARES}",
        source="campaign",
        caution=f"Shares cannot be summed; `campaign_monthly_performance` has each month's. {_CAMPAIGN_TOTALS}",
    ),
    report(
        "keyword_quality",
        f"{CRITERION} {_KEYWORD}",
        " ".join([STANDARD_METRICS, *(f"historical_{name}" for name in _QUALITY.split())]),
        source="keyword_view",
        caution="Scores are each day's own, and cannot be summed. Do not add its traffic to `keyword_view`.",
    ),
    *(
        report(
            f"{name}_conversions",
            f"{fields} segments.conversion_action",
            _CONVERSIONS,
            source=source,
            caution="The `by_conversion_date` metrics are the same conversions on other days: do not add them to the "
            "plain ones, or either to `campaign_conversions`.",
        )
        for name, fields, source in (
            ("ad_group", AD_GROUP, "ad_group"),
            ("keyword", f"{CRITERION} {_KEYWORD}", "keyword_view"),
        )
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
    *(
        report(
            f"geographic_{level}_view",
            f"{_GEOGRAPHY} segments.geo_target_{level}",
            without=SHARE_AND_ACTIVE_VIEW,
            source="geographic_view",
            caution=f"It lacks the traffic that has no known {level}. Do not add it to another geographic report.",
        )
        for level in ("region", "city")
    ),
    report(
        "video_performance",
        f"{CAMPAIGN} video.id video.channel_id video.duration_millis",
        f"{STANDARD_METRICS} {_QUARTILES} video_trueview_view_rate engagements",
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
        "impressions",
        caution="It has only some of a campaign's impressions: do not add it to `campaign_performance`.",
    ),
    report(
        "campaign_monthly_performance",
        CAMPAIGN,
        f"{STANDARD_METRICS} {_SHARES}",
        source="campaign",
        period=Period.MONTH,
        caution=f"Shares cannot be summed over months or campaigns. {_CAMPAIGN_TOTALS}",
    ),
    report(
        "campaign_monthly_reach",
        CAMPAIGN,
        "impressions unique_users average_impression_frequency_per_user",
        source="campaign",
        period=Period.MONTH,
        caution="One person counts in each month and campaign that reached them: never sum reach.",
    ),
)
