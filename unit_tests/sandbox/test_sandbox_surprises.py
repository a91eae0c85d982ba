"""Rows that Google drops, repeats or fills in ways that its field metadata does not tell."""

from collections import Counter
from datetime import date, timedelta

import pytest

from dev.sandbox import seed_account

WEEK = "segments.date BETWEEN '2026-09-07' AND '2026-09-13'"
MONDAY, SUNDAY = date(2026, 9, 7), date(2026, 9, 13)


def booked(account, figure, keep=lambda line: True):
    facts = (fact for n in range(7) for fact in account.facts(MONDAY + timedelta(n)))
    return sum(getattr(fact, figure) for fact in facts if keep(fact.line))


def campaign_of(account, channel):
    return next(c for c in account.all("campaign") if c.get("advertising_channel_type") == channel)


def test_insights_give_the_ranges_own_totals(google, account, total):
    kind = "customer_search_term_insight"
    assert total("clicks", kind) == booked(account, "clicks", lambda line: line.channel not in ("VIDEO", "DISPLAY"))
    rows = google.rows(account, f"SELECT {kind}.id, {kind}.category_label, metrics.clicks FROM {kind} WHERE {WEEK}")
    ids = {row["customerSearchTermInsight"]["categoryLabel"]: row["customerSearchTermInsight"]["id"] for row in rows}
    assert ids.keys() == {"boots", "sale", "best", ""} and ids[""] == "0"
    daily = total("clicks", kind, "segments.date", f"{WEEK} AND {kind}.id = {ids['best']}")
    assert daily == booked(account, "clicks", lambda line: line.search_term == "best boots")

    campaign, kind = campaign_of(account, "PERFORMANCE_MAX"), "campaign_search_term_insight"
    own = total("clicks", kind, where=f"{WEEK} AND {kind}.campaign_id = {campaign.id}")
    assert own == booked(account, "clicks", lambda line: line.campaign is campaign)


def test_products_are_listed_without_traffic_and_scoped_by_their_filter(google, account):
    def clicks(scope=""):
        query = f"SELECT shopping_product.item_id, metrics.clicks FROM shopping_product WHERE {WEEK} {scope}"
        return {r["shoppingProduct"]["itemId"]: int(r["metrics"]["clicks"]) for r in google.rows(account, query)}

    def sold(item, campaign=None):
        def keep(line):
            return line.segments.get("product_item_id") == item and campaign in (None, line.campaign)

        return booked(account, "clicks", keep)

    assert clicks() == {"sku|1": sold("sku|1"), "sku|2": sold("sku|2"), "sku|3": 0}
    campaign = campaign_of(account, "PERFORMANCE_MAX")
    assert clicks(f"AND shopping_product.campaign = '{campaign.resource_name}'") == {"sku|1": sold("sku|1", campaign)}


def test_expanded_urls_are_read_for_one_campaign(account, total):
    campaign = campaign_of(account, "PERFORMANCE_MAX")
    where = f"{WEEK} AND campaign.id = {campaign.id} AND campaign.advertising_channel_type = PERFORMANCE_MAX"
    found = total("clicks", "final_url_expansion_asset_view", "asset_group.id segments.date", where)
    assert found == booked(account, "clicks", lambda line: line.campaign is campaign)


def test_reach_is_not_additive_and_ends_at_92_days(google, account):
    def reach(days, metric="unique_users", fields=""):
        where = f"segments.date BETWEEN '{account.today() - timedelta(days - 1)}' AND '{account.today()}'"
        query = f"SELECT {fields} metrics.impressions, metrics.{metric} FROM campaign WHERE {where}"
        return [tuple(map(float, r["metrics"].values())) for r in google.rows(account, query) if len(r["metrics"]) > 1]

    assert len(reach(92)) == 2  # Video and Display
    assert reach(93) == reach(93, fields="segments.date,") == reach(93, "average_impression_frequency_per_user") == []
    assert reach(31, "unique_users_two_plus") and not reach(32, "unique_users_two_plus")
    daily = [users for _, users in reach(30, fields="segments.date,")]
    assert max(daily) < sum(users for _, users in reach(30)) < sum(daily)
    frequencies = {impressions: impressions / users for impressions, users in reach(30)}
    assert dict(reach(30, "average_impression_frequency_per_user")) == frequencies


@pytest.mark.parametrize(
    ("period", "value"), [("week", "2026-09-07"), ("month", "2026-09-01"), ("quarter", "2026-07-01"), ("year", 2026)]
)
def test_a_period_holds_only_the_days_that_the_filter_lets_through(google, account, period, value):
    (row,) = google.rows(account, f"SELECT segments.{period}, metrics.clicks FROM customer WHERE {WEEK}")
    assert (row["segments"][period], int(row["metrics"]["clicks"])) == (value, booked(account, "clicks"))


def test_a_periods_share_is_a_ratio_of_sums(google):
    account = google.add_account(2223334444)
    account.add_fact(MONDAY, impressions=900, missed_impressions=100)
    account.add_fact(SUNDAY, impressions=100, missed_impressions=2900)
    shares = ", ".join(f"metrics.search_{name}impression_share" for name in ("", "budget_lost_", "rank_lost_"))

    def read(period):
        query = f"SELECT segments.{period}, {shares} FROM campaign WHERE {WEEK} ORDER BY segments.{period}"
        return [tuple(row["metrics"].values()) for row in google.rows(account, query)]

    assert read("date") == [(0.9, 0.025, 0.075), (0.0999, 0.2417, 0.725)]
    assert read("month") == [(0.25, 0.1875, 0.5625)]


def test_geo_levels_drop_the_traffic_that_lacks_them(google, account, total):
    def cost(*levels):
        return total("cost_micros", "geographic_view", " ".join(f"segments.geo_target_{level}" for level in levels))

    assert booked(account, "cost_micros") == cost() > cost("region") > cost("city") > cost("metro") > 0
    assert cost("city", "region") == cost("city") and cost("postal_code") > cost("city", "postal_code") == 0
    rows = google.rows(account, "SELECT segments.geo_target_city, segments.geo_target_region FROM geographic_view")
    known = {constant.resource_name for constant in google.constants.all("geo_target_constant")}
    assert all(len(row["segments"]) == 2 and set(row["segments"].values()) <= known for row in rows)


@pytest.mark.parametrize("segment", ["hour", "ad_network_type"])
def test_hours_and_networks_sum_to_the_campaign(account, total, segment):
    for figure in ("impressions", "clicks", "cost_micros"):
        assert total(figure, "campaign", f"segments.{segment}") == booked(account, figure)


def test_performance_max_has_channels_since_june_2025(google, account):
    campaign = campaign_of(account, "PERFORMANCE_MAX")
    for day in (date(2025, 5, 31), date(2025, 6, 1)):
        account.add_fact(day, campaign, impressions=100)
    query = "SELECT segments.ad_network_type, metrics.impressions FROM campaign WHERE segments.year = 2025"
    found = {row["segments"]["adNetworkType"]: row["metrics"]["impressions"] for row in google.rows(account, query)}
    assert found == {"MIXED": "100"} | dict.fromkeys(("SEARCH", "CONTENT", "YOUTUBE", "DISCOVER"), "25")


def test_each_asset_of_an_ad_has_the_ads_whole_figures(account, total):
    search = booked(account, "cost_micros", lambda line: line.channel == "SEARCH")
    assert total("cost_micros", "ad_group_ad_asset_view", "segments.date") == 5 * search


@pytest.mark.parametrize("kind", ["group", "detail", "performance_max"])
def test_a_placement_can_be_absent_and_rows_can_share_a_name(google, account, kind):
    view = f"{kind}_placement_view"
    query = f"SELECT {view}.placement, segments.date, metrics.impressions FROM {view} WHERE segments.date DURING TODAY"
    rows = [next(iter(row.values())) for row in google.rows(account, query)]
    names = Counter(row["resourceName"] for row in rows)
    assert {("placement" in row, names[row["resourceName"]]) for row in rows} == {(True, 1), (False, 2)}


def test_attributes_are_todays_and_historical_scores_the_days_own(google):
    account = seed_account(google.add_account(2223334444), full=False)
    keyword = account.first("ad_group_criterion")
    account.edit(keyword, at=google.clock.now() - timedelta(days=1), quality_info={"quality_score": 3})

    def scores(period):
        rows = google.rows(
            account,
            f"SELECT segments.{period}, ad_group_criterion.quality_info.quality_score, "
            "metrics.historical_quality_score FROM keyword_view "
            f"WHERE segments.date BETWEEN '2026-09-22' AND '2026-09-24' "
            f"AND ad_group_criterion.criterion_id = {keyword.id} ORDER BY segments.{period}",
        )
        assert {row["adGroupCriterion"]["qualityInfo"]["qualityScore"] for row in rows} == {3}
        return [row["metrics"]["historicalQualityScore"] for row in rows]

    assert (scores("date"), scores("month")) == (["7", "3", "3"], ["3"])


def test_a_lead_in_a_days_last_second_is_past_23_59_59(google, account):
    time = "local_services_lead.creation_date_time"
    query = f"SELECT {time} FROM local_services_lead WHERE {time} >= '2026-09-20' AND {time}"
    assert google.rows(account, f"{query} <= '2026-09-20 23:59:59'") == []
    (row,) = google.rows(account, f"{query} < '2026-09-21'")
    assert row["localServicesLead"]["creationDateTime"] == "2026-09-20 23:59:59.621000"


@pytest.mark.parametrize("kind", ["call_view", "lead_form_submission_data", "click_view"])
def test_an_ad_group_field_drops_performance_max(google, account, kind):
    def campaigns(field):
        where = "WHERE segments.date DURING YESTERDAY" if kind == "click_view" else ""
        rows = google.rows(account, f"SELECT campaign.id, {field} FROM {kind} {where}")
        return Counter(int(row["campaign"]["id"]) for row in rows)

    campaign = campaign_of(account, "PERFORMANCE_MAX")
    whole = campaigns("campaign.name")
    assert whole[campaign.id] and (whole - campaigns("ad_group.id")) == {campaign.id: whole[campaign.id]}
    if kind != "click_view":
        account.add_log(kind, campaign)
        assert campaigns("campaign.name") - whole == {campaign.id: 1}


def test_leads_and_clicks_name_their_ad_group_in_a_field_of_their_own(google, account, total):
    rows = google.rows(account, "SELECT lead_form_submission_data.ad_group FROM lead_form_submission_data")
    groups = Counter(row["leadFormSubmissionData"].get("adGroup") for row in rows)
    assert groups == {account.first("ad_group").resource_name: 2, None: 1}

    query = "SELECT click_view.ad_group_ad, metrics.clicks FROM click_view WHERE segments.date DURING TODAY"
    found, expected = Counter(), Counter()
    for row in google.rows(account, query):
        found[row["clickView"].get("adGroupAd")] += int(row["metrics"]["clicks"])
    for fact in account.facts(account.today()):
        expected[fact.line.ad and fact.line.ad.resource_name] += fact.clicks
    assert found == expected


@pytest.mark.parametrize("custom", [False, True])
@pytest.mark.parametrize("full", [False, True])
def test_a_campaigns_goal_counts_an_action_that_its_flags_leave_out(google, custom, full):
    account = seed_account(google.add_account(2223334444), days=1, campaigns=2, full=full)
    action = account.create(
        "conversion_action", category="SIGNUP", primary_for_goal=False, include_in_conversions_metric=False
    )
    counting, other = account.all("campaign")
    account.add_fact(MONDAY, counting, action, conversions=3)
    account.add_fact(MONDAY, other, action, conversions=4)
    assert account.totals()[MONDAY].conversions == 0
    account.count_by_goal(counting, action, custom=custom)

    select = "segments.conversion_action, metrics.conversions, metrics.all_conversions"
    (row,) = google.rows(account, f"SELECT {select} FROM customer WHERE {WEEK}")
    assert row["metrics"] == {"conversions": 3, "allConversions": 7} and account.totals()[MONDAY].conversions == 3
    if custom:
        kind, field = "conversion_goal_campaign_config", "custom_conversion_goal.conversion_actions"
        (row,) = google.rows(account, f"SELECT {field} FROM {kind} WHERE campaign.id = {counting.id}")
        assert row["customConversionGoal"]["conversionActions"] == [action.resource_name]
    else:
        kind = "campaign_conversion_goal"
        where = f"{kind}.category = SIGNUP AND {kind}.biddable = true"
        (row,) = google.rows(account, f"SELECT {kind}.campaign FROM {kind} WHERE {where}")
        assert row["campaignConversionGoal"]["resourceName"].endswith(f"Goals/{counting.id}~SIGNUP~WEBSITE")
