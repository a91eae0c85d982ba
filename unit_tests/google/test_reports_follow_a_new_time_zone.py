"""An account that is given directly is seldom looked up, yet its reports follow a change of its time zone."""

from datetime import timedelta

import pytest

from dev.harness import Connection

REPORT = "campaign_performance"
# They are 25 hours apart, so they never have the same date.
OLD_ZONE, NEW_ZONE = "Pacific/Pago_Pago", "Pacific/Kiritimati"


@pytest.fixture
def moved(google):
    """An account that was synced once, and has changed its zone since."""
    account = google.add_account(1112223333, time_zone=OLD_ZONE)
    account.add_fact(account.today(), cost_micros=7)
    connection = Connection(google, account, ["campaign", REPORT])
    connection.sync()
    google.clock.advance(timedelta(minutes=5))
    account.edit(account.customer, time_zone=NEW_ZONE)
    return account, connection


def look_ups(output):
    return sum("customer.test_account" in request.query for request in output.queries("customer"))


def test_today_is_in_the_new_zone_once_the_change_feed_has_named_it(moved):
    account, connection = moved
    account.edit(account.first("campaign"), name="Renamed")
    account.add_fact(account.today(), cost_micros=9)
    assert look_ups(connection.sync(hours=1)) == 0

    assert look_ups(connection.sync(hours=1)) == 1
    assert 9 in [row["metrics_cost_micros"] for row in connection.warehouse.rows(REPORT)]
    assert look_ups(connection.sync(hours=1)) == 0


def test_a_quiet_feed_that_never_names_the_new_zone_causes_no_look_up_at_every_sync(moved):
    _, connection = moved
    assert look_ups(connection.sync(days=30)) == 1
    assert [look_ups(connection.sync(hours=1)) for _ in range(3)] == [0, 0, 0]
