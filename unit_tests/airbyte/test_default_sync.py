"""The main job: the default streams of an agency's accounts, in both sync modes."""

from collections import Counter
from datetime import UTC, date, datetime, timedelta

import jsonschema
import pytest

from dev.harness import Connection, facts
from dev.sandbox import faults, seed_account, seed_agency

DEFAULTS = [
    *("campaign", "campaign_budget", "campaign_criterion", "ad_group", "ad_group_ad", "ad_group_criterion"),
    *("customer", "customer_performance", "campaign_performance", "ad_group_performance"),
]


def clients_of(manager):
    return [account for account in manager.tree() if not account.is_manager]


@pytest.mark.parametrize("mode", ["incremental", "full_refresh"])
def test_totals_by_account_and_day_equal_the_facts(google, mode):
    manager = seed_agency(google, days=200)
    connection = Connection(google, manager, include_client_accounts=True, mode=mode)
    output = connection.sync()

    assert list(connection.streams) == [*DEFAULTS, "sync_status"]
    for report in ("customer_performance", "campaign_performance"):
        assert connection.warehouse.totals(report) == facts(*clients_of(manager))
        conversions = connection.warehouse.totals(report, "metrics_conversions")
        assert conversions == facts(*clients_of(manager), figure="conversions")
    assert all(request.status == 200 for request in output.requests)
    assert not output.warnings


@pytest.mark.parametrize("kind", ["service_account", "refresh_token", "access_token"])
def test_each_kind_of_credentials_reads(google, account, kind):
    connection = Connection(google, account, ["campaign"], credentials=google.credentials(kind))
    assert connection.check().connection_status["status"] == "SUCCEEDED"
    assert len(connection.sync().records("campaign")) == 1
    assert not any("developer-token" in map(str.lower, request.headers) for request in google.requests)


def test_every_stream_is_keyed_on_id_with_synced_at_as_cursor(google, account):
    for stream in Connection(google, account, resources=["%"]).discover().values():
        jsonschema.Draft7Validator.check_schema(stream["json_schema"])
        assert stream["source_defined_primary_key"] == [["id"]]
        assert stream["default_cursor_field"] == ["synced_at"]
        assert stream["supported_sync_modes"] == ["full_refresh", "incremental"]
        assert stream["is_resumable"] is False


def test_two_years_of_a_report_cost_two_operations(google):
    account = seed_account(google.add_account(1112223333), days=800, full=False)
    google.page_size = 100
    connection = Connection(google, account, ["campaign_performance"])
    output = connection.sync()

    assert connection.warehouse.totals("campaign_performance") == facts(account, first=date(2024, 9, 24))
    assert [request.date_range for request in output.queries("campaign")] == [
        (date(2026, 8, 25), date(2026, 9, 24)),
        (date(2024, 9, 24), date(2026, 8, 24)),
    ]


def test_a_report_id_is_the_name_the_date_and_the_segments(google, account):
    campaign = account.first("campaign").resource_name
    ids = {row["id"] for row in Connection(google, account, ["campaign_performance"]).sync().records()}
    assert f"{campaign}|2026-09-24|MOBILE" in ids


def test_each_account_has_its_own_today(google):
    google.clock.set(datetime(2026, 9, 24, 23, 30, tzinfo=UTC))
    zones = {1000000001: "Pacific/Auckland", 1000000002: "America/Los_Angeles"}
    for account_id, zone in zones.items():
        seed_account(google.add_account(account_id, time_zone=zone), days=3, full=False)
    output = Connection(google, "1000000001, 1000000002", ["customer_performance"]).sync()

    last_days = {row["customer_id"]: row["segments_date"] for row in sorted(output.records(), key=lambda r: r["id"])}
    assert last_days == {1000000001: "2026-09-25", 1000000002: "2026-09-24"}


def test_performance_max_is_in_the_campaign_report_and_not_in_the_ad_report(google):
    account = google.add_account(1112223333)
    day = account.today()
    account.add_fact(day, account.first("ad_group_ad"), cost_micros=40, impressions=1)
    pmax = account.create("campaign", advertising_channel_type="PERFORMANCE_MAX")
    account.add_fact(day, account.create("asset_group", pmax), cost_micros=60, impressions=1)
    connection = Connection(google, account, ["campaign_performance", "ad_group_ad_performance"])
    connection.sync()

    assert sum(connection.warehouse.totals("campaign_performance").values()) == 100
    assert sum(connection.warehouse.totals("ad_group_ad_performance").values()) == 40


def test_a_removed_ad_keeps_its_spend_and_its_row(google, account):
    ad = account.first("ad_group_ad")
    account.remove(ad)
    connection = Connection(google, account, ["ad_group_ad", "ad_group_ad_performance"])
    connection.sync(days=1)

    assert connection.warehouse.totals("ad_group_ad_performance") == facts(account)
    assert connection.warehouse.column("ad_group_ad", "ad_group_ad_status") == {ad.resource_name: "REMOVED"}


def test_entities_without_traffic_are_read(google, account):
    for _ in range(9):
        account.create("ad_group")
    assert len(Connection(google, account, ["ad_group"]).sync().records()) == 10


def test_a_full_refresh_ignores_state_and_intervals(google, account):
    connection = Connection(google, account)
    first = connection.sync()
    connection.mode = "full_refresh"
    assert {row["id"] for row in connection.sync().records()} == {row["id"] for row in first.records()}


@pytest.mark.parametrize(
    "fault",
    [faults.ads_error("authorizationError", "CUSTOMER_NOT_ENABLED"), faults.quota("ACCOUNT", 9000), faults.bare(503)],
)
@pytest.mark.parametrize("resource", ["customer", "campaign"])
def test_a_full_refresh_fails_rather_than_miss_an_account(google, account, fault, resource):
    other = seed_account(google.add_account(2223334444), full=False)
    connection = Connection(google, f"{account.id},{other.id}", ["campaign_performance"], mode="full_refresh")
    google.inject(fault, when=lambda request: str(request.customer_id) == "2223334444" and request.resource == resource)
    output = connection.sync(may_fail=True)

    assert output.failed
    assert "lacks account 2223334444" in output.errors[0]["message"]


def test_both_entry_points_print_the_same_messages_and_counts(google):
    account = seed_account(google.add_account(1112223333, name="Kaffeerösterei }\n \u2028"), days=200)
    connection = Connection(google, account, resources=["agency"], num_workers=1)
    google.prepare = True  # the same replies, in the same order, for both
    ours, stock = (
        [message for message in output.messages if message["type"] != "LOG"]
        for output in (connection.read(), connection.read(stock_entry_point=True))
    )
    for record in (message["record"] for message in ours if message["type"] == "RECORD"):
        # The CDK's serializer leaves nulls out, which destinations read as null.
        record["data"] = {name: value for name, value in record["data"].items() if value is not None}
    assert ours == stock

    unreported = Counter()
    for message in ours:
        if message["type"] == "RECORD":
            unreported[message["record"]["stream"]] += 1
        elif message["type"] == "STATE":
            stream = message["state"]["stream"]["stream_descriptor"]["name"]
            assert message["state"]["sourceStats"]["recordCount"] == unreported.pop(stream, 0)
    assert not unreported


def test_a_stream_that_discover_did_not_offer_is_still_served(google, account):
    connection = Connection(google, account, ["keyword_view"])
    connection.discover()["keyword_view"]["json_schema"] = {}
    del connection.config["resources"]
    assert connection.sync().records()[0]["ad_group_criterion_keyword_text"].startswith("boots")


def test_an_unknown_stream_fails_the_sync_and_is_not_read(google, account):
    connection = Connection(google, account, ["campaign"])
    connection.discover()["campaign"]["name"] = "campain"
    output = connection.sync(may_fail=True)

    assert output.errors[0]["failure_type"] == "config_error"
    assert "'campain'" in output.errors[0]["message"]
    assert "Did you mean campaign?" in output.errors[0]["message"]
    assert not output.requests


def test_start_and_end_dates_bound_every_read(google, account):
    first, last = account.today() - timedelta(35), account.today() - timedelta(5)
    connection = Connection(
        google, account, ["campaign_performance", "call_view"], start_date=str(first), end_date=str(last)
    )
    for days_ago in (36, 35, 5, 4):
        account.add_log("call_view", at=google.clock.now() - timedelta(days_ago))
    connection.sync()
    connection.sync(days=8)

    assert connection.warehouse.totals("campaign_performance") == facts(account, first=first, last=last)
    assert len(connection.warehouse.rows("call_view")) == 2
    ranges = [request.date_range for request in google.requests if request.resource == "campaign"]
    assert (min(low for low, _ in ranges), max(high for _, high in ranges)) == (first, last)


def test_the_most_specific_start_position_wins(google, account):
    positions = ["customer_performance = today", "%_performance=2026-09-20"]
    streams = ["customer_performance", "campaign_performance", "keyword_view"]
    output = Connection(google, account, streams, start_date="2026-09-01", start_positions=positions).sync()
    firsts = [min(row["segments_date"] for row in output.records(stream)) for stream in streams]
    assert firsts == ["2026-09-24", "2026-09-20", "2026-09-01"]


def test_a_start_beyond_what_google_keeps_is_moved_up_with_a_warning(google):
    account = seed_account(google.add_account(1112223333), days=1300, full=False)
    connection = Connection(google, account, ["customer_performance", "change_event"], start_date="2021-09-24")
    output = connection.sync()

    assert connection.warehouse.totals("customer_performance") == facts(account, first=date(2023, 8, 25))
    assert "customer_performance starts at 2023-08-25, not 2021-09-24" in output.warnings
    assert "change_event starts at 2026-08-26" in output.warnings
    assert "overwrite" in output.warnings
    assert all(request.status == 200 for request in output.requests)
