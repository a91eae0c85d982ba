"""A warehouse that cannot be used is refused before any quota is spent, and without its password."""

import secrets
import socket
import subprocess
import sys
from contextlib import closing

import pytest

from dev.harness import facts
from dev.host.values import address_of
from integration_tests.without_airbyte.user import ROOT, run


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


def test_a_locked_table(account, on_postgres):
    on_postgres.configure(account, "campaign", entity_interval="0")
    on_postgres.sync()
    with closing(on_postgres.connect()) as other:
        other.cursor().execute("begin; lock table campaign")
        assert "lock timeout" in refusal(on_postgres)


@pytest.mark.parametrize(
    "to",
    [
        "mysql://ann:hunter2@127.0.0.1/ads",
        "postgresql://ann:hunter2/x@127.0.0.1/ads",
        "postgresql://ann:hunter2#x@127.0.0.1/ads",
        "postgresql:/ann:hunter2@127.0.0.1/ads",
        "ann:hunter2@127.0.0.1/ads",
        "host=127.0.0.1 password=hunter2",
    ],
)
def test_a_mistyped_url_is_not_quoted_back(account, on_duckdb, to):
    on_duckdb.configure(account, "campaign")
    on_duckdb.to = to
    said = refusal(on_duckdb)
    assert "postgresql://USER:PASSWORD@HOST" in said and "hunter2" not in said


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


def test_a_file_named_like_its_schema_works(account, on_duckdb, tmp_path):
    on_duckdb.configure(account, "campaign_performance")
    on_duckdb.to = tmp_path / "google_ads.duckdb"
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
    ours = [f"source_google_ads.{name}" for name in ("cli.init", "cli.sync", "cli.verify", "warehouse.repair")]
    assert "airbyte_cdk" not in imported(*ours)


@pytest.mark.parametrize("name", ["init", "doctor", "sync", "verify"])
def test_a_stray_argument_is_not_repeated(google, name):
    outcome = run(google, name, "postgresql://ann:s3cret@127.0.0.1:1/ads")
    assert outcome.code == 1 and "name of its option" in outcome.text and "s3cret" not in outcome.text
