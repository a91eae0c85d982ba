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
from source_google_ads.google.api.errors import ApiError, own_error
from source_google_ads.readers.contract import Fetch


class RunningJob:
    """A running job, which grants or denies each request that its client wants to send.

    In the worker thread it changes only its own fields, and has the main thread update the policy and the budget.
    """

    def __init__(
        self,
        stream: str,
        job: Job,
        policy: FaultPolicy,
        budget: OperationsBudget,
        workers: "Workers[Arrival | RunningJob]",
        call_helpers: Callable[["RunningJob", int, Callable[[int], Sequence[Fetch[Any]]]], int],
    ) -> None:
        self._stream, self.job, self._id = stream, job, job.account.id
        self._policy, self._budget, self._workers, self._call_helpers = policy, budget, workers, call_helpers
        self._prepaid = budget.take_promised(job.cost)
        self._spent = self._replies_reported = 0
        self._reported: ApiError | None = None
        self._error: ApiError | None = None
        # The job's first attempt counts the workers that are still on it, and keeps their first error.
        self._lead, self.unfinished = self, 1
        self._job_error: ApiError | None = None

    def helper(self) -> "RunningJob":
        """Create an attempt that fetches part of the same job in another worker."""
        job = self.job._replace(cost=1, field_selection=lambda: copy.deepcopy(self.client.field_selection))
        helper = RunningJob(self._stream, job, self._policy, self._budget, self._workers, self._call_helpers)
        helper._lead = self
        self.unfinished += 1
        return helper

    def prepare(self, client: Client, fetch: Fetch[Any]) -> Iterator["Arrival | RunningJob"]:
        self.client, client.field_selection = client, self.job.field_selection()
        may_probe = self._stream not in (FIELD_LIST, LOOK_UP)
        return self._work(fetch, may_probe, may_probe and self._policy.needs_probe(self._id))

    def close(self) -> Ended | None:
        """Refund unused operations, and end the job if no other worker is still running it."""
        self._budget.spent -= self._prepaid
        self._report(self._error)
        lead = self._lead
        lead.unfinished, lead._job_error = lead.unfinished - 1, lead._job_error or self._error
        if lead.unfinished:
            return None
        self._policy.note_read(self._stream, self._id, lead._job_error, time.time(), self.client.last_query.resource)
        return Ended(lead.job, self._policy.outcome(self._stream, self._id), lead._spent, lead.client.field_selection)

    def call_helpers(self, wanted: int, parts: Callable[[int], Sequence[Fetch[Any]]]) -> int:
        return self._workers.ask(lambda: self._call_helpers(self, wanted, parts))

    def spend(self, is_done: bool = False) -> None:
        if self._prepaid <= 0 and not is_done:
            if not self._workers.ask(self._take_unplanned):
                raise own_error("BUDGET_SPENT", "The operations budget is spent for now.")
            self._prepaid += 1
        self._prepaid -= 1
        self._spent += 1

    def allows_retry(self, client: Client, error: ApiError) -> bool:
        verdict = self._workers.ask(lambda: self._report(error))
        if verdict is Next.GIVE_UP or (verdict is Next.PROBE_FIRST and self._probe(tests_speed=True)):
            return False
        client.is_on_last_try = verdict is Next.PROBE_FIRST
        if error.needs_smaller_query:
            return True  # the policy limits time-outs, and a narrower query does not count as a retry
        # A read that failed in the last sync gets no retries until Google has replied to it once.
        is_retry_denied = not client.replies and self._policy.gets_one_try(self._stream, self._id)
        is_granted = not is_retry_denied and self._workers.ask(self._budget.take_retry)
        # Retries are left out of `_spent`, which is used to predict the next read's cost.
        self._prepaid, self._spent = self._prepaid + is_granted, self._spent - is_granted
        return is_granted

    def _work(self, fetch: Fetch[Any], may_probe: bool, probes_first: bool) -> Iterator["Arrival | RunningJob"]:
        error = self._probe() if probes_first else None
        if not error or not self._workers.ask(lambda: self._policy.reason_to_skip(self._stream, self._id, time.time())):
            try:
                yield from (Arrival(self.job, items) for items in fetch(self.client))
                error = None
            except Exception as caught:  # whatever it is, it fails only this account
                error = self.client.fault_behind(caught)
            if error and may_probe and self._workers.ask(lambda: self._policy.needs_probe(self._id, error)):
                self._probe(error.is_time_out)
        self._error = self.job.account.explained(error) if error and may_probe else error
        yield self

    def _probe(self, tests_speed: bool = False) -> ApiError | None:
        if self._prepaid <= 0:
            self._prepaid += self._workers.ask(self._budget.take_probe)
        choices = self.client.probe_choices(tests_speed)
        resource = choices[0]
        if tests_speed:
            resource = self._workers.ask(lambda: self._policy.resource_to_probe(self._id, choices, time.time()))
        error = self.client.probe(resource, tests_speed)
        error = error and self.job.account.explained(error)

        def note() -> None:
            self._policy.note_probe(self._id, error, resource)
            if error:
                self._policy.note_attempt(self._stream, self._id, error, time.time())

        self._workers.ask(note)
        return error

    def _take_unplanned(self) -> bool:
        is_allowed = not self._policy.reason_to_skip(self._stream, self._id, time.time())
        return is_allowed and self._budget.take_spare()

    def _report(self, error: ApiError | None) -> Next | None:
        """Report new replies and a failed request to the policy, never the same one twice."""
        if self.client.replies > self._replies_reported:
            self._replies_reported = self.client.replies
            self._policy.note_progress(self._id)
        if error is None or error is self._reported:
            return None
        self._reported = error
        return self._policy.note_attempt(self._stream, self._id, error, time.time())
