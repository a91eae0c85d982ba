"""Make a sync's plan: collect the reads that are due in all streams, and have the scheduler choose among them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from source_google_ads.common.schedule import HOUR
from source_google_ads.engine.connection_state import ConnectionState
from source_google_ads.engine.scheduling.due import DueReads
from source_google_ads.engine.scheduling.due_times import DueTimes
from source_google_ads.engine.scheduling.planned_reads import PlannedRead, ReadPlan, choose_reads
from source_google_ads.engine.scheduling.scheduler import Usage, room_for_refresh
from source_google_ads.google.accounts.account import Account
from source_google_ads.readers.contract import Reader, StreamContext
from source_google_ads.readers.costs import daily_operations

# Each stream that can be read, with its reader and its accounts.
_Readers = Sequence[tuple[StreamContext[Any], Reader, list[Account]]]


def plan_sync(connection: ConnectionState, readers: _Readers, was_all_refused: bool) -> ReadPlan:
    """Choose this sync's reads, and note in state what bulk reads have saved up and when each account is due."""
    budget = connection.budget
    streams = [stream for stream, _, _ in readers]
    due_reads = DueReads.of(streams, has_plenty=budget.has_plenty, was_all_refused=was_all_refused)
    owed = _owed_reads(connection, readers, due_reads)
    if not budget.has_plenty:
        owed = _giving_way_to_refresh(owed, streams)
    plan = choose_reads(owed, budget, _usage(connection), _daily_demand(connection, readers), connection.now)
    if budget.is_paced:
        connection.saving_since = plan.saving_since
    _note_due_times(readers, DueTimes.of(streams, due_reads, budget, owed, plan), plan)
    return plan


def _owed_reads(connection: ConnectionState, readers: _Readers, due_reads: DueReads) -> list[PlannedRead]:
    """List the reads that are due in every stream and account. One whose time zone is unknown cannot be read."""
    owed: list[PlannedRead] = []
    for stream, reader, accounts in readers:
        for account in accounts:
            if not account.zone_error:
                reason_to_skip = connection.policy.reason_to_skip(stream.resource.name, account.id, connection.now)
                owed += due_reads.in_account(stream, reader, account, is_blocked=bool(reason_to_skip))
    return owed


def _giving_way_to_refresh(owed: list[PlannedRead], streams: Sequence[StreamContext[Any]]) -> list[PlannedRead]:
    """Block all reads but refreshes if one truncates. It has one Airbyte job to end in, so it gets all the quota."""
    truncating = {stream.resource.name for stream in streams if stream.is_truncating and stream.is_incremental}
    if not any(planned.stream in truncating and not planned.is_blocked for planned in owed):
        return owed
    return [planned if planned.is_unbudgeted else replace(planned, is_blocked=True) for planned in owed]


def _usage(connection: ConnectionState) -> Usage:
    """Tell the scheduler what is spent so far. The room that is kept for a refresh counts as spent."""
    budget = connection.budget
    kept_back = room_for_refresh(len(connection.directory.reached), budget.daily)
    spent = [*budget.earlier, (connection.now, budget.all_spent + kept_back)]
    return Usage(spent, connection.last_poll, connection.saving_since)


def _daily_demand(connection: ConnectionState, readers: _Readers) -> float:
    """Give what polling on time would cost a day, if syncs stay as far apart as the last two."""
    account_counts = {stream.resource: len(accounts) for stream, _, accounts in readers if stream.is_incremental}
    seconds_between_syncs = max(1, connection.now - connection.last_poll) if connection.last_poll else HOUR
    return daily_operations(connection.config, account_counts, seconds_between_syncs)


def _note_due_times(readers: _Readers, due_times: DueTimes, plan: ReadPlan) -> None:
    """Note every account's due time now, and have each chosen read note it again when it has ended."""
    for stream, reader, accounts in readers:
        for account in accounts:
            if not account.zone_error:
                due_times.note(stream, reader, account)
        name = stream.resource.name
        plan.chosen[name] = [
            replace(planned, note_due_time=partial(due_times.note, stream, reader, planned.account))
            for planned in plan.chosen[name]
        ]
