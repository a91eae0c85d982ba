"""Run reads in workers, as far as the fault policy and the budget allow."""

import math
import time
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from source_google_ads.engine.faults.policy import FaultPolicy
from source_google_ads.engine.running.jobs import Arrival, Ended, Job
from source_google_ads.engine.running.running_job import RunningJob
from source_google_ads.engine.running.workers import Workers
from source_google_ads.engine.scheduling.budget import OperationsBudget
from source_google_ads.google.accounts.account import Account
from source_google_ads.google.api.client import Client
from source_google_ads.google.api.endpoint import Endpoint
from source_google_ads.google.api.errors import ApiError, own_error
from source_google_ads.readers.contract import Fetch

T = TypeVar("T")


class Dispatcher:
    """Starts jobs, one at a time for each account, and reports every outcome to the fault policy."""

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
        self.endpoint, self.budget, self.unbudgeted_steps = endpoint, budget, unbudgeted_steps
        self._policy, self._most_workers = policy, workers
        self._deadline = time.monotonic() + seconds
        self._out_of_time = own_error("OUT_OF_TIME", f"The time limit of {seconds:g} s ran out before it finished.")
        self._routes: dict[str, list[str | None]] = {}

    @property
    def spent(self) -> int:
        return self.budget.all_spent

    def budget_of(self, step: str) -> OperationsBudget:
        return self.budget.unlimited if step in self.unbudgeted_steps else self.budget

    def promise(self, stream: str, operations: int) -> None:
        """Reserve operations for jobs that will run later."""
        self.budget_of(stream).promised += operations

    def run(self, stream: str, jobs: Sequence[Job]) -> Iterator[Arrival | Ended | None]:
        """Yield each job's events in order, and None at least each second. The jobs' costs must be promised."""
        policy, budget = self._policy, self.budget_of(stream)
        by_account: defaultdict[str, deque[Job]] = defaultdict(deque)
        # Accounts that failed last time go last, so that their failures are not mistaken for an outage.
        for job in sorted(jobs, key=lambda job: policy.was_failing(stream, job.account.id)):
            by_account[job.account.id].append(job)
        ready, workers = deque(by_account), Workers[Arrival | RunningJob]()
        running: dict[str, RunningJob] = {}

        def start(attempt: RunningJob, fetch: Fetch[Any]) -> None:
            account = attempt.job.account
            client = Client(self.endpoint, attempt, account.id, self._routes.get(account.id, account.logins))
            workers.start(attempt.prepare(client, fetch))

        def call_helpers(lead: RunningJob, wanted: int, parts: Callable[[int], Sequence[Fetch[Any]]]) -> int:
            idle = self._most_workers - sum(each.unfinished for each in running.values()) - len(ready)
            # Splitting a job over workers costs extra operations, so do it only when half of the budget is spare.
            count = max(0, min(wanted, idle)) if budget.spare - wanted >= budget.daily / 2 else 0
            for fetch in parts(count) if count else ():
                start(lead.helper(), fetch)
            return count

        try:
            while (ready or running) and time.monotonic() < self._deadline:
                event: Arrival | Ended | None
                if ready and len(running) < min(self._most_workers, policy.most_at_once(stream)):
                    job = by_account[ready.popleft()].popleft()
                    budget.promised -= job.cost
                    if not (reason_to_skip := policy.reason_to_skip(stream, job.account.id, time.time())):
                        running[job.account.id] = RunningJob(stream, job, policy, budget, workers, call_helpers)
                        start(running[job.account.id], job.start())
                        continue
                    policy.note_skipped(stream, job.account.id, reason_to_skip)
                    event = Ended(job, reason_to_skip)
                elif isinstance(received := workers.next_event(), RunningJob):
                    if received.job.account.other_logins:
                        self._routes[received.job.account.id] = received.client.logins
                    if event := received.close():
                        del running[event.job.account.id]
                else:
                    event = received
                if isinstance(event, Ended) and by_account[event.job.account.id]:
                    ready.append(event.job.account.id)
                yield event
            for job in [
                *(each.job for each in running.values()),
                *(job for some in by_account.values() for job in some),
            ]:
                policy.note_skipped(stream, job.account.id, self._out_of_time)
                yield Ended(job, self._out_of_time)
        finally:
            workers.abandon()
            budget.promised -= sum(job.cost for waiting in by_account.values() for job in waiting)

    def gather(self, step: str, calls: Mapping[Account, Callable[[Client], T]]) -> dict[str, T | ApiError]:
        """Make one small call in each account, outside the plan."""
        self.promise(step, len(calls))
        found: dict[str, T | ApiError] = {}
        for event in self.run(step, [Job.calling(*pair) for pair in calls.items()]):
            if isinstance(event, Arrival):
                found[event.job.account.id] = event.items[0]
            elif event and event.error:
                found[event.job.account.id] = event.error
        return found
