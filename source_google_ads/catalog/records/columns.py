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
    # A time, or a date that is a setting, kept as the text that Google sent.
    TIME_TEXT = "w"
    # These two are stored as JSON text.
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
# The Python type that each numeric column is parsed into.
NUMBERS: dict[ValueType, type] = {ValueType.INTEGER: int, ValueType.NUMBER: float}

# Google leaves out a field that has its type's default value.
_DEFAULTS = {
    ValueType.INTEGER: 0,
    ValueType.NUMBER: 0.0,
    ValueType.BOOLEAN: False,
    ValueType.TEXT: "",
    ValueType.ENUM: "UNSPECIFIED",
    ValueType.LIST: "[]",
}

# These stay null when Google leaves them out: it has no figure, and 0 would be wrong.
_NOT_ZERO = re.compile(r"(^|_)(rate|share|score|percent|percentage|ratio|roas|ctr|bid_modifier)(_|$)")
_NOT_ZERO_METRIC = re.compile(
    r"(^|_)(average|per|cpc|cpm|cpv|cpe|margin|measurability|viewability|lift|bound|estimate|p_value|uplift"
    r"|unique_users)(_|$)"
)
# Absent ids stay null too: as 0 or "", they would all join to each other.
_JOINED_ON = re.compile(r"(^|_)(id|gclid|resource_name|experiment_arm)$")

ColumnConverter = Callable[[Sequence[Any]], Sequence[Any]]

# A column's JSON schema.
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
    """Name a field's column, within PostgreSQL's 63 characters. A longer name is cut, and ends in a hash.

    >>> column_name("ad_group.id"), len(column_name("x" * 80))
    ('ad_group_id', 63)
    """
    name = field.replace(".", "_")
    if len(name) <= _LONGEST_NAME:
        return name
    return f"{name[:54]}_{hashlib.sha256(field.encode()).hexdigest()[:8]}"


def type_of(field: Field) -> ValueType:
    """Choose a column's type from Google's description of its field."""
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
    if is_metric(field):
        return ValueType.NUMBER
    return ValueType.INTEGER if field.endswith("_micros") else ValueType.TEXT


def schema_of(value_type: ValueType) -> Schema:
    return dict(_SCHEMAS.get(value_type, TEXT))


def default_of(field: str, value_type: ValueType) -> Any:
    """Give the value of a field that Google left out.

    >>> default_of("metrics.clicks", ValueType.INTEGER), default_of("metrics.ctr", ValueType.NUMBER)
    (0, None)
    """
    name = field.rpartition(".")[2]
    if _JOINED_ON.search(name) and value_type is not ValueType.LIST:
        return None
    if value_type in NUMBERS and (_NOT_ZERO.search(name) or (is_metric(field) and _NOT_ZERO_METRIC.search(name))):
        return None
    return _DEFAULTS.get(value_type)


@cache
def column_converter(field: str, value_type: ValueType, omitted_as_null: bool) -> ColumnConverter:
    """Make the function that turns all of a field's decoded values into its column's, with defaults filled in."""
    default = None if omitted_as_null else default_of(field, value_type)
    convert = _value_converter(field, value_type)

    def convert_column(values: Sequence[Any]) -> Sequence[Any]:
        if not convert:
            return values if default is None else [default if value is None else value for value in values]
        try:
            return [default if value is None else convert(value) for value in values]
        except (TypeError, ValueError):
            if convert not in NUMBERS.values():
                raise
            raise UnreadableValue(f"Google sent an unreadable row: {field} is not a number.") from None

    return convert_column


def _value_converter(field: str, value_type: ValueType) -> Callable[[Any], Any] | None:
    """Choose the function that converts one decoded value, or None if it needs no converting."""
    if value_type in (ValueType.DATE, ValueType.RESOURCE_NAME) or field.endswith("gclid"):
        return _text_or_none
    if value_type in (ValueType.MESSAGE, ValueType.LIST):
        return _text
    if field.count(".") > 1:
        # The decoder parses only a resource's own fields, and leaves deeper ones as plain JSON.
        return _text if value_type is ValueType.TEXT else NUMBERS.get(value_type)
    return None


def _text_or_none(value: Any) -> str | None:
    return _text(value) if value else None


def _text(value: Any) -> str:
    # A field mask is a message that Google already sends as text.
    return value if type(value) is str else canonical_json(value).decode()
