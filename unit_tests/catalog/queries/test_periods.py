"""Reports by week, month, quarter and year, and what Google serves only piece by piece."""

import re
from collections import Counter
from datetime import date, timedelta

import pytest

from dev.harness import DELETED_AT, Connection, facts
from dev.sandbox import seed_account
from unit_tests.catalog.queries.helpers import Q, all_served, connect


@pytest.mark.parametrize(
    ("period", "first_of"),
    [
        ("week", lambda day: day - timedelta(day.weekday())),
        ("month", lambda day: day.replace(day=1)),
        ("quarter", lambda day: day.replace(month=(day.month - 1) // 3 * 3 + 1, day=1)),
        ("year", lambda day: day.replace(month=1, day=1)),
    ],
)
@pytest.mark.parametrize("source", ["campaign", "campaign_budget"])
def test_a_period_is_read_whole_restated_and_deleted_like_a_day(google, period, first_of, source):
    account = seed_account(google.add_account(1112223333), days=200, full=False, active=True)
    connection = connect(
        google, account, f"SELECT metrics.cost_micros FROM {source}", {"start_date": "2026-05-13"}, period=period
    )

    def expected():
        sums = Counter()
        for day, totals in account.totals(first_of(date(2026, 5, 13))).items():
            sums[account.id, str(first_of(day))] += totals.cost_micros
        return +sums

    assert all_served(connection.sync()) and connection.warehouse.totals(Q) == expected()
    assert not connection.sync(hours=1).records()
    account.restate(account.facts(account.today() - timedelta(29))[0], cost_micros=1)
    assert len(connection.sync(hours=1).records()) == 1
    account.restate(account.facts(account.today() - timedelta(120))[0], cost_micros=1)
    connection.sync(days=12)
    assert connection.warehouse.totals(Q) == expected()

    current = first_of(account.today())
    account.drop(
        *(
            fact
            for offset in range((account.today() - current).days + 1)
            for fact in account.facts(current + timedelta(offset))
        )
    )
    (row,) = connection.sync(hours=1).records()
    assert row["segments_date"] == str(current) and (source != "campaign" or row[DELETED_AT])
    assert connection.warehouse.totals(Q) == expected()


def test_months_go_back_eleven_years(google):
    account = google.add_account(1112223333)
    for day in (date(2015, 9, 30), date(2015, 10, 1), date(2023, 8, 2)):
        account.add_fact(day, cost_micros=5, impressions=1)
    connection = connect(
        google, account, "SELECT metrics.cost_micros FROM campaign", {"start_date": "2010-01-01"}, period="month"
    )
    assert all_served(connection.sync())
    assert connection.warehouse.totals(Q) == {(account.id, "2015-10-01"): 5, (account.id, "2023-08-01"): 5}


@pytest.mark.parametrize(
    ("stream", "metric", "key"),
    [
        ("campaign_monthly_performance", "search_impression_share", "searchImpressionShare"),
        ("campaign_monthly_reach", "unique_users", "uniqueUsers"),
    ],
)
def test_monthly_shares_and_reach_are_googles_own(google, full, stream, metric, key):
    rows = Connection(google, full, [stream], start_date="2026-08-15").sync().records()
    served = google.rows(
        full,
        f"SELECT campaign.id, metrics.{metric} FROM campaign WHERE segments.date BETWEEN '2026-08-01' AND '2026-08-31'",
    )
    expected = {
        int(row["campaign"]["id"]): float(row["metrics"][key]) for row in served if key in row.get("metrics", {})
    }
    assert (
        expected
        and {
            row["campaign_id"]: row[f"metrics_{metric}"]
            for row in rows
            if row["segments_date"] == "2026-08-01" and row[f"metrics_{metric}"] is not None
        }
        == expected
    )


def test_daily_reach_is_never_asked_for_over_92_days(google):
    account = seed_account(google.add_account(1112223333), days=200)
    output = connect(google, account, "SELECT campaign.id, metrics.unique_users FROM campaign").sync()
    assert max(request.days for request in output.queries("campaign")) == 92 and "cannot be summed" in output.warnings
    assert len({row["segments_date"] for row in output.records() if row["metrics_unique_users"]}) == 200


@pytest.mark.parametrize(
    ("query", "period"),
    [
        ("SELECT shopping_product.item_id, metrics.clicks FROM shopping_product", "day"),
        (
            "SELECT campaign_search_term_insight.category_label, metrics.clicks FROM campaign_search_term_insight",
            "month",
        ),
        ("SELECT segments.search_term, metrics.clicks FROM campaign_search_term_insight", "month"),
        ("SELECT segments.search_subcategory, metrics.clicks FROM customer_search_term_insight", "week"),
        ("SELECT asset.id, metrics.clicks FROM final_url_expansion_asset_view", "day"),
        ("SELECT ad_group.id, metrics.clicks FROM final_url_expansion_asset_view", "day"),
        ("SELECT asset_group.id, metrics.clicks FROM final_url_expansion_asset_view", "day"),
        ("SELECT campaign.name, shopping_product.item_id, metrics.clicks FROM shopping_product", "month"),
        ("SELECT ad_group.name, shopping_product.item_id, metrics.clicks FROM shopping_product", "month"),
        ("SELECT final_url_expansion_asset_view.final_url FROM final_url_expansion_asset_view", "day"),
    ],
)
def test_what_google_serves_only_piece_by_piece_works_and_check_says_its_cost(google, full, query, period):
    connection = connect(google, full, query, {"start_date": "2026-09-20"}, period=period)
    check = connection.check()
    assert "one operation for each" in check.connection_status["message"] and all_served(check)
    output = connection.sync()
    assert all_served(output) and any(row.get("metrics_clicks", 1) for row in output.records())
    assert not any(re.search(r"\|%\d+$", row["id"]) for row in output.records())
    assert not connection.sync(days=1 if "metrics" not in query else 0, hours=1).records()


@pytest.mark.parametrize("condition", ["campaign.id = {}", "campaign_search_term_insight.campaign_id IN ({})"])
def test_a_filter_on_campaigns_saves_asking_the_others(google, full, condition):
    campaign = full.first("campaign")
    query = (
        f"SELECT campaign.id, metrics.clicks FROM campaign_search_term_insight WHERE {condition.format(campaign.id)}"
    )
    output = connect(google, full, query, {"start_date": "2026-09-01"}, period="month").sync()
    assert len(output.queries("campaign_search_term_insight")) == 1
    assert {row["campaign_id"] for row in output.records()} == {campaign.id}


@pytest.mark.parametrize("period", ["week", "month", "quarter", "year"])
def test_a_period_that_stopped_matching_its_filter_stays_whole(google, account, period):
    query = "SELECT campaign.id, metrics.cost_micros FROM campaign WHERE campaign.status = 'ENABLED'"
    connection = connect(google, account, query, period=period)
    connection.sync()
    account.edit(account.first("campaign"), status="PAUSED")
    account.restate(account.facts(account.today() - timedelta(2))[0], cost_micros=1)
    connection.sync(hours=1)
    assert sum(connection.warehouse.totals(Q).values()) == sum(facts(account).values())


@pytest.mark.parametrize("segment", ["hour", "week", "day_of_week"])
def test_months_that_are_split_further_go_back_37_months(google, segment):
    account = google.add_account(1112223333)
    for day in (date(2020, 1, 1), date(2023, 9, 2)):
        account.add_fact(day, cost_micros=5, impressions=1)
    query = f"SELECT segments.{segment}, metrics.cost_micros FROM campaign"
    connection = connect(google, account, query, {"start_date": "2019-01-01"}, period="month")
    assert all_served(connection.sync())
    assert connection.warehouse.totals(Q) == {(account.id, "2023-09-01"): 5}


def test_a_poll_that_costs_more_than_the_budget_has_is_finished_over_several_syncs(google, full):
    settings = {"start_date": "2026-08-25", "daily_operations_budget": 25}
    connection = connect(google, full, "SELECT metrics.clicks FROM shopping_product", settings)
    for _ in range(16):
        connection.sync(hours=6)
    assert (
        google.peak_daily_operations <= 25
        and min(row["segments_date"] for row in connection.warehouse.rows(Q)) == "2026-08-25"
    )
