"""Plan the backfill that a stream's polls have just made due, by finding a changed attribute."""

from collections.abc import Sequence
from typing import Any

from source_google_ads.engine.scheduling.budget import OperationsBudget
from source_google_ads.engine.scheduling.planned_reads import PlannedRead, ReadPlan
from source_google_ads.engine.scheduling.scheduler import ReadEstimate, overdraft
from source_google_ads.google.accounts.account import Account
from source_google_ads.readers.contract import Reader, StreamContext
from source_google_ads.readers.daily.attributes import followed_fields


def plan_follow_ups(
    stream: StreamContext[Any],
    reader: Reader,
    accounts_read: Sequence[Account],
    plan: ReadPlan,
    budget: OperationsBudget,
) -> list[PlannedRead]:
    """Give the backfills that the accounts just read now owe, and put them in `plan` in place of the finished reads.

    They are paid from what the polls left, without the overdraft. Those that do not fit are deferred.
    """
    name = stream.resource.name
    due_time_callbacks = {planned.account.id: planned.note_due_time for planned in plan.chosen[name]}
    accounts = []
    if followed_fields(stream):
        accounts = [account for account in accounts_read if account.id not in plan.deferred[name]]
    follow_ups = []
    for account in accounts:
        for read in reader.reads(account, False):  # all but the poll
            planned = PlannedRead(
                stream=name,
                account=account,
                read=read,
                estimate=ReadEstimate(read.cost, read.usual_cost, waited=0, is_backfill=True),
                source=name,
                note_due_time=due_time_callbacks[account.id],
            )
            if budget.spare - read.cost >= overdraft(budget.daily):
                budget.promised += read.cost
                follow_ups.append(planned)
            else:
                plan.deferred[name].setdefault(account.id, planned)
    plan.chosen[name] = follow_ups
    return follow_ups
