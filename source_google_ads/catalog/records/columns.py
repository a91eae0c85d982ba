"""A field as a warehouse column: its name, type and value when Google leaves it out."""

import hashlib
import re
from collections.abc import Callable, Sequence
from enum import StrEnum
from functools import cache
from typing import Any

from source_google_ads.catalog.gaql.fields import Field
from source_google_ads.catalog.gaql.query import is_metric, is_segment
from source_google_ads.catalog.records.packing import canonical_json
from source_google_ads.common.problems import UnreadableValue

_LONGEST_NAME = 63


class ValueType(StrEnum):
    """A column's type, as 1 letter, so that state can save all of a stream's types in one short string."""

    INTEGER = "i"
    NUMBER = "n"
    BOOLEAN = "b"
    TEXT = "t"
    RESOURCE_NAME = "r"
    ENUM = "e"
    DATE = "d"
    TIME_TEXT = "w"
    MESSAGE = "m"
    LIST = "l"


_BY_DATA_TYPE = {
    **dict.fromkeys(("INT32", "INT64", "UINT64"), ValueType.INTEGER),
    **dict.fromkeys(("DOUBLE", "FLOAT"), ValueType.NUMBER),
    "BOOLEAN": ValueType.BOOLEAN,
    "ENUM": ValueType.ENUM,
    "RESOURCE_NAME": ValueType.RESOURCE_NAME,
    "MESSAGE": ValueType.MESSAGE,
}
_DEFAULTS = {
    ValueType.INTEGER: 0,
    ValueType.NUMBER: 0.0,
    ValueType.BOOLEAN: False,
    ValueType.TEXT: "",
    ValueType.ENUM: "UNSPECIFIED",
}

# These stay null when Google leaves them out: it has no figure, and 0 would be wrong.
_NOT_ZERO = re.compile(r"(^|_)(rate|share|score|percent|percentage|ratio|roas|ctr|bid_modifier)(_|$)")
_NOT_ZERO_METRIC = re.compile(
    r"(^|_)(average|per|cpc|cpm|cpv|cpe|margin|measurability|viewability|lift|bound|estimate|p_value|uplift"
    r"|unique_users)(_|$)"
)
# Absent ids stay null too: as 0 or "", they would all join to each other.
_JOINED_ON = re.compile(r"(^|_)(id|gclid|resource_name|experiment_arm)$")

Schema = dict[str, Any]
TEXT: Schema = {"type": ["null", "string"]}
INTEGER: Schema = {"type": ["null", "integer"]}
NUMBER: Schema = {"type": ["null", "number"]}
DATE: Schema = {**TEXT, "format": "date"}
TIMESTAMP: Schema = {**TEXT, "format": "date-time", "airbyte_type": "timestamp_with_timezone"}
_SCHEMAS: dict[ValueType, Schema] = {
    ValueType.INTEGER: INTEGER,
    ValueType.NUMBER: NUMBER,
    ValueType.BOOLEAN: {"type": ["null", "boolean"]},
    ValueType.DATE: DATE,
}


@cache
def column_name(field: str) -> str:
    """Name a field's column, within PostgreSQL's 63 characters.

    >>> column_name("ad_group.id"), len(column_name("x" * 80))
    ('ad_group_id', 63)
    """
    name = field.replace(".", "_")
    if len(name) <= _LONGEST_NAME:
        return name
    return f"{name[:54]}_{hashlib.sha256(field.encode()).hexdigest()[:8]}"


def type_of(field: Field) -> ValueType:
    if field.is_repeated:
        return ValueType.LIST
    if field.data_type == "DATE":
        # Google calls times, and times with an offset, DATE too.
        is_day = is_segment(field.name) or (field.name.endswith("_date") and not is_metric(field.name))
        return ValueType.DATE if is_day else ValueType.TIME_TEXT
    if field.data_type == "STRING" and field.name.endswith(("_date", "_date_time")):
        return ValueType.TIME_TEXT
    return _BY_DATA_TYPE.get(field.data_type, ValueType.TEXT)


def guessed_type(field: str) -> ValueType:
    """Choose a type for the null column of a field that Google has never described."""
    return ValueType.NUMBER if is_metric(field) else ValueType.INTEGER if field.endswith("_micros") else ValueType.TEXT


def schema_of(kind: ValueType) -> Schema:
    return dict(_SCHEMAS.get(kind, TEXT))


def default_of(field: str, kind: ValueType) -> Any:
    """Give the value of a field that Google left out.

    >>> default_of("metrics.clicks", ValueType.INTEGER), default_of("metrics.ctr", ValueType.NUMBER)
    (0, None)
    """
    name = field.rpartition(".")[2]
    is_figure = kind in (ValueType.INTEGER, ValueType.NUMBER)
    if _JOINED_ON.search(name) and kind is not ValueType.LIST:
        return None
    if is_figure and (_NOT_ZERO.search(name) or (is_metric(field) and _NOT_ZERO_METRIC.search(name))):
        return None
    return "[]" if kind is ValueType.LIST else _DEFAULTS.get(kind)


NUMBERS: dict[ValueType, type] = {ValueType.INTEGER: int, ValueType.NUMBER: float}


@cache
def finisher_of(field: str, kind: ValueType, omitted_as_null: bool) -> Callable[[Sequence[Any]], Sequence[Any]]:
    """Make the function that turns a field's decoded values into its column's."""
    default = None if omitted_as_null else default_of(field, kind)
    convert: Callable[[Any], Any] | None = None
    if kind in (ValueType.DATE, ValueType.RESOURCE_NAME) or field.endswith("gclid"):
        convert = _unless_empty
    elif kind in (ValueType.MESSAGE, ValueType.LIST):
        convert = _text
    elif field.count(".") > 1:
        # Only a resource's own fields are typed by the decoder.
        convert = _text if kind is ValueType.TEXT else NUMBERS.get(kind)

    def finish(values: Sequence[Any]) -> Sequence[Any]:
        if not convert:
            return values if default is None else [default if value is None else value for value in values]
        try:
            return [default if value is None else convert(value) for value in values]
        except (TypeError, ValueError):
            if convert not in NUMBERS.values():
                raise
            raise UnreadableValue(f"Google sent an unreadable row: {field} is not a number.") from None

    return finish


def _unless_empty(value: Any) -> str | None:
    return _text(value) if value else None


def _text(value: Any) -> str:
    # A field mask is a message that Google already sends as text.
    return value if type(value) is str else canonical_json(value).decode()
