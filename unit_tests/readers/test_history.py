"""A history stream has one row for each real change, for no further operation."""

from datetime import timedelta

import pytest

from dev.harness import Connection
from dev.harness.crashes import cuts, fork
from dev.harness.wrong_clock import wrong_clock
from dev.sandbox import seed_account

BUDGETS, AMOUNT = "campaign_budget_history", "campaign_budget_amount_micros"


def versions(connection, stream, column):
    return [
        (row["valid_from"][:19], row[column])
        for row in sorted(connection.warehouse.rows(stream), key=lambda row: row["valid_from"])
    ]


@pytest.mark.parametrize("streams", [[BUDGETS], ["campaign_budget", BUDGETS]])
def test_a_budgets_history_says_what_it_was_three_weeks_ago(google, account, streams):
    budget = account.first("campaign_budget")
    account.edit(budget, amount_micros=60, at=google.clock.now() - timedelta(days=2))
    connection = Connection(google, account, streams)
    connection.sync()
    for amount in (500, 60):
        google.clock.advance(timedelta(days=21))
        account.edit(budget, amount_micros=amount)
        connection.sync(hours=1)

    assert versions(connection, BUDGETS, AMOUNT) == [
        ("2026-09-22T15:00:00", 60),
        ("2026-10-15T15:00:00", 500),
        ("2026-11-05T16:00:00", 60),
    ]
    assert all(row["id"] == f"{budget.resource_name}|{row['valid_from']}" for row in connection.warehouse.rows(BUDGETS))


def test_history_has_its_streams_columns_and_costs_no_further_operation(google):
    account = seed_account(google.add_account(1112223333), days=2)
    plain, both = (
        Connection(google, account, resources=resources) for resources in (["overview"], ["overview", "history"])
    )
    columns = {name: list(stream["json_schema"]["properties"]) for name, stream in both.discover().items()}
    assert len(columns) == 11 + 8
    assert all(
        {*columns[name.removesuffix("_history")], "valid_from"} == set(columns[name])
        for name in columns
        if "history" in name
    )
    plain.discover()
    for number, wait in enumerate([{}, {"minutes": 5}, {"days": 1}, {"days": 6}, {"hours": 1}, {"days": 7}]):
        google.clock.advance(timedelta(seconds=1))
        account.edit(account.first("ad_group"), cpc_bid_micros=number + 1)
        assert plain.sync(**wait).operations == both.sync().operations
    assert (
        len(
            [
                row
                for row in both.warehouse.rows("ad_group_history")
                if row["ad_group_id"] == account.first("ad_group").id
            ]
        )
        == 6
    )


def test_only_a_real_change_is_a_version(google, account):
    connection = Connection(google, account, ["campaign", "campaign_history"])
    connection.sync()
    campaign = account.first("campaign")
    account.edit(campaign, name=campaign.get("name"))
    account.edit(campaign, optimization_score=0.5, primary_status="LIMITED", silently=True)
    connection.config["omitted_as_null"] = True
    for wait in ({"minutes": 5}, {"days": 7}, {"days": 100}):
        assert not connection.sync(**wait).records("campaign_history")

    account.edit(campaign, name="Unlisted", silently=True)
    (row,) = connection.sync(days=7).records("campaign_history")
    assert (row["campaign_name"], row["valid_from"]) == ("Unlisted", google.clock.now().isoformat())


@pytest.mark.parametrize("kind", ["ad_group_criterion", "conversion_action"])
@pytest.mark.parametrize("steps", [["remove"], ["vanish"], ["remove", "vanish"]])
def test_a_removal_is_one_version(google, kind, steps):
    account = google.add_account(1112223333)
    entity = account.create(kind)
    connection = Connection(google, account, [kind, f"{kind}_history"])
    connection.sync()
    for step in steps:
        google.clock.advance(timedelta(hours=1))
        account.remove(entity) if step == "remove" else account.delete(entity)
        for _ in range(2):
            connection.sync(days=7)
    assert [status for _, status in versions(connection, f"{kind}_history", f"{kind}_status")] == ["ENABLED", "REMOVED"]


def test_turned_on_later_it_starts_from_the_present(google, account):
    before = Connection(google, account, ["campaign_budget"])
    before.sync()
    for amount in (1, 2):
        account.edit(account.first("campaign_budget"), amount_micros=amount)
        before.sync(hours=1)
    both = Connection(google, account, ["campaign_budget", BUDGETS])
    both.state = before.state
    assert [row[AMOUNT] for row in both.sync(minutes=1).records(BUDGETS)] == [2]
    assert both.sync(minutes=5).operations == 1


@pytest.mark.parametrize("silently", [False, True])
@pytest.mark.parametrize("is_first_sync", [False, True])
def test_a_crash_anywhere_loses_no_version_and_adds_no_false_one(google, account, silently, is_first_sync):
    streams = ["campaign_budget", BUDGETS, "customer_history"]
    connection = Connection(google, account, streams)
    if not is_first_sync:
        connection.sync()
    google.clock.advance(timedelta(hours=1))
    account.edit(account.first("campaign_budget"), amount_micros=500, silently=silently)
    account.edit(account.customer, descriptive_name="Renamed")
    google.clock.advance(timedelta(days=7))
    for prefix in cuts(connection.read().messages):
        retried = fork(connection)
        retried.deliver(prefix)
        retried.sync(minutes=10)
        retried.sync(days=7)
        assert [amount == 500 for _, amount in versions(retried, BUDGETS, AMOUNT)] == [False, True][is_first_sync:]
        assert len(retried.warehouse.rows("customer_history")) == 2 - is_first_sync


@pytest.mark.parametrize("change", ["rename", "drop"])
def test_a_version_that_a_clock_behind_dated_too_early_becomes_the_latest_again(google, account, change):
    campaign = account.first("campaign")
    connection = Connection(google, account, ["campaign_history"])
    connection.sync(days=100)
    account.edit(campaign, name="New") if change == "rename" else account.delete(campaign)
    with wrong_clock(timedelta(days=-365)):
        connection.sync(hours=1)
    for _ in range(2):
        connection.sync(days=8)

    versions = [row for row in connection.warehouse.rows("campaign_history") if row["campaign_id"] == campaign.id]
    latest = max(versions, key=lambda row: row["valid_from"])
    assert len(versions) == 3
    assert latest["campaign_name"] == "New" if change == "rename" else latest["campaign_status"] == "REMOVED"
