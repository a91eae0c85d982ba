"""Under Airbyte, a client that the config leaves out loses its rows in sync_status, as it does under `sync`."""

import pytest

from dev.harness import Connection
from dev.harness.agency import small_agency

STREAMS = ["customer", "customer_performance"]


def listed(connection):
    return {row["customer_id"] for row in connection.warehouse.rows("sync_status")}


@pytest.mark.parametrize("is_cancelled", [False, True])
def test_an_excluded_clients_rows_go_though_the_first_sync_dies_before_sync_status(google, is_cancelled):
    manager, (kept, gone) = small_agency(google, 2, days=2)
    connection = Connection(google, manager, STREAMS, include_client_accounts=True, start_date="2026-09-20")
    connection.sync()
    if is_cancelled:
        gone.edit(gone.customer, status="CANCELED")
        connection.sync(days=250)  # by then its streams keep little of it
    assert gone.id in listed(connection)

    connection.config["excluded_customer_ids"] = [str(gone.id)]
    messages = connection.checked_read().messages
    first_status = next(
        place for place, message in enumerate(messages) if message.get("record", {}).get("stream") == "sync_status"
    )
    connection.deliver(messages[:first_status])
    connection.sync(hours=1)
    assert listed(connection) == {manager.id, kept.id}

    assert gone.id not in {row["customer_id"] for row in connection.sync(hours=1).records("sync_status")}
    connection.config["excluded_customer_ids"] = []
    gone.edit(gone.customer, status="ENABLED")
    connection.sync(hours=1)
    assert gone.id in listed(connection)
