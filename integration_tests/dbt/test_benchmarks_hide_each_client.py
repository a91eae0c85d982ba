"""A benchmark is the other clients' together, and never one client's own figure."""

import random
from collections import defaultdict
from datetime import date
from typing import NamedTuple

import pytest

SPEND = "agency__ad_spend_daily"
MODELS = ["agency__benchmarks", "agency__vertical_benchmarks"]
RATIOS = {
    "cpm": ("spend", "impressions"),
    "conversion_rate": ("conversions", "clicks"),
    "ctr": ("clicks", "impressions"),
    "cpc": ("spend", "clicks"),
    "cpa": ("spend", "conversions"),
    "roas": ("conversion_value", "spend"),
}


class Spent(NamedTuple):
    client_key: str
    spend: int = 100
    impressions: int = 1000
    clicks: int = 50
    conversions: int | None = 5
    conversion_value: int | None = 300
    currency: str = "USD"
    platform: str = "meta"
    account_id: str = "1"
    stat_date: str = "2026-03-01"
    attribution_setting: str = "last_click"


def values(rows):
    return ", ".join(str(tuple(row)).replace("None", "null") for row in rows)


def ask(september, model, columns, rows, verticals=None, where="client_key = 'me'"):
    """Run a model's SQL on these rows alone. By default, all clients are in one vertical."""
    verticals = verticals or [(row.client_key, "retail") for row in rows]
    warehouse = september.warehouse
    spend = f"delete from {SPEND}; insert into {SPEND} ({', '.join(Spent._fields)}) values {values(rows)}"
    listed = f"delete from industries; insert into industries values {values(verticals)}"
    with warehouse.changed(SPEND, spend), warehouse.changed("industries", listed):
        return warehouse.query(f"select {columns} from ({september.built.nodes[model].sql}\n) as model where {where}")


ME, ELM, FIR, GUM = Spent("me", spend=900), Spent("elm"), Spent("fir", spend=200), Spent("gum", spend=150)
# The rows, and the CPA and number of the peers of `me`.
CASES = {
    "three peers": ([ME, ELM, FIR, GUM], (30, 3)),
    "one peer": ([ME, ELM], (None, 1)),
    "two peers": ([ME, ELM, FIR], (None, 2)),
    "one peer with three accounts": ([ME, *(ELM._replace(account_id=id) for id in "234")], (None, 1)),
    "one peer under three spellings": ([ME, ELM, Spent("Elm"), Spent(" elm ")], (None, 1)),
    "the client under another spelling": ([ME, Spent("ME"), ELM, FIR], (None, 2)),
    "only one peer has conversions": (
        [ME, ELM, FIR._replace(conversions=0), GUM._replace(conversions=None)],
        (None, 1),
    ),
    "one peer has nearly all the spend": ([ME, ELM, FIR, GUM._replace(spend=901)], (None, 3)),
    "one peer has three quarters of it": ([ME, ELM, FIR, GUM._replace(spend=900)], (80, 3)),
    "one peer has nearly all the conversions": ([ME, ELM, FIR, GUM._replace(conversions=31)], (None, 3)),
    "the client itself is the largest by far": ([ME._replace(spend=10**6, conversions=999), ELM, FIR, GUM], (30, 3)),
    "a peer in another currency": ([ME, ELM, FIR, GUM._replace(currency="EUR")], (None, 2)),
    "a peer on another platform": ([ME, ELM, FIR, GUM._replace(platform="bing")], (None, 2)),
}


@pytest.mark.parametrize("model", MODELS)
def test_a_benchmark_needs_three_clients_of_which_none_outweighs_the_rest(september, model):
    months = {date(2000 + number, 1, 1): case for number, case in enumerate(CASES)}
    rows = [row._replace(stat_date=str(month)) for month, case in months.items() for row in CASES[case][0]]
    found = ask(september, model, "stat_month, peer_cpa, cpa_peers", rows)
    assert {months[month]: tuple(rest) for month, *rest in found} == {case: CASES[case][1] for case in CASES}


def test_an_account_whose_key_is_changing_is_not_its_own_peer(september):
    keys = ("boots", "old name", "older name", "oldest name")
    rows = [Spent(key, platform="google_ads", account_id=str(september.boots.id)) for key in keys]
    assert ask(september, MODELS[0], "client_key, peer_cpa, cpa_peers", rows, where="true") == [("boots", None, 0)]


def test_a_messy_table_of_verticals_neither_repeats_nor_invents_a_peer(september):
    rows = [ME, ELM, FIR, GUM._replace(client_key="2345678901"), *map(Spent, ("torn", "blank", "a", "b", "c"))]
    verticals = [
        *[("me", "Retail"), ("me", "Retail"), ("ME ", " retail"), ("me", None), ("me", " "), (None, "retail")],
        *[("elm", "RETAIL"), ("elm", "retail"), ("fir", "retail"), ("234-567-8901", "retail"), ("gone", "retail")],
        *[("torn", "retail"), ("torn", "travel"), ("blank", "")],
    ]
    where = "client_key in ('me', 'torn', 'blank', 'a') order by client_key"
    assert ask(september, MODELS[1], "client_key, vertical, peer_cpa, cpa_peers", rows, verticals, where) == [
        ("a", None, None, 0),
        ("blank", None, None, 0),
        ("me", "retail", 30, 3),
        ("torn", None, None, 0),
    ]
    assert ask(september, "clients_have_one_vertical", "*", rows, verticals, "true") == [("torn", 2)]


def test_mixed_attribution_is_said_of_the_pool(september):
    rows = [ME, ELM, FIR._replace(attribution_setting="data_driven")]
    verticals = [("me", "retail"), ("elm", "retail"), ("fir", "travel")]
    assert [ask(september, model, "has_mixed_attribution", rows, verticals) for model in MODELS] == [
        [(True,)],
        [(False,)],
    ]


def summed(rows, figure):
    return sum(getattr(row, figure) or 0 for row in rows)


def expected_ratio(name, own, others):
    """Give the client's own ratio, its peers', and their number."""
    top, bottom = RATIOS[name]
    scale = 1000 if name == "cpm" else 1
    clients = defaultdict(list)
    for row in others:
        if "spend" not in (top, bottom) or row.currency == own[0].currency:
            clients[row.client_key].append(row)
    pairs = [(summed(rows, top), summed(rows, bottom)) for rows in clients.values()]
    peers = [pair for pair in pairs if all(pair)]
    benchmark = None
    if len(peers) >= 3 and all(max(figures) <= 0.75 * sum(figures) for figures in zip(*peers, strict=True)):
        benchmark = scale * sum(pair[0] for pair in peers) / sum(pair[1] for pair in peers)
    has_own = summed(own, bottom) and any(getattr(row, top) is not None for row in own)
    return [scale * summed(own, top) / summed(own, bottom) if has_own else None, benchmark, len(peers)]


@pytest.mark.parametrize("model", MODELS)
def test_every_ratio_of_a_random_agency(september, model):
    chance = random.Random(7)
    verticals = {f"client {number}": chance.choice(["retail", "travel"]) for number in range(12)}
    rows = [
        Spent(
            chance.choice(list(verticals)),
            *(chance.choice([0, 1, 2, 3, 4, 60]) * chance.randint(50, 99) for _ in range(3)),
            *(chance.choice([None, 0, 3, 5, 8]) for _ in range(2)),
            currency=chance.choice(["USD", "USD", "EUR"]),
            stat_date=chance.choice(["2026-03-01", "2026-03-31", "2026-04-01"]),
        )
        for _ in range(50)
    ]
    columns = ", ".join(f"{name}, peer_{name}, {name}_peers" for name in RATIOS)

    found = ask(september, model, f"client_key, stat_month, currency, {columns}", rows, verticals.items(), "true")

    assert len(found) == len({(row.client_key, row.stat_date[:7], row.currency) for row in rows})
    for client, month, currency, *figures in found:
        pool = [row for row in rows if row.stat_date[:7] == str(month)[:7]]
        if "vertical" in model:
            pool = [row for row in pool if verticals[row.client_key] == verticals[client]]
        own = [row for row in pool if (row.client_key, row.currency) == (client, currency)]
        others = [row for row in pool if row.client_key != client]
        expected = [figure for name in RATIOS for figure in expected_ratio(name, own, others)]
        assert [figure if figure is None else float(figure) for figure in figures] == pytest.approx(expected, abs=1e-6)
    assert {row[4] is None for row in found} == {True, False}


def test_one_peer_cannot_be_made_enough(empty_duckdb):
    error = empty_duckdb.dbt("parse", agency_benchmark_min_peers=1).error
    assert "agency_benchmark_min_peers must be a whole number, 2 or more" in error
