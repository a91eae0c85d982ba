"""One sync, from the saved states to the last row."""

import math
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import cache, cached_property
from typing import Any

from source_google_ads.catalog.gaql.fields import Fields
from source_google_ads.catalog.gaql.renames import column_advice
from source_google_ads.catalog.records.layout import Properties
from source_google_ads.catalog.records.packing import digest, pack
from source_google_ads.catalog.records.stamps import Stamps
from source_google_ads.catalog.resources.fitting import fitted
from source_google_ads.catalog.resources.resource import Kind, Resource
from source_google_ads.catalog.resources.surprises import surprises
from source_google_ads.common.days import Span
from source_google_ads.common.log import Log
from source_google_ads.common.problems import ConfigError, SourceError, as_source_error
from source_google_ads.config import Config
from source_google_ads.engine.connection_state import ConnectionState
from source_google_ads.engine.events import SCHEDULED, Event, Request, Selection, StreamEnded
from source_google_ads.engine.faults.policy import DEFERRED
from source_google_ads.engine.faults.refused_fields import field_warnings
from source_google_ads.engine.output import Output, ReplacingOutput
from source_google_ads.engine.running.dispatcher import Dispatcher
from source_google_ads.engine.running.jobs import CHANGE_FEED, FIELD_LIST, LOOK_UP
from source_google_ads.engine.running.routing import Router
from source_google_ads.engine.running.stream_run import StreamRun
from source_google_ads.engine.scheduling.follow_ups import plan_follow_ups
from source_google_ads.engine.scheduling.planned_reads import PlannedRead, ReadPlan
from source_google_ads.engine.scheduling.planning import plan_sync
from source_google_ads.engine.setup.accounts import look_up_accounts
from source_google_ads.engine.setup.field_types import load_field_types
from source_google_ads.engine.setup.resending import note_changed_columns, note_regained_fields, note_resyncs
from source_google_ads.engine.shared_state import SharedState
from source_google_ads.engine.status.behind import shared_problems_of
from source_google_ads.engine.status.progress import Progress
from source_google_ads.engine.status.statuses import (
    AccountStatus,
    is_every_account_refused,
    statuses_of,
)
from source_google_ads.engine.status.summary import log_summary
from source_google_ads.engine.status.verdict import judge_stream
from source_google_ads.google.accounts.account import Account
from source_google_ads.google.api.errors import ApiError, as_api_error, disk_error, own_error
from source_google_ads.google.api.fields import fetch_fields
from source_google_ads.google.api.versions import version_warnings
from source_google_ads.readers import reader_for
from source_google_ads.readers.contract import Reader, StreamContext, TableRows
from source_google_ads.readers.entities.change_feed import ChangeFeed
from source_google_ads.readers.recordings import Recordings
from source_google_ads.state.saved import SavedState

_Stream = tuple[StreamContext[Any], Reader]


class Sync:
    """The engine. A host iterates over `run`, writes the rows and saves the state."""

    def __init__(
        self,
        config: Config,
        selections: Sequence[Selection],
        log: Log,
        saved: Mapping[str, Mapping[str, Any]] | None = None,
        shared: SharedState | None = None,
        output: type[Output] = ReplacingOutput,
        seconds: float = math.inf,
        request: Request = SCHEDULED,
    ) -> None:
        """After `seconds`, whatever is still being asked of Google ends with an error."""
        started = time.time()
        self._now = int(started)
        self.unopened: dict[str, Exception] = {}
        # The streams that failed halfway through a step, so that their states may be ahead of their rows.
        self.interrupted: dict[str, Exception] = {}
        order = {name: number for number, name in enumerate(config.built_in)}
        self._selections = sorted(
            selections, key=lambda each: (each.resource.kind, order.get(each.resource.name, len(order)))
        )
        self._resources = [each.resource for each in self._selections]
        self._warn: Callable[[str], None] = cache(log.warn)  # each warning once
        self._log = log
        self._feed = ChangeFeed()
        self.progress = [Progress(resource.name, log) for resource in self._resources]

        # A refresh may pass the budget. A full one cannot resume, so it also ignores the pauses of earlier syncs.
        unbudgeted = _steps_of([each.resource for each in selections if each.is_refresh])
        unpaused = _steps_of([each.resource for each in selections if not each.is_incremental])
        self.connection = connection = ConnectionState(
            config, log, self._selections, saved or {}, shared or SharedState(), unpaused, started, seconds, request
        )
        self._config = config = connection.config
        self._output = output(connection, self._warn)
        self.has_accounts = False
        self.dispatcher = Dispatcher(
            connection.endpoint, connection.policy, connection.budget, config.num_workers, unbudgeted, seconds
        )

    @property
    def operations_spent(self) -> int:
        return self.dispatcher.spent

    @property
    def operations_left(self) -> float:
        return self.connection.budget.left

    @property
    def has_read(self) -> bool:
        return any(self.connection.policy.has_succeeded(each.name) for each in self._resources)

    @property
    def api_version(self) -> str:
        return self.connection.endpoint.version

    def columns(self) -> dict[str, Properties]:
        """Give the columns of each stream that can be read, reading no data. `unopened` says why another cannot."""
        return {name: reader.columns | context.stamps.columns for name, (context, reader) in self._streams.items()}

    def find_accounts(self, may_ask: bool = True) -> None:
        """Look up the accounts (or use the saved list), and schedule any re-reads that a changed config needs."""
        connection, directory = self.connection, self.connection.directory
        for resource in (context.resource for context, _ in self.streams()):
            warnings = _surprises(resource)
            for warning in warnings if connection.explained.get(resource.name) != digest(*warnings) else ():
                self._warn(warning)
        if may_ask:
            for warning in look_up_accounts(connection, self._resources, self.dispatcher):
                self._warn(warning)
        else:
            directory.recall(self._resources)
        self.has_accounts = True
        for account in directory.reached.values():
            if error := account.zone_error:
                connection.policy.rule_out_account(account.id, error)
        for context, reader, accounts in self.readers():
            try:
                if context.is_incremental:
                    note_changed_columns(context, reader, {account.id for account in accounts})
                    note_regained_fields(context, reader)
                    note_resyncs(context, reader)
                for account in accounts:
                    reader.note_config(account)
            except Exception as error:
                self.stop_stream(context.resource.name, as_source_error(error))

    def streams(self) -> list[_Stream]:
        """Give each stream that can be read, with its reader."""
        return [each for name, each in self._streams.items() if name not in self.unopened]

    def readers(self) -> list[tuple[StreamContext[Any], Reader, list[Account]]]:
        """After `find_accounts`: each readable stream with its reader and its accounts."""
        return [(*each, self.connection.accounts_of(each[0].resource)) for each in self.streams()]

    def never_reached(self) -> list[str]:
        """After `find_accounts`: the configured ids of which nothing is known."""
        return sorted({root for each in self._resources for root in self.connection.directory.never_reached(each)})

    def spend_at_most(self, operations: int) -> None:
        self.connection.budget.limit_to(operations)

    def stop_stream(self, name: str, error: Exception) -> None:
        """Ask Google nothing more for a stream."""
        self.connection.policy.rule_out_stream(name, as_api_error(error))
        self.unopened[name] = error

    def read_again(self, name: str, account_id: str, spans: Iterable[Span], stored: TableRows) -> None:
        """Schedule an account's days to be read again, because the table holds `stored` and not what was sent."""
        context, reader = self._streams[name]
        reader.rebuild_from_table(account_id, stored)
        for span in spans:
            reader.resend(account_id, span, True)
        context.state.ledgers.confirm()

    def state_of(self, name: str) -> SavedState:
        """At a CommitPoint, or after the run: a stream's state."""
        state, outages = self.connection.streams[name], self.connection.policy.outages(name)
        state.ledgers.confirm()
        state.saved.positions, state.saved.outages = pack(state.positions), {name: outages} if outages else {}
        return state.saved

    def run(self) -> Iterator[Event]:
        """Yield every stream's events. Call `finish` afterwards to learn whether the sync as a whole failed."""
        if not self.has_accounts:
            self.find_accounts()
        connection, now = self.connection, self._now
        streams = {name: each for name, each in self._streams.items() if name not in self.unopened}
        plan = plan_sync(connection, self.readers(), is_every_account_refused(self.statuses(), connection.directory))
        router = Router(self.dispatcher, connection.policy, self._feed, plan.chosen, now)
        ends = []
        for selection, counts in zip(self._selections, self.progress, strict=True):
            name = selection.resource.name
            ends.append(
                StreamEnded(name, (yield from self._run_stream(selection, streams.get(name), plan, router, counts)))
            )
            # Incremental streams end last, since a later stream may shrink their state and checkpoint them again.
            yield from () if selection.is_incremental else [ends.pop()]
        yield from ends

    def finish(self) -> None:
        """Give the closing warnings, and raise if every account is refused."""
        connection, statuses = self.connection, self.statuses()
        for warning in self.warnings():
            self._warn(warning)
        log_summary(self._log, statuses, self.progress, connection.budget, self.operations_spent)
        if is_every_account_refused(statuses, connection.directory):
            refusals = [str(each) for each in shared_problems_of(statuses, connection) if each.problem.is_refusal]
            raise ConfigError("Google refuses every account, so there is nothing to sync.", *refusals)

    def warnings(self) -> Iterator[str]:
        """Yield warnings about the API version, missing fields, the state's size and the access level."""
        config, connection = self._config, self.connection
        yield from version_warnings(
            config.api_version, connection.endpoint.version, datetime.fromtimestamp(self._now, UTC).date()
        )
        for context, _ in self._streams.values():
            yield from field_warnings(context)
        yield from self._output.warnings()
        if limit := connection.access_limit:
            yield (
                f"Google says that the project's access level allows {limit:,} operations a day, so syncs are paced "
                "for that. Once it has a higher level, change daily_operations_budget to any other value."
            )

    def error_of(self, stream: str, account_id: str) -> ApiError | None:
        return self.connection.policy.reason_to_skip(stream, account_id, self._now)

    def throttled_until(self, resource: Resource) -> int:
        """After the run: the time until which Google's quota holds a stream back in any account, or 0."""
        pauses, account_ids = self.connection.policy.pauses, ("", *self.connection.streams[resource.name].positions)
        return max(pauses.quota_end(step, each, self._now) for step in _steps_of([resource]) for each in account_ids)

    @cached_property
    def _streams(self) -> dict[str, _Stream]:
        """Make a reader for each stream whose field types are available, and stop the other streams."""
        config, states = self._config, self.connection.streams
        endpoint = self.connection.endpoint

        def fetch() -> Fields | ApiError:
            return self.dispatcher.gather(FIELD_LIST, {Account(""): fetch_fields})[""]

        selections = [each for each in self._selections if each.resource.name not in self.unopened]
        resources = [each.resource for each in selections]
        types = load_field_types(resources, states, config, lambda: endpoint.version, fetch, self._now)
        names = {each.name for each in resources}
        recordings = Recordings({each.base for each in resources if each.base in names and each.base})
        streams: dict[str, _Stream] = {}
        for resource, is_incremental, columns, is_truncating in selections:
            name, stamps = resource.name, Stamps(resource, columns, self.connection.synced_at)
            if isinstance(found := types[name], ApiError):
                self.connection.policy.rule_out_stream(name, found)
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
                self._output.replaces_days,
                states[resource.base] if resource.base and resource.base in names else None,
                is_truncating,
            )
            try:
                reader = reader_for(context, self._feed)
                if is_incremental:
                    self._output.open(context)
            except Exception as error:
                self.stop_stream(name, as_source_error(error))
                continue
            streams[name] = context, reader
            for column in sorted(set(columns or ()) - {*reader.columns, *stamps.columns}):
                gone = f"The column {column} of {name} is gone and is no longer filled."
                self._warn(f"{gone} {column_advice(column)}Refresh the source's schema.")
        return streams

    def _run_stream(
        self, selection: Selection, stream: _Stream | None, plan: ReadPlan, router: Router, progress: Progress
    ) -> Generator[Event, None, Exception | None]:
        """Yield a stream's rows and checkpoints, and return its failure."""
        resource, connection = selection.resource, self.connection
        name, failure = resource.name, self.unopened.get(resource.name)
        if stream:
            run = StreamRun(*stream, self._output, progress, plan.chosen[name])
            try:
                accounts = connection.directory.accounts_of(resource)
                yield from run.run(router.events(stream[0], accounts))
                if tasks := plan_follow_ups(*stream, run.accounts_done, plan, self.dispatcher.budget_of(name)):
                    run = StreamRun(*stream, self._output, progress, tasks)
                    yield from run.run(router.events(stream[0], accounts))
            except Exception as error:
                failure = disk_error(error) if isinstance(error, OSError) else as_source_error(error)
                if not isinstance(error, ApiError):
                    self.interrupted[name] = failure
                for task in run.unfinished:
                    connection.policy.note_skipped(name, task.account.id, as_api_error(failure))
        deferred = {account_id: _why_deferred(task) for account_id, task in plan.deferred[name].items()}
        deferred = deferred if stream else dict.fromkeys(connection.directory.reached, DEFERRED)
        verdict = judge_stream(selection, connection, deferred, self._now)
        failure = failure or verdict
        if connection.policy.has_succeeded(name) and not failure and (warnings := _surprises(resource)):
            connection.explained[name] = digest(*warnings)
        try:
            yield from self._output.end(name, failure)
        except SourceError as error:
            failure = failure or error
        self._log.info(f"{name}: {progress.rows_read:,} rows read, {progress.rows_sent:,} sent.")
        return failure

    def statuses(self) -> list[AccountStatus]:
        return [each for resource in self._resources for each in statuses_of(resource, self.connection, self._now)]


def _steps_of(resources: Sequence[Resource]) -> list[str]:
    """Name some streams, and the shared steps that they need."""
    has_entities = any(resource.kind is Kind.ENTITY for resource in resources)
    return [each.name for each in resources] + [FIELD_LIST, LOOK_UP] * bool(resources) + [CHANGE_FEED] * has_entities


def _surprises(resource: Resource) -> list[str]:
    return surprises(resource) if resource.is_custom else []


def _why_deferred(task: PlannedRead) -> ApiError:
    if task.cost <= 2 * task.work.usual_cost + 2:
        return DEFERRED
    return own_error("BUDGET_SPENT", f"It takes about {task.cost:,} operations, which the budget cannot spare now.")
