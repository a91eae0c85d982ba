"""State that a release wrote opens, whole, in every later one. Never regenerate a file in released_state/."""

import json
from datetime import timedelta
from pathlib import Path

import pytest

from dev.harness import DELETED_AT, Connection

STREAMS = ["ad_group_criterion", "customer", "call_view", "campaign_performance"]
FILES = sorted(Path(__file__).with_name("released_state").glob("*.json"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_a_sync_goes_on_from_it_and_sends_only_what_changed(google, account, path):
    """Each file is the state after one sync of STREAMS from the `account` fixture with one call."""
    account.add_log("call_view")
    connection = Connection(google, account, STREAMS)
    connection.state = json.loads(path.read_bytes())
    account.drop(account.facts(account.today() - timedelta(9))[1])
    output = connection.sync(days=1)

    # The customer's absent ids, which 0.1.0 sent as 0, are now null.
    assert [(len(row["id"].split("|")), bool(row[DELETED_AT])) for row in output.records()] == [(1, False), (3, True)]
    assert output.operations == len(STREAMS) + 1  # and the ad groups of the calls
