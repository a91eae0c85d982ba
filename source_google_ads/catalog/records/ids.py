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

    # The resource names that an id starts with. Then come the date, if `dated`, and the segments, all joined by `|`.
    names: tuple[str, ...]
    dated: bool
    segments: tuple[str, ...]

    @classmethod
    def of(cls, resource: Resource, splitting_resources: Collection[str]) -> "Identity":
        """Find the fields that tell a stream's rows apart. They are sorted, so reordering a SELECT changes no id."""
        query = resource.query
        date_fields = (DATE, resource.period.segment)
        return cls(
            names=tuple(f"{name}.resource_name" for name in (query.resource, *sorted(splitting_resources))),
            dated=DATE in query.fields,
            segments=tuple(sorted(field for field in query.fields if is_segment(field) and field not in date_fields)),
        )

    def keys_and_ids(self, rows: Sequence[Row]) -> tuple[list[str], list[str]]:
        """List each row's key, and each row's id. Without a date they are the same."""
        if not self.dated and not self.segments and len(self.names) == 1:
            # The id is the resource name, as it is.
            names = column(rows, self.names[0])
            if not set(map(type, names)) <= {str}:
                raise UnreadableValue(f"Google sent an unreadable row: {self.names[0]} is missing.")
            return names, names
        name_columns = [_escaped_column(column(rows, field)) for field in self.names]
        segment_columns = [_escaped_column(column(rows, field)) for field in self.segments]
        if not self.dated:
            ids = _joined(*name_columns, *segment_columns)
            return ids, ids
        days = column(rows, DATE)
        keys = _joined(*name_columns, [""] * len(days), *segment_columns)
        ids = _joined(*name_columns, days, *segment_columns)
        return keys, ids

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
        """Blank the date in an id. One that is too short to have a date stays as it is."""
        return self.id_of(row_id, "") if row_id.count("|") >= len(self.names) else row_id

    def placeholder_key(self, account_id: str) -> str:
        """Make the key of the all-zero row that carries a new revision when a partition has no rows left."""
        other_names = [""] * (len(self.names) - 1)
        blank_date = [""] if self.dated else []
        return "|".join([f"customers/{account_id}", *other_names, *blank_date, "%EMPTY"])


def _joined(*columns: list[str]) -> list[str]:
    """Join each row's values in these columns with `|`."""
    return list(map("|".join, zip(*columns, strict=True)))


def _escaped_column(values: list[Any]) -> list[str]:
    """Escape a column's values so that none contains `|` and different values stay different.

    >>> _escaped_column(["a|b", "a%7Cb", None, "", 9, True])
    ['a%7Cb', 'a%257Cb', '', '%', '9', 'true']
    """
    # Nearly all values need no escaping, and testing that here saves a call for each.
    return [
        value if type(value) is str and value and "|" not in value and "%" not in value else _escaped(value)
        for value in values
    ]


def _escaped(value: Any) -> str:
    if value is None:
        return ""
    if not isinstance(value, str):
        return str(value).lower()
    if value == "":
        return "%"  # to differ from None
    return value.replace("%", "%25").replace("|", "%7C")
