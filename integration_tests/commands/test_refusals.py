"""A warehouse that cannot be used is refused before any quota is spent, and without its password."""

import secrets
import socket
import subprocess
import sys
from contextlib import chdir, closing
from pathlib import Path

import duckdb
import pytest

from dev.harness import facts
from dev.host.values import address_of
from integration_tests.commands.user import ROOT, run


def refusal(user):
    outcome = user.sync(code=1)
    assert outcome.requests == []
    assert "Traceback" not in outcome.text
    return outcome.text


@pytest.mark.parametrize("kind", ["table campaign (id text)", "view campaign as select 'x' as id"])
def test_a_table_that_is_not_ours_is_never_touched(account, user, kind):
    user.query(f"create {kind}")
    user.configure(account, "campaign")
    assert "sync did not make" in refusal(user)
    assert "sync did not make" in user.sync("--reset", "campaign", code=1).text
    assert list(user.types("campaign")) == ["id"]


def test_a_first_sync_into_another_tools_schema_changes_nothing_in_it(account, user):
    user.query("create table campaign_history (id bigint, _fivetran_synced timestamp)")
    user.configure(account, "overview", "history")
    for arguments in ([], ["--stream", "campaign"]):
        refused = user.sync(*arguments, code=1)
        assert refused.requests == []
        assert "in use by Fivetran" in refused.text and "--schema" in refused.text and "ename" not in refused.text
    in_schema = f"table_schema = '{user.target['schema']}'"
    assert user.values(f"select table_name from information_schema.tables where {in_schema}") == ["campaign_history"]


def test_nor_is_one_that_took_the_place_of_ours(account, user):
    user.configure(account, "campaign")
    user.sync()
    user.query("drop table campaign; create table campaign as select 'mine' as id")
    assert "campaign" in refusal(user)
    assert user.values("select id from campaign") == ["mine"]


def test_a_server_that_is_down_or_refuses_the_password(account, on_postgres):
    on_postgres.configure(account, "campaign")
    on_postgres.to = address_of(on_postgres.target | {"password": "wr%40ng-word"})
    said = refusal(on_postgres)
    assert "password authentication failed" in said and "ng-word" not in said
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        on_postgres.to = address_of(on_postgres.target | {"port": unheard.getsockname()[1]})
        assert "cannot be reached" in refusal(on_postgres)


def test_a_login_that_may_only_read(account, on_postgres):
    on_postgres.configure(account, "campaign")
    on_postgres.sync()
    role, schema = f"reader_{secrets.token_hex(4)}", on_postgres.target["schema"]
    on_postgres.query(f"""create role {role} login password 'read-word'; grant usage on schema {schema} to {role};
        grant select on all tables in schema {schema} to {role}""")
    on_postgres.config["entity_interval"] = "0"
    on_postgres.to += "?options=-c%20default_transaction_read_only%3Don"
    assert "read-only" in refusal(on_postgres)
    on_postgres.to = address_of(on_postgres.target | {"user": role, "password": "read-word"})
    assert "permission denied" in refusal(on_postgres)


def test_a_locked_table_waits_for_the_next_sync(account, on_postgres):
    on_postgres.configure(account, "campaign", entity_interval="0")
    on_postgres.sync()
    with closing(on_postgres.connect()) as other:
        other.cursor().execute("begin; lock table campaign")
        waiting = on_postgres.sync(code=3)
    assert "lock timeout" in waiting.text and waiting.requests == []


@pytest.mark.parametrize(
    "to",
    [
        "mysql://ann:hunter2@127.0.0.1/ads",
        "clickhouse://ann:hunter2@127.0.0.1/ads",
        "postgresql://ann:hunter2/x@127.0.0.1/ads",
        "postgresql://ann:hunter2#x@127.0.0.1/ads",
        "postgresql://ann:12?hunter2=x@127.0.0.1/ads",
        "postgresql://127.0.0.1/ads&password=hunter2",
        "postgresql://127.0.0.1/ads?sslmode=require;password=hunter2",
        "postgresql:/ann:hunter2@127.0.0.1/ads",
        "jdbc:postgresql://127.0.0.1/ads?password=hunter2",
        "ann:hunter2@127.0.0.1/ads",
        "host=127.0.0.1 password=hunter2",
        "Host=127.0.0.1;Username=ads;Password=hunter2",
        "Password=hunter2;Database=ads.db",
        "hunter2.csv",
        ":memory:",
    ],
)
def test_an_address_of_no_warehouse_is_not_quoted_back_and_becomes_no_file(account, on_duckdb, tmp_path, to):
    on_duckdb.configure(account, "campaign")
    on_duckdb.to = to
    with chdir(tmp_path):
        said = refusal(on_duckdb)
    assert "postgresql://USER:PASSWORD@HOST" in said and "hunter2" not in said
    assert (":// is not supported" in said) == to.startswith(("mysql", "clickhouse"))
    assert [each.suffix for each in tmp_path.iterdir()] == [".json"]


def test_a_url_may_name_a_driver(account, on_postgres):
    on_postgres.configure(account, "campaign")
    on_postgres.to = on_postgres.to.replace("postgresql", "postgresql+psycopg2")
    on_postgres.sync()
    assert on_postgres.values("select count(*) from campaign") == [1]


def test_options_for_other_clients_are_dropped_and_unknown_ones_named(account, on_postgres):
    on_postgres.configure(account, "campaign")
    url = on_postgres.to
    for options, said in {"sslmod=require": "option sslmod", "schema=public": "as --schema"}.items():
        on_postgres.to = f"{url}?pgbouncer=true&{options}"
        assert said in refusal(on_postgres)
    on_postgres.to = f"{url}?pgbouncer=true&sslmode=disable&connection_limit=1&supa=base-pooler.x"
    on_postgres.sync()


def test_a_viewer_that_has_the_file_open_read_only_is_named(account, on_duckdb):
    on_duckdb.configure(account, "campaign")
    duckdb.connect(on_duckdb.to).close()
    script = f"import duckdb; file = duckdb.connect({on_duckdb.to!r}, read_only=True); print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as viewer:
        viewer.stdout.readline()
        said = on_duckdb.sync(code=4).text
        viewer.communicate(b"\n")
    assert f"(PID {viewer.pid})" in said and "a copy of the file" in said and "read-only mode" not in said


def test_a_database_that_cannot_hold_every_name(account, on_postgres):
    name = f"western_{secrets.token_hex(4)}"
    on_postgres.query(f"create database {name} encoding 'WIN1252' template template0")
    on_postgres.configure(account, "campaign")
    on_postgres.to = address_of(on_postgres.target | {"dbname": name})
    assert "has the encoding WIN1252" in refusal(on_postgres)


def test_a_schema_that_duckdb_keeps_for_itself(account, on_duckdb):
    on_duckdb.configure(account, "campaign")
    for is_file_there in (False, True):
        on_duckdb.target["schema"] = "temp"
        assert "keeps the name temp for itself" in refusal(on_duckdb)
        assert Path(on_duckdb.to).exists() == is_file_there
        on_duckdb.target["schema"] = "mine"
        on_duckdb.sync()


def test_a_file_that_is_no_database_or_has_no_folder(account, on_duckdb, tmp_path):
    on_duckdb.configure(account, "campaign")
    for name in ("notes.txt", "spend.csv"):
        (tmp_path / name).write_text("a,b\n1,2\n")
        on_duckdb.to = tmp_path / name
        assert "DuckDB file" in refusal(on_duckdb)
        assert (tmp_path / name).read_text() == "a,b\n1,2\n"
    on_duckdb.to = tmp_path / "missing" / "ads.duckdb"
    assert "cannot be opened" in refusal(on_duckdb)
    on_duckdb.target["schema"] = 'ads"; drop table x'
    assert "--schema" in refusal(on_duckdb)


@pytest.mark.parametrize("name", ["google_ads.duckdb", "Google_Ads.2026.db"])
def test_a_new_file_named_like_its_schema_is_not_made(account, on_duckdb, tmp_path, name):
    on_duckdb.configure(account, "campaign_performance")
    on_duckdb.to = tmp_path / name
    assert "ambiguous" in refusal(on_duckdb)
    assert not on_duckdb.to.exists()


def test_an_existing_file_named_like_its_schema_works(account, on_duckdb, tmp_path):
    on_duckdb.configure(account, "campaign_performance")
    on_duckdb.to = tmp_path / "google_ads.duckdb"
    duckdb.connect(on_duckdb.to).close()
    on_duckdb.sync()
    on_duckdb.verify()
    on_duckdb.to = on_duckdb.to.rename(tmp_path / "other.duckdb")
    assert on_duckdb.totals("campaign_performance") == facts(account)


def test_the_url_and_the_password_may_come_from_the_environment(google, account, on_postgres, tmp_path):
    on_postgres.configure(account, "campaign_performance")
    on_postgres.verify(code=1)  # writes the config
    arguments = ["--config", tmp_path / "config-.json", "--schema", on_postgres.target["schema"]]
    url = on_postgres.to.replace(f":{on_postgres.target['password']}", "")
    env = {"GOOGLE_ADS_WAREHOUSE": url, "PGPASSWORD": on_postgres.target["password"]}
    assert run(google, "sync", *arguments, env=env).code == 0
    assert on_postgres.totals("campaign_performance") == facts(account)


def test_the_airbyte_commands_and_these_import_nothing_of_each_other():
    def imported(*modules):
        script = f"import sys, {', '.join(modules)}; print(*sys.modules)"
        return set(subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).split())

    assert not imported("source_google_ads.cli.airbyte") & {"dlt", "duckdb", "source_google_ads.warehouse"}
    ours = [
        f"source_google_ads.{name}" for name in ("cli.init", "cli.sync", "cli.verify", "warehouse.verifying.repair")
    ]
    assert "airbyte_cdk" not in imported(*ours)


@pytest.mark.parametrize("name", ["init", "doctor", "sync", "verify", "purge"])
def test_a_stray_argument_is_not_repeated(google, name):
    outcome = run(google, name, "postgresql://ann:s3cret@127.0.0.1:1/ads")
    assert outcome.code == 1 and "name of its option" in outcome.text and "s3cret" not in outcome.text
