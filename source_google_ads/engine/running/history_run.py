"""Run a report's history beside the report, on the very same replies.

The history takes each day right after the report has. So it costs no operation, and a warehouse commits a day's figures
and their versions together.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from typing import Any

from source_google_ads.common.problems import ConfigError
from source_google_ads.engine.connection_state import ConnectionState
from source_google_ads.engine.events import Event
from source_google_ads.engine.output import Output
from source_google_ads.engine.running.jobs import Ended, JobEvent
from source_google_ads.engine.running.stream_run import StreamRun
from source_google_ads.engine.scheduling.planned_reads import PlannedRead
from source_google_ads.engine.status.progress import Progress
from source_google_ads.google.accounts.account import Account
from source_google_ads.readers.contract import StreamContext
from source_google_ads.readers.daily.history.reader import ReportHistoryReader
from source_google_ads.state.positions import DailyCursor
from source_google_ads.state.saved import StreamState


class HistoryRun:
    """A history's part of a sync in which it follows its report. An error of its own does not stop the report."""

    def __init__(
        self,
        report: StreamContext[Any],
        history: StreamContext[Any],
        reader: ReportHistoryReader,
        *,
        connection: ConnectionState,
        output: Output,
        progress: Progress,
    ) -> None:
        self.name = history.resource.name
        # The error that has broken it off.
        self.error: Exception | None = None
        self._report = report
        self._history = history
        self._reader = reader
        self._connection = connection
        self._output = output
        self._progress = progress
        # Its own reads, by the report's that they follow.
        self._reads: dict[PlannedRead, PlannedRead] = {}
        self._run = self._new_run()
        self._begun = ExitStack()

    @property
    def unfinished(self) -> set[PlannedRead]:
        return self._run.unfinished

    def catch_up(self) -> None:
        """Before planning: have the report read again whatever the history lacks."""
        for account in self._connection.accounts_of(self._history.resource):
            if not account.zone_error:
                self._reader.catch_up(self._report, account)

    def run_beside(self, report_run: StreamRun, events: Iterable[JobEvent]) -> Iterator[Event]:
        """Do what `report_run.run` does, and follow each of its steps."""
        if self.error:
            yield from report_run.run(events)
            return
        self._reads = {planned: self._following(planned) for planned in report_run.planned_reads}
        self._run = self._new_run()
        with report_run.begun():
            with self._keeping_error():
                self._begun.enter_context(self._run.begun())
            try:
                for event in events:
                    yield from report_run.take(event)
                    yield from self._take(event)
                    yield from report_run.between_reads()
                yield from report_run.between_reads(is_last=True)
            except Exception:
                yield from self._end()  # the days that it has taken were read whole
                raise
        yield from self._end()

    def _following(self, planned: PlannedRead) -> PlannedRead:
        read = self._reader.following(planned.account, planned.read)
        return replace(planned, stream=self.name, read=read, note_due_time=None)

    def _new_run(self) -> StreamRun:
        return StreamRun(self._history, self._reader, self._output, self._progress, list(self._reads.values()))

    def _take(self, event: JobEvent) -> Iterator[Event]:
        """Take an event of the report's as the history's own."""
        if self.error:
            return
        with self._keeping_error():
            if event:
                self._note_outcome(event)
                job = event.job._replace(made_for=self._reads[event.job.made_for])
                yield from self._run.take(event._replace(job=job))
                self._reader.note_followed(self._report, job.account.id)
            yield from self._run.between_reads()

    def _note_outcome(self, event: JobEvent) -> None:
        """Give the history the outcome of a read. Its error has been counted once, as the report's."""
        if not isinstance(event, Ended):
            return
        policy = self._connection.policy
        if event.error:
            policy.note_skipped(self.name, event.job.account.id, event.error)
        else:
            policy.note_read(self.name, event.job.account.id, error=None, now=self._history.now)

    def _end(self) -> Iterator[Event]:
        """Send the last rows. An account that has kept in step is next due when it is in the report."""
        if self.error:
            return
        with self._keeping_error():
            yield from self._run.between_reads(is_last=True)
            self._begun.close()
            for account_id, position in self._history.state.positions.items():
                in_report = self._report.state.positions.get(account_id)
                if in_report and in_report.cursor.polled_at == position.cursor.polled_at:
                    position.schedule.due_at = in_report.schedule.due_at

    @contextmanager
    def _keeping_error(self) -> Iterator[None]:
        """Let an error in the block end the history's run as it would end a stream's, and go no further."""
        try:
            yield
        except Exception as error:
            self.error = error
            self._begun.__exit__(type(error), error, error.__traceback__)


def start_with_report(
    history: StreamContext[Any], accounts: Iterable[Account], saved: Mapping[str, Mapping[str, Any]]
) -> None:
    """Count a history's start from its report's first read, so that one that is turned on later has the same days."""
    report_name = history.resource.history_of or ""
    report = history.base_state
    if not report and report_name in saved:
        with suppress(ConfigError):  # a damaged state is the report's own trouble
            report = StreamState(report_name, saved[report_name], DailyCursor)
    if not report:
        return
    for account in accounts:
        if account.id in report.positions and (started_on := report.cursor(account.id).started_on):
            history.state.cursor(account.id).started_on = started_on
