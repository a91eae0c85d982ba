"""The four warehouses, each on its vendor's driver, which is imported only when it is used."""

from importlib import import_module

from google.auth.credentials import Credentials

from source_google_ads.common.problems import missing_extra
from source_google_ads.warehouse.address import Address, System
from source_google_ads.warehouse.databases.interface import Database

_MODULES = {
    System.DUCKDB: "duckdb",
    System.POSTGRESQL: "postgresql.database",
    System.BIGQUERY: "bigquery.database",
    System.SNOWFLAKE: "snowflake.database",
}
_EXTRAS = {System.BIGQUERY: "bigquery", System.SNOWFLAKE: "snowflake"}


def connect(address: Address, credentials: Credentials | None) -> Database:
    """Open a warehouse. `credentials` are the config's own, which BigQuery takes unless its URL names others."""
    try:
        module = import_module(f"{__name__}.{_MODULES[address.system]}")
    except ImportError:
        raise missing_extra(f"The warehouse {address}", _EXTRAS.get(address.system, "sync")) from None
    database: Database = module.connect(address, credentials)
    return database
