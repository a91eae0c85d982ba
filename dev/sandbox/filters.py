"""WHERE conditions: checked against their field's type, then turned into tests of a value."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, time
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo

from dev.sandbox import dates
from dev.sandbox.errors import query_error
from dev.sandbox.gaql import Condition, Token
from dev.sandbox.protos import Json

_EQUALITY = {"=", "!=", "IN", "NOT IN"}
_NULLS = {"IS NULL", "IS NOT NULL"}
_ORDERED = _EQUALITY | _NULLS | {">", ">=", "<", "<=", "BETWEEN"}
_TEXT = _EQUALITY | _NULLS | {"LIKE", "NOT LIKE", "REGEXP_MATCH", "NOT REGEXP_MATCH"}
_OPERATORS = {
    "BOOLEAN": {"=", "!="},
    "ENUM": _EQUALITY,
    "DOUBLE": _ORDERED - {">=", "<=", "BETWEEN"},
    "FLOAT": _ORDERED - {">=", "<=", "BETWEEN"},
    "DATE": _ORDERED | {"DURING"},
    "STRING": _TEXT | _ORDERED,
    "RESOURCE_NAME": _TEXT,
    "MESSAGE": set(),
}
_REPEATED = _NULLS | {"CONTAINS ANY", "CONTAINS ALL", "CONTAINS NONE"}
_COMPARISONS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}


@dataclass
class Filter:
    """A condition with typed values. Dates and times are naive datetimes in the account's zone."""

    field: str
    operator: str
    values: list[Any]
    test: Callable[[Any], bool]


def compile_filter(condition: Condition, meta: Json, now: datetime | None = None, whole_days: bool = False) -> Filter:
    """`now` is in the account's zone. With `whole_days`, a bare date as upper bound is that day's end."""
    field, op, tokens = condition
    data_type = meta["dataType"]
    if op not in (_REPEATED if meta.get("isRepeated") else _OPERATORS.get(data_type, _ORDERED)):
        raise query_error("OPERATOR_FIELD_MISMATCH", f"The operator {op} cannot be used with '{field}'.")
    if data_type != "DATE" or op in _NULLS or now is None:
        values = [_typed(token, meta) for token in tokens]
        return Filter(field, op, values, _test(op, values))

    zone = ZoneInfo(str(now.tzinfo))
    if op == "DURING":
        first, last = dates.during(tokens[0].text if tokens[0].kind == "word" else "a string", now.date())
        op, values = "BETWEEN", [datetime.combine(first, time.min), datetime.combine(last, time.max)]
    else:
        values = [dates.wall_time(token.text, zone) for token in tokens]
        if field in dates.CORE:
            _check_period_starts(field, tokens, [value.date() for value in values])
        elif whole_days and op in ("<=", "BETWEEN") and len(tokens[-1].text) <= 10:
            values[-1] = datetime.combine(values[-1], time.max)
    test = _test(op, values)
    return Filter(field, op, values, lambda text: bool(text) and test(_naive(text)))


@lru_cache(maxsize=50_000)
def _naive(text: str) -> datetime:
    return datetime.fromisoformat(text).replace(tzinfo=None)


def _check_period_starts(field: str, tokens: tuple[Token, ...], days: list[date]) -> None:
    for token, day in zip(tokens, days, strict=True):
        if len(token.text) > 10 or not 1900 < day.year < 9000:
            raise query_error("INVALID_DATE_FORMAT", f"Invalid date: '{token.text}'. Use 'YYYY-MM-DD'.")
        if dates.period(field, day)[0] != day:
            raise query_error("MISALIGNED_DATE_FOR_FILTER", f"'{day}' does not start a period of '{field}'.")


def _typed(token: Token, meta: Json) -> Any:
    data_type, invalid = meta["dataType"], f"Invalid value for '{meta['name']}': {token.text}."
    if data_type == "ENUM":
        if token.text not in meta.get("enumValues", ()):
            raise query_error("BAD_ENUM_CONSTANT", invalid)
        if token.text in ("UNKNOWN", "UNSPECIFIED"):
            raise query_error("PROHIBITED_ENUM_CONSTANT", invalid)
        return token.text
    if data_type == "BOOLEAN":
        if token.text.lower() not in ("true", "false"):
            raise query_error("BAD_VALUE", invalid)
        return token.text.lower() == "true"
    if data_type in ("STRING", "RESOURCE_NAME"):
        if token.kind != "string":
            raise query_error("BAD_VALUE", invalid)
        return token.text
    try:
        return int(token.text) if "INT" in data_type else float(token.text)
    except ValueError:
        raise query_error("BAD_NUMBER", invalid) from None


def _test(op: str, values: list[Any]) -> Callable[[Any], bool]:
    if op in ("!=", "NOT IN", "NOT LIKE", "NOT REGEXP_MATCH", "IS NOT NULL"):
        positive = _test("=" if op == "!=" else op.replace("NOT ", ""), values)
        return lambda value: not positive(value)
    if op in _COMPARISONS:
        return lambda value: value is not None and _COMPARISONS[op](value, values[0])
    if op in ("LIKE", "REGEXP_MATCH"):
        pattern = _like(values[0]) if op == "LIKE" else _regexp(values[0])
        return lambda value: pattern.fullmatch(value or "") is not None
    members = frozenset(values)
    tests: dict[str, Callable[[Any], bool]] = {
        "IS NULL": lambda value: value is None or value == [],
        "BETWEEN": lambda value: value is not None and values[0] <= value <= values[1],
        "CONTAINS ANY": lambda items: not members.isdisjoint(items or ()),
        "CONTAINS ALL": lambda items: members.issubset(items or ()),
        "CONTAINS NONE": lambda items: members.isdisjoint(items or ()),
    }
    return tests.get(op, members.__contains__)


def _like(pattern: str) -> re.Pattern[str]:
    wildcards = {"%": ".*", "_": "."}
    pieces = re.findall(r"\[([][%_])\]|(.)", pattern)
    regexp = "".join(wildcards.get(plain) or re.escape(escaped or plain) for escaped, plain in pieces)
    return re.compile(regexp, re.IGNORECASE | re.DOTALL)


def _regexp(pattern: str) -> re.Pattern[str]:
    try:
        if re.search(r"\(\?<?[=!]|\\[1-9]", pattern):
            raise re.error("RE2 has no look-arounds or back-references")
        return re.compile(pattern)
    except re.error as error:
        raise query_error("BAD_VALUE", f"Invalid regular expression: {error}.") from None
