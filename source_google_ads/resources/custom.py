"""A user's query as a resource, under the connector's own rules for it."""

from collections.abc import Iterator
from dataclasses import replace

from source_google_ads.gaql.query import DATE, DATE_SEGMENTS, PERIODS, Query, is_metric, is_segment, unquoted
from source_google_ads.resources.resource import Kind, Resource

_AS_WRITTEN = "or set as_written to run the query as it is, in full refresh"
_OWN_STREAMS = {
    "change_status": "the entity streams (campaign, ad_group, ...) or the built-in change_event stream",
    "change_event": "the built-in change_event stream",
    "click_view": "the built-in click_view stream",
}


def custom_resource(name: str, query: Query, as_written: bool, customer_id: str | None) -> Resource:
    """Make a query with metrics a daily report, and one without a re-read."""
    has_metrics = any(map(is_metric, query.fields))
    kind = Kind.AS_WRITTEN if as_written else Kind.REPORT if has_metrics else Kind.REREAD
    if kind is Kind.REPORT and DATE not in query.fields:
        query = replace(query, fields=(*query.fields, DATE))
    lasting = tuple(each for each in query.conditions if not _may_stop_matching(each.field))
    asks_metrics = has_metrics or any(map(is_metric, query.filtered_fields))
    return Resource(
        f"custom_{name}",
        kind,
        query,
        includes_managers=not asks_metrics
        and (customer_id is not None or query.resource in ("customer", "customer_client")),
        same_in_every_account=kind is Kind.REREAD and query.resource.endswith("_constant"),
        # A row that stops matching `campaign.status = 'ENABLED'` was still spent.
        unfiltered=replace(query, conditions=lasting) if kind is Kind.REPORT and lasting != query.conditions else None,
        is_custom=True,
        customer_id=customer_id,
    )


def _may_stop_matching(field: str) -> bool:
    is_own_name = field.partition(".")[2] in ("id", "resource_name")
    return not (is_metric(field) or is_segment(field) or is_own_name)


def refusals(resource: Resource) -> Iterator[str]:
    """List what a custom query may not contain, and what to do instead."""
    query = resource.query
    selected_dates = [field for field in query.fields if field in DATE_SEGMENTS]
    filtered_dates = [field for field in query.filtered_fields if field in DATE_SEGMENTS]
    if resource.kind is Kind.AS_WRITTEN:
        if selected_dates and not filtered_dates:
            yield f"Google needs a date range with {selected_dates[0]}. Add one, such as {DATE} DURING LAST_30_DAYS."
        return
    if query.resource in _OWN_STREAMS:
        yield f"FROM {query.resource} needs its own paging. Use {_OWN_STREAMS[query.resource]}, {_AS_WRITTEN}."
    elif resource.kind is Kind.REREAD and selected_dates:
        yield f"{selected_dates[0]} is selected without a metric. Add a metric, or remove {selected_dates[0]}."
    if query.order_by:
        yield f"ORDER BY is set by the connector. Remove it and sort in the warehouse, {_AS_WRITTEN}."
    if query.limit:
        yield f"LIMIT would silently cut each account's rows. Remove it, {_AS_WRITTEN}."
    if query.parameters:
        yield f"PARAMETERS could take away what ids are built from. Remove it, {_AS_WRITTEN}."
    for field in filtered_dates:
        yield (
            f"the date filter on {field} clashes with the connector's own range. Remove it and use start_date, "
            f"end_date and conversion_window_days, {_AS_WRITTEN}."
        )


def surprises(resource: Resource) -> list[str]:
    """List what a valid custom query does that its author may not expect."""
    return [f"{resource.label}: {surprise}" for surprise in _surprises(resource)]


def _surprises(resource: Resource) -> Iterator[str]:
    query = resource.query
    if any(map(is_metric, query.fields)):
        if any(field.startswith("segments.keyword.") for field in query.fields):
            yield "segments.keyword drops all spend that has no keyword, so totals fall short of the account's."
        if "segments.click_type" in query.fields:
            yield "segments.click_type counts impressions more than once and can miss cost, so totals will be off."
    if resource.kind is not Kind.REPORT:
        return
    for period in (field for field in query.fields if field in PERIODS):
        yield (
            f"{period} comes in daily rows, since {DATE} is added. Sum them in the warehouse; rates and shares "
            "cannot be summed, so set as_written for those."
        )
    for field in filter(is_metric, query.filtered_fields):
        yield f"the filter on {field} applies to each day alone, and a row restated past it is deleted."
    if any(unquoted(value) == "PAUSED" for condition in query.conditions for value in condition.values):
        yield (
            "Google serves no daily row whose metrics are all zero, so what is paused and idle will not appear. "
            "Select no metrics to list it."
        )
