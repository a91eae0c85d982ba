"""Check a query against Google's field metadata, before Google has to."""

from collections.abc import Collection, Iterator
from itertools import combinations, islice, product

from source_google_ads.catalog.gaql.fields import Field, Fields
from source_google_ads.catalog.gaql.query import (
    DATE,
    DATE_SEGMENTS,
    LIST_OPERATORS,
    Condition,
    Query,
    is_metric,
    is_segment,
    owner,
    unquoted,
)
from source_google_ads.catalog.gaql.renames import real_name, rename_advice
from source_google_ads.common.problems import nearest, quoted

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
_REPEATED_OPERATORS = tuple(operator for operator in LIST_OPERATORS if operator.startswith("CONTAINS"))


def problems_of(query: Query, fields: Fields, is_date_added: bool = False) -> list[str]:
    """List what Google would refuse in a query, each with its fix."""
    return list(islice(_problems(query, fields, is_date_added), _MOST_PROBLEMS))


def meant_resource(name: str, fields: Fields) -> str | None:
    resources = [each for each, field in fields.items() if field.category == "RESOURCE"]
    return next((each for each in (name, real_name(name)) if each in resources), None) or nearest(name, resources)


def meant_field(name: str, source: Field, fields: Fields) -> str | None:
    """Find the field that an unknown name stands for: renamed, commonly guessed, lacking its prefix, or misspelt."""
    names = [name, *(f"{prefix}.{name}" for prefix in (source.name, "metrics", "segments"))]
    candidates = [each for name in names for each in (name, real_name(name), f"{name}_micros")]
    exact = next((each for each in candidates if each and "." in each and each in fields and fits(each, source)), None)
    if exact or (namesakes := _namesakes(name, source, fields)):
        return exact or (namesakes[0] if len(namesakes) == 1 else None)
    return nearest(name, (each for each in fields if "." in each and fits(each, source)))


def meant_value(value: str, known: Collection[str]) -> str | None:
    return renamed if (renamed := real_name(value)) in known else nearest(value, known)


def _namesakes(name: str, source: Field, fields: Fields) -> list[str]:
    """List the fields that contain this name as a subfield, or else those with the same owner and last part."""
    last = name.rpartition(".")[2]
    usable = [each for each in fields if "." in each and owner(each) == owner(name) and fits(each, source)]
    holding = [each for each in usable if name.startswith(f"{each}.")]
    return holding or sorted((each for each in usable if each.endswith((f".{last}", f".{last}_micros"))), key=len)


def fits(name: str, source: Field) -> bool:
    if is_metric(name) or is_segment(name):
        return name in source.metrics or name in source.segments
    return owner(name) in (source.name, *source.attribute_resources, *source.segments)


def goes_with(one: Field, other: Field) -> bool:
    """Tell whether two fields can be selected together. Google sometimes lists that on only one of them."""
    return other.name in one.selectable_with or one.name in other.selectable_with


def _problems(query: Query, fields: Fields, is_date_added: bool) -> Iterator[str]:
    source = fields.get(query.resource)
    if source is None or source.category != "RESOURCE":
        yield _unknown("resource", query.resource, meant_resource(query.resource, fields))
        if not (source := fields.get(meant_resource(query.resource, fields) or "")):
            return

    ordered = [name for name, _ in query.order_by]
    used = list(dict.fromkeys((*query.fields, *query.filtered_fields, *ordered)))
    known = [name for name in used if name in fields and "." in name]
    for name in used:
        if name not in known:
            meant = meant_field(name, source, fields) or " or ".join(_namesakes(name, source, fields)[:3])
            yield _unknown("field", name, meant)

    misfits = [name for name in known if not fits(name, source)]
    inner = [name for name in misfits if f"{source.name}.{name}" in fields]
    yield from (f"with FROM {source.name}, write {name} as {source.name}.{name}." for name in inner)
    if named := [name for name in misfits if name not in inner and not (is_date_added and name == DATE)]:
        yield f"{', '.join(named)} cannot be used with FROM {source.name}. {_better_source(known, fields)}"
    elif DATE in misfits:
        yield f"FROM {source.name} has no metrics by day. {_AS_WRITTEN}"
    usable = {name: fields[name] for name in known if name not in misfits}

    for name, field in usable.items():
        if name in query.fields and not field.selectable:
            yield f"{name} cannot be selected. Remove it."
        if name in ordered and not field.sortable:
            yield f"{name} cannot be sorted by. Remove it from ORDER BY."
        splits_rows = is_segment(name) or owner(name) in source.segments
        if splits_rows and name not in query.fields and name not in DATE_SEGMENTS:
            yield f"{name} splits rows, so Google filters or sorts by it only if it is selected. Add it to SELECT."
    yield from _clashes(
        [field for name, field in usable.items() if name in query.fields or is_metric(name)], is_date_added
    )
    for condition in query.conditions:
        if condition.field in usable:
            yield from _condition_problems(condition, usable[condition.field])


def _unknown(noun: str, name: str, meant: str | None) -> str:
    advice = rename_advice(name) or (meant and f"Did you mean {meant}?") or "Look it up in Google's Query Builder."
    return f"the {noun} {quoted(name)} is unknown. {advice}"


def _better_source(names: list[str], fields: Fields) -> str:
    owners = {owner(name) for name in names}
    words = {word for name in names for word in name.split(".")[1:]}
    sources = [
        field.name
        for field in fields.values()
        if field.category == "RESOURCE" and all(fits(name, field) for name in names)
    ]
    sources.sort(key=lambda source: (source not in owners, words.isdisjoint(source.split("_")), len(source)))
    if not sources:
        return "Remove that, or split the query in two."
    return f"Remove that, or use FROM {' or '.join(sources[:3])}."


def _clashes(selected: list[Field], is_date_added: bool) -> Iterator[str]:
    segments = [field for field in selected if is_segment(field.name)]
    metrics = [field for field in selected if is_metric(field.name)]
    # A segment that lists no segment at all says nothing about which others it goes with.
    pairs = [pair for pair in combinations(segments, 2) if any(map(is_segment, pair[0].selectable_with))]
    for segment, other in (*product(segments, metrics), *pairs):
        if goes_with(segment, other):
            continue
        if is_date_added and segment.name == DATE:
            yield f"Google has no {other.name} by day. Move it to a query of its own. {_AS_WRITTEN}"
        else:
            yield f"{segment.name} cannot be used together with {other.name}. Put them in separate queries."


def _condition_problems(condition: Condition, field: Field) -> Iterator[str]:
    allowed = _REPEATED_OPERATORS if field.is_repeated else _OPERATORS_BY_TYPE.get(field.data_type)
    if field.name in DATE_SEGMENTS:
        return
    if not field.filterable:
        yield f"{field.name} cannot be filtered. Remove it from WHERE, and filter in the warehouse."
    elif allowed and condition.operator not in (*allowed, *_NULL_TESTS):
        yield f"{field.name} cannot be filtered with {condition.operator}. Use one of: {', '.join(allowed)}."
    elif not field.is_repeated and condition.operator in _REPEATED_OPERATORS:
        yield f"{field.name} is not a list, so {condition.operator} does not apply. Use IN or LIKE."
    elif len(condition.values) > MOST_LIST_VALUES:
        yield f"the list for {field.name} has over {MOST_LIST_VALUES:,} values. Split the query."
    elif field.enum_values:
        for value in map(unquoted, condition.values):
            if value.upper() not in field.enum_values:
                meant = meant_value(value.upper(), field.enum_values)
                advice = f"Did you mean {meant}?" if meant else "Check its spelling."
                yield f"{quoted(value)} is not a value of {field.name}. {advice}"
    elif field.data_type in ("STRING", "RESOURCE_NAME") and any(v[0] not in "'\"" for v in condition.values):
        yield f"{field.name} is text. Put its value in straight quotes."
