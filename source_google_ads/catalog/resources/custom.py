"""Turn a custom query into a Resource, and list what the connector does not allow in one."""

from collections.abc import Iterator
from dataclasses import replace

from source_google_ads.catalog.gaql.dates import DateRange, date_range
from source_google_ads.catalog.gaql.query import DATE, DATE_SEGMENTS, Query, is_metric, is_segment
from source_google_ads.catalog.resources.resource import Kind, Resource
from source_google_ads.catalog.resources.rules import UNDATED_METRICS, under_googles_rules
from source_google_ads.common.periods import Period

_OWN_STREAMS = {
    "change_status": "the entity streams (campaign, ad_group, ...) and their history, or the change_event stream",
    "change_event": "the built-in change_event stream",
}
_LONGEST_PERIODS = {Period.DAY: 1, Period.WEEK: 7, Period.MONTH: 31, Period.QUARTER: 92, Period.YEAR: 366}


def custom_resource(
    name: str, typed: Query, as_written: bool = False, customer_id: str | None = None, period: Period = Period.DAY
) -> Resource:
    """Make a query with metrics a report, and one without a re-read. Its date filters become its range."""
    metrics = list(filter(is_metric, typed.fields))
    is_report = not all(map(UNDATED_METRICS.match, metrics)) or typed.resource == "click_view"
    kind = Kind.AS_WRITTEN if as_written else Kind.REPORT if is_report else Kind.REREAD
    query, dates, refusals = typed, DateRange(), []
    if not as_written:
        date_filters = [each for each in typed.conditions if each.field in DATE_SEGMENTS]
        try:
            dates = date_range(date_filters)
        except ValueError as error:
            refusals.append(str(error))
        conditions = (each for each in typed.conditions if each not in date_filters)
        fields = (*typed.fields, DATE) if is_report and DATE not in typed.fields else typed.fields
        query = Query(fields, typed.resource, tuple(conditions))
    lasting = tuple(each for each in query.conditions if not _may_stop_matching(each.field))
    asks_metrics = bool(metrics) or is_report or any(map(is_metric, query.filtered_fields))
    resource = Resource(
        f"custom_{name}",
        kind,
        query,
        includes_managers=not asks_metrics
        and (customer_id is not None or query.resource in ("customer", "customer_client")),
        same_in_every_account=kind is Kind.REREAD and query.resource.endswith("_constant"),
        period=period if kind is Kind.REPORT else Period.DAY,
        typed=typed,
        customer_id=customer_id,
        dates=dates,
        # Past spend still counts after its row stops matching a filter such as `campaign.status = 'ENABLED'`.
        query_without_filter=replace(query, conditions=lasting)
        if kind is Kind.REPORT and lasting != query.conditions
        else None,
    )
    resource = under_googles_rules(resource)
    return replace(resource, refusals=(*typed.not_gaql, *refusals, *_refusals(resource, typed, period)))


def _may_stop_matching(field: str) -> bool:
    is_own_name = field.partition(".")[2] in ("id", "resource_name", "campaign_id")
    return not (is_metric(field) or is_segment(field) or is_own_name)


def _refusals(resource: Resource, typed: Query, period: Period) -> Iterator[str]:
    """List what a custom query may not contain, and what to do instead."""
    selected_dates = [field for field in typed.fields if field in DATE_SEGMENTS]
    has_range = any(field in DATE_SEGMENTS for field in typed.filtered_fields)
    if period is not Period.DAY and resource.kind is not Kind.REPORT:
        yield "period is for a query with metrics that is not as_written. Remove period."
    if resource.kind is Kind.AS_WRITTEN:
        if selected_dates and not has_range:
            yield f"Google needs a date range with {selected_dates[0]}. Add one, such as {DATE} DURING LAST_30_DAYS."
        return
    if typed.resource in _OWN_STREAMS:
        instead = _OWN_STREAMS[typed.resource]
        yield f"FROM {typed.resource} is cut at 10,000 rows. Remove this query, and select {instead}."
        return
    if resource.kind is Kind.REREAD and selected_dates:
        yield f"{selected_dates[0]} is selected without a metric by day. Add a metric, or remove {selected_dates[0]}."
    if typed.limit:
        yield "LIMIT would silently cut each account's rows. Remove it, and take the top rows in the warehouse."
    if typed.parameters:
        yield "PARAMETERS could take away what ids are built from. Remove it."
    if resource.most_days and _LONGEST_PERIODS[period] > resource.most_days:
        yield f"Google gives reach for {resource.most_days} days at most, not for a {period}. Set period to month."
    if typed.resource == "click_view" and period is not Period.DAY:
        yield "Google serves click_view a day at a time. Remove period."
