"""Turn a stream's planned reads into jobs: entities wait for the change feed, and constants may ask any account."""

import time
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from source_google_ads.catalog.resources.resource import Kind
from source_google_ads.engine.faults.policy import FaultPolicy
from source_google_ads.engine.faults.refused_fields import field_selection_for
from source_google_ads.engine.running.dispatcher import Dispatcher
from source_google_ads.engine.running.jobs import CHANGE_FEED, Arrival, Ended, Job, JobEvent
from source_google_ads.engine.scheduling.planned_reads import PlannedRead
from source_google_ads.google.accounts.account import ENABLED, Account
from source_google_ads.google.api.errors import Action, stream_error
from source_google_ads.readers.contract import Purpose, StreamContext
from source_google_ads.readers.entities.change_feed import ChangeFeed, read_feed
from source_google_ads.readers.entities.reader import EntityRead

_AFTER_ANY_TIME = "~"  # sorts after every timestamp


class Router:
    """Runs each stream's planned reads, after any requests that they depend on, and yields their events."""

    def __init__(
        self,
        dispatcher: Dispatcher,
        policy: FaultPolicy,
        feed: ChangeFeed,
        plan: Mapping[str, Sequence[PlannedRead]],
        now: int,
    ) -> None:
        """Reserve the whole plan's operations, so that an early stream cannot spend those of a later one."""
        self._dispatcher = dispatcher
        self._policy = policy
        self._feed = feed
        self._plan = plan
        self._feed_jobs = [_feed_job(account, reads, now) for account, reads in _entity_reads(plan).items()]
        dispatcher.promise(CHANGE_FEED, len(self._feed_jobs))
        for stream, planned_reads in plan.items():
            dispatcher.promise(stream, sum(planned.cost for planned in planned_reads))

    def events(self, stream: StreamContext[Any], accounts: Sequence[Account]) -> Iterator[JobEvent]:
        """Run the reads that the plan now has for a stream, in the way that its resource needs."""
        name = stream.resource.name
        jobs = [
            Job(
                account=planned.account,
                cost=planned.cost,
                start=planned.read.start,
                made_for=planned,
                field_selection=partial(field_selection_for, stream, planned.account.id),
            )
            for planned in self._plan[name]
        ]
        if stream.resource.kind is Kind.ENTITY:
            return self._run_after_change_feed(stream, jobs)
        if stream.resource.same_in_every_account and jobs:
            return self._run_in_any_account(name, jobs[0], accounts)
        if stream.resource.has_every_client:
            return self._run_or_use_listing(stream, jobs)
        return self._dispatcher.run(name, jobs)

    def _run_after_change_feed(self, stream: StreamContext[Any], jobs: Sequence[Job]) -> Iterator[JobEvent]:
        """Run an entity stream's jobs. The first such stream reads the change feeds for all of them."""
        feed_jobs = self._feed_jobs
        self._feed_jobs = []
        for event in self._dispatcher.run(CHANGE_FEED, feed_jobs):
            if isinstance(event, Arrival):
                self._feed[event.job.account.id] = event.items[0]
            yield None
        for job in jobs:
            self._note_missing_feed(stream, job)
        yield from self._dispatcher.run(stream.resource.name, jobs)

    def _note_missing_feed(self, stream: StreamContext[Any], job: Job) -> None:
        """If an account's change feed was not read, skip its poll. A whole read goes ahead, with a warning."""
        name = stream.resource.name
        error = self._policy.outcome(CHANGE_FEED, job.account.id)
        if not error and job.account.id not in self._feed:
            error = stream_error("The change feed was not read, since an earlier stream broke off.")
        if not error:
            return
        if job.made_for.read.purpose is Purpose.POLL:
            self._policy.note_skipped(name, job.account.id, error)
        elif not self._policy.reason_to_skip(name, job.account.id, time.time()):
            stream.warn(f"The entities of account {job.account} are read whole, without their change times. {error}")

    def _run_or_use_listing(self, stream: StreamContext[Any], jobs: Sequence[Job]) -> Iterator[JobEvent]:
        """Run the jobs of `customer`. Where an account is closed or refused, take its row from its manager's list."""
        name = stream.resource.name
        active_jobs = []
        for job in jobs:
            if job.account.is_inactive:
                yield Arrival(job, job.made_for.read.from_listing())
                yield Ended(job, error=None)
            else:
                active_jobs.append(job)
        for event in self._dispatcher.run(name, active_jobs):
            if isinstance(event, Ended) and event.error and event.error.rule.action is Action.SKIP:
                account = event.job.account
                listed_rows = event.job.made_for.read.from_listing()
                yield Arrival(event.job, listed_rows)
                if listed_rows and account.status != ENABLED and not stream.is_incremental:
                    # That is all there is to have of the account, so the refresh lacks nothing.
                    self._policy.note_read(name, account.id, error=None, now=time.time())
                    event = event._replace(error=None)
            yield event

    def _run_in_any_account(self, name: str, job: Job, accounts: Sequence[Account]) -> Iterator[JobEvent]:
        """Try accounts in turn until one answers. The rows are recorded under the job's original account."""
        healthy_first = sorted(accounts, key=lambda account: self._policy.account_problem(account.id) is not None)
        ended = None
        for account in healthy_first:
            cost = 0 if ended else job.cost  # the plan pays for the first try only
            for event in self._dispatcher.run(name, [job._replace(account=account, cost=cost)]):
                if isinstance(event, Ended):
                    ended = event
                else:
                    yield event
            if ended and not ended.error:
                self._policy.note_read(name, job.account.id, error=None, now=time.time())
                break
        yield ended


def _entity_reads(plan: Mapping[str, Sequence[PlannedRead]]) -> dict[Account, dict[str, EntityRead]]:
    """Collect the plan's reads of entities, by account and stream."""
    reads: dict[Account, dict[str, EntityRead]] = {}
    for planned_reads in plan.values():
        for planned in planned_reads:
            if isinstance(planned.read, EntityRead):
                reads.setdefault(planned.account, {})[planned.stream] = planned.read
    return reads


def _feed_job(account: Account, reads: Mapping[str, EntityRead], now: int) -> Job:
    """Make the one job that reads an account's change feed for all of its entity streams."""
    is_whole = any(read.purpose is not Purpose.POLL for read in reads.values())
    # Where several reads need one type of entity, the earliest start wins, since it is written last.
    since_by_type = {}
    for read in sorted(reads.values(), key=lambda read: read.since or _AFTER_ANY_TIME, reverse=True):
        for entity_type in read.listed_types:
            since_by_type[entity_type] = read.since
    return Job.calling(account, partial(read_feed, account, since_by_type, is_whole, now))
