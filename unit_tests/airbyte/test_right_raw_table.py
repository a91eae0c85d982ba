"""Upserted on `id`, less its deletions, a table equals Google Ads: through bare replies, filters and config changes."""

from datetime import timedelta

import pytest

from dev.harness import DELETED_AT, Connection, entities, facts
from dev.harness.agency import small_agency
from dev.sandbox import faults, seed_account, seed_bulk

REPORT = "campaign_performance"


@pytest.fixture
def account(google):
    return seed_account(google.add_account(1112223333), days=400, campaigns=2, full=False)


def ago(account, days):
    return account.facts(account.today() - timedelta(days))


def custom(google, account, query, **settings):
    connection = Connection(google, account, ["custom_q"], custom_queries=[{"name": "q", "query": query}], **settings)
    connection.sync()
    return connection


@pytest.mark.parametrize("times", [1, None])
@pytest.mark.parametrize("when", ["backfill", "weekly read"])
def test_a_bare_reply_is_retried_and_neither_deletes_nor_settles(google, account, when, times):
    connection = Connection(google, account, ["campaign", REPORT])
    if when == "weekly read":
        connection.sync()
    google.inject(
        faults.empty(), when=lambda request: request.days > 31 and request.resource == "campaign", times=times
    )
    google.inject(
        faults.empty(),
        when=lambda request: "campaign.labels" in request.query and request.kind == "search",
        times=times,
    )
    output = connection.sync(days=7, may_fail=times is None)

    assert not any(row[DELETED_AT] or row.get("campaign_status") == "REMOVED" for row in output.records())
    google.clear_faults()
    assert bool(connection.sync(minutes=1).queries()) == (times is None)
    assert connection.warehouse.totals(REPORT) == facts(account)
    assert connection.warehouse.column("campaign", "campaign_status") == entities(account, "campaign", "status")


def test_a_renamed_conversion_action_is_not_counted_twice_in_a_filtered_report(google, account):
    query = "SELECT campaign.id, segments.conversion_action_name, metrics.conversions FROM campaign"
    connection = custom(google, account, f"{query} WHERE campaign.status != 'REMOVED'", start_date="2026-09-01")
    account.edit(account.first("conversion_action"), name="Renamed")
    connection.sync(hours=1)
    expected = facts(account, figure="conversions", first=account.today().replace(day=1))
    assert connection.warehouse.totals("custom_q", "metrics_conversions") == expected


@pytest.mark.parametrize("has_store", [False, True])
def test_a_filtered_report_keeps_restating_what_stopped_matching_and_deletes_what_google_drops(
    google, account, tmp_path, has_store
):
    query = (
        "SELECT campaign.id, metrics.cost_micros, metrics.conversions FROM campaign WHERE campaign.status = 'ENABLED'"
    )
    connection = custom(google, account, query, ledger_store=str(tmp_path) * has_store)
    account.drop(*ago(account, 3))
    assert connection.sync(hours=1).operations == 2 and connection.sync(hours=1).operations == 1
    assert connection.warehouse.totals("custom_q") == facts(account)

    paused = account.first("campaign")
    account.edit(paused, status="PAUSED")
    assert not connection.sync(hours=1).records()
    for days in (10, 100):
        account.restate(next(fact for fact in ago(account, days) if fact.line.campaign is paused), conversions=77)
        account.drop(*(fact for fact in ago(account, days + 1) if fact.line.campaign is paused))
    assert connection.sync(days=7).operations <= 3
    assert connection.warehouse.totals("custom_q") == facts(account)
    assert connection.warehouse.totals("custom_q", "metrics_conversions", by_revision=True) == facts(
        account, figure="conversions"
    )

    account.add_fact(account.today(), paused, cost_micros=5)
    assert not connection.sync(hours=1).records(), "a row enters only when it matches"
    connection.config["omitted_as_null"] = True
    resent = [row for row in connection.sync(hours=1).records() if not row[DELETED_AT]]
    assert len(resent) == len(connection.warehouse.rows("custom_q"))


def test_a_filtered_report_keeps_the_keys_of_days_that_a_failed_read_still_owes(google):
    account = seed_bulk(google.add_account(1112223333), keywords=150, days=55)
    connection = custom(
        google,
        account,
        "SELECT metrics.cost_micros FROM keyword_view WHERE campaign.status = ENABLED",
        state_limit_mb=0.01,
    )
    account.drop(ago(account, 50)[0])
    google.inject(faults.bare(503), when=lambda request: request.resource == "keyword_view")
    connection.sync(days=120, may_fail=True)
    google.clear_faults()
    connection.sync(hours=1)
    assert connection.warehouse.totals("custom_q") == facts(account)


def test_a_filter_on_an_id_needs_no_second_query(google, account):
    connection = custom(
        google, account, f"SELECT metrics.clicks FROM campaign WHERE campaign.id = {account.first('campaign').id}"
    )
    account.drop(*ago(account, 3))
    output = connection.sync(hours=1)
    assert (output.operations, [bool(row[DELETED_AT]) for row in output.records()]) == (1, [True])


@pytest.mark.parametrize("has_store", [False, True])
@pytest.mark.parametrize("change", ["a column is selected again", "omitted_as_null"])
def test_history_is_sent_again_when_the_columns_change(google, account, tmp_path, change, has_store):
    account.add_log("call_view", at=google.clock.now() - timedelta(50))
    streams = ["campaign", "customer", "call_view", REPORT]
    connection = Connection(google, account, streams, ledger_store=str(tmp_path) * has_store)
    everything = {row["id"] for row in connection.sync().records()}
    if change == "omitted_as_null":
        connection.config["omitted_as_null"] = True
    else:
        for stream in streams:
            columns = connection.streams[stream]["json_schema"]["properties"]
            del columns[list(columns)[4]]
        assert not any(request.days > 31 for request in connection.sync(hours=1).queries("campaign"))
        connection.discover()

    assert {row["id"] for row in connection.sync(minutes=1).records()} == everything
    assert not connection.sync(hours=1).records()


@pytest.mark.parametrize("has_store", [False, True])
def test_resync_sends_the_chosen_days_whole_once_for_each_name(google, account, tmp_path, has_store):
    other = seed_account(google.add_account(2223334444), days=400, full=False)
    connection = Connection(
        google, f"{account.id},{other.id}", ["campaign", REPORT, "keyword_view"], ledger_store=str(tmp_path) * has_store
    )
    connection.sync()
    day = account.today().replace(month=1, day=15)
    account.restate(account.facts(day)[0], cost_micros=1)
    account.drop(account.facts(day)[-1], *account.facts(day + timedelta(1)))
    entry = {"name": "january", "start_date": "2026-01-10", "end_date": "2026-01-19", "customer_id": "111-222-3333"}
    connection.config["resync"] = [entry | {"streams": ["Campaign%"]}]
    output = connection.sync(minutes=1)

    assert [request.days for request in output.queries() if "metrics" in request.query] == [10]
    assert len({row["segments_date"] for row in output.records(REPORT)}) == 10
    assert {row["customer_id"] for row in output.records()} == {account.id} and not output.records("keyword_view")
    assert connection.warehouse.totals(REPORT) == facts(account, other)
    assert not connection.sync(minutes=1).requests
    connection.config["resync"] = [{"name": "again", "start_date": "2026-09-24", "end_date": "2026-09-24"}]
    assert {(row["customer_id"], row["segments_date"]) for row in connection.sync().records()} == {
        (each.id, "2026-09-24") for each in (account, other)
    }


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ({"start_date": "2026-03-01"}, "Swap them"),
        ({"streams": ["campain"]}, "Did you mean campaign?"),
        ({"end_date": ""}, "end_date is missing"),
    ],
)
def test_a_bad_resync_is_refused(google, account, entry, said):
    resync = [{"name": "x", "start_date": "2026-01-01", "end_date": "2026-02-01", **entry}]
    assert said in Connection(google, account, resync=resync).check().connection_status["message"]


@pytest.mark.parametrize("reason_to_skip", ["quota", "refusal"])
def test_a_refresh_that_truncates_fails_until_all_is_read(google, reason_to_skip):
    manager, accounts = small_agency(google, active=4)
    connection = Connection(google, manager, [REPORT], include_client_accounts=True)
    connection.discover()
    connection.refreshing = {REPORT}
    fault = faults.quota("ACCOUNT", 7200) if reason_to_skip == "quota" else faults.bare(403)
    google.inject(fault, when=lambda request: request.customer_id == accounts[0].id)
    output = connection.sync(may_fail=True)
    assert output.failed and "not whole yet" in output.errors[0]["message"] and connection.state[REPORT]

    google.clear_faults()
    connection.sync(hours=2)
    assert connection.warehouse.totals(REPORT) == facts(*accounts)


@pytest.mark.parametrize("age", [138, 140, 144])
def test_a_day_restated_just_after_a_weekly_read_is_sent_at_the_next(google, account, age):
    connection = Connection(google, account, [REPORT])
    connection.sync()
    connection.sync(days=7)
    account.restate(ago(account, age)[0], cost_micros=1)
    account.drop(ago(account, age)[-1])
    for _ in range(7):
        connection.sync(days=1)
    assert connection.warehouse.totals(REPORT) == facts(account)


def test_a_row_dropped_while_the_start_was_later_is_deleted_when_it_moves_back(google, account):
    connection = Connection(google, account, [REPORT])
    connection.sync()
    connection.config["start_date"] = str(account.today())
    account.drop(ago(account, 100)[0], ago(account, 10)[0])
    for _ in range(30):
        connection.sync(days=7)
    del connection.config["start_date"]
    connection.sync(hours=1)
    assert connection.warehouse.totals(REPORT) == facts(account)


@pytest.mark.parametrize("stream", [REPORT, "click_view"])
def test_a_clock_that_jumps_a_year_and_back_leaves_the_table_right(google, account, stream):
    connection = Connection(google, account, [stream], start_date="2026-09-01")
    connection.sync()
    account.restate(restated := ago(account, 1)[0], clicks=1)
    for wait in ({"days": 365}, {"hours": 1}):
        connection.sync(**wait)
    google.clock.advance(timedelta(days=-365))
    account.restate(restated)
    account.drop(ago(account, 2)[-1])
    connection.sync(hours=1)
    fresh = Connection(google, account, [stream], start_date="2026-09-01")
    fresh.sync()
    assert connection.warehouse.column(stream, "metrics_clicks") == fresh.warehouse.column(stream, "metrics_clicks")


def test_the_oldest_day_of_click_view_may_answer_empty_and_keeps_its_rows(google, account):
    connection = Connection(google, account, ["click_view"], start_date="2026-09-20")
    connection.sync()
    account.drop(*ago(account, 2))
    assert not any(row[DELETED_AT] for row in connection.sync(days=87).records())


def test_the_docs_steps_for_shards_give_a_right_union(google):
    manager, accounts = small_agency(google, active=6, days=3)
    shards = [Connection(google, manager, [REPORT], include_client_accounts=True) for _ in range(2)]
    shards[0].sync()
    for number, shard in enumerate(shards, 1):
        shard.config["shard"] = f"{number}/2"
    assert "Refresh it once, removing its records" in shards[0].sync(hours=1).warnings
    shards[0].state, shards[0].refreshing = {}, {REPORT}
    shards[0].warehouse.tables.clear()

    assert not any(shard.sync().warnings for shard in shards)
    first, second = (shard.warehouse.totals(REPORT) for shard in shards)
    assert first.keys().isdisjoint(second) and first | second == facts(*accounts)


def test_absent_ids_gclids_and_resource_names_are_null(google):
    account = seed_account(google.add_account(1112223333), days=3)
    account.add_log("lead_form_submission_data", gclid=None)
    output = Connection(google, account, resources=["%"], start_date="2026-09-22").sync()

    joined_on = {
        (name, value)
        for row in output.records()
        for name, value in row.items()
        if name.endswith(("_id", "gclid", "_campaign", "_ad_group", "_strategy"))
    }
    assert not [name for name, value in joined_on if value in ("", 0) and "insight" not in name]  # 0 is a category
    assert {
        ("lead_form_submission_data_gclid", None),
        ("click_view_gclid", None),
        ("campaign_bidding_strategy", None),
    } <= joined_on
