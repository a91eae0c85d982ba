"""Build the queries for a resource's days, or for all its rows, within Google's restrictions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from source_google_ads.catalog.gaql.query import DATE, Condition, Query, literal
from source_google_ads.catalog.records.rows import Row, column, decoder_of, with_column
from source_google_ads.catalog.resources.resource import FanOut, Kind, Resource
from source_google_ads.common.days import Span, day_text
from source_google_ads.google.api.client import Client


def within(query: Query, span: Span) -> Query:
    """Limit a query to some days."""
    if span.days == 1:
        return query.where(DATE, "=", day_text(span.first))
    return query.where(DATE, "BETWEEN", day_text(span.first), day_text(span.last))


def over_days(resource: Resource, query: Query, span: Span) -> Query:
    """Make a report's query for whole periods, newest first."""
    query = within(query, span)
    return query if resource.one_period_per_query else query.newest_first(resource.period.segment)


def fanned_out(client: Client, query: Query, steps: Sequence[FanOut], span: Span | None = None) -> Iterator[Query]:
    """Yield a query once for each campaign or category, where Google serves only one at a time.

    The first step asks Google for the list of those, and each later step splits the resulting queries again.
    """
    if not steps:
        yield query
        return
    step, *later_steps = steps
    listing = _listing_query(step, query, span)
    rows = client.search_all(listing, decoder_of(listing.fields))
    listed_columns = [column(rows, listed_field) for listed_field, _ in step.filters]
    filtered_fields = [filtered_field for _, filtered_field in step.filters]
    kept = [condition for condition in query.conditions if condition.field not in filtered_fields]
    for values in zip(*listed_columns, strict=True):
        added = [_equals(field, value) for field, value in zip(filtered_fields, values, strict=True)]
        yield from fanned_out(client, replace(query, conditions=(*kept, *added)), later_steps, span)


def _listing_query(step: FanOut, query: Query, span: Span | None) -> Query:
    """Make the query that lists the campaigns or categories. It takes on `query`'s filters, so that fewer follow."""
    if step.listing.resource == query.resource:
        conditions = [condition for condition in query.conditions if condition.field.startswith(f"{query.resource}.")]
    else:
        conditions = [*step.listing.conditions, *_conditions_on_listed_fields(step, query)]
        if span:  # a campaign without traffic has no rows, but its query would still cost an operation
            conditions.append(Condition("metrics.impressions", ">", ("0",)))
    listing = replace(step.listing, conditions=tuple(conditions))
    return within(listing, span) if span else listing


def _conditions_on_listed_fields(step: FanOut, query: Query) -> list[Condition]:
    """Pick a query's conditions on the fields that a step lists, under the names that they have in the listing."""
    name_in_listing = {listed_field: listed_field for listed_field, _ in step.filters}
    name_in_listing |= {filtered_field: listed_field for listed_field, filtered_field in step.filters}
    return [
        replace(condition, field=name_in_listing[condition.field])
        for condition in query.conditions
        if condition.field in name_in_listing
    ]


def _equals(field: str, value: object) -> Condition:
    """Make the condition `field = value`. Numbers and enums are written bare, and other text in quotes."""
    text = str(value or 0)
    is_bare = text.replace("_", "").isalnum()
    return Condition(field, "=", (text if is_bare else literal(text),))


class SideQuery:
    """Fetches each row's parent in a second query, since selecting it would drop the rows that have no parent."""

    def __init__(
        self, client: Client, resource: Resource, query: Query, known: Mapping[str, str] | None = None
    ) -> None:
        """`known` maps resource names to parents that are already known, and so need no query."""
        # The field that names the parent; None if the resource needs no second query.
        self.field = next(
            (f"{parent}.resource_name" for parent, source in resource.derived_parents if source is None), None
        )
        self._client = client
        self._name_field = f"{query.resource}.resource_name"
        self._query = replace(query, fields=(self._name_field, self.field or ""), order_by=(), limit=None)
        self._is_log = resource.kind is Kind.LOG
        self._parents = dict(known or {})
        self._has_asked = False

    def joined_to(self, rows: list[Row]) -> list[Row]:
        """Add each row's parent to it. Google is asked when the first row with an unknown parent comes."""
        if not self.field:
            return rows
        names = column(rows, self._name_field)
        if not self._has_asked and not self._parents.keys() >= set(names):
            self._fetch_parents(self.field)
        return with_column(rows, self.field, map(self._parents.get, names))

    def _fetch_parents(self, parent_field: str) -> None:
        decoder = decoder_of(self._query.fields)
        rows = self._client.search_all(self._query, decoder)
        self._has_asked = True
        if not rows and self._is_log:  # a log's row is read once, so a wrong empty reply would be the last word
            rows = self._client.search_all(self._query, decoder)
        self._parents.update(zip(column(rows, self._name_field), column(rows, parent_field), strict=True))
