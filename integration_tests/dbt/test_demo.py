"""The demo's own check. test_recipes.py runs the demo."""

from decimal import Decimal

import duckdb
import pytest

from dev.demo.reconcile import reconcile
from dev.demo.story import Story


def test_the_reconciliation_sees_differences_that_cancel_out(account):
    rows = [
        [str(account.id), day, Decimal(totals.cost_micros).scaleb(-6), Decimal(totals.conversions)]
        for day, totals in account.totals().items()
    ]
    assert reconcile([account], rows)[0].days_that_differ == 0

    rows[0][2] += Decimal("0.000001")
    rows[1][2] -= Decimal("0.000001")
    rows[2][3] += 1
    (line,) = reconcile([account], rows)
    assert (line.warehouse_spend, line.days_that_differ) == (line.sandbox_spend, 3)


def test_the_demo_fails_when_the_warehouse_differs(google, tmp_path):
    columns = "customer_id bigint, stat_date date, spend decimal, conversions decimal"
    with duckdb.connect(tmp_path / "demo.duckdb") as warehouse:
        warehouse.execute(f"create schema google_ads; create table google_ads.ad_spend_daily ({columns})")
    with pytest.raises(SystemExit, match="differs from the sandbox"):
        Story(google, tmp_path / "demo.duckdb", tmp_path).check()
