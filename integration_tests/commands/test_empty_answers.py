"""Whatever makes `sync` read again, an empty or shortened answer takes nothing from the warehouse."""

import json
from datetime import timedelta

import pytest

from dev.harness import facts
from dev.sandbox import faults

REPORT = "campaign_performance"
AGES = (0, 1, 2, 20, 50, 60, 70, 400, 500, 600)


@pytest.fixture
def shop(google):
    shop = google.add_account(1112223333)
    for _ in range(3):
        shop.create("campaign")
    for age in AGES:
        shop.add_fact(ago(shop, age), shop.first("campaign"), impressions=1, cost_micros=1000 + age)
    return shop


def ago(account, days):
    return account.today() - timedelta(days)


@pytest.mark.parametrize("answer", ["empty", "13 months"])
@pytest.mark.parametrize("cause", ["new column", "reset", "audit", "lost state", "repair"])
def test_nothing_is_deleted(google, on_duckdb, shop, cause, answer):
    user = on_duckdb
    user.configure(shop, REPORT, "campaign", "campaign_history")
    user.sync()
    fault = faults.no_rows() if answer == "empty" else faults.shortened(ago(shop, 395))
    google.inject(fault, lambda request: request.resource == "campaign")
    code, arguments = 3 if answer == "empty" else 0, []
    if cause == "new column":
        user.config["extra_fields"] = [{"stream": REPORT, "fields": ["metrics.engagements"]}]
    elif cause == "reset":
        arguments = ["--reset", "%"]
    elif cause == "audit":
        user.query(f"update {REPORT} set synced_at = synced_at - interval 1 day")
    elif cause == "lost state":
        user.query("delete from _google_ads_state")
    else:
        user.verify("--repair", code=code)

    for wait in (24, 1):
        result = json.loads(user.sync(*arguments, "--json", hours=wait, code=code).text)
        assert result["deleted"] == {} and user.totals(REPORT) == facts(shop)
        assert user.values("select distinct campaign_status from campaign_history") == ["ENABLED"]
        assert user.values("select distinct campaign_status from campaign") == ["ENABLED"]
        arguments = []
    google.clear_faults()
    user.sync(days=7)
    user.verify()


def test_rows_that_were_deleted_by_hand_return_although_their_first_read_was_cut_short(google, on_duckdb, shop):
    user = on_duckdb
    user.configure(shop, REPORT)
    user.sync()
    user.query(f"truncate {REPORT}")
    google.inject(faults.shortened(ago(shop, 395)), times=1)
    user.sync(hours=1)
    user.sync(hours=1)
    assert user.totals(REPORT) == facts(shop)


def test_two_old_days_that_were_kept_with_newer_ones_stay_for_good(google, on_duckdb, shop):
    user = on_duckdb
    shop.drop(*shop.facts(ago(shop, 600)))
    user.configure(shop, REPORT)
    user.sync()
    google.inject(faults.shortened(ago(shop, 30)))
    user.sync("--reset", REPORT, hours=1, code=3)
    for days in (3, 7):
        user.sync(days=days)
    assert user.values(f"select count(*) from {REPORT} where segments_date < '{ago(shop, 30)}'") == [2]


def test_the_spend_table_keeps_its_ads_when_the_state_is_lost(google, on_duckdb):
    user, shop = on_duckdb, google.add_account(1112223333)
    ad = shop.create("ad_group_ad")
    for age in AGES:
        shop.add_fact(ago(shop, age), ad, impressions=1, cost_micros=5)
    user.configure(shop, "ad_spend_daily")
    user.sync()
    user.query("delete from _google_ads_state")
    google.inject(faults.shortened(ago(shop, 395)), lambda request: request.resource == "ad_group_ad")
    user.sync(hours=1)
    assert user.values("select count(ad_id) from ad_spend_daily") == [len(AGES)]


def test_a_run_says_how_many_rows_it_deleted(google, user, shop):
    shop.create("label")
    shop.create("label")
    user.configure(shop, REPORT, "label", "campaign")
    assert json.loads(user.sync("--json").text)["deleted"] == {}
    shop.drop(*shop.facts(ago(shop, 1)), *shop.facts(ago(shop, 2)))
    shop.add_fact(ago(shop, 1), shop.all("campaign")[1], impressions=1)
    shop.restate(shop.facts(ago(shop, 20))[0], cost_micros=1)
    shop.delete(shop.first("label"))

    assert "3 deleted" in user.sync(days=1).text
    logged = user.values("select deleted from sync_runs order by started_at")
    assert list(map(json.loads, logged)) == [{}, {REPORT: 2, "label": 1}]


def test_a_repair_deletes_days_that_have_older_rows_at_once(on_duckdb, shop):
    user = on_duckdb
    user.configure(shop, REPORT)
    user.sync()
    shop.drop(*(fact for age in (50, 70, 400, 500) for fact in shop.facts(ago(shop, age))))
    user.verify("--repair")
    assert user.totals(REPORT) == facts(shop)


def test_an_outage_that_begins_between_a_comparison_and_its_repair_deletes_nothing(google, on_duckdb, shop):
    user = on_duckdb
    user.configure(shop, REPORT)
    user.sync()
    user.query(f"update {REPORT} set metrics_impressions = 9 where metrics_cost_micros in (1050, 1060, 1070)")
    google.inject(faults.no_rows(), lambda request: request.days == 1)
    user.verify("--repair", code=3)
    assert user.totals(REPORT) == facts(shop)


@pytest.mark.parametrize("start", ["today", "LAST_7_DAYS"])
def test_a_start_that_counts_from_the_first_read_stays_when_the_state_is_lost(google, on_duckdb, start):
    user, quiet = on_duckdb, google.add_account(1112223333)
    fact = quiet.add_fact(ago(quiet, 0 if start == "today" else 7), impressions=1, cost_micros=5)
    if start == "today":
        table = REPORT
        user.configure(quiet, REPORT, start_positions=["%=today"])
    else:
        table, query = "custom_cost", f"SELECT metrics.cost_micros FROM campaign WHERE segments.date DURING {start}"
        user.configure(quiet, "campaign", custom_queries=[{"name": "cost", "query": query}])
    user.sync()
    user.query(f"insert into {table} (id, customer_id, segments_date) values ('own', {quiet.id}, '2026-01-01')")
    quiet.restate(fact, cost_micros=6)
    user.sync(days=2)
    user.query("delete from _google_ads_state")
    quiet.restate(fact, cost_micros=7)
    user.sync(days=1)
    user.sync(hours=1)
    assert user.totals(table) == facts(quiet) and user.values(f"select count(*) from {table}") == [2]


def test_a_start_before_what_google_keeps_is_warned_of_once(google, on_duckdb, manager, clients):
    on_duckdb.configure(manager, "change_event", start_date="2026-01-01", max_retries=0)
    google.inject(faults.bare(500), lambda request: request.customer_id == clients[0].id)
    warnings = [on_duckdb.sync(days=1, code=3).errors.count("Google keeps nothing older") for _ in range(3)]
    assert warnings == [1, 0, 0]
