"""Connect to a warehouse for a command that only reads it."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from source_google_ads.commands.opening import ConfigSource, Destination, address_of
from source_google_ads.config.file import load_config
from source_google_ads.warehouse.address import System
from source_google_ads.warehouse.databases import connect
from source_google_ads.warehouse.databases.interface import Database
from source_google_ads.warehouse.warehouse import nothing_synced


def connect_read_only(config: ConfigSource, to: Destination, schema: str | None) -> Database:
    """Connect for reading. Load the config only if BigQuery signs in with it, so a reader needs no Ads secret."""
    address = address_of(to, schema)
    if address.system is System.DUCKDB and not Path(address.location).exists():
        raise nothing_synced(address)
    credentials = None
    has_own_login = "key_file=" in address.location or "credentials=" in address.location
    has_config = isinstance(config, Mapping) or os.path.exists(config)
    if address.system is System.BIGQUERY and has_config and not has_own_login:
        credentials = load_config(config).credentials
    return connect(replace(address, is_read_only=True), credentials)
