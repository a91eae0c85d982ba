"""Over two simulated weeks the alarm never rings while all is well, and it rings in time for each kind of failure.

`LONG_ALARM=1` adds 300 accounts. dev/benchmarks/alarm.py does the same through the real commands.
"""

import os
import random
from copy import deepcopy
from dataclasses import replace

import pytest

from dev.harness.alarm import SimulatedAgency
from source_google_ads.common.schedule import DAY, HOUR, MINUTE, WEEK
from source_google_ads.readers.contract import Purpose

MAX_AGE = 6 * HOUR
REPORT, FIRST = "campaign_performance", "1000000000"
# Accounts, their budget, and how many of them are dormant.
AGENCIES = [(1, 15_000, 0), (40, 2880, 0)]
if os.getenv("LONG_ALARM"):
    AGENCIES += [(40, 2880, 10), (300, 15_000, 0), (300, 15_000, 100)]


def hourly(start, hours):
    dice = random.Random(start)
    return [start + hour * HOUR + dice.randrange(MINUTE) for hour in range(1, hours + 1)]


@pytest.fixture(scope="module", params=AGENCIES, ids=str)
def two_weeks(request):
    """The agency after them, and what the alarm rang for just before each sync."""
    agency, rings = SimulatedAgency(*request.param), []
    for now in hourly(agency.now, 14 * 24):
        rings += agency.overdue(now, MAX_AGE)
        agency.sync(now)
    return agency, rings


@pytest.fixture
def agency(two_weeks):
    return deepcopy(two_weeks[0])


def first_ring(agency, within):
    """Go on syncing, and give what the alarm first rings for."""
    start = agency.now
    for now in hourly(start, int(within // HOUR)):
        agency.sync(now)
        if overdue := agency.overdue(min(now + HOUR, start + within), MAX_AGE):
            return overdue
    return set()


def test_it_never_rings_while_all_is_well(two_weeks):
    agency, rings = two_weeks
    assert not rings
    assert all(position.cursor.settled for position in agency.readers[REPORT].state.positions.values())


def test_it_does_not_ring_for_a_poll_that_waits_longer_since_it_costs_more():
    agency = SimulatedAgency(75, 2880)
    agency.costs["campaign", FIRST, Purpose.POLL] = 5
    longest_wait = 0
    for hour, now in enumerate(hourly(agency.now, 48)):
        if hour > 24:  # the first load is over
            assert not agency.overdue(now, MAX_AGE)
            longest_wait = max(longest_wait, now - agency.readers["campaign"].state.cursor(FIRST).polled_at)
        agency.sync(now)
    assert longest_wait > MAX_AGE + 10 * MINUTE


def test_it_rings_when_the_schedule_dies(agency):
    assert agency.overdue(agency.now + HOUR + MAX_AGE, MAX_AGE)


def test_it_rings_after_a_run_under_a_clock_in_the_future_until_syncs_are_healthy_again(agency):
    now = agency.now
    agency.sync(now + 365 * DAY)
    assert agency.overdue(now + MINUTE, MAX_AGE) and agency.overdue(now + 60 * DAY, MAX_AGE)
    for later in hourly(now, 30):
        agency.sync(later)
    assert not agency.overdue(agency.now, MAX_AGE)


def test_it_rings_when_the_budget_is_cut_to_nothing(agency):
    agency.config = replace(agency.config, daily_operations_budget=2)
    assert first_ring(agency, within=HOUR + MAX_AGE)


@pytest.mark.parametrize("trouble", ["fails", "costs more than the budget"])
def test_it_rings_for_the_one_poll_that_is_never_made(agency, trouble):
    if trouble == "fails":
        agency.failing.add((REPORT, FIRST, Purpose.POLL))
    else:
        agency.costs[REPORT, FIRST, Purpose.POLL] = 100_000
    assert first_ring(agency, within=HOUR + MAX_AGE) == {(FIRST, REPORT)}


def test_it_rings_for_a_stream_that_is_never_read_at_all(agency):
    del agency.readers[REPORT].state.positions[FIRST]
    agency.costs[REPORT, FIRST, Purpose.POLL] = 100_000
    assert first_ring(agency, within=2 * HOUR + MAX_AGE) == {(FIRST, REPORT)}


def test_it_rings_for_a_backfill_that_makes_no_progress_while_the_polls_go_on(agency):
    agency.readers[REPORT].state.cursor(FIRST).settled = []
    agency.failing.add((REPORT, FIRST, Purpose.BACKFILL))
    assert first_ring(agency, within=3 * HOUR + MAX_AGE) == {(FIRST, REPORT)}


def test_it_rings_for_a_weekly_read_that_keeps_failing(agency):
    position = agency.readers["campaign"].state.position(FIRST)
    position.cursor.whole_at = position.schedule.whole_tried_at = agency.now - WEEK - 2 * DAY
    agency.failing.add(("campaign", FIRST, Purpose.WHOLE))
    assert first_ring(agency, within=DAY) == {(FIRST, "campaign")}
