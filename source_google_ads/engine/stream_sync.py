"""One stream's part of a sync: run its tasks, and send their rows in batches that a checkpoint has marked."""

import time
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from source_google_ads.api.errors import ApiError
from source_google_ads.engine.connection_state import ConnectionState
from source_google_ads.engine.costly_reads import FEW_EXTRA, guess_cost
from source_google_ads.engine.events import Checkpoint, Event, Rows
from source_google_ads.engine.fault_policy import had_its_turn
from source_google_ads.engine.field_types import meaning_of
from source_google_ads.engine.jobs import Arrival, Ended
from source_google_ads.engine.pending_rows import PendingRows
from source_google_ads.engine.plan import Task
from source_google_ads.engine.progress import Progress
from source_google_ads.engine.refused_fields import note_refitting
from source_google_ads.engine.state_room import StateTooLarge
from source_google_ads.readers.contract import Reader, StreamContext
from source_google_ads.state.positions import Position
from source_google_ads.timing.schedule import MINUTE

_CHECKPOINT_SECONDS = 5 * MINUTE
# A write to a ledger store is taken to cost as much as a checkpoint of this size.
_STORE_WRITE_BYTES = 200_000


class StreamSync:
    """Takes what a stream's reads fetch, and keeps its state from running ahead of its rows."""

    def __init__(
        self,
        context: StreamContext[Any],
        reader: Reader,
        connection: ConnectionState,
        progress: Progress,
        tasks: Sequence[Task],
    ) -> None:
        self._context, self._reader, self._connection, self._progress = context, reader, connection, progress
        self._name, self._state = context.resource.name, context.state
        self._meaning = meaning_of(context.resource, context.field_types)
        self._pending = PendingRows()
        self._tasks, self.unfinished = tasks, set(tasks)
        self._checkpointed_at = time.time()

    def run(self, events: Iterable[Arrival | Ended | None]) -> Iterator[Event]:
        """`events` are those of the tasks' jobs. The last checkpoint is the caller's."""
        self._progress.start(tasks := self._tasks)
        ledgers, died = (
            self._state.ledgers,
            [each for each, position in self._state.positions.items() if position.in_flight],
        )
        ledgers.prefetch(task.account.id for task in tasks)
        for account_id in died:
            if not ledgers.knows_all_sent:
                self._reader.distrust(account_id)
                ledgers.release(account_id)
            self._state.position(account_id).in_flight = False
        if tasks and self._context.is_incremental:
            self._connection.make_room(self._name)  # a state that is too large already stops before it spends
        for task in tasks:
            task.read.begin()
        self._mark(tasks, in_flight=True)
        try:
            yield from self._follow(events)
        except StateTooLarge:
            self._mark(tasks, in_flight=False)  # the batch that did not fit was never sent
            raise
        self._mark(tasks, in_flight=False)

    def _follow(self, events: Iterable[Arrival | Ended | None]) -> Iterator[Event]:
        for event in events:
            if isinstance(event, Arrival):
                yield from self._take(event.job.task, event.items)
            elif event:
                self._end(event.job.task, event)
            self._progress.log_now_and_then()
            if abs(time.time() - self._checkpointed_at) >= _CHECKPOINT_SECONDS:
                yield from self._send()
                yield from self._checkpoints()
        yield from self._send()

    def _mark(self, tasks: Sequence[Task], in_flight: bool) -> None:
        for task in tasks:
            self._state.position(task.account.id).in_flight = in_flight

    def _take(self, task: Task, items: Sequence[object]) -> Iterator[Event]:
        self._state.stored.meaning = self._meaning
        for delivery in map(task.read.take, items):
            self._progress.rows_read += delivery.rows_read
            self._progress.days_done += delivery.days
            self._pending.add(delivery.chunks)
            if delivery.once_sent:
                self._pending.once_sent(delivery.once_sent)
            ledgers = self._state.ledgers
            size = _STORE_WRITE_BYTES if ledgers.is_roomy else self._connection.size_of(self._name)
            if self._pending.is_full(size) or ledgers.is_full:
                yield from self._send()

    def _end(self, task: Task, ended: Ended) -> None:
        error, position = ended.error, self._state.position(task.account.id)
        if ended.refitting:
            self._learn_from(task, ended, position)
            note_refitting(self._context, position, ended.refitting)
        if error is None:
            self._pending.once_sent(partial(self._finish, task))
        elif not self._context.is_incremental:
            raise lacking_account(self._name, task.account.id, error)
        if not task.is_history and had_its_turn(error, ended.operations):
            position.tried_at = self._context.now
        self._state.ledgers.release(task.account.id)
        self._progress.task_done(task)

    def _learn_from(self, task: Task, ended: Ended, position: Position) -> None:
        read, operations = task.read, ended.operations
        if not ended.error:
            read.note_cost(operations)
        elif ended.error.is_out_of_budget and operations >= read.cost:
            read.note_cost(guess_cost(operations, self._connection.budget.daily))
        elif not ended.error.postpones:
            read.note_fault()
        if read.extra + max(0, operations - read.cost) > FEW_EXTRA and not task.withheld:
            if task.is_history:
                position.costly_history_at = self._context.now
            else:
                position.costly_at = self._context.now

    def _finish(self, task: Task) -> None:
        task.read.finish()
        self.unfinished.discard(task)

    def _send(self) -> Iterator[Event]:
        """Checkpoint, which confirms the last batch and marks this one, and then send this one."""
        yield from self._checkpoints() if self._pending else ()
        self._state.ledgers.save()
        for chunk in self._pending.send():
            self._progress.rows_sent += chunk.rows
            yield Rows(self._name, chunk)
        self._state.ledgers.confirm()

    def _checkpoints(self) -> list[Checkpoint]:
        self._checkpointed_at = time.time()
        return self._connection.checkpoints(self._name) if self._context.is_incremental else []


def lacking_account(stream: str, account_id: str, error: ApiError) -> ApiError:
    said = (
        f"The full refresh of {stream} lacks account {account_id}, so it fails rather than replace the table with less."
    )
    return error.reworded(f"{said} {error}")
