"""BigQuery's driver keeps the promises of `Database`, on an emulator."""

import json
import os
import secrets
import signal
from contextlib import ExitStack, closing
from datetime import date
from decimal import Decimal
from types import SimpleNamespace
from urllib.parse import parse_qs

import pytest
import time_machine
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from google.auth import jwt
from google.cloud.bigquery import Dataset

from dev.stand_ins import bigquery_proxy as faults
from dev.stand_ins.bigquery import rejected
from dev.stand_ins.bigquery_proxy import Job, Reply, polls_commit, submits_commit, submits_load
from source_google_ads.common.problems import ConfigError
from source_google_ads.common.redaction import redacted
from source_google_ads.warehouse.address import read_address
from source_google_ads.warehouse.databases import connect
from source_google_ads.warehouse.databases.bigquery import errors as bigquery_errors
from source_google_ads.warehouse.databases.bigquery import jobs as bigquery_jobs
from source_google_ads.warehouse.databases.bigquery import stages as bigquery_stages
from source_google_ads.warehouse.databases.bigquery.client import credentials_of
from source_google_ads.warehouse.databases.interface import (
    ColumnType,
    StoredTable,
    WarehouseBusy,
    WarehouseError,
    WarehouseLost,
)
from source_google_ads.warehouse.databases.leases import LEASES

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

REPORT = {
    "id": ColumnType.TEXT,
    "customer_id": ColumnType.INTEGER,
    "day": ColumnType.DATE,
    "share": ColumnType.NUMBER,
    "spend": ColumnType.MONEY,
    "is_on": ColumnType.BOOLEAN,
    "read_at": ColumnType.TIMESTAMP,
}
AWKWARD = 'it\'s a \\ "b":12345678901234567890, "spend":1}\n`\r\t🙂; --'


@pytest.fixture
def opened(bigquery, proxy, dataset):
    with ExitStack() as stack:
        yield lambda options="": stack.enter_context(
            closing(connect(read_address(bigquery.address + options, dataset), None))
        )


@pytest.fixture
def database(opened):
    database = opened()
    database.create_schema()
    database.create_table("report", REPORT, "day")
    return database


def insert(database, name):
    return [f"insert into {database.table('report')} (id) values ({database.text(name)})"]


def ids(database):
    return [name for (name,) in database.rows(f"select id from {database.table('report')} order by id")]


def staged(database, columns, *lines):
    stage = database.stage(columns)
    for line in lines:
        stage.write(f"{line}\n".encode())
    return stage


def test_values_arrive_exactly_and_stages_leave_nothing(bigquery, proxy, dataset, database, monkeypatch, capfd):
    monkeypatch.setattr(bigquery_stages, "PIECE_BYTES", 1)
    table, columns = database.table("report"), ", ".join(REPORT)
    stage = staged(
        database,
        REPORT,
        f'{{"id":{json.dumps(AWKWARD)},"customer_id":9223372036854775807,"day":"2026-01-31","share":{0.1 + 0.2},'
        '"spend":9223372036854.775807,"is_on":true,"read_at":"1970-01-01T00:00:01.000001+00:00"}',
        '{"id":"","spend":1e-06}',
    )
    with database.lock_shard("1/1"):
        database.commit([f"insert into {table} ({columns}) select {columns} from {stage.finish()}"])
    copy, empty = (
        database.stage_query(f"select * from {table} where id = {database.text(AWKWARD)}"),
        database.stage(REPORT),
    )

    select = f"select id, customer_id, day, share, spend, is_on, {database.epoch_micros('read_at')} from"
    full = (AWKWARD, 2**63 - 1, date(2026, 1, 31), 0.1 + 0.2, Decimal("9223372036854.775807"), True, 1_000_001)
    sparse = ("", None, None, None, Decimal("0.000001"), None, None)
    assert list(database.rows(f"{select} {table} order by id")) == [sparse, full]
    assert list(database.rows(f"{select} {copy.finish()}")) == [full]
    assert list(database.rows(f"{select} {empty.finish()}")) == []
    assert sum(job.sql is None for job in proxy.jobs) == 2
    expires = [bool(bigquery.table(dataset, name).expires) for name in bigquery.tables(dataset)]
    assert expires == [False, True, True, True, False]
    for each in (stage, copy, empty):
        each.drop()
    database.close()
    assert bigquery.tables(dataset) == [LEASES, "report"]
    assert rejected(proxy.jobs) == []
    assert capfd.readouterr().err == ""


def test_numbers_that_a_double_cannot_hold_are_uploaded_as_text(database):
    row = {"id": AWKWARD, "customer_id": -(2**53) - 1, "share": 0.1 + 0.2, "spend": 1.5}
    uploaded = database.stage(REPORT).encoded(json.dumps(row).encode())
    assert json.loads(uploaded) == row | {"customer_id": "-9007199254740993", "spend": "1.5"}


def test_googles_analyser_rejects_what_only_the_emulator_takes(proxy, database):
    table = database.table("report")
    database.drop_columns("report", ["share", "is_on"])
    list(database.rows(lax := f"select id::string from {table}"))

    dropped = Job("dropped", f"select share from {table}", proxy.jobs[-1].tables)
    assert [sql for sql, _ in rejected([*proxy.jobs, dropped])] == [lax, dropped.sql]


def test_tables_are_made_and_examined_without_jobs(bigquery, proxy, dataset, opened):
    database = opened()
    assert database.describe(["report"]) == {}
    database.create_schema()
    database.create_table("report", REPORT, "day")
    made = bigquery.table(dataset, "report")
    assert (made.time_partitioning.field, made.clustering_fields) == ("day", ["customer_id"])

    bigquery.sql(dataset, "alter table report add column Mine array<struct<a bytes>>; create view seen as select 1 a")
    lost = proxy.inject(lambda request: request.method == "PATCH", faults.lose_reply)
    database.add_columns("report", {"mine": ColumnType.TEXT, "rows": ColumnType.INTEGER})
    database.create_like("kept", "report")
    database.check_writable("report")
    described = StoredTable([*REPORT, "Mine", "rows"])
    assert database.describe(["report", "kept", "seen", "absent"]) == {
        "report": described,
        "kept": described,
        "seen": StoredTable(["a"], is_view=True),
    }
    assert bigquery.table(dataset, "kept").schema[-2].fields[0].field_type == "BYTES"
    with pytest.raises(WarehouseError, match="no table"):
        database.check_writable("seen")

    bigquery.sql(dataset, "insert into report (id) values ('a')")
    assert not database.is_empty("report")
    bigquery.sql(dataset, "delete from report where true")
    assert database.is_empty("report")
    database.drop_table("kept")
    assert (database.describe(["kept"]), proxy.jobs, lost.hits) == ({}, [], 1)


def test_rows_are_never_put_where_they_would_expire(bigquery, dataset, opened):
    expiring = Dataset(f"{bigquery.project}.{dataset}")
    expiring.default_table_expiration_ms = 10**9
    bigquery.client.create_dataset(expiring)
    with pytest.raises(WarehouseError, match="default_table_expiration_days = null"):
        opened().create_table("report", REPORT)
    assert bigquery.tables(dataset) == []
    bigquery.sql(dataset, "create table report (id string)")
    with pytest.raises(WarehouseError, match="expiration_timestamp = null"):
        opened().check_writable("report")


def test_jobs_run_where_the_dataset_is(proxy, opened):
    opened("?location=europe-west2").create_schema()
    list(opened().rows("select 1"))
    assert proxy.jobs[0].resource["jobReference"]["location"] == "europe-west2"
    with pytest.raises(ConfigError, match="is in europe-west2, but the URL has location=US"):
        opened("?location=US").describe(["report"])


def test_a_commit_is_applied_once_whatever_passing_fault_it_meets(proxy, database):
    cases = {
        "unavailable": [(submits_commit, faults.refuse(503, "backendError", "Try again."))],
        "conflict": [(submits_commit, faults.conflict)],
        "lost request": [(submits_commit, faults.lose_request)],
        "lost reply": [(submits_commit, faults.lose_reply)],
        "lost poll": [(submits_commit, faults.report_running), (polls_commit, faults.lose_reply)],
        "crash before its end": [(submits_commit, faults.fail_job("internalError", "Sorry."))],
        "crash after its end": [(submits_commit, faults.fail_job("internalError", "Sorry.", after_running=True))],
    }
    with database.lock_shard("1/1"):
        for name, rules in cases.items():
            injected = [proxy.inject(*rule) for rule in rules]
            database.commit(insert(database, name))
            assert all(rule.hits for rule in injected)
    assert ids(database) == sorted(cases)
    assert rejected(proxy.jobs) == []


def test_a_load_is_applied_once_whatever_passing_fault_it_meets(proxy, database):
    for fault in (faults.rate_limit, faults.fail_job("backendError", "Sorry."), faults.lose_reply):
        last = proxy.inject(submits_load, fault)
    stage = staged(database, REPORT, '{"id":"a"}')
    assert (list(database.rows(f"select id from {stage.finish()}")), last.hits) == ([("a",)], 1)
    # Too large for one request, so it is uploaded in steps.
    large = staged(database, REPORT, json.dumps({"id": secrets.token_hex(6_000_000)}))
    lost = proxy.inject(lambda request: request.method == "PUT", faults.lose_reply)
    assert (list(database.rows(f"select length(id) from {large.finish()}")), lost.hits) == ([(12_000_000,)], 1)


def test_a_stage_whose_load_was_cut_off_is_never_finished(proxy, database):
    proxy.inject(submits_load, faults.after(lambda: os.kill(os.getpid(), signal.SIGINT)))
    stage = staged(database, REPORT, '{"id":"a"}')
    with pytest.raises(KeyboardInterrupt):
        stage.finish()
    with pytest.raises(WarehouseError, match="cut off"):
        stage.finish()


def test_a_refused_commit_names_its_cause_and_changes_nothing(proxy, database):
    causes = {"accessDenied": "Data Editor", "billingNotEnabled": "billing account", "quotaExceeded": "a quota"}
    with database.lock_shard("1/1"):
        for reason, cause in causes.items():
            proxy.inject(submits_commit, faults.refuse(403, reason, "Its own words."))
            with pytest.raises(WarehouseError, match=f"{cause}.*Its own words"):
                database.commit(insert(database, reason))
        with pytest.raises(WarehouseError, match="absent"):
            database.commit([*insert(database, "half"), f"delete from {database.table('absent')} where true"])
        database.commit(insert(database, "whole"))
    assert ids(database) == ["whole"]
    proxy.inject(lambda request: request.path.endswith("testIamPermissions"), lambda *_: Reply(200, b"{}"))
    with pytest.raises(WarehouseError, match="updateData on report"):
        database.check_writable("report")


def test_a_run_that_lost_its_shard_writes_nothing(bigquery, dataset, opened, database):
    with database.lock_shard("1/1"):
        with pytest.raises(WarehouseBusy), opened().lock_shard("1/1"):
            pass
        bigquery.sql(dataset, f"update {LEASES} set renewed = 0 where true")
        with opened().lock_shard("1/1"), pytest.raises(WarehouseLost, match="took its shard over"):
            database.commit(insert(database, "late"))
    assert ids(database) == []


def test_a_run_that_reads_or_uploads_for_long_keeps_its_shard(opened, database):
    with time_machine.travel("2026-01-31", tick=False) as clock, database.lock_shard("1/1"):
        for work in (lambda: ids(database), staged(database, REPORT, '{"id":"a"}').finish, list):
            clock.shift(15 * 60)
            work()
        with pytest.raises(WarehouseBusy), opened().lock_shard("1/1"):
            pass


def test_an_unknown_outcome_ends_the_run_and_keeps_its_lease(bigquery, proxy, dataset, database, monkeypatch):
    monkeypatch.setattr(bigquery_errors, "RETRY_SECONDS", 0)
    monkeypatch.setattr(bigquery_jobs, "_CANCEL_SECONDS", 0)
    with database.lock_shard("1/1"):
        proxy.inject(submits_commit, faults.lose_reply)
        proxy.inject(polls_commit, faults.report_running, times=100)
        for name in ("unknown", "later"):
            with pytest.raises(WarehouseLost):
                database.commit(insert(database, name))
    assert proxy.jobs[-1].is_commit
    assert bigquery.sql(dataset, f"select count(*) from {LEASES}") == [(1,)]


def test_jobs_can_be_billed_to_another_project(bigquery, proxy, dataset, opened):
    database = opened("?job_project=made-up-payer")
    with database.lock_shard("1/1"):
        database.create_table("report", REPORT, "day")
        source = staged(database, REPORT, '{"id":"a"}').finish()
        database.commit([f"insert into {database.table('report')} select * from {source}"])
        assert ids(database) == ["a"]
    assert {job.resource["jobReference"]["projectId"] for job in proxy.jobs} == {"made-up-payer"}
    assert bigquery.sql(dataset, "select id from report") == [("a",)]


@pytest.mark.parametrize(
    ("rest", "problem"),
    [
        ("p?locaton=EU", "Did you mean location"),
        ("p?job_project=My_Project", "job_project must be"),
        ("p?location=", "one value"),
        ("p?credentials=mine", "can only be `default`"),
        ("p?credentials=default&key_file=k", "not both"),
        ("p/dataset", "goes in --schema"),
        ("p", "the config has none"),
        ("p?key_file=absent.json", "No such file"),
        ("p?credentials=default", "default credentials cannot be used"),
    ],
)
def test_a_wrong_address_is_explained(rest, problem, monkeypatch, tmp_path):
    monkeypatch.delenv("BIGQUERY_EMULATOR_HOST", raising=False)
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "absent.json"))
    with pytest.raises(ConfigError, match=problem):
        connect(read_address(f"bigquery://{rest}", "ads"), None)


def test_a_key_file_cannot_choose_where_it_signs_in(monkeypatch, tmp_path):
    private_key = rsa.generate_private_key(65537, 2048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    key = {"client_email": "sync@made-up.test", "private_key": private_key.decode()}
    elsewhere = {"token_uri": "http://127.0.0.1:9/theirs", "universe_domain": "localhost"}
    (path := tmp_path / "key.json").write_text(json.dumps(key | elsewhere))
    monkeypatch.setenv("GOOGLE_OAUTH_TOKEN_URL", "http://127.0.0.1:9/ours")
    asked = []

    def request(url, body, **_):
        asked.append((url, jwt.decode(parse_qs(body.decode())["assertion"][0], verify=False)["scope"]))
        return SimpleNamespace(status=200, data=b'{"access_token": "made-up", "expires_in": 60}')

    credentials_of({"key_file": str(path)}, None).refresh(request)
    assert asked == [("http://127.0.0.1:9/ours", "https://www.googleapis.com/auth/bigquery")]
    assert redacted(key["private_key"]).strip() == "****"


def test_default_credentials_are_taken_quietly_and_kept_secret(monkeypatch, tmp_path, caplog):
    login = {"type": "authorized_user", "client_id": "a", "client_secret": "made-up-1", "refresh_token": "made-up-2"}
    (path := tmp_path / "login.json").write_text(json.dumps(login))
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(path))
    monkeypatch.setattr("google.auth._cloud_sdk.get_project_id", lambda: None)
    assert credentials_of({"credentials": "default"}, None).underlying.refresh_token == "made-up-2"
    assert (redacted("made-up-1 made-up-2"), caplog.text) == ("**** ****", "")
