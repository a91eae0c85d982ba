"""A stream that polls accounts: it runs its tasks, and sends their rows in batches that a checkpoint has marked."""

import time
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

from airbyte_cdk.models import AirbyteMessage

from source_google_ads.accounts.account import Account
from source_google_ads.api.errors import ApiError
from source_google_ads.engine.field_types import meaning_of
from source_google_ads.engine.pending_rows import PendingRows
from source_google_ads.engine.plan import Task
from source_google_ads.engine.progress import Progress
from source_google_ads.engine.workers import Ended, in_parallel
from source_google_ads.gaql.query import Query
from source_google_ads.gaql.renames import column_advice
from source_google_ads.records.layout import FieldTypes, Properties, RecordLayout
from source_google_ads.resources.resource import Resource
from source_google_ads.state.stored import Position, Refused
from source_google_ads.streams.base import NO_STATE, PagedStream
from source_google_ads.streams.demand import Demand
from source_google_ads.streams.run import Run
from source_google_ads.streams.standing import Standings, refused_by
from source_google_ads.timing.schedule import MINUTE

_CHECKPOINT_SECONDS = 5 * MINUTE


class PolledStream(PagedStream):
    extra_columns: Properties | None = None

    def __init__(self, resource: Resource, run: Run) -> None:
        super().__init__(resource.name, run)
        self.resource = resource
        self.is_incremental = resource.name in run.incremental
        self.memory = run.states[resource.name]  # the CDK would log all of an attribute named `state`
        self.client = run.client_for(resource.name)
        self.demand = Demand(resource, run)
        self.outbox = PendingRows()
        self.progress = Progress(resource.name)
        self._standings = Standings(resource, run)
        self._started: set[Task] = set()
        self._meaning = meaning_of(resource)
        self._checkpointed_at = 0.0

    @abstractmethod
    def tasks_of(self, account: Account, position: Position) -> Iterable[Task]:
        """List the reads that an account is due."""

    def planned(self, tasks: Sequence[Task]) -> None:
        """Tell the run what the chosen tasks will need of it, before any stream reads."""

    def begin(self, tasks: Sequence[Task]) -> None:
        """Note in the state what the chosen tasks put in doubt, before any of them runs."""

    @abstractmethod
    def fetch(self, task: Task, account: Account) -> Iterator[Sequence[Any]]:
        """Read from Google in a worker thread, changing no state, and yield items for `take`."""

    @abstractmethod
    def take(self, task: Task, item: Any) -> None:
        """Put an item's rows in the outbox."""

    def finish(self, task: Task, position: Position) -> None:
        """Move the position, once all of a task's rows are out."""
        position.polled_at = self.run.now
        position.through = self.accounts[task.account_id].today(self.run.now).toordinal()

    def distrust(self, account_id: str, position: Position) -> None:
        """Arrange to send whole what a sync that died may have sent past its last saved checkpoint."""

    def end(self) -> None:
        """Say what is left to say, once the last checkpoint is made."""

    @cached_property
    def accounts(self) -> dict[str, Account]:
        return {account.id: account for account in self.run.directory.accounts_of(self.resource)}

    @cached_property
    def layout(self) -> RecordLayout:
        return RecordLayout(
            self.resource.query,
            self._shape,
            with_id=self.primary_key is not None,
            extras=self.extra_columns,
            selected=self.selected,
            omitted_as_null=self.run.config.omitted_as_null,
        )

    @cached_property
    def query(self) -> Query:
        return self._shape.spelled(self.resource.query)

    def row_columns(self) -> Properties:
        return self.layout.properties

    def tasks(self) -> Iterator[Task]:
        for account in self.accounts.values():
            yield from self.tasks_of(account, self.memory.position(account.id))

    def sync(self) -> Iterator[AirbyteMessage]:
        tasks = self.run.start_stream(self.name)
        self._warn_of_lost_columns()
        self._checkpointed_at = time.time()
        self.progress.start(tasks)
        self._distrust_what_was_in_flight()
        self.begin(tasks)
        self._set_in_flight(tasks, True)
        try:
            for wave in self._waves(tasks):
                yield from self._run(wave)
            yield from self._send()
            self._set_in_flight(tasks, False)
            self._standings.settle(self.accounts)
        except Exception:
            if self.is_incremental:
                yield self._checkpoint()  # keeps what was sent and what was spent
            raise
        if not self.is_incremental:
            self._standings.require_every_account()
        yield self._checkpoint()
        self.end()
        self._standings.raise_fault()

    @property
    def _shape(self) -> FieldTypes:
        assert self.memory.stored.shape, "no task runs before the field types are known"
        return self.memory.stored.shape

    def _distrust_what_was_in_flight(self) -> None:
        for account_id, position in self.memory.positions.items():
            if position.in_flight:
                self.distrust(account_id, position)
                self.memory.ledgers.release(account_id)
                position.in_flight = False

    def _set_in_flight(self, tasks: Sequence[Task], in_flight: bool) -> None:
        for task in tasks:
            self.memory.position(task.account_id).in_flight = in_flight

    def _waves(self, tasks: Sequence[Task]) -> Iterator[Sequence[Task]]:
        polls = [task for task in tasks if not task.is_history]
        if polls and all(self.memory.position(each).refused is Refused.METRIC for each in self.accounts):
            # A metric is denied to the caller, so one account shows whether it still is.
            probe = polls.pop(0)
            yield [probe]
            if (error := self._standings.errors.get(probe.account_id)) and refused_by(error) is Refused.METRIC:
                self._standings.stop = error
        yield polls
        yield [task for task in tasks if task.is_history]

    def _run(self, tasks: Sequence[Task]) -> Iterator[AirbyteMessage]:
        for arrival in in_parallel(tasks, self._fetch_unless_hopeless, self.run.config.num_workers):
            match arrival:
                case (task, Ended(error)):
                    self._end_task(task, error)
                case (task, [*items]):
                    self.memory.stored.meaning = self._meaning
                    for item in items:
                        self.take(task, item)
                        if self.outbox.is_full(self.run.state_sizes.get(self.name, 0)):
                            yield from self._send()
            self.progress.log_now_and_then()
            if abs(time.time() - self._checkpointed_at) >= _CHECKPOINT_SECONDS:
                yield from self._send()
                yield self._checkpoint()

    def _fetch_unless_hopeless(self, task: Task) -> Iterator[Sequence[Any]]:
        if known := self._standings.obstacle(task.account_id):
            raise known
        self._started.add(task)
        try:
            yield from self.fetch(task, self.accounts[task.account_id])
        except ApiError as error:
            self._standings.note(task.account_id, error)
            self.run.troubles.note(task.account_id, error)
            raise
        self.run.troubles.note(task.account_id, None)

    def _end_task(self, task: Task, error: Exception | None) -> None:
        position = self.memory.position(task.account_id)
        if isinstance(error, ApiError):
            self._standings.note(task.account_id, error)
        elif error:
            raise error
        else:
            self.outbox.once_sent(lambda: self.finish(task, position))
        # An account goes to the back of the queue once it has had its turn, unless quota cut that short.
        had_turn = task in self._started or task.account_id in self.run.troubles.refusals
        if had_turn and not task.is_history and not (isinstance(error, ApiError) and error.postpones):
            position.tried_at = self.run.now
        self.memory.ledgers.release(task.account_id)
        self.progress.task_done(task)
        if not self.is_incremental:
            self._standings.require_every_account()

    def _send(self) -> Iterator[AirbyteMessage]:
        """Checkpoint, which confirms the last batch and marks this one, and then send this one."""
        if self.outbox and self.is_incremental:
            yield self._checkpoint()
        yield from map(self.page, self.outbox.send())
        self.memory.ledgers.confirm()

    def _checkpoint(self) -> AirbyteMessage:
        self._checkpointed_at = time.time()
        return self.state_message(self.run.checkpoint(self.resource) if self.is_incremental else NO_STATE)

    def _warn_of_lost_columns(self) -> None:
        if self.selected and self.memory.stored.shape:
            for column in sorted(set(self.selected) - {*self.row_columns(), *self.stamp_columns}):
                self.run.warn(
                    f"The column {column} of {self.name} is gone and is no longer filled. {column_advice(column)}"
                    "Refresh the source's schema."
                )
