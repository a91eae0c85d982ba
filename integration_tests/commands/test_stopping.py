"""SIGTERM and SIGINT stop a run: what was read is kept, the run is recorded, and its lock is freed."""

import json
import os
import signal
import threading
from contextlib import closing

import pytest
import time_machine

import source_google_ads
from dev.harness import facts
from dev.sandbox import faults, seed_account
from integration_tests.commands import signalled
from integration_tests.commands.test_tables import NAMES
from source_google_ads.common import stopping
from source_google_ads.warehouse.address import read_address
from source_google_ads.warehouse.databases import connect
from source_google_ads.warehouse.databases.duckdb import DuckDb

SPEND = "custom_spend"
QUERY = [{"name": "spend", "query": "SELECT campaign.id, metrics.cost_micros FROM campaign"}]


@pytest.fixture
def two_clients(google, manager):
    return [
        seed_account(google.add_account(1000000000 + number, manager=manager), days=3, full=False) for number in (0, 1)
    ]


@pytest.fixture(autouse=True)
def no_hurry(monkeypatch):
    """A busy machine must not run out of time."""
    monkeypatch.setattr(stopping, "_SECONDS_TO_COMMIT", 120)
    monkeypatch.setattr(stopping, "_SECONDS_TO_RECORD", 120)


def signal_at_report(google, number, after_accounts=0):
    """Send this process a signal when one more account's report is asked for, and never answer that request."""
    asked = {}

    def is_the_moment(request):
        if "metrics." in (request.query or ""):
            asked[int(request.customer_id)] = None
        if len(asked) <= after_accounts:
            return False
        os.kill(os.getpid(), number)
        return True

    google.inject(faults.stall(), when=is_the_moment, times=1)
    return asked


@pytest.mark.parametrize("warehouse", ["duckdb", "pooler", "bigquery", "snowflake"])
def test_a_stopped_sync_keeps_what_it_read_and_the_next_goes_on(request, google, manager, two_clients, warehouse):
    user = request.getfixturevalue(f"on_{warehouse}")
    user.configure(manager, custom_queries=QUERY, num_workers=1, start_date="2026-09-20")
    number = signal.SIGINT if warehouse == "duckdb" else signal.SIGTERM
    asked = signal_at_report(google, number, after_accounts=1)

    result = json.loads(user.sync("--json", code=1).text)

    first, second = sorted(two_clients, key=lambda client: list(asked).index(client.id))
    assert result["status"] == "failed" and number.name in result["error"]
    assert user.query("select status, error, operations from sync_runs") == [
        ("failed", result["error"], result["operations"])
    ]
    assert user.totals(SPEND) == facts(first)
    assert dict(user.query("select customer_id, status from sync_status")) == {first.id: "ok", second.id: "deferred"}

    resumed = user.sync(seconds=1)
    assert {int(request.customer_id) for request in resumed.requests if request.days} == {second.id}
    assert user.totals(SPEND) == facts(first, second)


@pytest.mark.parametrize("kind", ["fields", "search"])
def test_what_a_stop_kept_from_being_read_is_deferred_and_not_refused(google, account, on_duckdb, kind):
    on_duckdb.configure(account, "campaign", custom_queries=[NAMES])
    on_duckdb.sync()
    on_duckdb.config["custom_queries"] = [NAMES, *QUERY]
    names = on_duckdb.query("select * from custom_names")
    google.inject(faults.stall(), lambda request: request.kind == kind and not os.kill(os.getpid(), signal.SIGTERM), 1)

    error = json.loads(on_duckdb.sync("--json", hours=1, code=1).text)["error"]

    assert error.startswith("The run was stopped by SIGTERM") and "\n" not in error
    assert on_duckdb.values("select distinct status from sync_status where stream like 'custom%'") == ["deferred"]
    assert on_duckdb.query("select * from custom_names") == names
    on_duckdb.sync(seconds=1)
    assert on_duckdb.totals(SPEND) == facts(account)


def test_a_commit_that_takes_too_long_is_given_up_and_the_run_recorded(account, user, monkeypatch):
    user.configure(account, custom_queries=QUERY)
    monkeypatch.setattr(stopping, "_SECONDS_TO_COMMIT", 0.2)
    endless = {"postgres": "select pg_sleep(600)", "duckdb": "select sum(hash(range)) from range(1e15::bigint)"}
    statements = "source_google_ads.warehouse.loading.batch.Batch.statements"

    def signal_and_never_end(*_):
        os.kill(os.getpid(), signal.SIGTERM)
        return [endless[user.target["type"]]]

    with monkeypatch.context() as patch:
        patch.setattr(statements, signal_and_never_end)
        assert "stopped by SIGTERM" in user.sync(code=1).text
    assert user.values("select status from sync_runs") == ["failed"]
    user.sync()
    assert user.totals(SPEND) == facts(account)


def test_a_run_that_waits_for_another_shards_commit_is_recorded_all_the_same(google, account, on_postgres, monkeypatch):
    on_postgres.configure(account, custom_queries=QUERY)
    monkeypatch.setattr(stopping, "_SECONDS_TO_COMMIT", 0.5)
    address = read_address(on_postgres.to, on_postgres.target["schema"])
    with closing(connect(address, None)) as other_shard, closing(on_postgres.connect()) as its_commit:

        def take_the_turn(request):
            its_commit.execute(
                f"set idle_session_timeout = '60s'; select pg_advisory_lock({other_shard._lock_id('turn')})"
            )
            os.kill(os.getpid(), signal.SIGTERM)
            return True

        google.inject(faults.stall(), when=take_the_turn, times=1)
        on_postgres.sync(code=1)
        assert its_commit.execute("select status from sync_runs").fetchall() == [("failed",)]


def test_signals_from_start_up_to_exit_leave_one_result(account, on_duckdb):
    on_duckdb.configure(account, custom_queries=QUERY)
    with on_duckdb.start("sync", "--json", entry_point=signalled.__name__) as process:
        said = process.communicate()[0]
    assert process.returncode == 1 and "stopped by SIGINT" in json.loads(said)["error"]
    assert on_duckdb.values("select status from sync_runs") == ["failed"]


def test_a_second_signal_lets_a_command_such_as_purge_free_its_lock():
    stop_request = stopping.StopRequest()
    with stop_request.listening():
        stop_request.interrupt_at_once()
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGTERM)
        try:
            signal.raise_signal(signal.SIGTERM)
        except KeyboardInterrupt:
            pytest.fail("it was interrupted again")


def test_a_last_commit_that_was_cut_off_after_it_counted_leaves_one_row(account, on_duckdb, monkeypatch):
    on_duckdb.configure(account, custom_queries=QUERY)
    commit, cuts = DuckDb.commit, [KeyboardInterrupt]

    def commit_and_be_cut_off(database, statements):
        commit(database, statements)
        if cuts and any(statement.startswith("insert") and "sync_runs" in statement for statement in statements):
            raise cuts.pop()

    monkeypatch.setattr(DuckDb, "commit", commit_and_be_cut_off)
    on_duckdb.sync(code=1)
    assert on_duckdb.values("select count(*) from sync_runs") == [1]


def test_a_run_ends_even_if_the_warehouse_answers_nothing(account, on_duckdb, monkeypatch):
    on_duckdb.configure(account, custom_queries=QUERY)
    on_duckdb.sync()
    monkeypatch.setattr(stopping, "_SECONDS_TO_COMMIT", 0.1)
    monkeypatch.setattr(stopping, "_SECONDS_TO_RECORD", 0.1)

    def hang(*_):
        os.kill(os.getpid(), signal.SIGTERM)
        threading.Event().wait()

    monkeypatch.setattr(DuckDb, "commit", hang)
    assert "stopped by SIGTERM" in on_duckdb.sync(code=1).text


def test_verify_stops_and_saves_what_it_spent(google, manager, two_clients, on_duckdb):
    on_duckdb.configure(manager, custom_queries=QUERY, num_workers=1)
    on_duckdb.sync()
    state = "select state from _google_ads_state where stream = '_connection'"
    before = on_duckdb.values(state)
    signal_at_report(google, signal.SIGTERM, after_accounts=1)
    assert "stopped by SIGTERM" in on_duckdb.verify("--repair", code=1).text
    assert on_duckdb.values(state) != before
    assert json.loads(on_duckdb.status("--json").text)["verified_at"] is None


@pytest.mark.parametrize("raised", [KeyboardInterrupt, SystemExit])
def test_a_calling_program_is_stopped_too_once_the_run_is_recorded(google, account, on_duckdb, monkeypatch, raised):
    """Ctrl-C has Python's own handler, and SIGTERM has one of the program's."""

    def exit_program(*_):
        raise SystemExit

    on_duckdb.configure(account, custom_queries=QUERY)
    for name, value in google.env.items():
        monkeypatch.setenv(name, value)
    signal_at_report(google, signal.SIGINT if raised is KeyboardInterrupt else signal.SIGTERM)
    old_handler = signal.signal(signal.SIGTERM, exit_program)
    try:
        with time_machine.travel(google.clock.now(), tick=False), pytest.raises(raised):
            source_google_ads.sync(on_duckdb.config, to=on_duckdb.to)
    finally:
        assert signal.signal(signal.SIGTERM, old_handler) is exit_program
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    with closing(on_duckdb.connect()) as connection:
        ((status, error),) = connection.execute("select status, error from sync_runs").fetchall()
    assert status == "failed" and "The run was stopped" in error
