"""Google's rows, decoded straight into a type that is made once for each query."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from operator import attrgetter
from typing import Any

import msgspec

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
    resources: defaultdict[str, dict[str, Any]] = defaultdict(dict)
    numbers = dict(number_types)
    for field in fields:
        resource, name, *deeper = field.split(".")
        number = numbers.get(field)
        resources[resource][name] = number | None if number and not deeper else Any
    parts = {
        resource: _struct([(name, kind, None) for name, kind in names.items()]) for resource, names in resources.items()
    }
    row = _struct([(resource, part, part()) for resource, part in parts.items()])
    return msgspec.json.Decoder(list[row], strict=False)  # type: ignore[valid-type]


def column(rows: Sequence[Row], field: str) -> list[Any]:
    """List a field's value in each row, or None where Google left it out.

    >>> rows = decoder_of(["ad_group.id"], {"ad_group.id": int}).decode(b'[{"adGroup": {"id": "7"}}, {}]')
    >>> column(rows, "ad_group.id")
    [7, None]
    """
    resource, name, *deeper = field.split(".")
    return list(_inside(map(attrgetter(f"{resource}.{name}"), rows), deeper))


def columns(rows: Sequence[Row], fields: Iterable[str]) -> Iterator[Sequence[Any]]:
    """Give many fields' columns, transposing each resource's rows only once."""
    by_resource: dict[str, dict[str, Sequence[Any]]] = {}
    for field in fields:
        resource, name, *deeper = field.split(".")
        if rows and resource not in by_resource:
            parts = list(map(attrgetter(resource), rows))
            turned = zip(*map(msgspec.structs.astuple, parts), strict=True)
            by_resource[resource] = dict(zip(parts[0].__struct_fields__, turned, strict=True))
        yield _inside(by_resource[resource][name], deeper) if rows else ()


def with_column(rows: Sequence[Row], field: str, values: Iterable[Any]) -> list[Row]:
    """Give rows a value that Google was not asked for."""
    resource, name = field.split(".")
    replace = msgspec.structs.replace
    return [
        replace(row, **{resource: replace(getattr(row, resource), **{name: value})})
        for row, value in zip(rows, values, strict=False)
    ]


def _inside(values: Iterable[Any], path: list[str]) -> Any:
    for key in map(json_key, path):
        values = [value.get(key) if type(value) is dict else value and _within_list(value, key) for value in values]
    return values


def _within_list(items: list[Any], key: str) -> list[Any]:
    """Collect a field from every item, for the few fields that lie inside a list of messages."""
    found = (item.get(key) if isinstance(item, dict) else _within_list(item, key) for item in items)
    return [value for value in found if value is not None]


def _struct(fields: list[tuple[str, Any, Any]]) -> type[msgspec.Struct]:
    return msgspec.defstruct("Row", fields, rename=json_key, frozen=True, gc=False)
