"""A stream as a table: its types, and which stored rows new ones replace."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

from source_google_ads.catalog.records.columns import Schema
from source_google_ads.catalog.records.layout import Properties
from source_google_ads.catalog.records.stamps import Stamps
from source_google_ads.catalog.resources import SYNC_STATUS
from source_google_ads.catalog.resources.resource import Kind, Resource
from source_google_ads.common.days import Span
from source_google_ads.engine.status.statuses import STATUS_COLUMNS
from source_google_ads.warehouse.databases.interface import Columns, ColumnType, StoredTable

# By a JSON schema's format or type.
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
    "accounts": ColumnType.INTEGER,
    "operations": ColumnType.INTEGER,
    "rows": ColumnType.TEXT,
    "behind": ColumnType.TEXT,
    "warnings": ColumnType.TEXT,
    "error": ColumnType.TEXT,
    "shard": ColumnType.TEXT,
    "deleted": ColumnType.TEXT,
    "config_id": ColumnType.TEXT,
    "config_file": ColumnType.TEXT,
}
# A table of release 0.3.0 lacks these, and gains them at the next run.
_LATER_RUN_COLUMNS = {"deleted", "config_id", "config_file"}


def is_sync_runs(stored: StoredTable) -> bool:
    """Tell whether a table that is called sync_runs is the one that `sync` made."""
    required_columns = SYNC_RUNS_COLUMNS.keys() - _LATER_RUN_COLUMNS
    return not stored.is_view and required_columns.issubset(stored.columns)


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
        """Describe a stream's table, from the JSON schemas of its columns."""
        columns = {name: _type_of(schema) for name, schema in properties.items()}
        if "spend" in columns:
            columns["spend"] = ColumnType.MONEY
        return cls(
            resource.name,
            columns,
            day=resource.day_column if resource.kind is Kind.REPORT and resource.deletes else None,
            is_upserted=resource.kind is Kind.ENTITY or not resource.deletes,
            is_constant=resource.same_in_every_account,
        )

    @classmethod
    def of_statuses(cls, is_upserted: bool) -> "Table":
        """Describe sync_status, which also has the columns that the connector adds to every stream."""
        properties = STATUS_COLUMNS | Stamps(None, None, "").columns
        columns = {name: _type_of(schema) for name, schema in properties.items()}
        return cls(SYNC_STATUS, columns, is_upserted=is_upserted)

    @property
    def is_keyed(self) -> bool:
        """Tell whether its rows have `id` and `synced_at`. Only those of an `as_written` query do not."""
        return "id" in self.columns

    def within(self, span: Span) -> str:
        """Build the SQL condition for the rows of these days. In a table without days, all rows meet it."""
        return f"{self.day} between {day_sql(span.first)} and {day_sql(span.last)}" if self.day else "true"


def day_sql(day: int) -> str:
    return f"date '{date.fromordinal(day)}'"


def days_sql(days: Iterable[int]) -> str:
    """Build the list for a SQL `in`. It names the days one by one, since BigQuery bills for every day in a range."""
    literals = [day_sql(day) for day in sorted(set(days))]
    return f"({', '.join(literals)})"


def accounts_sql(account_ids: Iterable[str]) -> str:
    """Build the list for a SQL `in`, such as `(123, 456)`."""
    numbers = sorted({int(account_id) for account_id in account_ids})
    return f"({', '.join(str(number) for number in numbers)})"


def _type_of(schema: Schema) -> ColumnType:
    if schema.get("format"):
        return _TYPES[schema["format"]]
    json_type = schema["type"]  # such as "string", or ["null", "string"]
    return _TYPES[json_type if isinstance(json_type, str) else json_type[-1]]
