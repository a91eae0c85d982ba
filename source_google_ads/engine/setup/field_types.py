"""Load each resource's field types, from state if possible, and detect a changed primary key or filter."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from source_google_ads.catalog.gaql.fields import Fields
from source_google_ads.catalog.gaql.query import Query
from source_google_ads.catalog.records.ids import Identity
from source_google_ads.catalog.records.layout import FieldTypes
from source_google_ads.catalog.records.packing import digest
from source_google_ads.catalog.resources.fitting import fitted, optional_fields, user_problems
from source_google_ads.catalog.resources.resource import Resource
from source_google_ads.common.problems import ConfigError
from source_google_ads.common.schedule import WEEK
from source_google_ads.config import Config
from source_google_ads.google.api.errors import RULES, ApiError, stream_error
from source_google_ads.state.saved import SavedState, StreamState

INVALID_QUERY = "INVALID_QUERY"


def row_definition_hash(resource: Resource, types: FieldTypes) -> str | None:
    """Hash a custom query's grain and filter, which define its rows. Its other columns are left out."""
    identity = Identity.of(resource, types.splitting_resources)
    filters = Query((), resource.query.resource, (*resource.query.conditions, *resource.dates.lists)).canonical_text
    return (
        digest(identity.names, identity.dated, identity.segments, str(resource.period), filters)
        if resource.is_custom
        else None
    )


def unreadable(resource: Resource, types: FieldTypes) -> ApiError | None:
    """Return an error if Google no longer offers a field that the stream's primary key needs."""
    optional = optional_fields(fitted(resource, types.splits_by_period), types.splitting_resources)
    if not (needed := [field for field in types.missing if field not in optional]):
        return None
    return stream_error(
        f"{resource.name} cannot be read: Google no longer offers {', '.join(needed)} there, which its id needs. "
        "Deselect the stream, and upgrade the connector."
    )


def load_field_types(
    resources: Sequence[Resource],
    states: Mapping[str, StreamState[Any]],
    config: Config,
    version: Callable[[], str],
    fetch: Callable[[], Fields | ApiError],
    now: int,
) -> dict[str, FieldTypes | ApiError]:
    """Give each stream its field types, or the reason why it cannot be read.

    Google is asked only for a new query or version, and weekly while a field is missing.
    """

    def known(resource: Resource) -> FieldTypes | None:
        saved = states[resource.name].saved
        is_same = saved.query == digest(version(), str(resource.query)) and not resource.refusals
        return saved.field_types if is_same and saved.field_types and saved.field_types.fits(resource.query) else None

    def is_old(saved: SavedState) -> bool:
        return saved.refit_at is not None and (now >= saved.refit_at or (bool(config.resync) and not saved.resyncs))

    found: dict[str, FieldTypes | ApiError] = {each.name: types for each in resources if (types := known(each))}
    stale = [each for each in resources if each.name not in found or is_old(states[each.name].saved)]
    fields = fetch() if stale else {}
    if isinstance(fields, ApiError):
        for resource in stale:
            problems = [f"{resource.label}: {refusal}" for refusal in resource.refusals]
            found.setdefault(resource.name, _invalid(problems) if problems else fields)
    else:
        for resource in stale:
            saved = states[resource.name].saved
            # A history table has its entity's extra fields, and the same words for a fault in them.
            configured = config.built_in[resource.base] if resource.base else resource
            if problems := user_problems(configured, fields, version() != config.api_version):
                found[resource.name] = _invalid(problems)
                continue
            found[resource.name] = saved.field_types = FieldTypes.of(resource, fields, saved.field_types)
            saved.query = digest(version(), str(resource.query))
            saved.refit_at = now + WEEK if saved.field_types.missing else None
    for resource in resources:
        if isinstance(each := found[resource.name], FieldTypes):
            found[resource.name] = (
                _changed_meaning_error(resource, each, states[resource.name].saved)
                or unreadable(resource, each)
                or each
            )
    return found


def _invalid(problems: Sequence[str]) -> ApiError:
    return ApiError(INVALID_QUERY, RULES["HTTP_4XX"], str(ConfigError(*problems)))


def _changed_meaning_error(resource: Resource, types: FieldTypes, saved: SavedState) -> ApiError | None:
    # State of version 1 has a hash of the whole query.
    if saved.row_definition == digest(resource.query.canonical_text):
        saved.row_definition = row_definition_hash(resource, types)
    if saved.row_definition in (None, row_definition_hash(resource, types)):
        return None
    return stream_error(
        f"{resource.label} has changed what a row is, or its filter, since it was synced, so its table would mix two "
        f"meanings. Rename it, or clear the state and data of {resource.name}."
    )
