"""Write a report's rows as versions. A line is a JSON object without its closing brace."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any

import msgspec

from source_google_ads.catalog.gaql.query import resource_of
from source_google_ads.catalog.records.columns import TIMESTAMP, column_name
from source_google_ads.catalog.records.spool import decode_line
from source_google_ads.common.days import day_text
from source_google_ads.google.accounts.account import Account
from source_google_ads.readers.contract import StreamContext

_EPOCH = datetime.fromtimestamp(0, UTC)
# What follows the id in a line that has all columns.
_END_OF_ID = b'","customer_id":'


class VersionLines:
    """Turns lines that have all of the report's columns into those of its history."""

    def __init__(self, context: StreamContext[Any]) -> None:
        self._layout = replace(context, selected=None).layout()
        self.identity = self._layout.identity
        self.columns = self._layout.properties | {"valid_from": TIMESTAMP}
        selected = self.columns if context.selected is None else {"id", *context.selected}
        self._deselected = [name for name in self.columns if name not in selected]

    def zeros(self, account: Account, day: int, key: str) -> bytes:
        """Write the row that stands for a dropped one. Unlike a tombstone, it has the columns of its id."""
        (tombstone,) = self._layout.tombstones([key], account.id, day_text(day))
        parts = key.split("|")
        values: dict[str, Any] = {"customer_currency_code": account.currency or None}
        for field, resource_name in zip(self.identity.names, parts, strict=False):
            values[f"{resource_of(field)}_id"] = int(resource_name.rpartition("/")[2])
        segments = parts[len(self.identity.names) + 1 :]
        for field, segment in zip(self.identity.segments, segments, strict=False):
            values[column_name(field)] = segment or None
        return with_values(tombstone, values)

    def version(self, line: bytes, valid_from: int) -> bytes:
        """Give a row the column `valid_from`, and append the same time to its id."""
        time = _time_text(valid_from)
        line = b'%b,"valid_from":"%b"' % (line.replace(_END_OF_ID, b"|" + time + _END_OF_ID, 1), time)
        if not self._deselected:
            return line
        row = decode_line(line)
        for name in self._deselected:
            del row[name]
        return msgspec.json.encode(row)[:-1]


def with_values(line: bytes, values: Mapping[str, Any]) -> bytes:
    return msgspec.json.encode(decode_line(line) | dict(values))[:-1]


@lru_cache(maxsize=256)
def _time_text(microseconds: int) -> bytes:
    return (_EPOCH + timedelta(microseconds=microseconds)).isoformat().encode()
