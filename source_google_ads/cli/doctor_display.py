"""Print what `doctor` found."""

from collections.abc import Sequence

import click
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from source_google_ads.check.examination import CHECKS, Examination
from source_google_ads.commands.doctor import DoctorResult
from source_google_ads.common.problems import counted


def print_diagnosis(result: DoctorResult) -> None:
    """Print a table of the streams and checks by account, the details, a verdict, the cost and the forecast."""
    names = [resource.name for resource in result.resources] + list(CHECKS)
    failing = [name for name in names if _has_findings(name, result.examinations)]
    passing = [name for name in names if name not in failing]
    # Failing streams come last, so that they stay on screen.
    Console().print(_table(passing + failing, result.examinations))

    click.echo()
    for line in _details(failing, result.examinations):
        click.echo(line)
    for account, error in result.unreadable.items():
        click.echo(f"Account {account} cannot be read. {error}")
    _print_empty_streams(result)
    click.echo(_verdict(len(failing), len(names), len(result.unreadable)))
    click.echo(f"Spent {result.operations} operations on API {result.examinations[0].api_version}.")
    click.echo(f"\nThe forecast for this config's streams:\n{result.forecast}")


def _has_findings(name: str, examinations: Sequence[Examination]) -> bool:
    return any(examination.findings.get(name) for examination in examinations)


def _table(names: Sequence[str], examinations: Sequence[Examination]) -> Table:
    """Make a row for each stream or check, and a column for each account."""
    columns = [Column(Text(examination.account.name or examination.account.id)) for examination in examinations]
    table = Table(Column("Stream", no_wrap=True), *columns, box=None)
    for name in names:
        cell = _check_cell if name in CHECKS else _stream_cell
        table.add_row(name, *(cell(name, examination) for examination in examinations))
    return table


def _check_cell(check: str, examination: Examination) -> Text:
    if check not in examination.findings:
        return Text("not checked", "dim")
    if examination.findings[check]:
        return Text("NO", "bold red")
    return Text("yes", "green")


def _stream_cell(stream: str, examination: Examination) -> Text:
    if findings := examination.findings.get(stream):
        return Text(findings[0].what, "bold red")
    if rows := examination.rows[stream]:
        return Text(f"ok, {counted(rows, 'row')}", "green")
    return Text("no rows", "dim")


def _details(failing: Sequence[str], examinations: Sequence[Examination]) -> list[str]:
    """Write a line for each distinct finding."""
    lines = []
    for name in failing:
        for examination in examinations:
            for finding in examination.findings.get(name, ()):
                lines.append(f"{name} in {examination.account}: {finding.what}. {finding.detail}")
    return list(dict.fromkeys(lines))


def _print_empty_streams(result: DoctorResult) -> None:
    """Say how many streams were read without a fault, but had no rows in any account."""
    empty = 0
    for resource in result.resources:
        has_rows = any(examination.rows[resource.name] for examination in result.examinations)
        if not has_rows and not _has_findings(resource.name, result.examinations):
            empty += 1
    if empty:
        click.echo(f"{empty} of {len(result.resources)} streams had no rows, so only their queries are proven.")


def _verdict(failing: int, tried: int, unreadable_accounts: int) -> str:
    """Sum up, from the numbers of streams and checks that failed and were tried."""
    sentences = []
    if failing:
        sentences.append(f"{failing} of {tried} need a look.")
    if unreadable_accounts:
        sentences.append(f"{unreadable_accounts} accounts cannot be read.")
    return " ".join(sentences) or "All is well."
