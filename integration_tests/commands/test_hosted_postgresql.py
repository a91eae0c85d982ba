"""PostgreSQL as hosts run it: behind a pooler, published for replication, and with limits on time."""

import secrets
import time
from contextlib import closing

import pytest

from dev.harness import facts
from dev.host.postgres import running_pooler
from dev.host.values import address_of
from dev.sandbox import faults, seed_account
from integration_tests.commands.test_processes import stalled_sync
from integration_tests.commands.test_tables import NAMES
from integration_tests.commands.user import User
from source_google_ads.commands import syncing
from source_google_ads.warehouse.address import read_address
from source_google_ads.warehouse.databases import connect
from source_google_ads.warehouse.databases.interface import ColumnType, WarehouseError
from source_google_ads.warehouse.databases.postgresql import shard_lock

REPORT = "campaign_performance"
END_THE_LOCKS_SESSION = "select pg_terminate_backend(pid, 5000) from pg_locks where locktype = 'advisory'"
SLEEPERS = "select pid from pg_stat_activity where wait_event = 'PgSleep'"


@pytest.fixture
def account(google):
    return seed_account(google.add_account(1112223333), days=5, full=False)


@pytest.fixture
def own_database(google, on_postgres, tmp_path):
    """A user whose database can be published or limited with no effect on other tests."""
    name = f"test_{secrets.token_hex(4)}"
    on_postgres.query(f"create database {name}")
    return User(google, on_postgres.target | {"dbname": name}, tmp_path)


def restate(account):
    fact = account.facts(account.today())[0]
    account.restate(fact, cost_micros=fact.cost_micros + 1)


def during_the_report(google, action):
    """Have Google wait for an action before it answers the report's next query."""
    done = []

    def act(request):
        if "metrics." in (request.query or "") and not done:
            done.append(action())

    google.inject(faults.stall(), when=act)  # `act` gives None, so the request is answered
    return done


def test_a_pooler_lets_one_run_in_and_a_killed_one_frees_its_lock(google, account, on_pooler):
    on_pooler.configure(account, REPORT)
    with stalled_sync(google, on_pooler, lambda request: request.resource == "campaign"):
        assert on_pooler.sync(code=4).operations == 0
    on_pooler.sync()
    assert on_pooler.totals(REPORT) == facts(account)


def test_a_run_that_loses_its_lock_only_records_that(google, account, on_postgres):
    on_postgres.configure(account, REPORT)
    on_postgres.sync()
    old = facts(account)
    restate(account)
    during_the_report(google, lambda: on_postgres.query(END_THE_LOCKS_SESSION))
    assert "has lost its lock" in on_postgres.sync(hours=1, code=1).text
    assert on_postgres.totals(REPORT) == old
    assert "has lost its lock" in on_postgres.status(code=3).text
    on_postgres.sync(minutes=1)
    assert on_postgres.totals(REPORT) == facts(account)


def test_a_killed_runs_statement_does_not_keep_the_next_waiting(account, on_postgres):
    on_postgres.configure(account, REPORT)
    on_postgres.sync()
    on_postgres.query(f"""
        create function dawdle() returns trigger language plpgsql as 'begin perform pg_sleep(600); return null; end';
        create trigger dawdle after insert on {REPORT} execute function dawdle()""")
    restate(account)
    with on_postgres.start("sync", "--now") as process:
        while process.poll() is None and not on_postgres.query(SLEEPERS):
            time.sleep(0.05)
        process.kill()
    on_postgres.query(f"set lock_timeout = '60s'; drop trigger dawdle on {REPORT}")
    on_postgres.sync("--now")
    assert on_postgres.totals(REPORT) == facts(account)


def test_a_table_that_another_shard_has_just_filled_is_not_taken_for_a_strangers(
    manager, clients, on_postgres, monkeypatch
):
    def let_the_other_shard_finish(warehouse):
        monkeypatch.setattr(syncing, "reshard", reshard)
        on_postgres.configure(manager, custom_queries=[NAMES], shard="2/2")
        on_postgres.sync()

    reshard = syncing.reshard
    monkeypatch.setattr(syncing, "reshard", let_the_other_shard_finish)  # the first step after the state is read
    on_postgres.configure(manager, custom_queries=[NAMES], shard="1/2")
    on_postgres.sync()
    assert sorted(on_postgres.values("select customer_id from custom_names")) == [client.id for client in clients]


def test_the_lock_does_not_hold_vacuum_back(google, account, on_postgres):
    on_postgres.configure(account, REPORT)
    horizons = "select backend_xid from pg_stat_activity join pg_locks using (pid) where locktype = 'advisory'"
    found = during_the_report(google, lambda: on_postgres.values(horizons))
    on_postgres.sync()
    assert found == [[None]]


def test_published_tables_are_synced_and_those_of_earlier_releases_too(account, own_database):
    user = own_database
    user.query("create publication everything for all tables")
    user.configure(account, REPORT, "campaign")
    user.sync()
    tables = user.values(f"select tablename from pg_tables where schemaname = '{user.target['schema']}'")
    user.query("; ".join(f"delete from {table} where false" for table in tables))

    user.query("; ".join(f"alter table {table} replica identity default" for table in tables))
    user.query("alter table campaign add primary key (id)")
    restate(account)
    user.sync(hours=1)
    assert user.totals(REPORT) == facts(account)
    user.query("; ".join(f"delete from {table} where false" for table in tables))
    identity = user.values("select relreplident from pg_class where oid = 'campaign'::regclass")
    assert identity == ["d"], "a key that the user has added stays the identity"


def test_an_old_table_that_is_not_published_does_not_wait_for_its_readers(account, on_postgres):
    on_postgres.configure(account, REPORT)
    on_postgres.sync()
    on_postgres.query(f"alter table {REPORT} replica identity default")
    restate(account)
    with closing(on_postgres.connect()) as reader:
        reader.execute(f"begin; select from {REPORT}")
        on_postgres.sync(hours=1)
    assert on_postgres.totals(REPORT) == facts(account)


def test_the_servers_limits_on_time_stop_nothing(google, account, own_database):
    user = own_database
    user.configure(account, REPORT)
    user.sync()
    user.query(f"""
        create function dawdle() returns trigger language plpgsql as 'begin perform pg_sleep(0.5); return null; end';
        create trigger dawdle after insert on {REPORT} execute function dawdle()""")
    limits = ("idle_session_timeout", "idle_in_transaction_session_timeout", "statement_timeout")
    user.to += "?options=" + "%20".join(f"-c{limit}%3D400" for limit in limits)
    restate(account)
    during_the_report(google, lambda: time.sleep(0.5))
    user.sync(hours=1)
    assert user.totals(REPORT) == facts(account)


def test_nor_do_a_poolers(google, account, pooler, on_postgres, monkeypatch):
    monkeypatch.setattr(shard_lock, "_HEARTBEAT_SECONDS", 0.1)
    on_postgres.configure(account, REPORT)
    during_the_report(google, lambda: time.sleep(1.5))
    with running_pooler(on_postgres.target, idle_transaction_timeout=1, client_idle_timeout=1) as limited:
        on_postgres.to = address_of(limited)
        on_postgres.sync()
    assert on_postgres.totals(REPORT) == facts(account)


def test_a_slow_reader_gets_all_rows_past_a_poolers_limit(pooler, postgres):
    with (
        running_pooler(postgres, idle_transaction_timeout=0.5) as limited,
        closing(connect(read_address(address_of(limited), "google_ads"), None)) as database,
    ):
        rows = database.rows("select 1 union all select 2")
        assert next(rows) == (1,)
        time.sleep(1)
        assert list(rows) == [(2,)]
        assert list(database.rows("select 3")) == [(3,)]


def test_a_login_without_temporary_tables_is_told_the_grant_before_anything_is_spent(account, own_database):
    user = own_database
    name = user.target["dbname"]
    user.query(f"""
        create role {name} login password 'made-up';
        grant all on schema {user.target["schema"]} to {name};
        revoke temporary on database {name} from public""")
    user.configure(account, REPORT)
    user.to = address_of(user.target | {"user": name, "password": "made-up"})
    refused = user.sync(code=1)
    assert refused.requests == []
    user.query(refused.text.partition("run: ")[2])
    user.sync()
    assert user.totals(REPORT) == facts(account)


def test_purge_deletes_from_an_earlier_releases_published_runs(account, own_database):
    user = own_database
    user.configure(account, REPORT)
    user.sync()
    user.query(f"""
        update sync_runs set error = '{account.id}';
        alter table sync_runs replica identity default;
        create publication everything for all tables""")
    user.purge("--account", account.id, "--yes")
    assert user.query("select * from sync_runs") == []


@pytest.mark.parametrize("pasted", ["psql '{}'", '"{}"'])
def test_an_address_may_be_pasted_with_its_quotes(pasted):
    url = "postgresql://ann:hunter2@127.0.0.1/ads?sslmode=require"
    assert read_address(pasted.format(url), "google_ads").location == url


def test_a_pool_of_one_connection_is_named_before_anything_is_spent(account, pooler, on_postgres):
    on_postgres.configure(account, REPORT)
    with running_pooler(on_postgres.target, default_pool_size=1, query_wait_timeout=0.3) as small:
        on_postgres.to = address_of(small)
        refused = on_postgres.sync(code=1)
    assert "each run needs 2" in refused.text and refused.requests == []


def test_no_row_is_deleted_if_its_stage_has_lost_rows(user):
    user.query("create table kept as select 'old' as id")
    with closing(connect(read_address(str(user.to), user.target["schema"]), None)) as database:
        stage = database.stage({"id": ColumnType.TEXT})
        stage.write(b'{"id":"first"}\n')
        if user.target["type"] == "postgres":
            stage._file.truncate(0)
            stage._file.seek(0)
        else:
            stage._path.unlink()
        stage.write(b'{"id":"other"}\n')
        table = database.table("kept")
        with pytest.raises(WarehouseError, match="no row was replaced"):
            database.commit([f"delete from {table}", f"insert into {table} select id from {stage.finish()}"])
    assert user.values("select id from kept") == ["old"]
