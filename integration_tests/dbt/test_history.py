"""One rich history, through PyAirbyte into DuckDB."""

from datetime import timedelta

from dev.sandbox import faults, seed_account
from integration_tests.dbt.warehouse import REPORT_FIGURES, config_of, facts_of

REPORTS = ("customer_performance", "campaign_performance")
RAW_FIGURES = REPORT_FIGURES.replace("sum(metrics_cost)", "sum(metrics_cost_micros) * 0.000001")


def test_the_warehouse_equals_the_sandbox_after_each_clean_sync(google, empty_duckdb):
    warehouse = empty_duckdb
    manager = google.add_manager(1234567890)

    def add_client(id, **details):
        account = google.add_account(id, manager=manager, **details)
        return seed_account(account, days=45, campaigns=2, full=False, active=True)

    def sync(**wait):
        google.clock.advance(timedelta(**wait))
        return warehouse.sync(google, config)

    def assert_equal(expected):
        # Plain sums, with no filter: a deletion's figures are zero.
        assert warehouse.spend("ad_spend_daily") == expected
        for report in REPORTS:
            sql = f"select customer_id, segments_date, {RAW_FIGURES} from {report} group by 1, 2"
            assert warehouse.by_day(sql) == expected
        for table in (*REPORTS, "ad_spend_daily", "campaign"):
            assert warehouse.query(f"select id from {table} group by id having count(*) > 1") == []

    def ago(account, days):
        return account.facts(account.today() - timedelta(days))

    def statuses(account):
        sql = f"select distinct status from sync_status where customer_id = {account.id} and stream = 'ad_spend_daily'"
        return warehouse.query(sql)

    east = add_client(1112223333)
    west = add_client(4445556666, time_zone="Pacific/Auckland", currency="NZD")
    config = config_of(google, manager, "campaign", "ad_group", "ad_spend_daily", *REPORTS)
    sync()
    assert len(facts_of(east, west)) == 90
    assert_equal(facts_of(east, west))

    # A restatement, a late conversion, a dropped row, a day that empties, an edit and two removals.
    east.restate(ago(east, 2)[0], cost_micros=1_234_567)
    late = ago(east, 25)[1]
    east.restate(late, conversions=late.conversions + 1.5, conversions_value=late.conversions_value + 80.25)
    dropped = ago(west, 5)[-1]
    west.drop(dropped)
    west.drop(*ago(west, 9))
    renamed, removed = east.all("campaign")
    east.edit(renamed, name="Boots, 'renamed'")
    east.remove(removed)
    gone = west.first("ad_group")
    west.remove(gone, gone=True)
    assert 0 < sync(hours=1).data_rows < 30
    assert len(facts_of(east, west)) == 89
    assert_equal(facts_of(east, west))
    assert warehouse.query(
        f"select campaign_name, campaign_status from campaign where customer_id = {east.id} order by campaign_id"
    ) == [("Boots, 'renamed'", "ENABLED"), (removed.get("name"), "REMOVED")]
    assert warehouse.query(f"select ad_group_status from ad_group where id = '{gone.resource_name}'") == [("REMOVED",)]

    # A new account joins with its history, while another is refused and keeps what it had.
    north = add_client(7778889999, time_zone="Europe/Berlin", currency="EUR")
    west_before = facts_of(west)
    west.restate(dropped)
    refusal = faults.ads_error("authorizationError", "USER_PERMISSION_DENIED")
    google.inject(refusal, when=lambda request: str(request.customer_id) == str(west.id))
    sync(hours=2)
    assert west_before != facts_of(west)
    assert_equal(facts_of(east, north) | west_before)
    assert (statuses(west), statuses(north)) == ([("refused",)], [("ok",)])

    # The refused account recovers, and its dropped row is back.
    google.clear_faults()
    sync(hours=1)
    assert_equal(facts_of(east, west, north))
    assert statuses(west) == [("ok",)]

    # One account answers 503, and the others' rows still load.
    north_before = facts_of(north)
    for account in (east, north):
        account.restate(ago(account, 6)[0], cost_micros=5_000_001)
    google.inject(faults.bare(503), when=lambda request: request.customer_id == north.id)
    sync(hours=1)
    assert_equal(facts_of(east, west) | north_before)
    assert (statuses(north), statuses(east)) == ([("refused",)], [("ok",)])
    google.clear_faults()
    sync(hours=1)

    # A sync fails after it has sent rows, and PyAirbyte discards them.
    before = facts_of(east, west, north)
    east.restate(ago(east, 3)[0], cost_micros=7_654_321)
    north.drop(*ago(north, 4))
    bad_query = faults.ads_error("queryError", "UNRECOGNIZED_FIELD")
    google.inject(bad_query, when=lambda request: request.resource == "ad_group_ad")
    google.clock.advance(timedelta(hours=1))
    failed = warehouse.host.sync(google, config, warehouse.target)
    assert failed.error
    assert failed.data_rows
    assert_equal(before)
    google.clear_faults()
    sync(minutes=1)
    assert_equal(facts_of(east, west, north))

    # A pause longer than the conversion window, with a change to a day that has left the window since.
    east.restate(ago(east, 20)[0], conversions=9)
    sync(days=40)
    assert_equal(facts_of(east, west, north))
