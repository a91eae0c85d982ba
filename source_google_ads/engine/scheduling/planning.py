"""Make a sync's plan: collect the reads that are due in all streams, and have the scheduler choose among them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from source_google_ads.common.schedule import HOUR
from source_google_ads.engine.connection_state import ConnectionState
from source_google_ads.engine.scheduling.due import DueReads
from source_google_ads.engine.scheduling.due_times import DueTimes
from source_google_ads.engine.scheduling.planned_reads import ReadPlan, choose_reads
from source_google_ads.engine.scheduling.scheduler import Usage, room_for_refresh
from source_google_ads.google.accounts.account import Account
from source_google_ads.readers.contract import Reader, StreamContext
from source_google_ads.readers.costs import daily_operations


def plan_sync(
    connection: ConnectionState,
    readers: Sequence[tuple[StreamContext[Any], Reader, list[Account]]],
    was_all_refused: bool,
) -> ReadPlan:
    budget, policy, now = connection.budget, connection.policy, connection.now
    due_reads = DueReads.of([stream for stream, *_ in readers], budget.has_plenty, was_all_refused)
    owed = [
        task
        for stream, reader, accounts in readers
        for account in accounts
        if not account.zone_error
        for task in due_reads.tasks(
            stream, reader, account, bool(policy.reason_to_skip(stream.resource.name, account.id, now))
        )
    ]
    # A refresh that truncates has one job to end in, so unless there is plenty it gets all of Google's quota.
    truncating = {stream.resource.name for stream, *_ in readers if stream.is_truncating and stream.is_incremental}
    if not budget.has_plenty and any(task.stream in truncating and not task.is_blocked for task in owed):
        owed = [task if task.is_unbudgeted else replace(task, is_blocked=True) for task in owed]

    counts = {stream.resource: len(accounts) for stream, _, accounts in readers if stream.is_incremental}
    gap = max(1, now - connection.last_poll) if connection.last_poll else HOUR
    kept_back = room_for_refresh(len(connection.directory.reached), budget.daily)
    usage = Usage([*budget.earlier, (now, budget.all_spent + kept_back)], connection.last_poll, connection.saving_since)
    tasks = choose_reads(owed, budget, usage, daily_operations(connection.config, counts, gap), now)
    connection.saving_since = tasks.saving_since if budget.is_paced else connection.saving_since
    _note_due_times(readers, DueTimes.of([stream for stream, *_ in readers], due_reads, budget, owed, tasks), tasks)
    return tasks


def _note_due_times(
    readers: Sequence[tuple[StreamContext[Any], Reader, list[Account]]], due_times: DueTimes, tasks: ReadPlan
) -> None:
    """Note every account's due time now, and have each chosen task note it again when it has ended."""
    for stream, reader, accounts in readers:
        for account in accounts:
            if not account.zone_error:
                due_times.note(stream, reader, account)
        name = stream.resource.name
        tasks.chosen[name] = [
            replace(task, note_due_time=partial(due_times.note, stream, reader, task.account))
            for task in tasks.chosen[name]
        ]
