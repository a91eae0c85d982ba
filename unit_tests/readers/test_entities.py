"""Entities follow the change feed, and survive its limits."""

from datetime import UTC, datetime, timedelta

import pytest

from dev.harness import DELETED_AT, Connection, entities
from dev.sandbox import faults, seed_account
from source_google_ads.catalog.resources.entities import ENTITIES

KEYWORDS = "ad_group_criterion"


@pytest.fixture
def connection(google, account):
    connection = Connection(google, account, ["campaign", "ad_group", KEYWORDS])
    connection.sync()
    return connection


def test_one_feed_query_serves_all_and_only_changes_are_fetched_once(account, connection):
    keyword = account.first(KEYWORDS)
    account.edit(keyword, cpc_bid_micros=7)
    output = connection.sync(minutes=5)

    assert [request.resource for request in output.queries()] == ["change_status", KEYWORDS]
    (row,) = output.records()
    assert (row["id"], row["ad_group_criterion_cpc_bid_micros"]) == (keyword.resource_name, 7)
    assert row["change_status_resource_status"] == "CHANGED"
    assert row["changed_at"] == "2026-09-24T15:00:00+00:00"
    assert row["change_status_last_change_date_time"].startswith(f"{account.now() - timedelta(minutes=5):%F %T}")
    assert [request.resource for request in connection.sync(minutes=5).queries()] == ["change_status"]


@pytest.mark.parametrize("resource", [entity.name for entity in ENTITIES])
def test_each_type_is_added_and_dropped(google, resource):
    account = seed_account(google.add_account(1112223333), days=1)
    connection = Connection(google, account, [resource])
    connection.sync()
    entity = account.first(resource)
    before = connection.warehouse.tables[resource][entity.resource_name]
    account.remove(entity, gone=True)
    (row,) = connection.sync(minutes=5).records()

    assert (row["change_status_resource_status"], row[DELETED_AT]) == ("REMOVED", None)
    assert row.get(f"{resource}_status", "REMOVED") == "REMOVED"
    left = {name for name, value in row.items() if value is not None and "status" not in name and name[-3:] != "_at"}
    assert {name: row[name] for name in left} == {name: before[name] for name in left}
    assert left >= {name for name in row if name.endswith(("criterion_id", "ad_id")) or name == f"{resource}_id"}


def test_a_change_before_the_first_sync_dates_its_row_and_is_not_fetched_again(google, account):
    account.edit(account.first("campaign"), name="Old", at=google.clock.now() - timedelta(days=30))
    account.edit(account.first("ad_group"), name="New", at=google.clock.now() - timedelta(minutes=10))
    connection = Connection(google, account, ["campaign", "ad_group"])

    assert connection.sync().records("campaign")[0]["changed_at"] == "2026-08-25T15:00:00+00:00"
    assert not connection.sync(minutes=5).records()


def test_a_change_listed_late_is_found(account, connection):
    account.edit(account.first("campaign"), name="Late", delay=timedelta(minutes=40))
    assert not connection.sync(minutes=35).records()
    assert connection.sync(minutes=10).records()[0]["campaign_name"] == "Late"


@pytest.mark.parametrize("start", [datetime(2026, 11, 1, 4, 2, tzinfo=UTC), datetime(2027, 3, 14, 5, 2, tzinfo=UTC)])
def test_no_change_is_lost_or_repeated_when_the_clocks_change(google, start):
    google.clock.set(start)
    account = google.add_account(1112223333, time_zone="America/New_York")
    connection = Connection(google, account, ["campaign"])
    connection.sync()
    expected = {}
    sent = []
    for _ in range(24):
        campaign = account.create("campaign", delay=timedelta(minutes=13))
        expected[campaign.resource_name] = google.clock.now().isoformat()
        sent += connection.sync(minutes=10).records()
    sent += connection.sync(minutes=10).records()

    assert sorted((row["id"], row["changed_at"]) for row in sent) == sorted(expected.items())


def test_a_removed_entity_is_an_upsert(account, connection):
    account.remove(account.first("campaign"))
    (row,) = connection.sync(minutes=5).records("campaign")
    assert (row["campaign_status"], row["campaign_name"], row[DELETED_AT]) == ("REMOVED", "Search | Boots", None)


@pytest.mark.parametrize("without_fraction", [False, True])
@pytest.mark.parametrize("over", [timedelta(minutes=4), timedelta()])
def test_over_10000_changes_all_arrive_and_only_once(google, account, connection, over, without_fraction):
    google.quirks.change_times_without_fraction = without_fraction
    keywords = [account.create(KEYWORDS, silently=True) for _ in range(10_600)]
    connection.sync(days=7)
    google.clock.advance(timedelta(minutes=5, microseconds=250_000))
    account.edit_many(keywords[:10_500], over=over, cpc_bid_micros=9)

    assert len(connection.sync(minutes=1).records(KEYWORDS)) == 10_500
    assert list(connection.warehouse.column(KEYWORDS, "ad_group_criterion_cpc_bid_micros").values()).count(9) == 10_500
    assert not connection.sync(minutes=5).records()


def test_what_the_feed_does_not_list_is_found_within_a_week(account, connection):
    account.edit(account.first("campaign"), name="Quiet", silently=True)
    keyword = account.first(KEYWORDS)
    account.delete(keyword)
    assert not connection.sync(days=6, hours=22).records()

    assert len(connection.sync(hours=2).records()) == 2
    assert connection.warehouse.column("campaign", "campaign_name") == entities(account, "campaign", "name")
    assert connection.warehouse.column(KEYWORDS, "ad_group_criterion_status")[keyword.resource_name] == "REMOVED"
    assert not connection.sync(days=7).records()


def test_a_pause_longer_than_the_feed_re_reads_everything(account, connection):
    added = account.create(KEYWORDS)
    connection.sync(minutes=5)
    account.remove(added, gone=True)
    account.edit(account.first("campaign"), name="Long ago")
    output = connection.sync(days=120)

    assert all(request.status == 200 for request in output.requests)
    assert output.records("campaign")[0]["campaign_name"] == "Long ago"
    assert connection.warehouse.column(KEYWORDS, "ad_group_criterion_status")[added.resource_name] == "REMOVED"


def test_a_feed_that_refuses_its_start_re_reads_everything(google, account, connection):
    google.inject(faults.ads_error("changeStatusError", "START_DATE_TOO_OLD"), times=1)
    account.edit(account.first("campaign"), name="Unlisted", silently=True)
    assert [row["campaign_name"] for row in connection.sync(days=1).records()] == ["Unlisted"]


def test_a_column_selected_later_is_filled_for_every_entity(google, account):
    connection = Connection(google, account, ["campaign"])
    del connection.discover()["campaign"]["json_schema"]["properties"]["campaign_name"]
    connection.sync()
    connection.discover()
    assert connection.sync(minutes=5).records()[0]["campaign_name"] == "Search | Boots"


def test_a_stream_added_later_is_read_whole_beside_the_others(google, account):
    connection = Connection(google, account, ["campaign"])
    connection.sync()
    both = Connection(google, account, ["campaign", "ad_group"])
    both.state = connection.state
    output = both.sync(minutes=5)
    assert [request.resource for request in output.queries()] == ["change_status", "ad_group"]


def test_an_entity_that_is_not_edited_is_not_sent_again_and_keeps_its_time(google, account):
    account.edit(account.first("campaign"), name="Edited once")
    account.remove(account.first("ad_group"))
    connection = Connection(google, account, ["campaign", "ad_group"])
    connection.sync()
    assert not [row for _ in range(15) for row in connection.sync(days=7).records()]
