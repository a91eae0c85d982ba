"""`sync`'s tables hold Google's current rows, under Airbyte's names and with true types."""

import re
from datetime import timedelta
from decimal import Decimal

from dev.harness import Connection, facts
from dev.sandbox import faults, seed_account, seed_bulk

BY_DEVICE = "SELECT campaign.id, segments.device, metrics.cost_micros FROM campaign"
NAMES = {"name": "names", "query": "SELECT campaign.name FROM campaign LIMIT 50", "as_written": True}


def ago(account, days):
    return account.facts(account.today() - timedelta(days))


def test_every_stream_has_airbytes_names_columns_and_rows(google, user):
    account = seed_account(google.add_account(1112223333), days=2)
    settings = {"custom_queries": [{"name": "MyName", "query": BY_DEVICE}], "start_date": "2026-09-23"}
    user.configure(account, "%", **settings)
    airbyte = Connection(google, account, resources=["%"], **settings)
    sent = airbyte.sync()

    user.sync()

    assert "custom_MyName" in airbyte.streams
    where = f"table_schema = '{user.target['schema']}' and left(table_name, 12) not in ('_google_ads_', 'sync_runs')"
    stored = {}
    for table, column in user.query(
        f"select table_name, column_name from information_schema.columns where {where} order by ordinal_position"
    ):
        stored.setdefault(table, []).append(column)
    assert stored == {name: list(each["json_schema"]["properties"]) for name, each in airbyte.streams.items()}
    ids = user.query(" union all ".join(f"""select '{name}', id from "{name}" """ for name in stored))
    assert sorted(ids) == sorted((record["stream"], record["data"]["id"]) for record in sent.of_type("RECORD"))
    assert "Days that differ: 0, and 0 provisional" in user.verify().text


def test_text_stays_text_and_numbers_stay_exact(google, user):
    account = google.add_account(1112223333, currency="IDR")
    names = ["0800", "", "NULL", "\\N", "a \"b\", 'c'\r\n\\.\n%s é 🥾", "nul\0"]
    campaign, *_ = (account.create("campaign", name=name) for name in names)
    group = account.create("ad_group", campaign)
    keyword, ad = account.create("ad_group_criterion", group), account.create("ad_group_ad", group)
    figures = {"impressions": 9, "cost_micros": 2**53 + 1, "conversions": 0.1 + 0.2}
    product = {"product_item_id": "0012345678905"}
    account.add_fact(account.today(), ad, keyword, search_term="01865", **figures)
    shop = account.create("campaign", name="Shop", advertising_channel_type="SHOPPING")
    account.add_fact(account.today(), shop, segments=product, impressions=1, cost_micros=1)
    streams = ("campaign", "campaign_performance", "search_term_view", "shopping_performance_view", "ad_spend_daily")
    user.configure(account, *streams, "label", client_keys=[{"customer_id": str(account.id), "client_key": "007"}])

    user.sync()

    assert set(user.values("select campaign_name from campaign")) == {*names[:-1], "nul\ufffd", "Shop"}
    assert user.values("select search_term_view_search_term from search_term_view") == ["01865"]
    assert user.values("select segments_product_item_id from shopping_performance_view") == ["0012345678905"]
    assert user.values("select max(metrics_cost_micros) from campaign_performance") == [2**53 + 1]
    assert user.query("select client_key, spend, ad_id from ad_spend_daily order by spend") == [
        ("007", Decimal("0.000001"), None),
        ("007", Decimal("9007199254.740993"), str(ad.get("ad.id"))),
    ]
    types = user.types("ad_spend_daily")
    assert (types["stat_date"], types["clicks"]) == ("date", "bigint")
    assert types["_ab_cdc_deleted_at"] == types["synced_at"] == "timestamp with time zone"
    assert user.values("select count(*) from label") == [0]
    user.verify()


def test_restated_and_dropped_rows_are_replaced_and_deleted(account, user):
    label = account.create("label", name="Old")
    user.configure(account, "campaign", "campaign_performance", "ad_spend_daily", "label")
    first = user.sync()
    assert f"{first.operations} operations ({14_850 - first.operations:,} left)" in first.text
    assert user.sync(minutes=1).requests == []

    account.restate(ago(account, 3)[0], cost_micros=1)
    account.drop(ago(account, 4)[0], *ago(account, 5))
    account.delete(label)
    account.edit(account.first("campaign"), name="Renamed")
    user.sync(days=1)

    assert user.totals("campaign_performance") == user.totals("ad_spend_daily", "spend * 1000000", "stat_date")
    assert user.totals("campaign_performance") == facts(account)
    assert user.values("select count(*) from campaign_performance where metrics_impressions = 0") == [0]
    assert user.values("select label_name from label") == []
    assert user.values("select campaign_name from campaign") == ["Renamed"]
    assert user.values("select status from sync_status") == ["ok"] * 4


def test_a_report_too_large_for_its_keys_is_still_exact(google, user):
    account = seed_bulk(google.add_account(1112223333), search_terms=5000, days=4)
    user.configure(account, "search_term_view", state_limit_mb=0.01)
    user.sync()
    account.drop(ago(account, 1)[0], *ago(account, 3))

    resent = user.sync(hours=1)

    assert " 4,999 rows" in resent.text, "only the changed day is loaded"
    assert user.values("select count(*) from search_term_view") == [14_999]
    assert user.totals("search_term_view") == facts(account)


def test_a_table_gains_a_column_for_all_its_days(account, user):
    query = {"name": "spend", "query": BY_DEVICE}
    user.configure(account, custom_queries=[query])
    user.sync()
    query["query"] = BY_DEVICE.replace(" FROM", ", metrics.clicks FROM")

    user.sync(hours=1)

    assert user.totals("custom_spend", "metrics_clicks") == facts(account, figure="clicks")


def test_a_history_keeps_every_version(account, user):
    user.configure(account, "campaign", "campaign_history", "customer", "customer_history")
    user.sync()
    account.edit(account.first("campaign"), name="Renamed")
    account.edit(account.customer, descriptive_name="Renamed")
    user.sync(days=1)
    for table, versions in {"campaign": 1, "campaign_history": 2, "customer": 1, "customer_history": 2}.items():
        assert user.values(f"select count(*) from {table}") == [versions]


def test_reset_gives_the_right_table_after_a_segment_is_added(account, user):
    query = {"name": "spend", "query": BY_DEVICE.replace("segments.device, ", "")}
    user.configure(account, "campaign", custom_queries=[query])
    user.sync()
    query["query"] = BY_DEVICE
    assert "--reset" in user.sync(hours=1, code=1).text
    assert user.totals("custom_spend") == facts(account)
    assert "Did you mean custom_spend?" in user.sync("--reset", "custom_spent", code=1).text

    after = user.sync("--reset", "custom_spend")

    assert user.totals("custom_spend") == facts(account)
    assert len(user.values("select distinct segments_device from custom_spend")) > 1
    assert f"{14_850 - user.google.operations:,} left" in after.text, "a reset must not forget what was spent"
    assert not [each for each in after.requests if each.resource == "change_status"]


def test_reset_keeps_the_views_on_a_table(account, on_postgres):
    on_postgres.configure(account, "campaign_performance")
    on_postgres.sync()
    on_postgres.query("create view mine as select * from campaign_performance")
    on_postgres.query("update campaign_performance set id = id || 'x'")
    on_postgres.sync("--reset", "campaign_performance")
    assert on_postgres.totals("mine") == facts(account)


def test_a_dropped_table_is_filled_again(account, user):
    user.configure(account, "campaign_performance")
    user.sync()
    user.query("drop table campaign_performance")
    user.sync(minutes=1)
    assert user.totals("campaign_performance") == facts(account)


def test_a_query_as_written_replaces_its_table_only_when_it_succeeds(google, manager, clients, user):
    user.configure(manager, "customer_performance", custom_queries=[NAMES])
    user.sync()
    for client in clients:
        client.edit(client.first("campaign"), name="New")
    clients[0].restate(ago(clients[0], 3)[0], cost_micros=1)
    google.inject(faults.bare(500), lambda each: each.resource == "campaign" and each.customer_id == 1000000003)

    assert "custom_names" in user.sync(hours=1, code=1).text
    names = user.values("select campaign_name from custom_names")
    assert len(names) == 4 and "New" not in names
    assert user.totals("customer_performance") == facts(*clients), "what was read is kept"

    google.clear_faults()
    user.sync(hours=1)
    assert user.values("select campaign_name from custom_names") == ["New"] * 4
    for client in clients:
        client.delete(client.first("campaign"))
    user.sync(hours=1)
    assert user.values("select campaign_name from custom_names") == []


def test_a_query_that_loses_its_key_needs_a_reset(account, on_duckdb):
    on_duckdb.configure(account, custom_queries=[NAMES])
    on_duckdb.sync()
    on_duckdb.configure(account, custom_queries=[{"name": "names", "query": "SELECT campaign.name FROM campaign"}])
    assert "--reset custom_names" in on_duckdb.sync(code=1).text
    on_duckdb.sync("--reset", "custom_names")
    assert on_duckdb.values("select count(*) from custom_names") == [1]


def test_a_value_that_does_not_fit_stops_its_stream_alone(account, on_duckdb):
    asset = account.create("asset", sitelink_asset={"start_date": "2026-02-30"})
    query = {"name": "links", "query": "SELECT asset.sitelink_asset.start_date FROM asset"}
    on_duckdb.configure(account, "campaign_performance", custom_queries=[query])

    assert "custom_links has stopped" in on_duckdb.sync(code=1).text
    assert on_duckdb.totals("campaign_performance") == facts(account)
    assert on_duckdb.values("select stream from sync_status where status <> 'ok'") == ["custom_links"]

    account.edit(asset, sitelink_asset={"start_date": "2026-02-28"})
    on_duckdb.sync(minutes=1)
    assert on_duckdb.values("select asset_sitelink_asset_start_date::text from custom_links") == ["2026-02-28"]


def test_an_account_that_is_behind_is_named_with_its_fix(google, manager, clients, on_duckdb):
    on_duckdb.configure(manager, "campaign_performance")
    refusal = faults.ads_error("authorizationError", "USER_PERMISSION_DENIED")
    google.inject(refusal, lambda each: each.customer_id == 1000000001)

    outcome = on_duckdb.sync(code=3)

    assert re.search(r"Behind: Account 1000000001 \(Client 1\) is skipped.*left manager", outcome.errors)
    assert "\x1b" not in outcome.text
    assert on_duckdb.totals("campaign_performance") == facts(clients[0], *clients[2:])
    assert on_duckdb.values("select customer_id from sync_status where status <> 'ok'") == [1000000001]


def test_spent_quota_is_remembered_by_the_warehouse(google, account, on_duckdb):
    on_duckdb.configure(account, "campaign_performance")
    on_duckdb.sync()
    google.inject(faults.quota(retry_delay=7200))
    assert "throttled" in on_duckdb.sync(hours=1, code=3).text
    assert on_duckdb.sync(minutes=30, code=3).requests == []
