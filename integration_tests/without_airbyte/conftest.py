import secrets

import pytest

from dev.host.values import duckdb_target
from dev.sandbox import seed_account
from integration_tests.without_airbyte.user import User


@pytest.fixture
def on_duckdb(google, tmp_path):
    return User(google, duckdb_target(tmp_path / "ads.duckdb", "google_ads"), tmp_path)


@pytest.fixture
def on_postgres(google, postgres, tmp_path):
    return User(google, postgres | {"schema": f"test_{secrets.token_hex(4)}"}, tmp_path)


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
