"""The columns that hold one value for many rows, and so are no part of a row's fingerprint."""

from collections.abc import Collection

import msgspec

from source_google_ads.catalog.records.columns import INTEGER, TIMESTAMP
from source_google_ads.catalog.records.layout import Properties
from source_google_ads.catalog.resources.reports import AD_SPEND_DAILY
from source_google_ads.catalog.resources.resource import Kind, Resource

DELETED_AT = "_ab_cdc_deleted_at"
# These are sent even if they are deselected.
_ALWAYS: Properties = {"synced_at": TIMESTAMP, DELETED_AT: TIMESTAMP}


class Stamps:
    """Writes a stream's shared columns as the JSON that ends each row. `resource` is None for sync_status."""

    def __init__(self, resource: Resource | None, selected: Collection[str] | None, synced_at: str) -> None:
        self.columns = _shared_columns(resource)
        self._sent_names = [name for name in self.columns if selected is None or name in selected or name in _ALWAYS]
        self._synced_at = synced_at

    def __call__(self, revision: int = 0, deleted: bool = False) -> bytes:
        """Give the JSON to append to a row before its closing brace, such as `,"revision":3,"synced_at":"..."`."""
        if not self._sent_names:
            return b""
        values = {
            "revision": revision,
            "fetched_at": self._synced_at,
            "synced_at": self._synced_at,
            DELETED_AT: self._synced_at if deleted else None,
        }
        encoded = msgspec.json.encode({name: values[name] for name in self._sent_names})
        return b"," + encoded[1:-1]


def _shared_columns(resource: Resource | None) -> Properties:
    if resource is None:
        return dict(_ALWAYS)
    if resource.kind is Kind.AS_WRITTEN:
        return {}
    columns: Properties = {}
    if resource.name == AD_SPEND_DAILY.name:
        columns["fetched_at"] = TIMESTAMP
    if resource.kind in (Kind.REPORT, Kind.REREAD):
        columns["revision"] = INTEGER
    return columns | _ALWAYS
