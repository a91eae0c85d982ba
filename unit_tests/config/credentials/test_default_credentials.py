"""Google's default credentials are used when a config asks for them, from a file or a server on loopback."""

import json
from pathlib import Path

import pytest

from source_google_ads.config.file import load_config
from source_google_ads.warehouse.databases.bigquery.client import credentials_of

DEFAULT = {"auth_type": "application_default"}
REACHED = ["1112223333"]


@pytest.fixture
def set_default(monkeypatch):
    def write(content):
        Path("default.json").write_text(json.dumps(content))
        monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", "default.json")

    return write


def test_a_key_or_a_login_signs_in_only_at_googles_address(sign_in, set_default, serve, key, login):
    elsewhere = serve(lambda _: (500, {}))
    Path("ads.yaml").write_text("use_application_default_credentials: True")
    for content in (key, login | {"type": "authorized_user"}):
        set_default(content | {"token_uri": f"http://{elsewhere.host}", "universe_domain": "localhost"})
        assert sign_in(**DEFAULT) == sign_in(file="ads.yaml") == REACHED
    assert elsewhere.connections == 0


def test_a_machines_own_account_signs_in_to_google_ads_and_bigquery(google, sign_in, serve, monkeypatch):
    def answer(path):
        scopes.extend(path.split("%2F")[-1:] if "/token" in path else ())
        token = {"access_token": google.credentials("access_token")["access_token"], "expires_in": 3599}
        return 200, token if "/token" in path else {"email": "job@made-up.test"}

    scopes = []
    monkeypatch.setattr("google.auth.compute_engine._metadata._GCE_METADATA_HOST", serve(answer).host)
    monkeypatch.setattr("google.auth.compute_engine._metadata.is_on_gce", lambda request: True)

    assert sign_in(**DEFAULT) == REACHED
    credentials_of({}, load_config({"credentials": DEFAULT, "customer_id": "all"}).credentials).refresh(None)
    assert scopes == ["adwords", "bigquery"]


def test_workload_identity_works_but_sends_its_token_only_to_google(google, sign_in, set_default, serve, monkeypatch):
    token = {"access_token": google.credentials("access_token")["access_token"], "expires_in": 3599}
    replies = [(400, {"error": "invalid_grant"}), (200, token)]
    exchange = serve(lambda _: replies.pop(0))
    Path("identity.txt").write_text("made-up-identity")
    set_default(
        {
            "type": "external_account",
            "audience": "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/a/providers/b",
            "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
            "token_url": f"http://{exchange.host}/v1/token",
            "credential_source": {"file": "identity.txt"},
        }
    )
    assert "which is not Google" in sign_in(**DEFAULT) and exchange.connections == 0
    monkeypatch.setenv("GOOGLE_OAUTH_TOKEN_URL", f"http://{exchange.host}/token")
    assert "workload identity provider" in sign_in(**DEFAULT)
    assert sign_in(**DEFAULT) == REACHED


def test_their_absence_is_explained_only_when_google_is_asked(sign_in, key, monkeypatch):
    assert load_config({"credentials": DEFAULT, "customer_id": "all"}).customer_ids == ("all",)
    assert "has none" in sign_in(**DEFAULT) and "gcloud auth application-default login" in sign_in(**DEFAULT)

    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", json.dumps(key))
    assert "must be a file's path" in (message := sign_in(**DEFAULT)) and "PRIVATE KEY" not in message
