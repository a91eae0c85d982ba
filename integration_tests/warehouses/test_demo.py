"""`make demo`."""

import re
import subprocess
import sys
from decimal import Decimal

import pytest

from dev.demo.reconcile import reconcile
from dev.demo.story import Story
from dev.host.client import ROOT


def test_the_demo_corrects_reconciles_and_draws(tmp_path):
    (tmp_path / "demo.duckdb").write_text("left by an earlier run")
    command = [sys.executable, "-m", "dev.demo", "--folder", tmp_path]
    demo = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)

    assert (demo.returncode, demo.stderr) == (0, "")
    first, quiet, corrected = (int(rows.replace(",", "")) for rows in re.findall(r"([\d,]+) rows", demo.stdout))
    assert quiet == 0 < corrected < 20 < first
    conversions, spend = (tuple(map(Decimal, pair)) for pair in re.findall(r"([\d.]+) -> ([\d.]+)", demo.stdout))
    assert conversions[1] == conversions[0] + 1
    assert spend[1] < spend[0]
    assert len(re.findall(r"([\d,]+\.\d{6}) +\1 +0$", demo.stdout, re.MULTILINE)) == 4
    assert demo.stdout.count("at Google") == 4 and "Repaired" in demo.stdout
    assert len(demo.stdout.splitlines()) < 60
    assert (tmp_path / "spend.png").read_bytes().startswith(b"\x89PNG")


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


def test_the_demo_fails_when_the_warehouse_differs(google, empty_duckdb):
    columns = "account_id text, stat_date date, spend decimal, conversions decimal"
    empty_duckdb.query(f"create schema google_ads; create table google_ads.agency__ad_spend_daily ({columns})")
    with pytest.raises(SystemExit, match="differs from the sandbox"):
        Story(google, empty_duckdb.host, empty_duckdb.target["path"]).check()
