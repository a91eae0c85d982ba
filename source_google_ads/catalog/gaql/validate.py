"""Check a query against Google's field metadata, before Google has to."""

from collections.abc import Iterator
from itertools import combinations, islice, product

from source_google_ads.catalog.gaql.fields import Field, Fields, fits, goes_with, splits_rows
from source_google_ads.catalog.gaql.guesses import meant_field, meant_resource, meant_value, namesakes
from source_google_ads.catalog.gaql.query import (
    DATE,
    DATE_SEGMENTS,
    LIST_OPERATORS,
    Condition,
    Query,
    is_metric,
    is_quoted,
    is_segment,
    resource_of,
    unquoted,
)
from source_google_ads.catalog.gaql.renames import rename_advice
from source_google_ads.common.problems import quoted

MOST_LIST_VALUES = 20_000
_MOST_PROBLEMS = 20
_AS_WRITTEN = "Set as_written there, to read the present figures at each sync."
_NULL_TESTS = ("IS NULL", "IS NOT NULL")
_OPERATORS_BY_TYPE = {
    "ENUM": ("=", "!=", "IN", "NOT IN"),
    "BOOLEAN": ("=", "!="),
    "DOUBLE": ("=", "!=", "<", ">", "IN", "NOT IN"),
    "FLOAT": ("=", "!=", "<", ">", "IN", "NOT IN"),
}
# The operators for a field that holds a list.
_REPEATED_OPERATORS = tuple(operator for operator in LIST_OPERATORS if operator.startswith("CONTAINS"))


def problems_of(query: Query, fields: Fields, is_date_added: bool = False) -> list[str]:
    """List what Google would refuse in a query, each with its fix.

    `is_date_added` says that the connector, not the user, selected the date, so the fix is never to remove it.
    """
    return list(islice(_problems(query, fields, is_date_added), _MOST_PROBLEMS))


def _problems(query: Query, fields: Fields, is_date_added: bool) -> Iterator[str]:
    source = fields.get(query.resource)
    if source is None or source.category != "RESOURCE":
        meant = meant_resource(query.resource, fields)
        yield _describe_unknown("resource", query.resource, meant)
        if not meant:
            return
        source = fields[meant]  # check the rest against it, so that all problems come at once

    known_names = []
    for name in query.used_fields:
        if name in fields and "." in name:
            known_names.append(name)
        else:
            yield _describe_unknown_field(name, source, fields)
    yield from _misfits(known_names, source, fields, is_date_added)
    usable = {name: fields[name] for name in known_names if fits(name, source)}
    yield from _misuses(query, source, usable, is_date_added)


def _describe_unknown_field(name: str, source: Field, fields: Fields) -> str:
    meant = meant_field(name, source, fields) or " or ".join(namesakes(name, source, fields)[:3])
    return _describe_unknown("field", name, meant)


def _describe_unknown(noun: str, name: str, meant: str | None) -> str:
    advice = rename_advice(name)
    if not advice:
        advice = f"Did you mean {meant}?" if meant else "Look it up in Google's Query Builder."
    return f"the {noun} {quoted(name)} is unknown. {advice}"


def _misfits(names: list[str], source: Field, fields: Fields, is_date_added: bool) -> Iterator[str]:
    """Describe those of a query's fields that exist, but cannot be used FROM the resource `source`."""
    to_remove = []
    for name in names:
        if fits(name, source):
            continue
        if f"{source.name}.{name}" in fields:
            yield f"with FROM {source.name}, write {name} as {source.name}.{name}."
        elif not (is_date_added and name == DATE):
            to_remove.append(name)
    if to_remove:
        yield f"{', '.join(to_remove)} cannot be used with FROM {source.name}. {_advise_source(names, fields)}"
    elif DATE in names and not fits(DATE, source):
        yield f"FROM {source.name} has no metrics by day. {_AS_WRITTEN}"


def _advise_source(names: list[str], fields: Fields) -> str:
    """Suggest up to three resources that have all of these fields."""
    resources = [field for field in fields.values() if field.category == "RESOURCE"]
    sources = [resource.name for resource in resources if all(fits(name, resource) for name in names)]
    if not sources:
        return "Remove that, or split the query in two."
    # First a resource that owns one of the fields, then one that shares a word with them, then the shortest.
    owners = {resource_of(name) for name in names}
    words = {word for name in names for word in name.split(".")[1:]}
    sources.sort(key=lambda source: (source not in owners, words.isdisjoint(source.split("_")), len(source)))
    return f"Remove that, or use FROM {' or '.join(sources[:3])}."


def _misuses(query: Query, source: Field, usable: Fields, is_date_added: bool) -> Iterator[str]:
    """Describe what is wrong with how a query selects, sorts, combines and filters the fields that fit its resource."""
    for field in usable.values():
        yield from _select_and_order_problems(query, source, field)
    segments = [field for name, field in usable.items() if is_segment(name) and name in query.fields]
    metrics = [field for name, field in usable.items() if is_metric(name)]
    yield from _clashes(segments, metrics, is_date_added)
    for condition in query.conditions:
        # dates.py checks the filters on dates.
        if condition.field in usable and condition.field not in DATE_SEGMENTS:
            yield from _condition_problems(condition, usable[condition.field])


def _select_and_order_problems(query: Query, source: Field, field: Field) -> Iterator[str]:
    name = field.name
    if name in query.fields and not field.selectable:
        yield f"{name} cannot be selected. Remove it."
    if name in query.sorted_fields and not field.sortable:
        yield f"{name} cannot be sorted by. Remove it from ORDER BY."
    if splits_rows(name, source) and name not in query.fields and name not in DATE_SEGMENTS:
        yield f"{name} splits rows, so Google filters or sorts by it only if it is selected. Add it to SELECT."


def _clashes(segments: list[Field], metrics: list[Field], is_date_added: bool) -> Iterator[str]:
    """Describe each segment that cannot be selected together with one of the metrics, or with another segment."""
    pairs = list(product(segments, metrics))
    for segment, later_segment in combinations(segments, 2):
        # A segment that lists no segment at all says nothing about which others it goes with.
        if any(is_segment(name) for name in segment.selectable_with):
            pairs.append((segment, later_segment))
    for segment, field in pairs:
        if goes_with(segment, field):
            continue
        if is_date_added and segment.name == DATE:
            yield f"Google has no {field.name} by day. Move it to a query of its own. {_AS_WRITTEN}"
        else:
            yield f"{segment.name} cannot be used together with {field.name}. Put them in separate queries."


def _condition_problems(condition: Condition, field: Field) -> Iterator[str]:
    allowed = _REPEATED_OPERATORS if field.is_repeated else _OPERATORS_BY_TYPE.get(field.data_type)
    if not field.filterable:
        yield f"{field.name} cannot be filtered. Remove it from WHERE, and filter in the warehouse."
    elif allowed and condition.operator not in (*allowed, *_NULL_TESTS):
        yield f"{field.name} cannot be filtered with {condition.operator}. Use one of: {', '.join(allowed)}."
    elif not field.is_repeated and condition.operator in _REPEATED_OPERATORS:
        yield f"{field.name} is not a list, so {condition.operator} does not apply. Use IN or LIKE."
    else:
        yield from _value_problems(condition.values, field)


def _value_problems(values: tuple[str, ...], field: Field) -> Iterator[str]:
    if len(values) > MOST_LIST_VALUES:
        yield f"the list for {field.name} has over {MOST_LIST_VALUES:,} values. Split the query."
    elif field.enum_values:
        for value in values:
            word = unquoted(value)
            if word.upper() not in field.enum_values:
                meant = meant_value(word.upper(), field.enum_values)
                advice = f"Did you mean {meant}?" if meant else "Check its spelling."
                yield f"{quoted(word)} is not a value of {field.name}. {advice}"
    elif field.data_type in ("STRING", "RESOURCE_NAME") and not all(is_quoted(value) for value in values):
        yield f"{field.name} is text. Put its value in straight quotes."
