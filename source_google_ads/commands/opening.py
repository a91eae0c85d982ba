"""Open the warehouse that a command names."""

import os
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import Any

from source_google_ads.common.log import Log
from source_google_ads.common.stopping import StopRequest
from source_google_ads.config import Config
from source_google_ads.warehouse.address import Address, read_address
from source_google_ads.warehouse.databases.interface import Database
from source_google_ads.warehouse.warehouse import Warehouse

DEFAULT_SCHEMA = "google_ads"
SCHEMA_VARIABLE = "GOOGLE_ADS_SCHEMA"
# The path of a config file, or the config itself.
ConfigSource = str | os.PathLike[str] | Mapping[str, Any]
# A DuckDB file or a warehouse's URL, or None for the default.
Destination = str | os.PathLike[str] | None


def address_of(to: Destination, schema: str | None) -> Address:
    """Read `--to` and `--schema`. One that is not given comes from its environment variable, or is the default."""
    if to is None:
        to = os.getenv("GOOGLE_ADS_WAREHOUSE") or "ads.duckdb"
    if schema is None:
        schema = os.getenv(SCHEMA_VARIABLE) or DEFAULT_SCHEMA
    return read_address(os.fspath(to), schema)


def open_warehouse(
    config: Config,
    address: Address,
    log: Log,
    *,
    stop_request: StopRequest | None = None,
    before_creating: Callable[[Database], None] | None = None,
    locks: bool = True,
) -> AbstractContextManager[Warehouse]:
    """Connect, and read the state of the config's shard. With `locks`, no other run can open that shard meanwhile."""
    return Warehouse.opened(
        address,
        config.shard,
        config.credentials,
        log,
        stop_request=stop_request or StopRequest(),
        before_creating=before_creating,
        locks_shard=locks,
    )
