"""The `status` command."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import click

from source_google_ads.cli.common import Command, config_option, end_with, json_option, time_text
from source_google_ads.cli.warehouse_options import schema_option, to_option
from source_google_ads.commands.status import StatusResult, status
from source_google_ads.commands.status.freshness import AccountFreshness, Gap, Overdue
from source_google_ads.commands.status.past_runs import Run
from source_google_ads.common.problems import counted, some_of
from source_google_ads.common.schedule import DAY, HOUR, MINUTE
from source_google_ads.google.accounts.account import Account
from source_google_ads.google.api.errors import without_ids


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
    end_with(result, as_json, partial(_print, result, max_age))


def _print(result: StatusResult, max_age: str) -> None:
    accounts = result["accounts"]
    width = max((len(_label(account)) for account in accounts), default=0)
    for account in accounts:
        click.echo(f"{_label(account):{width}}  {account['status']:9}  {_age(account)}")
    for paragraph in (*_faults(accounts), *_overdue(accounts, max_age), *_absent(result), *_gaps(result["gaps"])):
        click.echo(f"\n{paragraph}")
    if result["runs"]:
        _print_runs(result["runs"])
    if accounts:
        verified_at = result["verified_at"]
        click.echo(f"Last verify: {time_text(verified_at) if verified_at else 'none on record'}")


def _print_runs(runs: list[Run]) -> None:
    click.echo("\nLast runs:")
    for run in runs:
        counts = (
            counted(run["accounts"], "account"),
            counted(run["rows"], "row"),
            counted(run["operations"], "operation"),
        )
        shard = "" if run["shard"] == "1/1" else f"shard {run['shard']}, "
        facts = f"{shard}{', '.join(counts)}, {run['seconds']:,.1f} seconds"
        click.echo(f"  {time_text(run['started_at'])}  {run['status']:6}  {facts}")
    for warning in runs[0]["warnings"]:
        click.echo(f"The last run warned: {warning}")
    if runs[0]["error"]:
        click.echo(f"The last run failed: {runs[0]['error']}")


def _faults(accounts: list[AccountFreshness]) -> Iterator[str]:
    by_message: dict[str, list[AccountFreshness]] = {}
    for account in accounts:
        if account["message"]:
            by_message.setdefault(without_ids(account["message"]), []).append(account)
    for message, held in by_message.items():
        streams = sorted({stream for account in held for stream in account["streams"]})
        yield f"{', '.join(map(_label, held))}, in {some_of(streams)}: {message}"


def _overdue(accounts: list[AccountFreshness], max_age: str) -> Iterator[str]:
    """Say what is overdue, once for each cause. A cause that is an account's message has been said above."""
    said = {without_ids(account["message"]) for account in accounts if account["message"]}
    by_cause: dict[str, list[tuple[AccountFreshness, Overdue]]] = {}
    for account in accounts:
        for overdue in account["overdue"]:
            cause = without_ids(overdue["cause"])
            by_cause.setdefault("The cause is above." if cause in said else cause, []).append((account, overdue))
    for cause, found in by_cause.items():
        labels = list(dict.fromkeys(_label(account) for account, _ in found))
        streams = sorted({overdue["stream"] for _, overdue in found})
        due_at = min(overdue["due_at"] for _, overdue in found)
        yield (
            f"Overdue by more than {max_age}: {counted(len(labels), 'account')}, in {some_of(streams)}, first due at "
            f"{time_text(due_at)}: {some_of(labels)}. {cause}"
        )


def _absent(result: StatusResult) -> Iterator[str]:
    """Tell of the shards and configs whose trouble the accounts and the last run may not show."""
    if missing := result["missing_shards"]:
        yield f"Not synced into this schema: the accounts of shard {some_of(missing)}. Run every shard."
    for config in result["failed_configs"]:
        newest = result["runs"][0]
        if config["shard"] == newest["shard"] and config["error"] == newest["error"]:
            continue  # it is said with the last runs
        shard = "" if config["shard"] == "1/1" else f" as shard {config['shard']}"
        advice = f"If it is retired, delete the rows of sync_runs whose config_id is '{config['config_id']}'."
        yield (
            f"The last run of {config['config_file'] or 'a config'}{shard} failed, at "
            f"{time_text(config['started_at'])}: {config['error']} {advice if config['config_id'] else ''}"
        ).strip()


def _gaps(gaps: list[Gap]) -> Iterator[str]:
    labels: dict[tuple[str, str, str], list[str]] = {}
    for gap in gaps:
        labels.setdefault((gap["stream"], gap["first"], gap["last"]), []).append(_label(gap))
    if labels:
        lines = [f"  {stream}, {first} to {last}: {some_of(names)}" for (stream, first, last), names in labels.items()]
        yield "\n".join(["Permanent gaps, which Google no longer keeps:", *lines])


def _label(account: AccountFreshness | Gap) -> str:
    return str(Account(str(account["customer_id"]), account["name"]))


def _age(account: AccountFreshness) -> str:
    if (seconds := account["age_seconds"]) is None:
        return "of unknown age" if account["status"] == "stale" else "not yet read in every stream"
    unit, name = (DAY, "day") if seconds >= 2 * DAY else (HOUR, "hour") if seconds >= 2 * HOUR else (MINUTE, "minute")
    return f"{counted(seconds // unit, name)} old"
