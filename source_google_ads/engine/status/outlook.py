"""Say when a first load that the budget rations should be done."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from source_google_ads.catalog.resources.resource import Resource
from source_google_ads.common.problems import counted
from source_google_ads.common.schedule import DAY, HOUR, utc_text
from source_google_ads.engine.connection_state import ConnectionState
from source_google_ads.engine.scheduling.first_load import (
    MOST_DAYS,
    Pace,
    account_load,
    duration_text,
    end_of_first_load,
)
from source_google_ads.engine.scheduling.scheduler import Usage
from source_google_ads.engine.status.statuses import AccountStatus
from source_google_ads.google.accounts.account import Account
from source_google_ads.readers.costs import daily_operations
from source_google_ads.state.positions import Position

# By account id, and then by stream.
_Positions = dict[str, dict[Resource, Position[Any]]]


def first_load_outlook(statuses: Iterable[AccountStatus], connection: ConnectionState) -> str | None:
    """Say how many accounts are to go and until when, or give None if all that Google answers are loaded."""
    positions = _positions_by_account(statuses, connection)
    reached = connection.directory.reached
    accounts = tuple(
        account_load(connection.config, reached.get(account_id, Account(account_id)), by_resource, connection.now)
        for account_id, by_resource in positions.items()
    )
    unfinished = [loads for loads in accounts if any(load.operations_owed for load in loads)]
    if not unfinished:
        return None

    pace = _pace(connection, positions)
    usage = Usage(
        spent=(*connection.budget.earlier, (connection.now, connection.budget.all_spent)),
        last_poll=connection.now,
        saving_since=connection.saving_since,
    )
    end = end_of_first_load(accounts, pace, usage, connection.now + pace.seconds_between_syncs)
    hours = pace.seconds_between_syncs // HOUR
    schedule = "hour" if hours == 1 else f"{hours} hours"
    opening = f"The first load has {counted(len(unfinished), 'account')} to go, and each sync takes it further."
    if end is None:
        return f"{opening} With a sync every {schedule} it needs over {MOST_DAYS} days on this budget."
    length = duration_text(end - connection.now)
    return f"{opening} With a sync every {schedule} it should be done in {length}, by {utc_text(end)}."


def _positions_by_account(statuses: Iterable[AccountStatus], connection: ConnectionState) -> _Positions:
    """Collect each account's positions in the incremental streams, but for those in which Google refuses it."""
    positions: _Positions = defaultdict(dict)
    for status in statuses:
        resource = connection.incremental.get(status.stream)
        if resource and not (status.problem and status.problem.is_refusal):
            positions[status.account_id][resource] = status.position
    return positions


def _pace(connection: ConnectionState, positions: _Positions) -> Pace:
    """Give the pace at which the syncs to come are expected to poll these positions."""
    account_counts = dict.fromkeys(connection.incremental.values(), 0)
    for by_resource in positions.values():
        for resource in by_resource:
            account_counts[resource] += 1
    seconds_between_syncs = _seconds_between_syncs(connection)
    return Pace(
        budget=connection.budget.daily,
        daily_demand=daily_operations(connection.config, account_counts, seconds_between_syncs),
        seconds_between_syncs=seconds_between_syncs,
        look_ups=connection.directory.repeated_look_ups,
    )


def _seconds_between_syncs(connection: ConnectionState) -> int:
    """Guess the schedule, in whole hours, from the time since the last poll."""
    if not connection.last_poll:
        return HOUR
    since_last_poll = connection.now - connection.last_poll
    if since_last_poll > DAY + HOUR:  # that was a pause, not the schedule
        return HOUR
    # Syncs less than an hour apart load no faster than hourly ones.
    return max(1, round(since_last_poll / HOUR)) * HOUR
