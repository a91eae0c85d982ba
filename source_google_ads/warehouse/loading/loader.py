"""Run a sync into a warehouse. An error in one table stops only that stream.

A run opens the tables, finds the accounts, audits the tables that are due, and then reads. Rows wait in batches, which
are committed periodically, in one transaction with their streams' states.
"""

import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from msgspec import structs

from source_google_ads.catalog.resources import SYNC_STATUS
from source_google_ads.catalog.resources.resource import Kind, Resource
from source_google_ads.common.problems import SourceError, some_of
from source_google_ads.config import Config
from source_google_ads.engine.events import SCHEDULED, CommitPoint, Event, Replacement, Request, Selection, StreamEnded
from source_google_ads.engine.status.statuses import AccountStatus
from source_google_ads.engine.sync import Sync
from source_google_ads.google.accounts.directory import Listing
from source_google_ads.google.api.errors import NOT_ASKED, RULES, ApiError, disk_error
from source_google_ads.state.positions import Cause, Problem
from source_google_ads.warehouse.databases.interface import StoredTable, TableLocked, WarehouseError, WarehouseLost
from source_google_ads.warehouse.loading import status_table, table_setup
from source_google_ads.warehouse.loading.audit import count_for
from source_google_ads.warehouse.loading.batch import Batch
from source_google_ads.warehouse.loading.committer import Committer
from source_google_ads.warehouse.loading.ownership import Ownership
from source_google_ads.warehouse.loading.row_totals import count
from source_google_ads.warehouse.loading.stream_load import StreamLoad
from source_google_ads.warehouse.records import VERSION, ConnectionRecord, StreamRecord, state_for_engine
from source_google_ads.warehouse.tables import SYNC_RUNS, Table
from source_google_ads.warehouse.warehouse import Commit, Warehouse

# The cap on the wait after a slow commit. It is well under the duration of a lease.
_LONGEST_GAP_SECONDS = 600


class RowCounts(NamedTuple):
    """The rows that were written and deleted, by stream."""

    written: Counter[str]
    deleted: Counter[str]

    def plus(self, other: "RowCounts") -> "RowCounts":
        return RowCounts(self.written + other.written, self.deleted + other.deleted)


# Adds to a run's last commit, given the run's rows as they will be after it. Its stages go on the stack.
LastStep = Callable[[Commit, RowCounts, ExitStack], None]


def engine_for(
    warehouse: Warehouse, config: Config, resources: Sequence[Resource], request: Request = SCHEDULED
) -> Sync:
    selections = [Selection(resource, resource.kind is not Kind.AS_WRITTEN) for resource in resources]
    # Hide each query's `row_definition` from the engine: StreamLoad checks it for changes, since it knows the table.
    states = {name: structs.replace(each.state, row_definition=None) for name, each in warehouse.state.streams.items()}
    saved = {name: state_for_engine(state) for name, state in states.items()}
    return Sync(config, selections, warehouse.log, saved, warehouse.state.connection.shared, request=request)


def connection_record(warehouse: Warehouse, sync: Sync, owners: dict[str, str] | None = None) -> ConnectionRecord:
    """Build the connection's record to save, keeping the account look-ups that other configs need."""
    saved, shared = warehouse.state.connection, sync.connection.shared()
    elsewhere = set(sync.connection.directory.of_other_configs)
    theirs = {
        root: listing
        for root, listing in saved.shared.directory.items()
        if isinstance(listing, Listing)
        and (owners is None or not elsewhere.isdisjoint([root, *(each.id for each in listing.clients or ())]))
    }
    shared = structs.replace(shared, directory=theirs | shared.directory)
    return structs.replace(saved, version=VERSION, shared=shared, owners=saved.owners if owners is None else owners)


class Loader:
    """Writes the engine's rows to the tables, and commits them with the state that describes them."""

    def __init__(
        self,
        warehouse: Warehouse,
        config: Config,
        resources: Sequence[Resource],
        reset: Collection[str] = (),
        request: Request = SCHEDULED,
    ) -> None:
        self.sync, self.address = engine_for(warehouse, config, resources, request), warehouse.database.address
        self.streams = [each.stream for each in self.sync.progress]
        self.loads: dict[str, StreamLoad] = {}
        self.committed = RowCounts(Counter(), Counter())
        self.failures: list[Exception] = []
        # The streams whose fault is among the `failures`.
        self.failed: set[str] = set()
        # The streams whose rows and state are no longer committed in this run, and why.
        self.stopped: dict[str, Problem] = {}
        self._warehouse, self._config, self._resources, self._reset = warehouse, config, resources, reset
        self._committer = Committer(warehouse, self.sync.connection.synced_at)
        self._stored: dict[str, StoredTable] = {}
        self._owners: dict[str, str] | None = None
        self._saved_positions = {name: each.state.positions for name, each in warehouse.state.streams.items()}
        # The streams that the next commit has to save.
        self._changed = {resource.name for resource in resources}
        self._commit_at = time.monotonic() + warehouse.database.commit_seconds

    def run(self, is_whole: bool, last_step: LastStep) -> None:
        """Sync the streams. What was read is kept even if the rest fails; `failures` says why it did."""
        with self.committing_at_end(is_whole, last_step):
            self.open_tables()
            ownership = self.find_accounts(may_ask=len(self.stopped) < len(self._resources))
            self._owners = ownership.owners if is_whole else None
            self._warn_of_chosen_managers()
            self.audit([load for load in self.loads.values() if load.is_audit_due(ownership.arrivals)])
            self.read()

    @property
    def account_count(self) -> int:
        """Count the accounts of this run, less their managers."""
        managers = {each.id for each in self.sync.connection.directory.reached.values() if each.is_manager}
        return len({each.account_id for each in self.sync.statuses()} - managers) if self.sync.has_accounts else 0

    @contextmanager
    def committing_at_end(self, is_whole: bool, last_step: LastStep | None = None) -> Iterator[None]:
        """Commit at the end, even after a SourceError.

        Pass `is_whole=False` if only some streams or accounts are read, so that the others keep their sync_status rows.
        """
        try:
            try:
                yield
            except WarehouseLost:
                raise
            except SourceError as error:
                self.failures.append(error)
            self._commit(Table.of_statuses(is_upserted=not is_whole), last_step)
        finally:
            for load in self.loads.values():
                load.batch.drop()

    def open_tables(self) -> None:
        """Find out which tables can be written, before any quota is spent on their streams."""
        warehouse, by_name = self._warehouse, {resource.name: resource for resource in self._resources}
        self._stored = warehouse.database.describe([*by_name, SYNC_STATUS])
        if damaged := sorted(by_name.keys() & set(warehouse.state.damaged)):
            self._warehouse.log.warn(
                f"The saved state of {some_of(damaged)} is damaged. Its rows stay, and are read again."
            )
        for name, resource in by_name.items():
            with self._isolating_errors(name):
                if error := warehouse.state.unreadable.get(name):
                    raise error
                if name in self._stored:
                    table_setup.check_is_ours(warehouse, name, self._stored[name], resource.kind is Kind.AS_WRITTEN)
        for stream, reader in self.sync.streams():
            with self._isolating_errors(name := stream.resource.name):
                load = StreamLoad(warehouse, self.sync, stream, reader, name in self._reset)
                load.open_table(self._stored.get(name))
                self.loads[name] = load

    def find_accounts(self, may_ask: bool) -> Ownership:
        connection = self.sync.connection
        self.sync.find_accounts(may_ask)
        accounts = {each for resource in self._resources for each in connection.directory.accounts_of(resource)}
        unreached = {each for resource in self._resources for each in connection.directory.never_reached(resource)}
        ownership = Ownership.of(self._config, accounts, unreached, self._warehouse.state.connection.owners)
        connection.directory.of_other_configs = ownership.of_other_configs
        for load in list(self.loads.values()):
            with self._isolating_errors(load.name):
                load.check_is_alone(ownership.of_other_configs)
        return ownership

    def read(self) -> None:
        for event in self.sync.run():
            self._take(event)
        self.sync.finish()

    def statuses(self) -> list[AccountStatus]:
        return status_table.as_stored(self.sync.statuses(), self.stopped, self._saved_positions)

    def audit(self, loads: Sequence[StreamLoad]) -> None:
        """Audit these tables, and mark the accounts that differ to be read again.

        One query counts all the tables. If it fails, each is counted separately, so that only the broken one stops.
        """
        counts, database = [count_for(load.table, load.audit) for load in loads], self._warehouse.database
        try:
            found = count(database, counts)
        except WarehouseLost:
            raise
        except WarehouseError:
            found = []
        for number, load in enumerate(loads):
            with self._isolating_errors(load.name):
                load.take_audit(found[number] if found else count(database, [counts[number]])[0])

    def _warn_of_chosen_managers(self) -> None:
        """In a config a manager brings its clients, so a run that reads none of them must not pass for one that did."""
        connection = self.sync.connection
        chosen = (each for each in connection.directory.reached.values() if each.id in connection.request.account_ids)
        if managers := [str(each) for each in chosen if each.is_manager]:
            self._warehouse.log.warn(
                f"--account reads the manager {some_of(managers)} alone. Give its clients' ids too."
            )

    def _take(self, event: Event) -> None:
        load = self.loads.get(event.stream)
        self._changed.add(event.stream)
        if isinstance(event, Replacement) and load:
            with self._isolating_errors(load.name):
                load.batch.add(event)
                if load.table.is_keyed:  # Google has answered, which is all that a reset waits for
                    load.is_held_back = False
        elif isinstance(event, CommitPoint):
            size = sum(each.batch.size for each in self.loads.values() if not each.is_held_back)
            if size >= self._warehouse.database.commit_bytes or time.monotonic() >= self._commit_at:
                self._commit()
        elif isinstance(event, StreamEnded):
            self._stop_broken_streams()
            if event.stream not in self.stopped:
                self._end(event.stream, event.error)

    def _end(self, name: str, error: Exception | None) -> None:
        load = self.loads.get(name)
        if error and ((load and load.is_held_back) or not isinstance(error, ApiError)):
            self._stop(name, error)
        elif error:
            self.failures.append(error)
            self.failed.add(name)
        elif load and load.is_held_back and load.is_rebuilt and load.table.is_keyed:
            said = f"Nothing of {name} could be read yet, so it is as it was. Run --reset again later."
            self.stopped[name] = Problem(Cause.NOT_ASKED, said)
        elif load:
            load.is_held_back = False

    def _stop_broken_streams(self) -> None:
        for name in self.sync.interrupted.keys() - self.stopped.keys():
            self._stop(name, self.sync.interrupted[name])

    def _commit(self, last_statuses: Table | None = None, last_step: LastStep | None = None) -> None:
        started, database = time.monotonic(), self._warehouse.database
        self._stop_broken_streams()
        for load in [each for each in self.loads.values() if each.is_rebuilt and not each.is_held_back]:
            with self._isolating_errors(load.name):
                self._warehouse.log.warn(
                    f"The old rows of {load.name} are kept in the table {load.set_old_rows_aside()}."
                )
                load.fit_emptied_table()
        ready = [each for name, each in self.loads.items() if name in self._changed and not each.is_held_back]
        try:
            while len(with_rows := [each for each in ready if each.batch]) > database.commit_tables:
                self._commit_loads(with_rows[: database.commit_tables])
            self._commit_loads(ready, last_statuses, last_step)
        except WarehouseLost:
            raise
        except WarehouseError:
            self._commit_separately(ready, last_statuses, last_step)
        self._changed, now = set(), time.monotonic()
        # Wait 4 times as long as this commit took, so that commits use about 20% of the run at most.
        self._commit_at = now + max(database.commit_seconds, min(4 * (now - started), _LONGEST_GAP_SECONDS))

    def _commit_separately(
        self, loads: Sequence[StreamLoad], statuses: Table | None, last_step: LastStep | None
    ) -> None:
        for load in loads:
            with self._isolating_errors(load.name):
                self._commit_loads([load])
        with self._isolating_errors(SYNC_STATUS):
            self._commit_loads([], statuses)
        self._commit_loads([])  # save the count of operations even if every table failed
        try:
            self._commit_loads([], None, last_step)
        except WarehouseLost:
            raise
        except WarehouseError as error:
            self._warehouse.log.warn(f"This run is not recorded in {SYNC_RUNS}. {error}")

    def _commit_loads(
        self, loads: Sequence[StreamLoad], statuses: Table | None = None, last_step: LastStep | None = None
    ) -> None:
        warehouse, sync = self._warehouse, self.sync
        commit = Commit(connections={warehouse.label: connection_record(warehouse, sync, self._owners)})
        batches, stored = [load.batch for load in loads if load.batch], {load.name: load.stored for load in loads}
        for load in loads:
            load.add_to(commit)
        for name in self._changed.intersection(sync.unopened, warehouse.state.streams) - self.stopped.keys():
            # The stream could not be opened, but its accounts' errors still have to be saved.
            saved = warehouse.state.streams[name]
            state = structs.replace(sync.state_of(name), row_definition=saved.state.row_definition)
            commit.streams[warehouse.label, name] = StreamRecord(state, saved.audit)
        written = Counter({load.name: load.batch.rows.total() for load in loads})
        with self._status_batches(statuses, commit, stored) as status_batches, ExitStack() as staged:

            def before_commit(deleted: Counter[str]) -> None:
                if last_step:
                    last_step(commit, self.committed.plus(RowCounts(written, deleted)), staged)

            accounts = sync.connection.directory.reached
            deleted = self._committer.commit([*batches, *status_batches], commit, stored, accounts, before_commit)
        self.committed = self.committed.plus(RowCounts(written, deleted))
        for load in loads:
            if record := commit.streams.get((warehouse.label, load.name)):
                load.audit, self._saved_positions[load.name] = record.audit, record.state.positions
            load.batch.drop()
            load.batch = Batch(warehouse.database, load.table)

    @contextmanager
    def _status_batches(
        self, table: Table | None, commit: Commit, stored: dict[str, StoredTable]
    ) -> Iterator[list[Batch]]:
        if not (table and self.sync.has_accounts):
            yield []
            return
        warehouse, present = self._warehouse, self._stored.get(SYNC_STATUS)
        if present:
            table_setup.check_is_ours(warehouse, SYNC_STATUS, present)
        commit.tables[SYNC_STATUS], stored[SYNC_STATUS] = table_setup.ensure_table(warehouse, table, present, False, ())
        batch = status_table.status_batch(
            warehouse.database, table, self.statuses(), self._is_own, self.sync.connection
        )
        try:
            yield [batch] if batch else []
        finally:
            batch.drop()

    def _is_own(self, account_id: str) -> bool:
        is_elsewhere = account_id in self.sync.connection.directory.of_other_configs
        return self._config.shard.holds(account_id) and not is_elsewhere

    @contextmanager
    def _isolating_errors(self, name: str) -> Iterator[None]:
        """Let an error stop one stream and no other."""
        try:
            yield
        except WarehouseLost:
            raise
        except OSError as error:
            self._stop(name, disk_error(error))
        except SourceError as error:
            self._stop(name, error)

    def _stop(self, name: str, error: Exception) -> None:
        """Stop a stream. Its table and state stay as of the last commit, and the next sync resumes from there."""
        if isinstance(error, TableLocked):
            error = ApiError(NOT_ASKED, RULES["BUDGET_SPENT"], f"{name} waits for the next sync. {error}")
            self.stopped[name] = Problem(Cause.NOT_ASKED, error.brief)
            self._warehouse.log.warn(str(error))
        else:
            error = WarehouseError(f"{name} has stopped. {error}") if isinstance(error, WarehouseError) else error
            self.stopped[name] = Problem(Cause.FAULT, str(error)[:800])
            self.failures.append(error)
            self.failed.add(name)
        self.sync.stop_stream(name, error)
        if load := self.loads.pop(name, None):
            load.batch.drop()
