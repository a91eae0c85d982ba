"""The CDK source, which only wires things together."""

import json
import logging
from collections.abc import Iterator, Mapping, MutableMapping, Sequence
from pathlib import Path
from typing import Any

from airbyte_cdk.models import (
    AirbyteConnectionStatus,
    AirbyteMessage,
    AirbyteStateMessage,
    AirbyteStreamStatus,
    ConfiguredAirbyteCatalog,
    ConfiguredAirbyteStream,
    ConnectorSpecification,
    ConnectorSpecificationSerializer,
    Status,
    SyncMode,
    Type,
)
from airbyte_cdk.sources import AbstractSource
from airbyte_cdk.sources.streams import Stream
from airbyte_cdk.utils.airbyte_secrets_utils import filter_secrets
from airbyte_cdk.utils.stream_status_utils import as_airbyte_message as stream_status
from airbyte_cdk.utils.traced_exception import AirbyteTracedException

from source_google_ads.check import check_connection
from source_google_ads.config import Config, read_config
from source_google_ads.config.form import Findings, specification
from source_google_ads.problems import ConfigError, SourceError, did_you_mean, quoted
from source_google_ads.resources import BUILT_IN, SYNC_STATUS
from source_google_ads.resources.resource import Kind, Resource
from source_google_ads.streams import stream_for
from source_google_ads.streams.base import PagedStream
from source_google_ads.streams.failures import traced, tracing
from source_google_ads.streams.run import Run
from source_google_ads.streams.status import StatusStream
from source_google_ads.streams.summary import log_summary


class SourceGoogleAds(AbstractSource):
    # The config is read here, forgiving how people type; the CDK's own check would also print secrets.
    check_config_against_spec = False

    def __init__(self, sends_pages: bool = False) -> None:
        """With `sends_pages`, `read` yields whole pages, which only this package's entry point can write."""
        self._sends_pages = sends_pages
        self._syncing: list[PagedStream] = []
        self._first_failure: Exception | None = None

    def spec(self, logger: logging.Logger) -> ConnectorSpecification:
        return ConnectorSpecificationSerializer.load(specification())

    @staticmethod
    @tracing()
    def read_config(config_path: str) -> MutableMapping[str, Any]:
        try:
            config = json.loads(Path(config_path).read_bytes())
        except (OSError, ValueError, RecursionError) as error:
            raise ConfigError(f"The config file cannot be read as JSON: {error}. Correct the file.") from None
        if not isinstance(config, dict):
            raise ConfigError("The config file must hold one JSON object, from { to }.")
        return config

    def configure(self, config: Mapping[str, Any], temp_dir: str) -> Mapping[str, Any]:
        return config  # the CDK would write it, secrets and all, to disk

    def check(self, logger: logging.Logger, config: Mapping[str, Any]) -> AirbyteConnectionStatus:
        succeeded, message = self.check_connection(logger, config)
        return AirbyteConnectionStatus(Status.SUCCEEDED if succeeded else Status.FAILED, filter_secrets(message))

    def check_connection(self, logger: logging.Logger, config: Mapping[str, Any]) -> tuple[bool, str]:
        try:
            return True, check_connection(config)
        except SourceError as error:
            # The trace tells the platform whether the failure will pass.
            assert self.message_repository
            self.message_repository.emit_message(traced(error).as_sanitized_airbyte_message())
            return False, str(error)

    @tracing()
    def streams(self, config: Mapping[str, Any]) -> list[Stream]:
        if self._syncing:
            return list(self._syncing)
        settings = _valid_config(config)
        run = Run(settings, settings.offered)
        run.load_shapes()
        return [*(stream_for(resource, run) for resource in run.resources), StatusStream([], run)]

    def read(
        self,
        logger: logging.Logger,
        config: Mapping[str, Any],
        catalog: ConfiguredAirbyteCatalog,
        state: list[AirbyteStateMessage] | None = None,
    ) -> Iterator[AirbyteMessage]:
        configured = {each.stream.name: each for each in catalog.streams}
        with tracing():
            run = _run_for(_valid_config(config), configured, state or [])
            run.prepare()
        polled = [stream_for(resource, run) for resource in run.resources]
        run.plan(task for stream in polled for task in stream.tasks())
        for stream in polled:
            stream.planned(run.chosen[stream.name])

        self._syncing, self._first_failure = [*polled, StatusStream(polled, run)], None
        ordered = [configured[stream.name] for stream in self._syncing if stream.name in configured]
        try:
            yield from super().read(logger, config, ConfiguredAirbyteCatalog(ordered))
        except AirbyteTracedException as error:
            # The CDK's summary of failures is a config error, whatever they were.
            raise self._first_failure or error from None
        finally:
            self._syncing = []
            log_summary(run, polled)
        with tracing():
            run.troubles.raise_if_failed()

    @property
    def stop_sync_on_stream_failure(self) -> bool:
        return any((halt := stream.run.troubles.halt) and halt.is_fatal for stream in self._syncing)

    def _read_stream(  # type: ignore[override]
        self, stream_instance: PagedStream, configured_stream: ConfiguredAirbyteStream, **_: Any
    ) -> Iterator[AirbyteMessage]:
        """Pass a stream's messages on, without the CDK's work for each record."""
        is_running = False
        try:
            for message in stream_instance.sync() if self._sends_pages else stream_instance.read():
                if message.type is Type.RECORD and not is_running:
                    is_running = True
                    yield stream_status(configured_stream.stream, AirbyteStreamStatus.RUNNING)
                yield message
        except Exception as error:
            self._first_failure = self._first_failure or traced(error)
            raise traced(error) from None


def _valid_config(typed: Mapping[str, Any]) -> Config:
    findings = Findings()
    config = read_config(typed, findings)
    for warning in findings.warnings:
        logging.getLogger("airbyte").warning("%s", warning)
    if findings.problems:
        raise ConfigError(*findings.problems)
    return config


def _run_for(
    config: Config, configured: Mapping[str, ConfiguredAirbyteStream], state: Sequence[AirbyteStateMessage]
) -> Run:
    known: dict[str, Resource] = BUILT_IN | {resource.name: resource for resource in config.custom_queries}
    if unknown := [name for name in configured if name not in known and name != SYNC_STATUS]:
        raise ConfigError(
            *(
                f"The catalog's stream {quoted(name)} is not one of this source's.{did_you_mean(name, known)} "
                "Refresh the source's schema, or deselect the stream."
                for name in unknown
            )
        )
    resources = sorted((each for each in known.values() if each.name in configured), key=lambda each: each.kind)
    return Run(
        config,
        resources,
        incremental=[
            resource.name
            for resource in resources
            if configured[resource.name].sync_mode is SyncMode.incremental and resource.kind is not Kind.AS_WRITTEN
        ],
        selected_columns={
            name: set(columns)
            for name, each in configured.items()
            if (columns := each.stream.json_schema.get("properties"))
        },
        saved={
            each.stream.stream_descriptor.name: vars(each.stream.stream_state)
            for each in state
            if each.stream and each.stream.stream_state
        },
    )
