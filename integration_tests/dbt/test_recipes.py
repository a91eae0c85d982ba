"""`make demo-dbt`, and each recipe's answer on the warehouse that it leaves."""

import io
import re
from collections import Counter, defaultdict
from contextlib import redirect_stdout
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from types import SimpleNamespace

import pytest

from dev.demo.__main__ import run
from dev.demo.agency import DOLLARS
from dev.host.values import duckdb_target
from dev.sandbox.places import GEO_TARGETS
from integration_tests.dbt.recipes import RECIPES
from integration_tests.dbt.september import units
from source_google_ads.catalog.resources import BUILT_IN

AUGUST = [date(2026, 8, day) for day in range(1, 32)]
IN_AUGUST = "segments.date BETWEEN '2026-08-01' AND '2026-08-31'"
ANSWERS = {}


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    (folder / "demo.duckdb").write_text("left by an earlier run")
    with redirect_stdout(io.StringIO()) as said:
        google = run(folder)
    return SimpleNamespace(google=google, folder=folder, said=said.getvalue())


def test_the_demo_corrects_reconciles_and_reports(demo):
    said = demo.said
    first, quiet, corrected, later = (int(rows.replace(",", "")) for rows in re.findall(r"([\d,]+) rows", said))
    assert quiet == 0 < corrected < first / 100 < later < first
    conversions, spend = (tuple(map(Decimal, pair)) for pair in re.findall(r"([\d.]+) -> ([\d.]+)", said))
    assert conversions[1] == conversions[0] + 1
    assert spend[1] < spend[0]
    assert len(re.findall(r"([\d,]+\.\d{6}) +\1 +0$", said, re.MULTILINE)) == 4
    assert said.count("at Google") == 2 and "Repaired" in said
    budgets = re.findall(r"2026-09-(\d\d) +Search \| Boots +(\d+)\.00", said)
    assert budgets == [("21", "60"), ("22", "60"), ("23", "90"), ("24", "90")]
    assert len(said.splitlines()) < 70
    assert re.search(r"Harbour Outfitters +[\d,]+\.\d\d ", said.partition("$ source-google-ads report")[2])
    assert "Search | Boots" in (demo.folder / "report.html").read_text()


@pytest.mark.parametrize("question", RECIPES)
def test_each_recipe_gives_googles_answer_from_only_the_streams_that_it_names(demo, host, question):
    target, recipe = duckdb_target(demo.folder / "demo.duckdb", "google_ads"), RECIPES[question]
    others = {name for (name,) in host.query(target, "show tables", keep_open=True)} & BUILT_IN.keys() - recipe.streams
    # Never committed, so the next recipe finds them full.
    emptied = "begin;" + "".join(f"delete from {name};" for name in others)

    answers = [host.query(target, emptied + sql, keep_open=True) for sql in recipe.queries]

    assert all(answers)
    (check,) = (check for words, check in ANSWERS.items() if words in question)
    check(demo.google, demo.google.account(2345678901), *answers)


def answer_to(words):
    return lambda check: ANSWERS.setdefault(words, check)


def facts(account, days=AUGUST, channel=None):
    return [fact for day in days for fact in account.facts(day) if channel in (None, fact.line.channel)]


def grouped(some, key):
    groups = defaultdict(list)
    for fact in some:
        groups[key(fact.line)].append(fact)
    return groups


def total(some, figure="cost_micros"):
    value = sum(getattr(fact.totals(), figure) for fact in some)
    return units(value) if figure == "cost_micros" else value


def spend_and_conversions_by(google, account, segment, key, where=""):
    """Ask Google for August by a segment, since the facts are not divided by it."""
    metrics = "metrics.cost_micros, metrics.conversions, metrics.all_conversions, metrics.impressions"
    query = f"SELECT segments.{segment}, {metrics} FROM campaign WHERE {IN_AUGUST}"
    spend, conversions = Counter(), Counter()
    for row in google.rows(account, query + where):
        value = row.get("segments", {}).get(key, 0)
        spend[value] += units(int(row["metrics"].get("costMicros", 0)))
        conversions[value] += row["metrics"].get("conversions", 0)
    return [(value, spend[value], conversions[value]) for value in sorted(spend)]


@answer_to("Answer clients' questions")
def _(google, account, clients):
    assert len(clients) == 4
    assert {key: spend for key, _, spend, _ in clients} == {
        key: total(facts(google.account(int(key)))) for key, *_ in clients
    }


@answer_to("change this month")
def _(google, account, changes):
    raised = ("campaign_budget", "Shared budget", False, "CHANGED", "amount", "60", "90")
    assert changes == [(date(2026, 9, 23), None, *raised)]


@answer_to("since we reported it")
def _(google, account, restated):
    days = [date(2026, 8, 7), date(2026, 8, 27)]
    for (day, name, old_spend, spend, old_conversions, conversions, old_value, value), expected, change in zip(
        restated, days, [(Decimal("86.23"), 0), (0, 1)], strict=True
    ):
        some = facts(account, [day], "SEARCH")
        assert (day, name, spend, conversions) == (expected, "Search | Boots", total(some), total(some, "conversions"))
        assert (spend - old_spend, conversions - old_conversions) == change
        assert old_value == value == total(some, "conversions_value")


@answer_to("still to come")
def _(google, account, ages):
    # Read on the 21st and the 24th, so the last three mature days were seen once each. None has changed since.
    assert ages == [(age, 1, 1, 1) for age in (28, 29, 30)]


@answer_to("on that day")
def _(google, account, campaigns, amounts):
    spent = total(facts(account, [date(2026, 9, 22)], "SEARCH"))
    assert ("Search | Boots", "ENABLED", 60, "TARGET_CPA", 18, spent) in campaigns
    assert [row[2] for row in campaigns] == [30, 30, 60, 60, 30]
    raised = datetime(2026, 9, 23, 17, tzinfo=UTC)
    assert [(amount, until) for amount, _, until in amounts] == [(60, raised), (90, None)]


@answer_to("this month's campaign budgets")
def _(google, account, budgets, august):
    days = [date(2026, 9, day) for day in range(1, 25)]
    shared = facts(account, days, "SEARCH") + facts(account, days, "SHOPPING")
    pace = total(fact for fact in shared if fact.day.day < 24) / (22 * 60 + 90)
    month = 22 * 60 + 8 * 90
    assert budgets[0] == ("Shared budget", month, total(shared), round(pace, 6), round(pace * month, 6))
    assert [row[1] for row in budgets[1:]] == [900] * 3
    assert sum(row[2] for row in budgets) == total(facts(account, days))
    spent = total(facts(account, channel="SEARCH") + facts(account, channel="SHOPPING"))
    assert august[0] == ("Shared budget", 31 * 60, spent, round(spent / (31 * 60), 6), 31)


@answer_to("one currency")
def _(google, account, clients):
    assert len(clients) == 4
    for key, currency, spend, dollars in clients:
        assert spend == total(facts(google.account(int(key))))
        assert dollars == pytest.approx(spend * Decimal(DOLLARS.get(currency, 1)), abs=Decimal("0.0001"))


@answer_to("landing pages")
def _(google, account, pages):
    names = {"Best sellers": "best sellers", "Sale": "autumn sale"}
    by_name = grouped(facts(account), lambda line: line.ad_group and names.get(line.ad_group.get("name")))
    assert set(pages) == {
        (f"https://shop.example/{'boots' if name else ''}", name, total(some), total(some, "conversions"))
        for name, some in by_name.items()
    }


@answer_to("waste money")
def _(google, account, terms, hidden):
    assert terms == [("how to clean boots", "boots", "BROAD", 42, 42), ("boots pharmacy", "boots", "BROAD", 28, 28)]
    for (name, clicks, share), channel in zip(hidden, ("SEARCH", "SHOPPING"), strict=True):
        some = facts(account, channel=channel)
        unlisted = total((fact for fact in some if not fact.line.search_term), "clicks")
        assert (name, clicks) == (f"{channel.title()} | Boots", unlisted)
        assert share == pytest.approx(unlisted / total(some, "clicks"))


@answer_to("impression share")
def _(google, account, campaigns):
    for (name, won, to_budget, to_rank), channel in zip(campaigns, ("SEARCH", "SHOPPING"), strict=True):
        shown, missed = (total(facts(account, channel=channel), key) for key in ("impressions", "missed_impressions"))
        assert name == f"{channel.title()} | Boots"
        assert (won, to_budget + to_rank) == pytest.approx(
            (shown / (shown + missed), missed / (shown + missed)), abs=1e-3
        )


@answer_to("which hours")
def _(google, account, hours):
    assert hours == spend_and_conversions_by(google, account, "hour", "hour")
    assert sum(spend for _, spend, _ in hours) == total(facts(account))


@answer_to("cities")
def _(google, account, cities):
    names = {f"geoTargetConstants/{id}": name for id, name, *_ in GEO_TARGETS}
    clicks, spend = Counter(), Counter()
    for row in google.rows(
        account,
        f"""SELECT segments.geo_target_city, metrics.clicks, metrics.cost_micros FROM geographic_view
        WHERE {IN_AUGUST} AND geographic_view.location_type = 'LOCATION_OF_PRESENCE'""",
    ):
        city = names[row["segments"]["geoTargetCity"]]
        clicks[city] += int(row["metrics"].get("clicks", 0))
        spend[city] += units(int(row["metrics"].get("costMicros", 0)))
    assert set(cities) == {(city, clicks[city], spend[city]) for city in clicks}
    assert "New York,New York,United States" in clicks


@answer_to("Which actions")
def _(google, account, actions):
    by_action = grouped(facts(account), lambda line: line.action.get("name"))
    assert actions == [
        (name, total(by_action[name], "conversions"), total(by_action[name], "all_conversions"))
        for name in ("Purchase", "Sign-up | Newsletter 1")
    ]


@answer_to("Performance Max")
def _(google, account, channels, assets):
    some = facts(account, channel="PERFORMANCE_MAX")
    where = " AND campaign.advertising_channel_type = 'PERFORMANCE_MAX'"
    assert channels == spend_and_conversions_by(google, account, "ad_network_type", "adNetworkType", where)
    assert (len(channels), sum(spend for _, spend, _ in channels)) == (4, total(some))
    figures = (total(some, "clicks"), total(some, "conversions"))
    assert [row[1:] for row in assets] == [
        ("DESCRIPTION", "Everything for the season.", *figures),
        ("HEADLINE", "Shop the range", *figures),
        ("MARKETING_IMAGE", "", *figures),
    ]


@answer_to("quality score")
def _(google, account, days):
    scores = [(6, "AVERAGE")] * 7 + [(5, "BELOW_AVERAGE")] * 15 + [(7, "AVERAGE")] * 9
    group = account.first("ad_group").id
    assert days == [(date(2026, 8, 25) + timedelta(number), group, *score) for number, score in enumerate(scores)]


@answer_to("leads")
def _(google, account, keywords):
    query = "SELECT click_view.gclid, click_view.keyword_info.text FROM click_view WHERE segments.date = '2026-09-{}'"
    clicks = [row["clickView"] for day in (17, 18, 19) for row in google.rows(account, query.format(day))]
    texts = {click["gclid"]: click["keywordInfo"]["text"] for click in clicks if click.get("keywordInfo")}
    expected = Counter(texts.get(lead.get("gclid")) for lead in account.all("lead_form_submission_data"))
    assert dict(keywords) == expected
    assert None in expected and len(expected) > 2
