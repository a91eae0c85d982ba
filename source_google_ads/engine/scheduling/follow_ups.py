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
    stream: StreamContext[Any], reader: Reader, read: Sequence[Account], plan: ReadPlan, budget: OperationsBudget
) -> list[PlannedRead]:
    """Make it the stream's tasks, for the accounts that were `read`. What the polls left pays, and the rest waits."""
    name, tasks = stream.resource.name, []
    notes = {task.account.id: task.note_due_time for task in plan.chosen[name]}
    for account in [each for each in read if each.id not in plan.deferred[name]] if followed_fields(stream) else ():
        for each in reader.reads(account, False):
            work = ReadEstimate(each.cost, each.usual_cost, 0, is_backfill=True)
            task = PlannedRead(name, account, each, work, name, note_due_time=notes[account.id])
            if budget.spare - each.cost >= overdraft(budget.daily):
                budget.promised += each.cost
                tasks.append(task)
            else:
                plan.deferred[name].setdefault(account.id, task)
    plan.chosen[name] = tasks
    return tasks
