"""Any query that people paste works, or is told what does."""

import re
from datetime import date

import pytest

from dev.harness import Connection, facts
from dev.sandbox import seed_account
from unit_tests.catalog.queries.helpers import Q, all_served, connect


@pytest.mark.parametrize(
    ("condition", "first", "last"),
    [
        ("segments.date DURING LAST_7_DAYS", "2026-09-17", None),
        ("segments.date during 'last_month'", "2026-08-01", None),
        ("segments.date DURING THIS_WEEK_SUN_TODAY", "2026-09-20", None),
        ("segments.date DURING LAST_BUSINESS_WEEK", "2026-09-14", None),
        ("segments.date DURING YESTERDAY", "2026-09-23", None),
        ("segments.date BETWEEN '2026-04-01' AND \"20260430\"", "2026-04-01", "2026-04-30"),
        ("segments.date > '2026-05-03' AND segments.date < '2026-05-11'", "2026-05-04", "2026-05-10"),
        ("segments.date = 20260601", "2026-06-01", "2026-06-01"),
        ("segments.month = '2026-06-01'", "2026-06-01", "2026-06-30"),
        ("segments.week >= '2026-09-07'", "2026-09-07", None),
        ("segments.quarter IN ('2026-04-01') AND segments.year = 2026", "2026-04-01", "2026-06-30"),
    ],
)
def test_a_date_filter_becomes_the_streams_range_which_then_grows(google, condition, first, last):
    account = seed_account(google.add_account(1112223333), days=200, full=False, active=True)
    connection = connect(
        google, account, f"SELECT metrics.cost_micros FROM campaign WHERE {condition} ORDER BY metrics.clicks DESC"
    )
    output = connection.sync()
    assert "by its date filter" in output.warnings and "ORDER BY is dropped" in output.warnings
    connection.sync(days=40)
    bounds = {"first": date.fromisoformat(first), "last": last and date.fromisoformat(last)}
    assert connection.warehouse.totals(Q) == facts(account, **bounds)


@pytest.mark.parametrize(
    ("condition", "period", "days"),
    [
        ("segments.date IN ('2026-09-01', '2026-09-05')", "day", {"09-01", "09-05"}),
        ("segments.month IN ('2026-06-01', '2026-08-01')", "month", {"06-01", "08-01"}),
        ("segments.month >= '2026-07-01' AND segments.month != '2026-08-01'", "month", {"07-01", "09-01"}),
        ("segments.date IN ('2026-09-01', '2026-09-16')", "week", {"08-31", "09-14"}),
    ],
)
def test_a_list_of_dates_keeps_its_gaps(google, account, condition, period, days):
    connection = connect(google, account, f"SELECT metrics.clicks FROM campaign WHERE {condition}", period=period)
    assert connection.check().connection_status["status"] == "SUCCEEDED"
    assert {row["segments_date"][5:] for row in connection.sync().records()} == days


@pytest.mark.parametrize("fields", ["click_view.gclid, ad_group.id", "click_view.gclid, segments.date, metrics.clicks"])
def test_click_view_is_an_incremental_report(google, full, fields):
    connection = connect(google, full, f"SELECT {fields} FROM click_view WHERE segments.date DURING LAST_7_DAYS")
    output = connection.sync()
    assert [request.days for request in output.queries("click_view")] == [1] * 8
    assert len(output.records()) == len(
        Connection(google, full, ["click_view"], start_date="2026-09-17").sync().records()
    )
    quiet = connection.sync(hours=1)
    assert (quiet.operations, quiet.records()) == (3, [])


@pytest.mark.parametrize(
    "query",
    [
        "SELECT campaign.id, metrics.cost, metrics.video_views, clicks FROM campaign ORDER BY metrics.cost LIMIT 5",
        "SELECT ad_group_criterion.id, metrics.average_position, metrics.conversion_value FROM keyword_view",
        "SELECT campaign.nmae, metrics.cpc FROM campaigns WHERE campaign.status = 'ENABLE' PARAMETERS a=true",
        "SELECT metrics.clicks FROM campaign WHERE segments.device = 'MOBILE' AND segments.date DURING LAST_7_DAYS",
        "SELECT asset.id, asset_group_asset.performance_label FROM asset_group_asset",
        "SELECT ad.id, ad_group_ad.approval_status, metrics.average_cpa FROM ad_group_ad WHERE metrics.ctr > .001",
        "SELECT ad_group_ad.ad.responsive_search_ad.headlines.text, ad_group_ad.final_urls FROM ad_group_ad",
        "SELECT campaign.id FROM campaign WHERE campaign.advertising_channel_type != 'DISCOVERY'",
    ],
)
def test_a_refused_query_gets_a_corrected_one_that_works(google, google_fields, full, query):
    message = connect(google, full, query).check().connection_status["message"]
    output = connect(google, full, re.search("this query works: (.*)", message)[1], {"start_date": "2026-09-20"}).sync()
    assert output.records() and all_served(output)


def test_all_problems_come_in_one_round_and_no_unrelated_name_is_offered(google, google_fields, account):
    query = "SELECT metrics.average_position, metrics.margin_total, metrics.average_cpx FROM campaign "
    query += "WHERE segments.date DURING LAST_90_DAYS LIMIT 5"
    message = connect(google, account, query).check().connection_status["message"]
    assert all(
        said in message
        for said in ("LIMIT", "LAST_90_DAYS", "top_impression_percentage", "'metrics.margin_total' is unknown. Look")
    )
    assert "Did you mean" not in message


@pytest.mark.parametrize(
    ("entry", "advice", "followed"),
    [
        (
            {"query": "SELECT metrics.results_conversions_purchase FROM campaign"},
            "Set as_written",
            {"as_written": True},
        ),
        (
            {"query": "SELECT metrics.unique_users FROM campaign", "period": "year"},
            "Set period to month",
            {"period": "month"},
        ),
        ({"query": "SELECT campaign.id FROM campaign", "period": "Monthly"}, "Remove period", {"period": None}),
        ({"query": "SELECT metrics.clicks FROM click_view", "period": "week"}, "Remove period", {"period": None}),
        (
            {"query": "SELECT metrics.clicks FROM campaign WHERE segments.date DURING LAST_90_DAYS"},
            "segments.date >= '2026-01-01'",
            {"query": "SELECT metrics.clicks FROM campaign WHERE segments.date >= '2026-01-01'"},
        ),
        (
            {"query": "SELECT campaign.name, ad_group.name FROM campaign"},
            "FROM ad_group",
            {"query": "SELECT campaign.name, ad_group.name FROM ad_group"},
        ),
        (
            {"query": "SELECT campaign.id, segments.date FROM campaign"},
            "Add a metric",
            {"query": "SELECT campaign.id, segments.date, metrics.clicks FROM campaign"},
        ),
        (
            {"query": "SELECT segments.date, metrics.clicks FROM campaign", "as_written": True},
            "DURING LAST_30_DAYS",
            {"query": "SELECT segments.date, metrics.clicks FROM campaign WHERE segments.date DURING LAST_30_DAYS"},
        ),
    ],
)
def test_each_piece_of_advice_works_when_followed(google, google_fields, full, entry, advice, followed):
    status = connect(google, full, **entry).check().connection_status
    assert status["status"] == "FAILED" and advice in status["message"] and "no segments.date" not in status["message"]
    output = connect(google, full, settings={"start_date": "2026-09-22"}, **entry | followed).sync()
    assert output.records() and all_served(output)


def test_a_metric_that_has_no_days_makes_a_re_read(google, account):
    output = connect(google, account, "SELECT customer.id, metrics.optimization_score_url FROM customer").sync()
    assert [row["id"] for row in output.records()] == [f"customers/{account.id}"]
