"""`report` on 10 million rows: one client's month beside `status`, and the memory that a million rows to a file take.

Usage: python -m dev.benchmarks.report [ACCOUNTS]. Each account has 33,580 rows, and the default is 300.
"""

import os
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import duckdb
import psycopg

from dev.benchmarks.processes import OURS, Timing, arguments, machine, print_table, timed
from dev.harness import FIELDS_FILE
from dev.host.postgres import find_binaries, running_server
from dev.host.values import address_of
from dev.sandbox import Sandbox

DAYS, CAMPAIGNS, REPEATS, FIRST_ID = 730, 23, 5, 1_000_000_000
# By campaign and day, 300 accounts have just over a million rows in this many days.
MANY_DAYS, FEW_DAYS = 145, 15
TODAY = datetime.now(UTC).date()


class Bench:
    """An agency's warehouses. A real sync makes their tables and records, and SQL their rows."""

    def __init__(self, google: Sandbox, folder: Path, accounts: int) -> None:
        self._google = google
        self._folder = folder
        self._accounts = accounts
        manager = google.add_manager(9000000000)
        for number in range(accounts):
            google.add_account(FIRST_ID + number, manager=manager, time_zone="UTC")
        config = {
            "credentials": google.credentials("refresh_token"),
            "customer_id": str(manager.id),
            "include_client_accounts": True,
            "resources": ["customer", "campaign", "campaign_performance"],
            "daily_operations_budget": 0,
        }
        self._config = arguments(folder, config=config)

    def run(self, to: str, command: str, *options: object) -> Timing:
        return timed(self._google, [OURS, command, *self._config, "--to", to, *options], self._folder / "said")

    def fill(self, to: str) -> None:
        """Add the rows a day at a time, as years of syncs would."""
        campaigns = (
            f"generate_series({FIRST_ID}, {FIRST_ID + self._accounts - 1}) as accounts (account), "
            f"generate_series(1, {CAMPAIGNS}) as campaigns (campaign)"
        )
        campaign_id = "cast(account as bigint) * 100 + campaign"
        statements = [
            "insert into google_ads.campaign (customer_id, campaign_id, campaign_name) "
            f"select account, {campaign_id}, 'Search | Range ' || campaign from {campaigns}"
        ]
        for ago in range(DAYS - 1, -1, -1):
            statements.append(f"""
                insert into google_ads.campaign_performance (
                    id, customer_id, segments_date, customer_currency_code, campaign_id, segments_device,
                    metrics_impressions, metrics_clicks, metrics_cost_micros, metrics_conversions,
                    metrics_conversions_value
                )
                select
                    'customers/' || account || '/campaigns/' || campaign || '|{TODAY - timedelta(ago)}|' || device,
                    account, date '{TODAY - timedelta(ago)}', 'USD', {campaign_id}, device, 100 + dice, dice % 40,
                    dice * 31337, dice % 7 * 0.5, dice % 7 * 21.5
                from (select *, (account + campaign * 131 + {ago} * 17) % 997 as dice from {campaigns}) as ids,
                    (values ('MOBILE'), ('DESKTOP')) as devices (device)
            """)
        is_postgres = to.startswith("postgresql")
        with closing(psycopg.connect(to, autocommit=True) if is_postgres else duckdb.connect(to)) as connection:
            connection.execute("; ".join(["begin", *statements, "commit", "analyze"]))

    def one_clients_month(self, system: str, to: str) -> tuple[str, ...]:
        """The two commands take turns, so that a busy moment slows both."""
        statuses = []
        reports = []
        for _ in range(REPEATS):
            statuses.append(self.run(to, "status").seconds)
            month = self.run(to, "report", "--account", FIRST_ID + self._accounts // 2, "--period", "last-month")
            assert month.output.read_text().count("Search | Range") == CAMPAIGNS
            reports.append(month.seconds)
        status = sorted(statuses)[REPEATS // 2]
        report = sorted(reports)[REPEATS // 2]
        return system, f"{status:.2f} s", f"{report:.2f} s", f"{report / status:.2f}"

    def to_files(self, system: str, to: str, *kinds: str) -> Iterator[tuple[str, ...]]:
        for kind in kinds:
            output = ["--json"] if kind == "json" else ["--out", self._folder / f"rows.{kind}"]
            few, many = (
                self.run(to, "report", "--by", "campaign,day", "--period", f"last-{days}-days", *output)
                for days in (FEW_DAYS, MANY_DAYS)
            )
            yield f"{system} to {kind}", f"{few.peak_mb:.0f} MB", f"{many.peak_mb:.0f} MB", f"{many.seconds:.0f} s"


def main(accounts: int = 300) -> None:
    binaries = find_binaries() or sys.exit("PostgreSQL's initdb is neither on the PATH nor in /usr/lib/postgresql.")
    print(f"On {machine()}, with a load average of {os.getloadavg()[0]:.1f} at the start")
    print(f"{accounts * CAMPAIGNS * 2 * DAYS:,} rows of {accounts} accounts in campaign_performance")
    with (
        tempfile.TemporaryDirectory() as folder,
        running_server(binaries) as server,
        Sandbox(fields=FIELDS_FILE) as google,
        ThreadPoolExecutor() as background,
    ):
        bench = Bench(google, Path(folder), accounts)
        file = f"{folder}/ads.duckdb"
        postgres = address_of(server)
        bench.run(postgres, "sync")
        postgres_filled = background.submit(bench.fill, postgres)
        bench.run(file, "sync")
        bench.fill(file)

        rows = [f"{accounts * CAMPAIGNS * days:,} rows" for days in (FEW_DAYS, MANY_DAYS)]

        def files() -> Iterator[tuple[str, ...]]:
            yield from bench.to_files("DuckDB", file, "xlsx", "csv", "parquet", "html")
            postgres_filled.result()
            yield from bench.to_files("PostgreSQL", postgres, "json")

        print_table(("Output", f"Peak memory, {rows[0]}", f"Peak memory, {rows[1]}", "Time for those"), files())
        print_table(
            ("Warehouse", "`status`", "One client's month", "Ratio"),
            (bench.one_clients_month(system, to) for system, to in (("DuckDB", file), ("PostgreSQL", postgres))),
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
