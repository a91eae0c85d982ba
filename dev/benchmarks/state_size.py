"""State at full size: how large it gets, what a change then costs, and that the raw tables stay right.

Name cases to run only those. Each sync is a process of its own, and its output is folded into totals as it is read.
"""

import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import timedelta
from pathlib import Path

import msgspec

from dev.benchmarks.processes import print_table, timed_read
from dev.harness import Connection, facts
from dev.sandbox import Account, Sandbox, seed_account, seed_bulk, seed_irregular

CLICKS = {"ad_spend_daily": "clicks"}
KEPT = (
    "id",
    "customer_id",
    "segments_date",
    "stat_date",
    "metrics_clicks",
    "clicks",
    "synced_at",
    "_ab_cdc_deleted_at",
)


def measure(
    seed: Callable[[Account], object],
    accounts: int,
    resources: Sequence[str],
    has_store: bool = False,
    limit: float = 5,
) -> tuple[object, ...]:
    with Sandbox() as google, tempfile.TemporaryDirectory() as folder:
        manager = google.add_manager(9000000000)
        seeded = [google.add_account(1000000000 + number, manager=manager) for number in range(accounts)]
        for account in seeded:
            seed(account)
        settings = {"report_interval": "0", "daily_operations_budget": 0, "state_limit_mb": limit}
        settings |= {"ledger_store": f"{folder}/store"} if has_store else {}
        connection = Connection(google, manager, resources=resources, include_client_accounts=True, **settings)
        reports = {}
        for name, stream in connection.discover().items():
            columns = stream["json_schema"]["properties"]
            if CLICKS.get(name, "metrics_clicks") in columns and "valid_from" not in columns:
                # Fewer columns spare this script's time; the state is the same.
                stream["json_schema"]["properties"] = {key: columns[key] for key in KEPT if key in columns}
                reports[name] = {}
        largest = peak = 0

        def sync() -> int:
            nonlocal largest, peak
            timing, sent = timed_read(connection, Path(folder)), 0
            with timing.output.open("rb") as lines:
                for message in map(msgspec.json.decode, lines):
                    if message["type"] == "STATE":
                        connection.deliver([message])
                        largest = max(largest, connection.state_bytes)
                    elif message["type"] == "RECORD" and (name := message["record"]["stream"]) in reports:
                        row, sent = message["record"]["data"], sent + 1
                        day = sys.intern(row.get("segments_date") or row["stat_date"])
                        by_id = reports[name].setdefault((row["customer_id"], day), {})
                        by_id[hash(row["id"])] = row[CLICKS.get(name, "metrics_clicks")]
            peak = max(peak, timing.peak_mb)
            return sent

        first, quiet = sync(), sync()
        account = seeded[-1]
        account.restate(account.facts(account.today() - timedelta(2))[0], clicks=9999)
        account.drop(account.facts(account.today() - timedelta(20))[0])
        changed, expected = sync(), facts(*seeded, figure="clicks")
        for name, days in reports.items():
            assert +Counter({key: sum(by_id.values()) for key, by_id in days.items()}) == expected, name
        stored = sum(path.stat().st_size for path in Path(folder, "store").rglob("*") if path.is_file())
        store = f"{stored / 1e6:.1f} MB" if has_store else ""
        return f"{first:,}", f"{largest / 1e6:.3f} MB", store, quiet, f"{changed:,}", f"{peak:.0f} MB"


def _agency(account: Account) -> None:
    seed_irregular(account, campaigns=20, ad_groups=150, ads=300, days=145)


CASES: dict[str, tuple[str, Callable[[], tuple[object, ...]]]] = {
    "keywords": (
        "4,000 keywords, 150 days",
        lambda: measure(lambda each: seed_bulk(each, keywords=4000, days=150), 1, ["keyword_view"]),
    ),
    "agency": ("`agency`, 30 accounts, a limit of 0.5 MB", lambda: measure(_agency, 30, ["agency"], limit=0.5)),
    "history": (
        "`overview` and `history`, 30 accounts, a limit of 0.5 MB",
        lambda: measure(_agency, 30, ["overview", "history"], limit=0.5),
    ),
    "terms": (
        "100,000 search terms a day, 31 days, a store",
        lambda: measure(lambda each: seed_bulk(each, search_terms=100_000), 1, ["search_term_view"], has_store=True),
    ),
    "accounts": (
        "`agency`, 300 small accounts, a store",
        lambda: measure(lambda each: seed_account(each, days=40, full=False), 300, ["agency"], has_store=True),
    ),
    "agency-300": ("`agency`, 300 accounts", lambda: measure(_agency, 300, ["agency"])),
}

if __name__ == "__main__":
    heading = ("Case", "Report rows", "Largest state", "Store", "Quiet poll", "Two changes", "Peak memory")
    chosen = sys.argv[1:] or list(CASES)[:-1]
    print_table(heading, ((CASES[key][0], *CASES[key][1]()) for key in chosen))
