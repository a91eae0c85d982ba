"""Nobody watches the syncs: output is quiet, each fault is said once, and `status` rings when it should."""

import json
import os
import subprocess
import sys
from contextlib import closing
from datetime import timedelta
from unittest import mock

import duckdb
import psycopg
import pytest
import time_machine

import source_google_ads
from dev.harness import facts
from dev.harness.agency import of
from dev.host.values import address_of
from dev.sandbox import faults, seed_account
from integration_tests.commands.user import ROOT, run

REPORT = "campaign_performance"
KEYS = ["status", "started_at", "seconds", "accounts", "operations", "rows", "deleted", "behind", "warnings", "error"]


@pytest.fixture
def agency(on_duckdb, manager, clients):
    on_duckdb.configure(manager, "customer", "campaign", REPORT, max_retries=0)
    return on_duckdb


def logged_runs(user):
    columns = ", ".join(f'"{name}"' for name in KEYS if name != "started_at")
    rows = user.query(f"select {columns} from sync_runs order by started_at")
    runs = [dict(zip((name for name in KEYS if name != "started_at"), row, strict=True)) for row in rows]
    return [run | {name: json.loads(run[name]) for name in ("rows", "deleted", "behind", "warnings")} for run in runs]


def test_a_healthy_run_prints_one_line_and_a_standing_warning_is_printed_once(agency, google, manager):
    google.add_account(1999999999, manager=manager, name="Trial", test=True)
    first = agency.sync()
    assert "Trial" in first.errors and len(first.text.splitlines()) == 2
    for wait in ({"minutes": 1}, {"hours": 1}):
        outcome = agency.sync(**wait)
        (line,) = outcome.text.splitlines()
        assert line.startswith(f"{google.clock.now():%Y-%m-%d %H:%M:%S} UTC ok: 5 accounts, 0 rows, ")
        assert f" {outcome.operations} operations" in line and line.endswith("seconds") and not outcome.errors
    assert "Trial" in agency.status().text


def test_json_the_table_of_runs_and_python_give_the_same_result(user, google, manager, clients, tmp_path, capfd):
    user.configure(manager, "customer", REPORT, max_retries=0)
    google.inject(faults.bare(403), when=of(clients[0]))
    outcome = user.sync("--json", code=3)
    printed = json.loads(outcome.text)

    assert list(printed) == KEYS and (printed["status"], printed["accounts"]) == ("behind", 4)
    assert printed["operations"] == sum(bool(each.query) for each in outcome.requests)
    assert printed["rows"] == {name: user.values(f"select count(*) from {name}")[0] for name in ("customer", REPORT)}
    assert [(each["customer_id"], each["name"]) for each in printed["behind"]] == [(clients[0].id, "Client 0")]
    google.clear_faults()
    google.clock.advance(timedelta(hours=1))
    with mock.patch.dict(os.environ, google.env), time_machine.travel(google.clock.now(), tick=False):
        results = [source_google_ads.sync(user.config, user.to, schema=user.target["schema"]) for _ in range(2)]
        unread = source_google_ads.sync(tmp_path / "absent.json", user.to)

    assert [each["status"] for each in results] == ["ok", "ok"] and user.totals(REPORT) == facts(*clients)
    assert logged_runs(user) == [
        {key: each[key] for key in KEYS if key != "started_at"} for each in (printed, *results)
    ]
    assert unread["status"] == "failed" and "absent.json" in unread["error"]
    assert capfd.readouterr() == ("", "")


def test_python_takes_none_for_an_option_and_tells_a_notebook_to_close_its_connection(agency, google):
    with mock.patch.dict(os.environ, google.env), time_machine.travel(google.clock.now(), tick=False):
        assert (
            source_google_ads.sync(agency.config, agency.to, accounts=None, streams=None, reset=None)["accounts"] == 4
        )
        with duckdb.connect(agency.to):
            result = source_google_ads.sync(agency.config, agency.to)
    assert "connection of its own" in result["error"] and "busy" not in result


@pytest.mark.parametrize("trouble", ["revoked", "expired", "extra field", "typo", "refused", "all refused"])
def test_a_fault_is_said_once(agency, google, clients, trouble):
    agency.sync()
    said, code = "clickz", 1
    if trouble == "revoked":
        agency.config["credentials"]["refresh_token"], said = "1//revoked", "invalid_grant"
    elif trouble == "expired":
        agency.config["credentials"], said = {"auth_type": "access_token", "access_token": "ya29.old"}, "Enter new"
    elif trouble == "extra field":
        agency.config["extra_fields"] = [{"stream": REPORT, "fields": ["metrics.clickz"]}]
    elif trouble == "typo":
        agency.config["custom_queries"] = [{"name": "typo", "query": "SELECT metrics.clickz FROM customer"}]
    else:
        refused = clients[:2] if trouble == "refused" else clients
        google.inject(faults.bare(403), when=lambda request: request.customer_id in {each.id for each in refused})
        said, code = "login_customer_id", 3 if trouble == "refused" else 1
    outcome = agency.sync(hours=1, code=code)

    assert outcome.text.count(said) == outcome.errors.count(said) == 1, outcome.text
    assert all((f"Client {number}" in outcome.text) == ("refused" in trouble) for number in (0, 1))
    assert said in agency.status(code=3).text
    if trouble == "typo":
        statuses = agency.query("select distinct stream, status from sync_status where status <> 'ok'")
        assert statuses == [("custom_typo", "refused")] and any(
            each.resource == "campaign" for each in outcome.requests
        )


def test_status_rings_when_the_schedule_dies_and_needs_no_config_or_right_to_write(user, google, manager, clients):
    user.configure(manager, "customer", REPORT)
    too_early = user.status(code=1).text
    assert "Nothing has been synced" in too_early and "--to and --schema" in too_early
    user.sync()
    user.sync(hours=20)
    if user.target["type"] == "postgres":
        schema, role = user.target["schema"], f"reader_{user.target['schema']}"
        user.query(f"create role {role} login password 'made-up-password'; grant usage on schema {schema} to {role}")
        user.query(f"grant select on sync_status, sync_runs, _google_ads_state to {role}")
        user.to = address_of(user.target | {"user": role, "password": "made-up-password"})
    user.config = {}

    fresh = json.loads(user.status("--json", "--max-age", "2h").text)
    assert {each["name"] for each in fresh["accounts"]} == {"Agency", *(f"Client {number}" for number in range(4))}
    assert [each["status"] for each in fresh["runs"]] == ["ok", "ok"]
    google.clock.advance(timedelta(hours=47))
    assert "47 hours old" in user.status().text
    google.clock.advance(timedelta(hours=2))
    outcome = user.status(code=3)
    assert f"Overdue by more than 48h: 4 accounts, in {REPORT}," in outcome.text and not outcome.requests


def test_a_run_by_hand_hides_no_stale_stream_from_status(agency):
    agency.sync()
    agency.sync("--stream", "campaign", days=3)
    agency.status(code=3)


def test_waiting_for_the_budget_is_not_mailed_and_need_not_ring(agency):
    agency.config["daily_operations_budget"] = 0
    agency.sync()
    agency.config["daily_operations_budget"] = 10
    outcome = agency.sync(hours=1, code=3)
    assert "4 accounts are deferred" in outcome.text and not outcome.errors
    agency.status(code=3)
    agency.status("--allow-deferred")
    agency.status("--allow-deferred", "--max-age", "30m", code=3)


def test_a_schedule_that_dies_before_the_first_load_has_ended_rings(agency, google):
    agency.config["daily_operations_budget"] = 6
    agency.sync(code=3)
    assert "not yet read" in agency.status("--allow-deferred").text
    google.clock.advance(timedelta(days=3))
    assert "Overdue by more than 48h: 5 accounts" in agency.status("--allow-deferred", code=3).text


def test_status_rings_for_a_shard_that_has_never_run(agency):
    agency.config["shard"] = "1/2"
    agency.sync()
    assert "shard 2/2" in agency.status(code=3).text
    agency.config["shard"] = "2/2"
    agency.sync(minutes=1)
    agency.query("delete from sync_runs where shard = '1/2'")
    assert json.loads(agency.status("--json").text)["missing_shards"] == []


def test_status_says_how_to_retire_a_config_and_keep_its_rows(on_duckdb, manager, clients):
    user = on_duckdb
    for client in clients[:2]:
        user.configure(client, REPORT, login_customer_id=str(manager.id))
        user.sync(days=3)
    assert "delete its rows from sync_status" in user.status(code=3).text
    user.query(f"delete from sync_status where customer_id = {clients[0].id}")
    user.sync(hours=1)
    user.status()
    assert user.values(f"select count(distinct customer_id) from {REPORT}") == [2]


def test_another_config_in_the_schema_does_not_hide_a_client_that_has_left(on_duckdb, google, manager, clients):
    user, other = on_duckdb, google.add_account(1555555555)

    def sync_both(code, **settings):
        user.configure(manager, REPORT, **settings)
        user.sync(hours=2, code=code)
        user.configure(other, REPORT)
        user.sync(minutes=1)
        accounts = json.loads(user.status("--json", code=code).text)["accounts"]
        return [each["customer_id"] for each in accounts if each["status"] != "ok"]

    assert sync_both(0) == []
    clients[0].edit(clients[0].customer, status="CANCELED")
    google.unlink(manager, clients[1])
    assert sync_both(3) == sync_both(3) == [clients[0].id, clients[1].id]
    assert sync_both(3, excluded_customer_ids=[str(clients[0].id)]) == [clients[1].id]
    assert sync_both(0, excluded_customer_ids=[str(each.id) for each in clients[:2]]) == []


def test_another_config_in_the_schema_does_not_hide_an_id_that_was_never_reached(on_duckdb, google, account):
    user, other = on_duckdb, google.add_account(1555555555)
    for ids, code in (("1999999999", 1), (f"{account.id},1888888888", 3), (str(account.id), 0)):
        user.configure(account, REPORT, customer_id=ids)
        user.sync(hours=2, code=code)
        user.configure(other, REPORT)
        user.sync(minutes=1)
        behind = user.values("select distinct customer_id from sync_status where status <> 'ok'")
        assert behind == [1888888888] * (code == 3)


def test_a_run_for_one_account_neither_empties_nor_disowns_the_others(on_duckdb, manager, clients):
    user, query = on_duckdb, "SELECT campaign.id, metrics.cost_micros FROM campaign"
    user.configure(manager, custom_queries=[{"name": "spend", "query": query}])
    user.sync()
    user.query(f"delete from custom_spend where customer_id = {clients[1].id}")
    assert f"{clients[1].id}, so they are read again" in user.sync("--account", clients[0].id, days=2).errors
    user.sync(hours=1)

    user.config["custom_queries"][0]["query"] = query.replace("SELECT", "SELECT segments.device,")
    refused = user.sync("--account", clients[0].id, "--reset", "custom_spend", hours=1, code=1)
    assert "without --account" in refused.errors and user.totals("custom_spend") == facts(*clients)
    user.sync("--reset", "custom_spend", minutes=1)
    assert user.totals("custom_spend") == facts(*clients)


def test_one_account_or_stream_is_synced_alone_and_the_others_keep_their_status(agency, google, manager, clients):
    google.inject(faults.bare(403), when=of(clients[0]))
    agency.sync(code=3)
    before = agency.query("select * exclude (synced_at, last_success_at) from sync_status order by id")
    joined = seed_account(google.add_account(1888888888, manager=manager, name="New"), days=60, full=False)

    outcome = agency.sync("--account", "188-888-8888", minutes=1)
    assert {each.customer_id for each in outcome.requests if each.customer_id} == {manager.id, joined.id}
    assert agency.totals(REPORT) == facts(*clients[1:], joined)
    others = (
        "select * exclude (synced_at, last_success_at) from sync_status where customer_id <> 1888888888 order by id"
    )
    assert agency.query(others) == before

    assert not agency.sync("--account", clients[1].id, "--stream", "%_performance", minutes=1).operations
    asked = agency.sync("--account", clients[1].id, "--stream", REPORT.upper(), "--now", minutes=1).requests
    assert [(each.customer_id, each.resource) for each in asked if each.operation] == [
        (manager.id, "customer_client"),
        (clients[1].id, "campaign"),
    ]
    assert "do not read 1234567890" in agency.sync("--account", "1234567890", code=1).text
    assert f"Did you mean {REPORT}" in agency.sync("--stream", REPORT[:-1], code=1).text
    assert "Give its clients' ids too" in agency.sync("--account", manager.id).errors
    assert "holds no id" in agency.sync("--account", "", code=1).text


def test_verify_prints_one_object(agency, clients):
    agency.sync()
    agency.query(f"delete from campaign where customer_id = {clients[0].id}")
    found = json.loads(agency.verify("--json", code=3).text)
    assert [(each["stream"], each["name"], each["missing"]) for each in found["differences"]] == [
        ("campaign", "Client 0", len(clients[0].all("campaign")))
    ]
    assert json.loads(agency.verify("--json", "--repair").text)["unrepaired"] == 0
    assert "nothing" in json.loads(agency.verify("--json", "--until", "2001-01-01", code=1).text)["error"]


def test_trouble_with_the_table_of_runs_stops_no_sync(on_postgres, account):
    user = on_postgres
    user.configure(account, REPORT)
    user.sync()
    user.query("drop table sync_runs; create table sync_runs (mine text)")
    assert "not recorded in sync_runs" in user.sync().errors
    user.query("drop table sync_runs")
    user.sync(hours=1)
    account.drop(*account.facts(account.today() - timedelta(1)))
    with closing(user.connect()) as reader, reader.transaction():
        reader.execute("lock table sync_runs")
        assert "not recorded in sync_runs" in user.sync(hours=1).errors
        raise psycopg.Rollback
    assert user.totals(REPORT) == facts(account) and len(logged_runs(user)) == 1


def test_a_long_result_with_any_text_is_logged_and_purged_with_its_account(user, google, manager, monkeypatch):
    name = "O'Brien \\ 東京 %s"
    client = google.add_account(1777777777, manager=manager, name=name)
    google.add_account(1666666666, manager=manager)
    google.inject(faults.bare(403), when=of(client))
    user.configure(manager, REPORT)
    user.sync(code=3)
    monkeypatch.setattr("source_google_ads.commands.run_log._MOST_LITERAL_BYTES", 0)
    user.sync(hours=1, code=3)
    assert [run["behind"][0]["name"] for run in logged_runs(user)] == [name, name]

    user.config["excluded_customer_ids"] = [str(client.id)]
    user.sync(hours=1)
    user.purge("--account", client.id, "--yes")
    assert [run["status"] for run in logged_runs(user)] == ["ok"]


def test_a_name_that_the_console_cannot_show_is_escaped(on_duckdb, google, tmp_path):
    on_duckdb.configure(google.add_account(1777777777, name="Łódź 東京"), "customer")
    on_duckdb.sync()
    command = [sys.executable, "-c", "from source_google_ads.cli import main; main()"]
    options = {"env": os.environ | {"PYTHONIOENCODING": "cp1252"}, "cwd": ROOT, "capture_output": True}
    done = subprocess.run([*command, "status", "--to", on_duckdb.to, "--max-age", "9999d"], **options)
    assert done.returncode == 0 and b"\\u0141\xf3d\\u017a \\u6771\\u4eac" in done.stdout
    assert subprocess.run([*command, "--version"], **options).stdout.decode() == run(google, "sync", "--version").text
