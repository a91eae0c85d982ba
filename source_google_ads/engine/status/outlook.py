"""Say when a first load that the budget rations should be done."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from source_google_ads.catalog.resources.resource import Resource
from source_google_ads.common.problems import counted
from source_google_ads.common.schedule import DAY, HOUR, utc_text
from source_google_ads.engine.connection_state import ConnectionState
from source_google_ads.engine.scheduling.first_load import MOST_DAYS, Pace, chores_of, duration_text, end_of_first_load
from source_google_ads.engine.scheduling.scheduler import Usage
from source_google_ads.engine.status.statuses import AccountStatus
from source_google_ads.google.accounts.account import Account
from source_google_ads.readers.costs import daily_operations
from source_google_ads.state.positions import Position


def first_load_outlook(statuses: Iterable[AccountStatus], connection: ConnectionState) -> str | None:
    """Give None if every account that Google answers has had its first load."""
    config, budget, now = connection.config, connection.budget, connection.now
    positions: defaultdict[str, dict[Resource, Position[Any]]] = defaultdict(dict)
    counts = dict.fromkeys(connection.incremental.values(), 0)
    for status in statuses:
        resource = connection.incremental.get(status.stream)
        if resource and not (status.problem and status.problem.is_refusal):
            positions[status.account_id][resource] = status.position
            counts[resource] += 1
    known = connection.directory.reached
    accounts = tuple(
        chores_of(config, known.get(account_id, Account(account_id)), of_account, now)
        for account_id, of_account in positions.items()
    )
    unfinished = sum(any(chore.owed for chore in chores) for chores in accounts)
    if not unfinished:
        return None

    gap = _seconds_between_syncs(connection)
    pace = Pace(budget.daily, daily_operations(config, counts, gap), gap, connection.directory.repeated_look_ups)
    usage = Usage((*budget.earlier, (now, budget.all_spent)), now, connection.saving_since)
    end = end_of_first_load(accounts, pace, usage, now + gap)
    schedule = "hour" if gap == HOUR else f"{gap // HOUR} hours"
    left = f"The first load has {counted(unfinished, 'account')} to go, and each sync takes it further."
    if end is None:
        return f"{left} With a sync every {schedule} it needs over {MOST_DAYS} days on this budget."
    return f"{left} With a sync every {schedule} it should be done in {duration_text(end - now)}, by {utc_text(end)}."


def _seconds_between_syncs(connection: ConnectionState) -> int:
    """Guess the schedule from the last gap. One under an hour loads no faster, and one over a day was a pause."""
    gap = connection.now - connection.last_poll if connection.last_poll else HOUR
    return HOUR if gap > DAY + HOUR else max(1, round(gap / HOUR)) * HOUR
