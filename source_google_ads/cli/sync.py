"""The `sync` command."""

import sys
from pathlib import Path

import click

from source_google_ads.cli.common import ALL_WELL, NEEDS_A_LOOK, Command, config_option, reporting
from source_google_ads.cli.sync_display import print_summary, showing_progress
from source_google_ads.cli.warehouse_options import opened, schema_option, to_option
from source_google_ads.problems import ConfigError, SourceError, did_you_mean, quoted
from source_google_ads.resources import SYNC_STATUS


@click.command(cls=Command)
@config_option
@to_option
@schema_option
@click.option("--reset", multiple=True, metavar="STREAM", help="First drop this stream's table and state. Repeatable.")
def command(config_path: Path, to: str, schema: str, reset: tuple[str, ...]) -> None:
    """Bring a warehouse up to date with Google Ads.

    Exits with 0 if all is well, 3 if an account is behind, and 1 if it failed. What was read is kept in any case.
    """
    with reporting(), opened("sync", config_path, to, schema) as (config, warehouse):
        from source_google_ads.warehouse.loader import Loader, engine_for

        streams = [*(resource.name for resource in config.offered), SYNC_STATUS]
        warehouse.claim(streams)
        tables = warehouse.own_tables()
        if unknown := [name for name in reset if name not in (*tables, *streams)]:
            hint = did_you_mean(unknown[0], [*tables, *streams])
            raise ConfigError(f"--reset: there is no stream {quoted(unknown[0])} in the config or the warehouse.{hint}")
        if reset:
            warehouse.claim(reset)
        warehouse.take_over()
        for name in sorted(tables.keys() & reset):
            click.echo(warehouse.reset(name))

        click.echo(f"Syncing into {warehouse.database.address}, schema {schema}.")
        sync = engine_for(config, config.offered, warehouse.states())
        loader = Loader(warehouse, sync, config.offered)
        with showing_progress(sync):
            loader.run()
        is_behind = print_summary(sync, loader.loaded)
        if loader.failures:
            raise SourceError("\n".join(dict.fromkeys(map(_in_these_terms, loader.failures))))
    sys.exit(NEEDS_A_LOOK if is_behind else ALL_WELL)


def _in_these_terms(failure: Exception) -> str:
    said = str(failure) if isinstance(failure, SourceError) else f"{type(failure).__name__}: {failure}"
    return said + " Here, --reset STREAM does that." * ("state and data" in said)
