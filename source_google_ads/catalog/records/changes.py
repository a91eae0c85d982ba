"""What Google's change feed, `change_status`, says of an entity, as columns."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from itertools import repeat
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import msgspec
import xxhash

from source_google_ads.catalog.records.columns import TEXT, TIMESTAMP, column_name
from source_google_ads.catalog.records.layout import Properties, RecordLayout
from source_google_ads.catalog.resources.resource import Resource

CHANGE_COLUMNS: Properties = {
    "changed_at": TIMESTAMP,
    "change_status_last_change_date_time": TEXT,
    "change_status_resource_status": TEXT,
}
# How each parent is spelt in its resource name, as in customers/1/adGroups/2.
_PARENT_COLLECTIONS = {"campaign": "campaigns", "ad_group": "adGroups", "asset": "assets"}


class Change(NamedTuple):
    """An entity's latest change."""

    # The resource name of the change itself.
    name: str
    # In the account's time zone.
    local_time: str
    status: str
    # The resource name of the entity's campaign, or "".
    campaign: str

    @property
    def key(self) -> str:
        """Give a short hash that identifies this change in the ledger."""
        return xxhash.xxh64_hexdigest("|".join(self).encode())

    def utc(self, zone: ZoneInfo, now: float) -> str:
        """Convert the local time to UTC. It is ambiguous in the hour that repeats when clocks go back."""
        local = datetime.fromisoformat(self.local_time)
        earlier = local.replace(tzinfo=zone, fold=0).astimezone(UTC)
        later = local.replace(tzinfo=zone, fold=1).astimezone(UTC)
        # The change's id starts with its epoch time. Failing that, take the later reading unless it is in the future.
        epoch_text = self.name.rpartition("/")[2][:10]
        is_epoch_time = epoch_text.isdecimal() and abs(int(epoch_text) - earlier.timestamp()) < 7200
        latest_possible = int(epoch_text) if is_epoch_time else now
        return (later if int(later.timestamp()) <= latest_possible else earlier).isoformat()


def status_columns(resource: Resource, columns: Collection[str]) -> list[str]:
    """Name those of a stream's columns that say REMOVED of an entity that is removed or gone."""
    names = (column_name(f"{resource.query.resource}.status"), "change_status_resource_status")
    return [name for name in names if name in columns]


def change_columns(changes: Sequence[Change | None], zone: ZoneInfo, now: float) -> dict[str, Iterable[Any]]:
    """Give the values of `CHANGE_COLUMNS` for some entities. One with no known change counts as changed `now`."""
    read_at = datetime.fromtimestamp(now, UTC).isoformat()
    return {
        "changed_at": [change.utc(zone, now) if change else read_at for change in changes],
        "change_status_last_change_date_time": [change.local_time if change else None for change in changes],
        "change_status_resource_status": [change.status if change else None for change in changes],
    }


def with_columns(
    lines: Sequence[bytes], added: Mapping[str, Iterable[Any]], selected: Collection[str] | None
) -> list[bytes]:
    """Append the selected columns of `added` to rows, which are JSON objects without their closing brace."""
    names = [name for name in added if selected is None or name in selected]
    if not names:
        return list(lines)
    values_by_row = zip(*(added[name] for name in names), strict=True)
    objects = (msgspec.json.encode(dict(zip(names, values, strict=True))) for values in values_by_row)
    # Each object goes on the end of its line without its braces.
    return [b"%b,%b" % (line, encoded[1:-1]) for line, encoded in zip(lines, objects, strict=True)]


def gone_entities(
    resource: Resource,
    layout: RecordLayout,
    account_id: str,
    changes: Mapping[str, Change | None],
    zone: ZoneInfo,
    now: float,
) -> list[bytes]:
    """Write rows for entities that Google no longer returns, with only their resource names, ids and REMOVED."""
    rows = [_row_from_name(resource, name, account_id, change) for name, change in changes.items()]
    values: dict[str, Iterable[Any]] = {column: [row.get(column) for row in rows] for column in layout.fields}
    values |= change_columns(list(changes.values()), zone, now)
    values["id"] = changes.keys()
    values["customer_id"] = repeat(int(account_id))
    values["change_status_resource_status"] = repeat("REMOVED")
    return layout.writer.lines(len(changes), values)


def _row_from_name(resource: Resource, name: str, account_id: str, change: Change | None) -> dict[str, Any]:
    """Give the columns of a removed entity that its resource name and its last change reveal."""
    entity_type = resource.query.resource
    # The name ends in its ids, as in customers/1/adGroupAds/2~3.
    id_fields = resource.name_parts or (f"{entity_type}.id",)
    parts = dict(zip(id_fields, name.rpartition("/")[2].split("~"), strict=False))
    if change and change.campaign:
        parts.setdefault("campaign.id", change.campaign.rpartition("/")[2])

    fields: dict[str, Any] = {f"{entity_type}.resource_name": name, f"{entity_type}.status": "REMOVED"}
    for field, part in parts.items():
        fields[field] = _integer_or_none(part) if field.endswith("id") else part
    for parent, collection in _PARENT_COLLECTIONS.items():
        if parent_id := parts.get(f"{parent}.id"):
            fields[f"{entity_type}.{parent}"] = f"customers/{account_id}/{collection}/{parent_id}"
    return {column_name(field): value for field, value in fields.items()}


def _integer_or_none(text: str) -> int | None:
    return int(text) if text.lstrip("-").isdecimal() else None
