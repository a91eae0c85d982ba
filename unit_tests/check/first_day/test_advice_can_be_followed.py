"""What a newcomer is told to do is about the real cause, and works."""

import json
import re
from pathlib import Path

import pytest

from dev.harness import Connection
from dev.sandbox import faults, seed_account
from source_google_ads.catalog.resources.not_built_in import STARTING_FIELDS
from source_google_ads.config.sign_in import GCLOUD_LOGIN
from source_google_ads.google.api.errors import RULES

ROOT = Path(__file__).parents[3]
_OF_THE_PROJECT = {
    "authorizationError": """AUTHORIZATION_ERROR DEVELOPER_TOKEN_PROHIBITED DEVELOPER_TOKEN_NOT_APPROVED
        DEVELOPER_TOKEN_NOT_ON_ALLOWLIST""",
    "authenticationError": "DEVELOPER_TOKEN_INVALID ORGANIZATION_NOT_ASSOCIATED_WITH_DEVELOPER_TOKEN",
    "requestError": "DEVELOPER_TOKEN_PARAMETER_MISSING",
}


@pytest.mark.parametrize(
    ("family", "code"), [(family, code) for family, codes in _OF_THE_PROJECT.items() for code in codes.split()]
)
def test_a_refusal_of_the_project_is_answered_with_advice_on_the_project(google, account, family, code):
    google.inject(faults.ads_error(family, code, "No."))
    message = Connection(google, account).check().connection_status["message"]
    assert code in message and "Cloud project" in message
    assert not re.search("higher role|access token is expired|custom query", message)


def test_an_expired_login_is_told_the_whole_gcloud_command(google, account):
    google.inject(faults.token_error("invalid_grant", "reauth related error (invalid_rapt)"))
    message = Connection(google, account).check().connection_status["message"]
    assert "login --client-id-file=" in message and "--scopes=https://www.googleapis.com/auth/adwords" in message


def test_no_advice_and_no_page_names_a_bare_gcloud_login():
    pages = [path.read_text().replace("\\\n  ", "") for path in ROOT.glob("docs/*.md")]
    for text in (*pages, *(rule.advice for rule in RULES.values())):
        assert text.count("application-default login") == text.count(GCLOUD_LOGIN)


def test_every_resource_that_is_not_built_in_gets_a_query_that_syncs(google, google_fields):
    account = seed_account(google.add_account(1112223333), days=2)
    message = ""
    for start in range(0, len(STARTING_FIELDS), 50):  # the most problems that one message shows
        names = list(STARTING_FIELDS)[start : start + 50]
        message += Connection(google, account, names).check().connection_status["message"]
    queries = [json.loads(text) for text in re.findall(r'\{"name".*?\}', message)]
    assert [query["name"] for query in queries] == list(STARTING_FIELDS)

    for start in range(0, len(queries), 50):
        some = queries[start : start + 50]
        output = Connection(google, account, custom_queries=some, resources=[], start_date="2026-09-22").sync()
        statuses = {row["stream"]: row["status"] for row in output.records("sync_status")}
        assert statuses == {f"custom_{query['name']}": "ok" for query in some}
