"""Sync, build, restate, sync and build again, on DuckDB and on PostgreSQL, loaded by PyAirbyte and by `sync`."""

from datetime import timedelta

import pytest

from dev.sandbox import seed_account
from integration_tests.dbt.warehouse import config_of, facts_of

STREAMS = [
    *("customer", "campaign", "ad_group", "campaign_history", "campaign_budget_history"),
    *("customer_performance", "campaign_performance", "ad_spend_daily"),
]
LONGEST_COLUMN = "customer_conversion_tracking_setting_conversion_tracking_status"


@pytest.mark.parametrize("loader", ["PyAirbyte", "sync"])
def test_the_models_equal_the_sandbox_to_the_micro(google, empty, loader):
    empty.loader = loader
    manager = google.add_manager(1234567890)
    boots = seed_account(google.add_account(1112223333, manager=manager, name="Alpine Boots"), days=30, campaigns=2)
    batik = google.add_account(4445556666, manager=manager, name="Batik", currency="IDR", time_zone="Asia/Jakarta")
    seed_account(batik, days=30, campaigns=2, full=False)
    boots.edit(boots.customer, conversion_tracking_setting={"conversion_tracking_status": "NOT_CONVERSION_TRACKED"})
    keys = [{"customer_id": str(boots.id), "client_key": "alpine"}]
    config = config_of(google, manager, *STREAMS, client_keys=keys)

    as_of = (google.clock.now() + timedelta(hours=1)).isoformat()  # one value, or dbt would parse everything again

    def sync_build_and_check(*selection):
        empty.sync(google, config)
        run = empty.succeed("build", "--select", *selection, google_ads_as_of=as_of)
        expected = facts_of(boots, batik)
        assert empty.spend() == empty.spend("google_ads__ad_spend_daily") == expected
        assert empty.report("customer_performance") == empty.report("campaign_performance") == expected
        return run.nodes["agency__ad_spend_daily"].sql

    def ago(account, days):
        return account.facts(account.today() - timedelta(days))

    def stored_ids():
        return {id for (id,) in empty.query("select id from agency__ad_spend_daily")}

    first_sql = sync_build_and_check("+test_type:singular", "+google_ads__campaign_days")
    ids_before = stored_ids()

    batik.restate(ago(batik, 3)[0], cost_micros=987_654_321_123_457)
    boots.restate(ago(boots, 25)[0], conversions=7.25)
    boots.drop(*(fact for fact in ago(boots, 6) if fact.line.channel == "PERFORMANCE_MAX"))
    batik.drop(*ago(batik, 10))
    boots.edit(boots.first("campaign"), name="Renamed")
    google.clock.advance(timedelta(hours=1))
    # Views need no second build.
    assert sync_build_and_check("agency__ad_spend_daily") != first_sql, "the second build was not incremental"

    deleted = ids_before - {
        id for (id,) in empty.query("select id from ad_spend_daily where _ab_cdc_deleted_at is null")
    }
    assert len(deleted) == 3
    assert stored_ids() == ids_before - deleted

    assert empty.query(
        f"""select campaign_name, daily_budget from google_ads__campaign_days
        where campaign_id = {boots.first("campaign").id} and has_history"""
    ) == [("Renamed", 60)]

    group, ad = boots.first("ad_group"), boots.first("ad_group_ad")
    assert empty.query(
        f"""select distinct client_key, account_name, campaign_name, ad_group_name, ad_id
        from google_ads__ad_spend_daily where adgroup_id = '{group.id}'"""
    ) == [("alpine", "Alpine Boots", "Renamed", "Best sellers", str(ad.get("ad.id")))]

    assert len(LONGEST_COLUMN) == 63
    columns = empty.query(
        f"""select column_name from information_schema.columns
        where table_schema = '{empty.target["schema"]}' and table_name = 'customer'"""
    )
    assert (LONGEST_COLUMN,) in columns
    stored = empty.query(f"select {LONGEST_COLUMN} from customer where customer_id = {boots.id}")
    assert stored == [("NOT_CONVERSION_TRACKED",)]
