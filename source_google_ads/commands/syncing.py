"""One run of `sync`, from the config to its result."""

import time
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from source_google_ads.catalog.records.packing import digest
from source_google_ads.catalog.resources import SYNC_STATUS
from source_google_ads.commands.choices import account_ids_of, stream_names_of
from source_google_ads.commands.opening import ConfigSource, Destination, address_of, opened
from source_google_ads.commands.outcome import Outcome
from source_google_ads.commands.results import Behind, SyncResult
from source_google_ads.commands.run_log import RunLog
from source_google_ads.common.redaction import redacted
from source_google_ads.config import Config
from source_google_ads.config.file import load_config
from source_google_ads.engine.events import Request
from source_google_ads.engine.status.behind import SharedProblem, shared_problems_of
from source_google_ads.engine.status.progress import Progress
from source_google_ads.warehouse.databases.interface import WarehouseError
from source_google_ads.warehouse.loading.loader import Loader, RowCounts
from source_google_ads.warehouse.loading.ownership import config_hash
from source_google_ads.warehouse.resharding import reshard
from source_google_ads.warehouse.warehouse import Commit, Warehouse

Watcher = Callable[[Sequence[Progress]], AbstractContextManager[object]]


class Choices(NamedTuple):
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

    It prints nothing and raises nothing for a failed run, so look at the result's `status`.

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
    return SyncRun().run(config, to, schema, Choices(_texts(accounts), _texts(streams), _texts(reset), now))


def _texts(one_or_more: str | int | Collection[str | int] | None) -> list[str]:
    if one_or_more is None:
        return []
    return [str(one_or_more)] if isinstance(one_or_more, str | int) else list(map(str, one_or_more))


class SyncRun:
    """Runs one sync. Afterwards it also has what only the command line shows."""

    def __init__(self, watching: Watcher = lambda _: nullcontext()) -> None:
        """`watching` is open while streams are read."""
        self.loader: Loader | None = None
        self.bytes_billed: int | None = None
        # The warnings that the config's last run gave too.
        self.repeated_warnings: list[str] = []
        self._watching, self._outcome = watching, Outcome()
        self._started_at, self._started = datetime.now(UTC).isoformat(timespec="microseconds"), time.monotonic()
        # Set once the run has been written to sync_runs, whose row the result has to equal.
        self._seconds: float | None = None
        self._config_file = ""

    def run(self, source: ConfigSource, to: Destination, schema: str | None, choices: Choices) -> SyncResult:
        with self._outcome.collecting():
            config = load_config(source, self._outcome.log)
            self._config_file = "" if isinstance(source, Mapping) else redacted(Path(source).name)
            offered = [each.name for each in config.offered]
            advice = "To remove a stream's table for good, use purge --stream."
            to_reset = stream_names_of("--reset", choices.reset, [*offered, SYNC_STATUS], advice)
            chosen = stream_names_of("--stream", choices.streams, offered, "Add it to the config's resources.")
            request = Request(frozenset(account_ids_of(choices.accounts)), choices.now)
            if choices.now:
                config = replace(config, entity_interval=0, report_interval=0, reread_interval=0)
            with opened(config, address_of(to, schema), self._outcome.log, may_create=True) as warehouse:
                try:
                    self._load(warehouse, config, chosen | to_reset if chosen else offered, to_reset, request)
                finally:
                    self.bytes_billed = warehouse.database.bytes_billed
        return self._result(self._committed_rows)

    def shared_problems(self) -> list[SharedProblem]:
        """List why accounts are behind, less what the run's error already says."""
        if not (self.loader and self.loader.sync.has_accounts):
            return []
        return shared_problems_of(
            self.loader.statuses(), self.loader.sync.connection, self.loader.failed, self._outcome.error
        )

    def _load(
        self, warehouse: Warehouse, config: Config, streams: Collection[str], reset: Collection[str], request: Request
    ) -> None:
        config_key = config_hash(config)
        run_log = RunLog(warehouse.log, warehouse.database, config_key, self._config_file)
        is_logged = run_log.open()
        resources = [each for each in config.offered if each.name in streams]
        is_whole = len(resources) == len(config.offered) and not request.account_ids

        def add_run(commit: Commit, rows: RowCounts, staged: ExitStack) -> None:
            self._seconds = round(time.monotonic() - self._started, 2)
            result = self._result(rows)
            commit.statements += [run_log.insert(result, warehouse.label, staged)] if is_logged else []
            if is_whole and (record := commit.connections.get(warehouse.label)):
                before = warehouse.state.connection.warned
                self.repeated_warnings = [
                    each for each in result["warnings"] if digest(each) in before.get(config_key, ())
                ]
                record.warned = {key: each for key, each in before.items() if key in record.owners.values()}
                record.warned[config_key] = list(map(digest, result["warnings"]))

        try:
            reshard(warehouse)
            self.loader = Loader(warehouse, config, resources, reset, request)
            self.loader.failures = self._outcome.failures
            self._started_at = self.loader.sync.connection.synced_at
            with self._watching(self.loader.sync.progress):
                self.loader.run(is_whole, add_run)
        except Exception as error:
            self._outcome.failures.append(error)
            with suppress(WarehouseError), ExitStack() as staged:
                add_run(commit := Commit(), self._committed_rows, staged)
                warehouse.commit(commit)

    @property
    def _committed_rows(self) -> RowCounts:
        return self.loader.committed if self.loader else RowCounts(Counter(), Counter())

    def _result(self, rows: RowCounts) -> SyncResult:
        loader, error, behind = self.loader, self._outcome.error, self._behind()
        result = SyncResult(
            status="failed" if error else "behind" if behind or (loader and loader.stopped) else "ok",
            started_at=self._started_at,
            seconds=round(time.monotonic() - self._started, 2) if self._seconds is None else self._seconds,
            accounts=loader.account_count if loader else 0,
            operations=loader.sync.operations_spent if loader else 0,
            rows={name: rows.written[name] for name in loader.streams} if loader else {},
            deleted=dict(rows.deleted),
            behind=behind,
            warnings=self._outcome.warnings(each["message"] for each in behind),
            error=error,
        )
        if self._outcome.is_busy:
            result["busy"] = True
        return result

    def _behind(self) -> list[Behind]:
        return [
            Behind(customer_id=int(account.id), name=account.name, streams=streams, message=redacted(message))
            for shared_problem in self.shared_problems()
            for account, streams, message in shared_problem.accounts
        ]
