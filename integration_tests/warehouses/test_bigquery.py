"""The package's SQL in its BigQuery spelling, read by sqlglot.

BigQuery and its dbt adapter take no part. DuckDB's adapter renders the SQL with the package's BigQuery dialect;
sqlglot parses it as BigQuery and translates it back, and DuckDB runs that. The DDL and MERGE that the adapter would
write around it are not covered, nor is whatever BigQuery refuses and sqlglot lets through.
"""

import shutil
from collections import Counter

import pytest

from dev.host.client import PACKAGE, HostError
from dev.host.values import duckdb_target
from integration_tests.warehouses.client_project import TABLES, install
from integration_tests.warehouses.warehouse import Warehouse

IN_BIGQUERYS_WORDS = {
    "project": {"dispatch": [{"macro_namespace": "google_ads", "search_order": ["client", "google_ads"]}]},
    "macros": """
        {% macro duckdb__dialect() %}
            {{ return(google_ads.bigquery__dialect() if var('bigquery', false) else google_ads.default__dialect()) }}
        {% endmacro %}
    """,
}


def test_every_model_and_test_parses_as_bigquery_and_keeps_its_meaning(host, agency, tmp_path):
    path = shutil.copy(agency.backup, tmp_path / "warehouse.duckdb")
    warehouse = Warehouse(host, duckdb_target(path), **agency.warehouse.settings)
    warehouse.query(TABLES[TABLES.index("create table meta_raw") :] + "drop table gender_view")
    install(warehouse, tmp_path / "bigquery", **IN_BIGQUERYS_WORDS)
    warehouse.succeed("run", "--select", "meta_spend+", "orders+", "google_ads__gender_view")
    # The hook's statement is rendered only as it runs, so an analysis shows its text.
    (warehouse.project / "analyses").mkdir()
    (warehouse.project / "analyses/hook.sql").write_text("{{ google_ads.delete_vanished_spend() }}")

    nodes = warehouse.succeed("compile", bigquery=True).nodes

    names = [path.stem for folder in ("models", "tests") for path in (PACKAGE / folder).rglob("*.sql")]
    assert "as int64" in nodes["google_ads__accounts"].sql
    for name in names:
        rows = warehouse.query(host.call("dev.host.bigquery:as_duckdb", nodes[name].sql))
        if nodes[name].kind == "test" or name == "agency__ad_spend_daily":
            assert rows == [], name  # nothing fails, and nothing is left to merge
        else:
            assert Counter(rows) == Counter(warehouse.query(f"select * from {name}")), name
    assert host.call("dev.host.bigquery:as_duckdb", nodes["hook"].sql).startswith("DELETE FROM")

    config = nodes["agency__ad_spend_daily"].config
    assert config["partition_by"] == {"field": "stat_date", "data_type": "date"}
    assert config["cluster_by"] == ["platform", "client_key"]
    assert (config["incremental_strategy"], config["unique_key"]) == ("merge", "id")


@pytest.mark.parametrize(
    "sql",
    ["select 1::int64", "select cast(1 as text)", "select cast(1 as numeric(38, 9))", "select age(1)", "select ("],
)
def test_the_check_refuses_other_dialects(host, sql):
    with pytest.raises(HostError, match=r"Not BigQuery's|ParseError"):
        host.call("dev.host.bigquery:as_duckdb", sql)
