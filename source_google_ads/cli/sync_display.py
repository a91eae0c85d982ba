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
    """Show a bar for each stream while the context is open."""
    from source_google_ads.cli.progress_bars import live_bars  # a scheduled run need not wait for its imports

    return live_bars(streams)


def print_run(run: SyncRun, result: SyncResult, is_watched: bool) -> None:
    """Print a run's warnings, the accounts that are behind, and a summary. `is_watched` means on a terminal.

    Cron mails standard error, so that gets only what someone should look at.
    """
    for warning in result["warnings"]:
        if is_watched or warning not in run.repeated_warnings:
            warn(warning)
    if not run.loader:
        return
    for shared_problem in run.shared_problems():
        message = redacted(str(shared_problem))
        if message not in (result["error"] or ""):
            # Waiting for its turn in the budget is how a large agency normally runs.
            needs_a_look = shared_problem.problem.status != "deferred"
            click.echo(f"Behind: {message}", err=needs_a_look)
    if is_watched:
        _print_table(run.loader, result)
    click.echo(_summary(run, run.loader, result))


def _print_table(loader: Loader, result: SyncResult) -> None:
    width = max(len(name) for name in ["Stream", *result["rows"]])
    click.echo(f"{'Stream':{width}}  {'Rows read':>11}  {'Rows loaded':>11}")
    for progress in loader.sync.progress:
        click.echo(f"{progress.stream:{width}}  {progress.rows_read:11,}  {result['rows'][progress.stream]:11,}")
    click.echo(f"\nThe tables are in {loader.address}, schema {loader.address.schema}.")


def _summary(run: SyncRun, loader: Loader, result: SyncResult) -> str:
    """Write the run's closing line."""
    facts = [counted(result["accounts"], "account"), counted(sum(result["rows"].values()), "row")]
    if deleted := sum(result["deleted"].values()):
        facts.append(f"{deleted:,} deleted")
    facts.append(counted(result["operations"], "operation") + _budget_left(loader))
    if run.bytes_billed is not None:
        facts.append(f"{run.bytes_billed:,} bytes billed")
    facts.append(f"{result['seconds']:,.1f} seconds")
    return f"{time_text(result['started_at'])} {result['status']}: {', '.join(facts)}"


def _budget_left(loader: Loader) -> str:
    """Say in brackets how many operations are left, or nothing if there is no budget."""
    left = loader.sync.operations_left
    if left == math.inf:
        return ""
    if limit := loader.sync.connection.access_limit:
        return f" ({left:,.0f} left of the {limit:,} that Google allows)"
    return f" ({left:,.0f} left)"
