"""campaign_conversions has the figures by conversion date, which Performance Max has in no other report."""

from datetime import timedelta

import pytest

from dev.harness import Connection

STREAM = "campaign_conversions"
BY_DATE = "metrics_conversions_by_conversion_date"


@pytest.fixture
def account(google):
    account = google.add_account(1112223333)
    campaign = account.create("campaign", advertising_channel_type="PERFORMANCE_MAX")
    account.add_fact(account.today() - timedelta(200), campaign, conversions=2, conversion_lag=3)
    return account


def by_age(connection, account, column):
    totals = connection.warehouse.totals(STREAM, column)
    days = {str(account.today() - timedelta(age)): age for age in range(300)}
    return {days[day]: total for (_, day), total in totals.items()}


def test_a_conversion_counts_on_its_own_day_and_the_weekly_read_sees_a_late_one(google, account):
    connection = Connection(google, account, [STREAM])
    connection.sync()
    assert by_age(connection, account, "metrics_conversions") == {200: 2}
    assert by_age(connection, account, BY_DATE) == {197: 2}

    account.add_fact(account.today() - timedelta(90), account.first("campaign"), conversions=1, conversion_lag=10)
    assert connection.sync(days=7).operations == 1
    assert by_age(connection, account, BY_DATE) == {204: 2, 87: 1}


@pytest.mark.parametrize("has_recorded_columns", [True, False], ids=["0.3.0", "0.2.0"])
def test_an_upgrade_fills_the_past_days_within_one_poll(google, account, has_recorded_columns):
    connection = Connection(google, account, [STREAM])
    columns = connection.discover()[STREAM]["json_schema"]["properties"]
    for name in [name for name in columns if name.endswith("_by_conversion_date")]:
        del columns[name]
    connection.sync()
    if not has_recorded_columns:
        del connection.state[STREAM]["columns"]

    connection.discover()
    assert connection.sync(hours=1).operations == 1
    assert by_age(connection, account, BY_DATE) == {197: 2}
