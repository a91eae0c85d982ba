"""Requests outside a sync, as `check` and `init` make them. They take the same path as a sync's."""

import math
from collections.abc import Callable, Mapping
from typing import TypeVar

from source_google_ads.common.log import SILENT, Log
from source_google_ads.config import Config
from source_google_ads.engine.faults.policy import FaultPolicy
from source_google_ads.engine.running.dispatcher import Dispatcher
from source_google_ads.engine.running.jobs import LOOK_UP
from source_google_ads.engine.scheduling.budget import OperationsBudget
from source_google_ads.google.accounts.account import NO_ACCOUNT, Account
from source_google_ads.google.api.client import Client
from source_google_ads.google.api.endpoint import Endpoint
from source_google_ads.google.api.errors import ApiError

T = TypeVar("T")
# Airbyte cancels `check` and `discover` after 9 minutes and shows no reason, so they answer within 4.
MOST_SECONDS = 210


class Requests(Dispatcher):
    """A dispatcher with no saved state, a limit on operations, and an optional time limit."""

    def __init__(self, config: Config, operations: int, seconds: float = math.inf, log: Log = SILENT) -> None:
        super().__init__(
            endpoint=Endpoint(config, log, most_seconds=seconds),
            policy=FaultPolicy(problems={}, pauses={}, outages={}),
            budget=OperationsBudget.of(operations),
            workers=config.num_workers,
            seconds=seconds,
        )

    def look_up(self, calls: Mapping[Account, Callable[[Client], T]]) -> dict[str, T | ApiError]:
        """Make one call in each account, and give each one's result or error by account id."""
        return self.gather(LOOK_UP, calls)

    def call(self, step: str, call: Callable[[Client], T], account: Account = NO_ACCOUNT) -> T:
        """Make one call, and raise its error."""
        result = self.gather(step, {account: call})[account.id]
        if isinstance(result, ApiError):
            raise result
        return result
