"""Run reads in workers, as far as the fault policy and the budget allow."""

import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from source_google_ads.accounts.account import Account
from source_google_ads.api.client import Client
from source_google_ads.api.endpoint import Endpoint
from source_google_ads.api.errors import ApiError, own_error
from source_google_ads.engine.budget import OperationsBudget
from source_google_ads.engine.fault_policy import FaultPolicy, Next
from source_google_ads.engine.workers import Workers
from source_google_ads.readers.contract import Fetch

T = TypeVar("T")

# The steps that serve many streams. The fault policy takes each for a stream of its own.
FIELD_LIST, LOOK_UP, CHANGE_FEED = "the field list", "the look-up of accounts", "change_status"


class Job(NamedTuple):
    """Something to fetch from one account. `start` runs on the main thread, and gives what a worker runs."""

    account: Account
    cost: int
    start: Callable[[], Fetch[Any]]
    task: Any = None  # the planned Task that it serves, if any

    @classmethod
    def calling(cls, account: Account, call: Callable[[Client], object]) -> "Job":
        return cls(account, 1, lambda: lambda client: [[call(client)]])


class Arrival(NamedTuple):
    """Some of what a job fetches."""

    job: Job
    items: Sequence[Any]


class Ended(NamedTuple):
    """The end of a job; with an error, it failed or was skipped."""

    job: Job
    error: ApiError | None


class Dispatcher:
    """Starts jobs, one at a time for each account, and reports every outcome to the fault policy."""

    def __init__(
        self, endpoint: Endpoint, policy: FaultPolicy, budgets: Mapping[str, OperationsBudget], workers: int
    ) -> None:
        self._endpoint = endpoint
        self._policy = policy
        self.budgets = budgets
        self._most_workers = workers
        self._routes: dict[str, list[str | None]] = {}

    def promise(self, stream: str, operations: int) -> None:
        """Keep operations back for jobs that will be run."""
        self.budgets[stream].promised += operations

    def run(self, stream: str, jobs: Sequence[Job]) -> Iterator[Arrival | Ended | None]:
        """Yield each job's events in order, and None at least each second. The jobs' costs must be promised."""
        policy, budget = self._policy, self.budgets[stream]
        by_account: defaultdict[str, deque[Job]] = defaultdict(deque)
        # Those that failed last time go last, so that they cannot pass for an outage.
        for job in sorted(jobs, key=lambda job: policy.was_failing(stream, job.account.id)):
            by_account[job.account.id].append(job)
        ready, workers = deque(by_account), Workers[Arrival | Ended]()
        running: dict[str, _Attempt] = {}
        try:
            while ready or running:
                event: Arrival | Ended | None
                if ready and len(running) < min(self._most_workers, policy.most_at_once(stream)):
                    job = by_account[ready.popleft()].popleft()
                    budget.promised -= job.cost
                    if not (obstacle := policy.obstacle(stream, job.account.id, time.time())):
                        attempt = running[job.account.id] = _Attempt(stream, job, policy, budget, workers)
                        logins = self._routes.get(job.account.id, job.account.logins)
                        workers.start(attempt.prepare(Client(self._endpoint, attempt, job.account.id, logins)))
                        continue
                    policy.note_skipped(stream, job.account.id, obstacle)
                    event = Ended(job, obstacle)
                elif isinstance(event := workers.next_event(), Ended):
                    attempt = running.pop(event.job.account.id)
                    event = attempt.close(event.error)
                    if event.job.account.other_logins:
                        self._routes[event.job.account.id] = attempt.client.logins
                if isinstance(event, Ended) and by_account[event.job.account.id]:
                    ready.append(event.job.account.id)
                yield event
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


class _Attempt:
    """One job under way, and its client's permit. In the worker it changes only itself, and asks for the rest."""

    def __init__(
        self, stream: str, job: Job, policy: FaultPolicy, budget: OperationsBudget, workers: Workers[Arrival | Ended]
    ) -> None:
        self._stream, self._job, self._id = stream, job, job.account.id
        self._policy, self._budget, self._workers = policy, budget, workers
        self._prepaid = budget.take_planned(job.cost)
        self._unplanned = self._replies_reported = 0
        self._reported: ApiError | None = None

    def prepare(self, client: Client) -> Iterator[Arrival | Ended]:
        self.client = client
        may_probe = self._stream not in (FIELD_LIST, LOOK_UP)
        return self._work(self._job.start(), may_probe, may_probe and self._policy.needs_probe(self._id))

    def close(self, error: ApiError | None) -> Ended:
        self._budget.spent -= self._prepaid
        self._report(error)
        self._policy.note_read(self._stream, self._id, error, time.time())
        return Ended(self._job, self._policy.outcome(self._stream, self._id))

    def spend(self, is_done: bool = False) -> None:
        if self._prepaid <= 0 and not is_done:
            if not self._workers.ask(self._take_unplanned):
                raise own_error("BUDGET_SPENT", "The operations budget is spent for now.")
            self._prepaid += 1
        self._prepaid -= 1

    def allows_retry(self, client: Client, error: ApiError) -> bool:
        verdict = self._workers.ask(lambda: self._report(error))
        if verdict is Next.GIVE_UP or (verdict is Next.PROBE_FIRST and self._probe(is_of_speed=True)):
            return False
        policy, budget = self._policy, self._budget
        is_granted = self._workers.ask(lambda: budget.take_retry(policy.was_failing(self._stream, self._id)))
        self._prepaid += is_granted
        return is_granted

    def _work(self, fetch: Fetch[Any], may_probe: bool, probes_first: bool) -> Iterator[Arrival | Ended]:
        error = self._probe() if probes_first else None
        if not error or not self._workers.ask(lambda: self._policy.obstacle(self._stream, self._id, time.time())):
            try:
                yield from (Arrival(self._job, items) for items in fetch(self.client))
                error = None
            except ApiError as caught:
                error = caught
            except Exception as caught:  # a reply that no one foresaw is still one account's trouble
                error = own_error("BROKEN_REPLY", f"The reply for account {self._id} could not be used: {caught!r}.")
            if error and may_probe and self._workers.ask(lambda: self._policy.needs_probe(self._id, error)):
                self._probe(error.is_time_out)
        yield Ended(self._job, error)

    def _probe(self, is_of_speed: bool = False) -> ApiError | None:
        error = self.client.probe(is_of_speed)

        def note() -> None:
            self._policy.note_probe(self._id, error)
            if error:
                self._policy.note_attempt(self._stream, self._id, error, time.time())

        self._workers.ask(note)
        return error

    def _take_unplanned(self) -> bool:
        self._unplanned += 1
        is_open = not self._policy.obstacle(self._stream, self._id, time.time())
        return is_open and self._budget.take_unplanned(self._unplanned)

    def _report(self, error: ApiError | None) -> Next | None:
        """Tell the policy, once each, of progress and of a failed request."""
        if self.client.replies > self._replies_reported:
            self._replies_reported = self.client.replies
            self._policy.note_progress(self._id)
        if error is None or error is self._reported:
            return None
        self._reported = error
        return self._policy.note_attempt(self._stream, self._id, error, time.time())
