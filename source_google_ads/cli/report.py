"""The `report` command."""

import re
import shutil
import sys
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any

import click
import msgspec

from source_google_ads.cli.common import ALL_WELL, NEEDS_A_LOOK, Command, config_option, end_with, json_option, warn
from source_google_ads.cli.warehouse_options import account_option, schema_option, to_option
from source_google_ads.commands.outcome import Outcome
from source_google_ads.commands.report import outputs
from source_google_ads.commands.report.answer import answer, view_sql
from source_google_ads.commands.report.answering import failed_result, planned, records_of, result_without_rows
from source_google_ads.commands.report.dimensions import DIMENSIONS
from source_google_ads.commands.report.outputs.wording import printable
from source_google_ads.commands.report.question import ReportOptions
from source_google_ads.commands.report.result import Report
from source_google_ads.common.problems import ConfigError

# Money is written digit for digit, and not by way of a float.
_encode = msgspec.json.Encoder(decimal_format="number").encode
_JSON_BYTES_IN_MEMORY = 8_000_000
# Anything else is left as a stray argument, which is never quoted, since it may be a secret.
_NAMES = re.compile(r"[a-z][a-z_,-]*")


class _ReportCommand(Command):
    """Takes `--by campaign device` as well as `--by campaign,device`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with_options: list[str] = []
        for argument in args:
            follows_a_dimension = with_options[-2:-1] == ["--by"]
            if follows_a_dimension and _NAMES.fullmatch(argument):
                with_options.append("--by")
            with_options.append(argument)
        return super().parse_args(ctx, with_options)


@click.command(cls=_ReportCommand)
@config_option
@to_option
@schema_option
@click.option(
    "--by",
    multiple=True,
    metavar="NAME",
    help=f"One or more of {', '.join(DIMENSIONS)}, with commas.  [default: account, or campaign if there is one]",
)
@click.option(
    "--period",
    metavar="PERIOD",
    help="last-7-days, last-30-days, this-month, last-month, or a month such as 2026-11.  [default: last-30-days]",
)
@click.option("--from", "first_day", metavar="YYYY-MM-DD", help="The first day, in place of --period.")
@click.option("--until", "last_day", metavar="YYYY-MM-DD", help="The last day, with --from.  [default: today]")
@account_option
@click.option("--compare", metavar="previous|year", help="Show each figure beside that of an earlier period.")
@click.option("--as-of", metavar="YYYY-MM-DD", help="The figures as the warehouse had them at that day's end.")
@click.option("--out", type=Path, metavar="FILE", help="Write a .csv, .xlsx, .parquet or .html file.")
@json_option
@click.option("--sql", "as_sql", is_flag=True, help="Print the query, to keep as a view.")
def command(
    config_path: Path, to: str | None, schema: str, out: Path | None, as_json: bool, as_sql: bool, **options: Any
) -> None:
    """Show spend and results from the warehouse, or write them to a file.

    It only reads the warehouse, and needs the config only if BigQuery signs in with it. Days are each account's own.
    Exits with 0 if the figures are whole, 3 if an account is behind or days were never synced, 4 if another run
    holds the warehouse, and 1 if it failed.
    """
    outcome = Outcome()
    with outcome.collecting():
        if as_sql and (as_json or out):
            raise ConfigError("--sql prints only the query, so it cannot go with --json or --out.")
        if out:
            outputs.check_path(out)
        with planned(config_path, to, schema, ReportOptions(**options)) as plan:
            report = answer(plan, is_for_file=bool(out))
            if out:
                outputs.write(report, out)
            if as_json:
                _print_json(report)
            elif as_sql:
                click.echo(view_sql(plan))
                _print_warnings(report)
            else:
                _print_for_people(report, out)
        sys.exit(NEEDS_A_LOOK if report.is_partial else ALL_WELL)
    if isinstance(outcome.failures[0], BrokenPipeError):  # as after `| head`, which click ends quietly
        raise outcome.failures[0]
    end_with(failed_result(outcome), as_json, print_for_people=lambda: None)


def _print_for_people(report: Report, out: Path | None) -> None:
    from source_google_ads.cli import report_display  # rich is slow to import

    if out:
        report_display.print_written(report, out)
    else:
        report_display.print_report(report)


def _print_warnings(report: Report) -> None:
    for note in report.notes:
        if note.is_warning:
            warn(printable(str(note)))


def _print_json(report: Report) -> None:
    """Print the result, whose last key is `rows`. They wait in a file, so that no failure leaves half an object."""
    with SpooledTemporaryFile(_JSON_BYTES_IN_MEMORY) as text:
        text.write(_encode(result_without_rows(report)).removesuffix(b"]}"))
        for number, record in enumerate(records_of(report)):
            text.write(b"," + _encode(record) if number else _encode(record))
        text.write(b"]}\n")
        text.seek(0)
        shutil.copyfileobj(text, sys.stdout.buffer)
        sys.stdout.buffer.flush()
