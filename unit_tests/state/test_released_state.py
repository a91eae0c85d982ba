"""State that a release wrote opens, whole, in every later one. Never regenerate a file in released_state/."""

import json
import shutil
from datetime import timedelta
from pathlib import Path

import pytest

from dev.harness import DELETED_AT, Connection

STREAMS = ["ad_group_criterion", "customer", "call_view", "campaign_performance"]
FILES = sorted(Path(__file__).with_name("released_state").glob("*.json"))


def resumed(google, account, path, **settings):
    """Each file is the state after one sync of STREAMS from the `account` fixture with one call."""
    account.add_log("call_view")
    connection = Connection(google, account, STREAMS, **settings)
    connection.state = json.loads(path.read_bytes())
    return connection


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_a_sync_goes_on_from_it_and_sends_only_what_changed(google, account, path):
    connection, is_first_release = resumed(google, account, path), path.stem == "version_1"
    account.drop(account.facts(account.today() - timedelta(9))[1])
    output = connection.sync(days=1)

    # The first release sent the customer's absent ids as 0, and did not keep the ad groups of its calls.
    sent = [(len(row["id"].split("|")), bool(row[DELETED_AT])) for row in output.records()]
    assert sent == [(1, False)] * is_first_release + [(3, True)]
    assert output.operations == len(STREAMS) + is_first_release


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_a_field_added_with_the_upgrade_is_filled_for_all_days(google, account, path):
    extra = [{"stream": "campaign_performance", "fields": ["metrics.engagements"]}]
    sent = resumed(google, account, path, extra_fields=extra).sync(days=1).records("campaign_performance")

    fresh = Connection(google, account, ["campaign_performance"], extra_fields=extra).sync()
    assert {row["id"] for row in sent} == {row["id"] for row in fresh.records("campaign_performance")} != set()


def test_a_ledger_store_goes_on_from_its_first_format(google, account, tmp_path):
    released = Path(__file__).with_name("released_state") / "with_store_version_2"
    store = shutil.copytree(released / "store", tmp_path / "store")
    connection = resumed(google, account, released / "state.json", ledger_store=str(store))
    account.drop(account.facts(account.today() - timedelta(9))[1], account.facts(account.today() - timedelta(38))[1])
    account.delete(account.first("ad_group_criterion"))
    output = connection.sync(days=8)

    # The store has fingerprints for the window alone, so what is left of the older day is sent whole.
    sent = output.records("campaign_performance")
    assert sorted(row["segments_date"] for row in sent if row[DELETED_AT]) == ["2026-08-17", "2026-09-15"]
    assert {row["segments_date"] for row in sent} == {"2026-08-17", "2026-09-15"}
    assert [row["ad_group_criterion_status"] for row in output.records("ad_group_criterion")] == ["REMOVED"]
    assert not output.records("customer") and not output.records("call_view")
