"""The entity streams: campaigns, budgets, ad groups, ads, criteria, shared sets, assets and the links between them.

Only a resource whose edits Google's change feed, `change_status`, lists belongs here. Others go in rereads.py.
An entity carries its parents' ids, and of their settings only what it inherits.
"""

import re

from source_google_ads.catalog.gaql.query import resource_of
from source_google_ads.catalog.resources.resource import STREAMS_OF_MANAGERS, Kind, Resource, select_attributes

# The entities whose settings others inherit.
PARENTS = ("campaign", "ad_group")
# When one of these parents is created, Google creates such an entity for each device, and the feed does not list them.
_CREATED_WITH = {"campaign_criterion": "campaign", "ad_group_bid_modifier": "ad_group"}
# The fields whose values depend on a parent's settings.
_INHERITED = re.compile(r"\w+\.(effective_|primary_status)")

# Attributes that several entities share.
_URL_OPTIONS = "tracking_url_template final_url_suffix url_custom_parameters"
_ASSET_LINK = "asset field_type source status primary_status primary_status_reasons primary_status_details"
_CRITERION = """
    criterion_id display_name type status negative bid_modifier keyword.text keyword.match_type age_range.type
    gender.type income_range.type parental_status.type location.geo_target_constant language.language_constant
    placement.url topic.path topic.topic_constant user_interest.user_interest_category user_list.user_list
    combined_audience.combined_audience custom_audience.custom_audience brand_list.shared_set
    mobile_application.app_id mobile_application.name mobile_app_category.mobile_app_category_constant
    youtube_channel.channel_id youtube_video.video_id webpage.criterion_name webpage.conditions
"""


def _entity(name: str, name_parts: str, attributes: str, joins: str = "") -> Resource:
    """Describe the entity stream for Google's resource `name`. The other arguments are lists, split at white space.

    name_parts: the fields that the end of its resource name encodes, in order.
    attributes: its own fields, without the `name.` before them.
    joins: the ids of other resources, in full.
    """
    return Resource(
        name=name,
        kind=Kind.ENTITY,
        query=select_attributes(name, attributes, joins),
        name_parts=tuple(name_parts.split()),
        includes_managers=name in STREAMS_OF_MANAGERS,
    )


ENTITIES = (
    _entity(
        "campaign",
        name_parts="campaign.id",
        attributes=f"""
        id name status serving_status primary_status primary_status_reasons advertising_channel_type
        advertising_channel_sub_type start_date_time end_date_time campaign_budget campaign_group labels
        base_campaign experiment_type payment_mode optimization_score ad_serving_optimization_status
        keyword_match_type bidding_strategy bidding_strategy_type bidding_strategy_system_status
        accessible_bidding_strategy manual_cpc.enhanced_cpc_enabled commission.commission_rate_micros
        maximize_conversions.target_cpa_micros maximize_conversion_value.target_roas
        percent_cpc.cpc_bid_ceiling_micros target_cpa.target_cpa_micros target_cpa.cpc_bid_ceiling_micros
        target_cpa.cpc_bid_floor_micros target_roas.target_roas target_roas.cpc_bid_ceiling_micros
        target_roas.cpc_bid_floor_micros target_spend.cpc_bid_ceiling_micros
        target_impression_share.location target_impression_share.location_fraction_micros
        target_impression_share.cpc_bid_ceiling_micros network_settings.target_google_search
        network_settings.target_search_network network_settings.target_content_network
        network_settings.target_partner_search_network network_settings.target_youtube
        geo_target_type_setting.positive_geo_target_type geo_target_type_setting.negative_geo_target_type
        targeting_setting.target_restrictions frequency_caps selective_optimization.conversion_actions
        optimization_goal_setting.optimization_goal_types ai_max_setting.enable_ai_max
        asset_automation_settings brand_guidelines_enabled app_campaign_setting.app_id
        app_campaign_setting.app_store app_campaign_setting.bidding_strategy_goal_type
        dynamic_search_ads_setting.domain_name dynamic_search_ads_setting.language_code
        shopping_setting.merchant_id shopping_setting.feed_label shopping_setting.campaign_priority
        shopping_setting.enable_local contains_eu_political_advertising {_URL_OPTIONS}
        """,
        joins="campaign_budget.id",
    ),
    _entity(
        "campaign_budget",
        name_parts="campaign_budget.id",
        attributes="""
        id name status type amount_micros total_amount_micros period delivery_method explicitly_shared
        reference_count aligned_bidding_strategy_id has_recommended_budget recommended_budget_amount_micros
        """,
    ),
    _entity(
        "campaign_criterion",
        name_parts="campaign.id campaign_criterion.criterion_id",
        attributes=f"""
        campaign {_CRITERION} device.type content_label.type ip_block.ip_address carrier.carrier_constant
        ad_schedule.day_of_week ad_schedule.start_hour ad_schedule.start_minute ad_schedule.end_hour
        ad_schedule.end_minute proximity.radius proximity.radius_units proximity.address.city_name
        proximity.address.postal_code proximity.address.country_code
        proximity.geo_point.latitude_in_micro_degrees proximity.geo_point.longitude_in_micro_degrees
        """,
        joins="campaign.id",
    ),
    _entity(
        "ad_group",
        name_parts="ad_group.id",
        attributes=f"""
        id name campaign status primary_status primary_status_reasons type labels base_ad_group
        ad_rotation_mode cpc_bid_micros cpm_bid_micros cpv_bid_micros percent_cpc_bid_micros
        target_cpa_micros target_cpm_micros target_roas effective_cpc_bid_micros effective_target_cpa_micros
        effective_target_cpa_source effective_target_roas effective_target_roas_source
        display_custom_bid_dimension optimized_targeting_enabled targeting_setting.target_restrictions
        {_URL_OPTIONS}
        """,
        joins="campaign.id",
    ),
    _entity(
        "ad_group_ad",
        name_parts="ad_group.id ad_group_ad.ad.id",
        attributes="""
        ad_group status primary_status primary_status_reasons ad_strength labels start_date_time
        end_date_time policy_summary.approval_status policy_summary.review_status
        policy_summary.policy_topic_entries ad.id ad.name ad.type ad.added_by_google_ads ad.device_preference
        ad.display_url ad.final_urls ad.final_mobile_urls ad.final_url_suffix ad.tracking_url_template
        ad.url_custom_parameters ad.responsive_search_ad.headlines ad.responsive_search_ad.descriptions
        ad.responsive_search_ad.path1 ad.responsive_search_ad.path2 ad.expanded_text_ad.headline_part1
        ad.expanded_text_ad.headline_part2 ad.expanded_text_ad.headline_part3 ad.expanded_text_ad.description
        ad.expanded_text_ad.description2 ad.expanded_text_ad.path1 ad.expanded_text_ad.path2
        ad.expanded_dynamic_search_ad.description ad.expanded_dynamic_search_ad.description2
        ad.text_ad.headline ad.text_ad.description1 ad.text_ad.description2
        ad.responsive_display_ad.headlines ad.responsive_display_ad.long_headline
        ad.responsive_display_ad.descriptions ad.responsive_display_ad.business_name
        ad.responsive_display_ad.call_to_action_text ad.responsive_display_ad.marketing_images
        ad.image_ad.name ad.image_ad.image_url ad.image_ad.pixel_width ad.image_ad.pixel_height
        ad.video_ad.video.asset ad.video_responsive_ad.headlines ad.video_responsive_ad.long_headlines
        ad.video_responsive_ad.descriptions ad.video_responsive_ad.videos ad.app_ad.headlines
        ad.app_ad.descriptions ad.smart_campaign_ad.headlines ad.smart_campaign_ad.descriptions
        ad.demand_gen_multi_asset_ad.headlines ad.demand_gen_multi_asset_ad.descriptions
        ad.demand_gen_video_responsive_ad.headlines ad.demand_gen_video_responsive_ad.descriptions
        ad.demand_gen_carousel_ad.headline ad.demand_gen_carousel_ad.description
        """,
        joins="campaign.id ad_group.id",
    ),
    _entity(
        "ad_group_criterion",
        name_parts="ad_group.id ad_group_criterion.criterion_id",
        attributes=f"""
        ad_group {_CRITERION} primary_status primary_status_reasons system_serving_status approval_status
        disapproval_reasons labels cpc_bid_micros cpm_bid_micros cpv_bid_micros effective_cpc_bid_micros
        effective_cpc_bid_source effective_cpm_bid_micros quality_info.quality_score
        quality_info.creative_quality_score quality_info.post_click_quality_score
        quality_info.search_predicted_ctr position_estimates.first_page_cpc_micros
        position_estimates.top_of_page_cpc_micros position_estimates.first_position_cpc_micros
        audience.audience listing_group.type listing_group.parent_ad_group_criterion listing_group.path
        final_urls final_mobile_urls {_URL_OPTIONS}
        """,
        joins="campaign.id ad_group.id",
    ),
    _entity(
        "ad_group_bid_modifier",
        name_parts="ad_group.id ad_group_bid_modifier.criterion_id",
        attributes="ad_group criterion_id bid_modifier bid_modifier_source base_ad_group device.type",
        joins="campaign.id ad_group.id",
    ),
    _entity("shared_set", name_parts="shared_set.id", attributes="id name type status member_count reference_count"),
    _entity(
        "campaign_shared_set",
        name_parts="campaign.id shared_set.id",
        attributes="campaign shared_set status",
        joins="campaign.id shared_set.id",
    ),
    _entity(
        "asset",
        name_parts="asset.id",
        attributes=f"""
        id name type source final_urls final_mobile_urls {_URL_OPTIONS} policy_summary.approval_status
        policy_summary.review_status text_asset.text image_asset.full_size.url image_asset.mime_type
        image_asset.full_size.width_pixels image_asset.full_size.height_pixels image_asset.file_size
        youtube_video_asset.youtube_video_id youtube_video_asset.youtube_video_title
        sitelink_asset.link_text sitelink_asset.description1 sitelink_asset.description2
        sitelink_asset.start_date sitelink_asset.end_date callout_asset.callout_text callout_asset.start_date
        callout_asset.end_date structured_snippet_asset.header structured_snippet_asset.values
        call_asset.country_code call_asset.phone_number call_to_action_asset.call_to_action
        promotion_asset.promotion_target promotion_asset.promotion_code promotion_asset.percent_off
        promotion_asset.money_amount_off.amount_micros promotion_asset.money_amount_off.currency_code
        promotion_asset.start_date promotion_asset.end_date price_asset.type price_asset.price_offerings
        lead_form_asset.business_name lead_form_asset.headline lead_form_asset.description
        mobile_app_asset.app_id mobile_app_asset.app_store mobile_app_asset.link_text location_asset.place_id
        page_feed_asset.page_url
        """,
    ),
    # Campaigns and ad groups split the rows of asset links, so the links name their parents instead.
    _entity(
        "customer_asset", name_parts="asset.id customer_asset.field_type", attributes=_ASSET_LINK, joins="asset.id"
    ),
    _entity(
        "campaign_asset",
        name_parts="campaign.id asset.id campaign_asset.field_type",
        attributes=f"campaign {_ASSET_LINK}",
        joins="asset.id",
    ),
    _entity(
        "ad_group_asset",
        name_parts="ad_group.id asset.id ad_group_asset.field_type",
        attributes=f"ad_group {_ASSET_LINK}",
        joins="asset.id",
    ),
    _entity(
        "asset_group",
        name_parts="asset_group.id",
        attributes=f"""
        id name campaign status primary_status primary_status_reasons ad_strength final_urls
        final_mobile_urls path1 path2 {_URL_OPTIONS}
        """,
        joins="campaign.id",
    ),
    _entity(
        "asset_set",
        name_parts="asset_set.id",
        attributes="""
        id name type status merchant_center_feed.merchant_id merchant_center_feed.feed_label
        location_set.location_ownership_type location_group_parent_asset_set_id
        """,
    ),
    _entity(
        "campaign_asset_set",
        name_parts="campaign.id asset_set.id",
        attributes="campaign asset_set status",
        joins="campaign.id asset_set.id",
    ),
    _entity("combined_audience", name_parts="combined_audience.id", attributes="id name description status"),
)


def parents_of(resource: Resource) -> list[str]:
    """Name the entities whose edits change a stream's rows, broadest first. The feed lists only the one edited.

    >>> [parents_of(entity) for entity in ENTITIES if entity.name in ("campaign_criterion", "ad_group_criterion")]
    [['campaign'], ['campaign', 'ad_group']]
    """
    entity_type = resource.query.resource
    parents = inherits_from(resource)
    if entity_type in _CREATED_WITH:
        parents.add(_CREATED_WITH[entity_type])
    parents.discard(entity_type)
    return [entity.name for entity in ENTITIES if entity.name in parents]


def inherits_from(resource: Resource) -> set[str]:
    """Name the resources that a stream's rows take values from."""
    fields = resource.query.fields
    parents = {resource_of(field) for field in resource.extra_fields}
    if any(_INHERITED.match(field) for field in fields):
        parents.update(name for name in PARENTS if f"{name}.id" in fields)
    if "ad_group_bid_modifier.bid_modifier_source" in fields:
        parents.add("campaign_criterion")
    return parents
