"""The engine keeps to what Google really allows, and no odd reply or clock derails it."""

import dataclasses
from datetime import timedelta

import pytest

from dev.harness import Connection, entities, facts
from dev.harness.agency import of, small_agency
from dev.sandbox import faults
from source_google_ads.engine.running.workers import Workers

REPORT = "campaign_performance"


def saying(fault, old, new):
    def answer(request, proceed):
        reply = fault.answer(request, proceed)
        return dataclasses.replace(reply, body=reply.body.replace(old, new))

    return faults.Fault(answer)


@pytest.mark.parametrize("delay", [b"soon", b"1e999s", b"-5s"])
def test_a_delay_that_cannot_be_read_is_a_pause_of_an_hour(google, delay):
    manager, (refused, other) = small_agency(google, active=2, days=2)
    connection = Connection(google, manager, [REPORT], include_client_accounts=True)
    google.inject(faults.bare(403), when=of(refused))
    connection.sync()
    google.clear_faults()
    google.inject(saying(faults.quota("ACCOUNT", 77), b"77s", delay), when=of(refused))
    assert connection.sync(hours=1).statuses(REPORT)[other.id]["status"] == "ok"
    google.clear_faults()
    connection.sync(hours=1)
    assert connection.warehouse.totals(REPORT) == facts(refused, other)


def test_whatever_ends_a_worker_reaches_the_main_thread():
    workers = Workers()
    workers.start(1 // each for each in (1, 0))
    with pytest.raises(ZeroDivisionError):
        for _ in range(30):
            workers.next_event()


def test_a_refusal_that_names_explorer_access_sets_the_pace_until_the_budget_is_changed(google):
    manager, _ = small_agency(google, active=2, days=2)
    connection = Connection(google, manager, [REPORT], include_client_accounts=True)
    connection.sync()
    google.inject(saying(faults.quota(retry_delay=600), b"basic", b"explorer"), times=1)
    for output in (connection.sync(hours=1), last := connection.sync(days=30)):
        assert "2,880 operations a day" in output.warnings
    assert "left of 2,736 in 24 hours" in last.logs

    connection.config["daily_operations_budget"] = 14_000
    raised = connection.sync(hours=1)
    assert "left of 13,850" in raised.logs and not raised.warnings
    connection.config["daily_operations_budget"] = 15_000
    assert not connection.sync(hours=1).warnings


def test_a_daily_schedule_defers_nothing_that_the_budget_pays_for(google):
    manager, _ = small_agency(google, active=10, days=2)
    reports = [REPORT, "customer_performance", "ad_group_performance"]
    connection = Connection(google, manager, reports, include_client_accounts=True, daily_operations_budget=50)
    outputs = [connection.sync(days=1, minutes=1) for _ in range(5)]
    assert [each.operations for each in outputs[2:]] == [31] * 3 and not outputs[-1].warnings


def test_a_read_that_failed_last_time_gets_one_try_and_the_fault_is_called_googles(google):
    manager, (failing, _) = small_agency(google, active=2, days=2)
    connection = Connection(google, manager, [REPORT], include_client_accounts=True, start_date="2026-09-20")
    google.inject(faults.bare(500), when=of(failing))
    outputs = [connection.sync(hours=1) for _ in range(2)]
    assert [sum(map(of(failing), each.requests)) for each in outputs] == [4, 1]
    row = outputs[-1].statuses(REPORT)[failing.id]
    assert row["status"] == "refused" and "The fault is Google's" in row["message"]


def test_a_history_adds_no_whole_read_to_its_streams(google, account):
    connection = Connection(google, account, ["campaign", "campaign_history"])
    connection.sync()
    whole = [each.time.day for _ in range(15) for each in connection.sync(days=1).queries("campaign")]
    assert whole == [1, 8]


def test_entities_too_many_for_one_reply_are_read_campaign_by_campaign(google, account):
    account.create("ad_group", account.create("campaign"))
    too_large = faults.ads_error("sizeLimitError", "RESPONSE_SIZE_LIMIT_EXCEEDED")
    refused = google.inject(too_large, when=lambda each: each.resource == "ad_group" and " IN " not in each.query)
    connection = Connection(google, account, ["ad_group"])
    connection.sync()
    assert connection.warehouse.column("ad_group", "ad_group_name") == entities(account, "ad_group", "name")
    assert refused.hits == 1


def test_one_run_with_a_clock_far_ahead_dates_no_later_version(google, account):
    connection, campaign = Connection(google, account, ["campaign_history"]), account.first("campaign")
    connection.sync()
    true_time = google.clock.now()
    account.edit(campaign, name="Seen by a wrong clock", silently=True)
    connection.sync(days=400)
    google.clock.set(true_time + timedelta(hours=2))
    connection.sync()
    account.edit(campaign, name="Later")
    (version,) = connection.sync(hours=1).records()
    assert version["valid_from"].startswith(f"{true_time + timedelta(hours=2):%Y-%m-%dT%H:%M}")


def test_a_pause_dated_by_a_clock_far_ahead_does_not_hold(google, account):
    connection, true_time = Connection(google, account, [REPORT]), google.clock.now()
    connection.sync()
    google.inject(faults.quota(retry_delay=3600), times=1)
    connection.sync(days=400)
    google.clock.set(true_time + timedelta(hours=2))
    assert connection.sync().statuses(REPORT)[account.id]["status"] == "ok"


def test_a_weekly_read_that_keeps_failing_holds_no_change_back(google):
    manager, (troubled, _) = small_agency(google, active=2, days=1)
    connection = Connection(google, manager, ["campaign"], include_client_accounts=True)
    connection.sync()
    google.inject(faults.bare(500), lambda r: of(troubled)(r) and r.resource == "campaign" and " IN " not in r.query)
    assert connection.sync(days=7).statuses("campaign")[troubled.id]["status"] == "refused"
    troubled.edit(troubled.first("campaign"), name="Renamed")
    assert [row["campaign_name"] for row in connection.sync(hours=1).records()] == ["Renamed"]
    assert connection.sync(days=1).statuses("campaign")[troubled.id]["status"] == "refused"
