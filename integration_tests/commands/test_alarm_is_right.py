"""`status` rings for every stream, config and shard that is overdue, says why, and is quiet otherwise."""

import json
from datetime import timedelta

import pytest

from dev.harness.agency import of
from dev.host.values import address_of
from dev.sandbox import faults
from integration_tests.commands.user import run

REPORT = "campaign_performance"
ALARM = ("--max-age", "6h", "--allow-deferred")


def overdue_streams(user):
    accounts = json.loads(user.status(*ALARM, "--json", code=3).text)["accounts"]
    return {overdue["stream"] for account in accounts for overdue in account["overdue"]}


def test_a_daily_stream_counts_from_when_it_was_due(on_duckdb, account):
    on_duckdb.configure(account, "customer")
    on_duckdb.sync()
    on_duckdb.google.clock.advance(timedelta(hours=27))
    on_duckdb.status(*ALARM)
    on_duckdb.google.clock.advance(timedelta(hours=1))
    assert overdue_streams(on_duckdb) == {"customer"}


def test_a_stream_that_the_budget_never_holds_rings_with_its_name_and_cause(on_duckdb, account):
    on_duckdb.configure(account, "click_view", daily_operations_budget=3)
    on_duckdb.sync(code=3)
    on_duckdb.sync(hours=5, code=3)
    on_duckdb.status(*ALARM)
    on_duckdb.sync(hours=2, code=3)
    text = on_duckdb.status(*ALARM, code=3).text
    assert "1 account, in click_view" in text and "budget" in text and "delete" not in text


def test_a_clock_in_the_future_rings_until_a_healthy_run(on_duckdb, google, account):
    on_duckdb.configure(account, "customer", REPORT)
    on_duckdb.sync()
    now = google.clock.now()
    on_duckdb.sync(days=365)
    google.clock.set(now + timedelta(days=60))
    assert "in the future" in on_duckdb.status(code=3).text
    on_duckdb.sync()
    assert "0 minutes old" in on_duckdb.status(*ALARM).text
    google.clock.advance(timedelta(hours=7))
    assert overdue_streams(on_duckdb) == {REPORT}


def test_a_repair_does_not_put_the_next_read_off_and_verify_is_dated(on_duckdb, google, account):
    on_duckdb.configure(account, REPORT)
    on_duckdb.sync()
    assert json.loads(on_duckdb.status("--json").text)["verified_at"] is None
    on_duckdb.query(f"update {REPORT} set metrics_clicks = metrics_clicks + 1")
    verified_at = google.clock.now() + timedelta(minutes=5)
    google.clock.set(verified_at)
    on_duckdb.verify("--repair")
    google.clock.advance(timedelta(hours=7))
    assert overdue_streams(on_duckdb) == {REPORT}
    on_duckdb.sync()
    assert f"Last verify: {verified_at:%Y-%m-%d %H:%M}" in on_duckdb.status().text


def test_a_shard_that_has_never_succeeded_rings_although_another_ran_after_it(on_duckdb, manager, clients):
    def sync_shard(shard, code, **settings):
        on_duckdb.configure(manager, REPORT, shard=shard, **settings)
        on_duckdb.sync(minutes=1, code=code)

    sync_shard("1/2", code=1, account_labels=["Unknown"])
    sync_shard("2/2", code=0)
    text = on_duckdb.status(*ALARM, code=3).text
    assert "the accounts of shard 1/2" in text and "Unknown" in text
    sync_shard("1/2", code=0)
    on_duckdb.status(*ALARM)


@pytest.fixture
def two_configs(on_duckdb, google, account, tmp_path):
    """Gives a function that syncs an account from a file. Google refuses the second account."""
    refused = google.add_account(1555555555)
    google.inject(faults.bare(403), when=of(refused))

    def sync(chosen, file, **wait):
        on_duckdb.configure(chosen, "customer_performance")
        (tmp_path / file).write_text(json.dumps(on_duckdb.config))
        google.clock.advance(timedelta(minutes=1, **wait))
        assert run(google, "sync", "--config", tmp_path / file, "--to", on_duckdb.to).code == (chosen is refused)

    return sync, account, refused


def test_a_config_that_keeps_failing_beside_another_rings_until_it_is_corrected(on_duckdb, google, two_configs):
    sync, sound, refused = two_configs
    for _ in range(2):
        sync(refused, "config.json")
        sync(sound, "config.json")
    assert "1555555555" in on_duckdb.status(*ALARM, code=3).text
    sync(google.add_account(1555555556), "config.json")
    on_duckdb.status(*ALARM)


def test_a_config_that_failed_once_and_never_ran_again_becomes_overdue(on_duckdb, two_configs):
    sync, sound, refused = two_configs
    sync(refused, "second.json")
    sync(sound, "first.json", hours=7)
    (failed,) = json.loads(on_duckdb.status(*ALARM, "--json", code=3).text)["failed_configs"]
    assert failed["config_file"] == "second.json" and failed["config_id"] in on_duckdb.status(*ALARM, code=3).text
    on_duckdb.query(f"delete from sync_runs where config_id = '{failed['config_id']}'")
    on_duckdb.status(*ALARM)


def test_a_mistyped_id_that_is_put_back_does_not_ring(on_duckdb, two_configs):
    sync, sound, refused = two_configs
    for chosen in (sound, refused, refused, sound):
        sync(chosen, "config.json", hours=4)
    on_duckdb.status(*ALARM)


def test_a_permanent_gap_is_listed_at_every_status_and_does_not_ring(on_duckdb, account):
    on_duckdb.configure(account, "click_view", start_date=str(account.today() - timedelta(2)))
    on_duckdb.sync()
    paused_on = account.today()
    on_duckdb.sync(days=150)
    on_duckdb.sync(hours=1)
    (gap,) = json.loads(on_duckdb.status("--json").text)["gaps"]
    assert gap["stream"] == "click_view"
    assert gap["first"] <= str(paused_on + timedelta(1)) and str(paused_on + timedelta(59)) <= gap["last"]
    assert f"click_view, {gap['first']} to {gap['last']}: {account.id}" in on_duckdb.status().text


def test_it_needs_only_the_two_tables_even_as_release_0_3_0_left_them(on_postgres, google, account):
    user = on_postgres
    user.configure(account, "customer", REPORT)
    user.sync()
    user.query("alter table sync_status drop due_at, drop checked_at, drop gaps")
    user.query("alter table sync_runs drop config_id, drop config_file, drop deleted")
    owner, schema, role = user.to, user.target["schema"], f"monitor_{user.target['schema']}"
    user.query(f"create role {role} login password 'made-up-password'; grant usage on schema {schema} to {role}")
    user.query(f"grant select on sync_status, sync_runs to {role}")
    user.to = address_of(user.target | {"user": role, "password": "made-up-password"})

    user.status(*ALARM)
    google.clock.advance(timedelta(hours=7))
    assert REPORT in overdue_streams(user)
    user.to = owner
    user.sync()
    user.status(*ALARM)


def test_the_schema_can_come_from_a_variable(on_duckdb, google, account, tmp_path):
    on_duckdb.configure(account, "customer")
    (tmp_path / "config.json").write_text(json.dumps(on_duckdb.config))
    options = ("--config", tmp_path / "config.json", "--to", on_duckdb.to)
    for command in ("sync", "status"):
        assert run(google, command, *options, env={"GOOGLE_ADS_SCHEMA": "elsewhere"}).code == 0
    assert on_duckdb.values("select count(*) from elsewhere.customer") == [1]
    assert run(google, "status", *options, "--schema", "google_ads", env={"GOOGLE_ADS_SCHEMA": "elsewhere"}).code == 1


@pytest.mark.parametrize("other_shards", [("1/2", "2/2"), ("1/1",)])
def test_another_config_does_not_hide_a_shard_that_never_ran(google, on_duckdb, manager, clients, other_shards):
    other = google.add_manager(9000000001)
    for number in range(4, 8):
        google.add_account(1000000000 + number, manager=other)
    for _ in range(2):
        google.clock.advance(timedelta(days=3))
        for account, shard in ((manager, "2/2"), *((other, shard) for shard in other_shards)):
            on_duckdb.configure(account, "customer", shard=shard)
            on_duckdb.sync(minutes=1)
    assert json.loads(on_duckdb.status("--json", code=3).text)["missing_shards"] == ["1/2"]
