"""A client that has stopped has no projection, and one that the config leaves out fails no test."""

from datetime import UTC, datetime

import pytest

from dev.harness.agency import small_agency
from integration_tests.dbt.warehouse import config_of

STOPPED_AT, NOW = datetime(2026, 9, 9, 15, tzinfo=UTC), datetime(2026, 9, 24, 15, tzinfo=UTC)
STREAMS = ["customer", "campaign", "campaign_budget", "customer_performance", "campaign_performance"]


@pytest.mark.parametrize("loader", ["PyAirbyte", "sync"])
def test_only_the_config_says_which_clients_count(google, empty_duckdb, loader):
    warehouse = empty_duckdb
    warehouse.loader = loader
    google.clock.set(STOPPED_AT)
    manager, clients = small_agency(google, 6, days=8)
    running, cancelled, suspended, unlinked, excluded, unlabelled = clients
    label = manager.create("label", name="Managed")
    for client in clients:
        client.labels.append(label)
    config = config_of(google, manager, *STREAMS, account_labels=["Managed"], start_date="2026-09-01")
    warehouse.sync(google, config)

    cancelled.edit(cancelled.customer, status="CANCELED")
    suspended.edit(suspended.customer, status="SUSPENDED")
    google.unlink(manager, unlinked)
    unlabelled.labels.clear()
    google.clock.set(NOW)
    warehouse.sync(google, config | {"excluded_customer_ids": [str(excluded.id)]}, code=3)
    # As if Google had restated a day between the last reads of two streams.
    warehouse.query(
        f"""update customer_performance set metrics_cost_micros = metrics_cost_micros + 1
        where segments_date = '2026-09-03' and customer_id in ({running.id}, {excluded.id}, {unlabelled.id})"""
    )

    tests = ["accounts_are_fresh", "campaigns_match_accounts"]
    selection = ["+google_ads__monthly_budget_pacing", *(f"+{test}" for test in tests)]
    nodes = warehouse.dbt("build", "--select", *selection, google_ads_as_of=NOW.isoformat()).nodes
    stale, differing = (
        {id for (id,) in warehouse.query(f"select customer_id from ({nodes[test].sql})")} for test in tests
    )
    assert (stale, differing) == ({cancelled.id, unlinked.id}, {running.id})

    pacing = nodes["google_ads__monthly_budget_pacing"].sql
    rows = warehouse.query(
        f"select distinct customer_id, is_stopped, projected_spend is null from ({pacing}) where spend > 0"
    )
    assert set(rows) == {(client.id, client is not running, client is not running) for client in clients}
    days = f"select distinct month_budget / daily_budget from ({pacing}) where customer_id = {cancelled.id}"
    assert warehouse.query(days) == [(8,)], "from its first row on the 2nd to the 9th"
