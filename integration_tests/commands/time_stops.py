"""Time how long real processes take to stop, on each warehouse. It is not in the suite, and needs a quiet machine.

.venv/bin/pytest -q -s integration_tests/commands/time_stops.py
"""

import signal
import threading
import time
from contextlib import suppress
from subprocess import TimeoutExpired

import pytest

from dev.harness import facts
from dev.sandbox import faults, seed_account

REPORT = "campaign_performance"
# The run is stopped after these shares of the time that it would take.
SHARES = (0.3, 0.6, 0.75, 0.9)


@pytest.fixture
def account(google):
    return seed_account(google.add_account(1112223333), days=5, full=False)


@pytest.fixture(params=["duckdb", "pooler", "bigquery", "snowflake"])
def user(request, account):
    user = request.getfixturevalue(f"on_{request.param}")
    user.configure(account, "campaign", REPORT, start_date="2026-09-20")
    user.sync()
    return user


def stop_and_go_on(user, account, process, moment):
    """Signal a process twice. It has to end in time, and leave the next sync its lock and no gap."""
    started = time.monotonic()
    process.send_signal(signal.SIGTERM)
    time.sleep(0.05)
    process.send_signal(signal.SIGINT)
    said = process.communicate()[0]
    seconds = time.monotonic() - started
    print(f"\n{user.target['type']:10} {moment:24} {seconds:4.1f} s, exit {process.returncode}", end="")
    assert "Traceback" not in said and process.returncode in (0, 1), said
    user.sync("--now", seconds=1)
    assert user.totals(REPORT) == facts(account)
    user.status()
    assert seconds < 10


@pytest.mark.parametrize("command", ["sync --now", "verify --repair"])
def test_while_google_is_silent(google, account, user, command):
    came = threading.Event()
    google.inject(faults.stall(), lambda request: "metrics." in (request.query or "") and not came.set(), times=1)
    with user.start(*command.split()) as process:
        assert came.wait(120)
        stop_and_go_on(user, account, process, f"{command}, stalled")
    assert ("failed" in user.values("select status from sync_runs")) == command.startswith("sync")


@pytest.mark.parametrize("command", [f"sync --reset {REPORT}", "verify --repair", f"purge --stream {REPORT} --yes"])
def test_at_any_moment(account, user, command):
    started = time.monotonic()
    with user.start(*command.split()) as process:
        process.communicate()
    whole_seconds = time.monotonic() - started
    user.sync("--now", seconds=1)
    for share in SHARES:
        fact = account.facts(account.today())[0]
        account.restate(fact, cost_micros=fact.cost_micros + 1)
        with user.start(*command.split()) as process:
            with suppress(TimeoutExpired):
                process.wait(share * whole_seconds)
            stop_and_go_on(user, account, process, f"{command.split()[0]}, after {share:.0%}")
