"""Tell whether rows break what Google promises of every reply.

The change feed's rows are always checked. Others are checked only after an exception, to say whose fault it was.
"""

from collections.abc import Callable
from datetime import date, datetime
from typing import Any

import msgspec

from source_google_ads.catalog.gaql.query import Query
from source_google_ads.catalog.records.rows import json_key

_PERIODS = ("segments.date", "segments.week", "segments.month", "segments.quarter")
_IDS = ("customer.id", "customer_client.id", "campaign.id", "label.id")
_TEXTS = ("resource_name", "descriptive_name", "time_zone", "currency_code", "name", "status")


def flaw_in(query: Query, rows: bytes) -> str | None:
    """Describe the first flaw in a JSON list of a query's rows.

    >>> query = Query(("segments.date",), "campaign")
    >>> flaw_in(query, b'[{"campaign": {"resourceName": "customers/1/campaigns/2"}}]')
    'segments.date is missing'
    """
    required = _required_fields(query)
    for row in msgspec.json.decode(rows):
        for field in (f"{query.resource}.resource_name", *query.fields):
            try:
                values = _values(row, field.split("."))
                for value in values:
                    _parser_of(field)(value)
            except (TypeError, ValueError):
                return f"{field} is not of its type"
            if field in required and not any(values):
                return f"{field} is missing"
    return None


def _required_fields(query: Query) -> set[str]:
    """Give the fields that have a value in every row, if they are selected."""
    required = {f"{query.resource}.resource_name", *_PERIODS, "segments.year", "segments.conversion_action"}
    if f"{query.resource}.id" in _IDS:
        required.add(f"{query.resource}.id")
    required.update(field for field in query.filtered_fields if field.endswith("_date_time"))
    return required


def _values(message: Any, path: list[str]) -> list[Any]:
    """List a field's values, of which there are several if it lies inside a list."""
    if message is None:
        return []
    if not path:
        return [message]
    if isinstance(message, list):
        return [value for item in message for value in _values(item, path)]
    if not isinstance(message, dict):
        raise TypeError
    return _values(message.get(json_key(path[0])), path[1:])


def _parser_of(field: str) -> Callable[[Any], object]:
    """Give a function that raises if a value cannot be the field's, as far as its name tells."""
    name = field.rpartition(".")[2]
    if field in _PERIODS:
        return date.fromisoformat
    if name.endswith("_date_time"):
        return lambda text: text == "" or datetime.fromisoformat(text)
    if name.endswith("_micros") or field in _IDS or field in ("segments.year", "metrics.conversions"):
        return float
    if name in _TEXTS or field.startswith("change_status."):
        return str.strip  # raises for anything but text
    if name == "applied_labels":
        return lambda names: [str.strip(label) for label in names]
    return str
