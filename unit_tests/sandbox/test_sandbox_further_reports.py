"""The finer reports relate to the campaign's figures as they do at Google."""

from datetime import date, timedelta

import pytest

WEEK = "segments.date BETWEEN '2026-09-07' AND '2026-09-13'"
ACTION = "segments.conversion_action segments.conversion_action_name segments.conversion_action_category"
KEYWORD = "segments.keyword.ad_group_criterion segments.keyword.info.text segments.search_term_match_type"


@pytest.fixture
def channel(total):
    """A metric of the campaigns of one type."""

    def channel(type, metric="cost_micros"):
        return total(metric, "campaign", where=f"{WEEK} AND campaign.advertising_channel_type = {type}")

    return channel


def test_won_and_lost_shares_make_a_whole_at_each_position(google, account):
    def shares(position):
        names = (f"metrics.search_{kind}{position}impression_share" for kind in ("", "budget_lost_", "rank_lost_"))
        query = f"SELECT segments.month, {', '.join(names)} FROM campaign WHERE segments.month = '2026-08-01'"
        search, _shopping = google.rows(account, f"{query} ORDER BY campaign.id")
        return list(search["metrics"].values())

    anywhere, top, first = map(shares, ("", "top_", "absolute_top_"))
    assert [sum(parts) for parts in (anywhere, top, first)] == pytest.approx([1, 1, 1], abs=0.0002)
    assert anywhere[0] > top[0] > first[0] > 0.1
    query = "SELECT metrics.top_impression_percentage, metrics.absolute_top_impression_percentage FROM keyword_view"
    assert {tuple(row["metrics"].values()) for row in google.rows(account, query)} == {(0.8, 0.5)}


def test_seeded_quality_scores_change_over_time(google, account):
    names = "quality_score search_predicted_ctr creative_quality_score landing_page_quality_score"
    select = ", ".join(f"metrics.historical_{name}" for name in names.split())
    where = "segments.date IN ('2026-09-03', '2026-09-04', '2026-09-19')"
    rows = google.rows(account, f"SELECT segments.date, {select} FROM keyword_view WHERE {where}")
    assert {(row["segments"]["date"], *row["metrics"].values()) for row in rows} == {
        ("2026-09-03", "6", "AVERAGE", "ABOVE_AVERAGE", "AVERAGE"),
        ("2026-09-04", "5", "BELOW_AVERAGE", "ABOVE_AVERAGE", "AVERAGE"),
        ("2026-09-19", "7", "AVERAGE", "ABOVE_AVERAGE", "AVERAGE"),
    }


@pytest.mark.parametrize("resource", ["campaign", "ad_group", "keyword_view"])
def test_conversions_by_action_sum_to_the_whole_by_either_date(total, resource):
    for metric in ("conversions", "all_conversions", "all_conversions_value"):
        assert total(metric, resource, ACTION) == total(metric, resource)
        ever = "segments.year = 2026"
        assert total(f"{metric}_by_conversion_date", resource, ACTION, ever) == total(metric, resource, where=ever) > 0


def test_seeded_conversions_come_after_their_clicks_and_then_stay(google, account):
    select = "segments.date, metrics.all_conversions, metrics.all_conversions_by_conversion_date"
    query = f"SELECT {select} FROM customer WHERE segments.year = 2026 ORDER BY segments.date"
    rows = google.rows(account, query)
    assert sum(len(set(row["metrics"].values())) == 2 for row in rows) > len(rows) / 2
    google.clock.advance(timedelta(days=5))
    assert google.rows(account, query) == rows


def test_a_conversion_has_a_row_on_its_own_day_once_that_comes(google, account, post):
    campaign = account.create("campaign")
    account.add_fact(date(2026, 9, 5), campaign, clicks=1, conversions=2, conversion_lag=20)

    def query(days):
        select = "segments.date, metrics.conversions, metrics.conversions_by_conversion_date"
        return f"SELECT {select} FROM campaign WHERE campaign.id = {campaign.id} AND {days} ORDER BY segments.date"

    def read(days="segments.year = 2026"):
        return [(row["segments"]["date"], *row["metrics"].values()) for row in google.rows(account, query(days))]

    assert read() == [("2026-09-05", 2, 0)]
    google.clock.advance(timedelta(days=1))
    assert read() == [("2026-09-05", 2, 0), ("2026-09-25", 0, 2)]
    assert read("segments.date DURING TODAY") == [("2026-09-25", 0, 2)]
    summary = post(query("segments.date DURING TODAY"), searchSettings={"returnSummaryRow": True}).json()["summaryRow"]
    assert summary["metrics"] == {"conversions": 0, "conversionsByConversionDate": 2}


def test_search_terms_split_by_keyword_and_lose_those_without_one(google, account, total):
    account.add_fact(date(2026, 9, 8), account.first("ad_group_ad"), search_term="wellies", cost_micros=70)
    assert total("cost_micros", "search_term_view", KEYWORD) == total("cost_micros", "search_term_view") - 70
    select = ", ".join(["search_term_view.search_term", *KEYWORD.split()])
    rows = google.rows(account, f"SELECT {select} FROM search_term_view WHERE {WEEK}")
    found = {
        (row["segments"]["keyword"]["info"]["text"], row["segments"]["searchTermMatchType"])
        for row in rows
        if row["searchTermView"]["searchTerm"] == "boots near me"
    }
    assert found == {
        *(("boots", "BROAD"), ("boots", "NEAR_PHRASE")),
        *(("boots online", "PHRASE"), ("boots online", "NEAR_PHRASE")),
    }


def test_videos_sum_to_their_campaign_and_lose_viewers_at_each_quartile(google, account, total, channel):
    for metric in ("cost_micros", "video_trueview_views"):
        assert total(metric, "video", "campaign.id ad_group.id segments.date") == channel("VIDEO", metric) > 0
    rates = ", ".join(f"metrics.video_quartile_p{n}_rate" for n in (25, 50, 75, 100))
    (row,) = google.rows(account, f"SELECT {rates} FROM video WHERE {WEEK}")
    p25, p50, p75, p100 = row["metrics"].values()
    assert 1 > p25 > p50 > p75 > p100 > 0
    assert len(google.rows(account, f"SELECT segments.month, {rates} FROM campaign WHERE {WEEK}")) == 1


def test_each_linked_asset_has_its_parents_figures(total, channel):
    search, pmax = channel("SEARCH"), channel("PERFORMANCE_MAX")
    assert total("cost_micros", "asset_group_asset", "asset.id segments.date") == 3 * pmax
    assert total("cost_micros", "campaign_asset", "campaign.id asset.id segments.date") == 2 * search + pmax


def test_the_root_product_group_repeats_its_units(google, account, total):
    view, kind = "asset_group_product_group_view", "asset_group_listing_group_filter"
    pmax = f"{WEEK} AND campaign.advertising_channel_type = PERFORMANCE_MAX"
    products = total("cost_micros", "shopping_performance_view", "campaign.advertising_channel_type", pmax)
    assert 0 < products < total("cost_micros", "campaign", where=pmax)
    rows = google.rows(account, f"SELECT {kind}.type, metrics.cost_micros FROM {view} WHERE {WEEK}")
    found = sorted((row["assetGroupListingGroupFilter"]["type"], int(row["metrics"]["costMicros"])) for row in rows)
    assert found == [("SUBDIVISION", products), ("UNIT_INCLUDED", 0), ("UNIT_INCLUDED", products)]


def test_performance_max_placements_have_part_of_the_impressions(total, channel):
    placed = total("impressions", "performance_max_placement_view", "campaign.id segments.date")
    assert placed == pytest.approx(channel("PERFORMANCE_MAX", "impressions") / 2, abs=7)


def test_the_account_has_a_label_and_each_campaign_its_goals(google, account):
    (row,) = google.rows(account, "SELECT customer_label.customer, customer_label.label FROM customer_label")
    label = account.first("label")
    assert row["customerLabel"] == {
        "resourceName": f"customers/{account.id}/customerLabels/{label.id}",
        "customer": f"customers/{account.id}",
        "label": label.resource_name,
    }
    rows = google.rows(account, "SELECT campaign.id, campaign_conversion_goal.biddable FROM campaign_conversion_goal")
    # `biddable` has no presence, so false is left out.
    assert sorted(str(row["campaignConversionGoal"].get("biddable")) for row in rows) == ["None"] * 5 + ["True"] * 5
