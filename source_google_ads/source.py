"""The CDK source, which only wires things together."""

import logging
from collections.abc import Iterator, Mapping, MutableMapping
from pathlib import Path
from typing import Any

from airbyte_cdk.models import (
    AirbyteCatalog,
    AirbyteConnectionStatus,
    AirbyteMessage,
    AirbyteStateMessage,
    ConfiguredAirbyteCatalog,
    ConnectorSpecification,
    ConnectorSpecificationSerializer,
    Status,
)
from airbyte_cdk.sources import AbstractSource
from airbyte_cdk.sources.streams import Stream
from airbyte_cdk.utils.airbyte_secrets_utils import filter_secrets

from source_google_ads.airbyte.failures import traced, tracing
from source_google_ads.airbyte.log import AIRBYTE_LOG
from source_google_ads.airbyte.messages import messages_of
from source_google_ads.airbyte.refreshes import marked_as_owed
from source_google_ads.catalog.resources import SYNC_STATUS
from source_google_ads.check import check_connection
from source_google_ads.common.problems import as_source_error
from source_google_ads.config import valid_config
from source_google_ads.config.file import read_config_file
from source_google_ads.config.form import specification
from source_google_ads.engine.events import Checkpoint, Event
from source_google_ads.streams import StreamGroup
from source_google_ads.streams.options import ReadOptions


class SourceGoogleAds(AbstractSource):
    """Speaks the Airbyte protocol for the engine."""

    # This package validates the config itself: it is more lenient, and the CDK's check would print secrets.
    check_config_against_spec = False

    def __init__(self, sends_pages: bool = False) -> None:
        """With `sends_pages`, `read` yields many records a message. Only this package's entry point writes those."""
        self._sends_pages = sends_pages

    @property
    def raise_exception_on_missing_stream(self) -> bool:
        """Under the CDK's own `read` too, a stream that the config no longer has must fail the sync."""
        return True

    @tracing()
    def spec(self, logger: logging.Logger) -> ConnectorSpecification:
        return ConnectorSpecificationSerializer.load(specification())

    @staticmethod
    @tracing()
    def read_config(config_path: str) -> MutableMapping[str, Any]:
        return read_config_file(Path(config_path))

    def configure(self, config: Mapping[str, Any], temp_dir: str) -> Mapping[str, Any]:
        return config  # the CDK would write it, secrets and all, to disk

    def check(self, logger: logging.Logger, config: Mapping[str, Any]) -> AirbyteConnectionStatus:
        """Unlike the CDK's `check`, give the message as it is, and also after a success."""
        succeeded, message = self.check_connection(logger, config)
        return AirbyteConnectionStatus(Status.SUCCEEDED if succeeded else Status.FAILED, filter_secrets(message))

    def check_connection(self, logger: logging.Logger, config: Mapping[str, Any]) -> tuple[bool, str]:
        try:
            return True, check_connection(config, AIRBYTE_LOG)
        except Exception as error:
            # The trace tells the platform whether the failure is transient, the config's or ours.
            assert self.message_repository
            self.message_repository.emit_message(traced(error).as_sanitized_airbyte_message())
            return False, str(as_source_error(error))

    @tracing()
    def streams(self, config: Mapping[str, Any]) -> list[Stream]:
        """Build the streams that the config chooses, without asking Google."""
        return list(StreamGroup(valid_config(config, AIRBYTE_LOG)).offered())

    @tracing()
    def discover(self, logger: logging.Logger, config: Mapping[str, Any]) -> AirbyteCatalog:
        """List the chosen streams that Google can still serve, with their columns."""
        streams = StreamGroup(valid_config(config, AIRBYTE_LOG)).discover()
        return AirbyteCatalog(streams=[stream.as_airbyte_stream() for stream in streams])

    def read(
        self,
        logger: logging.Logger,
        config: Mapping[str, Any],
        catalog: ConfiguredAirbyteCatalog,
        state: list[AirbyteStateMessage] | None = None,
    ) -> Iterator[AirbyteMessage]:
        """Read the streams together, since they share a budget. The CDK's own `read` takes them one at a time."""
        with tracing():
            options = {configured.stream.name: ReadOptions.of(configured) for configured in catalog.streams}
            events = _read_events(config, options, _states_by_stream(state or []))
            yield from messages_of(events, streams=options.keys(), sends_pages=self._sends_pages)


def _states_by_stream(messages: list[AirbyteStateMessage]) -> dict[str, dict[str, Any]]:
    states = {}
    for message in messages:
        if message.stream and message.stream.stream_state:
            states[message.stream.stream_descriptor.name] = vars(message.stream.stream_state)
    return states


def _read_events(
    raw_config: Mapping[str, Any], catalog: Mapping[str, ReadOptions], states: dict[str, dict[str, Any]]
) -> Iterator[Event]:
    # The platform has dropped a refreshed stream's state and kept its table. Save that before anything can fail.
    for name, options in catalog.items():
        if options.is_incremental_refresh and name != SYNC_STATUS:
            states[name] = marked_as_owed(states.get(name, {}))
            yield Checkpoint(name, states[name])
    group = StreamGroup(valid_config(raw_config, AIRBYTE_LOG), states)
    yield from group.read_together(catalog)
