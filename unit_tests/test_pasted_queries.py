"""Any query that people paste works, for any period, and can grow."""

import re
from collections import Counter
from datetime import date, timedelta

import pytest

from dev.harness import DELETED_AT, Connection, facts
from dev.sandbox import seed_account

Q = "custom_q"


@pytest.fixture
def account(google):
    return seed_account(google.add_account(1112223333), days=200, full=False)


@pytest.fixture
def full(google):
    return seed_account(google.add_account(2223334444), days=70)


def connect(google, account, query, settings=None, **entry):
    return Connection(google, account, [Q], custom_queries=[{"name": "q", "query": query, **entry}], **settings or {})


def all_served(output):
    return all(request.status == 200 for request in output.requests)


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


def test_a_parents_field_in_an_entity_follows_the_parents_changes(google, account):
    extra = [{"stream": "campaign", "fields": ["campaign_budget.amount_micros"]}]
    connection = Connection(google, account, ["campaign", "campaign_history"], extra_fields=extra)
    connection.sync()
    google.clock.advance(timedelta(hours=2))
    account.edit(account.first("campaign_budget"), amount_micros=7)
    assert [row["campaign_budget_amount_micros"] for row in connection.sync(minutes=5).records()] == [7, 7]
    assert connection.sync(minutes=5).operations == 1


def test_a_poll_that_costs_more_than_the_budget_has_is_finished_over_several_syncs(google, full):
    settings = {"start_date": "2026-08-25", "daily_operations_budget": 25}
    connection = connect(google, full, "SELECT metrics.clicks FROM shopping_product", settings)
    for _ in range(16):
        connection.sync(hours=6)
    assert (
        google.peak_daily_operations <= 25
        and min(row["segments_date"] for row in connection.warehouse.rows(Q)) == "2026-08-25"
    )


def test_an_added_metric_fills_its_column_for_all_days_and_a_changed_grain_stops_only_its_stream(google, account):
    entry = {"name": "q", "query": "SELECT campaign.id, metrics.clicks FROM campaign"}
    connection = Connection(google, account, [Q, "customer_performance"], custom_queries=[entry])
    connection.sync()
    entry["query"] = (
        "SELECT campaign.name, metrics.cost_micros, metrics.clicks FROM campaign WHERE segments.date > '2026-01-01'"
    )
    connection.discover()
    connection.sync(minutes=1)
    assert connection.warehouse.totals(Q) == facts(account)

    entry["period"] = "week"
    account.restate(account.facts(account.today())[0], cost_micros=1)
    output = connection.sync(hours=1, may_fail=True)
    assert "Rename it" in output.errors[0]["message"] and not output.queries("campaign")
    assert connection.warehouse.totals("customer_performance") == facts(account)


def test_extra_fields_fill_their_columns_for_all_days(google, account):
    connection = Connection(google, account, ["campaign_performance", "ad_group", "ad_group_history"])
    connection.sync()
    connection.config["extra_fields"] = [
        {"stream": "Campaign Performance", "fields": ["Campaign.Name, metrics.interaction_rate"]},
        {"stream": "ad_group", "fields": "campaign.name"},
    ]
    connection.discover()
    connection.sync(minutes=1)
    for stream in ("campaign_performance", "ad_group"):
        assert set(connection.warehouse.column(stream, "campaign_name").values()) == {"Search | Boots"}


@pytest.mark.parametrize(
    ("stream", "field", "said"),
    [
        ("campaign_performance", "segments.hour", "custom query"),
        ("geographic_view", "ad_group.name", "custom query"),
        ("campaign", "metrics.clicks", "custom query"),
        ("call_view", "ad_group.name", "Performance Max"),
        ("campaign_performance", "metrics.video_views", "video_trueview_views"),
        ("campaign_conversions", "metrics.clicks", "cannot be used together"),
        ("campaing", "campaign.name", "Did you mean campaign?"),
    ],
)
def test_a_bad_extra_field_is_refused_before_any_data_is_read(google, google_fields, account, stream, field, said):
    connection = Connection(google, account, [stream.replace("campaing", "campaign")])
    connection.discover()
    connection.config["extra_fields"] = [{"stream": stream, "fields": [field]}]
    assert said in connection.check().connection_status["message"]
    output = connection.sync(may_fail=True)
    assert said in output.errors[0]["message"] and not output.queries()
