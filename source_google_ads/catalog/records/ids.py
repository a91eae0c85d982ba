"""Derive each row's primary key, `id`, from the resources, date and segments that its query splits rows by."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from source_google_ads.catalog.gaql.query import DATE, is_segment
from source_google_ads.catalog.records.rows import Row, column
from source_google_ads.catalog.resources.resource import Resource
from source_google_ads.common.problems import UnreadableValue


@dataclass(frozen=True)
class Identity:
    """The fields of an id. A row's key is its id with the date left blank, so keys repeat from day to day."""

    names: tuple[str, ...]
    dated: bool
    segments: tuple[str, ...]

    @classmethod
    def of(cls, resource: Resource, splitting_resources: Collection[str]) -> "Identity":
        query, dates = resource.query, (DATE, resource.period.segment)
        # Sorted, so that reordering a SELECT changes no id.
        resources = sorted(splitting_resources)
        return cls(
            names=tuple(f"{name}.resource_name" for name in (query.resource, *resources)),
            dated=DATE in query.fields,
            segments=tuple(sorted(field for field in query.fields if is_segment(field) and field not in dates)),
        )

    def keys_and_ids(self, rows: Sequence[Row]) -> tuple[list[str], list[str]]:
        if not self.dated and not self.segments and len(self.names) == 1:
            names = column(rows, self.names[0])
            if not set(map(type, names)) <= {str}:
                raise UnreadableValue(f"Google sent an unreadable row: {self.names[0]} is missing.")
            return names, names
        heads = [_parts(column(rows, field)) for field in self.names]
        tails = [_parts(column(rows, field)) for field in self.segments]
        if not self.dated:
            ids = _joined(*heads, *tails)
            return ids, ids
        days = column(rows, DATE)
        return _joined(*heads, [""] * len(days), *tails), _joined(*heads, days, *tails)

    def id_of(self, key: str, day: str) -> str:
        """Put the date back into a key.

        >>> Identity(("campaign.resource_name",), True, ("segments.device",)).id_of("c/1||MOBILE", "2026-09-24")
        'c/1|2026-09-24|MOBILE'
        """
        if not self.dated:
            return key
        parts = key.split("|")
        parts[len(self.names)] = day
        return "|".join(parts)

    def key_of(self, row_id: str) -> str:
        return self.id_of(row_id, "") if row_id.count("|") >= len(self.names) else row_id

    def placeholder_key(self, account_id: str) -> str:
        """Make the key of the all-zero row that carries a new revision when a unit has no rows left."""
        return "|".join([f"customers/{account_id}", *[""] * (len(self.names) - 1 + self.dated), "%EMPTY"])


def _joined(*columns: list[str]) -> list[str]:
    return list(map("|".join, zip(*columns, strict=True)))


def _parts(values: list[Any]) -> list[str]:
    """Escape a column's values so that none contains `|` and different values stay different.

    >>> _parts(["a|b", "a%7Cb", None, "", 9, True])
    ['a%7Cb', 'a%257Cb', '', '%', '9', 'true']
    """
    return [
        value if type(value) is str and value and "|" not in value and "%" not in value else _escaped(value)
        for value in values
    ]


def _escaped(value: Any) -> str:
    if value is None:
        return ""
    if not isinstance(value, str):
        return str(value).lower()
    return value.replace("%", "%25").replace("|", "%7C") or "%"
