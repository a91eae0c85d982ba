"""The figures of a row, as data: sums of a report stream's columns, and rates that are worked out from those sums."""

from typing import NamedTuple

from source_google_ads.commands.report.result import Column, Kind


class Sum(NamedTuple):
    """A figure that adds up."""

    column: Column
    # The column of the report streams.
    stored: str


class Rate(NamedTuple):
    """One sum divided by another. It is null where that one is 0."""

    column: Column
    dividend: str
    divisor: str


SUMS = (
    Sum(Column("impressions", "Impressions", Kind.COUNT, is_more_better=True), "metrics_impressions"),
    Sum(Column("clicks", "Clicks", Kind.COUNT, is_more_better=True), "metrics_clicks"),
    Sum(Column("cost", "Cost", Kind.MONEY), "metrics_cost_micros"),
    Sum(Column("conversions", "Conversions", Kind.NUMBER, is_more_better=True), "metrics_conversions"),
    Sum(Column("conversion_value", "Conversion value", Kind.MONEY, is_more_better=True), "metrics_conversions_value"),
)
RATES = (
    Rate(Column("ctr", "CTR", Kind.FRACTION, is_more_better=True), "clicks", "impressions"),
    Rate(Column("cpc", "CPC", Kind.PRICE, is_more_better=False), "cost", "clicks"),
    Rate(Column("cpa", "CPA", Kind.PRICE, is_more_better=False), "cost", "conversions"),
    Rate(Column("roas", "ROAS", Kind.RATIO, is_more_better=True), "conversion_value", "cost"),
)
FIGURES = (*(figure.column for figure in SUMS), *(rate.column for rate in RATES))
# Ends the name of a figure of the period before.
BEFORE = "_before"
FIGURES_BEFORE = tuple(
    Column(f"{column.name}{BEFORE}", f"{column.label} before", column.kind, before_of=column.name) for column in FIGURES
)
