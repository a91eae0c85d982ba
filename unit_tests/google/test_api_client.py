"""The client's side of the wire, against canned replies."""

import gzip

import pytest
import requests

from source_google_ads.catalog.gaql.query import Query
from source_google_ads.config import read_config
from source_google_ads.config.form import Findings
from source_google_ads.engine.running.requests import Requests
from source_google_ads.google.accounts.account import Account
from source_google_ads.google.api.errors import ApiError

HOST = "http://127.0.0.1:9"
SEARCH = f"{HOST}/v25/customers/1112223333/googleAds:search"
QUERY = Query(("label.id",), "label")
ACCOUNT = Account("1112223333", login="9000000001", other_logins=(None,))


def page(*ids, token=None):
    rows = {"results": [{"label": {"id": each}} for each in ids], "fieldMask": "label.id"}
    return {"json": rows | ({"nextPageToken": token} if token else {})}


def failure(status, family, code, **details):
    error = {"errorCode": {family: code}, "message": "Google's words.", "details": details}
    return {
        "status_code": status,
        "json": {"error": {"code": status, "details": [{"errors": [error], "requestId": "r1"}]}},
    }


@pytest.fixture
def api(requests_mock, monkeypatch):
    monkeypatch.setenv("GOOGLE_ADS_ENDPOINT", HOST)
    monkeypatch.setenv("GOOGLE_OAUTH_TOKEN_URL", f"{HOST}/token")
    requests_mock.post(f"{HOST}/token", [{"json": {"access_token": f"token-{n}", "expires_in": 3600}} for n in (1, 2)])
    credentials = {"auth_type": "refresh_token", "client_id": "id", "client_secret": "hush", "refresh_token": "again"}
    config = {"credentials": credentials, "customer_id": ACCOUNT.id, "retry_backoff_ms": 0}
    return Requests(read_config(config, Findings()), 20)


def ids(api):
    return [row["label"]["id"] for row in api.call("label", lambda client: client.search_all(QUERY), ACCOUNT)]


def test_later_pages_repeat_the_query_and_cost_nothing(api, requests_mock):
    search = requests_mock.post(SEARCH, [page(1, token="next"), page(2)])
    assert (ids(api), api.spent) == ([1, 2], 1)
    assert [each.json() for each in search.request_history] == [
        {"query": str(QUERY)},
        {"query": str(QUERY), "pageToken": "next"},
    ]
    headers = search.last_request.headers
    assert (headers["Authorization"], headers["login-customer-id"]) == ("Bearer token-1", "9000000001")
    assert "developer-token" not in headers and "gzip" in headers["User-Agent"]


def test_a_compressed_reply_is_read(api, requests_mock):
    body = b'{"results": [{"label": {"id": 1}}], "fieldMask": "label.id"}'
    requests_mock.post(SEARCH, content=gzip.compress(body), headers={"Content-Encoding": "gzip"})
    assert ids(api) == [1]


@pytest.mark.parametrize(
    "fault",
    [
        {"status_code": 503, "text": "<html>"},
        {"text": '{"results": ['},
        {"exc": requests.ConnectionError},
        {"exc": requests.ReadTimeout},
    ],
)
def test_a_later_page_is_retried_alone(api, requests_mock, fault):
    search = requests_mock.post(SEARCH, [page(1, token="next"), fault, page(2)])
    assert ids(api) == [1, 2] and search.call_count == 3


def test_an_expired_page_token_runs_the_query_again_and_is_counted(api, requests_mock):
    requests_mock.post(SEARCH, [page(1, token="old"), failure(400, "requestError", "EXPIRED_PAGE_TOKEN"), page(1, 2)])
    assert (ids(api), api.spent) == ([1, 2], 3)


def test_a_repeated_page_token_is_an_error_not_a_loop(api, requests_mock):
    requests_mock.post(SEARCH, **page(1, token="again"))
    with pytest.raises(ApiError, match="repeated a page token"):
        ids(api)


def test_a_refused_token_is_renewed_once(api, requests_mock):
    search = requests_mock.post(SEARCH, status_code=401)
    with pytest.raises(ApiError, match="HTTP 401"):
        ids(api)
    assert [each.headers["Authorization"] for each in search.request_history][:2] == [
        "Bearer token-1",
        "Bearer token-2",
    ]
    assert search.call_count == 2 * 2, "the query and the account's probe"


def test_a_refused_route_gives_way_to_the_next_which_is_then_kept(api, requests_mock):
    search = requests_mock.post(
        SEARCH, [failure(403, "authorizationError", "USER_PERMISSION_DENIED"), page(1, token="next"), page(2)]
    )
    assert ids(api) == [1, 2]
    assert [each.headers.get("login-customer-id") for each in search.request_history] == ["9000000001", None, None]


def test_a_bad_query_and_a_long_delay_are_not_retried(api, requests_mock):
    quota = failure(429, "quotaError", "RESOURCE_EXHAUSTED", quotaErrorDetails={"retryDelay": "8962.5s"})
    search = requests_mock.post(SEARCH, [failure(400, "queryError", "BAD_FIELD_NAME"), quota])
    with pytest.raises(ApiError, match=r"BAD_FIELD_NAME for account 1112223333 \(request r1\): \"Google's words"):
        ids(api)
    with pytest.raises(ApiError) as caught:
        api.call("another step", lambda client: client.search_all(QUERY), ACCOUNT)
    assert (caught.value.delay, search.call_count) == (8962.5, 2)


def test_a_redirect_is_not_followed(api, requests_mock):
    requests_mock.post(SEARCH, status_code=307, headers={"Location": f"{HOST}/elsewhere"})
    with pytest.raises(ApiError, match="HTTP 307"):
        ids(api)
    assert not any("elsewhere" in each.url for each in requests_mock.request_history)
