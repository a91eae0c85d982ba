"""`sync` accounts for every client, and keeps a report's attributes as Google has them."""

from datetime import timedelta

import pytest

STATUSES = "select customer_id, customer_status, customer_auto_tagging_enabled from customer where not customer_manager"


@pytest.fixture
def user(on_duckdb):
    return on_duckdb


def test_a_client_that_goes_is_behind_until_it_is_excluded(google, user, manager, clients):
    never = google.add_account(1000000009, manager=manager, status="CANCELED")
    user.configure(manager, "customer", "customer_history", "customer_performance")
    user.sync()
    _, suspended, cancelled, unlinked = clients
    suspended.edit(suspended.customer, status="SUSPENDED")
    assert "(Client 1) is suspended" in user.sync(hours=1).text

    cancelled.edit(cancelled.customer, status="CANCELED")
    google.unlink(manager, unlinked)
    totals = user.totals("customer_performance")
    for hours in (1, 52):
        text = user.sync(hours=hours, code=3).text
        assert "(Client 2) is cancelled" in text and "(Client 3) has left" in text and str(never.id) not in text
    expected = [*((each.id, each.customer.get("status"), True) for each in clients), (never.id, "CANCELED", None)]
    assert sorted(user.query(STATUSES)) == expected and user.totals("customer_performance") == totals
    assert user.values("select count(*) from customer_history") == [6 + 2]
    behind = "select distinct customer_id from sync_status where status <> 'ok' order by 1"
    assert user.values(behind) == [cancelled.id, unlinked.id]
    user.verify()

    user.query(f"delete from customer where customer_id in ({cancelled.id}, {never.id})")
    user.sync(days=1, code=3)
    assert sorted(user.query(STATUSES)) == expected

    user.config["excluded_customer_ids"] = [str(cancelled.id), str(unlinked.id)]
    user.sync(hours=1)
    assert user.values(behind) == [] and sorted(user.query(STATUSES)) == expected


def test_a_renamed_campaign_has_one_name_and_a_lost_column_stays(google, user):
    account = google.add_account(1112223333)
    for age in (0, 60, 200):
        account.add_fact(account.today() - timedelta(age), cost_micros=7, conversions_value=5)
    report = "campaign_performance"
    user.configure(account, report, extra_fields=[{"stream": report, "fields": ["campaign.name"]}])
    user.sync()
    google.versions.drop_field("metrics.conversions_value")
    user.sync(hours=1)

    account.edit(account.first("campaign"), name="Renamed")
    assert user.sync(hours=1).operations == 2
    assert user.query(f"select campaign_name, metrics_conversions_value from {report}") == [("Renamed", 5)] * 3
    assert "does not hold" not in user.sync(days=1).text
