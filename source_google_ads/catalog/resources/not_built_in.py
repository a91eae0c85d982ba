"""A first custom query for each resource of Google's that has no built-in stream.

These are suggestions, not streams. Each table gives the fields to select; a word without a dot is the resource's own.
"""

_METRICS = "metrics.impressions metrics.clicks metrics.cost_micros metrics.conversions"
_REPORTS = {
    "ad_schedule_view": "campaign.id",
    "ai_max_search_term_ad_combination_view": "campaign.id ad_group.id ad_group search_term",
    "asset_field_type_view": "field_type",
    "asset_set_type_view": "asset_set_type",
    "campaign_aggregate_asset_view": "campaign.id campaign asset",
    "channel_aggregate_asset_view": "advertising_channel_type asset",
    "content_criterion_view": "campaign.id ad_group.id ad_group_criterion.criterion_id",
    "detail_placement_view": "campaign.id ad_group.id placement display_name",
    "distance_view": "distance_bucket metric_system",
    "dynamic_search_ads_search_term_view": "campaign.id ad_group.id search_term headline",
    "expanded_landing_page_view": "expanded_final_url",
    "final_url_expansion_asset_view": "campaign asset",
    "hotel_group_view": "campaign.id ad_group.id ad_group_criterion.criterion_id",
    "hotel_performance_view": "",
    "income_range_view": "campaign.id ad_group.id ad_group_criterion.criterion_id",
    "location_interest_view": "campaign.id ad_group.id ad_group_criterion.criterion_id",
    "matched_location_interest_view": "",
    "parental_status_view": "campaign.id ad_group.id ad_group_criterion.criterion_id",
    "shopping_product": "campaign.id ad_group.id item_id title",
    "targeting_expansion_view": "campaign.id",
    "travel_activity_group_view": "campaign.id ad_group.id ad_group_criterion.criterion_id",
    "travel_activity_performance_view": "",
    "video": "id title",
    "video_enhancement": "duration_millis source",
    "webpage_view": "campaign.id ad_group.id ad_group_criterion.criterion_id",
}
_REPORTS_WITH_OTHER_METRICS = {
    "ad_group_ad_asset_combination_view": "campaign.id ad_group.id served_assets metrics.impressions",
    "campaign_search_term_insight": (
        "campaign.id category_label id metrics.impressions metrics.clicks metrics.conversions"
    ),
    "cart_data_sales_view": "metrics.units_sold metrics.revenue_micros",
    "detail_content_suitability_placement_view": "display_name placement metrics.impressions",
    "group_content_suitability_placement_view": "display_name placement metrics.impressions",
    "paid_organic_search_term_view": "campaign.id ad_group.id search_term metrics.impressions metrics.clicks",
    "per_store_view": "place_id address1 metrics.all_conversions_from_location_asset_directions",
    "smart_campaign_search_term_view": (
        "campaign.id search_term campaign metrics.impressions metrics.clicks metrics.cost_micros"
    ),
}
_REREADS = {
    "account_budget_proposal": "id billing_setup status",
    "account_link": "account_link_id status type",
    "ad": "id type name",
    "ad_group_asset_set": "ad_group asset_set status",
    "ad_group_criterion_customizer": "ad_group_criterion customizer_attribute status",
    "ad_group_criterion_simulation": "ad_group_id criterion_id type",
    "ad_group_customizer": "ad_group customizer_attribute status",
    "ad_group_simulation": "ad_group_id type modification_method",
    "ad_parameter": "ad_group_criterion parameter_index insertion_text",
    "android_privacy_shared_key_google_ad_group": (
        "campaign_id android_privacy_interaction_type android_privacy_interaction_date"
    ),
    "android_privacy_shared_key_google_campaign": (
        "campaign_id android_privacy_interaction_type android_privacy_interaction_date"
    ),
    "android_privacy_shared_key_google_network_type": (
        "campaign_id android_privacy_interaction_type android_privacy_interaction_date"
    ),
    "app_top_combination_view": "ad_group_top_combinations",
    "applied_incentive": "coupon_code incentive_state redemption_date_time",
    "asset_group_top_combination_view": "asset_group_top_combinations",
    "asset_set_asset": "asset_set asset status",
    "batch_job": "id next_add_sequence_token status",
    "bidding_data_exclusion": "data_exclusion_id status name",
    "bidding_seasonality_adjustment": "seasonality_adjustment_id status name",
    "bidding_strategy_simulation": "bidding_strategy_id type modification_method",
    "billing_setup": "id status payments_account",
    "campaign_customizer": "campaign customizer_attribute status",
    "campaign_draft": "draft_id name status",
    "campaign_goal_config": "campaign goal goal_type",
    "campaign_group": "id name status",
    "campaign_simulation": "campaign_id type modification_method",
    "carrier_constant": "id name country_code",
    "conversion_custom_variable": "id name status",
    "conversion_goal_campaign_config": "campaign goal_config_level custom_conversion_goal",
    "conversion_value_rule": "id owner_customer status",
    "conversion_value_rule_set": "id conversion_value_rules status",
    "currency_constant": "code name symbol",
    "custom_audience": "id status name",
    "custom_conversion_goal": "id name status",
    "custom_interest": "id status name",
    "customer_asset_set": "asset_set customer status",
    "customer_client_link": "client_customer manager_link_id status",
    "customer_conversion_goal": "category origin biddable",
    "customer_customizer": "customizer_attribute status",
    "customer_manager_link": "manager_customer manager_link_id status",
    "customer_user_access": "user_id email_address access_role",
    "customer_user_access_invitation": "invitation_id access_role email_address",
    "customizer_attribute": "id name type",
    "data_link": "product_link_id type status",
    "detailed_demographic": "id name parent",
    "domain_category": "campaign category language_code",
    "experiment": "name type status",
    "experiment_arm": "experiment name control",
    "goal": "goal_id goal_type owner_customer",
    "hotel_reconciliation": "commission_id order_id status",
    "keyword_plan": "id name forecast_period",
    "keyword_plan_ad_group": "keyword_plan_campaign id name",
    "keyword_plan_ad_group_keyword": "keyword_plan_ad_group id text",
    "keyword_plan_campaign": "keyword_plan id name",
    "keyword_plan_campaign_keyword": "keyword_plan_campaign id text",
    "keyword_theme_constant": "country_code language_code display_name",
    "language_constant": "id code name",
    "life_event": "id name parent",
    "local_services_employee": "id status type",
    "local_services_lead_conversation": "id conversation_channel participant_type",
    "local_services_verification_artifact": "id creation_date_time status",
    "media_file": "id type name",
    "mobile_app_category_constant": "id name",
    "mobile_device_constant": "id name type",
    "offline_conversion_upload_client_summary": "client status total_event_count",
    "offline_conversion_upload_conversion_action_summary": "client conversion_action_id status",
    "offline_user_data_job": "id type status",
    "operating_system_version_constant": "id name os_major_version",
    "product_category_constant": "category_id product_category_constant_parent level",
    "product_link": "product_link_id type",
    "product_link_invitation": "product_link_invitation_id status type",
    "qualifying_question": "qualifying_question_id locale text",
    "recommendation": "type impact campaign_budget",
    "recommendation_subscription": "type create_date_time status",
    "remarketing_action": "id name tag_snippets",
    "smart_campaign_setting": "campaign advertising_language_code final_url",
    "third_party_app_analytics_link": "shareable_link_id",
    "topic_constant": "id topic_constant_parent path",
    "user_interest": "taxonomy_type user_interest_id name",
    "user_list_customer_type": "user_list customer_type_category",
    "you_tube_video_upload": "video_upload_id channel_id video_id",
}
STARTING_FIELDS = {
    **{name: f"{fields} {_METRICS}" for name, fields in _REPORTS.items()},
    **_REPORTS_WITH_OTHER_METRICS,
    **_REREADS,
}


def starting_query(resource: str) -> str:
    """Write a query that syncs as it is, and that the user can add fields to.

    >>> starting_query("campaign_group")
    'SELECT campaign_group.id, campaign_group.name, campaign_group.status FROM campaign_group'
    """
    fields = (word if "." in word else f"{resource}.{word}" for word in STARTING_FIELDS[resource].split())
    return f"SELECT {', '.join(fields)} FROM {resource}"
