"""A bug of ours is named as one, with its place. A malformed reply stays Google's. GOOGLE_ADS_DEBUG shows more."""

import dataclasses
import json
import re

import pytest

from dev.harness import Connection, facts
from dev.harness.agency import of, small_agency
from dev.sandbox import faults, seed_account
from source_google_ads.catalog.records.layout import RecordLayout
from source_google_ads.google.api.client import Client
from source_google_ads.google.api.malformed import flaw_in

REPORT = "campaign_performance"
OURS = re.compile(r"This is a bug in source-google-ads: KeyError at source_google_ads/[\w/]+\.py:\d+: 'oops'")


def broken(*_, **__):
    raise KeyError("oops")


def is_called_ours(text):
    return bool(OURS.search(text)) and not re.search("fault is Google|catches up|Traceback", text)


def rewritten(change):
    def answer(request, proceed):
        reply = proceed()
        body = json.loads(reply.body)
        change(body["results"][-1])
        return dataclasses.replace(reply, body=json.dumps(body).encode())

    return faults.Fault(answer)


def test_a_bug_in_one_accounts_worker_is_ours_and_stays_there(google, monkeypatch):
    manager, (unlucky, other) = small_agency(google, active=2, days=2)
    convert = RecordLayout.convert

    def convert_or_raise(self, rows, account_id, *more):
        return broken() if account_id == str(unlucky.id) else convert(self, rows, account_id, *more)

    monkeypatch.setattr(RecordLayout, "convert", convert_or_raise)
    connection = Connection(google, manager, [REPORT], include_client_accounts=True)
    output = connection.sync()
    message = output.statuses(REPORT)[unlucky.id]["message"]
    assert is_called_ours(message) and "readers/daily/report.py:" in message and is_called_ours(output.warnings)
    assert connection.warehouse.totals(REPORT) == facts(other)


@pytest.mark.parametrize(
    "place",
    [
        "readers.daily.report.day_number",  # a worker
        "readers.daily.days_read.DaysRead.take",  # the main thread, while it reads
        "readers.daily.reader.DailyReader.note_config",
        "readers.daily.report.ReportRows.__init__",
    ],
)
def test_a_bug_in_one_stream_fails_it_alone_as_a_system_error(google, account, monkeypatch, place):
    connection = Connection(google, account, ["campaign", REPORT])
    connection.discover()
    monkeypatch.setattr(f"source_google_ads.{place}", broken)
    output = connection.sync(may_fail=True)
    assert output.failed and output.records("campaign")
    assert all(error["failure_type"] == "system_error" and is_called_ours(error["message"]) for error in output.errors)


@pytest.mark.parametrize(
    "place",
    [
        "engine.sync.plan_sync",
        "google.accounts.account._account",
        "google.api.auth.Transport.send",
        "source.valid_config",
    ],
)
def test_a_bug_that_stops_a_whole_read_is_a_system_error(google, account, monkeypatch, place):
    connection = Connection(google, account, [REPORT])
    connection.discover()
    monkeypatch.setattr(f"source_google_ads.{place}", broken)
    errors = connection.sync(may_fail=True).errors
    assert errors and all(each["failure_type"] == "system_error" and is_called_ours(each["message"]) for each in errors)


@pytest.mark.parametrize("place", ["check.forecast", "google.accounts.account._account"])
def test_check_fails_with_a_system_error(google, account, monkeypatch, place):
    monkeypatch.setattr(f"source_google_ads.{place}", broken)
    output = Connection(google, account, [REPORT]).check()
    assert is_called_ours(output.connection_status["message"])
    assert [error["failure_type"] for error in output.errors] == ["system_error"]


@pytest.mark.parametrize(
    ("name", "place"),
    [
        ("sync", "engine.sync.plan_sync"),
        ("sync", "cli.sync.print_run"),
        ("status", "cli.status.end_with"),
        ("verify", "config.file.valid_config"),
        ("doctor", "google.accounts.account._account"),
    ],
)
def test_every_command_names_a_bug_and_shows_its_traceback_on_request(account, command, monkeypatch, name, place):
    monkeypatch.setattr(f"source_google_ads.{place}", broken)
    plain = command(name, customer_id=str(account.id), resources=["label"])
    assert plain.code == 1 and is_called_ours(plain.errors)
    assert command(name, env={"GOOGLE_ADS_DEBUG": "1"}).errors.count("Traceback (most recent call last)") >= 1


def test_doctors_public_report_has_a_bugs_place_and_not_its_values(account, command, monkeypatch, tmp_path):
    monkeypatch.setattr("source_google_ads.readers.daily.report.day_number", broken)
    command("doctor", "--report", "report.md", customer_id=str(account.id))
    report = (tmp_path / "report.md").read_text()
    assert (
        "A bug in the connector: KeyError at source_google_ads/readers/daily/report.py:" in report
        and "oops" not in report
    )


@pytest.mark.parametrize(
    ("stream", "resource", "change"),
    [
        (REPORT, "campaign", lambda row: row["segments"].pop("date")),
        (REPORT, "campaign", lambda row: row["segments"].update(date="soon")),
        (REPORT, "campaign", lambda row: row["metrics"].update(clicks="many")),
        ("campaign", "campaign", lambda row: row["campaign"].pop("resourceName")),
        ("campaign", "campaign", lambda row: row["campaign"].update(networkSettings=7)),
        ("ad_group_ad", "ad_group_ad", lambda row: row["adGroupAd"]["ad"].update(id="one")),
        ("campaign", "change_status", lambda row: row["changeStatus"].update(lastChangeDateTime="never")),
        ("campaign", "change_status", lambda row: row["changeStatus"].pop("lastChangeDateTime")),
        (REPORT, "customer", lambda row: row["customer"].update(timeZone={"of": "Mars"})),
        (REPORT, "customer", lambda row: row.pop("customer")),
        (REPORT, "customer", lambda row: row["customer"].pop("id")),
    ],
)
def test_a_malformed_row_is_googles_fault(google, account, stream, resource, change):
    account.edit(account.first("campaign"), name="Renamed")
    google.inject(rewritten(change), when=lambda request: request.resource == resource)
    output = Connection(google, account, [stream]).sync(may_fail=True, minutes=10)
    assert b"The fault is Google's" in output.text and b"is a bug" not in output.text


def test_a_malformed_list_of_fields_is_googles_fault(google, account):
    google.inject(rewritten(lambda row: row.pop("name")), when=lambda request: request.kind == "fields")
    warnings = Connection(google, account, [REPORT]).check().warnings
    assert "The fault is Google's" in warnings and "is a bug" not in warnings


def test_no_sound_reply_of_any_stream_passes_for_malformed(google, command, monkeypatch):
    account, flaws, slices = seed_account(google.add_account(1112223333), days=5), {}, Client._slices

    def judged(self, path, body, first):
        for rows in slices(self, path, body, first):
            if path.endswith("googleAds:search"):
                flaws[self.last_query] = flaw_in(self.last_query, rows)
            yield rows

    monkeypatch.setattr(Client, "_slices", judged)
    command("doctor", customer_id=str(account.id))
    assert len(flaws) > 50 and set(flaws.values()) == {None}


def test_debugging_shows_each_query_with_its_request_id_and_time_and_leaves_json_clean(google, account, command):
    google.inject(faults.bare(503), times=1, when=of(account))
    settings = {"customer_id": str(account.id), "resources": [REPORT]}
    outcome = command("sync", "--json", env={"GOOGLE_ADS_DEBUG": "1"}, **settings)
    (result,) = [line for line in outcome.text.splitlines() if line not in outcome.errors]
    assert json.loads(result)["status"] == "ok" and not json.loads(result)["warnings"]
    for request in (request for request in outcome.requests if request.query):
        line = rf"UTC v25/\S+: HTTP {request.status}, request id {re.escape(request.id)}, [\d.]+ s: "
        assert re.search(line + re.escape(request.query), outcome.errors)
    assert not command("sync", "--now", env={"GOOGLE_ADS_DEBUG": "0"}).errors


def test_under_airbyte_debugging_is_in_log_messages_and_holds_no_secret(google, account, monkeypatch):
    connection = Connection(google, account, [REPORT])
    secrets = [connection.config["credentials"][name] for name in ("client_secret", "refresh_token")]

    def leak(_):
        raise KeyError([*secrets, google.requests[-1].headers["authorization"]])

    monkeypatch.setattr("source_google_ads.readers.daily.report.day_number", leak)
    monkeypatch.setenv("GOOGLE_ADS_DEBUG", "1")
    output = connection.sync(may_fail=True)
    asked = output.queries("campaign")[0]
    assert asked.query in output.logs and asked.id in output.logs and "Traceback" in output.logs
    token = asked.headers["authorization"].removeprefix("Bearer ")
    assert not [secret for secret in (*secrets, token) if secret.encode() in output.text]
