"""A valid reply with no rows, to a look-up of accounts, makes no client leave."""

import dataclasses
import json

import pytest

from dev.harness import Connection
from dev.harness.agency import small_agency
from dev.sandbox import faults

REPORT = "campaign_performance"


def _without_rows(request, proceed):
    reply = proceed()
    kept = {key: value for key, value in json.loads(reply.body).items() if key not in ("results", "resourceNames")}
    return dataclasses.replace(reply, body=json.dumps(kept).encode())


def answer_nothing(google, asked):
    return google.inject(faults.Fault(_without_rows), when=lambda request: asked in (request.resource, request.kind))


def statuses(output):
    return {account_id: row["status"] for account_id, row in output.statuses(REPORT).items()}


def test_a_list_of_clients_without_even_the_manager_is_a_broken_reply(google):
    manager, clients = small_agency(google, active=2, days=2)
    connection = Connection(google, manager, [REPORT], include_client_accounts=True)
    connection.sync()
    answer_nothing(google, "customer_client")
    output = connection.sync(hours=1)
    assert statuses(output) == {client.id: "ok" for client in clients} and len(output.queries("campaign")) == 2
    assert "lacks even the manager" in output.warnings and "has left" not in output.warnings


def test_an_account_without_its_own_row_is_not_called_unknown(google, account):
    answer_nothing(google, "customer")
    errors = Connection(google, account, [REPORT]).sync(may_fail=True).errors
    assert {error["failure_type"] for error in errors} == {"transient_error"}
    assert "lacks the account's own row" in errors[0]["message"]


@pytest.mark.parametrize(
    ("asked", "once_believed"),
    [("label", "has the label"), ("accessible_customers", "a user of no Google Ads account")],
)
def test_a_list_that_empties_is_believed_only_once_it_has_stood_for_three_days(google, asked, once_believed):
    manager, (client,) = small_agency(google, active=1, days=2)
    client.labels.append(manager.create("label", name="Synced"))
    connection = Connection(google, "all", [REPORT], account_labels=["Synced"])
    connection.sync()
    emptied = answer_nothing(google, asked)
    for wait in ({"days": 4}, {"days": 2}):
        output = connection.sync(**wait)
        assert statuses(output)[client.id] == "ok" and "The last list stays" in output.warnings

    emptied.times = 0
    connection.sync(hours=1)
    emptied.times = None
    assert statuses(connection.sync(days=2))[client.id] == "ok"
    assert once_believed in connection.sync(days=3, may_fail=True).errors[0]["message"]
