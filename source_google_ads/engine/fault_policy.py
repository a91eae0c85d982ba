"""What errors mean for a sync: who may still be asked, what each status is, and whether the sync fails.

An error stays with the account and stream that met it. It reaches further only on evidence: to the whole account
if a probe meets it too, and to a whole stream if many accounts fail and none succeeds. Only the token endpoint and
Google's named quota scopes are taken at their word. Nothing here does I/O or reads a clock.
"""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from source_google_ads.api.errors import NOT_ASKED, RULES, Action, ApiError, Scope, own_error
from source_google_ads.state.positions import Cause, Problem
from source_google_ads.state.stored import Pause
from source_google_ads.timing.schedule import HOUR, MINUTE, utc_text

MOST_TIME_OUTS = 3
# How many accounts must fail, with none succeeding, to stop a stream; fewer with each outage already seen.
PATIENCE = (64, 16, 4)
_FAILURES_THAT_END_RETRIES = 8
# An account that answers probes and little else must not keep the whole sync waiting.
MOST_SLOW_STREAMS = 3
_PROJECT = "project"
_PUT_OFF = own_error("BUDGET_SPENT", "Put off to a later sync, to keep within the operations budget.")


class Next(Enum):
    """What to do about a request that failed, and that another try might cure."""

    RETRY = auto()
    PROBE_FIRST = auto()
    GIVE_UP = auto()


@dataclass
class _StreamHealth:
    """How one stream's reads have gone in this sync."""

    # Each account's last outcome: None is a success.
    outcomes: dict[str, ApiError | None] = field(default_factory=dict)
    failures: int = 0
    has_succeeded: bool = False
    stop: ApiError | None = None
    # Nothing succeeded, and no account is well.
    is_down: bool = False


def cause_of(error: ApiError) -> Cause:
    """Class an error that nothing has shown to reach beyond its stream."""
    if error.is_out_of_budget or error.code == NOT_ASKED:
        return Cause.NOT_ASKED
    if error.rule.action is Action.SKIP:
        return Cause.METRIC_DENIED if error.rule.scope is Scope.STREAM else Cause.STREAM_REFUSED
    return Cause.QUOTA if error.postpones else Cause.FAULT


class FaultPolicy:
    """Takes in the outcome of every read of one sync, and gives out every verdict on them."""

    def __init__(
        self,
        problems: Mapping[str, Mapping[str, Problem]],
        pauses: Mapping[str, Pause],
        outages: Mapping[str, int],
        fresh_streams: Collection[str] = (),
    ) -> None:
        """Start from what earlier syncs left, by stream; `fresh_streams` heed none of their pauses."""
        self.pauses = dict(pauses)
        self._new_pauses: dict[str, Pause] = {}
        self._fresh_streams = fresh_streams
        self._earlier_problems, self._earlier_outages = problems, outages
        self._streams: defaultdict[str, _StreamHealth] = defaultdict(_StreamHealth)
        self._halt: ApiError | None = None
        self._was_refused = {
            account_id: problem
            for by_account in problems.values()
            for account_id, problem in by_account.items()
            if problem.cause is Cause.ACCOUNT_REFUSED
        }
        self._out: dict[str, ApiError] = {}
        self._answers_probes: set[str] = set()
        # By account: the resource of each stream's failed query, and under None that of a failed probe.
        self._failed_resources: defaultdict[str, dict[str | None, str]] = defaultdict(dict)
        # These four count from the last success: an account's own, or anyone's.
        self._time_outs: Counter[str] = Counter()
        self._slow_streams: defaultdict[str, set[str]] = defaultdict(set)
        self._failures_in_a_row = 0
        self._failing_streams: set[str] = set()

    # Who may be asked.

    def obstacle(self, stream: str, account_id: str, now: float) -> ApiError | None:
        """Give the reason, if one is known, not to ask an account for a stream."""
        health = self._streams[stream]
        pauses = self._new_pauses if stream in self._fresh_streams else self.pauses
        paused = (pauses.get(key) for key in (_PROJECT, account_id, stream, f"{stream}|{account_id}"))
        pause = next((each for each in paused if each and each.until > now), None)
        known = health.outcomes.get(account_id) or self._halt or self._out.get(account_id)
        return known or (pause and ApiError(pause.code, RULES[pause.code], pause.message)) or health.stop

    def most_at_once(self, stream: str) -> float:
        health = self._streams[stream]
        return math.inf if health.has_succeeded else max(1, self._patience(stream) - health.failures)

    def was_failing(self, stream: str, account_id: str) -> bool:
        problem = self._earlier_problems.get(stream, {}).get(account_id)
        return bool(problem and problem.cause is not Cause.NOT_ASKED)

    def needs_probe(self, account_id: str, error: ApiError | None = None) -> bool:
        """Tell whether to probe an account: before a read if it was refused, or after an error that may be its own."""
        if account_id in self._out:
            return False
        if error and error.is_time_out:
            return self._time_outs[account_id] == MOST_TIME_OUTS - 1
        if account_id in self._answers_probes:
            return False
        return account_id in self._was_refused if error is None else _may_be_account_wide(error)

    def resource_to_probe(self, account_id: str, choices: Sequence[str], now: float) -> str:
        """Choose what to try a slow account with: nothing that failed in this sync, or timed out in the last."""
        earlier = (problems.get(account_id) for problems in self._earlier_problems.values())
        suspects = {problem.timed_out_on for problem in earlier if problem}
        choices = [each for each in choices if each not in self._failed_resources[account_id].values()] or choices
        trusted = [each for each in choices if each not in suspects]
        # With none, one fixed choice might shut the account out at every sync.
        return trusted[0] if trusted else random.Random(int(now)).choice(choices)

    # Outcomes.

    def note_progress(self, account_id: str) -> None:
        self._time_outs.pop(account_id, None)
        self._slow_streams.pop(account_id, None)

    def note_attempt(self, stream: str, account_id: str, error: ApiError, now: float) -> Next:
        """Take in a failed request."""
        self._time_outs[account_id] += error.is_time_out
        if error.is_time_out and self._time_outs[account_id] >= MOST_TIME_OUTS:
            self._out[account_id] = error
        if self.obstacle(stream, account_id, now):
            return Next.GIVE_UP
        if not self._streams[stream].has_succeeded and self._failures_in_a_row >= _FAILURES_THAT_END_RETRIES:
            return Next.GIVE_UP
        if error.is_time_out and self._time_outs[account_id] == MOST_TIME_OUTS - 1:
            # The last time-out belongs to the account's other streams, unless a probe shows that it answers.
            slow = self._slow_streams[account_id]
            if stream in slow:
                return Next.GIVE_UP
            slow.add(stream)
            return Next.PROBE_FIRST
        return Next.RETRY

    def note_probe(self, account_id: str, error: ApiError | None, resource: str = "") -> None:
        if error is None:
            self._answers_probes.add(account_id)
            if (
                self._time_outs[account_id] == MOST_TIME_OUTS - 1
                and len(self._slow_streams[account_id]) <= MOST_SLOW_STREAMS
            ):
                self._time_outs[account_id] -= 1
        elif _may_be_account_wide(error):
            self._out[account_id] = error
        elif error.is_time_out:
            self._failed_resources[account_id][None] = resource

    def note_read(self, stream: str, account_id: str, error: ApiError | None, now: float, resource: str = "") -> None:
        """Take in how a read that was tried ended, and the resource of its last query."""
        health = self._streams[stream]
        if error is None:
            health.outcomes[account_id], health.has_succeeded = None, True
            self._failures_in_a_row, self._failing_streams = 0, set()
            return
        if error.rule.action is Action.WAIT:
            error = self._pause(_pause_key(error, stream, account_id), error, now)
        if error.rule.scope is Scope.TOKEN:
            self._halt = error
        if not error.postpones:
            self._failed_resources[account_id][stream] = resource
        health.outcomes[account_id] = error
        # A refusal is about its account, and an account that fails at every sync is no sign of an outage.
        is_news = self._earlier_outages.get(stream) or not self.was_failing(stream, account_id)
        if cause_of(error) not in (Cause.STREAM_REFUSED, Cause.NOT_ASKED) and error.rule.scope is not Scope.ACCOUNT:
            health.failures += bool(is_news)
            self._failures_in_a_row += bool(is_news)
        if not health.has_succeeded and health.failures >= PATIENCE[-1]:
            self._failing_streams.add(stream)
        if not health.has_succeeded and not health.stop and health.failures >= self._patience(stream):
            self._stop(stream, account_id, error, now)

    def note_skipped(self, stream: str, account_id: str, reason: ApiError) -> None:
        self._streams[stream].outcomes[account_id] = reason

    def rule_out_account(self, account_id: str, reason: ApiError) -> None:
        self._out[account_id] = reason

    def rule_out_stream(self, stream: str, reason: ApiError) -> None:
        self._streams[stream].stop = reason

    # Verdicts.

    def outcome(self, stream: str, account_id: str) -> ApiError | None:
        return self._streams[stream].outcomes.get(account_id)

    def problem(self, stream: str, account_id: str, is_waiting: bool, now: float) -> Problem | None:
        """Say what keeps an account behind in a stream; `is_waiting` if the plan left out a read that it is owed."""
        outcomes = self._streams[stream].outcomes
        earlier = self._earlier_problems.get(stream, {}).get(account_id)
        if error := outcomes.get(account_id):
            return self.account_problem(account_id) or self._problem_of(cause_of(error), error, stream, account_id)
        if account_id not in outcomes and (known := self.account_problem(account_id) or earlier) and known.is_refusal:
            return known
        reason = self.obstacle(stream, account_id, now) or _PUT_OFF
        return Problem(cause_of(reason), reason.brief) if is_waiting else None

    def account_problem(self, account_id: str) -> Problem | None:
        """Say what keeps all of an account's streams from being read, if anything."""
        if error := self._out.get(account_id):
            cause = Cause.ACCOUNT_REFUSED if error.refuses_account else Cause.FAULT
            return self._problem_of(cause, error, None, account_id)
        return None if account_id in self._answers_probes else self._was_refused.get(account_id)

    def failure(self, stream: str, problems: Mapping[str, Problem | None]) -> ApiError | None:
        """Give the fault that fails a stream: nothing in it succeeded, and it stopped or no account is well."""
        health = self._streams[stream]
        outcomes = {each: health.outcomes[each] for each in problems if each in health.outcomes}
        # Those that the budget put off, or that were not due, may well be fine.
        health.is_down = all(
            (problem and problem.is_refusal) or ((error := outcomes.get(each)) and error.code == NOT_ASKED)
            for each, problem in problems.items()
        )
        faults = [error for error in (*outcomes.values(), self._halt, health.stop) if error and error.is_fault]
        if not faults or None in outcomes.values() or not (health.stop or self._halt or health.is_down):
            return None
        return min(faults, key=lambda error: error.code == NOT_ASKED)

    def outages(self, stream: str) -> int:
        """Count the syncs in a row in which a stream was stopped or down."""
        health, earlier = self._streams[stream], self._earlier_outages.get(stream, 0)
        is_outage = bool(health.failures and (health.stop or health.is_down))
        return 0 if health.has_succeeded else min(earlier + is_outage, len(PATIENCE))

    def _problem_of(self, cause: Cause, error: ApiError, stream: str | None, account_id: str) -> Problem:
        resource = self._failed_resources[account_id].get(stream)
        return Problem(cause, error.brief, resource if error.is_time_out else None)

    def _patience(self, stream: str) -> int:
        outages = self._earlier_outages.get(stream, 0) + len(self._failing_streams - {stream})
        return PATIENCE[min(outages, len(PATIENCE) - 1)]

    def _stop(self, stream: str, account_id: str, error: ApiError, now: float) -> None:
        health = self._streams[stream]
        if not error.is_fault:
            health.stop = self._pause(stream, error, now)
            return
        said = f"Not asked, since {health.failures} accounts failed in {stream} and none succeeded. {error}"
        health.stop = ApiError(NOT_ASKED, error.rule, said)
        if error.is_fatal and account_id in self._out:
            self._halt = error

    def _pause(self, key: str, error: ApiError, now: float) -> ApiError:
        until = math.ceil(now + (error.delay or (MINUTE if error.postpones else HOUR)))
        message = f"{error.brief.partition(' Paused until')[0]} Paused until {utc_text(until)}."
        if key not in self._new_pauses or until > self._new_pauses[key].until:
            code = "RESOURCE_EXHAUSTED" if error.postpones else "METRIC_ACCESS_DENIED"
            self.pauses[key] = self._new_pauses[key] = Pause(until, code, message)
        return error.reworded(message)


def had_its_turn(error: ApiError | None, operations: int) -> bool:
    """Tell whether an account goes to the back of the queue: not if something beyond it cut its read short."""
    if error and error.is_out_of_budget:
        return operations > 0
    return not error or not (
        cause_of(error) is Cause.NOT_ASKED or (error.postpones and error.rule.scope is Scope.SOURCE)
    )


def retry_interval(problem: Problem, interval: float, has_plenty: bool) -> float:
    """Give the seconds after which an account that Google refused or failed is asked again."""
    # A refused account costs one probe for all its streams.
    is_cheap = problem.cause in (Cause.ACCOUNT_REFUSED, Cause.LEFT) or (problem.cause is Cause.FAULT and has_plenty)
    return 0 if is_cheap else min(interval, HOUR)


def refusals_of_all(problems: Mapping[str, Collection[Problem | None]]) -> list[str]:
    """Give each account's refusal if, by its problem in each stream, every account is refused."""
    found = []
    for each in problems.values():
        whole = [problem for problem in each if problem and problem.cause is Cause.ACCOUNT_REFUSED]
        partial = [problem for problem in each if problem and problem.cause is Cause.STREAM_REFUSED]
        if not whole and len(partial) < len(each):
            return []
        found.append((whole or partial)[0].message)
    return found


def _may_be_account_wide(error: ApiError) -> bool:
    return error.refuses_account or (error.is_fatal and error.rule.scope is not Scope.TOKEN)


def _pause_key(error: ApiError, stream: str, account_id: str) -> str:
    return {Scope.SOURCE: _PROJECT, Scope.ACCOUNT: account_id}.get(error.rule.scope) or f"{stream}|{account_id}"
