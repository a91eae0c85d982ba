"""What a valid custom query does that its author may not expect."""

import re
from collections.abc import Iterator

from source_google_ads.catalog.gaql.query import DATE, DATE_SEGMENTS, PERIODS, is_metric, owner, unquoted
from source_google_ads.catalog.resources.resource import Kind, Resource
from source_google_ads.catalog.resources.rules import OPTIONAL_PARENTS
from source_google_ads.common.periods import Period

_NOT_ADDITIVE = re.compile(
    r"metrics\.(unique_users|average_impression_frequency|\w*impression_share|search_click_share)"
)
_SETTING = re.compile(r"campaign_budget\.\w*amount_micros|.*\.(quality_info\.|\w*bid_micros|target_cpa|target_roas)")
_DROPS_ROWS = {
    "segments.keyword.": "drops all spend that has no keyword, so totals fall short of the account's.",
    "segments.click_type": "counts impressions more than once and can miss cost, so totals will be off.",
    "segments.geo_target_": "drops the traffic that has no location at that level, so totals fall short.",
}


def surprises(resource: Resource) -> list[str]:
    return [f"{resource.label}: {surprise}" for surprise in (*_of_fields(resource), *_of_clauses(resource))]


def _of_fields(resource: Resource) -> Iterator[str]:
    query = resource.query
    for prefix, effect in _DROPS_ROWS.items() if any(map(is_metric, query.fields)) else ():
        if any(field.startswith(prefix) for field in query.fields):
            yield f"{prefix.rstrip('._')} {effect}"
    parents = {owner(field) for field in (*query.fields, *query.filtered_fields)} - dict(resource.derived).keys()
    if "ad_group" in OPTIONAL_PARENTS.get(query.resource, ()) and parents & {"ad_group", "ad_group_ad"}:
        yield "fields of the ad group or ad drop every Performance Max row. Select only ad_group.id, and join the rest."
    if resource.kind is not Kind.REPORT:
        return
    for field in query.fields:
        if field in PERIODS and resource.period is Period.DAY:
            yield f"{field} comes in daily rows. For Google's own figures, set period to {field.partition('.')[2]}."
        elif _NOT_ADDITIVE.match(field):
            yield f"{field} cannot be summed or averaged over rows. Set period to the one that you report on."
        elif _SETTING.match(field) and not is_metric(field):
            past = "the keyword_quality stream" if "quality" in field else f"{owner(field)}_history"
            yield f"{field} has today's value on every past day. For what it was then, use {past}."


def _of_clauses(resource: Resource) -> Iterator[str]:
    typed, dates = resource.typed, resource.dates
    if typed is None or resource.kind is Kind.AS_WRITTEN:
        return
    if typed.order_by:
        yield "ORDER BY is dropped, since a table has no order. Sort in the warehouse."
    if any(field in DATE_SEGMENTS for field in typed.filtered_fields) and resource.kind is not Kind.REPORT:
        yield "its date filter is dropped, since without metrics the rows have no days."
    if resource.kind is not Kind.REPORT:
        return
    if dates.during or dates.first or dates.last:
        during = f"the start of {' and '.join(dates.during)}, as of each account's first read"
        start = (
            f"starts at {during if dates.during else dates.first}" if dates.during or dates.first else "starts as usual"
        )
        end = f"ends on {dates.last}" if dates.last else "grows from there"
        yield f"by its date filter the stream {start}, and {end}."
    if DATE in typed.fields and resource.period is not Period.DAY:
        yield f"{DATE} holds the first day of each {resource.period}."
    for field in filter(is_metric, typed.filtered_fields):
        yield f"the filter on {field} applies to each {resource.period} alone, and a row restated past it is deleted."
    if any(unquoted(value).upper() == "PAUSED" for condition in typed.conditions for value in condition.values):
        yield (
            "Google serves no daily row whose metrics are all zero, so what is paused and idle will not appear. "
            "Select no metrics to list it."
        )
