"""The CDK source, which only wires things together."""

import logging
from collections.abc import Collection, Iterator, Mapping, MutableMapping
from pathlib import Path
from typing import Any

from airbyte_cdk.models import (
    AirbyteConnectionStatus,
    AirbyteMessage,
    AirbyteStateMessage,
    ConfiguredAirbyteCatalog,
    ConfiguredAirbyteStream,
    ConnectorSpecification,
    ConnectorSpecificationSerializer,
    DestinationSyncMode,
    Status,
    SyncMode,
)
from airbyte_cdk.sources import AbstractSource
from airbyte_cdk.sources.streams import Stream
from airbyte_cdk.utils.airbyte_secrets_utils import filter_secrets

from source_google_ads.airbyte.failures import traced, tracing
from source_google_ads.airbyte.log import AIRBYTE_LOG
from source_google_ads.airbyte.messages import messages_of
from source_google_ads.airbyte.sync import AirbyteSync, marked_as_owed
from source_google_ads.catalog.resources import SYNC_STATUS
from source_google_ads.catalog.resources.resource import Kind, Resource
from source_google_ads.check import check_connection
from source_google_ads.common.problems import ConfigError, as_source_error, did_you_mean, quoted
from source_google_ads.config import valid_config
from source_google_ads.config.file import read_config_file
from source_google_ads.config.form import specification
from source_google_ads.engine.events import Checkpoint, Event, Selection, StreamEnded
from source_google_ads.streams import offered_streams


class SourceGoogleAds(AbstractSource):
    """Speaks the Airbyte protocol for the engine."""

    # This package validates the config itself: it is more lenient, and the CDK's check would print secrets.
    check_config_against_spec = False

    def __init__(self, sends_pages: bool = False) -> None:
        """With `sends_pages`, `read` yields many records a message. Only this package's entry point writes those."""
        self._sends_pages = sends_pages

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
        return offered_streams(valid_config(config, AIRBYTE_LOG))

    def read(
        self,
        logger: logging.Logger,
        config: Mapping[str, Any],
        catalog: ConfiguredAirbyteCatalog,
        state: list[AirbyteStateMessage] | None = None,
    ) -> Iterator[AirbyteMessage]:
        """Run the engine over all streams at once, since they share a budget and their accounts."""
        configured = {each.stream.name: each for each in catalog.streams}
        saved = {
            each.stream.stream_descriptor.name: vars(each.stream.stream_state)
            for each in state or []
            if each.stream and each.stream.stream_state
        }
        with tracing():
            yield from messages_of(_events(config, configured, saved), configured, self._sends_pages)


def _events(
    typed: Mapping[str, Any], configured: Mapping[str, ConfiguredAirbyteStream], saved: dict[str, dict[str, Any]]
) -> Iterator[Event]:
    # The platform has dropped a refreshed stream's state and kept its table. Save that before anything can fail.
    for name, each in configured.items():
        if _is_truncating(each) and each.sync_mode is SyncMode.incremental and name != SYNC_STATUS:
            saved[name] = marked_as_owed(saved.get(name, {}))
            yield Checkpoint(name, saved[name])
    config = valid_config(typed, AIRBYTE_LOG)
    known = {**config.built_in, **{resource.name: resource for resource in config.custom_queries}}
    attempt = AirbyteSync(config, _selections(known, configured), saved, _unknown_streams(known, configured))
    yield from attempt.events(_columns(configured.get(SYNC_STATUS)))


def _columns(configured: ConfiguredAirbyteStream | None) -> set[str] | None:
    return set(configured.stream.json_schema.get("properties") or ()) or None if configured else None


def _is_truncating(configured: ConfiguredAirbyteStream) -> bool:
    # PyAirbyte gives every stream these values at every sync, whatever it does with the table.
    settings = (configured.minimum_generation_id, configured.sync_id, configured.destination_sync_mode)
    return bool(configured.minimum_generation_id) and settings != (1, 1, DestinationSyncMode.overwrite)


def _unknown_streams(known: Collection[str], configured: Collection[str]) -> list[StreamEnded]:
    """Fail each stream that the config no longer has. A success would hide its gap, or overwrite its table."""
    return [
        StreamEnded(
            name,
            ConfigError(
                f"The catalog's stream {quoted(name)} is not one of this source's.{did_you_mean(name, known)} "
                "Refresh the source's schema, or deselect the stream."
            ),
        )
        for name in configured
        if name not in known and name != SYNC_STATUS
    ]


def _selections(known: Mapping[str, Resource], configured: Mapping[str, ConfiguredAirbyteStream]) -> list[Selection]:
    return [
        Selection(
            resource,
            each.sync_mode is SyncMode.incremental and resource.kind is not Kind.AS_WRITTEN,
            _columns(each),
            _is_truncating(each),
        )
        for name, resource in known.items()
        if (each := configured.get(name))
    ]
