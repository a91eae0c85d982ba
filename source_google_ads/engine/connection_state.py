"""A connection's state during a sync: each stream's state, the budget, the fault policy and the accounts."""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any

from source_google_ads.catalog.resources.resource import Kind, Resource
from source_google_ads.common.log import Log
from source_google_ads.config import Config
from source_google_ads.engine.events import SCHEDULED, Request, Selection
from source_google_ads.engine.faults.policy import FaultPolicy
from source_google_ads.engine.running.jobs import CHANGE_FEED, LOOK_UP
from source_google_ads.engine.scheduling.budget import OperationsBudget, SpendingRecorder
from source_google_ads.engine.shared_state import SHARED_STEPS, SharedState, merged
from source_google_ads.google.accounts.account import Account
from source_google_ads.google.accounts.directory import Directory
from source_google_ads.google.api.endpoint import Endpoint
from source_google_ads.state.positions import Cause, Problem, cursor_type
from source_google_ads.state.saved import StreamState


class ConnectionState:
    """The decoded state of all selected streams, and the objects that are built from the shared state."""

    def __init__(
        self,
        config: Config,
        log: Log,
        selections: Sequence[Selection],
        saved: Mapping[str, Mapping[str, Any]],
        shared: SharedState,
        fresh: Sequence[str],
        started: float,
        seconds: float = math.inf,
        request: Request = SCHEDULED,
    ) -> None:
        """`fresh` names the streams and steps that ignore saved pauses. `seconds` is the command's time limit."""
        self.now, self._configured_budget = int(started), config.daily_operations_budget
        # A limit that Google reported applies until the user changes daily_operations_budget.
        learned_under, limit = shared.access_limit or (None, None)
        self._access_limit = limit if learned_under == self._configured_budget else None
        self.config = config = replace(config, daily_operations_budget=self._access_limit or self._configured_budget)
        self.request = request
        self.incremental = {each.resource.name: each.resource for each in selections if each.is_incremental}
        self.streams: dict[str, StreamState[Any]] = {
            resource.name: StreamState(
                resource.name, saved.get(resource.name, {}) if is_incremental else {}, cursor_type(resource)
            )
            for resource, is_incremental, *_ in selections
        }
        self._shared = shared = merged([shared])  # a copy

        # A destination keeps the row with the greater cursor, so the cursor must not follow a clock that goes back.
        start = datetime.fromtimestamp(started, UTC)
        if shared.synced_at and (last := datetime.fromisoformat(shared.synced_at)) >= start:
            start = last + timedelta(microseconds=1)
        self.synced_at = start.isoformat(timespec="microseconds")
        configured, served = shared.api_versions or (None, None)
        self.endpoint = Endpoint(config, log, served if configured == config.api_version else None, seconds)
        self.explained = shared.explained
        self.last_poll, self.saving_since = shared.last_poll, shared.saving_since
        self.budget = OperationsBudget(config.usable_budget, shared.spent, shared.retried, self.now)
        self.budget.is_paced = not request.account_ids
        self._recorder = SpendingRecorder(self.budget)
        self.directory = Directory(config, shared.directory)
        outages = {name: state.saved.outages.get(name, 0) for name, state in self.streams.items()} | shared.outages
        self.policy = FaultPolicy(self._earlier_problems(), shared.pauses, outages, fresh)

    def _earlier_problems(self) -> dict[str, dict[str, Problem]]:
        """Collect saved problems. The change feed takes the entity streams', and the look-up the directory's."""
        problems = {
            name: {
                account_id: problem
                for account_id, each in state.positions.items()
                if (problem := each.health.problem) and problem.cause is not Cause.LEFT
            }
            for name, state in self.streams.items()
        }
        entities = [problems[name] for name, resource in self.incremental.items() if resource.kind is Kind.ENTITY]
        problems[CHANGE_FEED] = {account_id: problem for each in entities for account_id, problem in each.items()}
        problems[LOOK_UP] = dict.fromkeys(self.directory.failed_before, Problem(Cause.FAULT, ""))
        return problems

    def is_chosen(self, account_id: str) -> bool:
        return not self.request.account_ids or account_id in self.request.account_ids

    def accounts_of(self, resource: Resource) -> list[Account]:
        """List a stream's accounts. A stream whose rows are the same in every account uses only one."""
        accounts, positions = self.directory.accounts_of(resource), self.streams[resource.name].positions
        accounts = [account for account in accounts if self.is_chosen(account.id)]
        if not resource.same_in_every_account:
            return accounts
        usable = [account for account in accounts if not account.zone_error]
        return ([account for account in usable if account.id in positions] or usable)[:1]

    @property
    def access_limit(self) -> int | None:
        """Return the daily operations limit that Google reported, if it is lower than the configured budget."""
        named = self.policy.pauses.access_limit
        is_lower = named and named < (self.config.daily_operations_budget or math.inf)
        return named if is_lower else self._access_limit

    def shared(self) -> SharedState:
        shared, now = self._shared, time.time()
        self._recorder.record_in(shared, now)
        versions = self.config.api_version, self.endpoint.version
        shared.synced_at, shared.api_versions = self.synced_at, versions if versions[0] != versions[1] else None
        shared.saving_since = self.saving_since
        shared.access_limit = (self._configured_budget, self.access_limit) if self.access_limit else None
        polls = [each.schedule.tried_at or 0 for state in self.streams.values() for each in state.positions.values()]
        # The scheduler learns the schedule from this, so a run by hand does not count.
        shared.last_poll = self.now if self.now in polls and self.request == SCHEDULED else self.last_poll
        shared.outages = {step: count for step in SHARED_STEPS if (count := self.policy.outages(step))}
        shared.pauses = {key: pause for key, pause in self.policy.pauses.all.items() if pause.until > now}
        shared.directory = self.directory.remembered
        return shared
