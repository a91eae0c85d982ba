"""What a valid custom query does that its author may not expect."""

import re
from collections.abc import Iterator

from source_google_ads.catalog.gaql.dates import DateRange
from source_google_ads.catalog.gaql.query import DATE, PERIODS, Query, is_metric, resource_of, unquoted
from source_google_ads.catalog.resources.resource import Kind, Resource
from source_google_ads.catalog.resources.rules import drops_performance_max
from source_google_ads.common.periods import Period

_NOT_ADDITIVE = re.compile(
    r"metrics\.(unique_users|average_impression_frequency|\w*impression_share|search_click_share)"
)
_SETTING = re.compile(r"campaign_budget\.\w*amount_micros|.*\.(quality_info\.|\w*bid_micros|target_cpa|target_roas)")
# By the start of a segment's name: what selecting it does to the totals.
_DISTORTING_SEGMENTS = {
    "segments.keyword.": "drops all spend that has no keyword, so totals fall short of the account's.",
    "segments.click_type": "counts impressions more than once and can miss cost, so totals will be off.",
    "segments.geo_target_": "drops the traffic that has no location at that level, so totals fall short.",
}


def surprises(resource: Resource) -> list[str]:
    """List the warnings that a query deserves, each with its fix."""
    warnings = [*_distorted_totals(resource.query), *_dropped_rows(resource)]
    if resource.kind is Kind.REPORT:
        warnings += _misleading_fields(resource)
    if resource.typed and resource.kind is not Kind.AS_WRITTEN:
        warnings += _dropped_clauses(resource.typed, resource.kind)
    if resource.typed and resource.kind is Kind.REPORT:
        warnings += _range_of_days(resource.dates)
        warnings += _effects_of_period(resource.typed, resource.period)
    return [f"{resource.label}: {warning}" for warning in warnings]


def _distorted_totals(query: Query) -> Iterator[str]:
    if not any(is_metric(field) for field in query.fields):
        return
    for prefix, effect in _DISTORTING_SEGMENTS.items():
        if any(field.startswith(prefix) for field in query.fields):
            yield f"{prefix.rstrip('._')} {effect}"


def _dropped_rows(resource: Resource) -> Iterator[str]:
    query = resource.query
    used_parents = {resource_of(field) for field in (*query.fields, *query.filtered_fields)}
    # A derived parent's fields are not sent to Google, so they drop nothing.
    sent_parents = used_parents - dict(resource.derived_parents).keys()
    if any(drops_performance_max(query.resource, parent) for parent in sent_parents):
        yield "fields of the ad group or ad drop every Performance Max row. Select only ad_group.id, and join the rest."


def _misleading_fields(report: Resource) -> Iterator[str]:
    for field in report.query.fields:
        if field in PERIODS and report.period is Period.DAY:
            yield f"{field} comes in daily rows. For Google's own figures, set period to {field.partition('.')[2]}."
        elif _NOT_ADDITIVE.match(field):
            yield f"{field} cannot be summed or averaged over rows. Set period to the one that you report on."
        elif _SETTING.match(field) and not is_metric(field):
            past = "the keyword_quality stream" if "quality" in field else f"{resource_of(field)}_history"
            yield f"{field} has today's value on every past day. For what it was then, use {past}."


def _dropped_clauses(typed: Query, kind: Kind) -> Iterator[str]:
    if typed.order_by:
        yield "ORDER BY is dropped, since a table has no order. Sort in the warehouse."
    if typed.filters_on_dates and kind is not Kind.REPORT:
        yield "its date filter is dropped, since without metrics the rows have no days."


def _range_of_days(dates: DateRange) -> Iterator[str]:
    """Say where a report's date filters make it start and end, if it has any."""
    if dates.during:
        start = f"starts at the start of {' and '.join(dates.during)}, as of each account's first read"
    elif dates.first:
        start = f"starts at {dates.first}"
    elif dates.last:
        start = "starts as usual"
    else:
        return
    end = f"ends on {dates.last}" if dates.last else "grows from there"
    yield f"by its date filter the stream {start}, and {end}."


def _effects_of_period(typed: Query, period: Period) -> Iterator[str]:
    """Say what follows from a report having a row for each day or other period, and not one total."""
    if DATE in typed.fields and period is not Period.DAY:
        yield f"{DATE} holds the first day of each {period}."
    for field in typed.filtered_fields:
        if is_metric(field):
            yield f"the filter on {field} applies to each {period} alone, and a row restated past it is deleted."
    if any(unquoted(value).upper() == "PAUSED" for condition in typed.conditions for value in condition.values):
        yield (
            "Google serves no daily row whose metrics are all zero, so what is paused and idle will not appear. "
            "Select no metrics to list it."
        )
