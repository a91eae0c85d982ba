"""`verify` compares with Google itself, within what it says it costs, and `--repair` mends what it finds."""

import re
from datetime import timedelta

import pytest

from dev.harness import facts
from dev.sandbox import faults, seed_account


def day(account, ago):
    return account.today() - timedelta(ago)


def days_in(text):
    return set(re.findall(r"^    (\d{4}-\d\d-\d\d)", text, re.MULTILINE))


def said_at_most(text):
    return sum(map(int, re.findall(r"(\d+)(?: operations)? at most", text)))


def test_a_day_nine_months_back_is_found_and_mended(google, user):
    account = seed_account(google.add_account(1112223333), days=280, full=False)
    user.configure(account, "campaign", "campaign_performance", "ad_spend_daily")
    user.sync()
    clean = user.verify()
    assert f"costs {clean.operations} operations" in clean.text
    changed, emptied = day(account, 270), day(account, 200)
    fact = account.facts(changed)[0]
    account.restate(fact, cost_micros=fact.cost_micros + 86_230_000)
    account.drop(*account.facts(emptied))
    user.sync(days=8)
    stale = user.totals("campaign_performance")
    assert stale != facts(account)

    found = user.verify(code=3)
    assert days_in(found.text) == {str(changed), str(emptied)}
    ours, theirs = (int(totals[account.id, str(changed)]) / 1e6 for totals in (stale, facts(account)))
    assert found.text.count(f"spend is {ours:,.2f} USD here and {theirs:,.2f} at Google") == 2
    assert user.totals("campaign_performance") == stale

    google.clock.advance(timedelta(hours=2))
    repair = user.verify("--repair")
    assert repair.operations == clean.operations + 2 * 3 <= said_at_most(repair.text)
    assert user.totals("campaign_performance") == facts(account)
    assert user.totals("ad_spend_daily", "spend * 1000000", "stat_date") == facts(account)
    assert set(user.values("select distinct stream from sync_status")) > {"campaign"}
    assert user.values("select count(distinct revision) from campaign_performance") == [2]
    last = user.sync()
    spent = sum(each.operation for each in google.requests if each.time > google.clock.now() - timedelta(1))
    assert f"{14_850 - spent:,} left" in last.text, "what verify spends counts against the budget"


def test_damage_that_cancels_out_is_found_and_the_ledger_stays_true(account, user):
    user.configure(account, "campaign_performance")
    user.sync()
    on = [f"segments_date = '{day(account, ago)}'" for ago in range(10, 15)]
    user.query(f"""
        update campaign_performance set id = id || 'x' where {on[0]};
        update campaign_performance set segments_device = 'OTHER' where {on[1]};
        insert into campaign_performance select * from campaign_performance where {on[2]};
        delete from campaign_performance where {on[3]};
        update campaign_performance set metrics_conversions = metrics_conversions + 1e-9 where {on[4]}""")

    found = user.verify(code=3).text
    assert days_in(found) == {str(day(account, ago)) for ago in range(10, 15)}
    assert "changed in segments_device" in found and "--repair" in found
    assert days_in(user.verify("--from", day(account, 11), "--until", day(account, 11), code=3).text) == {
        str(day(account, 11))
    }
    user.verify("--repair")

    account.drop(account.facts(day(account, 12))[0])
    user.sync(hours=1)
    assert "Days that differ: 0, and 0" in user.verify().text


def test_what_google_has_changed_since_the_sync_is_shown_apart_and_does_not_fail(account, on_duckdb):
    on_duckdb.configure(account, "campaign_performance")
    on_duckdb.sync()
    account.restate(account.facts(day(account, 1))[0], clicks=999)
    account.restate(account.facts(day(account, 9))[0], clicks=999)
    shown = on_duckdb.verify().text
    assert days_in(shown.partition("Provisional days")[2]) == days_in(shown)
    assert days_in(shown) == {str(day(account, 1)), str(day(account, 9))}


def test_a_month_is_compared_and_repaired_whole(account, on_duckdb):
    query = "SELECT campaign.id, metrics.cost_micros FROM campaign WHERE segments.date >= '2026-07-01'"
    on_duckdb.configure(account, custom_queries=[{"name": "monthly", "query": query, "period": "month"}])
    on_duckdb.sync()
    on_duckdb.query("update custom_monthly set metrics_cost_micros = 1 where segments_date = '2026-08-01'")
    account.restate(account.facts(day(account, 0))[0], cost_micros=1)

    assert days_in(on_duckdb.verify("--from", "2026-09-10", "--until", "2026-09-12").text) == {"2026-09-01"}
    assert days_in(on_duckdb.verify(code=3).text.partition("Provisional")[0]) == {"2026-08-01"}
    on_duckdb.verify("--repair")
    assert sum(on_duckdb.totals("custom_monthly").values()) == sum(facts(account).values())


def test_rows_that_stopped_matching_a_filter_are_no_difference(account, on_duckdb):
    query = "SELECT campaign.id, metrics.cost_micros FROM campaign WHERE campaign.status = 'ENABLED'"
    on_duckdb.configure(account, custom_queries=[{"name": "live", "query": query}])
    on_duckdb.sync()
    account.edit(account.first("campaign"), status="PAUSED")
    on_duckdb.sync(hours=1)
    assert on_duckdb.verify().operations == 2

    account.restate(account.facts(day(account, 38))[0], cost_micros=1)
    on_duckdb.query(f"update custom_live set id = 'stray' where segments_date = '{day(account, 36)}'")
    assert len(days_in(on_duckdb.verify("--repair").text)) == 2
    assert on_duckdb.totals("custom_live") == facts(account)


def test_it_can_be_narrowed_and_names_what_it_could_not_compare(google, manager, clients, on_duckdb):
    on_duckdb.configure(manager, "campaign_performance", "customer_performance")
    on_duckdb.sync()
    google.clock.advance(timedelta(hours=3))
    planned = on_duckdb.verify("--dry-run")
    assert "2 streams in 4 accounts costs 8 operations" in planned.text and planned.requests == []
    narrow = on_duckdb.verify("--account", "100-000-0002", "--stream", "customer_performance")
    assert [(each.customer_id, each.resource) for each in narrow.requests if each.operation] == [
        (1000000002, "customer")
    ]

    google.inject(
        faults.ads_error("authorizationError", "CUSTOMER_NOT_ENABLED"), lambda each: each.customer_id == 1000000001
    )
    assert "account 1000000001 (Client 1): " in on_duckdb.verify(code=3).text.partition("Not compared")[2]

    google.inject(faults.ads_error("internalError", "INTERNAL_ERROR"))
    failed = on_duckdb.verify(code=1)
    assert 8 < failed.operations <= said_at_most(failed.text)


def test_it_keeps_within_the_budget(account, on_duckdb):
    on_duckdb.configure(account, "click_view", start_date=str(day(account, 9)))
    spent = on_duckdb.sync().operations
    on_duckdb.config["daily_operations_budget"] = spent + 15
    assert on_duckdb.verify().operations == 10
    refused = on_duckdb.verify(code=1)
    assert "daily_operations_budget" in refused.text and refused.requests == []


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--stream", "campaign_history"], "no history, log or query as written"),
        (["--account", "123"], "ten digits"),
        (["--account", "9998887777"], "It has 1112223333"),
        (["--from", "01/02/2026"], "YYYY-MM-DD"),
        (["--from", "2026-09-02", "--until", "2026-09-01"], "Swap them"),
        (["--until", "2001-01-01"], "nothing to compare"),
    ],
)
def test_a_wrong_option_is_explained(account, on_duckdb, arguments, said):
    on_duckdb.configure(account, "campaign", "campaign_performance")
    on_duckdb.sync()
    outcome = on_duckdb.verify(*arguments, code=1)
    assert said in outcome.text and outcome.requests == []


def test_it_needs_a_sync_first(account, user, tmp_path):
    user.configure(account, "campaign_performance")
    assert "Run sync first" in user.verify(code=1).text
    assert not (tmp_path / "ads.duckdb").exists()
    user.sync()
    user.configure(account, "customer_performance")
    assert "Run sync first" in user.verify(code=1).text


@pytest.mark.parametrize("is_refused_at_first", [False, True])
def test_a_field_that_google_refuses_is_not_compared(google, account, on_duckdb, is_refused_at_first):
    on_duckdb.configure(account, "campaign_performance")
    if not is_refused_at_first:
        on_duckdb.sync()
    google.versions.refuse_field("metrics.ctr")
    on_duckdb.sync(hours=1)
    account.restate(account.facts(day(account, 9))[0], cost_micros=1)
    assert days_in(on_duckdb.verify("--repair").text) == {str(day(account, 9))}
    assert on_duckdb.totals("campaign_performance") == facts(account)


def test_an_account_that_was_never_synced_is_named(manager, clients, on_duckdb):
    on_duckdb.configure(clients[0], "campaign_performance", login_customer_id=str(manager.id))
    on_duckdb.sync()
    on_duckdb.config["additional_customer_ids"] = [str(clients[1].id)]
    assert f"account {clients[1].id}: it has never been synced" in on_duckdb.verify(code=3).text


def test_a_repair_removes_a_row_that_someone_typed_in_and_says_what_is_left(account, on_duckdb):
    on_duckdb.configure(account, "campaign_performance")
    spent = on_duckdb.sync().operations
    on_duckdb.query(
        "insert into campaign_performance (id, customer_id, segments_date, metrics_cost_micros) "
        f"values ('adjustment', {account.id}, '{day(account, 10)}', 5)"
    )
    repair = on_duckdb.verify("--repair")
    assert on_duckdb.totals("campaign_performance") == facts(account)
    assert f"{14_850 - spent - repair.operations:,} left" in repair.text


def test_a_repair_of_a_costly_read_does_not_wait_for_its_turn(google, account, on_duckdb):
    for _ in range(40):
        campaign = account.create("campaign", advertising_channel_type="SEARCH", at=google.clock.now() - timedelta(99))
        account.add_fact(day(account, 3), campaign, impressions=5, clicks=1)
    text = "SELECT campaign_search_term_insight.category_label, metrics.clicks FROM campaign_search_term_insight"
    query = {"name": "insights", "query": text, "period": "month"}
    on_duckdb.configure(account, "campaign", start_date="2026-08-01", custom_queries=[query])
    on_duckdb.sync()
    right = on_duckdb.values("select sum(metrics_clicks) from custom_insights")
    on_duckdb.query("update custom_insights set metrics_clicks = metrics_clicks + 7")
    on_duckdb.verify("--repair")
    assert on_duckdb.values("select sum(metrics_clicks) from custom_insights") == right != [None]
