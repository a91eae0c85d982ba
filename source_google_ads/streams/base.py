"""What every stream shows to the CDK: a schema, a state, and ways to read it by itself."""

import logging
from abc import abstractmethod
from collections.abc import Iterator, Mapping, MutableMapping
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

from airbyte_cdk.models import AirbyteMessage, AirbyteStream, ConfiguredAirbyteStream, SyncMode
from airbyte_cdk.sources.connector_state_manager import ConnectorStateManager
from airbyte_cdk.sources.streams import CheckpointMixin, Stream
from airbyte_cdk.sources.streams.core import StreamData
from airbyte_cdk.sources.utils.schema_helpers import InternalConfig
from airbyte_cdk.sources.utils.slice_logger import SliceLogger

from source_google_ads.airbyte.failures import tracing
from source_google_ads.airbyte.messages import messages_of_event
from source_google_ads.catalog.records.columns import Schema
from source_google_ads.engine.events import Checkpoint, Event, StreamEnded, UpsertedRows
from source_google_ads.streams.options import ReadOptions

if TYPE_CHECKING:
    from source_google_ads.streams.group import StreamGroup


class GoogleAdsStream(Stream, CheckpointMixin):
    """A stream whose rows are upserted on `id`, where the row with the greater `synced_at` wins.

    Its `state` may be saved at any moment of a read, together with the records that have been yielded by then.
    """

    primary_key: str | None = "id"
    cursor_field: str | list[str] = "synced_at"

    def __init__(self, name: str, group: "StreamGroup") -> None:
        self.name = name
        self.group = group

    @abstractmethod
    def table_schema(self) -> Schema:
        """Give the `description` of the stream's JSON schema, and its `properties`, which are the columns."""

    @abstractmethod
    def events_alone(self, options: ReadOptions) -> Iterator[Event]:
        """Read this stream and no other, from its `state`."""

    @property
    def state(self) -> MutableMapping[str, Any]:
        """Give the state that was last set or checkpointed. docs/formats.md describes it."""
        return self.group.states.get(self.name, {})

    @state.setter
    def state(self, value: MutableMapping[str, Any]) -> None:
        self.group.states[self.name] = dict(value)

    def get_json_schema(self) -> Mapping[str, Any]:  # type: ignore[override]
        return {
            "$schema": "http://json-schema.org/draft-07/schema#",
            "type": "object",
            "additionalProperties": True,
            **self.table_schema(),
        }

    def as_airbyte_stream(self) -> AirbyteStream:
        stream = super().as_airbyte_stream()
        stream.is_resumable = False  # a full refresh must replace the whole table or nothing
        return stream

    def read(
        self,
        configured_stream: ConfiguredAirbyteStream,
        logger: logging.Logger,
        slice_logger: SliceLogger,
        stream_state: MutableMapping[str, Any],
        state_manager: ConnectorStateManager | None,
        internal_config: InternalConfig,
    ) -> Iterator[AirbyteMessage]:
        """Yield the records and, given a `state_manager`, the state messages. The CDK's `read` calls this.

        The inherited method saves state only after a slice. These streams also save it before each batch of rows, to
        list the batch as unconfirmed, so the engine says when.
        """
        options = ReadOptions.of(configured_stream)
        if state_manager:
            self.group.learn_states_from(state_manager)
            options = options._replace(is_part_of_job=True)
        for event in self._events(options, stream_state):
            if isinstance(event, Checkpoint):
                if not state_manager:
                    continue
                state_manager.update_state_for_stream(event.stream, self.namespace, event.state or {})
            yield from messages_of_event(event, sends_pages=False)

    def read_records(
        self,
        sync_mode: SyncMode = SyncMode.full_refresh,
        cursor_field: list[str] | None = None,
        stream_slice: Mapping[str, Any] | None = None,
        stream_state: Mapping[str, Any] | None = None,
    ) -> Iterator[AirbyteMessage]:
        """Yield a RECORD message for each row. An incremental read keeps `state` up to date, and no other touches it.

        There is one slice, since the engine chooses which accounts and days to read, and reads them in parallel.
        """
        options = ReadOptions(is_incremental=SyncMode(sync_mode) is SyncMode.incremental)
        with nullcontext() if options.is_incremental else self._state_left_as_it_is():
            for event in self._events(options, stream_state):
                if isinstance(event, UpsertedRows):
                    yield from messages_of_event(event, sends_pages=False)

    def read_only_records(self, state: Mapping[str, Any] | None = None) -> Iterator[StreamData]:
        """Read the changes since `state`, or else all rows, and leave the stream's own state as it was."""
        with self._state_left_as_it_is():
            yield from super().read_only_records(state)

    @contextmanager
    def _state_left_as_it_is(self) -> Iterator[None]:
        state_before = self.state
        try:
            yield
        finally:
            self.state = state_before

    def _events(self, options: ReadOptions, stream_state: Mapping[str, Any] | None) -> Iterator[Event]:
        """Read from `stream_state` if one is given. If the stream fails, raise after its last checkpoint."""
        if stream_state:
            self.state = dict(stream_state)
        failure = None
        with tracing():
            for event in self.group.keeping_states(self.events_alone(options)):
                if isinstance(event, StreamEnded):
                    failure = event.error
                else:
                    yield event
            if failure:
                raise failure
