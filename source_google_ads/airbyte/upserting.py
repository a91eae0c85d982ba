"""The engine's output for Airbyte: batches of rows to upsert, each after a write-ahead checkpoint.

Airbyte saves state separately from rows, one stream at a time, and limits its size. So a checkpoint lists a batch's
rows as unconfirmed before they are sent, and a crash in between makes the next sync send them again.
"""

import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import msgspec
from msgspec.structs import astuple

from source_google_ads.airbyte.listed_statuses import room_for_listing
from source_google_ads.airbyte.pending_rows import PendingRows
from source_google_ads.airbyte.state_limit import (
    StateTooLarge,
    filling_up,
    require_keys,
    share_of,
    size_warnings,
    too_large,
)
from source_google_ads.airbyte.store_owner import open_store
from source_google_ads.catalog.records.packing import pack
from source_google_ads.catalog.resources import SYNC_STATUS
from source_google_ads.catalog.resources.resource import Resource
from source_google_ads.common.problems import ConfigError, some_of
from source_google_ads.common.schedule import DAY, HOUR, MINUTE
from source_google_ads.engine.connection_state import ConnectionState
from source_google_ads.engine.events import Checkpoint, Event, Selection, UpsertedRows
from source_google_ads.engine.output import Output
from source_google_ads.engine.scheduling.scheduler import Spending
from source_google_ads.engine.shared_state import SharedState, merged, shared_part_of
from source_google_ads.engine.status.statuses import has_left
from source_google_ads.readers.contract import Delivery, StreamContext
from source_google_ads.readers.daily.windows import REOPENED_DAYS
from source_google_ads.state.ledgers.blob_store import BlobStore, StoreError
from source_google_ads.state.ledgers.size_limit import StateSizeLimit
from source_google_ads.state.positions import Cursor, Position
from source_google_ads.state.saved import StreamState

_CHECKPOINT_SECONDS = 5 * MINUTE
# For sizing batches, a write to the ledger store counts as a checkpoint of this many bytes.
_STORE_WRITE_BYTES = 200_000


def shared_state_in(saved: Mapping[str, Mapping[str, Any]], selections: Sequence[Selection]) -> SharedState:
    """Merge the parts of the shared state that are saved in each stream's state. A full refresh ignores them."""
    selected = {each.resource.name: each.is_incremental for each in selections}
    parts = {}
    for name, state in saved.items() if any(selected.values()) else ():
        if selected.get(name):
            parts[name] = shared_part_of(StreamState(name, state, Cursor))
        elif name not in selected and name != SYNC_STATUS:
            with suppress(ConfigError):  # a deselected stream's operations still count
                parts[name] = shared_part_of(StreamState(name, state, Cursor))
    # Each stream has a copy of all spending, so that a refresh, which drops its state, loses none. Versions 1 and 2
    # kept a part of it in each.
    earlier = merged(part for name, part in parts.items() if saved[name].get("version") in (1, 2))
    copies, whole = [earlier, *parts.values()], merged(parts.values())
    for copy in copies:
        if copy.synced_at != whole.synced_at:
            _forget_future_spending(copy)
    whole.spent, whole.retried = _fullest(each.spent for each in copies), _fullest(each.retried for each in copies)
    return whole


def _forget_future_spending(outdated: SharedState) -> None:
    """A later sync has moved what was spent under a wrong clock to its own hour, so it must not count again."""
    latest = time.time() + MINUTE
    outdated.spent = [(moment, count) for moment, count in outdated.spent if moment <= latest]
    outdated.retried = [(moment, count) for moment, count in outdated.retried if moment <= latest]


def _fullest(copies: Iterable[Spending]) -> list[tuple[int, int]]:
    """Take each hour's spending from the copy that has most of it.

    >>> _fullest([[(10, 1), (20, 2), (4000, 1)], [(10, 1), (4100, 5)]])
    [(20, 3), (4100, 5)]
    """
    fullest: dict[int, tuple[int, int]] = {}
    for spending in copies:
        counts: Counter[int] = Counter()
        for moment, count in sorted(spending):
            counts[hour := moment // HOUR] += count
            fullest[hour] = max(fullest.get(hour, (0, 0)), (counts[hour], moment))
    return sorted((moment, count) for count, moment in fullest.values())


class UpsertingOutput(Output):
    """The output for Airbyte, which never checkpoints a cursor before its rows and keeps state within its limit."""

    replaces_days = False

    def __init__(self, connection: ConnectionState, warn: Callable[[str], None]) -> None:
        super().__init__(connection, warn)
        self._config = config = connection.config
        shares = {}
        for name, resource in connection.incremental.items():
            state = connection.streams[name]
            shares[name] = share_of(resource, state, None if state.is_new else state.overhead(), connection.now)
        self._size_limit = StateSizeLimit(config.state_limit, config.uses_revisions, shares)
        self._store = config.ledger_store and BlobStore(config.ledger_store, config.max_retries)
        self._opened: list[StreamContext[Any]] = []
        # The streams whose ledgers were shrunk since their last checkpoint.
        self._shrunk: set[str] = set()
        # The stream whose state holds the account directory: the first one to checkpoint.
        self._directory_stream: str | None = None
        self._pending, self._checkpointed_at = PendingRows(), time.time()

    def open(self, stream: StreamContext[Any]) -> None:
        require_keys(stream.resource, stream.state, self._config)
        if self._store:
            stream.state.ledgers = open_store(self._store, stream)
        self._opened.append(stream)

    @contextmanager
    def sending(self, stream: StreamContext[Any], account_ids: Collection[str]) -> Iterator[None]:
        def set_in_flight(in_flight: bool) -> None:
            for account_id in account_ids:
                stream.state.position(account_id).sent.in_flight = in_flight

        self._pending, self._checkpointed_at = PendingRows(), time.time()
        if stream.is_incremental:
            self._forget_departed(stream.resource)
        if account_ids and stream.is_incremental:
            self._fit_size_limit(stream.resource.name)  # if already too large, fail before any request
        set_in_flight(True)
        try:
            yield
        except StateTooLarge:
            set_in_flight(False)  # the batch that did not fit was never sent
            raise
        set_in_flight(False)

    def send(self, stream: StreamContext[Any], account_id: str, delivery: Delivery) -> Iterator[Event]:
        self._pending.add(delivery.chunks)
        if delivery.once_sent:
            self._pending.once_sent(delivery.once_sent)
        ledgers, share = stream.state.ledgers, self._size_limit.streams.get(stream.resource.name)
        size = _STORE_WRITE_BYTES if ledgers.keeps_all_days else share.size if share else 0
        if self._pending.is_full(size) or ledgers.is_full:
            yield from self._send_batch(stream)

    def once_sent(self, stream: StreamContext[Any], note: Callable[[], None]) -> None:
        self._pending.once_sent(note)

    def between_reads(self, stream: StreamContext[Any], is_last: bool = False) -> Iterator[Event]:
        if is_last:
            yield from self._send_batch(stream)
        elif abs(time.time() - self._checkpointed_at) >= _CHECKPOINT_SECONDS:
            yield from self._send_batch(stream)
            yield from self._checkpoints(stream.resource.name)

    def end(self, name: str, failure: Exception | None) -> list[Checkpoint]:
        if name not in self._connection.incremental:
            return [] if failure else [Checkpoint(name, None)]
        # Checkpoint even after a failure, to save progress, unless the ledger store failed and so lags the state.
        return [] if isinstance(failure, StoreError) else self._checkpoints(name)

    def warnings(self) -> Iterator[str]:
        for stream in self._opened:
            yield from size_warnings(stream.resource, stream.state, self._config)
        yield from filling_up(self._size_limit, self._config)

    def _send_batch(self, stream: StreamContext[Any]) -> Iterator[Event]:
        """Checkpoint, then send the batch. The checkpoint confirms the last batch and lists this as unconfirmed."""
        yield from self._checkpoints(stream.resource.name) if self._pending else ()
        stream.state.ledgers.save()
        yield from (UpsertedRows(stream.resource.name, chunk) for chunk in self._pending.send())
        stream.state.ledgers.confirm()

    def _checkpoints(self, name: str) -> list[Checkpoint]:
        """Checkpoint a stream, and any other streams whose state was shrunk so that this one fits."""
        self._checkpointed_at, streams = time.time(), self._connection.streams
        if name not in self._connection.incremental:
            return []
        self._fit_size_limit(name)
        names, self._shrunk = self._size_limit.to_save(name, self._shrunk), set()
        return [Checkpoint(each, msgspec.to_builtins(streams[each].saved)) for each in names]

    def _fit_size_limit(self, name: str) -> None:
        """Fit a stream's state within the size limit, shrinking other streams' if necessary, or raise."""
        streams, shares = self._connection.streams, self._size_limit.streams
        streams[name].ledgers.save()
        pending = {name}
        while pending:
            for each in pending:
                self._copy_shared_state_into(each)
                shares[each].overhead = streams[each].overhead() + self._room_for_statuses(each)
            shrunk = self._size_limit.fit(name)
            pending, self._shrunk = shrunk - self._shrunk, self._shrunk | shrunk
        if self._size_limit.excess(name) > 0:
            streams[name].in_state.roll_back()
            raise too_large(self._connection.incremental[name], self._config)

    def _room_for_statuses(self, name: str) -> int:
        """Count the state of sync_status with that of one stream, so that the limit holds for all state."""
        if name != self._directory_stream:
            return 0
        return room_for_listing(len(self._connection.directory.errors), len(self._connection.streams))

    def _copy_shared_state_into(self, name: str) -> None:
        saved, shared = self._connection.streams[name].saved, self._connection.shared()
        saved.synced_at, saved.api_versions = shared.synced_at, shared.api_versions
        saved.saving_since, saved.access_limit = shared.saving_since, shared.access_limit
        saved.spent, saved.retried = shared.spent, shared.retried
        saved.pauses, saved.explained = pack(shared.pauses), shared.explained.get(name)
        self._directory_stream = self._directory_stream or name
        saved.directory = pack(shared.directory) if name == self._directory_stream else b""
        saved.outages = {name: count} if (count := self._connection.policy.outages(name)) else {}
        saved.outages |= shared.outages if name == self._directory_stream else {}

    def _forget_departed(self, resource: Resource) -> None:
        """Drop the state of accounts no longer read, once their days cannot change or the state is too large."""
        connection = self._connection
        state, directory, now = connection.streams[resource.name], connection.directory, connection.now
        departed = state.positions.keys() - {account.id for account in connection.accounts_of(resource)}
        if elsewhere := sorted(each for each in departed if not self._config.shard.holds(each)):
            self._warn(
                f"{resource.name} was synced with accounts that are now another shard's ({some_of(elsewhere, 3)}), so "
                "the shards' tables count them twice. Refresh it once, removing its records."
            )
        for account_id in () if directory.errors_of(resource) else departed:
            cursor, schedule, health, sent = astuple(state.positions[account_id])
            schedule.tried_at = schedule.tried_at or now
            remains = type(cursor)(cursor.polled_at, cursor.through)
            if now - schedule.tried_at > REOPENED_DAYS * DAY or self._size_limit.excess(resource.name) > 0:
                if sent.ledger_version or cursor != remains or account_id in state.saved.ledgers:
                    state.ledgers.drop(account_id)
                position = state.positions.pop(account_id)
                if has_left(resource, directory, account_id, position):  # sync_status has to go on saying so
                    state.positions[account_id] = Position(remains, schedule, health)
