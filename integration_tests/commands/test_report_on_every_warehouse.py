"""A report says the same on PostgreSQL, BigQuery and Snowflake, from a read-only login and the period's partitions."""

import re
import secrets
from datetime import date, timedelta

import pytest

from dev.host.values import address_of
from dev.sandbox import seed_account
from integration_tests.commands.answers import ask, expected, figures_in, last_days, run_report

STREAMS = ("campaign", "campaign_history", "campaign_performance", "campaign_performance_history")


@pytest.fixture
def clients(google, manager):
    zones = {2000000001: "America/New_York", 2000000002: "Pacific/Auckland"}
    accounts = [google.add_account(id, manager=manager, name="O'Neil \\", time_zone=zone) for id, zone in zones.items()]
    return [seed_account(account, days=8, campaigns=2, full=False) for account in accounts]


@pytest.mark.parametrize("warehouse", ["postgres", "bigquery", "snowflake"])
def test_each_dialect_gives_the_sandboxs_totals(request, google, manager, clients, warehouse, tmp_path):
    user = request.getfixturevalue(f"on_{warehouse}")
    # More digits than a double has, except for Snowflake's stand-in, whose `sum` always goes by way of one.
    micros = 9_007_199_254_741 if warehouse == "snowflake" else 9_007_199_254_740_993
    clients[0].add_fact(date(2025, 9, 22), cost_micros=micros, conversions=0.3)
    # Within the hour that a first read of the change feed covers, and yesterday in Auckland.
    google.clock.advance(timedelta(hours=21, minutes=10))
    clients[1].create("campaign", name="Autumn", at=google.clock.now() - timedelta(minutes=20))
    user.configure(manager, *STREAMS, "keyword_view", "search_term_keyword_view", start_date="2025-09-01")
    user.sync()
    days = last_days(clients, 3)

    by = ["keyword", "search_term", "channel", "week"]
    rows = ask(user, "--by", ",".join(by), "--period", "last-3-days", "--compare", "previous")["rows"]
    shift = timedelta(3)
    days_before = {account: (first - shift, last - shift) for account, (first, last) in days.items()}
    assert figures_in(rows, by) == expected(days, by)
    assert figures_in(rows, by, "_before") == expected(days_before, by, lambda account, day: day + shift)
    assert {row["account_name"] for row in rows} == {"O'Neil \\"}

    by = ["account", "day", "month"]
    page = tmp_path / "page.html"
    options = ["--by", ",".join(by), "--period", "last-3-days", "--compare", "year", "--as-of", "2026-09-25T12:10:00Z"]
    rows = ask(user, *options, "--out", page)["rows"]
    year_before = {account: [day.replace(year=2025) for day in span] for account, span in days.items()}
    assert figures_in(rows, by) == expected(days, by)
    assert figures_in(rows, by, "_before") == expected(year_before, by, lambda account, day: day.replace(year=2026))
    assert "Autumn" in page.read_text()

    if warehouse == "bigquery":
        jobs = request.getfixturevalue("proxy").jobs
        jobs.clear()
        ask(user, "--by", "keyword", "--period", "last-3-days")
        scans = [scan for job in jobs for scan in re.findall(r"_(?:performance|view)`\s+(.*)", job.sql)]
        period = "where segments_date between date '2026-09-22' and date '2026-09-25'"
        assert len(scans) > 3 and all(scan.startswith(period) for scan in scans)
    if warehouse == "postgres":
        reader = f"reader_{secrets.token_hex(4)}"
        schema = user.target["schema"]
        user.query(
            f"create role {reader} login password 'made-up'; grant usage on schema {schema} to {reader}; "
            f"grant select on campaign, campaign_performance, sync_status to {reader}"
        )
        sql = run_report(user, "--by", "campaign", "--period", "last-3-days", "--sql")
        user.query(f"create view kept as {sql}")
        user.to = address_of(user.target | {"user": reader, "password": "made-up"})
        rows = ask(user, "--by", "campaign", "--from", "2026-09-01", "--until", "2026-09-22")["rows"]
        september = dict.fromkeys(clients, (date(2026, 9, 1), date(2026, 9, 22)))
        assert figures_in(rows, ["campaign"]) == expected(september, ["campaign"])
        costs = sorted(sums[2] for sums in expected(days, ["campaign"]).values())
        assert sorted(user.values("select cost from kept")) == costs
