"""As much of a report's rows as a person can read, with the rest summed so that the table still adds up."""

from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from source_google_ads.commands.report.metrics import RATES, SUMS
from source_google_ads.commands.report.result import Column, Figures, Kind, Report, Row, Value
from source_google_ads.common.problems import counted

# The order in which people are shown the figures.
_FIGURE_ORDER = ("cost", "conversions", "cpa", "conversion_value", "roas", "clicks", "cpc", "impressions", "ctr")
_SUMS = [figure.column.name for figure in SUMS]


@dataclass(frozen=True)
class Line:
    """A row, taken apart."""

    currency: str
    # What it is by, under the columns' names.
    keys: Mapping[str, Value]
    figures: Figures
    # None without `--compare`.
    before: Figures | None


@dataclass
class Rest:
    """The sums of rows that are not shown."""

    count: int = 0
    _sums: dict[str, Any] = field(default_factory=lambda: dict.fromkeys(_SUMS, 0))
    # None once a row has none.
    _sums_before: dict[str, Any] | None = field(default_factory=lambda: dict.fromkeys(_SUMS, 0))

    def add(self, line: Line) -> None:
        self.count += 1
        _add_to(self._sums, line.figures)
        if self._sums_before is None or line.before is None:
            self._sums_before = None
        else:
            _add_to(self._sums_before, line.before)

    def with_lines(self, lines: Iterable[Line]) -> "Rest":
        rest = deepcopy(self)
        for line in lines:
            rest.add(line)
        return rest

    @property
    def figures(self) -> Figures:
        return _with_rates(self._sums)

    @property
    def before(self) -> Figures | None:
        return _with_rates(self._sums_before) if self._sums_before else None

    def __str__(self) -> str:
        return counted(self.count, "other row")


@dataclass
class Excerpt:
    """One currency's first rows, and the rest."""

    lines: list[Line] = field(default_factory=list)
    rest: Rest = field(default_factory=Rest)


class Layout:
    """A report's columns, sorted into what the rows are by and their figures."""

    def __init__(self, report: Report) -> None:
        self._names = [column.name for column in report.columns]
        self._before_names = {column.before_of: column.name for column in report.columns if column.before_of}
        currency_position = self._names.index("currency")
        keys = report.columns[:currency_position]
        figures = [column for column in report.columns[currency_position + 1 :] if not column.before_of]
        order = [*_FIGURE_ORDER, *self._names]
        self._key_names = [column.name for column in keys]
        # The columns that tell people what a row is. Ids are left to the files.
        self.labels = [column for column in keys if column.kind is not Kind.ID]
        if len(report.accounts) == 1:  # the heading names it
            self.labels = [
                column for column in self.labels if not (column.is_context and column.name == "account_name")
            ]
        self.figures = sorted(figures, key=lambda column: order.index(column.name))
        self.is_by_time = any(column.kind is Kind.DATE for column in keys)

    def line(self, row: Row) -> Line:
        values: dict[str, Any] = dict(zip(self._names, row, strict=True))
        before = {name: values[before_name] for name, before_name in self._before_names.items()}
        return Line(
            currency=values["currency"],
            keys={name: values[name] for name in self._key_names},
            figures={column.name: values[column.name] for column in self.figures},
            before=before if before.get("cost") is not None else None,
        )

    def excerpts(self, rows: Iterable[Row], most: int) -> dict[str, Excerpt]:
        """Keep the first rows of each currency, and sum the others as they pass."""
        excerpts: dict[str, Excerpt] = {}
        for line in map(self.line, rows):
            if line.currency not in excerpts:
                excerpts[line.currency] = Excerpt()
            excerpt = excerpts[line.currency]
            if len(excerpt.lines) < most:
                excerpt.lines.append(line)
            else:
                excerpt.rest.add(line)
        return excerpts

    def movers(self, rows: Iterable[Row], currency: str) -> list[Line]:
        """Pick a currency's rows from `Report.movers`, without those whose cost did not move."""
        return [line for line in map(self.line, rows) if line.currency == currency and cost_change(line)]


class Namer:
    """Names rows. Where two things have one name, or a thing has none, its id tells which it is."""

    def __init__(self, columns: Sequence[Column], lines: Iterable[Line]) -> None:
        self._ids_by_name: dict[tuple[Value, ...], set[Value]] = {}
        self._columns = columns
        for line in lines:
            for column in columns:
                self._ids_by_name.setdefault(self._full_name(column, line), set()).add(_id_of(column, line))

    def name(self, column: Column, line: Line) -> str:
        value = line.keys[column.name]
        own_id = _id_of(column, line)
        if value is None or value == "":
            return column.placeholder if own_id is None else str(own_id)
        if len(self._ids_by_name.get(self._full_name(column, line), ())) > 1:
            return f"{value} ({own_id})"
        return str(value)

    def _full_name(self, column: Column, line: Line) -> tuple[Value, ...]:
        """Give a name with all else that the row shows, since two campaigns may each have an ad group of one name."""
        return (column.name, *(line.keys[other.name] for other in self._columns if other.kind is Kind.TEXT))


def cost_change(line: Line) -> Decimal:
    if line.before is None:
        return Decimal(0)
    return Decimal(line.figures["cost"] or 0) - Decimal(line.before["cost"] or 0)


def _id_of(column: Column, line: Line) -> Value:
    return line.keys.get(column.name.removesuffix("_name") + "_id")


def _add_to(sums: dict[str, Any], figures: Figures) -> None:
    for name in sums:
        sums[name] += figures[name] or 0


def _with_rates(sums: Mapping[str, Any]) -> Figures:
    figures = dict(sums)
    for column, dividend, divisor in RATES:
        figures[column.name] = float(sums[dividend]) / float(sums[divisor]) if sums[divisor] else None
    return figures
