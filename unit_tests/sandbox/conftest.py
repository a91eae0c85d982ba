"""Fixtures for the sandbox's own tests, which do not run the connector."""

from datetime import UTC, datetime

import pytest
import requests

from dev.harness.fields import FIELDS_FILE
from dev.sandbox import Sandbox, seed_account

NOW = datetime(2026, 9, 24, 15, tzinfo=UTC)


@pytest.fixture(params=list(dict.fromkeys([None, FIELDS_FILE])), ids=lambda file: "listed" if file else "derived")
def google(request):
    """A sandbox with metadata from the protos, and one with Google's field list if that is at hand."""
    with Sandbox(request.param, NOW) as sandbox:
        yield sandbox


@pytest.fixture
def account(google):
    return seed_account(google.add_account(1112223333), days=100)


@pytest.fixture
def post(google, account):
    """Send a query over HTTP: to googleAdsFields if it has no FROM, and otherwise to the account."""

    def post(query, version="v25", **body):
        path = f"customers/{account.id}/googleAds:search" if " FROM " in query else "googleAdsFields:search"
        headers = {"Authorization": f"Bearer {google.credentials('access_token')['access_token']}"}
        url = f"{google.url}/{version}/{path}"
        return requests.post(url, json={"query": query, **body}, headers=headers, timeout=30)

    return post


@pytest.fixture
def refusal(post):
    """The family, code and message with which a query is refused; None if it is answered."""

    def refusal(query, version="v25", **body):
        response = post(query, version, **body)
        if response.ok:
            return None
        (error,) = response.json()["error"]["details"][0]["errors"]
        return (*error["errorCode"].popitem(), error["message"])

    return refusal


@pytest.fixture
def total(google, account):
    """A metric summed over a report's rows, on a week that is over unless `where` says otherwise."""

    def total(metric, resource, fields="", where="segments.date BETWEEN '2026-09-07' AND '2026-09-13'"):
        selected = ", ".join([*fields.split(), f"metrics.{metric}"])
        rows = google.rows(account, f"SELECT {selected} FROM {resource} WHERE {where}")
        return sum(float(value) for row in rows for value in row["metrics"].values())

    return total
