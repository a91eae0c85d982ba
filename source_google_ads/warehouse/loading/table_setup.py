"""Create or alter a table to match its stream, without losing any data.

A `Table` is what the stream needs, a `StoredTable` is what the warehouse has, and a `TableRecord` is what `sync` saved
about it.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

from msgspec import structs

from source_google_ads.catalog.records.stamps import DELETED_AT
from source_google_ads.catalog.resources import SYNC_STATUS
from source_google_ads.catalog.resources.resource import Resource
from source_google_ads.common.days import ALL_DAYS
from source_google_ads.common.problems import ConfigError, some_of
from source_google_ads.warehouse.databases.interface import Database, StoredTable, WarehouseError
from source_google_ads.warehouse.loading.comments import WantedComments, update_comments
from source_google_ads.warehouse.records import VERSION, TableRecord
from source_google_ads.warehouse.tables import SYNC_RUNS, Table, day_sql, is_sync_runs
from source_google_ads.warehouse.warehouse import Commit, Warehouse

_KEY_COLUMNS = ("id", "customer_id", "synced_at")
_ADVICE = "It is untouched. Rename it, and the next sync makes a new one; or choose another --schema."
# Other tools, by the prefix of the columns that they add to every table.
_OTHER_TOOLS = {"_fivetran": "Fivetran", "_airbyte": "Airbyte", "_sdc": "Stitch or Meltano", "_dlt": "dlt"}


def refuse_taken_names(database: Database, resources: Sequence[Resource]) -> None:
    """Before a first sync: raise if the schema has a table or view with one of our names, and none of our tables.

    Beside a table of ours, whose records were lost, a taken name stops only its stream.
    """
    stored_tables = database.describe([*(resource.name for resource in resources), SYNC_STATUS, SYNC_RUNS])
    if not stored_tables or any(_has_our_columns(stored) for stored in stored_tables.values()):
        return
    if SYNC_RUNS in stored_tables and is_sync_runs(stored_tables[SYNC_RUNS]):
        return
    columns = {column.lower() for stored in stored_tables.values() for column in stored.columns}
    owner = "something else"
    for prefix, tool in _OTHER_TOOLS.items():
        if any(column.startswith(prefix) for column in columns):
            owner = tool
    raise ConfigError(
        f"The schema {database.address.schema} of {database.address} is in use by {owner}: it has "
        f"{some_of(sorted(stored_tables))}, which sync did not make. Nothing was changed. Choose another schema, such "
        f"as --schema {database.address.schema[:58]}_sync, or set GOOGLE_ADS_SCHEMA."
    )


def check_is_ours(warehouse: Warehouse, name: str, stored: StoredTable, is_as_written: bool = False) -> None:
    """Raise unless `sync` made a table and may write it. If its record is lost, recognise it by its columns."""
    record = warehouse.tables.get(name)
    is_ours = (
        record or _looks_ours(warehouse.database, name, stored, is_as_written) or warehouse.read_table_record(name)
    )
    if stored.is_view or not is_ours:
        raise WarehouseError(f"The schema has a table or view {name} that sync did not make. {_ADVICE}")
    if record:
        key_columns = {*_KEY_COLUMNS, _day_column(record)}.intersection(record.columns)
        if lost := sorted(key_columns.difference(stored.columns)):
            raise WarehouseError(f"The table {name} has lost {', '.join(lost)}, which its rows are found by. {_ADVICE}")
    warehouse.database.check_writable(name)


def _looks_ours(database: Database, name: str, stored: StoredTable, is_as_written: bool) -> bool:
    """Judge a table that has no record by its columns."""
    if is_as_written:
        # An `as_written` table has no key columns to recognise, and a sync replaces all its rows. So accept it only if
        # it is empty, as after a crash between creating and recording it.
        return "customer_id" in stored.columns and database.is_empty(name)
    return _has_our_columns(stored)


def _has_our_columns(stored: StoredTable) -> bool:
    """Tell whether a table has the columns that we add to every stream, and was not made by Airbyte from ours."""
    is_made_by_airbyte = any(column.lower().startswith("_airbyte") for column in stored.columns)
    return {*_KEY_COLUMNS, DELETED_AT}.issubset(stored.columns) and not is_made_by_airbyte and not stored.is_view


def every_row(record: TableRecord | None) -> str:
    """Build a condition that all rows meet. It names a report's days, since BigQuery may require a filter on them."""
    day = _day_column(record) if record else None
    if not day:
        return "true"
    return f"({day} between {day_sql(ALL_DAYS.first)} and {day_sql(ALL_DAYS.last)} or {day} is null)"


def _day_column(record: TableRecord) -> str:
    """Give the name of a report's date column, or "" for any other table. Only a report has `revision`."""
    if "revision" in record.columns:
        for name in ("segments_date", "stat_date"):
            if name in record.columns:
                return name
    return ""


def with_recorded_types(table: Table, record: TableRecord | None, retired_columns: Collection[str]) -> Table:
    """Keep the recorded type of each column whose field Google has retired, and so no longer has metadata for."""
    columns = dict(table.columns)
    if record:
        for name in retired_columns:
            if name in columns and name in record.columns:
                columns[name] = record.columns[name]
    return replace(table, columns=columns)


def has_other_shape(table: Table, record: TableRecord) -> bool:
    """Tell whether the table gains or loses its primary key, or a column changes type. No old row can then stay."""
    was_keyed = "id" in record.columns
    return table.is_keyed != was_keyed or bool(_retyped_columns(table, record))


def _retyped_columns(table: Table, record: TableRecord) -> list[str]:
    return [name for name in table.columns if name in record.columns and record.columns[name] != table.columns[name]]


def ensure_table(
    warehouse: Warehouse,
    table: Table,
    stored: StoredTable | None,
    comments: WantedComments,
    *,
    expects_rows: bool = False,
    retired_columns: Collection[str] = (),
) -> tuple[TableRecord, StoredTable]:
    """Create a table, or add its new columns and comments. Give its record for the next commit, and its columns.

    If the table was dropped, has lost a column, or is empty though it `expects_rows`, the record gets a new generation.
    The audit then has all its rows read again.
    """
    database = warehouse.database
    if stored is None:
        texts = comments.build()
        database.create_table(table.name, table.columns, table.day, texts)
        dropped_record = warehouse.tables.get(table.name)
        generation = dropped_record.generation + 1 if dropped_record else 0
        record = TableRecord(VERSION, dict(table.columns), generation=generation, comments=comments.as_written(texts))
        return record, StoredTable(list(table.columns))

    record = warehouse.tables.get(table.name) or TableRecord(VERSION, {})
    lacking = {name: column_type for name, column_type in table.columns.items() if name not in stored.columns}
    has_lost_column = any(name in record.columns and name not in retired_columns for name in lacking)
    if has_lost_column or (expects_rows and database.is_empty(table.name)):
        record = structs.replace(record, generation=record.generation + 1)
    if has_lost_column:  # commit first: once the column is added back, nothing would show that it was dropped
        warehouse.commit(Commit(tables={table.name: record}))
    written = record.comments
    if lacking:
        database.add_columns(table.name, lacking)
        written = structs.replace(written, key="")
    written = update_comments(warehouse, table.name, comments, written)
    record = structs.replace(record, columns=record.columns | dict(table.columns), comments=written)
    return record, StoredTable([*stored.columns, *lacking])


def reshape(warehouse: Warehouse, table: Table, stored: StoredTable) -> StoredTable:
    """Give a table that has no rows the stream's key and types, and commit its new record."""
    old_record = warehouse.tables[table.name]
    retyped = _retyped_columns(table, old_record)
    if retyped:
        warehouse.database.drop_columns(table.name, retyped)
    lacking = {name: table.columns[name] for name in table.columns if name in retyped or name not in stored.columns}
    if lacking:
        warehouse.database.add_columns(table.name, lacking)
    comments = structs.replace(old_record.comments, key="")
    record = TableRecord(VERSION, dict(table.columns), generation=old_record.generation + 1, comments=comments)
    warehouse.commit(Commit(tables={table.name: record}))
    new_columns = [name for name in lacking if name not in stored.columns]
    return StoredTable([*stored.columns, *new_columns])
