"""Remember a "Refresh and remove records" until a sync has ended it.

The platform drops the stream's state at once, but replaces the table only if the job succeeds. Otherwise the table
keeps rows that no ledger lists, and the refresh is owed.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from source_google_ads.engine.status.statuses import AccountStatus
from source_google_ads.state.positions import Cause, Problem
from source_google_ads.state.saved import SavedState


def marked_as_owed(state: Mapping[str, Any]) -> dict[str, Any]:
    """Note in a stream's state that a refresh has begun."""
    if "version" not in state:
        state = msgspec.to_builtins(SavedState.blank())
    return {**state, "owes_refresh": True}


def owed_refreshes(states: Mapping[str, Mapping[str, Any]]) -> dict[str, Problem]:
    """Give a problem for each stream whose state says that a refresh is owed."""
    return {name: _owed_refresh(name) for name, state in states.items() if state.get("owes_refresh")}


def with_owed_refreshes(statuses: Iterable[AccountStatus], owed: Mapping[str, Problem]) -> list[AccountStatus]:
    """Show a stream's owed refresh in each of its accounts that has no other problem."""
    return [status._replace(problem=status.problem or owed.get(status.stream)) for status in statuses]


def _owed_refresh(name: str) -> Problem:
    return Problem(
        Cause.NOT_ASKED,
        f"A refresh of {name} is owed: the last one did not end, so its table may still hold rows that Google has "
        "dropped. Refresh it again, removing its records.",
    )
