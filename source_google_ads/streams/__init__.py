"""The CDK's view of the streams: one thin class for each kind. The engine does the reading."""

from collections.abc import Iterator, Mapping
from typing import Any

from airbyte_cdk.models import AirbyteMessage, AirbyteStream, Type
from airbyte_cdk.sources.streams import Stream

from source_google_ads.airbyte.log import AIRBYTE_LOG
from source_google_ads.airbyte.messages import messages_of
from source_google_ads.airbyte.sync import AirbyteSync
from source_google_ads.catalog.records.layout import Properties
from source_google_ads.catalog.records.stamps import Stamps
from source_google_ads.catalog.resources import SYNC_STATUS
from source_google_ads.catalog.resources.resource import Kind, Resource
from source_google_ads.common.problems import ConfigError
from source_google_ads.config import Config
from source_google_ads.engine.events import Selection
from source_google_ads.engine.running.requests import MOST_SECONDS
from source_google_ads.engine.setup.field_types import INVALID_QUERY
from source_google_ads.engine.status.statuses import STATUS_COLUMNS
from source_google_ads.engine.sync import Sync
from source_google_ads.google.api.errors import STREAM_STOPPED


class GoogleAdsStream(Stream):
    """A stream's name and schema, keyed on `id`. Read by itself, it is a full refresh of `resources`."""

    primary_key: str | None = "id"
    cursor_field: str | list[str] = "synced_at"

    def __init__(self, name: str, columns: Properties, config: Config, *resources: Resource) -> None:
        self.name = name
        self._columns, self._config, self._resources = columns, config, resources

    def get_json_schema(self) -> Mapping[str, Any]:  # type: ignore[override]
        schema = {"$schema": "http://json-schema.org/draft-07/schema#", "type": "object", "additionalProperties": True}
        return {**schema, "properties": self._columns}

    def as_airbyte_stream(self) -> AirbyteStream:
        stream = super().as_airbyte_stream()
        stream.is_resumable = False  # a full refresh must replace the whole table or nothing
        return stream

    def read_records(self, *args: Any, **kwargs: Any) -> Iterator[AirbyteMessage]:
        selections = [Selection(resource, is_incremental=False) for resource in self._resources]
        events = AirbyteSync(self._config, selections, {}).events()
        return (each for each in messages_of(events, [self.name], sends_pages=False) if each.type is Type.RECORD)


class EntityStream(GoogleAdsStream):
    """Campaigns, ad groups and the like, which follow Google's change feed."""


class RereadStream(GoogleAdsStream):
    """Rows that the change feed does not cover, which are read in full and compared with what was sent."""


class LogStream(GoogleAdsStream):
    """Events, each sent once."""


class ReportStream(GoogleAdsStream):
    """Metrics by day, restated as Google restates them."""


class AsWrittenStream(GoogleAdsStream):
    """A custom query sent unchanged. Its rows have no primary key, so it only supports full refresh."""

    primary_key = None
    cursor_field = []  # noqa: RUF012


_BY_KIND = {
    Kind.ENTITY: EntityStream,
    Kind.REREAD: RereadStream,
    Kind.LOG: LogStream,
    Kind.REPORT: ReportStream,
    Kind.AS_WRITTEN: AsWrittenStream,
}


def offered_streams(config: Config) -> list[Stream]:
    sync = Sync(
        config, [Selection(each, is_incremental=False) for each in config.offered], AIRBYTE_LOG, seconds=MOST_SECONDS
    )
    columns = sync.columns()
    # An invalid query fails `discover`: left out, its stream could be dropped from the connection unnoticed.
    if invalid := [str(error) for error in sync.unopened.values() if getattr(error, "code", "") == INVALID_QUERY]:
        raise ConfigError(*invalid)
    if errors := [error for error in sync.unopened.values() if getattr(error, "code", "") != STREAM_STOPPED]:
        raise errors[0]
    # A stream that Google can no longer serve is not offered, and the others still are.
    for warning in (*map(str, sync.unopened.values()), *sync.warnings()):
        AIRBYTE_LOG.warn(warning)
    return [
        *(
            _BY_KIND[each.kind](each.name, columns[each.name], config, each)
            for each in config.offered
            if each.name in columns
        ),
        GoogleAdsStream(SYNC_STATUS, STATUS_COLUMNS | Stamps(None, None, "").columns, config, *config.offered),
    ]
