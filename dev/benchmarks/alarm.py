"""Two weeks of hourly `sync` and `status` against the sandbox, and then each kind of failure.

Give numbers of accounts to run only those, and set DAYS for a shorter run. dev/harness/alarm.py simulates the same
with no Google and no warehouse.
"""

import os
import random
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from unittest import mock

import time_machine

import source_google_ads
from dev.benchmarks.processes import print_table
from dev.harness.agency import of, small_agency
from dev.sandbox import Sandbox, faults
from source_google_ads.commands.status import status

START = datetime(2026, 9, 1, 6, tzinfo=UTC)
HOUR = timedelta(hours=1)
MAX_AGE = 6 * HOUR
BUDGETS = {1: 15_000, 40: 2880, 300: 15_000}


class Agency:
    """The config of docs/production.md on an hourly schedule, with its alarm."""

    def __init__(self, google: Sandbox, clients: int, warehouse: Path) -> None:
        self.google = google
        self.warehouse = warehouse
        google.daily_quota = BUDGETS[clients]
        manager, self.accounts = small_agency(google, clients)
        self._config = {
            "credentials": google.credentials("refresh_token"),
            "customer_id": str(manager.id),
            "include_client_accounts": True,
            "resources": ["overview", "history"],
            "daily_operations_budget": BUDGETS[clients],
            "retry_backoff_ms": 0,
        }

    def sync(self, **settings: Any) -> None:
        with self._at_googles_time():
            source_google_ads.sync(self._config | settings, self.warehouse)

    def alarm(self, max_age: timedelta = MAX_AGE) -> tuple[bool, timedelta]:
        """Tell whether it rings, and give the lateness of the latest read that it reports."""
        with self._at_googles_time():
            result = status(Path("config.json"), self.warehouse, "google_ads", f"{max_age.seconds}s", True)
        due_times = [overdue["due_at"] for account in result["accounts"] for overdue in account["overdue"]]
        lateness = self.google.clock.now() - datetime.fromisoformat(min(due_times)) if due_times else timedelta()
        return result["status"] != "ok", lateness

    @contextmanager
    def _at_googles_time(self) -> Iterator[None]:
        with mock.patch.dict(os.environ, self.google.env), time_machine.travel(self.google.clock.now(), tick=False):
            yield


def simulate(clients: int) -> tuple[object, ...]:
    with Sandbox(now=START) as google, tempfile.TemporaryDirectory() as folder:
        agency = Agency(google, clients, Path(folder, "ads.duckdb"))
        false_alarms, lateness = _healthy_days(agency)
        healthy, end = shutil.copy(agency.warehouse, Path(folder, "healthy")), google.clock.now()
        delays = []
        for failure in FAILURES.values():
            shutil.copy(healthy, agency.warehouse)
            google.clock.set(end)
            google.clear_faults()
            delays.append(f"{_time_to_ring(agency, failure) / HOUR:.1f} h")
        return f"{clients} on {BUDGETS[clients]:,}", false_alarms, f"{lateness / HOUR:.1f} h", *delays


def _healthy_days(agency: Agency) -> tuple[int, timedelta]:
    """Ask the alarm just before each sync, when reads are at their latest. Count its rings."""
    dice, false_alarms, worst = random.Random(1), 0, timedelta()
    agency.sync()
    for hour in range(1, int(os.getenv("DAYS", "14")) * 24 + 1):
        agency.google.clock.set(START + hour * HOUR + timedelta(seconds=dice.uniform(0, 30)))
        false_alarms += agency.alarm()[0]
        worst = max(worst, agency.alarm(max_age=timedelta())[1])
        for account in agency.accounts:
            if dice.random() < 0.1:
                account.edit(account.first("ad_group"), cpc_bid_micros=hour)
        agency.sync()
        if hour % 24 == 0:
            print(f"Day {hour // 24}: {false_alarms} false alarms, {worst / HOUR:.2f} h late at worst", file=sys.stderr)
    return false_alarms, worst


def _time_to_ring(agency: Agency, failing_sync: Callable[[Agency], None]) -> timedelta:
    """Give the time from the first sync that fails until the alarm, which is asked every half hour."""
    clock = agency.google.clock
    failed_at = clock.now() + HOUR
    for half_hours in range(96):
        clock.set(failed_at + half_hours * HOUR / 2)
        if half_hours % 2 == 0:
            failing_sync(agency)
        if agency.alarm()[0]:
            return clock.now() - failed_at
    raise AssertionError("the alarm never rang")


def _refused(agency: Agency) -> None:
    agency.google.inject(faults.bare(403), when=of(agency.accounts[0]))
    agency.sync()


def _a_year_ahead(agency: Agency) -> None:
    now = agency.google.clock.now()
    agency.google.clock.set(now + timedelta(days=365))
    agency.sync()
    agency.google.clock.set(now)


FAILURES: dict[str, Callable[[Agency], None]] = {
    "The schedule dies": lambda agency: None,
    "The budget is too small": lambda agency: agency.sync(daily_operations_budget=4),
    "An account is refused": _refused,
    "The clock is a year ahead": _a_year_ahead,
}

if __name__ == "__main__":
    heading = ("Accounts and budget", "False alarms", "Latest read", *FAILURES)
    print_table(heading, map(simulate, map(int, sys.argv[1:]) if sys.argv[1:] else BUDGETS))
