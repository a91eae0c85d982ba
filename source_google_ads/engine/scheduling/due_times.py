"""Save when each account's next read of a stream is or was due. The alarm compares that time with the clock."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from source_google_ads.catalog.resources.resource import Kind
from source_google_ads.common.schedule import MINUTE, WEEK, due_after
from source_google_ads.engine.scheduling.budget import OperationsBudget
from source_google_ads.engine.scheduling.due import DueReads
from source_google_ads.engine.scheduling.planned_reads import PlannedRead, ReadPlan
from source_google_ads.engine.scheduling.scheduler import ReadEstimate, time_to_save_for
from source_google_ads.google.accounts.account import Account
from source_google_ads.readers.contract import Purpose, Reader, StreamContext
from source_google_ads.state.positions import Schedule


@dataclass(frozen=True)
class DueTimes:
    """Sets `Schedule.due_at`: the earliest due time of an account's poll, weekly read and backfill."""

    due_reads: DueReads
    budget: OperationsBudget
    # The seconds that the budget takes to save up for the costliest bulk read that is owed.
    saving_seconds: float
    # When any account's backfill last had a turn.
    queue_moved_at: int
    # See `ReadPlan.costly_polls`.
    costly_polls: Mapping[tuple[str, str], ReadEstimate]

    @classmethod
    def of(
        cls,
        streams: Sequence[StreamContext[Any]],
        due_reads: DueReads,
        budget: OperationsBudget,
        owed: Sequence[PlannedRead],
        plan: ReadPlan,
    ) -> "DueTimes":
        costliest = max((planned.cost for planned in owed if planned.estimate.is_bulk(budget.daily)), default=0)
        return cls(
            due_reads=due_reads,
            budget=budget,
            saving_seconds=time_to_save_for(costliest, budget.daily),
            queue_moved_at=_last_backfill_turn(streams, plan),
            costly_polls=plan.costly_polls,
        )

    def note(self, stream: StreamContext[Any], reader: Reader, account: Account) -> None:
        """Bring an account's due time up to date with its cursor."""
        position = stream.state.position(account.id)
        schedule = position.schedule
        owed = reader.reads(account, False)  # all but the poll
        due_times = [self._poll_due_at(stream, account)]
        due_times += [
            self._weekly_due_at(stream, account, read.last_whole_read_at) for read in owed if read.last_whole_read_at
        ]
        if any(read.purpose is Purpose.BACKFILL for read in owed):
            schedule.backfill_owed_at = min(schedule.backfill_owed_at or stream.now, stream.now)
            due_times.append(self._backfill_due_at(schedule, schedule.backfill_owed_at))
        else:
            schedule.backfill_owed_at = None
        if not self.budget.is_paced:
            # A run by hand may have intervals of its own, which say nothing of the schedule's. So it postpones nothing.
            if schedule.due_at and position.cursor.polled_at != stream.now:
                due_times.append(schedule.due_at)
            else:
                due_times.append(stream.now)
        schedule.due_at = int(min(due_times))

    def _poll_due_at(self, stream: StreamContext[Any], account: Account) -> float:
        """Give the end of the poll's interval or, if the budget has since made it wait, of its stretched interval."""
        position = stream.state.position(account.id)
        polled_at = position.cursor.polled_at
        wanted_since = min(position.schedule.due_at or stream.now, stream.now)
        if not polled_at or polled_at > stream.now + MINUTE:  # a poll in the future was made under a wrong clock
            return wanted_since
        if position.cursor.is_stale:
            return max(wanted_since, polled_at)
        interval = self.due_reads.interval(stream, account.id)
        due_at = due_after(polled_at, interval)
        if due_at > stream.now:
            return due_at
        # A poll that the budget cut short has a higher cost now, and waits for another turn.
        costly_poll = self.costly_polls.get((stream.resource.name, account.id))
        if costly_poll and self.budget.daily < math.inf:
            return max(due_at, polled_at + costly_poll.stretched_interval)
        has_failed = (position.schedule.tried_at or 0) > polled_at
        if has_failed:
            return due_at
        return max(due_at, polled_at + self._stretched_interval(stream, account, interval))

    def _weekly_due_at(self, stream: StreamContext[Any], account: Account, last_whole_read_at: int) -> float:
        """Give the end of the week, or later for a read that has not failed and only waits for the budget."""
        has_failed = (stream.state.position(account.id).schedule.whole_tried_at or 0) > last_whole_read_at
        if has_failed:
            return last_whole_read_at + WEEK
        return last_whole_read_at + max(WEEK, self._stretched_interval(stream, account, WEEK))

    def _backfill_due_at(self, schedule: Schedule, owed_at: int) -> float:
        """Backfills take turns. One that still waits for its turn is not late while the queue moves."""
        has_had_turn = (schedule.backfilled_at or 0) > owed_at
        waiting_since = owed_at if has_had_turn else max(owed_at, self.queue_moved_at)
        return waiting_since + self.saving_seconds

    def _stretched_interval(self, stream: StreamContext[Any], account: Account, interval: float) -> float:
        """Give the interval of a read that waits for the budget, or 0 if there is no budget to wait for."""
        if self.budget.daily == math.inf:
            return 0
        usual_read = ReadEstimate(
            cost=1,
            usual_cost=1,
            waited=0,
            interval=interval,
            is_report=stream.resource.kind is Kind.REPORT,
            is_dormant=account.id in self.due_reads.dormant_since,
        )
        return usual_read.stretched_interval


def _last_backfill_turn(streams: Sequence[StreamContext[Any]], plan: ReadPlan) -> int:
    """Give the last time that any backfill had a turn, counting this sync's plan and no time in the future, or 0."""
    last_turn = 0
    for stream in streams:
        if any(planned.estimate.is_backfill for planned in plan.chosen[stream.resource.name]):
            last_turn = max(last_turn, stream.now)
        for position in stream.state.positions.values():
            turn = position.schedule.backfilled_at
            if turn and turn <= stream.now:
                last_turn = max(last_turn, turn)
    return last_turn
