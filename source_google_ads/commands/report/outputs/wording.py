"""How figures, changes and days are written for people."""

import math
import re
from calendar import monthrange
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from decimal import ROUND_HALF_UP, Decimal

from source_google_ads.commands.report.result import Column, Days, Figures, Kind, Report

Number = int | float | Decimal
# Shown for a rate that would divide by 0.
NO_FIGURE = "\N{EN DASH}"

# Any other currency is written as its code.
SYMBOLS = {
    "AUD": "A$",
    "BRL": "R$",
    "CAD": "CA$",
    "EUR": "€",
    "GBP": "£",
    "HKD": "HK$",
    "INR": "₹",
    "JPY": "¥",
    "KRW": "₩",
    "MXN": "MX$",
    "NZD": "NZ$",
    "TWD": "NT$",
    "USD": "$",
}
# ISO 4217's, where they are not 2.
_DECIMALS = {
    **dict.fromkeys(("CLP", "ISK", "JPY", "KRW", "PYG", "UGX", "VND", "XAF", "XOF"), 0),
    **dict.fromkeys(("BHD", "IQD", "JOD", "KWD", "LYD", "OMR", "TND"), 3),
}
# A smaller change is shown, but is called neither better nor worse.
_LEAST_JUDGED_CHANGE = 0.01
# As February and March are.
_MOST_DAYS_APART = 3
_LINE_BREAKS = re.compile("[\t\n\v\f\r\x85\u2028\u2029]+")
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f]")
_DIRECTION_OVERRIDES = re.compile("[\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    r"""Make a stranger's text one line that can neither steer a terminal nor reverse the text after it.

    >>> printable("a\r\nb\x1b[2J\u202ec")
    'a b�[2Jc'
    """
    text = _LINE_BREAKS.sub(" ", text)
    text = _DIRECTION_OVERRIDES.sub("", text)
    return _CONTROLS.sub("\N{REPLACEMENT CHARACTER}", text)


def number_text(value: Number | None, kind: Kind, currency: str) -> str:
    """Write a figure without its currency.

    >>> number_text(Decimal("1234.565"), Kind.MONEY, "EUR"), number_text(0.0512, Kind.FRACTION, "EUR")
    ('1,234.57', '5.12%')
    """
    if value is None:
        return NO_FIGURE
    if kind is Kind.COUNT:
        return f"{value:,}"
    if kind is Kind.FRACTION:
        return f"{value:,.2%}"
    if kind in (Kind.MONEY, Kind.PRICE):
        return _rounded(value, _DECIMALS.get(currency, 2))
    return _rounded(value, 2)


def figure_text(value: Number | None, kind: Kind, currency: str) -> str:
    """Write a figure that stands alone: with its currency, and whole conversions without decimals.

    >>> figure_text(-1234.5, Kind.PRICE, "USD"), figure_text(1234.5, Kind.PRICE, "JPY")
    ('-$1,234.50', '¥1,235')
    """
    text = number_text(value, kind, currency)
    if kind is Kind.NUMBER:
        return text.removesuffix(".00")
    if value is not None and kind in (Kind.MONEY, Kind.PRICE):
        return with_currency(text, currency)
    return text


def with_currency(amount: str, currency: str) -> str:
    sign = amount[0] if amount[0] in "+-" else ""
    symbol = SYMBOLS.get(currency, f"{currency}\N{NO-BREAK SPACE}")
    return f"{sign}{symbol}{amount.removeprefix(sign)}"


def _rounded(value: Number, places: int) -> str:
    """Round a half up, as an invoice does."""
    scaled = Decimal(str(value)).scaleb(places).to_integral_value(ROUND_HALF_UP)
    return f"{scaled.scaleb(-places):z,.{places}f}"


@dataclass(frozen=True)
class Trend:
    """How a figure differs from the one before."""

    # "up", "down" or "flat".
    direction: str
    # Such as "12.3%". Empty if it is flat, or if the figure was 0, of which there is no percentage.
    size: str
    # "better", "worse", or "" if the change is neither.
    verdict: str

    def __str__(self) -> str:
        if self.direction == "flat":
            return "0.0%"
        if not self.size:
            return "from 0"
        return ("+" if self.direction == "up" else "-") + self.size


def judged_columns(report: Report) -> list[Column]:
    """List the figures whose change may be called better or worse.

    A part is not judged against a whole: neither incomplete figures, nor the sums of a month that is not over.
    """
    if report.is_partial:
        return []
    if abs(day_count(report.period) - day_count(report.period_before)) > _MOST_DAYS_APART:
        return [column for column in report.columns if column.kind in (Kind.PRICE, Kind.FRACTION, Kind.RATIO)]
    return list(report.columns)


def trend_of(column: Column, figures: Figures, before: Figures | None, may_judge: bool) -> Trend | None:
    """Compare a figure with the one before, if both are known."""
    new = figures[column.name]
    old = before[column.name] if before else None
    if new is None or old is None:
        return None
    share = abs(float(new) / float(old) - 1) if old else math.inf
    size = f"{share:,.1%}" if old else ""
    if new == old or size == "0.0%":
        return Trend("flat", size="", verdict="")
    is_up = new > old
    verdict = ""
    if may_judge and column.is_more_better is not None and round(share, 3) >= _LEAST_JUDGED_CHANGE:
        verdict = "better" if is_up == column.is_more_better else "worse"
    return Trend("up" if is_up else "down", size, verdict)


def day_count(days: Days) -> int:
    return (days.last - days.first).days + 1


def day_text(day: date) -> str:
    return f"{day.day} {day:%B} {day.year}"


def days_text(days: Days) -> str:
    """Write a period as briefly as is clear.

    >>> days_text(Days(date(2026, 11, 1), date(2026, 11, 30))), days_text(Days(date(2026, 11, 2), date(2026, 12, 1)))
    ('November 2026', '2 November to 1 December 2026')
    """
    first, last = days
    if first == last:
        return day_text(first)
    if first.year != last.year:
        return f"{day_text(first)} to {day_text(last)}"
    if first.month != last.month:
        return f"{first.day} {first:%B} to {day_text(last)}"
    if first.day == 1 and last.day == monthrange(last.year, last.month)[1]:
        return f"{first:%B} {first.year}"
    return f"{first.day} to {day_text(last)}"


def by_text(by: Sequence[str]) -> str:
    """Name the dimensions.

    >>> by_text(["ad_group", "device", "day"])
    'ad group, device and day'
    """
    *others, last = (name.replace("_", " ") for name in by)
    return f"{', '.join(others)} and {last}" if others else last
