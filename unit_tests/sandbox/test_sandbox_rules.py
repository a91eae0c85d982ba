"""The queries that Google refuses although its field metadata allows them."""

import pytest

from dev.sandbox import faults

WEEK = "segments.date BETWEEN '2026-09-07' AND '2026-09-13'"
INSIGHTS = f"SELECT segments.date, metrics.clicks FROM customer_search_term_insight WHERE {WEEK}"
ONE_INSIGHT = f"{INSIGHTS} AND customer_search_term_insight.id = 1"
BY_CAMPAIGN = f"metrics.clicks FROM campaign_search_term_insight WHERE {WEEK}"
ONE_CAMPAIGN = f"{BY_CAMPAIGN} AND campaign_search_term_insight.campaign_id = 1"
PRODUCTS = f"metrics.clicks FROM shopping_product WHERE {WEEK}"
URLS = f"metrics.clicks FROM final_url_expansion_asset_view WHERE {WEEK}"
CHANNEL = "AND campaign.id = 1 AND campaign.advertising_channel_type ="
CLICKS = "metrics.clicks FROM campaign WHERE"
TOO_OLD = "REQUESTED_DATE_GRANULARITY_NOT_SUPPORTED"
VERDICTS = {
    INSIGHTS: "REQUIRES_FILTER_BY_SINGLE_RESOURCE",
    INSIGHTS.replace("segments.date,", "segments.campaign,"): "REQUIRES_FILTER_BY_SINGLE_RESOURCE",
    INSIGHTS + " AND customer_search_term_insight.id IN (1, 2)": "REQUIRES_FILTER_BY_SINGLE_RESOURCE",
    ONE_INSIGHT: None,
    ONE_INSIGHT + " LIMIT 5": "LIMIT_NOT_ALLOWED_WITH_SEGMENTS",
    ONE_INSIGHT + " ORDER BY segments.date": "SORTING_NOT_ALLOWED_WITH_SEGMENTS",
    ONE_INSIGHT + " AND metrics.clicks > 0": "FILTERING_NOT_ALLOWED_WITH_SEGMENTS",
    ONE_INSIGHT.replace("clicks", "cost_micros"): "PROHIBITED_METRIC_IN_SELECT_OR_WHERE_CLAUSE",
    INSIGHTS.replace("segments.date,", "") + " AND metrics.clicks > 0 ORDER BY metrics.clicks LIMIT 5": None,
    f"SELECT {BY_CAMPAIGN}": "REQUIRES_FILTER_BY_SINGLE_RESOURCE",
    f"SELECT {ONE_CAMPAIGN}": None,
    f"SELECT segments.date, {ONE_CAMPAIGN}": "REQUIRES_FILTER_BY_SINGLE_RESOURCE",
    f"SELECT segments.date, {ONE_CAMPAIGN} AND campaign_search_term_insight.id = 1": None,
    f"SELECT {PRODUCTS}": None,
    f"SELECT segments.date, {PRODUCTS}": "UNSUPPORTED_DATE_SEGMENTATION",
    f"SELECT segments.month, {PRODUCTS}": "UNSUPPORTED_DATE_SEGMENTATION",
    f"SELECT campaign.id, {PRODUCTS}": "MISSING_CAMPAIGN_FILTER",
    f"SELECT ad_group.id, {PRODUCTS} AND shopping_product.campaign = 'x'": "MISSING_AD_GROUP_FILTER",
    f"SELECT {URLS}": "MISSING_REQUIRED_FILTER",
    f"SELECT {URLS} AND campaign.id IN (1, 2)": "REQUIRES_FILTER_BY_SINGLE_RESOURCE",
    f"SELECT {URLS} AND campaign.id = 1": "REQUIRES_ADVERTISING_CHANNEL_TYPE_FILTER",
    f"SELECT {URLS} {CHANNEL} VIDEO": "INVALID_ADVERTISING_CHANNEL_TYPE_IN_FILTER",
    f"SELECT asset_group.id, {URLS} {CHANNEL} SEARCH": "CANNOT_SELECT_ASSET_GROUP",
    f"SELECT ad_group.id, {URLS} {CHANNEL} PERFORMANCE_MAX": "CANNOT_SELECT_AD_GROUP",
    f"SELECT ad_group.id, {URLS} {CHANNEL} SEARCH": None,
    f"SELECT segments.recommendation_type, segments.date FROM campaign WHERE {WEEK}": (
        "PROHIBITED_FIELD_COMBINATION_IN_SELECT_CLAUSE"
    ),
    "SELECT segments.recommendation_type, metrics.optimization_score_uplift FROM campaign": None,
    f"SELECT segments.month, metrics.unique_users FROM campaign WHERE {WEEK}": (
        "PROHIBITED_SEGMENT_WITH_METRIC_IN_SELECT_OR_WHERE_CLAUSE"
    ),
    "SELECT segments.hour FROM keyword_view": "PROHIBITED_SEGMENT_IN_SELECT_OR_WHERE_CLAUSE",
    "SELECT segments.hour FROM ad_group_ad": "PROHIBITED_SEGMENT_IN_SELECT_OR_WHERE_CLAUSE",
    "SELECT metrics.clicks FROM performance_max_placement_view": "PROHIBITED_METRIC_IN_SELECT_OR_WHERE_CLAUSE",
    f"SELECT segments.month, {CLICKS} segments.month = '2026-09-02'": "MISALIGNED_DATE_FOR_FILTER",
    f"SELECT segments.quarter, {CLICKS} segments.quarter = '2026-08-01'": "MISALIGNED_DATE_FOR_FILTER",
    f"SELECT segments.week, {CLICKS} segments.date BETWEEN '2023-08-24' AND '2023-09-05'": None,
    f"SELECT segments.week, {CLICKS} segments.date BETWEEN '2023-08-01' AND '2023-08-31'": TOO_OLD,
    f"SELECT {CLICKS} segments.week BETWEEN '2021-02-01' AND '2021-02-22'": TOO_OLD,
    f"SELECT segments.month, {CLICKS} segments.date BETWEEN '2015-10-01' AND '2026-09-30'": None,
    f"SELECT segments.month, {CLICKS} segments.date BETWEEN '2015-10-01' AND '2026-09-24'": TOO_OLD,
    f"SELECT segments.month, {CLICKS} segments.date BETWEEN '2015-10-02' AND '2015-10-31'": TOO_OLD,
    f"SELECT segments.month, {CLICKS} segments.month = '2015-09-01'": TOO_OLD,
    f"SELECT segments.year, {CLICKS} segments.year = 2016": None,
    f"SELECT segments.year, {CLICKS} segments.year = 2015": TOO_OLD,
}


@pytest.mark.parametrize(("query", "expected"), VERDICTS.items())
def test_each_query_gets_googles_verdict(refusal, query, expected):
    family, code, _ = refusal(query) or (None, None, None)
    assert code == expected
    if code:
        faults.ads_error(family, code)  # raises unless Google's protos have this code in this family


def test_segmented_insights_have_no_summary_row(refusal):
    assert refusal(ONE_INSIGHT, searchSettings={"returnSummaryRow": True})[1] == "SUMMARY_ROW_NOT_ALLOWED_WITH_SEGMENTS"
