"""Print what `verify` found."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING

import click

from source_google_ads.api.errors import ApiError
from source_google_ads.problems import some_of
from source_google_ads.timing.days import day_text

if TYPE_CHECKING:
    from source_google_ads.warehouse.comparison import Comparison, Difference

_HEADINGS = {False: "Days that differ", True: "Provisional days, on which Google is still counting"}


def print_differences(comparisons: Sequence["Comparison"]) -> None:
    for is_provisional, heading in _HEADINGS.items():
        if lines := [line for comparison in comparisons for line in _lines(comparison, is_provisional)]:
            click.echo("\n".join(["", f"{heading}:", *lines]))


def print_outcome(
    comparisons: Sequence["Comparison"], unread: Sequence[tuple["Comparison", ApiError]], skipped: Sequence[str]
) -> bool:
    """Print the totals, and tell whether anything needs a look."""
    if unread or skipped:
        click.echo("\n  ".join(["\nNot compared, or only in part:", *skipped]))
    for comparison, error in unread:
        why = "Retries took the operations that were announced. Run it again." if error.is_out_of_budget else error
        click.echo(f"  {comparison.table.name}, account {comparison.account}: {why}")
    kinds = [each.is_provisional for comparison in comparisons for each in comparison.differences]
    rows, days = sum(each.rows for each in comparisons), sum(each.days for each in comparisons)
    click.echo(
        f"\nCompared {rows:,} rows on {days:,} days, counted by report and account. "
        f"Days that differ: {kinds.count(False):,}, and {kinds.count(True):,} provisional."
    )
    return bool(unread or skipped) or False in kinds


def _lines(comparison: "Comparison", is_provisional: bool) -> Iterator[str]:
    found = [each for each in comparison.differences if each.is_provisional == is_provisional]
    if found:
        yield f"  {comparison.table.name}, account {comparison.account}"
    for difference in sorted(found, key=lambda each: each.days):
        yield f"    {day_text(difference.days.first)}  {'; '.join(_facts(difference, comparison.account.currency))}"


def _facts(difference: "Difference", currency: str) -> Iterator[str]:
    if difference.missing:
        yield f"{difference.missing:,} missing"
    if difference.extra:
        yield f"{difference.extra:,} extra"
    if difference.changed:
        yield f"{difference.changed:,} changed in {some_of(difference.columns, 4)}"
    if difference.spend and len(set(difference.spend)) > 1:
        # Cents, unless they would hide the difference.
        places = 2 if abs(difference.spend[0] - difference.spend[1]) > 10_000 else 6
        ours, theirs = (f"{Decimal(micros).scaleb(-6):,.{places}f}" for micros in difference.spend)
        yield f"spend is {ours} {currency} here and {theirs} at Google"
