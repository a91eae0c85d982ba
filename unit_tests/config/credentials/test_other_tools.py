"""Another tool's config gets one message with all that has to change, and none of its secrets."""

import json
from pathlib import Path

import pytest

from dev.harness import run_command
from source_google_ads.common.log import Log
from source_google_ads.common.problems import ConfigError
from source_google_ads.config.file import load_config

LOGIN = {"client_id": "a", "client_secret": "hush-1", "refresh_token": "hush-2"}
QUERIES = [{"table_name": "labels", "query": "SELECT label.id FROM label"}]
AIRBYTE = {"credentials": LOGIN | {"developer_token": "hush-3"}, "custom_queries_array": QUERIES}
CONFIGS = [
    (AIRBYTE | {"conversion_window_days": 0}, "init --from | auth_type | table_name | customer_id | 1 to 90"),
    ({"name": "Ads", "configuration": AIRBYTE}, "init --from"),
    (AIRBYTE | {"credentials": LOGIN | {"auth_type": "refresh_token"}, "customer_id": "all"}, "init --from"),
    (
        {"oauth_client_id": "a", "refresh_token": "hush", "developer_token": "hush", "login_customer_ids": [{}]}
        | {"conversion_window": "30", "start_date": "2026-01-01T00:00:00Z"},
        "Singer | oauth_client_id | developer_token | loginCustomerId | conversion_window_days | start_date",
    ),
    ({"oauth_credentials": LOGIN, "customer_ids": ["1112223333"]}, "Singer | oauth_credentials | customer_ids"),
    (
        {"service": "google_ads", "config": {"sync_mode": "AllAccounts", "timeframe_months": "SIX", "reports": []}},
        "Fivetran | sync_mode | start_date | report_type | credentials",
    ),
    (
        "plugins:\n  extractors:\n  - name: tap-googleads\n    config: {customer_id: 1, developer_token: hush}",
        "Meltano | customer_id | developer_token | credentials",
    ),
    (
        '[sources.google_ads]\ndev_token = "hush"\n[sources.google_ads.credentials]\nprivate_key = "hush"',
        "dlt | dev_token | private_key | Add customer_id",
    ),
    ("gaarf:\n  account: 1\n  output: bq\n  params:\n    macro: {start_date: x}", "gaarf | account | --to | macro"),
    ("client_id: a\nclient_secret: hush\nrefresh_token: hush\nlogin_customer_id: 1", "init --key-file"),
    ("use_application_default_credentials: true", "init --key-file"),
    ({"type": "service_account", "private_key": "hush"}, "init --key-file"),
    ({"installed": LOGIN}, "init --key-file"),
    (LOGIN | {"customer_id": "all"}, "auth_type | customer_id"),
]


@pytest.mark.parametrize(("content", "said"), CONFIGS, ids=[said[:20] for _, said in CONFIGS])
def test_one_message_says_all_that_has_to_change(content, said):
    warnings = []
    Path("theirs").write_text(content if isinstance(content, str) else json.dumps(content))
    with pytest.raises(ConfigError) as raised:
        load_config("theirs", Log(warn=warnings.append))
    (message,) = raised.value.problems
    assert all(text in message for text in said.split(" | ")), message
    assert "hush" not in message and not warnings


def test_airbytes_config_gets_that_message_under_airbyte_too(google):
    status = run_command(google, "check", config=AIRBYTE).connection_status
    assert status["status"] == "FAILED" and status["message"].count("init --from") == 1
