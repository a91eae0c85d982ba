"""Whatever a report is by, and of whichever days and accounts, its rows are the sandbox's own totals."""

import json
import random
import shutil
from datetime import date, timedelta
from decimal import Decimal

import duckdb
import pytest
import time_machine

import source_google_ads
from dev.fixtures import NOW
from dev.harness import FIELDS_FILE
from dev.host.values import duckdb_target
from dev.sandbox import Sandbox, seed_account
from integration_tests.commands.answers import (
    STREAMS,
    ask,
    expected,
    figures_in,
    last_days,
    only,
    run_report,
    seed_clients,
)
from integration_tests.commands.user import User
from source_google_ads.commands.report.answer import answer
from source_google_ads.commands.report.answering import planned
from source_google_ads.commands.report.dimensions import DIMENSIONS
from source_google_ads.commands.report.question import ReportOptions

START = date(2026, 7, 1)
FORMER_ID = 2000000009


@pytest.fixture(scope="module")
def agency(tmp_path_factory):
    """Three clients, and a fourth that was synced until 2 days ago, has left, and is now excluded."""
    folder = tmp_path_factory.mktemp("agency")
    with Sandbox(fields=FIELDS_FILE, now=NOW - timedelta(2)) as google:
        manager, clients = seed_clients(google, days=80)
        former = google.add_account(FORMER_ID, manager=manager, name="Former", currency="GBP")
        seed_account(former, days=60, full=False)
        user = User(google, duckdb_target(folder / "ads.duckdb", "google_ads"), folder)
        user.configure(manager, *STREAMS, start_date=str(START))
        user.sync()
        google.unlink(manager, former)
        user.config["excluded_customer_ids"] = [str(FORMER_ID)]
        user.sync(days=2)
        user.clients = clients
        user.former = former
        yield user


@pytest.mark.parametrize("seed", range(18))
def test_a_random_report_equals_the_sandboxs_totals(agency, seed):
    dice = random.Random(seed)
    by = dice.sample(sorted(DIMENSIONS), dice.randint(1, 4))
    if "search_term" in by and "device" in by:
        by.remove("device")
    if seed % 3:
        accounts = [*agency.clients, agency.former]
        accounts = dice.sample(accounts, dice.randint(1, 3)) if seed % 2 else accounts
        length = dice.randint(1, 20)
        first = START + timedelta(dice.randint(20, 60))
        days = dict.fromkeys(accounts, (first, first + timedelta(length - 1)))
        options = ["--from", first, "--until", days[accounts[0]][1], *(only(*accounts) if seed % 2 else ())]
    else:
        length = dice.choice((7, 30))
        days = last_days(agency.clients, length)
        options = ["--period", f"last-{length}-days", *only(*agency.clients)]
    shift = timedelta(length)
    days_before = {account: (first - shift, last - shift) for account, (first, last) in days.items()}

    rows = ask(agency, "--by", *by, "--compare", "previous", *options)["rows"]
    assert figures_in(rows, by) == expected(days, by) != {}
    assert figures_in(rows, by, "_before") == expected(days_before, by, lambda account, day: day + shift)


def test_the_default_is_30_days_by_account_or_by_campaign_for_one(agency):
    result = ask(agency, *only(*agency.clients))
    assert figures_in(result["rows"], ["account"]) == expected(last_days(agency.clients, 30), ["account"])
    assert [row["account_name"] for row in result["rows"]] == ["Rösterei", "Harbour", "Harbour"]
    assert result["notes"] == [
        "Conversions from 2026-08-25 on may still grow, since Google counts each on the day of its click."
    ]

    rows = ask(agency, *only(agency.clients[0]))["rows"]
    assert {row["campaign_name"] for row in rows} == {"Search | Boots", "Performance Max | Boots", "Old"}
    assert [row["cost"] for row in rows] == sorted((row["cost"] for row in rows), reverse=True)


def test_rates_come_from_the_sums_and_are_null_for_a_divisor_of_zero(agency):
    rows = {row["campaign_name"]: row for row in ask(agency, *only(agency.clients[0]))["rows"]}
    search = rows["Search | Boots"]
    for rate, dividend, divisor in [
        ("ctr", "clicks", "impressions"),
        ("cpc", "cost", "clicks"),
        ("cpa", "cost", "conversions"),
        ("roas", "conversion_value", "cost"),
    ]:
        assert float(search[rate]) == pytest.approx(float(search[dividend]) / float(search[divisor]))
    assert [rows["Old"][rate] for rate in ("ctr", "cpc", "cpa", "roas")] == [0, None, None, 0]


def test_what_has_no_keyword_is_one_row_of_nulls(agency):
    rows = ask(agency, "--by", "keyword", *only(agency.clients[0]))["rows"]
    (remainder,) = [row for row in rows if row["keyword_id"] is None]
    assert {remainder[name] for name in ("keyword_name", "ad_group_id", "ad_group_name", "campaign_name")} == {None}
    twins = {row["ad_group_name"] for row in rows if (row["keyword_name"], row["match_type"]) == ("boots", "BROAD")}
    assert twins == {"Best sellers", "Twin"}


@pytest.mark.parametrize("by", ["day", "week", "month"])
def test_a_month_is_compared_with_all_of_the_month_before(agency, by):
    account = agency.clients[0]
    result = ask(agency, "--period", "this-month", "--compare", "previous", "--by", by, *only(account))

    def counted_on(account, day):
        if by == "month":
            return date(2026, 9, 1)
        return day.replace(month=9) if day.day <= 24 else None

    august = {account: (date(2026, 8, 1), date(2026, 8, 31))}
    assert figures_in(result["rows"], [by]) == expected({account: (date(2026, 9, 1), account.today())}, [by])
    assert figures_in(result["rows"], [by], "_before") == expected(august, [by], counted_on)
    notes = " ".join(result["notes"])
    assert "includes today" in notes and "whole month before" in notes
    assert ("cuts the" in notes) == (by != "day")


def test_a_former_client_counts_and_is_named_once_its_days_end(agency):
    assert FORMER_ID in [row["account_id"] for row in ask(agency, "--period", "last-month")["rows"]]
    note = ask(agency, "--period", "last-7-days")["notes"][0]
    assert note == "Former (2000000009) is no longer synced, so its figures from 2026-09-22 on are missing."
    warning = ask(agency, "--period", "last-7-days", *only(agency.former), code=3)["notes"][0]
    assert "Former (2000000009) were not synced in full for 2026-09-22 to 2026-09-23" in warning
    assert ask(agency, "--from", "2026-09-23")["notes"][0].startswith("The period"), "it has no rows then"


def test_days_before_the_start_are_named_and_never_shown_as_zero(agency):
    result = ask(agency, "--period", "2026-07", "--compare", "year", *only(agency.clients[0]), code=3)
    assert "2025-07-01 to 2025-07-31, in the period before" in result["notes"][0]
    assert "start_date to 2025-07-01" in result["notes"][0]
    assert {row["cost_before"] for row in result["rows"]} == {None}


@pytest.mark.parametrize("output", [(), ("--json",), ("--sql",), ("--out", "page.html"), ("--out", "rows.csv")])
def test_nothing_of_another_account_reaches_the_output(agency, output, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = ["--by", "keyword", "--from", "2026-06-01", "--compare", "previous", *only(agency.clients[2]), *output]
    text = run_report(agency, *options, code=3) + "".join(path.read_text() for path in tmp_path.iterdir())
    assert "Rösterei" in text
    for other in ("Harbour", "Former", "Agency", "2000000001", "2000000002", "2000000009", "9000000000", "USD", "GBP"):
        assert other not in text


def test_the_sql_is_a_view_with_the_same_rows_even_in_a_copy(agency, tmp_path):
    options = ["--by", "keyword,week", "--compare", "previous", "--period", "last-7-days", *only(*agency.clients)]
    sql = run_report(agency, *options, "--sql")
    assert "These dates are fixed" in sql
    with duckdb.connect(shutil.copy(agency.to, tmp_path / "copy.duckdb")) as copy:
        kept = copy.execute(f"create view kept as {sql}; select keyword_id, cost, cost_before from kept").fetchall()
    assert kept == [(row["keyword_id"], row["cost"], row["cost_before"]) for row in ask(agency, *options)["rows"]]
    assert "2999-12-31" in run_report(agency, "--from", "2026-09-23", "--sql"), "a view with no end grows"


def test_a_note_names_the_accounts_whose_last_month_is_another(agency):
    def notes_at(time):
        with time_machine.travel(time, tick=False):
            notes = source_google_ads.report(to=agency.to, period="last-month")["notes"]
        return [note for note in notes if "has not yet turned" in note]

    (note,) = notes_at("2026-09-01T00:30:00+00:00")
    assert "Harbour" in note and "Rösterei" not in note and "are for 2026-07 and the rest for 2026-08" in note
    assert notes_at("2026-09-01T15:00:00+00:00") == []


def test_python_gets_what_json_prints(agency):
    with time_machine.travel(NOW, tick=False):
        result = source_google_ads.report(to=agency.to, by=["account", "day"], first_day=date(2026, 9, 23))
        assert source_google_ads.report(to=agency.to, accounts=[])["status"] == "failed"
    printed = json.loads(run_report(agency, "--by", "account,day", "--from", "2026-09-23", "--json"))
    assert (type(result["rows"][0]["cost"]), type(result["rows"][0]["day"])) == (Decimal, date)
    assert json.loads(json.dumps(result, default=lambda it: float(it) if type(it) is Decimal else str(it))) == printed


def test_the_pages_totals_days_and_movers_agree_with_the_rows(agency):
    account = agency.clients[0]
    options = ReportOptions(period="last-7-days", accounts=[str(account.id)], compare="previous")
    with time_machine.travel(NOW, tick=False), planned({}, agency.to, None, options) as plan:
        report = answer(plan, is_for_file=True)
        rows = [dict(zip([column.name for column in report.columns], row, strict=True)) for row in report.rows()]
        (total,) = report.totals()
        days = report.daily_totals()
        assert report.count_rows() == len(rows) == 3
        (mover,) = report.movers(1)
        assert report.changes(10) is None
    assert total.figures["cost"] == sum(row["cost"] for row in rows) == sum(day.figures["cost"] for day in days)
    assert total.before["cost"] == sum(row["cost_before"] for row in rows) == sum(day.before["cost"] for day in days)
    assert [day.day for day in days] == [date(2026, 9, 17) + timedelta(number) for number in range(7)]
    assert mover == tuple(max(rows, key=lambda row: abs(row["cost"] - row["cost_before"])).values())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--account", "9000000000"], "is a manager"),
        (["--account", "123-456-7890"], "has nothing of account 1234567890"),
        (["--by", "search_term,device"], "no stream has both search_term and device"),
        (["--period", "2026-10"], "in the future"),
        (["--as-of", "2026-09-26"], "in the future"),
        (["--as-of", "2026-09-20"], 'Add "campaign_performance_history"'),
        (["--as-of", "2026-09-20", "--by", "keyword"], "--as-of cannot be by keyword"),
        (["--sql"], "cannot go with --json"),
    ],
)
def test_what_cannot_be_answered_is_refused_with_the_reason(agency, options, message):
    result = ask(agency, *options, code=1)
    assert message in result["error"]
    assert (result["status"], result["rows"]) == ("failed", [])
