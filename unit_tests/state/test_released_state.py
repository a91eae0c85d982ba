"""State that a release wrote opens, whole, in every later one. Never regenerate a file in released_state/."""

import base64
import json
import shutil
from datetime import date, timedelta
from pathlib import Path

import pytest

from dev.fixtures import NOW
from dev.harness import DELETED_AT, Connection
from dev.harness.as_of import FIGURES
from source_google_ads.state.ledgers.ledger import Ledger
from unit_tests.state.released_state.record import HISTORIES, STREAMS

RELEASED = Path(__file__).with_name("released_state")
FILES = sorted(RELEASED.glob("*.json"))
STORES = sorted(RELEASED.glob("with_store_*"))


def resumed(google, account, path, streams=STREAMS, **settings):
    """Each file is the state after one sync from the `account` fixture with one call, as record.py makes it."""
    account.add_log("call_view")
    connection = Connection(google, account, streams, **settings)
    state = json.loads(path.read_bytes())
    connection.state = {name: state[name] for name in (*streams, "sync_status") if name in state}
    return connection


def resumed_with_store(google, account, folder, tmp_path, streams=STREAMS):
    store = shutil.copytree(folder / "store", tmp_path / "store")
    return resumed(google, account, folder / "state.json", streams, ledger_store=str(store))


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


@pytest.mark.parametrize("folder", STORES, ids=lambda folder: folder.name)
def test_a_ledger_store_goes_on(google, account, folder, tmp_path):
    connection = resumed_with_store(google, account, folder, tmp_path)
    account.drop(account.facts(account.today() - timedelta(9))[1], account.facts(account.today() - timedelta(38))[1])
    account.delete(account.first("ad_group_criterion"))
    output = connection.sync(days=8)

    # The store has fingerprints for the window alone, so what is left of the older day is sent whole.
    sent = output.records("campaign_performance")
    assert sorted(row["segments_date"] for row in sent if row[DELETED_AT]) == ["2026-08-17", "2026-09-15"]
    assert {row["segments_date"] for row in sent} == {"2026-08-17", "2026-09-15"}
    assert [row["ad_group_criterion_status"] for row in output.records("ad_group_criterion")] == ["REMOVED"]
    assert not output.records("customer") and not output.records("call_view")


@pytest.mark.parametrize("name", ["with_store_version_3", "version_4.json", "with_store_version_4"])
def test_a_history_gains_only_the_versions_of_what_changed(google, account, name, tmp_path):
    """Release 0.3.0 had no history of figures, so there that one begins now."""
    path, streams = RELEASED / name, [*STREAMS, *HISTORIES]
    if path.is_dir():
        connection = resumed_with_store(google, account, path, tmp_path, streams)
    else:
        connection = resumed(google, account, path, streams)
    google.clock.advance(timedelta(hours=1))
    account.drop(account.facts(account.today() - timedelta(9))[1])
    account.edit(account.first("ad_group_criterion"), status="PAUSED")
    output = connection.sync(hours=6)

    assert [row["ad_group_criterion_status"] for row in output.records("ad_group_criterion_history")] == ["PAUSED"]
    figures = [(row["segments_date"], row["metrics_impressions"]) for row in output.records(FIGURES)]
    if name.endswith("3"):
        assert len({day for day, _ in figures}) == 39
    else:
        assert figures == [("2026-09-15", 0)]


def test_the_ledger_of_figures_keeps_the_time_of_each_version():
    """A version that may not have arrived is sent again under this time, which is part of its id."""
    (blob,) = json.loads((RELEASED / "version_4.json").read_bytes())[FIGURES]["ledgers"].values()
    ledger = Ledger(base64.b64decode(blob))
    assert list(ledger.recall(date(2026, 9, 15).toordinal()).valid_from) == [NOW.timestamp() * 1_000_000] * 2
