"""One stream's part of a sync: run its tasks, and send their rows in batches that a checkpoint has marked."""

import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from source_google_ads.api.errors import ApiError
from source_google_ads.engine.connection_state import ConnectionState
from source_google_ads.engine.dispatcher import Arrival, Ended
from source_google_ads.engine.events import Checkpoint, Event, Rows
from source_google_ads.engine.field_types import meaning_of
from source_google_ads.engine.pending_rows import PendingRows
from source_google_ads.engine.plan import Task
from source_google_ads.engine.progress import Progress
from source_google_ads.readers.contract import Reader, StreamContext
from source_google_ads.timing.schedule import MINUTE

_CHECKPOINT_SECONDS = 5 * MINUTE


class StreamSync:
    """Takes what a stream's reads fetch, and keeps its state from running ahead of its rows."""

    def __init__(
        self, context: StreamContext[Any], reader: Reader, connection: ConnectionState, progress: Progress
    ) -> None:
        self._context, self._reader, self._connection, self._progress = context, reader, connection, progress
        self._name, self._state = context.resource.name, context.state
        self._pending = PendingRows()
        self._checkpointed_at = time.time()

    def run(self, tasks: Sequence[Task], events: Iterable[Arrival | Ended | None]) -> Iterator[Event]:
        """`events` are those of the tasks' jobs. The last checkpoint is the caller's."""
        self._progress.start(tasks)
        for account_id, position in self._state.positions.items():
            if position.in_flight:
                self._reader.distrust(account_id)
                self._state.ledgers.release(account_id)
                position.in_flight = False
        for task in tasks:
            task.read.begin()
            self._state.position(task.account.id).in_flight = True
        for event in events:
            if isinstance(event, Arrival):
                yield from self._take(event.job.label, event.items)
            elif event:
                self._end(event.job.label, event)
            self._progress.log_now_and_then()
            if abs(time.time() - self._checkpointed_at) >= _CHECKPOINT_SECONDS:
                yield from self._send()
                yield from [self._checkpoint()] * self._context.is_incremental
        yield from self._send()
        for task in tasks:
            self._state.position(task.account.id).in_flight = False

    def _take(self, task: Task, items: Sequence[object]) -> Iterator[Event]:
        self._state.stored.meaning = meaning_of(self._context.resource)
        for delivery in map(task.read.take, items):
            self._progress.rows_read += delivery.rows_read
            self._progress.days_done += delivery.days
            self._pending.add(delivery.chunks)
            if delivery.once_sent:
                self._pending.once_sent(delivery.once_sent)
            if self._pending.is_full(self._connection.size_of(self._name)):
                yield from self._send()

    def _end(self, task: Task, ended: Ended) -> None:
        error = ended.error
        if error is None:
            self._pending.once_sent(task.read.finish)
        elif not self._context.is_incremental:
            raise lacking_account(self._name, task.account.id, error)
        # An account goes to the back of the queue once it has had its turn, unless something else cut that short.
        if not task.is_history and not (error and (error.postpones or error.code == "NOT_ASKED")):
            self._state.position(task.account.id).tried_at = self._context.now
        self._state.ledgers.release(task.account.id)
        self._progress.task_done(task)

    def _send(self) -> Iterator[Event]:
        """Checkpoint, which confirms the last batch and marks this one, and then send this one."""
        if self._pending and self._context.is_incremental:
            yield self._checkpoint()
        for chunk in self._pending.send():
            self._progress.rows_sent += chunk.rows
            yield Rows(self._name, chunk)
        self._state.ledgers.confirm()

    def _checkpoint(self) -> Checkpoint:
        self._checkpointed_at = time.time()
        return self._connection.checkpoint(self._name)


def lacking_account(stream: str, account_id: str, error: ApiError) -> ApiError:
    said = (
        f"The full refresh of {stream} lacks account {account_id}, so it fails rather than replace the table with less."
    )
    return ApiError(error.code, error.rule, f"{said} {error}")
