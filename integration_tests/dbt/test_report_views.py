"""The views of each report's current rows."""

from datetime import date
from decimal import Decimal

import pytest

from integration_tests.dbt.warehouse import facts_of
from source_google_ads.catalog.resources import PRESETS
from source_google_ads.catalog.resources.reports import REPORTS

DAY = date(2026, 9, 20)


# test_further_views.py has the monthly ones.
@pytest.mark.parametrize(
    "report", [report for report in REPORTS if report.period == "day"], ids=lambda report: report.name
)
def test_each_view_has_the_sandboxs_rows_with_names_and_units(agency, built, report):
    fields, boots = report.query.fields, agency.boots
    if report.name == "click_view":  # Google drops Performance Max's clicks if asked for their ad group
        fields = [field for field in fields if field != "ad_group.id"]
    query = f"SELECT {', '.join(fields)} FROM {report.query.resource} WHERE segments.date = '{DAY}'"
    served = agency.google.rows(boots, query)
    assert served

    def stored(columns):
        where = f"customer_id = {boots.id} and segments_date = '{DAY}'"
        return built.query(f"select {columns} from google_ads__{report.name} where {where}")

    assert stored("account_name, client_key") == [("Alpine Boots", str(boots.id))] * len(served)
    for kind, key in (("campaign", "campaign"), ("ad_group", "adGroup")):
        if f"{kind}.id" in fields:
            names = {int(entity.id): entity.get("name") for entity in boots.all(kind)}
            ids = [int(row.get(key, {}).get("id", 0)) for row in served]
            assert sorted(stored(f"{kind}_id, {kind}_name")) == sorted((id, names.get(id)) for id in ids)
    if report.name == "click_view":
        groups = {fact.line.ad_group for fact in boots.facts(DAY) if fact.clicks}
        assert None in groups
        assert set(stored("ad_group_name")) == {(group and group.get("name"),) for group in groups}
    if "metrics.cost_micros" in fields:
        micros = sum(int(row["metrics"].get("costMicros", 0)) for row in served)
        assert stored("sum(metrics_cost)") == [(Decimal(micros).scaleb(-6),)]
    for average, key in (("average_cpc", "averageCpc"), ("average_cpm", "averageCpm")):
        if f"metrics.{average}" in fields:
            highest = max(row["metrics"].get(key, 0) for row in served)
            assert float(stored(f"max(metrics_{average})")[0][0]) == pytest.approx(highest / 1e6)


@pytest.mark.parametrize(
    ("change", "rows_left"),
    [
        ("revision = revision + 1", 1),
        ("revision = revision + 1, _ab_cdc_deleted_at = synced_at", 0),
        ("revision = revision + 1, id = 'customers/1112223333|2026-09-20|%EMPTY'", 0),
    ],
    ids=["a greater revision", "a deletion at a greater revision", "the placeholder of an emptied day"],
)
def test_only_the_greatest_revision_of_an_account_and_day_counts(agency, built, change, rows_left):
    scope = f"customer_id = {agency.boots.id} and segments_date = '{DAY}'"
    one_row = f"id = (select min(id) from campaign_performance where {scope})"
    built.query(f"update campaign_performance set {change} where {one_row}")

    assert built.query(f"select count(*) from google_ads__campaign_performance where {scope}") == [(rows_left,)]
    stored, expected = built.report("campaign_performance"), facts_of(agency.boots, agency.tea)
    assert [key for key in expected if stored.get(key) != expected[key]] == [(agency.boots.id, DAY)]


def test_the_overview_alone_builds_without_status_or_some_columns(agency, built):
    tables = built.query("select table_name from information_schema.tables where table_type = 'BASE TABLE'")
    built.query("".join(f"drop table {name};" for (name,) in tables if name not in PRESETS["overview"]))
    built.query("alter table campaign drop campaign_name; alter table campaign_performance drop metrics_average_cpc")

    nodes = built.succeed("build").nodes
    assert not [name for name in nodes if "fivetran" in name or "transfer" in name], "they are off unless asked for"

    assert built.report("campaign_performance") == facts_of(agency.boots, agency.tea)
    assert built.query("select distinct campaign_name from google_ads__campaign_performance") == [(None,)]
    assert built.query("select distinct has_history from google_ads__campaign_days") == [(False,)]
    assert built.query("select sum(spend) from google_ads__budget_pacing") == built.query(
        "select sum(metrics_cost) from google_ads__campaign_performance"
    )
    for model in ("campaign_history", "landing_pages", "wasted_search_terms", "hidden_search_clicks"):
        assert built.query(f"select * from google_ads__{model}") == []
    assert built.query("select * from google_ads__keyword_view") == built.query("from agency__ad_spend_daily") == []


def test_tables_laid_out_as_an_airbyte_destinations(agency, built):
    """They have a prefix, a schema of their own and a generation column; some keep numbers as doubles."""
    built.query("create schema raw")
    for table in ("customer", "campaign", "campaign_performance", "ad_spend_daily"):
        doubles = "replace (cast(spend as double) as spend)" if table == "ad_spend_daily" else ""
        built.query(f"create table raw.ads_{table} as select 1 as _airbyte_generation_id, * {doubles} from {table}")
        built.query(f"drop table {table}")

    models = ("+agency__ad_spend_daily", "google_ads__campaign_performance")
    built.succeed("run", "--select", *models, google_ads_schema="raw", google_ads_table_prefix="ads_")

    assert built.spend() == built.report("campaign_performance") == facts_of(agency.boots, agency.tea)


def test_a_schema_without_the_connectors_tables_is_an_error(built):
    tables = built.query("select table_name from information_schema.tables where table_type = 'BASE TABLE'")
    built.query("".join(f"drop table {name};" for (name,) in tables if not name.startswith("agency__")))

    run = built.dbt("run", "--select", "+agency__ad_spend_daily")

    assert "set google_ads_database, google_ads_schema" in run.problems["google_ads__accounts"]
    assert run.nodes["agency__ad_spend_daily"].status == "skipped"
