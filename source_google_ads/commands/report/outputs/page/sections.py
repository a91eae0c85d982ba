"""What the page shows for each currency: totals, charts and tables. Two currencies never share a section."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from source_google_ads.commands.report.outputs.excerpt import Excerpt, Layout, Line, Namer, Rest, cost_change
from source_google_ads.commands.report.outputs.page.charts import Chart, daily_chart
from source_google_ads.commands.report.result import Account, Column, DailyTotal, Days, Figures, Report, Total

# Rows after these are summed in one, so that the page stays small.
_MOST_ROWS = 1000
# A longer table shows its costliest rows, until the reader asks for all.
_MOST_UNFOLDED_ROWS = 40
_ROWS_WHEN_FOLDED = 25
_MOST_MOVERS = 5
# A client without conversions is not shown a page of dashes: other figures are left out if they are 0 in both periods.
_ALWAYS_SHOWN = ("cost", "conversions", "clicks", "impressions")
# The first four of each that are not 0 are used.
_HEADLINES = ("cost", "conversions", "cpa", "roas", "clicks", "cpc", "ctr", "impressions")
_CHARTED = ("cost", "conversions", "clicks", "conversion_value", "impressions")
_HOW_MANY = 4
# These columns hold Google's constants, such as PERFORMANCE_MAX.
_CONSTANT_COLUMNS = ("channel", "device", "match_type")
_CONSTANT_NAMES = {
    "PERFORMANCE_MAX": "Performance Max",
    "DEMAND_GEN": "Demand Gen",
    "CONNECTED_TV": "Connected TV",
    "MULTI_CHANNEL": "App",
}


@dataclass(frozen=True)
class TableRow:
    # What the row is by, and where it belongs.
    names: Sequence[str]
    context: Sequence[str]
    figures: Figures
    before: Figures | None
    cost_change: float


@dataclass(frozen=True)
class Section:
    """One currency's part of the page."""

    currency: str
    accounts: Sequence[Account]
    # Accounts in another time zone may have a day that these have not.
    period: Days
    period_before: Days
    total: Total
    # The figures that the table shows. Some are in large type above it, and the others in small.
    columns: Sequence[Column]
    headlines: Sequence[Column]
    details: Sequence[Column]
    charts: Sequence[Chart]
    days: Sequence[DailyTotal]
    movers: Sequence[TableRow]
    rows: Sequence[TableRow]
    # The rows that show once the table is unfolded, and the sum of all that do not show until then.
    folded_rows: Sequence[TableRow]
    folded_rest: Rest
    # The rows that the page does not hold.
    rest: Rest

    @property
    def has_traffic(self) -> bool:
        return any(self.total.figures.values()) or any((self.total.before or {}).values())


def sections_of(report: Report, layout: Layout) -> list[Section]:
    excerpts = layout.excerpts(report.rows(), _MOST_ROWS)
    daily_totals = report.daily_totals()
    mover_rows = report.movers(_MOST_MOVERS) if report.compare else []
    sections = []
    for total in report.totals():
        currency = total.currency
        section = _section(
            layout=layout,
            total=total,
            accounts=[account for account in report.accounts if account.currency == currency],
            days=[day for day in daily_totals if day.currency == currency],
            excerpt=excerpts.get(currency, Excerpt()),
            movers=layout.movers(mover_rows, currency),
        )
        sections.append(section)
    return sections


def _section(
    *,
    layout: Layout,
    total: Total,
    accounts: Sequence[Account],
    days: Sequence[DailyTotal],
    excerpt: Excerpt,
    movers: Sequence[Line],
) -> Section:
    lines = excerpt.lines
    namer = Namer(layout.labels, [*lines, *movers])
    rows = [_table_row(line, layout, namer) for line in lines]
    is_folded = len(lines) > _MOST_UNFOLDED_ROWS and not layout.is_by_time
    shown = _ROWS_WHEN_FOLDED if is_folded else len(lines)
    columns = [column for column in layout.figures if column.name in _ALWAYS_SHOWN or _is_in_use(column.name, total)]
    headlines = _first_in_use(_HEADLINES, layout, total)
    period = _widest([account.period for account in accounts])
    return Section(
        currency=total.currency,
        accounts=accounts,
        period=period,
        period_before=_widest([account.period_before for account in accounts]),
        total=total,
        columns=columns,
        headlines=headlines,
        details=[column for column in columns if column not in headlines],
        charts=_charts(layout, total, period, days),
        days=days,
        movers=[_table_row(line, layout, namer) for line in movers] if len(lines) > 1 else [],
        rows=rows[:shown],
        folded_rows=rows[shown:],
        folded_rest=excerpt.rest.with_lines(lines[shown:]),
        rest=excerpt.rest,
    )


def _widest(periods: Sequence[Days]) -> Days:
    return Days(min(period.first for period in periods), max(period.last for period in periods))


def _charts(layout: Layout, total: Total, period: Days, days: Sequence[DailyTotal]) -> list[Chart]:
    if not days or period.first == period.last:
        return []
    return [daily_chart(column, days, period, total.currency) for column in _first_in_use(_CHARTED, layout, total)]


def _first_in_use(names: Sequence[str], layout: Layout, total: Total) -> list[Column]:
    columns = {column.name: column for column in layout.figures}
    in_use = [name for name in names if _is_in_use(name, total)]
    return [columns[name] for name in in_use[:_HOW_MANY]]


def _is_in_use(name: str, total: Total) -> bool:
    return bool(total.figures[name] or (total.before and total.before[name]))


def _table_row(line: Line, layout: Layout, namer: Namer) -> TableRow:
    names: list[str] = []
    context: list[str] = []
    for column in layout.labels:
        if label := _label(column, line, namer):
            (context if column.is_context else names).append(label)
    return TableRow(names, context, line.figures, line.before, float(cost_change(line)))


def _label(column: Column, line: Line, namer: Namer) -> str:
    value = line.keys[column.name]
    if isinstance(value, date):
        return _date_label(column, value)
    if isinstance(value, str) and column.name in _CONSTANT_COLUMNS:
        return _CONSTANT_NAMES.get(value, value.replace("_", " ").capitalize())
    return namer.name(column, line)


def _date_label(column: Column, day: date) -> str:
    if column.name == "month":
        return f"{day:%B %Y}"
    if column.name == "week":
        return f"Week of {day.day} {day:%b %Y}"
    return f"{day:%a} {day.day} {day:%b %Y}"
