"""What the streams of one sync share: accounts, spending, the change feed and each account's standing."""

import logging
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import cached_property
from typing import Any

import msgspec

from source_google_ads.accounts.directory import Directory, Listing, Refusal
from source_google_ads.api.client import Client
from source_google_ads.api.errors import Action, ApiError
from source_google_ads.api.fields import fetch_fields, sunset_warnings
from source_google_ads.api.quota import Quota
from source_google_ads.config import Config
from source_google_ads.engine.budget import Spending
from source_google_ads.engine.field_types import guard_meanings, load_shapes
from source_google_ads.engine.pacing import daily_operations
from source_google_ads.engine.plan import Task
from source_google_ads.problems import ConfigError
from source_google_ads.readers.change_feed import ChangeFeed
from source_google_ads.resources.custom import surprises
from source_google_ads.resources.resource import Kind, Resource
from source_google_ads.state.stored import StreamState, pack
from source_google_ads.streams.troubles import Troubles
from source_google_ads.timing.schedule import HOUR
from source_google_ads.tracking.size_limit import stream_room

logger = logging.getLogger("airbyte")


class Run:
    def __init__(
        self,
        config: Config,
        resources: Sequence[Resource],
        incremental: Collection[str] = (),
        selected_columns: Mapping[str, Collection[str]] | None = None,
        saved: Mapping[str, Mapping[str, Any]] | None = None,
    ) -> None:
        started = time.time()
        self.now = int(started)
        self.synced_at = datetime.fromtimestamp(started, UTC).isoformat(timespec="microseconds")
        self.config = config
        self.resources = resources
        self.incremental = [resource.name for resource in resources if resource.name in incremental]
        self._has_full_refresh = len(self.incremental) < len(resources)
        self.selected_columns = selected_columns or {}

        saved = saved or {}
        self.states = {
            resource.name: StreamState(
                resource.name, saved.get(resource.name, {}) if resource.name in incremental else {}
            )
            for resource in resources
        }
        self.state_sizes = {name: len(msgspec.json.encode(saved.get(name, {}))) for name in self.incremental}
        known = [self.states[name] for name in self.incremental]
        for name in saved.keys() - self.states.keys():
            with suppress(ConfigError):  # a stream that is left out today still spent yesterday
                known.append(StreamState(name, saved[name]))

        self.spending = Spending(config, known if self.incremental else [], self.now)
        self._client = Client(config, self.spending.quota)
        # A full refresh answers to neither the budget nor an earlier sync's pause.
        self._unbudgeted = Quota()
        self.directory = Directory(config, _newest_listings(known) if self.incremental else {})
        self.feed = ChangeFeed(self.now)

        self.wanted: dict[str, list[Task]] = {name: [] for name in self.states}
        self.chosen: dict[str, list[Task]] = {name: [] for name in self.states}
        self.troubles = Troubles(resources, self.states, self.directory)
        self._shapes_postponed: ApiError | None = None
        self.was_all_refused = False
        self._said: set[str] = set()

    def load_shapes(self) -> None:
        load_shapes(self.resources, self.states, self.config.api_version, lambda: fetch_fields(self._shared_client))

    def prepare(self) -> None:
        """Check the queries and find the accounts, before any data is read."""
        guard_meanings(self.resources, self.states)
        try:
            self.load_shapes()
        except ApiError as error:
            if not error.postpones:
                raise
            self._shapes_postponed = error
        if self.resources:
            retry_interval = self.spending.seconds_between_retries(len(self.directory.refusals))
            self.directory.look_up(
                self._shared_client,
                self.directory.ids_for(self.resources),
                self.now,
                # A full refresh must not miss a client that has just joined.
                tree_interval=0 if self._has_full_refresh else HOUR,
                refusal_interval=0 if self._has_full_refresh else retry_interval,
            )
        if problems := list(self.directory.problems(self.resources)):
            raise ConfigError(*problems)
        self.was_all_refused = bool(self.troubles.refusals_of_all())
        # One stream keeps the accounts for all: the first to checkpoint.
        for index, name in enumerate(self.incremental):
            self.states[name].stored.directory = (
                b"" if index else pack(self.directory.listings | self.directory.refusals)
            )
        for root, failure in self.directory.errors.items():
            listing = self.directory.listings.get(root)
            if listing and listing.clients is None and failure.rule.action is Action.SKIP:
                self.troubles.note(root, failure)
            else:
                self.warn(f"Account {root} could not be looked up. {failure}")
        self.warn(*self.directory.warnings(), *sunset_warnings(self.config.api_version, self.utc_today))
        for resource in (resource for resource in self.resources if resource.is_custom):
            self.warn(*surprises(resource))

    def plan(self, tasks: Iterable[Task]) -> None:
        """Decide who is polled, across all streams, so that the last stream is not starved."""
        affordable, resources = [], {resource.name: resource for resource in self.resources}
        # By account, so that among equals an account gets all of its streams together.
        for task in sorted(tasks, key=lambda task: task.account_id):
            self.wanted[task.stream].append(task)
            if task.stream not in self.incremental:
                self.chosen[task.stream].append(task)
            elif not self.obstacle(resources[task.stream], task.account_id):
                affordable.append(task)
        counts = {r: len(self.directory.accounts_of(r)) for r in self.resources if r.name in self.incremental}
        demand = daily_operations(self.config, counts, self.spending.seconds_since_last_poll or HOUR)
        for task in self.spending.choose(affordable, demand * 1.1):  # a tenth more for edits and retries
            self.chosen[task.stream].append(task)
        for chosen in self.chosen.values():
            # A whole read takes in the account's poll.
            whole = {task.account_id for task in chosen if task.is_whole}
            chosen[:] = [task for task in chosen if task.is_whole or task.account_id not in whole]

    def client_for(self, stream: str) -> Client:
        return self._client.under(self._quota_of(stream), stream)

    def start_stream(self, name: str) -> list[Task]:
        """Give a stream its tasks."""
        if name in self.incremental:
            later = self.incremental[self.incremental.index(name) + 1 :]
            self.spending.hold_back_for(task for stream in later for task in self.chosen[stream])
        return self.chosen[name]

    def obstacle(self, resource: Resource, account_id: str) -> ApiError | None:
        """Give the reason, if one is known already, not to ask for a resource of an account."""
        unshaped = self._shapes_postponed if self.states[resource.name].stored.shape is None else None
        pause = self._quota_of(resource.name).pause_on(account_id, resource.name)
        return self.troubles.halt or pause or unshaped or self.troubles.refusal_of(resource, account_id)

    def checkpoint(self, resource: Resource) -> dict[str, Any]:
        """Write a stream's state down, within the room that the other streams leave it."""
        state = self.states[resource.name]
        self.spending.record_in(state.stored)
        kinds = {each.name: each.kind for each in self.resources if each.name in self.incremental}
        # One day more than the window, for the time zones that are behind UTC.
        lookback = self.config.lookback_of(resource) + 1
        recent_first = self.utc_today.toordinal() - lookback if resource.kind in (Kind.REPORT, Kind.LOG) else 0
        room = stream_room(resource.name, kinds, self.state_sizes)
        dumped, self.state_sizes[resource.name] = state.dump(room, recent_first)
        return dumped

    def warn(self, *messages: str) -> None:
        for message in messages:
            if message not in self._said:
                self._said.add(message)
                logger.warning("%s", message)

    @cached_property
    def dormant_since(self) -> dict[str, int]:
        """Find the accounts whose reports have all been empty, and since when."""
        since: dict[str, list[int]] = {}
        for resource in self.resources:
            for account_id, position in self.states[resource.name].positions.items():
                if resource.kind is Kind.REPORT and position.polled_at:
                    since.setdefault(account_id, []).append(position.idle_since)
                elif position.refetches:
                    since.setdefault(account_id, []).append(0)
        return {account_id: max(times) for account_id, times in since.items() if all(times)}

    @property
    def operations(self) -> int:
        return self.spending.quota.spent + self._unbudgeted.spent

    @property
    def utc_today(self) -> date:
        return datetime.fromtimestamp(self.now, UTC).date()

    @property
    def _shared_client(self) -> Client:
        return self._client.under(self._unbudgeted) if self._has_full_refresh else self._client

    def _quota_of(self, stream: str) -> Quota:
        return self.spending.quota if stream in self.incremental else self._unbudgeted


def _newest_listings(states: Iterable[StreamState]) -> dict[str, Listing | Refusal]:
    listings = [
        item for state in states for item in state.unpack(state.stored.directory, dict[str, Listing | Refusal]).items()
    ]
    return dict(sorted(listings, key=lambda item: item[1].looked_up_at))
