"""`status`, the SQL alert of docs/production.md and dbt's freshness test find the same reads overdue."""

import json
from datetime import timedelta

from dev.harness.agency import small_agency
from dev.host.values import duckdb_target
from integration_tests.commands.test_production_page import block
from integration_tests.commands.user import User
from integration_tests.dbt.warehouse import Warehouse

REPORT, AS_OF = "campaign_performance", "2001-02-03T04:05:06Z"


def test_the_three_agree_through_each_kind_of_trouble(host, google, tmp_path):
    target = duckdb_target(tmp_path / "ads.duckdb", "google_ads")
    user = User(google, target, tmp_path)
    manager, clients = small_agency(google, 2, days=2)
    user.configure(manager, "customer", REPORT)
    user.sync()
    warehouse = Warehouse(host, target, google_ads_as_of=AS_OF, google_ads_stale_after_hours=6)

    def compile_dbt_test():
        warehouse.succeed("run", "--select", "google_ads__sync_status")
        run = warehouse.dbt("test", "--select", "accounts_are_fresh")
        host.release()
        return run.nodes["accounts_are_fresh"].sql

    def overdue(dbt_sql, *more_queries):
        now = google.clock.now().isoformat()
        queries = [dbt_sql.replace(AS_OF, now)]
        queries += [sql.replace("current_timestamp", f"timestamptz '{now}'") for sql in more_queries]
        first, *others = [set(user.query(f"select customer_id, stream from ({sql}\n)")) for sql in queries]
        outcome = user.status("--max-age", "6h", "--allow-deferred", "--json", code=3 if first else 0)
        accounts = json.loads(outcome.text)["accounts"]
        by_status = {(account["customer_id"], late["stream"]) for account in accounts for late in account["overdue"]}
        assert all(found == by_status for found in (first, *others))
        return {stream for _, stream in by_status}

    queries = compile_dbt_test(), block("sql")
    google.clock.advance(timedelta(hours=6, minutes=50))
    assert overdue(*queries) == set()
    google.clock.advance(timedelta(minutes=10))
    assert overdue(*queries) == {REPORT}
    user.sync("--stream", "customer", "--now")
    assert overdue(*queries) == {REPORT}
    user.sync(days=1)
    assert overdue(*queries) == set()

    user.config["daily_operations_budget"] = 2
    user.sync(hours=3, code=3)
    assert overdue(*queries) == set()
    user.sync(hours=4, code=3)
    assert overdue(*queries) == {REPORT}

    now = google.clock.now()
    user.config |= {"daily_operations_budget": 0, "excluded_customer_ids": [str(clients[0].id)]}
    user.sync(days=365)
    google.clock.set(now)
    assert overdue(*queries) == {"customer", REPORT}
    user.sync(hours=1)
    assert overdue(*queries) == set()

    for column in ("due_at", "checked_at", "gaps"):
        user.query(f"alter table sync_status drop {column}")
    without_the_columns = compile_dbt_test()
    assert overdue(without_the_columns) == set()
    google.clock.advance(timedelta(hours=7))
    assert overdue(without_the_columns) == {"customer", REPORT}
