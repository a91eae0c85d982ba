"""One sync, from the saved states to the last row."""

import math
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import cache
from typing import Any

from source_google_ads.catalog.records.layout import Properties
from source_google_ads.catalog.records.packing import pack
from source_google_ads.catalog.resources.resource import Resource
from source_google_ads.common.days import Span
from source_google_ads.common.log import Log
from source_google_ads.common.problems import ConfigError, SourceError, as_source_error
from source_google_ads.config import Config
from source_google_ads.engine.connection_state import ConnectionState
from source_google_ads.engine.events import SCHEDULED, Event, ManualRequest, Selection, StreamEnded
from source_google_ads.engine.faults.policy import DEFERRED
from source_google_ads.engine.faults.refused_fields import field_warnings
from source_google_ads.engine.output import Output, ReplacingOutput
from source_google_ads.engine.running.dispatcher import Dispatcher
from source_google_ads.engine.running.history_run import HistoryRun, start_with_report
from source_google_ads.engine.running.jobs import steps_of
from source_google_ads.engine.running.routing import Router
from source_google_ads.engine.running.stream_run import StreamRun
from source_google_ads.engine.scheduling.follow_ups import plan_follow_ups
from source_google_ads.engine.scheduling.planned_reads import PlannedRead, ReadPlan
from source_google_ads.engine.scheduling.planning import plan_sync
from source_google_ads.engine.setup.accounts import look_up_accounts
from source_google_ads.engine.setup.query_warnings import new_query_warnings, note_query_warnings_given
from source_google_ads.engine.setup.resending import schedule_resends
from source_google_ads.engine.setup.streams import OpenStream, SelectedStreams
from source_google_ads.engine.shared_state import SharedState
from source_google_ads.engine.status.behind import shared_problems_of
from source_google_ads.engine.status.progress import Progress
from source_google_ads.engine.status.statuses import AccountStatus, is_every_account_refused, statuses_of
from source_google_ads.engine.status.summary import log_summary
from source_google_ads.engine.status.verdict import judge_stream
from source_google_ads.google.accounts.account import Account
from source_google_ads.google.api.errors import ApiError, as_api_error, disk_error, own_error
from source_google_ads.google.api.versions import version_warnings
from source_google_ads.readers.contract import Reader, StreamContext, TableRows
from source_google_ads.readers.daily.history.reader import ReportHistoryReader
from source_google_ads.readers.entities.change_feed import ChangeFeed
from source_google_ads.state.reopening import Reason
from source_google_ads.state.saved import SavedState


class Sync:
    """The engine. A host iterates over `run`, writes the rows, saves the state, and then calls `finish`."""

    def __init__(
        self,
        config: Config,
        selections: Sequence[Selection],
        log: Log,
        saved: Mapping[str, Mapping[str, Any]] | None = None,
        shared: SharedState | None = None,
        output: Callable[[ConnectionState, Callable[[str], None]], Output] = ReplacingOutput,
        seconds: float = math.inf,
        request: ManualRequest = SCHEDULED,
    ) -> None:
        """Decode the saved states. After `seconds`, whatever is still being asked of Google ends with an error."""
        started = time.time()
        self._now = int(started)
        self._log = log
        self._saved = saved or {}
        self._warn: Callable[[str], None] = cache(log.warn)  # gives each warning once
        self._selections = _in_reading_order(selections, config)
        self._resources = [selection.resource for selection in self._selections]

        # A refresh may pass the budget. A full one cannot resume, so it also ignores the pauses of earlier syncs.
        unbudgeted = steps_of([selection.resource for selection in selections if selection.is_refresh])
        unpaused = steps_of([selection.resource for selection in selections if not selection.is_incremental])
        self.connection = ConnectionState(
            config, log, self._selections, self._saved, shared or SharedState(), unpaused, started, seconds, request
        )
        self._output = output(self.connection, self._warn)
        self.dispatcher = Dispatcher(
            endpoint=self.connection.endpoint,
            policy=self.connection.policy,
            budget=self.connection.budget,
            workers=config.num_workers,
            unbudgeted_steps=unbudgeted,
            seconds=seconds,
        )
        self._feed = ChangeFeed()
        self._streams = SelectedStreams(
            self._selections,
            connection=self.connection,
            dispatcher=self.dispatcher,
            output=self._output,
            feed=self._feed,
            warn=self._warn,
        )

        self.has_accounts = False
        self.progress = [Progress(resource.name, log) for resource in self._resources]
        # The streams that cannot be read, each with the reason.
        self.unopened = self._streams.unopened
        # The streams that failed halfway through a step, so that their states may be ahead of their rows.
        self.interrupted: dict[str, Exception] = {}

    # The steps of a sync.

    def run(self) -> Iterator[Event]:
        """Find the accounts, plan all streams' reads at once, then read one stream after another."""
        if not self.has_accounts:
            self.find_accounts()
        histories = self._histories_that_follow()
        streams = self._streams.readable()
        was_all_refused = is_every_account_refused(self.statuses(), self.connection.directory)
        plan = plan_sync(self.connection, self.readers(), was_all_refused)
        router = Router(self.dispatcher, self.connection.policy, self._feed, plan.chosen, self._now)

        # Incremental streams end last, since a later stream may shrink their state and checkpoint them again.
        incremental_ends = []
        # By stream: the error that broke off its reads. A history that follows its report is read with that.
        read_failures: dict[str, Exception | None] = {}
        for selection, progress in zip(self._selections, self.progress, strict=True):
            name = selection.resource.name
            failure = self.unopened.get(name)
            if name in streams:
                if name not in read_failures:
                    read_failures |= yield from self._read_stream(
                        streams[name], plan, router, progress, histories.get(name)
                    )
                failure = read_failures[name] or failure
                why_deferred = {account_id: _why_deferred(read) for account_id, read in plan.deferred[name].items()}
            else:
                why_deferred = dict.fromkeys(self.connection.directory.reached, DEFERRED)
            failure = yield from self._end_stream(selection, failure, why_deferred)
            self._log.info(f"{name}: {progress.rows_read:,} rows read, {progress.rows_sent:,} sent.")
            if selection.is_incremental:
                incremental_ends.append(StreamEnded(name, failure))
            else:
                yield StreamEnded(name, failure)
        yield from incremental_ends

    def find_accounts(self, may_ask: bool = True) -> None:
        """Look up the accounts (or use the saved list), and schedule any re-reads that a changed config needs."""
        for stream in self.streams():
            for warning in new_query_warnings(self.connection, stream.context.resource):
                self._warn(warning)
        if may_ask:
            for warning in look_up_accounts(self.connection, self._resources, self.dispatcher):
                self._warn(warning)
        else:
            self.connection.directory.recall(self._resources)
        self.has_accounts = True
        for account in self.connection.directory.reached.values():
            if error := account.zone_error:
                self.connection.policy.rule_out_account(account.id, error)
        for context, reader, accounts in self.readers():
            try:
                schedule_resends(context, reader, accounts)
            except Exception as error:
                self.stop_stream(context.resource.name, as_source_error(error))

    def _histories_that_follow(self) -> dict[str, HistoryRun]:
        """Give, by report, the history that takes its reads, and have the report owe what that lacks."""
        streams = self._streams.readable()
        progress = {progress.stream: progress for progress in self.progress}
        histories = {}
        for name, (context, reader) in streams.items():
            if not isinstance(reader, ReportHistoryReader):
                continue
            report = streams.get(context.resource.history_of or "")
            try:
                start_with_report(context, self.connection.accounts_of(context.resource), self._saved)
                if report and reader.follows_report:
                    history = HistoryRun(
                        report.context,
                        context,
                        reader,
                        connection=self.connection,
                        output=self._output,
                        progress=progress[name],
                    )
                    history.catch_up()
                    histories[report.context.resource.name] = history
                else:
                    reader.follows_report = False
            except Exception as error:
                self.stop_stream(name, as_source_error(error))
        return histories

    def _read_stream(
        self, stream: OpenStream, plan: ReadPlan, router: Router, progress: Progress, history: HistoryRun | None
    ) -> Generator[Event, None, dict[str, Exception | None]]:
        """Run a stream's planned reads, then any that they call for, with the history that follows them, if any.

        Return, for each of the two, the error that broke it off, or None.
        """
        context, reader = stream
        name = context.resource.name
        run = StreamRun(context, reader, self._output, progress, plan.chosen[name])
        run_reads = history.run_beside if history else StreamRun.run
        failure = None
        try:
            accounts = self.connection.directory.accounts_of(context.resource)
            yield from run_reads(run, router.events(context, accounts))
            follow_ups = plan_follow_ups(context, reader, run.accounts_done, plan, self.dispatcher.budget_of(name))
            if follow_ups:
                run = StreamRun(context, reader, self._output, progress, follow_ups)
                yield from run_reads(run, router.events(context, accounts))
        except Exception as error:
            failure = self._break_off(name, error, run.unfinished)
        if not history:
            return {name: failure}
        plan.deferred[history.name] = plan.deferred[name]
        history_error = history.error or failure
        history_failure = history_error and self._break_off(history.name, history_error, history.unfinished)
        return {name: failure, history.name: history_failure}

    def _break_off(self, name: str, error: Exception, unfinished: Iterable[PlannedRead]) -> Exception:
        """Note that an error has ended a stream's reads, and give it as the user is to see it."""
        failure = disk_error(error) if isinstance(error, OSError) else as_source_error(error)
        if not isinstance(error, ApiError):
            self.interrupted[name] = failure
        for planned in unfinished:
            self.connection.policy.note_skipped(name, planned.account.id, as_api_error(failure))
        return failure

    def _end_stream(
        self, selection: Selection, failure: Exception | None, why_deferred: dict[str, ApiError]
    ) -> Generator[Event, None, Exception | None]:
        """Record each account's status, let the output finish the stream, and return the stream's first failure."""
        name = selection.resource.name
        verdict = judge_stream(selection, self.connection, why_deferred, self._now)
        failure = failure or verdict
        if self.connection.policy.has_succeeded(name) and not failure:
            note_query_warnings_given(self.connection, selection.resource)
        try:
            yield from self._output.end(name, failure)
        except SourceError as error:
            return failure or error
        return failure

    def finish(self, has_all_streams: bool = True) -> None:
        """Give the closing warnings, and raise if every account is refused."""
        statuses = self.statuses()
        for warning in self.warnings():
            self._warn(warning)
        log_summary(self._log, statuses, self.progress, self.connection.budget, self.operations_spent)
        if is_every_account_refused(statuses, self.connection.directory, has_all_streams):
            problems = shared_problems_of(statuses, self.connection)
            refusals = [str(shared) for shared in problems if shared.problem.is_refusal]
            raise ConfigError("Google refuses every account, so there is nothing to sync.", *refusals)

    # What a host may change.

    def spend_at_most(self, operations: int) -> None:
        self.connection.budget.limit_to(operations)

    def stop_stream(self, name: str, error: Exception) -> None:
        """Ask Google nothing more for a stream."""
        self._streams.stop(name, error)

    def read_again(self, name: str, account_id: str, spans: Iterable[Span], stored: TableRows, reason: Reason) -> None:
        """Schedule an account's days to be read again, because the table holds `stored` and not what was sent."""
        context, reader = self._streams.opened[name]
        reader.rebuild_from_table(account_id, stored)
        for span in spans:
            reader.resend(account_id, span, reason)
        context.state.ledgers.confirm()

    # What a host may ask.

    @property
    def operations_spent(self) -> int:
        return self.dispatcher.spent

    @property
    def operations_left(self) -> float:
        return self.connection.budget.left

    @property
    def has_read(self) -> bool:
        """Tell whether any read of any stream has succeeded."""
        return any(self.connection.policy.has_succeeded(resource.name) for resource in self._resources)

    @property
    def api_version(self) -> str:
        return self.connection.endpoint.version

    def columns(self) -> dict[str, Properties]:
        """Give the columns of each stream that can be read, reading no data. `unopened` says why another cannot."""
        opened = self._streams.opened
        return {name: stream.reader.columns | stream.context.stamps.columns for name, stream in opened.items()}

    def streams(self) -> list[OpenStream]:
        """Give each stream that can be read, with its reader."""
        return list(self._streams.readable().values())

    def readers(self) -> list[tuple[StreamContext[Any], Reader, list[Account]]]:
        """After `find_accounts`: each readable stream with its reader and its accounts."""
        return [(context, reader, self.connection.accounts_of(context.resource)) for context, reader in self.streams()]

    def never_reached(self) -> list[str]:
        """After `find_accounts`: the configured ids of which nothing is known."""
        directory = self.connection.directory
        return sorted({root for resource in self._resources for root in directory.never_reached(resource)})

    def state_of(self, name: str) -> SavedState:
        """At a CommitPoint, or after the run: a stream's state, ready to save."""
        state = self.connection.streams[name]
        outages = self.connection.policy.outages(name)
        state.ledgers.confirm()
        state.saved.positions = pack(state.positions)
        state.saved.outages = {name: outages} if outages else {}
        return state.saved

    def statuses(self) -> list[AccountStatus]:
        """Give the status of every account in every stream."""
        return [status for resource in self._resources for status in statuses_of(resource, self.connection, self._now)]

    def warnings(self) -> Iterator[str]:
        """Yield warnings about the API version, missing fields, the state's size and the access level."""
        today = datetime.fromtimestamp(self._now, UTC).date()
        yield from version_warnings(self.connection.config.api_version, self.api_version, today)
        for stream in self._streams.opened.values():
            yield from field_warnings(stream.context)
        yield from self._output.warnings()
        if limit := self.connection.access_limit:
            yield (
                f"Google says that the project's access level allows {limit:,} operations a day, so syncs are paced "
                "for that. Once it has a higher level, change daily_operations_budget to any other value."
            )

    def error_of(self, stream: str, account_id: str) -> ApiError | None:
        """Give the error that keeps an account from being read in a stream, if one is known."""
        return self.connection.policy.reason_to_skip(stream, account_id, self._now)

    def throttled_until(self, resource: Resource) -> int:
        """After the run: the time until which Google's quota holds a stream back in any account, or 0."""
        pauses = self.connection.policy.pauses
        # The empty id finds the pauses of the project and of the stream, even if no account has been read.
        ids = ["", *self.connection.streams[resource.name].positions]
        return max(pauses.quota_end(step, account_id, self._now) for step in steps_of([resource]) for account_id in ids)


def _in_reading_order(selections: Sequence[Selection], config: Config) -> list[Selection]:
    """Sort streams by kind, and within a kind as the catalog lists them, with custom queries last."""
    places = {name: place for place, name in enumerate(config.built_in)}
    return sorted(
        selections, key=lambda selection: (selection.resource.kind, places.get(selection.resource.name, len(places)))
    )


def _why_deferred(planned: PlannedRead) -> ApiError:
    """Say why the plan put a read off, with its cost if that is far more than usual."""
    if planned.cost <= 2 * planned.estimate.usual_cost + 2:
        return DEFERRED
    return own_error("BUDGET_SPENT", f"It takes about {planned.cost:,} operations, which the budget cannot spare now.")
