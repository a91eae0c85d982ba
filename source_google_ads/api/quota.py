"""Count operations, and hold back the requests that the budget or Google would not allow."""

import math
import threading
import time
from collections.abc import Mapping
from datetime import UTC, datetime

from source_google_ads.api.errors import RULES, Action, ApiError, Scope, own_error

PROJECT = "project"
_LEAST_PAUSE_SECONDS = 60


def utc_text(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d %H:%M} UTC"


class Quota:
    """Shared by the threads of one client.

    `pauses` maps PROJECT, an account's id or a stream's name to the epoch second until which it must not be asked.
    """

    def __init__(self, limit: float = math.inf, pauses: Mapping[str, int] | None = None) -> None:
        self.limit = limit
        self.pauses = dict(pauses or {})
        self.spent = 0
        self._lock = threading.Lock()

    def pause_on(self, account: str | None, stream: str | None = None) -> ApiError | None:
        """Give the pause that a request would be under, if any."""
        for key, code, who in (
            (PROJECT, "RESOURCE_EXHAUSTED", "the Cloud project"),
            (account, "ACCOUNT_RESOURCE_EXHAUSTED", f"account {account}"),
            (stream, "EXCESSIVE_LONG_TERM_QUERY_RESOURCE_CONSUMPTION", stream),
        ):
            if key and (until := self.pauses.get(key, 0)) > time.time():
                message = f"Google's quota for {who} allows no requests until {utc_text(until)}. {RULES[code].advice}"
                return ApiError(code, RULES[code]._replace(action=Action.DEFER), message)
        return None

    def admit(self) -> None:
        """Count an operation that is about to be spent, if the limit allows it."""
        with self._lock:
            if self.spent + 1 > self.limit:
                raise own_error("BUDGET_SPENT", "The operations budget is spent for now.")
            self.spent += 1

    def count(self) -> None:
        """Count an operation that is already spent."""
        with self._lock:
            self.spent += 1

    def pause(self, error: ApiError, account: str | None, stream: str | None) -> ApiError:
        """Obey a quota error that waiting did not cure, and say until when."""
        until = math.ceil(time.time() + (error.delay or _LEAST_PAUSE_SECONDS))
        key = {Scope.SOURCE: PROJECT, Scope.ACCOUNT: account}.get(error.rule.scope, stream)
        if key:
            with self._lock:
                self.pauses[key] = max(until, self.pauses.get(key, 0))
        return ApiError(error.code, error.rule, f"{error} Paused until {utc_text(until)}.")
