"""A read that takes many operations gets done, and neither it nor a tight budget leaves anything wrong behind."""

from datetime import datetime, timedelta

import pytest

from dev.harness import Connection, facts
from dev.harness.agency import longest_waits, of, small_agency
from dev.sandbox import faults, seed_account

CUSTOMERS, CAMPAIGNS = REPORTS = ["customer_performance", "campaign_performance"]
INSIGHTS = {
    "name": "insights",
    "query": "SELECT campaign_search_term_insight.category_label, metrics.clicks FROM campaign_search_term_insight",
    "period": "month",
}


def agency(google, size, streams, budget, **settings):
    manager, accounts = small_agency(google, active=size, days=3)
    settings |= {"include_client_accounts": True, "daily_operations_budget": budget, "start_date": "2026-08-01"}
    return Connection(google, manager, resources=streams, **settings), accounts


def add_campaigns(google, account, count):
    for _ in range(count):
        long_ago = google.clock.now() - timedelta(200)
        campaign = account.create("campaign", advertising_channel_type="SEARCH", at=long_ago)
        for days_ago in (3, 30):
            account.add_fact(account.today() - timedelta(days_ago), campaign, impressions=5, clicks=1)


def longest_wait(google, accounts):
    waits = longest_waits(google, "campaign", after=timedelta())
    return max(waits[account.id] for account in accounts) / timedelta(hours=1)


def hours_old(google, output, stream, account):
    read_at = datetime.fromisoformat(output.statuses(stream)[account.id]["last_success_at"])
    return (google.clock.now() - read_at) / timedelta(hours=1)


def test_entities_that_come_one_campaign_at_a_time_load_and_keep_no_one_waiting(google):
    connection, (large, *others) = agency(google, 6, ["ad_group_criterion", CAMPAIGNS], budget=600)
    connection.sync()
    add_campaigns(google, large, 110)
    google.inject(faults.too_big("ad_group_criterion", over_campaigns=1), when=of(large))
    connection.config["extra_fields"] = [{"stream": "ad_group_criterion", "fields": ["ad_group.name"]}]
    connection.discover()
    for _ in range(30):
        output = connection.sync(hours=1)

    assert hours_old(google, output, "ad_group_criterion", large) == 0
    assert all(row["ad_group_name"] for row in connection.warehouse.rows("ad_group_criterion"))
    assert longest_wait(google, others) == 1


def test_a_query_for_each_of_many_campaigns_takes_turns_with_what_is_spare(google):
    connection, (large, *others) = agency(google, 4, [CAMPAIGNS], budget=600, custom_queries=[INSIGHTS])
    add_campaigns(google, large, 60)
    outputs = [connection.sync(hours=1) for _ in range(52)]

    assert hours_old(google, outputs[-1], "custom_insights", large) <= 27
    assert any("It takes about" in output.warnings for output in outputs)
    assert longest_wait(google, others) <= 3 and google.peak_daily_operations <= 600


def test_a_slow_account_gets_a_share_of_a_budget_with_nothing_to_spare(google):
    connection, (slow, *others) = agency(google, 10, REPORTS, budget=300)
    connection.sync()
    google.inject(faults.too_slow(7), when=of(slow))
    for _ in range(60):
        output = connection.sync(hours=1)

    assert all(hours_old(google, output, report, slow) <= 24 for report in REPORTS)
    assert longest_wait(google, others) <= 5
    last_day = [each for each in google.requests if each.operation and each.time > google.clock.now() - timedelta(1)]
    assert sum(map(of(slow), last_day)) <= 300 / 3


def test_a_slow_spell_is_forgotten_at_each_reads_next_turn_under_a_tight_budget(google):
    connection, (slow, *_) = agency(google, 3, REPORTS, budget=200)
    connection.sync()
    google.inject(faults.too_slow(1), when=of(slow))
    assert connection.sync(hours=1).statuses(CAMPAIGNS)[slow.id]["status"] == "deferred"
    google.clear_faults()
    for _ in range(18):
        output = connection.sync(hours=3)
    assert all(hours_old(google, output, report, slow) <= 1 for report in REPORTS) and output.operations <= 7


def test_a_poll_that_the_budget_cuts_starts_over_and_costly_history_follows(google):
    connection, (account,) = agency(google, 1, [CAMPAIGNS], budget=150, custom_queries=[INSIGHTS])
    add_campaigns(google, account, 30)
    assert connection.sync().statuses("custom_insights")[account.id]["status"] == "deferred"

    connection.config["daily_operations_budget"] = 15_000
    output = connection.sync(days=14)
    assert {each.date_range[0].month for each in output.queries("campaign_search_term_insight")} == {8, 9, 10}
    assert {row["status"] for row in output.records("sync_status")} == {"ok"}


@pytest.mark.parametrize("dies", [False, True])
def test_a_poll_too_long_for_the_budget_goes_on_where_its_rows_stopped_and_is_as_old_as_its_start(google, dies):
    connection, (account,) = agency(google, 1, [CAMPAIGNS], budget=150, custom_queries=[INSIGHTS])
    add_campaigns(google, account, 30)
    started, messages = google.clock.now(), connection.read().messages
    rows = [at for at, each in enumerate(messages) if each.get("record", {}).get("stream") == "custom_insights"]
    connection.deliver(messages[: rows[0]] if dies else messages)

    connection.config["daily_operations_budget"] = 300
    output = connection.sync(days=2)
    months = {each.date_range[0].month for each in output.queries("campaign_search_term_insight")}
    row = output.statuses("custom_insights")[account.id]
    fresh, resumed = ({8, 9}, google.clock.now(), "2026-09-26"), ({8}, started, "2026-09-24")
    assert (months, datetime.fromisoformat(row["last_success_at"]), row["synced_through"]) == (
        fresh if dies else resumed
    )
    assert {row["segments_date"] for row in connection.warehouse.rows("custom_insights")} == {"2026-09-01"}


def test_a_month_that_always_fails_keeps_no_newer_month_out_of_a_long_poll(google):
    connection, (account, _) = agency(google, 2, [CAMPAIGNS], 400, custom_queries=[INSIGHTS], conversion_window_days=45)
    add_campaigns(google, account, 30)
    connection.sync()
    connection.sync(days=1)
    august = lambda r: of(account)(r) and r.resource != "campaign" and r.date_range[0].month == 8  # noqa: E731
    google.inject(faults.bare(500), when=august)
    for _ in range(7):
        output = connection.sync(days=1)
    assert output.statuses("custom_insights")[account.id]["status"] == "refused"
    assert 10 in {
        each.date_range[0].month for each in output.queries("campaign_search_term_insight") if of(account)(each)
    }


def test_a_long_poll_that_was_cut_over_a_week_ago_starts_over(google):
    connection, (account,) = agency(google, 1, [CAMPAIGNS], budget=150, custom_queries=[INSIGHTS])
    add_campaigns(google, account, 30)
    connection.sync()
    connection.config["daily_operations_budget"] = 300
    row = connection.sync(days=10).statuses("custom_insights")[account.id]
    assert (row["status"], row["synced_through"]) == ("ok", "2026-10-04")


def test_a_read_that_no_budget_could_pay_for_holds_no_other_costly_read_back(google):
    connection, (huge, middling) = agency(google, 2, [CAMPAIGNS], budget=700, custom_queries=[INSIGHTS])
    add_campaigns(google, huge, 400)
    add_campaigns(google, middling, 3)
    outputs = [connection.sync(hours=1) for _ in range(60)]
    assert max(hours_old(google, outputs[-1], "custom_insights", middling), longest_wait(google, [middling])) <= 3
    assert outputs[-1].statuses("custom_insights")[huge.id]["status"] == "deferred"


def test_a_read_that_just_fits_the_share_is_saved_up_for(google):
    connection, (large, *_) = agency(google, 8, ["ad_group_criterion", CAMPAIGNS], budget=300)
    for _ in range(26):
        connection.sync(hours=1)
    add_campaigns(google, large, 46)
    google.inject(faults.too_big("ad_group_criterion", over_campaigns=1), when=of(large))
    connection.config["extra_fields"] = [{"stream": "ad_group_criterion", "fields": ["ad_group.name"]}]
    connection.discover()
    for _ in range(110):
        connection.sync(hours=1)
        if all(row.get("ad_group_name") for row in connection.warehouse.rows("ad_group_criterion")):
            break
    assert all(row.get("ad_group_name") for row in connection.warehouse.rows("ad_group_criterion"))


def test_costly_history_holds_no_other_backfill_back(google):
    monthly = "customer_search_term_insight"
    connection, accounts = agency(google, 3, [monthly], budget=900, custom_queries=[INSIGHTS])
    for account in accounts[:2]:
        add_campaigns(google, account, 40)
    connection.sync()
    connection.config["start_date"] = "2026-03-01"
    outputs = [connection.sync(hours=1) for _ in range(24)]
    asked = {(each.customer_id, each.date_range[0].month) for output in outputs for each in output.queries(monthly)}
    assert asked == {(account.id, month) for account in accounts for month in range(3, 10)}


def test_a_weekly_read_that_was_costly_once_is_tried_again(google):
    connection, (large, *_) = agency(google, 4, ["ad_group_criterion", CAMPAIGNS], budget=0)
    add_campaigns(google, large, 120)
    google.inject(faults.too_big("ad_group_criterion", over_campaigns=1), when=of(large))
    connection.sync()
    google.clear_faults()
    connection.sync(days=5)
    connection.config["daily_operations_budget"] = 230
    outputs = [connection.sync(hours=1 if number else 47) for number in range(48)]
    assert sum(of(large)(each) for output in outputs for each in output.queries("ad_group_criterion")) == 1


@pytest.mark.parametrize("stream", ["campaign_monthly_reach", "click_view"])
def test_a_poll_that_google_cuts_starts_over(google, stream):
    account = seed_account(google.add_account(1112223333), days=45, active=True)
    connection = Connection(google, account, [stream], start_date="2026-08-01")
    connection.sync()
    older = lambda request: request.date_range and request.date_range[1] < account.today()  # noqa: E731
    google.inject(faults.quota("DEVELOPER", 3600), when=older, times=1)
    assert connection.sync(hours=1).statuses(stream)[account.id]["status"] == "throttled"
    account.add_fact(account.today(), account.first("ad_group_ad"), clicks=20, impressions=50)
    connection.sync(days=1)

    fresh = Connection(google, account, [stream], start_date="2026-08-01")
    fresh.sync()
    column = "metrics_clicks" if stream == "click_view" else "metrics_unique_users"
    assert connection.warehouse.column(stream, column) == fresh.warehouse.column(stream, column)


@pytest.mark.parametrize("status", [403, 500, 504])
def test_a_report_that_fails_leaves_the_accounts_slow_ones_read(google, status):
    connection, (troubled, other) = agency(google, 2, [*REPORTS, "ad_group_performance"], budget=15_000)
    google.inject(
        faults.bare(status), when=lambda r: of(troubled)(r) and "metrics." in r.query and r.resource == "customer"
    )
    google.inject(faults.too_slow(7), when=of(troubled))
    connection.sync()
    assert connection.warehouse.totals(CAMPAIGNS) == facts(troubled, other)
    assert connection.warehouse.totals("ad_group_performance") == facts(troubled, other)
