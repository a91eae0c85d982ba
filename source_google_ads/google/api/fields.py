"""Fetch Google's field metadata."""

import msgspec

from source_google_ads.catalog.gaql.fields import Field, Fields
from source_google_ads.google.api.client import Client
from source_google_ads.google.api.errors import own_error


def fetch_fields(client: Client) -> Fields:
    """Fetch every field for one operation; near misses are sought among all of them."""
    query = f"SELECT {', '.join(Field.__struct_fields__)}"
    try:
        return {
            field.name: field
            for rows in client.search_fields(query)
            for field in msgspec.json.decode(rows, type=list[Field])
        }
    except msgspec.DecodeError as error:
        raise own_error("BROKEN_REPLY", f"Google sent an unreadable list of fields: {error}.") from None
