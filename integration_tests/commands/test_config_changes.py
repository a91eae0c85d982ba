"""What `sync` knows of a table and of the quota outlives changed shards, absent accounts and dropped tables."""

import re
from datetime import timedelta

import pytest

from dev.harness import facts
from dev.sandbox import faults, seed_account

REPORT = "campaign_performance"
LIVE = {"name": "live", "query": "SELECT metrics.cost_micros FROM campaign WHERE campaign.status = 'ENABLED'"}


def left_in(outcome):
    return int(re.findall(r"([\d,]+) left", outcome.text)[-1].replace(",", ""))


def in_each_shard(user, shards, act):
    outcomes = []
    for number in range(1, shards + 1):
        user.config["shard"] = f"{number}/{shards}"
        outcomes.append(act())
    return outcomes


def test_another_number_of_shards_goes_on_from_the_old_ones(manager, clients, user):
    labels = [client.create("label") for client in clients]
    user.configure(manager, REPORT, "label", "campaign_history", "geo_target_constant", custom_queries=[LIVE])
    user.sync()
    user.sync(hours=1)  # the backfill found nothing, so it is tried once more
    for shards, client, label in zip((2, 3, 1), clients, labels, strict=False):
        client.delete(label)
        client.drop(*client.facts(client.today() - timedelta(2)))
        client.edit(client.first("campaign"), status="PAUSED")
        outcomes = in_each_shard(user, shards, lambda: user.sync(days=1))
        assert max(request.days for each in outcomes for request in each.requests) <= 160
        assert not [each.text for each in outcomes if "read again" in each.text]
        assert user.totals(REPORT) == user.totals("custom_live") == facts(*clients)
    assert user.values("select id from label") == [labels[3].resource_name]
    assert user.values("select count(*) from campaign_history") == [4 + 3]
    user.verify()


def test_new_shards_still_refuse_a_changed_query(account, on_duckdb):
    user, query = on_duckdb, dict(LIVE)
    user.configure(account, REPORT, custom_queries=[query])
    user.sync()
    query["query"] = query["query"].replace("SELECT", "SELECT segments.device,")
    user.config["shard"] = "1/2"
    user.sync(hours=3, code=1)
    assert user.totals("custom_live") == facts(account)


def test_what_only_one_old_shard_did_is_not_taken_for_done(google, manager, on_duckdb):
    for number in range(4):
        seed_account(google.add_account(1000000000 + number, manager=manager), days=160, full=False)
    user, query = on_duckdb, dict(LIVE)
    user.configure(manager, REPORT, custom_queries=[query])
    in_each_shard(user, 2, user.sync)
    user.config |= {"shard": "1/2", "extra_fields": [{"stream": REPORT, "fields": ["metrics.engagements"]}]}
    query["query"] = query["query"].replace("SELECT", "SELECT segments.device,")
    user.sync("--reset", "custom_live", hours=1)
    user.config["shard"] = "1/1"
    assert "has changed what a row is" in user.sync(hours=1, code=1).text
    assert user.values(f"select count(*) from {REPORT} where metrics_engagements is null") == [0]


def test_configs_that_disagree_on_the_shards_are_told_so_and_spend_no_more(account, on_duckdb):
    on_duckdb.configure(account, REPORT)
    first = on_duckdb.sync()
    for shard in ("1/3", "2/2", "1/3", "1/1"):
        on_duckdb.config["shard"] = shard
        last = on_duckdb.sync(minutes=1)
        assert "Give every config that number" in last.text
    assert left_in(last) == left_in(first)


@pytest.mark.parametrize("absence", [{"hours": 2}, {"days": 160}])
def test_an_account_that_comes_back_loses_what_google_dropped_meanwhile(manager, clients, on_duckdb, absence):
    user, client = on_duckdb, clients[0]
    label = client.create("label")
    user.configure(manager, REPORT, "label", "campaign_history", custom_queries=[LIVE], state_limit_mb=0.01)
    user.sync()
    user.config["excluded_customer_ids"] = [str(client.id)]
    user.sync(hours=1)
    client.drop(*client.facts(client.today() - timedelta(2)))
    client.delete(label)
    client.edit(client.first("campaign"), status="PAUSED")
    user.sync(**absence)
    user.config["excluded_customer_ids"] = []
    user.sync(days=1)
    assert user.totals(REPORT) == user.totals("custom_live") == facts(*clients)
    assert user.values("select count(*) from label union all select count(*) from campaign_history") == [0, 5]


def test_old_rows_that_stopped_matching_are_no_difference_however_large_the_state(google, on_duckdb):
    user, account = on_duckdb, seed_account(google.add_account(1112223333), days=400, full=False, campaigns=3)
    user.configure(account, "keyword_view", custom_queries=[LIVE], state_limit_mb=0.01)
    for days in (0, 1, 8):
        user.sync(days=days)
    account.edit(account.first("campaign"), status="PAUSED")
    user.sync(hours=1)
    assert "differ: 0" in user.verify("--stream", "custom_live", "--repair").text
    assert user.totals("custom_live") == facts(account)


@pytest.mark.parametrize("change", ["drop", "shard"])
def test_googles_pause_holds_whatever_becomes_of_the_table(google, account, on_duckdb, change):
    user = on_duckdb
    user.configure(account, REPORT)
    user.sync()
    google.inject(faults.quota(retry_delay=7200), times=1)
    user.sync(hours=1, code=3)
    paused = user.verify(code=1)
    assert "Paused until" in paused.text and not paused.operations
    if change == "drop":
        user.query(f"drop table {REPORT}")
    else:
        user.config["shard"] = "1/2"
    assert not user.sync(minutes=1, code=3).operations


def test_a_stream_that_cannot_be_stored_still_counts_against_the_budget(account, on_duckdb):
    account.create("asset", sitelink_asset={"start_date": "2026-02-30"})
    query = {"name": "links", "query": "SELECT asset.sitelink_asset.start_date FROM asset"}
    on_duckdb.configure(account, custom_queries=[query])
    first, second = on_duckdb.sync(code=1), on_duckdb.sync(minutes=1, code=1)
    assert left_in(first) - left_in(second) == second.operations > 0
