"""The views of the further reports and re-reads, and of custom queries."""

from datetime import date

import pytest

from dev.host.client import PACKAGE
from integration_tests.dbt.recipes import RECIPES
from integration_tests.dbt.september import FIRST_DAY, units
from source_google_ads.catalog.resources import BUILT_IN
from source_google_ads.catalog.resources.more_reports import MORE_REPORTS
from source_google_ads.catalog.resources.network_reports import NETWORK_REPORTS
from source_google_ads.catalog.resources.resource import Kind
from source_google_ads.catalog.resources.target_reports import TARGET_REPORTS

FIGURES = {"cost_micros": "costMicros", "impressions": "impressions", "all_conversions": "allConversions"}


def test_every_report_and_history_has_a_view():
    views = {path.stem for path in (PACKAGE / "models").rglob("*.sql")}
    assert {
        f"google_ads__{each.name}" for each in BUILT_IN.values() if each.kind is Kind.REPORT or each.history_of
    } <= views


@pytest.mark.parametrize(
    "report",
    [*MORE_REPORTS, *NETWORK_REPORTS, *TARGET_REPORTS, BUILT_IN["customer_search_term_insight"]],
    ids=lambda r: r.name,
)
def test_each_view_has_googles_rows_and_totals(september, report):
    boots, fields = september.boots, report.query.fields
    if report.period == "month":
        fields = [field for field in fields if field != "segments.date"]
    query = f"SELECT {', '.join(fields)} FROM {report.query.resource} WHERE segments.date BETWEEN "
    served = september.google.rows(boots, f"{query} '2026-09-01' AND '2026-09-30'")
    assert served

    def stored(columns):
        where = f"customer_id = {boots.id} and segments_date >= '2026-09-01'"
        return september.warehouse.query(f"select {columns} from google_ads__{report.name} where {where}")

    assert stored("account_name, client_key") == [("Alpine Boots", "boots")] * len(served)
    for name, key in FIGURES.items():
        if f"metrics.{name}" in fields:
            total = sum(float(row["metrics"].get(key, 0)) for row in served)
            expected = units(int(total)) if name == "cost_micros" else total
            assert stored(f"sum(metrics_{name.removesuffix('_micros')})") == [(expected,)]
    if "campaign.id" in fields:
        names = {campaign.id: campaign.get("name") for campaign in boots.all("campaign")}
        ids = {int(row["campaign"]["id"]) for row in served}
        assert dict(stored("campaign_id, campaign_name")) == {id: names[id] for id in ids}


@pytest.mark.parametrize(
    ("view", "kind", "column"),
    [
        ("campaign_conversions", "conversion_action", "conversion_action_name"),
        ("asset_group_performance", "asset_group", "asset_group_name"),
        ("ad_group_audience_view", "user_list", "user_list_name"),
    ],
)
def test_an_id_is_given_its_name(september, view, kind, column):
    stored = september.warehouse.query(
        f"select {column} from google_ads__{view} where customer_id = {september.boots.id}"
    )
    assert set() < set(stored) <= {(each.get("name"),) for each in september.boots.all(kind)}


def test_places_assets_and_ads_are_named(september):
    def stored(view, columns):
        return set(september.warehouse.query(f"select {columns} from google_ads__{view}"))

    assert ("United States", "New York,New York,United States") in stored(
        "geographic_city_view", "country_name, city_name"
    )
    assert ("New York,United States",) in stored("geographic_region_view", "region_name")
    assert ("Asset 12",) in stored("asset_group_asset_performance", "asset_name")
    with september.warehouse.changed("asset", "update asset set asset_name = ''"):
        assert ("Shop the range",) in stored("asset_group_asset_performance", "asset_name")
    with september.warehouse.changed(
        "ad_group_ad", "update ad_group_ad set ad_group_ad_ad_name = 'Ad ' || ad_group_ad_ad_id"
    ):
        ads = stored("ad_stats", "ad_group_ad_ad_id, ad_name")
    assert ads and all(name == f"Ad {id}" for id, name in ads)


@pytest.mark.parametrize("kind", ["campaign_conversion_goal", "customer_label"])
def test_a_rereads_view_has_the_rows_that_are_not_deleted(september, kind):
    first, *rest = names = sorted((each.resource_name, "Alpine Boots") for each in september.boots.all(kind))
    warehouse, sql = september.warehouse, f"select id, account_name from google_ads__{kind}"
    assert sorted(warehouse.query(sql)) == names
    with warehouse.changed(kind, f"update {kind} set _ab_cdc_deleted_at = synced_at where id = '{first[0]}'"):
        assert sorted(warehouse.query(sql)) == rest


def test_a_strategy_that_an_account_can_use_has_a_view_in_units_and_names_its_campaigns_days(september):
    warehouse, strategy, prefix = (
        september.warehouse,
        september.boots.first("bidding_strategy"),
        "accessible_bidding_strategy",
    )
    assert warehouse.query(
        f"""select {prefix}_target_cpa_target_cpa, {prefix}_maximize_conversions_target_cpa,
            {prefix}_target_impression_share_fraction, {prefix}_target_impression_share_bid_ceiling
        from google_ads__{prefix} where {prefix}_id = {strategy.id}"""
    ) == [(units(21_500_000), 0, 0, 0)]
    with (
        warehouse.changed("bidding_strategy", "delete from bidding_strategy"),
        warehouse.changed("bidding_strategy_history", "delete from bidding_strategy_history"),
    ):
        names = warehouse.query("select portfolio_strategy_name from google_ads__campaign_days")
    assert set(names) == {(None,), (strategy.get("name"),)}


def test_one_call_gives_each_kind_of_custom_query_its_view(september):
    boots, query = september.boots, september.warehouse.query
    own = f"customer_id = {boots.id}"

    def spent(first, last=None):
        return units(sum(day.cost_micros for day in boots.totals(first, last).values()))

    assert query(f"select account_name, sum(metrics_cost) from byweek where {own} group by 1") == [
        ("Alpine Boots", spent(FIRST_DAY))
    ]
    (average, exact), *_ = query(
        f"""select metrics_cost_per_conversion, metrics_cost_per_conversion_micros from byweek join (
            select id, metrics_cost_per_conversion as metrics_cost_per_conversion_micros from "custom_ByWeek"
        ) as raw using (id) where {own} and metrics_cost_per_conversion > 0"""
    )
    assert float(average) == pytest.approx(exact / 1e6)
    assert dict(query(f"select campaign_budget_id, campaign_budget_amount from budgets where {own}")) == {
        budget.id: units(budget.get("amount_micros")) for budget in boots.all("campaign_budget")
    }
    day = date(2026, 9, 20)
    assert query(f"select segments_date, metrics_cost from pasted where {own}") == [(day, spent(day, day))]
    assert query("select * from unsynced") == []


def test_the_recipes_run_on_postgres(september_postgres):
    """test_recipes.py checks their answers."""
    warehouse = september_postgres.warehouse
    # This warehouse lacks click_view, so its view lacks these columns.
    clicks = "(select customer_id, id as click_view_gclid, id as click_view_keyword_info_text from customer) as clicks"
    for question, recipe in RECIPES.items():
        for sql in recipe.queries:
            sql = sql.replace("2345678901", str(september_postgres.boots.id)).replace("google_ads__click_view", clicks)
            sql = sql.replace("2026-09-21 16:30", "2026-09-01 16:30")  # nothing here was restated after the 21st
            assert warehouse.query(sql), question


def test_a_custom_querys_table_has_the_connections_schema_and_prefix(september_duckdb):
    warehouse = september_duckdb.warehouse
    warehouse.query("create schema raw; create table raw.ads_custom_budgets as from custom_budgets limit 2")
    run = warehouse.succeed("compile", "--select", "budgets", google_ads_schema="raw", google_ads_table_prefix="ads_")
    assert len(warehouse.query(run.nodes["budgets"].sql)) == 2
