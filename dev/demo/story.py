"""The demo's steps."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import duckdb

from dev.demo.agency import STREAMS, seed_clients
from dev.demo.reconcile import reconcile
from dev.demo.tables import print_table
from dev.host.client import ROOT
from dev.host.guard import STRAYS_FILE
from dev.sandbox import Account, Sandbox

DAYS = 60
_ASIDES = ("Compared ", "What differs", "Days that", "Operations:")
_DAILY_SPEND = "select customer_id, stat_date, sum(spend), sum(conversions) from ad_spend_daily group by all"


class Story:
    """One agency, from its first sync to its report."""

    def __init__(self, google: Sandbox, database: Path, scratch: Path) -> None:
        self.google = google
        self.database = database
        self._strays = scratch / "strays-of-commands.txt"
        manager = seed_clients(google, DAYS)
        self.clients = [account for account in manager.tree() if not account.is_manager]
        config = {
            "credentials": google.credentials("service_account"),
            "customer_id": str(manager.id),
            "include_client_accounts": True,
            "resources": STREAMS,
        }
        self._config = scratch / "demo.json"
        self._config.write_text(json.dumps(config))

    def load(self) -> None:
        print(f"Syncing {len(self.clients)} clients of a sandbox manager into DuckDB, with `source-google-ads sync`\n")
        self._sync(f"1. First sync, {DAYS} days of history")
        self._sync("2. An hour later, nothing has changed")

    def correct(self) -> None:
        late, short = self.clients[:2]
        late_day, short_day = late.today() - timedelta(25), short.today() - timedelta(10)
        fact = late.facts(late_day)[0]
        late.restate(fact, conversions=fact.conversions + 1)
        short.drop(*(fact for fact in short.facts(short_day) if fact.line.channel == "PERFORMANCE_MAX"))
        watched = [
            ("A conversion lands 25 days late", late, late_day, "conversions"),
            ("Google drops a campaign's row", short, short_day, "spend"),
        ]
        before = [self._stored(*figure) for _, *figure in watched]
        self._sync("3. An hour later, Google has restated")
        for (event, account, day, column), old in zip(watched, before, strict=True):
            name = account.customer.get("descriptive_name")
            print(f"     {event}: {name}, {day}, {column} {old} -> {self._stored(account, day, column)}")

    def verify(self) -> None:
        account = self.clients[0]
        fact = account.facts(account.today() - timedelta(45))[0]
        account.restate(fact, cost_micros=fact.cost_micros + 86_230_000)
        print("  4. A day changes that no hourly sync reads again; `source-google-ads verify --repair` says:")
        said = self._run("verify", "--repair", "--account", str(account.id))
        cost, repairing, *found, outcome = (line for line in said.splitlines() if line and not line.startswith(_ASIDES))
        # Each report that differs has two lines.
        more = f"  ... and so for {len(found) // 2 - 2} more reports"
        print("\n".join(f"     {line}" for line in (cost, repairing, *found[:4], more, outcome)))

    def raise_budget(self) -> None:
        account = self.clients[0]
        self.google.clock.advance(timedelta(days=2))
        account.edit(account.first("campaign_budget"), amount_micros=90_000_000)
        self.google.clock.advance(timedelta(hours=23))
        self._sync("5. Three days on, a budget was raised")

    def check(self, daily_spend: str = _DAILY_SPEND) -> None:
        """Compare the sandbox with a query's spend and conversions by account and day, and stop if they differ."""
        lines = reconcile(self.clients, self.query(daily_spend))
        print("\nThe sandbox's facts against the warehouse\n")
        print_table(("Account", "Currency", "Days", "Sandbox", "Warehouse", "Days that differ"), lines)
        if any(line.days_that_differ for line in lines):
            sys.exit("The warehouse differs from the sandbox.")

    def report(self, page: Path) -> None:
        """Print the agency's table, and write one client's page."""
        table = ("--by", "account", "--period", "last-30-days")
        client_page = ("--account", str(self.clients[0].id), "--period", "last-30-days", "--out", os.path.relpath(page))
        for arguments in (table, client_page):
            print(f"\n$ source-google-ads report {shlex.join(arguments)}")
            print(self._run("report", *arguments), end="")

    def query(self, sql: str) -> list[tuple[Any, ...]]:
        with duckdb.connect(self.database, config={"autoinstall_known_extensions": False}) as warehouse:
            return warehouse.execute(f"use google_ads; {sql}").fetchall()

    def _sync(self, title: str) -> None:
        self.google.clock.advance(timedelta(hours=1))
        spent, said = self.google.operations, self._run("sync", "--json")
        rows = sum(json.loads(said)["rows"].values())
        print(f"  {title:<38} {rows:>6,} rows, {self.google.operations - spent} operations", flush=True)

    def _run(self, command: str, *arguments: str) -> str:
        """Run the real command, at the sandbox's time, and give what it printed."""
        variables = {
            "CONNECTOR_NOW": self.google.clock.now().isoformat(),
            "PYTHONPATH": str(ROOT),
            "COLUMNS": str(shutil.get_terminal_size((120, 24)).columns),
            STRAYS_FILE: str(self._strays),
        }
        options = ("--config", self._config, "--to", self.database, "--schema", "google_ads")
        done = subprocess.run(
            [sys.executable, "-m", "dev.host.connector", command, *options, *arguments],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            env=os.environ | self.google.env | variables,
        )
        if self._strays.exists():
            sys.exit(f"{command} reached for {self._strays.read_text()}")
        if done.returncode:
            sys.exit(f"{command} ended with {done.returncode}:\n{done.stdout}")
        return done.stdout

    def _stored(self, account: Account, day: date, column: str) -> str:
        sql = f"select sum({column}) from ad_spend_daily where customer_id = {account.id} and stat_date = '{day}'"
        return f"{self.query(sql)[0][0]:,.2f}"
