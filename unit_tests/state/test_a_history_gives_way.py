"""The figures' history takes only the room in state that other streams leave, and stays right without any."""

import json
from datetime import timedelta

import pytest

from dev.harness import Connection, facts
from dev.harness.as_of import FIGURES, REPORT, as_of
from dev.sandbox.seed import seed_irregular

DAYS = 12


@pytest.fixture
def manager(google):
    return google.add_manager(9000000000)


@pytest.fixture
def accounts(google, manager):
    accounts = [google.add_account(1000000000 + number, manager=manager) for number in range(8)]
    return [seed_irregular(account, campaigns=15, ad_groups=15, ads=15, days=DAYS) for account in accounts]


def connect(google, manager, streams, limit):
    start = google.clock.now().date() - timedelta(DAYS)
    return Connection(
        google, manager, streams, include_client_accounts=True, start_date=str(start), state_limit_mb=limit
    )


def restate_and_drop(account):
    day = account.today() - timedelta(5)
    account.restate(account.facts(day)[0], clicks=9999)
    account.drop(*account.facts(day - timedelta(1))[:3])
    return {str(day), str(day - timedelta(1))}


def assert_current(connection, accounts):
    ended = facts(*accounts, figure="clicks", last=accounts[0].today() - timedelta(1))
    assert as_of(connection.warehouse.rows(FIGURES), connection.google.clock.now()) == ended


def test_one_change_adds_one_row_even_when_the_report_has_no_room_for_fingerprints(google, manager, accounts):
    connection = connect(google, manager, [REPORT, FIGURES], limit=0.04)
    connection.sync()
    accounts[0].restate(accounts[0].facts(accounts[0].today() - timedelta(5))[0], clicks=9999)
    output = connection.sync(hours=1)
    assert len(output.records(REPORT)) > len(output.records(FIGURES)) == 1


def test_where_only_the_reports_keys_fit_it_sends_just_the_changed_days(google, manager, accounts):
    connection = connect(google, manager, [REPORT, FIGURES], limit=0.01)
    assert "a version may repeat" in connection.sync().warnings
    assert len(connection.state[FIGURES]["ledgers"]) < len(connection.state[REPORT]["ledgers"])
    assert not connection.sync(hours=1).records()

    changed_days = set().union(*map(restate_and_drop, accounts))
    assert {row["segments_date"] for row in connection.sync(hours=1).records(FIGURES)} == changed_days
    assert_current(connection, accounts)

    # The host saves the report's state, and dies before it has anything of the history's.
    for account in accounts:
        account.drop(*account.facts(account.today() - timedelta(2))[:3])
    google.clock.advance(timedelta(hours=1))
    connection.deliver(message for message in connection.read().messages if FIGURES not in json.dumps(message))
    connection.sync(minutes=5)
    assert_current(connection, accounts)


def test_alone_it_keeps_its_keys(google, manager, accounts):
    connection = connect(google, manager, [FIGURES], limit=0.01)
    connection.sync()
    changed_days = set().union(*map(restate_and_drop, accounts))
    assert {row["segments_date"] for row in connection.sync(hours=1).records(FIGURES)} == changed_days
    assert_current(connection, accounts)
