"""Names that Google has retired or that people guess, and the real ones."""

from source_google_ads.catalog.gaql.query import resource_of

_ASSETS = "the asset resources (asset, campaign_asset, ad_group_asset)"
_FEEDS = """
    feed feed_item feed_item_set feed_item_set_link feed_item_target feed_mapping feed_placeholder_view
    extension_feed_item ad_group_feed campaign_feed customer_feed ad_group_extension_setting
    campaign_extension_setting customer_extension_setting
"""


def _metrics(names: dict[str, str]) -> dict[str, str]:
    """Put `metrics.` before each name. A key may list several names that have one replacement."""
    replacements = {}
    for old_names, new_name in names.items():
        for old_name in old_names.split():
            replacements[f"metrics.{old_name}"] = f"metrics.{new_name}"
    return replacements


# Names that Google once had, and what replaced each.
_RETIRED = {
    **_metrics(
        {
            "video_views": "video_trueview_views",
            "average_cpv": "trueview_average_cpv",
            "average_position": "top_impression_percentage",
            **{
                f"video_view_rate{end}": f"video_trueview_view_rate{end}"
                for end in ("", "_in_feed", "_in_stream", "_shorts")
            },
            **{f"video_quartile_{share}_rate": f"video_quartile_p{share}_rate" for share in (25, 50, 75, 100)},
        }
    ),
    **{
        f"segments.product_bidding_category_level{level}": f"segments.product_category_level{level}"
        for level in range(1, 6)
    },
    "campaign.url_expansion_opt_out": "campaign.asset_automation_settings",
    "campaign.start_date": "campaign.start_date_time",
    "campaign.end_date": "campaign.end_date_time",
    "campaign.video_brand_safety_suitability": "customer.video_brand_safety_suitability",
    "campaign.maximize_conversions.target_cpa": "campaign.maximize_conversions.target_cpa_micros",
    "campaign_lifecycle_goal": "campaign_goal_config",
    "customer_lifecycle_goal": "goal",
    **dict.fromkeys(_FEEDS.split(), _ASSETS),
}
# Names that this API never had, and what people mean by each.
_GUESSED = {
    **_metrics(
        {
            "cost spend amount_spent": "cost_micros",
            "cpc avg_cpc cost_per_click average_cpc_micros": "average_cpc",
            "cpm avg_cpm average_cpm_micros": "average_cpm",
            "cpa avg_cpa average_cpa average_cpl cost_per_acquisition": "cost_per_conversion",
            "cost_per_conversion_micros": "cost_per_conversion",
            "roas return_on_ad_spend conversion_value_per_cost value_per_cost": "conversions_value_per_cost",
            "conversion_rate conversions_rate cvr": "conversions_from_interactions_rate",
            "all_conversion_rate all_conversions_rate": "all_conversions_from_interactions_rate",
            "revenue conversion_value conversion_value_micros conversions_value_micros": "conversions_value",
            "cpv avg_cpv": "trueview_average_cpv",
            "click_through_rate": "ctr",
            "impression_share": "search_impression_share",
            "quality_score": "historical_quality_score",
            "reach": "unique_users",
            "frequency": "average_impression_frequency_per_user",
            "views": "video_trueview_views",
            "search_lost_is_budget search_lost_impression_share_budget": "search_budget_lost_impression_share",
            "search_lost_is_rank search_lost_impression_share_rank": "search_rank_lost_impression_share",
        }
    ),
    "ad_group_criterion.id": "ad_group_criterion.criterion_id",
    "campaign_criterion.id": "campaign_criterion.criterion_id",
    "ad_group_criterion.quality_score": "ad_group_criterion.quality_info.quality_score",
    "ad_group_criterion.quality_info.expected_ctr": "ad_group_criterion.quality_info.search_predicted_ctr",
    "ad_group_criterion.quality_info.ad_relevance": "ad_group_criterion.quality_info.creative_quality_score",
    "ad_group.cpa_bid_micros": "ad_group.target_cpa_micros",
    "campaign_asset.asset_field_type": "campaign_asset.field_type",
    "ad_group_ad.id": "ad_group_ad.ad.id",
    **dict.fromkeys(("keyword.text", "keyword_view.text", "keyword_view.keyword"), "ad_group_criterion.keyword.text"),
    **dict.fromkeys(("keyword.match_type", "keyword_view.match_type"), "ad_group_criterion.keyword.match_type"),
    **dict.fromkeys(
        ("campaign.budget", "campaign.budget_amount_micros", "campaign.daily_budget"), "campaign_budget.amount_micros"
    ),
    **dict.fromkeys(("campaign.type", "campaign.channel_type"), "campaign.advertising_channel_type"),
    "customer.name": "customer.descriptive_name",
    "customer.currency": "customer.currency_code",
    "segments.day": "segments.date",
    "segments.network": "segments.ad_network_type",
    "segments.hour_of_day": "segments.hour",
    **dict.fromkeys(("keyword", "keywords", "keywords_performance_report"), "keyword_view"),
    **dict.fromkeys(("search_term", "search_terms", "search_query_performance_report"), "search_term_view"),
    **dict.fromkeys(("account", "account_performance_report"), "customer"),
    "campaign_performance_report": "campaign",
    "adgroup_performance_report": "ad_group",
    "ad_performance_report": "ad_group_ad",
}
_DROPPED = {
    "asset_group_asset.performance_label",
    "ad_group_ad.ad.demand_gen_multi_asset_ad.lead_form_only",
    "local_services_lead.contact_details.email",
}


def is_dropped(name: str) -> bool:
    """Tell whether Google removed a field and put nothing in its place."""
    ends = ("_performance_entities", "_performance_cost_percentage", "_performance_impression_percentage")
    return name in _DROPPED or name.endswith(ends)


def real_name(name: str) -> str | None:
    """Give the name that took an old one's place, or that a common guess means."""
    if name in _RETIRED:
        return _RETIRED[name]
    if name in _GUESSED:
        return _GUESSED[name]
    # Discovery campaigns became Demand Gen, in fields and in enum values.
    renamed = name.replace("discovery_", "demand_gen_").replace("DISCOVERY", "DEMAND_GEN")
    return renamed if renamed != name else None


def rename_advice(name: str) -> str | None:
    """Say what became of an old field or resource, if that is known.

    >>> rename_advice("metrics.video_views")
    'Google replaced it: use metrics.video_trueview_views.'
    """
    if is_dropped(name):
        return "Google dropped it with no replacement: remove it."
    if name.startswith("ad_group_ad.ad.call_ad."):
        return "Google replaced it: use the asset.call_asset fields."
    if name in _GUESSED:
        return None
    replacement = real_name(name) or _RETIRED.get(resource_of(name))
    return f"Google replaced it: use {replacement}." if replacement else None


def column_advice(column: str) -> str:
    """Say what became of the field that a column was named after, as a sentence to insert, or nothing."""
    return "".join(f"{rename_advice(name)} " for name in _RETIRED if name.replace(".", "_") == column)
