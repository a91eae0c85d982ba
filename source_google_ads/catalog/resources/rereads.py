"""The re-read streams: accounts, labels, bidding strategies, conversion actions, audiences and other settings.

Google's change feed does not cover them, so they are read whole and compared with the last read.
"""

from dataclasses import replace

from source_google_ads.catalog.resources.resource import STREAMS_OF_MANAGERS, Kind, Resource, select_attributes

# The attributes that both kinds of exclusion list share.
_EXCLUSION = """
    type placement.url mobile_application.app_id mobile_application.name
    mobile_app_category.mobile_app_category_constant youtube_channel.channel_id youtube_video.video_id
"""
# What a node of a product tree tests. The trees of Shopping ad groups and of asset groups have the same.
PRODUCT_DIMENSIONS = """
    case_value.product_brand.value case_value.product_item_id.value case_value.product_type.level
    case_value.product_type.value case_value.product_category.level case_value.product_category.category_id
    case_value.product_condition.condition case_value.product_channel.channel
    case_value.product_custom_attribute.index case_value.product_custom_attribute.value
"""


def _reread(name: str, attributes: str, joins: str = "") -> Resource:
    """Describe the re-read stream for Google's resource `name`. The other arguments are lists, split at white space.

    attributes: its own fields, without the `name.` before them.
    joins: the ids of other resources, in full.
    """
    return Resource(
        name=name,
        kind=Kind.REREAD,
        query=select_attributes(name, attributes, joins),
        includes_managers=name in STREAMS_OF_MANAGERS,
    )


_CUSTOMER = _reread(
    "customer",
    """
    id descriptive_name status currency_code time_zone manager test_account auto_tagging_enabled
    tracking_url_template final_url_suffix has_partners_badge optimization_score optimization_score_weight
    video_brand_safety_suitability call_reporting_setting.call_reporting_enabled
    call_reporting_setting.call_conversion_reporting_enabled conversion_tracking_setting.conversion_tracking_id
    conversion_tracking_setting.cross_account_conversion_tracking_id
    conversion_tracking_setting.conversion_tracking_status
    conversion_tracking_setting.google_ads_conversion_customer pay_per_conversion_eligibility_failure_reasons
    """,
)
_CUSTOMER_CLIENT = _reread(
    "customer_client",
    """
    id client_customer descriptive_name level manager test_account hidden status currency_code time_zone
    applied_labels
    """,
)
_GEO_TARGET_CONSTANT = _reread(
    "geo_target_constant", "id name canonical_name country_code target_type status parent_geo_target"
)

REREADS = (
    replace(_CUSTOMER, has_every_client=True),
    _CUSTOMER_CLIENT,
    _reread("label", "id name status text_label.background_color text_label.description"),
    _reread("campaign_label", "campaign label", joins="campaign.id label.id"),
    _reread("ad_group_label", "ad_group label", joins="campaign.id ad_group.id label.id"),
    _reread("ad_group_ad_label", "ad_group_ad label", joins="campaign.id ad_group.id ad_group_ad.ad.id label.id"),
    _reread(
        "ad_group_criterion_label",
        "ad_group_criterion label",
        joins="campaign.id ad_group.id ad_group_criterion.criterion_id label.id",
    ),
    _reread(
        "bidding_strategy",
        """
        id name type status currency_code effective_currency_code campaign_count non_removed_campaign_count
        aligned_campaign_budget_id maximize_conversions.target_cpa_micros
        maximize_conversions.cpc_bid_ceiling_micros maximize_conversions.cpc_bid_floor_micros
        maximize_conversion_value.target_roas maximize_conversion_value.cpc_bid_ceiling_micros
        maximize_conversion_value.cpc_bid_floor_micros target_cpa.target_cpa_micros
        target_cpa.cpc_bid_ceiling_micros target_cpa.cpc_bid_floor_micros target_roas.target_roas
        target_roas.cpc_bid_ceiling_micros target_roas.cpc_bid_floor_micros
        target_spend.cpc_bid_ceiling_micros target_impression_share.location
        target_impression_share.location_fraction_micros target_impression_share.cpc_bid_ceiling_micros
        """,
    ),
    _reread(
        "conversion_action",
        """
        id name type status category origin owner_customer primary_for_goal include_in_conversions_metric
        counting_type click_through_lookback_window_days view_through_lookback_window_days
        attribution_model_settings.attribution_model attribution_model_settings.data_driven_model_status
        value_settings.default_value value_settings.default_currency_code
        value_settings.always_use_default_value phone_call_duration_seconds app_id
        google_analytics_4_settings.event_name google_analytics_4_settings.property_id
        firebase_settings.event_name firebase_settings.project_id
        """,
    ),
    _reread(
        "user_list",
        """
        id name description type membership_status membership_life_span access_reason
        account_user_list_status closing_reason read_only integration_code eligible_for_search
        eligible_for_display size_for_search size_for_display size_range_for_search size_range_for_display
        match_rate_percentage crm_based_user_list.upload_key_type crm_based_user_list.data_source_type
        logical_user_list.rules rule_based_user_list.prepopulation_status
        """,
    ),
    _reread("audience", "id name description status scope asset_group dimensions exclusion_dimension"),
    _reread(
        "shared_criterion",
        f"shared_set criterion_id keyword.text keyword.match_type brand.display_name {_EXCLUSION}",
        joins="shared_set.id",
    ),
    _reread(
        "customer_negative_criterion",
        f"id content_label.type ip_block.ip_address negative_keyword_list.shared_set {_EXCLUSION}",
    ),
    _reread(
        "account_budget",
        """
        id name status billing_setup purchase_order_number notes amount_served_micros total_adjustments_micros
        approved_start_date_time approved_end_date_time approved_end_time_type approved_spending_limit_micros
        approved_spending_limit_type adjusted_spending_limit_micros adjusted_spending_limit_type
        proposed_start_date_time proposed_end_date_time proposed_end_time_type proposed_spending_limit_micros
        proposed_spending_limit_type
        """,
    ),
    _reread(
        "asset_group_asset",
        """
        asset_group asset field_type source status primary_status primary_status_reasons
        policy_summary.approval_status policy_summary.review_status
        """,
        joins="campaign.id asset_group.id asset.id",
    ),
    _reread(
        "asset_group_signal",
        """
        asset_group audience.audience search_theme.text approval_status disapproval_reasons
        local_services_id.service_id vertical_ads_item_group_rule_list.shared_set
        """,
        joins="campaign.id asset_group.id",
    ),
    _reread(
        "asset_group_listing_group_filter",
        f"""
        asset_group id type listing_source parent_listing_group_filter path {PRODUCT_DIMENSIONS}
        case_value.webpage.conditions case_value.retail_filter_bundle.shared_set
        """,
        joins="campaign.id asset_group.id",
    ),
    _reread("campaign_bid_modifier", "campaign criterion_id bid_modifier interaction_type.type", joins="campaign.id"),
    _reread("campaign_conversion_goal", "campaign category origin biddable", joins="campaign.id"),
    _reread("customer_label", "customer label"),
    _reread(
        "accessible_bidding_strategy",
        """
        id name type owner_customer_id owner_descriptive_name maximize_conversions.target_cpa_micros
        maximize_conversion_value.target_roas target_cpa.target_cpa_micros target_roas.target_roas
        target_spend.cpc_bid_ceiling_micros target_impression_share.location
        target_impression_share.location_fraction_micros target_impression_share.cpc_bid_ceiling_micros
        """,
    ),
    replace(_GEO_TARGET_CONSTANT, same_in_every_account=True),
)
