"""Fetch Google's field metadata."""

import msgspec

from source_google_ads.catalog.gaql.fields import Field, Fields
from source_google_ads.google.api.client import Client
from source_google_ads.google.api.errors import own_error


def fetch_fields(client: Client) -> Fields:
    """Fetch every field, for one operation. All are needed to suggest the right name for a misspelt one."""
    query = f"SELECT {', '.join(Field.__struct_fields__)}"
    fields = {}
    try:
        for rows in client.search_fields(query):
            for field in decode_fields(rows):
                fields[field.name] = field
    except msgspec.DecodeError as error:
        raise own_error("BROKEN_REPLY", f"Google sent an unreadable list of fields: {error}.") from None
    return fields


def decode_fields(rows: bytes) -> tuple[Field, ...]:
    return msgspec.json.decode(rows, type=tuple[Field, ...])
