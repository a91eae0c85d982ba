"""Run jobs in workers, as far as the fault policy and the budget allow."""

import math
import time
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import TypeVar

from source_google_ads.common.stopping import StopRequest
from source_google_ads.engine.faults.policy import FaultPolicy
from source_google_ads.engine.running.jobs import Arrival, Ended, Job, JobEvent
from source_google_ads.engine.running.running_job import RunningJob, Split
from source_google_ads.engine.running.workers import Workers
from source_google_ads.engine.scheduling.budget import OperationsBudget
from source_google_ads.google.accounts.account import Account
from source_google_ads.google.api.client import Client
from source_google_ads.google.api.endpoint import Endpoint
from source_google_ads.google.api.errors import NOT_ASKED, RULES, ApiError, own_error

T = TypeVar("T")

STOPPED = ApiError(NOT_ASKED, RULES["BUDGET_SPENT"], "The run was stopped before it had read this.")


class Dispatcher:
    """Runs the jobs of one step at a time, and reports every outcome to the fault policy."""

    def __init__(
        self,
        endpoint: Endpoint,
        policy: FaultPolicy,
        budget: OperationsBudget,
        workers: int,
        unbudgeted_steps: Collection[str] = (),
        seconds: float = math.inf,
    ) -> None:
        """After `seconds`, whatever is running or waiting ends with an error."""
        self.endpoint = endpoint
        self.policy = policy
        self.budget = budget
        self.most_workers = workers
        self.unbudgeted_steps = unbudgeted_steps
        # For an account that several managers lead to: their ids, with the one that last worked first.
        self.best_logins: dict[str, list[str | None]] = {}
        # A host that can be told to stop puts its own here.
        self.stop_request = StopRequest()
        self._deadline = time.monotonic() + seconds
        self._out_of_time = own_error("OUT_OF_TIME", f"The time limit of {seconds:g} s ran out before it finished.")

    @property
    def spent(self) -> int:
        return self.budget.all_spent

    def budget_of(self, step: str) -> OperationsBudget:
        return self.budget.unlimited if step in self.unbudgeted_steps else self.budget

    def promise(self, step: str, operations: int) -> None:
        """Reserve operations for jobs that will run later."""
        self.budget_of(step).promised += operations

    def run(self, step: str, jobs: Sequence[Job]) -> Iterator[JobEvent]:
        """Yield each job's events in order, and None at least each second. The jobs' costs must be promised."""
        queue = _JobQueue(self, step, jobs)
        try:
            while queue.has_jobs and not self.stop_request.signal and time.monotonic() < self._deadline:
                if not queue.has_room:
                    yield queue.wait_for_event()
                elif skipped := queue.start_or_skip_next():
                    yield skipped
            reason = STOPPED if self.stop_request.signal else self._out_of_time
            for job in queue.unfinished_jobs():
                self.policy.note_skipped(step, job.account.id, reason)
                yield Ended(job, reason)
        finally:
            queue.abandon()

    def gather(self, step: str, calls: Mapping[Account, Callable[[Client], T]]) -> dict[str, T | ApiError]:
        """Make one small call in each account, outside the plan. Give each one's result or error by account id."""
        self.promise(step, len(calls))
        jobs = [Job.calling(account, call) for account, call in calls.items()]
        results: dict[str, T | ApiError] = {}
        for event in self.run(step, jobs):
            if isinstance(event, Arrival):
                results[event.job.account.id] = event.items[0]
            elif isinstance(event, Ended) and event.error:
                results[event.job.account.id] = event.error
        return results


class _JobQueue:
    """The waiting and running jobs of one step. An account runs one job at a time, and accounts take turns."""

    def __init__(self, dispatcher: Dispatcher, step: str, jobs: Sequence[Job]) -> None:
        self._dispatcher = dispatcher
        self._step = step
        self._policy = dispatcher.policy
        self._budget = dispatcher.budget_of(step)
        self._workers = Workers[Arrival | RunningJob]()
        # Both are by account id.
        self._running: dict[str, RunningJob] = {}
        self._waiting: defaultdict[str, deque[Job]] = defaultdict(deque)
        # Accounts that failed last time go last, so that their failures are not mistaken for an outage.
        for job in sorted(jobs, key=lambda job: self._policy.was_failing(step, job.account.id)):
            self._waiting[job.account.id].append(job)
        # The accounts that have a waiting job and no running one, in the order of their turns.
        self._ready = deque(self._waiting)

    @property
    def has_jobs(self) -> bool:
        return bool(self._ready or self._running)

    @property
    def has_room(self) -> bool:
        """Tell whether a job is ready, and may start beside those that are running."""
        if not self._ready:
            return False
        return len(self._running) < min(self._dispatcher.most_workers, self._policy.most_at_once(self._step))

    def start_or_skip_next(self) -> Ended | None:
        """Start the next account's job. If the fault policy rules it out, return its end instead."""
        account_id = self._ready.popleft()
        job = self._waiting[account_id].popleft()
        self._budget.promised -= job.cost
        if reason_to_skip := self._policy.reason_to_skip(self._step, account_id, time.time()):
            self._policy.note_skipped(self._step, account_id, reason_to_skip)
            self._queue_again(account_id)
            return Ended(job, reason_to_skip)
        self._running[account_id] = self._prepare(job)
        self._running[account_id].start(job.start())
        return None

    def wait_for_event(self) -> JobEvent:
        """Wait briefly for a worker to hand over some items, or to finish."""
        received = self._workers.next_event()
        if not isinstance(received, RunningJob):
            return received
        account = received.job.account
        if account.other_logins:
            self._dispatcher.best_logins[account.id] = received.client.logins
        ended = received.close()
        if ended:
            del self._running[account.id]
            self._queue_again(account.id)
        return ended

    def unfinished_jobs(self) -> list[Job]:
        jobs = [running.job for running in self._running.values()]
        for waiting in self._waiting.values():
            jobs += waiting
        return jobs

    def abandon(self) -> None:
        """Stop the workers, and release the operations that were promised to jobs that never started."""
        self._workers.abandon()
        for waiting in self._waiting.values():
            self._budget.promised -= sum(job.cost for job in waiting)

    def _queue_again(self, account_id: str) -> None:
        """Give an account whose job has ended another turn, if it has more jobs."""
        if self._waiting[account_id]:
            self._ready.append(account_id)

    def _prepare(self, job: Job, lead: RunningJob | None = None) -> RunningJob:
        return RunningJob(
            self._step,
            job,
            endpoint=self._dispatcher.endpoint,
            logins=self._dispatcher.best_logins.get(job.account.id, job.account.logins),
            policy=self._policy,
            budget=self._budget,
            workers=self._workers,
            start_helpers=self._start_helpers,
            lead=lead,
        )

    def _start_helpers(self, lead: RunningJob, wanted: int, split: Split) -> int:
        """Give parts of a slow job to at most `wanted` idle workers, and return how many got one."""
        busy = sum(running.active_workers for running in self._running.values())
        idle = self._dispatcher.most_workers - busy - len(self._ready)
        count = min(wanted, idle)
        # Splitting a job over workers costs extra operations, so do it only when half of the budget is spare.
        can_afford = self._budget.spare - wanted >= self._budget.daily / 2
        if count <= 0 or not can_afford:
            return 0
        for fetch in split(count):
            self._prepare(lead.job_for_helper(), lead=lead).start(fetch)
        return count
