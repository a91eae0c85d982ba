"""The fault policy, driven as the dispatcher drives it, with no I/O."""

from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from source_google_ads.engine.faults.breakers import FAILURES_TO_OPEN, MOST_TIME_OUTS
from source_google_ads.engine.faults.policy import FaultPolicy, Next
from source_google_ads.google.api.errors import RULES, Action, ApiError, Reach
from source_google_ads.state.positions import Cause, Problem

STREAMS, NOW = ("first", "second", "third"), 1_000_000
# No account can answer with a fault in the sign-in, or on the way to Google.
ERRORS = {code: ApiError(code, rule, code) for code, rule in RULES.items() if rule.reach is not Reach.TOKEN}
NAMED_QUOTAS = [
    code for code, rule in RULES.items() if rule.action is Action.WAIT and rule.reach in (Reach.SOURCE, Reach.ACCOUNT)
]
any_code = st.sampled_from(sorted(ERRORS))
local_code = st.sampled_from(sorted(set(ERRORS) - set(NAMED_QUOTAS)))


class Sync:
    """`answer(stream, account)` gives an error's code or None; a probe's stream is None."""

    def __init__(self, accounts, answer, earlier=None):
        problems, outages = (earlier.problems, earlier.outages) if earlier else ({}, {})
        known = {stream: {key: value for key, value in each.items() if value} for stream, each in problems.items()}
        self.policy, self.answer = FaultPolicy(known, {}, outages), answer
        self.read, self.asked, self.problems, self.failures = set(), [], {}, {}
        for stream in STREAMS:
            for account in sorted(accounts, key=lambda account: self.policy.was_failing(stream, account)):
                self.run(stream, account)
            self.problems[stream] = {account: self.policy.problem(stream, account, None, NOW) for account in accounts}
            self.failures[stream] = self.policy.failure(stream, self.problems[stream])
        self.outages = {stream: self.policy.outages(stream) for stream in STREAMS}

    def run(self, stream, account):
        policy = self.policy
        if policy.needs_probe(account) and not policy.reason_to_skip(stream, account, NOW):
            self.probe(stream, account)
        if reason_to_skip := policy.reason_to_skip(stream, account, NOW):
            policy.note_skipped(stream, account, reason_to_skip)
            return
        for _ in range(4):
            if not (error := self.ask(stream, account)):
                policy.note_reply(account)
                self.read.add((stream, account))
                break
            step = policy.note_failed_request(stream, account, error, NOW)
            may_pass = error.rule.action is Action.RETRY or error.is_time_out
            if not may_pass or step is Next.GIVE_UP or (step is Next.PROBE_FIRST and self.probe(stream, account)):
                break
        if error and policy.needs_probe(account, error):
            self.probe(stream, account)
        policy.note_read(stream, account, error, NOW)

    def ask(self, stream, account):
        self.asked.append((stream, account))
        return ERRORS.get(self.answer(stream, account))

    def probe(self, stream, account):
        error = self.ask(None, account)
        self.policy.note_probe(account, error)
        if error:
            self.policy.note_failed_request(stream, account, error, NOW)
        return error


def accounts(count):
    return [str(number) for number in range(count)]


@settings(max_examples=300)
@given(
    st.integers(1, FAILURES_TO_OPEN[0]),
    st.sampled_from(STREAMS),
    st.lists(st.none() | local_code, min_size=1),
    st.integers(1, 3),
)
def test_errors_in_one_stream_cost_no_other_account_or_stream_a_read(count, troubled, codes, syncs):
    def answer(stream, account):
        return codes[int(account) % len(codes)] if stream == troubled else None

    sync = None
    for _ in range(syncs):
        sync = Sync(accounts(count), answer, sync)
        sound = {(stream, account) for stream in STREAMS for account in accounts(count) if not answer(stream, account)}
        assert sync.read == sound
        assert {(s, account) for s in STREAMS for account, problem in sync.problems[s].items() if not problem} == sound
        assert not any(sync.failures[stream] for stream, _ in sound)


@settings(max_examples=300)
@given(st.integers(1, 80), st.lists(st.none() | any_code, min_size=1, max_size=30))
def test_whatever_is_answered_only_what_was_read_is_ok_and_no_stream_that_read_fails(count, codes):
    def answer(stream, account):
        return codes[(int(account) * 4 + (*STREAMS, None).index(stream)) % len(codes)]

    sync = Sync(accounts(count), answer)
    assert {(s, account) for s in STREAMS for account, problem in sync.problems[s].items() if not problem} == sync.read
    assert not any(sync.failures[stream] for stream, _ in sync.read)


@given(st.sampled_from(sorted(code for code, error in ERRORS.items() if error.is_fault)), st.integers(1, 500))
def test_a_fault_everywhere_fails_every_stream_at_a_bounded_and_falling_cost(code, count):
    first = Sync(accounts(count), lambda *_: code)
    second = Sync(accounts(count), lambda *_: code, first)
    assert all(first.failures.values()) and all(second.failures.values())
    assert len(set(first.asked)) <= 2 * sum(FAILURES_TO_OPEN) and len(set(second.asked)) <= 2 * (
        FAILURES_TO_OPEN[1] + 2 * FAILURES_TO_OPEN[2]
    )
    assert len(Sync(accounts(count), lambda *_: None, second).read) == 3 * count


@given(st.sets(st.sampled_from([*STREAMS, None]), min_size=1))
def test_an_account_has_three_time_outs_at_most_between_two_answers(silent):
    sync = Sync(["0"], lambda stream, _: "TIMED_OUT" if stream in silent else None)
    pattern = "".join("t" if stream in silent else " " for stream, _ in sync.asked)
    assert max(map(len, pattern.split()), default=0) <= MOST_TIME_OUTS
    assert max(Counter(stream for stream, _ in sync.asked if stream).values()) <= MOST_TIME_OUTS
    assert None in silent or {stream for stream, _ in sync.read} == set(STREAMS) - silent


@given(st.sampled_from(sorted(code for code, error in ERRORS.items() if error.refuses_account)))
def test_a_refused_account_costs_two_requests_and_then_one_a_sync(code):
    first = Sync(["0", "1"], lambda _, account: code if account == "0" else None)
    second = Sync(["0", "1"], first.answer, first)
    assert [sum(account == "0" for _, account in sync.asked) for sync in (first, second)] == [2, 1]
    assert {each["0"].cause for each in second.problems.values()} == {Cause.ACCOUNT_REFUSED}
    assert len(Sync(["0", "1"], lambda *_: None, second).read) == 6


@given(st.sets(st.sampled_from(STREAMS)), st.sets(st.sampled_from(STREAMS)))
def test_a_probe_avoids_what_failed_and_otherwise_tries_each_choice_in_time(failed_now, failed_before):
    problems = {each: {"0": Problem(Cause.FAULT, "", each)} for each in failed_before}
    policy = FaultPolicy(problems, {}, {})
    for each in failed_now:
        policy.note_read(each, "0", ERRORS["TIMED_OUT"], NOW, each)
    untried = set(STREAMS) - failed_now or set(STREAMS)
    probed = {policy.resource_to_probe("0", STREAMS, NOW + 3600 * hour) for hour in range(24)}
    assert probed <= untried - failed_before if untried - failed_before else probed == untried
    assert policy.resource_to_probe("1", STREAMS, NOW) == STREAMS[0]
