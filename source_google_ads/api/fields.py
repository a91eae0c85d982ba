"""Fetch Google's field metadata, and know when its versions end."""

from datetime import date, timedelta

import msgspec

from source_google_ads.api.client import Client
from source_google_ads.gaql.fields import Field, Fields

_SUNSETS = {"v25": date(2027, 8, 1)}
_NOTICE = timedelta(days=120)


def fetch_fields(client: Client) -> Fields:
    """Fetch every field for one operation; near misses are sought among all of them."""
    query = f"SELECT {', '.join(Field.__struct_fields__)}"
    return {
        field.name: field
        for rows in client.search_fields(query)
        for field in msgspec.json.decode(rows, type=list[Field])
    }


def sunset_warnings(version: str, today: date) -> list[str]:
    sunset = _SUNSETS[version]
    if today < sunset - _NOTICE:
        return []
    return [f"Google's sunset of API {version} is in {sunset:%B %Y}, when it stops answering. Upgrade the connector."]
