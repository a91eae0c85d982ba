"""What the connector promises under the Airbyte platform's own rules for jobs."""

import threading
from datetime import timedelta

import pytest

from dev.harness import Connection, Platform, entities, facts, run_command
from dev.harness.agency import of, small_agency
from dev.sandbox import faults

REPORT, OTHER = "campaign_performance", "customer_performance"
HOURS = {"name": "hours", "query": "SELECT segments.hour, metrics.clicks FROM customer"}
AS_WRITTEN = {"name": "names", "query": "SELECT campaign.name FROM campaign", "as_written": True}
OWED = f"A refresh of {REPORT} is owed"


def agency(google, count, streams=(OTHER, REPORT), **settings):
    manager, accounts = small_agency(google, active=count, days=3)
    connection = Connection(google, manager, streams, include_client_accounts=True, **settings)
    return Platform(connection), connection, accounts


def drop_a_day(account):
    account.drop(*account.facts(account.today() - timedelta(1)))


def spent(connection):
    return max(sum(count for _, count in state.get("spent", ())) for state in connection.state.values())


def rate_limits(output):
    statuses = [trace["stream_status"] for trace in output.of_type("TRACE") if trace["type"] == "STREAM_STATUS"]
    return {
        each["stream_descriptor"]["name"]: reason["rate_limited"]["quota_reset"] / 1000
        for each in statuses
        for reason in each.get("reasons") or ()
        if (each["status"], reason["type"]) == ("RUNNING", "RATE_LIMITED")
    }


def test_a_refresh_ends_in_its_job_for_an_agency_that_uses_all_its_quota(google):
    google.daily_quota = 300
    platform, connection, accounts = agency(google, 6, ["campaign", OTHER, REPORT], daily_operations_budget=300)
    jobs = [platform.job(minutes=58) for _ in range(25)]
    drop_a_day(accounts[-1])
    job = platform.job(refresh=[REPORT])

    assert "deferred" in jobs[-1].last.warnings and job.succeeded and len(job.attempts) == 1
    assert connection.warehouse.totals(REPORT) == facts(*accounts)
    asked = [each.customer_id for each in job.last.queries() if "metrics." in each.query]
    assert sorted(asked) == [each.id for each in accounts], "one query an account"


def test_a_refresh_passes_the_budget_and_loses_no_spending_with_its_state(google):
    platform, connection, accounts = agency(google, 6, daily_operations_budget=0)
    before = platform.job().operations
    connection.config["daily_operations_budget"] = before
    job = platform.job(hours=1, refresh=[REPORT])

    assert job.succeeded and connection.warehouse.totals(REPORT) == facts(*accounts)
    assert spent(connection) == before + job.operations
    assert not platform.job(hours=1).operations


@pytest.mark.parametrize("stream", ["campaign", "campaign_history"])
def test_an_entity_or_its_history_is_refreshed_while_the_other_waits(google, stream):
    platform, connection, accounts = agency(google, 2, ["campaign", "campaign_history"], daily_operations_budget=0)
    connection.config["daily_operations_budget"] = platform.job().operations
    assert platform.job(hours=1, refresh=[stream]).succeeded
    names = {row["campaign_resource_name"]: row["campaign_name"] for row in connection.warehouse.rows(stream)}
    assert names == entities(accounts[0], "campaign", "name") | entities(accounts[1], "campaign", "name")


def test_what_a_full_refresh_spends_is_counted(google):
    platform, connection, _ = agency(google, 3, [REPORT, "custom_names"], custom_queries=[AS_WRITTEN])
    operations = platform.job().operations + platform.job(minutes=5).operations
    assert spent(connection) == operations


def test_a_retry_of_a_refresh_reads_only_what_is_owed(google):
    platform, connection, accounts = agency(
        google, 3, [REPORT, "custom_names"], custom_queries=[AS_WRITTEN], max_retries=0
    )
    is_report = lambda request: of(accounts[0])(request) and "metrics." in request.query  # noqa: E731
    google.inject(faults.bare(500), when=is_report, times=1)
    job = platform.job(refresh=[REPORT])

    assert job.succeeded and connection.warehouse.totals(REPORT) == facts(*accounts)
    assert [sum("metrics." in each.query for each in output.queries()) for output in job.attempts] == [3, 1]
    assert len(connection.warehouse.tables["custom_names"]) == sum(len(each.all("campaign")) for each in accounts)


@pytest.mark.parametrize("trouble", ["throttled", "another stream", "no account", "config"])
def test_every_sync_says_that_a_failed_refresh_is_owed_until_one_ends(google, trouble):
    platform, connection, accounts = agency(google, 2, [REPORT, "custom_hours"], custom_queries=[HOURS], max_retries=0)
    platform.job()
    drop_a_day(accounts[0])
    config = connection.config
    if trouble == "throttled":
        google.inject(faults.quota("ACCOUNT", 7200), when=of(accounts[0]))
    elif trouble == "another stream":
        connection.config = config | {"custom_queries": [], "resources": [REPORT]}
    elif trouble == "config":
        connection.config = config | {"start_date": "yesterday"}
    else:
        connection.config = config | {"excluded_customer_ids": [config["customer_id"]]}
    assert not platform.job(hours=1, refresh=[REPORT]).succeeded
    google.clear_faults()
    connection.config = config

    for _ in range(2):
        job = platform.job(hours=3)
        assert job.succeeded and OWED in job.last.warnings
        assert all(OWED in each["message"] for each in job.last.statuses(REPORT).values())
    assert connection.warehouse.totals(REPORT) != facts(*accounts)
    assert not platform.job(hours=1, refresh=[REPORT]).last.warnings
    assert connection.warehouse.totals(REPORT) == facts(*accounts)
    assert not platform.job(hours=1).last.warnings


def test_a_sync_that_fails_having_read_nothing_is_retried_with_back_off(google, account):
    platform = Platform(Connection(google, account, [REPORT], max_retries=0))
    platform.job()
    google.inject(faults.bare(500), when=lambda request: "metrics." in (request.query or ""))
    job = platform.job(hours=1)
    assert not job.succeeded and len(job.attempts) == 5


def test_streams_that_are_well_show_as_complete_beside_one_that_fails(google, account):
    connection = Connection(google, account, ["campaign", OTHER, REPORT], max_retries=0)
    google.inject(
        faults.bare(400),
        when=lambda request: "segments.device" in (request.query or "") and request.resource == "campaign",
    )
    job = Platform(connection).job()
    assert not job.succeeded and job.complete_streams == {"campaign", OTHER, "sync_status"}


def test_a_stream_that_the_config_no_longer_has_fails_alone_and_keeps_its_table(google, account):
    connection = Connection(google, account, [REPORT, "custom_names"], custom_queries=[AS_WRITTEN])
    platform = Platform(connection)
    platform.job()
    connection.config |= {"custom_queries": [], "resources": [REPORT]}
    platform.refresh_schema()
    drop_a_day(account)
    job = platform.job(hours=1)

    assert len(job.attempts) == 1 and "'custom_names' is not one of" in job.last.errors[0]["message"]
    assert connection.warehouse.totals(REPORT) == facts(account)
    assert connection.warehouse.tables["custom_names"]


def test_spent_quota_shows_as_rate_limited_with_its_end(google, account):
    connection = Connection(google, account, ["campaign", REPORT])
    platform = Platform(connection)
    assert not rate_limits(platform.job().last)
    google.inject(faults.quota("DEVELOPER", 7200))
    first = platform.job(hours=1)
    until = google.clock.now() + timedelta(hours=2)
    discovered = run_command(google, "discover", config=connection.config)

    assert f"until {until:%Y-%m-%d %H:%M} UTC" in discovered.errors[0]["message"]
    for job in (first, platform.job(hours=1)):
        assert job.succeeded and rate_limits(job.last) == dict.fromkeys(["campaign", REPORT], until.timestamp())


def test_discover_answers_though_everything_stalls(google, account, monkeypatch):
    monkeypatch.setattr("source_google_ads.streams.discovery.MOST_SECONDS", 0.5)
    google.inject(faults.stall())
    output = run_command(google, "discover", config=Connection(google, account).config)
    assert output.errors[0]["failure_type"] == "transient_error"


def test_check_answers_though_one_resource_and_the_ledger_store_stall(google, account, monkeypatch):
    released = threading.Event()
    monkeypatch.setattr("source_google_ads.check.check_store", lambda *_: released.wait())
    monkeypatch.setattr("source_google_ads.check.MOST_SECONDS", 3)
    google.inject(faults.stall(), when=lambda request: request.resource == "label")
    status = Platform(Connection(google, account, ["label"], max_retries=0)).check().connection_status
    released.set()
    assert "The ledger store was not tested" in status["message"]


@pytest.mark.parametrize(
    ("settings", "stopped"),
    [
        ({"custom_queries": [{"name": "hours", "query": "SELECT metrics.clickz FROM customer"}]}, ["custom_hours"]),
        ({"custom_queries": [{"name": "hours", "query": "SELECT metric.clickz FROM customer"}]}, ["custom_hours"]),
        ({"custom_queries": [{"name": "hours", "query": "clickz metrics.clicks FROM customer"}]}, ["custom_hours"]),
        (
            {"extra_fields": [{"stream": "campaign", "fields": ["campaign.id clickz("]}]},
            ["campaign", "campaign_history"],
        ),
        ({"extra_fields": [{"stream": "campaign", "fields": ["campaign.clickz"]}]}, ["campaign", "campaign_history"]),
    ],
)
@pytest.mark.parametrize("is_new", [True, False])
def test_a_stream_whose_query_is_invalid_stops_alone(google, account, settings, stopped, is_new):
    connection = Connection(google, account, [REPORT, *stopped], custom_queries=[HOURS])
    platform, config = Platform(connection), connection.config
    platform.refresh_schema() if is_new else platform.job()
    connection.config = config | settings
    drop_a_day(account)
    (output,) = platform.job(hours=1).attempts

    assert len({each["message"] for each in output.errors}) == 1 and "clickz" in output.errors[0]["message"]
    assert "clickz" not in output.warnings
    assert connection.warehouse.totals(REPORT) == facts(account)
    assert [each["stream"] for each in output.records("sync_status") if each["status"] != "ok"] == stopped

    connection.config = config
    output = platform.job(minutes=1).last
    assert {each["status"] for each in output.records("sync_status")} == {"ok"}
    assert is_new or len(output.queries()) <= 1, "no backfill"


def test_a_warning_about_a_query_is_given_until_it_has_been_synced(google, account):
    query = {"name": "week", "query": "SELECT metrics.clicks FROM campaign WHERE segments.date DURING LAST_7_DAYS"}
    connection = Connection(google, account, ["custom_week"], custom_queries=[query], max_retries=0)
    google.inject(faults.bare(500), when=lambda request: "metrics.clicks" in (request.query or ""))
    assert "LAST_7_DAYS" in connection.sync(may_fail=True).warnings
    google.clear_faults()
    assert ["LAST_7_DAYS" in connection.sync(hours=1).warnings for _ in range(2)] == [True, False]
    assert "LAST_7_DAYS" in connection.check().warnings
    query["query"] = query["query"].replace("7", "14")
    assert "LAST_14_DAYS" in connection.sync(hours=1).warnings
