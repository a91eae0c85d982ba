"""Each data test fails on a broken warehouse, and lets a sound one be."""

import pytest

from dev.host.client import PACKAGE

BOOTS = "customer_id = 1112223333"
MICRO_MORE = "metrics_cost_micros = metrics_cost_micros + 1"


def one_row(table, day=20, where="true"):
    date = "stat_date" if "spend" in table else "segments_date"
    account = "account_id = '1112223333'" if "spend" in table else BOOTS
    return f"id = (select min(id) from {table} where {account} and {date} = '2026-09-{day}' and {where})"


def change(table, assignments, **which):
    return f"update {table} set {assignments} where {one_row(table, **which)};"


def aged(hours, stream="campaign_performance"):
    older = f"due_at = checked_at - interval {hours} hour"
    return f"update sync_status set {older} where {BOOTS} and stream = '{stream}';"


BROKEN = {
    "a micro too much in an account, two days ago": (
        change("customer_performance", MICRO_MORE, day=22),
        {"spend_matches_accounts", "campaigns_match_accounts"},
    ),
    "a day missing from the campaigns": (
        f"delete from campaign_performance where {BOOTS} and segments_date = '2026-09-20'",
        {"spend_matches_campaigns", "campaigns_match_accounts"},
    ),
    "an account missing from the spend table": (
        "delete from agency__ad_spend_daily where account_id = '1112223333'",
        {"spend_matches_accounts", "spend_matches_campaigns", "spend_matches_ads"},
    ),
    "a micro too much in an ad": (change("ad_group_ad_performance", MICRO_MORE), {"spend_matches_ads"}),
    "ads that spent more than their campaign": (
        change("agency__ad_spend_daily", "spend = -1", where="ad_id is null"),
        {"ads_fit_in_campaigns", "spend_matches_accounts", "spend_matches_campaigns"},
    ),
    "a row appended twice": (
        f"insert into ad_spend_daily select * from ad_spend_daily where {one_row('ad_spend_daily')}",
        {"spend_rows_are_keyed"},
    ),
    "a read that was due 49 hours ago": (aged(49), {"accounts_are_fresh"}),
    "a sync under a clock in the future": (
        f"update sync_status set checked_at = checked_at + interval 2 hour where {BOOTS}",
        {"accounts_are_fresh"},
    ),
    "old rows and no status": (
        "delete from sync_status;"
        + "".join(
            f"update {table} set synced_at = synced_at - interval 49 hour;"
            for table in ("customer_performance", "campaign_performance", "ad_spend_daily")
        ),
        {"accounts_are_fresh"},
    ),
}
SOUND = {
    "today and yesterday still moving, and a read due 47 hours ago": (
        change("customer_performance", MICRO_MORE, day=24)
        + change("campaign_performance", MICRO_MORE, day=23)
        + aged(47)
    ),
    "a stream that is behind, with a shorter history, and one that was deselected": f"""
        delete from campaign_performance where segments_date not between '2026-09-19' and '2026-09-21';
        update sync_status set status = 'deferred', synced_through = '2026-09-21' where stream = 'campaign_performance';
        update sync_status set synced_at = synced_at - interval 9 day where stream = 'keyword_view';
        {aged(216, "keyword_view")}
    """,
}


def failing(warehouse, *arguments, **settings):
    run = warehouse.dbt("test", *arguments, **settings)
    assert run.nodes
    assert {node.status for node in run.nodes.values()} <= {"pass", "fail"}, run.problems
    return set(run.problems)


def with_rows(agency):
    """Name the data tests that would fail, by running the SQL that dbt compiled for them."""
    tests = {name: node.sql for name, node in agency.built.nodes.items() if node.kind == "test"}
    sql = " union ".join(f"select '{name}' from ({sql}\n)" for name, sql in tests.items())
    return {name for (name,) in agency.warehouse.query(sql)}


@pytest.mark.parametrize("case", BROKEN)
def test_a_broken_warehouse_fails(agency, built, case):
    damage, expected = BROKEN[case]
    built.query(damage)
    assert with_rows(agency) == expected


def test_every_data_test_is_shown_failing():
    shown = set().union(*(tests for _, tests in BROKEN.values()))
    shown.add("spend_has_rates")  # in test_converted_spend.py, which has a table of rates
    shown.add("clients_have_one_vertical")  # in test_benchmarks_hide_each_client.py
    assert shown == {path.stem for path in (PACKAGE / "tests").glob("*.sql")}


@pytest.mark.parametrize("case", SOUND)
def test_a_sound_warehouse_passes(agency, built, case):
    built.query(SOUND[case])
    assert with_rows(agency) == set()


def test_the_settings_tighten_the_tests(built):
    built.query(change("customer_performance", MICRO_MORE, day=24) + aged(7))
    failed = failing(built, google_ads_provisional_days=0, google_ads_stale_after_hours=6)
    assert failed == {"spend_matches_accounts", "campaigns_match_accounts", "accounts_are_fresh"}


def test_freshness_follows_the_real_clock_and_spares_retired_accounts(built):
    settings = {"google_ads_as_of": None, "google_ads_retired_accounts": ["444-555-6666"]}
    for hours, expected in ((47, set()), (49, {"accounts_are_fresh"})):
        built.query(f"update sync_status set checked_at = now(), due_at = now() - interval {hours} hour")
        built.query("update sync_status set due_at = now() - interval 9 day where customer_id = 4445556666")
        assert failing(built, "--select", "accounts_are_fresh", **settings) == expected
