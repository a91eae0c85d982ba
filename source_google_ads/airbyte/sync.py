"""One `read`, which is one attempt of an Airbyte job. docs/airbyte.md lists the platform's rules that shape it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import msgspec

from source_google_ads.airbyte.listed_statuses import listed_in, state_listing
from source_google_ads.airbyte.log import AIRBYTE_LOG
from source_google_ads.airbyte.upserting import UpsertingOutput, shared_state_in
from source_google_ads.catalog.resources import SYNC_STATUS
from source_google_ads.common.problems import SourceError
from source_google_ads.config import Config
from source_google_ads.engine.events import Checkpoint, Event, RateLimited, Selection, StreamEnded, UpsertedRows
from source_google_ads.engine.status.behind import shared_problems_of
from source_google_ads.engine.status.statuses import AccountStatus, StatusRows
from source_google_ads.engine.sync import Sync
from source_google_ads.state.positions import Cause, Problem
from source_google_ads.state.saved import VERSION, SavedState


def marked_as_owed(state: Mapping[str, Any]) -> dict[str, Any]:
    """Note in a stream's state that a refresh has begun."""
    blank = msgspec.to_builtins(SavedState(VERSION, b"", {}))
    return {**(state if "version" in state else blank), "owes_refresh": True}


class AirbyteSync:
    """Runs the engine, and ends the streams in the way that makes the platform do the right thing next."""

    def __init__(
        self,
        config: Config,
        selections: Sequence[Selection],
        saved: Mapping[str, Mapping[str, Any]],
        failed: Sequence[StreamEnded] = (),
    ) -> None:
        """`failed` has the catalog's streams that cannot be read at all."""
        self._sync = Sync(config, selections, AIRBYTE_LOG, saved, shared_state_in(saved, selections), UpsertingOutput)
        self._listed = listed_in(saved.get(SYNC_STATUS, {}))
        self._resources = [each.resource for each in selections]
        self._truncating = [each.resource.name for each in selections if each.is_truncating and each.is_incremental]
        self._ends = {each.stream: each for each in failed}
        # Each stream's last checkpoint in this attempt. Unlike the engine's state, it is never ahead of the rows.
        self._checkpoints: dict[str, Checkpoint] = {}

    def events(self, status_columns: Collection[str] | None = None) -> Iterator[Event]:
        """Yield every stream's events, with sync_status last. Raise if the sync as a whole failed."""
        yield from self._run()
        yield from self._unsaved_spending()
        refusal = None
        try:
            self._sync.finish()
        except SourceError as error:
            refusal = error
        failed = {name: each.error for name, each in self._ends.items() if each.error}
        errors = "\n".join(map(str, failed.values()))
        for shared_problem in (
            () if refusal else shared_problems_of(self._sync.statuses(), self._sync.connection, failed, errors)
        ):
            AIRBYTE_LOG.warn(str(shared_problem))
        failure = next(iter(failed.values()), refusal)
        # Only an exit with 0 replaces a table, so a refresh is still owed if any other stream has failed.
        for name in () if failure else self._truncating:
            yield self._amended(name, owes_refresh=False)
        yield from self._ends.values()
        yield from self._status_stream(status_columns, failure)
        if failure:
            # After a failure, the platform shows a stream as complete only if its last state comes after its end.
            yield from (each for name, each in self._checkpoints.items() if not self._ends[name].error)
        if refusal:
            raise refusal

    def _run(self) -> Iterator[Event]:
        """Run the engine, keeping back the streams' ends."""
        for event in self._sync.run():
            if isinstance(event, StreamEnded):
                self._ends[event.stream] = event
                continue
            if isinstance(event, Checkpoint):
                self._checkpoints[event.stream] = event
            yield event
        for resource in self._resources:
            if until := self._sync.throttled_until(resource):
                yield RateLimited(resource.name, until)

    def _unsaved_spending(self) -> Iterator[Checkpoint]:
        """Leave the sync's whole spending in 2 streams' states, so that it outlives a refresh of either."""
        spent = self._sync.connection.shared().spent
        states = {name: each.state for name, each in self._checkpoints.items() if each.state}
        lacking = [name for name, state in states.items() if state.get("spent", []) != spent]
        lacking.sort(key=lambda name: sum(map(len, states[name]["ledgers"].values())))
        for name in lacking[: max(0, 2 - (len(states) - len(lacking)))]:
            yield self._amended(name, spent=spent)

    def _amended(self, name: str, **fields: Any) -> Checkpoint:
        self._checkpoints[name] = Checkpoint(name, {**(self._checkpoints[name].state or {}), **fields})
        return self._checkpoints[name]

    def _status_stream(self, columns: Collection[str] | None, failure: Exception | None) -> Iterator[Event]:
        states = {name: each.state or {} for name, each in self._checkpoints.items()}
        owed = {name: _owed_refresh(name) for name, state in states.items() if state.get("owes_refresh")}
        for problem in owed.values():
            AIRBYTE_LOG.warn(problem.message)
        statuses = [each._replace(problem=each.problem or owed.get(each.stream)) for each in self._sync.statuses()]
        if failure and _is_retried(failure) and not self._sync.has_read:
            # The platform takes any record for progress, and would retry 20 times at once instead of 5 with back-off.
            yield StreamEnded(SYNC_STATUS, failure)
            return
        connection = self._sync.connection
        rows = StatusRows(connection.now, connection.synced_at, self._listed, columns)
        cleared = sorted(self._listed.keys() - {status.key for status in statuses})
        for chunk in chain(rows.chunks(statuses), rows.deletions(cleared)):
            yield UpsertedRows(SYNC_STATUS, chunk)
        listed = {status.key: rows.due_at(status) for status in statuses if _is_undated(status)}
        ending: list[Event] = [
            Checkpoint(SYNC_STATUS, state_listing(listed) if listed else None),
            StreamEnded(SYNC_STATUS),
        ]
        yield from reversed(ending) if failure else ending


def _is_undated(status: AccountStatus) -> bool:
    return not (status.position.schedule.due_at or status.position.cursor.polled_at)


def _is_retried(error: Exception) -> bool:
    return not isinstance(error, SourceError) or error.is_transient


def _owed_refresh(name: str) -> Problem:
    return Problem(
        Cause.NOT_ASKED,
        f"A refresh of {name} is owed: the last one did not end, so its table may still hold rows that Google has "
        "dropped. Refresh it again, removing its records.",
    )
