"""Input as people type it works, and what cannot work is refused with its cause and fix."""

import json
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

from dev.harness import Connection, run_command
from source_google_ads.config.form import specification


def failure_of(connection):
    output = connection.check()
    assert output.connection_status["status"] == "FAILED"
    assert [error["failure_type"] for error in output.errors] == ["config_error"]
    assert "Traceback" not in output.connection_status["message"]
    return output.connection_status["message"]


@pytest.mark.parametrize(
    "typed",
    [
        {"customer_id": " 111-222-3333\n"},
        {"customer_id": "111 222 3333,"},
        {"customer_id": "\ufeff111\u2013222\u20133333\u00a0"},
        {"customer_id": 1112223333},
        {"customer_id": "customers/1112223333; 1112223333 111-222-3333"},
        {"login_customer_id": "", "end_date": " ", "shard": None, "excluded_customer_ids": [""]},
        {"start_date": "2026/9/20"},
        {"start_date": "20260920"},
        {"start_date": "2026-09-20T00:00:00Z"},
        {"resources": "Campaign Performance"},
        {"report_interval": " 1 Hour", "entity_interval": 0, "conversion_window_days": "30", "api_version": "V25"},
        {"daily_operations_budget": "15,000", "include_client_accounts": "False", "shard": " 1 / 1 "},
    ],
)
def test_untidy_input_reads_like_clean_input(google, account, typed):
    clean = Connection(google, account, ["campaign_performance"], start_date="2026-09-20")
    expected = {row["id"]: row for row in clean.read().records()}
    clean.config |= typed
    output = clean.read()
    assert ({row["id"]: row for row in output.records()}, output.warnings) == (expected, "")
    assert len(expected) == 10


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ({"customer_id": "111-222-333"}, ["customer_id", "ten digits"]),
        ({"customer_id": "11122233331112223333"}, ["ten digits"]),
        ({"customer_id": "1112223333/../x"}, ["ten digits"]),
        ({"customer_id": ""}, ["customer_id is missing"]),
        ({"customer_id": ","}, ["ten digits"]),
        ({"login_customer_id": "1112223333\r\nX-Evil: 1"}, ["login_customer_id", "ten digits"]),
        ({"login_customer_id": "1112223333, 2223334444"}, ["one id"]),
        ({"excluded_customer_ids": ["1112223333"]}, ["also in excluded_customer_ids"]),
        ({"start_date": "01/02/2026"}, ["start_date", "YYYY-MM-DD"]),
        ({"end_date": "2026-02-30"}, ["end_date", "YYYY-MM-DD"]),
        ({"start_date": "2026-02-02", "end_date": "2026-02-01"}, ["is after end_date"]),
        ({"start_positions": ["keyword_veiw=today"]}, ["Did you mean keyword_view?"]),
        ({"start_positions": ["keyword_view"]}, ["name=date"]),
        ({"resources": ["campaigns"]}, ["Did you mean campaign?"]),
        ({"resources": ["zzz%"]}, ["matches no stream"]),
        ({"report_interval": "60"}, ["report_interval", "unit"]),
        ({"report_interval": "1 month"}, ["report_interval", "unit"]),
        ({"conversion_window_days": 91}, ["from 1 to 90"]),
        ({"num_workers": "many"}, ["num_workers", "whole number"]),
        ({"shard": "0/8"}, ["2/8"]),
        ({"api_version": "v21"}, ["v25"]),
        ({"client_keys": [{"customer_id": "1112223333", "client_key": k} for k in "ab"]}, ["two keys"]),
        ({"client_keys": ["1112223333=a"]}, ["client_keys", "an object"]),
        ({"credentials": None}, ["credentials is missing"]),
        ({"credentials": {"auth_type": "oauth"}}, ["service_account, refresh_token, access_token"]),
        ({"credentials": {"auth_type": "refresh_token", "client_id": "a"}}, ["client_secret", "refresh_token"]),
        ({"credentials": {"auth_type": "access_token", "access_token": "a\nb: c"}}, ["token alone"]),
        ({"additional_customer_ids": ["1112223333"] * 20_001}, ["over 20000"]),
    ],
)
def test_bad_input_is_refused_before_any_data_is_read(google, account, typed, said):
    connection = Connection(google, account)
    connection.config |= typed
    message = failure_of(connection)
    assert all(text in message for text in said), message


def test_all_problems_are_reported_at_once(google, account):
    queries = [
        {"name": "a b", "query": "SELECT * FROM campaign"},
        {"name": "c", "query": "SELECT campaign.nmae FROM campaign"},
    ]
    message = failure_of(
        Connection(google, "1112223333,9999999999", start_date="soon", shard="9/8", custom_queries=queries)
    )
    assert all(text in message for text in ("start_date", "shard", "'a b'", "no *", "campaign.name?", "9999999999"))


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda text: text[:900], "not valid JSON"),
        (lambda text: json.loads(text)["private_key"], "not valid JSON"),
        (lambda text: json.dumps({"installed": {"client_secret": "s3cr3t-value"}}), "not a service account's key"),
        (lambda text: text.replace("MII", "XXX"), "private_key is damaged"),
        (lambda text: [text], "must be text"),
    ],
)
def test_a_malformed_key_file_is_explained_and_never_printed(google, account, spoil, said):
    credentials = google.credentials("service_account")
    key_lines = json.loads(credentials["service_account_key"])["private_key"].splitlines()[2:-2]
    credentials["service_account_key"] = spoil(credentials["service_account_key"])
    connection = Connection(google, account, credentials=credentials)

    assert said in failure_of(connection)
    for command in ("check", "discover"):
        printed = run_command(google, command, config=connection.config).text.decode()
        assert said in printed and not any(line in printed for line in [*key_lines, "s3cr3t-value"])


@pytest.mark.parametrize(
    "retype",
    [
        lambda key: "\ufeff" + json.dumps(key, indent=2).replace("\n", "\r\n"),
        lambda key: json.dumps(key).replace("\\n", "\n"),
        lambda key: key,
        lambda key: json.dumps({**key, "token_uri": "http://127.0.0.1:9/token", "universe_domain": "localhost"}),
    ],
)
def test_a_key_file_works_however_it_was_pasted_and_cannot_choose_a_host(google, account, retype):
    key = retype(json.loads(google.credentials("service_account")["service_account_key"]))
    connection = Connection(google, account, credentials={"auth_type": "service_account", "service_account_key": key})
    assert connection.check().connection_status["status"] == "SUCCEEDED"


@pytest.mark.parametrize(("kind", "said"), [("refresh_token", "revoked"), ("service_account", "new key")])
def test_a_revoked_grant_is_a_config_error(google, account, kind, said):
    google.revoke_grant()
    assert said in failure_of(Connection(google, account, credentials=google.credentials(kind)))
    assert len(google.requests) == 1


def test_an_unknown_key_gets_a_warning_that_names_the_nearest(google, account):
    connection = Connection(google, account, ["campaign"], custom_queries_array=[], Start_Date="2026-01-01")
    connection.config["credentials"]["developer_token"] = "old-developer-token"
    for output in (connection.check(), connection.sync()):
        assert "'custom_queries_array' is unknown and is ignored. Did you mean custom_queries?" in output.warnings
        assert "Did you mean start_date?" in output.warnings and "no longer uses developer tokens" in output.warnings
        assert b"old-developer-token" not in output.text


@pytest.mark.parametrize(
    ("content", "said"), [(b'{"customer_id": ', "cannot be read as JSON"), (b"[]", "one JSON object")]
)
def test_a_broken_config_file_is_a_config_error(tmp_path, content, said):
    (tmp_path / "config.json").write_bytes(content)
    command = [Path(sys.executable).with_name("source-google-ads"), "discover", "--config", tmp_path / "config.json"]
    done = subprocess.run(command, capture_output=True, check=False)
    error = json.loads(done.stdout.splitlines()[-1])["trace"]["error"]
    assert (done.returncode, error["failure_type"], done.stderr) == (1, "config_error", b"")
    assert said in error["message"]


def test_the_form_explains_every_option_and_its_defaults_and_examples_are_valid():
    form = specification()["connectionSpecification"]
    groups = {group["id"] for group in form["groups"]}
    for name, option in form["properties"].items():
        assert option["title"] and option["description"] and option["group"] in groups, name
        for value in [*option.get("examples", ()), *([option["default"]] if "default" in option else ())]:
            jsonschema.validate(value, option)
    assert len({option["order"] for option in form["properties"].values()}) == len(form["properties"])
