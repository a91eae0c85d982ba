"""Google's unlisted rules are kept, and Google has the last word on fields and versions."""

from datetime import timedelta

import pytest

from dev.harness import Connection, entities, facts
from dev.harness.agency import small_agency
from dev.sandbox import faults, seed_account, seed_agency, seed_bulk
from source_google_ads.catalog.resources import BUILT_IN
from source_google_ads.catalog.resources.resource import Kind

REPORT = "campaign_performance"


@pytest.fixture
def full(google):
    return seed_account(google.add_account(1112223333), days=70)


def refused(output):
    return [request for request in output.requests if request.status != 200]


def test_search_term_insights_are_monthly_with_one_query_for_each_month(google, full):
    stream = "customer_search_term_insight"
    connection = Connection(google, full, [stream], start_date="2026-07-20")
    output = connection.sync()
    asked = sorted(tuple(map(str, request.date_range)) for request in output.queries(stream))
    assert asked == [("2026-07-01", "2026-07-31"), ("2026-08-01", "2026-08-31"), ("2026-09-01", "2026-09-24")]
    august = google.rows(
        full, f"SELECT metrics.clicks FROM {stream} WHERE segments.date BETWEEN '2026-08-01' AND '2026-08-31'"
    )
    assert connection.warehouse.totals(stream, "metrics_clicks")[full.id, "2026-08-01"] == sum(
        int(row["metrics"]["clicks"]) for row in august
    )
    quiet = connection.sync(hours=1)
    assert (quiet.operations, quiet.records()) == (2, [])


@pytest.mark.parametrize("stream", ["call_view", "lead_form_submission_data"])
def test_performance_max_calls_and_leads_arrive_and_the_others_keep_their_ad_group(google, account, stream):
    pmax = account.create("campaign", advertising_channel_type="PERFORMANCE_MAX")
    for _ in range(5):
        account.add_log(stream, pmax)
    account.add_log(stream, account.first("ad_group_ad"))
    connection = Connection(google, account, [stream])
    rows = [(row["campaign_id"], row["ad_group_id"]) for row in connection.sync().records()]

    assert sorted(rows, key=str) == sorted(
        [(pmax.id, None)] * 5 + [(account.first("campaign").id, account.first("ad_group").id)], key=str
    )
    quiet = connection.sync(hours=1)
    assert (quiet.operations, quiet.records()) == (1, [])


def test_performance_max_clicks_arrive_and_the_others_keep_their_ids(google, full):
    rows = Connection(google, full, ["click_view"], start_date="2026-09-24").sync().records()
    released = google.rows(full, "SELECT campaign.id, ad_group.id FROM click_view WHERE segments.date = '2026-09-24'")
    names = ("clickView", "adGroup", "campaign")
    assert {"|".join([*(row[name]["resourceName"] for name in names), "2026-09-24"]) for row in released} <= {
        row["id"] for row in rows
    }
    assert full.first("asset_group").related("campaign").id in {
        row["campaign_id"] for row in rows if row["ad_group_id"] is None
    }


def test_a_lead_in_a_days_last_second_is_read(google, account):
    last_second = account.now().replace(hour=23, minute=59, second=59, microsecond=500_000) - timedelta(1)
    account.add_log("local_services_lead", at=last_second)
    assert (
        len(Connection(google, account, ["local_services_lead"], end_date=str(last_second.date())).sync().records())
        == 1
    )


@pytest.mark.parametrize("custom", [False, True])
def test_attribution_describes_an_action_that_only_a_campaigns_goal_counts(google, account, custom):
    action = account.first("conversion_action")
    account.edit(
        action, primary_for_goal=False, include_in_conversions_metric=False, click_through_lookback_window_days=60
    )
    account.count_by_goal(account.first("campaign"), action, custom=custom)
    (setting,) = {
        row["attribution_setting"] for row in Connection(google, account, ["ad_spend_daily"]).sync().records()
    }
    assert "60d_click" in setting


@pytest.mark.parametrize(
    ("stream", "field", "column", "code"),
    [
        (REPORT, "metrics.interactions", "metrics_interactions", "PROHIBITED_METRIC_IN_SELECT_OR_WHERE_CLAUSE"),
        (REPORT, "customer.currency_code", "customer_currency_code", "PROHIBITED_RESOURCE_TYPE_IN_SELECT_CLAUSE"),
        ("campaign", "campaign.payment_mode", "campaign_payment_mode", "UNRECOGNIZED_FIELD"),
        ("customer", "customer.has_partners_badge", "customer_has_partners_badge", "PROHIBITED_FIELD_IN_SELECT_CLAUSE"),
        ("change_event", "change_event.user_email", "change_event_user_email", "UNRECOGNIZED_FIELD"),
        ("ad_spend_daily", "metrics.conversions_value", "conversion_value", "UNRECOGNIZED_FIELD"),
    ],
)
@pytest.mark.parametrize("how", ["refused", "gone"])
def test_a_field_that_google_refuses_or_lacks_is_null_costs_nothing_and_comes_back(
    google, account, stream, field, column, code, how
):
    account.edit(account.first("campaign"), name="Edited")
    google.versions.refuse_field(
        field, code, "campaign" if stream == REPORT else None
    ) if how == "refused" else google.versions.drop_field(field)
    connection = Connection(google, account, [stream], reread_interval="1h")
    assert field in connection.check().warnings
    output = connection.sync()
    assert field in output.warnings and {row[column] for row in output.records()} == {None}
    assert sum(request.resource != "customer" or stream == "customer" for request in refused(output)) == (
        how == "refused"
    )
    output = connection.sync(hours=1)
    assert (
        field in output.warnings
        and not refused(output)
        and all(request.kind != "fields" for request in output.requests)
    )

    google.versions.restore_fields()
    connection.sync(days=7)
    assert field not in connection.sync(hours=1).warnings
    assert None not in connection.warehouse.column(stream, column).values()


def test_a_deselected_field_that_google_refuses_does_not_stop_its_stream(google, account):
    connection = Connection(google, account, [REPORT])
    del connection.discover()[REPORT]["json_schema"]["properties"]["metrics_ctr"]
    google.versions.refuse_field("metrics.ctr")
    connection.sync()
    assert connection.warehouse.totals(REPORT) == facts(account)


def test_a_field_that_one_account_refuses_is_still_read_in_the_others(google):
    manager, (troubled, other) = small_agency(google, active=2, days=2)
    fault = faults.ads_error("queryError", "UNRECOGNIZED_FIELD", "Unrecognized field in the query: 'metrics.clicks'.")
    google.inject(fault, when=lambda request: request.customer_id == troubled.id and "metrics.clicks" in request.query)
    output = Connection(google, manager, [REPORT], include_client_accounts=True, num_workers=1).sync()
    assert {(row["customer_id"], row["metrics_clicks"] is None) for row in output.records()} == {
        (troubled.id, True),
        (other.id, False),
    }


@pytest.mark.parametrize("how", ["refused", "gone"])
def test_a_stream_whose_id_needs_the_field_fails_alone_and_says_so(google, account, how):
    connection = Connection(google, account, [REPORT, "keyword_view"])
    connection.discover()
    google.versions.refuse_field("segments.device") if how == "refused" else google.versions.drop_field(
        "segments.device"
    )
    output = connection.sync(may_fail=True)
    assert output.errors[0]["stream_descriptor"]["name"] == REPORT
    assert "segments.device" in output.errors[0]["message"] and "id needs" in output.errors[0]["message"]
    assert output.records("keyword_view") and not output.records(REPORT)


def test_changing_the_version_keeps_state_and_ids_and_starts_no_backfill(google, full):
    connection = Connection(google, full, resources=["agency", "history"])
    connection.sync()
    connection.config["api_version"] = "V26"
    output = connection.sync(hours=1)
    assert {request.version for request in output.queries()} == {"v26"} and not output.warnings
    assert (
        not output.records() and max(request.days for request in output.queries() if "metrics" in request.query) == 31
    )


def test_a_users_field_that_a_sunset_takes_away_stops_no_built_in_stream(google, account):
    extra = [{"stream": REPORT, "fields": ["metrics.engagements"]}]
    queries = [{"name": "q", "query": "SELECT metrics.engagements FROM campaign"}]
    connection = Connection(google, account, [REPORT, "custom_q"], extra_fields=extra, custom_queries=queries)
    connection.sync()
    google.versions.invent("v27", without=["metrics.engagements"])
    for version in ("v25", "v26"):
        google.versions.sunset(version)
    for days in (1, 8):
        account.restate(account.facts(account.today() - timedelta(1))[0], cost_micros=days)
        output = connection.sync(days=days, may_fail=True)
        assert connection.warehouse.totals(REPORT) == facts(account) and "metrics.engagements" in str(output.errors)
    assert connection.check().connection_status["status"] == "SUCCEEDED"


@pytest.mark.parametrize("gone", [False, True])
def test_when_google_ends_the_version_every_command_goes_on_with_the_next(google, account, gone):
    connection = Connection(google, account)
    connection.sync()
    google.versions.invent("v27", without=["metrics.active_view_ctr", "campaign.payment_mode"])
    for version in ("v25", "v26"):
        google.versions.sunset(version, gone)
    account.restate(account.facts(account.today())[0], cost_micros=1)

    check, first, second = connection.check(), connection.sync(hours=1), connection.sync(hours=1)
    assert (
        check.connection_status["status"] == "SUCCEEDED"
        and "metrics_active_view_ctr" in connection.discover()[REPORT]["json_schema"]["properties"]
    )
    assert all("ended API v25, so v27 is used" in output.warnings for output in (check, first, second))
    assert connection.warehouse.totals(REPORT) == facts(account)
    assert not refused(second) and "metrics.active_view_ctr" in second.warnings
    assert (
        max(request.days for output in (first, second) for request in output.queries() if "metrics" in request.query)
        == 31
    )


@pytest.mark.parametrize(
    ("version", "said"), [("v27", "newer than this connector"), ("v24", "Write v25"), ("latest", "Write v25")]
)
def test_a_later_version_is_accepted_with_a_warning_and_an_earlier_one_is_not(google, account, version, said):
    google.versions.invent("v27")
    status = Connection(google, account, api_version=version).check().connection_status
    assert said in status["message"] and (status["status"] == "SUCCEEDED") == (version == "v27")


@pytest.mark.parametrize("over_campaigns", [None, 1])
def test_an_entity_read_that_times_out_is_split_by_campaign(google, full, over_campaigns):
    streams = ["ad_group", "ad_group_ad", "ad_group_criterion", "campaign_asset"]
    google.inject(faults.too_big(*streams, over_campaigns=over_campaigns))
    connection = Connection(google, full, streams)
    assert not connection.sync().warnings
    for stream in streams:
        assert connection.warehouse.column(stream, f"{stream}_status") == entities(full, stream, "status")


def test_check_tries_every_stream_with_the_query_that_a_sync_sends_and_names_each_that_fails(google, full):
    connection = Connection(google, full, resources=["%"], start_date="2026-09-23")

    def selects(output):
        return {request.query.partition(" WHERE ")[0].partition(" LIMIT ")[0] for request in output.queries()}

    check = connection.check()
    assert not refused(check) and len(selects(connection.sync()) - selects(check)) <= 3  # what only a result calls for
    failing = [name for name, each in BUILT_IN.items() if each.kind is Kind.LOG or each.same_in_every_account]
    google.inject(faults.ads_error("queryError", "BAD_VALUE"), when=lambda request: request.resource in failing)
    output = connection.check()
    assert output.connection_status["status"] == "SUCCEEDED"
    assert all(f"{name} could not be read" in output.warnings for name in failing)


def test_all_is_every_account_that_the_credentials_reach(google, account):
    manager = seed_agency(google, days=3)
    google.add_account(7000000001, status="CANCELED")
    connection = Connection(google, " All ", [REPORT], excluded_customer_ids=["5678901234"])
    assert "Accounts to read: 4" in connection.check().connection_status["message"]
    output = connection.sync()
    clients = [each for each in manager.tree() if not each.is_manager and each.id != 5678901234]
    assert connection.warehouse.totals(REPORT) == facts(account, *clients) and not output.warnings
    assert not connection.sync(minutes=1).records()

    joined = seed_account(google.add_account(7000000002), full=False)
    assert {row["customer_id"] for row in connection.sync(hours=1).records()} == {joined.id}


def test_a_closed_account_is_no_part_of_all_but_a_query_that_names_it_says_so(google, account):
    closed = google.add_account(7000000001, status="CANCELED")
    query = {"name": "closed", "query": "SELECT campaign.id FROM campaign", "customer_id": str(closed.id)}
    connection = Connection(google, "all", resources=[REPORT], custom_queries=[query])
    for output in (connection.sync(), connection.sync(hours=1)):
        assert output.statuses(REPORT).keys() == {account.id}
        assert output.statuses("custom_closed")[closed.id]["status"] == "refused"


@pytest.mark.parametrize(
    ("keywords", "is_slow", "budget", "is_split"),
    [(30, True, 15_000, True), (30, True, 12, False), (1, True, 15_000, False), (30, False, 15_000, False)],
)
def test_a_read_is_split_only_when_it_is_large_and_slow_and_the_budget_has_room(
    google, slow_page_seconds, keywords, is_slow, budget, is_split
):
    if is_slow:
        slow_page_seconds(0)
    account = seed_bulk(google.add_account(1112223333), keywords=keywords, days=31)
    connection = Connection(
        google, account, ["keyword_view"], start_date="2026-08-25", daily_operations_budget=budget * 2
    )
    connection.discover()
    google.page_size = 70
    for _ in range(5 if budget < 100 else 0):
        connection.config["report_interval"] = "0"
        connection.sync(minutes=1)
    account.drop(*account.facts(account.today() - timedelta(17)))
    output = connection.sync(hours=12)
    assert len(output.queries("keyword_view")) == (8 if is_split else 1)
    assert connection.warehouse.totals("keyword_view") == facts(account)
    assert not connection.sync(hours=1).records()
