"""The consent page and the authorization-code grant."""

from datetime import timedelta
from urllib.parse import parse_qsl, urlsplit

import pytest
import requests
from google_auth_oauthlib.flow import InstalledAppFlow

from dev.sandbox import Sandbox, faults
from dev.sandbox.oauth import CLIENT_ID, CLIENT_SECRET, SCOPE

BACK = "http://127.0.0.1:8123/"  # redirects are read, never followed
# The example in RFC 7636.
VERIFIER, CHALLENGE = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk", "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM"


@pytest.fixture
def google():
    with Sandbox() as sandbox:
        yield sandbox


def ask(google, **changes):
    asked = {"client_id": CLIENT_ID, "redirect_uri": BACK, "response_type": "code", "scope": SCOPE, "state": "a b"}
    asked |= {"code_challenge": CHALLENGE, "code_challenge_method": "S256", **changes}
    return requests.get(google.env["GOOGLE_OAUTH_AUTH_URL"], asked, allow_redirects=False, timeout=30)


def answer(response):
    assert response.status_code == 302 and response.headers["Location"].startswith(BACK + "?")
    return dict(parse_qsl(urlsplit(response.headers["Location"]).query))


def exchange(google, code, **changes):
    form = {"grant_type": "authorization_code", "code": code, "redirect_uri": BACK, "code_verifier": VERIFIER}
    form |= {"client_id": CLIENT_ID, "client_secret": CLIENT_SECRET, **changes}
    return requests.post(google.env["GOOGLE_OAUTH_TOKEN_URL"], form, timeout=30).json()


def test_googles_own_flow_gets_a_refresh_token_that_works(google, monkeypatch):
    monkeypatch.setenv("OAUTHLIB_INSECURE_TRANSPORT", "1")
    client = {"client_id": CLIENT_ID, "client_secret": CLIENT_SECRET}
    urls = {"auth_uri": google.env["GOOGLE_OAUTH_AUTH_URL"], "token_uri": google.env["GOOGLE_OAUTH_TOKEN_URL"]}
    flow = InstalledAppFlow.from_client_config({"installed": client | urls}, [SCOPE], redirect_uri=BACK)
    redirect = requests.get(flow.authorization_url()[0], allow_redirects=False, timeout=30)
    flow.fetch_token(authorization_response=redirect.headers["Location"])

    form = client | {"grant_type": "refresh_token", "refresh_token": flow.credentials.refresh_token}
    for token in (flow.credentials.token, requests.post(urls["token_uri"], form, timeout=30).json()["access_token"]):
        headers = {"Authorization": f"Bearer {token}"}
        assert requests.get(f"{google.url}/v25/customers:listAccessibleCustomers", headers=headers, timeout=30).ok


@pytest.mark.parametrize(
    ("changes", "status", "error"),
    [
        ({"client_id": "other"}, 401, "invalid_client"),
        ({"redirect_uri": "https://shop.example/"}, 400, "redirect_uri_mismatch"),
        ({"redirect_uri": "urn:ietf:wg:oauth:2.0:oob"}, 400, "redirect_uri_mismatch"),
        ({"response_type": "token"}, 400, "unsupported_response_type"),
        ({"scope": "adwords"}, 400, "invalid_scope"),
        ({"scope": None}, 400, "invalid_request"),
        ({"code_challenge_method": "MD5"}, 400, "invalid_request"),
    ],
)
def test_a_bad_request_is_shown_and_not_redirected(google, changes, status, error):
    response = ask(google, **changes)
    assert (response.status_code, "Location" in response.headers, error in response.text) == (status, False, True)


@pytest.mark.parametrize(
    ("changes", "error"),
    [
        ({"code_verifier": VERIFIER[::-1]}, "invalid_grant"),
        ({"code_verifier": None}, "invalid_grant"),
        ({"redirect_uri": BACK + "other"}, "redirect_uri_mismatch"),
        ({"client_secret": "other"}, "invalid_client"),
    ],
)
def test_a_code_is_bound_to_its_request(google, changes, error):
    assert exchange(google, answer(ask(google))["code"], **changes)["error"] == error


def test_a_code_works_once_and_soon_and_only_offline_access_has_a_refresh_token(google):
    google.inject(faults.bare(503))  # which is for the API alone
    online, offline, late = (answer(ask(google, access_type=kind))["code"] for kind in (None, "offline", None))
    assert exchange(google, online).keys() == {"access_token", "expires_in", "scope", "token_type"}
    assert "refresh_token" in exchange(google, offline)
    assert exchange(google, offline)["error"] == "invalid_grant"
    google.clock.advance(timedelta(minutes=11))
    assert exchange(google, late)["error"] == "invalid_grant"


def test_the_user_can_say_no(google):
    google.deny_consent()
    assert answer(ask(google)) == {"error": "access_denied", "state": "a b"}
