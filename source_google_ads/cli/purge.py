"""The `purge` command."""

import sys
from pathlib import Path

import click

from source_google_ads.cli.common import TERMINAL_LOG, Command, config_option
from source_google_ads.cli.warehouse_options import schema_option, to_option
from source_google_ads.commands.purging import purge
from source_google_ads.common.problems import SourceError


@click.command(cls=Command)
@config_option
@to_option
@schema_option
@click.option("--account", "accounts", multiple=True, metavar="ID", help="Remove this account's rows. Repeatable.")
@click.option("--stream", "streams", multiple=True, metavar="NAME", help="Remove this stream's table. Repeatable.")
@click.option("--yes", is_flag=True, help="Do not ask. Required when there is no terminal.")
def command(
    config_path: Path, to: str | None, schema: str, accounts: tuple[str, ...], streams: tuple[str, ...], yes: bool
) -> None:
    """Remove an account's rows or a stream's table for good, with their state.

    With both, it removes that account's rows from that table. Google may no longer have what is removed.
    """

    def confirm() -> bool:
        if yes:
            return True
        if not sys.stdin.isatty():
            raise SourceError("Nothing was removed, since there is no terminal to ask on. Add --yes.")
        return click.confirm("Remove them for good?")

    purge(
        config_path, to, schema, accounts=accounts, streams=streams, say=click.echo, confirm=confirm, log=TERMINAL_LOG
    )
