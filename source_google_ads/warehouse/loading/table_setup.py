"""Create or alter a table to match its stream, without losing any data."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime

from msgspec import structs

from source_google_ads.catalog.records.packing import digest
from source_google_ads.catalog.records.stamps import DELETED_AT
from source_google_ads.common.days import ALL_DAYS
from source_google_ads.warehouse.databases.interface import Database, StoredTable, WarehouseError
from source_google_ads.warehouse.records import VERSION, TableRecord
from source_google_ads.warehouse.tables import Table, accounts_sql, day_sql
from source_google_ads.warehouse.warehouse import Commit, Warehouse

_KEY_COLUMNS = ("id", "customer_id", "synced_at")


def check_is_ours(warehouse: Warehouse, name: str, stored: StoredTable, is_as_written: bool = False) -> None:
    """Raise unless `sync` made a table and may write it. If its record is lost, recognise it by its columns."""
    database, record, columns = warehouse.database, warehouse.tables.get(name), set(stored.columns)
    advice = "It is untouched. Rename it, and the next sync makes a new one; or choose another --schema."
    if stored.is_view or not record:
        if is_as_written:
            # An `as_written` table has no key columns to recognise, and a sync replaces all its rows. So accept it only
            # if it is empty, as after a crash between creating and recording it.
            looks_ours = "customer_id" in columns and not stored.is_view and database.is_empty(name)
        else:
            is_airbytes = any(each.startswith("_airbyte") for each in columns)
            looks_ours = columns >= {*_KEY_COLUMNS, DELETED_AT} and not is_airbytes
        if stored.is_view or not looks_ours:
            raise WarehouseError(f"The schema has a table or view {name} that sync did not make. {advice}")
    elif lost := sorted({*_KEY_COLUMNS, _day_column(record)}.intersection(record.columns) - columns):
        raise WarehouseError(f"The table {name} has lost {', '.join(lost)}, which its rows are found by. {advice}")
    database.check_writable(name)


def every_row(record: TableRecord | None) -> str:
    """Build a condition that all rows meet. It names a report's days, since BigQuery may require a partition filter."""
    day = record and _day_column(record)
    return f"({day} between {day_sql(ALL_DAYS.first)} and {day_sql(ALL_DAYS.last)} or {day} is null)" if day else "true"


def _day_column(record: TableRecord) -> str:
    is_report = "revision" in record.columns
    return next((each for each in ("segments_date", "stat_date") if is_report and each in record.columns), "")


def with_recorded_types(table: Table, record: TableRecord | None, unfilled: Collection[str]) -> Table:
    """Keep the recorded type of each column whose field Google has retired, and so no longer has metadata for."""
    known = record.columns if record else {}
    return replace(
        table,
        columns={name: known.get(name, kind) if name in unfilled else kind for name, kind in table.columns.items()},
    )


def retyped_columns(table: Table, record: TableRecord) -> list[str]:
    return [name for name, kind in table.columns.items() if record.columns.get(name, kind) != kind]


def has_other_shape(table: Table, record: TableRecord) -> bool:
    """Tell whether the table gains or loses its primary key, or a column changes type. No old row can then stay."""
    return table.is_keyed != ("id" in record.columns) or bool(retyped_columns(table, record))


def ensure_table(
    warehouse: Warehouse, table: Table, stored: StoredTable | None, expects_rows: bool, unfilled: Collection[str]
) -> tuple[TableRecord, StoredTable]:
    """Create a table or add its new columns, and give its record for the next commit."""
    database = warehouse.database
    record = warehouse.tables.get(table.name) or TableRecord(VERSION, {})
    if stored is None:
        database.create_table(table.name, table.columns, table.day)
        generation = record.generation + (table.name in warehouse.tables)
        return TableRecord(VERSION, dict(table.columns), None, generation), StoredTable(list(table.columns))
    lacking = {name: kind for name, kind in table.columns.items() if name not in stored.columns}
    was_dropped = bool(lacking.keys() & record.columns.keys() - set(unfilled))
    if was_dropped or (expects_rows and database.is_empty(table.name)):
        record = structs.replace(record, generation=record.generation + 1)
    if was_dropped:  # commit first: once the column is added back, nothing would show that it was dropped
        warehouse.commit(Commit(tables={table.name: record}))
    if lacking:
        database.add_columns(table.name, lacking)
    record = structs.replace(record, columns=record.columns | dict(table.columns))
    return record, StoredTable([*stored.columns, *lacking])


def set_aside(
    warehouse: Warehouse,
    table: Table,
    record: TableRecord,
    stored: StoredTable,
    commit: Commit,
    synced_at: str,
) -> str:
    """Move outdated rows to a backup table, and give its name. The original table keeps its grants and views.

    `commit` saves the stream's state as that of a table with no rows.
    """
    database, name = warehouse.database, table.name
    target, condition, is_own = database.table(name), every_row(record), warehouse.shard.holds
    if not has_other_shape(table, record):
        accounts = database.rows(f"select distinct customer_id from {target} where {condition}")
        if others := [str(each) for (each,) in list(accounts) if each is not None and not is_own(str(each))]:
            condition += f" and (customer_id is null or customer_id not in {accounts_sql(others)})"
    kept = copy_aside(warehouse, name, record, stored, condition, commit, synced_at)
    commit.statements.append(f"delete from {target} where {condition}")
    warehouse.commit(commit)
    return kept


def copy_aside(
    warehouse: Warehouse,
    name: str,
    record: TableRecord,
    stored: StoredTable,
    condition: str,
    commit: Commit,
    synced_at: str,
) -> str:
    """Create a backup table and give its name. `commit` fills it with the rows that meet the condition."""
    database = warehouse.database
    # The hash keeps names unique across shards, runs on the same day, and streams whose names are cut to the same
    # prefix.
    day, mark = f"{datetime.fromisoformat(synced_at):%Y%m%d}", digest(name, warehouse.label, synced_at)[:4]
    kept = f"{name[:42]}_before_{day}_{mark}"
    columns = ", ".join(map(database.column, stored.columns))
    database.create_like(kept, name)
    commit.statements.append(
        f"insert into {database.table(kept)} ({columns}) select {columns} from {database.table(name)} where {condition}"
    )
    commit.tables[kept] = TableRecord(VERSION, record.columns, record.row_definition)
    return kept


def columns_with_values(database: Database, name: str, columns: Sequence[str], condition: str) -> list[str]:
    """Pick the columns that are not null in some row that meets the condition."""
    if not columns:
        return []
    counts = ", ".join(f"count({database.column(column)}) as count_{number}" for number, column in enumerate(columns))
    (found,) = database.rows(f"select {counts} from {database.table(name)} where {condition}")
    return [column for column, values in zip(columns, found, strict=True) if values]


def reshape(warehouse: Warehouse, table: Table, stored: StoredTable) -> StoredTable:
    """Give a table that has no rows the stream's key and types."""
    record = warehouse.tables[table.name]
    if retyped := retyped_columns(table, record):
        warehouse.database.drop_columns(table.name, retyped)
    lacking = {name: kind for name, kind in table.columns.items() if name in retyped or name not in stored.columns}
    if lacking:
        warehouse.database.add_columns(table.name, lacking)
    record = TableRecord(VERSION, dict(table.columns), None, record.generation + 1)
    warehouse.commit(Commit(tables={table.name: record}))
    return StoredTable(list(dict.fromkeys([*stored.columns, *lacking])))
