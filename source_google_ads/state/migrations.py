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

# Version 1's words for why an account is behind.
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
        _rename_version_1_fields(position)
    ledgers = {}
    for account_id, blob in old.ledgers.items():
        ledgers[account_id] = _from_version_1_ledger(blob, positions.setdefault(account_id, {}))
    pauses = {
        key: (until, "RESOURCE_EXHAUSTED", f"Google's quota allows no requests until {utc_text(until)}.")
        for key, until in old.pauses.items()
    }
    last_poll = max((position.get("polled_at", 0) for position in positions.values()), default=0)
    unchanged = {key: value for key, value in msgspec.structs.asdict(old).items() if value and key != "shape"}
    return unchanged | {
        "version": 2,
        "positions": pack(positions),
        "ledgers": ledgers,
        "pauses": pack(pauses),
        "field_types": old.shape,
        # Version 1's field types do not tell resource names from other text, so fetch them again after a week.
        "refit_at": last_poll + WEEK,
    }


def _rename_version_1_fields(position: dict[str, Any]) -> None:
    if cause := _CAUSES.get(position.get("refused") or position.get("status", "")):
        position["problem"] = (cause, position.get("message", ""))
    # Both are set, since each cursor type ignores the fields that it does not have.
    position["whole_at"] = position.get("deep_at")
    position["client_key"] = position.get("settings")


def _from_version_1_ledger(blob: bytes, position: dict[str, Any]) -> bytes:
    """Encode an account's ledger anew. For an entity stream, also note in `position` whether it had lost its keys."""
    entries, key_count, keys = _decode_version_1_ledger(blob)
    is_entity_stream = "feed_from" in position
    if is_entity_stream:
        # An entity's ledger entries had no digest, and lost their keys when the state grew too large.
        position["is_untracked"] = 0 in entries and entries[0].members is None
        entries = {partition: Entry(0, entry.members) for partition, entry in entries.items() if entry.members}
    return encode(entries, key_count, keys, is_trimmed=False)


def _decode_version_1_ledger(blob: bytes) -> tuple[dict[int, Entry], int, bytes]:
    """Give a ledger's entries by partition, the number of its keys, and those keys, still compressed."""
    if not is_intact(blob):
        raise ValueError("a ledger fails its checksum")
    after_checksum = blob[4:]
    rows, fingerprints, key_count, keys = msgspec.msgpack.decode(after_checksum, type=tuple[bytes, bytes, int, bytes])
    entries = {}
    partition = 0
    offset = 0
    for row in msgspec.msgpack.decode(zlib.decompress(rows)):
        distance_from_previous, revision, digest, members, has_fingerprints, may_have_stale_rows = row
        partition += distance_from_previous
        entry = Entry(digest, revision=revision, may_have_stale_rows=may_have_stale_rows)
        if members is not None:
            entry.members = int.from_bytes(members, "little")
            if has_fingerprints:
                # All entries' fingerprints are in one run of bytes, 4 for each key.
                end = offset + 4 * entry.members.bit_count()
                entry.fingerprints = fingerprints[offset:end]
                entry.digest = digest_of(array("I", entry.fingerprints))
                offset = end
        entries[partition] = entry
    return entries, key_count, keys


def _from_version_2(saved: Mapping[str, Any]) -> dict[str, Any]:
    flat_positions = unpack(msgspec.convert(saved.get("positions"), bytes), dict[str, Any])
    positions = {account_id: _split_position(flat) for account_id, flat in flat_positions.items()}
    return {**saved, "version": 3, "positions": pack(positions)}


def _split_position(flat: Mapping[str, Any]) -> dict[str, Any]:
    """Split a flat position of version 2 into its cursor, schedule, health and sent records."""
    main_read = "whole" if "feed_from" in flat else "poll"
    costs = {"refetch": flat.get("refetches"), main_read: flat.get("cost_factor")}
    position = {
        "cursor": {key: value for key, value in flat.items() if key in _CURSOR_FIELDS},
        "schedule": {"tried_at": flat.get("tried_at"), "costs": {read: cost for read, cost in costs.items() if cost}},
    }
    for record, keys in _FLAT_FIELDS.items():
        position[record] = {key: flat[key] for key in keys if key in flat}
    return position


def _from_version_3(saved: Mapping[str, Any]) -> dict[str, Any]:
    """Version 4 only adds fields. It has a number of its own since 0.3.0 would drop them without a word."""
    return {**saved, "version": 4}
