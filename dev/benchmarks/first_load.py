"""How close a first load's estimates come to hourly syncs of the sandbox. Name scenarios to run only those."""

import re
import sys
from datetime import UTC, datetime

from dev.benchmarks.processes import print_table
from dev.harness import Connection
from dev.harness.agency import small_agency
from dev.sandbox import Sandbox

SCENARIOS = {
    "40": (40, 2_880, ["overview", "history"]),
    "40-search": (40, 2_880, ["search", "agency", "history"]),
    "100": (100, 2_880, ["overview", "history"]),
    "200": (200, 2_880, ["overview"]),
    "300": (300, 15_000, ["overview"]),
    "10-clicks": (10, 2_880, ["overview", "click_view"]),
    "3-clicks": (3, 250, ["click_view"]),
}


def hours_in(text, before):
    """Read the estimate that follows some words, in hours. It is 0 if there is none."""
    found = re.search(rf"{before} about (\d+) (hour|day)", text)
    return int(found[1]) * (24 if found[2] == "day" else 1) if found else 0


def first_load(connection):
    """Sync hourly. Give the hours that `check` forecast, those that each sync expected to be left, and those taken."""
    forecast, expected = hours_in(connection.check().connection_status["message"], "spreads over"), []
    output = connection.sync()
    while not _is_loaded(output):
        expected.append(hours_in(output.warnings, "should be done in"))
        output = connection.sync(hours=1)
    return forecast, expected, len(expected)


def _is_loaded(output):
    """Tell whether every stream of every account has been read, and each report from its first day."""
    rows = output.records("sync_status")
    today = datetime.fromisoformat(rows[0]["synced_at"])
    return all(row["last_success_at"] for row in rows) and all(
        (today.date() - datetime.fromisoformat(row["synced_from"]).date()).days
        >= (88 if row["stream"] == "click_view" else 729)
        for row in rows
        if row["synced_from"]
    )


def measure(accounts, budget, resources):
    with Sandbox(now=datetime(2026, 9, 1, 6, tzinfo=UTC)) as google:
        manager, _ = small_agency(google, accounts, days=3)
        settings = {"include_client_accounts": True, "daily_operations_budget": budget, "resources": resources}
        forecast, expected, hours = first_load(Connection(google, manager, **settings))
    ends = [hour + left for hour, left in enumerate(expected) if left] or [0]
    return accounts, f"{budget:,}", ", ".join(resources), hours, forecast, ends[0], f"{min(ends)} to {max(ends)}"


if __name__ == "__main__":
    print_table(
        ("Accounts", "Budget", "Streams", "Hours taken", "Forecast", "The first sync said", "All syncs said"),
        (measure(*SCENARIOS[name]) for name in sys.argv[1:] or SCENARIOS),
    )
