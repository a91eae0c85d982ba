"""The sandbox refuses, counts and fails as Google does, over real HTTP."""

import json
from datetime import UTC, datetime, timedelta

import jwt
import pytest
import requests

from dev.sandbox import Sandbox, faults, seed_account

NOW = datetime(2026, 9, 24, 15, tzinfo=UTC)
MANAGER, CLIENT, PLAIN = 1000000001, 1000000002, 1000000003
IDS = "SELECT campaign.id FROM campaign"
DAILY = "SELECT segments.date, metrics.clicks FROM campaign"
STATUS = "SELECT change_status.campaign FROM change_status WHERE change_status.last_change_date_time"
EVENT = "SELECT change_event.campaign FROM change_event WHERE change_event.change_date_time"


@pytest.fixture
def google():
    with Sandbox(now=NOW) as google:
        google.add_account(CLIENT, manager=google.add_manager(MANAGER))
        seed_account(google.add_account(PLAIN))
        yield google


def call(google, path, body, headers=None, timeout=30):
    token = google.credentials("access_token")["access_token"]
    headers = {"Authorization": f"Bearer {token}"} | (headers or {})
    method = "GET" if body is None else "POST"
    return requests.request(method, f"{google.url}/{path}", json=body, headers=headers, timeout=timeout)


def search(google, query=IDS, customer=PLAIN, headers=None, timeout=30, **body):
    return call(google, f"v25/customers/{customer}/googleAds:search", {"query": query, **body}, headers, timeout)


def failure(response):
    return response.json()["error"]["details"][0]["errors"][0]


def code(response):
    ((family, name),) = failure(response)["errorCode"].items()
    faults.ads_error(family, name)  # raises unless Google's protos have this code
    return name


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SELECT campaign.id, FROM campaign", "BAD_FIELD_NAME"),
        ("SELECT campaign.id", "UNEXPECTED_END_OF_QUERY"),
        (IDS + ";", "UNEXPECTED_INPUT"),
        (IDS + " WHERE campaign.id = 1 OR campaign.id = 2", "UNEXPECTED_INPUT"),
        ("SELECT\u00a0campaign.id FROM campaign", "BAD_SYMBOL"),
        (IDS + " WHERE campaign.name = 'a\nb'", "STRING_NOT_TERMINATED"),
        (IDS + " LIMIT 0", "LIMIT_VALUE_TOO_LOW"),
        (IDS + " PARAMETERS drafts=true", "BAD_PARAMETER_NAME"),
        ("SELECT campaign.start_date FROM campaign", "UNRECOGNIZED_FIELD"),
        ("SELECT campaign.id FROM feed_item", "BAD_RESOURCE_TYPE_IN_FROM_CLAUSE"),
        ("SELECT ad_group.id FROM campaign", "PROHIBITED_RESOURCE_TYPE_IN_SELECT_CLAUSE"),
        ("SELECT metrics.clicks FROM label", "PROHIBITED_METRIC_IN_SELECT_OR_WHERE_CLAUSE"),
        (
            "SELECT segments.conversion_action, metrics.clicks FROM campaign",
            "PROHIBITED_SEGMENT_WITH_METRIC_IN_SELECT_OR_WHERE_CLAUSE",
        ),
        (IDS + " ORDER BY campaign.resource_name", "PROHIBITED_FIELD_IN_ORDER_BY_CLAUSE"),
        (IDS + " WHERE campaign.status = 'ON'", "BAD_ENUM_CONSTANT"),
        (IDS + " WHERE metrics.ctr >= 0.1", "OPERATOR_FIELD_MISMATCH"),
        (IDS + " WHERE campaign.id IN ()", "PROHIBITED_EMPTY_LIST_IN_CONDITION"),
        (IDS + " WHERE campaign.id IN (1, '2')", "PROHIBITED_VALUE_COMBINATION_IN_LIST"),
        pytest.param(IDS + f" WHERE campaign.id IN ({'1,' * 20_000}1)", "FILTER_HAS_TOO_MANY_VALUES", id="long"),
        (IDS + " WHERE segments.device = MOBILE", "EXPECTED_REFERENCED_FIELD_IN_SELECT_CLAUSE"),
        (
            "SELECT campaign.id FROM campaign_asset WHERE campaign.status = ENABLED",
            "EXPECTED_REFERENCED_FIELD_IN_SELECT_CLAUSE",
        ),
        (DAILY + " WHERE segments.date > '2026-01-01'", "EXPECTED_FILTERS_ON_DATE_RANGE"),
        (DAILY + " WHERE segments.date = '2026-02-30'", "INVALID_DATE_FORMAT"),
        (DAILY + " WHERE segments.date DURING LAST_YEAR", "INVALID_VALUE_WITH_DURING_OPERATOR"),
        (DAILY + " WHERE segments.week = '2026-09-22'", "MISALIGNED_DATE_FOR_FILTER"),
        (DAILY + " WHERE segments.date BETWEEN '20260902' AND '20260901'", "DATE_RANGE_TOO_NARROW"),
        (DAILY + " WHERE segments.date = '2023-08-23'", "REQUESTED_DATE_GRANULARITY_NOT_SUPPORTED"),
        ("SELECT click_view.gclid FROM click_view", "EXPECTED_FILTER_ON_A_SINGLE_DAY"),
        ("SELECT click_view.gclid FROM click_view WHERE segments.date = '2026-06-25'", "DATE_TOO_OLD"),
        (STATUS + " >= '2026-09-01' LIMIT 1", "CHANGE_DATE_RANGE_INFINITE"),
        (STATUS + " BETWEEN '2026-09-02' AND '2026-09-01' LIMIT 1", "CHANGE_DATE_RANGE_NEGATIVE"),
        (STATUS + " DURING TODAY", "LIMIT_NOT_SPECIFIED"),
        (EVENT + " DURING TODAY LIMIT 10001", "INVALID_LIMIT_CLAUSE"),
        (EVENT + " BETWEEN '2026-08-25' AND '2026-09-01' LIMIT 1", "START_DATE_TOO_OLD"),
    ],
)
def test_a_bad_query_is_refused_and_costs_an_operation(google, query, expected):
    response = search(google, query)
    assert (response.status_code, code(response), google.operations) == (400, expected, 1)


def test_accounts_are_reached_directly_or_through_their_manager(google):
    login = {"login-customer-id": str(MANAGER)}
    assert search(google, customer=CLIENT, headers=login).json().keys() == {"fieldMask", "queryResourceConsumption"}
    assert code(search(google, customer=CLIENT)) == "USER_PERMISSION_DENIED"
    assert code(search(google, headers=login)) == "USER_PERMISSION_DENIED"
    assert code(search(google, customer=1000000009)) == "CUSTOMER_NOT_FOUND"
    assert code(search(google, customer="100-000-0003")) == "INVALID_CUSTOMER_ID"
    assert code(search(google, "SELECT metrics.clicks FROM customer", MANAGER)) == "REQUESTED_METRICS_FOR_MANAGER"
    client = google.account(CLIENT)
    client.edit(client.customer, status="CANCELED")
    assert code(search(google, customer=CLIENT, headers=login)) == "CUSTOMER_NOT_ENABLED"
    listed = call(google, "v25/customers:listAccessibleCustomers", None).json()
    assert listed == {"resourceNames": [f"customers/{MANAGER}", f"customers/{PLAIN}"]}


def test_versions_and_retired_options(google):
    token = {"developer-token": "x"}
    path = f"customers/{PLAIN}/googleAds:search"
    assert len(call(google, f"v23/{path}Stream", {"query": IDS}, token).json()[0]["results"]) == 5
    assert call(google, f"v25/{path}Stream", {"query": IDS}, token).json()[0]["error"]["code"] == 400
    assert code(call(google, f"v21/{path}", {"query": IDS})) == "UNSUPPORTED_VERSION"
    assert code(search(google, pageSize=10)) == "PAGE_SIZE_NOT_SUPPORTED"


@pytest.mark.parametrize("prepare", [False, True])
def test_pages_are_free_and_fixed_until_their_token_expires(google, prepare):
    google.page_size, google.prepare = 3, prepare
    first = search(google, searchSettings={"returnTotalResultsCount": True}).json()
    google.account(PLAIN).create("campaign")
    token = first["nextPageToken"]
    second = search(google, pageToken=token).json()
    assert (first["totalResultsCount"], len(second["results"]), google.operations) == ("5", 2, 1)
    assert "nextPageToken" not in second
    assert code(search(google, IDS + " LIMIT 9", pageToken=token)) == "INVALID_PAGE_TOKEN"
    google.clock.advance(timedelta(hours=3))
    assert code(search(google, pageToken=token)) == "EXPIRED_PAGE_TOKEN"
    assert search(google, searchSettings={"returnTotalResultsCount": True}).json()["totalResultsCount"] == "6"


def test_field_search_returns_only_what_is_selected(google):
    query = "SELECT data_type, enum_values WHERE name IN ('segments.date')"
    (row,) = call(google, "v25/googleAdsFields:search", {"query": query}).json()["results"]
    assert row == {"resourceName": "googleAdsFields/segments.date", "dataType": "DATE"}


def test_the_daily_quota_slides(google):
    google.daily_quota = 2
    for _ in range(2):
        assert search(google).ok
        google.clock.advance(timedelta(hours=1))
    details = failure(search(google))["details"]["quotaErrorDetails"]
    assert (details["rateScope"], details["retryDelay"]) == ("DEVELOPER", "82800s")
    google.clock.advance(timedelta(seconds=82800))
    assert search(google).ok


@pytest.mark.parametrize(
    ("claims", "error"),
    [
        ({}, None),
        ({"iat": int(NOW.timestamp()) + 900}, "invalid_grant"),
        ({"exp": int(NOW.timestamp()) + 7200}, "invalid_grant"),
        ({"aud": "elsewhere"}, "invalid_grant"),
        ({"scope": ""}, "invalid_scope"),
    ],
)
def test_a_service_accounts_assertion_is_verified(google, claims, error):
    key = json.loads(google.credentials("service_account")["service_account_key"])
    now = int(NOW.timestamp())
    good = {"iss": key["client_email"], "aud": key["token_uri"], "iat": now, "exp": now + 3600}
    good["scope"] = "https://www.googleapis.com/auth/adwords"
    assertion = jwt.encode(good | claims, key["private_key"], "RS256")

    def exchange(assertion):
        form = {"grant_type": "urn:ietf:params:oauth:grant-type:jwt-bearer", "assertion": assertion}
        return requests.post(google.env["GOOGLE_OAUTH_TOKEN_URL"], form, timeout=30).json()

    assert exchange(assertion).get("error") == error
    assert exchange(assertion[:-8] + "AAAAAAAA")["error_description"] == "Invalid JWT Signature."


def test_access_tokens_expire_and_grants_can_be_revoked(google):
    form = google.credentials("refresh_token") | {"grant_type": "refresh_token"}
    url = google.env["GOOGLE_OAUTH_TOKEN_URL"]
    bearer = {"Authorization": "Bearer " + requests.post(url, form, timeout=30).json()["access_token"]}
    assert search(google, headers=bearer).ok
    google.clock.advance(timedelta(hours=1))
    assert search(google, headers=bearer).status_code == 401
    google.revoke_grant()
    assert requests.post(url, form, timeout=30).json()["error"] == "invalid_grant"


@pytest.mark.parametrize(
    ("fault", "raised"),
    [
        (faults.cut(), requests.exceptions.ChunkedEncodingError),
        (faults.cut(mid_reply=False), requests.ConnectionError),
        (faults.truncated(), requests.JSONDecodeError),
        (faults.html(), requests.JSONDecodeError),
        (faults.stall(0.01), requests.ConnectionError),
    ],
)
def test_broken_replies_cost_nothing_and_pass(google, fault, raised):
    google.inject(fault, times=1)
    with pytest.raises(raised):
        search(google).json()
    assert (search(google).ok, google.operations) == (True, 1)


def test_faults_choose_their_requests(google):
    google.inject(faults.too_slow(7), when=lambda request: request.resource == "campaign")
    assert search(google, DAILY + " WHERE segments.date DURING LAST_7_DAYS").ok
    assert search(google, DAILY + " WHERE segments.date DURING LAST_14_DAYS").status_code == 504
    google.clear_faults()
    assert search(google, DAILY + " WHERE segments.date DURING LAST_14_DAYS").ok
    assert [(r.days, r.error) for r in google.requests] == [(7, ""), (14, "DEADLINE_EXCEEDED"), (14, "")]
