"""A report names what it lacks, with exit 3, and its advice works."""

import re
from datetime import date, timedelta

import pytest
import time_machine

from dev.sandbox import seed_account
from integration_tests.commands.answers import ask, expected, figures_in, last_days, only
from source_google_ads.commands.report.answer import answer
from source_google_ads.commands.report.answering import planned
from source_google_ads.commands.report.question import ReportOptions
from source_google_ads.config.values import Shard

REPORT = "campaign_performance"
WEEK = ("--period", "last-7-days")


@pytest.fixture
def user(on_duckdb):
    return on_duckdb


@pytest.fixture
def account(google):
    return seed_account(google.add_account(1112223333, name="Alpine"), days=12, campaigns=2, full=False, active=True)


def notes(user, *arguments, code=3):
    return "\n".join(ask(user, *arguments, code=code)["notes"])


def cost(user, *arguments, code=0):
    return sum(row["cost"] for row in ask(user, *arguments, code=code)["rows"])


def test_a_missing_stream_is_named_and_adding_it_works_even_from_a_later_start(user, account):
    user.configure(account, REPORT)
    user.sync()
    result = ask(user, *WEEK)
    assert [row["campaign_name"] for row in result["rows"]] == [str(row["campaign_id"]) for row in result["rows"]]
    assert 'Add "campaign"' in result["notes"][-1]
    assert ask(user, "--by", "account")["rows"][0]["account_name"] == "Alpine"

    by = ["keyword", "device", "channel"]
    advice = ask(user, "--by", ",".join(by), code=1)["error"].partition("to the list")[0]
    user.configure(account, REPORT, *re.findall('"(.+?)"', advice), start_positions=["keyword%=2026-09-20"])
    user.sync(minutes=10)
    late = notes(user, "--by", ",".join(by), *WEEK)
    assert "keywords of Alpine (1112223333) were not synced in full for 2026-09-17 to 2026-09-19" in late
    assert "synced at another time" in late
    assert cost(user, "--by", "keyword", *WEEK, code=3) == cost(user, *WEEK)
    rows = ask(user, "--by", ",".join(by), "--period", "last-4-days")["rows"]
    assert figures_in(rows, by) == expected(last_days([account], 4), by)


def test_days_that_only_the_keywords_have_leave_no_negative_remainder(user, account):
    user.configure(account, REPORT, "keyword_view", start_positions=[f"{REPORT}=2026-09-20"])
    user.sync()
    rows = ask(user, "--by", "keyword", *WEEK, code=3)["rows"]
    assert figures_in(rows, ["keyword"]) == expected(last_days([account], 4), ["keyword"])


def test_a_day_that_was_read_before_its_end_or_after_end_date_is_named(google, user, account):
    user.configure(account, REPORT, end_date="2026-09-21")
    user.sync()
    assert re.search("for 2026-09-22 to 2026-09-23.*end_date", notes(user, *WEEK))
    user.configure(account, REPORT)
    user.sync(hours=1)
    assert ask(user, "--period", "2026-01")["rows"] == [], "those days were read, and were empty"

    google.clock.advance(timedelta(1))
    assert "were not synced in full for 2026-09-24. Run sync" in notes(user, *WEEK)
    google.clock.advance(timedelta(2))
    assert "last synced on 2026-09-24" in notes(user, "--from", "2026-09-20", "--until", "2026-09-23", code=0)


def test_a_figure_that_google_refuses_does_not_pass_for_zero(google, user, account):
    google.versions.refuse_field("metrics.conversions_value")
    user.configure(account, REPORT, start_date="2026-09-17")
    user.sync()
    assert "did not give the conversion value of Alpine" in notes(user, *WEEK)


def test_a_hole_between_older_rows_and_the_start_is_named(user, account):
    user.configure(account, REPORT, start_date="2026-09-20")
    user.sync()
    columns = "customer_id, segments_date, campaign_id, metrics_cost_micros"
    user.query(f"insert into {REPORT} ({columns}) values (1112223333, '2026-09-17', 1, 5000000)")
    result = ask(user, *WEEK, code=3)
    assert "for 2026-09-18 to 2026-09-19." in result["notes"][0]
    assert [(row["currency"], row["cost"]) for row in result["rows"] if row["campaign_id"] == 1] == [("USD", 5)]


def test_an_account_that_is_behind_or_in_a_shard_that_never_ran_is_named(google, user, manager, clients):
    user.configure(manager, REPORT, shard="1/2")
    user.sync()
    assert "shard 2/2" in notes(user)
    user.configure(manager, REPORT, shard="2/2")
    user.sync()
    assert figures_in(ask(user)["rows"], ["account"]) == expected(last_days(clients, 30), ["account"])

    refused = next(client for client in clients if Shard(2, 2).holds(str(client.id)))
    google.unlink(manager, refused)
    user.sync("--now", code=3)
    assert f"({refused.id}) is behind" in notes(user)
    alone = notes(user, *only(refused))
    assert "is behind" in alone and str(manager.id) not in alone
    assert ask(user, *only(*(client for client in clients if client is not refused)))["status"] == "ok"


def test_airbytes_deletions_and_old_revisions_do_not_count(user, account):
    user.configure(account, REPORT, "customer")
    user.sync()
    whole = cost(user, *WEEK)
    copy = f"insert into {REPORT} select * replace ({{}}) from {REPORT} where segments_date = '2026-09-20'"
    user.query("drop table _google_ads_state; drop table sync_runs")
    user.query(copy.format("revision - 1 as revision"))
    user.query(copy.format("now() as _ab_cdc_deleted_at"))
    assert cost(user, *WEEK) == whole

    user.query("drop table sync_status")
    assert cost(user, *WEEK) == whole
    assert "Sync sync_status too" in notes(user), "nothing shows that its days without rows were read"


def test_a_leap_day_is_compared_with_nothing_and_still_counts(google, user, account):
    for day, units in ((date(2024, 2, 28), 1), (date(2024, 2, 29), 2), (date(2025, 2, 28), 4)):
        account.add_fact(day, cost_micros=units * 10**6)
    user.configure(account, REPORT, start_date="2024-02-01")
    user.sync()

    def compared(by):
        rows = ask(user, "--period", "2025-02", "--compare", "year", "--by", by)["rows"]
        return [(row[by], row["cost"], row["cost_before"]) for row in rows]

    assert compared("day") == [("2025-02-28", 4, 1), (None, 0, 2)]
    assert compared("month") == [("2025-02-01", 4, 3)]
    assert notes(user, "--period", "2025-02", "--by", "account", code=0) == "", "old conversions no longer grow"


def test_as_of_gives_the_figures_of_that_days_end_in_the_accounts_zone(google, user, account):
    user.configure(account, REPORT, f"{REPORT}_history", "campaign")
    user.sync()
    first = ask(user, *WEEK)
    assert first["as_of"] == "2026-09-24"

    restated, dropped = account.facts(date(2026, 9, 20))[:2]
    account.restate(restated, cost_micros=restated.cost_micros + 10**6)
    user.sync(hours=12)  # 23:00 in New York, and the 25th in UTC
    at_days_end = ask(user, *WEEK)["rows"]
    account.drop(*account.facts(date(2026, 9, 21)), dropped)
    user.sync(hours=2)
    user.sync(days=3)

    assert ask(user, *WEEK, "--as-of", "2026-09-24")["rows"] == at_days_end != first["rows"]
    assert ask(user, *first["repeat_options"].split())["rows"] == first["rows"]
    assert ask(user, *WEEK, "--as-of", "2026-09-28")["rows"] == ask(user, *WEEK)["rows"]
    assert "for 2026-09-24 were not on record" in notes(user, "--period", "this-month", "--as-of", "2026-09-24")
    assert "for 2026-09-25 to 2026-09-26 were not" in notes(user, *WEEK, "--as-of", "2026-09-27"), "no sync ran"
    before_it_began = ask(user, *WEEK, "--as-of", "2026-09-23", code=3)
    assert before_it_began["rows"] == [] and "2026-09-16 to 2026-09-22" in before_it_began["notes"][0]


def test_changes_are_the_periods_own_and_a_negative_keyword_says_so(google, user, account):
    user.configure(
        account, REPORT, "campaign", "campaign_history", "campaign_budget_history", "ad_group_criterion_history"
    )
    user.sync()
    google.clock.advance(timedelta(1))
    campaign = account.first("campaign")
    keyword = {"text": "free", "match_type": "EXACT"}
    account.create("ad_group_criterion", account.first("ad_group"), keyword=keyword, negative=True)
    account.remove(account.first("ad_group_criterion"), gone=True)
    account.edit(campaign, status="PAUSED", optimization_score=0.1)
    account.edit(account.all("campaign_budget")[-1], amount_micros=42_500_000)
    user.sync(minutes=10)
    google.clock.advance(timedelta(1))
    account.edit(campaign, status="ENABLED")
    user.sync(minutes=10)

    with time_machine.travel(google.clock.now()), planned({}, user.to, None, ReportOptions()) as plan:
        report = answer(plan, is_for_file=True)
        changes = report.changes(10)
        assert (len(report.changes(1).listed), report.changes(1).count) == (1, 4)
    search, performance_max = "Search | Boots", "Performance Max | Boots"
    assert {(it.campaign, it.subject, it.name, it.event, it.setting, it.old, it.new) for it in changes.listed} == {
        (search, "Negative keyword", "free (exact match)", "added", "", "", ""),
        (search, "Keyword", "boots (broad match)", "removed", "", "", ""),
        (search, "Campaign", search, "changed", "Status", "Enabled", "Paused"),
        (performance_max, "Budget", performance_max, "changed", "Amount", "30.00", "42.50"),
    }
    assert {change.day for change in changes.listed} == {date(2026, 9, 25)}
    assert changes.known_from == date(2026, 9, 24)
