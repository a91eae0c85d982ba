"""Print what `status` found."""

from collections.abc import Iterator

import click

from source_google_ads.cli.common import time_text
from source_google_ads.commands.status import StatusResult
from source_google_ads.commands.status.freshness import AccountFreshness, Gap, Overdue
from source_google_ads.commands.status.past_runs import Run
from source_google_ads.common.problems import counted, some_of
from source_google_ads.common.schedule import DAY, HOUR, MINUTE
from source_google_ads.google.accounts.account import Account
from source_google_ads.google.api.errors import without_ids


def print_status(result: StatusResult, max_age: str) -> None:
    """Print a line for each account, a paragraph for each problem, and the last runs."""
    accounts = result["accounts"]
    width = max((len(_label(account)) for account in accounts), default=0)
    for account in accounts:
        click.echo(f"{_label(account):{width}}  {account['status']:9}  {_age(account)}")
    for paragraph in _problem_paragraphs(result, max_age):
        click.echo(f"\n{paragraph}")
    if result["runs"]:
        _print_runs(result["runs"])
    if accounts:
        verified_at = time_text(result["verified_at"]) if result["verified_at"] else "none on record"
        click.echo(f"Last verify: {verified_at}")


def _problem_paragraphs(result: StatusResult, max_age: str) -> Iterator[str]:
    yield from _fault_paragraphs(result["accounts"])
    yield from _overdue_paragraphs(result["accounts"], max_age)
    if missing := result["missing_shards"]:
        yield f"Not synced into this schema: the accounts of shard {some_of(missing)}. Run every shard."
    yield from _failed_config_paragraphs(result)
    if result["gaps"]:
        yield _gaps_paragraph(result["gaps"])


def _fault_paragraphs(accounts: list[AccountFreshness]) -> Iterator[str]:
    """Say each fault once, with all the accounts and streams that have it."""
    by_message: dict[str, list[AccountFreshness]] = {}
    for account in accounts:
        if account["message"]:
            by_message.setdefault(without_ids(account["message"]), []).append(account)
    for message, affected in by_message.items():
        labels = ", ".join(_label(account) for account in affected)
        streams = sorted({stream for account in affected for stream in account["streams"]})
        yield f"{labels}, in {some_of(streams)}: {message}"


def _overdue_paragraphs(accounts: list[AccountFreshness], max_age: str) -> Iterator[str]:
    """Say what is overdue, once for each cause."""
    printed_faults = {without_ids(account["message"]) for account in accounts if account["message"]}
    by_cause: dict[str, list[tuple[AccountFreshness, Overdue]]] = {}
    for account in accounts:
        for overdue in account["overdue"]:
            cause = without_ids(overdue["cause"])
            if cause in printed_faults:
                cause = "The cause is above."
            by_cause.setdefault(cause, []).append((account, overdue))
    for cause, reads in by_cause.items():
        yield f"Overdue by more than {max_age}: {_sum_up_overdue(reads)}. {cause}"


def _sum_up_overdue(reads: list[tuple[AccountFreshness, Overdue]]) -> str:
    """Name the accounts and streams of some overdue reads, and the time at which the first was due."""
    labels = list(dict.fromkeys(_label(account) for account, _ in reads))
    streams = sorted({overdue["stream"] for _, overdue in reads})
    due_at = time_text(min(overdue["due_at"] for _, overdue in reads))
    return f"{counted(len(labels), 'account')}, in {some_of(streams)}, first due at {due_at}: {some_of(labels)}"


def _failed_config_paragraphs(result: StatusResult) -> Iterator[str]:
    """Tell of each config whose last run failed, unless that failure is printed with the last runs."""
    for config in result["failed_configs"]:
        newest_run = result["runs"][0]
        if config["shard"] == newest_run["shard"] and config["error"] == newest_run["error"]:
            continue
        name = config["config_file"] or "a config"
        if config["shard"] != "1/1":
            name += f" as shard {config['shard']}"
        paragraph = f"The last run of {name} failed, at {time_text(config['started_at'])}: {config['error']}"
        if config["config_id"]:
            paragraph += f" If it is retired, delete the rows of sync_runs whose config_id is '{config['config_id']}'."
        yield paragraph.strip()


def _gaps_paragraph(gaps: list[Gap]) -> str:
    """Write a line for each stream and range of days, with the accounts that lack it."""
    labels_by_range: dict[tuple[str, str, str], list[str]] = {}
    for gap in gaps:
        labels_by_range.setdefault((gap["stream"], gap["first"], gap["last"]), []).append(_label(gap))
    lines = ["Permanent gaps, which Google no longer keeps:"]
    for (stream, first, last), labels in labels_by_range.items():
        lines.append(f"  {stream}, {first} to {last}: {some_of(labels)}")
    return "\n".join(lines)


def _print_runs(runs: list[Run]) -> None:
    """Print a line for each run, and the warnings and error of the newest, which is the first."""
    click.echo("\nLast runs:")
    for run in runs:
        facts = [
            counted(run["accounts"], "account"),
            counted(run["rows"], "row"),
            counted(run["operations"], "operation"),
            f"{run['seconds']:,.1f} seconds",
        ]
        if run["shard"] != "1/1":
            facts.insert(0, f"shard {run['shard']}")
        click.echo(f"  {time_text(run['started_at'])}  {run['status']:6}  {', '.join(facts)}")
    newest_run = runs[0]
    for warning in newest_run["warnings"]:
        click.echo(f"The last run warned: {warning}")
    if newest_run["error"]:
        click.echo(f"The last run failed: {newest_run['error']}")


def _label(account: AccountFreshness | Gap) -> str:
    """Write an account's id and name as every other message does."""
    return str(Account(str(account["customer_id"]), account["name"]))


def _age(account: AccountFreshness) -> str:
    """Say how old an account's rows are, in the largest unit of which there are at least two."""
    seconds = account["age_seconds"]
    if seconds is None:
        return "of unknown age" if account["status"] == "stale" else "not yet read in every stream"
    if seconds >= 2 * DAY:
        return f"{counted(seconds // DAY, 'day')} old"
    if seconds >= 2 * HOUR:
        return f"{counted(seconds // HOUR, 'hour')} old"
    return f"{counted(seconds // MINUTE, 'minute')} old"
