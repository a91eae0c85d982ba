"""A user can paste a query, and learns at once what is wrong with it."""

import json
from datetime import timedelta

import pytest

from dev.harness import FIELDS_FILE, Connection, facts
from dev.sandbox import faults, seed_account, seed_agency

CASES_FILE = FIELDS_FILE and FIELDS_FILE.parents[1] / "cases" / "queries.json"
FILES = [CASES_FILE, CASES_FILE.with_name("pasted_queries.json")] if CASES_FILE else []
CASES = [case for path in FILES for case in json.loads(path.read_bytes())]


def connect(google, account, query=None, **entry):
    entry = {"name": "q", **({"query": query} if query else {}), **entry}
    return Connection(google, account, ["custom_q"], custom_queries=[entry], start_date="2026-09-15")


def refusal(connection):
    output = connection.check()
    assert output.connection_status["status"] == "FAILED"
    assert all(request.status == 200 for request in output.requests), "it was left to Google to refuse"
    return output.connection_status["message"]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["why"][:40])
def test_each_collected_query_gets_its_verdict(google, account, case):
    connection = connect(google, account, case["query"])
    if case["expect"] == "refuse":
        assert "Custom query 'q'" in refusal(connection)
    else:
        assert connection.check().connection_status["status"] == "SUCCEEDED"
        assert all(request.status == 200 for request in connection.sync().requests)


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ("SELECT\n  campaign.id,\nFROM campaign", ["line 2, column 14", "comma"]),
        ("SELECT campaign.id campaign.name FROM campaign", ["a comma or FROM"]),
        ("SELECT campaign.id FROM campaign WHERE campaign.name = \u201cA\u201d", ["straight quotes"]),
        ("SELECT campaign.id FROM campaign WHERE campaign.name = 'A", ["not closed"]),
        ("SELECT campaign.id FROM campaign WHERE campaign.name = Boots", ["quotes"]),
        ("SELECT campaign.id FROM campaign WHERE campaign.id = 1 OR campaign.id = 2", ["IN ("]),
        ("SELECT campaign.id FROM campaign WHERE (campaign.id = 1)", ["parentheses"]),
        ("SELECT campaign.id FROM campaign WHERE campaign.id IN ()", ["a value"]),
        ("SELECT campaign.id FROM campaign; SELECT label.id FROM label", ["the end of the query"]),
        ("SELECT SUM(metrics.clicks) FROM campaign", ["functions"]),
        (
            "SELECT metrics.clicks FROM campaign ORDER BY metrics.clicks LIMIT 5",
            ["LIMIT", "works: SELECT metrics.clicks FROM campaign"],
        ),
        ("SELECT metrics.clicks FROM campaign WHERE segments.date > '01/02/2026'", ["YYYY-MM-DD"]),
        ("SELECT campaign.id, segments.date FROM campaign", ["Add a metric"]),
        ("SELECT change_status.campaign FROM change_status", ["entity streams"]),
        ("SELECT campaign.start_date, metrics.video_views FROM campaign", ["start_date_time", "video_trueview_views"]),
        (
            "SELECT metric.clicks, metrics.cost, ctr FROM campaign",
            ["metrics.clicks?", "metrics.cost_micros?", "metrics.ctr?"],
        ),
        ("SELECT feed_item.id FROM feed_item", ["asset"]),
        ("SELECT campaign.id FROM campaigns", ["Did you mean campaign?"]),
        ("SELECT campaign.name, ad_group.name FROM campaign", ["FROM ad_group"]),
        ("SELECT ad_group_criterion.keyword.text, metrics.clicks FROM ad_group_criterion", ["FROM keyword_view"]),
        ("SELECT segments.conversion_action, metrics.cost_micros FROM campaign", ["conversion_action", "cost_micros"]),
        ("SELECT metrics.clicks FROM campaign WHERE segments.device = MOBILE", ["segments.device", "Add it to SELECT"]),
        ("SELECT metrics.clicks FROM geographic_view WHERE campaign.status = ENABLED", ["Add it to SELECT"]),
        ("SELECT campaign.id FROM campaign WHERE campaign.frequency_caps IS NULL", ["cannot be filtered"]),
        ("SELECT metrics.clicks FROM campaign WHERE metrics.ctr >= 0.1", ["cannot be filtered with >="]),
        ("SELECT campaign.id FROM campaign WHERE campaign.status = 'ENABLE'", ["Did you mean ENABLED?"]),
        ("SELECT campaign.id FROM campaign -- " + "x" * 100_000, ["100,000 bytes"]),
    ],
    ids=lambda value: value[:60] if isinstance(value, str) else "",
)
def test_a_refusal_says_what_to_do_instead(google, google_fields, account, query, said):
    message = refusal(connect(google, account, query))
    assert all(text in message for text in said), message


@pytest.mark.parametrize(
    ("entries", "said"),
    [
        ([{"name": "my report"}], "underscores"),
        ([{"name": 'x"; DROP TABLE y'}], "underscores"),
        ([{"name": "x" * 57}], "up to 56"),
        ([{"name": "spend"}, {"name": "Spend"}], "another query has this name"),
        ([{}], "name is missing"),
        ([{"name": "q", "resource": "campaign"}], "not both"),
        ([{"name": "q", "query": "", "resource": "campaign"}], "both resource and fields"),
        ([{"name": "q", "query": "", "resource": "campaign LIMIT 1", "fields": ["campaign.id"]}], "the end"),
        ([{"name": "q", "query": "", "resource": "campaign", "fields": ["label.id FROM label --"]}], "the end"),
        ([{"name": f"q{number}"} for number in range(501)], "over 500"),
    ],
)
def test_a_bad_entry_is_refused(google, account, entries, said):
    queries = [{"query": "SELECT campaign.id FROM campaign", **entry} for entry in entries]
    assert said in refusal(Connection(google, account, custom_queries=queries))


@pytest.mark.parametrize(
    "entry",
    [
        {
            "query": "select Campaign.Id,segments.date ,metrics.clicks,metrics.clicks\r\n"
            "from campaign where campaign.status='enabled';"
        },
        {
            "query": "/* a 'note' */ SELECT campaign.id, metrics.clicks FROM campaign "
            "WHERE campaign.status = enabled -- LIMIT"
        },
        {
            "resource": "Campaign",
            "fields": ["campaign.id", " metrics.clicks"],
            "filter": "campaign.status = ENABLED -- x",
        },
        {
            "resource": "campaign",
            "fields": "campaign.id, metrics.clicks",
            "filter": "WHERE campaign.status IN ('ENABLED')",
        },
    ],
)
def test_both_forms_give_the_same_rows_however_they_are_typed(google, account, entry):
    expected = connect(google, account, "SELECT campaign.id, metrics.clicks FROM campaign").sync().records()
    assert connect(google, account, **entry).sync().records() == expected
    assert len(expected) == 10


def test_a_string_stays_exactly_the_users_text(google, account):
    name = 'O\'Neil -- FROM \u00a0/* "x" */ LIMIT 1;'
    campaign = account.create("campaign", name=name)
    query = "SELECT campaign.name FROM campaign WHERE campaign.name = '" + name.replace("'", "\\'") + "'"
    (row,) = connect(google, account, query).sync().records()
    assert (row["id"], row["campaign_name"]) == (campaign.resource_name, name)


def test_hours_and_namesakes_have_ids_of_their_own(google):
    account = google.add_account(1112223333)
    for campaign in (account.create("campaign", name="Same"), account.create("campaign", name="Same")):
        for hour, cost in ((9, 3), (10, 4)):
            account.add_fact(account.today(), campaign, segments={"hour": hour}, cost_micros=cost)
    connection = connect(google, account, "SELECT campaign.name, segments.hour, metrics.cost_micros FROM campaign")

    assert f"{campaign.resource_name}|2026-09-24|10" in {row["id"] for row in connection.sync().records()}
    assert sum(connection.warehouse.totals("custom_q").values()) == 14


def test_one_term_under_two_keywords_is_two_rows_with_a_warning(google, account):
    query = "SELECT segments.keyword.ad_group_criterion, metrics.impressions FROM search_term_view"
    output = connect(google, account, query).sync()
    assert len([row for row in output.records() if row["segments_date"] == "2026-09-24"]) == 2
    assert "drops all spend that has no keyword" in output.warnings


@pytest.mark.parametrize(
    ("query", "warning"),
    [
        ("SELECT segments.click_type, metrics.clicks FROM campaign", "more than once"),
        ("SELECT segments.month, metrics.search_impression_share FROM campaign", "set period to month"),
        ("SELECT metrics.clicks FROM campaign WHERE metrics.clicks > 5", "each day alone"),
        ("SELECT metrics.clicks FROM campaign WHERE campaign.status = PAUSED", "all zero"),
    ],
)
def test_a_query_that_will_surprise_gets_a_warning(google, account, query, warning):
    connection = connect(google, account, query)
    assert warning in connection.check().warnings and warning in connection.sync().warnings


def test_without_metrics_it_is_a_re_read_whose_id_takes_in_what_splits_it(google):
    account = seed_account(google.add_account(1112223333))
    connection = connect(google, account, "SELECT campaign_budget.name, campaign.name FROM campaign_budget")
    output = connection.sync()

    assert "segments.date" not in output.queries("campaign_budget")[0].query
    assert {row["id"].split("|")[1] for row in output.records()} == {e.resource_name for e in account.all("campaign")}
    assert not connection.sync(days=1).records()


def test_columns_follow_the_select_and_long_names_never_collide(google, account):
    prefix = "ad_group.demand_gen_ad_group_settings.channel_controls.selected_channels."
    query = f"SELECT {prefix}youtube_in_stream, customer.id, {prefix}youtube_in_feed, ad_group.name FROM ad_group"
    columns = list(connect(google, account, query).discover()["custom_q"]["json_schema"]["properties"])

    assert columns[:2] + columns[4:] == [
        "id",
        "customer_id",
        "ad_group_name",
        "revision",
        "synced_at",
        "_ab_cdc_deleted_at",
    ]
    assert columns[2] != columns[3] and columns[2][:55] == columns[3][:55] == f"{prefix.replace('.', '_')[:54]}_"
    assert len(columns[2]) == 63


def test_as_written_adds_nothing_and_is_read_whole_at_every_sync(google, account):
    query = (
        "SELECT segments.month, metrics.cost_micros FROM campaign WHERE segments.date BETWEEN '2026-08-01' AND "
        "'2026-09-30' ORDER BY segments.month DESC LIMIT 5 PARAMETERS omit_unselected_resource_names=true"
    )
    connection = connect(google, account, query, as_written=True)
    stream = connection.discover()["custom_q"]
    assert stream["supported_sync_modes"] == ["full_refresh"]
    assert not stream.get("source_defined_primary_key") and not stream.get("default_cursor_field")

    for _ in range(2):
        output = connection.sync()
        assert output.queries("campaign")[0].query == query
        assert [list(row) for row in output.records()] == [["customer_id", "segments_month", "metrics_cost_micros"]] * 2
        assert sum(row["metrics_cost_micros"] for row in output.records()) == sum(facts(account).values())
    google.inject(faults.quota("DEVELOPER", 9000), when=lambda request: request.resource == "campaign")
    assert connection.sync(may_fail=True).failed


def test_a_query_may_read_an_account_of_its_own(google, account):
    manager = seed_agency(google, days=3)
    query = "SELECT metrics.clicks FROM customer"
    assert {
        row["customer_id"] for row in connect(google, manager, query, customer_id="111-222-3333").sync().records()
    } == {account.id}

    clients = connect(google, account, "SELECT customer_client.id FROM customer_client", customer_id=str(manager.id))
    assert len(clients.sync().records()) == 6
    assert (
        "manager"
        in connect(google, account, query, customer_id=str(manager.id)).sync(may_fail=True).errors[0]["message"]
    )


def test_a_synced_query_cannot_change_its_meaning(google, account):
    query = "SELECT campaign.id, segments.device, metrics.clicks FROM campaign "
    query += "WHERE campaign.status IN ('ENABLED', 'PAUSED')"
    connection = connect(google, account, query)
    connection.sync()
    (entry,) = connection.config["custom_queries"]

    entry["query"] = (
        "select campaign.id,\n segments.device, metrics.clicks from campaign "
        'where campaign.status in ("PAUSED", ENABLED) -- x'
    )
    assert not connection.sync(hours=1).records()
    for changed in (query.replace("device", "hour"), query.replace(", 'PAUSED'", "")):
        entry["query"] = changed
        output = connection.sync(hours=1, may_fail=True)
        assert output.errors[0]["failure_type"] == "config_error" and "Rename it" in output.errors[0]["message"]
        assert not output.queries()
    connection.state.clear()
    assert connection.sync().records()


def test_a_query_that_google_refused_may_be_corrected(google, account):
    connection = connect(google, account, "SELECT metrics.clicks FROM campaign")
    google.inject(
        faults.ads_error("queryError", "BAD_VALUE"), when=lambda request: request.resource == "campaign", times=1
    )
    assert connection.sync(may_fail=True).failed
    connection.config["custom_queries"][0]["query"] = "SELECT metrics.clicks FROM campaign WHERE campaign.id > 0"
    assert len(connection.sync().records()) == 10


def test_conversions_by_action_are_keyed_on_the_action(google):
    account = google.add_account(1112223333)
    keyword = account.first("ad_group_criterion")
    for _ in range(2):
        account.add_fact(account.today() - timedelta(1), keyword, account.create("conversion_action"), conversions=1)
    query = "SELECT segments.conversion_action, metrics.conversions FROM keyword_view"
    assert len(connect(google, account, query).sync().records()) == 2
    assert len(Connection(google, account, ["campaign_conversions"]).sync().records()) == 2


def test_a_query_of_constants_is_read_once_for_all_accounts(google, account):
    google.add_account(2223334444)
    output = connect(
        google, f"{account.id},2223334444", "SELECT geo_target_constant.name FROM geo_target_constant"
    ).sync()
    assert len(output.records()) == len(google.constants.all("geo_target_constant"))
