"""The scheduler's promises, with no engine around it."""

import math
from itertools import cycle, islice

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from dev.harness.scheduling import Chore, default_streams, simulate
from source_google_ads.common.schedule import DAY, HOUR, WEEK
from source_google_ads.engine.scheduling.scheduler import ReadEstimate, Usage, overdraft, plan

NOW = 100 * DAY
budgets = st.sampled_from([8, 30, 130, 600, 2736, 14_850])
polls = st.builds(
    lambda usual, extra, **more: Chore(usual + extra, usual, **more),
    st.integers(1, 7),
    st.sampled_from([0, 0, 0, 1, 3, 40, 900, 20_000]),
    interval=st.sampled_from([0, 300, HOUR, DAY, WEEK]),
    is_report=st.booleans(),
    is_dormant=st.booleans(),
)
backfills = st.builds(Chore, st.sampled_from([1, 2, 60]), is_backfill=st.just(True))
gaps = st.lists(st.sampled_from([1, 300, HOUR - 20, HOUR + 40, 6 * HOUR, DAY + 60, 3 * DAY]), min_size=1, max_size=6)


def busiest_day(log):
    return max(sum(count for then, count in log if now - DAY < then <= now) for now, _ in log)


@settings(max_examples=60)
@given(st.lists(polls | backfills, min_size=1, max_size=30), budgets, gaps)
def test_no_plan_passes_the_budget_in_any_24_hours(chores, budget, gaps):
    assert busiest_day(simulate(chores, budget, islice(cycle(gaps), 80))) <= budget


@settings(max_examples=25, phases=[Phase.generate])
@given(st.lists(polls | backfills, min_size=1, max_size=8), budgets, st.sampled_from([3 * HOUR, 8 * HOUR, DAY + 60]))
def test_no_work_starves_beside_polls_that_want_twice_the_budget(chores, budget, gap):
    hungry = [Chore(each := max(1, round(budget * gap / DAY / 5)), each) for _ in range(10)]
    # Lower ranks than these get their turn too, but only after more days than a quick test can simulate.
    for chore in chores:
        chore.interval, chore.is_dormant = min(chore.interval, DAY), chore.is_dormant and chore.cost < 10
    log = simulate([*hungry, *chores], budget, [gap] * (150 * DAY // gap))
    assert all(each.turns if each.is_backfill else each.turns[-1] > log[0][0] + 30 * DAY for each in (*hungry, *chores))


@given(
    st.lists(st.tuples(st.integers(1, 4), st.integers(1, 9 * HOUR), st.booleans()), max_size=40), st.integers(0, 600)
)
def test_polls_go_by_rank_and_backfills_get_only_what_they_leave(wishes, spent):
    owed = [ReadEstimate(cost, cost, waited, is_backfill=is_backfill) for cost, waited, is_backfill in wishes]
    decision = plan(owed, Usage([(NOW - HOUR, spent)], NOW - HOUR), 600, 2_000, NOW)
    passed_over = [each.rank for each in owed if each not in decision.chosen and not each.is_backfill]
    assert all(each.rank >= max(passed_over, default=0) for each in decision.chosen if not each.is_backfill)
    assert not (passed_over and any(each.is_backfill for each in decision.chosen))
    assert sum(decision.chosen.values()) <= 600 / 24 + 4 and decision.operations <= 600 / 24 + 4 + overdraft(600)


def test_300_accounts_on_basic_access_have_their_reports_within_3_hours():
    accounts = [default_streams() for _ in range(300)]
    log = simulate([each for account in accounts for each in account], 14_850, [HOUR + 7, HOUR - 7] * 4 * 12)
    assert log[0][1] >= 300 * 11, "the first sync pays for every stream of every account"
    assert max(each.longest_wait(0, log[-1][0]) for account in accounts for each in account[:3]) < 3.1 * HOUR


def test_a_daily_schedule_has_the_whole_budget():
    chores = [Chore() for _ in range(45)]
    assert [spent for _, spent in simulate(chores, 48, [DAY + 60] * 4)][1:] == [45] * 3


def test_bulk_work_gets_a_fifth_of_a_budget_that_polls_would_use_up():
    backfills = [Chore(is_backfill=True) for _ in range(900)]
    simulate([*(Chore() for _ in range(100)), *backfills], 1_000, [HOUR] * 73)
    assert 570 <= sum(each.turns > [100 * DAY + HOUR] for each in backfills) <= 600


def test_a_read_that_no_budget_could_pay_for_is_tried_daily_and_holds_no_smaller_one_back():
    huge, middling = Chore(5_000), Chore(10)
    log = simulate([huge, middling, Chore()], 700, [HOUR] * 120)
    assert 3 <= len(huge.turns) <= 6 and middling.longest_wait(0, log[-1][0]) <= 4 * HOUR


@pytest.mark.parametrize(("waited", "has_backfill"), [(math.inf, False), (HOUR, True)])
def test_a_backfills_savings_give_way_to_first_reads_alone(waited, has_backfill):
    backfill = ReadEstimate(1, 1, HOUR, is_backfill=True)
    polls = [ReadEstimate(1, 1, waited) for _ in range(500)]
    chosen = plan([backfill, *polls], Usage(saving_since=NOW - DAY), 100, 5_000, NOW).chosen
    assert (backfill in chosen) == has_backfill


def test_a_dormant_account_ranks_at_an_eighth_of_an_active_one():
    assert ReadEstimate(1, 1, 8 * HOUR, is_dormant=True).rank == ReadEstimate(1, 1, HOUR).rank


def test_with_no_budget_everything_is_read():
    owed = [ReadEstimate(9_999, 1, HOUR), ReadEstimate(1, 1, math.inf, is_backfill=True)]
    assert plan(owed, Usage(), math.inf, 0, NOW).chosen == {each: each.cost for each in owed}
