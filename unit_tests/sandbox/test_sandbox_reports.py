"""The sandbox's reports sum to its facts, in Google's wire form."""

import json
from datetime import UTC, date, datetime, timedelta

import pytest
from google.ads.googleads.v25.services.types.google_ads_service import GoogleAdsRow

from dev.harness import FIELDS_FILE
from dev.sandbox import Sandbox, catalog, seed_account, seed_bulk

NOW = datetime(2026, 9, 24, 15, tzinfo=UTC)
TODAY = date(2026, 9, 24)
WEEK = "segments.date BETWEEN '2026-09-10' AND '2026-09-16'"
RESOURCES = """
    campaign campaign_budget campaign_criterion ad_group ad_group_ad ad_group_criterion ad_group_bid_modifier
    shared_set campaign_shared_set asset customer_asset campaign_asset ad_group_asset asset_group asset_set
    campaign_asset_set combined_audience customer customer_client label campaign_label ad_group_label
    ad_group_ad_label ad_group_criterion_label bidding_strategy conversion_action user_list audience
    shared_criterion customer_negative_criterion account_budget asset_group_asset geo_target_constant
    change_event change_status call_view lead_form_submission_data local_services_lead geographic_view
    user_location_view landing_page_view shopping_performance_view keyword_view search_term_view
    campaign_search_term_view age_range_view gender_view ad_group_audience_view campaign_audience_view
    display_keyword_view group_placement_view customer_search_term_insight click_view shopping_product
    ad_group_ad_asset_view detail_placement_view performance_max_placement_view campaign_conversion_goal
    customer_conversion_goal conversion_goal_campaign_config custom_conversion_goal campaign_search_term_insight
    final_url_expansion_asset_view asset_group_product_group_view asset_group_listing_group_filter customer_label video
    topic_view managed_placement_view location_view product_group_view asset_group_signal campaign_bid_modifier
"""
CLAUSES = {
    "campaign_search_term_insight": "WHERE campaign_search_term_insight.campaign_id = {}",
    "final_url_expansion_asset_view": "WHERE campaign.id = {} AND campaign.advertising_channel_type = SEARCH",
    "click_view": "WHERE segments.date DURING YESTERDAY",
    "change_event": "WHERE change_event.change_date_time DURING LAST_14_DAYS LIMIT 100",
    "change_status": "WHERE change_status.last_change_date_time DURING LAST_14_DAYS LIMIT 100",
}


@pytest.fixture
def google():
    return Sandbox(now=NOW)


@pytest.fixture
def account(google):
    return seed_account(google.add_account(1112223333))


def total(rows, key="costMicros"):
    return sum(float(row["metrics"][key]) for row in rows)


@pytest.mark.parametrize("fields", list(dict.fromkeys([None, FIELDS_FILE])))
@pytest.mark.parametrize("fill", [False, True])
def test_every_resource_has_rows_that_googles_protos_parse(fields, fill):
    google = Sandbox(fields, NOW)
    google.quirks.fill_unset_fields = fill
    account = seed_account(google.add_account(1112223333))
    for resource in RESOURCES.split():
        names = [name for name in google.catalog.fields if name.startswith(f"{resource}.")]
        clause = CLAUSES.get(resource, "").format(account.first("campaign").id)
        rows = google.rows(account, f"SELECT {','.join(names)} FROM {resource} {clause}")
        assert rows, resource
        if not fill:  # Filling sets several members of a oneof, which a proto cannot hold.
            assert all(resource in GoogleAdsRow.from_json(json.dumps(row)) for row in rows)


@pytest.mark.skipif(FIELDS_FILE is None, reason="needs the published field list")
def test_derived_metadata_allows_what_the_published_list_allows():
    derived, published = catalog.load(None), catalog.load(FIELDS_FILE)
    for resource in RESOURCES.split():
        for listing in ("attributeResources", "metrics", "segments"):
            assert published.listed(resource, listing) <= derived.listed(resource, listing), resource


@pytest.mark.parametrize(
    ("resource", "extra"),
    [
        ("customer", "segments.device"),
        ("campaign", "segments.hour, segments.ad_network_type, segments.slot"),
        ("campaign_budget", "campaign.id"),
        ("geographic_view", "campaign.id, ad_group.id, segments.geo_target_most_specific_location"),
        ("user_location_view", "campaign.id"),
        ("landing_page_view", "campaign.id, segments.product_store_id, segments.product_type_l1"),
    ],
)
def test_reports_sum_to_the_facts_however_they_are_split(google, account, resource, extra):
    metrics = "metrics.cost_micros, metrics.clicks, metrics.conversions"
    rows = google.rows(account, f"SELECT segments.date, {extra}, {metrics} FROM {resource} WHERE {WEEK}")
    assert len({json.dumps(row | {"metrics": 0}) for row in rows}) == len(rows)
    for day, totals in account.totals(date(2026, 9, 10), date(2026, 9, 16)).items():
        own = [row for row in rows if row["segments"]["date"] == str(day)]
        found = [total(own, key) for key in ("costMicros", "clicks", "conversions")]
        assert found == [totals.cost_micros, totals.clicks, totals.conversions]


def test_finer_reports_fall_short_where_googles_do(google, account):
    def cost(resource, extra=""):
        return total(google.rows(account, f"SELECT {extra}metrics.cost_micros FROM {resource}"))

    assert cost("campaign") > cost("ad_group") == cost("ad_group_ad") > cost("keyword_view") > 0
    assert cost("campaign") == cost("ad_group") + cost("asset_group")
    assert cost("ad_group_ad", "segments.keyword.info.text, ") < cost("ad_group_ad")
    assert cost("campaign", "segments.click_type, ") < cost("campaign")


def test_click_view_has_every_click_and_some_lack_a_gclid(google, account):
    query = "SELECT click_view.gclid, metrics.clicks FROM click_view WHERE segments.date DURING TODAY"
    rows = google.rows(account, query)
    assert total(rows, "clicks") == account.totals()[TODAY].clicks
    assert {"gclid" in row["clickView"] for row in rows} == {True, False}


def test_wire_form_and_zero_rows(google):
    account = google.add_account(1112223333)
    campaign = account.create("campaign", id=7)
    fact = account.add_fact(TODAY, campaign, impressions=4, conversions=2.0)
    account.add_fact(TODAY + timedelta(days=1), campaign, impressions=9)
    metrics = "metrics.impressions, metrics.conversions, metrics.average_cpc"
    daily = f"SELECT campaign.id, campaign.labels, segments.date, {metrics} FROM campaign"
    daily += " WHERE segments.date BETWEEN '2026-09-01' AND '2026-09-30'"
    assert json.dumps(google.rows(account, daily)) == json.dumps(
        [
            {
                "campaign": {"resourceName": "customers/1112223333/campaigns/7", "id": "7"},
                "metrics": {"impressions": "4", "conversions": 2},
                "segments": {"date": "2026-09-24"},
            }
        ]
    )
    account.restate(fact, impressions=0, conversions=0, cost_micros=5)
    assert google.rows(account, daily) == []
    (row,) = google.rows(account, f"SELECT {metrics} FROM campaign")
    assert row["metrics"] == {"impressions": "0", "conversions": 0}


@pytest.mark.parametrize(
    ("clause", "expected"),
    [
        ("WHERE campaign.name LIKE 'a[_]%'", [1]),
        ("WHERE campaign.name NOT LIKE 'a_b'", [3]),
        (r"WHERE campaign.name = 'it\'s'", [3]),
        ("WHERE campaign.name REGEXP_MATCH '(?i)A.B' AND campaign.status != PAUSED", [1]),
        ("WHERE campaign.id NOT IN (1, 3)", [2]),
        ("WHERE campaign.labels CONTAINS ANY ('x', 'y')", [3]),
        ("WHERE campaign.end_date_time IS NOT NULL", [2]),
        ("WHERE campaign.end_date_time > '2026-01-01'", [2]),
        ("ORDER BY campaign.status DESC, campaign.id DESC LIMIT 2", [2, 3]),
    ],
)
def test_filters_and_order(google, clause, expected):
    account = google.add_account(1112223333)
    account.create("campaign", id=1, name="A_b")
    account.create("campaign", id=2, name="aXb", status="PAUSED", end_date_time="2026-01-01 23:59:59")
    account.create("campaign", id=3, name="it's", labels=["x"])
    rows = google.rows(account, f"SELECT campaign.id FROM campaign {clause}")
    assert [int(row["campaign"]["id"]) for row in rows] == expected


def test_large_reports_come_in_order_and_single_rows_can_change(google):
    account = seed_bulk(google.add_account(1112223333), keywords=2000, days=26)
    first, second, *_ = account.facts(TODAY)
    account.restate(first, cost_micros=1)
    account.drop(second)
    query = "SELECT segments.date, metrics.impressions, metrics.cost_micros FROM keyword_view"
    rows = google.rows(account, query + " WHERE segments.year = 2026 ORDER BY segments.date DESC")
    days = [row["segments"]["date"] for row in rows]
    assert (len(rows), days) == (2000 * 26 - 1, sorted(days, reverse=True))
    assert total(rows) == sum(totals.cost_micros for totals in account.totals().values())


def test_traffic_follows_the_clock_only_while_active(google):
    account = seed_account(google.add_account(1112223333), days=1, full=False, active=True)
    for active in (False, True, True):
        google.clock.advance(timedelta(days=2))
        account.set_active(active)
    assert [day.day for day in account.totals()] == [24, 25, 26, 29, 30]


def test_feeds_list_changes_in_the_accounts_zone_once_they_show(google):
    account = google.add_account(1112223333)
    keyword = account.create("ad_group_criterion")
    google.clock.advance(timedelta(microseconds=5))
    account.edit(keyword, silently=True, cpc_bid_micros=1)
    account.remove(keyword, gone=True, delay=timedelta(minutes=3))
    time = "change_status.last_change_date_time"
    query = f"SELECT {time}, change_status.resource_status FROM change_status WHERE {time} DURING TODAY LIMIT 9"

    def listed():
        return [tuple(row["changeStatus"].values())[1:] for row in google.rows(account, query)]

    assert listed() == [("2026-09-24 11:00:00.000000", "ADDED")]
    google.clock.advance(timedelta(minutes=3))
    assert listed() == [("2026-09-24 11:00:00.000005", "REMOVED")]
    assert google.rows(account, "SELECT ad_group_criterion.status FROM ad_group_criterion") == []


def test_bulk_edits_are_cut_by_the_limit(google):
    account = google.add_account(1112223333)
    groups = [account.create("ad_group", silently=True) for _ in range(30)]
    account.edit_many(groups, over=timedelta(seconds=3), cpc_bid_micros=5)
    time = "change_event.change_date_time"
    rows = google.rows(
        account,
        f"SELECT {time}, change_event.changed_fields, change_event.new_resource FROM change_event "
        f"WHERE {time} > '2026-09-24 10:59:58.500000' AND {time} <= '2026-09-25' ORDER BY {time} LIMIT 10",
    )
    assert len(rows) == 10
    assert list(rows[0]["changeEvent"].values())[1:] == [
        "2026-09-24 10:59:58.600000",
        "cpcBidMicros",
        {"adGroup": {"cpcBidMicros": "5"}},
    ]


def test_a_late_log_row_keeps_its_own_time(google):
    account = google.add_account(1112223333)
    account.add_log("lead_form_submission_data", delay=timedelta(days=1))
    time = "lead_form_submission_data.submission_date_time"
    query = f"SELECT {time} FROM lead_form_submission_data WHERE {time} >= '2026-09-24 15:00:00+00:00'"
    assert google.rows(account, query) == []
    google.clock.advance(timedelta(days=1))
    (row,) = google.rows(account, query)
    assert row["leadFormSubmissionData"]["submissionDateTime"] == "2026-09-24 11:00:00-04:00"
