"""Show a sync to people: bars and a table on a terminal, and one line elsewhere."""

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager

import click

from source_google_ads.cli.common import time_text, warn
from source_google_ads.commands.results import SyncResult
from source_google_ads.commands.syncing import SyncRun
from source_google_ads.common.problems import counted
from source_google_ads.common.redaction import redacted
from source_google_ads.engine.status.progress import Progress
from source_google_ads.warehouse.loading.loader import Loader


def showing_progress(streams: Sequence[Progress]) -> AbstractContextManager[object]:
    from source_google_ads.cli.progress_bars import live_bars  # a scheduled run need not wait for its imports

    return live_bars(streams)


def print_run(run: SyncRun, result: SyncResult, is_watched: bool) -> None:
    """Cron mails standard error, so that gets only what someone should look at."""
    for warning in result["warnings"]:
        if is_watched or warning not in run.repeated_warnings:
            warn(warning)
    if not run.loader:
        return
    for shared_problem in (
        each for each in run.shared_problems() if redacted(str(each)) not in (result["error"] or "")
    ):
        # Waiting for its turn in the budget is how a large agency normally runs.
        click.echo(f"Behind: {redacted(str(shared_problem))}", err=shared_problem.problem.status != "deferred")
    if is_watched:
        _print_table(run.loader, result)
    click.echo(_summary(run, run.loader, result))


def _print_table(loader: Loader, result: SyncResult) -> None:
    width = max(map(len, ["Stream", *result["rows"]]))
    click.echo(f"{'Stream':{width}}  {'Rows read':>11}  {'Rows loaded':>11}")
    for each in loader.sync.progress:
        click.echo(f"{each.stream:{width}}  {each.rows_read:11,}  {result['rows'][each.stream]:11,}")
    click.echo(f"\nThe tables are in {loader.address}, schema {loader.address.schema}.")


def _summary(run: SyncRun, loader: Loader, result: SyncResult) -> str:
    left, limit = loader.sync.operations_left, loader.sync.connection.access_limit
    budget = (
        "" if left == math.inf else f" ({left:,.0f} left{f' of the {limit:,} that Google allows' if limit else ''})"
    )
    deleted = sum(result["deleted"].values())
    facts = [
        counted(result["accounts"], "account"),
        counted(sum(result["rows"].values()), "row"),
        *([f"{deleted:,} deleted"] if deleted else []),
        counted(result["operations"], "operation") + budget,
        *([] if run.bytes_billed is None else [f"{run.bytes_billed:,} bytes billed"]),
        f"{result['seconds']:,.1f} seconds",
    ]
    return f"{time_text(result['started_at'])} {result['status']}: {', '.join(facts)}"
