"""Read a query's date filters, in whatever form, as one range of days."""

import re
from collections.abc import Sequence
from datetime import date, timedelta
from typing import NamedTuple

from source_google_ads.catalog.gaql.query import DATE, Condition, unquoted
from source_google_ads.common.periods import Period
from source_google_ads.common.problems import quoted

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
_DAY = re.compile(r"(\d{4})(?:-(\d\d?)-(\d\d?)|(\d\d)(\d\d))")


class DateRange(NamedTuple):
    """The first and last day that a query's date filters allow, plus its relative (DURING) ranges."""

    first: date | None = None
    last: date | None = None
    during: tuple[str, ...] = ()
    # IN, NOT IN and != filters. `picks` applies them, since Google refuses a query in which they exclude every day.
    lists: tuple[Condition, ...] = ()

    def picks(self, first: int, last: int) -> bool:
        """Tell whether any of these days passes the filters in `lists`."""
        days = set(map(date.fromordinal, range(first, last + 1)))
        for each in self.lists:
            bounds = [_bounds(each.field, unquoted(value)) for value in each.values]
            days = {day for day in days if any(low <= day <= high for low, high in bounds) == (each.operator == "IN")}
        return bool(days)

    def start(self, today: date) -> date | None:
        starts = [*(_start_of(name, today) for name in self.during), *filter(None, [self.first])]
        return max(starts, default=None)


def date_range(conditions: Sequence[Condition]) -> DateRange:
    """Intersect filters on date segments, or raise ValueError.

    >>> date_range([Condition("segments.month", "=", ("'2026-06-01'",)), Condition(DATE, "<", ("20260611",))])[:2]
    (datetime.date(2026, 6, 1), datetime.date(2026, 6, 10))
    """
    firsts, lasts, during = [], [], []
    for condition in conditions:
        operator = condition.operator
        if operator == "DURING":
            during.append(_known_range(unquoted(condition.values[0]).upper()))
        elif operator not in ("=", "IN", "BETWEEN", ">", ">=", "<", "<=", "!=", "NOT IN", "IS NOT NULL"):
            raise ValueError(
                f"{condition.field} cannot be filtered with {operator}. Use BETWEEN, or remove the filter."
            )
        elif bounds := [_bounds(condition.field, unquoted(value)) for value in condition.values]:
            if operator in ("=", "IN", "BETWEEN"):
                ordered = bounds if operator == "BETWEEN" else sorted(bounds)
                firsts.append(ordered[0][0])
                lasts.append(ordered[-1][1])
            elif operator in (">", ">="):
                firsts.append(bounds[0][0] if operator == ">=" else bounds[0][1] + timedelta(1))
            elif operator in ("<", "<="):
                lasts.append(bounds[0][1] if operator == "<=" else bounds[0][0] - timedelta(1))
    lists = tuple(each for each in conditions if each.operator in ("IN", "NOT IN", "!="))
    found = DateRange(max(firsts, default=None), min(lasts, default=None), tuple(during), lists)
    if found.first and found.last and found.first > found.last:
        raise ValueError(f"its date filter starts on {found.first}, after it ends on {found.last}. Swap the dates.")
    return found


def _known_range(name: str) -> str:
    if name not in DURING:
        raise ValueError(
            f"Google has no range {quoted(name)}; it has {', '.join(DURING)}. Give a first day instead, as in "
            f"{DATE} >= '2026-01-01', or remove the filter."
        )
    return name


def _bounds(field: str, text: str) -> tuple[date, date]:
    period = Period.DAY if field == DATE else Period(field.partition(".")[2])
    match = _DAY.fullmatch(f"{text}-01-01" if period is Period.YEAR and len(text) == 4 else text)
    try:
        year, month, day_of_month = (int(part) for part in (match.groups() if match else ()) if part)
        day = date(min(max(year, 1900), 9000), month, day_of_month).toordinal()
    except ValueError:
        said = f"{quoted(text)} is not a date. Write it as 'YYYY-MM-DD', or remove the filter on {field}."
        raise ValueError(said) from None
    return date.fromordinal(period.start(day)), date.fromordinal(period.end(day))


def _start_of(name: str, today: date) -> date:
    if name in _WEEKS:
        weekday, weeks = _WEEKS[name]
        return today - timedelta((today.weekday() - weekday) % 7 + 7 * weeks)
    if name in _DAYS_BACK:
        return today - timedelta(_DAYS_BACK[name])
    return (today if name == "THIS_MONTH" else today.replace(day=1) - timedelta(1)).replace(day=1)
