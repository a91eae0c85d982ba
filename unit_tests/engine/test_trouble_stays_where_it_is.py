"""Whatever one account answers in one stream, no other account or stream loses a read by it."""

import dataclasses
import json
from collections import Counter
from datetime import timedelta
from itertools import combinations

import pytest

from dev.harness import Connection, facts
from dev.harness.agency import small_agency
from dev.harness.errors import EVERY_ERROR, STALL_MS
from dev.sandbox import faults, seed_account
from dev.sandbox.faults import ads_error

CUSTOMERS, CAMPAIGNS = REPORTS = ["customer_performance", "campaign_performance"]


def agency(google, size, streams=REPORTS, **settings):
    manager, accounts = small_agency(google, active=size, days=2)
    connection = Connection(google, manager, streams, include_client_accounts=True, **settings)
    connection.discover()
    return connection, accounts


def asks(accounts, resource=None):
    """Match the accounts' requests: all of them, or a report's."""
    ids = {account.id for account in accounts}
    return lambda r: r.customer_id in ids and (not resource or (r.resource == resource and "metrics" in r.query))


def ok_in(output, stream):
    return {account_id for account_id, row in output.statuses(stream).items() if row["status"] == "ok"}


def ids(accounts):
    return {account.id for account in accounts}


def rewritten(old, new):
    def answer(request, proceed):
        reply = proceed()
        return dataclasses.replace(reply, body=reply.body.replace(old, new))

    return faults.Fault(answer)


@pytest.mark.parametrize(("size", "failing"), [(58, 8), (58, 57), (200, 150)])
def test_accounts_that_answer_500_in_one_report_cost_no_other_a_read(google, size, failing):
    connection, accounts = agency(google, size)
    google.inject(faults.bare(500), when=asks(accounts[:failing], "customer"))
    for wait in ({}, {"minutes": 5}, {"hours": 1}):
        output = connection.sync(**wait)
        assert (ok_in(output, CUSTOMERS), ok_in(output, CAMPAIGNS)) == (ids(accounts[failing:]), ids(accounts))
        assert all(str(account.id) in output.warnings for account in accounts[:failing])
    assert connection.warehouse.totals(CAMPAIGNS) == facts(*accounts)
    assert connection.warehouse.totals(CUSTOMERS) == facts(*accounts[failing:])


def test_a_change_feed_that_is_down_for_a_day_holds_no_report_back(google):
    connection, accounts = agency(google, 10, streams=None)
    connection.sync()
    google.inject(faults.bare(500), when=lambda request: request.resource == "change_status")
    for _ in range(8):
        output = connection.sync(hours=3, may_fail=True)
        assert output.failed and output.errors[0]["failure_type"] == "transient_error"
        assert ok_in(output, CAMPAIGNS) == ids(accounts) and not ok_in(output, "campaign")
    assert connection.warehouse.totals(CAMPAIGNS) == facts(*accounts)


@pytest.mark.parametrize("error", EVERY_ERROR)
def test_any_error_in_one_report_of_one_account_stays_there(google, error):
    connection, (troubled, *others) = agency(google, 5, streams=["campaign", *REPORTS], num_workers=1)
    google.inject(EVERY_ERROR[error], when=asks([troubled], "customer"))
    output = connection.sync()

    assert ok_in(output, CUSTOMERS) == ids(others)
    assert ok_in(output, CAMPAIGNS) == ok_in(output, "campaign") == ids([troubled, *others])
    assert str(troubled.id) in output.warnings
    assert connection.warehouse.totals(CAMPAIGNS) == facts(troubled, *others)
    google.clear_faults()
    connection.sync(hours=1)
    assert connection.warehouse.totals(CUSTOMERS) == facts(troubled, *others)


def test_a_400_in_one_of_50_accounts_marks_no_other(google):
    connection, (troubled, *others) = agency(google, 50)
    google.inject(ads_error("queryError", "UNEXPECTED_INPUT"), when=asks([troubled], "campaign"))
    assert ok_in(connection.sync(), CAMPAIGNS) == ids(others)
    assert connection.warehouse.totals(CAMPAIGNS) == facts(*others)


@pytest.mark.parametrize("is_listed", [True, False])
@pytest.mark.parametrize("status", [401, 404, 503])
def test_an_account_that_answers_nothing_but_errors_is_named_and_the_sync_succeeds(google, status, is_listed):
    connection, (troubled, *others) = agency(google, 51)
    if is_listed:
        listed = ",".join(map(str, sorted(ids([troubled, *others]))))
        connection.config |= {
            "customer_id": listed,
            "login_customer_id": "9000000000",
            "include_client_accounts": False,
        }
    google.inject(faults.bare(status), when=asks([troubled]))
    output = connection.sync()

    assert ok_in(output, CUSTOMERS) == ok_in(output, CAMPAIGNS) == ids(others)
    assert output.statuses(CAMPAIGNS)[troubled.id]["status"] == "refused" and str(troubled.id) in output.warnings
    assert connection.warehouse.totals(CAMPAIGNS) == facts(*others)


@pytest.mark.parametrize("fault", [faults.bare(403), ads_error("authorizationError", "USER_PERMISSION_DENIED")])
def test_a_403_for_account_budget_alone_leaves_the_accounts_reports_read(google, account, fault):
    connection = Connection(google, account, ["account_budget", CAMPAIGNS])
    google.inject(fault, when=lambda request: request.resource == "account_budget")
    for _ in range(2):
        output = connection.sync(hours=1)
        assert (ok_in(output, "account_budget"), ok_in(output, CAMPAIGNS)) == (set(), {account.id})
    assert connection.warehouse.totals(CAMPAIGNS) == facts(account)


@pytest.mark.parametrize("zone", [b"Mars/Olympus", b"../etc", b"America"])
def test_an_account_in_an_unknown_time_zone_is_skipped_by_name(google, zone):
    connection, (troubled, *others) = agency(google, 3, streams=None)
    google.inject(rewritten(b"America/New_York", zone), when=lambda request: request.resource == "customer_client")
    for output in (connection.sync(), connection.sync(hours=1)):
        assert f"{troubled.id} (Account" in output.warnings and zone.decode() in output.warnings
        assert ok_in(output, CAMPAIGNS) == ids(others) and troubled.id in output.statuses(CAMPAIGNS)
    assert connection.warehouse.totals(CAMPAIGNS) == facts(*others)


def test_a_row_that_makes_no_sense_is_one_accounts_trouble(google):
    connection, (troubled, *others) = agency(google, 3)
    google.inject(rewritten(b'"date":"2026', b'"date":"soon'), when=asks([troubled], "customer"))
    output = connection.sync()
    assert (ok_in(output, CUSTOMERS), ok_in(output, CAMPAIGNS)) == (ids(others), ids([troubled, *others]))


@pytest.mark.parametrize("fault", [faults.stall(), faults.bare(504)])
def test_an_account_that_never_answers_has_three_time_outs_a_sync(google, fault):
    connection, (silent, other) = agency(google, 2, streams=None, request_timeout_ms=STALL_MS)
    injection = google.inject(fault, when=asks([silent]))
    for number in (1, 2):
        output = connection.sync(hours=1)
        assert injection.hits == 3 * number and ok_in(output, CAMPAIGNS) == {other.id}


def test_time_outs_in_one_stream_leave_the_accounts_other_streams_read(google):
    connection, accounts = agency(google, 2)
    injection = google.inject(faults.bare(504), when=asks(accounts[:1], "customer"))
    assert ok_in(connection.sync(), CAMPAIGNS) == ids(accounts) and injection.hits == 3


def test_an_account_whose_reports_all_time_out_has_three_time_outs_a_sync(google):
    connection, (slow, other) = agency(google, 2, streams=None)
    injection = google.inject(faults.bare(504), when=lambda r: r.customer_id == slow.id and "metrics." in r.query)
    for number in (1, 2):
        output = connection.sync(hours=1)
        assert injection.hits == 3 * number
        assert (ok_in(output, "campaign"), ok_in(output, CAMPAIGNS)) == (ids([slow, other]), {other.id})


def test_a_slow_account_cannot_spend_what_was_planned_for_the_others(google):
    connection, (slow, *others) = agency(google, 4, daily_operations_budget=100)
    google.inject(faults.too_slow(1), when=asks([slow], "customer"))
    output = connection.sync()
    assert ok_in(output, CUSTOMERS) == ids(others) and ok_in(output, CAMPAIGNS) == ids([slow, *others])
    assert connection.warehouse.totals(CAMPAIGNS) == facts(slow, *others)
    assert google.peak_daily_operations <= 100


def test_a_slow_spell_is_forgotten_at_the_next_poll(google):
    connection, accounts = agency(google, 7, streams=[*REPORTS, "ad_group_performance"])
    connection.sync()
    connection.sync(hours=1)  # the empty backfill's second try, which would take a query for every 2 days
    google.inject(faults.too_slow(2))
    assert ok_in(connection.sync(hours=1), CAMPAIGNS) == ids(accounts)
    google.clear_faults()
    assert connection.sync(hours=1).operations == 21 + 1  # and the manager's list


@pytest.mark.parametrize("routes", ["two managers", "manager and direct"])
@pytest.mark.parametrize("lost", [0, 1])
def test_a_client_that_loses_one_route_is_read_by_the_other(google, routes, lost):
    first, second = google.add_manager(9000000001), google.add_manager(9000000002)
    client = seed_account(google.add_account(1000000001, manager=first), days=3, full=False, active=True)
    if routes == "two managers":
        google.link(second, client)
        given, losses = (
            [first, second],
            [lambda: google.unlink(first, client), lambda: setattr(second, "direct", False)],
        )
    else:
        client.direct = True
        given, losses = (
            [client, first],
            [lambda: google.unlink(first, client), lambda: setattr(client, "direct", False)],
        )
    settings = {"include_client_accounts": True, "report_interval": "0"}
    connection = Connection(google, ",".join(str(each.id) for each in given), [CAMPAIGNS], **settings)
    connection.sync()
    losses[lost]()

    for wait in ({"minutes": 5}, {"days": 1}, {"days": 31}):
        assert client.id in ok_in(connection.sync(**wait), CAMPAIGNS)
        assert connection.warehouse.totals(CAMPAIGNS) == facts(client)


@pytest.mark.parametrize("attempts", [3, 20])
def test_attempts_during_an_outage_leave_budget_for_rows_after_it(google, attempts):
    _, accounts = small_agency(google, active=300, days=1)
    settings = {"login_customer_id": "9000000000", "daily_operations_budget": 2880}
    connection = Connection(google, ",".join(map(str, ids(accounts))), **settings)
    connection.discover()
    google.inject(ads_error("internalError", "INTERNAL_ERROR"), when=lambda request: request.kind == "search")
    assert all(connection.sync(seconds=20, may_fail=True).failed for _ in range(attempts))
    assert google.operations < 2880 / 4
    google.clear_faults()
    assert connection.sync(minutes=1).records(CAMPAIGNS)


def test_looking_up_a_managers_clients_does_not_use_up_a_small_budget(google):
    connection, accounts = agency(google, 2, streams=None, daily_operations_budget=25)
    for _ in range(96):
        connection.sync(hours=1)
    assert {row["customer_id"] for row in connection.warehouse.rows(CAMPAIGNS)} == ids(accounts)
    assert sum(request.resource == "customer_client" for request in google.requests) <= 4 * 5


def test_a_client_that_leaves_during_a_sync_that_dies_is_refused(google):
    connection, (leaves, _) = agency(google, 2)
    connection.sync()
    google.unlink(9000000000, leaves)
    google.clock.advance(timedelta(hours=1))
    connection.deliver([next(message for message in connection.read().messages if message["type"] == "STATE")])
    assert {connection.sync(days=5).statuses(report)[leaves.id]["status"] for report in REPORTS} == {"refused"}


@pytest.mark.parametrize("stream", [CAMPAIGNS, "click_view", "change_event"])
def test_days_that_google_calls_invalid_are_not_taken_for_read(google, stream):
    connection, (troubled, _) = agency(google, 2, streams=[stream])
    google.inject(ads_error("dateRangeError", "INVALID_DATE"), when=asks([troubled]))
    for _ in range(5):
        row = connection.sync(days=1).statuses(stream)[troubled.id]
        assert (row["status"], row["synced_through"]) == ("refused", None)
    google.clear_faults()
    connection.sync(hours=1)
    assert stream != CAMPAIGNS or connection.warehouse.totals(stream).items() >= facts(troubled).items()


@pytest.mark.parametrize("source", ["config", "token endpoint"])
def test_an_access_token_with_a_line_break_is_refused_and_not_printed(google, account, source):
    connection = Connection(google, account, [CAMPAIGNS])
    connection.discover()
    if source == "config":
        connection.config["credentials"] = {"auth_type": "access_token", "access_token": "ya29.HEAD\nTAIL"}
    else:
        google.inject(faults.on_token_endpoint(rewritten(b'"access_token":"', b'"access_token":"HEAD\\nTAIL')))
    for output in (connection.check(), connection.sync(may_fail=True)):
        assert "token" in json.dumps(output.errors) and b"HEAD" not in output.text and b"TAIL" not in output.text


def test_a_sync_of_every_stream_logs_a_line_or_two_for_each(google, account):
    connection = Connection(google, account, resources=["%"], start_date="2026-09-20")
    lines = Counter(connection.sync().logs.splitlines())
    assert lines.total() <= 2 * len(connection.streams) and max(lines.values()) == 1


def test_constants_are_read_through_an_account_that_answers(google):
    connection, accounts = agency(google, 3, streams=["geo_target_constant"])
    google.inject(faults.bare(500), when=asks(accounts[:2]))
    output = connection.sync()
    assert len(output.records()) == len(google.constants.all("geo_target_constant")) and not output.warnings


@pytest.mark.parametrize("resource", ["campaign", "change_status"])
@pytest.mark.parametrize("error", ["HTTP 429", "HTTP 500", "EXCESSIVE_SHORT_TERM_QUERY_RESOURCE_CONSUMPTION"])
def test_accounts_that_keep_failing_while_the_others_are_not_due_are_no_outage(google, error, resource):
    connection, accounts = agency(google, 20, streams=["campaign", CAMPAIGNS], entity_interval="1h")
    connection.sync()
    troubled = ids(accounts[:5])
    google.inject(EVERY_ERROR[error], when=lambda r: r.customer_id in troubled and r.resource == resource)
    outputs = [connection.sync(minutes=15) for _ in range(12)]
    read = Counter(r.customer_id for output in outputs for r in output.queries(resource) if r.status == 200)
    assert read == dict.fromkeys(ids(accounts[5:]), 3)


def test_ids_whose_look_up_keeps_failing_block_neither_the_sync_nor_a_new_id(google):
    _, accounts = small_agency(google, active=13, days=2)
    listed = [str(account.id) for account in accounts]
    connection = Connection(google, ",".join(listed[:-1]), [CAMPAIGNS], login_customer_id="9000000000")
    google.inject(faults.bare(503), when=asks(accounts[:5]))
    for _ in range(6):
        connection.sync(minutes=30)
    connection.config["additional_customer_ids"] = listed[-1:]
    assert ok_in(connection.sync(minutes=30), CAMPAIGNS) == ids(accounts[5:])


@pytest.mark.parametrize("cancelled", [0, 1, 2])
def test_a_cancelled_account_holds_no_backfill_back(google, cancelled):
    connection, accounts = agency(google, 3, streams=["click_view"], daily_operations_budget=300)
    google.inject(EVERY_ERROR["CUSTOMER_NOT_ENABLED"], when=asks([accounts[cancelled]]))
    outputs = [connection.sync(hours=3) for _ in range(16)]
    days = {
        (r.customer_id, r.date_range) for output in outputs for r in output.queries("click_view") if r.status == 200
    }
    assert len(days) > 100


def test_throttled_accounts_take_no_more_than_their_turn(google):
    connection, accounts = agency(google, 10, streams=[CAMPAIGNS], daily_operations_budget=100, max_retries=0)
    google.inject(EVERY_ERROR["RESOURCE_TEMPORARILY_EXHAUSTED"], when=asks(accounts[:3]))
    asked = Counter(r.customer_id for _ in range(48) for r in connection.sync(hours=1).queries("campaign"))
    assert max(asked.values()) <= 2 * min(asked.values()), "one turn for a poll, and one for the backfill"


def test_a_full_refresh_that_fails_is_not_ok(google):
    connection, accounts = agency(google, 5, mode="full_refresh")
    google.inject(faults.bare(500), when=asks(accounts, "customer"))
    output = connection.sync(may_fail=True)
    assert output.failed and (ok_in(output, CUSTOMERS), ok_in(output, CAMPAIGNS)) == (set(), ids(accounts))


def test_two_slow_reports_leave_the_accounts_third_read(google):
    connection, accounts = agency(google, 2, streams=[CAMPAIGNS, "ad_group_performance", "keyword_view"])
    for resource in ("campaign", "ad_group"):
        google.inject(faults.bare(504), when=asks(accounts[:1], resource))
    assert ok_in(connection.sync(), "keyword_view") == ids(accounts)


@pytest.mark.parametrize("hung", list(combinations(["customer", "campaign", "ad_group"], 2)))
@pytest.mark.parametrize("ad_groups", [[], ["ad_group_performance"]])
@pytest.mark.parametrize("passing_status", [500, 504])
def test_two_reports_that_hang_for_good_cost_the_accounts_others_one_sync_at_most(
    google, hung, ad_groups, passing_status
):
    connection, accounts = agency(google, 2, streams=[*REPORTS, *ad_groups, "keyword_view"])
    for resource in hung:
        google.inject(faults.bare(504), when=asks(accounts[:1], resource))
    for _ in range(2):
        is_read = [ok_in(connection.sync(hours=1), "keyword_view") == ids(accounts) for _ in range(3)]
        assert all(is_read[1:])
        passing = google.inject(faults.bare(passing_status), when=asks(accounts[:1]))
        connection.sync(hours=1)
        google.clear_faults(passing)


def test_an_account_that_was_refused_whole_is_read_once_only_one_resource_is(google):
    connection, accounts = agency(google, 2)
    google.inject(faults.bare(403), when=asks(accounts[:1]))
    connection.sync()
    google.clear_faults()
    google.inject(faults.bare(403), when=lambda request: request.resource == "campaign")
    assert ok_in(connection.sync(hours=1), CUSTOMERS) == ids(accounts)
