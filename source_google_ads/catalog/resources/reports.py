"""The main report streams: `*_performance` and `*_view` for Google's main resources, and ad_spend_daily.

A report carries ids, and only text that never changes. A campaign's name would go stale on days that are
no longer re-read, so names come from a join.
"""

from source_google_ads.catalog.gaql.query import DATE, Query
from source_google_ads.catalog.resources.resource import Kind, Resource, fields_of, select_attributes
from source_google_ads.common.periods import Period

STANDARD_METRICS = """
    impressions clicks cost_micros conversions conversions_value all_conversions all_conversions_value
    view_through_conversions interactions video_trueview_views ctr average_cpc average_cpm
    search_impression_share active_view_impressions active_view_measurable_impressions
    active_view_measurable_cost_micros active_view_measurability active_view_viewability active_view_cpm
    active_view_ctr
"""
# The metrics of a report by conversion action: by the day of the click, and by the day of the conversion.
CONVERSIONS = """
    conversions conversions_value all_conversions all_conversions_value view_through_conversions
    conversions_by_conversion_date conversions_value_by_conversion_date all_conversions_by_conversion_date
    all_conversions_value_by_conversion_date
"""
# Metrics that many resources lack, for `without`.
_SHARE = "search_impression_share"
_ACTIVE_VIEW = " ".join(metric for metric in STANDARD_METRICS.split() if metric.startswith("active_view"))
SHARE_AND_ACTIVE_VIEW = f"{_SHARE} {_ACTIVE_VIEW}"

# The fields that a report at each level starts with: the currency, and the ids down to that level.
CAMPAIGN = "customer.currency_code campaign.id"
AD_GROUP = f"{CAMPAIGN} ad_group.id"
CRITERION = f"{AD_GROUP} ad_group_criterion.criterion_id"


def report(
    name: str,
    fields: str,
    metrics: str = STANDARD_METRICS,
    without: str = "",
    source: str = "",
    period: Period = Period.DAY,
) -> Resource:
    """Describe a report stream. Its first column is the date. Lists are split at white space.

    fields: the ids, attributes and segments, in full. Each segment splits the rows further.
    metrics: the metrics, without the `metrics.` before them.
    without: those of `metrics` to leave out, since Google does not have them there.
    source: the resource in FROM, if the stream's name does not give it.
    """
    kept_metrics = " ".join(metric for metric in metrics.split() if metric not in without.split())
    query = Query(
        fields=(DATE, *fields.split(), *fields_of("metrics", kept_metrics)), resource=source or _source_of(name)
    )
    return Resource(name=name, kind=Kind.REPORT, query=query, period=period)


def _source_of(report_name: str) -> str:
    """Give the resource that a report is named after.

    >>> _source_of("keyword_view"), _source_of("ad_group_performance")
    ('keyword_view', 'ad_group')
    """
    if report_name.endswith(("_view", "_insight")):
        return report_name
    return report_name.rpartition("_")[0]


_CLICK_VIEW = report(
    "click_view",
    f"""
    {AD_GROUP} click_view.gclid click_view.ad_group_ad click_view.keyword click_view.keyword_info.text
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
    report("customer_performance", "customer.currency_code segments.device"),
    report("campaign_performance", f"{CAMPAIGN} segments.device"),
    report("ad_group_performance", f"{AD_GROUP} segments.device"),
    report("ad_group_ad_performance", f"{AD_GROUP} ad_group_ad.ad.id segments.device", without=_SHARE),
    report(
        "asset_group_performance",
        f"{CAMPAIGN} asset_group.id segments.device",
        without=f"video_trueview_views average_cpm {SHARE_AND_ACTIVE_VIEW}",
    ),
    # The action's name is a segment too, so selecting it would change a row's id on a rename.
    report(
        "campaign_conversions",
        f"{CAMPAIGN} segments.conversion_action",
        metrics=CONVERSIONS,
    ),
    report(
        "geographic_view",
        f"{CAMPAIGN} geographic_view.country_criterion_id geographic_view.location_type",
        without=SHARE_AND_ACTIVE_VIEW,
    ),
    report(
        "user_location_view",
        f"{CAMPAIGN} user_location_view.country_criterion_id user_location_view.targeting_location",
        without=SHARE_AND_ACTIVE_VIEW,
    ),
    report(
        "landing_page_view",
        f"{CAMPAIGN} landing_page_view.unexpanded_final_url",
        without=f"view_through_conversions {_SHARE}",
    ),
    report(
        "shopping_performance_view",
        f"{CAMPAIGN} segments.product_merchant_id segments.product_item_id segments.product_title",
        without=f"view_through_conversions interactions video_trueview_views average_cpm {SHARE_AND_ACTIVE_VIEW}",
    ),
    report("keyword_view", f"{CRITERION} ad_group_criterion.keyword.text ad_group_criterion.keyword.match_type"),
    report("search_term_view", f"{AD_GROUP} search_term_view.search_term", without=SHARE_AND_ACTIVE_VIEW),
    report(
        "campaign_search_term_view",
        f"{CAMPAIGN} campaign_search_term_view.search_term",
        without=SHARE_AND_ACTIVE_VIEW,
    ),
    report("age_range_view", f"{CRITERION} ad_group_criterion.age_range.type", without=_SHARE),
    report("gender_view", f"{CRITERION} ad_group_criterion.gender.type"),
    report(
        "ad_group_audience_view",
        f"""
        {CRITERION} ad_group_criterion.type ad_group_criterion.user_list.user_list
        ad_group_criterion.user_interest.user_interest_category
        """,
        without=_SHARE,
    ),
    report(
        "campaign_audience_view",
        f"""
        {CAMPAIGN} campaign_criterion.criterion_id campaign_criterion.type
        campaign_criterion.user_list.user_list campaign_criterion.user_interest.user_interest_category
        """,
        without=_SHARE,
    ),
    report("display_keyword_view", f"{CRITERION} ad_group_criterion.keyword.text", without=_SHARE),
    report(
        "group_placement_view",
        f"""
        {AD_GROUP} group_placement_view.placement group_placement_view.placement_type
        group_placement_view.display_name group_placement_view.target_url
        """,
        without=_SHARE,
    ),
    report(
        "customer_search_term_insight",
        "customer_search_term_insight.id customer_search_term_insight.category_label",
        metrics="impressions clicks conversions conversions_value ctr",
        period=Period.MONTH,
    ),
    _CLICK_VIEW,
)

_SPEND_METRICS = fields_of("metrics", "cost_micros impressions clicks conversions conversions_value")
# Each ad's spend. The companion gives each campaign's, from which records/spend.py works out what was outside any ad.
AD_SPEND_DAILY = Resource(
    name="ad_spend_daily",
    kind=Kind.REPORT,
    query=Query((DATE, "campaign.id", "ad_group.id", "ad_group_ad.ad.id", *_SPEND_METRICS), "ad_group_ad"),
    day_column="stat_date",
    companions=(Query((DATE, "campaign.id", *_SPEND_METRICS), "campaign"),),
    daily_queries=1,
)
# These two are not streams. They give ad_spend_daily its attribution_setting.
CONVERSIONS_BY_ACTION = Query(("segments.conversion_action", "metrics.conversions"), "customer")
COUNTED_ACTIONS = select_attributes(
    "conversion_action",
    """
    status include_in_conversions_metric primary_for_goal attribution_model_settings.attribution_model
    click_through_lookback_window_days view_through_lookback_window_days
    """,
)
