import secrets

import pytest

from dev.host.values import duckdb_target
from dev.sandbox import seed_account
from dev.stand_ins.bigquery import rejected
from integration_tests.commands.other_clients import OtherClients
from integration_tests.commands.user import CloudUser, User


@pytest.fixture
def on_duckdb(google, tmp_path):
    return User(google, duckdb_target(tmp_path / "ads.duckdb", "google_ads"), tmp_path)


@pytest.fixture
def on_postgres(google, postgres, tmp_path):
    return User(google, postgres | {"schema": f"test_{secrets.token_hex(4)}"}, tmp_path)


@pytest.fixture
def on_pooler(google, pooler, tmp_path):
    """PostgreSQL through PgBouncer. Other applications use the pool meanwhile, and must find nothing of ours in it."""
    with OtherClients(pooler) as others:
        yield User(google, pooler | {"schema": f"test_{secrets.token_hex(4)}"}, tmp_path)
        others.look_at_every_connection()
    assert others.leaks == set()


@pytest.fixture
def proxy(bigquery, monkeypatch):
    """The way to BigQuery's emulator, which records jobs and injects faults."""
    with bigquery.proxy() as proxy:
        monkeypatch.setenv("BIGQUERY_EMULATOR_HOST", proxy.url)
        yield proxy


@pytest.fixture
def dataset(bigquery):
    """It is deleted afterwards, since every table slows the emulator down."""
    yield (name := f"test_{secrets.token_hex(4)}")
    bigquery.client.delete_dataset(name, delete_contents=True, not_found_ok=True)


@pytest.fixture
def on_bigquery(google, bigquery, dataset, proxy, tmp_path):
    """Google's analyser has to accept all that the commands have sent."""
    target = {"type": "bigquery", "url": bigquery.address, "schema": dataset}
    yield CloudUser(google, target, tmp_path, bigquery)
    assert rejected(proxy.jobs) == []


@pytest.fixture
def on_snowflake(google, snowflake, tmp_path):
    target = {"type": "snowflake", "url": snowflake.url, "schema": f"test_{secrets.token_hex(4)}"}
    return CloudUser(google, target, tmp_path, snowflake)


@pytest.fixture(params=["duckdb", "postgres"])
def user(request):
    return request.getfixturevalue(f"on_{request.param}")


@pytest.fixture
def manager(google):
    return google.add_manager(9000000000, name="Agency")


@pytest.fixture
def clients(google, manager):
    """Four small accounts, some in each of two shards."""
    accounts = [
        google.add_account(1000000000 + number, manager=manager, name=f"Client {number}") for number in range(4)
    ]
    return [seed_account(account, days=5, full=False) for account in accounts]
