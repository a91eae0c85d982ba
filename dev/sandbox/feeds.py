"""The rows of change_status and change_event."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

from dev.sandbox import protos
from dev.sandbox.account import Account
from dev.sandbox.entities import Change, Entity
from dev.sandbox.protos import Json
from dev.sandbox.resources import FEED_TIMES, resource_name
from dev.sandbox.validate import Plan

_STATUSES = {"CREATE": "ADDED", "UPDATE": "CHANGED", "REMOVE": "REMOVED"}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def feed_rows(account: Account, plan: Plan) -> list[Entity]:
    feed, now = plan.query.resource, account.clock.now()
    types = protos.field(f"{feed}.{'change_' if feed == 'change_event' else ''}resource_type").enum
    in_range = [f.test for f in plan.filters if f.field == FEED_TIMES[feed]]
    precision = "seconds" if account.quirks.change_times_without_fraction else "microseconds"
    zone = account.zone
    listed = []
    for number, change in enumerate(list(account.changes)):
        stamp = _stamp(change.at.astimezone(UTC), zone, precision)
        if change.listed_at <= now and change.entity.kind.upper() in types and all(t(stamp) for t in in_range):
            listed.append((change, stamp, number))
    if feed == "change_event":
        return [_event(account, *item) for item in listed]
    latest = {item[0].entity.resource_name: item for item in sorted(listed, key=lambda item: item[0].at)}
    return [_status(account, change, stamp, types) for change, stamp, _ in latest.values()]


@lru_cache(maxsize=50_000)
def _stamp(moment: datetime, zone: ZoneInfo, precision: str) -> str:
    return moment.astimezone(zone).replace(tzinfo=None).isoformat(" ", precision)


def _status(account: Account, change: Change, stamp: str, types: list[str]) -> Entity:
    entity = change.entity
    links = _ancestors(entity, ("campaign", "ad_group", "asset", "asset_set", "shared_set", entity.kind))
    fields = {kind: link.resource_name for kind, link in links.items()} | {
        "last_change_date_time": stamp,
        "resource_type": entity.kind.upper(),
        "resource_status": _STATUSES[change.operation],
    }
    tail = f"{_micros(change)}-{types.index(entity.kind.upper())}-{entity.tail.replace('~', '-')}"
    return Entity("change_status", resource_name(account.id, "change_status", tail), fields, links)


def _event(account: Account, change: Change, stamp: str, number: int) -> Entity:
    if stamp in change.events:
        return change.events[stamp]
    entity = change.entity
    links = _ancestors(entity, ("campaign", "ad_group", "asset"))
    fields: Json = {kind: link.resource_name for kind, link in links.items()} | {
        "change_date_time": stamp,
        "change_resource_type": entity.kind.upper(),
        "change_resource_name": entity.resource_name,
        "resource_change_operation": change.operation,
        "client_type": "GOOGLE_ADS_WEB_CLIENT",
        "user_email": "ads-admin@example.com",
        "changed_fields": sorted(_paths(change.new)),
        "old_resource": {entity.kind: change.old},
        "new_resource": {entity.kind: change.new},
    }
    name = resource_name(account.id, "change_event", f"{_micros(change)}~{number}~0")
    change.events[stamp] = Entity("change_event", name, fields, links)
    return change.events[stamp]


def _ancestors(entity: Entity, kinds: tuple[str, ...]) -> dict[str, Entity]:
    return {kind: found for kind in kinds if (found := entity.related(kind))}


def _micros(change: Change) -> int:
    return (change.at - _EPOCH) // timedelta(microseconds=1)


def _paths(fields: Json) -> Iterator[str]:
    for name, value in fields.items():
        if isinstance(value, dict) and value:
            yield from (f"{name}.{path}" for path in _paths(value))
        else:
            yield name
