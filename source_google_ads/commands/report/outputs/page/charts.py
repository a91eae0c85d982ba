"""The geometry of a daily chart. Every position is a percentage, so the chart takes any width and its text none."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import groupby

from source_google_ads.commands.report.outputs.wording import SYMBOLS, day_count, day_text, figure_text, with_currency
from source_google_ads.commands.report.result import Column, DailyTotal, Days, Figures, Kind

# With more days, bars would be too thin on a phone. They become an area, under lines of a week's average.
_MOST_BARS = 62
_WEEK = 7
_BAR_SHARE = 0.7
_WIDEST_BAR = 8.0
_MOST_STEPS = 4
_MOST_DAY_LABELS = 5
_MOST_MONTH_LABELS = 6


@dataclass(frozen=True)
class Tick:
    position: float
    text: str


@dataclass(frozen=True)
class Band:
    """A stretch of the horizontal axis, and what to say of it."""

    x: float
    width: float
    text: str


@dataclass(frozen=True)
class Chart:
    """One figure by day. Its paths are in a square of 100, and are empty where there is nothing to draw."""

    column: Column
    # For a reader who cannot see it.
    description: str
    bars: str
    line: str
    area: str
    line_before: str
    levels: Sequence[Tick]
    dates: Sequence[Tick]
    # Days without figures, which must not look like days without traffic.
    gaps: Sequence[Band]
    tooltips: Sequence[Band]


def daily_chart(column: Column, totals: Sequence[DailyTotal], period: Days, currency: str) -> Chart:
    """Draw a figure over every day of the period, on an axis that includes 0."""
    by_day = {total.day: total for total in totals}
    days = [period.first + timedelta(number) for number in range(day_count(period))]
    values = [_value(by_day[day].figures, column) if day in by_day else None for day in days]
    values_before = [_value(by_day[day].before, column) if day in by_day else None for day in days]
    levels = axis_levels([value for value in values + values_before if value is not None], column.kind is Kind.COUNT)
    plot = _Plot(len(days), low=levels[0], high=levels[-1])
    has_bars = len(days) <= _MOST_BARS

    tooltips = []
    if has_bars:
        for total in totals:
            tooltips.append(plot.band((total.day - period.first).days, 1, _tooltip(column, total)))
    return Chart(
        column=column,
        description=_description(column, totals, currency),
        bars=plot.bars(values) if has_bars else "",
        line="" if has_bars else plot.line(_weekly_averages(values)),
        area="" if has_bars else plot.area(values),
        line_before=plot.line(values_before if has_bars else _weekly_averages(values_before)),
        levels=[Tick(plot.y(level), _level_text(level, levels, column, currency)) for level in levels],
        dates=[Tick(plot.x(index), text) for index, text in _date_labels(days)],
        gaps=[plot.band(run[0], len(run), "No figures") for run in _runs([value is None for value in values])],
        tooltips=tooltips,
    )


def axis_levels(values: Sequence[float], is_whole: bool) -> list[float]:
    """Choose round, evenly spaced levels that include 0 and cover the values.

    >>> axis_levels([130.0, 870.0], is_whole=False), axis_levels([-3.0, 1.0], is_whole=True)
    ([0.0, 250.0, 500.0, 750.0, 1000.0], [-3.0, -2.0, -1.0, 0.0, 1.0])
    """
    low = min([0.0, *values])
    high = max([0.0, *values])
    if low == high:
        return [0.0, 1.0]
    least_step = max((high - low) / _MOST_STEPS, 1 if is_whole else 0.01)
    power = 10.0 ** math.floor(math.log10(least_step))
    factors = (1, 2, 2.5, 5, 10) if power >= 10 else (1, 2, 5, 10)
    step = next(factor * power for factor in factors if factor * power >= least_step)
    return [number * step for number in range(math.floor(low / step), math.ceil(high / step) + 1)]


class _Plot:
    """Turns a day's index and a value into a place."""

    def __init__(self, day_count: int, low: float, high: float) -> None:
        self._day_width = 100 / day_count
        self._low = low
        self._high = high

    def x(self, index: float) -> float:
        return round((index + 0.5) * self._day_width, 2)

    def y(self, value: float) -> float:
        return round(100 * (self._high - value) / (self._high - self._low), 2)

    def band(self, index: int, day_count: int, text: str) -> Band:
        return Band(self.x(index - 0.5), round(day_count * self._day_width, 2), text)

    def bars(self, values: Sequence[float | None]) -> str:
        half = min(_BAR_SHARE, _WIDEST_BAR / self._day_width) / 2
        bars = []
        for index, value in enumerate(values):
            if value:
                bars.append(f"M{self.x(index - half)} {self.y(0)}V{self.y(value)}H{self.x(index + half)}V{self.y(0)}Z")
        return "".join(bars)

    def line(self, values: Sequence[float | None]) -> str:
        return "".join("M" + "L".join(f"{x} {y}" for x, y in points) for points in self._stretches(values))

    def area(self, values: Sequence[float | None]) -> str:
        shapes = []
        for points in self._stretches(values):
            outline = "".join(f"L{x} {y}" for x, y in points)
            shapes.append(f"M{points[0][0]} {self.y(0)}{outline}V{self.y(0)}Z")
        return "".join(shapes)

    def _stretches(self, values: Sequence[float | None]) -> list[list[tuple[float, float]]]:
        """Give the points of each run of known values. A line never bridges a gap, and a lone day is a short dash."""
        stretches = []
        for run in _runs([value is not None for value in values]):
            heights = [self.y(values[index] or 0) for index in run]
            if len(run) == 1:
                stretches.append([(self.x(run[0] - 0.4), heights[0]), (self.x(run[0] + 0.4), heights[0])])
            else:
                stretches.append([(self.x(index), height) for index, height in zip(run, heights, strict=True)])
        return stretches


def _weekly_averages(values: Sequence[float | None]) -> list[float | None]:
    """Average the 7 days around each day, where all are known.

    >>> _weekly_averages([1, 2, 3, 4, 5, 6, 7, None])
    [None, None, None, 4.0, None, None, None, None]
    """
    averages: list[float | None] = []
    for index in range(len(values)):
        around = values[max(index - _WEEK // 2, 0) : index + _WEEK // 2 + 1]
        known = [value for value in around if value is not None]
        averages.append(sum(known) / _WEEK if len(known) == _WEEK else None)
    return averages


def _runs(flags: Sequence[bool]) -> list[list[int]]:
    """List the indexes of each run of true flags."""
    return [list(run) for flag, run in groupby(range(len(flags)), flags.__getitem__) if flag]


def _value(figures: Figures | None, column: Column) -> float | None:
    value = figures[column.name] if figures else None
    return None if value is None else float(value)


def _level_text(level: float, levels: Sequence[float], column: Column, currency: str) -> str:
    """Write a level in full or, on a long axis, in thousands or more. Nothing is rounded away."""
    text = f"{level:,.0f}"
    if levels[1] - levels[0] < 1 and level:
        text = f"{level:,.2f}"
    for size, letter in ((1e3, "k"), (1e6, "M"), (1e9, "B")):
        if level and max(levels[-1], -levels[0]) >= max(size, 1e4):
            text = f"{level / size:,g}{letter}"
    if column.kind is Kind.MONEY and currency in SYMBOLS:
        return with_currency(text, currency)
    return text


def _date_labels(days: Sequence[date]) -> list[tuple[int, str]]:
    """Label a few days that are evenly apart: whole weeks if there are enough, or else the first days of months."""
    month_starts = [index for index, day in enumerate(days) if day.day == 1]
    if len(month_starts) > 3:
        every = math.ceil(len(month_starts) / _MOST_MONTH_LABELS)
        form = "%b" if days[0].year == days[-1].year else "%b \N{RIGHT SINGLE QUOTATION MARK}%y"
        return [(index, days[index].strftime(form)) for index in month_starts[::every]]
    every = math.ceil(len(days) / _MOST_DAY_LABELS)
    if every > 3:
        every = 7 * math.ceil(every / 7)
    return [(index, f"{days[index].day} {days[index]:%b}") for index in range(0, len(days), every)]


def _tooltip(column: Column, total: DailyTotal) -> str:
    text = (
        f"{total.day:%a} {day_text(total.day)}: {figure_text(total.figures[column.name], column.kind, total.currency)}"
    )
    if total.before:
        text += f" (before: {figure_text(total.before[column.name], column.kind, total.currency)})"
    return text


def _description(column: Column, totals: Sequence[DailyTotal], currency: str) -> str:
    ranked = sorted(totals, key=lambda total: total.figures[column.name] or 0)
    highest, lowest = (
        f"{figure_text(total.figures[column.name], column.kind, currency)} on {day_text(total.day)}"
        for total in (ranked[-1], ranked[0])
    )
    return f"{column.label} by day. Highest: {highest}. Lowest: {lowest}."
