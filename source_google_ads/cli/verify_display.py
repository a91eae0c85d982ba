"""Print what `verify` found."""

from collections.abc import Sequence
from decimal import Decimal
from itertools import groupby

import click

from source_google_ads.cli.common import warn
from source_google_ads.commands.verifying import FoundDifference, VerifyResult
from source_google_ads.common.problems import counted, some_of
from source_google_ads.google.accounts.account import Account


def print_result(result: VerifyResult) -> None:
    """Print the warnings, the differences, what was not compared, the totals, and what to do next."""
    for warning in result["warnings"]:
        warn(warning)
    unexpected = [difference for difference in result["differences"] if not difference["expected"]]
    expected = [difference for difference in result["differences"] if difference["expected"]]
    _print_differences("What differs", unexpected)
    _print_differences("Provisional days, and what Google has changed since the last sync", expected)
    if result["not_compared"]:
        click.echo("\nNot compared, or only in part:")
        for reason in result["not_compared"]:
            click.echo(f"  {reason}")
    if result["operations"]:
        _print_totals(result)
    if "bytes_billed" in result:
        click.echo(f"Bytes billed by the warehouse: {result['bytes_billed']:,}.")
    _print_next_step(result)


def _print_differences(heading: str, differences: Sequence[FoundDifference]) -> None:
    """Print a line for each difference, under its stream and account."""
    if not differences:
        return
    click.echo(f"\n{heading}:")
    for title, group in groupby(differences, key=_stream_and_account):
        click.echo(f"  {title}")
        for difference in group:
            day = f"{difference['date']}  " if difference["date"] else ""
            click.echo(f"    {day}{_describe(difference)}")


def _stream_and_account(difference: FoundDifference) -> str:
    account = Account(str(difference["customer_id"]), difference["name"])
    return f"{difference['stream']}, account {account}"


def _describe(difference: FoundDifference) -> str:
    """Say how many rows are missing, extra or changed, and both spends if they differ."""
    facts = []
    if difference["missing"]:
        facts.append(f"{difference['missing']:,} missing")
    if difference["extra"]:
        facts.append(f"{difference['extra']:,} extra")
    if difference["changed"]:
        facts.append(f"{difference['changed']:,} changed in {some_of(difference['columns'], 4)}")
    if micros_apart := abs(difference["stored_spend_micros"] - difference["google_spend_micros"]):
        # Cents, unless they would hide the difference.
        places = 2 if micros_apart > 10_000 else 6
        stored = Decimal(difference["stored_spend_micros"]).scaleb(-6)
        google = Decimal(difference["google_spend_micros"]).scaleb(-6)
        facts.append(f"spend is {stored:,.{places}f} {difference['currency']} here and {google:,.{places}f} at Google")
    return "; ".join(facts)


def _print_totals(result: VerifyResult) -> None:
    """Print how much was compared, how much differs, and what that cost."""
    # A report differs by day, and any other stream as a whole.
    days = [difference for difference in result["differences"] if difference["date"]]
    whole_streams = [difference for difference in result["differences"] if not difference["date"]]
    unexpected_days = _count_unexpected(days)
    click.echo(
        f"\nCompared {result['rows']:,} rows, on {result['days']:,} days counted by report and account. "
        f"Days that differ: {unexpected_days:,}, and {len(days) - unexpected_days:,} provisional or changed since."
    )
    if whole_streams:
        unexpected_streams = _count_unexpected(whole_streams)
        click.echo(f"Entities and re-reads that differ, counted by stream and account: {unexpected_streams:,}.")
    left = result["operations_left"]
    budget = "no budget set" if left is None else f"{left:,} left of the 24-hour budget"
    click.echo(f"Operations: {result['operations']:,} spent, {budget}.")


def _count_unexpected(differences: Sequence[FoundDifference]) -> int:
    return len([difference for difference in differences if not difference["expected"]])


def _print_next_step(result: VerifyResult) -> None:
    """Say how the repair went, or suggest one if there was none."""
    if result["unrepaired"] is None:
        if result["status"] == "differs":
            click.echo("To replace what differs, run this again with --repair.")
    elif result["unrepaired"] == 0:
        click.echo("Repaired: those rows now equal Google Ads.")
    else:
        remaining = counted(result["unrepaired"], "difference")
        click.echo(f"Not repaired yet: {remaining}. The next sync reads what had to wait; then verify again.")
