"""A sync may die anywhere, and state may be damaged: neither leaves a silent gap."""

import json
import re
from datetime import timedelta

import pytest

from dev.harness import Connection, entities, facts, let_time_pass
from dev.harness.crashes import cuts, fork
from dev.sandbox import faults, seed_account
from source_google_ads.airbyte import pending_rows

REPORT = "campaign_performance"


def test_what_was_delivered_but_not_confirmed_and_then_reverted_is_put_right(google, account):
    label = account.create("label", name="Before")
    connection = Connection(google, account, ["campaign", "label", REPORT], reread_interval="1h")
    connection.sync()
    day = account.today() - timedelta(3)
    restated, dropped, _ = account.facts(day)
    account.restate(restated, cost_micros=1)
    account.drop(dropped)
    added = account.add_fact(day - timedelta(1), device="TABLET", cost_micros=5, impressions=1)
    account.edit(label, name="During")
    passing_label = account.create("label")
    account.edit(account.first("campaign"), name="During")
    google.clock.advance(timedelta(hours=1))
    doomed = connection.read()

    account.restate(restated)
    account.restate(dropped)
    account.drop(added)
    account.edit(label, name="Before")
    account.delete(passing_label)
    account.edit(account.first("campaign"), name="After")
    for prefix in cuts(doomed.messages):
        retried = fork(connection)
        retried.deliver(prefix)
        retried.sync(hours=1)
        assert retried.warehouse.totals(REPORT) == facts(account)
        assert retried.warehouse.column("label", "label_name") == {label.resource_name: "Before"}
        assert retried.warehouse.column("campaign", "campaign_name") == entities(account, "campaign", "name")


def test_rows_delivered_several_checkpoints_past_the_saved_one_are_put_right(google, account, monkeypatch):
    monkeypatch.setattr(pending_rows, "_LEAST_BATCH_BYTES", 1)
    monkeypatch.setattr(pending_rows, "_BATCH_TO_STATE", 0)
    connection = Connection(google, account, [REPORT])
    connection.sync()
    originals = [account.facts(account.today() - timedelta(ago))[0] for ago in range(20)]
    for fact in originals:
        account.restate(fact, cost_micros=1)
    google.clock.advance(timedelta(hours=1))
    mark, *rest = (message for message in connection.read().messages if message["type"] in ("RECORD", "STATE"))
    assert mark["type"] == "STATE" and sum(message["type"] == "STATE" for message in rest) > 19
    connection.deliver([mark, *(message for message in rest if message["type"] == "RECORD")])
    for fact in originals:
        account.restate(fact)

    assert len(connection.sync(seconds=5).records()) == 31 * 2
    assert connection.warehouse.totals(REPORT) == facts(account)
    assert not connection.sync(hours=1).records()


@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
def test_a_backfill_resumes_near_where_it_stopped(google, share):
    account = seed_account(google.add_account(1112223333), days=730)
    connection = Connection(google, account, [REPORT])
    doomed = connection.read()
    connection.deliver(doomed.messages[: int(len(doomed.messages) * share)])
    resumed = connection.sync(seconds=5)

    assert len(resumed.records()) < (1 - share + 0.12) * len(doomed.records())
    assert connection.warehouse.totals(REPORT) == facts(account)


def test_a_first_entity_read_that_dies_leaves_no_entity_behind(google, account):
    connection = Connection(google, account, ["ad_group_criterion"])
    connection.deliver(next(cut for cut in cuts(connection.read().messages) if cut[-1]["type"] == "RECORD"))
    (delivered,) = connection.warehouse.tables["ad_group_criterion"]
    account.remove(next(e for e in account.all("ad_group_criterion") if e.resource_name == delivered), gone=True)
    connection.sync(days=2)
    assert connection.warehouse.column("ad_group_criterion", "ad_group_criterion_status")[delivered] == "REMOVED"


def test_a_partial_read_neither_deletes_nor_advances(google, account):
    google.page_size = 15
    connection = Connection(google, account, [REPORT, "ad_group_criterion"])
    connection.sync()
    account.restate(account.facts(account.today() - timedelta(25))[0], cost_micros=1)
    google.inject(faults.bare(500), when=lambda request: request.page_token)
    output = connection.sync(hours=1, may_fail=True)

    assert {error["failure_type"] for error in output.errors} == {"transient_error"}
    assert output.records() == []
    assert "pageToken" not in json.dumps(connection.state)
    google.clear_faults()
    assert len(connection.sync(seconds=5).records()) == 1


def test_a_long_read_that_sends_nothing_still_checkpoints_and_logs_progress(google, account):
    google.page_size = 10
    connection = Connection(google, account, [REPORT])
    connection.sync()
    google.inject(faults.bare(500), when=lambda request: request.page_token and let_time_pass(minutes=10))
    output = connection.sync(hours=1)

    assert output.records() == []
    assert sum(state["stream"]["stream_descriptor"]["name"] == REPORT for state in output.of_type("STATE")) > 1
    assert re.search(r"0 of 1 accounts, \d+ of 31 days done; \d+ rows read, \d+ rows a second", output.logs)


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda state: {**state, "version": 5}, "newer release"),
        (lambda state: {"1112223333": {"segments.date": "2026-01-01"}}, "another connector's"),
        (lambda state: {**state, "positions": state["positions"][:-12] + "A" * 12}, "damaged"),
        (lambda state: {**state, "ledgers": {"1112223333": "A" * 40}}, "damaged"),
        (lambda state: {**state, "spent": "many"}, "damaged"),
        (lambda state: {key: value for key, value in state.items() if key != "ledgers"}, "damaged"),
    ],
)
def test_unusable_state_gets_a_clear_error_before_any_request(google, account, damage, said):
    connection = Connection(google, account, [REPORT])
    connection.sync()
    connection.state[REPORT] = damage(connection.state[REPORT])
    output = connection.sync(hours=1, may_fail=True)

    (error,) = output.errors
    assert error["failure_type"] == "config_error"
    assert said in error["message"] and REPORT in error["message"] and "lear this stream's state" in error["message"]
    assert not output.requests


def test_state_from_a_clock_that_was_wrong_does_not_stop_polls(google, account):
    connection = Connection(google, account, ["campaign", REPORT])
    connection.sync(days=400)
    google.clock.advance(timedelta(days=-400))
    account.edit(account.first("campaign"), name="Now")
    account.restate(account.facts(account.today())[0], cost_micros=1)
    connection.sync()
    assert connection.warehouse.totals(REPORT) == facts(account)
    assert connection.warehouse.column("campaign", "campaign_name") == entities(account, "campaign", "name")
