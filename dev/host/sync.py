"""Sync through PyAirbyte."""

import json
import os
from functools import cache
from pathlib import Path
from typing import Any

import airbyte
from airbyte.caches import CacheBase, DuckDBCache, PostgresCache
from airbyte.exceptions import AirbyteConnectorFailedError

from dev.host.values import Target

_AT_THE_SANDBOXS_TIME = str(Path(__file__).with_name("source-google-ads"))


def discover(config: dict[str, Any], environment: dict[str, str], executable: str) -> list[str]:
    os.environ.update(environment)
    return _source_of(json.dumps(config), executable).get_available_streams()


def sync(
    config: dict[str, Any], target: Target, environment: dict[str, str], executable: str = _AT_THE_SANDBOXS_TIME
) -> str | None:
    """Read every stream that the config offers; give the error if the connector fails."""
    os.environ.update(environment)
    with _cache_of(target) as warehouse:
        try:
            _source_of(json.dumps(config), executable).read(warehouse)
        except AirbyteConnectorFailedError as error:
            return str(error)
    return None


@cache
def _source_of(config: str, executable: str) -> airbyte.Source:
    """Keep a source, so that `spec` and `discover` run once and not before each sync."""
    return airbyte.get_source("source-google-ads", json.loads(config), local_executable=executable, streams="*")


def _cache_of(target: Target) -> CacheBase:
    if target["type"] == "duckdb":
        return DuckDBCache(db_path=target["path"], schema_name=target["schema"])
    return PostgresCache(
        host=target["host"],
        port=target["port"],
        username=target["user"],
        password=target["password"],
        database=target["dbname"],
        schema_name=target["schema"],
    )
