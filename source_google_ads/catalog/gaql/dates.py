"""Read a query's date filters, in whatever form, as one range of days."""

import re
from collections.abc import Sequence
from datetime import date, timedelta
from typing import NamedTuple

from source_google_ads.catalog.gaql.query import DATE, Condition, unquoted
from source_google_ads.common.periods import Period
from source_google_ads.common.problems import quoted

# The ranges that DURING takes. For these, how many days ago each starts.
_DAYS_BACK = {"TODAY": 0, "YESTERDAY": 1, "LAST_7_DAYS": 7, "LAST_14_DAYS": 14, "LAST_30_DAYS": 30}
# The day that the week starts on, from Monday's 0, and how many weeks back.
_WEEKS = {
    "THIS_WEEK_MON_TODAY": (0, 0),
    "THIS_WEEK_SUN_TODAY": (6, 0),
    "LAST_BUSINESS_WEEK": (0, 1),
    "LAST_WEEK_MON_SUN": (0, 1),
    "LAST_WEEK_SUN_SAT": (6, 1),
}
DURING = (*_DAYS_BACK, *_WEEKS, "THIS_MONTH", "LAST_MONTH")
# The other operators that a date can be filtered with.
_OPERATORS = ("=", "IN", "BETWEEN", ">", ">=", "<", "<=", "!=", "NOT IN", "IS NOT NULL")
# 2026-06-01, 2026-6-1 or 20260601.
_DAY = re.compile(r"(\d{4})(?:-(\d\d?)-(\d\d?)|(\d\d)(\d\d))")


class DateRange(NamedTuple):
    """The first and last day that a query's date filters allow, plus its relative (DURING) ranges."""

    first: date | None = None
    last: date | None = None
    during: tuple[str, ...] = ()
    # IN, NOT IN and != filters. `picks` applies them, since Google refuses a query in which they exclude every day.
    lists: tuple[Condition, ...] = ()

    def picks(self, first: int, last: int) -> bool:
        """Tell whether any day from `first` to `last`, which are ordinals, passes the filters in `lists`."""
        days = {date.fromordinal(day) for day in range(first, last + 1)}
        for condition in self.lists:
            periods = _periods_in(condition)
            listed = {day for day in days if any(period.first <= day <= period.last for period in periods)}
            days = listed if condition.operator == "IN" else days - listed
        return bool(days)

    def start(self, today: date) -> date | None:
        """Give the first day that all the filters allow, as of `today`, or None if they set none."""
        starts = [_start_of(name, today) for name in self.during]
        if self.first:
            starts.append(self.first)
        return max(starts, default=None)


class _Days(NamedTuple):
    """The days that one value in a filter stands for: a day, or a whole week, month, quarter or year."""

    first: date
    last: date


def date_range(conditions: Sequence[Condition]) -> DateRange:
    """Intersect filters on date segments, or raise ValueError.

    >>> date_range([Condition("segments.month", "=", ("'2026-06-01'",)), Condition(DATE, "<", ("20260611",))])[:2]
    (datetime.date(2026, 6, 1), datetime.date(2026, 6, 10))
    """
    firsts = []
    lasts = []
    during = []
    for condition in conditions:
        if condition.operator == "DURING":
            during.append(_known_range(unquoted(condition.values[0]).upper()))
            continue
        first, last = _limits_of(condition)
        if first:
            firsts.append(first)
        if last:
            lasts.append(last)
    first = max(firsts, default=None)
    last = min(lasts, default=None)
    if first and last and first > last:
        raise ValueError(f"its date filter starts on {first}, after it ends on {last}. Swap the dates.")
    lists = tuple(condition for condition in conditions if condition.operator in ("IN", "NOT IN", "!="))
    return DateRange(first=first, last=last, during=tuple(during), lists=lists)


def _limits_of(condition: Condition) -> tuple[date | None, date | None]:
    """Give the first and last day that one filter allows, with None for an open end."""
    if condition.operator not in _OPERATORS:
        raise ValueError(
            f"{condition.field} cannot be filtered with {condition.operator}. Use BETWEEN, or remove the filter."
        )
    periods = _periods_in(condition)
    match condition.operator:
        case "=" | "IN":
            return min(periods).first, max(periods).last
        case "BETWEEN":
            return periods[0].first, periods[1].last
        case ">=":
            return periods[0].first, None
        case ">":
            return periods[0].last + timedelta(days=1), None
        case "<=":
            return None, periods[0].last
        case "<":
            return None, periods[0].first - timedelta(days=1)
    return None, None


def _known_range(name: str) -> str:
    if name not in DURING:
        raise ValueError(
            f"Google has no range {quoted(name)}; it has {', '.join(DURING)}. Give a first day instead, as in "
            f"{DATE} >= '2026-01-01', or remove the filter."
        )
    return name


def _periods_in(condition: Condition) -> list[_Days]:
    return [_period_of(condition.field, unquoted(value)) for value in condition.values]


def _period_of(field: str, text: str) -> _Days:
    """Read a value of a date segment, such as `segments.month`, as the period of that length that holds it."""
    period = Period.DAY if field == DATE else Period(field.partition(".")[2])
    is_bare_year = period is Period.YEAR and len(text) == 4
    day = _parse_day(f"{text}-01-01" if is_bare_year else text)
    if day is None:
        raise ValueError(f"{quoted(text)} is not a date. Write it as 'YYYY-MM-DD', or remove the filter on {field}.")
    return _Days(date.fromordinal(period.start(day.toordinal())), date.fromordinal(period.end(day.toordinal())))


def _parse_day(text: str) -> date | None:
    match = _DAY.fullmatch(text)
    if not match:
        return None
    year, month, day = (int(part) for part in match.groups() if part)
    try:
        # Keep clear of the years 1 and 9999, where adding or subtracting days overflows.
        return date(min(max(year, 1900), 9000), month, day)
    except ValueError:
        return None


def _start_of(name: str, today: date) -> date:
    """Give the first day of one of the ranges in `DURING`."""
    if name in _WEEKS:
        first_weekday, weeks_back = _WEEKS[name]
        days_into_week = (today.weekday() - first_weekday) % 7
        return today - timedelta(days=days_into_week, weeks=weeks_back)
    if name in _DAYS_BACK:
        return today - timedelta(days=_DAYS_BACK[name])
    first_of_month = today.replace(day=1)
    if name == "THIS_MONTH":
        return first_of_month
    return (first_of_month - timedelta(days=1)).replace(day=1)
