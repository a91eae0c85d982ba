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
        """Lock every shard, and count the rows to remove."""
        self._warehouse, self._account_ids = warehouse, account_ids
        self._states, database = warehouse.read(of_all_shards=True), warehouse.database
        with_state = {name for each in self._states.values() for name in (*each.streams, *each.damaged)}
        for error in (error for each in self._states.values() for error in each.unreadable.values()):
            raise error
        known = {*warehouse.tables, *with_state}
        if unknown := [name for name in streams if name not in known]:
            hint = did_you_mean(unknown[0], known)
            raise ConfigError(f"--stream: sync has made no table {quoted(unknown[0])} in this schema.{hint}")
        self._streams, self._is_of_all_streams = streams or sorted(known), not streams
        stored = database.describe([*self._streams, SYNC_STATUS])
        for name in stored:
            check_is_ours(warehouse, name, stored[name])
        of_accounts = f" and customer_id in {accounts_sql(account_ids)}" if account_ids else ""
        self._conditions = {name: every_row(warehouse.tables.get(name)) + of_accounts for name in stored}
        if streams and SYNC_STATUS in stored and SYNC_STATUS not in streams:
            self._conditions[SYNC_STATUS] += f" and stream in ({', '.join(map(database.text, streams))})"
        runs = database.describe([SYNC_RUNS]).get(SYNC_RUNS) if not streams else None
        if runs and is_sync_runs(runs):  # the runs that told of an account have its name
            texts = [database.column(name) for name in ("behind", "warnings", "error")]
            self._conditions[SYNC_RUNS] = " or ".join(
                f"{text} like '%{int(each)}%'" for text in texts for each in account_ids
            )
        self._constants = self._constants_among(stored) if account_ids else {}
        for name in self._constants:
            self._conditions[name] += f" and not {_IS_CONSTANT}"
        # By table.
        self.rows = self._count(self._conditions)

    def _constants_among(self, stored: Mapping[str, StoredTable]) -> dict[str, str]:
        """Give, by table, a condition for the constants that were read through the accounts."""
        conditions = {
            name: f"{self._conditions[name]} and {_IS_CONSTANT}"
            for name, table in stored.items()
            if "id" in table.columns and any("_constant_" in column for column in table.columns)
        }
        return {name: conditions[name] for name, rows in self._count(conditions).items() if rows}

    def _count(self, conditions: Mapping[str, str]) -> dict[str, int]:
        if not conditions:
            return {}
        database = self._warehouse.database
        counts = " union all ".join(
            f"select {database.text(name)} as name, count(*) as row_count from {database.table(name)} where {condition}"
            for name, condition in conditions.items()
        )
        return dict(sorted((name, int(rows)) for name, rows in database.rows(counts)))

    def run(self) -> dict[str, str]:
        """Remove the rows and their state in one transaction. Give the tables that could not be dropped, and why."""
        warehouse, database, commit = self._warehouse, self._warehouse.database, Commit()
        commit.statements = [
            f"delete from {database.table(name)} where {condition}"
            for name, condition in self._conditions.items()
            if self.rows[name]
        ]
        commit.statements += [
            f"update {database.table(name)} set customer_id = null where {condition}"
            for name, condition in self._constants.items()
        ]
        for label, state in self._states.items():
            for name in self._streams:
                record = state.streams.get(name) if self._account_ids else None
                commit.streams[label, name] = record and self._without_accounts(record)
            commit.connections[label] = self._connection_without_accounts(state.connection)
        warehouse.commit(commit)
        kept = {}
        for name in () if self._account_ids else self._streams:
            try:
                database.drop_table(name)
            except WarehouseLost:
                raise
            except WarehouseError as error:
                kept[name] = str(error)
        dropped = [] if self._account_ids else [name for name in self._streams if name not in kept]
        warehouse.commit(Commit(tables=dict.fromkeys(dropped)))
        return kept

    def _without_accounts(self, record: StreamRecord) -> StreamRecord:
        state, row_totals = record.state, record.audit.row_totals
        positions = pack(self._others(unpack(state.positions, dict[str, Any])))
        return StreamRecord(
            structs.replace(state, positions=positions, ledgers=self._others(state.ledgers)),
            structs.replace(record.audit, row_totals=row_totals and self._others(row_totals)),
        )

    def _connection_without_accounts(self, record: ConnectionRecord) -> ConnectionRecord:
        """Remove the accounts from the saved look-ups too. A manager that listed one is looked up at the next sync."""
        if not self._is_of_all_streams:
            return record
        directory = self._others(record.shared.directory)
        for root, listing in directory.items():
            if isinstance(listing, Listing) and any(each.id in self._account_ids for each in listing.clients or ()):
                clients = [each for each in listing.clients or () if each.id not in self._account_ids]
                directory[root] = structs.replace(listing, looked_up_at=0, clients=clients)
        shared = structs.replace(record.shared, directory=directory)
        return structs.replace(record, shared=shared, owners=self._others(record.owners))

    def _others(self, by_account: dict[str, Any]) -> dict[str, Any]:
        return {account_id: value for account_id, value in by_account.items() if account_id not in self._account_ids}
