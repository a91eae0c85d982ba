"""Read a group's streams one after another, as the CDK does, and carry from each to the next what they share."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING

from source_google_ads.airbyte.log import AIRBYTE_LOG
from source_google_ads.airbyte.refreshes import marked_as_owed, owed_refreshes, with_owed_refreshes
from source_google_ads.airbyte.shared_copies import copies_in, join_copies, shared_state_in
from source_google_ads.airbyte.sync import AirbyteSync, SyncOutcome
from source_google_ads.engine.events import Checkpoint, Event, Selection
from source_google_ads.engine.shared_state import SharedState
from source_google_ads.engine.sync import Sync
from source_google_ads.state.saved import ENVELOPE_BYTES
from source_google_ads.streams.options import ReadOptions
from source_google_ads.streams.resource import ResourceStream

if TYPE_CHECKING:
    from source_google_ads.streams.group import StreamGroup


class OneByOne:
    """Runs the engine once for each stream. The daily budget holds for all, but an earlier stream has first call."""

    def __init__(self, group: "StreamGroup") -> None:
        self._group = group
        # How the last read of each stream went.
        self.outcomes: dict[str, SyncOutcome] = {}
        # As the last read left it. No saved state has it if that was a full refresh.
        self._latest_shared = SharedState()

    def read(self, stream: ResourceStream, options: ReadOptions) -> Iterator[Event]:
        """Read one stream, with the accounts, the budget and the room for state that the others have left it."""
        if options.is_incremental_refresh:
            yield Checkpoint(stream.name, marked_as_owed(stream.state))
        yield from self._run_engine(stream.selection(options), is_whole_job=not options.is_part_of_job)

    def _run_engine(self, selection: Selection, is_whole_job: bool) -> Iterator[Event]:
        """Run the engine over one stream, and keep what the next stream and sync_status need. Raise if it fails."""
        name = selection.resource.name
        other_states = [state for stream, state in self._group.states.items() if stream != name]
        taken_bytes = sum(len(json.dumps(state)) + ENVELOPE_BYTES for state in other_states)
        sync = AirbyteSync(
            self._group.config,
            [selection],
            rules=self._group.streams,
            saved=self._group.states,
            shared=self._shared_for([selection]),
            state_limit=max(1, self._group.config.state_limit - taken_bytes),
            is_whole_job=is_whole_job,
        )
        try:
            yield from sync.events()
        finally:
            self._latest_shared = sync.shared()
        outcome = sync.outcome()
        self.outcomes[name] = outcome
        if outcome.failure:
            raise outcome.failure

    def _shared_for(self, selections: list[Selection]) -> SharedState:
        """Join the shared state in all the saved states with what the last stream that was read has left."""
        shared = join_copies([*copies_in(self._group.states, selections), self._latest_shared])
        # The scheduler learns the schedule from this time, and another stream's poll of a moment ago would mislead it.
        names = {selection.resource.name for selection in selections}
        selected_states = {name: state for name, state in self._group.states.items() if name in names}
        shared.last_poll = shared_state_in(selected_states, selections).last_poll
        return shared

    def outcome_so_far(self) -> SyncOutcome:
        """Join the outcomes of the streams that were read with the saved statuses of the others."""
        unread = self._unread_streams_with_state()
        shared = self._shared_for(unread)
        # This engine is never run. It only decodes the states, and asks Google nothing.
        engine = Sync(self._group.config, unread, AIRBYTE_LOG, self._group.states, shared)
        statuses = []
        if shared.directory:  # without the saved accounts, every account would seem to have left
            engine.connection.directory.recall([selection.resource for selection in unread])
            statuses = engine.statuses()
        dropped = set()
        for outcome in self.outcomes.values():
            statuses += outcome.statuses
            dropped |= outcome.dropped
        failures = [outcome.failure for outcome in self.outcomes.values() if outcome.failure]
        return SyncOutcome(
            statuses=with_owed_refreshes(statuses, owed_refreshes(self._group.states)),
            dropped=dropped,
            failure=failures[0] if failures else None,
            has_read=any(outcome.has_read for outcome in self.outcomes.values()),
            now=engine.connection.now,
            synced_at=engine.connection.synced_at,
        )

    def _unread_streams_with_state(self) -> list[Selection]:
        return [
            Selection(stream.resource)
            for name, stream in self._group.streams.items()
            if name not in self.outcomes and "version" in stream.state
        ]
