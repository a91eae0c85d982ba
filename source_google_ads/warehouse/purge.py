"""Permanently remove an account or a stream. No other command destroys data that Google cannot serve again."""

from collections.abc import Mapping
from typing import Any

from msgspec import structs

from source_google_ads.catalog.records.packing import pack, unpack
from source_google_ads.catalog.resources import SYNC_STATUS
from source_google_ads.common.problems import ConfigError, did_you_mean, quoted
from source_google_ads.google.accounts.directory import Listing
from source_google_ads.warehouse.databases.interface import StoredTable, WarehouseError, WarehouseLost
from source_google_ads.warehouse.loading.table_setup import check_is_ours, every_row
from source_google_ads.warehouse.records import ConnectionRecord, StreamRecord
from source_google_ads.warehouse.tables import SYNC_RUNS, accounts_sql, is_sync_runs
from source_google_ads.warehouse.warehouse import Commit, Warehouse

# A constant, such as a place, belongs to no account. Its `customer_id` only says which one it was read through.
_IS_CONSTANT = "(id is not null and id like '%Constants/%' and id not like 'customers/%')"


class Purge:
    """A planned removal of some accounts' rows, some streams' tables, or those accounts' rows in those tables."""

    def __init__(self, warehouse: Warehouse, account_ids: list[str], streams: list[str]) -> None:
        """Lock every shard, and count the rows to remove. An empty list stands for all accounts, or all streams."""
        self._warehouse = warehouse
        self._database = warehouse.database
        self._account_ids = account_ids
        self._is_of_all_streams = not streams
        self._states = warehouse.read(of_all_shards=True)
        self._streams = self._streams_to_purge(streams)

        stored_tables = self._database.describe([*self._streams, SYNC_STATUS])
        for name, stored in stored_tables.items():
            check_is_ours(warehouse, name, stored)
        # By table: the SQL condition for the rows to delete.
        self._to_delete = {name: self._condition_for(name) for name in stored_tables}
        if self._is_of_all_streams and self._has_sync_runs():
            self._to_delete[SYNC_RUNS] = self._runs_that_name_the_accounts()
        # By table: the SQL condition for the constants that were read through the accounts. They stay.
        self._constants = self._find_constants(stored_tables) if account_ids else {}
        for name in self._constants:
            self._to_delete[name] += f" and not {_IS_CONSTANT}"
        # By table: how many rows it would lose.
        self.rows = self._count(self._to_delete)
        if self.rows.get(SYNC_RUNS):
            self._database.check_writable(SYNC_RUNS)

    def run(self) -> dict[str, str]:
        """Remove the rows and their state in one transaction. Give the tables that could not be dropped, and why."""
        commit = Commit()
        for name, condition in self._to_delete.items():
            if self.rows[name]:
                commit.statements.append(f"delete from {self._database.table(name)} where {condition}")
        for name, condition in self._constants.items():
            commit.statements.append(f"update {self._database.table(name)} set customer_id = null where {condition}")
        for label, state in self._states.items():
            for name in self._streams:
                commit.streams[label, name] = self._purged_stream(state.streams.get(name))
            commit.connections[label] = self._purged_connection(state.connection)
        self._warehouse.commit(commit)
        return {} if self._account_ids else self._drop_tables()

    def _streams_to_purge(self, requested: list[str]) -> list[str]:
        """Give the requested streams, or all if none is. Raise if one is unknown, or a state is too new to read."""
        known = set(self._warehouse.tables)
        for state in self._states.values():
            if state.unreadable:
                raise next(iter(state.unreadable.values()))
            known.update(state.streams, state.damaged)
        for name in requested:
            if name not in known:
                hint = did_you_mean(name, known)
                raise ConfigError(f"--stream: sync has made no table {quoted(name)} in this schema.{hint}")
        return requested or sorted(known)

    def _condition_for(self, table_name: str) -> str:
        """Build the SQL condition for a table's rows to delete. sync_status loses only the purged streams' rows."""
        condition = every_row(self._warehouse.tables.get(table_name))
        if self._account_ids:
            condition += f" and customer_id in {accounts_sql(self._account_ids)}"
        if table_name == SYNC_STATUS and not self._is_of_all_streams and SYNC_STATUS not in self._streams:
            condition += f" and stream in ({', '.join(self._database.text(name) for name in self._streams)})"
        return condition

    def _has_sync_runs(self) -> bool:
        stored = self._database.describe([SYNC_RUNS]).get(SYNC_RUNS)
        return stored is not None and is_sync_runs(stored)

    def _runs_that_name_the_accounts(self) -> str:
        """Build the SQL condition for the rows of sync_runs whose messages have an account's id, and so its name."""
        conditions = []
        for name in ("behind", "warnings", "error"):
            for account_id in self._account_ids:
                conditions.append(f"{self._database.column(name)} like '%{int(account_id)}%'")
        return " or ".join(conditions)

    def _find_constants(self, stored_tables: Mapping[str, StoredTable]) -> dict[str, str]:
        """Give, for each table that has any, a condition for the constants that were read through the accounts."""
        conditions = {
            name: f"{self._to_delete[name]} and {_IS_CONSTANT}"
            for name, stored in stored_tables.items()
            if "id" in stored.columns and any("_constant_" in column for column in stored.columns)
        }
        return {name: conditions[name] for name, rows in self._count(conditions).items() if rows}

    def _count(self, conditions: Mapping[str, str]) -> dict[str, int]:
        """Count, in one query, the rows of each table that meet its condition."""
        if not conditions:
            return {}
        selects = [
            f"select {self._database.text(name)} as name, count(*) as row_count "
            f"from {self._database.table(name)} where {condition}"
            for name, condition in conditions.items()
        ]
        counts = {name: int(rows) for name, rows in self._database.rows(" union all ".join(selects))}
        return dict(sorted(counts.items()))

    def _drop_tables(self) -> dict[str, str]:
        """Drop the streams' emptied tables, and delete their records. Give those that could not be dropped, and why."""
        undropped = {}
        commit = Commit()
        for name in self._streams:
            try:
                self._database.drop_table(name)
            except WarehouseLost:
                raise
            except WarehouseError as error:
                undropped[name] = str(error)
            else:
                commit.tables[name] = None
        self._warehouse.commit(commit)
        return undropped

    def _purged_stream(self, record: StreamRecord | None) -> StreamRecord | None:
        """Give a stream's state without the accounts, or None if the whole stream is removed."""
        if record is None or not self._account_ids:
            return None
        positions = self._without_accounts(unpack(record.state.positions, dict[str, Any]))
        ledgers = self._without_accounts(record.state.ledgers)
        audit = record.audit
        if audit.row_totals:
            audit = structs.replace(audit, row_totals=self._without_accounts(audit.row_totals))
        return StreamRecord(structs.replace(record.state, positions=pack(positions), ledgers=ledgers), audit)

    def _purged_connection(self, record: ConnectionRecord) -> ConnectionRecord:
        """Remove the accounts from the saved look-ups too. A manager that listed one is looked up at the next sync."""
        if not self._is_of_all_streams:
            return record
        directory = self._without_accounts(record.shared.directory)
        for root_id, listing in directory.items():
            if isinstance(listing, Listing) and listing.clients:
                clients = [client for client in listing.clients if client.id not in self._account_ids]
                if len(clients) < len(listing.clients):
                    directory[root_id] = structs.replace(listing, looked_up_at=0, clients=clients)
        shared = structs.replace(record.shared, directory=directory)
        return structs.replace(record, shared=shared, owners=self._without_accounts(record.owners))

    def _without_accounts(self, by_account: dict[str, Any]) -> dict[str, Any]:
        return {account_id: value for account_id, value in by_account.items() if account_id not in self._account_ids}
