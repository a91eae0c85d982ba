"""Run SQL in a warehouse."""

from contextlib import closing
from typing import Any

import duckdb
import psycopg

from dev.host.values import Target


def query(target: Target, sql: str) -> list[tuple[Any, ...]]:
    with closing(_connect(target)) as connection:
        cursor = connection.execute(sql)
        return cursor.fetchall() if cursor.description else []


def _connect(target: Target) -> duckdb.DuckDBPyConnection | psycopg.Connection:
    if target["type"] == "duckdb":
        connection = duckdb.connect(target["path"], config=target["config_options"])
        return connection.execute(f"use {target['schema']}")
    address = {key: target[key] for key in ("host", "port", "user", "password", "dbname")}
    return psycopg.connect(**address, options=f"-c search_path={target['schema']}", autocommit=True)
