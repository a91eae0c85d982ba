"""What passes between the two environments."""

from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

# A warehouse is described once, as a target of a dbt profile.
Target = dict[str, Any]


def duckdb_target(path: Path, schema: str = "main") -> Target:
    options = {"autoinstall_known_extensions": False, "threads": 1}
    return {"type": "duckdb", "path": str(path), "schema": schema, "config_options": options}


def bigquery_target(url: str, project: str, schema: str) -> Target:
    """Point at an emulator. A token with no expiry is never refreshed, so nothing asks Google for one."""
    login = {"method": "oauth-secrets", "token": "made-up"}
    return {"type": "bigquery", "api_endpoint": url, "database": project, "schema": schema, "job_retries": 0, **login}


def snowflake_target(port: int, schema: str) -> Target:
    """Point at the emulator, which takes any login."""
    login = {"account": "made-up", "user": "analyst", "password": "made-up", "platform_detection_timeout_seconds": 0}
    server = {"host": "127.0.0.1", "port": port, "protocol": "http", "connect_retries": 0}
    return {"type": "snowflake", "database": "ads", "schema": schema, **login, **server}


def address_of(target: Target) -> str:
    """Name a warehouse as `sync --to` takes it."""
    if target["type"] == "bigquery":
        return f"bigquery://{target['database']}"
    if target["type"] == "snowflake":
        return "snowflake://{user}@{account}/{database}?host={host}&port={port}&protocol=http&token=made-up".format(
            **target
        )
    return target.get("path") or "postgresql://{user}:{password}@{host}:{port}/{dbname}".format(**target)


class Sync(NamedTuple):
    """What one sync under PyAirbyte sent and spent."""

    rows_sent: Counter[str]
    operations: int
    error: str | None

    @property
    def data_rows(self) -> int:
        return self.rows_sent.total() - self.rows_sent["sync_status"]


class Node(NamedTuple):
    """What became of one dbt model or test."""

    kind: str
    status: str
    message: str | None
    sql: str | None
    config: dict[str, Any]


class DbtRun(NamedTuple):
    """How each node of one dbt command ended."""

    nodes: dict[str, Node]
    error: str | None

    @property
    def problems(self) -> dict[str, str | None]:
        failed = {name: node.message for name, node in self.nodes.items() if node.status not in ("success", "pass")}
        return failed | ({"dbt": self.error} if self.error else {})
