"""Get each resource's field types, from state where possible."""

from collections.abc import Callable, Mapping, Sequence

from xxhash import xxh64_hexdigest

from source_google_ads.gaql.fields import Fields
from source_google_ads.gaql.validate import problems_of
from source_google_ads.problems import ConfigError
from source_google_ads.records.layout import FieldTypes
from source_google_ads.resources.resource import Resource
from source_google_ads.state.stored import StreamState


def digest(*parts: object) -> str:
    return xxh64_hexdigest(ascii(parts).encode())


def meaning_of(resource: Resource) -> str:
    return digest(resource.query.meaning) if resource.is_custom else ""


def field_problems(resource: Resource, fields: Fields) -> list[str]:
    if resource.is_custom:
        return [f"{resource.label}: {problem}" for problem in problems_of(resource.query, fields)]
    gone = [name for name in (resource.query.resource, *resource.query.fields) if name not in fields]
    return [f"{resource.name}: Google no longer lists {', '.join(gone)}. Upgrade the connector."] if gone else []


def guard_meanings(resources: Sequence[Resource], states: Mapping[str, StreamState]) -> None:
    """Refuse a custom query whose table already holds the rows of another."""
    changed = []
    for resource in (resource for resource in resources if resource.is_custom):
        if states[resource.name].stored.meaning not in ("", meaning_of(resource)):
            changed.append(
                f"{resource.label} has changed since it was synced, so its table would mix two meanings. Rename it, "
                f"or clear the state and data of {resource.name}."
            )
    if changed:
        raise ConfigError(*changed)


def load_shapes(
    resources: Sequence[Resource], states: Mapping[str, StreamState], version: str, fetch: Callable[[], Fields]
) -> None:
    """Put each resource's shape into its state, asking Google only about new queries."""
    unknown = []
    for resource in resources:
        stored, query = states[resource.name].stored, resource.query
        fits = stored.shape is not None and stored.shape.fits(query)
        if not fits or stored.query != digest(version, str(query)):
            stored.shape = None
            unknown.append(resource)
    if not unknown:
        return
    fields = fetch()
    if problems := [problem for resource in unknown for problem in field_problems(resource, fields)]:
        raise ConfigError(*problems)
    for resource in unknown:
        stored = states[resource.name].stored
        stored.shape, stored.query = FieldTypes.of(resource.query, fields), digest(version, str(resource.query))
