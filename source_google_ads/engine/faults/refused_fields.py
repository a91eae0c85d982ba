"""Remember, for each account, the fields that Google refused, and try them again weekly."""

from collections.abc import Iterator
from typing import Any

from source_google_ads.catalog.resources.fitting import optional_fields
from source_google_ads.common.problems import some_of
from source_google_ads.common.schedule import is_week_over
from source_google_ads.google.api.field_selection import FieldSelection
from source_google_ads.readers.contract import StreamContext
from source_google_ads.state.positions import Health


def field_selection_for(stream: StreamContext[Any], account_id: str) -> FieldSelection:
    health = stream.state.position(account_id).health
    optional = optional_fields(stream.resource, stream.field_types.splitting_resources)
    refused = () if is_week_over(health.refused_at, stream.now) else health.refused_fields
    return FieldSelection(optional, (*stream.field_types.missing, *refused))


def note_refused_fields(stream: StreamContext[Any], health: Health, field_selection: FieldSelection) -> None:
    refused = field_selection.left_out - set(stream.field_types.missing)
    back = field_selection.served.intersection(health.refused_fields)
    if back or (refused and is_week_over(health.refused_at, stream.now)):
        health.refused_at = stream.now
    health.refused_fields = sorted({*health.refused_fields, *refused} - back)
    health.refused_at = health.refused_at if health.refused_fields else None
    health.has_regained_field |= bool(back)


def field_warnings(stream: StreamContext[Any]) -> Iterator[str]:
    name, positions = stream.resource.name, stream.state.positions
    if missing := stream.field_types.missing:
        yield f"{name} is read without {some_of(missing)}, which Google no longer offers. It is no longer filled."
    if accounts := sorted(account_id for account_id, each in positions.items() if each.health.refused_fields):
        fields = sorted({field for each in positions.values() for field in each.health.refused_fields})
        yield (
            f"{name} is read without {some_of(fields)}, which Google refuses in {len(accounts)} accounts "
            f"({some_of(accounts, 3)}). The column is not filled there, and is tried again each week."
        )
