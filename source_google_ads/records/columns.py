"""A field as a warehouse column: its name, type and value when Google leaves it out."""

import hashlib
import re
from collections.abc import Callable
from enum import StrEnum
from typing import Any

import msgspec

from source_google_ads.gaql.fields import Field
from source_google_ads.gaql.query import is_metric, is_segment

_LONGEST_NAME = 63


class Type(StrEnum):
    """One letter each, since state holds a stream's types as one word."""

    INTEGER = "i"
    NUMBER = "n"
    BOOLEAN = "b"
    TEXT = "t"
    ENUM = "e"
    DATE = "d"
    TIME_TEXT = "w"
    MESSAGE = "m"
    LIST = "l"


_BY_DATA_TYPE = {
    **dict.fromkeys(("INT32", "INT64", "UINT64"), Type.INTEGER),
    **dict.fromkeys(("DOUBLE", "FLOAT"), Type.NUMBER),
    "BOOLEAN": Type.BOOLEAN,
    "ENUM": Type.ENUM,
    "MESSAGE": Type.MESSAGE,
}
_DEFAULTS = {Type.INTEGER: 0, Type.NUMBER: 0.0, Type.BOOLEAN: False, Type.TEXT: "", Type.ENUM: "UNSPECIFIED"}

# Zero is a claim for these, where absence only means that Google has no figure.
_NOT_ZERO = re.compile(r"(^|_)(rate|share|score|percent|percentage|ratio|roas|ctr|bid_modifier)(_|$)")
_NOT_ZERO_METRIC = re.compile(
    r"(^|_)(average|per|cpc|cpm|cpv|cpe|margin|measurability|viewability|lift|bound|estimate|p_value|uplift)(_|$)"
)

Schema = dict[str, Any]
TEXT: Schema = {"type": ["null", "string"]}
INTEGER: Schema = {"type": ["null", "integer"]}
NUMBER: Schema = {"type": ["null", "number"]}
DATE: Schema = {**TEXT, "format": "date"}
TIMESTAMP: Schema = {**TEXT, "format": "date-time", "airbyte_type": "timestamp_with_timezone"}
_SCHEMAS: dict[Type, Schema] = {
    Type.INTEGER: INTEGER,
    Type.NUMBER: NUMBER,
    Type.BOOLEAN: {"type": ["null", "boolean"]},
    Type.DATE: DATE,
}


def column_name(field: str) -> str:
    """Name a field's column, within PostgreSQL's 63 characters.

    >>> column_name("ad_group.id"), len(column_name("x" * 80))
    ('ad_group_id', 63)
    """
    name = field.replace(".", "_")
    if len(name) <= _LONGEST_NAME:
        return name
    return f"{name[:54]}_{hashlib.sha256(field.encode()).hexdigest()[:8]}"


def type_of(field: Field) -> Type:
    if field.is_repeated:
        return Type.LIST
    if field.data_type == "DATE":
        # Google calls times, and times with an offset, DATE too.
        is_day = is_segment(field.name) or (field.name.endswith("_date") and not is_metric(field.name))
        return Type.DATE if is_day else Type.TIME_TEXT
    if field.data_type == "STRING" and field.name.endswith(("_date", "_date_time")):
        return Type.TIME_TEXT
    return _BY_DATA_TYPE.get(field.data_type, Type.TEXT)


def schema_of(kind: Type) -> Schema:
    return dict(_SCHEMAS.get(kind, TEXT))


def default_of(field: str, kind: Type) -> Any:
    """Give the value of a field that Google left out.

    >>> default_of("metrics.clicks", Type.INTEGER), default_of("metrics.ctr", Type.NUMBER)
    (0, None)
    """
    name = field.rpartition(".")[2]
    is_figure = kind in (Type.INTEGER, Type.NUMBER)
    if is_figure and (_NOT_ZERO.search(name) or (is_metric(field) and _NOT_ZERO_METRIC.search(name))):
        return None
    return "[]" if kind is Type.LIST else _DEFAULTS.get(kind)


_canonical_json = msgspec.json.Encoder(order="deterministic").encode


def _numbers(number: Callable[[Any], Any]) -> Callable[[list[Any]], list[Any]]:
    # float() also reads Google's "NaN" and "Infinity", which are then written as null.
    return lambda values: [None if value is None else number(value) for value in values]


def _texts(values: list[Any]) -> list[Any]:
    # A field mask is a message that Google already sends as text.
    return [value if value is None or type(value) is str else _canonical_json(value).decode() for value in values]


CONVERTERS: dict[Type, Callable[[list[Any]], list[Any]]] = {
    Type.INTEGER: _numbers(int),
    Type.NUMBER: _numbers(float),
    Type.DATE: lambda values: [value or None for value in values],
    Type.TEXT: _texts,
    Type.MESSAGE: _texts,
    Type.LIST: _texts,
}
