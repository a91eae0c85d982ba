"""Google's rows, decoded straight into a type that is made once for each query."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from operator import attrgetter
from typing import Any

import msgspec
from msgspec.structs import astuple, replace

# A row of some query's own type; `column` reads it.
Row = Any
RowDecoder = msgspec.json.Decoder[list[Row]]


@cache
def json_key(name: str) -> str:
    """Spell one part of a field's name as replies do; this cannot be reversed.

    >>> json_key("google_analytics_4_settings")
    'googleAnalytics4Settings'
    """
    return re.sub("_(.)", lambda match: match[1].upper(), name)


def decoder_of(fields: Iterable[str], numbers: Mapping[str, type] | None = None) -> RowDecoder:
    """Make a decoder that keeps these fields, and parses `numbers`, which Google often sends as text.

    A resource and its own fields become attributes; what lies deeper stays plain JSON. Names are data to msgspec,
    never code.
    """
    return _decoder(tuple(fields), frozenset((numbers or {}).items()))


@cache
def _decoder(fields: tuple[str, ...], number_types: frozenset[tuple[str, type]]) -> RowDecoder:
    numbers = dict(number_types)
    types_by_resource: defaultdict[str, dict[str, Any]] = defaultdict(dict)
    for field in fields:
        resource, name, *deeper = field.split(".")
        is_number = field in numbers and not deeper
        types_by_resource[resource][name] = numbers[field] | None if is_number else Any
    # A row has a struct for each resource. One that Google leaves out is a struct of Nones.
    row_attributes = []
    for resource, types in types_by_resource.items():
        resource_type = _struct([(name, value_type, None) for name, value_type in types.items()])
        row_attributes.append((resource, resource_type, resource_type()))
    row_type = _struct(row_attributes)
    return msgspec.json.Decoder(list[row_type], strict=False)  # type: ignore[valid-type]


def column(rows: Sequence[Row], field: str) -> list[Any]:
    """List a field's value in each row, or None where Google left it out.

    >>> rows = decoder_of(["ad_group.id"], {"ad_group.id": int}).decode(b'[{"adGroup": {"id": "7"}}, {}]')
    >>> column(rows, "ad_group.id")
    [7, None]
    """
    resource, name, *deeper = field.split(".")
    return list(_inside(map(attrgetter(f"{resource}.{name}"), rows), deeper))


def columns(rows: Sequence[Row], fields: Iterable[str]) -> Iterator[Sequence[Any]]:
    """Give the `column` of each of many fields, faster: each resource's values are transposed only once."""
    by_resource: dict[str, dict[str, Sequence[Any]]] = {}
    for field in fields:
        if not rows:
            yield ()
            continue
        resource, name, *deeper = field.split(".")
        if resource not in by_resource:
            by_resource[resource] = _transposed(rows, resource)
        yield _inside(by_resource[resource][name], deeper)


def with_column(rows: Sequence[Row], field: str, values: Iterable[Any]) -> list[Row]:
    """Copy rows, giving each its value of a field that Google was not asked for."""
    resource, name = field.split(".")
    return [
        replace(row, **{resource: replace(getattr(row, resource), **{name: value})})
        for row, value in zip(rows, values, strict=False)
    ]


def _transposed(rows: Sequence[Row], resource: str) -> dict[str, Sequence[Any]]:
    """Give the column of each of one resource's fields, by the field's name."""
    structs = list(map(attrgetter(resource), rows))
    value_columns = zip(*map(astuple, structs), strict=True)
    return dict(zip(structs[0].__struct_fields__, value_columns, strict=True))


def _inside(values: Iterable[Any], path: list[str]) -> Any:
    """Follow a path of keys into each JSON value. What is missing or empty on the way stays as it is."""
    for part in path:
        key = json_key(part)
        # `value and` spares a call for each None, of which wide streams have many.
        values = [value.get(key) if type(value) is dict else value and _within_list(value, key) for value in values]
    return values


def _within_list(items: list[Any], key: str) -> list[Any]:
    """Collect a field from every item, for the few fields that lie inside a list of messages."""
    values = (item.get(key) if isinstance(item, dict) else _within_list(item, key) for item in items)
    return [value for value in values if value is not None]


def _struct(attributes: list[tuple[str, Any, Any]]) -> type[msgspec.Struct]:
    """Make a struct from each attribute's name, type and default."""
    return msgspec.defstruct("Row", attributes, rename=json_key, frozen=True, gc=False)
