"""The state of sync_status under Airbyte: its rows that no stream's state can date or delete.

They stand for an id whose look-up failed, or a client that has left, and are deleted once it succeeds or is excluded.
It also has the rows of excluded clients that are deleted already, so that each deletion is sent once.
"""

import base64
import zlib
from collections.abc import Collection, Mapping
from typing import Any

import msgspec

from source_google_ads.catalog.records.packing import pack, unpack
from source_google_ads.engine.status.statuses import StatusKey
from source_google_ads.state.saved import VERSION

# The due time of each row of sync_status, by account and stream.
DueTimes = dict[StatusKey, int]


def due_times_in(state: Mapping[str, Any]) -> DueTimes:
    """Give the listed rows. A damaged state lists nothing, which at worst leaves an old row in the table."""
    return _unpacked(state.get("listed", ""))


def deleted_in(state: Mapping[str, Any]) -> set[StatusKey]:
    """Give the rows whose deletion has been sent, though their streams still have state for the account."""
    return set(_unpacked(state.get("deleted", "")))


def state_with(listed: DueTimes, deleted: Collection[StatusKey] = ()) -> dict[str, Any] | None:
    """Make sync_status's state, if it needs any."""
    parts = {"listed": listed, "deleted": dict.fromkeys(deleted, 0)}
    packed = {name: _packed(rows) for name, rows in parts.items() if rows}
    return {"version": VERSION, **packed} if packed else None


def _packed(rows: DueTimes) -> str:
    by_account: dict[str, dict[str, int]] = {}
    for (account_id, stream), due_at in sorted(rows.items()):
        by_account.setdefault(account_id, {})[stream] = due_at
    return base64.b64encode(pack(by_account)).decode()


def _unpacked(text: Any) -> DueTimes:
    try:
        by_account = unpack(base64.b64decode(text), dict[str, int])
    except (ValueError, TypeError, zlib.error, msgspec.DecodeError):
        return {}
    rows: DueTimes = {}
    for account_id, due_times in by_account.items():
        if account_id.isdecimal():
            rows |= {(account_id, stream): due_at for stream, due_at in due_times.items()}
    return rows


def room_for_due_times(accounts: int, streams: int) -> int:
    """Give the bytes to keep for that state's message, within the limit on all state."""
    if not accounts:
        return 0
    # The message itself, each stream's name once, and each account's rows, which compress well.
    return 200 + 16 * streams + accounts * (16 + streams // 2)
