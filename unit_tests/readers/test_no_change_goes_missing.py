"""Values that change with no trace of their own still reach the warehouse, and a lost column stays in older days."""

import json
from datetime import date, timedelta

import pytest

from dev.harness import Connection, facts
from dev.harness.crashes import cuts, fork
from dev.sandbox import faults, seed_account

NAMED, REPORT, WORTH = "custom_named", "campaign_performance", "metrics_conversions_value"
KEYWORDS, BID = "ad_group_criterion", "ad_group_criterion_effective_cpc_bid_micros"


@pytest.fixture
def old(google):
    """An account with one campaign, which has a row today, in the window, in the weekly read and before that."""
    account = google.add_account(1112223333)
    for age in (0, 20, 60, 100, 200):
        account.add_fact(account.today() - timedelta(age), cost_micros=7, conversions=1, conversions_value=5)
    return account


def named(google, account, fields="campaign.name", **settings):
    query = {"name": "named", "query": f"SELECT {fields}, metrics.cost_micros FROM campaign"}
    connection = Connection(google, account, [NAMED], custom_queries=[query], **settings)
    connection.sync()
    return connection


def values(connection, column, stream=NAMED):
    """List a column from the newest day to the oldest."""
    rows = sorted(connection.warehouse.rows(stream), key=lambda row: row["segments_date"], reverse=True)
    return [row.get(column) for row in rows]


def backfills(output):
    return sum(request.days > 160 for request in output.queries("campaign"))


def test_a_renamed_campaign_has_one_name_on_all_days_for_one_more_query(google, old):
    connection = named(google, old)
    for name, hours in (("Second", 1), ("Third", 24)):
        old.edit(old.first("campaign"), name=name)
        assert connection.sync(hours=hours).operations == 2
        assert values(connection, "campaign_name") == [name] * 5

    old.add_fact(old.today(), old.create("campaign"), cost_micros=1)
    old.restate(old.facts(old.today() - timedelta(21))[0], cost_micros=8)
    assert connection.sync(hours=1).operations == 1


@pytest.mark.parametrize("field", ["campaign_budget.id", "campaign_budget.name", "bidding_strategy.name"])
def test_older_days_follow_a_campaign_to_another_budget_or_strategy(google, old, field):
    connection, (kind, attribute) = named(google, old, field), field.split(".")
    for name, hours in (("First", 1), ("Second", 24)):
        other = old.create(kind, name=name)
        old.edit(old.first("campaign"), **{kind: other})
        assert connection.sync(hours=hours).operations == 2
        assert values(connection, f"{kind}_{attribute}") == [other.get(attribute)] * 5


@pytest.mark.parametrize("has_room", [True, False])
def test_a_renamed_conversion_action_has_one_name_and_never_counts_twice(google, old, has_room):
    query = "SELECT campaign.name, segments.conversion_action_name, metrics.conversions FROM campaign"
    settings = {"custom_queries": [{"name": "named", "query": query}], "state_limit_mb": 5 if has_room else 0.01}
    for age in () if has_room else range(145, 700):
        old.add_fact(old.today() - timedelta(age), conversions=age)
    connection = Connection(google, old, [NAMED], **settings)
    connection.sync()
    assert connection.sync(hours=1).operations == 1
    for kind in ("conversion_action", "campaign"):
        old.edit(old.first(kind), name="Renamed")
        output = connection.sync(hours=1)
        assert output.operations == 2 and ("count twice" in output.warnings) is not has_room
        assert connection.warehouse.totals(NAMED, "metrics_conversions") == facts(old, figure="conversions")
        assert (set(values(connection, "segments_conversion_action_name")) == {"Renamed"}) is has_room


def test_an_extra_field_follows_and_so_does_a_campaign_that_was_renamed_while_idle(google, old):
    idle = old.create("campaign", name="Before")
    old.add_fact(old.today() - timedelta(300), idle, cost_micros=1)
    connection = Connection(google, old, [REPORT], extra_fields=[{"stream": REPORT, "fields": ["campaign.name"]}])
    connection.sync()
    old.edit(idle, name="After")
    old.add_fact(old.today(), idle, cost_micros=1)
    connection.sync(hours=1)
    assert sorted(values(connection, "campaign_name", REPORT))[:2] == ["After"] * 2


def test_an_attribute_that_keeps_changing_is_followed_once_a_day_and_holds_no_other_back(google, old):
    connection, campaign = named(google, old, "campaign.name, campaign.optimization_score"), old.first("campaign")
    followed = []
    for number, wait in enumerate([{"hours": 1}] * 4 + [{"days": 1}] * 7 + [{"hours": 1}], 1):
        old.edit(campaign, optimization_score=number / 100, silently=True)
        followed.append(backfills(connection.sync(**wait)))
    assert followed == [1, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 0]

    connection.sync(days=1)
    assert values(connection, "campaign_optimization_score") == [0.12] * 5
    old.edit(campaign, name="Renamed")
    connection.sync(hours=1)
    assert values(connection, "campaign_name") == ["Renamed"] * 5


def test_older_days_follow_after_a_crash_or_a_fault(google, old):
    connection = named(google, old)
    old.edit(old.first("campaign"), name="Renamed")
    google.clock.advance(timedelta(hours=1))
    for prefix in cuts(connection.read().messages):
        retried = fork(connection)
        retried.deliver(prefix)
        retried.sync(minutes=1)
        assert values(retried, "campaign_name") == ["Renamed"] * 5

    google.inject(faults.bare(500), when=lambda request: request.resource == "campaign" and request.days > 160)
    assert connection.sync(may_fail=True).statuses(NAMED)[old.id]["status"] != "ok"
    google.clear_faults()
    connection.sync(minutes=1)
    assert values(connection, "campaign_name") == ["Renamed"] * 5


def test_without_room_to_remember_attributes_older_days_follow_weekly(google, old):
    for _ in range(150):
        old.add_fact(old.today(), old.create("campaign"), cost_micros=1)
    connection = named(google, old, state_limit_mb=0.01)
    old.edit(old.first("campaign"), name="Renamed")
    assert [backfills(connection.sync(**wait)) for wait in ({"hours": 1}, {"days": 7}, {"hours": 1})] == [0, 1, 0]
    assert not backfills(connection.sync(days=2))
    assert values(connection, "campaign_name")[-4:] == ["Renamed"] * 4


@pytest.mark.parametrize("loss", ["drop_field", "refuse_field"])
def test_only_the_windows_rows_lose_a_retired_column(google, old, loss):
    extra = {"stream": REPORT, "fields": ["campaign.name"]}
    connection = Connection(google, old, [REPORT], extra_fields=[extra])
    connection.sync()
    today = old.today()
    getattr(google.versions, loss)("metrics.conversions_value")
    old.restate(old.facts(today - timedelta(60))[0], conversions=2)
    connection.sync(days=7)
    assert values(connection, WORTH, REPORT) == [None, None, None, 5, 5]
    assert values(connection, "metrics_conversions", REPORT) == [1, 1, 2, 1, 1]

    old.edit(old.first("campaign"), name="Renamed")
    output = connection.sync(hours=1)
    assert output.operations == 1 and "resync" in output.warnings
    extra["fields"].append("metrics.engagements")
    connection.discover()
    assert "resync" in connection.sync(hours=1).warnings
    google.clock.advance(timedelta(days=7))
    connection.deliver(cuts(connection.read().messages)[0])
    connection.sync()
    assert values(connection, WORTH, REPORT) == [None, None, None, 5, 5]

    days = {"start_date": str(today - timedelta(150)), "end_date": str(today)}
    connection.config["resync"] = [{"name": "fill", **days}]
    connection.sync(hours=1)
    assert values(connection, WORTH, REPORT) == [None, None, None, None, 5]
    assert values(connection, "campaign_name", REPORT)[:4] == ["Renamed"] * 4

    google.versions.restore_fields()
    connection.sync(days=7)
    connection.sync(hours=1)
    assert values(connection, WORTH, REPORT) == [5] * 5
    assert values(connection, "campaign_name", REPORT) == ["Renamed"] * 5


def test_days_that_wait_to_follow_a_rename_keep_a_column_that_is_lost_meanwhile(google, old):
    connection = Connection(google, old, [REPORT], extra_fields=[{"stream": REPORT, "fields": ["campaign.name"]}])
    connection.sync()
    old.edit(old.first("campaign"), name="Renamed")
    google.inject(faults.bare(500), when=lambda request: request.resource == "campaign" and request.days > 160)
    connection.sync(hours=1, may_fail=True)
    google.clear_faults()
    google.versions.drop_field("metrics.conversions_value")
    connection.sync(hours=1)
    assert values(connection, WORTH, REPORT) == [None, None, 5, 5, 5]


def test_days_that_wait_for_a_new_figure_keep_a_column_that_is_lost_after_a_crash(google, old):
    connection = Connection(google, old, [REPORT])
    connection.sync()
    connection.config["extra_fields"] = [{"stream": REPORT, "fields": ["metrics.engagements"]}]
    connection.discover()
    prefixes = cuts(connection.read().messages)
    google.versions.drop_field("metrics.conversions_value")
    for prefix in prefixes:
        retried = fork(connection)
        retried.deliver(prefix)
        retried.sync(hours=1)
        assert values(retried, WORTH, REPORT)[2:] == [5] * 3


def test_a_column_that_is_taken_out_of_a_query_stays_in_older_days_that_are_not_restated(google, old):
    connection = named(google, old, "campaign.name, metrics.conversions, metrics.conversions_value")
    connection.config["custom_queries"][0]["query"] = "SELECT metrics.cost_micros FROM campaign"
    connection.discover()
    today = old.today()
    old.drop(*old.facts(today - timedelta(20)))
    assert "resync" in connection.sync(days=7).warnings  # two figures are gone, so a restatement could not be told
    assert values(connection, WORTH) == [None, 5, 5, 5]

    old.restate(old.facts(today - timedelta(100))[0], cost_micros=8)
    assert not connection.sync(days=7).warnings
    assert values(connection, WORTH) == [None, 5, None, 5]
    assert connection.warehouse.totals(NAMED) == facts(old)


def test_children_follow_their_parents_edit_at_the_next_poll(google, account):
    streams = ["campaign", "ad_group", "ad_group_history", "ad_group_ad", KEYWORDS, f"{KEYWORDS}_history"]
    campaign, group = account.first("campaign"), account.first("ad_group")
    own_bid = account.create(KEYWORDS, group, cpc_bid_micros=9, effective_cpc_bid_micros=9, silently=True)
    connection = Connection(google, account, streams)
    connection.sync()

    def edit(entity, **fields):
        google.clock.advance(timedelta(minutes=10))
        account.edit(entity, **fields)
        return google.clock.now().isoformat(), connection.sync(minutes=10)

    edited_at, output = edit(group, cpc_bid_micros=5)
    assert [(row[BID], row["changed_at"]) for row in output.records(KEYWORDS)] == [(5, edited_at)] * 2
    assert [row["valid_from"] for row in output.records(f"{KEYWORDS}_history")] == [edited_at] * 2
    assert connection.warehouse.column(KEYWORDS, BID)[own_bid.resource_name] == 9
    assert output.operations == 3 and all("WHERE" in request.query for request in output.queries())
    assert connection.sync(minutes=5).operations == 1

    for parent in (campaign, group):
        assert edit(parent, name="Renamed")[1].operations == 2
    assert connection.sync(minutes=5).operations == 1

    edited_at, output = edit(campaign, maximize_conversions={"target_cpa_micros": 3})
    (version,) = output.records("ad_group_history")
    assert (version["ad_group_effective_target_cpa_micros"], version["valid_from"]) == (3, edited_at)

    _, output = edit(campaign, status="PAUSED")
    for stream in ("ad_group", "ad_group_ad", KEYWORDS):
        assert set(connection.warehouse.column(stream, f"{stream}_primary_status").values()) == {"PAUSED"}
    assert not output.records(f"{KEYWORDS}_history")


def test_a_rename_costs_children_no_query_when_state_has_no_room_for_fingerprints(google, account):
    connection = Connection(google, account, ["ad_group", "ad_group_ad", KEYWORDS], state_limit_mb=0.01)
    connection.sync()
    assert connection.state_bytes > 10_000 / 5
    google.clock.advance(timedelta(minutes=10))
    account.edit(account.first("ad_group"), name="Renamed")
    assert [request.resource for request in connection.sync(minutes=10).queries()] == ["change_status", "ad_group"]


def test_children_that_could_not_be_read_follow_later(google, account):
    connection = Connection(google, account, ["ad_group", KEYWORDS])
    connection.sync()
    account.edit(account.first("ad_group"), cpc_bid_micros=5)
    google.inject(faults.bare(500), when=lambda request: request.resource == KEYWORDS)
    connection.sync(minutes=5, may_fail=True)
    google.clear_faults()
    account.edit(account.first("ad_group"), name="Renamed")
    connection.sync(hours=3)
    assert set(connection.warehouse.column(KEYWORDS, BID).values()) == {5}


def test_children_follow_an_edit_that_their_parents_stream_saw_before_the_feed_listed_it(google, account):
    connection, group = Connection(google, account, ["ad_group", KEYWORDS]), account.first("ad_group")
    connection.sync()
    google.clock.advance(timedelta(minutes=5))
    account.edit(group, cpc_bid_micros=5, delay=timedelta(minutes=3))
    days = {"start_date": "2026-09-01", "end_date": "2026-09-01"}
    connection.config["resync"] = [{"name": "whole", "streams": ["ad_group"], **days}]
    connection.sync(minutes=1)
    connection.sync(minutes=5)
    assert set(connection.warehouse.column(KEYWORDS, BID).values()) == {5}


def test_googles_new_rating_of_a_headline_is_no_version(google, account):
    connection = Connection(google, account, ["ad_group_ad", "ad_group_ad_history"])
    connection.sync()
    for text, label, versions in (("Boots", "GOOD", 1), ("Boots", "BEST", 0), ("Boots", None, 0), ("Shoes", "LOW", 1)):
        review = {"policy_summary_info": {"review_status": "REVIEWED"}} if label == "BEST" else {}
        headlines = [{"text": text, "asset_performance_label": label, **review}]
        account.edit(account.first("ad_group_ad"), ad={"responsive_search_ad": {"headlines": headlines}}, silently=True)
        output = connection.sync(days=7)
        assert len(output.records("ad_group_ad_history")) == versions
        (row,) = output.records("ad_group_ad")
        assert json.loads(row["ad_group_ad_ad_responsive_search_ad_headlines"])[0].get("assetPerformanceLabel") == label


def test_an_account_whose_keywords_have_only_quality_scores_is_dormant_and_check_says_the_size(google):
    account = seed_account(google.add_account(1112223333), days=1, full=False)
    google.clock.advance(timedelta(days=40))
    connection = Connection(google, account, ["customer_performance", "keyword_quality"], start_date="2026-10-01")
    assert connection.sync().records("keyword_quality")
    connection.sync(days=2)
    assert not connection.sync(hours=1).queries("keyword_view")
    assert "about 2 rows a day, and 72 in all" in connection.check().connection_status["message"]


def test_figures_that_google_never_measured_for_an_asset_are_null(google):
    account, stream = google.add_account(1112223333), "ad_group_ad_asset_view"
    search, app = (account.create("ad_group_ad", ad={"type": type}) for type in ("RESPONSIVE_SEARCH_AD", "APP_AD"))
    for ad in (search, app):
        account.create(stream, ad)
        for day in (date(2025, 6, 4), date(2025, 6, 5)):
            account.add_fact(day, ad, impressions=9, clicks=2)
    connection = Connection(google, account, [stream])
    figures = {
        (row["ad_group_ad_ad_id"], row["segments_date"]): [
            row[f"metrics_{name}"] for name in ("impressions", "clicks", "cost_micros", "conversions", "ctr")
        ]
        for row in connection.sync().records(stream)
    }
    assert figures.pop((search.id, "2025-06-04")) == [9, None, None, None, None]
    assert list(figures.values()) == [[9, 2, 0, 0, 2 / 9]] * 3
