"""Decide from a sync's errors which requests may still be sent, each account's status, and what fails.

An error affects only the account and stream that got it, unless there is evidence of a wider reach: the whole
account if a probe gets it too, or the whole stream if many accounts fail and none succeeds. Only token errors and
quota errors that state their reach apply more widely at once. Nothing here does I/O or reads a clock.
"""

import math
import random
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from enum import Enum, auto

from source_google_ads.engine.faults.breakers import (
    FAILURES_TO_OPEN,
    AccountBreaker,
    AccountCircuit,
    StreamBreaker,
    StreamCircuit,
)
from source_google_ads.engine.faults.pauses import Pauses
from source_google_ads.google.api.errors import NOT_ASKED, Action, ApiError, Reach, own_error
from source_google_ads.state.positions import Cause, Problem
from source_google_ads.state.saved import Pause

# After this many failed reads in a row, a stream that has had no success gets no more retries.
_FAILURES_THAT_END_RETRIES = 8
DEFERRED = own_error("BUDGET_SPENT", "Put off to a later sync, to keep within the operations budget.")


class Next(Enum):
    """What to do after a request fails with an error that a retry might fix."""

    RETRY = auto()
    PROBE_FIRST = auto()
    GIVE_UP = auto()


def cause_of(error: ApiError) -> Cause:
    """Classify an error that is not known to affect more than its own stream."""
    if error.is_out_of_budget or error.code == NOT_ASKED:
        return Cause.NOT_ASKED
    if error.rule.action is Action.SKIP:
        return Cause.METRIC_DENIED if error.rule.reach is Reach.STREAM else Cause.STREAM_REFUSED
    return Cause.QUOTA if error.postpones else Cause.FAULT


class FaultPolicy:
    """Records the outcome of every read in a sync, and decides on retries, skips and failures."""

    def __init__(
        self,
        problems: Mapping[str, Mapping[str, Problem]],
        pauses: Mapping[str, Pause],
        outages: Mapping[str, int],
        full_refresh_steps: Collection[str] = (),
    ) -> None:
        """Start from what earlier syncs saved. `full_refresh_steps` ignore the saved pauses."""
        self.pauses = Pauses(pauses, full_refresh_steps)
        self._earlier_problems = problems
        self._streams: defaultdict[str, StreamBreaker] = defaultdict(StreamBreaker)
        for stream, count in outages.items():
            self._streams[stream].earlier_outages = count
        self._accounts: defaultdict[str, AccountBreaker] = defaultdict(AccountBreaker)
        for stream_problems in problems.values():
            for account_id, problem in stream_problems.items():
                if problem.cause is Cause.ACCOUNT_REFUSED:
                    self._accounts[account_id].earlier_refusal = problem
        # An error that stops all requests, such as a rejected token.
        self._halt: ApiError | None = None
        # Both are reset by a success in any stream.
        self._failures_in_a_row = 0
        self._failing_streams: set[str] = set()

    # Which requests may be sent.

    def reason_to_skip(self, stream: str, account_id: str, now: float) -> ApiError | None:
        """Give the first known reason not to ask an account for a stream, if there is one."""
        return (
            self.outcome(stream, account_id)
            or self._halt
            or self._accounts[account_id].error
            or self.pauses.error_for(stream, account_id, now)
            or self._streams[stream].error
        )

    def most_at_once(self, stream: str) -> float:
        """Limit a stream's running jobs until one succeeds, so that no more can fail than it takes to stop it."""
        if self.has_succeeded(stream):
            return math.inf
        return max(1, self._failures_left(stream))

    def was_failing(self, stream: str, account_id: str) -> bool:
        """Tell whether an earlier sync left an account behind in a stream, other than by not asking for it."""
        problem = self._earlier_problem(stream, account_id)
        return problem is not None and problem.cause is not Cause.NOT_ASKED

    def gets_one_try(self, stream: str, account_id: str) -> bool:
        """Tell whether a read failed last time, and so has no retries until Google answers it."""
        if self._streams[stream].earlier_outages:
            return True
        problem = self._earlier_problem(stream, account_id)
        return problem is not None and problem.cause is Cause.FAULT

    def needs_probe(self, account_id: str, error: ApiError | None = None) -> bool:
        """Tell whether to probe an account: before a read if it was refused, or after an error that may be its own."""
        account = self._accounts[account_id]
        if error is None:
            return account.state is AccountCircuit.HALF_OPEN
        if error.is_time_out:
            return account.state is AccountCircuit.SLOW
        if account.state is AccountCircuit.OPEN or account.has_answered_probe:
            return False
        return _may_be_account_wide(error)

    def resource_to_probe(self, account_id: str, choices: Sequence[str], now: float) -> str:
        """Choose the resource for a slow account's probe, avoiding any that failed now or timed out last sync."""
        failed_now = self._accounts[account_id].failed_resources.values()
        choices = [resource for resource in choices if resource not in failed_now] or choices
        timed_out_earlier = {
            problems[account_id].timed_out_on for problems in self._earlier_problems.values() if account_id in problems
        }
        for resource in choices:
            if resource not in timed_out_earlier:
                return resource
        # All are suspect, so pick at random: a fixed choice could time out and block the account at every sync.
        return random.Random(int(now)).choice(choices)

    # Outcomes.

    def note_reply(self, account_id: str) -> None:
        self._accounts[account_id].note_reply()

    def note_failed_request(self, stream: str, account_id: str, error: ApiError, now: float) -> Next:
        """Record a failed request, and decide whether to retry it."""
        account = self._accounts[account_id]
        if error.is_time_out:
            account.note_time_out(error)
        is_outage = not self.has_succeeded(stream) and self._failures_in_a_row >= _FAILURES_THAT_END_RETRIES
        if is_outage or self.reason_to_skip(stream, account_id, now):
            return Next.GIVE_UP
        if not error.is_time_out or account.state is not AccountCircuit.SLOW:
            return Next.RETRY
        # Keep the account's last allowed time-out for its other streams, unless a probe shows that it answers.
        if stream in account.slow_streams:  # this stream has had its probe
            return Next.GIVE_UP
        account.slow_streams.add(stream)
        return Next.PROBE_FIRST

    def note_probe(self, account_id: str, error: ApiError | None, resource: str = "") -> None:
        """Record how a probe ended. If it was refused too, the whole account is skipped for this sync."""
        account = self._accounts[account_id]
        if error is None:
            account.note_probe_passed()
        elif _may_be_account_wide(error):
            account.error = error
        elif error.is_time_out:
            account.failed_resources[None] = resource

    def note_read(self, stream: str, account_id: str, error: ApiError | None, now: float, resource: str = "") -> None:
        """Record how a read ended. `resource` is that of its last query."""
        breaker = self._streams[stream]
        if error is None:
            breaker.outcomes[account_id] = None
            breaker.has_succeeded = True
            self._failures_in_a_row = 0
            self._failing_streams = set()
            return
        if error.rule.action is Action.WAIT:
            error = self.pauses.note_refusal(stream, account_id, error, now)
        if error.rule.reach is Reach.TOKEN:
            self._halt = error
        if not error.postpones:
            self._accounts[account_id].failed_resources[stream] = resource
        breaker.outcomes[account_id] = error
        self._count_failure(stream, account_id, error)
        if breaker.state is StreamCircuit.UNPROVEN and self._failures_left(stream) <= 0:
            self._stop_failing_stream(stream, account_id, error, now)

    def note_skipped(self, stream: str, account_id: str, reason: ApiError) -> None:
        self._streams[stream].outcomes[account_id] = reason

    def rule_out_account(self, account_id: str, reason: ApiError) -> None:
        self._accounts[account_id].error = reason

    def rule_out_stream(self, stream: str, reason: ApiError) -> None:
        self._streams[stream].error = reason

    def _count_failure(self, stream: str, account_id: str, error: ApiError) -> None:
        """Count a failed read towards its stream's outage, unless it is a refusal or the account was failing before."""
        breaker = self._streams[stream]
        is_refusal = cause_of(error) in (Cause.STREAM_REFUSED, Cause.NOT_ASKED) or error.rule.reach is Reach.ACCOUNT
        # After an outage every account was failing, so that says nothing about this one.
        was_failing_alone = self.was_failing(stream, account_id) and not breaker.earlier_outages
        if not is_refusal and not was_failing_alone:
            breaker.failures += 1
            self._failures_in_a_row += 1
        if not breaker.has_succeeded and breaker.failures >= FAILURES_TO_OPEN[-1]:
            self._failing_streams.add(stream)

    def _failures_left(self, stream: str) -> int:
        return self._streams[stream].failures_left(other_failing_streams=len(self._failing_streams - {stream}))

    def _stop_failing_stream(self, stream: str, account_id: str, error: ApiError, now: float) -> None:
        """Open a stream's breaker. Stop the whole sync too if the error is fatal and a probe has confirmed it."""
        breaker = self._streams[stream]
        if not error.is_fault:
            breaker.error = self.pauses.pause(stream, error, now)
            return
        message = f"Not asked, since {breaker.failures} accounts failed in {stream} and none succeeded. {error}"
        breaker.error = ApiError(NOT_ASKED, error.rule, message)
        if error.is_fatal and self._accounts[account_id].state is AccountCircuit.OPEN:
            self._halt = error

    # Statuses and failures.

    def outcome(self, stream: str, account_id: str) -> ApiError | None:
        """Give the error for which an account's last read in this sync failed or was skipped."""
        return self._streams[stream].outcomes.get(account_id)

    def has_succeeded(self, stream: str) -> bool:
        return self._streams[stream].has_succeeded

    def outages(self, stream: str) -> int:
        return self._streams[stream].outages

    def problem(self, stream: str, account_id: str, deferred: ApiError | None, now: float) -> Problem | None:
        """Say why an account is behind in a stream. `deferred` is why the plan postponed its read, if it did."""
        if error := self.outcome(stream, account_id):
            return self.account_problem(account_id) or self._problem_of(cause_of(error), error, stream, account_id)
        if account_id not in self._streams[stream].outcomes:
            # A refusal stands until the account is read again.
            known = self.account_problem(account_id) or self._earlier_problem(stream, account_id)
            if known and known.is_refusal:
                return known
        if not deferred:
            return None
        reason = self.reason_to_skip(stream, account_id, now) or deferred
        return Problem(cause_of(reason), reason.brief)

    def account_problem(self, account_id: str) -> Problem | None:
        """Say what keeps all of an account's streams from being read, if anything."""
        account = self._accounts[account_id]
        if not account.error:
            return account.earlier_refusal
        cause = Cause.ACCOUNT_REFUSED if account.error.refuses_account else Cause.FAULT
        return self._problem_of(cause, account.error, stream=None, account_id=account_id)

    def failure(self, stream: str, problems: Mapping[str, Problem | None]) -> ApiError | None:
        """Return the error that fails a stream: no read succeeded, and it was stopped or every account is failing.

        `problems` has an entry for each of the stream's accounts.
        """
        breaker = self._streams[stream]
        breaker.note_whether_down(problems)
        outcomes = [breaker.outcomes[account_id] for account_id in problems if account_id in breaker.outcomes]
        has_read_an_account = None in outcomes
        if has_read_an_account or not (breaker.error or self._halt or breaker.is_down):
            return None
        faults = [error for error in (*outcomes, self._halt, breaker.error) if error and error.is_fault]
        # Prefer an error that Google gave to one that only says that an account was not asked.
        return min(faults, key=lambda error: error.code == NOT_ASKED, default=None)

    def _earlier_problem(self, stream: str, account_id: str) -> Problem | None:
        return self._earlier_problems.get(stream, {}).get(account_id)

    def _problem_of(self, cause: Cause, error: ApiError, stream: str | None, account_id: str) -> Problem:
        """Make the problem to save. A time-out names its resource, so that the next sync does not probe with it."""
        if not error.is_time_out:
            return Problem(cause, error.brief)
        return Problem(cause, error.brief, timed_out_on=self._accounts[account_id].failed_resources.get(stream))


def had_its_turn(error: ApiError | None, operations: int) -> bool:
    """Tell whether an account goes to the back of the queue. It does not if an outside cause stopped its read."""
    if error is None:
        return True
    if error.is_out_of_budget:
        return operations > 0
    is_everything_waiting = error.postpones and error.rule.reach is Reach.SOURCE
    return error.code != NOT_ASKED and not is_everything_waiting


def _may_be_account_wide(error: ApiError) -> bool:
    """Tell whether an error may be the whole account's. Even a fatal code can be, unless it is about the token."""
    return error.refuses_account or (error.is_fatal and error.rule.reach is not Reach.TOKEN)
