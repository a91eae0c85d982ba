"""`check` explains itself, spends little, and fails only for what the user must fix."""

from datetime import UTC, datetime, timedelta

import pytest

from dev.harness import Connection
from dev.sandbox import faults, seed_account, seed_agency, seed_bulk
from source_google_ads.catalog.resources import BUILT_IN


def checked(connection, status):
    output = connection.check()
    assert output.connection_status["status"] == status, output.connection_status
    return output.connection_status["message"], output


def test_it_counts_yesterdays_rows_in_the_accounts_zone_and_its_own_operations(google):
    google.clock.set(datetime(2026, 9, 24, 23, 30, tzinfo=UTC))
    account = seed_account(google.add_account(1112223333, name="Fernleaf", time_zone="Pacific/Auckland"), full=False)
    message, output = checked(Connection(google, account), "SUCCEEDED")

    assert "1112223333 (Fernleaf)" in message
    assert "campaign_performance: 2 rows for 2026-09-24" in message
    assert f"spent {output.operations} operations" in message
    assert "about 98 operations a day on an hourly schedule, or 369 on a 5-minute one" in message
    assert not output.warnings


@pytest.mark.parametrize("by_manager", [True, False])
def test_it_samples_ten_accounts_on_sixty_operations_and_one_a_stream(google, by_manager):
    manager = google.add_manager(1234567890)
    ids = [str(google.add_account(1000000000 + n, manager=manager, direct=True).id) for n in range(300)]
    queries = [{"name": f"q{n}", "query": "SELECT metrics.clicks FROM campaign"} for n in range(70)]
    settings = {"resources": ["%"], "custom_queries": queries, "include_client_accounts": by_manager}
    message, output = checked(Connection(google, manager if by_manager else ",".join(ids), **settings), "SUCCEEDED")

    assert output.operations <= 60 + 70 + len(BUILT_IN)
    assert len({request.customer_id for request in output.queries()}) == 10
    assert "custom_q69: 0 rows" in message and "click_view: 0 rows" in message
    assert "Accounts to read: 300." in message and "more than daily_operations_budget" in output.warnings


@pytest.mark.parametrize("wrong", ["9999999999", "2345678901"])
def test_a_wrong_or_unreachable_id_is_answered_with_the_accounts_reached(google, account, wrong):
    seed_agency(google, days=1)
    message, _ = checked(Connection(google, wrong), "FAILED")
    assert "1112223333 (Alpine Boots)" in message and "manager 1234567890 (Lighthouse Media)" in message
    assert wrong in message and "login_customer_id" in message


def test_a_manager_without_the_option_fails(google):
    message, _ = checked(Connection(google, seed_agency(google, days=1)), "FAILED")
    assert "include_client_accounts" in message


def test_a_manager_whose_clients_are_all_refused_fails(google):
    manager = seed_agency(google, days=1)
    refusal = faults.ads_error("authorizationError", "CUSTOMER_NOT_ENABLED")
    google.inject(refusal, when=lambda request: str(request.customer_id) != str(manager.id))
    checked(Connection(google, manager, include_client_accounts=True), "FAILED")


def test_dead_accounts_at_the_head_of_a_list_do_not_block_the_rest(google, account):
    dead = [str(google.add_account(1000000000 + n, status="CANCELED").id) for n in range(10)]
    checked(Connection(google, ",".join([*dead, str(account.id)])), "SUCCEEDED")
    checked(Connection(google, ",".join(dead)), "FAILED")


@pytest.mark.parametrize(
    ("ids", "settings", "warning"),
    [
        ("7000000001", {}, "test account"),
        ("7000000002", {"include_client_accounts": True}, "no enabled clients"),
        ("1112223333,2345678901", {}, "login_customer_id"),
        (
            "1112223333",
            {"custom_queries": [{"name": "w", "query": "SELECT segments.week, metrics.clicks FROM campaign"}]},
            "daily rows",
        ),
    ],
)
def test_these_pass_with_a_warning_that_read_logs_too(google, account, ids, settings, warning):
    seed_agency(google, days=1)
    google.add_account(7000000001, test=True, status="CLOSED")
    google.add_account(7000000003, manager=google.add_manager(7000000002), status="CANCELED")
    connection = Connection(google, ids, **settings)
    message, output = checked(connection, "SUCCEEDED")
    assert all(warning in text for text in (message, output.warnings, connection.sync().warnings))


def test_a_report_too_large_to_stay_exact_gets_a_warning(google):
    account = seed_bulk(google.add_account(1112223333), search_terms=11_000, days=2)
    message, output = checked(Connection(google, account, ["search_term_view"]), "SUCCEEDED")
    assert "11000 rows" in message and "too large to stay exact without a ledger_store" in output.warnings


@pytest.mark.parametrize(
    ("fault", "resource"),
    [
        (faults.quota("DEVELOPER", 40_000), "customer"),
        (faults.quota("DEVELOPER", 40_000), "campaign"),
        (faults.quota("ACCOUNT", 40_000), "customer"),
        (faults.ads_error("authorizationError", "METRIC_ACCESS_DENIED"), "campaign"),
        (faults.bare(503), "campaign"),
    ],
)
def test_spent_quota_and_single_refusals_are_warnings(google, account, fault, resource):
    google.inject(fault, when=lambda request: request.resource == resource)
    _, output = checked(Connection(google, account), "SUCCEEDED")
    assert "Google answered" in output.warnings


def test_a_custom_query_runs_for_one_day_and_googles_refusal_names_it(google, account):
    queries = [{"name": "spend", "query": "SELECT metrics.clicks FROM keyword_view"}]
    connection = Connection(google, account, custom_queries=queries)
    _, output = checked(connection, "SUCCEEDED")
    assert [request.date_range for request in output.queries("keyword_view")] == [(account.today() - timedelta(1),) * 2]

    google.inject(
        faults.ads_error("queryError", "BAD_VALUE", "No such thing."), when=lambda r: r.resource == "keyword_view"
    )
    message, _ = checked(connection, "FAILED")
    assert "'spend'" in message and "No such thing." in message


def test_a_query_with_its_own_account_is_tried_in_that_accounts_zone(google, account):
    google.add_account(2223334444, time_zone="Pacific/Auckland")
    queries = [{"name": "own", "query": "SELECT metrics.clicks FROM campaign", "customer_id": "2223334444"}]
    message, _ = checked(Connection(google, account, custom_queries=queries), "SUCCEEDED")
    assert "custom_own: 0 rows for 2026-09-24 in account 2223334444" in message


def test_field_metadata_that_is_down_does_not_block_the_streams(google, account):
    google.inject(faults.bare(503), when=lambda request: request.kind == "fields")
    queries = [{"name": "q", "query": "SELECT metrics.clicks FROM campaign"}]
    _, output = checked(Connection(google, account, custom_queries=queries), "SUCCEEDED")
    assert "could not be checked" in output.warnings
