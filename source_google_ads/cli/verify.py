"""The `verify` command."""

from pathlib import Path
from typing import Any

import click

from source_google_ads.cli.common import Command, config_option, end_with, json_option, pass_stop_request
from source_google_ads.cli.verify_display import print_result
from source_google_ads.cli.warehouse_options import account_option, schema_option, stream_option, to_option
from source_google_ads.commands.verifying import VerifyOptions, verify
from source_google_ads.common.stopping import StopRequest


@click.command(cls=Command)
@config_option
@to_option
@schema_option
@account_option
@stream_option
@click.option("--from", "first_day", metavar="YYYY-MM-DD", help="The first day.  [default: the first that is synced]")
@click.option("--until", "last_day", metavar="YYYY-MM-DD", help="The last day.  [default: today]")
@click.option("--repair", is_flag=True, help="Read what differs again, and replace it.")
@click.option("--dry-run", is_flag=True, help="Only say what the comparison would cost.")
@json_option
@pass_stop_request
def command(
    stop_request: StopRequest, /, config_path: Path, to: str | None, schema: str, as_json: bool, **options: Any
) -> None:
    """Compare the warehouse with Google Ads, row by row, and list what differs.

    Reports are compared by day, and entities and re-reads whole. With --from or --until, only reports are, unless
    --stream names others. Exits with 0 if nothing differs or all was repaired, 3 if something differs or could not
    be compared, 4 if another run holds the warehouse, and 1 if it failed.
    """

    def announce(cost: str) -> None:
        if not as_json:
            click.echo(cost)

    result = verify(config_path, to, schema, VerifyOptions(**options), announce, stop_request)
    end_with(result, as_json, lambda: print_result(result))
