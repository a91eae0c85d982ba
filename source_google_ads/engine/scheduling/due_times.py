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
    """Works out `Schedule.due_at`: the earliest due time of an account's poll, weekly read and backfill."""

    due_reads: DueReads
    budget: OperationsBudget
    # The seconds that the budget takes to save up for the costliest backfill that is owed.
    saving_seconds: float
    # When any account's backfill last had a turn.
    queue_moved_at: int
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
        costliest = max((task.cost for task in owed if task.work.is_bulk(budget.daily)), default=0)
        turns = [0]
        for stream in streams:
            turns += [position.schedule.backfilled_at or 0 for position in stream.state.positions.values()]
            turns += [stream.now for task in plan.chosen[stream.resource.name] if task.work.is_backfill]
        now = max((stream.now for stream in streams), default=0)
        moved_at = max(turn for turn in turns if turn <= now)
        return cls(due_reads, budget, time_to_save_for(costliest, budget.daily), moved_at, plan.costly_polls)

    def note(self, stream: StreamContext[Any], reader: Reader, account: Account) -> None:
        """Bring an account's due time up to date with its cursor."""
        position = stream.state.position(account.id)
        schedule, now = position.schedule, stream.now
        owed = reader.reads(account, False)
        times = [self._poll_due_at(stream, account)]
        times += [self._weekly_due_at(stream, account, read.last_made) for read in owed if read.last_made]
        if any(read.purpose is Purpose.BACKFILL for read in owed):
            schedule.backfill_owed_at = min(schedule.backfill_owed_at or now, now)
            times.append(self._backfill_due_at(schedule, schedule.backfill_owed_at))
        else:
            schedule.backfill_owed_at = None
        if not self.budget.is_paced:
            # A run by hand may have intervals of its own, which say nothing of the schedule's.
            times.append(now if position.cursor.polled_at == now else schedule.due_at or now)
        schedule.due_at = int(min(times))

    def _poll_due_at(self, stream: StreamContext[Any], account: Account) -> float:
        position = stream.state.position(account.id)
        polled_at, schedule, now = position.cursor.polled_at, position.schedule, stream.now
        wanted_at = min(schedule.due_at or now, now)
        if not polled_at or polled_at > now + MINUTE:  # a poll in the future was made under a wrong clock
            return wanted_at
        if position.cursor.is_stale:
            return max(wanted_at, polled_at)
        interval = self.due_reads.interval(stream, account.id)
        due_at = due_after(polled_at, interval)
        if due_at > now:
            return due_at
        # A poll that the budget cut short has a higher cost now, and waits for another turn.
        costly = self.costly_polls.get((stream.resource.name, account.id))
        if costly and self.budget.daily < math.inf:
            return max(due_at, polled_at + costly.stretched_interval)
        if (schedule.tried_at or 0) > polled_at:
            return due_at
        return max(due_at, polled_at + self._stretched(stream, account, interval))

    def _weekly_due_at(self, stream: StreamContext[Any], account: Account, last_made: int) -> float:
        has_failed = (stream.state.position(account.id).schedule.whole_tried_at or 0) > last_made
        return last_made + (WEEK if has_failed else max(WEEK, self._stretched(stream, account, WEEK)))

    def _backfill_due_at(self, schedule: Schedule, owed_at: int) -> float:
        """Backfills take turns. One that still waits for its turn is not late while the queue moves."""
        has_had_turn = (schedule.backfilled_at or 0) > owed_at
        return (owed_at if has_had_turn else max(owed_at, self.queue_moved_at)) + self.saving_seconds

    def _stretched(self, stream: StreamContext[Any], account: Account, interval: float) -> float:
        """Give the interval of a read that waits for the budget, or 0 if there is no budget to wait for."""
        if self.budget.daily == math.inf:
            return 0
        is_report = stream.resource.kind is Kind.REPORT
        is_dormant = account.id in self.due_reads.dormant_since
        return ReadEstimate(1, 1, 0, interval, is_report=is_report, is_dormant=is_dormant).stretched_interval
