"""`init` goes from a key file or a consent to a config that syncs."""

import json
import socket
import stat
import webbrowser
from threading import Thread
from types import SimpleNamespace

import pytest
import requests

from dev.sandbox import faults
from integration_tests.commands.user import run


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("OAUTHLIB_INSECURE_TRANSPORT", "OAUTHLIB_RELAX_TOKEN_SCOPE"):
        monkeypatch.setenv(name, "")  # so that what init sets is undone


@pytest.fixture
def key(google, tmp_path):
    text = google.credentials("service_account")["service_account_key"]
    (tmp_path / "key.json").write_text(text, encoding="utf-8-sig")
    return ["--key-file", "key.json"]


@pytest.fixture
def oauth_client(google, tmp_path, monkeypatch):
    """A client's file, whose addresses lead nowhere, and a browser that follows the link."""
    client = google.credentials("refresh_token") | dict.fromkeys(("auth_uri", "token_uri"), "http://127.0.0.1:1/")
    (tmp_path / "client.json").write_text(json.dumps({"installed": client}))
    browser = SimpleNamespace(open=lambda url, **_: Thread(target=requests.get, args=[url]).start())
    monkeypatch.setattr(webbrowser, "get", lambda _: browser)
    return client


def written(tmp_path):
    assert stat.S_IMODE((tmp_path / "config.json").stat().st_mode) == 0o600
    return json.loads((tmp_path / "config.json").read_text())


def synced_accounts(google, on_duckdb):
    outcome = run(google, "sync")
    assert outcome.code == 0, outcome.text
    return sorted(on_duckdb.values("select distinct customer_id from campaign_performance"))


def test_questions_lead_to_a_config_that_syncs(google, key, clients, on_duckdb, tmp_path):
    outcome = run(google, "init", answers="key.json\nBasic\n900-000-0000\nagency\n")

    assert outcome.code == 0, outcome.text
    assert "900-000-0000  Agency (enabled, manager)\n    100-000-0000  Client 0 (enabled, USD" in outcome.text
    assert "PRIVATE KEY" not in outcome.text
    assert (written(tmp_path)["resources"], written(tmp_path)["daily_operations_budget"]) == (["agency"], 15000)
    assert "add history to resources" in outcome.text and "source-google-ads doctor" in outcome.text
    assert synced_accounts(google, on_duckdb) == [each.id for each in clients]


def test_with_nobody_to_ask_it_takes_all_accounts(google, key, account, clients, on_duckdb, tmp_path):
    assert run(google, "init", *key).code == 0
    assert synced_accounts(google, on_duckdb) == [*(each.id for each in clients), account.id]
    assert "in 6 accounts" in run(google, "verify").text
    assert written(tmp_path) | {"credentials": 0} == {
        "credentials": 0,
        "customer_id": "all",
        "resources": ["overview", "history"],
        "daily_operations_budget": 2880,
    }


def test_a_client_is_reached_through_its_manager(google, key, clients, on_duckdb):
    outcome = run(google, "init", *key, "--customer-id", "100-000-0002", "--resources", "campaign_performance")
    assert outcome.code == 0, outcome.text
    assert synced_accounts(google, on_duckdb) == [1000000002]


def test_suspended_and_cancelled_clients_are_listed(google, key, manager):
    google.add_account(1000000001, manager=manager, name="Paused", status="SUSPENDED")
    google.add_account(1000000002, manager=manager, name="Gone", status="CANCELED", direct=True)
    outcome = run(google, "init", *key, "--customer-id", "1000000001,1000000002")
    assert "Paused (suspended, USD" in outcome.text and "Gone (cancelled, USD" in outcome.text
    assert outcome.code == 1 and "cannot read 1000000002." in outcome.text and outcome.text.count("100-000-0002") == 1


def test_consent_gives_a_refresh_token(google, oauth_client, account, on_duckdb, tmp_path):
    outcome = run(google, "init", "--client-secrets", "client.json", "--customer-id", account.id)

    assert outcome.code == 0, outcome.text
    credentials = written(tmp_path)["credentials"]
    assert credentials["refresh_token"] not in outcome.text and credentials["client_secret"] not in outcome.text
    assert synced_accounts(google, on_duckdb) == [account.id]


def test_a_denied_consent_writes_nothing(google, oauth_client, account, tmp_path):
    google.deny_consent()
    outcome = run(google, "init", "--client-id", oauth_client["client_id"], answers=oauth_client["client_secret"])
    assert outcome.code == 1 and "access_denied" in outcome.text
    assert not (tmp_path / "config.json").exists()


def test_a_config_is_replaced_only_when_forced(google, key, account, tmp_path):
    (tmp_path / "config.json").write_text("mine")
    refused = run(google, "init", *key)
    assert (refused.code, refused.requests, (tmp_path / "config.json").read_text()) == (1, [], "mine")
    assert run(google, "init", *key, "--force").code == 0
    assert written(tmp_path)["credentials"]["auth_type"] == "service_account"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--customer-id", "9998887777"], "cannot read 9998887777"),
        (["--resources", "campain"], "Did you mean campaign?"),
        (["--start-date", "1/2/26"], "YYYY-MM-DD"),
        (["--key-file", "missing.json"], "No such file"),
        (["--key-file", __file__], "not valid JSON"),
        (["--access-level", "gold"], "test, explorer, basic, standard"),
        (["--application-default"], "only one of"),
        (["--config", "key.json", "--force"], "would replace the credentials"),
        (["--secret-file", "config.json"], "would replace the credentials"),
        (["--secret-file", __file__], "exists. Add --force"),
        (["--secret-file", '{"private_key": "x"}'], "not a file's text"),
        (["--from", "key.json"], "init --key-file"),
        (["--config", "missing/config.json"], "cannot be written"),
    ],
)
def test_a_wrong_answer_is_explained(google, key, account, tmp_path, arguments, said):
    outcome = run(google, "init", *key, *arguments)
    assert outcome.code == 1 and said in outcome.text
    assert not (tmp_path / "config.json").exists()


def test_credentials_with_no_account_are_told_how_to_get_one(google, key):
    outcome = run(google, "init", *key)
    assert outcome.code == 1 and "Access and security" in outcome.text


def accounts_read(google):
    outcome = run(google, "sync")
    assert outcome.code == 0, outcome.text
    return sorted({int(each.customer_id) for each in outcome.requests if each.resource == "campaign"})


@pytest.mark.parametrize("kind", ["key", "gcloud", "yaml"])
def test_the_secret_can_be_kept_apart(google, key, account, tmp_path, kind):
    login = google.credentials() | {"type": "authorized_user"}
    (tmp_path / "gcloud.json").write_text(json.dumps(login))
    (tmp_path / "yaml.json").write_text("json_key_file_path: key.json\nimpersonated_email: ads@example.com")
    google.oauth.delegated.add("ads@example.com")
    (tmp_path / "secrets").mkdir()

    outcome = run(
        google, "init", "--key-file", f"{kind}.json", "--secret-file", "secrets/ads.json", "--resources=campaign"
    )

    assert outcome.code == 0, outcome.text
    beside = {"impersonated_email": "ads@example.com"} if kind == "yaml" else {}
    assert written(tmp_path)["credentials"] == {"file": "secrets/ads.json", **beside}
    assert [stat.S_IMODE(each.stat().st_mode) for each in (tmp_path / "secrets").iterdir()] == [0o600]
    assert accounts_read(google) == [account.id]


def test_a_key_that_is_apart_already_is_only_named(google, key, account, tmp_path):
    before = (tmp_path / "key.json").read_bytes()
    assert run(google, "init", *key, "--secret-file", "./key.json", "--access-level", "standard").code == 0
    assert (written(tmp_path)["credentials"], written(tmp_path)["daily_operations_budget"]) == ({"file": "key.json"}, 0)
    assert (tmp_path / "key.json").read_bytes() == before


def test_default_credentials_leave_no_secret_in_the_config(google, key, account, tmp_path):
    (tmp_path / "key.json").write_text(google.credentials("service_account")["service_account_key"])
    outcome = run(google, "init", "--application-default", env={"GOOGLE_APPLICATION_CREDENTIALS": "key.json"})
    assert outcome.code == 0, outcome.text
    assert written(tmp_path)["credentials"] == {"auth_type": "application_default"}


@pytest.mark.parametrize("how", ["file", "file and port", "id"])
def test_a_web_client_that_cannot_return_is_refused_at_once(google, oauth_client, tmp_path, monkeypatch, how):
    monkeypatch.setattr("source_google_ads.commands.init.consent._WAIT_SECONDS", 1)
    google.oauth.consent.redirect_uris = listed = ["https://example.com/callback"]
    (tmp_path / "web.json").write_text(json.dumps({"web": oauth_client | {"redirect_uris": listed}}))
    by_id = ["--client-id", oauth_client["client_id"], "--client-secret", oauth_client["client_secret"]]
    by_file = ["--key-file", "web.json", *["--port", "8080"] * (how == "file and port")]

    outcome = run(google, "init", *(by_id if how == "id" else by_file))
    assert outcome.code == 1 and "Desktop app" in outcome.text and "Sign in as" not in outcome.text


def test_a_web_client_that_lists_this_machine_signs_in(google, oauth_client, account, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        google.oauth.consent.redirect_uris = listed = [f"http://127.0.0.1:{taken.getsockname()[1]}"]
        (tmp_path / "web.json").write_text(json.dumps({"web": oauth_client | {"redirect_uris": listed}}))
        assert "give another --port" in run(google, "init", "--key-file", "web.json").text
    assert run(google, "init", "--key-file", "web.json").code == 0
    assert written(tmp_path)["credentials"]["auth_type"] == "refresh_token"


def convert(google, tmp_path, *arguments, wrapper=None, **theirs):
    login = {name: value for name, value in google.credentials().items() if name != "auth_type"}
    config = {"credentials": login | {"developer_token": "old-developer-token", "access_token": "stale"}, **theirs}
    (tmp_path / "old.json").write_text(json.dumps({wrapper: config} if wrapper else config))
    return run(google, "init", "--from", "old.json", "--resources", "campaign", *arguments)


def test_airbytes_config_is_converted_whole(google, clients, on_duckdb, tmp_path):
    queries = {
        "Spend by day": "SELECT campaign.id, segments.date, metrics.cost_micros FROM campaign",
        "spend-by-day": "SELECT campaign.id, segments.date, metrics.clicks FROM campaign LIMIT 1",
        "top": "SELECT campaign.id, metrics.clicks FROM campaign ORDER BY metrics.clicks DESC LIMIT 1",
    }
    same = {"start_date": "2026-09-21", "end_date": "2026-09-23", "num_workers": 3}
    outcome = convert(
        google,
        tmp_path,
        customer_id="1000000001,1000000002,9000000000,9998887777",
        customer_status_filter=["ENABLED"],
        conversion_window_days=365,
        custom_queries_array=[{"table_name": name, "query": query} for name, query in queries.items()],
        **same,
    )

    assert outcome.code == 0, outcome.text
    assert all(text in outcome.text for text in ("cannot read 9998887777", "90, not 365", "customer_status_filter"))
    assert "developer_token is left out" in outcome.text and "old-developer-token" not in outcome.text
    assert written(tmp_path) | {"custom_queries": 0} == same | {
        "credentials": google.credentials(),
        "customer_id": "1000000001, 1000000002",
        "login_customer_id": "9000000000",
        "resources": ["campaign"],
        "conversion_window_days": 90,
        "custom_queries": 0,
        "daily_operations_budget": 2880,
    }
    synced = run(google, "sync")
    assert synced.code == 0, synced.text
    counts = [f"(select count(*) from custom_{name})" for name in ("Spend_by_day", "spend_by_day_2", "top")]
    assert on_duckdb.query(f"select {', '.join(counts)}") == [(6, 6, 2)]  # 2 accounts, 3 days


def test_clients_of_two_managers_are_reached_and_no_others(google, clients, tmp_path):
    other = google.add_manager(8000000000, name="Other agency")
    for number in (2000000000, 2000000001):
        google.add_account(number, manager=other)
    assert convert(google, tmp_path, customer_id="1000000003,2000000000").code == 0
    assert accounts_read(google) == [1000000003, 2000000000]


def test_no_account_is_left_out_for_a_passing_fault(google, account, clients, tmp_path):
    google.inject(faults.quota(retry_delay=3600), lambda request: request.resource == "customer_client")
    outcome = convert(google, tmp_path, customer_id=f"{account.id},{clients[0].id}")
    assert outcome.code == 1 and not (tmp_path / "config.json").exists()


def test_an_export_with_hidden_secrets_takes_new_credentials(google, key, account, tmp_path):
    hidden = dict.fromkeys(("client_id", "client_secret", "refresh_token", "developer_token"), "**********")
    export = {"wrapper": "configuration", "credentials": hidden, "sourceType": "google-ads"}
    refused = convert(google, tmp_path, **export)
    assert (refused.code, refused.requests) == (1, []) and "hidden" in refused.text and "--key-file" in refused.text
    assert convert(google, tmp_path, *key, **export).code == 0
    assert written(tmp_path)["customer_id"] == "all"


def test_a_query_that_cannot_be_converted_is_kept_and_named(google, account, tmp_path):
    outcome = convert(google, tmp_path, custom_queries=[{"table_name": "odd", "query": "SELECT * FROM campaign"}])
    assert outcome.code == 3 and "custom query 'odd'" in outcome.text
    assert written(tmp_path)["custom_queries"] == [{"name": "odd", "query": "SELECT * FROM campaign"}]
