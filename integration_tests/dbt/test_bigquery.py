"""The package under dbt's BigQuery adapter, on an emulator that `sync` filled. BigQuery itself takes no part."""

import secrets

import pytest

from dev.host.client import PACKAGE
from dev.stand_ins.bigquery import rejected
from integration_tests.dbt.emulated import EmulatedBigQuery
from integration_tests.dbt.sample import BUILT, DAMAGE, SPEND, SYNCED, differences, duckdbs_rows, rows
from integration_tests.dbt.september import live_through_september


@pytest.fixture
def proxy(bigquery):
    with bigquery.proxy() as proxy:
        yield proxy


@pytest.fixture
def emulated(host, bigquery, proxy, tmp_path):
    dataset = f"test_{secrets.token_hex(4)}"
    warehouse = EmulatedBigQuery(host, bigquery, proxy, dataset)
    yield live_through_september(warehouse, tmp_path, streams=SYNCED, selection=("--select", *BUILT))
    for name in (*(f"{dataset}_{end}" for end in ("fivetran", "old", "transfer", "dts")), dataset):
        bigquery.sql(dataset, f"drop schema {name} cascade")  # their many views would slow the tests that follow


# One test, so that only one of pytest's workers pays for the build.
def test_the_package_builds_merges_and_gives_duckdbs_rows(emulated, september_duckdb, bigquery, proxy):
    warehouse, nodes = emulated.warehouse, emulated.built.nodes
    assert {nodes[path.stem].status for path in (PACKAGE / "tests").glob("*.sql")} == {"pass"}
    table = bigquery.table(warehouse.target["schema"], SPEND)
    assert (table.time_partitioning.field, table.clustering_fields) == ("stat_date", ["platform", "client_key"])

    expected = rows(september_duckdb, SPEND)
    assert rows(emulated, SPEND) == expected
    warehouse.query(DAMAGE)
    damaged = rows(emulated, SPEND)
    assert ((expected - damaged).total(), (damaged - expected).total()) == (2, 2)
    assert warehouse.succeed("run", "--select", SPEND).nodes[SPEND].message.startswith("MERGE (2.0 rows")

    assert differences(emulated, duckdbs_rows(september_duckdb, nodes, SYNCED)) == {}

    # The emulator takes some SQL that BigQuery refuses, so Google's analyser reads all that dbt sent.
    for name, node in nodes.items():
        assert any(node.sql.strip() in job.sql for job in proxy.jobs), name
    assert rejected(proxy.jobs) == []
