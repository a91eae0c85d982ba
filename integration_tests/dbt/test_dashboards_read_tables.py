"""`google_ads_dashboard_tables` makes tables, and leaves each client's rows, the grants and the alarm as they were."""

from collections import Counter

from dev.host.client import PACKAGE
from integration_tests.dbt.client_access import MODEL_SETTINGS, signed_in
from integration_tests.dbt.client_project import SETTINGS, install
from integration_tests.dbt.september import LAST_SYNC
from integration_tests.dbt.warehouse import Warehouse

TABLES = {
    *("agency__monthly_spend", "agency__converted_spend", "agency__blended_cpa", "agency__claimed_conversions"),
    *("google_ads__maturity", "google_ads__keyword_view"),
}
INPUTS = {
    "agency_other_spend_tables": "meta_spend",
    "agency_conversions_table": "orders",
    "agency_exchange_rates_table": "exchange_rates",
    "agency_verticals_table": "verticals",
}


def test_every_analysis_model_follows_the_setting():
    models = list((PACKAGE / "models/analysis").glob("*.sql"))
    assert models
    assert [path.name for path in models if "dashboard_model()" not in path.read_text()] == []


def build_tables(views, folder):
    """Build beside the views, from the same tables, with the setting in the project's file as the docs have it."""
    schema = views.target["schema"]
    tables = Warehouse(views.host, views.target | {"schema": f"{schema}_tables"})
    views.query(f"""
        create role dashboard login password 'change me';
        create schema {schema}_tables;
        grant usage on schema {schema}_tables to clients, dashboard
    """)
    settings = {
        **SETTINGS,
        **{setting: f"{schema}.{table}" for setting, table in INPUTS.items()},
        "google_ads_schema": schema,
        "google_ads_as_of": LAST_SYNC.isoformat(),
        "google_ads_dashboard_tables": True,
        "agency_benchmark_min_peers": 4,  # checked here, to spare a build
    }
    models = MODEL_SETTINGS["models"]["source_google_ads"] | {"+grants": {"select": ["dashboard"]}}
    install(tables, folder, more_settings={"vars": settings, "models": {"source_google_ads": models}})
    return tables, tables.succeed("build", "--select", "+test_type:singular", *(f"+{name}" for name in TABLES)).nodes


def test_tables_keep_the_clients_apart_and_the_grants_and_freeze_no_alarm(september_postgres, tmp_path):
    views = september_postgres.warehouse
    tables, nodes = build_tables(views, tmp_path / "tables")

    before = september_postgres.built.nodes
    changed = {name for name in nodes if nodes[name].config["materialized"] != before[name].config["materialized"]}
    assert changed == TABLES
    for name in TABLES:
        sql = f"select * from {name}"
        assert nodes[name].config["materialized"] == "table"
        assert [hook["sql"] for hook in nodes[name].config["pre-hook"]] == ["set local jit = off"]
        assert Counter(signed_in(tables, "dashboard").query(sql)) == Counter(views.query(sql)), name
        own = Counter(views.query(f"{sql} where client_key = 'boots'"))
        assert Counter(signed_in(tables, "harbour").query(sql)) == own != Counter(), name

    sql = "select peer_cpc, cpc_peers from agency__vertical_benchmarks where client_key = 'boots' and platform = 'meta'"
    assert (views.query(sql), tables.query(sql)) == ([(1, 3)], [(None, 3)])

    for test, table, damage in (
        ("accounts_are_fresh", "sync_status", "due_at = due_at - interval '9 days'"),
        ("spend_matches_accounts", "customer_performance", "metrics_cost_micros = 1"),
        ("spend_matches_campaigns", "campaign_performance", "metrics_cost_micros = 1"),
        ("spend_matches_ads", "ad_group_ad_performance", "metrics_cost_micros = 1"),
        ("spend_rows_are_keyed", "ad_spend_daily", "currency = null"),
    ):
        with views.changed(table, f"update {table} set {damage}"):
            assert tables.query(nodes[test].sql), test
