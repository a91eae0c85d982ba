"""A stream as a table: its types, and its rows as Arrow."""

from collections.abc import Iterable
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute
import pyarrow.json

from source_google_ads.engine.status import STATUS_COLUMNS
from source_google_ads.records.columns import Schema
from source_google_ads.records.layout import Properties
from source_google_ads.records.spool import Chunk
from source_google_ads.records.stamps import Stamps
from source_google_ads.resources import SYNC_STATUS
from source_google_ads.resources.reports import AD_SPEND_DAILY
from source_google_ads.resources.resource import Kind, Resource

_TYPES = {"integer": pa.int64(), "number": pa.float64(), "boolean": pa.bool_(), "string": pa.string()}
_FORMATS = {"date": pa.date32(), "date-time": pa.timestamp("us", "UTC")}
# Holds any 64-bit number of micros.
_MONEY = pa.decimal128(24, 6)


@dataclass(frozen=True)
class Table:
    """A stream's columns, and how its rows replace older ones."""

    name: str
    schema: pa.Schema
    # A report's column of days.
    day: str | None = None
    # A greater revision replaces all that the table holds of an account, or of its day.
    is_revised: bool = False
    # Each sync sends all its rows.
    is_replaced: bool = False

    @classmethod
    def of(cls, resource: Resource, columns: Properties) -> "Table":
        types = {name: _type_of(schema) for name, schema in columns.items()}
        day = "segments_date" if resource.kind is Kind.REPORT else None
        if resource.name == AD_SPEND_DAILY.name:
            types["spend"], day = _MONEY, "stat_date"
        # A filtered report's rows stay when they stop matching, so none of its reads is a whole day.
        is_revised = "revision" in types and resource.deletes and not resource.unfiltered
        return cls(resource.name, pa.schema(types), day, is_revised, resource.kind is Kind.AS_WRITTEN)

    @classmethod
    def of_statuses(cls, is_replaced: bool) -> "Table":
        columns = STATUS_COLUMNS | Stamps(None, None, "").columns
        schema = pa.schema({name: _type_of(each) for name, each in columns.items()})
        return cls(SYNC_STATUS, schema, is_replaced=is_replaced)

    def rows_of(self, chunks: Iterable[Chunk]) -> pa.Table:
        """Parse rows by the declared types, so that nothing is guessed from the values."""
        lines = b"".join(chunk.lines.replace(b"\n", chunk.stamp + b"}\n") for chunk in chunks)
        if not lines:
            return self.schema.empty_table()
        parsed = pa.schema(
            each.with_type(pa.string()) if pa.types.is_temporal(each.type) else each for each in self.schema
        )
        rows = pyarrow.json.read_json(
            pa.BufferReader(lines),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(lines)),
            pyarrow.json.ParseOptions(explicit_schema=parsed, unexpected_field_behavior="error"),
        )
        if b"\\u0000" in lines:  # PostgreSQL's text cannot hold it
            columns = [
                pyarrow.compute.replace_substring(each, "\0", "\ufffd") if each.type == pa.string() else each
                for each in rows.columns
            ]
            rows = pa.table(columns, parsed)
        return rows.cast(self.schema)


def _type_of(schema: Schema) -> pa.DataType:
    kind = schema["type"] if isinstance(schema["type"], str) else schema["type"][-1]
    return _FORMATS.get(schema.get("format", ""), _TYPES[kind])
