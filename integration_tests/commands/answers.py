"""An agency to report on, and what a report of it should say, worked out straight from the sandbox's facts."""

import json
from collections import defaultdict
from datetime import date, timedelta
from decimal import Decimal

import pytest

from dev.sandbox import seed_account

SUMS = ("impressions", "clicks", "cost", "conversions", "conversion_value")
STREAMS = (
    *("customer", "campaign", "ad_group", "campaign_performance", "ad_group_performance"),
    *("keyword_view", "keyword_stats", "search_term_view", "search_term_keyword_view"),
)
# The columns that tell apart the rows of each dimension.
KEYS = {
    "account": ("account_id",),
    "campaign": ("account_id", "campaign_id"),
    "ad_group": ("account_id", "ad_group_id"),
    "keyword": ("account_id", "keyword_id", "ad_group_id"),
}
# At 15:00 UTC it is already tomorrow in Auckland.
_CLIENTS = (
    (2000000001, "Harbour", "America/New_York", "USD"),
    (2000000002, "Harbour", "Pacific/Auckland", "USD"),
    (2000000003, "Rösterei", "Europe/Berlin", "EUR"),
)


def seed_clients(google, days):
    """Add a manager whose clients have Performance Max, a removed campaign, and one keyword id in two ad groups."""
    manager = google.add_manager(9000000000, name="Agency")
    clients = []
    for id, name, zone, currency in _CLIENTS:
        account = google.add_account(id, manager=manager, name=name, time_zone=zone, currency=currency)
        clients.append(seed_account(account, days=days, campaigns=2, full=False, seed=id % 10, active=True))
        removed = account.create("campaign", name="Old", advertising_channel_type="DISPLAY", silently=True)
        for ago in range(3, days, 4):
            account.add_fact(account.today() - timedelta(ago), removed, impressions=9, cost_micros=1_000_001 * ago)
        account.remove(removed, silently=True)

        keyword = account.first("ad_group_criterion")
        group = account.create("ad_group", account.first("campaign"), name="Twin", silently=True)
        twin = account.create(
            "ad_group_criterion", group, criterion_id=keyword.get("criterion_id"), keyword=keyword.get("keyword")
        )
        for ago in range(1, days, 3):
            day = account.today() - timedelta(ago)
            account.add_fact(day, twin, device="TABLET", impressions=5, clicks=1, cost_micros=123_457, conversions=0.1)
    return manager, clients


def run_report(user, *arguments, code=0):
    """Run `report` and give what it printed. It must ask Google nothing."""
    outcome = user._run("report", arguments, code)
    assert outcome.requests == []
    return outcome.text


def ask(user, *arguments, code=0):
    """Run `report --json`, with money read exactly."""
    return json.loads(run_report(user, *arguments, "--json", code=code), parse_float=Decimal)


def only(*accounts):
    return ["--account", ",".join(str(account.id) for account in accounts)]


def last_days(accounts, count):
    return {account: (account.today() - timedelta(count), account.today() - timedelta(1)) for account in accounts}


def key_columns(by):
    return ["currency", *dict.fromkeys(column for name in by for column in KEYS.get(name, (name,)))]


def figures_in(rows, by, suffix=""):
    """Put a report's rows in the form of `expected`, leaving out those that have nothing in that period."""
    found = {tuple(row[column] for column in key_columns(by)): [row[name + suffix] for name in SUMS] for row in rows}
    assert len(found) == len(rows)
    return {key: [*sums[:3], *map(float, sums[3:])] for key, sums in found.items() if any(sums)}


def expected(days_by_account, by, counted_on=lambda account, day: day):
    """Sum the facts of each account's (first, last) days by the key columns."""
    totals = defaultdict(lambda: [0] * len(SUMS))
    for account, (first, last) in days_by_account.items():
        for ordinal in range(first.toordinal(), last.toordinal() + 1):
            for fact in account.facts(date.fromordinal(ordinal)):
                values = _dimensions_of(account, fact.line, counted_on(account, fact.day), by)
                served = fact.totals()
                cost = Decimal(served.cost_micros) / 10**6
                figures = (served.impressions, served.clicks, cost, served.conversions, served.conversions_value)
                key = tuple(values[column] for column in key_columns(by))
                totals[key] = [total + figure for total, figure in zip(totals[key], figures, strict=True)]
    return {
        key: [*sums[:3], *(pytest.approx(total, abs=1e-6) for total in sums[3:])]
        for key, sums in totals.items()
        if any(sums)
    }


def _dimensions_of(account, line, day, by):
    has_ad_group = line.ad_group and ("ad_group" in by or line.keyword)
    has_search_term = line.ad_group and (line.keyword or "keyword" not in by)
    return {
        "currency": account.customer.get("currency_code"),
        "account_id": account.id,
        "campaign_id": line.campaign.get("id"),
        "channel": line.channel,
        "ad_group_id": line.ad_group.get("id") if has_ad_group else None,
        "keyword_id": line.keyword and line.keyword.get("criterion_id"),
        "search_term": line.search_term if has_search_term else None,
        "device": line.segments["device"],
        "day": day and str(day),
        "week": day and str(day - timedelta(day.weekday())),
        "month": day and str(day.replace(day=1)),
    }
