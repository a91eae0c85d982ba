"""The package's SQL in its BigQuery spelling, read by sqlglot.

BigQuery and its dbt adapter take no part. DuckDB's adapter renders the SQL with the package's BigQuery dialect;
sqlglot parses it as BigQuery and translates it back, and DuckDB runs that. The DDL and MERGE that the adapter would
write around it are not covered, nor is whatever BigQuery refuses and sqlglot lets through.
"""

from collections import Counter

import pytest

from dev.host.client import PACKAGE, HostError


def test_every_model_and_test_parses_as_bigquery_and_keeps_its_meaning(host, september_duckdb):
    warehouse = september_duckdb.warehouse  # it lacks click_view, so the view of a missing stream is covered too

    nodes = warehouse.succeed("compile", bigquery=True).nodes

    names = [path.stem for folder in ("models", "tests") for path in (PACKAGE / folder).rglob("*.sql")]
    assert "as int64" in nodes["google_ads__accounts"].sql
    for name in (*names, "byweek", "budgets", "pasted"):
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
