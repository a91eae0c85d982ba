"""Find a selected field's values in Google's rows."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

_NOTHING: dict[str, Any] = {}


@cache
def json_key(name: str) -> str:
    """Spell one part of a field's name as replies do; this cannot be reversed.

    >>> json_key("google_analytics_4_settings")
    'googleAnalytics4Settings'
    """
    return re.sub("_(.)", lambda match: match[1].upper(), name)


class Table:
    """Rows read by column, walking to each enclosing object once for all the fields in it."""

    def __init__(self, rows: Sequence[dict[str, Any]]) -> None:
        self._objects: dict[str, Sequence[Any]] = {"": rows}

    def column(self, field: str, default: Any = None) -> list[Any]:
        """List a field's value in each row.

        >>> Table([{"adGroup": {"id": "7"}}, {}]).column("ad_group.id")
        ['7', None]
        """
        parent, _, name = field.rpartition(".")
        if parent not in self._objects:
            self._objects[parent] = self.column(parent, _NOTHING)
        key, objects = json_key(name), self._objects[parent]
        try:
            return [each.get(key, default) for each in objects]
        except AttributeError:
            # Google lists a few fields that lie inside a list of messages.
            return [_inside(each, key, default) for each in objects]


def _inside(holder: Any, key: str, default: Any) -> Any:
    if isinstance(holder, list):
        return [value for item in holder if (value := _inside(item, key, None)) is not None]
    return holder.get(key, default) if holder else default


def values_at(rows: Sequence[dict[str, Any]], field: str) -> list[Any]:
    return Table(rows).column(field)
