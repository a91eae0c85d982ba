"""The reports by topic, placement, location and product group, and the re-reads that other connectors have too."""

import json
from collections import Counter
from operator import itemgetter

import pytest

from dev.harness import Connection
from dev.sandbox import seed_account
from source_google_ads.catalog.resources import BUILT_IN
from source_google_ads.catalog.resources.attributes import changing_attributes
from source_google_ads.catalog.resources.target_reports import TARGET_REPORTS

REPORTS = [report.name for report in TARGET_REPORTS]
REREADS = ["asset_group_signal", "asset_group_listing_group_filter", "campaign_bid_modifier"]
COST = "metrics_cost_micros"


@pytest.fixture
def full(google):
    return seed_account(google.add_account(1112223333), days=6)


def of_type(account, kind, type):
    return next(entity for entity in account.all(kind) if entity.get("type") == type)


def test_each_row_joins_to_its_criterion_says_what_that_targets_and_adds_up(google, full):
    entities = ["ad_group_criterion", "campaign_criterion", "campaign", "campaign_performance"]
    rows = Connection(google, full, [*REPORTS, *entities], start_date="2026-09-20").sync().records
    channels = {row["campaign_id"]: row["campaign_advertising_channel_type"] for row in rows("campaign")}
    spend = Counter()
    for row in rows("campaign_performance"):
        spend[channels[row["campaign_id"]]] += row[COST]

    for report in REPORTS:
        parent = "campaign" if report == "location_view" else "ad_group"
        key = (f"{parent}_id", f"{parent}_criterion_criterion_id")
        targets = [row for row in rows(f"{parent}_criterion") if not row[f"{parent}_criterion_negative"]]
        joined = {tuple(map(row.get, key)) for row in rows(report)}
        assert set() < joined <= {tuple(map(row.get, key)) for row in targets}, report

    def values(report, column):
        return {row[column] for row in rows(report)} - {None, "", 0}

    assert ["Shopping", "Apparel"] in map(json.loads, values("topic_view", "ad_group_criterion_topic_path"))
    assert values("managed_placement_view", "ad_group_criterion_placement_url") == {"news.example"}
    assert values("managed_placement_view", "ad_group_criterion_mobile_application_name") == {"Trails | Maps"}
    assert values("location_view", "campaign_criterion_proximity_radius") == {12.5}
    assert values("location_view", "campaign_criterion_location_geo_target_constant") == {
        "geoTargetConstants/2840",
        "geoTargetConstants/2124",
    }
    brand = "ad_group_criterion_listing_group_case_value_product_brand_value"
    assert values("product_group_view", brand) == {"House brand"}

    def cost(report):
        return sum(row[COST] for row in rows(report))

    assert cost("topic_view") == cost("managed_placement_view") == spend["DISPLAY"] > 0
    assert cost("location_view") == spend["SEARCH"] + spend["DISPLAY"]
    by_level = Counter()
    for row in rows("product_group_view"):
        by_level[row["ad_group_criterion_listing_group_type"]] += row[COST]
    assert by_level == {"UNIT": spend["SHOPPING"], "SUBDIVISION": spend["SHOPPING"]}


def test_a_new_bid_reads_no_day_again_and_a_renamed_app_reaches_the_old_days(google, full):
    connection = Connection(google, full, REPORTS, start_date="2026-09-19", conversion_window_days=1)
    connection.sync()
    app = of_type(full, "ad_group_criterion", "MOBILE_APPLICATION")
    full.edit(app, cpc_bid_micros=2_000_000)
    full.edit(of_type(full, "campaign_criterion", "PROXIMITY"), bid_modifier=1.5)
    quiet = connection.sync(hours=1)
    assert not quiet.records()
    assert [len(quiet.queries(report)) for report in REPORTS] == [1, 1, 1, 1]

    full.edit(app, mobile_application={"name": "Trails"})
    connection.sync(hours=1)
    connection.sync(hours=1)
    rows = connection.warehouse.rows("managed_placement_view")
    of_app = [row for row in rows if row["ad_group_criterion_criterion_id"] == app.id]
    assert [row["ad_group_criterion_mobile_application_name"] for row in of_app] == ["Trails"] * 6


def test_no_built_in_report_is_read_again_for_anything_but_the_name_of_a_target():
    changing = {name: changing_attributes(resource) for name, resource in BUILT_IN.items()}
    assert {name: fields for name, fields in changing.items() if fields} == {
        "managed_placement_view": ("ad_group_criterion.display_name", "ad_group_criterion.mobile_application.name"),
        "location_view": ("campaign_criterion.display_name",),
    }


def test_signals_filters_and_call_adjustments_follow_edits_and_removals(google, full):
    connection = Connection(google, full, REREADS)
    first = connection.sync()
    assert {row["asset_group_signal_search_theme_text"] for row in first.records(REREADS[0])} == {"", "handmade boots"}
    root, *units = sorted(first.records("asset_group_listing_group_filter"), key=itemgetter("id"))
    assert [unit["asset_group_listing_group_filter_parent_listing_group_filter"] for unit in units] == [root["id"]] * 2
    assert root["asset_group_listing_group_filter_parent_listing_group_filter"] is None

    kept, removed = full.all("asset_group_signal")
    full.remove(removed)
    full.edit(full.first("campaign_bid_modifier"), bid_modifier=0.8)
    assert len(connection.sync(days=1).records()) == 2
    assert [row["id"] for row in connection.warehouse.rows("asset_group_signal")] == [kept.resource_name]
    (modifier,) = connection.warehouse.rows("campaign_bid_modifier")
    assert modifier["campaign_bid_modifier_bid_modifier"] == 0.8
    assert modifier["campaign_id"] == full.first("campaign").id


def test_a_custom_query_named_after_one_of_them_goes_on_beside_it(google, full):
    queries = [
        {
            "name": "topic_view",
            "query": "SELECT ad_group.id, ad_group_criterion.topic.path, metrics.cost_micros FROM topic_view",
        },
        {"name": "asset_group_signal", "query": "SELECT asset_group_signal.asset_group FROM asset_group_signal"},
    ]
    names = [query["name"] for query in queries]
    before = Connection(google, full, custom_queries=queries, resources=[], start_date="2026-09-20")
    custom = before.sync()
    after = Connection(google, full, resources=names, custom_queries=queries, start_date="2026-09-20")
    after.state = before.state
    both = after.sync(days=1)

    for name in names:
        assert not both.records(f"custom_{name}")
        assert {row["id"] for row in both.records(name)} == {row["id"] for row in custom.records(f"custom_{name}")}
        assert both.records(name)


@pytest.mark.parametrize("preset", ["fivetran", "transfer"])
def test_a_switchers_preset_offers_its_reports_and_each_setting_with_its_history(google, account, preset):
    offered = set(Connection(google, account, resources=[preset]).discover())
    settings = ("customer", "campaign", "campaign_budget", "ad_group", "ad_group_ad", "ad_group_criterion")
    assert offered >= {*settings, *(f"{name}_history" for name in settings)}
    assert offered >= {f"{level}_stats" for level in ("account", "campaign", "ad_group", "ad", "keyword")}
    assert ("campaign_bid_modifier" in offered) == (preset == "fivetran")
