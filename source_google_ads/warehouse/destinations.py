"""All that differs from one warehouse to another: dlt's destination for it, and a few facts of its SQL."""

import json
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit

import dlt
from dlt.common.configuration.specs import GcpServiceAccountCredentials
from dlt.destinations.impl.postgres.configuration import PostgresCredentials

from source_google_ads.config.credentials import service_account_of
from source_google_ads.problems import ConfigError, SourceError
from source_google_ads.warehouse.address import Address, System


class Dialect(NamedTuple):
    """A dlt destination, and what dlt does not say of it."""

    destination: Any
    # The schema of a session's temporary tables, if it has one.
    temporary_schema: str | None = None
    # Named where a schema's name alone may be ambiguous.
    catalog: str | None = None
    file_format: str = "parquet"
    settings: tuple[str, ...] = ()
    # It finds rows by an index and plans by statistics, and both have to be asked for.
    is_row_store: bool = False
    # Finds the views that keep a table from being dropped.
    views_on_table: str | None = None


@contextmanager
def dialect_of(address: Address, service_account_key: str | None) -> Iterator[Dialect]:
    """`service_account_key` is the source's own, which BigQuery takes unless its URL names another."""
    match address.system:
        case System.DUCKDB:
            with _duckdb(address) as dialect:
                yield dialect
        case System.POSTGRESQL:
            yield _postgresql(address)
        case System.BIGQUERY:
            yield _bigquery(address, service_account_key)
        case System.SNOWFLAKE:
            _require("snowflake.connector", address)
            # Its names are in capitals, as under Airbyte, so that they need no quotes.
            yield Dialect(dlt.destinations.snowflake(address.location, keep_staged_files=False))


@contextmanager
def _duckdb(address: Address) -> Iterator[Dialect]:
    import duckdb  # only here, since the other warehouses need not wait for it

    options: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "memory_limit": "384MB",  # past this it works on disk
        "threads": 2,  # each takes its share of that memory
        "storage_compatibility_version": "v1.2.0",  # dbt and dashboards often have an older DuckDB
    }
    try:
        connection = duckdb.connect(address.location, config=options)
    except duckdb.Error as error:
        fix = (
            "Another sync or program has it open, and DuckDB allows one at a time. Close that, or wait for it."
            if "lock" in str(error).replace(address.location, "").lower()
            else "Give a DuckDB file, or a new name in a folder that you may write to."
        )
        raise SourceError(f"The warehouse {address} cannot be opened. {fix} {error}") from None
    with closing(connection):
        found = "select database_name, path from duckdb_databases() where database_name = current_database()"
        ((catalog, path),) = connection.execute(found).fetchall()
        if not path:  # DuckDB opens a CSV or JSON file as a database in memory
            raise ConfigError(f"{address} is not a DuckDB file. Give one, or a new name such as ads.duckdb.")
        destination = dlt.destinations.duckdb(connection, naming_convention="direct")
        yield Dialect(destination, "temp", catalog, settings=("set checkpoint_threshold = '64MB'",))


def _postgresql(address: Address) -> Dialect:
    credentials = PostgresCredentials(address.location)
    credentials.query = {**(credentials.query or {}), "client_encoding": "utf8"}
    credentials.resolve()  # libpq fills in what the URL leaves out, as it does for psql
    settings = (
        # Statistics never know a sync's newest days, and a nested loop over them would take hours.
        "set enable_nestloop = off",
        "set jit = off",
        "set extra_float_digits = 3",
        # So that the server soon frees the lock of a machine that has vanished.
        "set tcp_keepalives_idle = 60",
        "set tcp_keepalives_interval = 10",
    )
    views = "select 1 from pg_depend where classid = 'pg_rewrite'::regclass and refobjid = to_regclass(%s)"
    destination = dlt.destinations.postgres(credentials, casefold_identifier=str)
    return Dialect(destination, "pg_temp", None, "csv", settings, is_row_store=True, views_on_table=views)


def _bigquery(address: Address, key_text: str | None) -> Dialect:
    url = urlsplit(address.location)
    options = dict(parse_qsl(url.query))
    try:
        key_text = Path(options["key_file"]).read_text("utf-8-sig") if "key_file" in options else key_text
        if not key_text:
            raise ValueError("the config has none. Add ?key_file=PATH to the URL.")
        service_account_of(key_text)
    except (OSError, ValueError) as error:
        raise ConfigError(f"BigQuery needs a service account's key: {error}") from None
    _require("google.cloud.bigquery", address)
    # Nothing else is taken from the file, and with all three given dlt looks for no ambient credentials.
    key = json.loads(key_text.removeprefix("\ufeff"), strict=False)
    credentials = GcpServiceAccountCredentials(
        project_id=url.netloc, private_key=key["private_key"], client_email=key["client_email"]
    )
    credentials.resolve()
    return Dialect(dlt.destinations.bigquery(credentials, location=options.get("location", "US")))


def _require(module: str, address: Address) -> None:
    try:
        import_module(module)
    except ImportError:
        raise ConfigError(f"{address} needs its driver: pip install 'source-google-ads[{address.system}]'") from None
