"""What `change_status` says of an entity, as columns."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from itertools import repeat
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import msgspec
import xxhash

from source_google_ads.catalog.records import columns
from source_google_ads.catalog.records.columns import column_name
from source_google_ads.catalog.records.layout import Properties, RecordLayout
from source_google_ads.catalog.resources.resource import Resource

CHANGE_COLUMNS: Properties = {
    "changed_at": columns.TIMESTAMP,
    "change_status_last_change_date_time": columns.TEXT,
    "change_status_resource_status": columns.TEXT,
}
_PARENT_COLLECTIONS = {"campaign": "campaigns", "ad_group": "adGroups", "asset": "assets"}


class Change(NamedTuple):
    """An entity's latest change."""

    name: str  # of the change itself
    local_time: str
    status: str
    campaign: str

    @property
    def key(self) -> str:
        """Give a short hash that identifies this change in the ledger."""
        return xxhash.xxh64_hexdigest("|".join(self).encode())

    def utc(self, zone: ZoneInfo, now: float) -> str:
        """Convert the local time to UTC. It is ambiguous in the hour that repeats when clocks go back."""
        local = datetime.fromisoformat(self.local_time)
        first, second = (local.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1))
        # The change's id starts with its epoch time. Failing that, take the later reading unless it is in the future.
        stamp = self.name.rpartition("/")[2][:10]
        hint = int(stamp) if stamp.isdecimal() and abs(int(stamp) - first.timestamp()) < 7200 else now
        return (second if int(second.timestamp()) <= hint else first).isoformat()


def status_columns(resource: Resource, columns: Collection[str]) -> list[str]:
    """Name those of a stream's columns that say REMOVED of an entity that is removed or gone."""
    names = (column_name(f"{resource.query.resource}.status"), "change_status_resource_status")
    return [name for name in names if name in columns]


def change_columns(changes: Sequence[Change | None], zone: ZoneInfo, now: float) -> dict[str, Iterable[Any]]:
    read_at = datetime.fromtimestamp(now, UTC).isoformat()
    return {
        "changed_at": [change.utc(zone, now) if change else read_at for change in changes],
        "change_status_last_change_date_time": [change and change.local_time for change in changes],
        "change_status_resource_status": [change and change.status for change in changes],
    }


def with_columns(
    lines: Sequence[bytes], added: Mapping[str, Iterable[Any]], selected: Collection[str] | None
) -> list[bytes]:
    """Append the selected columns of `added` to rows, which are JSON objects without their closing brace."""
    names = [name for name in added if selected is None or name in selected]
    tails = (
        msgspec.json.encode(dict(zip(names, values, strict=True)))
        for values in zip(*map(added.__getitem__, names), strict=True)
    )
    return [b"%b,%b" % (line, tail[1:-1]) for line, tail in zip(lines, tails, strict=True)] if names else list(lines)


def gone_entities(
    resource: Resource,
    layout: RecordLayout,
    account_id: str,
    changes: Mapping[str, Change | None],
    zone: ZoneInfo,
    now: float,
) -> list[bytes]:
    """Write rows for entities that Google no longer returns, with only their resource names, ids and REMOVED."""
    known = [_left_of(resource, name, account_id, change) for name, change in changes.items()]
    values: dict[str, Iterable[Any]] = {name: [each.get(name) for each in known] for name in layout.fields}
    values |= change_columns(list(changes.values()), zone, now)
    values |= {"id": changes, "customer_id": repeat(int(account_id))}
    values["change_status_resource_status"] = repeat("REMOVED")
    return layout.writer.lines(len(changes), values)


def _left_of(resource: Resource, name: str, account_id: str, change: Change | None) -> dict[str, Any]:
    fields: dict[str, Any] = {
        f"{resource.query.resource}.resource_name": name,
        f"{resource.query.resource}.status": "REMOVED",
    }
    parts = dict(
        zip(resource.name_parts or (f"{resource.query.resource}.id",), name.rpartition("/")[2].split("~"), strict=False)
    )
    if change and change.campaign:
        parts.setdefault("campaign.id", change.campaign.rpartition("/")[2])
    for field, part in parts.items():
        fields[field] = (int(part) if part.lstrip("-").isdecimal() else None) if field.endswith("id") else part
    for parent, collection in _PARENT_COLLECTIONS.items():
        if parent_id := parts.get(f"{parent}.id"):
            fields[f"{resource.query.resource}.{parent}"] = f"customers/{account_id}/{collection}/{parent_id}"
    return {column_name(field): value for field, value in fields.items()}
