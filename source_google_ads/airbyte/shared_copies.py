"""Airbyte keeps state only by stream, so each stream has a copy of the shared state. This joins those copies."""

import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from source_google_ads.catalog.resources import SYNC_STATUS
from source_google_ads.common.problems import ConfigError
from source_google_ads.common.schedule import HOUR, MINUTE
from source_google_ads.engine.events import Selection
from source_google_ads.engine.scheduling.scheduler import Spending
from source_google_ads.engine.shared_state import SharedState, merged, read_shared_copy
from source_google_ads.state.positions import Cursor
from source_google_ads.state.saved import StreamState


def shared_state_in(saved: Mapping[str, Mapping[str, Any]], selections: Sequence[Selection]) -> SharedState:
    """Join the copies in the streams' saved states. A sync of nothing but full refreshes ignores them."""
    if not any(selection.is_incremental for selection in selections):
        return SharedState()
    return join_copies(copies_in(saved, selections))


def copies_in(saved: Mapping[str, Mapping[str, Any]], selections: Sequence[Selection]) -> list[SharedState]:
    """Read each stream's copy. A deselected stream's operations still count, unless its state is damaged."""
    selected = {selection.resource.name for selection in selections}
    full_refreshes = {selection.resource.name for selection in selections if not selection.is_incremental}
    copies = []
    # Versions 1 and 2 kept only a part of the spending in each stream, so all of them together make one copy.
    old_parts = []
    for name, state in saved.items():
        if name == SYNC_STATUS or name in full_refreshes:
            continue
        try:
            copy = read_shared_copy(StreamState(name, state, Cursor))
        except ConfigError:
            if name in selected:
                raise
            continue
        if state.get("version") in (1, 2):
            old_parts.append(copy)
        else:
            copies.append(copy)
    return [merged(old_parts), *copies]


def join_copies(copies: Sequence[SharedState]) -> SharedState:
    """Keep the latest of everything, and count each operation once.

    Each copy has all the spending up to its checkpoint, so that a refresh, which drops one stream's state, loses none.
    """
    whole = merged(copies)
    spent = []
    retried = []
    for copy in copies:
        # A later sync has moved what was spent under a wrong clock to its own hour, so it must not count again.
        is_outdated = copy.synced_at != whole.synced_at
        spent.append(_without_future(copy.spent) if is_outdated else copy.spent)
        retried.append(_without_future(copy.retried) if is_outdated else copy.retried)
    whole.spent = _fullest_hours(spent)
    whole.retried = _fullest_hours(retried)
    return whole


def _without_future(spending: Spending) -> Spending:
    latest_possible = time.time() + MINUTE
    return [(moment, count) for moment, count in spending if moment <= latest_possible]


def _fullest_hours(copies: Iterable[Spending]) -> list[tuple[int, int]]:
    """Take each hour's spending from the copy that has most of it.

    >>> _fullest_hours([[(10, 1), (20, 2), (4000, 1)], [(10, 1), (4100, 5)]])
    [(20, 3), (4100, 5)]
    """
    # By hour: the greatest count so far, and the time of its last operation.
    fullest: dict[int, tuple[int, int]] = {}
    for spending in copies:
        counts: Counter[int] = Counter()
        for moment, count in sorted(spending):
            hour = moment // HOUR
            counts[hour] += count
            fullest[hour] = max(fullest.get(hour, (0, 0)), (counts[hour], moment))
    return sorted((moment, count) for count, moment in fullest.values())
