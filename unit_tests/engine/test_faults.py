"""Every kind of error Google gives has its scope, action and advice."""

import base64
import dataclasses
import json
import socket
import time
import zlib
from datetime import timedelta

import pytest

from dev.harness import Connection, entities, facts
from dev.harness.errors import STALL_MS
from dev.sandbox import faults, seed_account
from dev.sandbox.faults import ads_error

REPORT = "campaign_performance"
AUTHENTICATION, AUTHORIZATION = "authenticationError", "authorizationError"


def each(family, codes, *expected):
    return [pytest.param(ads_error(family, code), code, *expected, id=code) for code in codes.split()]


def is_report(request):
    return request.resource == "campaign" and "metrics" in request.query


@pytest.fixture
def other(google):
    return seed_account(google.add_account(2223334444), days=40, full=False)


@pytest.fixture
def connection(google, account, other):
    """Two accounts and three streams, synced once, with a restatement waiting in each account."""
    connection = Connection(google, f"{account.id},{other.id}", ["campaign", REPORT, "keyword_view"], num_workers=1)
    connection.sync()
    for each_account in (account, other):
        each_account.restate(each_account.facts(each_account.today() - timedelta(20))[0], cost_micros=1)
    return connection


@pytest.fixture
def sleeps(monkeypatch):
    slept = []
    monkeypatch.setattr(time, "sleep", slept.append)
    return slept


@pytest.mark.parametrize(
    ("fault", "said", "advice"),
    [
        *each(AUTHENTICATION, "NOT_ADS_USER", "as a user of"),
        *each(AUTHENTICATION, "ORGANIZATION_NOT_APPROVED ORGANIZATION_NOT_RECOGNIZED", "barred"),
        *each(AUTHORIZATION, "CLOUD_PROJECT_NOT_APPROVED_FOR_PRODUCTION", "Explorer"),
        *each(AUTHORIZATION, "PROJECT_DISABLED MISSING_TOS CLOUD_PROJECT_NOT_UNDER_ORGANIZATION", "barred"),
        *each(AUTHORIZATION, "SERVICE_ACCESS_DENIED", "barred"),
        *each("requestError", "UNSUPPORTED_VERSION", "v25"),
        *each("headerError", "INVALID_LOGIN_CUSTOMER_ID", "login_customer_id"),
        (faults.error_info("SERVICE_DISABLED"), "SERVICE_DISABLED", "Enable the Google Ads API"),
        (faults.error_info("ACCESS_TOKEN_SCOPE_INSUFFICIENT"), "SCOPE_INSUFFICIENT", "auth/adwords"),
        (faults.html(404), "HTTP 404", "v25"),
        (faults.token_error("invalid_grant"), "invalid_grant", "7 days"),
        (faults.token_error("invalid_client", status=401), "invalid_client", "client_secret"),
        (faults.token_error("deleted_client", status=401), "deleted_client", "must still exist"),
        (faults.token_error("invalid_scope"), "invalid_scope", "auth/adwords"),
    ],
)
def test_a_fault_of_the_whole_source_stops_at_once_with_a_config_error(google, connection, fault, said, advice):
    injection = google.inject(fault)
    output = connection.sync(hours=1, may_fail=True)

    assert output.failed
    assert {error["failure_type"] for error in output.errors} == {"config_error"}
    assert said in output.errors[0]["message"] and advice in output.errors[0]["message"]
    # The token endpoint is believed at once. The API has to say it of each account, and again to a probe.
    searches = len(output.queries())
    assert (searches, injection.hits) == (0, 1) or (searches == 4 and injection.hits <= 4 + 7)  # and the later versions
    assert len({error["message"] for error in output.errors}) <= 2
    assert "ok" not in {row["status"] for row in output.records("sync_status")}


@pytest.mark.parametrize(
    ("fault", "said", "advice"),
    [
        *each(AUTHENTICATION, "TWO_STEP_VERIFICATION_NOT_ENROLLED ADVANCED_PROTECTION_NOT_ENROLLED", "2-Step"),
        *each(AUTHENTICATION, "CUSTOMER_NOT_FOUND CLIENT_CUSTOMER_ID_INVALID", "Check customer_id"),
        *each("requestError", "INVALID_CUSTOMER_ID", "Check customer_id"),
        *each(AUTHORIZATION, "USER_PERMISSION_DENIED", "login_customer_id"),
        *each(AUTHORIZATION, "INVALID_LOGIN_CUSTOMER_ID_SERVING_CUSTOMER_ID_COMBINATION", "login_customer_id"),
        *each(AUTHORIZATION, "CUSTOMER_NOT_ENABLED INCOMPLETE_SIGNUP", "Reactivate"),
        *each(AUTHORIZATION, "ACTION_NOT_PERMITTED_FOR_SUSPENDED_ACCOUNT ACCESS_DENIED_FOR_ACCOUNT_TYPE", "Reactivate"),
        (ads_error(AUTHORIZATION, "ACTION_NOT_PERMITTED", "Role too low."), "Role too low.", "higher role"),
        (ads_error("queryError", "REQUESTED_METRICS_FOR_MANAGER", in_array=True), "request sandbox-", "include_client"),
    ],
)
def test_a_refusal_skips_that_account_alone(google, account, other, connection, fault, said, advice):
    google.inject(fault, when=lambda request: str(request.customer_id) == str(account.id))
    output = connection.sync(hours=1)

    assert all(text in output.warnings for text in (str(account.id), said, advice))
    assert {row["customer_id"] for row in output.records()} == {other.id}
    assert output.statuses(REPORT)[account.id]["status"] == "refused"
    assert sum(request.kind == "token" for request in output.requests) == 1
    google.clear_faults()
    connection.sync(hours=1)
    assert connection.warehouse.totals(REPORT) == facts(account, other)


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        *each("queryError", "UNRECOGNIZED_FIELD BAD_FIELD_NAME BAD_ENUM_CONSTANT UNEXPECTED_INPUT"),
        *each("queryError", "PROHIBITED_METRIC_IN_SELECT_OR_WHERE_CLAUSE EXPECTED_FILTERS_ON_DATE_RANGE"),
        *each("queryError", "DATE_RANGE_TOO_NARROW INVALID_DATE_FORMAT"),
        *each("requestError", "PAGE_SIZE_NOT_SUPPORTED"),
        *each("changeEventError", "LIMIT_NOT_SPECIFIED"),
        *each("clickViewError", "EXPECTED_FILTER_ON_A_SINGLE_DAY"),
        (ads_error("queryError", "UNRECOGNIZED_FIELD", "Unrecognized field: 'x'."), "Unrecognized field: 'x'."),
    ],
)
def test_a_bad_query_fails_its_stream_alone_and_is_never_retried(google, connection, fault, said):
    injection = google.inject(fault, when=is_report)
    output = connection.sync(hours=1, may_fail=True)

    assert output.errors[0]["failure_type"] == "config_error" and said in output.errors[0]["message"]
    assert output.errors[0]["stream_descriptor"]["name"] == REPORT
    assert injection.hits == 2  # once in each account
    assert len(output.records("keyword_view")) == 2
    assert connection.sync(minutes=5, may_fail=True).failed


def test_a_denied_metric_pauses_its_stream_with_a_warning_at_each_sync(google, account, other, connection):
    injection = google.inject(ads_error(AUTHORIZATION, "METRIC_ACCESS_DENIED"), when=is_report)
    assert len(connection.sync(hours=1).records("keyword_view")) == 2

    for wait, asked in ((5, 0), (55, 2)):
        hits = injection.hits
        assert f"{REPORT} is paused" in connection.sync(minutes=wait).warnings
        assert injection.hits - hits == asked
    google.clear_faults()
    connection.sync(hours=1)
    assert connection.warehouse.totals(REPORT) == facts(account, other)


@pytest.mark.parametrize(
    "fault",
    [
        *(ads_error("internalError", code) for code in ("INTERNAL_ERROR", "TRANSIENT_ERROR", "DEADLINE_EXCEEDED")),
        *(faults.bare(status) for status in (500, 503, 504, 429, 401)),
        *(faults.html(502), faults.html(200), faults.cut(), faults.cut(mid_reply=False), faults.truncated()),
        *(faults.stall(), faults.stall(mid_reply=True)),
        ads_error("quotaError", "RESOURCE_TEMPORARILY_EXHAUSTED"),
        ads_error(AUTHENTICATION, "OAUTH_TOKEN_EXPIRED"),
    ],
)
@pytest.mark.parametrize("on_a_later_page", [False, True])
def test_a_passing_fault_is_cured_within_the_sync(google, account, other, connection, fault, on_a_later_page):
    google.page_size = 25
    connection.config["request_timeout_ms"] = STALL_MS
    injection = google.inject(fault, when=lambda r: is_report(r) and bool(r.page_token) == on_a_later_page, times=1)
    output = connection.sync(hours=1)

    assert (injection.hits, len(output.records(REPORT)), output.warnings) == (1, 2, "")
    assert connection.warehouse.totals(REPORT) == facts(account, other)


@pytest.mark.parametrize(
    "fault",
    [
        faults.on_token_endpoint(faults.html(502)),
        faults.on_token_endpoint(faults.html(200)),
        faults.on_token_endpoint(faults.cut(mid_reply=False)),
        faults.token_error("temporarily_unavailable", status=400),
    ],
)
def test_a_passing_fault_of_the_token_endpoint_is_retried(google, connection, fault, sleeps):
    google.inject(fault, times=2)
    assert len(connection.sync(hours=1).records(REPORT)) == 2


def test_retries_are_bounded_back_off_and_are_counted(google, account, connection, sleeps):
    connection.config |= {"max_retries": 2, "retry_backoff_ms": 1000}
    injection = google.inject(
        ads_error("internalError", "INTERNAL_ERROR"),
        when=lambda r: is_report(r) and str(r.customer_id) == str(account.id),
    )
    output = connection.sync(hours=1)

    assert injection.hits == 3
    assert 1 <= sleeps[0] <= 1.25 and 2 <= sleeps[1] <= 2.5
    assert len(output.records(REPORT)) == 1
    assert f"; {output.operations} operations spent" in output.logs


def test_an_outage_is_asked_of_fewer_accounts_each_time(google):
    ids = [str(google.add_account(1000000000 + number).id) for number in range(100)]
    connection = Connection(google, ",".join(ids), ["customer_performance", REPORT], num_workers=1)
    connection.sync()
    google.inject(faults.bare(503))
    outputs = [connection.sync(hours=hours, may_fail=True) for hours in (1, 0, 0)]

    assert all(output.errors[0]["failure_type"] == "transient_error" for output in outputs)
    first_retries = 8 * 3
    assert [len(output.queries()) for output in outputs] == [64 + 16 + first_retries, 16 + 4, 4 + 4]
    google.clear_faults()
    assert {row["status"] for row in connection.sync().records("sync_status")} == {"ok"}


def test_an_unreachable_api_is_a_transient_error_that_names_the_host(google, account, monkeypatch):
    connection = Connection(google, account, ["campaign"])
    connection.discover()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{closed.getsockname()[1]}"
        env = {**google.env, "GOOGLE_ADS_ENDPOINT": f"http://{host}"}
        monkeypatch.setattr(type(google), "env", env)
        for output in (connection.check(), connection.sync(may_fail=True)):
            error = output.errors[0]
            assert error["failure_type"] == "transient_error"
            assert f"Could not reach {host}" in error["message"] and "network" in error["message"]


@pytest.mark.parametrize("kind", ["service_account", "refresh_token"])
def test_a_token_that_expires_mid_read_is_renewed(google, account, kind):
    google.page_size = 10
    connection = Connection(google, account, [REPORT], credentials=google.credentials(kind))
    connection.discover()
    expiries = iter([google.expire_access_tokens])
    google.inject(faults.bare(500), when=lambda request: request.page_token and next(expiries, bool)())
    output = connection.sync()

    assert sum(request.kind == "token" for request in output.requests) == 2
    assert connection.warehouse.totals(REPORT) == facts(account)


def test_an_access_token_is_never_renewed(google, account):
    connection = Connection(google, account, [REPORT], credentials=google.credentials("access_token"))
    connection.sync()
    output = connection.sync(hours=2, may_fail=True)
    assert [request.kind for request in output.requests] == ["search", "search"]  # the read, and a probe
    assert output.errors[0]["failure_type"] == "config_error" and "expired" in output.errors[0]["message"]


@pytest.mark.parametrize("fault", [faults.expired_page_token(), faults.invalid_page_token()])
@pytest.mark.parametrize("mode", ["incremental", "full_refresh"])
@pytest.mark.parametrize(
    ("stream", "start"), [(REPORT, "2026-08-01"), ("search_term_view", "2026-09-24"), ("ad_group", ""), ("label", "")]
)
def test_a_lost_page_token_restarts_the_query_and_no_id_is_sent_twice(google, account, fault, mode, stream, start):
    for number in range(12):
        account.create("label")
        account.add_fact(account.today(), account.create("ad_group"), search_term=f"term {number}", impressions=1)
    expected = {row["id"] for row in Connection(google, account, [stream], start_date=start).sync().records()}
    google.page_size = 4
    pages = iter(range(1, 1000))
    injection = google.inject(
        fault, when=lambda r: r.kind == "search" and r.resource != "change_status" and next(pages) == 2
    )
    output = Connection(google, account, [stream], start_date=start, mode=mode).sync()

    assert injection.hits == 1
    assert {row["id"] for row in output.records()} == expected


def test_restarts_are_bounded(google, account):
    google.page_size = 1
    connection = Connection(google, account, [REPORT], start_date="2026-09-24")
    connection.discover()
    injection = google.inject(faults.expired_page_token(), when=is_report)
    assert connection.sync(may_fail=True).errors[0]["failure_type"] == "transient_error"
    assert injection.hits == 4


@pytest.mark.parametrize("fault", [None, faults.stall()])
def test_a_range_that_is_too_slow_is_narrowed(google, account, fault):
    injection = google.inject(faults.too_slow(3, fault))
    connection = Connection(google, account, [REPORT], start_date="2026-08-01", request_timeout_ms=STALL_MS)
    connection.sync()
    assert connection.warehouse.totals(REPORT) == facts(account)
    assert injection.hits == 6  # three in the poll, and three in the history


@pytest.mark.parametrize("time_outs", [1, 2])
def test_a_spell_of_time_outs_costs_little_and_is_then_forgotten(google, account, time_outs):
    google.inject(faults.bare(504), when=is_report, times=time_outs)
    connection = Connection(google, account, [REPORT])
    assert len(connection.sync().queries("campaign")) <= 12
    assert connection.warehouse.totals(REPORT) == facts(account)
    assert len(connection.sync(hours=1).queries("campaign")) == 1


def test_a_reply_that_is_too_large_is_read_in_parts(google, account):
    google.inject(faults.too_slow(20, ads_error("sizeLimitError", "RESPONSE_SIZE_LIMIT_EXCEEDED")))
    connection = Connection(google, account, [REPORT], start_date="2026-05-01")
    connection.sync()
    assert connection.warehouse.totals(REPORT) == facts(account)


@pytest.mark.parametrize(("widest", "refusals"), [(31, 1), (30, 2)])
def test_a_range_that_google_finds_too_wide_is_read_by_the_month(google, account, widest, refusals):
    injection = google.inject(faults.too_slow(widest, ads_error("queryError", "DATE_RANGE_TOO_WIDE")))
    connection = Connection(google, account, [REPORT], start_date="2026-05-01")
    connection.sync()
    assert (injection.hits, connection.warehouse.totals(REPORT)) == (refusals, facts(account))


@pytest.mark.parametrize("mode", ["incremental", "full_refresh"])
def test_entities_load_while_their_feed_fails(google, account, mode):
    google.inject(faults.bare(500), when=lambda request: request.resource == "change_status")
    output = Connection(google, account, ["campaign", "ad_group"], mode=mode).sync()
    assert len(output.records()) == 2 and "without their change times" in output.warnings


def test_a_row_of_the_wrong_type_is_a_transient_error_that_sends_nothing(google, connection):
    def spoil(request, proceed):
        return dataclasses.replace(proceed(), body=b'{"results": [{"metrics": {"clicks": "many"}}], "fieldMask": "x"}')

    google.inject(faults.Fault(spoil), when=is_report)
    output = connection.sync(hours=1, may_fail=True)
    assert output.errors[0]["failure_type"] == "transient_error" and "unreadable row" in output.errors[0]["message"]
    assert not output.records(REPORT)


def test_days_that_google_finds_too_old_move_the_start_and_delete_nothing(google, account):
    fault = ads_error("dateRangeError", "REQUESTED_DATE_GRANULARITY_NOT_SUPPORTED")
    google.inject(fault, when=lambda request: is_report(request) and str(request.date_range[0]) < "2023-08-28")
    connection = Connection(google, account, [REPORT], start_date="2020-01-01")

    assert "Starting at 2023-08-29 instead" in connection.sync().warnings
    assert connection.warehouse.totals(REPORT) == facts(account)
    assert not connection.sync().requests


@pytest.mark.parametrize("scope", ["DEVELOPER", "ACCOUNT"])
def test_a_short_delay_is_waited_out(google, connection, sleeps, scope):
    google.inject(faults.quota(scope, 5.5), times=1)
    assert len(connection.sync(hours=1).records(REPORT)) == 2
    assert sleeps == [5.5]


@pytest.mark.parametrize(
    ("delay", "until", "hours"), [(40_000, "2026-09-25 03:06 UTC", 11), (None, "2026-09-24 17:00 UTC", 0.9)]
)
def test_the_projects_quota_ends_the_sync_well_and_silences_the_next(
    google, account, other, connection, delay, until, hours
):
    google.inject(faults.quota("DEVELOPER", delay), when=is_report, times=1)
    output = connection.sync(hours=1)

    assert output.requests[-1].status == 429
    assert until in output.warnings
    assert {row["status"] for row in output.statuses("keyword_view").values()} == {"throttled"}
    silent = connection.sync(hours=hours)
    assert not silent.requests and until in silent.warnings
    connection.sync(minutes=10)
    assert connection.warehouse.totals(REPORT) == facts(account, other)


def test_the_quota_may_be_spent_before_the_first_sync(google, account):
    connection = Connection(google, account)
    connection.discover()
    google.inject(faults.quota("DEVELOPER", 9000), times=1)

    assert "until" in connection.sync().warnings
    assert not connection.sync(hours=2).requests
    connection.sync(hours=1)
    assert connection.warehouse.totals(REPORT) == facts(account)


def test_an_accounts_quota_pauses_that_account_alone(google, account, other, connection):
    google.inject(
        faults.quota("ACCOUNT", 7200), when=lambda request: str(request.customer_id) == str(account.id), times=1
    )
    output = connection.sync(hours=1)
    assert {row["customer_id"] for row in output.records()} == {other.id}
    assert output.statuses(REPORT)[account.id]["status"] == "throttled"

    assert {str(request.customer_id) for request in connection.sync(hours=1).queries()} == {str(other.id)}
    connection.sync(hours=1)
    assert connection.warehouse.totals(REPORT) == facts(account, other)


@pytest.mark.parametrize(("term", "minutes"), [("SHORT", 5), ("LONG", 60)])
def test_a_costly_query_pauses_its_stream_alone(google, connection, term, minutes):
    google.inject(ads_error("quotaError", f"EXCESSIVE_{term}_TERM_QUERY_RESOURCE_CONSUMPTION"), when=is_report, times=2)
    output = connection.sync(hours=1)

    assert (len(output.records(REPORT)), len(output.records("keyword_view"))) == (0, 2)
    assert not any(map(is_report, connection.sync(minutes=minutes - 1).requests))
    assert len(connection.sync(minutes=1).records(REPORT)) == 2


def test_a_sunset_is_warned_of_in_advance(google, connection):
    assert "sunset" not in connection.sync().warnings
    assert "sunset of API v25 is in August 2027" in connection.sync(days=250).warnings


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_with_a_tenth_of_requests_failing_the_warehouse_still_ends_equal(google, seed):
    accounts = [
        seed_account(google.add_account(1000000000 + n), days=100, campaigns=2, full=False, active=True)
        for n in range(4)
    ]
    connection = Connection(
        google, ",".join(str(each.id) for each in accounts), resources=["agency"], max_retries=1, num_workers=1
    )
    connection.discover()
    google.page_size = 60
    injection = google.inject(faults.random_mix(0.1, seed))
    for number in range(6):
        accounts[0].edit(accounts[0].first("campaign"), name=f"Name {number}")
        accounts[1].drop(accounts[1].facts(accounts[1].today() - timedelta(number))[0])
        connection.sync(hours=9, may_fail=True)
    outputs = (connection.sync(minutes=2, may_fail=True) for _ in range(10))
    assert any(not output.failed and not output.warnings for output in outputs)

    assert injection.hits > 20
    assert connection.warehouse.totals(REPORT) == facts(*accounts)
    assert (
        connection.warehouse.column("campaign", "campaign_name").items()
        >= entities(accounts[0], "campaign", "name").items()
    )


@pytest.mark.parametrize("kind", ["service_account", "refresh_token", "access_token"])
def test_no_secret_reaches_output_even_when_google_echoes_it(google, account, kind):
    credentials = google.credentials(kind)
    connection = Connection(google, account, ["campaign"], credentials=credentials)
    connection.discover()
    secrets = [value for key, value in credentials.items() if key not in ("auth_type", "client_id")]
    if kind == "service_account":
        secrets = json.loads(secrets[0])["private_key"].splitlines()[1:-2]

    def echo(request, proceed):
        secrets.append(next(value for name, value in request.headers.items() if name.lower() == "authorization")[7:])
        said = f"{secrets[-1]} {credentials.get('refresh_token')}"
        return ads_error(AUTHORIZATION, "USER_PERMISSION_DENIED", said).answer(request, proceed)

    google.inject(faults.Fault(echo), when=lambda request: request.resource == "change_status")
    output = connection.sync(may_fail=True)
    positions = [text.decode() for text in map(unpacked_positions, connection.state.values())]
    assert "****" in output.warnings
    assert not [secret for secret in secrets if secret in output.text.decode() + "".join(positions)]


def unpacked_positions(state):
    return zlib.decompress(base64.b64decode(state["positions"])) if "positions" in state else b""
