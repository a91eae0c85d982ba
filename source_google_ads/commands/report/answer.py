"""Run a plan's queries, and give their results as a `Report`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from functools import cache, partial
from typing import Any

from source_google_ads.commands.report.changes import changes_in
from source_google_ads.commands.report.dimensions import DIMENSIONS, HISTORY
from source_google_ads.commands.report.metrics import BEFORE, FIGURES, RATES, SUMS
from source_google_ads.commands.report.notes import notes_on
from source_google_ads.commands.report.plan import Plan
from source_google_ads.commands.report.query import Query
from source_google_ads.commands.report.question import AsOf
from source_google_ads.commands.report.result import (
    Account,
    Column,
    DailyTotal,
    Days,
    Figures,
    Kind,
    Report,
    Row,
    Total,
)
from source_google_ads.common.days import holds

_MICRO = Decimal("0.000001")
# Each driver has its own idea of a sum's type.
_CONVERTERS: dict[Kind, Callable[[Any], Any]] = {
    Kind.ID: int,
    Kind.TEXT: str,
    Kind.DATE: lambda day: day.date() if isinstance(day, datetime) else day,
    Kind.COUNT: int,
    Kind.NUMBER: float,
    Kind.MONEY: lambda amount: Decimal(amount).quantize(_MICRO),
    Kind.PRICE: float,
    Kind.FRACTION: float,
    Kind.RATIO: float,
}
_NO_TRAFFIC: Figures = {figure.column.name: _CONVERTERS[figure.column.kind](0) for figure in SUMS} | {
    rate.column.name: None for rate in RATES
}


def answer(plan: Plan, is_for_file: bool) -> Report:
    """Without `--compare`, only a file shows the totals of the period before, so only then are its days read."""
    totals_have_before = is_for_file or bool(plan.question.compare)
    query = plan.query()
    as_of = plan.question.as_of
    stood_on = _stood_on(plan)
    return Report(
        by=plan.by,
        columns=query.columns,
        accounts=plan.accounts,
        period=_widest([account.period for account in plan.accounts] or [plan.scope.usual.period]),
        period_before=_widest([account.period_before for account in plan.accounts] or [plan.scope.usual.before]),
        compare=plan.question.compare,
        as_of=stood_on if as_of else None,
        stood_on=stood_on,
        repeat_options=_repeat_options(plan),
        notes=notes_on(plan),
        rows=partial(_rows, plan, query.rows(), query.columns),
        count_rows=cache(partial(_count, plan, query)),
        totals=cache(partial(_totals, plan, totals_have_before)),
        daily_totals=cache(partial(_daily_totals, plan)),
        movers=partial(_movers, plan, query),
        changes=partial(changes_in, plan),
    )


def view_sql(plan: Plan) -> str:
    """Write the report's query to be kept. Its dates are constants, and it takes in the days still to come."""
    query = plan.query()
    if not plan.question.compare and not plan.question.as_of:
        query = replace(query, scope=query.scope.with_days_to_come())
    days = query.scope.widest(is_before=False)
    comment = f"Google Ads by {', '.join(plan.by)}, from {days.first} to {days.last} in each account's own days."
    if not plan.question.period.first:
        comment += "\nThese dates are fixed: they do not move on with the calendar."
    return query.rows(comment)


def _widest(spans: Sequence[Days]) -> Days:
    return Days(min(span.first for span in spans), max(span.last for span in spans))


def _stood_on(plan: Plan) -> date:
    usual = plan.scope.usual
    if plan.question.as_of:
        return plan.question.as_of.day(usual.zone)
    read_times = [account.synced_at.timestamp() for account in plan.accounts if account.synced_at]
    return usual.day_of(min(plan.now, max(read_times, default=plan.now)))


def _repeat_options(plan: Plan) -> str:
    """Write the options that give the same figures for good, if the history has them all."""
    question = plan.question
    if question.as_of:
        return question.options_as_of(plan.by, question.as_of)
    if not plan.accounts or not all(DIMENSIONS[name].needs in ("", *HISTORY.split_by) for name in plan.by):
        return ""
    for account in plan.accounts:
        history = plan.books.progress_of(HISTORY.stream, account.id)
        if not history.read_at or history.read_at != plan.books.progress_of(plan.main_stream, account.id).read_at:
            return ""
        if account.period.last >= plan.scope.calendar(account.id).day_of(history.read_at):
            return ""
        for is_before in plan.sides:
            if plan.coverage.unrecorded(HISTORY.stream, account.id, is_before) != plan.lacking(account.id, is_before):
                return ""
    return question.options_as_of(plan.by, AsOf(datetime.fromtimestamp(plan.now, UTC)))


def _rows(plan: Plan, sql: str, columns: Sequence[Column]) -> Iterator[Row]:
    converters = [_CONVERTERS[column.kind] for column in columns]
    for row in plan.tables.database.rows(sql):
        yield tuple([None if value is None else convert(value) for convert, value in zip(converters, row, strict=True)])


def _records(plan: Plan, query: Query) -> list[dict[str, Any]]:
    names = [column.name for column in query.columns]
    return [dict(zip(names, row, strict=True)) for row in _rows(plan, query.rows(), query.columns)]


def _count(plan: Plan, query: Query) -> int:
    ((count,),) = plan.tables.database.rows(query.count())
    return int(count)


def _movers(plan: Plan, query: Query, most: int) -> list[Row]:
    return list(_rows(plan, query.movers(most), query.columns)) if query.has_before else []


def _figures(record: dict[str, Any] | None, suffix: str = "") -> Figures:
    if record is None:
        return _NO_TRAFFIC
    return {column.name: record[f"{column.name}{suffix}"] for column in FIGURES}


def _accounts_by_currency(plan: Plan) -> dict[str, list[Account]]:
    """Group the accounts, less those of which nothing is known but their id."""
    by_currency: dict[str, list[Account]] = {}
    for account in sorted(plan.accounts, key=lambda account: account.currency):
        if account.id in plan.books.accounts or plan.currencies_in_rows(account.id):
            by_currency.setdefault(account.currency, []).append(account)
    return by_currency


def _totals(plan: Plan, has_before: bool) -> list[Total]:
    records = {record["currency"]: record for record in _records(plan, plan.query_of_totals((), has_before))}
    totals = []
    for currency, accounts in _accounts_by_currency(plan).items():
        record = records.get(currency)
        is_whole_before = has_before and not any(plan.lacking(account.id, is_before=True) for account in accounts)
        totals.append(Total(currency, _figures(record), _figures(record, BEFORE) if is_whole_before else None))
    return totals


def _daily_totals(plan: Plan) -> list[DailyTotal]:
    query = plan.query_of_totals(("day",), has_before=True)
    records = {(record["currency"], record["day"]): record for record in _records(plan, query)}
    totals = []
    for currency, accounts in _accounts_by_currency(plan).items():
        is_whole_before = not any(plan.lacking(account.id, is_before=True) for account in accounts)
        lacking = {account.id: plan.lacking(account.id, is_before=False) for account in accounts}
        period = _widest([account.period for account in accounts])
        for ordinal in range(period.first.toordinal(), period.last.toordinal() + 1):
            day = date.fromordinal(ordinal)
            with_day = [account for account in accounts if account.period.first <= day <= account.period.last]
            record = records.get((currency, day))
            has_traffic = record is not None and _figures(record) != _NO_TRAFFIC
            if has_traffic or any(not holds(lacking[account.id], ordinal) for account in with_day):
                has_before = is_whole_before and any(_has_match(plan, account, day) for account in with_day)
                before = _figures(record, BEFORE) if has_before else None
                totals.append(DailyTotal(currency, day, _figures(record), before))
    return totals


def _has_match(plan: Plan, account: Account, day: date) -> bool:
    """Tell whether the period before has a day that matches this one."""
    if plan.question.compare == "year":
        return (day.month, day.day) != (2, 29)
    return account.period_before.first + timedelta((day - account.period.first).days) <= account.period_before.last
