"""One stream's part of a sync: take the events of its planned reads, and pass on their rows."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from source_google_ads.catalog.records.spool import Chunk
from source_google_ads.engine.events import Event
from source_google_ads.engine.faults.policy import had_its_turn
from source_google_ads.engine.faults.refused_fields import note_refused_fields
from source_google_ads.engine.output import Output
from source_google_ads.engine.running.jobs import Arrival, Ended, JobEvent
from source_google_ads.engine.scheduling.planned_reads import PlannedRead
from source_google_ads.engine.setup.field_types import row_definition_hash
from source_google_ads.engine.status.progress import Progress
from source_google_ads.google.accounts.account import Account
from source_google_ads.google.api.errors import ApiError
from source_google_ads.readers.contract import Purpose, Read, Reader, StreamContext
from source_google_ads.state.positions import Schedule


class StreamRun:
    """Passes a stream's fetched rows to the output, and advances each cursor once its rows are sent."""

    def __init__(
        self,
        context: StreamContext[Any],
        reader: Reader,
        output: Output,
        progress: Progress,
        planned_reads: Sequence[PlannedRead],
    ) -> None:
        self._context = context
        self._state = context.state
        self._reader = reader
        self._output = output
        self._progress = progress
        self.planned_reads = planned_reads
        self._row_definition = row_definition_hash(context.resource, context.field_types)
        # A read stays here until it has succeeded and all its rows are sent.
        self.unfinished = set(planned_reads)

    @property
    def accounts_done(self) -> list[Account]:
        """List the accounts whose reads have all ended well."""
        accounts = dict.fromkeys(planned.account for planned in self.planned_reads)
        failed = {planned.account for planned in self.unfinished}
        return [account for account in accounts if account not in failed]

    def run(self, events: Iterable[JobEvent]) -> Iterator[Event]:
        """Turn the events of the reads' jobs into output events."""
        with self.begun():
            for event in events:
                yield from self.take(event)
                yield from self.between_reads()
            yield from self.between_reads(is_last=True)

    @contextmanager
    def begun(self) -> Iterator[None]:
        """Begin the reads. The block passes their events to `take`, and ends with the last `between_reads`."""
        self._progress.start(self.planned_reads)
        self._state.ledgers.prefetch(planned.account.id for planned in self.planned_reads)
        self._recover_from_crash()
        with self._output.sending(self._context, {planned.account.id for planned in self.planned_reads}):
            for planned in self.planned_reads:
                planned.read.begin()
            yield
        self._note_due_times()

    def take(self, event: JobEvent) -> Iterator[Event]:
        if isinstance(event, Arrival):
            yield from self._send_rows(event.job.made_for, event.items)
        elif isinstance(event, Ended):
            self._end_read(event.job.made_for, event)
        self._progress.log_now_and_then()

    def between_reads(self, is_last: bool = False) -> Iterable[Event]:
        return self._output.between_reads(self._context, is_last)

    def _recover_from_crash(self) -> None:
        """Where an earlier sync died while sending, schedule again whatever it may have sent unrecorded."""
        interrupted = [account_id for account_id, position in self._state.positions.items() if position.sent.in_flight]
        for account_id in interrupted:
            if not self._state.ledgers.knows_all_sent:
                self._reader.resend_unconfirmed(account_id)
                self._state.ledgers.release(account_id)
            self._state.position(account_id).sent.in_flight = False

    def _send_rows(self, planned: PlannedRead, items: Sequence[object]) -> Iterator[Event]:
        """Have the read pick the rows to send from each fetched item, and give them to the output."""
        self._state.saved.row_definition = self._row_definition
        for item in items:
            delivery = planned.read.take(item)
            self._progress.rows_read += delivery.rows_read
            self._progress.days_done += delivery.days
            if delivery.days and planned.read.purpose is Purpose.BACKFILL:
                # The backfill makes progress, so its wait starts again.
                self._state.position(planned.account.id).schedule.backfill_owed_at = self._context.now
            counted = delivery._replace(chunks=self._counted(delivery.chunks))
            yield from self._output.send(self._context, planned.account.id, counted)

    def _counted(self, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
        """Pass chunks on, counting their rows as the output takes them."""
        for chunk in chunks:
            self._progress.rows_sent += chunk.rows
            if chunk.is_deletion:
                self._progress.rows_deleted += chunk.rows
            yield chunk

    def _end_read(self, planned: PlannedRead, ended: Ended) -> None:
        """Save what a read's end has shown. A success advances the cursor, and a failure fails a full refresh."""
        account_id = planned.account.id
        position = self._state.position(account_id)
        if ended.field_selection is not None:  # the job ran, and was not skipped
            _note_cost_or_fault(position.schedule, planned.read, ended)
            note_refused_fields(self._context, position.health, ended.field_selection)
        if ended.error is None:
            self._output.once_sent(self._context, partial(self._advance_cursor, planned))
        elif not self._context.is_incremental:
            raise lacking_account(self._context.resource.name, account_id, ended.error)
        if had_its_turn(ended.error, ended.operations):
            _note_turn(position.schedule, planned.read.purpose, self._context.now)
        self._state.ledgers.release(account_id)
        self._progress.read_done(planned)

    def _advance_cursor(self, planned: PlannedRead) -> None:
        planned.read.finish()
        self.unfinished.discard(planned)

    def _note_due_times(self) -> None:
        """Work out when each account that was read is due next, once for each account."""
        last_reads = {planned.account.id: planned for planned in self.planned_reads}
        for planned in last_reads.values():
            if planned.note_due_time:
                planned.note_due_time()


def _note_cost_or_fault(schedule: Schedule, read: Read[Any], ended: Ended) -> None:
    """Save what a read cost, as the estimate for the next one, or tell the read that Google failed it."""
    if not ended.error:
        schedule.costs |= read.costs_after(ended.operations, is_finished=True)
    elif ended.error.is_out_of_budget and ended.operations >= read.cost:
        # It needed more than its estimate. The true cost is unknown, so guess twice what it spent.
        schedule.costs |= read.costs_after(2 * ended.operations or 1, is_finished=False)
    elif not ended.error.postpones:
        read.note_fault()
    schedule.costs = {key: cost for key, cost in schedule.costs.items() if cost}


def _note_turn(schedule: Schedule, purpose: Purpose, now: int) -> None:
    """Record when an account was last tried, by which the scheduler ranks it."""
    if purpose is not Purpose.BACKFILL:
        schedule.tried_at = now
    if purpose is Purpose.WHOLE:
        schedule.whole_tried_at = now
    # A backfill's wait counts from the account's first poll.
    if purpose is Purpose.BACKFILL or not schedule.backfilled_at:
        schedule.backfilled_at = now


def lacking_account(stream: str, account_id: str, error: ApiError) -> ApiError:
    """Make the error that fails a full refresh in which one account could not be read."""
    return error.reworded(
        f"The full refresh of {stream} lacks account {account_id}, so it fails rather than replace the table with "
        f"less. {error}"
    )
