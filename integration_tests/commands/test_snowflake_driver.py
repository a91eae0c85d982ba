"""What the Snowflake driver promises through the Database interface, on the stand-in."""

import base64
import gzip
import json
import logging
import secrets
import threading
from contextlib import ExitStack, closing
from datetime import date
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import jwt
import pytest
import requests
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from source_google_ads.common.problems import ConfigError
from source_google_ads.warehouse.address import read_address
from source_google_ads.warehouse.databases import connect
from source_google_ads.warehouse.databases.interface import (
    ColumnType,
    StoredTable,
    TableLocked,
    WarehouseBusy,
    WarehouseError,
    WarehouseLost,
)

IDS = {"id": ColumnType.TEXT}
EVERY_TYPE = IDS | {kind.name.lower(): kind for kind in ColumnType}


class Relay(BaseHTTPRequestHandler):
    """Passes requests on to the stand-in, but refuses the next one that holds a word in the server's `refusals`."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        text = (gzip.decompress(body) if self.headers.get("Content-Encoding") == "gzip" else body).decode()
        self.server.seen.append(json.loads(text or "{}"))
        if word := next((word for word in self.server.refusals if word in text), None):
            code, message = self.server.refusals.pop(word)
            answer = json.dumps({"success": False, "code": code, "message": message, "data": {}}).encode()
        else:
            answer = requests.post(self.server.target + self.path, body, headers=dict(self.headers), timeout=20).content
        self.send_response(200)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(snowflake):
    return snowflake


@pytest.fixture
def relay(server):
    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as relay:
        relay.target, relay.seen, relay.refusals = f"http://127.0.0.1:{server.port}", [], {}
        threading.Thread(target=relay.serve_forever, args=(0.01,)).start()
        yield relay
        relay.shutdown()


@pytest.fixture
def schema():
    return f"test_{secrets.token_hex(4)}"


@pytest.fixture
def sign_in(server, relay, schema):
    with ExitStack() as stack:

        def sign_in(login="loader", **options):
            url = server.url_with(login, **{"port": relay.server_port, **options})
            return stack.enter_context(closing(connect(read_address(url, schema), None)))

        yield sign_in


@pytest.fixture
def database(sign_in, server):
    """Not through the relay, which passes on no uploads."""
    database = sign_in(token="made-up-token", port=server.port)
    database.create_schema()
    return database


@pytest.fixture
def relayed(sign_in, database):
    """A second connection, to a table `ads` with one row."""
    database.create_table("ads", IDS)
    database.commit([insert(database, "old")])
    return sign_in(token="made-up-token")


def insert(database, value):
    return f"insert into {database.table('ads')} (id) values ({database.text(value)})"


def replace(database, value):
    return [f"delete from {database.table('ads')} where true", insert(database, value)]


def ids(database):
    return [each for (each,) in database.rows(f"select id from {database.table('ads')} order by id")]


def staged(database, columns, *batches):
    stage = database.stage(columns)
    for rows in batches:
        stage.write("".join(f"{json.dumps(row)}\n" for row in rows).encode())
    return stage


def test_values_arrive_exactly_and_nothing_is_printed(database, capfd):
    texts = ["0800", "", "NULL", "null", "\\N", "1.50", "a \"b\" 'c' \\", "a\r\nb", "🥾", "100%s", "x" * 3_000_000]
    full = {
        "integer": 2**63 - 1,
        "number": 0.1 + 0.2,
        "boolean": False,
        "date": "2026-01-31",
        "money": "-9223372036854.775807",
        "timestamp": "2026-01-31T01:00:00.000001+01:00",
    }
    stage = staged(
        database,
        EVERY_TYPE,
        [{"id": f"text {number:02}", "text": text} for number, text in enumerate(texts)],
        [{"id": "full", **full}, {"id": "left out"}, dict.fromkeys(EVERY_TYPE) | {"id": "null"}],
    )
    database.create_table("ads", EVERY_TYPE)
    database.commit([f"insert into {database.table('ads')} select * from {stage.finish()}"])
    stage.drop()

    columns = [*map(database.column, ["text", *list(full)[:-1]]), database.epoch_micros(database.column("timestamp"))]
    first, left_out, null, *rest = database.rows(
        f"select {', '.join(columns)} from {database.table('ads')} order by id"
    )
    assert first == (None, 2**63 - 1, 0.1 + 0.2, False, date(2026, 1, 31), Decimal(full["money"]), 1769817600000001)
    assert list(map(type, first[1:])) == [int, float, bool, date, Decimal, int]
    assert left_out == null == (None,) * 7
    assert [row[0] for row in rest] == texts
    assert list(database.rows(f"select {', '.join(map(database.text, texts[:-1]))}")) == [tuple(texts[:-1])]
    assert capfd.readouterr() == ("", "")


def test_a_value_that_does_not_fit_is_refused(database):
    with pytest.raises(WarehouseError, match="2026-02-30") as refusal:
        staged(database, EVERY_TYPE, [{"date": "2026-02-30"}]).finish()
    assert refusal.type is WarehouseError


def test_a_stage_holds_all_its_pieces_or_no_rows_and_can_be_copied(database, monkeypatch):
    monkeypatch.setattr("source_google_ads.warehouse.databases.snowflake.stage._PIECE_BYTES", 1)
    pieces, empty = staged(database, IDS, [{"id": "a"}], [{"id": "b"}]), staged(database, IDS, [])
    copy = database.stage_query(f"select id from {pieces.finish()} union all select id from {empty.finish()}")
    pieces.drop()
    assert sorted(database.rows(f"select id from {copy.finish()}")) == [("a",), ("b",)]
    with pytest.raises(WarehouseError):
        list(database.rows(f"select id from {pieces.finish()}"))


def test_our_names_need_no_quotes_and_a_users_own_keep_their_case(database, server, schema):
    database.create_table("Ads", IDS | {"retired": ColumnType.DATE})
    database.add_columns("Ads", IDS | {"order": ColumnType.INTEGER})
    database.drop_columns("Ads", ["retired"])
    server.sql(schema, 'alter table ads add column "My note" varchar')
    server.sql(schema, "create view recent as select id from ads")
    database.create_like("kept", "Ads")
    assert database.is_empty("Ads")
    server.sql(schema, "insert into ads values ('a', 1, 'mine')")
    database.check_writable("Ads")

    columns = ["id", "order", '"My note"']
    assert database.describe(["Ads", "kept", "recent", "missing"]) == {
        "Ads": StoredTable(columns),
        "kept": StoredTable(columns),
        "recent": StoredTable(["id"], is_view=True),
    }
    assert list(map(database.column, columns)) == ['"ID"', '"ORDER"', '"My note"']
    assert not database.is_empty("Ads")
    database.drop_table("kept")
    assert not database.describe(["kept"])


def test_a_failed_commit_changes_nothing(relayed, database):
    with relayed.lock_shard("1/1"):
        with pytest.raises(WarehouseError) as refusal:
            relayed.commit([*replace(relayed, "new"), f"delete from {relayed.table('missing')}"])
        assert not isinstance(refusal.value, WarehouseLost)
        relayed.commit([insert(relayed, "later")])
    assert ids(database) == ["later", "old"]


def test_ctrl_c_in_a_commit_changes_nothing_and_frees_the_shard(relayed, database):
    def interrupted():
        yield from replace(relayed, "new")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), relayed.lock_shard("1/1"):
        relayed.commit(interrupted())
    with database.lock_shard("1/1"):
        assert ids(database) == ["old"]


def test_a_shard_has_one_holder_and_one_that_lost_it_writes_nothing(relayed, database, server, schema):
    with relayed.lock_shard("1/1"):
        with pytest.raises(WarehouseBusy), database.lock_shard("1/1"):
            pass
        server.sql(schema, "update _google_ads_leases set renewed = 0")
        with database.lock_shard("1/1"), pytest.raises(WarehouseLost, match="took its shard over"):
            relayed.commit(replace(relayed, "new"))
    assert ids(database) == ["old"]


@pytest.mark.parametrize("before", ["insert", "commit"])
def test_a_transaction_that_snowflake_ends_is_never_half_applied_or_taken_for_made(
    relayed, database, monkeypatch, before
):
    run = relayed._session.run

    def after_standing_still(statement):
        if statement.startswith(before) and "LEASES" not in statement:
            run("rollback")
        return run(statement)

    monkeypatch.setattr(relayed._session, "run", after_standing_still)
    with relayed.lock_shard("1/1"), pytest.raises(WarehouseLost, match="undid its commit"):
        relayed.commit(replace(relayed, "new"))
    assert ids(database) == ["old"]


def test_a_commit_waits_for_another_shards_but_not_for_a_locked_table(relayed, relay):
    with relayed.lock_shard("1/2"):
        relay.refusals["set renewed"] = ("000625", "Statement has locked table '_GOOGLE_ADS_LEASES'")
        relayed.commit(replace(relayed, "waited"))
        relay.refusals["'blocked'"] = ("000625", "Statement has locked table 'ADS'")
        with pytest.raises(TableLocked):
            relayed.commit(replace(relayed, "blocked"))
    assert ids(relayed) == ["waited"]
    assert not relay.refusals


def test_nothing_is_sent_after_a_commit_whose_outcome_is_unknown(relayed, relay):
    relay.refusals['"commit"'] = ("000603", "SQL execution internal error")
    with pytest.raises(WarehouseLost, match="not known"):
        relayed.commit(replace(relayed, "new"))
    with pytest.raises(WarehouseLost):
        relayed.create_table("other", IDS)
    assert relay.seen[-1]["sqlText"] == "commit"


def test_a_server_that_goes_away_ends_the_run_quietly(sign_in, relay, monkeypatch, capfd):
    monkeypatch.setattr("source_google_ads.warehouse.databases.snowflake.session._PAUSES", (0, 0))
    database = sign_in(token="made-up-token", network_timeout="")
    relay.shutdown()
    relay.server_close()
    with pytest.raises(WarehouseLost, match="No answer in 2 tries"):
        database.create_schema()
    assert capfd.readouterr() == ("", "")


def test_a_key_pair_signs_the_login(sign_in, relay, tmp_path):
    key, path = rsa.generate_private_key(65537, 2048), tmp_path / "key.p8"
    pkcs8, encrypted = serialization.PrivateFormat.PKCS8, serialization.BestAvailableEncryption(b"open sesame")
    path.write_bytes(key.private_bytes(serialization.Encoding.PEM, pkcs8, encrypted))
    inline = base64.b64encode(key.private_bytes(serialization.Encoding.DER, pkcs8, encrypted))

    for options in (
        {"private_key_file": path, "private_key_file_pwd": "open sesame"},
        {"private_key": inline, "private_key_passphrase": "open sesame"},
    ):
        sign_in(**options)
        login = relay.seen.pop()["data"]
        assert login["AUTHENTICATOR"] == "SNOWFLAKE_JWT"
        assert jwt.decode(login["TOKEN"], key.public_key(), ["RS256"])["sub"] == "MADE-UP.LOADER"
    with pytest.raises(ConfigError, match="passphrase is wrong"):
        sign_in(private_key_file=path, private_key_file_pwd="shut sesame")


def test_a_token_is_sent_at_login_and_no_cloud_is_probed(sign_in, relay):
    sign_in(token="made-up-token")
    sign_in("loader:made%2Fup")
    as_option, as_password = (request["data"] for request in relay.seen)
    assert (as_option["AUTHENTICATOR"], as_option["TOKEN"]) == ("PROGRAMMATIC_ACCESS_TOKEN", "made-up-token")
    assert as_password["PASSWORD"] == "made/up"
    assert as_option["CLIENT_ENVIRONMENT"]["PLATFORM"] == ["disabled"]
    assert as_option["SESSION_PARAMETERS"]["CLIENT_TELEMETRY_ENABLED"] is False


def test_the_connector_logs_to_the_host_only_once_our_last_session_is_closed(sign_in, relay, caplog):
    relay.refusals["s3cret"] = ("390100", "The password s3cret is incorrect.")
    with caplog.at_level("DEBUG", "snowflake.connector"):
        with pytest.raises(ConfigError):
            sign_in("loader:s3cret")
        first, second = sign_in(token="made-up-token"), sign_in(token="made-up-token")
        first.close()
        second.create_schema()
        second.close()
        logging.getLogger("snowflake.connector.cursor").info("The host's own.")
        assert caplog.messages == ["The host's own."]


@pytest.mark.parametrize(
    ("login", "options"), [("loader", {}), ("loader", {"private_key_file": "s3cret.p8"}), ("loader:s3cret", {})]
)
def test_a_login_that_fails_says_how_to_sign_in_and_holds_no_secret(sign_in, relay, login, options):
    relay.refusals["s3cret"] = ("390100", "The password s3cret is incorrect.")
    with pytest.raises(ConfigError, match=r"key pair .* access token") as refusal:
        sign_in(login, **options)
    assert "s3cret" not in str(refusal.value)


def test_a_mistyped_option_is_named(sign_in):
    with pytest.raises(ConfigError, match="Did you mean warehouse"):
        sign_in(token="made-up-token", warehose="loading")
