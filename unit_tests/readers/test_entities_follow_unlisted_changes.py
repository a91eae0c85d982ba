"""Entities stay right where the change feed lists another entity, a name that cannot be asked for, or another time."""

from datetime import timedelta

import pytest

from dev.harness import Connection
from dev.sandbox import faults, seed_account

MODIFIERS, CRITERIA = "ad_group_bid_modifier", "campaign_criterion"


def adjustments(connection):
    return sorted(connection.warehouse.column(MODIFIERS, f"{MODIFIERS}_bid_modifier").values())


@pytest.mark.parametrize("parents", [[], ["campaign", CRITERIA, "ad_group"]])
def test_bid_modifiers_follow_a_campaigns_device_and_a_new_ad_group_and_nothing_else(google, account, parents):
    campaign, group = account.first("campaign"), account.first("ad_group")
    device = account.create(CRITERIA, campaign, type="DEVICE", device={"type": "MOBILE"}, silently=True)
    inherited = {"bid_modifier_source": "CAMPAIGN", "bid_modifier": 1.0, "silently": True}
    account.create(MODIFIERS, group, **inherited)
    connection = Connection(google, account, [*parents, MODIFIERS, f"{MODIFIERS}_history"])
    connection.sync()

    google.clock.advance(timedelta(minutes=10))
    account.edit(device, bid_modifier=1.5)
    edited_at = google.clock.now().isoformat()
    output = connection.sync(minutes=10)
    assert adjustments(connection) == [1.5] and len(output.queries(MODIFIERS)) == 1
    assert [row["valid_from"] for row in output.records(f"{MODIFIERS}_history")] == [edited_at]
    assert connection.sync(minutes=10).operations == 1

    added = account.create("ad_group", campaign)
    account.create(MODIFIERS, added, **inherited)
    account.edit(added, name="Renamed at once, so the feed says CHANGED")
    connection.sync(minutes=10)
    assert adjustments(connection) == [1.0, 1.5]

    account.create(CRITERIA, campaign, type="KEYWORD", negative=True)
    account.edit(group, cpc_bid_micros=5, status="PAUSED")
    account.edit(campaign, name="Renamed")
    assert not connection.sync(minutes=10).queries(MODIFIERS)
    assert connection.sync(hours=1).operations == 1


def test_the_device_criteria_that_google_gives_a_new_campaign_arrive(google, account):
    connection = Connection(google, account, ["campaign", CRITERIA])
    connection.sync()
    campaign = account.create("campaign")
    device = account.create(CRITERIA, campaign, type="DEVICE", device={"type": "TABLET"}, silently=True)
    assert [row["id"] for row in connection.sync(minutes=10).records(CRITERIA)] == [device.resource_name]
    account.edit(campaign, status="PAUSED")
    assert not connection.sync(minutes=10).queries(CRITERIA)


@pytest.mark.parametrize("field_type", ["UNKNOWN", "CALLOUT"])
def test_a_name_that_google_refuses_in_a_filter_has_the_stream_read_whole(google, account, field_type):
    stream = "campaign_asset"
    unlisted = account.create(stream, silently=True)
    connection = Connection(google, account, [stream, f"{stream}_history"])
    connection.sync()
    google.inject(faults.ads_error("requestError", "BAD_RESOURCE_ID"), lambda each: "resource_name IN" in each.query)
    link = account.create(stream, field_type=field_type)
    account.delete(unlisted)

    output = connection.sync(minutes=10)

    statuses = connection.warehouse.column(stream, f"{stream}_status")
    assert statuses == {link.resource_name: "ENABLED", unlisted.resource_name: "REMOVED"}
    assert len(output.records(f"{stream}_history")) == 2 and not output.warnings
    assert len(output.queries(stream)) == (1 if field_type == "UNKNOWN" else 2)
    assert connection.sync(minutes=10).operations == 1


@pytest.mark.parametrize("zone", ["Pacific/Honolulu", "Asia/Tokyo"])
@pytest.mark.parametrize("is_client", [True, False])
def test_a_rename_follows_after_the_accounts_zone_has_moved(google, zone, is_client):
    manager = google.add_manager(9000000000) if is_client else None
    account = seed_account(
        google.add_account(1112223333, manager=manager, time_zone="Europe/Paris"), days=1, full=False
    )
    connection = Connection(
        google, manager or account, ["campaign", "campaign_history"], include_client_accounts=is_client
    )
    connection.sync()
    account.edit(account.customer, time_zone=zone)

    next_look_up = timedelta(minutes=55 if is_client else 5)
    for name, wait in [("Soon", next_look_up), ("Later", timedelta(days=2)), ("Last", timedelta(hours=3))]:
        google.clock.advance(timedelta(minutes=5))
        account.edit(account.first("campaign"), name=name)
        edited_at = google.clock.now().isoformat()
        output = connection.sync(seconds=wait.total_seconds())
        assert [(row["campaign_name"], row["changed_at"]) for row in output.records("campaign")] == [(name, edited_at)]
        assert [row["valid_from"] for row in output.records("campaign_history")] == [edited_at]
        assert not connection.sync(hours=2).records("campaign")
    assert not connection.sync(days=2).queries("campaign")


def test_a_clients_rename_that_polls_missed_before_its_next_look_up_follows(google):
    manager = google.add_manager(9000000000)
    account = google.add_account(1112223333, manager=manager, time_zone="Europe/Paris")
    campaign = account.first("campaign")
    connection = Connection(google, manager, ["campaign"], include_client_accounts=True)
    connection.sync()
    account.edit(account.customer, time_zone="Pacific/Honolulu")
    account.edit(campaign, name="Renamed")
    for _ in range(3):
        connection.sync(minutes=40)
    assert list(connection.warehouse.column("campaign", "campaign_name").values()) == ["Renamed"]
