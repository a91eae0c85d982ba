"""Keep the rows that a changed query would destroy in a backup table, such as `custom_spend_before_20260924_1a2b`."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from source_google_ads.catalog.records.packing import digest
from source_google_ads.common.problems import some_of
from source_google_ads.warehouse.databases.interface import TABLE, StoredTable
from source_google_ads.warehouse.loading.table_setup import every_row, has_other_shape
from source_google_ads.warehouse.records import VERSION, StreamRecord, TableRecord
from source_google_ads.warehouse.tables import Table, accounts_sql
from source_google_ads.warehouse.warehouse import Commit, Warehouse


@dataclass(frozen=True)
class Backup:
    """The backup table that one run may make of one stream's table."""

    warehouse: Warehouse
    table: Table
    record: TableRecord
    stored: StoredTable
    synced_at: str

    @property
    def name(self) -> str:
        # The hash keeps names unique across shards, runs on the same day, and streams whose names are cut to the same
        # prefix.
        short_hash = digest(self.table.name, self.warehouse.label, self.synced_at)[:4]
        return f"{self.table.name[:42]}_before_{datetime.fromisoformat(self.synced_at):%Y%m%d}_{short_hash}"

    def move_outdated_rows(self, blank_state: StreamRecord) -> None:
        """Move the table's rows to the backup, and save `blank_state` as the stream's in the same transaction.

        The original table keeps its grants and views. Other shards' rows stay in it, unless its key or a type changes.
        """
        condition = every_row(self.record)
        if not has_other_shape(self.table, self.record):
            other_shards_accounts = self._accounts_of_other_shards()
            if other_shards_accounts:
                condition += f" and (customer_id is null or customer_id not in {accounts_sql(other_shards_accounts)})"
        commit = self._start_copy(condition)
        commit.statements.append(f"delete from {self._original} where {condition}")
        commit.streams[self.warehouse.label, self.table.name] = blank_state
        self.warehouse.commit(commit)
        self.warehouse.log.warn(f"The old rows of {self.table.name} are kept in the table {self.name}.")

    def copy_rows_with_lost_columns(self, condition: str) -> None:
        """Copy the rows that meet the condition, if any has a value in a column that the query no longer selects."""
        unselected = self.record.columns.keys() - self.table.columns.keys()
        lost = self._columns_with_values(sorted(unselected.intersection(self.stored.columns)), condition)
        if lost:
            self.warehouse.commit(self._start_copy(condition))
            self.warehouse.log.warn(
                f"{self.table.name} no longer fills {some_of(lost)}. Its old rows are kept in the table {self.name}."
            )

    @property
    def _original(self) -> str:
        return self.warehouse.database.table(self.table.name)

    def _start_copy(self, condition: str) -> Commit:
        """Create the backup table, and give the commit that fills it with the rows that meet the condition."""
        database = self.warehouse.database
        database.create_like(self.name, self.table.name)
        comment = (
            f"Rows that {self.table.name} held before its query changed. They are not updated. Do not add the two."
        )
        database.write_comments(self.name, {TABLE: comment})
        columns = ", ".join(database.column(name) for name in self.stored.columns)
        insert = (
            f"insert into {database.table(self.name)} ({columns}) "
            f"select {columns} from {self._original} where {condition}"
        )
        backup_record = TableRecord(VERSION, self.record.columns, self.record.row_definition)
        return Commit(statements=[insert], tables={self.name: backup_record})

    def _accounts_of_other_shards(self) -> list[str]:
        """List the accounts that have rows in the table and are not in this run's shard."""
        select = f"select distinct customer_id from {self._original} where {every_row(self.record)}"
        rows = self.warehouse.database.rows(select)
        account_ids = [str(customer_id) for (customer_id,) in rows if customer_id is not None]
        return [account_id for account_id in account_ids if not self.warehouse.shard.holds(account_id)]

    def _columns_with_values(self, columns: Sequence[str], condition: str) -> list[str]:
        """Pick the columns that are not null in some row that meets the condition."""
        if not columns:
            return []
        database = self.warehouse.database
        expressions = [f"count({database.column(name)}) as count_{number}" for number, name in enumerate(columns)]
        (counts,) = database.rows(f"select {', '.join(expressions)} from {self._original} where {condition}")
        return [name for name, count in zip(columns, counts, strict=True) if count]
