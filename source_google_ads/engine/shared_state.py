"""State that all of a connection's streams share: operations spent, quota pauses and the account directory."""

import time
from collections.abc import Iterable
from typing import Any

import msgspec

from source_google_ads.common.schedule import MINUTE
from source_google_ads.engine.running.jobs import CHANGE_FEED, LOOK_UP
from source_google_ads.google.accounts.directory import Listing, Refusal
from source_google_ads.state.saved import Pause, StreamState

# The steps that serve many streams, and whose outages are therefore counted here.
SHARED_STEPS = (LOOK_UP, CHANGE_FEED)


class SharedState(msgspec.Struct, omit_defaults=True):
    """The connection-wide state that every command loads and saves. docs/formats.md describes each field."""

    spent: list[tuple[int, int]] = []
    retried: list[tuple[int, int]] = []
    saving_since: int | None = None
    # The configured budget, and the lower daily limit that Google has reported since that budget was set.
    access_limit: tuple[int, int] | None = None
    last_poll: int = 0
    synced_at: str | None = None
    api_versions: tuple[str, str] | None = None
    outages: dict[str, int] = {}
    pauses: dict[str, Pause] = {}
    directory: dict[str, Listing | Refusal] = {}
    # By stream: a hash of the warnings about its query, once it has been synced with them.
    explained: dict[str, str] = {}


def merged(parts: Iterable[SharedState]) -> SharedState:
    """Add up the spending of several parts, and keep the latest of everything else."""
    whole = SharedState()
    for part in parts:
        whole.spent += part.spent
        whole.retried += part.retried
        if (part.synced_at or "") >= (whole.synced_at or ""):
            whole.saving_since, whole.access_limit = part.saving_since, part.access_limit
        whole.last_poll = max(whole.last_poll, part.last_poll)
        whole.synced_at = max(whole.synced_at or "", part.synced_at or "") or None
        whole.api_versions = whole.api_versions or part.api_versions
        whole.outages |= part.outages
        whole.explained |= part.explained
        whole.pauses = dict(sorted([*whole.pauses.items(), *part.pauses.items()], key=lambda pair: pair[1].until))
        listings = [*whole.directory.items(), *part.directory.items()]
        whole.directory = dict(sorted(listings, key=lambda pair: pair[1].looked_up_at))
    return whole


def shared_part_of(state: StreamState[Any]) -> SharedState:
    """Extract the shared state saved in a stream's state, where Airbyte syncs and 0.2.0's warehouses keep it."""
    saved = state.saved
    listed: Any = Listing | Refusal
    turns = (each.schedule.tried_at or 0 for each in state.positions.values())
    return SharedState(
        saved.spent,
        saved.retried,
        saved.saving_since,
        saved.access_limit,
        max((each for each in turns if each <= time.time() + MINUTE), default=0),
        saved.synced_at,
        saved.api_versions,
        {step: count for step, count in saved.outages.items() if step in SHARED_STEPS},
        state.unpack(saved.pauses, Pause),
        state.unpack(saved.directory, listed),
        {state.stream: saved.explained} if saved.explained else {},
    )
