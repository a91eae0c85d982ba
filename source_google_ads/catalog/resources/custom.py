"""Turn a custom query into a Resource, and list what the connector does not allow in one."""

from collections.abc import Iterator
from dataclasses import replace

from source_google_ads.catalog.gaql.dates import DateRange, date_range
from source_google_ads.catalog.gaql.query import DATE, DATE_SEGMENTS, Query, is_metric, is_segment
from source_google_ads.catalog.resources.resource import Kind, Resource
from source_google_ads.catalog.resources.rules import UNDATED_METRICS, under_googles_rules
from source_google_ads.common.periods import Period

# Resources that a custom query may not read, and what to select instead.
_BUILT_IN_INSTEAD = {
    "change_status": "the entity streams (campaign, ad_group, ...) and their history, or the change_event stream",
    "change_event": "the built-in change_event stream",
}
_MOST_DAYS_IN = {Period.DAY: 1, Period.WEEK: 7, Period.MONTH: 31, Period.QUARTER: 92, Period.YEAR: 366}


def custom_resource(
    name: str, typed: Query, as_written: bool = False, customer_id: str | None = None, period: Period = Period.DAY
) -> Resource:
    """Make the stream for the query that a user `typed`. If it cannot be run, its `refusals` say why."""
    kind = Kind.AS_WRITTEN if as_written else _kind_of(typed)
    query = typed
    dates = DateRange()
    refusals = list(typed.not_gaql)
    if not as_written:
        # The reader chooses the days of each query, so the date filters become the stream's range.
        query = _query_to_read(typed, kind)
        try:
            dates = date_range([condition for condition in typed.conditions if condition.field in DATE_SEGMENTS])
        except ValueError as error:
            refusals.append(str(error))
    resource = Resource(
        name=f"custom_{name}",
        kind=kind,
        query=query,
        includes_managers=_runs_in_managers(typed, customer_id),
        same_in_every_account=kind is Kind.REREAD and query.resource.endswith("_constant"),
        period=period if kind is Kind.REPORT else Period.DAY,
        typed=typed,
        customer_id=customer_id,
        dates=dates,
        query_without_filter=_without_attribute_filters(query) if kind is Kind.REPORT else None,
    )
    resource = under_googles_rules(resource)
    refusals += _refusals(resource, typed, period)
    return replace(resource, refusals=tuple(refusals))


def _kind_of(typed: Query) -> Kind:
    """Make a query with metrics by day a report, and any other a re-read. Clicks always come by day."""
    has_daily_metric = any(is_metric(field) and not UNDATED_METRICS.match(field) for field in typed.fields)
    return Kind.REPORT if has_daily_metric or typed.resource == "click_view" else Kind.REREAD


def _query_to_read(typed: Query, kind: Kind) -> Query:
    """Drop the date filters and all clauses after WHERE, and make sure that a report selects the date."""
    fields = typed.fields
    if kind is Kind.REPORT and DATE not in fields:
        fields = (*fields, DATE)
    conditions = tuple(condition for condition in typed.conditions if condition.field not in DATE_SEGMENTS)
    return Query(fields, typed.resource, conditions)


def _runs_in_managers(typed: Query, customer_id: str | None) -> bool:
    """Tell whether a query is run in manager accounts too. They have no traffic, and Google refuses them metrics."""
    if typed.resource == "click_view" or any(is_metric(field) for field in (*typed.fields, *typed.filtered_fields)):
        return False
    return customer_id is not None or typed.resource in ("customer", "customer_client")


def _without_attribute_filters(query: Query) -> Query | None:
    """Drop the filters that a row may stop matching, or give None if there are none.

    Past spend still counts after its row stops matching a filter such as `campaign.status = 'ENABLED'`.
    """
    lasting = tuple(condition for condition in query.conditions if not _may_stop_matching(condition.field))
    return None if lasting == query.conditions else replace(query, conditions=lasting)


def _may_stop_matching(field: str) -> bool:
    is_id = field.partition(".")[2] in ("id", "resource_name", "campaign_id")
    return not (is_metric(field) or is_segment(field) or is_id)


def _refusals(resource: Resource, typed: Query, period: Period) -> Iterator[str]:
    """List what a custom query may not contain, and what to do instead."""
    selected_date = next((field for field in typed.fields if field in DATE_SEGMENTS), None)
    if period is not Period.DAY and resource.kind is not Kind.REPORT:
        yield "period is for a query with metrics that is not as_written. Remove period."
    if resource.kind is Kind.AS_WRITTEN:
        if selected_date and not typed.filters_on_dates:
            yield f"Google needs a date range with {selected_date}. Add one, such as {DATE} DURING LAST_30_DAYS."
        return
    if instead := _BUILT_IN_INSTEAD.get(typed.resource):
        yield f"FROM {typed.resource} is cut at 10,000 rows. Remove this query, and select {instead}."
        return
    if resource.kind is Kind.REREAD and selected_date:
        yield f"{selected_date} is selected without a metric by day. Add a metric, or remove {selected_date}."
    yield from _refused_clauses(typed)
    yield from _refused_period(resource, period)


def _refused_clauses(typed: Query) -> Iterator[str]:
    if typed.limit:
        yield "LIMIT would silently cut each account's rows. Remove it, and take the top rows in the warehouse."
    if typed.parameters:
        yield "PARAMETERS could take away what ids are built from. Remove it."


def _refused_period(resource: Resource, period: Period) -> Iterator[str]:
    """Refuse a period that is longer than Google serves in one query."""
    if resource.most_days and _MOST_DAYS_IN[period] > resource.most_days:
        yield f"Google gives reach for {resource.most_days} days at most, not for a {period}. Set period to month."
    if resource.query.resource == "click_view" and period is not Period.DAY:
        yield "Google serves click_view a day at a time. Remove period."
