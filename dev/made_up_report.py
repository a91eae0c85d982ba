"""A report made without a warehouse, to try its outputs on."""

import random
from collections import defaultdict
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

from source_google_ads.commands.report.metrics import FIGURES, FIGURES_BEFORE
from source_google_ads.commands.report.result import Account, Column, DailyTotal, Days, Kind, Report, Total

NOVEMBER = Days(date(2026, 11, 1), date(2026, 11, 30))
FIRST_ID = 9_007_199_254_740_993  # more digits than a float holds
KEYS = [
    Column("campaign_id", "Campaign id", Kind.ID),
    Column("campaign_name", "Campaign", Kind.TEXT, placeholder="(no campaign)"),
    Column("currency", "Currency", Kind.TEXT),
]


def made_up_report(names, currencies=("EUR",), period=NOVEMBER, compare=None, converts=True, scale=1, **fields):
    """Report by campaign on an account in each currency, each with campaigns of these names and seeded traffic."""
    length = period.last - period.first + timedelta(1)
    before = Days(period.first - length, period.last - length)
    days = [period.first + timedelta(number) for number in range(length.days)]
    generator = random.Random(1)
    rows, totals, daily, movers = [], [], [], []
    for currency in currencies:
        now, earlier = defaultdict(list), defaultdict(list)
        for number in range(len(names)):
            for facts in (now, earlier):
                size = scale * generator.uniform(0.8, 1.2) / (number + 1)
                for day in days:
                    fact = _fact(generator, size * (0.7 if day.weekday() > 4 else 1), converts)
                    for key in (number, day, "all"):
                        facts[key].append(fact)
        pairs = [(number, figures_of(now[number]), figures_of(earlier[number])) for number in range(len(names))]
        pairs.sort(key=lambda pair: -pair[1]["cost"])
        rows += [_row(names, currency, pair, compare) for pair in pairs]
        pairs.sort(key=lambda pair: -abs(pair[1]["cost"] - pair[2]["cost"]))
        movers.append([_row(names, currency, pair, compare) for pair in pairs])
        totals.append(Total(currency, figures_of(now["all"]), figures_of(earlier["all"])))
        daily += [DailyTotal(currency, day, figures_of(now[day]), figures_of(earlier[day])) for day in days]

    columns = [*KEYS, *FIGURES]
    if compare:
        columns += FIGURES_BEFORE
    synced_at = datetime(2026, 12, 3, 6, 15, tzinfo=UTC)
    report = Report(
        by=("campaign",),
        columns=columns,
        accounts=[
            Account(1234567890 + number, f"Boots {currency}", currency, "Europe/Berlin", period, before, synced_at)
            for number, currency in enumerate(currencies)
        ],
        period=period,
        period_before=before,
        compare=compare,
        as_of=None,
        stood_on=synced_at.date(),
        repeat_options="",
        notes=[],
        rows=lambda: iter(rows),
        count_rows=lambda: len(rows),
        totals=lambda: totals,
        daily_totals=lambda: daily,
        movers=lambda most: [row for ranked in movers for row in ranked[:most]],
        changes=lambda most: None,
    )
    return replace(report, **fields)


def figures_of(facts):
    """Sum some (impressions, clicks, cost, conversions, value), and give all nine figures."""
    impressions, clicks, cost, conversions, value = (sum(fact[index] for fact in facts) for index in range(5))
    return {
        "impressions": impressions,
        "clicks": clicks,
        "cost": Decimal(cost),
        "conversions": float(conversions),
        "conversion_value": Decimal(value),
        "ctr": clicks / impressions if impressions else None,
        "cpc": float(cost) / clicks if clicks else None,
        "cpa": float(cost) / conversions if conversions else None,
        "roas": float(value / cost) if cost else None,
    }


def _fact(generator, size, converts):
    clicks = round(300 * size * generator.uniform(0.75, 1.25))
    conversions = round(clicks * generator.uniform(0.1, 0.25)) / 4 if converts else 0.0
    cost = Decimal(clicks * generator.randrange(110, 150) * 10_000).scaleb(-6)
    value = Decimal(round(conversions * generator.randrange(90, 150) * 10**6)).scaleb(-6)
    return clicks * generator.randrange(18, 26), clicks, cost, conversions, value


def _row(names, currency, pair, compare):
    number, now, earlier = pair
    row = (FIRST_ID + number, names[number], currency, *now.values())
    return (*row, *earlier.values()) if compare else row
