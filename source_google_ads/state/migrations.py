"""Bring the state that a release wrote up to today's format."""

from collections.abc import Mapping
from typing import Any

import msgspec

from source_google_ads.records.packing import pack, unpack
from source_google_ads.state.positions import Cause
from source_google_ads.timing.schedule import utc_text

_CAUSES = {
    "account": Cause.ACCOUNT_REFUSED,
    "poll": Cause.STREAM_REFUSED,
    "metric": Cause.METRIC_DENIED,
    "query": Cause.FAULT,
    "throttled": Cause.QUOTA,
    "deferred": Cause.NOT_ASKED,
}


class _Version1(msgspec.Struct):
    """The state of release 0.1.0, in which 0 and empty text stood for none."""

    meaning: str
    query: str
    revision: int
    spent: list[tuple[int, int]]
    pauses: dict[str, int]
    directory: bytes
    positions: bytes
    ledgers: dict[str, bytes]
    shape: Any = None


def from_version_1(saved: Mapping[str, Any]) -> dict[str, Any]:
    old = msgspec.convert(saved, _Version1)
    positions = unpack(old.positions, dict[str, Any])
    for position in positions.values():
        if cause := _CAUSES.get(position.get("refused") or position.get("status", "")):
            position["problem"] = (cause, position.get("message", ""))
        # Each kind of position takes the one of these that is its own.
        position |= {"whole_at": position.get("deep_at"), "client_key": position.get("settings")}
    pauses = {
        key: (until, "RESOURCE_EXHAUSTED", f"Google's quota allows no requests until {utc_text(until)}.")
        for key, until in old.pauses.items()
    }
    kept = {key: value for key, value in msgspec.structs.asdict(old).items() if value or key == "ledgers"}
    return kept | {"version": 2, "field_types": old.shape, "positions": pack(positions), "pauses": pack(pauses)}
