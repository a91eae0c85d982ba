"""campaign_performance_history ends in the report's figures, whatever it has missed of the report's reads."""

from datetime import timedelta

import pytest

from dev.harness import Connection, facts
from dev.harness.as_of import FIGURES, REPORT, as_of
from dev.harness.wrong_clock import wrong_clock
from dev.sandbox import faults
from dev.sandbox.seed import seed_irregular
from unit_tests.readers.test_figures_as_they_stood import assert_current, fact, synced


@pytest.fixture
def account(google):
    account = google.add_account(1112223333)
    for age in (1, 2, 3, 4, 60, 200):
        for device in ("MOBILE", "DESKTOP"):
            account.add_fact(account.today() - timedelta(age), device=device, clicks=age)
    return account


def test_old_days_that_an_outage_hid_from_the_first_syncs_get_versions(google, account):
    google.inject(faults.no_rows(), lambda request: request.resource == "campaign")
    connection = synced(google, account)
    connection.sync(hours=1)
    google.clear_faults()
    connection.sync(hours=1)
    connection.sync(hours=1)
    assert_current(connection, account)


def test_they_do_so_too_where_its_ledger_has_no_room(google):
    manager = google.add_manager(9000000000)
    accounts = [google.add_account(1000000000 + number, manager=manager) for number in range(8)]
    for account in accounts:
        seed_irregular(account, campaigns=15, ad_groups=15, ads=15, days=12)
        account.add_fact(account.today() - timedelta(200), clicks=5)
    google.inject(faults.no_rows(), lambda request: request.resource == "campaign")
    # With several workers, the order of the replies would decide whose ledger still fits.
    connection = synced(google, manager, include_client_accounts=True, state_limit_mb=0.01, num_workers=1)
    connection.sync(hours=1)
    google.clear_faults()
    assert "a version may repeat" in connection.sync(hours=1).warnings
    connection.sync(hours=1)
    connection.sync(hours=1)
    ended = facts(*accounts, figure="clicks", last=accounts[0].today() - timedelta(1))
    assert as_of(connection.warehouse.rows(FIGURES), google.clock.now()) == ended


def test_it_catches_up_with_the_old_days_that_were_sent_again_while_it_was_off(google, account):
    connection = synced(google, account, extra_fields=[{"stream": REPORT, "fields": ["campaign.name"]}])
    history = connection.streams.pop(FIGURES)
    account.restate(fact(account, 200), clicks=7)
    account.edit(account.first("campaign"), name="Renamed")
    connection.sync(hours=1)
    connection.sync(hours=1)
    connection.streams[FIGURES] = history
    assert connection.sync(hours=1).operations == 1
    assert_current(connection, account)


def test_a_row_that_is_dropped_just_as_its_state_is_cleared_gets_zeros(google, account):
    connection = synced(google, account)
    del connection.state[FIGURES]
    account.drop(fact(account, 2), fact(account, 60))
    connection.sync(hours=1)
    assert_current(connection, account)


def test_turning_it_on_costs_only_the_reports_poll(google, account):
    later = Connection(google, account, [REPORT, FIGURES])
    later.state = synced(google, account, [REPORT]).state
    assert later.sync(hours=1).operations == 1
    assert_current(later, account)


def test_it_is_behind_while_its_report_doubts_an_answer(google):
    """The history has versions of only two days, which are too few to doubt by themselves."""
    account = google.add_account(1112223333)
    for age in (0, 3, 20):
        account.add_fact(account.today() - timedelta(age), clicks=1)
    connection = synced(google, account)
    google.inject(faults.no_rows(), lambda request: request.resource == "campaign")
    assert connection.sync(days=1).statuses(FIGURES)[account.id]["status"] == "refused"
    google.clear_faults()
    assert connection.sync(hours=1).statuses(FIGURES)[account.id]["status"] == "ok"
    assert_current(connection, account)


def test_zeros_that_a_clock_dated_weeks_ahead_are_dated_again(google, account):
    connection = synced(google, account)
    account.drop(fact(account, 3))
    with wrong_clock(timedelta(days=20)):
        connection.sync(hours=1)
    connection.sync(hours=1)
    connection.sync(hours=1)
    assert_current(connection, account)
