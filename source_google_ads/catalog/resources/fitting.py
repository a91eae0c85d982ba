"""Check a resource against Google's live field metadata, and adapt it to what Google supports."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from source_google_ads.catalog.gaql.corrections import corrected
from source_google_ads.catalog.gaql.fields import Fields
from source_google_ads.catalog.gaql.query import DATE, Query, is_metric, is_segment, owner
from source_google_ads.catalog.gaql.validate import fits, goes_with, problems_of
from source_google_ads.catalog.resources.custom import custom_resource
from source_google_ads.catalog.resources.reports import AD_SPEND_DAILY
from source_google_ads.catalog.resources.resource import Kind, Resource
from source_google_ads.catalog.resources.rules import OPTIONAL_PARENTS, sent_query


def splits_by_period(resource: Resource, fields: Fields) -> bool:
    """Tell whether Google will split a report by its week, month, quarter or year."""
    source, segment = fields.get(resource.query.resource), fields.get(resource.period.segment)
    if not source or not segment or segment.name == DATE:
        return True
    metrics = (fields[name] for name in resource.query.fields if is_metric(name) and name in fields)
    return fits(segment.name, source) and all(goes_with(segment, metric) for metric in metrics)


def fitted(resource: Resource, is_split: bool) -> Resource:
    return resource if is_split else replace(resource, one_period_per_query=True, selects_period=False)


def user_problems(resource: Resource, fields: Fields, is_version_ended: bool) -> list[str]:
    """List all that is wrong with a custom query or with extra fields, and a corrected query if there is one."""
    if is_version_ended:  # a field that the newer version lacks is not the user's mistake, so leave it out
        resource = replace(resource, extra_fields=tuple(each for each in resource.extra_fields if each in fields))
    problems = _problems(resource, fields)
    if problems and resource.typed and (query := corrected(resource.typed, fields, resource.kind is Kind.AS_WRITTEN)):
        again = custom_resource("", query, resource.kind is Kind.AS_WRITTEN, resource.customer_id, resource.period)
        if query != resource.typed and not _problems(again, fields):
            problems.append(f"this query works: {query}")
    return [f"{resource.label}: {problem}" for problem in problems]


def unusable_fields(resource: Resource, fields: Fields) -> list[str]:
    """List the fields of a built-in query that Google lacks, or no longer allows there."""
    query = sent_query(fitted(resource, splits_by_period(resource, fields)), resource.query)
    if resource.is_custom:
        return []
    if not (source := fields.get(query.resource)):
        return [f"{query.resource}.resource_name"]
    segments = [fields[name] for name in query.fields if is_segment(name) and name in fields]
    return [
        name
        for name in query.fields
        if not (name in fields and fields[name].selectable and fits(name, source))
        or (is_metric(name) and not all(goes_with(segment, fields[name]) for segment in segments))
    ]


def optional_fields(resource: Resource, splitting_resources: Collection[str]) -> frozenset[str]:
    """List the fields that a built-in stream may leave out: all but those that identify its rows."""
    query, sources = resource.query, {source for parent, source in resource.derived if parent in splitting_resources}
    needed = {
        f"{query.resource}.resource_name",
        resource.time_field,
        *sources,
        *(f"{each}.id" for each in splitting_resources),
    }
    if resource.name == AD_SPEND_DAILY.name:
        needed |= {"metrics.cost_micros", *(field for field in query.fields if not is_metric(field))}
    asked = sent_query(resource, query).fields
    return frozenset(
        () if resource.is_custom else (each for each in asked if each not in needed and not is_segment(each))
    )


def _problems(resource: Resource, fields: Fields) -> list[str]:
    if not resource.is_custom:
        return [*resource.refusals, *_extra_problems(resource, fields)]
    query = sent_query(fitted(resource, splits_by_period(resource, fields)), resource.query)
    has_own_date = resource.typed is not None and DATE in resource.typed.fields
    return [*resource.refusals, *problems_of(query, fields, is_date_added=not has_own_date)]


def _extra_problems(resource: Resource, fields: Fields) -> Iterator[str]:
    if not resource.extra_fields or not (source := fields.get(resource.query.resource)):
        return
    own = [field for field in resource.query.fields if field not in resource.extra_fields]
    segments = [field for field in sent_query(resource, resource.query).fields if is_segment(field) and field in own]
    yield from (
        f"in extra_fields, {each}"
        for each in problems_of(Query((*segments, *resource.extra_fields), source.name), fields)
    )
    for field in resource.extra_fields:
        splits = is_segment(field) or (owner(field) in source.segments and owner(field) not in map(owner, own))
        if splits or (is_metric(field) and resource.kind is not Kind.REPORT):
            yield f"{field} in extra_fields would split its rows. Select it in a custom query instead."
        elif "ad_group" in OPTIONAL_PARENTS.get(source.name, ()) and owner(field) in ("ad_group", "ad_group_ad"):
            yield f"{field} in extra_fields would drop every Performance Max row. Join it on ad_group_id instead."
