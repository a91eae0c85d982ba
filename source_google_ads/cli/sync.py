"""The `sync` command."""

import sys
from pathlib import Path

import click

from source_google_ads.cli.common import Command, config_option, end_with, json_option, pass_stop_request
from source_google_ads.cli.sync_display import print_run, showing_progress
from source_google_ads.cli.warehouse_options import account_option, schema_option, stream_option, to_option
from source_google_ads.commands.syncing import SyncOptions, SyncRun
from source_google_ads.common.stopping import StopRequest


@click.command(cls=Command)
@config_option
@to_option
@schema_option
@account_option
@stream_option
@click.option("--now", is_flag=True, help="Ignore the intervals, and look the accounts up again.")
@click.option(
    "--reset",
    multiple=True,
    metavar="STREAM",
    help="Read this stream again from its start, replacing days as they are read. Nothing is lost. Repeatable.",
)
@json_option
@pass_stop_request
def command(
    stop_request: StopRequest,
    config_path: Path,
    to: str | None,
    schema: str,
    accounts: tuple[str, ...],
    streams: tuple[str, ...],
    now: bool,
    reset: tuple[str, ...],
    as_json: bool,
) -> None:
    """Bring a warehouse up to date with Google Ads.

    Exits with 0 if all is well, 3 if an account or a stream is behind, 4 if another run holds the warehouse, and 1 if
    it failed or was stopped. What was read is kept in any case.
    """
    is_watched = sys.stdout.isatty() and not as_json
    run = SyncRun(stop_request, showing_progress) if is_watched else SyncRun(stop_request)
    result = run.run(config_path, to, schema, SyncOptions(accounts=accounts, streams=streams, reset=reset, now=now))
    end_with(result, as_json, lambda: print_run(run, result, is_watched))
