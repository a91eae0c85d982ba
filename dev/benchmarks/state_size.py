"""State at full size: how large it gets, what a change then costs, and that totals by `revision` stay right."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from dev.benchmarks.processes import print_table
from dev.harness import Connection, facts
from dev.sandbox import Account, Sandbox, seed_bulk

KEPT = ("id", "customer_id", "segments_date", "metrics_cost_micros", "revision", "synced_at", "_ab_cdc_deleted_at")


def measure(report: str, accounts: int, days: int, rows_a_day: dict[str, int]) -> tuple[object, ...]:
    with Sandbox(now=datetime(2026, 9, 24, 15, tzinfo=UTC)) as google:
        seeded = [seed_bulk(google.add_account(1000000000 + n), days=days, **rows_a_day) for n in range(accounts)]
        connection = Connection(google, ",".join(str(account.id) for account in seeded), [report])
        # Fewer columns spare this script's memory; the state is the same.
        schema = connection.discover()[report]["json_schema"]
        schema["properties"] = {name: schema["properties"][name] for name in KEPT}
        largest = 0

        def sync() -> int:
            nonlocal largest
            google.clock.advance(timedelta(hours=1))
            output = connection.read()
            assert not output.failed, output.errors
            for message in output.messages:
                connection.deliver([message])
                if message["type"] == "STATE":
                    largest = max(largest, connection.state_bytes)
            return len(output.records())

        first, quiet = sync(), sync()
        _change(seeded)
        changed = sync()
        assert connection.warehouse.totals(report) == facts(*seeded)
        return f"{first:,}", f"{largest / 1e6:.2f} MB", quiet, f"{changed:,}"


def _change(accounts: Sequence[Account]) -> None:
    account = accounts[-1]
    account.restate(account.facts(account.today() - timedelta(2))[0], cost_micros=1)
    account.drop(account.facts(account.today() - timedelta(20))[0])


CASES = {
    "4,000 keywords, 31 days": ("keyword_view", 1, 31, {"keywords": 4000}),
    "4,000 keywords, 150 days": ("keyword_view", 1, 150, {"keywords": 4000}),
    "300 accounts of 200 keywords, 31 days": ("keyword_view", 300, 31, {"keywords": 200}),
    "100,000 search terms a day, 31 days": ("search_term_view", 1, 31, {"search_terms": 100_000}),
}

if __name__ == "__main__":
    heading = ("Report", "Rows", "Largest state", "Quiet poll sends", "One restated and one vanished row send")
    print_table(heading, ((name, *measure(*case)) for name, case in CASES.items()))
