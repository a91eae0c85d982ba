"""Print a report. Names are strangers' text, so they reach rich only as `Text`, and without control characters."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import click
from rich import box
from rich.console import Console, Group
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from source_google_ads.cli.common import warn
from source_google_ads.commands.report.outputs.excerpt import Excerpt, Layout, Line, Namer, Rest, cost_change
from source_google_ads.commands.report.outputs.wording import (
    NO_FIGURE,
    by_text,
    judged_columns,
    number_text,
    printable,
    trend_of,
)
from source_google_ads.commands.report.result import Column, Days, Figures, Kind, Report, Total

# Of each currency. The others are summed in one row.
_MOST_ROWS = 1000
_MOST_RANKED_ROWS_ON_SCREEN = 50
_MOST_MOVERS = 5
# A narrow terminal loses these figures, in this order.
_LESSER_FIGURES = ("impressions", "ctr", "conversion_value", "cpc")
_GREATER_FIGURES = ("clicks", "roas", "cpa", "conversions")
_SHORT_LABELS = {"impressions": "Impr.", "conversions": "Conv.", "conversion_value": "Conv. value"}
# A name is wrapped to this width before a figure is dropped for it.
_NARROWEST_NAME = 22
_GAP = 2
_UNLIMITED_WIDTH = 100_000
_STYLES = {"better": "green", "worse": "red"}


@dataclass(frozen=True)
class _Cells:
    """A column as it is printed."""

    # That of the report's column which it shows.
    name: str
    heading: str
    cells: Sequence[Text]
    total: Text
    is_label: bool = False

    @property
    def width(self) -> int:
        return max(len(self.heading), self.total.cell_len, *(cell.cell_len for cell in self.cells))

    @property
    def least_width(self) -> int:
        return min(self.width, _NARROWEST_NAME) if self.is_label else self.width


class _Table(NamedTuple):
    """A table before it is fitted to the width."""

    heading: str
    columns: list[_Cells]
    has_total: bool = False


def print_report(report: Report) -> None:
    """Print a table for each currency, and then the notes."""
    _Display(report).print_tables()
    _print_notes(report)


def print_written(report: Report, path: Path) -> None:
    click.echo(printable(f"Wrote {path}: {_title(report)}."))
    _print_notes(report)


def _title(report: Report) -> str:
    title = f"Google Ads by {by_text(report.by)}, {_days_text(report.period)}"
    if report.compare:
        title += f", against {_days_text(report.period_before)}"
    if report.as_of:
        title += f", as it stood on {report.as_of}"
    return title


def _days_text(days: Days) -> str:
    return str(days.first) if days.first == days.last else f"{days.first} to {days.last}"


def _print_notes(report: Report) -> None:
    """Warnings come last, so that they stay on screen, and on standard error, which cron mails."""
    for note in report.notes:
        if not note.is_warning:
            click.echo(f"Note: {printable(str(note))}")
    for note in report.notes:
        if note.is_warning:
            warn(printable(str(note)))


class _Display:
    """A report's tables on standard output."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self._layout = Layout(report)
        self._judged = judged_columns(report)
        self._console = Console(markup=False, emoji=False, highlight=False)
        if not self._console.is_terminal and "COLUMNS" not in os.environ:
            self._console.width = _UNLIMITED_WIDTH  # a pipe gets each row whole, on one line
        self._left_out: dict[str, None] = {}

    def print_tables(self) -> None:
        report = self._report
        is_ranked_on_screen = self._console.is_terminal and not self._layout.is_by_time
        most = _MOST_RANKED_ROWS_ON_SCREEN if is_ranked_on_screen else _MOST_ROWS
        excerpts = self._layout.excerpts(report.rows(), most)

        self._say(_title(report), "bold")
        if len(report.accounts) == 1:
            self._say(f"{report.accounts[0].name} ({report.accounts[0].id})".strip())
        if any(account.period != report.period for account in report.accounts):
            self._say("Days are each account's own, so the period is later in some.")
        if report.is_partial:
            self._say("INCOMPLETE: these figures are only a part. See the warnings.", "bold red")
        if not excerpts:
            self._say("There are no figures for this period.")
            return
        self._print_currencies(excerpts)
        if self._left_out:
            self._say(f"Left out to fit: {', '.join(self._left_out)}. Widen the terminal, or use --out.", "dim")
        if any(excerpt.rest.count for excerpt in excerpts.values()):
            self._say(f"Rows after the first {most:,} are summed in one. A .csv file from --out has them all.", "dim")

    def _print_currencies(self, excerpts: dict[str, Excerpt]) -> None:
        report = self._report
        totals = {total.currency: total for total in report.totals()}
        mover_rows = report.movers(_MOST_MOVERS) if report.compare else []
        tables = []
        for currency, excerpt in excerpts.items():
            movers = self._layout.movers(mover_rows, currency)
            namer = Namer(self._layout.labels, [*excerpt.lines, *movers])
            has_several = len(excerpt.lines) > 1
            tables.append(_Table(f"Money in {currency}", self._rows(excerpt, totals[currency], namer), has_several))
            if report.compare and totals[currency].before:
                tables.append(_Table(f"Totals in {currency}", self._totals(totals[currency])))
            if movers and has_several:
                tables.append(_Table(f"Moved most, by cost in {currency}", self._movers(movers, namer)))
        # First find what any table must leave out, so that all show the same figures.
        for table in tables:
            self._that_fit(table.columns)
        for table in tables:
            self._print_table(*table)
        self._console.print()

    def _rows(self, excerpt: Excerpt, total: Total, namer: Namer) -> list[_Cells]:
        lines: list[Line | Rest] = list(excerpt.lines)
        if excerpt.rest.count:
            lines.append(excerpt.rest)
        columns = self._labels(excerpt.lines, namer, rest=str(excerpt.rest) if excerpt.rest.count else None)
        for column in self._layout.figures:
            heading = _SHORT_LABELS.get(column.name, column.label)
            values = [_number(column, line.figures, total.currency) for line in lines]
            columns.append(_Cells(column.name, heading, values, _number(column, total.figures, total.currency)))
            if self._report.compare:
                trends = [self._trend(column, line.figures, line.before) for line in lines]
                columns.append(_Cells(column.name, "Change", trends, self._trend(column, total.figures, total.before)))
        return columns

    def _labels(self, lines: Sequence[Line], namer: Namer, rest: str | None = None) -> list[_Cells]:
        """Make the columns that name the rows. The first that is sure to be shown also names the sums."""
        main = next(column for column in self._layout.labels if not column.is_context)
        columns = []
        for column in self._layout.labels:
            names = [Text(printable(namer.name(column, line))) for line in lines]
            if rest:
                names.append(Text(rest if column is main else "", "italic"))
            total = Text("Total" if column is main else "")
            columns.append(_Cells(column.name, column.label, names, total, is_label=True))
        return columns

    def _totals(self, total: Total) -> list[_Cells]:
        figures = self._layout.figures
        trends = [trend_of(column, total.figures, total.before, column in self._judged) for column in figures]
        verdicts = [trend.verdict if trend else "" for trend in trends]
        return [
            _Cells("", "Figure", [Text(column.label) for column in figures], Text(), is_label=True),
            _Cells("", "Now", [_number(column, total.figures, total.currency) for column in figures], Text()),
            _Cells("", "Before", [_number(column, total.before, total.currency) for column in figures], Text()),
            _Cells("", "Change", [self._trend(column, total.figures, total.before) for column in figures], Text()),
            _Cells("", "", [Text(verdict, _STYLES.get(verdict, "")) for verdict in verdicts], Text()),
        ]

    def _movers(self, movers: Sequence[Line], namer: Namer) -> list[_Cells]:
        cost = next(column for column in self._layout.figures if column.name == "cost")
        differences = []
        for line in movers:
            sign = "+" if cost_change(line) > 0 else ""
            differences.append(Text(sign + number_text(cost_change(line), Kind.MONEY, line.currency)))
        return [
            *self._labels(movers, namer),
            _Cells("", "Now", [_number(cost, line.figures, line.currency) for line in movers], Text()),
            _Cells("", "Before", [_number(cost, line.before, line.currency) for line in movers], Text()),
            _Cells("", "Difference", differences, Text()),
            _Cells("", "Change", [self._trend(cost, line.figures, line.before) for line in movers], Text()),
        ]

    def _trend(self, column: Column, figures: Figures, before: Figures | None) -> Text:
        trend = trend_of(column, figures, before, column in self._judged)
        return Text(str(trend), _STYLES.get(trend.verdict, "dim")) if trend else Text("-", "dim")

    def _print_table(self, heading: str, columns: list[_Cells], has_total: bool) -> None:
        table = Table(box=box.SIMPLE, show_edge=False, show_footer=has_total, padding=(0, 1, 0, 0), pad_edge=False)
        columns = self._that_fit(columns)
        for column in columns:
            if column.is_label:
                table.add_column(column.heading, column.total, overflow="fold")
            else:
                table.add_column(column.heading, column.total, justify="right", no_wrap=True)
        for cells in zip(*(column.cells for column in columns), strict=True):
            table.add_row(*map(_indented, cells))
        self._console.print()
        self._say(heading, "bold")
        self._console.print(table)

    def _that_fit(self, columns: list[_Cells]) -> list[_Cells]:
        """Give up what matters least until the columns fit, so that no number is ever cut."""
        columns = self._without(_LESSER_FIGURES, columns)
        if not self._fit(columns):
            columns = self._with_context_beneath(columns)
        return self._without(_GREATER_FIGURES, columns)

    def _fit(self, columns: Sequence[_Cells]) -> bool:
        return sum(column.least_width + _GAP for column in columns) - _GAP <= self._console.width

    def _without(self, names: Sequence[str], columns: list[_Cells]) -> list[_Cells]:
        labels = {column.name: column.label for column in self._layout.figures}
        for name in names:
            must_go = labels[name] in self._left_out or not self._fit(columns)
            if must_go and any(column.name == name for column in columns):
                columns = [column for column in columns if column.name != name]
                self._left_out[labels[name]] = None
        return columns

    def _with_context_beneath(self, columns: list[_Cells]) -> list[_Cells]:
        """Move what a row belongs to, such as a keyword's campaign, to a line under the name that follows it."""
        context_names = [column.name for column in self._layout.labels if column.is_context]
        context: list[_Cells] = []
        kept = []
        for column in columns:
            if column.name in context_names:
                context.append(column)
            else:
                cells = [_over(*row) for row in zip(column.cells, *(other.cells for other in context), strict=True)]
                kept.append(replace(column, cells=cells))
                context = []
        return kept

    def _say(self, text: str, style: str = "") -> None:
        self._console.print(Text(printable(text), style))


def _number(column: Column, figures: Figures | None, currency: str) -> Text:
    value = figures[column.name] if figures else None
    return Text(number_text(value, column.kind, currency).replace(NO_FIGURE, "-"))


def _over(name: Text, *places: Text) -> Text:
    place = " > ".join(place.plain for place in places if place)
    return Text.assemble(name, "\n", (place, "dim")) if place else name


def _indented(cell: Text) -> Text | Group:
    """Indent the line under a name, also where it wraps."""
    if "\n" not in cell.plain:
        return cell
    name, place = cell.split("\n", allow_blank=True)
    return Group(name, Padding(place, (0, 0, 0, 2)))
