"""Run one job in a worker thread, with its retries, probes and operation count."""

import copy
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from source_google_ads.engine.faults.policy import FaultPolicy, Next
from source_google_ads.engine.running.jobs import FIELD_LIST, LOOK_UP, Arrival, Ended, Job
from source_google_ads.engine.running.workers import Workers
from source_google_ads.engine.scheduling.budget import OperationsBudget
from source_google_ads.google.api.client import Client
from source_google_ads.google.api.endpoint import Endpoint
from source_google_ads.google.api.errors import ApiError, own_error
from source_google_ads.readers.contract import Fetch

# Takes a number of helpers, and gives a part of the job for each of them to fetch.
Split = Callable[[int], Sequence[Fetch[Any]]]


class RunningJob:
    """One worker's run of a job. It grants or denies each request that its client wants to send.

    In the worker thread it changes only its own fields, and has the main thread update the policy and the budget.
    A slow job may get helpers: further workers, each with a RunningJob whose `lead` is the first one.
    """

    def __init__(
        self,
        step: str,
        job: Job,
        *,
        endpoint: Endpoint,
        logins: Sequence[str | None],
        policy: FaultPolicy,
        budget: OperationsBudget,
        workers: "Workers[Arrival | RunningJob]",
        start_helpers: Callable[["RunningJob", int, Split], int],
        lead: "RunningJob | None" = None,
    ) -> None:
        self.job = job
        self.client = Client(endpoint, self, job.account.id, logins)
        self._step = step
        self._account_id = job.account.id
        self._policy = policy
        self._budget = budget
        self._workers = workers
        self._start_helpers = start_helpers
        self._may_probe = step not in (FIELD_LIST, LOOK_UP)
        # The operations that were taken from the budget and are not used yet, and those that are used.
        self._prepaid = budget.take_promised(job.cost)
        self._spent = 0
        # What the fault policy has been told so far.
        self._replies_reported = 0
        self._error_reported: ApiError | None = None
        self._worker_error: ApiError | None = None
        # The lead counts the workers that are still on the job, and keeps their first error.
        self._lead: RunningJob = lead or self
        self.active_workers = 1
        self._job_error: ApiError | None = None
        if lead:
            lead.active_workers += 1

    # On the main thread.

    def start(self, fetch: Fetch[Any]) -> None:
        """Start a worker thread that runs `fetch`."""
        self.client.field_selection = self.job.field_selection()
        probes_first = self._may_probe and self._policy.needs_probe(self._account_id)
        self._workers.start(self._run(fetch, probes_first))

    def job_for_helper(self) -> Job:
        """Make the job of a helper, which leaves out the fields that Google has refused so far."""
        return self.job._replace(cost=1, field_selection=lambda: copy.deepcopy(self.client.field_selection))

    def close(self) -> Ended | None:
        """Refund unused operations, and end the job if no other worker is still running it."""
        self._budget.spent -= self._prepaid
        self._report(self._worker_error)
        lead = self._lead
        lead.active_workers -= 1
        lead._job_error = lead._job_error or self._worker_error
        if lead.active_workers:
            return None
        resource = self.client.last_query.resource
        self._policy.note_read(self._step, self._account_id, lead._job_error, time.time(), resource)
        return Ended(
            lead.job,
            error=self._policy.outcome(self._step, self._account_id),
            operations=lead._spent,
            field_selection=lead.client.field_selection,
        )

    def _report(self, error: ApiError | None) -> Next | None:
        """Report new replies and a failed request to the policy, never the same one twice. Give its decision."""
        if self.client.replies > self._replies_reported:
            self._replies_reported = self.client.replies
            self._policy.note_reply(self._account_id)
        if error is None or error is self._error_reported:
            return None
        self._error_reported = error
        return self._policy.note_failed_request(self._step, self._account_id, error, time.time())

    def _report_probe(self, error: ApiError | None, resource: str) -> None:
        self._policy.note_probe(self._account_id, error, resource)
        if error:
            self._policy.note_failed_request(self._step, self._account_id, error, time.time())

    def _is_ruled_out(self) -> bool:
        return self._policy.reason_to_skip(self._step, self._account_id, time.time()) is not None

    def _take_spare_operation(self) -> bool:
        """Take one operation beyond the plan, if the account may still be asked and the budget has one."""
        return not self._is_ruled_out() and self._budget.take_spare()

    # In the worker thread.

    def _run(self, fetch: Fetch[Any], probes_first: bool) -> Iterator["Arrival | RunningJob"]:
        """Yield the fetched items, and at last this object, which tells the main thread to close it."""
        error = self._probe(tests_speed=False) if probes_first else None
        is_still_refused = error is not None and self._workers.ask(self._is_ruled_out)
        if not is_still_refused:
            try:
                for items in fetch(self.client):
                    yield Arrival(self.job, items)
                error = None
            except Exception as caught:  # whatever it is, it fails only this account
                error = self.client.fault_behind(caught)
            if error and self._may_probe:
                self._probe_after(error)
        if error and self._may_probe:
            error = self.job.account.reword_refusal(error)
        self._worker_error = error
        yield self

    def _probe_after(self, error: ApiError) -> None:
        """Probe the account if a failed read's error may affect its other streams too."""
        if self._workers.ask(lambda: self._policy.needs_probe(self._account_id, error)):
            self._probe(tests_speed=error.is_time_out)

    def _probe(self, *, tests_speed: bool) -> ApiError | None:
        """Send one small query to see whether the account answers at all, and report the result to the policy."""
        if self._prepaid <= 0 and self._workers.ask(self._budget.take_probe):
            self._prepaid += 1
        choices = self.client.probe_choices(tests_speed)
        if tests_speed:
            resource = self._workers.ask(lambda: self._policy.resource_to_probe(self._account_id, choices, time.time()))
        else:
            resource = choices[0]
        error = self.client.probe(resource, tests_speed)
        if error:
            error = self.job.account.reword_refusal(error)
        self._workers.ask(lambda: self._report_probe(error, resource))
        return error

    # What the client asks, in the worker thread: see RequestPolicy.

    def spend(self, is_done: bool = False) -> None:
        """Count an operation, and raise if the budget has none. With `is_done` it has been sent, so only count it."""
        if self._prepaid <= 0 and not is_done:
            if not self._workers.ask(self._take_spare_operation):
                raise own_error("BUDGET_SPENT", "The operations budget is spent for now.")
            self._prepaid += 1
        self._prepaid -= 1
        self._spent += 1

    def allows_retry(self, client: Client, error: ApiError) -> bool:
        """Report a failed request, and tell whether the fault policy and the budget let it be sent again."""
        decision = self._workers.ask(lambda: self._report(error))
        if decision is Next.GIVE_UP:
            return False
        if decision is Next.PROBE_FIRST and self._probe(tests_speed=True) is not None:
            return False
        client.is_on_last_try = decision is Next.PROBE_FIRST
        if error.needs_smaller_query:
            return True  # the policy limits time-outs, and a narrower query does not count as a retry
        # A read that failed in the last sync gets no retries until Google has replied to it once.
        if not client.replies and self._policy.gets_one_try(self._step, self._account_id):
            return False
        if not self._workers.ask(self._budget.take_retry):
            return False
        self._prepaid += 1
        self._spent -= 1  # retries are left out of this count, which predicts the next read's cost
        return True

    def call_helpers(self, wanted: int, split: Split) -> int:
        """Ask for at most `wanted` more workers to share this job, and give the number that were started."""
        return self._workers.ask(lambda: self._start_helpers(self, wanted, split))
