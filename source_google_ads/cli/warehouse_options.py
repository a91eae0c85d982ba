"""What `sync` and `verify` share: naming and opening the warehouse."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import click

from source_google_ads.config import Config, valid_config
from source_google_ads.config.file import read_config_file
from source_google_ads.problems import SourceError
from source_google_ads.warehouse.address import read_address

if TYPE_CHECKING:
    from source_google_ads.warehouse.store import Warehouse

to_option = click.option(
    "--to",
    default="ads.duckdb",
    show_default=True,
    envvar="GOOGLE_ADS_WAREHOUSE",
    metavar="FILE|URL",
    help="A DuckDB file, or a postgresql://, bigquery:// or snowflake:// URL. GOOGLE_ADS_WAREHOUSE sets it too, and "
    "keeps a password off the command line.",
)
schema_option = click.option("--schema", default="google_ads", show_default=True, help="The schema of the tables.")


def require_extra(purpose: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise SourceError(
            f"{purpose} needs the extra `sync`. Install this package again with [sync] after its name or path: "
            "pip install 'source-google-ads[sync]'"
        )


@contextmanager
def opened(command: str, config_path: Path, to: str, schema: str) -> Iterator[tuple[Config, "Warehouse"]]:
    """Read the config and hold its shard of the warehouse. What needs the extra may be imported inside."""
    require_extra(command, "dlt", "duckdb", "pyarrow", "psycopg2")
    from source_google_ads.warehouse.store import Warehouse

    typed = read_config_file(config_path)
    config = valid_config(typed)
    address = read_address(to, schema)  # after the config, whose reading starts the list of secrets anew
    key = typed["credentials"].get("service_account_key")
    with Warehouse.opened(address, config.shard, key, must_exist=command == "verify") as warehouse:
        yield config, warehouse
