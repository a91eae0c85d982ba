"""What the protos do not say about resources: the shape of their names and how they relate."""

from dev.sandbox.protos import camel

# The parts of a resource name's last component: a parent resource, or one of the resource's own fields.
NAME_PARTS = {
    "campaign_criterion": ("campaign", "criterion_id"),
    "ad_group_ad": ("ad_group", "ad.id"),
    "ad_group_criterion": ("ad_group", "criterion_id"),
    "ad_group_bid_modifier": ("ad_group", "criterion_id"),
    "campaign_bid_modifier": ("campaign", "criterion_id"),
    "asset_group_signal": ("asset_group", "signal_id"),
    "campaign_shared_set": ("campaign", "shared_set"),
    "customer_asset": ("asset", "field_type"),
    "campaign_asset": ("campaign", "asset", "field_type"),
    "ad_group_asset": ("ad_group", "asset", "field_type"),
    "asset_group_asset": ("asset_group", "asset", "field_type"),
    "campaign_asset_set": ("campaign", "asset_set"),
    "asset_set_asset": ("asset_set", "asset"),
    "campaign_label": ("campaign", "label"),
    "ad_group_label": ("ad_group", "label"),
    "ad_group_ad_label": ("ad_group_ad", "label"),
    "ad_group_criterion_label": ("ad_group_criterion", "label"),
    "shared_criterion": ("shared_set", "criterion_id"),
    "campaign_conversion_goal": ("campaign", "category", "origin"),
    "customer_label": ("label",),
    "asset_group_listing_group_filter": ("asset_group", "id"),
    "asset_group_product_group_view": ("asset_group_listing_group_filter",),
    "customer_conversion_goal": ("category", "origin"),
    "conversion_goal_campaign_config": ("campaign",),
    "ad_group_ad_asset_view": ("ad_group_ad", "asset", "field_type"),
    "final_url_expansion_asset_view": ("campaign", "asset", "field_type", "url_fp"),
    "shopping_product": ("merchant_center_id", "channel", "language_code", "feed_label", "item_id"),
}

# Parents that a resource needs although its name does not show them.
OWNERS = {"ad_group": "campaign", "asset_group": "campaign", "campaign": "campaign_budget"}

_PLACES = ("campaign", "ad_group")
SEGMENTING = {
    "gender_view": ("bidding_strategy",),
    "display_keyword_view": ("bidding_strategy",),
    "topic_view": ("bidding_strategy",),
    "managed_placement_view": ("bidding_strategy",),
    "ad_group_audience_view": ("bidding_strategy", "user_list"),
    "campaign_audience_view": ("bidding_strategy", "user_list"),
    "geographic_view": _PLACES,
    "user_location_view": _PLACES,
    "search_term_view": ("ad_group_ad",),
    "campaign_search_term_view": ("ad_group", "ad_group_ad"),
    "landing_page_view": (*_PLACES, "expanded_landing_page_view"),
    "expanded_landing_page_view": (*_PLACES, "landing_page_view"),
    "campaign_asset": _PLACES,
    "ad_group_asset": _PLACES,
    "customer_asset": _PLACES,
    "shopping_performance_view": _PLACES,
    "click_view": _PLACES,
    "campaign_budget": ("campaign",),
    "shared_set": ("campaign", "campaign_shared_set"),
    "video": (*_PLACES, "ad_group_ad"),
    "performance_max_placement_view": ("campaign",),
}

# Here a field of an ad group or an ad is an inner join: rows that have none are left out, without a word.
INNER_JOINS = dict.fromkeys(("call_view", "lead_form_submission_data", "click_view"), ("ad_group", "ad_group_ad"))

LOG_TIMES = {
    "call_view": "start_call_date_time",
    "lead_form_submission_data": "submission_date_time",
    "local_services_lead": "creation_date_time",
}
FEED_TIMES = {"change_status": "change_status.last_change_date_time", "change_event": "change_event.change_date_time"}


def resource_name(customer_id: int, kind: str, tail: str) -> str:
    if kind == "customer":
        return f"customers/{customer_id}"
    if kind == "geo_target_constant":
        return f"geoTargetConstants/{tail}"
    if kind == "shopping_performance_view":
        return f"customers/{customer_id}/shoppingPerformanceView"
    return f"customers/{customer_id}/{_collection(kind)}/{tail}"


def _collection(kind: str) -> str:
    name = camel(kind)
    if name.endswith("Criterion"):
        return name[:-2] + "a"
    if name.endswith("y"):
        return name[:-1] + "ies"
    return name if name.endswith(("Status", "Data")) else name + "s"
