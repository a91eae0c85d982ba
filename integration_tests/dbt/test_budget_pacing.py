"""This month's spend against each budget."""

from collections import Counter, defaultdict
from datetime import date
from decimal import Decimal

import pytest

from integration_tests.dbt.september import units

SEPTEMBER = [date(2026, 9, day) for day in range(1, 31)]


def pacing(september, columns):
    rows = september.warehouse.query(f"select campaign_budget_id, {columns} from google_ads__budget_pacing")
    assert len({id for id, *_ in rows}) == len(rows)
    return {id: tuple(rest) for id, *rest in rows}


def spend_by_day(september, account, budget):
    """List the days on which a campaign could spend from the budget, or did."""
    days = defaultdict(Decimal)
    for day in SEPTEMBER:
        for campaign in account.all("campaign"):
            facts = [fact for fact in account.facts(day) if fact.line.campaign is campaign]
            is_running = facts or september.held(account, campaign, day, "status") == "ENABLED"
            if is_running and september.held(account, campaign, day, "campaign_budget") == budget.resource_name:
                days[day] += units(sum(fact.cost_micros for fact in facts))
    return days


def test_each_budget_counts_once_a_day_at_that_days_amount(september):
    stored = pacing(september, "spend, month_budget, spend_to_yesterday, budget_to_yesterday, pace, projected_spend")

    for account in september.accounts:
        for budget in account.all("campaign_budget"):
            spend = spend_by_day(september, account, budget)
            amounts = {day: units(september.held(account, budget, day, "amount_micros")) for day in spend}
            spent, allowed = (sum(by[day] for day in by if day < account.today()) for by in (spend, amounts))
            *sums, pace, projected = stored.pop(budget.id)
            assert sums == [sum(spend.values()), sum(amounts.values()), spent, allowed]
            assert pace == pytest.approx(spent / allowed, abs=Decimal("1e-6"))
            assert projected == pytest.approx(spent / allowed * sum(amounts.values()), abs=Decimal("1e-6"))
    assert stored == {}


def test_a_shared_budget_on_paper(september):
    """Two campaigns share it. It was 60 for ten days and has been 500 since. Their history starts on the 10th."""
    stored = pacing(september, "is_budget_shared, daily_budget, month_budget, budget_to_yesterday, assumed_days")
    assert stored[september.boots.first("campaign_budget").id] == (True, 500, 600 + 20 * 500, 600 + 13 * 500, 9)


def assert_all_spend_is_there(september):
    stored = september.warehouse.query("select customer_id, sum(spend) from google_ads__budget_pacing group by 1")
    assert dict(stored) == {
        account.id: units(sum(day.cost_micros for day in account.totals(SEPTEMBER[0]).values()))
        for account in september.accounts
    }


def test_without_history_todays_amount_stands_in_and_the_row_says_so(september):
    warehouse = september.warehouse
    with (
        warehouse.changed("campaign_history", "delete from campaign_history"),
        warehouse.changed("campaign_budget_history", "delete from campaign_budget_history"),
    ):
        stored = pacing(september, "month_budget, assumed_days")
        assert stored[september.boots.first("campaign_budget").id] == (30 * 500, 23)
        assert_all_spend_is_there(september)
        with warehouse.changed("campaign", "delete from campaign"):
            assert_all_spend_is_there(september)


def test_a_campaign_that_ends_stops_its_budget_and_one_that_is_gone_keeps_it(september):
    _, _, video, _, display = september.boots.all("campaign")
    budgets = [campaign.links["campaign_budget"].id for campaign in (video, display)]
    before = pacing(september, "spend, month_budget")
    changes = f"""
        update campaign_history set campaign_end_date_time = '2026-09-27 23:59:59' where campaign_id = {display.id};
        update campaign_history set campaign_budget_id = null
        where campaign_id = {video.id} and campaign_status = 'REMOVED'
    """
    with september.warehouse.changed("campaign_history", changes):
        after = pacing(september, "spend, month_budget")
    assert [after[id] for id in budgets] == [before[budgets[0]], (before[budgets[1]][0], 27 * 30)]


def test_days_before_the_report_starts_are_not_taken_as_unspent(september):
    warehouse, budget = september.warehouse, september.boots.first("campaign_budget")
    unread = (
        f"delete from campaign_performance where customer_id = {september.bikes.id} or segments_date < '2026-09-15'"
    )
    with warehouse.changed("campaign_performance", unread):
        assert pacing(september, "budget_to_yesterday")[budget.id] == (9 * 500,)
        assert {id for (id,) in pacing(september, "customer_id").values()} == {september.boots.id}
        unknown = "select customer_id, max(segments_date) from google_ads__campaign_days where spend is null group by 1"
        assert dict(warehouse.query(unknown)) == {
            september.boots.id: date(2026, 9, 14),
            september.bikes.id: september.bikes.today(),
        }


def test_days_after_the_last_poll_are_not_taken_as_unspent(september):
    warehouse, budget = september.warehouse, september.boots.first("campaign_budget")
    with (
        warehouse.changed(
            "campaign_performance", "delete from campaign_performance where segments_date > '2026-09-13'"
        ),
        warehouse.changed("sync_status", "update sync_status set synced_through = '2026-09-15'"),
    ):
        assert pacing(september, "budget_to_yesterday")[budget.id] == (600 + 4 * 500,)
        known = "select max(segments_date) from google_ads__campaign_days where spend is not null"
        assert warehouse.query(known) == [(date(2026, 9, 15),)]


def test_any_month_is_paced_like_this_one_and_a_past_one_has_its_own_amounts(september):
    query, budget = september.warehouse.query, september.boots.first("campaign_budget")
    monthly = "from google_ads__monthly_budget_pacing where stat_month ="
    assert Counter(query(f"select * {monthly} '2026-09-01'")) == Counter(
        query("select * from google_ads__budget_pacing")
    )

    # The report starts on 25 August, before the history, and the budget was raised in September.
    columns = "client_key, daily_budget, month_budget, budget_to_yesterday, assumed_days"
    assert query(f"select {columns} {monthly} '2026-08-01' and campaign_budget_id = {budget.id}") == [
        ("boots", 60, 7 * 60, 7 * 60, 7)
    ]
    assert dict(query(f"select customer_id, sum(spend) {monthly} '2026-08-01' group by 1")) == {
        account.id: units(sum(day.cost_micros for day in account.totals(None, date(2026, 8, 31)).values()))
        for account in september.accounts
    }


def test_a_campaign_that_google_has_suspended_is_not_projected_to_spend_more(september):
    display = september.boots.all("campaign")[-1]
    suspended = f"update campaign set campaign_serving_status = 'SUSPENDED' where campaign_id = {display.id}"
    with september.warehouse.changed("campaign", suspended):
        assert pacing(september, "month_budget")[display.links["campaign_budget"].id] == (24 * 30,)
