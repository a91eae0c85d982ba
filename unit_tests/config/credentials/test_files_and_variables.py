"""The credentials that people already have work as they are, and no secret is printed or sent elsewhere."""

import json
from datetime import date
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import parse_qs

import pytest
import yaml
from google.auth import jwt

from dev.harness import run_command
from source_google_ads.common.problems import ConfigError
from source_google_ads.common.redaction import redacted
from source_google_ads.config.file import load_config
from source_google_ads.warehouse.databases.bigquery.client import credentials_of

REACHED = ["1112223333"]
TOKEN = {"auth_type": "access_token", "access_token": "made-up-token"}
SECRET = "Hush-0123456789-hush"


def write(name, content, encoding="utf-8"):
    text = content if isinstance(content, str) else json.dumps(content, indent="\t")
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, encoding, newline="\r\n")
    return name


def refusal(source):
    with pytest.raises(ConfigError) as raised:
        load_config(source)
    assert "hush" not in str(raised.value).lower()
    return str(raised.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_each_kind_of_file_signs_in_however_it_was_saved(sign_in, serve, key, login, encoding):
    elsewhere = serve(lambda _: (500, {}))
    lures = {"token_uri": f"http://{elsewhere.host}", "endpoint": elsewhere.host, "universe_domain": "localhost"}
    files = {
        "key.json": key | lures,
        "gcloud.json": {"type": "authorized_user", **login, **lures},
        "login.yaml": "# Zürich\n" + yaml.dump({"use_proto_plus": True, "developer_token": SECRET, **login, **lures}),
        "key.yaml": "client_id: INSERT_OAUTH2_CLIENT_ID_HERE\nlogin_customer_id:\njson_key_file_path: key.json",
        "old.yaml": "path_to_private_key_file: ~/ads/key.json",
    }
    for name, content in files.items():
        write(f"ads/{name}", content, encoding)
        config = write("ads/config.json", {"credentials": {"file": name}, "customer_id": "all"}, encoding)
        assert sign_in(config) == REACHED, name
    assert elsewhere.connections == 0


def test_a_key_can_be_named_in_the_ways_that_people_try(sign_in, key, monkeypatch):
    write("key.json", key)
    monkeypatch.setenv("KEY", json.dumps(key))
    monkeypatch.setenv("FOLDER", "~")
    for credentials in (
        {"file": "${FOLDER}/key.json"},
        {"file": Path("key.json")},
        {"auth_type": "service_account", "file": ' "key.json" '},
        {"auth_type": "service_account", "service_account_key": "key.json"},
        {"auth_type": "service_account", "service_account_key": "${KEY}"},
        "key.json",
        "${KEY}",
        key,
    ):
        assert sign_in({"credentials": credentials, "customer_id": "all"}) == REACHED, credentials


@pytest.mark.parametrize(
    ("in_file", "in_config", "login_id"),
    [("0123456701", "", "0123456701"), ("123-456-7890", None, "1234567890"), ("1234567890", 9876543210, "9876543210")],
)
def test_a_yaml_files_manager_is_the_default_login(in_file, in_config, login_id):
    write("ads.yaml", f"client_id: a\nclient_secret: b\nrefresh_token: c\nlogin_customer_id: {in_file}")
    config = {"credentials": {"file": "ads.yaml"}, "customer_id": "1112223333", "login_customer_id": in_config}
    assert load_config(config).login_customer_id == login_id


def test_gclouds_quota_project_is_named_to_google(google, sign_in, login):
    assert sign_in(file=write("gcloud.json", login | {"quota_project_id": "my-ads"})) == REACHED
    assert google.requests[-1].headers["x-goog-user-project"] == "my-ads"


def test_a_service_account_acts_as_a_user_in_google_ads_only(google, sign_in, key):
    write("key.json", key)
    write("ads.yaml", "json_key_file_path: key.json\nimpersonated_email: ads@example.com")
    assert "domain-wide delegation" in sign_in(file="ads.yaml")
    google.oauth.delegated.add("ads@example.com")
    assert sign_in(file="ads.yaml") == REACHED
    assert "domain-wide delegation" in sign_in(file="key.json", impersonated_email="other@example.com")

    def token_endpoint(body, **_):
        claims.update(jwt.decode(parse_qs(body.decode())["assertion"][0], verify=False))
        return SimpleNamespace(status=200, data=b'{"access_token": "made-up"}')

    claims = {}
    credentials_of({}, load_config({"credentials": "ads.yaml", "customer_id": "all"}).credentials).refresh(
        token_endpoint
    )
    assert (claims["scope"], "sub" in claims) == ("https://www.googleapis.com/auth/bigquery", False)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("", "is empty"),
        (SECRET, "not valid JSON or YAML"),
        (f'{{"private_key": "{SECRET}', "not valid JSON or YAML"),
        (f"client_id: a\nrefresh_token: {SECRET}: x", "line 2"),
        (
            f"client_id: a\nclient_secret: {SECRET}\nrefresh_token: INSERT_REFRESH_TOKEN_HERE",
            "no value for refresh_token",
        ),
        (f"login_customer_id: {SECRET}", "ten digits"),
        (f"json_key_file_path: {SECRET}", "No such file"),
        ("json_key_file_path: secret.yaml", "not a service account's key"),
        ({"type": "service_account", "client_email": "a@b", "private_key": SECRET}, "damaged"),
        ({"installed": {"client_id": "a", "client_secret": SECRET}}, "init --key-file"),
        ({"type": "external_account", "token_url": "http://127.0.0.1:9"}, "GOOGLE_APPLICATION_CREDENTIALS"),
        ({"credentials": TOKEN}, "whole config"),
    ],
)
def test_a_wrong_file_is_explained_with_the_configs_other_problems(content, said):
    message = refusal({"credentials": {"file": write("secret.yaml", content)}, "customer_id": "all", "shard": "9/8"})
    assert said in message and "secret.yaml" in message and "shard" in message


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"credentials": {"file": "absent.json"}}, "absent.json cannot be read"),
        ({"credentials": {"file": "${VALUE}"}}, "cannot be read"),
        ({"credentials": {"file": json.dumps({"private_key": SECRET})}}, "text, not its path"),
        ({"credentials": {"file": "C:\temp\new.json"}}, "write each \\ as /"),
        ({"credentials": {"file": "a.json", "refresh_token": SECRET}}, "not both"),
        ({"credentials": TOKEN | {"access_token": "${EMPTY}"}}, "EMPTY is empty"),
        ({"credentials": TOKEN | {"access_token": "$VALUE"}}, "as ${NAME}"),
        ({"credentials": TOKEN | {"access_token": f"${{VALUE:-{SECRET}}}"}}, "as ${NAME}"),
        (
            {"start_date": "${UNSET_1}", "resources": ["${UNSET_2}"]},
            "UNSET_1 is not set. Set and export it.\nresources[0]",
        ),
        ({"customer_id": "1112223333, ${VALUE}"}, "${VALUE} is not an account id"),
        ({"resources": ["${VALUE}"], "shard": "1/${VALUE}"}, "${VALUE} matches no stream"),
        (
            {"credentials": {"type": "", "client_id": "a", "client_secret": "b", "refresh_token": f"{SECRET} x"}},
            "alone",
        ),
        ({"credentials": None}, 'credentials is missing. Add it, as in "credentials": {"file": "key.json"}'),
        ({"customer_id": None}, 'as in "customer_id": "123-456-7890"'),
    ],
)
def test_a_wrong_value_is_explained_without_its_secret(monkeypatch, options, said):
    monkeypatch.setenv("VALUE", f"{SECRET},{SECRET * 5}")
    monkeypatch.setenv("EMPTY", "")
    assert said in refusal({"credentials": TOKEN, "customer_id": "all", **options})


def test_variables_fill_any_text_once_and_leave_the_callers_mapping_alone(monkeypatch):
    for name, value in {"ID": "111-222-3333", "WORKERS": "4", "CLIENT": 'a"b ${ID}', "ADS_TOKEN": SECRET}.items():
        monkeypatch.setenv(name, value)
    typed = {
        "credentials": TOKEN | {"access_token": "${ADS_TOKEN}"},
        "customer_id": ["${ID}", 2223334444],
        "num_workers": "${WORKERS}",
        "client_keys": ({"customer_id": "${ID}", "client_key": "${CLIENT}"},),
        "start_date": date(2026, 1, 31),
        "_note": "${UNSET}",
    }
    config = load_config(typed)
    assert (config.customer_ids, config.num_workers) == (("1112223333", "2223334444"), 4)
    assert (config.client_keys, config.start_date) == ({"1112223333": 'a"b ${ID}'}, date(2026, 1, 31))
    assert typed["credentials"]["access_token"] == "${ADS_TOKEN}"

    load_config({"credentials": TOKEN, "customer_id": "all"})  # as another thread might
    assert redacted(f"{SECRET} 111-222-3333") == "**** 111-222-3333"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "empty"),
        ('{"a": 1,\n}', "Remove the comma"),
        ('{\n// the key\n"a": 1}', "line 2, column 1. JSON has no comments"),
        (r'{"credentials": {"file": "C:\Users\ads.json"}}', "Write each \\ in a path as /"),
        (f"{{'refresh_token': '{SECRET}'}}", "straight double quotes"),
        ('{"num_workers": ${WORKERS}}', "in quotes"),
        ('{"a":\u00a01}'.encode().decode("cp1252"), "invisible character (U+00A0)"),
        ('{"resources": ["a"], "resources": ["b"]}', "'resources' twice"),
        ('{"name": "Zürich"}', "Save it as UTF-8"),
        ("credentials:\n  file: key.json\ncustomer_id: all", "YAML and TOML are not read"),
    ],
)
def test_a_broken_config_file_says_where_and_how_to_fix_it(text, said):
    assert said in refusal(write("config.json", text, "cp1252"))


@pytest.mark.parametrize(("plain", "pasted"), [('"', "\u201d"), ("  ", "\u00a0\u00a0")])
def test_a_credentials_file_from_a_word_processor_says_so(plain, pasted):
    text = json.dumps({"client_id": "a", "client_secret": "b", "refresh_token": SECRET}, indent=2)
    write("login.json", text.replace(plain, pasted), "utf-8")
    assert "curly quotes or no-break" in refusal({"credentials": {"file": "login.json"}, "customer_id": "all"})


def test_a_configs_text_in_place_of_its_path_is_not_printed():
    assert "at that path" in refusal(json.dumps({"credentials": TOKEN | {"access_token": SECRET}}))


@pytest.mark.parametrize("command", ["check", "discover", "read"])
def test_the_airbyte_commands_read_nothing_that_a_config_names(google, key, login, monkeypatch, command):
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", write("key.json", key))
    monkeypatch.setenv("REFRESH", login["refresh_token"])
    for credentials in (
        {"file": "key.json"},
        {"auth_type": "service_account", "service_account_key": "key.json"},
        {"auth_type": "application_default"},
        {"auth_type": "refresh_token", **login, "refresh_token": "${REFRESH}"},
    ):
        catalog = {"catalog": {"streams": []}} if command == "read" else {}
        output = run_command(google, command, config={"credentials": credentials, "customer_id": "all"}, **catalog)
        (error,) = output.errors
        assert (error["failure_type"], output.requests) == ("config_error", [])
        assert "the machine may be shared" in error["message"]
