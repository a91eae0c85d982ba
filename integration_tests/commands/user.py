"""Someone with a config and a warehouse, who runs the commands for people."""

import json
import os
import subprocess
import sys
from contextlib import closing
from datetime import timedelta
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import duckdb
import psycopg
import time_machine
from click.testing import CliRunner

from dev.host.values import address_of

ROOT = Path(__file__).resolve().parents[2]


class Outcome(NamedTuple):
    """What a command printed, and what it asked of the sandbox."""

    code: int
    text: str
    requests: list
    errors: str

    @property
    def operations(self):
        return sum(request.operation for request in self.requests)


def run(google, name, *arguments, env=None, answers=None):
    """Run a command in this process, at the sandbox's time."""
    command, asked_before = import_module(f"source_google_ads.cli.{name}").command, len(google.requests)
    with time_machine.travel(google.clock.now(), tick=False):
        result = CliRunner().invoke(
            command, list(map(str, arguments)), answers, google.env | (env or {}), catch_exceptions=False
        )
    return Outcome(result.exit_code, result.output, google.requests[asked_before:], result.stderr)


class User:
    """Runs `sync` and `verify` against a dbt target, and looks into it with a connection of their own."""

    def __init__(self, google, target, folder):
        self.google, self.target, self._folder = google, target, folder
        self.to = target.get("url") or address_of(target)
        self.config = {}

    def configure(self, account, *resources, **settings):
        self.config = {
            "credentials": self.google.credentials("refresh_token"),
            "customer_id": str(account.id),
            "include_client_accounts": account.is_manager,
            "resources": list(resources),
            "retry_backoff_ms": 0,
            **settings,
        }

    def sync(self, *arguments, code=0, **wait):
        self.google.clock.advance(timedelta(**wait))
        return self._run("sync", arguments, code)

    def verify(self, *arguments, code=0):
        return self._run("verify", arguments, code)

    def status(self, *arguments, code=0):
        return self._run("status", arguments, code)

    def purge(self, *arguments, code=0):
        return self._run("purge", arguments, code)

    def start_sync(self, entry_point="dev.host.connector", **options):
        return self.start("sync", entry_point=entry_point, **options)

    def start(self, name, *arguments, entry_point="dev.host.connector", **options):
        """Start the real entry point, in a process of its own."""
        env = {**os.environ, **self.google.env, "CONNECTOR_NOW": self.google.clock.now().isoformat()}
        command = [sys.executable, "-m", entry_point, name, *map(str, [*self._options(), *arguments])]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(
            command, cwd=ROOT, env=env | {"TERM": "xterm", "TMPDIR": str(self._folder)}, **pipes | options
        )

    def connect(self):
        schema = self.target["schema"]
        if self.target["type"] == "postgres":
            # Never through a pooler, which takes no search path.
            address = address_of(self.target | {"port": self.target.get("server_port", self.target["port"])})
            connection = psycopg.connect(address, options=f"-c search_path={schema}", autocommit=True)
            connection.cursor().execute(f"create schema if not exists {schema}")
            return connection
        return duckdb.connect(self.to, config=self.target["config_options"]).execute(
            f"create schema if not exists {schema}; use {schema}"
        )

    def query(self, sql):
        with closing(self.connect()) as connection:
            cursor = connection.cursor() if self.target["type"] == "postgres" else connection
            cursor.execute(sql)
            return cursor.fetchall() if cursor.description else []

    def values(self, sql):
        return [value for (value,) in self.query(sql)]

    def types(self, table):
        where = f"table_schema = '{self.target['schema']}' and table_name = '{table}'"
        columns = f"select column_name, lower(data_type) from information_schema.columns where {where}"
        return dict(self.query(f"{columns} order by ordinal_position"))

    def totals(self, table, figure="metrics_cost_micros", day="segments_date"):
        """Sum a raw table by account and day, with no filter, in the form of `dev.harness.facts`."""
        rows = self.query(f"select customer_id, {day}, sum({figure}) from {self.quoted(table)} group by 1, 2")
        return {(account, str(day)): round(total, 6) for account, day, total in rows if total}

    def quoted(self, table):
        return f'"{table}"'

    def _options(self):
        path = self._folder / f"config-{self.config.get('shard', '')[:1]}.json"
        path.write_text(json.dumps(self.config))
        return ["--config", path, "--to", self.to, "--schema", self.target["schema"]]

    def _run(self, name, arguments, code):
        outcome = run(self.google, name, *self._options(), *arguments)
        assert outcome.code == code, outcome.text
        assert self.target.get("password", "\0") not in outcome.text
        return outcome


class CloudUser(User):
    """A user of BigQuery or Snowflake, who looks into it through its emulator's `sql`."""

    def __init__(self, google, target, folder, emulator):
        super().__init__(google, target, folder)
        self.emulator = emulator

    def query(self, sql):
        return self.emulator.sql(self.target["schema"], sql)

    def quoted(self, table):
        return table
