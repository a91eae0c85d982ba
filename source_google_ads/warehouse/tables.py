"""A stream as a table: its types, and which stored rows new ones replace."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

from source_google_ads.catalog.records.columns import Schema
from source_google_ads.catalog.records.layout import Properties
from source_google_ads.catalog.records.stamps import Stamps
from source_google_ads.catalog.resources import SYNC_STATUS
from source_google_ads.catalog.resources.resource import Kind, Resource
from source_google_ads.engine.status.statuses import STATUS_COLUMNS
from source_google_ads.warehouse.databases.interface import Columns, ColumnType, StoredTable

_TYPES = {
    "integer": ColumnType.INTEGER,
    "number": ColumnType.NUMBER,
    "boolean": ColumnType.BOOLEAN,
    "string": ColumnType.TEXT,
    "date": ColumnType.DATE,
    "date-time": ColumnType.TIMESTAMP,
}

SYNC_RUNS = "sync_runs"
SYNC_RUNS_COLUMNS = {
    "status": ColumnType.TEXT,
    "started_at": ColumnType.TIMESTAMP,
    "seconds": ColumnType.NUMBER,
    **dict.fromkeys(("accounts", "operations"), ColumnType.INTEGER),
    **dict.fromkeys(("rows", "behind", "warnings", "error", "shard"), ColumnType.TEXT),
    **dict.fromkeys(("deleted", "config_id", "config_file"), ColumnType.TEXT),
}
# A table of release 0.3.0 lacks these, and gains them at the next run.
_LATER_RUN_COLUMNS = {"deleted", "config_id", "config_file"}


def is_sync_runs(stored: StoredTable) -> bool:
    return not stored.is_view and SYNC_RUNS_COLUMNS.keys() - _LATER_RUN_COLUMNS <= set(stored.columns)


@dataclass(frozen=True)
class Table:
    """A stream's table."""

    name: str
    columns: Columns
    # A report's date column.
    day: str | None = None
    # If true, new rows replace those with the same id. Otherwise they replace an account's day, or all its rows.
    is_upserted: bool = False
    # Its rows are the same in every account, so they replace the whole table.
    is_constant: bool = False

    @classmethod
    def of(cls, resource: Resource, properties: Properties) -> "Table":
        columns = {name: _type_of(schema) for name, schema in properties.items()}
        if "spend" in columns:
            columns["spend"] = ColumnType.MONEY
        is_upserted = resource.kind is Kind.ENTITY or not resource.deletes
        day = resource.day_column if resource.kind is Kind.REPORT else None
        return cls(resource.name, columns, day, is_upserted, resource.same_in_every_account)

    @classmethod
    def of_statuses(cls, is_upserted: bool) -> "Table":
        properties = STATUS_COLUMNS | Stamps(None, None, "").columns
        return cls(SYNC_STATUS, {name: _type_of(each) for name, each in properties.items()}, None, is_upserted)

    @property
    def is_keyed(self) -> bool:
        """Tell whether its rows have `id` and `synced_at`. Only those of an `as_written` query do not."""
        return "id" in self.columns


def day_sql(day: int) -> str:
    return f"date '{date.fromordinal(day)}'"


def days_sql(days: Iterable[int]) -> str:
    """List days one by one, since BigQuery bills for every day in a range."""
    return f"({', '.join(map(day_sql, sorted(set(days))))})"


def accounts_sql(account_ids: Iterable[str]) -> str:
    return f"({', '.join(map(str, sorted(set(map(int, account_ids)))))})"


def _type_of(schema: Schema) -> ColumnType:
    return _TYPES[schema.get("format") or (schema["type"] if isinstance(schema["type"], str) else schema["type"][-1])]
