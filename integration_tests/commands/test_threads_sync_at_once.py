"""Two threads of one program sync into different warehouses at the same time, and neither sees the other's run."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from unittest import mock

import time_machine

import source_google_ads
from dev.harness import facts
from dev.host.values import duckdb_target
from dev.sandbox import faults, seed_account
from integration_tests.commands.user import User

REPORT = "campaign_performance"
# Only a failing test waits this long.
PATIENCE_SECONDS = 60


def held_at(barrier):
    """Make the sandbox answer a request only once another has reached the barrier too."""

    def answer(request, proceed):
        with suppress(threading.BrokenBarrierError):
            barrier.wait(PATIENCE_SECONDS)
        return proceed()

    return faults.Fault(answer)


def is_report_of(account):
    return lambda request: request.customer_id == account.id and request.resource == "campaign" and request.date_range


def test_two_syncs_overlap_and_each_gets_its_own_rows_warnings_and_result(google, tmp_path, capfd):
    barrier = threading.Barrier(2)
    accounts, users, holds = {}, {}, []
    for name, account_id, days in [("alpine", 1112223333, 3), ("birch", 4445556666, 6)]:
        accounts[name] = seed_account(google.add_account(account_id, name=name), days=days, full=False)
        users[name] = User(google, duckdb_target(tmp_path / f"{name}.duckdb", "google_ads"), tmp_path)
        # The unknown key is warned of as the run starts, and the refused field after the barrier.
        users[name].configure(accounts[name], REPORT, **{f"key_of_{name}": 1})
        holds.append(google.inject(held_at(barrier), when=is_report_of(accounts[name]), times=1))
    google.versions.refuse_field("metrics.ctr")

    with (
        mock.patch.dict(os.environ, google.env),
        time_machine.travel(google.clock.now(), tick=False),
        ThreadPoolExecutor(2) as pool,
    ):
        runs = {name: pool.submit(source_google_ads.sync, user.config, user.to) for name, user in users.items()}

    assert [hold.hits for hold in holds] == [1, 1]
    assert not barrier.broken, "One sync ended before the other asked for its report."
    assert capfd.readouterr() == ("", "")
    for name, account in accounts.items():
        user, result = users[name], runs[name].result()
        assert (result["status"], result["accounts"], result["error"]) == ("ok", 1, None)
        assert user.totals(REPORT) == facts(account)
        assert result["rows"] == {REPORT: user.values(f"select count(*) from {REPORT}")[0]}
        assert user.query("select status, operations from sync_runs") == [("ok", result["operations"])]
        unknown_key, refused_field = result["warnings"]
        assert f"key_of_{name}" in unknown_key
        assert "metrics.ctr" in refused_field and f"({account.id})" in refused_field
