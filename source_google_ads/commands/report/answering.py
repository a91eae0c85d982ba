"""Open a report, for the command and for Python."""

import os
import time
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from datetime import date
from pathlib import Path
from typing import Any, Literal, NotRequired, TypedDict

from source_google_ads.commands.opening import ConfigSource, Destination
from source_google_ads.commands.outcome import Outcome
from source_google_ads.commands.read_only import connect_read_only
from source_google_ads.commands.report import outputs
from source_google_ads.commands.report.answer import answer
from source_google_ads.commands.report.plan import Plan
from source_google_ads.commands.report.question import ReportOptions, read_question
from source_google_ads.commands.report.result import Days, Report, Value


class ReportResult(TypedDict):
    """A report as `--json` prints it and Python gets it. In Python, money is a Decimal and a row's day a date."""

    # `behind` if the figures are only a part of what was asked for, which the notes then explain.
    status: Literal["ok", "behind", "failed"]
    by: list[str]
    # Each has `first` and `last`. These four are None if it failed, and `period_before` also without `compare`.
    period: dict[str, str] | None
    period_before: dict[str, str] | None
    # The day on which the figures stood as they are here, and the options that give them again, if any can.
    as_of: str | None
    repeat_options: str | None
    notes: list[str]
    error: str | None
    rows: list[dict[str, Value]]
    # Only if it failed because another run holds the warehouse.
    busy: NotRequired[bool]


def report(
    config: ConfigSource = "config.json",
    to: Destination = None,
    *,
    schema: str | None = None,
    by: str | Collection[str] | None = None,
    period: str | None = None,
    first_day: str | date | None = None,
    last_day: str | date | None = None,
    accounts: str | int | Collection[str | int] | None = None,
    compare: str | None = None,
    as_of: str | date | None = None,
    out: str | os.PathLike[str] | None = None,
) -> ReportResult:
    """Answer from the warehouse, as the command `report` does.

    It prints nothing and raises nothing for a failure, so look at the result's `status`.

    Args:
        config: The path of a config file, or the config as a dict. It is read only if BigQuery signs in with it.
        to: A DuckDB file, or a postgresql://, bigquery:// or snowflake:// URL. By default, the variable
            GOOGLE_ADS_WAREHOUSE, or else ads.duckdb.
        schema: The schema of the tables. By default, the variable GOOGLE_ADS_SCHEMA, or else google_ads.
        by: One or more of account, campaign, channel, ad_group, keyword, search_term, device, day, week and month.
        period: last-7-days, last-30-days, this-month, last-month, or a month such as 2026-11.
        first_day: With `last_day`, in place of `period`.
        last_day: By default, today.
        accounts: Only these accounts.
        compare: previous or year.
        as_of: Give the figures as the warehouse had them at this day's end.
        out: A .csv, .xlsx, .parquet or .html file. The rows then go there, and not into the result.
    """
    outcome = Outcome()
    with outcome.collecting():
        options = ReportOptions(
            by=_texts(by),
            period=period,
            first_day=_text(first_day),
            last_day=_text(last_day),
            accounts=_texts(accounts),
            compare=compare,
            as_of=_text(as_of),
        )
        if out is not None:
            outputs.check_path(Path(out))
        with planned(config, to, schema, options) as plan:
            answered = answer(plan, is_for_file=out is not None)
            result = result_without_rows(answered)
            if out is None:
                result["rows"] = list(records_of(answered))
            else:
                outputs.write(answered, Path(out))
            return result
    return failed_result(outcome)


@contextmanager
def planned(config: ConfigSource, to: Destination, schema: str | None, options: ReportOptions) -> Iterator[Plan]:
    """Read the options, and fit them to the warehouse, which stays open meanwhile."""
    question = read_question(options)
    with closing(connect_read_only(config, to, schema)) as database:
        yield Plan(database, question, time.time())


def records_of(answered: Report) -> Iterator[dict[str, Value]]:
    names = [column.name for column in answered.columns]
    return (dict(zip(names, row, strict=True)) for row in answered.rows())


def result_without_rows(answered: Report) -> ReportResult:
    return ReportResult(
        status="behind" if answered.is_partial else "ok",
        by=list(answered.by),
        period=_days(answered.period),
        period_before=_days(answered.period_before) if answered.compare else None,
        as_of=answered.stood_on.isoformat(),
        repeat_options=answered.repeat_options or None,
        notes=[str(note) for note in answered.notes],
        error=None,
        rows=[],
    )


def failed_result(outcome: Outcome) -> ReportResult:
    result = ReportResult(
        status="failed",
        by=[],
        period=None,
        period_before=None,
        as_of=None,
        repeat_options=None,
        notes=[],
        error=outcome.error,
        rows=[],
    )
    if outcome.is_busy:
        result["busy"] = True
    return result


def _days(days: Days) -> dict[str, str]:
    return {"first": days.first.isoformat(), "last": days.last.isoformat()}


def _text(value: str | date | None) -> str | None:
    return None if value is None else str(value)


def _texts(one_or_more: Any) -> list[str]:
    """An empty collection becomes an empty text, which is refused: it must not stand for all accounts."""
    if one_or_more is None:
        return []
    if isinstance(one_or_more, str | int):
        return [str(one_or_more)]
    return [str(value) for value in one_or_more] or [""]
