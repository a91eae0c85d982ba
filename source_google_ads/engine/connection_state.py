"""The states of all a connection's streams, and what they hold in common."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec

from source_google_ads.accounts.account import Account
from source_google_ads.accounts.directory import Directory, Listing, Refusal
from source_google_ads.api.endpoint import Endpoint
from source_google_ads.config import Config
from source_google_ads.engine.budget import OperationsBudget
from source_google_ads.engine.events import Checkpoint, Selection
from source_google_ads.engine.fault_policy import FaultPolicy
from source_google_ads.engine.jobs import CHANGE_FEED, LOOK_UP
from source_google_ads.engine.state_room import require_keys, share_of, too_large
from source_google_ads.engine.store_owner import open_store
from source_google_ads.problems import ConfigError, some_of
from source_google_ads.readers.contract import StreamContext
from source_google_ads.readers.windows import DEEP_DAYS
from source_google_ads.records.packing import pack
from source_google_ads.resources.resource import Kind, Resource
from source_google_ads.state.positions import Cause, Position, Problem, position_type
from source_google_ads.state.stored import Pause, StreamState, longest_pauses
from source_google_ads.timing.schedule import DAY
from source_google_ads.tracking.blob_store import BlobStore
from source_google_ads.tracking.size_limit import StateSizeLimit


class ConnectionState:
    """Opens the saved states into a budget, a fault policy and a directory, and writes those back."""

    def __init__(
        self,
        config: Config,
        selections: Sequence[Selection],
        saved: Mapping[str, Mapping[str, Any]],
        fresh: Sequence[str],
        started: float,
    ) -> None:
        """`fresh` names the streams and steps that heed no earlier sync."""
        self._config, self._now = config, (now := int(started))
        self._incremental = {each.resource.name: each.resource for each in selections if each.is_incremental}
        self.streams: dict[str, StreamState[Any]] = {
            resource.name: StreamState(
                resource.name, saved.get(resource.name, {}) if is_incremental else {}, position_type(resource)
            )
            for resource, is_incremental, *_ in selections
        }
        shares = {
            name: share_of(
                resource, self.streams[name], self.streams[name].overhead() if saved.get(name) else None, config, now
            )
            for name, resource in self._incremental.items()
        }
        self.size_limit = StateSizeLimit(config.state_limit, config.gives_up_keys, shares)
        self._store = config.ledger_store and BlobStore(config.ledger_store, config.max_retries)
        self._cut: set[str] = set()
        self._keeper: str | None = None
        known = [self.streams[name] for name in self._incremental]
        for name in saved.keys() - self.streams.keys() if known else ():
            with suppress(ConfigError):  # a stream that is left out today still spent yesterday
                known.append(StreamState(name, saved[name], Position))

        # A destination keeps the row with the greater cursor, so the cursor must not follow a clock that goes back.
        last = max(
            (datetime.fromisoformat(each.stored.synced_at) for each in known if each.stored.synced_at), default=None
        )
        start = datetime.fromtimestamp(started, UTC)
        self.synced_at = (last + timedelta(microseconds=1) if last and last > start else start).isoformat(
            timespec="microseconds"
        )
        served = (each.stored.api_versions for each in known if each.stored.api_versions)
        self.endpoint = Endpoint(
            config, next((later for configured, later in served if configured == config.api_version), None)
        )
        self.last_poll = max((each.tried_at or 0 for state in known for each in state.positions.values()), default=0)
        spent_until = max((each.stored.allowance_spent_until or 0 for each in known), default=0)
        self.allowance_spent_until = min(spent_until or self.last_poll, self.last_poll)
        self.budget = OperationsBudget(config.usable_budget, [state.stored for state in known], now)
        listed: Any = Listing | Refusal
        listings = [pair for state in known for pair in state.unpack(state.stored.directory, listed).items()]
        self.directory = Directory(config, dict(sorted(listings, key=lambda pair: pair[1].looked_up_at)))
        pauses = longest_pauses(state.unpack(state.stored.pauses, Pause) for state in known)
        outages = {name: count for state in self.streams.values() for name, count in state.stored.outages.items()}
        self.policy = FaultPolicy(self._earlier_problems(), pauses, outages, fresh)

    def _earlier_problems(self) -> dict[str, dict[str, Problem]]:
        """Shared steps keep no positions: the feed's problems are its entities', the look-up's the directory's."""
        problems = {
            name: {account_id: each.problem for account_id, each in state.positions.items() if each.problem}
            for name, state in self.streams.items()
        }
        entities = [problems[name] for name, resource in self._incremental.items() if resource.kind is Kind.ENTITY]
        problems[CHANGE_FEED] = {account_id: problem for each in entities for account_id, problem in each.items()}
        problems[LOOK_UP] = dict.fromkeys(self.directory.failed_before, Problem(Cause.FAULT, ""))
        return problems

    def accounts_of(self, resource: Resource) -> list[Account]:
        """List the accounts that a stream has rows under; what is the same in all is filed under one."""
        accounts, positions = self.directory.accounts_of(resource), self.streams[resource.name].positions
        if not resource.same_in_every_account:
            return accounts
        usable = [account for account in accounts if not account.zone_error]
        return ([account for account in usable if account.id in positions] or usable)[:1]

    def open_ledgers(self, stream: StreamContext[Any], is_truncating: bool) -> None:
        require_keys(stream.resource, stream.state, self._config)
        if self._store:
            stream.state.ledgers = open_store(self._store, stream, is_truncating)

    def forget_departed(self, resource: Resource, warn: Callable[[str], None]) -> None:
        """Forget the accounts that are no longer read, once none of their days can change or the room is needed."""
        state = self.streams[resource.name]
        departed = state.positions.keys() - {account.id for account in self.accounts_of(resource)}
        if elsewhere := sorted(each for each in departed if not self._config.shard.holds(each)):
            warn(
                f"{resource.name} was synced with accounts that are now another shard's ({some_of(elsewhere, 3)}), so "
                "the shards' tables count them twice. Refresh it once, removing its records."
            )
        # A warehouse that keeps the state has room for it, and the account may come back.
        for account_id in () if self.directory.errors_of(resource) or self._config.replaces_days else departed:
            position = state.positions[account_id]
            position.tried_at = position.tried_at or self._now
            if self._now - position.tried_at > (DEEP_DAYS + 7) * DAY or self.size_limit.excess(resource.name) > 0:
                state.ledgers.drop(account_id)
                # Its position stays until sync_status has said that it left.
                if not self.directory.has_left(account_id) or (
                    position.problem and position.problem.cause is Cause.LEFT
                ):
                    del state.positions[account_id]
                else:
                    state.positions[account_id] = type(position)(
                        position.polled_at, position.tried_at, position.through
                    )

    def size_of(self, name: str) -> int:
        return self.size_limit.streams[name].size if name in self._incremental else 0

    def make_room(self, name: str) -> None:
        """Fit a stream's state into the limit, cutting others' if need be, or raise."""
        state, shares = self.streams[name], self.size_limit.streams
        state.ledgers.save()
        pending = {name}
        while pending:
            for each in pending:
                self._note_shared(each)
                shares[each].overhead = self.streams[each].overhead()
            cut = self.size_limit.fit(name)
            pending, self._cut = cut - self._cut, self._cut | cut
        if self.size_limit.excess(name) > 0 and not self._config.replaces_days:
            state.in_state.roll_back()
            raise too_large(self._incremental[name], self._config)

    def checkpoints(self, name: str) -> list[Checkpoint]:
        """Write a stream's state down, with those of the streams that gave it room."""
        if name not in self._incremental:
            return [Checkpoint(name, None)]
        self.make_room(name)
        self.budget.record_in(self.streams[name].stored, time.time())
        self.size_limit.streams[name].overhead = self.streams[name].overhead()
        names, self._cut = self.size_limit.to_save(name, self._cut), set()
        return [Checkpoint(each, msgspec.to_builtins(self.streams[each].stored)) for each in names]

    def _note_shared(self, name: str) -> None:
        stored, now = self.streams[name].stored, time.time()
        stored.synced_at, versions = self.synced_at, (self._config.api_version, self.endpoint.version)
        stored.api_versions = versions if versions[0] != versions[1] else None
        stored.allowance_spent_until = self.allowance_spent_until or None
        stored.pauses = pack({key: pause for key, pause in self.policy.pauses.items() if pause.until > now})
        # One stream keeps what all share: the first to checkpoint.
        self._keeper = self._keeper or name
        stored.directory = pack(self.directory.remembered) if name == self._keeper else b""
        steps = (name, LOOK_UP, CHANGE_FEED) if name == self._keeper else (name,)
        stored.outages = {step: count for step in steps if (count := self.policy.outages(step))}
