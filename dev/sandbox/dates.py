"""Calendar rules: date literals, DURING, and the periods of the core date segments."""

import calendar
import re
from collections.abc import Callable
from datetime import date, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from dev.sandbox.errors import query_error

DAY = timedelta(days=1)
CORE = ("segments.date", "segments.week", "segments.month", "segments.quarter", "segments.year")

_LITERAL = re.compile(r"\d{8}|\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d(\.\d{1,6})?([-+]\d\d:\d\d)?)?")
_WEEKDAYS = ("MONDAY", "TUESDAY", "WEDNESDAY", "THURSDAY", "FRIDAY", "SATURDAY", "SUNDAY")
_MONTHS = (
    *("JANUARY", "FEBRUARY", "MARCH", "APRIL", "MAY", "JUNE"),
    *("JULY", "AUGUST", "SEPTEMBER", "OCTOBER", "NOVEMBER", "DECEMBER"),
)

SEGMENTS: dict[str, Callable[[date], Any]] = {
    "segments.date": date.isoformat,
    "segments.week": lambda day: period("segments.week", day)[0].isoformat(),
    "segments.month": lambda day: period("segments.month", day)[0].isoformat(),
    "segments.quarter": lambda day: period("segments.quarter", day)[0].isoformat(),
    "segments.year": lambda day: day.year,
    "segments.day_of_week": lambda day: _WEEKDAYS[day.weekday()],
    "segments.month_of_year": lambda day: _MONTHS[day.month - 1],
}


def add_months(day: date, months: int) -> date:
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    return date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))


def between(first: date, last: date) -> list[date]:
    return [date.fromordinal(n) for n in range(first.toordinal(), last.toordinal() + 1)]


def period(segment: str, day: date) -> tuple[date, date]:
    """The first and last day of the week, month, quarter or year that holds `day`."""
    if segment == "segments.date":
        return day, day
    if segment == "segments.week":
        monday = day - day.weekday() * DAY
        return monday, monday + 6 * DAY
    months = {"segments.month": 1, "segments.quarter": 3, "segments.year": 12}[segment]
    first = date(day.year, day.month - (day.month - 1) % months, 1)
    return first, add_months(first, months) - DAY


def during(name: str, today: date) -> tuple[date, date]:
    monday, sunday = today - today.weekday() * DAY, today - today.isoweekday() % 7 * DAY
    ranges = {
        "TODAY": (today, today),
        "YESTERDAY": (today - DAY, today - DAY),
        **{f"LAST_{n}_DAYS": (today - n * DAY, today - DAY) for n in (7, 14, 30)},
        "THIS_MONTH": (today.replace(day=1), today),
        "LAST_MONTH": period("segments.month", today.replace(day=1) - DAY),
        "LAST_BUSINESS_WEEK": (monday - 7 * DAY, monday - 3 * DAY),
        "THIS_WEEK_SUN_TODAY": (sunday, today),
        "THIS_WEEK_MON_TODAY": (monday, today),
        "LAST_WEEK_SUN_SAT": (sunday - 7 * DAY, sunday - DAY),
        "LAST_WEEK_MON_SUN": (monday - 7 * DAY, monday - DAY),
    }
    if name.upper() not in ranges:
        raise query_error("INVALID_VALUE_WITH_DURING_OPERATOR", f"Invalid date literal for DURING: {name}.")
    return ranges[name.upper()]


def wall_time(text: str, zone: ZoneInfo) -> datetime:
    """A date or time literal as the account's wall clock shows it."""
    try:
        if not _LITERAL.fullmatch(text):
            raise ValueError(text)
        moment = datetime.fromisoformat(text)
        return moment.astimezone(zone).replace(tzinfo=None) if moment.tzinfo else moment
    except (ValueError, OverflowError):
        raise query_error("INVALID_DATE_FORMAT", f"Invalid date: '{text}'. Use 'YYYY-MM-DD'.") from None
