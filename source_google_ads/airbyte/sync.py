"""One `read`, which is one attempt of an Airbyte job. docs/airbyte.md says how the platform treats it."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from source_google_ads.airbyte.log import AIRBYTE_LOG
from source_google_ads.airbyte.refreshes import owed_refreshes, with_owed_refreshes
from source_google_ads.airbyte.state_limit import LedgerRules
from source_google_ads.airbyte.upserting import UpsertingOutput
from source_google_ads.common.problems import SourceError
from source_google_ads.config import Config
from source_google_ads.engine.events import Checkpoint, Event, RateLimited, Selection, StreamEnded
from source_google_ads.engine.shared_state import SharedState
from source_google_ads.engine.status.behind import shared_problems_of
from source_google_ads.engine.status.statuses import AccountStatus, StatusKey
from source_google_ads.engine.sync import Sync

# So many streams' states hold a sync's whole spending, so that it outlives a refresh of one.
_COPIES_OF_SPENDING = 2


class SyncOutcome(NamedTuple):
    """How a sync went, for sync_status to report."""

    statuses: list[AccountStatus]
    # The accounts that a stream read before and the config now leaves out, each with that stream.
    dropped: set[StatusKey]
    # The error that the sync fails with, if any.
    failure: Exception | None
    # Whether any stream got an answer from Google.
    has_read: bool
    now: int
    synced_at: str


class AirbyteSync:
    """Runs the engine, and ends the streams in the way that makes the platform do the right thing next."""

    def __init__(
        self,
        config: Config,
        selections: Sequence[Selection],
        *,
        rules: Mapping[str, LedgerRules],
        saved: Mapping[str, Mapping[str, Any]],
        shared: SharedState,
        state_limit: int,
        unreadable: Sequence[StreamEnded] = (),
        is_whole_job: bool = True,
    ) -> None:
        """`unreadable` has the failures of the catalog's streams that cannot be read at all.

        `is_whole_job` is false if the job has other streams, which are read before or after these.
        """
        self._is_whole_job = is_whole_job
        output = partial(UpsertingOutput, rules=rules, state_limit=state_limit)
        self._engine = Sync(config, selections, AIRBYTE_LOG, saved, shared, output)
        self._selections = selections
        # Taken now, since the sync may forget an account that it no longer reads.
        self._accounts_before = {name: set(state.positions) for name, state in self._engine.connection.streams.items()}
        self._ends = {end.stream: end for end in unreadable}
        # Each stream's last checkpoint in this attempt. Unlike the engine's state, it is never ahead of the rows.
        self._checkpoints: dict[str, Checkpoint] = {}
        # Set if Google refuses every account.
        self._refusal: SourceError | None = None

    def events(self) -> Iterator[Event]:
        """Yield every stream's rows and checkpoints, and then each stream's end."""
        yield from self._run_engine()
        yield from self._rate_limits()
        yield from self._checkpoints_of_spending()
        try:
            self._engine.finish(has_all_streams=self._is_whole_job)
        except SourceError as error:
            self._refusal = error
        else:
            self._warn_of_accounts_behind()
        # Only an exit with 0 replaces a table, so a refresh is still owed if any other stream has failed, or yet may.
        if self._is_whole_job and not self._failure:
            for selection in self._selections:
                if selection.is_truncating and selection.is_incremental:
                    yield self._amend_checkpoint(selection.resource.name, owes_refresh=False)
        yield from self._ends.values()
        for problem in owed_refreshes(self._checkpointed_states).values():
            AIRBYTE_LOG.warn(problem.message)

    def outcome(self) -> SyncOutcome:
        """After `events`: tell how each account stands in each stream."""
        return SyncOutcome(
            statuses=with_owed_refreshes(self._engine.statuses(), owed_refreshes(self._checkpointed_states)),
            dropped=set(self._dropped_accounts()),
            failure=self._failure,
            has_read=self._engine.has_read,
            now=self._engine.connection.now,
            synced_at=self._engine.connection.synced_at,
        )

    def closing_events(self) -> Iterator[Checkpoint]:
        """Yield what has to follow all other events, sync_status's too. Raise if Google refuses every account."""
        if self._failure:
            # After a failure, the platform shows a stream as complete only if its last state comes after its end.
            for name, checkpoint in self._checkpoints.items():
                if not self._ends[name].error:
                    yield checkpoint
        if self._refusal:
            raise self._refusal

    def shared(self) -> SharedState:
        """Give the shared state as this sync has left it so far."""
        return self._engine.connection.shared()

    @property
    def _stream_errors(self) -> dict[str, Exception]:
        return {name: end.error for name, end in self._ends.items() if end.error}

    @property
    def _failure(self) -> Exception | None:
        """Give the error that the sync fails with: the first stream's, or else the refusal of every account."""
        return next(iter(self._stream_errors.values()), self._refusal)

    @property
    def _checkpointed_states(self) -> dict[str, dict[str, Any]]:
        return {name: checkpoint.state for name, checkpoint in self._checkpoints.items() if checkpoint.state}

    def _dropped_accounts(self) -> Iterator[StatusKey]:
        """List this shard's accounts that a stream has state for and no longer reads, unless a look-up has failed."""
        connection = self._engine.connection
        for selection in self._selections:
            resource = selection.resource
            if connection.directory.errors_of(resource):
                continue
            still_read = {account.id for account in connection.accounts_of(resource)}
            for account_id in self._accounts_before[resource.name] - still_read:
                if connection.config.shard.holds(account_id):
                    yield account_id, resource.name

    def _run_engine(self) -> Iterator[Event]:
        """Yield the engine's events, keeping back the streams' ends."""
        for event in self._engine.run():
            if isinstance(event, StreamEnded):
                self._ends[event.stream] = event
                continue
            if isinstance(event, Checkpoint):
                self._checkpoints[event.stream] = event
            yield event

    def _rate_limits(self) -> Iterator[RateLimited]:
        for selection in self._selections:
            if until := self._engine.throttled_until(selection.resource):
                yield RateLimited(selection.resource.name, until)

    def _checkpoints_of_spending(self) -> Iterator[Checkpoint]:
        """Checkpoint the smallest states again, until enough of them hold the sync's whole spending."""
        spent = self.shared().spent
        states = self._checkpointed_states
        outdated = [name for name, state in states.items() if state.get("spent", []) != spent]
        outdated.sort(key=lambda name: sum(len(ledger) for ledger in states[name]["ledgers"].values()))
        up_to_date = len(states) - len(outdated)
        for name in outdated[: max(0, _COPIES_OF_SPENDING - up_to_date)]:
            yield self._amend_checkpoint(name, spent=spent)

    def _warn_of_accounts_behind(self) -> None:
        """Log each fault that keeps accounts behind, unless a stream's failure already tells of it."""
        errors = self._stream_errors
        error_text = "\n".join(str(error) for error in errors.values())
        for problem in shared_problems_of(self._engine.statuses(), self._engine.connection, errors.keys(), error_text):
            AIRBYTE_LOG.warn(str(problem))

    def _amend_checkpoint(self, name: str, **fields: Any) -> Checkpoint:
        """Repeat a stream's last checkpoint, with some fields changed."""
        state = self._checkpoints[name].state or {}
        self._checkpoints[name] = Checkpoint(name, state | fields)
        return self._checkpoints[name]
