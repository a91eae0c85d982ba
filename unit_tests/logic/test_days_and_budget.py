"""The arithmetic of days and of operations."""

from datetime import date
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from source_google_ads.accounts.account import Account
from source_google_ads.engine.pacing import allowance, recorded
from source_google_ads.engine.plan import Task, choose, cost_of
from source_google_ads.readers.contract import Purpose
from source_google_ads.timing.days import Span, before, joined, missing, without
from source_google_ads.timing.periods import Period
from source_google_ads.timing.schedule import DAY, HOUR

spans = st.tuples(st.integers(0, 60), st.integers(0, 12)).map(lambda pair: Span(pair[0], pair[0] + pair[1]))


def days_in(some):
    return {day for span in some for day in range(span.first, span.last + 1)}


@given(st.lists(spans), spans, st.integers(0, 70))
def test_spans_behave_as_sets_of_days(added, wanted, day):
    held = []
    for span in added:
        held = joined(held, span)
    assert days_in(held) == days_in(added)
    assert all(earlier.last + 1 < later.first for earlier, later in zip(held, held[1:], strict=False))  # noqa: RUF007
    assert days_in(missing(held, wanted)) == days_in([wanted]) - days_in(held)
    assert days_in(before(held, day)) == {each for each in days_in(held) if each < day}
    assert days_in(without(held, wanted)) == days_in(held) - days_in([wanted])


@given(st.sampled_from(Period), st.integers(730_000, 740_000), st.integers(0, 800), st.integers(1, 400))
def test_a_span_is_cut_only_between_periods(period, first, length, most):
    span = period.around(Span(first, first + length))
    pieces = period.each(span)
    assert sum(piece.days for piece in pieces) == span.days and days_in(pieces) >= days_in(
        [Span(first, first + length)]
    )
    assert all(period.around(Span(piece.last, piece.last)) == piece for piece in pieces)
    assert all(date.fromordinal(piece.first).weekday() == 0 for piece in pieces) or period is not Period.WEEK
    newest = period.newest_piece(span, most)
    assert newest.first in {piece.first for piece in pieces} and (newest.days <= most or newest == pieces[0])


@given(st.integers(20, 15_000), st.lists(st.sampled_from([1, 300, HOUR, HOUR + 40, 6 * HOUR, 2 * DAY]), max_size=80))
def test_spending_every_allowance_never_passes_the_budget_in_any_24_hours(budget, gaps):
    now, hours, log = 10 * DAY, [], []
    for gap in [None, *gaps]:
        now += gap or 0
        spent = int(allowance(budget, hours, now, gap, daily_demand=10 * budget))
        hours = recorded(hours, spent, now)
        log.append((now, spent))
        assert sum(count for moment, count in log if moment > now - DAY) <= budget
        assert len(hours) <= 26


def test_an_endless_demand_is_met_evenly_from_the_second_day():
    hours, spent = [], []
    for hour in range(1, 97):
        spent.append(int(allowance(15_000, hours, hour * HOUR, HOUR if hour > 1 else None, daily_demand=60_000)))
        hours = recorded(hours, spent[-1], hour * HOUR)
    assert spent[0] == 4_975 and min(spent) > 400
    assert min(spent[25:]) >= 590 and max(spent[25:]) <= 630


@given(
    st.lists(st.tuples(st.integers(0, 9), st.floats(0, 9), st.sampled_from(Purpose))),
    st.integers(0, 60),
    st.integers(0, 9),
)
def test_a_plan_stays_within_its_allowance_and_takes_the_stalest_polls(wishes, allowed, hour):
    tasks = [
        Task("s", Account(str(n)), SimpleNamespace(purpose=purpose), cost, urgency)
        for n, (cost, urgency, purpose) in enumerate(wishes)
    ]
    chosen = choose(tasks, allowed, largest_cost=99, now=hour * HOUR)

    assert cost_of(chosen) <= allowed
    assert cost_of(tasks) > allowed or len(chosen) == len(tasks)
    passed_over = [task.urgency for task in tasks if task not in chosen and not task.is_history]
    assert all(task.urgency >= max(passed_over, default=0) for task in chosen if not task.is_history)


def test_what_a_first_load_leaves_is_spread_evenly_if_the_polls_want_more():
    first_load = [(HOUR, 4_200)]
    assert allowance(14_850, first_load, 2 * HOUR, HOUR, daily_demand=30_000) == pytest.approx(440, abs=1)
    assert allowance(14_850, first_load, 2 * HOUR, HOUR, daily_demand=14_000) > 700


def test_a_first_load_hurries_only_if_that_finishes_it():
    assert [allowance(15_000, [], HOUR, None, 0, first_reads) for first_reads in (3_300, 11_000)] == [4_975, 14_925 / 8]
