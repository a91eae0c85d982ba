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
    """Choose what a read leaves out: fields that Google no longer offers, and those refused here in the last week."""
    health = stream.state.position(account_id).health
    left_out = list(stream.field_types.missing)
    if not is_week_over(health.refused_at, stream.now):
        left_out += health.refused_fields
    optional = optional_fields(stream.resource, stream.field_types.splitting_resources)
    return FieldSelection(optional, left_out)


def note_refused_fields(stream: StreamContext[Any], health: Health, field_selection: FieldSelection) -> None:
    """After a read: save the fields that Google refused in the account, and drop those that it serves again."""
    refused = field_selection.left_out - set(stream.field_types.missing)
    regained = field_selection.served.intersection(health.refused_fields)
    if regained:
        health.has_regained_field = True
    health.refused_fields = sorted({*health.refused_fields, *refused} - regained)
    if not health.refused_fields:
        health.refused_at = None
    elif regained or (refused and is_week_over(health.refused_at, stream.now)):
        health.refused_at = stream.now  # this read tried the fields, so a new week of waiting starts


def field_warnings(stream: StreamContext[Any]) -> Iterator[str]:
    """Warn of the fields that a stream is read without, in all accounts or in some."""
    name = stream.resource.name
    if missing := stream.field_types.missing:
        yield f"{name} is read without {some_of(missing)}, which Google no longer offers. It is no longer filled."

    account_ids = []
    fields: set[str] = set()
    for account_id, position in stream.state.positions.items():
        if position.health.refused_fields:
            account_ids.append(account_id)
            fields.update(position.health.refused_fields)
    if account_ids:
        yield (
            f"{name} is read without {some_of(sorted(fields))}, which Google refuses in {len(account_ids)} accounts "
            f"({some_of(sorted(account_ids), 3)}). The column is not filled there, and is tried again each week."
        )
