"""What changed, for the monthly report."""

import json
from collections import Counter
from datetime import date

from integration_tests.dbt.september import EDITED, EDITS, HISTORIES


def changes(september, columns, where):
    return Counter(september.warehouse.query(f"select {columns} from google_ads__changes where {where}"))


def test_every_edit_is_listed_once_with_names_and_in_units(september):
    bikes = september.bikes
    search, performance_max, video, shopping = (campaign.get("name") for campaign in bikes.all("campaign"))
    shared, own = (
        bikes.first("campaign_budget").get("name"),
        bikes.all("campaign")[2].links["campaign_budget"].get("name"),
    )
    was = september.held(bikes, bikes.all("campaign")[3], date(2026, 9, 11), "campaign_budget")
    (before,) = (budget.get("name") for budget in bikes.all("campaign_budget") if budget.resource_name == was)
    first, second = date(2026, 9, 12), date(2026, 9, 18)

    columns = "change_date, entity_name, setting, old_value, new_value"
    assert changes(september, columns, f"customer_id = {bikes.id} and event = 'CHANGED'") == Counter(
        [
            (first, shared, "amount", "50", "500"),
            (first, video, "status", "ENABLED", "PAUSED"),
            (first, performance_max, "bidding_strategy_type", "MAXIMIZE_CONVERSIONS", "MAXIMIZE_CONVERSION_VALUE"),
            (second, shared, "amount", "500", "50"),
            (second, performance_max, "maximize_conversion_value_target_roas", "3.5", "4.25"),
            (second, search, "maximize_conversions_target_cpa", "0", "12"),
            (second, shopping, "campaign_budget", before, own),
        ]
    )


def test_each_history_takes_part_and_a_removal_is_one_row(september):
    boots = september.boots
    expected = [
        (kind, "REMOVED", None) if value == "REMOVED" else (kind, "CHANGED", field)
        for kind, (field, value) in EDITS.items()
    ]
    expected += [
        ("campaign_budget", "CHANGED", "amount"),
        ("bidding_strategy", "CHANGED", "target_cpa_target_cpa"),
        ("campaign", "REMOVED", None),
    ]
    assert EDITS.keys() == set(HISTORIES)
    assert changes(september, "entity, event, setting", f"customer_id = {boots.id}") == Counter(expected)

    group = september.edited["ad_group_asset"].links["ad_group"]
    columns = "client_key, account_name, changed_at, change_date, campaign_id, ad_group_name, currency"
    assert list(changes(september, columns, "entity = 'ad_group_asset'")) == [
        ("boots", "Alpine Boots", EDITED, date(2026, 9, 11), group.links["campaign"].id, group.get("name"), "USD")
    ]


def test_an_addition_is_listed_and_a_default_in_place_of_a_null_is_not(september):
    customer, name = september.boots.id, "customers/1/adGroupCriteria/2~3"
    versions = f"""
        insert into ad_group_criterion_history (
            id, customer_id, change_status_resource_status, ad_group_criterion_status, ad_group_criterion_keyword_text,
            ad_group_criterion_cpc_bid_micros, ad_group_criterion_final_urls, ad_group_criterion_bid_modifier
        ) values
            ('{name}|2026-09-21T01:00:00+00:00', {customer}, 'ADDED', 'ENABLED', '1.50', null, null, null),
            ('{name}|2026-09-22T01:00:00+00:00', {customer}, 'CHANGED', 'ENABLED', '1.50', 0, '[]', 0),
            ('{name}|2026-09-23T01:00:00+00:00', {customer}, 'REMOVED', 'REMOVED', null, null, null, null)
    """
    with september.warehouse.changed("ad_group_criterion_history", versions):
        assert changes(september, "entity_name, event, setting, new_value", f"resource_name = '{name}'") == Counter(
            [("1.50", "ADDED", None, None), ("1.50", "CHANGED", "bid_modifier", "0"), ("1.50", "REMOVED", None, None)]
        )


def test_what_appears_after_the_first_read_is_an_addition_unless_the_feed_never_listed_it(september):
    warehouse, own = september.warehouse, f"'2026-09-21 01:00:00+00', {september.boots.id}"
    columns, at = "id, synced_at, customer_id", "|2026-09-21T01:00:00+00:00"
    groups = f"""insert into ad_group_history ({columns}, ad_group_name, change_status_resource_status)
        values ('a{at}', {own}, 'Made, then edited', 'CHANGED'), ('b{at}', {own}, 'Read late', null)"""
    action = (
        f"insert into conversion_action_history ({columns}, conversion_action_name) values ('c{at}', {own}, 'Call')"
    )
    with warehouse.changed("ad_group_history", groups), warehouse.changed("conversion_action_history", action):
        assert changes(september, "entity_name", f"event = 'ADDED' and customer_id = {september.boots.id}") == Counter(
            [("Made, then edited",), ("Call",)]
        )


def test_a_budget_has_its_only_campaign_and_a_managers_strategy_has_its_name(september):
    warehouse, boots = september.warehouse, september.boots
    strategy, display = boots.first("bidding_strategy"), boots.all("campaign")[-1]
    adopted = f"""update campaign_history set campaign_bidding_strategy = '{strategy.resource_name}'
        where campaign_id = {display.id} and valid_from = '{EDITED}'"""
    with (
        warehouse.changed("bidding_strategy", "update bidding_strategy set customer_id = 1234567890"),
        warehouse.changed("campaign_history", adopted),
    ):
        where = f"customer_id = {boots.id} and (entity = 'campaign_budget' or setting = 'bidding_strategy')"
        assert changes(september, "campaign_id, setting, new_value", where) == Counter(
            [
                (None, "amount", "500"),
                (display.id, "name", EDITS["campaign_budget"][1]),
                (display.id, "bidding_strategy", strategy.get("name")),
            ]
        )


def test_an_ads_headlines_are_listed_as_text_and_their_rating_is_no_change(september):
    def version(day, *texts):
        headlines = json.dumps([{"text": text, "assetPerformanceLabel": f"RATED_{day}"} for text in texts])
        return f"('ad|2026-09-{day}T01:00:00+00:00', {september.boots.id}, '{headlines}')"

    versions = f"""insert into ad_group_ad_history (id, customer_id, ad_group_ad_ad_responsive_search_ad_headlines)
        values {version(21, "Boots")}, {version(22, "Boots")}, {version(23, "Boots", "On sale")}"""
    with september.warehouse.changed("ad_group_ad_history", versions):
        assert changes(september, "setting, old_value, new_value", "resource_name = 'ad'") == Counter(
            [("ad_responsive_search_ad_headlines", "Boots", "Boots | On sale")]
        )
