"""Build the queries for a resource's days, or for all its rows, within Google's restrictions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from source_google_ads.catalog.gaql.query import DATE, Condition, Query, literal
from source_google_ads.catalog.records.rows import Row, column, decoder_of, with_column
from source_google_ads.catalog.resources.resource import FanOut, Kind, Resource
from source_google_ads.common.days import Span, day_text
from source_google_ads.google.api.client import Client


def within(query: Query, span: Span) -> Query:
    if span.days == 1:
        return query.where(DATE, "=", day_text(span.first))
    return query.where(DATE, "BETWEEN", day_text(span.first), day_text(span.last))


def over_days(resource: Resource, query: Query, span: Span) -> Query:
    """Make a report's query for whole periods, newest first."""
    query = within(query, span)
    return query if resource.one_period_per_query else query.newest_first(resource.period.segment)


def fanned_out(client: Client, query: Query, steps: Sequence[FanOut], span: Span | None = None) -> Iterator[Query]:
    """Yield a query once for each campaign or category, where Google serves only one at a time."""
    if not steps:
        yield query
        return
    (listing, filters), *later = steps
    if listing.resource == query.resource:
        conditions = [each for each in query.conditions if each.field.startswith(f"{query.resource}.")]
    else:
        # Apply the query's own filters to the listing too, so that fewer queries follow.
        listed_as = {field: field for field, _ in filters} | {target: field for field, target in filters}
        narrowing = [replace(each, field=listed_as[each.field]) for each in query.conditions if each.field in listed_as]
        conditions = [*listing.conditions, *narrowing]
        if span:  # a campaign without traffic has no rows, but its query would still cost an operation
            conditions.append(Condition("metrics.impressions", ">", ("0",)))
    listing = replace(listing, conditions=tuple(conditions))
    others = [each for each in query.conditions if each.field not in dict(filters).values()]
    rows = client.search_all(within(listing, span) if span else listing, decoder_of(listing.fields))
    for values in zip(*(column(rows, field) for field, _ in filters), strict=True):
        added = [Condition(target, "=", (_bare(value),)) for (_, target), value in zip(filters, values, strict=True)]
        yield from fanned_out(client, replace(query, conditions=(*others, *added)), later, span)


class SideQuery:
    """Fetches each row's parent in a second query, since selecting it would drop the rows that have no parent."""

    def __init__(
        self, client: Client, resource: Resource, query: Query, known: Mapping[str, str] | None = None
    ) -> None:
        """`known` maps resource names to parents that are already known, and so need no query."""
        self._client, self._name = client, f"{query.resource}.resource_name"
        self.field = next((f"{parent}.resource_name" for parent, source in resource.derived if source is None), None)
        self._query = replace(query, fields=(self._name, self.field or ""), order_by=(), limit=None)
        self._is_log = resource.kind is Kind.LOG
        self._parents, self._has_asked = dict(known or {}), False

    def joined_to(self, rows: list[Row]) -> list[Row]:
        if not self.field:
            return rows
        names = column(rows, self._name)
        if not self._has_asked and not self._parents.keys() >= set(names):
            found, self._has_asked = self._client.search_all(self._query, decoder_of(self._query.fields)), True
            if not found and self._is_log:  # a log's row is read once, so a wrong empty reply would be the last word
                found = self._client.search_all(self._query, decoder_of(self._query.fields))
            self._parents.update(zip(column(found, self._name), column(found, self.field), strict=True))
        return with_column(rows, self.field, map(self._parents.get, names))


def _bare(value: object) -> str:
    text = str(value or 0)
    return text if text.replace("_", "").isalnum() else literal(text)
