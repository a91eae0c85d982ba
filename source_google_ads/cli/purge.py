"""The `purge` command."""

import sys
from pathlib import Path

import click

from source_google_ads.cli.common import TERMINAL_LOG, Command, config_option
from source_google_ads.cli.warehouse_options import schema_option, to_option
from source_google_ads.commands.choices import account_ids_of
from source_google_ads.commands.opening import address_of, opened
from source_google_ads.common.problems import ConfigError, SourceError
from source_google_ads.config.file import load_config
from source_google_ads.warehouse.purge import Purge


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
    account_ids = account_ids_of(accounts)
    if not (account_ids or streams):
        raise ConfigError("Say what to remove, with --account ID or --stream NAME.")
    with opened(load_config(config_path, TERMINAL_LOG), address_of(to, schema), TERMINAL_LOG) as warehouse:
        purge = Purge(warehouse, account_ids, [name.strip() for name in streams])
        click.echo(f"In {warehouse.database.address}, schema {schema}, this removes:")
        for name, rows in purge.rows.items():
            if rows or name in streams:
                click.echo(f"  {rows:11,} rows of {name}")
        click.echo(f"That is {sum(purge.rows.values()):,} rows, and Google may no longer have them.")
        if not (yes or sys.stdin.isatty()):
            raise SourceError("Nothing was removed, since there is no terminal to ask on. Add --yes.")
        if not (yes or click.confirm("Remove them for good?")):
            raise SourceError("Nothing was removed.")
        for name, reason in purge.run().items():
            click.echo(f"{name} is now empty, but could not be dropped. {reason}")
        click.echo("Removed. What the config still names is read again at the next sync, as far as Google has it.")
