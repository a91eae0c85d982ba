"""Which accounts are read, and through whom."""

from collections import Counter

import pytest

from dev.harness import Connection, facts
from dev.harness.agency import of
from dev.sandbox import faults, seed_account, seed_agency

NOT_ENABLED = faults.ads_error("authorizationError", "CUSTOMER_NOT_ENABLED")
REPORT = "customer_performance"


def small(google, account_id, **details):
    return seed_account(google.add_account(account_id, **details), days=40, full=False, active=True)


def accounts_in(output, stream):
    return {row["customer_id"] for row in output.records(stream)}


def test_a_tree_is_read_at_any_depth_and_managers_are_only_customers(google):
    manager = seed_agency(google, days=3)
    google.add_account(7000000001, manager=manager, status="CANCELED")
    test_account = google.add_account(7000000002, manager=manager, status="CLOSED", test=True)
    test_account.first("campaign")
    output = Connection(google, manager, include_client_accounts=True, excluded_customer_ids=["567-890-1234"]).sync()

    clients = {2345678901, 3456789012, 4567890123, 7000000002}
    assert accounts_in(output, "campaign") == clients
    assert accounts_in(output, "customer") == clients | {1234567890, 1234567891, 7000000001}
    assert "7000000002" in output.warnings and "test account" in output.warnings
    assert all(request.status == 200 for request in output.requests)


def test_an_account_reached_twice_is_read_once(google):
    seed_agency(google, days=3)
    ids = "4567890123, 1234567890"  # a client that only its manager reaches, then that manager
    connection = Connection(
        google, ids, [REPORT], include_client_accounts=True, additional_customer_ids=["1234567890", "1234567891"]
    )
    output = connection.sync()

    assert set(Counter(r.customer_id for r in output.queries("customer") if "metrics" in r.query).values()) == {2}
    assert len(accounts_in(output, REPORT)) == 4
    assert not output.warnings
    assert not connection.sync().requests


def test_a_client_needs_its_manager_as_login(google):
    seed_agency(google, days=3)
    refused = Connection(google, "2345678901", [REPORT]).sync(may_fail=True)
    assert refused.errors[0]["failure_type"] == "config_error"
    assert "login_customer_id" in refused.errors[0]["message"]

    assert Connection(google, "2345678901", [REPORT], login_customer_id="123-456-7890").sync().records()


def test_a_manager_alone_fails_and_names_the_option(google):
    output = Connection(google, seed_agency(google, days=3)).sync(may_fail=True)
    assert output.failed
    assert "include_client_accounts" in output.errors[0]["message"]


def test_a_manager_beside_a_client_is_never_asked_for_metrics(google, account):
    manager = seed_agency(google, days=3)
    output = Connection(google, f"{account.id},{manager.id}").sync()

    assert accounts_in(output, REPORT) == {account.id}
    assert "include_client_accounts" in output.warnings
    assert all(request.status == 200 for request in output.requests)


def test_a_new_client_is_found_within_the_hour_and_gets_its_history(google):
    manager = google.add_manager(1234567890)
    old = small(google, 1000000001, manager=manager)
    connection = Connection(google, manager, include_client_accounts=True)
    connection.sync()
    new = small(google, 1000000002, manager=manager)

    assert not connection.sync(minutes=30).records()
    output = connection.sync(minutes=30)
    assert {row["customer_id"] for row in output.records()} == {new.id}
    assert connection.warehouse.totals(REPORT) == facts(old, new)
    assert accounts_in(output, "campaign") == {new.id}


def test_a_client_that_leaves_is_named_and_keeps_its_rows(google):
    manager = google.add_manager(1234567890)
    stays, leaves = (small(google, account_id, manager=manager) for account_id in (1000000001, 1000000002))
    connection = Connection(google, manager, [REPORT], include_client_accounts=True)
    connection.sync()
    google.unlink(manager, leaves)

    output = connection.sync(hours=1)
    assert "1000000002" in output.warnings and output.statuses(REPORT)[leaves.id]["status"] == "refused"
    assert connection.warehouse.totals(REPORT) == facts(stays, leaves)


@pytest.mark.parametrize("refused_from_the_start", [True, False])
def test_a_refused_account_is_skipped_and_catches_up(google, refused_from_the_start):
    accounts = [small(google, 1000000000 + number) for number in (1, 2, 3)]
    connection = Connection(google, "1000000001,1000000002,1000000003")
    if not refused_from_the_start:
        connection.sync()
    google.inject(NOT_ENABLED, when=of(accounts[1]))
    output = connection.sync(days=45)

    assert "1000000002" in output.warnings and "excluded_customer_ids" in output.warnings
    assert sum(map(of(accounts[1]), output.requests)) == (1 if refused_from_the_start else 3)  # look-up, read, probe
    assert {row["status"] for row in output.records("sync_status") if row["customer_id"] == 1000000002} == {"refused"}
    assert output.statuses(REPORT)[1000000003]["status"] == "ok"
    output = connection.sync(minutes=1)
    assert "1000000002" in output.warnings and len(output.queries()) == 1

    google.clear_faults()
    output = connection.sync(minutes=1)
    assert connection.warehouse.totals(REPORT) == facts(*accounts)
    assert {row["status"] for row in output.records("sync_status")} == {"ok"}
    assert not output.warnings


@pytest.mark.parametrize("fault", [NOT_ENABLED, faults.ads_error("authorizationError", "ACTION_NOT_PERMITTED")])
def test_the_sync_fails_while_every_account_is_refused(google, fault):
    manager = google.add_manager(1234567890)
    for account_id in (1000000001, 1000000002):
        small(google, account_id, manager=manager)
    connection = Connection(google, manager, include_client_accounts=True)
    google.inject(fault, when=lambda request: str(request.customer_id).startswith("100000000"))

    for _ in range(2):
        (error,) = connection.sync(may_fail=True).errors
        assert error["failure_type"] == "config_error"
        assert "1000000001" in error["message"] and "1000000002" in error["message"]
    google.clear_faults()
    assert len(accounts_in(connection.sync(), REPORT)) == 2


def test_a_full_refresh_beside_incremental_streams_sees_a_client_that_has_just_joined(google):
    manager = google.add_manager(1234567890)
    small(google, 1000000001, manager=manager)
    query = {"name": "all", "query": "SELECT campaign.id FROM campaign", "as_written": True}
    connection = Connection(google, manager, include_client_accounts=True, custom_queries=[query])
    connection.sync()
    small(google, 1000000002, manager=manager)
    assert accounts_in(connection.sync(minutes=10), "custom_all") == {1000000001, 1000000002}


def test_discover_asks_only_for_the_fields(google):
    connection = Connection(google, seed_agency(google, days=3), include_client_accounts=True)
    connection.discover()
    assert [request.kind for request in google.requests] == ["token", "fields"]


def test_shards_together_read_each_account_once_and_keep_it(google):
    manager = google.add_manager(1234567890)

    def join(ids):
        for account_id in ids:
            google.add_account(account_id, manager=manager)

    def by_shard():
        shards = (
            Connection(google, manager, ["customer"], include_client_accounts=True, shard=f"{n}/8") for n in range(1, 9)
        )
        return [accounts_in(shard.sync(), "customer") for shard in shards]

    join(range(1000000000, 1000000080))
    before = by_shard()
    join(range(2000000000, 2000000040))
    after = by_shard()

    assert sorted(account for shard in after for account in shard) == sorted(each.id for each in manager.tree())
    assert all(old and old <= new for old, new in zip(before, after, strict=True))
