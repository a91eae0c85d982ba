"""Fivetran's budgets, bidding, criteria and labels, the columns that its package does not read, and erasure."""

from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest

from integration_tests.dbt.old_fivetran import FORMER_CLIENT, TAKEN_OFF_LABEL, old_tables
from integration_tests.dbt.september import EDITED, EDITS
from integration_tests.dbt.test_fivetran_views import select


def versions(september, view, columns, where):
    return select(september, view, f"{columns} _fivetran_active", f"where {where} order by updated_at")


def test_a_campaigns_budget_has_a_version_for_each_change_of_either_and_no_other(september):
    bikes = september.bikes
    search, _, video, shopping = bikes.all("campaign")
    assert versions(september, "campaign_budget_history", "amount_micros", f"campaign_id = {search.id}") == [
        (50_000_000, False),
        (500_000_000, False),
        (50_000_000, True),
    ]
    shared, taken = search.links["campaign_budget"], video.links["campaign_budget"]
    assert versions(september, "campaign_budget_history", "id amount_micros", f"campaign_id = {shopping.id}") == [
        (shared.id, 50_000_000, False),
        (shared.id, 500_000_000, False),
        (taken.id, 30_000_000, True),
    ]
    # It was paused, which is no change of its budget.
    assert versions(september, "campaign_budget_history", "id", f"campaign_id = {video.id}") == [(taken.id, True)]


def test_a_budget_is_not_dated_before_we_knew_it(september):
    """The campaign's first version is older here, so Fivetran's rows are right until the budget's first."""
    campaign = september.bikes.first("campaign")
    backdated = f"""
        update campaign_history set id = '{campaign.resource_name}|2026-08-01T00:00:00+00:00'
        where id = (select min(id) from campaign_history where campaign_id = {campaign.id})
    """
    where = f"where campaign_id = {campaign.id}"
    dated = select(september, "campaign_budget_history", "min(updated_at)", where)
    with september.warehouse.changed("campaign_history", backdated):
        assert select(september, "campaign_budget_history", "min(updated_at)", where) == dated


def test_a_campaigns_bidding_is_its_portfolios_or_its_own(september):
    view, columns = "campaign_bidding_strategy_history", "type name target_cpa_micros"
    where = f"campaign_id = {september.boots.first('campaign').id}"
    assert versions(september, view, columns, where) == [
        ("TARGET_CPA", "Portfolio CPA", 18_000_000, False),
        ("TARGET_CPA", EDITS["bidding_strategy"][1], 21_500_000, True),
    ]
    performance_max = september.bikes.all("campaign")[1]
    assert versions(september, view, "type name target_roas", f"campaign_id = {performance_max.id}")[-1] == (
        ("MAXIMIZE_CONVERSION_VALUE", None, 4.25, True)
    )


def test_criteria_and_bid_modifiers_have_ids_where_google_has_resource_names(september):
    boots = september.boots
    where = f"where campaign_id = {boots.first('campaign').id} and _fivetran_active"
    rows = select(september, "campaign_criterion_history", "geo_target_constant_id user_list_id negative", where)
    assert {(2840, None, False), (None, boots.first("user_list").id, False)} <= set(rows)
    modifier = boots.first("campaign_bid_modifier")
    assert select(september, "campaign_bid_modifier_history", "bid_modifier interaction_type", where) == [
        (modifier.get("bid_modifier"), "CALLS")
    ]


@pytest.mark.parametrize(
    ("view", "column", "kind"),
    [
        ("campaign_label_history", "campaign_id", "campaign"),
        ("ad_group_label_history", "ad_group_id", "ad_group"),
        ("ad_label_history", "ad_id", "ad_group_ad"),
        ("ad_group_criterion_label_history", "criterion_id", "ad_group_criterion"),
    ],
)
def test_labels_join_to_what_they_are_on(september, view, column, kind):
    joined = f"join {september.fivetran_views}.label on label.id = label_id where _fivetran_active and name <> 'Old'"
    assert select(september, view, f"{column} name", joined) == [(september.boots.first(kind).id, "Always on")]


def test_a_label_that_was_taken_off_after_fivetran_saw_it_is_not_active(september):
    rows = select(
        september, "campaign_label_history", "campaign_id _fivetran_active", f"where label_id = {TAKEN_OFF_LABEL}"
    )
    assert dict(rows) == {september.boots.first("campaign").id: False, 1: True}


def test_versions_follow_each_other_with_no_overlap_across_the_switch(september):
    where = f"where id = {september.boots.first('campaign').id} order by updated_at"
    spans = select(september, "campaign_history", "_fivetran_start _fivetran_end", where)
    assert len(spans) == 3
    assert all(end + timedelta(milliseconds=1) == start for (_, end), (start, _) in pairwise(spans))
    assert spans[-1][1] == datetime(9999, 12, 31, 23, 59, 59, 999_000, tzinfo=UTC)
    edited = f"where id = {september.edited['campaign'].id} and _fivetran_active"
    assert select(september, "campaign_history", "_fivetran_start", edited) == [(EDITED,)]


def test_the_columns_that_our_streams_hold_are_there(september):
    boots = september.boots
    campaign = boots.first("campaign")
    # The score was recomputed, which makes no version.
    assert select(
        september,
        "campaign_history",
        "start_date_time optimization_score",
        f"where id = {campaign.id} and _fivetran_active",
    ) == [(datetime.fromisoformat(campaign.get("start_date_time")), 0.5)]
    assert (False,) in select(september, "ad_group_criterion_history", "negative")
    assert {("[CLICK]",), ("[CLICK, VIDEO_VIEW]",)} <= set(
        select(september, "campaign_stats", "interaction_event_types")
    )
    assert select(
        september, "account_history", "manager_customer_id hidden", f"where id = {boots.id} and _fivetran_active"
    ) == [(1234567890, False)]


def test_the_printed_erasure_removes_one_account_from_the_old_schemas(built, agency):
    built.query(f"""
        {old_tables("fivetran", agency.boots)}
        create table fivetran.ad_group_history as select 5 as id, 1 as campaign_id;
        create table fivetran.ad_history as select unnest([5, 6]) as ad_group_id;
        create schema transfer;
        create table transfer.p_ads_GeoStats_1234567890 as select unnest([{FORMER_CLIENT}, 7]) as customer_id;
        create view transfer.ads_GeoStats_1234567890 as from transfer.p_ads_GeoStats_1234567890;
        create table transfer.orders as select {FORMER_CLIENT} as customer_id;
    """)
    settings = {
        "google_ads_old_fivetran_schema": "fivetran",
        "google_ads_old_transfer_schema": "transfer",
        "google_ads_transfer_id": 1234567890,
    }
    call = f"{{{{ source_google_ads.erasure({FORMER_CLIENT}) }}}}"
    printed = built.succeed("compile", "--inline", call, **settings).nodes["inline_query"].sql
    assert built.query("select count(*) from fivetran.account_history") == [(1,)], "it only prints"

    built.query(printed)

    campaign = agency.boots.first("campaign").id
    for sql, left in {
        "id from fivetran.account_history": [],
        "id from fivetran.ad_group_history": [],
        "ad_group_id from fivetran.ad_history": [6],
        "campaign_id from fivetran.campaign_label_history": [campaign],
        "id from fivetran.campaign_history": [campaign],
        "customer_id from fivetran.campaign_stats": [agency.boots.id],
        "customer_id from transfer.ads_GeoStats_1234567890": [7],
        "customer_id from transfer.orders": [FORMER_CLIENT],
    }.items():
        assert [value for (value,) in built.query(f"select distinct {sql}")] == left, sql
    assert "Look through" in printed
