"""With a ledger store the table is right at any size, whatever state the host saved."""

import copy
import json
import shutil
import socket
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace

import boto3
import pytest
from moto.server import ThreadedMotoServer

from dev.harness import DELETED_AT, Connection, entities, facts
from dev.sandbox import seed_account, seed_bulk
from source_google_ads.state.ledgers import blob_store, store_ledgers

REPORT, KEYWORDS = "campaign_performance", "ad_group_criterion"
KEYS = {"access_key_id": "AKIDEXAMPLE", "secret_access_key": "hush/hush+hush", "region": "us-east-1"}


@pytest.fixture(scope="module")
def s3_server():
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    endpoint = "http://{}:{}".format(*server.get_host_and_port())
    client = boto3.client("s3", "us-east-1", endpoint_url=endpoint, aws_access_key_id="a", aws_secret_access_key="b")
    client.create_bucket(Bucket="ledgers")
    yield endpoint
    server.stop()


@pytest.fixture(params=["folder", "s3"])
def store(request, tmp_path):
    if request.param == "folder":
        return {"ledger_store": str(tmp_path / "ledgers")}
    credentials = json.dumps({**KEYS, "endpoint": request.getfixturevalue("s3_server")})
    return {"ledger_store": f"s3://ledgers/{tmp_path.name}/", "ledger_store_credentials": credentials}


@pytest.fixture
def synced(google, account, tmp_path):
    connection = Connection(google, account, [REPORT], ledger_store=str(tmp_path / "ledgers"))
    connection.sync()
    account.drop(ago(account, 3)[0])
    return SimpleNamespace(connection=connection, folder=tmp_path / "ledgers")


def ago(account, days):
    return account.facts(account.today() - timedelta(days))


def test_any_size_is_tracked_row_by_row_in_the_least_state(google, store, monkeypatch):
    monkeypatch.setattr(store_ledgers, "_ROWS_A_FILE", 1000)
    account = seed_bulk(google.add_account(1112223333), search_terms=400, days=31)
    connection = Connection(google, account, ["search_term_view"], state_limit_mb=0.01, **store)
    assert "can be written" in connection.check().connection_status["message"]
    assert not connection.sync().warnings and connection.state_bytes < 1500

    read, get = [], blob_store.BlobStore.get
    monkeypatch.setattr(blob_store.BlobStore, "get", lambda self, name: read.append(name) or get(self, name))
    assert not connection.sync(hours=1).records()
    assert [name.rpartition("/")[2] for name in read] == ["owner.json", "index"]
    account.restate(ago(account, 2)[0], cost_micros=1)
    account.drop(ago(account, 20)[0])
    assert [bool(row[DELETED_AT]) for row in connection.sync(hours=1).records()] == [False, True]


@pytest.mark.parametrize("saved", ["the state before", "no state"])
def test_rows_sent_past_the_saved_state_and_then_dropped_are_deleted(google, account, store, saved):
    connection = Connection(
        google, account, [KEYWORDS, "label", REPORT], reread_interval="1h", start_date="2026-08-01", **store
    )
    connection.sync()
    before = dict(connection.state)
    added = [account.add_fact(account.today() - timedelta(days), device="TABLET", cost_micros=5) for days in (1, 45)]
    account.restate(restated := ago(account, 2)[0], cost_micros=1)
    passing = [account.create(KEYWORDS, silently=True), account.create("label")]
    connection.sync(days=7)

    connection.state = before if saved == "the state before" else {}
    account.drop(*added)
    account.restate(restated)
    for entity in passing:
        account.delete(entity)
    connection.sync(hours=1)
    assert connection.warehouse.totals(REPORT) == facts(account) and not connection.warehouse.rows("label")
    assert connection.warehouse.column(KEYWORDS, f"{KEYWORDS}_status")[passing[0].resource_name] == "REMOVED"
    assert not connection.sync(hours=1).records()


@pytest.mark.parametrize("writes", [0, 1, 2])
def test_a_sync_may_die_between_any_two_writes(google, account, synced, monkeypatch, writes):
    connection, put_all, left = synced.connection, blob_store.BlobStore.put_all, iter(range(writes))

    def dying(self, blobs):
        if blobs and next(left, None) is None:
            raise KeyboardInterrupt
        put_all(self, blobs)

    added = account.add_fact(account.today() - timedelta(5), device="TABLET", cost_micros=5)
    google.clock.advance(timedelta(hours=1))
    with monkeypatch.context() as patch:
        patch.setattr(blob_store.BlobStore, "put_all", dying)
        try:
            connection.read()
        except KeyboardInterrupt:
            assert writes < 2
    account.restate(added, cost_micros=6)
    connection.sync(hours=1)
    assert connection.warehouse.totals(REPORT) == facts(account)


def test_ledgers_move_from_state_into_a_store_and_nothing_is_sent_again(google, account, store):
    connection = Connection(google, account, ["campaign", "customer", REPORT])
    connection.sync()
    connection.config |= store
    account.drop(ago(account, 3)[0])
    assert len(connection.sync(days=7).records()) == 1
    assert not any(state.get("ledgers") for state in connection.state.values())

    del connection.config["ledger_store"]
    assert "ledger_store is not set" in connection.sync(may_fail=True).errors[0]["message"]


def shelf(folder):
    return max((path for path in Path(folder, REPORT, "1112223333").iterdir() if path.name != "index"), key=str)


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (shutil.rmtree, "It was emptied"),
        (lambda folder: shutil.rmtree(folder / REPORT / "1112223333"), "index is missing"),
        (lambda folder: (folder / REPORT / "1112223333" / "index").write_bytes(b"garbage"), "fails its checksum"),
        (lambda folder: shelf(folder).unlink(), "is missing"),
        (lambda folder: shelf(folder).write_bytes(shelf(folder).read_bytes()[:-9]), "fails its checksum"),
        (lambda folder: (folder / REPORT / "owner.json").write_text("{"), "cannot be read"),
        (lambda folder: (shutil.rmtree(folder), folder.write_text("a file")), "cannot be read"),
    ],
)
def test_a_damaged_store_gives_a_clear_error_and_loses_nothing(account, synced, tmp_path, damage, said):
    backup = shutil.copytree(synced.folder, tmp_path / "backup")
    damage(synced.folder)
    output = synced.connection.sync(hours=1, may_fail=True)
    assert output.errors[0]["failure_type"] == "config_error" and said in output.errors[0]["message"]
    assert not output.records() and output.statuses(REPORT)[account.id]["status"] != "ok"

    synced.connection.config["ledger_store"] = str(backup)
    synced.connection.sync(hours=1)
    assert synced.connection.warehouse.totals(REPORT) == facts(account)


def test_a_store_restored_from_an_old_backup_is_noticed(synced, tmp_path):
    backup = shutil.copytree(synced.folder, tmp_path / "backup")
    synced.connection.sync(hours=1)
    synced.connection.config["ledger_store"] = str(backup)
    assert "older than the state" in synced.connection.sync(hours=1, may_fail=True).errors[0]["message"]


def test_another_connection_is_refused_or_noticed_and_nothing_is_lost(google, account, synced):
    first = synced.connection
    stranger = Connection(google, google.add_account(2223334444), [REPORT], ledger_store=str(synced.folder))
    assert "another connection" in stranger.sync(may_fail=True).errors[0]["message"]

    twin = copy.copy(first)
    twin.state, twin.warehouse = {}, type(first.warehouse)()
    for _ in range(2):
        twin.sync(hours=1)
    assert "another connection" in first.sync(may_fail=True).errors[0]["message"]
    first.state = {}
    first.sync()
    assert first.warehouse.totals(REPORT) == facts(account)


def test_an_unreachable_store_fails_check_and_read_without_its_credentials(google, account):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        credentials = {**KEYS, "endpoint": f"http://127.0.0.1:{closed.getsockname()[1]}"}
        connection = Connection(
            google,
            account,
            [REPORT],
            ledger_store="s3://ledgers/x",
            ledger_store_credentials=credentials,
            max_retries=0,
        )
        check, read = connection.check(), connection.sync(may_fail=True)
    assert check.connection_status["status"] == "FAILED" and read.errors[0]["failure_type"] == "transient_error"
    assert "s3://ledgers/x cannot be read" in read.errors[0]["message"] and not read.queries("campaign")
    assert not any(KEYS[name].encode() in check.text + read.text for name in ("access_key_id", "secret_access_key"))


@pytest.mark.parametrize(
    ("url", "credentials", "said"),
    [
        ("s3://ledgers/x", None, "needs an access key"),
        ("s3://ledgers/x", "hush hush", "not a JSON object"),
        ("s3://id:hush@ledgers/x", None, "Keys go in ledger_store_credentials"),
        ("gs://ledgers/x", None, "needs a service account"),
        ("https://example.com/x", None, "give a folder"),
        ("s3:/ledgers", None, "give a folder"),
    ],
)
def test_a_bad_store_is_refused_and_ambient_credentials_are_not_used(
    google, account, monkeypatch, url, credentials, said
):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "ambient")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "ambient")
    output = Connection(google, account, ledger_store=url, ledger_store_credentials=credentials).check()
    assert said in output.connection_status["message"] and b"hush" not in output.text


def test_the_store_does_not_grow_with_the_syncs_and_forgets_what_google_has(google, tmp_path):
    account = seed_account(google.add_account(1112223333), full=False, active=True)
    connection = Connection(google, account, ["campaign", REPORT], ledger_store=str(tmp_path))

    def size():
        return sum(path.stat().st_size for path in tmp_path.rglob("*") if path.is_file())

    connection.sync()
    first = size()
    for number in range(30):
        account.restate(ago(account, 1)[0], clicks=number)
        account.edit(account.first("campaign"), name=str(number))
        connection.sync(hours=1)
    assert size() < 1.2 * first
    for _ in range(12):
        connection.sync(days=100)
        connection.sync(days=8)
    full = size()
    for _ in range(6):
        connection.sync(days=100)
        connection.sync(days=8)
    assert size() < 1.1 * full
    assert connection.warehouse.column("campaign", "campaign_name") == entities(account, "campaign", "name")


def test_a_changed_query_that_was_cleared_takes_no_rows_from_the_old_ones_keys(google, tmp_path):
    account = seed_account(google.add_account(1112223333), days=5)
    entry = {
        "name": "q",
        "query": "SELECT campaign.name, metrics.clicks FROM campaign WHERE campaign.advertising_channel_type = SEARCH",
    }
    Connection(google, account, ["custom_q"], custom_queries=[entry], ledger_store=str(tmp_path)).sync()
    entry["query"] = entry["query"].replace("SEARCH", "VIDEO")
    output = Connection(google, account, ["custom_q"], custom_queries=[entry], ledger_store=str(tmp_path)).sync()
    assert {row["campaign_name"] for row in output.records()} == {"Video | Boots"}


def test_resync_deletes_from_a_day_that_is_older_than_the_store(google, tmp_path):
    account = seed_account(google.add_account(1112223333), days=210, full=False)
    connection = Connection(google, account, [REPORT])
    connection.sync()
    account.drop(*ago(account, 200))
    connection.config |= {
        "ledger_store": str(tmp_path),
        "resync": [{"name": "old", "start_date": "2026-03-01", "end_date": "2026-03-31"}],
    }
    connection.sync()
    assert connection.warehouse.totals(REPORT) == facts(account)
