"""The `doctor` command."""

import sys
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import click
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from source_google_ads.catalog.resources.resource import Resource
from source_google_ads.check.accounts import check_accounts, count_clients
from source_google_ads.check.examination import CHECKS, Examination, estimated_cost, examine
from source_google_ads.check.public_report import public_report
from source_google_ads.check.spenders import by_spend
from source_google_ads.cli.common import ALL_WELL, FAILED, NEEDS_A_LOOK, TERMINAL_LOG, Command, config_option
from source_google_ads.common.days import Span, day_text
from source_google_ads.common.problems import ConfigError
from source_google_ads.config import Config, values
from source_google_ads.config.file import load_config
from source_google_ads.config.form import Findings
from source_google_ads.engine.running.requests import Requests
from source_google_ads.engine.scheduling.forecast import forecast
from source_google_ads.google.accounts.account import ENABLED, Account
from source_google_ads.google.accounts.directory import Directory, LookUpLimits
from source_google_ads.google.api.errors import ApiError

_MOST_ACCOUNTS = 3
# The most operations for finding the accounts, and the most accounts that are asked what they spent.
_MOST_OPERATIONS, _MOST_RANKED = 2_000, 500
_MOST_SHOWN = 20
# The week ends this many days ago. Spend still changes on the last 2 days, so two queries of it would not agree.
_DAYS_BACK = 3


@click.command(cls=Command)
@config_option
@click.option(
    "--account",
    "chosen",
    multiple=True,
    metavar="ID",
    help="An account to try, up to 3, in place of those that spend most. Repeatable.",
)
@click.option(
    "--report",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Also write a report that is safe to post.",
)
def command(config_path: Path, chosen: Sequence[str], report: Path | None) -> None:
    """Run every stream's real query for a recent week, and check the rows. Nothing is stored.

    Exits with 0 if all is well, 3 if something needs a look, and 1 if nothing could be read.
    """
    if report and not report.parent.is_dir():
        raise ConfigError(f"--report: there is no folder {report.parent}. Create it, or name another file.")
    config, now = load_config(config_path, TERMINAL_LOG), int(time.time())
    api = Requests(config, _MOST_OPERATIONS)
    last = datetime.fromtimestamp(now, UTC).toordinal() - _DAYS_BACK
    week = Span(last - 6, last)
    directory, ids = _look_up(config, chosen, api, now)
    unreadable: dict[str, ApiError] = {}
    if ids:
        accounts = _chosen(directory, ids)
    else:
        accounts, unreadable = _largest(config, directory, api, week, now)
    resources = [each for each in (*config.built_in.values(), *config.custom_queries) if not each.base]
    # A stream that is the same in every account, or has its own customer_id, is tried only with the first account.
    shares = [
        resources,
        *[[each for each in resources if not (each.same_in_every_account or each.customer_id)]] * 2,
    ]
    costs = [estimated_cost(share, week) for share in shares[: len(accounts)]]
    click.echo(
        f"Trying {len(resources)} streams for {day_text(week.first)} to {day_text(last)} in "
        f"{', '.join(map(str, accounts))}. That costs about {sum(costs)} operations, and {2 * sum(costs)} at most."
    )
    with ThreadPoolExecutor() as pool:
        examinations = list(pool.map(examine, [config] * 3, shares, accounts, [week] * 3, [2 * cost for cost in costs]))
    _print(resources, examinations, unreadable)
    spent = api.spent + sum(each.operations for each in examinations)
    click.echo(f"Spent {spent} operations on API {examinations[0].api_version}.")
    unasked = set(directory.ids_for([])) - directory.reached.keys() - directory.refusals.keys()
    clients = count_clients(config, directory.accounts, unasked)
    click.echo(f"\nThe forecast for this config's streams:\n{forecast(config, config.offered, clients, now)}")
    if report:
        report.write_text(
            public_report(resources, examinations, [each.name for each in directory.known.values()]),
            encoding="utf-8",
        )
        click.echo(f"Wrote {report}, which holds no secret, name, account id or figure.")
    has_findings = unreadable or any(found for each in examinations for found in each.findings.values())
    sys.exit(ALL_WELL if not has_findings else NEEDS_A_LOOK if any(each.rows for each in examinations) else FAILED)


def _look_up(config: Config, chosen: Sequence[str], api: Requests, now: int) -> tuple[Directory, list[str]]:
    """Find the config's accounts, and read the ids of `--account`."""
    findings = Findings()
    ids = list(
        dict.fromkeys(each for text in chosen for each in findings.read("--account", values.account_ids, text) or ())
    )
    if len(ids) > _MOST_ACCOUNTS:
        findings.problems.append(f"--account: give {_MOST_ACCOUNTS} accounts at most.")
    if findings.problems:
        raise ConfigError(*findings.problems)
    directory = Directory(config, {})
    directory.find_all(api.look_up, now, 0)
    roots = [each for each in directory.ids_for([]) if config.include_client_accounts or each in (ids or [each])]
    directory.look_up(api.look_up, roots[:_MOST_RANKED], now, LookUpLimits())
    return directory, ids


def _chosen(directory: Directory, ids: Sequence[str]) -> list[Account]:
    accounts = [each for each in directory.accounts if each.id in ids and not each.is_manager]
    whys = {each.id: f"It is {each.standing}." for each in directory.listed if each.is_inactive} | directory.errors
    other = "It is a manager, or is not among the config's accounts."
    if missing := sorted(set(ids) - {each.id for each in accounts}):
        raise ConfigError(*(f"--account: {each} cannot be tried. {whys.get(each, other)}" for each in missing))
    return accounts


def _largest(
    config: Config, directory: Directory, api: Requests, week: Span, now: int
) -> tuple[list[Account], dict[str, ApiError]]:
    """List the clients with their status. Give those that spent most, and why others cannot be read."""
    if problems := list(directory.problems(config.offered)):
        raise ConfigError(*problems)
    clients = [each for each in directory.listed if not each.is_manager]
    errors = directory.errors | {each.id: error for each in clients if (error := each.zone_error)}
    asked = [each for each in clients if not each.is_inactive and each.id not in errors][:_MOST_RANKED]
    if len(asked) > 1:
        click.echo(f"Asking {len(asked)} of {len(clients)} accounts what they spent, for an operation each.")
    spends = by_spend(api, asked, week)
    errors |= {each.id: spend for each, spend in spends.items() if isinstance(spend, ApiError)}
    for number, each in enumerate([*spends, *(each for each in clients if each not in spends)]):
        spend = spends.get(each)
        if number < _MOST_SHOWN or each.status != ENABLED:
            spent = f", {spend:,.2f} {each.currency}" if isinstance(spend, float) else ""
            click.echo(f"  {each}: {each.standing}{spent}")
    if not (readable := [each for each in spends if each.id not in errors]):
        findings = Findings()
        check_accounts(config, api, findings, now)  # it says best what is wrong, and what the credentials reach
        causes = findings.problems or [*findings.warnings, *map(str, errors.values())]
        raise ConfigError(*causes, "There is no client account to try.")
    known = directory.known
    return readable[:_MOST_ACCOUNTS], {str(known.get(each, each)): error for each, error in errors.items()}


def _print(
    resources: Sequence[Resource], examinations: Sequence[Examination], unreadable: Mapping[str, ApiError]
) -> None:
    table = Table("Stream", *(Column(Text(each.account.name or each.account.id)) for each in examinations), box=None)
    details: dict[str, None] = {}
    names = [*(each.name for each in resources), *CHECKS]
    failing = [name for name in names if any(each.findings.get(name) for each in examinations)]
    # Failing streams come last, so that they stay on screen.
    for name in sorted(names, key=failing.__contains__):
        cells = []
        for each in examinations:
            found = each.findings.get(name)
            details |= dict.fromkeys(f"{name} in {each.account}: {one.what}. {one.detail}" for one in found or ())
            if name in CHECKS and not found:
                cells.append(Text("yes", "green") if name in each.findings else Text("not checked", "dim"))
            else:
                rows = Text(f"ok, {each.rows[name]:,} rows", "green") if each.rows[name] else Text("no rows", "dim")
                cells.append(Text("NO" if name in CHECKS else found[0].what, "bold red") if found else rows)
        table.add_row(name, *cells)
    Console().print(table)
    empty = [
        each.name for each in resources if each.name not in failing and not any(e.rows[each.name] for e in examinations)
    ]
    lines = [*details, *(f"Account {account} cannot be read. {error}" for account, error in unreadable.items())]
    if empty:
        lines.append(f"{len(empty)} of {len(resources)} streams had no rows, so only their queries are proven.")
    verdicts = [f"{len(failing)} of {len(names)} need a look."] * bool(failing)
    verdicts += [f"{len(unreadable)} accounts cannot be read."] * bool(unreadable)
    click.echo("\n".join(["", *lines, " ".join(verdicts) or "All is well."]))
