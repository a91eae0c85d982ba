"""The package under dbt's BigQuery adapter, on an emulator that `sync` filled. BigQuery itself takes no part."""

import secrets
from collections import Counter

import pytest

from dev.host.client import PACKAGE
from dev.stand_ins.bigquery import rejected
from integration_tests.dbt.emulated import EmulatedBigQuery
from integration_tests.dbt.september import STREAMS, live_through_september

SPEND = "agency__ad_spend_daily"
CUSTOM_VIEWS = ["byweek", "budgets", "pasted", "unsynced"]
INPUTS = ["exchange_rates", "meta_spend", "orders"]
# A row for the merge to insert, one for it to update, and one for the hook to delete.
DAMAGE = f"""
    delete from {SPEND} where id = (select min(id) from {SPEND});
    update {SPEND} set spend = spend + 1, attribution_setting = null where id = 'meta|1';
    insert into {SPEND} (id, stat_date) values ('vanished', '2026-09-01');
"""


# The emulator is slow, so of the models that are one call of the same macro, it gets only those that others read.
SYNCED = [
    *("customer", "campaign", "campaign_budget", "ad_group", "bidding_strategy", "conversion_action"),
    *(f"{name}_history" for name in ("customer", "campaign", "campaign_budget", "bidding_strategy", "ad_group_ad")),
    *("customer_performance", "campaign_performance", "ad_group_ad_performance", "ad_spend_daily", "landing_page_view"),
    *("search_term_view", "search_term_keyword_view", "campaign_search_term_view", "campaign_network_performance"),
    *("campaign_conversions", "campaign_stats", "ad_stats"),
]
BUILT = [
    *(f"+{path.stem}" for folder in ("agency", "analysis") for path in (PACKAGE / "models" / folder).glob("*.sql")),
    *(f"+google_ads__fivetran_{name}" for name in ("campaign_stats", "ad_stats", "campaign_history", "ad_history")),
    *("+test_type:singular", "google_ads__campaign_conversions", "google_ads__click_view", *CUSTOM_VIEWS),
]


@pytest.fixture
def proxy(bigquery):
    with bigquery.proxy() as proxy:
        yield proxy


@pytest.fixture
def emulated(host, bigquery, proxy, tmp_path):
    dataset = f"test_{secrets.token_hex(4)}"
    warehouse = EmulatedBigQuery(host, bigquery, proxy, dataset)
    yield live_through_september(warehouse, tmp_path, streams=SYNCED, selection=("--select", *BUILT))
    for name in (f"{dataset}_fivetran", f"{dataset}_old", dataset):
        bigquery.sql(dataset, f"drop schema {name} cascade")  # their many views would slow the tests that follow


def rows(september, model, first=""):
    view = model.replace("google_ads__fivetran_", f"{september.fivetran_views}.")
    return Counter(september.warehouse.query(f"{first}select * from {view}"))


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

    unsynced = sorted({*STREAMS} - {*SYNCED})
    emptied = "begin;" + "".join(f"delete from {name};" for name in unsynced)  # never committed
    emptied += f"delete from sync_status where stream in {tuple(unsynced)};"
    for name, node in nodes.items():
        if node.kind == "model" and name.removeprefix("google_ads__") not in (*unsynced, *INPUTS):
            assert rows(emulated, name) == rows(september_duckdb, name, emptied), name

    # The emulator takes some SQL that BigQuery refuses, so Google's analyser reads all that dbt sent.
    for name, node in nodes.items():
        assert any(node.sql.strip() in job.sql for job in proxy.jobs), name
    assert rejected(proxy.jobs) == []
