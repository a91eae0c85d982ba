"""One run of `sync`, from the config to its result."""

import time
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from source_google_ads.catalog.records.packing import digest
from source_google_ads.catalog.resources import SYNC_STATUS
from source_google_ads.catalog.resources.histories import with_report_histories
from source_google_ads.commands.choices import account_ids_of, stream_names_of
from source_google_ads.commands.opening import ConfigSource, Destination, address_of, open_warehouse
from source_google_ads.commands.outcome import Outcome, Stopped
from source_google_ads.commands.results import Behind, SyncResult
from source_google_ads.commands.run_log import SyncRunsTable
from source_google_ads.common.redaction import redacted
from source_google_ads.common.stopping import StopRequest
from source_google_ads.config import Config
from source_google_ads.config.file import load_config
from source_google_ads.engine.events import ManualRequest
from source_google_ads.engine.status.behind import SharedProblem, shared_problems_of
from source_google_ads.engine.status.progress import Progress
from source_google_ads.warehouse.loading.committer import WrittenAndDeleted
from source_google_ads.warehouse.loading.loader import Loader
from source_google_ads.warehouse.loading.ownership import config_hash
from source_google_ads.warehouse.loading.table_setup import refuse_taken_names
from source_google_ads.warehouse.records import ConnectionRecord
from source_google_ads.warehouse.resharding import reshard
from source_google_ads.warehouse.warehouse import Commit, Warehouse

# Shows the streams' progress for as long as its context is open.
Watcher = Callable[[Sequence[Progress]], AbstractContextManager[object]]


class SyncOptions(NamedTuple):
    """What one run is narrowed to and asked to do, as it was typed."""

    accounts: Sequence[str] = ()
    streams: Sequence[str] = ()
    reset: Sequence[str] = ()
    now: bool = False


def sync(
    config: ConfigSource,
    to: Destination = None,
    *,
    schema: str | None = None,
    accounts: str | int | Collection[str | int] | None = None,
    streams: str | Collection[str] | None = None,
    now: bool = False,
    reset: str | Collection[str] | None = None,
) -> SyncResult:
    """Bring a warehouse up to date with Google Ads, as the command `sync` does.

    It prints nothing and raises nothing for a failed run, so look at the result's `status`. SIGTERM and Ctrl-C first
    stop the run, and then act on the program as they otherwise would.

    Args:
        config: The path of a config file, or the config itself as a dict.
        to: A DuckDB file, or a postgresql://, bigquery:// or snowflake:// URL. By default, the variable
            GOOGLE_ADS_WAREHOUSE, or else ads.duckdb.
        schema: The schema of the tables. By default, the variable GOOGLE_ADS_SCHEMA, or else google_ads.
        accounts: Read only these accounts.
        streams: Read only these streams: names, presets or % patterns.
        now: Ignore the intervals, and look the accounts up again.
        reset: Read these streams again from their start. Nothing is lost.
    """
    options = SyncOptions(accounts=_as_list(accounts), streams=_as_list(streams), reset=_as_list(reset), now=now)
    return SyncRun(StopRequest(owns_process=False)).run(config, to, schema, options)


def _as_list(one_or_more: str | int | Collection[str | int] | None) -> list[str]:
    if one_or_more is None:
        return []
    if isinstance(one_or_more, str | int):
        return [str(one_or_more)]
    return [str(value) for value in one_or_more]


class SyncRun:
    """Runs one sync. Afterwards it also has what only the command line shows."""

    def __init__(self, stop_request: StopRequest, watcher: Watcher = lambda _: nullcontext()) -> None:
        # None if the run failed before it could start loading.
        self.loader: Loader | None = None
        self.bytes_billed: int | None = None
        # The warnings that the config's last run gave too.
        self.repeated_warnings: list[str] = []
        self._watcher = watcher
        self._stop_request = stop_request
        self._outcome = Outcome(stop_request)
        self._started_at = datetime.now(UTC).isoformat(timespec="microseconds")
        self._timer_start = time.monotonic()
        # The duration is fixed when the run is written to sync_runs, whose row the result has to equal.
        self._recorded_seconds: float | None = None
        self._config_file = ""

    def run(self, source: ConfigSource, to: Destination, schema: str | None, options: SyncOptions) -> SyncResult:
        """Read the config and the options, and sync. A failure is not raised, but told in the result."""
        with self._stop_request.listening(), self._outcome.collecting():
            config = load_config(source, self._outcome.log)
            if not isinstance(source, Mapping):
                self._config_file = redacted(Path(source).name)
            to_read, to_reset = _streams_to_read_and_reset(config, options)
            request = ManualRequest(account_ids=frozenset(account_ids_of(options.accounts)), looks_up_now=options.now)
            if options.now:
                config = replace(config, entity_interval=0, report_interval=0, reread_interval=0)
            with open_warehouse(
                config,
                address_of(to, schema),
                self._outcome.log,
                stop_request=self._stop_request,
                before_creating=partial(refuse_taken_names, resources=config.offered),
            ) as warehouse:
                try:
                    self._load(warehouse, config, to_read, to_reset, request)
                finally:
                    self.bytes_billed = warehouse.database.bytes_billed
        return self._result(self._committed_rows)

    def shared_problems(self) -> list[SharedProblem]:
        """List why accounts are behind, less what the run's error already says."""
        if not self.loader or not self.loader.sync.has_accounts:
            return []
        return shared_problems_of(
            self.loader.statuses(),
            self.loader.sync.connection,
            failed_streams=self.loader.failed,
            error=self._outcome.error,
        )

    def _load(
        self,
        warehouse: Warehouse,
        config: Config,
        streams: Collection[str],
        reset: Collection[str],
        request: ManualRequest,
    ) -> None:
        """Sync the streams into the warehouse, and record the run in sync_runs even if it fails."""
        config_id = config_hash(config)
        runs_table = SyncRunsTable(warehouse, config_id, self._config_file)
        has_runs_table = runs_table.open()
        resources = [resource for resource in config.offered if resource.name in streams]
        # No option narrows the run to some streams or accounts.
        is_whole = len(resources) == len(config.offered) and not request.account_ids

        def record_run(commit: Commit, rows: WrittenAndDeleted, cleanup: ExitStack) -> None:
            """Add the run's row and its warnings to its last commit."""
            result = self._final_result(rows)
            if has_runs_table:
                commit.statements.append(runs_table.insert_statement(result, cleanup))
            record = commit.connections.get(warehouse.label)
            if is_whole and record:
                self._remember_warnings(result["warnings"], config_id, warehouse.state.connection, record)

        try:
            reshard(warehouse)
            self.loader = Loader(warehouse, config, resources, reset, request)
            self.loader.failures = self._outcome.failures  # one list, so that the loader's failures reach the result
            self._started_at = self.loader.sync.connection.synced_at
            with self._watcher(self.loader.sync.progress):
                self.loader.run(is_whole, record_run)
        except BaseException as error:
            # The loader did not make its last commit, so the run's row is added by itself.
            self._note_broken_off(error, warehouse)
            if has_runs_table:
                runs_table.try_to_add(self._final_result(self._committed_rows))
            if not isinstance(error, Exception):
                raise

    def _note_broken_off(self, error: BaseException, warehouse: Warehouse) -> None:
        """Make the run fail with the error or the interruption that has ended its work."""
        self._stop_request.note_work_over()
        if isinstance(error, Exception):
            self._outcome.failures.append(error)
            return
        warehouse.database.is_interrupted = True
        if not self._stop_request.signal:  # the calling program has its own way to stop, as Airflow does
            self._outcome.failures.append(Stopped(type(error).__name__))

    def _final_result(self, rows: WrittenAndDeleted) -> SyncResult:
        """Sum up the run for sync_runs, and fix its duration."""
        self._outcome.note_stop()
        self._recorded_seconds = self._elapsed_seconds()
        return self._result(rows)

    def _remember_warnings(
        self, warnings: Sequence[str], config_id: str, old_record: ConnectionRecord, new_record: ConnectionRecord
    ) -> None:
        """Note which warnings the config's last run gave too, and save this run's hashes for the next."""
        last_hashes = old_record.warned.get(config_id, ())
        self.repeated_warnings = [warning for warning in warnings if digest(warning) in last_hashes]
        # Forget the configs that no longer own an account.
        owners = new_record.owners.values()
        new_record.warned = {owner: hashes for owner, hashes in old_record.warned.items() if owner in owners}
        new_record.warned[config_id] = [digest(warning) for warning in warnings]

    @property
    def _committed_rows(self) -> WrittenAndDeleted:
        return self.loader.committed if self.loader else WrittenAndDeleted(written=Counter(), deleted=Counter())

    def _elapsed_seconds(self) -> float:
        return round(time.monotonic() - self._timer_start, 2)

    def _result(self, rows: WrittenAndDeleted) -> SyncResult:
        """Sum up the run so far."""
        behind = self._behind()
        result = SyncResult(
            status=self._status(behind),
            started_at=self._started_at,
            seconds=self._elapsed_seconds() if self._recorded_seconds is None else self._recorded_seconds,
            accounts=0,
            operations=0,
            rows={},
            deleted=dict(rows.deleted),
            behind=behind,
            warnings=self._outcome.warnings(shown_elsewhere=[account["message"] for account in behind]),
            error=self._outcome.error,
        )
        if self.loader:
            result["accounts"] = self.loader.account_count
            result["operations"] = self.loader.sync.operations_spent
            result["rows"] = {stream: rows.written[stream] for stream in self.loader.streams}
        if self._outcome.is_busy:
            result["busy"] = True
        return result

    def _status(self, behind: Sequence[Behind]) -> Literal["ok", "behind", "failed"]:
        if self._outcome.error:
            return "failed"
        if behind or (self.loader and self.loader.stopped):
            return "behind"
        return "ok"

    def _behind(self) -> list[Behind]:
        """List each account that is behind, once for each of its problems."""
        return [
            Behind(customer_id=int(account.id), name=account.name, streams=streams, message=redacted(message))
            for shared_problem in self.shared_problems()
            for account, streams, message in shared_problem.accounts
        ]


def _streams_to_read_and_reset(config: Config, options: SyncOptions) -> tuple[set[str], set[str]]:
    """Read `--stream` and `--reset`. Without `--stream` all streams are read, and one that is reset always is."""
    offered = [resource.name for resource in config.offered]
    purge_advice = "To remove a stream's table for good, use purge --stream."
    to_reset = stream_names_of("--reset", options.reset, [*offered, SYNC_STATUS], purge_advice)
    chosen = stream_names_of("--stream", options.streams, offered, "Add it to the config's resources.")
    to_read = with_report_histories(chosen | to_reset, config.offered) if chosen else set(offered)
    return to_read, to_reset
