"""The views of the history streams, and each campaign's day."""

from collections import Counter
from datetime import date
from decimal import Decimal
from itertools import pairwise

import pytest

from integration_tests.dbt.september import (
    EDITED,
    EDITS,
    FIRST_SYNC,
    HISTORIES,
    SECOND_SYNC,
    days_of,
    units,
)
from integration_tests.dbt.warehouse import facts_of
from source_google_ads.catalog.records.columns import column_name
from source_google_ads.catalog.resources import BUILT_IN
from source_google_ads.catalog.resources.histories import RECOMPUTED
from source_google_ads.catalog.resources.resource import Kind


@pytest.mark.parametrize("kind", HISTORIES)
def test_each_entity_has_one_version_for_each_change_and_no_gap(september, kind):
    query, entity, (field, value) = september.warehouse.query, september.edited[kind], EDITS[kind]
    stored = query(
        f"""select resource_name, valid_from, valid_to, is_current, is_removed, {kind}_{field}
        from google_ads__{kind}_history where customer_id = {september.boots.id} order by valid_from"""
    )

    # A re-read has no change feed, so its change is dated by the read.
    changed = EDITED if BUILT_IN[kind].kind is Kind.ENTITY else SECOND_SYNC
    old = september.held(september.boots, entity, FIRST_SYNC.date(), field)
    old = "" if old is None and isinstance(value, str) else old  # unset text is stored empty
    first, second = (row[2:] for row in stored if row[0] == entity.resource_name)
    assert (first, second) == ((changed, False, old == "REMOVED", old), (None, True, value == "REMOVED", value))

    also_changed = {"campaign": 1, "campaign_budget": 1}.get(kind, 0)
    assert len(stored) == len(september.boots.all(kind)) + 1 + also_changed
    for each in september.boots.all(kind):
        versions = [row for row in stored if row[0] == each.resource_name]
        assert [row[2] for row in versions] == [later[1] for _, later in pairwise(versions)] + [None]


def test_a_repeat_is_folded_and_a_change_back_is_not(september):
    query, campaign = september.warehouse.query, september.boots.first("campaign")
    # As Airbyte stores it after its state is cleared.
    repeat = f"""
        create temporary table repeated as select * from campaign_history where campaign_id = {campaign.id};
        update repeated
        set id = '{campaign.resource_name}|2026-09-25T01:00:00+00:00', campaign_optimization_score = 0.5;
        insert into campaign_history select * from repeated
    """
    with september.warehouse.changed("campaign_history", repeat):
        assert query(f"select count(*) from campaign_history where campaign_id = {campaign.id}") == [(2,)]
        assert query(f"select valid_from from google_ads__campaign_history where campaign_id = {campaign.id}") == [
            (FIRST_SYNC,)
        ]
    assert query(
        f"""select campaign_budget_amount from google_ads__campaign_budget_history
        where campaign_budget_id = {september.bikes.first("campaign_budget").id} order by valid_from"""
    ) == [(50,), (500,), (50,)]


def test_the_views_have_each_setting_in_units_and_nothing_that_google_recomputes(september):
    warehouse = september.warehouse
    found = warehouse.query(
        f"""select table_name, column_name from information_schema.columns
        where table_schema = '{warehouse.target["schema"]}'"""
    )
    own = {"id", "customer_id", "resource_name", "valid_from", "valid_to", "is_current", "is_added", "is_removed"}
    for kind in HISTORIES:
        settings = (field for field in BUILT_IN[kind].query.fields if not RECOMPUTED.match(field))
        expected = own | {column_name(field.removesuffix("_micros")) for field in settings}
        assert {column for table, column in found if table == f"google_ads__{kind}_history"} == expected


def test_a_row_that_google_no_longer_returns_is_a_removed_version(september):
    gone = """
        insert into ad_group_bid_modifier_history (id, customer_id, change_status_resource_status)
        select ad_group_bid_modifier_resource_name || '|2026-09-25T01:00:00+00:00', customer_id, 'REMOVED'
        from ad_group_bid_modifier
    """
    with september.warehouse.changed("ad_group_bid_modifier_history", gone):
        sql = "select is_removed, is_current from google_ads__ad_group_bid_modifier_history order by valid_from"
        assert september.warehouse.query(sql) == [(False, False), (False, False), (True, True)]


def settings_on(september, account, campaign, day):
    def held(entity, field):
        return september.held(account, entity, day, field)

    (budget,) = (b for b in account.all("campaign_budget") if b.resource_name == held(campaign, "campaign_budget"))
    strategy, cpa, roas = held(campaign, "bidding_strategy_type"), None, None
    if portfolio := campaign.links.get("bidding_strategy"):
        seen_on = day if day >= SECOND_SYNC.date() else FIRST_SYNC.date()
        cpa = september.held(account, portfolio, seen_on, "target_cpa")["target_cpa_micros"]
    elif strategy == "MAXIMIZE_CONVERSIONS":
        cpa = (held(campaign, "maximize_conversions") or {}).get("target_cpa_micros")
    else:
        roas = Decimal(held(campaign, "maximize_conversion_value")["target_roas"])
    money = (units(held(budget, "amount_micros")), budget.get("explicitly_shared"))
    return (held(campaign, "name"), held(campaign, "status"), *money, strategy, cpa and units(cpa), roas)


def test_each_day_has_the_settings_that_it_ended_with_in_its_accounts_zone(september):
    stored = september.warehouse.query(
        """select campaign_id, segments_date, campaign_name, campaign_status, daily_budget, is_budget_shared,
        bidding_strategy_type, target_cpa, target_roas from google_ads__campaign_days where has_history"""
    )

    expected = [
        (campaign.id, day, *settings_on(september, account, campaign, day))
        for account in september.accounts
        for campaign in account.all("campaign")
        for day in days_of(account, FIRST_SYNC.astimezone(account.zone).date())
        if september.held(account, campaign, day - date.resolution, "status") != "REMOVED"
    ]
    assert Counter(stored) == Counter(expected)
    raised = "select customer_id, min(segments_date) from google_ads__campaign_days where daily_budget = 500 group by 1"
    assert dict(september.warehouse.query(raised)) == {
        september.boots.id: date(2026, 9, 11),
        september.bikes.id: date(2026, 9, 12),
    }


def test_the_days_sum_to_the_accounts_and_those_before_the_history_have_no_settings(september):
    figures = "sum(spend), sum(impressions), sum(clicks), sum(conversions), sum(conversions_value)"
    sql = f"select customer_id, segments_date, {figures} from google_ads__campaign_days group by 1, 2"
    assert september.warehouse.by_day(sql) == facts_of(*september.accounts)
    assert september.warehouse.query(
        """select distinct has_history, campaign_status, daily_budget, bidding_strategy_type, target_cpa
        from google_ads__campaign_days where segments_date < '2026-09-10'"""
    ) == [(False, None, None, None, None)]


def test_the_zone_comes_from_the_customers_history_and_is_never_guessed(september):
    warehouse, sql = september.warehouse, "select * from google_ads__campaign_days"
    before = Counter(warehouse.query(sql))
    with warehouse.changed("customer", "delete from customer"):
        assert Counter(warehouse.query(sql)) == before
        with warehouse.changed("customer_history", "delete from customer_history"):
            assert warehouse.query("select distinct has_history from google_ads__campaign_days") == [(False,)]


def test_a_day_before_the_history_has_the_earliest_known_name(september):
    warehouse, boots = september.warehouse, september.boots
    sql = f"""select distinct campaign_id, campaign_name from google_ads__campaign_days
        where customer_id = {boots.id} and not has_history"""
    first = {each.id: september.held(boots, each, FIRST_SYNC.date(), "name") for each in boots.all("campaign")}
    assert dict(warehouse.query(sql)) == first
    with warehouse.changed("campaign_history", "delete from campaign_history"):
        assert dict(warehouse.query(sql)) == {each.id: each.get("name") for each in boots.all("campaign")} != first


def test_a_managers_portfolio_strategy_is_found(september):
    warehouse = september.warehouse
    sql = "select campaign_id, segments_date, portfolio_strategy_name, target_cpa from google_ads__campaign_days"
    before = Counter(warehouse.query(sql))
    assert any(name for _, _, name, _ in before)
    with warehouse.changed("bidding_strategy_history", "update bidding_strategy_history set customer_id = 1234567890"):
        assert Counter(warehouse.query(sql)) == before
