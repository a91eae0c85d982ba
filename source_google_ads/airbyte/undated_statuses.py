"""The state of sync_status under Airbyte: its rows that no stream's state has a due time for.

Most stand for an id whose look-up failed. They are remembered to be dated, and to be deleted once it succeeds.
"""

import base64
import zlib
from collections.abc import Mapping
from typing import Any

import msgspec

from source_google_ads.catalog.records.packing import pack, unpack
from source_google_ads.engine.status.statuses import StatusKey
from source_google_ads.state.saved import VERSION

# The due time of each row of sync_status, by account and stream.
DueTimes = dict[StatusKey, int]


def due_times_in(state: Mapping[str, Any]) -> DueTimes:
    """Read the state. One that is damaged lists nothing, which at worst leaves an old row in the table."""
    try:
        by_account = unpack(base64.b64decode(state.get("listed", "")), dict[str, int])
    except (ValueError, TypeError, zlib.error, msgspec.DecodeError):
        return {}
    listed: DueTimes = {}
    for account_id, due_times in by_account.items():
        if account_id.isdecimal():
            listed |= {(account_id, stream): due_at for stream, due_at in due_times.items()}
    return listed


def state_with(listed: DueTimes) -> dict[str, Any]:
    """Make sync_status's state, which has the due time of each row that no stream's state dates."""
    by_account: dict[str, dict[str, int]] = {}
    for (account_id, stream), due_at in sorted(listed.items()):
        by_account.setdefault(account_id, {})[stream] = due_at
    return {"version": VERSION, "listed": base64.b64encode(pack(by_account)).decode()}


def room_for_due_times(accounts: int, streams: int) -> int:
    """Give the bytes to keep for that state's message, within the limit on all state."""
    if not accounts:
        return 0
    # The message itself, each stream's name once, and each account's rows, which compress well.
    return 200 + 16 * streams + accounts * (16 + streams // 2)
