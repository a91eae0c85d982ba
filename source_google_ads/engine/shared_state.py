"""State that all of a connection's streams share: operations spent, quota pauses and the account directory."""

import time
from collections.abc import Iterable
from typing import Any

import msgspec

from source_google_ads.catalog.records.packing import pack
from source_google_ads.common.schedule import MINUTE
from source_google_ads.engine.running.jobs import CHANGE_FEED, LOOK_UP
from source_google_ads.google.accounts.directory import Listing, Refusal
from source_google_ads.state.saved import Pause, StreamState, damaged

# The steps that serve many streams, and whose outages are therefore counted here.
SHARED_STEPS = (LOOK_UP, CHANGE_FEED)


class SharedState(msgspec.Struct, omit_defaults=True):
    """The connection-wide state that every command loads and saves. docs/formats.md says where it is kept."""

    # For each of the last 24 hours, the time of its last operation and their number: all, and the retries.
    spent: list[tuple[int, int]] = []
    retried: list[tuple[int, int]] = []
    # Since when backfills and costly reads have been saving up operations.
    saving_since: int | None = None
    # The configured budget, and the lower daily limit that Google has reported since that budget was set.
    access_limit: tuple[int, int] | None = None
    # When a scheduled sync last polled anything.
    last_poll: int = 0
    # The greatest that was sent.
    synced_at: str | None = None
    # The configured API version, and the later one that Google serves in its place.
    api_versions: tuple[str, str] | None = None
    # By shared step: the syncs in a row in which it asked Google and nothing came.
    outages: dict[str, int] = {}
    pauses: dict[str, Pause] = {}
    # By configured id: the result of its last look-up.
    directory: dict[str, Listing | Refusal] = {}
    # By stream: a hash of the warnings about its query, once it has been synced with them.
    explained: dict[str, str] = {}


class _ReshapedFields(msgspec.Struct, omit_defaults=True):
    """The fields that have another form in a stream's copy. All the others are copied as they are."""

    # Compressed, since each stream has them.
    pauses: bytes = b""
    directory: bytes = b""
    # Only the stream's own hash.
    explained: str | None = None
    # The stream's own count is saved under this key too.
    outages: dict[str, int] = {}


def merged(parts: Iterable[SharedState]) -> SharedState:
    """Add up the spending of several parts, and keep the latest of everything else."""
    whole = SharedState()
    for part in parts:
        whole.spent += part.spent
        whole.retried += part.retried
        if (part.synced_at or "") > (whole.synced_at or ""):
            whole.outages = {}  # a count that was cleared is not saved, so an older part must not bring it back
        if (part.synced_at or "") >= (whole.synced_at or ""):
            whole.synced_at = part.synced_at or None
            whole.saving_since = part.saving_since
            whole.access_limit = part.access_limit
            whole.outages |= part.outages
        whole.last_poll = max(whole.last_poll, part.last_poll)
        whole.api_versions = whole.api_versions or part.api_versions
        whole.explained |= part.explained
        # Both are sorted by time, so that of two entries with one key the later one stays.
        pauses = [*whole.pauses.items(), *part.pauses.items()]
        whole.pauses = dict(sorted(pauses, key=lambda pair: pair[1].until))
        look_ups = [*whole.directory.items(), *part.directory.items()]
        whole.directory = dict(sorted(look_ups, key=lambda pair: pair[1].looked_up_at))
    return whole


def write_shared_copy(shared: SharedState, state: StreamState[Any]) -> None:
    """Put a copy of the shared state into a stream's state, since Airbyte keeps state only by stream."""
    reshaped = _ReshapedFields(
        pauses=pack(shared.pauses),
        directory=pack(shared.directory),
        explained=shared.explained.get(state.stream),
        outages=state.saved.outages | shared.outages,
    )
    # Default values are not saved. `last_poll` need not be, since the stream's positions tell it.
    others = msgspec.structs.replace(shared, pauses={}, directory={}, explained={}, outages={}, last_poll=0)
    state.shared_copy = msgspec.to_builtins(others) | msgspec.to_builtins(reshaped)


def read_shared_copy(state: StreamState[Any]) -> SharedState:
    """Give the shared state that a stream's state holds, under Airbyte or in a warehouse of release 0.2.0."""
    others = {key: value for key, value in state.shared_copy.items() if key not in _ReshapedFields.__struct_fields__}
    try:
        shared = msgspec.convert(others, SharedState)
        reshaped = msgspec.convert(state.shared_copy, _ReshapedFields)
    except msgspec.ValidationError as error:
        raise damaged(state.stream, error) from None
    look_up_type: Any = Listing | Refusal
    shared.pauses = state.unpack(reshaped.pauses, Pause)
    shared.directory = state.unpack(reshaped.directory, look_up_type)
    shared.explained = {state.stream: reshaped.explained} if reshaped.explained else {}
    shared.outages = {step: count for step, count in state.saved.outages.items() if step in SHARED_STEPS}
    shared.last_poll = _last_poll(state)
    return shared


def _last_poll(state: StreamState[Any]) -> int:
    """Give the time of a stream's latest poll. One in the future was made under a wrong clock, and does not count."""
    latest_possible = time.time() + MINUTE
    polls = [position.schedule.tried_at or 0 for position in state.positions.values()]
    return max((poll for poll in polls if poll <= latest_possible), default=0)
