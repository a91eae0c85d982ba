"""The `status` command."""

from pathlib import Path

import click

from source_google_ads.cli.common import Command, config_option, end_with, json_option
from source_google_ads.cli.status_display import print_status
from source_google_ads.cli.warehouse_options import schema_option, to_option
from source_google_ads.commands.status import status


@click.command(cls=Command)
@config_option
@to_option
@schema_option
@click.option("--max-age", default="48h", show_default=True, help="How long a read may be overdue: 90m, 6h, 2d.")
@click.option("--allow-deferred", is_flag=True, help="Let an account wait for the budget, until it is overdue.")
@json_option
def command(config_path: Path, to: str | None, schema: str, max_age: str, allow_deferred: bool, as_json: bool) -> None:
    """Say how fresh each account is, and how the last runs went.

    It only reads the warehouse, and needs the config only if BigQuery signs in with it. Exits with 0 if all is well,
    3 if an account is behind, a read is overdue or a config's last run failed, and 1 if the warehouse cannot be read.
    """
    result = status(config_path, to, schema, max_age, allow_deferred)
    end_with(result, as_json, lambda: print_status(result, max_age))
