"""Purges, resets, limits and the edge of Google's retention take nothing that they were not meant to."""

from datetime import timedelta

import pytest

from dev.harness import facts
from dev.sandbox import faults, seed_account
from integration_tests.commands.test_config_changes import LIVE, REPORT, in_each_shard
from integration_tests.commands.test_only_copy import kept_table
from integration_tests.commands.test_tables import BY_DEVICE

PLACES = {"name": "places", "query": "SELECT geo_target_constant.name FROM geo_target_constant"}
NAMED = {"name": "named", "query": "SELECT campaign.name, metrics.cost_micros FROM campaign"}


def test_a_rename_reaches_old_days_whatever_the_state_limit(google, on_duckdb):
    user, account = on_duckdb, google.add_account(1112223333)
    campaigns = [account.create("campaign") for _ in range(150)]
    for campaign in campaigns:
        account.add_fact(account.today() - timedelta(1), campaign, cost_micros=7)
    account.add_fact(account.today() - timedelta(300), campaigns[0], cost_micros=7)
    user.configure(account, custom_queries=[NAMED], state_limit_mb=0.01)
    user.sync()
    account.edit(campaigns[0], name="Renamed")
    user.sync(hours=1)
    assert user.values("select count(*) from custom_named where campaign_name = 'Renamed'") == [2]
    assert max(request.days for request in user.sync(days=8).requests) < 160


def test_purging_the_client_that_constants_were_read_through_keeps_them(manager, clients, user):
    tables = ("geo_target_constant", "custom_places")
    user.configure(manager, "geo_target_constant", "campaign", custom_queries=[PLACES])
    user.sync()
    before = [sorted(user.values(f"select id from {table}")) for table in tables]
    (purged,) = user.values("select distinct customer_id from geo_target_constant")
    user.config["excluded_customer_ids"] = [str(purged)]

    assert "geo_target_constant" not in user.purge("--account", purged, "--yes").text

    for wait in (None, {"minutes": 1}, {"days": 2}):
        if wait:
            assert "Warning" not in user.sync(**wait).text
        assert [sorted(user.values(f"select id from {table}")) for table in tables] == before and all(before)
        for table in (*tables, "campaign"):
            assert purged not in user.values(f"select customer_id from {table}")
    user.verify()


def test_verify_tells_minus_one_from_minus_two(account, on_duckdb):
    account.edit(account.first("campaign_budget"), amount_micros=-1)
    on_duckdb.configure(account, "campaign_budget")
    on_duckdb.sync()
    on_duckdb.query("update campaign_budget set campaign_budget_amount_micros = -2")
    assert "changed in campaign_budget_amount_micros" in on_duckdb.verify(code=3).text


def test_a_reset_moves_only_its_own_shards_rows_aside(manager, clients, on_duckdb):
    user, query = on_duckdb, dict(LIVE)
    user.configure(manager, custom_queries=[query])
    in_each_shard(user, 2, user.sync)
    query["query"] = BY_DEVICE

    kept = kept_table(user.sync("--reset", "custom_live", hours=1))

    assert user.totals("custom_live") == facts(*clients)
    moved = set(user.values(f"select customer_id from {kept}"))
    assert moved == set(user.values("select customer_id from custom_live where segments_device is not null"))
    assert 0 < len(moved) < len(clients)


@pytest.mark.parametrize("shard", ["1/2", "2/2"])
def test_a_resync_that_one_old_shard_did_is_still_done_for_the_other(manager, clients, on_duckdb, shard):
    user, day = on_duckdb, clients[0].today() - timedelta(300)
    user.configure(manager, REPORT)
    in_each_shard(user, 2, user.sync)
    for client in clients:
        client.add_fact(day, client.first("campaign"), impressions=1, cost_micros=7)
    user.config |= {"shard": shard, "resync": [{"name": "late", "start_date": str(day), "end_date": str(day)}]}
    user.sync(hours=1)
    assert user.totals(REPORT) != facts(*clients)

    user.config["shard"] = "1/1"
    user.sync(hours=1)

    assert user.totals(REPORT) == facts(*clients)


def test_days_that_google_refuses_as_too_old_are_not_taken_for_empty(google, on_duckdb):
    user, account = on_duckdb, seed_account(google.add_account(1112223333), days=3, full=False)
    # Past the 31 days in which an empty answer deletes nothing, and within the 40 in which a refusal is believed.
    old_day = account.today() - timedelta(1090)
    account.add_fact(old_day, account.first("campaign"), impressions=1, cost_micros=7)
    user.configure(account, REPORT, start_date=str(old_day))
    user.sync()
    before = user.totals(REPORT)
    assert (account.id, str(old_day)) in before
    too_old = faults.ads_error("dateRangeError", "REQUESTED_DATE_GRANULARITY_NOT_SUPPORTED")
    refusals = google.inject(too_old, lambda request: request.date_range and request.date_range[0] <= old_day)

    user.sync("--reset", REPORT, hours=1)

    assert refusals.hits and user.totals(REPORT) == before
    user.verify()


def test_verify_expects_nothing_of_the_days_at_the_edge_of_retention(google, on_duckdb):
    user, account = on_duckdb, seed_account(google.add_account(1112223333), days=3, full=False)
    old_day = account.today() - timedelta(1115)
    fact = account.add_fact(old_day, account.first("campaign"), impressions=1, cost_micros=7)
    user.configure(account, REPORT, start_date=str(old_day))
    user.sync()
    account.drop(fact)
    assert str(old_day) + ":" not in user.verify().text
    assert (account.id, str(old_day)) in user.totals(REPORT)


@pytest.mark.parametrize("is_retired", [False, True])
def test_a_field_taken_out_of_a_query_as_written_is_kept_aside_once(google, manager, clients, user, is_retired):
    query = {"name": "names", "query": "SELECT campaign.id, campaign.name FROM campaign", "as_written": True}
    user.configure(manager, custom_queries=[query])
    user.sync()
    names = "select campaign_id, campaign_name from {} where campaign_name is not null"
    before = sorted(user.query(names.format("custom_names")))
    if is_retired:
        google.versions.refuse_field("campaign.name")
        user.sync(hours=1, code=1)
    query["query"] = "SELECT campaign.id FROM campaign"

    first = user.sync("--account", clients[0].id, hours=1)
    second = user.sync(hours=1)

    assert "campaign_name" in first.text
    assert sorted(row for run in (first, second) for row in user.query(names.format(kept_table(run)))) == before
    assert user.values("select campaign_name from custom_names") == [None] * len(clients)
    assert "Warning" not in user.sync(hours=1).text
