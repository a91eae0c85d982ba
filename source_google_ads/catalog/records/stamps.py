"""The columns that hold one value for many rows, and so are no part of a row's fingerprint."""

from collections.abc import Collection

import msgspec

from source_google_ads.catalog.records.columns import INTEGER, TIMESTAMP
from source_google_ads.catalog.records.layout import Properties
from source_google_ads.catalog.resources.reports import AD_SPEND_DAILY
from source_google_ads.catalog.resources.resource import Kind, Resource

DELETED_AT = "_ab_cdc_deleted_at"
_ALWAYS: Properties = {"synced_at": TIMESTAMP, DELETED_AT: TIMESTAMP}


class Stamps:
    """Writes a stream's shared columns as the JSON that ends each row. `resource` is None for sync_status."""

    def __init__(self, resource: Resource | None, selected: Collection[str] | None, synced_at: str) -> None:
        kind = resource and resource.kind
        self.columns: Properties = (
            {"fetched_at": TIMESTAMP} if resource and resource.name == AD_SPEND_DAILY.name else {}
        )
        self.columns |= {"revision": INTEGER} if kind in (Kind.REPORT, Kind.REREAD) else {}
        self.columns |= {} if kind is Kind.AS_WRITTEN else _ALWAYS
        self._sent = [name for name in self.columns if selected is None or name in selected or name in _ALWAYS]
        self._synced_at = synced_at

    def __call__(self, revision: int = 0, deleted: bool = False) -> bytes:
        at = self._synced_at
        values = {"revision": revision, "fetched_at": at, "synced_at": at, DELETED_AT: at if deleted else None}
        return b"," + msgspec.json.encode({name: values[name] for name in self._sent})[1:-1] if self._sent else b""
