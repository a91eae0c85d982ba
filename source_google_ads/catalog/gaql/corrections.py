"""Suggest a corrected query, fixing only the mistakes that have one clear fix."""

from dataclasses import replace

from source_google_ads.catalog.gaql.fields import Fields
from source_google_ads.catalog.gaql.query import DATE_SEGMENTS, Condition, Query, is_segment, owner, unquoted
from source_google_ads.catalog.gaql.renames import is_dropped
from source_google_ads.catalog.gaql.validate import fits, meant_field, meant_resource, meant_value


def corrected(query: Query, fields: Fields, keeps_clauses: bool) -> Query | None:
    if not (source := fields.get(meant_resource(query.resource, fields) or "")):
        return None

    def meant(name: str) -> str:
        if name in fields and "." in name:
            return inner if not fits(name, source) and (inner := f"{source.name}.{name}") in fields else name
        return meant_field(name, source, fields) or name

    def condition(typed: Condition) -> Condition:
        name = meant(typed.field)
        known = fields[name].enum_values if name in fields else ()
        values = (
            value if unquoted(value).upper() in known else meant_value(unquoted(value).upper(), known) or value
            for value in typed.values
        )
        return Condition(name, typed.operator, tuple(values))

    conditions = tuple(map(condition, query.conditions))
    selected = [meant(name) for name in query.fields if name in fields or not is_dropped(name)]
    # Google allows a filter on a segmenting field only if that field is selected.
    filtered = (each.field for each in conditions if each.field not in DATE_SEGMENTS)
    selected += [name for name in filtered if is_segment(name) or owner(name) in source.segments]
    plain = Query(tuple(dict.fromkeys(selected)), source.name, conditions)
    if not keeps_clauses:
        return plain if selected else None
    order = tuple((meant(name), direction) for name, direction in query.order_by)
    return replace(plain, order_by=order, limit=query.limit, parameters=query.parameters) if selected else None
