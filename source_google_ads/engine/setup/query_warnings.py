"""Warn of what may surprise the author of a custom query, until the query has been synced with those warnings."""

from source_google_ads.catalog.records.packing import digest
from source_google_ads.catalog.resources.resource import Resource
from source_google_ads.catalog.resources.surprises import surprises
from source_google_ads.engine.connection_state import ConnectionState


def new_query_warnings(connection: ConnectionState, resource: Resource) -> list[str]:
    """List a custom query's warnings, unless an earlier sync gave the same ones and succeeded."""
    if not resource.is_custom:
        return []
    warnings = surprises(resource)
    if connection.explained.get(resource.name) == digest(*warnings):
        return []
    return warnings


def note_query_warnings_given(connection: ConnectionState, resource: Resource) -> None:
    """Save a hash of a custom query's warnings, so that later syncs do not repeat them."""
    if not resource.is_custom:
        return
    if warnings := surprises(resource):
        connection.explained[resource.name] = digest(*warnings)
