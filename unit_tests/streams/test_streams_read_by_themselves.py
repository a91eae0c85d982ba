"""Each stream class reads by itself, under the CDK's own `read`, and keeps the promises of this source's `read`."""

import json
import os
from contextlib import contextmanager
from datetime import timedelta
from unittest import mock

import pytest
import time_machine
from airbyte_cdk.models import SyncMode
from airbyte_cdk.sources import AbstractSource
from airbyte_cdk.utils.traced_exception import AirbyteTracedException

from dev.harness import Connection, Platform, entities, facts
from dev.harness.crashes import fork
from dev.sandbox import faults
from source_google_ads import SourceGoogleAds
from source_google_ads.engine.shared_state import SharedState, merged

REPORT = "campaign_performance"
EVERY_KIND = ["campaign", "campaign_history", "label", "change_event", REPORT]


class CdkConnection(Connection):
    """A connection that reads through the CDK's own entry point and `AbstractSource.read`."""

    def read(self):
        with mock.patch.object(SourceGoogleAds, "read", AbstractSource.read):
            output = super().read(stock_entry_point=True)
        # That entry point leaves out nulls, which a destination puts back.
        for record in output.of_type("RECORD"):
            record["data"] = dict.fromkeys(self.streams[record["stream"]]["json_schema"]["properties"]) | record["data"]
        return output


@contextmanager
def streams_of(connection):
    """Build the connection's streams, to be read at the sandbox's time."""
    google = connection.google
    with mock.patch.dict(os.environ, google.env), time_machine.travel(google.clock.now(), tick=False):
        yield {stream.name: stream for stream in SourceGoogleAds().streams(connection.config)}


def change_everything(account, label):
    restated, dropped, *_ = account.facts(account.today() - timedelta(3))
    account.restate(restated, cost_micros=1)
    account.drop(dropped)
    account.delete(label)
    account.edit(account.first("campaign"), name="Renamed")


def rows(connection, stream):
    """Give a table's rows by id, less the columns that tell which sync sent them."""
    return {row["id"]: row | {"synced_at": None, "revision": None} for row in connection.warehouse.rows(stream)}


def spent(state):
    return sum(count for _, count in state["spent"])


@pytest.mark.parametrize(
    ("first", "second"), [(CdkConnection, CdkConnection), (Connection, CdkConnection), (CdkConnection, Connection)]
)
def test_either_read_resumes_from_the_others_state_and_sends_only_the_changes(google, account, first, second):
    label = account.create("label")
    ours = Connection(google, account, EVERY_KIND, reread_interval="1h")
    earlier = first(google, account, EVERY_KIND, reread_interval="1h")
    ours.sync()
    earlier.sync()
    later = second(google, account, EVERY_KIND, reread_interval="1h")
    later.state, later.warehouse = earlier.state, earlier.warehouse
    google.clock.advance(timedelta(minutes=30))
    change_everything(account, label)

    expected = ours.sync(minutes=30)
    output = later.sync()

    for name in EVERY_KIND:
        assert len(output.records(name)) == len(expected.records(name)), name
    assert later.warehouse.totals(REPORT) == facts(account)
    assert later.warehouse.column("campaign", "campaign_name") == entities(account, "campaign", "name")
    assert [row["campaign_name"] for row in output.records("campaign_history")] == ["Renamed"]
    assert not later.warehouse.rows("label")
    for name in ("campaign", "label", "change_event", REPORT, "sync_status"):
        assert rows(later, name) == rows(ours, name), name


def test_state_is_never_ahead_of_the_rows_and_lists_those_about_to_be_sent(google, account):
    connection = Connection(google, account, [REPORT])
    connection.sync()
    day = account.today() - timedelta(3)
    restated = account.facts(day)[0]
    account.restate(restated, cost_micros=1)
    added = account.add_fact(day, device="TABLET", cost_micros=5, impressions=1)
    google.clock.advance(timedelta(hours=1))
    with streams_of(connection) as streams:
        report = streams[REPORT]
        report.state = connection.state[REPORT]
        row = next(report.read_records(SyncMode.incremental)).record.data
        state_at_first_row = json.loads(json.dumps(report.state))

    connection.state[REPORT] = state_at_first_row
    connection.warehouse.load(REPORT, row)
    unchanged_since = fork(connection)
    unchanged_since.sync(hours=1)
    assert unchanged_since.warehouse.totals(REPORT) == facts(account)
    account.restate(restated)
    account.drop(added)
    connection.sync(hours=1)
    assert connection.warehouse.totals(REPORT) == facts(account)


def test_the_cdks_read_checkpoints_before_the_rows_and_after_them(google, account):
    messages = CdkConnection(google, account, [REPORT]).read().messages
    types = [message["type"] for message in messages if message["type"] in ("RECORD", "STATE")]
    assert types[:2] == ["STATE", "RECORD"] and types[-1] == "STATE"


def test_read_records_goes_on_from_the_streams_own_state(google, account):
    connection = Connection(google, account, [REPORT])
    with streams_of(connection) as streams:
        report = streams[REPORT]
        all_rows = len(list(report.read_records(SyncMode.incremental)))
        state = report.state
        assert all_rows and not list(report.read_records("incremental"))
        assert len(list(report.read_only_records())) == all_rows
        assert len(list(report.read_records(SyncMode.full_refresh))) == all_rows
        assert report.state["positions"] == state["positions"]


def test_a_deselected_column_is_not_sent(google, account):
    connection = CdkConnection(google, account, [REPORT])
    for name, column in ((REPORT, "metrics_clicks"), ("sync_status", "message")):
        del (connection.streams or connection.discover())[name]["json_schema"]["properties"][column]
    output = connection.sync()
    assert "metrics_clicks" not in output.records(REPORT)[0] and "message" not in output.records("sync_status")[0]


def test_a_full_refresh_sends_every_row_every_time(google, account):
    query = {"name": "raw", "query": "SELECT campaign.name FROM campaign", "as_written": True}
    connection = CdkConnection(google, account, mode="full_refresh", resources=[REPORT], custom_queries=[query])
    first, second = connection.sync(), connection.sync(minutes=1)
    assert len(second.records(REPORT)) == len(first.records(REPORT)) > 0
    assert len(second.records("custom_raw")) == len(account.all("campaign"))
    assert not any("version" in state for state in connection.state.values())


def test_the_streams_share_the_accounts_and_count_each_others_operations(google, account):
    connection = CdkConnection(google, account, ["label", REPORT], reread_interval="1h")
    connection.discover()
    first = connection.sync()
    assert len(first.queries("customer")) == 1
    assert spent(connection.state[REPORT]) == first.operations

    second = connection.sync(hours=1)
    assert spent(connection.state["label"]) == first.operations + 1
    assert spent(connection.state[REPORT]) == first.operations + second.operations


def test_the_limit_on_state_holds_for_all_streams(google, account):
    connection = CdkConnection(google, account, [REPORT], state_limit_mb=1)
    connection.state["custom_large"] = {"padding": "x" * 999_900}
    assert "would pass state_limit_mb" in connection.read().errors[0]["message"]


def test_sync_status_asks_google_nothing(google, account):
    connection = Connection(google, account, ["label", REPORT])
    expected = connection.sync().records("sync_status")
    asked_before = len(google.requests)
    with streams_of(connection) as streams:
        for name, state in connection.state.items():
            streams[name].state = state
        rows = [message.record.data for message in streams["sync_status"].read_records()]
    assert [row | {"synced_at": None} for row in rows] == [row | {"synced_at": None} for row in expected]
    assert len(google.requests) == asked_before


def test_a_stream_that_fails_stops_no_other_and_leaves_a_refresh_owed(google, account):
    connection = CdkConnection(google, account, ["campaign", "label", REPORT])
    platform = Platform(connection, most_attempts=1)
    google.inject(faults.ads_error("queryError", "UNRECOGNIZED_FIELD"), lambda request: request.resource == "label")
    job = platform.job(refresh=["campaign", REPORT])
    assert not job.succeeded and job.last.errors[0]["stream_descriptor"]["name"] == "label"
    assert connection.warehouse.totals(REPORT) == facts(account)
    for name in ("campaign", REPORT):
        assert connection.state[name]["owes_refresh"]
        assert "is owed" in job.last.statuses(name)[account.id]["message"]

    google.clear_faults()
    ours = Connection(google, account, ["campaign", "label", REPORT])
    ours.state, ours.warehouse = connection.state, connection.warehouse
    assert Platform(ours).job(refresh=["campaign", REPORT], days=1).succeeded
    assert not any(state.get("owes_refresh") for state in ours.state.values())


def test_a_refresh_stays_owed_when_the_job_dies_in_a_later_stream(google, account):
    account.create("label")
    connection = CdkConnection(google, account, ["label", REPORT])
    connection.refreshing = {"label"}
    messages = connection.read().messages
    types = [message["record"]["stream"] if message["type"] == "RECORD" else "" for message in messages]
    assert types.index("label") < types.index(REPORT)
    connection.deliver(messages[: types.index(REPORT)])
    assert connection.state["label"]["owes_refresh"]


def test_one_refused_stream_is_not_taken_for_the_refusal_of_the_account(google, account):
    connection = CdkConnection(google, account, ["label", REPORT])
    connection.discover()
    refusal = faults.ads_error("authorizationError", "ACTION_NOT_PERMITTED")
    google.inject(refusal, lambda request: request.resource == "label")
    assert connection.sync().statuses("label")[account.id]["status"] == "refused"
    assert connection.warehouse.totals(REPORT) == facts(account)
    google.clock.advance(timedelta(days=1))
    with streams_of(connection) as streams, pytest.raises(AirbyteTracedException):
        list(streams["label"].read_records(SyncMode.incremental))

    google.inject(faults.ads_error("authorizationError", "USER_PERMISSION_DENIED"))
    assert "refuses every account" in str(connection.read().errors)


def test_an_older_copy_of_the_shared_state_does_not_bring_an_outage_back():
    older = SharedState(synced_at="2026-09-01T06:00:00Z", outages={"change_status": 2})
    newer = SharedState(synced_at="2026-09-01T07:00:00Z")
    assert merged([older, newer]).outages == merged([newer, older]).outages == {}
    assert merged([older, SharedState(synced_at=older.synced_at)]).outages == older.outages


def test_damaged_state_raises_the_cdks_exception(google, account):
    with streams_of(Connection(google, account, [REPORT])) as streams, pytest.raises(AirbyteTracedException) as raised:
        list(streams[REPORT].read_records(SyncMode.incremental, stream_state={"date": "2020-01-01"}))
    assert "damaged" in raised.value.message
