"""Migrate state saved by earlier releases to the current format."""

import zlib
from array import array
from collections.abc import Mapping
from typing import Any

import msgspec

from source_google_ads.catalog.records.packing import pack, unpack
from source_google_ads.common.schedule import WEEK, utc_text
from source_google_ads.state.ledgers.contents import digest_of
from source_google_ads.state.ledgers.encoding import Entry, encode, is_intact
from source_google_ads.state.positions import Cause, EntityCursor, SpendCursor

_CAUSES = {
    "account": Cause.ACCOUNT_REFUSED,
    "poll": Cause.STREAM_REFUSED,
    "metric": Cause.METRIC_DENIED,
    "query": Cause.FAULT,
    "throttled": Cause.QUOTA,
    "deferred": Cause.NOT_ASKED,
}


# Version 2 kept each position as one flat record. These are the records that its fields move to.
_FLAT_FIELDS = {
    "health": ("problem", "refused_fields", "refused_at", "has_regained_field"),
    "sent": ("in_flight", "is_untracked", "ledger_version"),
}
_CURSOR_FIELDS = {*EntityCursor.__struct_encode_fields__, *SpendCursor.__struct_encode_fields__}


class _Version1(msgspec.Struct):
    """The state of release 0.1.0, which saved 0 or an empty string for a missing value."""

    meaning: str
    query: str
    revision: int
    spent: list[tuple[int, int]]
    pauses: dict[str, int]
    directory: bytes
    positions: bytes
    ledgers: dict[str, bytes]
    shape: Any = None


def migrated(saved: Mapping[str, Any]) -> Mapping[str, Any]:
    """Bring a state of any released version to the current one."""
    for version, migrate in ((1, _from_version_1), (2, _from_version_2), (3, _from_version_3)):
        if saved["version"] == version:
            saved = migrate(saved)
    return saved


def _from_version_1(saved: Mapping[str, Any]) -> dict[str, Any]:
    old = msgspec.convert(saved, _Version1)
    positions = unpack(old.positions, dict[str, Any])
    for position in positions.values():
        if cause := _CAUSES.get(position.get("refused") or position.get("status", "")):
            position["problem"] = (cause, position.get("message", ""))
        # Both are set, since each cursor type ignores the fields that it does not have.
        position |= {"whole_at": position.get("deep_at"), "client_key": position.get("settings")}
    for account_id, blob in list(old.ledgers.items()):
        position = positions.setdefault(account_id, {})
        entries, key_count, keys = _ledger(blob)
        if "feed_from" in position:
            # An entity's ledger entries had no digest, and lost their keys when the state grew too large.
            position["is_untracked"] = any(entry.members is None for unit, entry in entries.items() if unit == 0)
            entries = {unit: Entry(0, entry.members) for unit, entry in entries.items() if entry.members}
        old.ledgers[account_id] = encode(entries, key_count, keys, is_trimmed=False)
    pauses = {
        key: (until, "RESOURCE_EXHAUSTED", f"Google's quota allows no requests until {utc_text(until)}.")
        for key, until in old.pauses.items()
    }
    kept = {key: value for key, value in msgspec.structs.asdict(old).items() if value or key == "ledgers"}
    # Version 1's field types do not tell resource names from other text, so fetch them again after a week.
    kept["refit_at"] = max((each.get("polled_at", 0) for each in positions.values()), default=0) + WEEK
    return kept | {"version": 2, "field_types": old.shape, "positions": pack(positions), "pauses": pack(pauses)}


def _from_version_2(saved: Mapping[str, Any]) -> dict[str, Any]:
    """Split each flat position into its cursor, schedule, health and sent records."""
    positions = unpack(msgspec.convert(saved.get("positions"), bytes), dict[str, Any])
    for account_id, flat in positions.items():
        costs = {"refetch": flat.get("refetches"), "whole" if "feed_from" in flat else "poll": flat.get("cost_factor")}
        schedule = {"tried_at": flat.get("tried_at"), "costs": {key: cost for key, cost in costs.items() if cost}}
        records = {name: {key: flat[key] for key in keys if key in flat} for name, keys in _FLAT_FIELDS.items()}
        cursor = {key: value for key, value in flat.items() if key in _CURSOR_FIELDS}
        positions[account_id] = {"cursor": cursor, "schedule": schedule, **records}
    return {**saved, "version": 3, "positions": pack(positions)}


def _from_version_3(saved: Mapping[str, Any]) -> dict[str, Any]:
    """Version 4 only adds fields. It has a number of its own since 0.3.0 would drop them without a word."""
    return {**saved, "version": 4}


def _ledger(blob: bytes) -> tuple[dict[int, Entry], int, bytes]:
    if not is_intact(blob):
        raise ValueError("a ledger fails its checksum")
    rows, fingerprints, key_count, keys = msgspec.msgpack.decode(blob[4:], type=tuple[bytes, bytes, int, bytes])
    entries, unit, offset = {}, 0, 0
    for gap, revision, digest, members, has_fingerprints, may_have_stale_rows in msgspec.msgpack.decode(
        zlib.decompress(rows)
    ):
        unit += gap
        entry = entries[unit] = Entry(digest, revision=revision, may_have_stale_rows=may_have_stale_rows)
        if members is not None:
            entry.members = int.from_bytes(members, "little")
            if has_fingerprints:
                entry.fingerprints = fingerprints[offset : (offset := offset + 4 * entry.members.bit_count())]
                entry.digest = digest_of(array("I", entry.fingerprints))
    return entries, key_count, keys
