"""The fields that a new entity has unless it is given others."""

from dev.sandbox import protos
from dev.sandbox.protos import Json

_GOAL = {"category": "PURCHASE", "origin": "WEBSITE", "biddable": True}
_DEFAULTS: dict[str, Json] = {
    "campaign": {
        "advertising_channel_type": "SEARCH",
        "bidding_strategy_type": "MAXIMIZE_CONVERSIONS",
        "serving_status": "SERVING",
        "primary_status": "ELIGIBLE",
        "start_date_time": "2022-01-10 00:00:00",
    },
    "campaign_budget": {
        "amount_micros": 50_000_000,
        "delivery_method": "STANDARD",
        "period": "DAILY",
        "explicitly_shared": False,
    },
    "campaign_criterion": {"type": "LOCATION", "negative": False},
    "ad_group": {"type": "SEARCH_STANDARD", "cpc_bid_micros": 1_200_000},
    "ad_group_ad": {
        "ad": {"type": "RESPONSIVE_SEARCH_AD", "final_urls": ["https://shop.example/"]},
        "policy_summary": {"approval_status": "APPROVED", "review_status": "REVIEWED"},
    },
    "ad_group_criterion": {"type": "KEYWORD", "negative": False},
    "ad_group_bid_modifier": {"bid_modifier": 1.2, "device": {"type": "MOBILE"}},
    "campaign_bid_modifier": {"bid_modifier": 1.3, "interaction_type": {"type": "CALLS"}},
    "shared_set": {"type": "NEGATIVE_KEYWORDS"},
    "shared_criterion": {"type": "KEYWORD"},
    "asset": {"type": "SITELINK", "source": "ADVERTISER"},
    "customer_asset": {"field_type": "SITELINK"},
    "campaign_asset": {"field_type": "SITELINK"},
    "ad_group_asset": {"field_type": "SITELINK"},
    "asset_group_asset": {"field_type": "HEADLINE"},
    "asset_group_listing_group_filter": {"type": "UNIT_INCLUDED", "listing_source": "SHOPPING"},
    "asset_set": {"type": "PAGE_FEED"},
    "bidding_strategy": {"type": "TARGET_CPA"},
    "conversion_action": {
        "type": "WEBPAGE",
        "category": "PURCHASE",
        "origin": "WEBSITE",
        "counting_type": "MANY_PER_CLICK",
        "include_in_conversions_metric": True,
        "primary_for_goal": True,
        "click_through_lookback_window_days": 30,
        "view_through_lookback_window_days": 1,
        "attribution_model_settings": {"attribution_model": "GOOGLE_SEARCH_ATTRIBUTION_DATA_DRIVEN"},
    },
    "campaign_conversion_goal": _GOAL,
    "customer_conversion_goal": _GOAL,
    "ad_group_ad_asset_view": {
        "field_type": "HEADLINE",
        "enabled": True,
        "performance_label": "GOOD",
        "source": "ADVERTISER",
    },
    "final_url_expansion_asset_view": {"field_type": "HEADLINE", "final_url": "https://shop.example/new"},
    "shopping_product": {
        "merchant_center_id": 5550100,
        "channel": "ONLINE",
        "language_code": "en",
        "feed_label": "US",
        "status": "ELIGIBLE",
    },
    "user_list": {"type": "RULE_BASED", "membership_status": "OPEN", "size_for_search": 12_000},
    "account_budget": {"status": "APPROVED", "approved_start_date_time": "2022-01-10 09:00:00"},
    "call_view": {
        "caller_country_code": "US",
        "caller_area_code": "212",
        "call_duration_seconds": 95,
        "call_status": "RECEIVED",
        "type": "HIGH_END_MOBILE_SEARCH",
        "call_tracking_display_location": "AD",
    },
    "lead_form_submission_data": {
        "lead_form_submission_fields": [{"field_type": "EMAIL", "field_value": "lead@example.com"}]
    },
    "local_services_lead": {
        "category_id": "xcat:service_area_business_plumber",
        "lead_type": "PHONE_CALL",
        "lead_status": "NEW",
        "locale": "en-US",
        "contact_details": {"phone_number": "+12125550100"},
    },
}


def defaults(kind: str, number: int, type: str | None) -> Json:
    """`number` tells entities apart; `type` is the one asked for, if any."""
    own, fields = protos.field(kind).children, dict(_DEFAULTS.get(kind, ()))
    if "status" in own and "ENABLED" in own["status"].enum:
        fields["status"] = "ENABLED"
    if "name" in own:
        fields["name"] = f"{kind.replace('_', ' ').capitalize()} {number}"
    if (type or fields.get("type")) == "KEYWORD":
        fields["keyword"] = {"text": f"keyword {number}", "match_type": "BROAD"}
    return fields
