"""Get each resource's field types, from state where possible."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from source_google_ads.api.errors import ApiError, stream_error
from source_google_ads.gaql.fields import Fields
from source_google_ads.gaql.validate import problems_of
from source_google_ads.problems import ConfigError
from source_google_ads.records.layout import FieldTypes
from source_google_ads.records.packing import digest
from source_google_ads.resources.resource import Resource
from source_google_ads.state.stored import StreamState


def meaning_of(resource: Resource) -> str | None:
    return digest(resource.query.meaning) if resource.is_custom else None


def field_problems(resource: Resource, fields: Fields) -> list[str]:
    if resource.is_custom:
        return [f"{resource.label}: {problem}" for problem in problems_of(resource.query, fields)]
    gone = [name for name in (resource.query.resource, *resource.query.fields) if name not in fields]
    return [f"{resource.name}: Google no longer lists {', '.join(gone)}. Upgrade the connector."] if gone else []


def load_field_types(
    resources: Sequence[Resource],
    states: Mapping[str, StreamState[Any]],
    version: str,
    fetch: Callable[[], Fields | ApiError],
) -> dict[str, FieldTypes | ApiError]:
    """Give each stream its field types, or the reason why it cannot be read. Google is asked only about new queries."""
    found: dict[str, FieldTypes | ApiError] = {}
    for resource in resources:
        stored, query = states[resource.name].stored, resource.query
        if stored.meaning not in (None, meaning_of(resource)):
            found[resource.name] = stream_error(
                f"{resource.label} has changed since it was synced, so its table would mix two meanings. Rename it, "
                f"or clear the state and data of {resource.name}."
            )
        elif stored.field_types and stored.field_types.fits(query) and stored.query == digest(version, str(query)):
            found[resource.name] = stored.field_types
    unknown = [resource for resource in resources if resource.name not in found]
    fields = fetch() if unknown else {}
    if isinstance(fields, ApiError):
        return found | {resource.name: fields for resource in unknown}
    if problems := [problem for resource in unknown for problem in field_problems(resource, fields)]:
        raise ConfigError(*problems)
    for resource in unknown:
        stored = states[resource.name].stored
        found[resource.name] = stored.field_types = FieldTypes.of(resource.query, fields)
        stored.query = digest(version, str(resource.query))
    return found
