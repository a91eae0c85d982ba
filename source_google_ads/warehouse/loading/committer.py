"""Commit the rows that wait in batches, in one transaction with their streams' states."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack
from typing import NamedTuple

from msgspec import structs

from source_google_ads.catalog.resources import SYNC_STATUS
from source_google_ads.engine.status.statuses import AccountStatus
from source_google_ads.engine.sync import Sync
from source_google_ads.warehouse.databases.interface import StoredTable, WarehouseError, WarehouseLost
from source_google_ads.warehouse.loading import status_table, table_setup
from source_google_ads.warehouse.loading.batch import Batch
from source_google_ads.warehouse.loading.batch_writer import BatchWriter
from source_google_ads.warehouse.loading.comments import WantedComments
from source_google_ads.warehouse.loading.engine_state import connection_record
from source_google_ads.warehouse.loading.isolation import IsolatedLoads
from source_google_ads.warehouse.loading.stream_load import StreamLoad
from source_google_ads.warehouse.records import StreamRecord
from source_google_ads.warehouse.tables import SYNC_RUNS, Table
from source_google_ads.warehouse.warehouse import Commit, Warehouse


class WrittenAndDeleted(NamedTuple):
    """The rows that were written and deleted, by stream."""

    written: Counter[str]
    deleted: Counter[str]

    def plus(self, added: "WrittenAndDeleted") -> "WrittenAndDeleted":
        return WrittenAndDeleted(self.written + added.written, self.deleted + added.deleted)


# Adds to a run's last commit, given the run's rows as they will be after it. Its stages go on the stack.
LastStep = Callable[[Commit, WrittenAndDeleted, ExitStack], None]


class Committer:
    """Commits a run's loads: together if it can, and one by one if a table is in trouble."""

    def __init__(self, warehouse: Warehouse, sync: Sync, loads: IsolatedLoads, stream_names: Collection[str]) -> None:
        self._warehouse = warehouse
        self._sync = sync
        self._loads = loads
        self._writer = BatchWriter(warehouse.database, sync.connection.synced_at)
        # By stream: its accounts' positions as of its last commit.
        self._saved_positions = {name: record.state.positions for name, record in warehouse.state.streams.items()}
        self.committed = WrittenAndDeleted(Counter(), Counter())
        # The streams that the next commit has to save.
        self.changed_streams = set(stream_names)
        # The accounts' owners to save. With None, the saved ones stay.
        self.owners: dict[str, str] | None = None
        # The table sync_status as it was when the run began, if it was there.
        self.stored_sync_status: StoredTable | None = None

    def commit(self, sync_status: Table | None = None, last_step: LastStep | None = None) -> None:
        """Commit each load that has changed and is not held back. A run's last commit also writes `sync_status`."""
        self._loads.stop_interrupted()
        for load in list(self._loads.running.values()):
            if load.has_outdated_rows and not load.is_held_back:
                with self._loads.stopping_on_error(load.name):
                    load.move_outdated_rows()
        ready = [
            load for load in self._loads.running.values() if load.name in self.changed_streams and not load.is_held_back
        ]
        try:
            self._commit_together(ready, sync_status, last_step)
        except WarehouseLost:
            raise
        except WarehouseError:
            self._commit_separately(ready, sync_status, last_step)
        self.changed_streams = set()

    def statuses(self) -> list[AccountStatus]:
        """Give each account's status in each stream, going by what was committed and not by what was read."""
        return status_table.as_committed(self._sync.statuses(), self._loads.stopped, self._saved_positions)

    def _commit_together(
        self, loads: Sequence[StreamLoad], sync_status: Table | None, last_step: LastStep | None
    ) -> None:
        """Commit in as few transactions as the warehouse's limit on tables allows."""
        most_tables = self._warehouse.database.commit_tables
        with_rows = [load for load in loads if not load.batch.is_empty]
        while len(with_rows) > most_tables:
            self._run_transaction(with_rows[:most_tables])
            with_rows = with_rows[most_tables:]
        self._run_transaction(loads, sync_status, last_step)

    def _commit_separately(
        self, loads: Sequence[StreamLoad], sync_status: Table | None, last_step: LastStep | None
    ) -> None:
        """Commit each table in a transaction of its own, so that only a broken one stops."""
        for load in loads:
            with self._loads.stopping_on_error(load.name):
                self._run_transaction([load])
        with self._loads.stopping_on_error(SYNC_STATUS):
            self._run_transaction([], sync_status)
        self._run_transaction([])  # save the count of operations even if every table failed
        try:
            self._run_transaction([], last_step=last_step)
        except WarehouseLost:
            raise
        except WarehouseError as error:
            self._warehouse.log.warn(f"This run is not recorded in {SYNC_RUNS}. {error}")

    def _run_transaction(
        self, loads: Sequence[StreamLoad], sync_status: Table | None = None, last_step: LastStep | None = None
    ) -> None:
        """Commit these loads' rows and states, and the state that all streams share, or raise and commit none."""
        commit = self._commit_of_states(loads)
        batches = [load.batch for load in loads if not load.batch.is_empty]
        stored_tables = {load.name: load.stored for load in loads}
        written = Counter({load.name: load.batch.rows.total() for load in loads})
        with ExitStack() as staged:
            if sync_status and self._sync.has_accounts:
                status_batch, stored_tables[SYNC_STATUS] = self._stage_statuses(sync_status, commit)
                staged.callback(status_batch.drop)
                if not status_batch.is_empty:
                    batches.append(status_batch)
            all_account_ids = self._sync.connection.directory.reached
            with self._writer.added_to(commit, batches, stored_tables, all_account_ids) as deleted:
                rows_after_commit = self.committed.plus(WrittenAndDeleted(written, deleted))
                if last_step:
                    last_step(commit, rows_after_commit, staged)
                self._warehouse.commit(commit)

        self.committed = rows_after_commit
        for load in loads:
            if record := commit.streams.get((self._warehouse.label, load.name)):
                load.audit = record.audit
                self._saved_positions[load.name] = record.state.positions
            load.start_next_batch()

    def _commit_of_states(self, loads: Sequence[StreamLoad]) -> Commit:
        """Start a commit with the connection's state and these loads' records, but no rows yet."""
        label = self._warehouse.label
        commit = Commit(connections={label: connection_record(self._warehouse, self._sync, self.owners)})
        for load in loads:
            load.keep_lost_columns()
            load.add_records_to(commit)
        # A stream that the engine could not open has no load, but its accounts' errors still have to be saved.
        for name in self.changed_streams.intersection(self._sync.unopened):
            saved = self._warehouse.state.streams.get(name)
            if saved and name not in self._loads.stopped:
                state = structs.replace(self._sync.state_of(name), row_definition=saved.state.row_definition)
                commit.streams[label, name] = StreamRecord(state, saved.audit)
        return commit

    def _stage_statuses(self, table: Table, commit: Commit) -> tuple[Batch, StoredTable]:
        """Create or widen sync_status, and add its record to `commit`. Give its new rows, and its columns."""
        if self.stored_sync_status:
            table_setup.check_is_ours(self._warehouse, SYNC_STATUS, self.stored_sync_status)
        comments = WantedComments.of_own_table(SYNC_STATUS, table.columns)
        commit.tables[SYNC_STATUS], stored = table_setup.ensure_table(
            self._warehouse, table, self.stored_sync_status, comments
        )
        batch = status_table.status_batch(
            self._warehouse.database, table, self.statuses(), self._is_our_account, self._sync.connection
        )
        return batch, stored

    def _is_our_account(self, account_id: str) -> bool:
        """Tell whether an account is in this run's shard, and belongs to no other config."""
        of_other_configs = self._sync.connection.directory.of_other_configs
        return self._warehouse.shard.holds(account_id) and account_id not in of_other_configs
