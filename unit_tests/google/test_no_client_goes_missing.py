"""Every client of a manager is accounted for, with its true status, and its manager's objects can be joined."""

from datetime import timedelta

import pytest

from dev.harness import Connection, facts
from dev.harness.agency import of
from dev.harness.crashes import cuts, fork
from dev.sandbox import faults, seed_account

REPORT = "customer_performance"
STREAMS = ["campaign", "customer", "customer_history", REPORT]


@pytest.fixture
def manager(google):
    return google.add_manager(9000000000, name="Agency")


@pytest.fixture
def clients(google, manager):
    named = (google.add_account(1000000000 + n, manager=manager, name=name) for n, name in enumerate(("Ash", "Birch")))
    return [seed_account(each, days=3, full=False, active=True) for each in named]


def connect(google, manager, streams=STREAMS, **settings):
    return Connection(google, manager, streams, include_client_accounts=True, start_date="2026-09-20", **settings)


def row_of(connection, account):
    return connection.warehouse.tables["customer"][account.customer.resource_name]


def history(connection, account):
    rows = sorted(connection.warehouse.rows("customer_history"), key=lambda row: row["valid_from"])
    return [row["customer_status"] for row in rows if row["customer_id"] == account.id]


def behind(output):
    return {row["customer_id"]: row["message"] for row in output.records("sync_status") if row["status"] != "ok"}


@pytest.mark.parametrize("is_refused", [False, True])
def test_a_suspended_client_is_named_and_read_if_google_serves_it(google, manager, clients, is_refused):
    google.quirks.suspended_accounts_are_refused = is_refused
    connection, client = connect(google, manager), clients[1]
    connection.sync()
    client.edit(client.customer, status="SUSPENDED")
    client.add_fact(client.today(), cost_micros=5, impressions=1)

    output = connection.sync(hours=1)
    assert "1000000001 (Birch) is suspended" in output.warnings
    assert row_of(connection, client)["customer_status"] == "SUSPENDED"
    assert row_of(connection, client)["customer_auto_tagging_enabled"] is True
    assert set(behind(output)) == ({client.id} if is_refused else set())
    assert (connection.warehouse.totals(REPORT) == facts(*clients)) is not is_refused
    assert bool(connection.sync(days=1).warnings) is is_refused

    client.edit(client.customer, status="ENABLED")
    assert not behind(connection.sync(hours=1)) and connection.warehouse.totals(REPORT) == facts(*clients)
    assert history(connection, client) == ["ENABLED", "SUSPENDED", "ENABLED"]


def test_an_account_that_no_manager_lists_is_named_when_it_is_suspended(google, account):
    connection = Connection(google, account, ["customer"])
    connection.sync()
    account.edit(account.customer, status="SUSPENDED")
    assert ["(Alpine Boots) is suspended" in connection.sync(days=1).warnings for _ in range(2)] == [True, False]


@pytest.mark.parametrize(
    ("status", "reason"), [("CANCELED", "is cancelled"), ("CLOSED", "is closed"), (None, "has left its manager")]
)
def test_a_synced_client_that_goes_is_behind_until_it_is_excluded(google, manager, clients, status, reason):
    connection, client = connect(google, manager), clients[1]
    connection.sync()
    before, totals = dict(row_of(connection, client)), facts(client)
    client.edit(client.customer, status=status) if status else google.unlink(manager, client)

    for wait in ({"hours": 1}, {"days": 200}, {"minutes": 5}):
        output = connection.sync(**wait)
        rows = [row for row in output.records("sync_status") if row["customer_id"] == client.id]
        assert [row["status"] for row in rows] == ["refused"] * len(STREAMS)
        for text in (output.warnings, *(row["message"] for row in rows)):
            assert f"1000000001 (Birch) {reason}" in text and "excluded_customer_ids" in text
        assert not any(map(of(client), output.requests))
    changed = {name for name, value in row_of(connection, client).items() if value != before[name]}
    assert changed - {"synced_at", "revision"} == ({"customer_status"} if status else set())
    assert history(connection, client) == ["ENABLED", *filter(None, [status])]
    assert connection.warehouse.totals(REPORT).items() >= totals.items()

    connection.config["excluded_customer_ids"] = [str(client.id)]
    output = connection.sync(hours=1)
    assert not behind(output) and "Birch" not in output.warnings

    connection.config["excluded_customer_ids"] = []
    client.edit(client.customer, status="ENABLED") if status else google.link(manager, client)
    assert not behind(connection.sync(hours=1)) and connection.warehouse.totals(REPORT) == facts(*clients)


def test_a_departure_is_seen_though_the_list_of_accounts_was_lost(google, manager, clients):
    connection = connect(google, manager, ["campaign", REPORT])
    connection.sync()
    del connection.state["campaign"]
    google.unlink(manager, clients[1])
    assert [set(behind(connection.sync(hours=1))) for _ in range(2)] == [{clients[1].id}] * 2


@pytest.mark.parametrize("is_listed", [True, False])
def test_a_client_that_left_since_the_last_look_up_is_said_to_have_left(google, manager, clients, is_listed):
    connection = connect(google, manager, ["campaign"])
    if not is_listed:
        ids = ",".join(str(each.id) for each in clients)
        connection = Connection(google, ids, ["campaign"], login_customer_id=str(manager.id))
    connection.sync()
    google.unlink(manager, clients[1])
    for wait in ({"minutes": 5}, {"days": 31}):
        output = connection.sync(**wait)
        assert "has left" in behind(output)[clients[1].id] and "excluded_customer_ids" in output.warnings
        assert "login_customer_id" not in output.warnings


def test_the_clients_of_a_manager_that_was_taken_out_of_the_config_raise_no_alarm(google, manager, clients):
    other = google.add_manager(9000000001)
    google.add_account(1000000009, manager=other)
    connection = connect(google, f"{manager.id},{other.id}", ["customer"])
    connection.sync()
    connection.config["customer_id"] = str(manager.id)
    assert not behind(connection.sync(hours=1))


@pytest.mark.parametrize("mode", ["incremental", "full_refresh"])
def test_a_client_that_was_cancelled_before_the_first_sync_has_a_row_and_raises_no_alarm(
    google, manager, clients, mode
):
    gone = google.add_account(1000000009, manager=manager, name="Cedar", status="CANCELED", currency="EUR")
    connection = connect(google, manager, mode=mode)
    for output in (connection.sync(), connection.sync(days=1)):
        assert not behind(output) and not output.warnings and not any(map(of(gone), output.requests))
    known = {"customer_status": "CANCELED", "customer_descriptive_name": "Cedar", "customer_currency_code": "EUR"}
    assert row_of(connection, gone).items() >= (known | {"customer_auto_tagging_enabled": None}).items()

    result = connection.check()
    assert result.connection_status["status"] == "SUCCEEDED" and not result.warnings
    assert "1000000009 (Cedar) is cancelled" in result.connection_status["message"]
    assert "Accounts to read: 2." in result.connection_status["message"]


def test_a_client_that_google_refuses_from_the_start_has_its_row(google, manager, clients):
    google.quirks.suspended_accounts_are_refused = True
    clients[1].edit(clients[1].customer, status="SUSPENDED")
    for connection in (connect(google, manager), connect(google, manager, ["customer"], mode="full_refresh")):
        connection.sync()
        assert row_of(connection, clients[1])["customer_status"] == "SUSPENDED"


def test_a_crash_anywhere_loses_no_change_of_status(google, manager, clients):
    connection = connect(google, manager, ["customer", "customer_history"])
    connection.sync()
    clients[1].edit(clients[1].customer, status="CANCELED")
    google.clock.advance(timedelta(hours=1))
    for prefix in cuts(connection.read().messages):
        retried = fork(connection)
        retried.deliver(prefix)
        assert set(behind(retried.sync(minutes=1))) == {clients[1].id}
        assert row_of(retried, clients[1])["customer_status"] == "CANCELED"
        assert history(retried, clients[1]) == ["ENABLED", "CANCELED"]


def test_a_manager_whose_clients_cannot_be_listed_for_a_day_is_behind(google, manager, clients):
    connection = connect(google, manager)
    connection.sync()
    google.inject(faults.bare(500), when=lambda request: request.resource == "customer_client")
    assert not behind(connection.sync(hours=2))
    for wait in ({"days": 1}, {"minutes": 5}):
        output = connection.sync(**wait)
        assert behind(output).keys() == {manager.id} and "could not be listed" in output.warnings
    assert connection.warehouse.totals(REPORT) == facts(*clients)

    google.clear_faults()
    assert not behind(connection.sync(hours=1))
    assert {row["status"] for row in connection.warehouse.rows("sync_status")} == {"ok"}


def test_labels_choose_the_clients(google, manager, clients):
    managed, other = (manager.create("label", name=name) for name in ("Managed", "Other"))
    clients[0].labels.append(managed)
    clients[1].labels.append(other)
    connection = connect(google, manager, ["customer", REPORT], account_labels=["Managed"])
    assert not any(map(of(clients[1]), connection.sync().requests))
    assert connection.warehouse.totals(REPORT) == facts(clients[0])
    assert {row["customer_id"] for row in connection.warehouse.rows("customer")} == {manager.id, clients[0].id}

    clients[1].labels.append(clients[0].labels.pop())
    output = connection.sync(hours=1)
    assert set(output.statuses(REPORT)) == {clients[1].id} and not behind(output) and not output.warnings
    assert connection.warehouse.totals(REPORT) == facts(*clients)

    google.unlink(manager, clients[0])
    assert not behind(connection.sync(hours=1))
    google.inject(faults.bare(500), when=lambda request: request.resource == "label")
    assert set(connection.sync(hours=1).statuses(REPORT)) == {clients[1].id}


@pytest.mark.parametrize("is_reachable", [True, False])
def test_a_sub_manager_that_is_added_to_the_config_brings_its_own_labels(google, manager, clients, is_reachable):
    branch = google.add_manager(9000000001, parent=manager, direct=is_reachable)
    client = google.add_account(1000000009, manager=branch)
    for owner, labelled in ((manager, clients[0]), (branch, client)):
        labelled.labels.append(owner.create("label", name="Managed"))
    connection = connect(google, manager, [REPORT], account_labels=["Managed"])
    connection.sync()
    connection.config["additional_customer_ids"] = [str(branch.id)]
    for output in (connection.sync(hours=1), connection.sync(minutes=5)):
        assert set(output.statuses(REPORT)) == {clients[0].id, *[client.id] * is_reachable}
        assert ("login_customer_id" in output.warnings) is not is_reachable


def test_an_unknown_label_is_an_error_that_lists_the_known_ones(google, manager, clients):
    clients[0].labels.append(manager.create("label", name="Managed"))
    manager.create("label", name="Paused", status="REMOVED")
    connection = connect(google, manager, [REPORT])
    connection.sync()

    connection.config["account_labels"] = ["Managed", "New"]
    (error,) = connection.sync(may_fail=True).errors
    for message in (error["message"], connection.check().connection_status["message"]):
        assert "'New'" in message and "'Managed'" in message and "Paused" not in message
    assert error["failure_type"] == "config_error"

    connection.config["account_labels"] = ["Managed"]
    assert set(connection.sync().statuses(REPORT)) == {clients[0].id}
    clients[1].labels.append(manager.create("label", name="New"))
    connection.config["account_labels"] = ["New"]
    assert set(connection.sync().statuses(REPORT)) == {clients[1].id}

    connection.config["include_client_accounts"] = False
    assert "account_labels" in connection.check().connection_status["message"]


def test_what_a_client_uses_of_its_managers_can_be_joined(google, manager, clients):
    client, campaign = clients[0], clients[0].first("campaign")
    negatives, strategy = manager.create("shared_set"), manager.create("bidding_strategy")
    manager.create("shared_criterion", negatives)
    client.create("campaign_label", campaign, manager.create("label"))
    client.create("campaign_shared_set", campaign, negatives)
    client.use_strategy(campaign, strategy)
    joins = [
        ("campaign_label", "label_id", "label", "label_id"),
        ("campaign_label", "campaign_label_label", "label", "id"),
        ("campaign_shared_set", "shared_set_id", "shared_set", "shared_set_id"),
        ("campaign_shared_set", "shared_set_id", "shared_criterion", "shared_set_id"),
        ("campaign", "campaign_bidding_strategy", "bidding_strategy", "id"),
        ("campaign", "campaign_accessible_bidding_strategy", "accessible_bidding_strategy", "id"),
    ]
    connection = connect(google, manager, sorted({name for join in joins for name in join[::2]}))
    assert all(request.status == 200 for request in connection.sync().requests)

    for table, column, other, key in joins:
        (value,) = {row[column] for row in connection.warehouse.rows(table) if row["customer_id"] == client.id}
        assert value and value in connection.warehouse.column(other, key).values(), column
    assert manager.id not in connection.warehouse.column("campaign", "customer_id").values()
