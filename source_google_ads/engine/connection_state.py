"""The states of all a connection's streams, and what they hold in common."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import msgspec

from source_google_ads.accounts.account import Account
from source_google_ads.accounts.directory import Directory, Listing, Refusal
from source_google_ads.config import Config
from source_google_ads.engine.budget import OperationsBudget
from source_google_ads.engine.dispatcher import CHANGE_FEED, LOOK_UP
from source_google_ads.engine.events import Checkpoint, Selection
from source_google_ads.engine.fault_policy import FaultPolicy
from source_google_ads.engine.pacing import usable_budget
from source_google_ads.problems import ConfigError
from source_google_ads.records.packing import pack
from source_google_ads.resources.resource import Kind, Resource
from source_google_ads.state.positions import Position, position_type
from source_google_ads.state.stored import Pause, StreamState
from source_google_ads.tracking.size_limit import stream_room


class ConnectionState:
    """Opens the saved states into a budget, a fault policy and a directory, and writes those back."""

    def __init__(
        self,
        config: Config,
        selections: Sequence[Selection],
        saved: Mapping[str, Mapping[str, Any]],
        fresh: Sequence[str],
        now: int,
    ) -> None:
        """`fresh` names the streams and steps that heed no earlier sync."""
        self._config, self._now = config, now
        self._incremental = {each.resource.name: each.resource for each in selections if each.is_incremental}
        self.streams: dict[str, StreamState[Any]] = {
            resource.name: StreamState(
                resource.name, saved.get(resource.name, {}) if is_incremental else {}, position_type(resource)
            )
            for resource, is_incremental, *_ in selections
        }
        self._sizes = {name: len(msgspec.json.encode(saved.get(name, {}))) for name in self._incremental}
        known = [self.streams[name] for name in self._incremental]
        for name in saved.keys() - self.streams.keys() if known else ():
            with suppress(ConfigError):  # a stream that is left out today still spent yesterday
                known.append(StreamState(name, saved[name], Position))

        self.last_poll = max((each.tried_at or 0 for state in known for each in state.positions.values()), default=0)
        self.budget = OperationsBudget(usable_budget(config), [state.stored for state in known], now)
        pauses = [pair for state in known for pair in state.unpack(state.stored.pauses, Pause).items()]
        self.policy = FaultPolicy(
            {
                name: {account_id: each.problem for account_id, each in state.positions.items() if each.problem}
                for name, state in self.streams.items()
            },
            dict(sorted(pauses, key=lambda pair: pair[1].until)),
            {name: count for state in self.streams.values() for name, count in state.stored.outages.items()},
            fresh,
        )
        listed: Any = Listing | Refusal
        listings = [pair for state in known for pair in state.unpack(state.stored.directory, listed).items()]
        self.directory = Directory(config, dict(sorted(listings, key=lambda pair: pair[1].looked_up_at)))

    def accounts_of(self, resource: Resource) -> list[Account]:
        """List the accounts that a stream has rows under; what is the same in all is filed under one."""
        accounts, positions = self.directory.accounts_of(resource), self.streams[resource.name].positions
        if not resource.same_in_every_account:
            return accounts
        usable = [account for account in accounts if not account.zone_error]
        return ([account for account in usable if account.id in positions] or usable)[:1]

    def size_of(self, name: str) -> int:
        return self._sizes.get(name, 0)

    def checkpoint(self, name: str) -> Checkpoint:
        """Write a stream's state down, within the room that the other streams leave it."""
        if name not in self._incremental:
            return Checkpoint(name, None)
        resource, state, now = self._incremental[name], self.streams[name], time.time()
        self.budget.record_in(state.stored, now)
        state.stored.pauses = pack({key: pause for key, pause in self.policy.pauses.items() if pause.until > now})
        # One stream keeps what all share: the first to checkpoint.
        is_first = name == next(iter(self._incremental))
        state.stored.directory = pack(self.directory.listings | self.directory.refusals) if is_first else b""
        steps = (name, LOOK_UP, CHANGE_FEED) if is_first else (name,)
        state.stored.outages = {step: count for step in steps if (count := self.policy.outages(step))}
        # One day more than the window, for the time zones that are behind UTC.
        recent_first = datetime.fromtimestamp(self._now, UTC).toordinal() - self._config.lookback_of(resource) - 1
        room = stream_room(name, {each.name: each.kind for each in self._incremental.values()}, self._sizes)
        dumped, self._sizes[name] = state.dump(room, recent_first if resource.kind in (Kind.REPORT, Kind.LOG) else 0)
        return Checkpoint(name, dumped)
