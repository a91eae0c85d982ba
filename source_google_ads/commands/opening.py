"""Open the warehouse that a command names."""

import os
from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Any

from source_google_ads.common.log import Log
from source_google_ads.config import Config
from source_google_ads.warehouse.address import Address, read_address
from source_google_ads.warehouse.warehouse import Warehouse

DEFAULT_SCHEMA = "google_ads"
SCHEMA_VARIABLE = "GOOGLE_ADS_SCHEMA"
ConfigSource = str | os.PathLike[str] | Mapping[str, Any]
Destination = str | os.PathLike[str] | None


def address_of(to: Destination, schema: str | None) -> Address:
    location = os.fspath(to) if to is not None else os.getenv("GOOGLE_ADS_WAREHOUSE") or "ads.duckdb"
    return read_address(location, schema if schema is not None else os.getenv(SCHEMA_VARIABLE) or DEFAULT_SCHEMA)


def opened(
    config: Config, address: Address, log: Log, may_create: bool = False, holds: bool = True
) -> AbstractContextManager[Warehouse]:
    return Warehouse.opened(address, config.shard, config.credentials, log, may_create, holds)
