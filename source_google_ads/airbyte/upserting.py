"""The engine's output for Airbyte: batches of rows to upsert, each after a write-ahead checkpoint.

Airbyte saves state separately from rows, one stream at a time, and limits its size. So a checkpoint lists a batch's
rows as unconfirmed before they are sent, and a crash in between makes the next sync send them again.
"""

import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from source_google_ads.airbyte.pending_rows import PendingRows
from source_google_ads.airbyte.state_limit import LedgerRules, StateTooLarge, nearly_full_warning, share_of
from source_google_ads.airbyte.store_owner import open_store
from source_google_ads.airbyte.undated_statuses import room_for_due_times
from source_google_ads.catalog.resources.resource import Resource
from source_google_ads.common.problems import ConfigError, some_of
from source_google_ads.common.schedule import DAY, MINUTE
from source_google_ads.engine.connection_state import ConnectionState
from source_google_ads.engine.events import Checkpoint, Event, UpsertedRows
from source_google_ads.engine.output import Output
from source_google_ads.engine.shared_state import write_shared_copy
from source_google_ads.engine.status.statuses import has_left
from source_google_ads.readers.contract import Delivery, StreamContext
from source_google_ads.readers.daily.windows import REOPENED_DAYS
from source_google_ads.state.ledgers.blob_store import BlobStore, StoreError
from source_google_ads.state.ledgers.size_limit import LedgerKind, StateSizeLimit
from source_google_ads.state.positions import Position
from source_google_ads.state.saved import StreamState

_CHECKPOINT_SECONDS = 5 * MINUTE
# For sizing batches, a write to the ledger store counts as a checkpoint of this many bytes.
_STORE_WRITE_BYTES = 200_000


class UpsertingOutput(Output):
    """The output for Airbyte, which never checkpoints a cursor before its rows and keeps state within its limit."""

    replaces_days = False

    def __init__(
        self,
        connection: ConnectionState,
        warn: Callable[[str], None],
        rules: Mapping[str, LedgerRules],
        state_limit: int,
    ) -> None:
        """`rules` has those of every stream, by name. `state_limit` is the bytes that their states may take in all."""
        super().__init__(connection, warn)
        config = connection.config
        self._config = config
        self._rules = rules
        shares = {
            name: share_of(rules[name], connection.streams[name], connection.now) for name in connection.incremental
        }
        self._size_limit = StateSizeLimit(state_limit, config.uses_revisions, shares)
        self._store = BlobStore(config.ledger_store, config.max_retries) if config.ledger_store else None
        self._opened: list[StreamState[Any]] = []
        # The streams whose ledgers were shrunk since their last checkpoint.
        self._shrunk: set[str] = set()
        # The stream whose state holds the account directory: the first one to checkpoint.
        self._directory_stream: str | None = None
        # By stream, since a report and its history send side by side.
        self._pending: dict[str, PendingRows] = {}
        self._checkpointed_at: dict[str, float] = {}

    def open(self, stream: StreamContext[Any]) -> None:
        name = stream.resource.name
        if stream.state.saved.store_token and not self._store:
            raise ConfigError(
                f"The ledgers of {name} are in a ledger store, but ledger_store is not set. Set it again. Or else "
                f"clear the state and data of {name}, to read it again from its start."
            )
        self._rules[name].require_keys(stream.state)
        if stream.resource.is_report_history and not (
            stream.resource.history_of in self._size_limit.streams and stream.base_state
        ):
            # With no ledger of its report's to stand in for its own, only its keys show which rows need zeros.
            self._size_limit.streams[name].kind = LedgerKind.FILTERED_KEYS
        if self._store:
            stream.state.ledgers = open_store(self._store, stream)
        self._opened.append(stream.state)

    @contextmanager
    def sending(self, stream: StreamContext[Any], account_ids: Collection[str]) -> Iterator[None]:
        """Mark the accounts as in flight in every checkpoint, until their reads have ended with all rows sent."""

        def mark(in_flight: bool) -> None:
            for account_id in account_ids:
                stream.state.position(account_id).sent.in_flight = in_flight

        self._pending[stream.resource.name] = PendingRows()
        self._checkpointed_at[stream.resource.name] = time.time()
        if stream.is_incremental:
            self._forget_departed_accounts(stream.resource)
            if account_ids:
                self._fit_size_limit(stream.resource.name)  # if already too large, fail before any request
        mark(in_flight=True)
        try:
            yield
        except StateTooLarge:
            mark(in_flight=False)  # the batch that did not fit was never sent
            raise
        mark(in_flight=False)

    def send(self, stream: StreamContext[Any], account_id: str, delivery: Delivery) -> Iterator[Event]:
        pending = self._pending[stream.resource.name]
        pending.add(delivery.chunks)
        if delivery.once_sent:
            pending.once_sent(delivery.once_sent)
        if pending.is_full(self._checkpoint_bytes(stream)) or stream.state.ledgers.is_full:
            yield from self._send_batch(stream)

    def once_sent(self, stream: StreamContext[Any], callback: Callable[[], None]) -> None:
        self._pending[stream.resource.name].once_sent(callback)

    def between_reads(self, stream: StreamContext[Any], is_last: bool = False) -> Iterator[Event]:
        if is_last:
            yield from self._send_batch(stream)
        elif abs(time.time() - self._checkpointed_at[stream.resource.name]) >= _CHECKPOINT_SECONDS:
            yield from self._send_batch(stream)
            yield from self._checkpoints(stream.resource.name)

    def end(self, name: str, failure: Exception | None) -> list[Checkpoint]:
        if name not in self._connection.incremental:
            return [] if failure else [Checkpoint(name, None)]
        # Checkpoint even after a failure, to save progress, unless the ledger store failed and so lags the state.
        return [] if isinstance(failure, StoreError) else self._checkpoints(name)

    def warnings(self) -> Iterator[str]:
        for state in self._opened:
            yield from self._rules[state.stream].size_warnings(state)
        if warning := nearly_full_warning(self._size_limit, self._config):
            yield warning

    def _checkpoint_bytes(self, stream: StreamContext[Any]) -> int:
        """Give what a checkpoint of the stream costs. A full refresh has none."""
        if stream.state.ledgers.keeps_all_days:
            return _STORE_WRITE_BYTES
        share = self._size_limit.streams.get(stream.resource.name)
        return share.size if share else 0

    def _send_batch(self, stream: StreamContext[Any]) -> Iterator[Event]:
        """Checkpoint, then send the batch. The checkpoint confirms the last batch and lists this as unconfirmed."""
        pending = self._pending[stream.resource.name]
        if pending.has_rows:
            yield from self._checkpoints(stream.resource.name)
        stream.state.ledgers.save()
        for chunk in pending.send():
            yield UpsertedRows(stream.resource.name, chunk)
        stream.state.ledgers.confirm()

    def _checkpoints(self, name: str) -> list[Checkpoint]:
        """Checkpoint a stream, and any other streams whose state was shrunk so that this one fits."""
        self._checkpointed_at[name] = time.time()
        if name not in self._connection.incremental:
            return []
        self._fit_size_limit(name)
        to_save = self._size_limit.to_save(name, self._shrunk)
        self._shrunk = set()
        return [Checkpoint(stream, self._connection.streams[stream].as_json()) for stream in to_save]

    def _fit_size_limit(self, name: str) -> None:
        """Fit a stream's state within the size limit, shrinking other streams' if necessary, or raise."""
        state = self._connection.streams[name]
        state.ledgers.save()
        # A stream that is shrunk gets checkpointed too. Its state is then brought up to date, and may grow by that.
        to_update = {name}
        while to_update:
            for stream in to_update:
                self._update_saved_form(stream)
            shrunk = self._size_limit.fit(name)
            to_update = shrunk - self._shrunk
            self._shrunk |= shrunk
        if self._size_limit.excess(name) > 0:
            state.in_state.roll_back()
            raise StateTooLarge.of(name, self._config, self._rules[name].too_large_advice())

    def _update_saved_form(self, name: str) -> None:
        """Bring all of a stream's saved form but its ledgers up to date, and tell the size limit what that takes."""
        connection = self._connection
        state = connection.streams[name]
        outages = connection.policy.outages(name)
        state.saved.outages = {name: outages} if outages else {}

        shared = connection.shared()
        self._directory_stream = self._directory_stream or name
        if name == self._directory_stream:
            # The state of sync_status counts with this stream's, so that the limit holds for all state.
            no_longer_read = state.positions.keys() - {account.id for account in connection.directory.accounts}
            listed_accounts = len(connection.directory.errors) + len(no_longer_read)
            status_bytes = room_for_due_times(listed_accounts, len(connection.streams))
        else:
            status_bytes = 0
            shared.directory = {}
            shared.outages = {}
        write_shared_copy(shared, state)
        self._size_limit.streams[name].overhead = state.overhead() + status_bytes

    def _forget_departed_accounts(self, resource: Resource) -> None:
        """Drop the state of accounts no longer read, once their days cannot change or the state is too large."""
        connection = self._connection
        positions = connection.streams[resource.name].positions
        departed = positions.keys() - {account.id for account in connection.accounts_of(resource)}
        in_other_shards = sorted(account_id for account_id in departed if not self._config.shard.holds(account_id))
        if in_other_shards:
            self._warn(
                f"{resource.name} was synced with accounts that are now another shard's "
                f"({some_of(in_other_shards, 3)}), so the shards' tables count them twice. Refresh it once, removing "
                "its records."
            )
        if connection.directory.errors_of(resource):
            return  # a look-up has failed, so they may not have left at all
        for account_id in departed:
            schedule = positions[account_id].schedule
            schedule.tried_at = schedule.tried_at or connection.now
            are_days_final = connection.now - schedule.tried_at > REOPENED_DAYS * DAY
            if are_days_final or self._size_limit.excess(resource.name) > 0:
                self._forget_account(resource, account_id)

    def _forget_account(self, resource: Resource, account_id: str) -> None:
        """Drop an account's ledger and position. If it has left, keep what sync_status needs to go on saying so."""
        state = self._connection.streams[resource.name]
        position = state.positions[account_id]
        cursor = position.cursor
        bare_cursor = type(cursor)(polled_at=cursor.polled_at, through=cursor.through)
        may_have_ledger = position.sent.ledger_version or cursor != bare_cursor or account_id in state.saved.ledgers
        if may_have_ledger:
            state.ledgers.drop(account_id)
        del state.positions[account_id]
        if has_left(resource, self._connection.directory, account_id, position):
            state.positions[account_id] = Position(bare_cursor, position.schedule, position.health)
