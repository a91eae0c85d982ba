"""Print what `verify` found."""

from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import groupby

import click

from source_google_ads.cli.common import warn
from source_google_ads.commands.verifying import FoundDifference, VerifyResult
from source_google_ads.common.problems import counted, some_of
from source_google_ads.google.accounts.account import Account

_HEADINGS = {False: "What differs", True: "Provisional days, and what Google has changed since the last sync"}


def print_result(result: VerifyResult) -> None:
    for warning in result["warnings"]:
        warn(warning)
    for is_expected, heading in _HEADINGS.items():
        if lines := list(_lines(each for each in result["differences"] if each["expected"] == is_expected)):
            click.echo("\n".join(["", f"{heading}:", *lines]))
    if result["not_compared"]:
        click.echo("\n  ".join(["\nNot compared, or only in part:", *result["not_compared"]]))
    if result["operations"]:
        _print_totals(result)
    if "bytes_billed" in result:
        click.echo(f"Bytes billed by the warehouse: {result['bytes_billed']:,}.")
    if unrepaired := result["unrepaired"]:
        left = counted(unrepaired, "difference")
        click.echo(f"Not repaired yet: {left}. The next sync reads what had to wait; then verify again.")
    elif unrepaired == 0:
        click.echo("Repaired: those rows now equal Google Ads.")
    elif result["status"] == "differs":
        click.echo("To replace what differs, run this again with --repair.")


def _print_totals(result: VerifyResult) -> None:
    of_days = [each["expected"] for each in result["differences"] if each["date"]]
    click.echo(
        f"\nCompared {result['rows']:,} rows, on {result['days']:,} days counted by report and account. "
        f"Days that differ: {of_days.count(False):,}, and {of_days.count(True):,} provisional or changed since."
    )
    if whole := [each["expected"] for each in result["differences"] if not each["date"]]:
        click.echo(f"Entities and re-reads that differ, counted by stream and account: {whole.count(False):,}.")
    left = result["operations_left"]
    budget = "no budget set" if left is None else f"{left:,} left of the 24-hour budget"
    click.echo(f"Operations: {result['operations']:,} spent, {budget}.")


def _lines(differences: Iterable[FoundDifference]) -> Iterator[str]:
    def heading(each: FoundDifference) -> str:
        return f"  {each['stream']}, account {Account(str(each['customer_id']), each['name'])}"

    for title, group in groupby(differences, heading):
        yield title
        for each in group:
            yield f"    {each['date'] + '  ' if each['date'] else ''}{'; '.join(_facts(each))}"


def _facts(found: FoundDifference) -> Iterator[str]:
    if found["missing"]:
        yield f"{found['missing']:,} missing"
    if found["extra"]:
        yield f"{found['extra']:,} extra"
    if found["changed"]:
        yield f"{found['changed']:,} changed in {some_of(found['columns'], 4)}"
    spends = found["stored_spend_micros"], found["google_spend_micros"]
    if gap := abs(spends[0] - spends[1]):
        # Cents, unless they would hide the difference.
        places = 2 if gap > 10_000 else 6
        ours, theirs = (f"{Decimal(micros).scaleb(-6):,.{places}f}" for micros in spends)
        yield f"spend is {ours} {found['currency']} here and {theirs} at Google"
