"""Check a resource against Google's live field metadata, and adapt it to what Google supports."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from source_google_ads.catalog.gaql.corrections import corrected
from source_google_ads.catalog.gaql.fields import Field, Fields, fits, goes_with
from source_google_ads.catalog.gaql.query import DATE, Query, is_metric, is_segment, resource_of
from source_google_ads.catalog.gaql.validate import problems_of
from source_google_ads.catalog.resources.custom import custom_resource
from source_google_ads.catalog.resources.reports import AD_SPEND_DAILY
from source_google_ads.catalog.resources.resource import Kind, Resource
from source_google_ads.catalog.resources.rules import drops_performance_max, sent_query


def splits_by_period(resource: Resource, fields: Fields) -> bool:
    """Tell whether Google will split a report by its week, month, quarter or year."""
    source = fields.get(resource.query.resource)
    segment = fields.get(resource.period.segment)
    if not source or not segment or segment.name == DATE:
        return True
    metrics = [fields[name] for name in resource.query.fields if is_metric(name) and name in fields]
    return fits(segment.name, source) and all(goes_with(segment, metric) for metric in metrics)


def fitted(resource: Resource, is_split: bool) -> Resource:
    """Adapt a report to the answer of `splits_by_period`: if Google will not split it, query each period alone."""
    if is_split:
        return resource
    return replace(resource, one_period_per_query=True, selects_period=False)


def user_problems(resource: Resource, fields: Fields, is_version_ended: bool) -> list[str]:
    """List all that is wrong with a custom query or with extra fields, and a corrected query if there is one."""
    if is_version_ended:
        # `fields` are a newer API version's. A field that it lacks is not the user's mistake, so leave it out.
        resource = replace(resource, extra_fields=tuple(name for name in resource.extra_fields if name in fields))
    problems = _problems(resource, fields)
    if problems and (suggestion := _working_query(resource, fields)):
        problems.append(f"this query works: {suggestion}")
    return [f"{resource.label}: {problem}" for problem in problems]


def unusable_fields(resource: Resource, fields: Fields) -> list[str]:
    """List the fields of a built-in query that Google lacks, or no longer allows there."""
    if resource.is_custom:
        return []
    query = _fitted_query(resource, fields)
    source = fields.get(query.resource)
    if not source:
        return [f"{query.resource}.resource_name"]
    segments = [fields[name] for name in query.fields if is_segment(name) and name in fields]
    return [name for name in query.fields if name not in fields or not _is_usable(fields[name], source, segments)]


def optional_fields(resource: Resource, splitting_resources: Collection[str]) -> frozenset[str]:
    """List the fields that a built-in stream may leave out: all but those that identify its rows."""
    if resource.is_custom:
        return frozenset()
    query = resource.query
    needed: set[str | None] = {f"{query.resource}.resource_name", resource.time_field}
    needed.update(f"{parent}.id" for parent in splitting_resources)
    needed.update(id_source for parent, id_source in resource.derived_parents if parent in splitting_resources)
    if resource.name == AD_SPEND_DAILY.name:
        needed.add("metrics.cost_micros")
        needed.update(name for name in query.fields if not is_metric(name))
    return frozenset(name for name in sent_query(resource, query).fields if name not in needed and not is_segment(name))


def _fitted_query(resource: Resource, fields: Fields) -> Query:
    """Give the query that would be sent to Google, its dates aside."""
    return sent_query(fitted(resource, splits_by_period(resource, fields)), resource.query)


def _is_usable(field: Field, source: Field, segments: list[Field]) -> bool:
    """Tell whether a field can be selected from the resource `source`, together with these segments."""
    if not field.selectable or not fits(field.name, source):
        return False
    return not is_metric(field.name) or all(goes_with(segment, field) for segment in segments)


def _working_query(resource: Resource, fields: Fields) -> Query | None:
    """Correct a custom query, and give the result only if that has no problem left."""
    if resource.typed is None:
        return None
    as_written = resource.kind is Kind.AS_WRITTEN
    query = corrected(resource.typed, fields, keeps_clauses=as_written)
    if query is None or query == resource.typed:
        return None
    candidate = custom_resource("", query, as_written, resource.customer_id, resource.period)
    return None if _problems(candidate, fields) else query


def _problems(resource: Resource, fields: Fields) -> list[str]:
    if resource.typed is None:
        return [*resource.refusals, *_problems_of_extra_fields(resource, fields)]
    is_date_added = DATE not in resource.typed.fields
    return [*resource.refusals, *problems_of(_fitted_query(resource, fields), fields, is_date_added=is_date_added)]


def _problems_of_extra_fields(resource: Resource, fields: Fields) -> Iterator[str]:
    """List the extra fields that Google would refuse, and then those that would change which rows the stream has."""
    source = fields.get(resource.query.resource)
    if not resource.extra_fields or not source:
        return
    built_in_fields = [name for name in resource.query.fields if name not in resource.extra_fields]
    sent_fields = sent_query(resource, resource.query).fields
    segments = [name for name in sent_fields if is_segment(name) and name in built_in_fields]
    for problem in problems_of(Query((*segments, *resource.extra_fields), source.name), fields):
        yield f"in extra_fields, {problem}"
    yield from _extra_fields_that_change_rows(resource, source, built_in_fields)


def _extra_fields_that_change_rows(resource: Resource, source: Field, built_in_fields: list[str]) -> Iterator[str]:
    # Resources that would split the rows, and do not yet.
    new_splitters = source.segments - {resource_of(name) for name in built_in_fields}
    for name in resource.extra_fields:
        if (
            is_segment(name)
            or resource_of(name) in new_splitters
            or (is_metric(name) and resource.kind is not Kind.REPORT)
        ):
            yield f"{name} in extra_fields would split its rows. Select it in a custom query instead."
        elif drops_performance_max(source.name, resource_of(name)):
            yield f"{name} in extra_fields would drop every Performance Max row. Join it on ad_group_id instead."
