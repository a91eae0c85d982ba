"""One stream's part of a sync: run its tasks, and pass on what they read."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from source_google_ads.catalog.records.spool import Chunk
from source_google_ads.engine.events import Event
from source_google_ads.engine.faults.policy import had_its_turn
from source_google_ads.engine.faults.refused_fields import note_refused_fields
from source_google_ads.engine.output import Output
from source_google_ads.engine.running.jobs import Arrival, Ended
from source_google_ads.engine.scheduling.planned_reads import PlannedRead
from source_google_ads.engine.setup.field_types import row_definition_hash
from source_google_ads.engine.status.progress import Progress
from source_google_ads.google.accounts.account import Account
from source_google_ads.google.api.errors import ApiError
from source_google_ads.readers.contract import Purpose, Reader, StreamContext
from source_google_ads.state.positions import Schedule


class StreamRun:
    """Passes a stream's fetched rows to the output, and advances each cursor once its rows are sent."""

    def __init__(
        self,
        context: StreamContext[Any],
        reader: Reader,
        output: Output,
        progress: Progress,
        tasks: Sequence[PlannedRead],
    ) -> None:
        self._context, self._reader, self._progress = context, reader, progress
        self._name, self._state = context.resource.name, context.state
        self._meaning = row_definition_hash(context.resource, context.field_types)
        self._output = output
        self._tasks, self.unfinished = tasks, set(tasks)

    @property
    def accounts_done(self) -> list[Account]:
        """List the accounts whose tasks have all ended well."""
        failed = {task.account for task in self.unfinished}
        return list(dict.fromkeys(task.account for task in self._tasks if task.account not in failed))

    def run(self, events: Iterable[Arrival | Ended | None]) -> Iterator[Event]:
        """Turn the events of the tasks' jobs into output events."""
        self._progress.start(tasks := self._tasks)
        ledgers, interrupted = (
            self._state.ledgers,
            [each for each, position in self._state.positions.items() if position.sent.in_flight],
        )
        ledgers.prefetch(task.account.id for task in tasks)
        for account_id in interrupted:
            if not ledgers.knows_all_sent:
                self._reader.resend_unconfirmed(account_id)
                ledgers.release(account_id)
            self._state.position(account_id).sent.in_flight = False
        with self._output.sending(self._context, {task.account.id for task in tasks}):
            for task in tasks:
                task.read.begin()
            for event in events:
                if isinstance(event, Arrival):
                    yield from self._take(event.job.made_for, event.items)
                elif event:
                    self._end(event.job.made_for, event)
                self._progress.log_now_and_then()
                yield from self._output.between_reads(self._context)
            yield from self._output.between_reads(self._context, is_last=True)
        for task in {task.account.id: task for task in tasks}.values():
            if task.note_due_time:
                task.note_due_time()

    def _take(self, task: PlannedRead, items: Sequence[object]) -> Iterator[Event]:
        self._state.saved.row_definition = self._meaning
        for delivery in map(task.read.take, items):
            self._progress.rows_read += delivery.rows_read
            self._progress.days_done += delivery.days
            if delivery.days and task.read.purpose is Purpose.BACKFILL:  # it makes progress, so its wait starts again
                self._state.position(task.account.id).schedule.backfill_owed_at = self._context.now
            counted = delivery._replace(chunks=map(self._counted, delivery.chunks))
            yield from self._output.send(self._context, task.account.id, counted)

    def _counted(self, chunk: Chunk) -> Chunk:
        self._progress.rows_sent += chunk.rows
        if chunk.is_deletion:
            self._progress.rows_deleted += chunk.rows
        return chunk

    def _end(self, task: PlannedRead, ended: Ended) -> None:
        error, position = ended.error, self._state.position(task.account.id)
        if ended.field_selection:
            self._learn_from(task, ended, position.schedule)
            note_refused_fields(self._context, position.health, ended.field_selection)
        if error is None:
            self._output.once_sent(self._context, partial(self._finish, task))
        elif not self._context.is_incremental:
            raise lacking_account(self._name, task.account.id, error)
        if had_its_turn(error, ended.operations):
            _note_turn(position.schedule, task.read.purpose, self._context.now)
        self._state.ledgers.release(task.account.id)
        self._progress.task_done(task)

    def _learn_from(self, task: PlannedRead, ended: Ended, schedule: Schedule) -> None:
        read, operations, error = task.read, ended.operations, ended.error
        if not error:
            schedule.costs |= read.costs_after(operations, True)
        elif error.is_out_of_budget and operations >= read.cost:
            schedule.costs |= read.costs_after(2 * operations or 1, False)  # the true cost is unknown
        elif not error.postpones:
            read.note_fault()
        schedule.costs = {key: cost for key, cost in schedule.costs.items() if cost}

    def _finish(self, task: PlannedRead) -> None:
        task.read.finish()
        self.unfinished.discard(task)


def _note_turn(schedule: Schedule, purpose: Purpose, now: int) -> None:
    if purpose is not Purpose.BACKFILL:
        schedule.tried_at = now
    if purpose is Purpose.WHOLE:
        schedule.whole_tried_at = now
    # A backfill's wait counts from the account's first poll.
    if purpose is Purpose.BACKFILL or not schedule.backfilled_at:
        schedule.backfilled_at = now


def lacking_account(stream: str, account_id: str, error: ApiError) -> ApiError:
    said = (
        f"The full refresh of {stream} lacks account {account_id}, so it fails rather than replace the table with less."
    )
    return error.reworded(f"{said} {error}")
