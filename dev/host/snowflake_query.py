"""Run SQL on Snowflake's emulator, in .venv-dbt-snowflake. One session serves many queries, since a login is slow."""

from datetime import UTC, datetime
from functools import cache
from typing import Any

from snowflake import connector

from dev.host.values import Target

_LOGIN = ("account", "user", "password", "host", "port", "protocol", "database", "schema")


def query(target: Target, sql: str) -> list[tuple[Any, ...]]:
    """Run each statement of `sql`, and give the last one's rows."""
    connection = _connection(**{name: target[name] for name in _LOGIN})
    *_, cursor = connection.execute_string(f"use schema {target['schema']}; {sql}")  # creating a schema enters it
    return [tuple(map(_plain, row)) for row in cursor]


@cache
def _connection(**login: Any) -> connector.SnowflakeConnection:
    quiet = {"CLIENT_TELEMETRY_ENABLED": False}
    return connector.connect(
        **login, autocommit=True, session_parameters=quiet, platform_detection_timeout_seconds=0, network_timeout=120
    )


def _plain(value: Any) -> Any:
    """The connector's own time zones do not unpickle without it."""
    return value.astimezone(UTC) if isinstance(value, datetime) and value.tzinfo else value
