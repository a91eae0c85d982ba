"""The period of a report as it was asked for, and the days that it means in an account."""

import re
from calendar import monthrange
from dataclasses import dataclass
from datetime import date, timedelta

from source_google_ads.commands.report.result import Days
from source_google_ads.common.problems import did_you_mean, quoted
from source_google_ads.config import values

_NAMES = ("last-7-days", "last-30-days", "this-month", "last-month")
_MONTH = re.compile(r"(\d{4})[-/.](\d\d?)")
_LAST_DAYS = re.compile(r"last-?([1-9]\d{0,3})-?days?")
# No day outside these is taken, so that the days before and after a period are always dates.
_EARLIEST = date(1900, 1, 1)
LATEST = date(2999, 12, 31)


@dataclass(frozen=True)
class Period:
    """A period that may count from an account's today. Exactly one of `last_days`, `months_ago` and `first` is set."""

    last_days: int | None = None
    months_ago: int | None = None
    first: date | None = None
    last: date = LATEST
    is_month: bool = False

    def days(self, today: date) -> Days:
        """Give the days that were asked for, of which some may be still to come."""
        if self.last_days:
            return Days(today - timedelta(self.last_days), today - timedelta(1))
        if self.first:
            return Days(self.first, self.last)
        return month_around(today) if self.months_ago == 0 else _month_before(today)

    def before(self, days: Days, compare: str | None) -> Days:
        """Give the days that those of this period are compared with.

        >>> february = Days(date(2025, 2, 1), date(2025, 2, 28))
        >>> [str(read_period("2025-02").before(february, compare).last) for compare in ("previous", "year")]
        ['2025-01-31', '2024-02-29']
        """
        if compare == "year":
            first = _year_before(days.first)
            is_whole_month = self.is_month and days == month_around(days.first)
            return month_around(first) if is_whole_month else Days(first, _year_before(days.last))
        if self.is_month:
            return _month_before(days.first)
        last = days.first - timedelta(1)
        return Days(last - (days.last - days.first), last)


DEFAULT_PERIOD = Period(last_days=30)


def read_period(text: str) -> Period:
    """Read `--period`, in any letter case and with any separator.

    >>> read_period("LAST_7_DAYS").last_days, str(read_period("2026/2").last)
    (7, '2026-02-28')
    """
    name = values.selector(text).replace("_", "-")
    name = re.sub("[\u2010-\u2015\u2212]", "-", name)
    if match := _LAST_DAYS.fullmatch(name):
        return Period(last_days=int(match[1]))
    if name in ("this-month", "last-month"):
        return Period(months_ago=0 if name == "this-month" else 1, is_month=True)
    match = _MONTH.fullmatch(name)
    if match and 1 <= int(match[2]) <= 12:
        first, last = month_around(read_day(f"{match[1]}-{match[2]}-1"))
        return Period(first=first, last=last, is_month=True)
    raise ValueError(
        f"{quoted(text)} is not a period.{did_you_mean(name, _NAMES)} Write {', '.join(_NAMES)} or a month such as "
        "2026-11. For other days, use --from and --until."
    )


def read_day(text: str) -> date:
    day = values.day(text)
    if not _EARLIEST <= day <= LATEST:
        raise ValueError(f"{quoted(text)} is not in the years {_EARLIEST.year} to {LATEST.year}. Check its year.")
    return day


def month_around(day: date) -> Days:
    return Days(day.replace(day=1), day.replace(day=monthrange(day.year, day.month)[1]))


def _month_before(day: date) -> Days:
    return month_around(day.replace(day=1) - timedelta(1))


def _year_before(day: date) -> date:
    if (day.month, day.day) == (2, 29):
        return date(day.year - 1, 2, 28)
    return day.replace(year=day.year - 1)
