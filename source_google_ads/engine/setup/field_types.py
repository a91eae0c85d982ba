"""Load each resource's field types, from state if possible, and detect a changed primary key or filter."""

from collections.abc import Callable, Sequence

from source_google_ads.catalog.gaql.fields import Fields
from source_google_ads.catalog.gaql.query import Query
from source_google_ads.catalog.records.ids import Identity
from source_google_ads.catalog.records.layout import FieldTypes
from source_google_ads.catalog.records.packing import digest
from source_google_ads.catalog.resources.fitting import fitted, optional_fields, user_problems
from source_google_ads.catalog.resources.resource import Resource
from source_google_ads.common.problems import ConfigError
from source_google_ads.common.schedule import WEEK
from source_google_ads.engine.connection_state import ConnectionState
from source_google_ads.google.api.errors import RULES, ApiError, stream_error
from source_google_ads.state.saved import SavedState

INVALID_QUERY = "INVALID_QUERY"


def load_field_types(
    resources: Sequence[Resource], connection: ConnectionState, fetch_fields: Callable[[], Fields | ApiError]
) -> dict[str, FieldTypes | ApiError]:
    """Give each stream its field types, or the reason why it cannot be read.

    Google is asked only for a new query or version, and weekly while a field is missing.
    """
    results: dict[str, FieldTypes | ApiError] = {}
    stale = []
    for resource in resources:
        _copy_types_to_new_history(resource, connection)
        if saved_types := _saved_types(resource, connection):
            results[resource.name] = saved_types
        if not saved_types or _is_recheck_due(resource, connection):
            stale.append(resource)

    fields = fetch_fields() if stale else {}
    for resource in stale:
        if not isinstance(fields, ApiError):
            results[resource.name] = _renew_types(resource, fields, connection)
        elif resource.name not in results:  # saved types will do while Google does not answer
            results[resource.name] = _known_query_error(resource) or fields

    for resource in resources:
        types = results[resource.name]
        if isinstance(types, FieldTypes):
            saved = connection.streams[resource.name].saved
            if error := _changed_definition_error(resource, types, saved) or unreadable(resource, types):
                results[resource.name] = error
    return results


def row_definition_hash(resource: Resource, types: FieldTypes) -> str | None:
    """Hash a custom query's grain and filter, which define its rows. Its other columns are left out."""
    if not resource.is_custom:
        return None
    identity = Identity.of(resource, types.splitting_resources)
    filters = Query((), resource.query.resource, (*resource.query.conditions, *resource.dates.lists)).canonical_text
    return digest(identity.names, identity.dated, identity.segments, str(resource.period), filters)


def unreadable(resource: Resource, types: FieldTypes) -> ApiError | None:
    """Return an error if Google no longer offers a field that the stream's primary key needs."""
    optional = optional_fields(fitted(resource, types.splits_by_period), types.splitting_resources)
    needed = [field for field in types.missing if field not in optional]
    if not needed:
        return None
    return stream_error(
        f"{resource.name} cannot be read: Google no longer offers {', '.join(needed)} there, which its id needs. "
        "Deselect the stream, and upgrade the connector."
    )


def _copy_types_to_new_history(resource: Resource, connection: ConnectionState) -> None:
    """Give a history that has no field types those of its stream, so that turning it on costs no operation."""
    saved = connection.streams[resource.name].saved
    stream = connection.streams.get(resource.history_of or "")
    if stream and not saved.field_types:
        saved.field_types = stream.saved.field_types
        saved.query = stream.saved.query
        saved.refetch_types_at = stream.saved.refetch_types_at


def _saved_types(resource: Resource, connection: ConnectionState) -> FieldTypes | None:
    """Give the field types in a stream's state, if they were saved for this query and API version."""
    saved = connection.streams[resource.name].saved
    if saved.query != _query_hash(resource, connection) or resource.refusals:
        return None
    if saved.field_types and saved.field_types.fits(resource.query):
        return saved.field_types
    return None


def _is_recheck_due(resource: Resource, connection: ConnectionState) -> bool:
    """Tell whether to see if a missing field is back: after a week, or for the stream's first `resync`."""
    saved = connection.streams[resource.name].saved
    if saved.refetch_types_at is None:
        return False
    is_first_resync = bool(connection.config.resync) and not saved.resyncs
    return connection.now >= saved.refetch_types_at or is_first_resync


def _renew_types(resource: Resource, fields: Fields, connection: ConnectionState) -> FieldTypes | ApiError:
    """Check a stream's query against Google's list of fields, and save its types in its state."""
    # A history table has its entity's extra fields, and the same words for a fault in them.
    configured = connection.config.built_in[resource.history_of] if resource.history_of else resource
    is_later_version = connection.endpoint.version != connection.config.api_version
    if problems := user_problems(configured, fields, is_later_version):
        return _invalid_query(problems)
    saved = connection.streams[resource.name].saved
    saved.field_types = FieldTypes.of(resource, fields, saved.field_types)
    saved.query = _query_hash(resource, connection)
    saved.refetch_types_at = connection.now + WEEK if saved.field_types.missing else None
    return saved.field_types


def _query_hash(resource: Resource, connection: ConnectionState) -> str:
    return digest(connection.endpoint.version, str(resource.query))


def _known_query_error(resource: Resource) -> ApiError | None:
    """Give what is wrong with a query as far as can be told without Google's list of fields."""
    if not resource.refusals:
        return None
    return _invalid_query([f"{resource.label}: {refusal}" for refusal in resource.refusals])


def _invalid_query(problems: Sequence[str]) -> ApiError:
    return ApiError(INVALID_QUERY, RULES["HTTP_4XX"], str(ConfigError(*problems)))


def _changed_definition_error(resource: Resource, types: FieldTypes, saved: SavedState) -> ApiError | None:
    """Return an error if a custom query's grain or filter is not the one that its table was filled with."""
    definition = row_definition_hash(resource, types)
    # State of version 1 has a hash of the whole query.
    if saved.row_definition == digest(resource.query.canonical_text):
        saved.row_definition = definition
    if saved.row_definition in (None, definition):
        return None
    return stream_error(
        f"{resource.label} has changed what a row is, or its filter, since it was synced, so its table would mix two "
        f"meanings. Rename it, or clear the state and data of {resource.name}."
    )
