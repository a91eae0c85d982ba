"""Rows wait in a staging table, until one transaction merges them and saves the state."""

from datetime import date

import pyarrow as pa
import pyarrow.compute
from xxhash import xxh32_hexdigest

from source_google_ads.config.values import Shard
from source_google_ads.records.stamps import DELETED_AT
from source_google_ads.warehouse.database import Database
from source_google_ads.warehouse.tables import Table

_PLACEHOLDER = "|%EMPTY"


class Stage:
    """The rows that are on their way into one table."""

    def __init__(self, database: Database, table: Table, shard: Shard) -> None:
        self.table, self.rows = table, 0
        self._database, self._shard = database, shard
        self._name = f"_google_ads_stage_{shard.number}_{shard.total}_{xxh32_hexdigest(table.name.encode())}"
        self._days: list[date] = []
        database.create_stage(self._name, table.schema)

    def add(self, rows: pa.Table) -> None:
        if not rows.num_rows:
            return
        self._database.fill_stage(self._name, rows)
        self.rows += rows.num_rows
        if self.table.day:
            self._days += pyarrow.compute.min_max(rows[self.table.day]).as_py().values()

    def merge(self) -> None:
        """Call it in a transaction, and only when every day that is staged is staged whole."""
        database, table = self._database, self.table
        target, stage = database.table(table.name), database.stage(self._name)
        columns = ", ".join(map(database.column, table.schema.names))
        insert = f"insert into {target} ({columns}) select {columns} from {stage}"
        if table.is_replaced:
            delete_rows_of(database, table.name, self._shard)
            database.run(insert)
            return
        if database.dialect.is_row_store:
            database.run(f"analyze {stage} (id)")
        # The range spares the warehouse a look at every other day.
        in_range = f"old.{table.day} between '{min(self._days)}' and '{max(self._days)}' and " if self._days else ""
        delete = f"delete from {target} as old where {in_range}"
        database.run(f"{delete} old.id in (select id from {stage})")
        if table.is_revised:
            scope = ["customer_id", *filter(None, [table.day])]
            newest = f"select {', '.join(scope)}, max(revision) as revision from {stage} group by {', '.join(scope)}"
            same = " and ".join(f"sent.{name} = old.{name}" for name in scope)
            is_newer = "sent.revision > coalesce(old.revision, 0)"
            database.run(f"{delete} exists (select 1 from ({newest}) as sent where {same} and {is_newer})")
        if DELETED_AT in table.schema.names:
            database.run(f"{insert} where {DELETED_AT} is null and right(id, {len(_PLACEHOLDER)}) <> %s", _PLACEHOLDER)
        else:
            database.run(insert)

    def drop(self) -> None:
        self._database.run(f"drop table {self._database.stage(self._name)}")


def delete_rows_of(database: Database, table: str, shard: Shard) -> None:
    """Delete the rows of a shard's accounts, present and past, and no other shard's."""
    target = database.table(table)
    if shard.total == 1:
        database.run(f"delete from {target} where true")
        return
    accounts = database.run(f"select distinct customer_id from {target} where customer_id is not null")
    if own := [str(int(account)) for (account,) in accounts if shard.holds(str(account))]:
        database.run(f"delete from {target} where customer_id in ({', '.join(own)})")
