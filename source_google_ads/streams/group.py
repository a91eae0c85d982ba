"""The streams of one source, which share a budget, their accounts and a limit on state."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any

from airbyte_cdk.sources.connector_state_manager import ConnectorStateManager

from source_google_ads.airbyte.shared_copies import shared_state_in
from source_google_ads.airbyte.sync import AirbyteSync
from source_google_ads.catalog.records.columns import Schema
from source_google_ads.catalog.resources.resource import Kind, Resource
from source_google_ads.common.problems import ConfigError, did_you_mean, quoted
from source_google_ads.config import Config
from source_google_ads.engine.events import Checkpoint, Event, StreamEnded
from source_google_ads.streams.base import GoogleAdsStream
from source_google_ads.streams.discovery import discover_schemas
from source_google_ads.streams.entity import EntityStream
from source_google_ads.streams.history import HistoryStream, ReportHistoryStream
from source_google_ads.streams.log import LogStream
from source_google_ads.streams.one_by_one import OneByOne
from source_google_ads.streams.options import ReadOptions
from source_google_ads.streams.report import ReportStream
from source_google_ads.streams.reread import AsWrittenStream, RereadStream
from source_google_ads.streams.resource import ResourceStream
from source_google_ads.streams.sync_status import SyncStatusStream

_CLASS_OF_KIND: dict[Kind, type[ResourceStream]] = {
    Kind.ENTITY: EntityStream,
    Kind.REREAD: RereadStream,
    Kind.LOG: LogStream,
    Kind.REPORT: ReportStream,
    Kind.AS_WRITTEN: AsWrittenStream,
}


def _class_of(resource: Resource) -> type[ResourceStream]:
    if resource.is_report_history:
        return ReportHistoryStream
    return HistoryStream if resource.history_of else _CLASS_OF_KIND[resource.kind]


class StreamGroup:
    """Builds a config's streams, without asking Google, and holds their states.

    This source's `read` uses `read_together`. A stream that the CDK reads by itself uses `one_by_one`.
    """

    def __init__(self, config: Config, states: Mapping[str, dict[str, Any]] | None = None) -> None:
        self.config = config
        # Each stream's `state`, by name. Those of the streams that are not read are here too: their operations count.
        self.states = dict(states or {})
        # A catalog may still have a built-in stream that the config no longer offers, so all of them are here.
        self.streams: dict[str, ResourceStream] = {}
        for resource in (*config.built_in.values(), *config.custom_queries):
            self.streams[resource.name] = _class_of(resource)(resource, self)
        self.sync_status = SyncStatusStream(self)
        self.one_by_one = OneByOne(self)

    def offered(self) -> list[GoogleAdsStream]:
        """List the streams that the config chooses, with sync_status last."""
        return [*(self.streams[resource.name] for resource in self.config.offered), self.sync_status]

    def discover(self) -> list[GoogleAdsStream]:
        """List the offered streams that Google can still serve."""
        served = [self.streams[resource.name] for resource in self.config.offered if resource.name in self._schemas]
        return [*served, self.sync_status]

    def schema_of(self, resource: Resource) -> Schema:
        if resource.name not in self._schemas:
            raise ConfigError(f"{resource.label} is not offered: the config lacks it, or Google cannot serve it.")
        return self._schemas[resource.name]

    @cached_property
    def _schemas(self) -> dict[str, Schema]:
        """One look-up gives the columns of all the offered streams."""
        return discover_schemas(self.config, self.config.offered)

    def read_together(self, catalog: Mapping[str, ReadOptions]) -> Iterator[Event]:
        """Read the catalog's streams under one plan, so that the budget goes to whatever is most due in any."""
        selections = [stream.selection(catalog[name]) for name, stream in self.streams.items() if name in catalog]
        sync = AirbyteSync(
            self.config,
            selections,
            rules=self.streams,
            saved=self.states,
            shared=shared_state_in(self.states, selections),
            state_limit=self.config.state_limit,
            unreadable=self._fail_unknown_streams(catalog),
        )
        yield from self.keeping_states(sync.events())
        if status_options := catalog.get(self.sync_status.name):
            yield from self.keeping_states(self.sync_status.events_after(sync.outcome(), status_options))
        yield from sync.closing_events()

    def _fail_unknown_streams(self, names: Iterable[str]) -> list[StreamEnded]:
        """Fail each stream that the config no longer has. A success would hide its gap, or overwrite its table."""
        ends = []
        for name in names:
            if name not in self.streams and name != self.sync_status.name:
                error = ConfigError(
                    f"The catalog's stream {quoted(name)} is not one of this source's."
                    f"{did_you_mean(name, self.streams)} Refresh the source's schema, or deselect the stream."
                )
                ends.append(StreamEnded(name, error))
        return ends

    def keeping_states(self, events: Iterable[Event]) -> Iterator[Event]:
        """Pass events on, and make each checkpoint its stream's `state`."""
        for event in events:
            if isinstance(event, Checkpoint):
                self.states[event.stream] = event.state or {}
            yield event

    def learn_states_from(self, state_manager: ConnectorStateManager) -> None:
        """Take the states that are not yet known. The CDK sets each at its stream's turn, too late for the budget."""
        for stream in state_manager.per_stream_states:
            if stream.name not in self.states:
                self.states[stream.name] = dict(state_manager.get_stream_state(stream.name, stream.namespace))
