"""What the Snowflake driver promises through the Database interface, on the stand-in."""

import base64
import json
import logging
import secrets
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import UTC, date, datetime
from decimal import Decimal
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from google.auth import jwt

from dev.stand_ins.snowflake_proxy import refuse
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
from source_google_ads.warehouse.databases.snowflake.login import login_of

pytestmark = pytest.mark.filterwarnings("error::DeprecationWarning", "error::FutureWarning")

IDS = {"id": ColumnType.TEXT}
EVERY_TYPE = IDS | {kind.name.lower(): kind for kind in ColumnType}


@pytest.fixture
def server(snowflake):
    return snowflake


@pytest.fixture
def relay(server):
    with server.proxy() as relay:
        yield relay


@pytest.fixture
def schema():
    return f"test_{secrets.token_hex(4)}"


@pytest.fixture
def sign_in(server, relay, schema):
    with ExitStack() as stack:

        def sign_in(login="loader", **options):
            url = server.url_with(login, **{"port": relay.port, **options})
            return stack.enter_context(closing(connect(read_address(url, schema), None)))

        yield sign_in


@pytest.fixture
def database(sign_in, server):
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
    database.stage(IDS)  # the next stage clears the dropped ones away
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
        relay.faults["set renewed"] = refuse("000625", "Statement has locked table '_GOOGLE_ADS_LEASES'")
        relayed.commit(replace(relayed, "waited"))
        relay.faults["'blocked'"] = refuse("000625", "Statement has locked table 'ADS'")
        with pytest.raises(TableLocked):
            relayed.commit(replace(relayed, "blocked"))
    assert ids(relayed) == ["waited"]
    assert not relay.faults


def test_nothing_is_sent_after_a_commit_whose_outcome_is_unknown(relayed, relay):
    refusal = refuse("000603", "SQL execution internal error")
    relay.faults["'new'"] = lambda request, forward: relay.faults.update(commit=refusal) or forward()
    with pytest.raises(WarehouseLost, match="not known"):
        relayed.commit(replace(relayed, "new"))
    with pytest.raises(WarehouseLost):
        relayed.create_table("other", IDS)
    assert relay.summaries[-1] == "commit"


def test_a_server_that_goes_away_ends_the_run_quietly(server, sign_in, monkeypatch, capfd):
    monkeypatch.setattr("source_google_ads.warehouse.databases.snowflake.connection._MOST_TRIES", 1)
    with server.proxy() as relay:
        database = sign_in(token="made-up-token", network_timeout="", port=relay.port)
    with pytest.raises(WarehouseLost, match="was lost"):
        database.create_schema()
    assert capfd.readouterr() == ("", "")


def test_a_key_pair_signs_the_login(sign_in, relay, tmp_path):
    key, path = rsa.generate_private_key(65537, 2048), tmp_path / "key.p8"
    pkcs8, encrypted = serialization.PrivateFormat.PKCS8, serialization.BestAvailableEncryption(b"open sesame")
    path.write_bytes(key.private_bytes(serialization.Encoding.PEM, pkcs8, encrypted))
    inline = base64.b64encode(key.private_bytes(serialization.Encoding.DER, pkcs8, encrypted))
    public_key = key.public_key().public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.PKCS1)

    for options in (
        {"private_key_file": path, "private_key_file_pwd": "open sesame"},
        {"private_key": inline, "private_key_passphrase": "open sesame"},
    ):
        sign_in(**options)
        login = relay.requests.pop().json["data"]
        assert login["AUTHENTICATOR"] == "SNOWFLAKE_JWT"
        assert jwt.decode(login["TOKEN"], public_key, clock_skew_in_seconds=600)["sub"] == "MADE-UP.LOADER"
    with pytest.raises(ConfigError, match="passphrase is wrong"):
        sign_in(private_key_file=path, private_key_file_pwd="shut sesame")
    relay.faults["login-request"] = refuse("390144", "JWT token is invalid.")
    with pytest.raises(ConfigError, match="RSA_PUBLIC_KEY") as refusal:
        sign_in(private_key_file=path, private_key_file_pwd="open sesame")
    assert "Use a key pair" not in str(refusal.value)


def test_a_token_is_sent_at_login_and_no_cloud_is_probed(sign_in, relay):
    sign_in(token="made-up-token")
    sign_in("loader:made%2Fup")
    as_option, as_password = (request.json["data"] for request in relay.requests)
    assert (as_option["AUTHENTICATOR"], as_option["TOKEN"]) == ("PROGRAMMATIC_ACCESS_TOKEN", "made-up-token")
    assert as_password["PASSWORD"] == "made/up"
    assert as_option["CLIENT_ENVIRONMENT"].get("PLATFORM", ["disabled"]) == ["disabled"]
    assert str(as_option["SESSION_PARAMETERS"]["CLIENT_TELEMETRY_ENABLED"]).lower() == "false"


def test_the_connector_logs_to_the_host_only_once_our_last_session_is_closed(sign_in, relay, caplog):
    relay.faults["login-request"] = refuse("390100", "The password s3cret is incorrect.")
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
    relay.faults["login-request"] = refuse("390100", "The password s3cret is incorrect.")
    with pytest.raises(ConfigError, match=r"key pair .* access token") as refusal:
        sign_in(login, **options)
    assert "s3cret" not in str(refusal.value)


def test_a_mistyped_option_is_named(sign_in):
    with pytest.raises(ConfigError, match="Did you mean warehouse"):
        sign_in(token="made-up-token", warehose="loading")


@pytest.mark.parametrize(("code", "advice"), [("394400", "after 15 days"), ("390189", "role is granted")])
def test_a_refused_token_or_role_gets_its_own_advice(sign_in, relay, code, advice):
    relay.faults["login-request"] = refuse(code, "Its own words.")
    with pytest.raises(ConfigError, match=f"{advice}.*Its own words"):
        sign_in(token="made-up-token")


@pytest.mark.parametrize(
    ("pasted", "expected"),
    [
        ("Org-Acct/ads", {"account": "org-acct"}),
        ("ORG.ACCT/ads/GOOGLE_ADS", {"account": "org-acct"}),
        ("xy12345.privatelink/ads", {"account": "xy12345.privatelink"}),
        ("xy12345.australiaeast.azure/ads", {"account": "xy12345.australiaeast.azure"}),
        ("o-a.snowflakecomputing.com:443/ads", {"account": "o-a", "host": "o-a.snowflakecomputing.com", "port": 443}),
        ("o-a.snowflakecomputing.cn/ads/", {"account": "o-a", "host": "o-a.snowflakecomputing.cn"}),
    ],
)
def test_an_account_is_understood_as_people_paste_it(pasted, expected):
    login = login_of(read_address(f"snowflake://loader:made-up@{pasted}", "google_ads"))
    assert login == {"user": "loader", "password": "made-up", "database": "ads", **expected}


@pytest.mark.parametrize(
    ("pasted", "advice"),
    [
        ("app.snowflake.com/org/acct", "USER@ORG-ACCOUNT"),
        ("https://o-a.snowflakecomputing.com/ads", "USER@ORG-ACCOUNT"),
        ("o-a/ads/other", "--schema"),
    ],
)
def test_an_address_that_cannot_work_is_explained(pasted, advice):
    with pytest.raises(ConfigError, match=advice):
        login_of(read_address(f"snowflake://loader:made-up@{pasted}", "google_ads"))


def test_a_slow_sign_in_holds_up_no_other_thread(sign_in, relay):
    def sign_in_meanwhile(request, forward):
        others.append(pool.submit(sign_in, token="made-up-token"))
        others[0].exception(timeout=20)
        return forward()

    others = []
    relay.faults["login-request"] = sign_in_meanwhile
    with ThreadPoolExecutor() as pool:
        sign_in(token="made-up-token")
    others[0].result()
    assert relay.summaries == ["login-request", "login-request"]


def test_a_companys_certificate_authority_is_named_as_for_google(server, sign_in, tmp_path, monkeypatch):
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=made-up")
    validity = (datetime(2020, 1, 1, tzinfo=UTC), datetime(2099, 1, 1, tzinfo=UTC))
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, *validity)
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    (tmp_path / "ca.pem").write_bytes(certificate.public_bytes(pem))
    (tmp_path / "key.pem").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "ca.pem", tmp_path / "key.pem")
    monkeypatch.setattr("source_google_ads.warehouse.databases.snowflake.connection._MOST_TRIES", 1)

    with server.proxy(tls) as inspector:
        with pytest.raises(WarehouseError, match=r"not trusted.*REQUESTS_CA_BUNDLE"):
            sign_in(token="made-up-token", protocol="https", port=inspector.port)
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "ca.pem"))
        with closing(sign_in(token="made-up-token", protocol="https", port=inspector.port)) as database:
            assert list(database.rows("select 1")) == [(1,)]


@pytest.mark.parametrize("is_of_an_earlier_release", [False, True])
def test_the_state_has_room_for_128_mb(database, server, schema, relay, sign_in, is_of_an_earlier_release):
    columns = IDS | {"state": ColumnType.TEXT}
    if is_of_an_earlier_release:
        server.sql(schema, "create table _google_ads_state (id varchar, state varchar)")
    else:
        database.create_table("_google_ads_state", columns)
    relayed = sign_in(token="made-up-token")
    for _ in range(2):
        relayed.describe(["_google_ads_state"])
        source = staged(relayed, columns, [{"id": "a", "state": "b"}]).finish()
        relayed.commit([f"insert into {relayed.table('_google_ads_state')} select * from {source}"])

    shown = server.sql(schema, "show columns in table _google_ads_state")
    assert [json.loads(row[3])["length"] for row in shown] == [16_777_216, 134_217_728]
    assert sum(summary.startswith("alter table") for summary in relay.summaries) == is_of_an_earlier_release
    assert any("line['state']::VARCHAR(134217728)" in summary for summary in relay.summaries)
