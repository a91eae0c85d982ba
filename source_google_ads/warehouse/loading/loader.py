"""Run a sync into a warehouse.

A run opens the tables, finds the accounts, audits the tables that are due, and then reads. Rows wait in batches, which
are committed periodically, in one transaction with their streams' states. An error in one table stops only that stream.
"""

import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from source_google_ads.catalog.resources import SYNC_STATUS
from source_google_ads.catalog.resources.resource import Kind, Resource
from source_google_ads.common.problems import SourceError, some_of
from source_google_ads.config import Config
from source_google_ads.engine.events import SCHEDULED, CommitPoint, ManualRequest, Replacement, StreamEnded
from source_google_ads.engine.running.dispatcher import STOPPED
from source_google_ads.engine.status.statuses import AccountStatus
from source_google_ads.google.accounts.account import Account
from source_google_ads.google.api.errors import NOT_ASKED, ApiError
from source_google_ads.state.positions import Cause, Problem
from source_google_ads.warehouse.databases.interface import WarehouseError, WarehouseLost
from source_google_ads.warehouse.loading import table_setup
from source_google_ads.warehouse.loading.audit import count_query
from source_google_ads.warehouse.loading.committer import Committer, LastStep, WrittenAndDeleted
from source_google_ads.warehouse.loading.engine_state import engine_for
from source_google_ads.warehouse.loading.isolation import IsolatedLoads
from source_google_ads.warehouse.loading.ownership import Ownership
from source_google_ads.warehouse.loading.row_totals import count_rows
from source_google_ads.warehouse.loading.stream_load import StreamLoad
from source_google_ads.warehouse.tables import Table
from source_google_ads.warehouse.warehouse import Warehouse

# The cap on the wait after a slow commit. It is well under the duration of a lease.
_LONGEST_GAP_SECONDS = 600


class Loader:
    """Runs the engine, puts its rows into the streams' batches, and decides when they are committed."""

    def __init__(
        self,
        warehouse: Warehouse,
        config: Config,
        resources: Sequence[Resource],
        reset: Collection[str] = (),
        request: ManualRequest = SCHEDULED,
    ) -> None:
        """`reset` names the streams to read again from their start."""
        self._warehouse = warehouse
        self._config = config
        self._resources = resources
        self._reset = reset
        self.address = warehouse.database.address
        self.sync = engine_for(warehouse, config, resources, request)
        self.streams = [progress.stream for progress in self.sync.progress]
        self.loads = IsolatedLoads(self.sync, warehouse.log)
        self._committer = Committer(warehouse, self.sync, self.loads, self.streams)
        self._next_commit_at = time.monotonic() + warehouse.database.commit_seconds

    # The steps of a run. A repair calls them one by one.

    def run(self, is_whole: bool, last_step: LastStep) -> None:
        """Sync the streams. What was read is kept even if the rest fails; `failures` says why it did.

        `is_whole` tells whether the run reads all the config's streams and accounts.
        """
        with self.committing_at_end(is_whole, last_step):
            self.open_tables()
            has_stream_to_read = len(self.loads.stopped) < len(self._resources)
            ownership = self.find_accounts(may_ask=has_stream_to_read)
            if is_whole:
                self._committer.owners = ownership.owners
            self._warn_of_chosen_managers()
            self.audit([load for load in self.loads.running.values() if load.is_audit_due(ownership.arrivals)])
            self.read()

    @contextmanager
    def committing_at_end(self, is_whole: bool, last_step: LastStep | None = None) -> Iterator[None]:
        """Commit at the end of the block, even after a SourceError.

        Pass `is_whole=False` if only some streams or accounts are read, so that the others keep their sync_status rows.
        """
        try:
            try:
                yield
            except WarehouseLost:
                raise
            except SourceError as error:
                self.loads.failures.append(error)
            self._commit(Table.of_statuses(is_upserted=not is_whole), last_step)
        finally:
            for load in self.loads.running.values():
                load.batch.drop()

    def open_tables(self) -> None:
        """Start a load for each stream whose table can be written, and stop the others before they spend any quota."""
        names = [resource.name for resource in self._resources]
        stored_tables = self._warehouse.database.describe([*names, SYNC_STATUS])
        self._committer.stored_sync_status = stored_tables.get(SYNC_STATUS)
        if damaged := sorted(set(names).intersection(self._warehouse.state.damaged)):
            self._warehouse.log.warn(
                f"The saved state of {some_of(damaged)} is damaged. Its rows stay, and are read again."
            )
        # Check every table first, since `sync.streams` may ask Google for the field types.
        for resource in self._resources:
            with self.loads.stopping_on_error(resource.name):
                if error := self._warehouse.state.unreadable.get(resource.name):
                    raise error
                if stored := stored_tables.get(resource.name):
                    is_as_written = resource.kind is Kind.AS_WRITTEN
                    table_setup.check_is_ours(self._warehouse, resource.name, stored, is_as_written)
        for stream, reader in self.sync.streams():
            name = stream.resource.name
            with self.loads.stopping_on_error(name):
                self.loads.running[name] = StreamLoad(
                    self._warehouse, self.sync, stream, reader, stored_tables.get(name), is_reset=name in self._reset
                )

    def find_accounts(self, may_ask: bool) -> Ownership:
        """Find the config's accounts, and tell them from other configs'. Unless it `may_ask`, use the saved list."""
        self.sync.find_accounts(may_ask)
        directory = self.sync.connection.directory
        accounts: set[Account] = set()
        unreached_ids: set[str] = set()
        for resource in self._resources:
            accounts.update(directory.accounts_of(resource))
            unreached_ids.update(directory.never_reached(resource))
        ownership = Ownership.of(self._config, accounts, unreached_ids, self._warehouse.state.connection.owners)
        directory.of_other_configs = ownership.of_other_configs
        for load in list(self.loads.running.values()):
            with self.loads.stopping_on_error(load.name):
                load.check_may_move_rows(ownership.of_other_configs)
        return ownership

    def _warn_of_chosen_managers(self) -> None:
        """Warn that `--account MANAGER` skips its clients, whereas a manager in the config brings them."""
        connection = self.sync.connection
        managers = [
            str(account)
            for account in connection.directory.reached.values()
            if account.is_manager and account.id in connection.request.account_ids
        ]
        if managers:
            self._warehouse.log.warn(
                f"--account reads the manager {some_of(managers)} alone. Give its clients' ids too."
            )

    def audit(self, loads: Sequence[StreamLoad]) -> None:
        """Audit these tables, and mark the accounts that differ to be read again.

        One query counts all the tables. If it fails, each is counted separately, so that only the broken one stops.
        """
        queries = [count_query(load.table, load.audit) for load in loads]
        try:
            results = count_rows(self._warehouse.database, queries)
        except WarehouseLost:
            raise
        except WarehouseError:
            results = None
        for index, load in enumerate(loads):
            with self.loads.stopping_on_error(load.name):
                if results is None:
                    (counts,) = count_rows(self._warehouse.database, [queries[index]])
                else:
                    counts = results[index]
                load.run_audit(counts)

    def read(self) -> None:
        """Run the engine to its end, staging the rows that it yields and committing them from time to time."""
        for event in self.sync.run():
            self._committer.changed_streams.add(event.stream)
            if isinstance(event, Replacement):
                self._stage_rows(event)
            elif isinstance(event, CommitPoint) and self._is_commit_due():
                self._commit()
            elif isinstance(event, StreamEnded):
                self.loads.stop_interrupted()
                if event.stream in self.loads.stopped:
                    continue
                if event.error:
                    self._end_failed_stream(event.stream, event.error)
                else:
                    self._end_stream(event.stream)
        self.sync.finish()

    def _stage_rows(self, event: Replacement) -> None:
        load = self.loads.running.get(event.stream)
        if not load:
            return
        with self.loads.stopping_on_error(load.name):
            load.batch.add(event)
            # Google has answered, which is all that a reset waits for. An `as_written` query, with no key, waits on.
            if load.table.is_keyed:
                load.is_held_back = False

    def _end_failed_stream(self, name: str, error: Exception) -> None:
        """After an error of Google's, what the stream has read is still committed, unless it is held back."""
        load = self.loads.running.get(name)
        is_held_back = load is not None and load.is_held_back
        if not isinstance(error, ApiError):
            self.loads.stop(name, error)
        elif self._warehouse.stop_request.signal and error.code == NOT_ASKED and (is_held_back or not load):
            self.loads.put_off(name, STOPPED.brief)
        elif not is_held_back:
            self.loads.note_failure(name, error)
        else:
            self.loads.stop(name, error)

    def _end_stream(self, name: str) -> None:
        """Let a stream that ended well be committed, unless a reset would empty its table with no new rows for it."""
        load = self.loads.running.get(name)
        if not load:
            return
        if load.is_held_back and load.has_outdated_rows and load.table.is_keyed:
            message = f"Nothing of {name} could be read yet, so it is as it was. Run --reset again later."
            self.loads.stopped[name] = Problem(Cause.NOT_ASKED, message)
        else:
            load.is_held_back = False

    def _is_commit_due(self) -> bool:
        if self._warehouse.stop_request.signal:  # there may be time for only one more, the last
            return False
        staged_bytes = sum(load.batch.staged_bytes for load in self.loads.running.values() if not load.is_held_back)
        return staged_bytes >= self._warehouse.database.commit_bytes or time.monotonic() >= self._next_commit_at

    def _commit(self, sync_status: Table | None = None, last_step: LastStep | None = None) -> None:
        """Commit, and set the time of the next commit."""
        started = time.monotonic()
        self._committer.commit(sync_status, last_step)
        ended = time.monotonic()
        # Wait 4 times as long as this commit took, so that commits use about 20% of the run at most.
        gap = min(4 * (ended - started), _LONGEST_GAP_SECONDS)
        self._next_commit_at = ended + max(gap, self._warehouse.database.commit_seconds)

    # What has come of the run.

    def statuses(self) -> list[AccountStatus]:
        return self._committer.statuses()

    @property
    def committed(self) -> WrittenAndDeleted:
        return self._committer.committed

    @property
    def account_count(self) -> int:
        """Count the accounts of this run, less their managers."""
        if not self.sync.has_accounts:
            return 0
        manager_ids = {account.id for account in self.sync.connection.directory.reached.values() if account.is_manager}
        return len({status.account_id for status in self.sync.statuses()} - manager_ids)

    @property
    def stopped(self) -> dict[str, Problem]:
        return self.loads.stopped

    @property
    def failed(self) -> set[str]:
        return self.loads.failed

    @property
    def failures(self) -> list[Exception]:
        """The errors that make the run fail. A caller may put its own list here, to collect them as they happen."""
        return self.loads.failures

    @failures.setter
    def failures(self, failures: list[Exception]) -> None:
        self.loads.failures = failures
