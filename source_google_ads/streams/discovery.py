"""Ask Google for its fields, to learn the streams' columns. `read` has no need to, since states hold the types."""

from collections.abc import Sequence

from source_google_ads.airbyte.log import AIRBYTE_LOG
from source_google_ads.catalog.descriptions.streams import describe_stream, schema_with
from source_google_ads.catalog.records.columns import Schema
from source_google_ads.catalog.resources.resource import Resource
from source_google_ads.common.problems import ConfigError
from source_google_ads.config import Config
from source_google_ads.engine.events import Selection
from source_google_ads.engine.running.requests import MOST_SECONDS
from source_google_ads.engine.setup.field_types import INVALID_QUERY
from source_google_ads.engine.setup.streams import OpenStream
from source_google_ads.engine.sync import Sync
from source_google_ads.google.api.errors import STREAM_STOPPED


def discover_schemas(config: Config, resources: Sequence[Resource]) -> dict[str, Schema]:
    """Give each stream's description and columns. One that Google can no longer serve is left out, with a warning."""
    selections = [Selection(resource, is_incremental=False) for resource in resources]
    engine = Sync(config, selections, AIRBYTE_LOG, seconds=MOST_SECONDS)
    schemas = {stream.context.resource.name: _schema_of(stream) for stream in engine.streams()}
    errors = list(engine.unopened.values())
    # An invalid query fails `discover`: left out, its stream could be dropped from the connection unnoticed.
    invalid_queries = [str(error) for error in errors if _code_of(error) == INVALID_QUERY]
    if invalid_queries:
        raise ConfigError(*invalid_queries)
    for error in errors:
        if _code_of(error) != STREAM_STOPPED:
            raise error
    for error in errors:
        AIRBYTE_LOG.warn(str(error))
    for warning in engine.warnings():
        AIRBYTE_LOG.warn(warning)
    return schemas


def _schema_of(stream: OpenStream) -> Schema:
    context, reader = stream
    properties = reader.columns | context.stamps.columns
    return schema_with(describe_stream(context.resource, context.field_types, properties), properties)


def _code_of(error: Exception) -> str:
    return getattr(error, "code", "")
