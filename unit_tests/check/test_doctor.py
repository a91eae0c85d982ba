"""`doctor` says in one run what works against Google, and its report is safe to post."""

import dataclasses
import json
import re
from datetime import timedelta

import pytest
import time_machine
from click.testing import CliRunner

from dev.sandbox import faults, seed_account, seed_agency
from source_google_ads.catalog.resources import BUILT_IN
from source_google_ads.cli.doctor import command


@pytest.fixture
def doctor(google, tmp_path):
    def run(customer_id, *arguments, **settings):
        config = {
            "credentials": google.credentials(),
            "customer_id": str(customer_id),
            "retry_backoff_ms": 0,
            **settings,
        }
        (tmp_path / "config.json").write_text(json.dumps(config))
        arguments = ["--config", tmp_path / "config.json", "--report", tmp_path / "report.md", *arguments]
        with time_machine.travel(google.clock.now(), tick=False):
            result = CliRunner().invoke(command, list(map(str, arguments)), env=google.env | {"COLUMNS": "160"})
        result.report = "".join(path.read_text() for path in tmp_path.glob("report.md"))
        return result

    return run


@pytest.fixture
def full(google):
    return seed_account(google.add_account(1112223333, name="Alpine Boots"), days=12)


def rewritten(change):
    def answer(request, proceed):
        reply = proceed()
        body = json.loads(reply.body)
        change(body["results"])
        return dataclasses.replace(reply, body=json.dumps(body).encode())

    return faults.Fault(answer)


def test_it_runs_every_stream_in_three_accounts_for_what_it_says(google, doctor):
    manager = seed_agency(google, days=10)
    query = {
        "name": "hours",
        "query": "SELECT segments.hour, metrics.clicks FROM campaign WHERE segments.date DURING LAST_MONTH",
    }
    result = doctor(manager.id, include_client_accounts=True, custom_queries=[query])

    assert result.exit_code == 0 and "All is well." in result.output, result.output
    about, at_most = map(int, re.search(r"about (\d+) operations, and (\d+) at most", result.output).groups())
    assert 0.8 * about <= google.operations <= at_most and f"Spent {google.operations} operations" in result.output
    assert all(
        re.search(rf"^ {name} +(ok|no rows)", result.output, re.M)
        for name, each in BUILT_IN.items()
        if not each.history_of
    )
    assert re.search(r"custom_hours +ok, \d+ rows", result.output) and re.search(
        r"spend agrees +yes +yes +yes", result.output
    )
    assert len({request.customer_id for request in google.requests if request.resource == "keyword_view"}) == 3


def test_it_lists_every_client_and_tries_those_that_spend_most(google, doctor, monkeypatch):
    monkeypatch.setattr("source_google_ads.commands.doctor._MOST_ACCOUNTS", 2)
    google.quirks.suspended_accounts_are_refused = True
    manager = google.add_manager(9000000000)
    for number, (currency, spend) in enumerate([("USD", 0), ("JPY", 900), ("USD", 50), ("EUR", 80)]):
        client = google.add_account(1000000000 + number, manager=manager, currency=currency)
        client.add_fact(client.today() - timedelta(5), cost_micros=spend * 10**6)
    google.add_account(1000000008, manager=manager, name="Ash", status="SUSPENDED")
    google.add_account(1000000009, manager=manager, name="Birch", status="CANCELED")
    result = doctor("all")

    assert {each.customer_id for each in google.requests if each.resource == "keyword_view"} == {1000000002, 1000000003}
    assert "(Ash): suspended" in result.output and "(Birch): cancelled" in result.output
    assert "enabled, 900.00 JPY" in result.output and re.search(r"\d\d of \d\d streams had no rows", result.output)
    assert result.exit_code == 3 and "1 accounts cannot be read" in result.output and "Ash" not in result.report


def test_account_chooses(google, doctor):
    manager = seed_agency(google, days=5)
    assert doctor(manager.id, "--account", "567-890-1234", include_client_accounts=True).exit_code == 0
    assert {request.customer_id for request in google.requests if request.resource == "keyword_view"} == {5678901234}
    result = doctor(manager.id, "--account", "9999999999", include_client_accounts=True)
    assert result.exit_code == 1 and "9999999999 cannot be tried" in result.output


def test_it_catches_a_refused_stream_spend_that_disagrees_and_repeated_ids(google, full, doctor):
    google.inject(
        faults.ads_error("queryError", "BAD_VALUE", "No such thing."), when=lambda r: r.resource == "gender_view"
    )
    google.versions.refuse_field("campaign.payment_mode")
    is_report = {"when": lambda r: r.resource == "campaign" and "segments.device" in r.query}
    google.inject(rewritten(lambda rows: rows[0]["metrics"].update(costMicros="987654321")), **is_report)
    google.inject(
        rewritten(lambda rows: rows.insert(0, rows[0])),
        when=lambda r: (
            (r.resource in ("keyword_view", "ad_group_ad") and "spend" not in r.query and "ctr" in r.query)
            or r.resource == "asset"
        ),
    )
    google.inject(rewritten(lambda rows: rows[0]["label"].update(name=7)), when=lambda r: r.resource == "label")
    result = doctor(full.id)

    assert result.exit_code == 3
    for text in (result.output, result.report):
        assert re.search(r"gender_view.*not read.*BAD_VALUE.*No such thing", text)
        assert "campaign_performance differs from customer_performance" in text and "ad_spend_daily differs" not in text
        assert re.search(r"keyword_view.*repeated ids", text) and re.search(r"asset\b.*repeated ids", text)
        assert "read without campaign.payment_mode" in text and "another type in label_name" in text
    assert re.search(r"sandbox-\d+", result.report) and "| search_term_view | all | ok |" in result.report


def test_it_catches_a_refused_change_feed_and_a_query_as_written(google, full, doctor):
    google.inject(faults.ads_error("queryError", "BAD_VALUE", "No feed."), when=lambda r: r.resource == "change_status")
    google.inject(faults.ads_error("queryError", "BAD_VALUE", "No limit."), when=lambda r: "LIMIT 77" in r.query)
    query = {"name": "top", "query": "SELECT campaign.id FROM campaign LIMIT 77", "as_written": True}
    result = doctor(full.id, custom_queries=[query])

    assert result.exit_code == 3 and re.search("change feed answers +NO", result.output)
    assert re.search(r"change feed.*No feed.*sandbox-\d", result.report)
    assert re.search(r"custom query.*No limit.*sandbox-\d", result.report)


def test_the_report_holds_no_secret_name_account_id_or_figure(google, full, doctor):
    credentials = google.credentials()
    said = (
        f"User ann@agency.example of Alpine Boots (111-222-3333, customers/{full.id}/campaigns/7) may not read "
        f"'Winter sale' or 'ACME', 'acme.com', \u201cWinter\u201d, id{full.id} or Secret Launch "
        f"over 4,512.25 with {credentials['refresh_token']} in 'metrics.clicks'."
    )
    google.inject(
        faults.ads_error("authorizationError", "ACTION_NOT_PERMITTED", said), when=lambda r: r.resource == "campaign"
    )
    query = {
        "name": "acme_margin",
        "query": "SELECT metrics.clicks FROM campaign WHERE campaign.name = 'Secret Launch'",
    }
    result = doctor(full.id, custom_queries=[query])

    private = (
        "ann@",
        "Alpine",
        "Winter",
        "Secret",
        "acme",
        "ACME",
        credentials["refresh_token"],
        credentials["client_secret"],
    )
    assert not [text for text in private if text in result.report] and credentials["refresh_token"] not in result.output
    table = re.sub(r"sandbox-\d+|custom query 1", "", result.report.partition("| Stream")[2])
    assert not re.search(r"\d", table) and "may not read" in table and "'metrics.clicks'" in table


def test_bad_credentials_fail_with_their_fix(google, account, doctor):
    google.revoke_grant()
    result = doctor(account.id)
    assert result.exit_code == 1 and "make a new one" in result.output
