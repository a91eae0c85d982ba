"""One sync, from the saved states to the last row."""

import logging
import math
import time
from collections.abc import Callable, Collection, Generator, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache, cached_property, partial
from typing import Any

from source_google_ads.accounts.account import Account
from source_google_ads.api.errors import ApiError, stream_error
from source_google_ads.api.versions import version_warnings
from source_google_ads.config import Config
from source_google_ads.engine.budget import OperationsBudget
from source_google_ads.engine.connection_state import ConnectionState
from source_google_ads.engine.dispatcher import Dispatcher
from source_google_ads.engine.events import Checkpoint, Event, Rows, Selection, StreamEnded
from source_google_ads.engine.field_types import load_field_types
from source_google_ads.engine.jobs import CHANGE_FEED, FIELD_LIST, LOOK_UP
from source_google_ads.engine.polls import PollSchedule
from source_google_ads.engine.preparation import Plan, ask_for_fields, find_accounts, make_plan
from source_google_ads.engine.progress import Progress
from source_google_ads.engine.refused_fields import field_warnings
from source_google_ads.engine.resending import note_changed_columns, note_resyncs
from source_google_ads.engine.routing import Router
from source_google_ads.engine.state_room import filling_up, room_warnings
from source_google_ads.engine.status import (
    AccountStatus,
    judge_stream,
    refusals_of_every_account,
    status_lines,
    statuses_of,
)
from source_google_ads.engine.stream_sync import StreamSync
from source_google_ads.engine.summary import log_summary, warnings_of
from source_google_ads.gaql.renames import column_advice
from source_google_ads.problems import ConfigError, SourceError
from source_google_ads.readers import reader_for
from source_google_ads.readers.change_feed import ChangeFeed
from source_google_ads.readers.contract import Reader, StreamContext
from source_google_ads.readers.recordings import Recordings
from source_google_ads.records.layout import Properties
from source_google_ads.records.spool import chunk_of
from source_google_ads.records.stamps import Stamps
from source_google_ads.resources import SYNC_STATUS
from source_google_ads.resources.fitting import fitted
from source_google_ads.resources.resource import Kind
from source_google_ads.tracking.blob_store import StoreError

logger = logging.getLogger("airbyte")
_Stream = tuple[StreamContext[Any], Reader]


class Sync:
    """The engine. A host iterates over `run`, stores the rows and saves the checkpoints."""

    def __init__(
        self, config: Config, selections: Sequence[Selection], saved: Mapping[str, Mapping[str, Any]] | None = None
    ) -> None:
        started = time.time()
        config = replace(config, gives_up_keys=True, ledger_store=None) if config.replaces_days else config
        self._config, self._now = config, int(started)
        self.unopened: dict[str, Exception] = {}
        order = {name: number for number, name in enumerate(config.built_in)}
        self._selections = sorted(
            selections, key=lambda each: (each.resource.kind, order.get(each.resource.name, len(order)))
        )
        self._resources = [each.resource for each in self._selections]
        self._warn: Callable[[str], None] = cache(partial(logger.warning, "%s"))  # each warning once
        self._feed = ChangeFeed()
        self.progress = [Progress(resource.name) for resource in self._resources]

        # A full refresh, and the steps that serve it, answer to neither the budget nor an earlier sync's pause.
        refreshed = [each.resource for each in selections if not each.is_incremental]
        fresh = [resource.name for resource in refreshed] + [FIELD_LIST, LOOK_UP] * bool(refreshed)
        fresh += [CHANGE_FEED] * any(resource.kind is Kind.ENTITY for resource in refreshed)
        self._connection = connection = ConnectionState(config, self._selections, saved or {}, fresh, started)
        self._synced_at = connection.synced_at
        self._unbudgeted = OperationsBudget(math.inf, [], self._now)
        names = (*connection.streams, FIELD_LIST, LOOK_UP, CHANGE_FEED)
        budgets = {name: self._unbudgeted if name in fresh else connection.budget for name in names}
        self._dispatcher = Dispatcher(connection.endpoint, connection.policy, budgets, config.num_workers)

    @property
    def operations_spent(self) -> int:
        return self._connection.budget.spent + self._unbudgeted.spent

    @property
    def operations_left(self) -> float:
        return self._connection.budget.left

    @property
    def api_version(self) -> str:
        return self._connection.endpoint.version

    def columns(self) -> dict[str, Properties]:
        """Give the columns of each stream that can be read, reading no data. `unopened` says why another cannot."""
        return {name: reader.columns | context.stamps.columns for name, (context, reader) in self._streams.items()}

    def readers(self) -> list[tuple[StreamContext[Any], Reader, list[Account]]]:
        """Give each stream's reader, and its accounts as the saved states know them, looking none up."""
        self._connection.directory.recall(self._resources)
        return [(*each, self._connection.accounts_of(each[0].resource)) for each in self._streams.values()]

    def never_reached(self) -> list[str]:
        """After `readers`: the configured ids of which the saved states know nothing."""
        return sorted({root for each in self._resources for root in self._connection.directory.never_reached(each)})

    def spend_at_most(self, operations: int) -> None:
        self._connection.budget.limit_to(operations)

    def run(self, status_columns: Collection[str] | None = None) -> Iterator[Event]:
        """Yield every stream's events, then those of sync_status. Raise if the sync as a whole failed."""
        config, connection, now = self._config, self._connection, self._now
        streams = self._streams
        directory = connection.directory
        for warning in find_accounts(config, self._resources, directory, self._dispatcher, connection.budget, now):
            self._warn(warning)
        for account in directory.reached.values():
            if error := account.zone_error:
                connection.policy.rule_out_account(account.id, error)
        plan = self._plan(streams)
        router = Router(self._dispatcher, connection.policy, self._feed, plan.tasks, now)
        ends = []
        for selection, counts in zip(self._selections, self.progress, strict=True):
            name = selection.resource.name
            ends.append(
                StreamEnded(name, (yield from self._run_stream(selection, streams.get(name), plan, router, counts)))
            )
            # An incremental stream stays open, since a later one may need some of its room in state.
            yield from () if selection.is_incremental else [ends.pop()]
        yield from ends

        statuses = self.statuses()
        for start in range(0, len(statuses), 5_000):
            stamp = Stamps(None, status_columns, self._synced_at)()
            yield Rows(SYNC_STATUS, chunk_of(status_lines(statuses[start : start + 5_000], status_columns), stamp))
        yield from (Checkpoint(SYNC_STATUS, None), StreamEnded(SYNC_STATUS))
        for warning in (*warnings_of(statuses, directory.reached, connection.budget.frees_up_at), *self.warnings()):
            self._warn(warning)
        log_summary(statuses, self.progress, connection.budget, self.operations_spent)
        if refusals := refusals_of_every_account(statuses, directory):
            raise ConfigError("Google refuses every account, so there is nothing to sync.", *refusals)

    def warnings(self) -> Iterator[str]:
        """Say what is amiss with the API version, the fields and the room in state."""
        config, connection = self._config, self._connection
        yield from version_warnings(
            config.api_version, connection.endpoint.version, datetime.fromtimestamp(self._now, UTC).date()
        )
        for context, _ in self._streams.values():
            yield from field_warnings(context)
            yield from room_warnings(context.resource, context.state, config)
        yield from filling_up(connection.size_limit, config)

    def error_of(self, stream: str, account_id: str) -> ApiError | None:
        return self._connection.policy.obstacle(stream, account_id, self._now)

    @cached_property
    def _streams(self) -> dict[str, _Stream]:
        """Make a reader for each stream whose field types can be had, and rule the others out."""
        config, states = self._config, self._connection.streams
        fetch, endpoint = partial(ask_for_fields, self._dispatcher), self._connection.endpoint
        types = load_field_types(self._resources, states, config, lambda: endpoint.version, fetch, self._now)
        recordings = Recordings({each.base for each in self._resources if each.base in states and each.base})
        streams: dict[str, _Stream] = {}
        for resource, is_incremental, columns, is_truncating in self._selections:
            name, stamps = resource.name, Stamps(resource, columns, self._synced_at)
            if isinstance(found := types[name], ApiError):
                self._connection.policy.rule_out_stream(name, found)
                if found.is_fault or not is_incremental:
                    self.unopened[name] = found
                continue
            resource = fitted(resource, found.splits_by_period)
            context = StreamContext(
                resource,
                config,
                states[name],
                found,
                is_incremental,
                columns,
                stamps,
                self._now,
                self._warn,
                recordings,
            )
            reader = reader_for(context, self._feed)
            try:
                if is_incremental:
                    self._connection.open_ledgers(context, is_truncating)
                    note_changed_columns(context, reader)
                    note_resyncs(context, reader)
            except SourceError as error:
                self.unopened[name] = error
                self._connection.policy.rule_out_stream(name, _as_outcome(error))
                continue
            streams[name] = context, reader
            for column in sorted(set(columns or ()) - {*reader.columns, *stamps.columns}):
                gone = f"The column {column} of {name} is gone and is no longer filled."
                self._warn(f"{gone} {column_advice(column)}Refresh the source's schema.")
        return streams

    def _plan(self, streams: Mapping[str, _Stream]) -> Plan:
        connection, contexts = self._connection, [context for context, _ in streams.values()]
        was_all_refused = bool(refusals_of_every_account(self.statuses(), connection.directory))
        schedule = PollSchedule.of(contexts, connection.budget.has_plenty, was_all_refused)
        accounts = {each.resource: connection.accounts_of(each.resource) for each in contexts}
        by_name = {each.resource.name: each for each in contexts}
        wanted = [
            task
            for context, reader in streams.values()
            for account in accounts[context.resource]
            if not account.zone_error
            for task in schedule.tasks(context, reader, account, by_name.get(context.resource.base or ""))
        ]
        counts = {each.resource: len(accounts[each.resource]) for each in contexts if each.is_incremental}
        obstacle = partial(connection.policy.obstacle, now=self._now)
        return make_plan(
            self._config,
            connection,
            wanted,
            counts,
            lambda task: bool(obstacle(task.stream, task.account.id)),
            self._now,
        )

    def _run_stream(
        self, selection: Selection, stream: _Stream | None, plan: Plan, router: Router, progress: Progress
    ) -> Generator[Event, None, Exception | None]:
        """Yield a stream's rows and checkpoints, and return its failure."""
        resource, connection = selection.resource, self._connection
        name, failure = resource.name, self.unopened.get(resource.name)
        if stream:
            run = StreamSync(*stream, connection, progress, plan.tasks[name])
            try:
                if selection.is_incremental:
                    connection.forget_departed(resource, self._warn)
                yield from run.run(router.events(stream[0], connection.directory.accounts_of(resource)))
            except Exception as error:
                failure = error
                for task in run.unfinished:
                    connection.policy.note_skipped(name, task.account.id, _as_outcome(error))
        waiting = plan.waiting.get(name, ()) if stream else connection.directory.reached
        verdict = judge_stream(selection, stream[1] if stream else None, connection, waiting, self._now, self._warn)
        failure = failure or verdict
        # After a failure a checkpoint keeps what was sent and spent, but it must not run ahead of the store.
        if not failure or (selection.is_incremental and not isinstance(failure, StoreError)):
            try:
                yield from connection.checkpoints(name)
            except SourceError as error:
                failure = failure or error
        logger.info(f"{name}: {progress.rows_read:,} rows read, {progress.rows_sent:,} sent.")
        return failure

    def statuses(self) -> list[AccountStatus]:
        return [each for resource in self._resources for each in statuses_of(resource, self._connection, self._now)]


def _as_outcome(error: Exception) -> ApiError:
    return error if isinstance(error, ApiError) else stream_error(str(error))
