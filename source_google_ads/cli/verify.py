"""The `verify` command."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from source_google_ads.check.permit import LimitedApi
from source_google_ads.cli.common import ALL_WELL, NEEDS_A_LOOK, Command, config_option, reporting
from source_google_ads.cli.sync_display import operations_line
from source_google_ads.cli.verify_display import print_differences, print_outcome
from source_google_ads.cli.warehouse_options import opened, schema_option, to_option
from source_google_ads.config import Config, values
from source_google_ads.problems import ConfigError, SourceError, did_you_mean, quoted
from source_google_ads.resources import matching
from source_google_ads.resources.resource import Kind, Resource
from source_google_ads.timing.days import ALL_DAYS, Span

if TYPE_CHECKING:
    from source_google_ads.warehouse.comparison import Comparison
    from source_google_ads.warehouse.store import Warehouse

T = TypeVar("T")


@click.command(cls=Command)
@config_option
@to_option
@schema_option
@click.option("--account", "accounts", multiple=True, metavar="ID", help="Only this account. Repeatable.")
@click.option(
    "--stream", "streams", multiple=True, metavar="NAME", help="Only this report, or a % pattern. Repeatable."
)
@click.option("--from", "first", metavar="YYYY-MM-DD", help="The first day.  [default: the first that is synced]")
@click.option("--until", "last", metavar="YYYY-MM-DD", help="The last day.  [default: today]")
@click.option("--repair", is_flag=True, help="Read the days that differ again, and replace them.")
@click.option("--dry-run", is_flag=True, help="Only say what the comparison would cost.")
def command(config_path: Path, to: str, schema: str, repair: bool, dry_run: bool, **scope: Any) -> None:
    """Compare the warehouse's reports with Google Ads, row by row, and list the days that differ.

    Exits with 0 if none differs or all were repaired, 3 if some differ or could not be compared, and 1 if it failed.
    """
    with reporting(), opened("verify", config_path, to, schema) as (config, warehouse):
        from source_google_ads.warehouse.verification import Verification

        account_ids = [each for text in scope["accounts"] for each in _read("--account", values.account_ids, text)]
        reports, days = _reports(config, scope["streams"]), _days(scope["first"], scope["last"])
        verification = Verification(warehouse, config, reports, account_ids, days)
        comparisons, most = verification.comparisons, _with_retries(verification.cost)
        click.echo(
            f"Comparing {_count({each.table.name for each in comparisons}, 'report')} in "
            f"{_count({each.account.id for each in comparisons}, 'account')} costs {verification.cost:,} operations, "
            f"and {most:,} at most with retries."
        )
        if dry_run:
            return
        if verification.cost > verification.operations_left:
            raise SourceError(
                f"Only {verification.operations_left:,.0f} operations are left of daily_operations_budget. Compare "
                "less at a time, with --account, --stream, --from or --until."
            )
        api = LimitedApi(config, int(min(most, verification.operations_left)))
        errors = api.side_by_side((each.account, each.run) for each in comparisons)
        verification.record(api.spent)
        print_differences(comparisons)
        unread = [(each, error) for each, error in zip(comparisons, errors, strict=True) if error]
        needs_a_look = print_outcome(comparisons, unread, verification.skipped)
        click.echo(operations_line(api.spent, verification.operations_left - api.spent))
        if len(unread) == len(comparisons) and not any(each.days for each in comparisons):
            raise SourceError("Nothing could be compared.")
        differing = [each for each in comparisons if each.differences]
        if repair and differing:
            needs_a_look = not _repair(warehouse, config, differing) or bool(unread or verification.skipped)
        elif any(not each.is_provisional for comparison in differing for each in comparison.differences):
            click.echo("To replace the days that differ, run this again with --repair.")
    sys.exit(NEEDS_A_LOOK if needs_a_look else ALL_WELL)


def _repair(warehouse: "Warehouse", config: Config, differing: Sequence["Comparison"]) -> bool:
    """Tell whether the table then holds what Google served, provisional days aside."""
    from source_google_ads.warehouse.repair import Repair

    repair = Repair(warehouse, config, differing)
    days = [(comparison, each) for comparison in differing for each in comparison.differences]
    click.echo(f"\nRepairing {_count(days, 'day')} costs {_with_retries(repair.cost):,} operations at most.")
    operations_left = repair.sync.operations_left
    repair.run(_with_retries(repair.cost))
    left = [each for comparison, each in days if not (each.is_provisional or comparison.is_mended(each))]
    click.echo(operations_line(repair.sync.operations_spent, operations_left - repair.sync.operations_spent))
    if repair.loader.failures:
        raise SourceError("\n".join(dict.fromkeys(map(str, repair.loader.failures))))
    click.echo(
        f"Not repaired yet: {_count(left, 'day')}. The next sync reads those that had to wait; then verify again."
        if left
        else "Repaired: those days now equal Google Ads."
    )
    return not left


def _reports(config: Config, selectors: Sequence[str]) -> list[Resource]:
    reports = {resource.name: resource for resource in config.offered if resource.kind is Kind.REPORT}
    chosen = set() if selectors else set(reports)
    for text in selectors:
        if not (found := reports.keys() & matching(values.selector(text), reports)):
            hint = did_you_mean(text, reports)
            raise ConfigError(
                f"--stream: {quoted(text)} is not a report of this config, and only reports have days.{hint}"
            )
        chosen |= found
    if not chosen:
        raise ConfigError("The config has no report, and verify compares only reports. Add one to resources.")
    return [resource for name, resource in reports.items() if name in chosen]


def _days(first: str | None, last: str | None) -> Span:
    span = Span(
        _read("--from", values.day, first).toordinal() if first else ALL_DAYS.first,
        _read("--until", values.day, last).toordinal() if last else ALL_DAYS.last,
    )
    if not span.days:
        raise ConfigError(f"--from {first} is after --until {last}. Swap them.")
    return span


def _read(option: str, parse: Callable[[str], T], text: str) -> T:
    try:
        return parse(values.trimmed(text))
    except ValueError as error:
        raise ConfigError(f"{option}: {error}") from None


def _with_retries(cost: int) -> int:
    return cost + max(10, cost // 4)


def _count(things: Any, noun: str) -> str:
    return f"{len(things):,} {noun}{'s' * (len(things) != 1)}"
