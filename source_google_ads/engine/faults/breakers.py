"""Circuit breakers: one for each account and one for each stream, which last for one sync."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from source_google_ads.google.api.errors import NOT_ASKED, ApiError
from source_google_ads.state.positions import Problem

# After this many time-outs with no reply between them, an account is skipped for the rest of the sync.
MOST_TIME_OUTS = 3
# The most streams in which a passed probe wins back a time-out, so that one slow account cannot stall the sync.
_MOST_SLOW_STREAMS = 3
# A stream stops when this many accounts fail and none succeeds: after 0, 1, and 2 or more recent outages.
FAILURES_TO_OPEN = (64, 16, 4)


class AccountCircuit(Enum):
    """The state of an account's circuit breaker."""

    CLOSED = auto()  # requests are sent
    HALF_OPEN = auto()  # Google refused it in the last sync, so a probe goes first
    SLOW = auto()  # 1 time-out is left, so a probe must pass before a read is retried
    OPEN = auto()  # no more requests in this sync


class StreamCircuit(Enum):
    """The state of a stream's circuit breaker."""

    UNPROVEN = auto()  # no success yet, so concurrency is capped at the failures left before it opens
    CLOSED = auto()  # an account has succeeded, so a failure affects only its own account
    OPEN = auto()  # no more requests in this sync


@dataclass
class AccountBreaker:
    """One account's circuit breaker, which counts its errors across all streams."""

    # Why Google refused the whole account in the last sync. A passed probe clears it.
    earlier_refusal: Problem | None = None
    # The error that opened the breaker.
    error: ApiError | None = None
    has_answered_probe: bool = False
    # The resource of each stream's failed query, and under None that of a failed probe.
    failed_resources: dict[str | None, str] = field(default_factory=dict)
    # The time-outs that are still allowed, and the streams that have had a probe for speed. A reply resets both.
    time_outs_left: int = MOST_TIME_OUTS
    slow_streams: set[str] = field(default_factory=set)

    @property
    def state(self) -> AccountCircuit:
        if self.error:
            return AccountCircuit.OPEN
        if self.time_outs_left == 1:
            return AccountCircuit.SLOW
        return AccountCircuit.HALF_OPEN if self.earlier_refusal else AccountCircuit.CLOSED

    def note_reply(self) -> None:
        self.time_outs_left = MOST_TIME_OUTS
        self.slow_streams = set()

    def note_time_out(self, error: ApiError) -> None:
        """Count a time-out, and open the breaker if it was the last one allowed."""
        self.time_outs_left -= 1
        if self.time_outs_left <= 0:
            self.error = error

    def note_probe_passed(self) -> None:
        """Clear an earlier refusal, and allow a slow account one more time-out."""
        self.has_answered_probe = True
        self.earlier_refusal = None
        if self.state is AccountCircuit.SLOW and len(self.slow_streams) <= _MOST_SLOW_STREAMS:
            self.time_outs_left += 1


@dataclass
class StreamBreaker:
    """One stream's circuit breaker, which counts its failures across all accounts."""

    # The syncs in a row, before this one, in which nothing in it succeeded.
    earlier_outages: int = 0
    # The error that opened the breaker.
    error: ApiError | None = None
    # Each account's last outcome: None is a success.
    outcomes: dict[str, ApiError | None] = field(default_factory=dict)
    # The failed reads that count towards opening it.
    failures: int = 0
    has_succeeded: bool = False
    # Every account is refused or failing, or was skipped because the breaker opened.
    is_down: bool = False

    @property
    def state(self) -> StreamCircuit:
        if self.error:
            return StreamCircuit.OPEN
        return StreamCircuit.CLOSED if self.has_succeeded else StreamCircuit.UNPROVEN

    def failures_left(self, other_failing_streams: int) -> int:
        """Count the accounts that may still fail before it opens. Other streams' outages count like its own."""
        outages = min(self.earlier_outages + other_failing_streams, len(FAILURES_TO_OPEN) - 1)
        return FAILURES_TO_OPEN[outages] - self.failures

    def note_whether_down(self, problems: Mapping[str, Problem | None]) -> None:
        """At the stream's end: set `is_down` from the problem of each of its accounts."""
        self.is_down = True
        for account_id, problem in problems.items():
            error = self.outcomes.get(account_id)
            is_failing = problem is not None and problem.is_refusal
            was_skipped = error is not None and error.code == NOT_ASKED
            # An account that was postponed or not due may be healthy, so it keeps the stream from counting as down.
            if not is_failing and not was_skipped:
                self.is_down = False

    @property
    def outages(self) -> int:
        """Count the syncs in a row, with this one, in which it was stopped or down."""
        if self.has_succeeded:
            return 0
        outages = self.earlier_outages
        if self.failures and (self.error or self.is_down):
            outages += 1
        return min(outages, len(FAILURES_TO_OPEN))
