"""Each row of a log is sent once."""

from datetime import timedelta

import pytest

from dev.harness import Connection

TIMED_LOGS = ["call_view", "lead_form_submission_data", "local_services_lead"]


@pytest.mark.parametrize("log", TIMED_LOGS)
@pytest.mark.parametrize("zone", ["Pacific/Auckland", "America/Los_Angeles"])
def test_rows_that_are_late_or_share_a_time_are_sent_once(google, log, zone):
    account = google.add_account(1112223333, time_zone=zone)
    too_old = account.add_log(log, at=google.clock.now() - timedelta(days=92))
    account.add_log(log, at=google.clock.now() - timedelta(days=89))
    connection = Connection(google, account, [log])
    sent = connection.sync().records()
    for _ in range(12):
        account.add_log(log)
        account.add_log(log, delay=timedelta(days=1))
        sent += connection.sync(hours=7).records()
    sent += connection.sync(days=20).records()

    assert sorted(row["id"] for row in sent) == sorted(e.resource_name for e in account.all(log) if e is not too_old)


def test_a_local_services_lead_is_sent_again_when_it_changes(google, account):
    lead = account.add_log("local_services_lead")
    connection = Connection(google, account, ["local_services_lead"])
    connection.sync()
    assert not connection.sync(days=85).records()
    account.edit(lead, lead_status="BOOKED")
    assert [row["local_services_lead_lead_status"] for row in connection.sync(hours=1).records()] == ["BOOKED"]


def test_a_row_that_google_stops_serving_is_not_deleted(google, account):
    call = account.add_log("call_view")
    connection = Connection(google, account, ["call_view"])
    connection.sync()
    account.delete(call)
    assert not connection.sync(hours=1).records()


@pytest.mark.parametrize(("over", "campaigns"), [(timedelta(hours=30), 1), (timedelta(), 1), (timedelta(), 3)])
def test_change_events_are_read_past_10000(google, account, over, campaigns):
    groups = [
        account.create("ad_group", account.create("campaign", silently=True), silently=True) for _ in range(campaigns)
    ]
    keywords = [account.create("ad_group_criterion", groups[n % campaigns], silently=True) for n in range(10_400)]
    account.edit_many(keywords, over=over, cpc_bid_micros=9)
    account.edit(groups[0], name="Earlier", at=google.clock.now() - timedelta(days=2))
    connection = Connection(google, account, ["change_event"])

    assert len(connection.sync().records()) == 10_401
    output = connection.sync(hours=1)
    assert (output.records(), output.warnings) == ([], "")


def test_changes_that_nothing_tells_apart_are_reported_as_a_gap(google, account):
    keywords = [account.create("ad_group_criterion", silently=True) for _ in range(30_050)]
    account.edit_many(keywords, cpc_bid_micros=9)
    output = Connection(google, account, ["change_event"]).sync()
    assert len(output.records()) == 30_000
    assert "change_event has a gap" in output.warnings


def test_a_pause_longer_than_the_change_history_is_reported_as_a_gap(google, account):
    connection = Connection(google, account, ["change_event"])
    connection.sync()
    output = connection.sync(days=45)

    assert "change_event has a gap" in output.warnings and "2026-09-24" in output.warnings
    assert all(request.status == 200 for request in output.requests)
    assert not connection.sync(hours=1).warnings
