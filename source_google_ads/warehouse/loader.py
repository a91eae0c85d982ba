"""Take a sync's events into a warehouse, committing only where every day is whole."""

import time
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import pyarrow as pa

from source_google_ads.config import Config
from source_google_ads.engine.events import Checkpoint, Event, Rows, Selection, StreamEnded
from source_google_ads.engine.sync import Sync
from source_google_ads.problems import SourceError
from source_google_ads.records.spool import Chunk
from source_google_ads.resources import SYNC_STATUS
from source_google_ads.resources.resource import Kind, Resource
from source_google_ads.warehouse.database import WarehouseError
from source_google_ads.warehouse.handover import State, with_quota_of
from source_google_ads.warehouse.staging import Stage
from source_google_ads.warehouse.store import Warehouse
from source_google_ads.warehouse.tables import Table

# Rows are staged in pieces of this much JSON, which bounds memory, and committed after so much, or so long.
_PIECE_BYTES = 16_000_000
_COMMIT_BYTES = 64_000_000
_COMMIT_SECONDS = 1.0


def engine_for(config: Config, resources: Sequence[Resource], saved: Mapping[str, State]) -> Sync:
    selections = [Selection(resource, resource.kind is not Kind.AS_WRITTEN) for resource in resources]
    return Sync(replace(config, replaces_days=True), selections, saved)


class Loader:
    """Runs a sync into a warehouse. The engine never checkpoints inside a day, so commits happen at checkpoints."""

    def __init__(
        self, warehouse: Warehouse, sync: Sync, resources: Collection[Resource], is_whole: bool = True
    ) -> None:
        """Unless `is_whole`, the config has further streams, whose rows in sync_status must stay."""
        self.loaded: Counter[str] = Counter()
        self.failures: list[Exception] = []
        self._warehouse, self._sync = warehouse, sync
        columns = sync.columns()
        tables = [Table.of(each, columns[each.name]) for each in resources if each.name in columns]
        self._tables = {table.name: table for table in (*tables, Table.of_statuses(is_replaced=is_whole))}
        self._chunks: dict[str, list[Chunk]] = {}
        self._stages: dict[str, Stage] = {}
        self._states: dict[str, State] = {}
        # The tables that are replaced only if their stream ends well.
        self._undecided = {name for name, table in self._tables.items() if table.is_replaced}
        # The streams whose further events are ignored, and of those the ones that the engine thinks are well.
        self._broken: set[str] = set()
        self._unstored: dict[str, str] = {}
        self._is_at_checkpoint = True
        self._unstaged_bytes = self._uncommitted_bytes = 0
        self._commit_at = time.monotonic() + _COMMIT_SECONDS

    def run(self) -> None:
        """What was read is kept even if the engine then fails; `failures` says why it did."""
        self._warehouse.provide(list(self._tables.values()))
        try:
            for event in self._sync.run():
                self._take(event)
        except WarehouseError:
            raise
        except SourceError as error:
            self.failures.append(error)
        if self._is_at_checkpoint:
            self._commit()

    def _take(self, event: Event) -> None:
        if event.stream in self._broken:
            if isinstance(event, Checkpoint) and event.state:
                self._keep_quota(event.stream, event.state)
            return
        match event:
            case Rows(stream, chunk):
                self._is_at_checkpoint &= stream in self._undecided
                self._chunks.setdefault(stream, []).append(chunk)
                self._unstaged_bytes += len(chunk.lines)
                self._uncommitted_bytes += len(chunk.lines)
                if self._unstaged_bytes >= _PIECE_BYTES:
                    self._stage()
            case Checkpoint(stream, state):
                self._is_at_checkpoint = True
                if state is not None:
                    self._states[stream] = state
                if self._uncommitted_bytes >= _COMMIT_BYTES or time.monotonic() >= self._commit_at:
                    self._commit()
            case StreamEnded(stream, error):
                self.failures += [error] if error else []
                if stream in self._undecided and error:
                    self._discard(stream)
                elif stream in self._undecided:
                    self._undecided.remove(stream)
                    self._chunks.setdefault(stream, [])  # no rows replace the table too

    def _stage(self) -> None:
        # sync_status comes last, and so is staged last.
        chunks, self._chunks, self._unstaged_bytes = self._chunks, {}, 0
        for stream, table in ((stream, self._tables[stream]) for stream in chunks):
            try:
                rows = table.rows_of(chunks[stream])
            except pa.ArrowInvalid as error:
                said = f"{stream} has stopped, since Google sent a value that does not fit its column: {error}"
                self.failures.append(SourceError(said))
                self._unstored[stream] = said
                self._discard(stream)
                continue
            if stream == SYNC_STATUS:
                rows = _with_failures(rows, self._unstored)
            if stream not in self._stages:
                self._stages[stream] = Stage(self._warehouse.database, table, self._warehouse.shard)
            self._stages[stream].add(rows)

    def _discard(self, stream: str) -> None:
        self._broken.add(stream)
        self._chunks.pop(stream, None)
        if state := self._states.get(stream):
            self._keep_quota(stream, state)
        if stage := self._stages.pop(stream, None):
            stage.drop()

    def _keep_quota(self, stream: str, state: State) -> None:
        """A stream whose rows cannot be stored stays where it was, but what it spent is spent."""
        self._states[stream] = with_quota_of(state, self._warehouse.states().get(stream))

    def _commit(self) -> None:
        started = time.monotonic()
        self._stage()
        stages = [self._stages.pop(name) for name in list(self._stages) if name not in self._undecided]
        if stages or self._states:
            self._warehouse.commit(stages, self._states)
        self.loaded.update({stage.table.name: stage.rows for stage in stages})
        self._states, self._uncommitted_bytes, now = {}, 0, time.monotonic()
        # Where commits are slow they come seldom, so that they take a fifth of the time at most.
        self._commit_at = now + max(_COMMIT_SECONDS, 4 * (now - started))


def _with_failures(statuses: pa.Table, failures: Mapping[str, str]) -> pa.Table:
    """Take back the engine's `ok` for the streams whose rows could not be stored."""
    if not failures:
        return statuses
    unknown = {"status": "refused", "last_success_at": None, "synced_through": None}
    rows = [
        row | unknown | {"message": failures[row["stream"]]} if row["stream"] in failures else row
        for row in statuses.to_pylist()
    ]
    return pa.Table.from_pylist(rows, statuses.schema)
