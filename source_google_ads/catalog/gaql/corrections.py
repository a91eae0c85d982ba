"""Suggest a corrected query, fixing only the mistakes that have one clear fix."""

from dataclasses import replace

from source_google_ads.catalog.gaql.fields import Field, Fields, fits, splits_rows
from source_google_ads.catalog.gaql.guesses import meant_field, meant_resource, meant_value
from source_google_ads.catalog.gaql.query import DATE_SEGMENTS, Condition, Query, unquoted
from source_google_ads.catalog.gaql.renames import is_dropped


def corrected(query: Query, fields: Fields, keeps_clauses: bool) -> Query | None:
    """Give the query that was probably meant, or None. `keeps_clauses` keeps ORDER BY, LIMIT and PARAMETERS."""
    resource = meant_resource(query.resource, fields)
    if not resource:
        return None
    source = fields[resource]
    conditions = tuple(_corrected_condition(condition, source, fields) for condition in query.conditions)
    selected = [
        _corrected_name(name, source, fields) for name in query.fields if name in fields or not is_dropped(name)
    ]
    # Google allows a filter on a field that splits rows only if that field is selected.
    for condition in conditions:
        if splits_rows(condition.field, source) and condition.field not in DATE_SEGMENTS:
            selected.append(condition.field)
    if not selected:
        return None
    suggestion = Query(tuple(dict.fromkeys(selected)), source.name, conditions)
    if not keeps_clauses:
        return suggestion
    order_by = tuple((_corrected_name(name, source, fields), direction) for name, direction in query.order_by)
    return replace(suggestion, order_by=order_by, limit=query.limit, parameters=query.parameters)


def _corrected_name(name: str, source: Field, fields: Fields) -> str:
    if name not in fields or "." not in name:
        return meant_field(name, source, fields) or name
    # A real field may need a prefix: with FROM ad_group_ad, `ad.id` is written `ad_group_ad.ad.id`.
    prefixed = f"{source.name}.{name}"
    return prefixed if prefixed in fields and not fits(name, source) else name


def _corrected_condition(condition: Condition, source: Field, fields: Fields) -> Condition:
    name = _corrected_name(condition.field, source, fields)
    enum_values = fields[name].enum_values if name in fields else ()
    return Condition(
        name, condition.operator, tuple(_corrected_value(value, enum_values) for value in condition.values)
    )


def _corrected_value(value: str, enum_values: tuple[str, ...]) -> str:
    word = unquoted(value).upper()
    if word in enum_values:
        return value
    return meant_value(word, enum_values) or value
