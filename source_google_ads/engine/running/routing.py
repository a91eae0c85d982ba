"""Turn a stream's tasks into jobs: entities wait for the change feed, constants may ask any account, and so on."""

import time
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from source_google_ads.catalog.resources.resource import Kind
from source_google_ads.engine.faults.policy import FaultPolicy
from source_google_ads.engine.faults.refused_fields import field_selection_for
from source_google_ads.engine.running.dispatcher import Dispatcher
from source_google_ads.engine.running.jobs import CHANGE_FEED, Arrival, Ended, Job
from source_google_ads.engine.scheduling.planned_reads import PlannedRead
from source_google_ads.google.accounts.account import ENABLED, Account
from source_google_ads.google.api.errors import Action, stream_error
from source_google_ads.readers.contract import Purpose, StreamContext
from source_google_ads.readers.entities.change_feed import ChangeFeed, read_feed
from source_google_ads.readers.entities.reader import EntityRead

Events = Iterator[Arrival | Ended | None]


class Router:
    """Runs each stream's tasks, after any requests that they depend on, and yields their events."""

    def __init__(
        self,
        dispatcher: Dispatcher,
        policy: FaultPolicy,
        feed: ChangeFeed,
        plan: Mapping[str, Sequence[PlannedRead]],
        now: int,
    ) -> None:
        self._dispatcher, self._policy, self._feed, self._plan = dispatcher, policy, feed, plan
        entity_reads: dict[Account, dict[str, EntityRead]] = {}
        for task in (task for tasks in plan.values() for task in tasks):
            if isinstance(task.read, EntityRead):
                entity_reads.setdefault(task.account, {})[task.stream] = task.read
        self._feed_jobs = [_feed_job(account, reads, now) for account, reads in entity_reads.items()]
        dispatcher.promise(CHANGE_FEED, len(self._feed_jobs))
        for stream, tasks in plan.items():
            dispatcher.promise(stream, sum(task.cost for task in tasks))

    def events(self, stream: StreamContext[Any], accounts: Sequence[Account]) -> Events:
        name = stream.resource.name
        jobs = [
            Job(
                task.account,
                task.cost,
                task.read.start,
                task,
                partial(field_selection_for, stream, task.account.id),
            )
            for task in self._plan[name]
        ]
        if stream.resource.kind is Kind.ENTITY:
            return self._after_the_feed(stream, jobs)
        if stream.resource.same_in_every_account and jobs:
            return self._from_any_account(name, jobs[0], accounts)
        if stream.resource.has_every_client:
            return self._or_from_the_listing(stream, jobs)
        return self._dispatcher.run(name, jobs)

    def _after_the_feed(self, stream: StreamContext[Any], jobs: Sequence[Job]) -> Events:
        feed_jobs, self._feed_jobs = self._feed_jobs, []
        for event in self._dispatcher.run(CHANGE_FEED, feed_jobs):
            if isinstance(event, Arrival):
                self._feed[event.job.account.id] = event.items[0]
            yield None
        name = stream.resource.name
        for job in jobs:
            error = self._policy.outcome(CHANGE_FEED, job.account.id)
            if not error and job.account.id not in self._feed:
                error = stream_error("The change feed was not read, since an earlier stream broke off.")
            if error and job.made_for.read.purpose is Purpose.POLL:
                self._policy.note_skipped(name, job.account.id, error)
            elif error and not self._policy.reason_to_skip(name, job.account.id, time.time()):
                stream.warn(
                    f"The entities of account {job.account} are read whole, without their change times. {error}"
                )
        yield from self._dispatcher.run(name, jobs)

    def _or_from_the_listing(self, stream: StreamContext[Any], jobs: Sequence[Job]) -> Events:
        """Where an account is closed or refused, take its row from its manager's list."""
        name = stream.resource.name
        for job in (job for job in jobs if job.account.is_inactive):
            yield from (Arrival(job, job.made_for.read.from_listing()), Ended(job, None))
        for event in self._dispatcher.run(name, [job for job in jobs if not job.account.is_inactive]):
            if isinstance(event, Ended) and event.error and event.error.rule.action is Action.SKIP:
                yield (listed := Arrival(event.job, event.job.made_for.read.from_listing()))
                if listed.items and event.job.account.status != ENABLED and not stream.is_incremental:
                    # That is all there is to have of the account, so the refresh lacks nothing.
                    self._policy.note_read(name, event.job.account.id, None, time.time())
                    event = event._replace(error=None)
            yield event

    def _from_any_account(self, name: str, job: Job, accounts: Sequence[Account]) -> Events:
        """Try accounts in turn until one answers. The rows are recorded under the job's original account."""
        ended = None
        for account in sorted(accounts, key=lambda each: self._policy.account_problem(each.id) is not None):
            for event in self._dispatcher.run(name, [job._replace(account=account, cost=0 if ended else job.cost)]):
                if isinstance(event, Ended):
                    ended = event
                else:
                    yield event
            if ended and not ended.error:
                self._policy.note_read(name, job.account.id, None, time.time())
                break
        yield ended


def _feed_job(account: Account, reads: Mapping[str, EntityRead], now: int) -> Job:
    is_whole = any(read.purpose is not Purpose.POLL for read in reads.values())
    earliest_last = sorted(reads.values(), key=lambda read: read.since or "~", reverse=True)
    since = {resource: read.since for read in earliest_last for resource in read.listed_types}
    fetch = partial(read_feed, account, since, is_whole, now)
    return Job.calling(account, fetch)
