"""The resources with daily metrics.

A report carries ids, and only such text as never changes. A campaign's name would go stale on days that are
no longer re-read, so names come from a join.
"""

from dataclasses import replace

from source_google_ads.gaql.query import DATE, Query
from source_google_ads.resources.resource import Kind, Resource, attributes_of, own

STANDARD_METRICS = """
    impressions clicks cost_micros conversions conversions_value all_conversions all_conversions_value
    view_through_conversions interactions video_trueview_views ctr average_cpc average_cpm
    search_impression_share active_view_impressions active_view_measurable_impressions
    active_view_measurable_cost_micros active_view_measurability active_view_viewability active_view_cpm
    active_view_ctr
"""
_SHARE = "search_impression_share"
_SHARE_AND_ACTIVE_VIEW = " ".join([_SHARE, *(m for m in STANDARD_METRICS.split() if m.startswith("active_view"))])

_CAMPAIGN = "customer.currency_code campaign.id"
_AD_GROUP = f"{_CAMPAIGN} ad_group.id"
_CRITERION = f"{_AD_GROUP} ad_group_criterion.criterion_id"


def _report(name: str, fields: str, metrics: str = STANDARD_METRICS, without: str = "") -> Resource:
    source = name if name.endswith(("_view", "_insight")) else name.rpartition("_")[0]
    chosen = " ".join(metric for metric in metrics.split() if metric not in without.split())
    return Resource(name, Kind.REPORT, Query((DATE, *fields.split(), *own("metrics", chosen)), source))


_CLICK_VIEW = _report(
    "click_view",
    f"""
    {_AD_GROUP} click_view.gclid click_view.ad_group_ad click_view.keyword click_view.keyword_info.text
    click_view.keyword_info.match_type click_view.user_list click_view.page_number
    click_view.campaign_location_target click_view.location_of_presence.country
    click_view.location_of_presence.region click_view.location_of_presence.city
    click_view.location_of_presence.most_specific click_view.area_of_interest.country
    click_view.area_of_interest.region click_view.area_of_interest.city
    click_view.area_of_interest.most_specific
    """,
    metrics="clicks",
)

REPORTS = (
    _report("customer_performance", "customer.currency_code segments.device"),
    _report("campaign_performance", f"{_CAMPAIGN} segments.device"),
    _report("ad_group_performance", f"{_AD_GROUP} segments.device"),
    _report("ad_group_ad_performance", f"{_AD_GROUP} ad_group_ad.ad.id segments.device", without=_SHARE),
    _report(
        "asset_group_performance",
        f"{_CAMPAIGN} asset_group.id segments.device",
        without=f"video_trueview_views average_cpm {_SHARE_AND_ACTIVE_VIEW}",
    ),
    # The action's name is a segment too, so selecting it would change a row's id on a rename.
    _report(
        "campaign_conversions",
        f"{_CAMPAIGN} segments.conversion_action",
        metrics="conversions conversions_value all_conversions all_conversions_value view_through_conversions",
    ),
    _report(
        "geographic_view",
        f"{_CAMPAIGN} geographic_view.country_criterion_id geographic_view.location_type",
        without=_SHARE_AND_ACTIVE_VIEW,
    ),
    _report(
        "user_location_view",
        f"{_CAMPAIGN} user_location_view.country_criterion_id user_location_view.targeting_location",
        without=_SHARE_AND_ACTIVE_VIEW,
    ),
    _report(
        "landing_page_view",
        f"{_CAMPAIGN} landing_page_view.unexpanded_final_url",
        without=f"view_through_conversions {_SHARE}",
    ),
    _report(
        "shopping_performance_view",
        f"{_CAMPAIGN} segments.product_merchant_id segments.product_item_id segments.product_title",
        without=f"view_through_conversions interactions video_trueview_views average_cpm {_SHARE_AND_ACTIVE_VIEW}",
    ),
    _report("keyword_view", f"{_CRITERION} ad_group_criterion.keyword.text ad_group_criterion.keyword.match_type"),
    _report("search_term_view", f"{_AD_GROUP} search_term_view.search_term", without=_SHARE_AND_ACTIVE_VIEW),
    _report(
        "campaign_search_term_view",
        f"{_CAMPAIGN} campaign_search_term_view.search_term",
        without=_SHARE_AND_ACTIVE_VIEW,
    ),
    _report("age_range_view", f"{_CRITERION} ad_group_criterion.age_range.type", without=_SHARE),
    _report("gender_view", f"{_CRITERION} ad_group_criterion.gender.type"),
    _report(
        "ad_group_audience_view",
        f"""
        {_CRITERION} ad_group_criterion.type ad_group_criterion.user_list.user_list
        ad_group_criterion.user_interest.user_interest_category
        """,
        without=_SHARE,
    ),
    _report(
        "campaign_audience_view",
        f"""
        {_CAMPAIGN} campaign_criterion.criterion_id campaign_criterion.type
        campaign_criterion.user_list.user_list campaign_criterion.user_interest.user_interest_category
        """,
        without=_SHARE,
    ),
    _report("display_keyword_view", f"{_CRITERION} ad_group_criterion.keyword.text", without=_SHARE),
    _report(
        "group_placement_view",
        f"""
        {_AD_GROUP} group_placement_view.placement group_placement_view.placement_type
        group_placement_view.display_name group_placement_view.target_url
        """,
        without=_SHARE,
    ),
    _report(
        "customer_search_term_insight",
        "customer_search_term_insight.id customer_search_term_insight.category_label",
        metrics="impressions clicks conversions conversions_value ctr",
    ),
    replace(_CLICK_VIEW, default_days=89, kept_days=89, lookback_days=2, one_day_per_query=True),
)

_SPEND_METRICS = own("metrics", "cost_micros impressions clicks conversions conversions_value")
AD_SPEND_DAILY = Resource(
    "ad_spend_daily",
    Kind.REPORT,
    Query((DATE, "campaign.id", "ad_group.id", "ad_group_ad.ad.id", *_SPEND_METRICS), "ad_group_ad"),
)
CAMPAIGN_SPEND = Query((DATE, "campaign.id", *_SPEND_METRICS), "campaign")
COUNTED_ACTIONS = attributes_of(
    "conversion_action",
    """
    status include_in_conversions_metric primary_for_goal attribution_model_settings.attribution_model
    click_through_lookback_window_days view_through_lookback_window_days
    """,
)
