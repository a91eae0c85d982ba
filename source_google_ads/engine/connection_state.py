"""A connection's state during a sync: each stream's state, the budget, the fault policy and the accounts."""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec

from source_google_ads.catalog.resources.resource import Kind, Resource
from source_google_ads.common.log import Log
from source_google_ads.config import Config
from source_google_ads.engine.events import SCHEDULED, ManualRequest, Selection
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
        request: ManualRequest = SCHEDULED,
    ) -> None:
        """`fresh` names the streams and steps that ignore saved pauses. `seconds` is the command's time limit."""
        self.now = int(started)
        self.request = request
        # As the last sync left it. Merging makes a copy, to which this sync's spending is added.
        shared = merged([shared])
        self._shared = shared

        self._configured_budget = config.daily_operations_budget
        self._earlier_access_limit = _access_limit_under(self._configured_budget, shared)
        self.config = replace(config, daily_operations_budget=self._earlier_access_limit or self._configured_budget)

        # The resources of the streams that resume from their saved states. The others start from a blank one.
        self.incremental: dict[str, Resource] = {}
        self.streams: dict[str, StreamState[Any]] = {}
        for selection in selections:
            resource = selection.resource
            stream_saved: Mapping[str, Any] = {}
            if selection.is_incremental:
                self.incremental[resource.name] = resource
                stream_saved = saved.get(resource.name, {})
            self.streams[resource.name] = StreamState(resource.name, stream_saved, cursor_type(resource))

        self.synced_at = _next_synced_at(started, shared.synced_at)
        self.endpoint = Endpoint(self.config, log, _version_served_for(config.api_version, shared), seconds)
        self.explained = shared.explained
        self.last_poll = shared.last_poll
        self.saving_since = shared.saving_since
        self.budget = OperationsBudget(self.config.usable_budget, shared.spent, shared.retried, self.now)
        self.budget.is_paced = not request.account_ids
        self._recorder = SpendingRecorder(self.budget)
        self.directory = Directory(self.config, shared.directory)
        stream_outages = {name: state.saved.outages.get(name, 0) for name, state in self.streams.items()}
        self.policy = FaultPolicy(self._earlier_problems(), shared.pauses, stream_outages | shared.outages, fresh)

    def _earlier_problems(self) -> dict[str, dict[str, Problem]]:
        """Collect saved problems. The change feed takes the entity streams', and the look-up the directory's."""
        problems = {name: _problems_by_account(state) for name, state in self.streams.items()}
        feed_problems: dict[str, Problem] = {}
        for name, resource in self.incremental.items():
            if resource.kind is Kind.ENTITY:
                feed_problems |= problems[name]
        problems[CHANGE_FEED] = feed_problems
        problems[LOOK_UP] = dict.fromkeys(self.directory.failed_before, Problem(Cause.FAULT, ""))
        return problems

    def is_chosen(self, account_id: str) -> bool:
        """Tell whether an account is among those that a person asked for. If none were named, all are."""
        return not self.request.account_ids or account_id in self.request.account_ids

    def accounts_of(self, resource: Resource) -> list[Account]:
        """List a stream's accounts. A stream whose rows are the same in every account uses only one."""
        accounts = [account for account in self.directory.accounts_of(resource) if self.is_chosen(account.id)]
        if not resource.same_in_every_account:
            return accounts
        usable = [account for account in accounts if not account.zone_error]
        read_before = [account for account in usable if account.id in self.streams[resource.name].positions]
        return (read_before or usable)[:1]

    @property
    def access_limit(self) -> int | None:
        """Return the daily operations limit that Google reported, if it is lower than the configured budget."""
        reported = self.policy.pauses.access_limit
        if reported and reported < (self.config.daily_operations_budget or math.inf):
            return reported
        return self._earlier_access_limit

    def shared(self) -> SharedState:
        """Give the shared state as it is now, for the host to save."""
        now = time.time()
        self._recorder.record_in(self._shared, now)
        is_version_replaced = self.endpoint.version != self.config.api_version
        outages = {step: self.policy.outages(step) for step in SHARED_STEPS}
        return msgspec.structs.replace(
            self._shared,
            saving_since=self.saving_since,
            access_limit=(self._configured_budget, self.access_limit) if self.access_limit else None,
            # The scheduler learns the schedule from this, so a run by hand does not count.
            last_poll=self.now if self.request == SCHEDULED and self._has_polled() else self.last_poll,
            synced_at=self.synced_at,
            api_versions=(self.config.api_version, self.endpoint.version) if is_version_replaced else None,
            outages={step: count for step, count in outages.items() if count},
            pauses={key: pause for key, pause in self.policy.pauses.all.items() if pause.until > now},
            directory=self.directory.remembered,
        )

    def _has_polled(self) -> bool:
        """Tell whether this sync has tried to poll any account in any stream."""
        for state in self.streams.values():
            if any(position.schedule.tried_at == self.now for position in state.positions.values()):
                return True
        return False


def _access_limit_under(configured_budget: int, shared: SharedState) -> int | None:
    """Give the limit that Google reported in an earlier sync. It applies until the user changes the budget."""
    budget_at_the_time, limit = shared.access_limit or (None, None)
    return limit if budget_at_the_time == configured_budget else None


def _version_served_for(configured_version: str, shared: SharedState) -> str | None:
    """Give the later API version that an earlier sync found Google to serve in place of the configured one."""
    version_at_the_time, served = shared.api_versions or (None, None)
    return served if version_at_the_time == configured_version else None


def _next_synced_at(started: float, last_synced_at: str | None) -> str:
    """Give a sync's `synced_at`: its start, but always later than the last sync's.

    A destination keeps the row with the greater value, so it must not follow a clock that goes back.
    """
    synced_at = datetime.fromtimestamp(started, UTC)
    if last_synced_at:
        synced_at = max(synced_at, datetime.fromisoformat(last_synced_at) + timedelta(microseconds=1))
    return synced_at.isoformat(timespec="microseconds")


def _problems_by_account(state: StreamState[Any]) -> dict[str, Problem]:
    """Give a stream's saved problems, less those of the accounts that have left."""
    problems = {}
    for account_id, position in state.positions.items():
        problem = position.health.problem
        if problem and problem.cause is not Cause.LEFT:
            problems[account_id] = problem
    return problems
