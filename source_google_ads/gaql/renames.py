"""Names that earlier API versions had, and what took their place."""

_ASSETS = "the asset resources (asset, campaign_asset, ad_group_asset)"

_REPLACEMENTS = {
    "metrics.video_views": "metrics.video_trueview_views",
    "metrics.average_cpv": "metrics.trueview_average_cpv",
    **{
        f"metrics.video_view_rate{suffix}": f"metrics.video_trueview_view_rate{suffix}"
        for suffix in ("", "_in_feed", "_in_stream", "_shorts")
    },
    "campaign.url_expansion_opt_out": "campaign.asset_automation_settings",
    "campaign.start_date": "campaign.start_date_time",
    "campaign.end_date": "campaign.end_date_time",
    "campaign.video_brand_safety_suitability": "customer.video_brand_safety_suitability",
    "campaign_lifecycle_goal": "campaign_goal_config",
    "customer_lifecycle_goal": "goal",
    **dict.fromkeys(
        (
            *("feed", "feed_item", "feed_item_set", "feed_item_set_link", "feed_item_target", "feed_mapping"),
            *("feed_placeholder_view", "extension_feed_item", "ad_group_feed", "campaign_feed", "customer_feed"),
            *("ad_group_extension_setting", "campaign_extension_setting", "customer_extension_setting"),
        ),
        _ASSETS,
    ),
}
_DROPPED = {
    "asset_group_asset.performance_label",
    "ad_group_ad.ad.demand_gen_multi_asset_ad.lead_form_only",
    "local_services_lead.contact_details.email",
}


def rename_advice(name: str) -> str | None:
    """Say what became of an old field or resource, if that is known.

    >>> rename_advice("metrics.video_views")
    'Google replaced it: use metrics.video_trueview_views.'
    """
    if name in _DROPPED or name.endswith(("_performance_entities", "_performance_cost_percentage")):
        return "Google dropped it with no replacement: remove it."
    replacement = _REPLACEMENTS.get(name) or _REPLACEMENTS.get(name.partition(".")[0])
    if name.startswith("ad_group_ad.ad.call_ad."):
        replacement = "the asset.call_asset fields"
    elif "discovery_" in name:
        replacement = name.replace("discovery_", "demand_gen_")
    return replacement and f"Google replaced it: use {replacement}."


def column_advice(column: str) -> str:
    """Say what became of the field that a column was named after, as a sentence to insert, or nothing."""
    return "".join(f"{rename_advice(name)} " for name in _REPLACEMENTS if name.replace(".", "_") == column)
