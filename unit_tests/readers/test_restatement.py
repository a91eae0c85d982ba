"""The warehouse equals Google Ads, and only changes are sent."""

from datetime import timedelta

import pytest

from dev.harness import DELETED_AT, Connection, facts
from dev.sandbox import seed_account

REPORT = "campaign_performance"


@pytest.fixture
def account(google):
    return seed_account(google.add_account(1112223333), days=200, full=False)


@pytest.fixture
def connection(google, account):
    connection = Connection(google, account, [REPORT])
    connection.sync()
    return connection


def desktop_fact(account, days_ago):
    """The only fact behind its row."""
    (fact,) = (
        f for f in account.facts(account.today() - timedelta(days_ago)) if f.line.segments["device"] == "DESKTOP"
    )
    return fact


def test_a_quiet_poll_sends_nothing(google, account):
    connection = Connection(google, account)
    connection.sync()
    output = connection.sync(days=1)
    assert len(output.queries()) == 5
    assert output.records() == []


def test_a_late_conversion_sends_one_row_under_the_same_id_and_revision(account, connection):
    before = dict(connection.warehouse.tables[REPORT])
    account.restate(desktop_fact(account, 25), conversions=77)
    (row,) = connection.sync(hours=1).records()

    assert row["metrics_conversions"] == 77
    assert row["revision"] == before[row["id"]]["revision"]
    assert row["synced_at"] > before[row["id"]]["synced_at"]


def test_today_is_read_again_as_it_grows(google):
    account = seed_account(google.add_account(1112223333), full=False, active=True, intraday=True)
    connection = Connection(google, account, [REPORT])
    connection.sync()
    before = facts(account)
    connection.sync(hours=6)
    assert connection.warehouse.totals(REPORT) == facts(account) != before


def test_a_vanished_row_is_zeroed_once_and_comes_back(account, connection):
    fact = desktop_fact(account, 3)
    account.drop(fact)
    (row,) = connection.sync(hours=1).records()

    assert row["id"] == f"{fact.line.campaign.resource_name}|{fact.day}|DESKTOP"
    assert (row["customer_id"], row["segments_date"]) == (account.id, str(fact.day))
    assert row[DELETED_AT] == row["synced_at"]
    assert {value for name, value in row.items() if name.startswith("metrics_")} == {0}
    assert connection.warehouse.totals(REPORT) == facts(account)
    assert not connection.sync(hours=1).records()

    account.restate(fact)
    (row,) = connection.sync(hours=1).records()
    assert (row[DELETED_AT], row["metrics_cost_micros"]) == (None, fact.cost_micros)


@pytest.mark.parametrize("days_ago", [0, 15, 30])
def test_a_day_that_empties_is_deleted_row_by_row(account, connection, days_ago):
    account.drop(*account.facts(account.today() - timedelta(days_ago)))
    assert [bool(row[DELETED_AT]) for row in connection.sync(hours=1).records()] == [True, True]


def test_only_the_days_read_are_touched_until_the_weekly_deep_read(account, connection):
    account.restate(desktop_fact(account, 60), conversions=9)
    account.drop(desktop_fact(account, 137))
    assert not connection.sync(days=6).records()

    output = connection.sync(days=1)
    assert [request.days for request in output.queries("campaign")] == [145 + 7]
    assert len(output.records()) == 2 + 2  # fingerprints are only kept for the window, so both days go whole
    assert connection.warehouse.totals(REPORT) == facts(account)
    assert [request.days for request in connection.sync(hours=1).queries("campaign")] == [31]


def test_after_a_pause_all_that_was_in_the_window_is_read_again(account, connection):
    account.restate(desktop_fact(account, 30), conversions=9)
    assert len(connection.sync(days=5).records()) == 1

    account.restate(desktop_fact(account, 100), conversions=9)
    account.drop(desktop_fact(account, 20))
    assert len(connection.sync(days=300).records()) == 2 + 1
    assert connection.warehouse.totals(REPORT) == facts(account)


def test_an_earlier_start_reads_just_the_added_days(google, account):
    connection = Connection(google, account, [REPORT], start_date="2026-08-01")
    connection.sync()
    connection.config["start_date"] = "2026-07-01"
    output = connection.sync(minutes=1)

    assert [tuple(map(str, request.date_range)) for request in output.queries()] == [("2026-07-01", "2026-07-31")]
    assert len(output.records()) == 31 * 2


def test_a_later_end_reads_on_from_the_old_one(google, account):
    connection = Connection(google, account, [REPORT], end_date="2026-04-01")
    connection.sync()
    assert not connection.sync(hours=1).queries()
    del connection.config["end_date"]
    connection.sync(hours=1)
    assert connection.warehouse.totals(REPORT) == facts(account)


def test_a_later_start_deletes_nothing(account, connection):
    connection.config["start_date"] = str(account.today())
    assert not connection.sync(days=8).records()


def test_a_re_read_sends_what_is_new_changed_or_missing(google, account):
    kept, renamed, dropped = (account.create("label") for _ in range(3))
    connection = Connection(google, account, ["label"])
    connection.sync()
    account.edit(renamed, name="Winter")
    account.delete(dropped)
    added = account.create("label")

    assert not connection.sync(hours=12).requests
    sent = {row["id"]: bool(row[DELETED_AT]) for row in connection.sync(hours=12).records()}
    assert sent == {renamed.resource_name: False, dropped.resource_name: True, added.resource_name: False}
    assert len(connection.warehouse.rows("label")) == len([kept, renamed, added])


def test_a_row_restated_below_a_metric_filter_is_deleted(google, account):
    query = "SELECT segments.device, metrics.cost_micros FROM campaign WHERE metrics.cost_micros > 100"
    connection = Connection(google, account, ["custom_dear"], custom_queries=[{"name": "dear", "query": query}])
    connection.sync()
    account.restate(desktop_fact(account, 2), cost_micros=99)
    (row,) = connection.sync(hours=1).records()
    assert row[DELETED_AT]


def test_a_start_of_today_stays_on_the_first_day_so_that_it_is_still_restated(google, account):
    connection = Connection(google, account, [REPORT], start_positions=["%=today"])
    first_day = account.today()
    connection.sync()
    account.restate(desktop_fact(account, 0), cost_micros=1)
    connection.sync(days=2)
    assert connection.warehouse.totals(REPORT) == facts(account, first=first_day)
