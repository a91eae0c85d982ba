import secrets
import shutil
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import pytest

from dev.harness import FIELDS_FILE
from dev.host.client import Host
from dev.host.values import duckdb_target
from dev.sandbox import Sandbox, seed_account
from integration_tests.dbt.september import live_through_september
from integration_tests.dbt.warehouse import Warehouse, config_of
from source_google_ads.catalog.resources.reports import REPORTS


def pytest_collection_modifyitems(items):
    """Put the tests of each costly warehouse together, so that workers who split this folder seldom both build it."""
    places = [place for place, item in enumerate(items) if item.path.parent == Path(__file__).parent]
    for place, item in zip(places, sorted((items[place] for place in places), key=_warehouse_of), strict=True):
        items[place] = item


def _warehouse_of(item):
    used = {*item.fixturenames}
    if "september" in used:
        used.add(f"september_{item.callspec.params['september']}")
    return sorted(used & {"agency", "demo", "september_duckdb", "september_postgres"})


@pytest.fixture(scope="session")
def host(tmp_path_factory):
    with Host(tmp_path_factory.mktemp("host")) as host:
        host.call("dev.host.shortcuts:take_all")
        yield host


@pytest.fixture
def empty_duckdb(host, tmp_path):
    return Warehouse(host, duckdb_target(tmp_path / "warehouse.duckdb"))


@pytest.fixture
def empty_postgres(host, postgres):
    return _new_schema(host, postgres)


def _new_schema(host, postgres):
    warehouse = Warehouse(host, postgres | {"schema": f"test_{secrets.token_hex(4)}"})
    warehouse.query(f"create schema {warehouse.target['schema']}")
    return warehouse


@pytest.fixture(params=["duckdb", "postgres"])
def empty(request):
    return request.getfixturevalue(f"empty_{request.param}")


@pytest.fixture(scope="session")
def agency(host, tmp_path_factory):
    """Two clients with every report, synced once into DuckDB and built."""
    folder = tmp_path_factory.mktemp("agency")
    with Sandbox(fields=FIELDS_FILE, now=datetime(2026, 9, 24, 15, tzinfo=UTC)) as google:
        manager = google.add_manager(1234567890)
        boots = seed_account(google.add_account(1112223333, manager=manager, name="Alpine Boots"), days=8)
        tea = google.add_account(4445556666, manager=manager, name="Tea House", currency="EUR")
        seed_account(tea, days=8, campaigns=2, full=False, product="tea")
        target = duckdb_target(folder / "warehouse.duckdb")
        warehouse = Warehouse(host, target, google_ads_as_of=google.clock.now().isoformat())
        streams = ["agency", *(report.name for report in REPORTS)]
        warehouse.sync(google, config_of(google, manager, *streams, start_date="2026-09-17"))
    views = (f"+google_ads__{report.name}" for report in REPORTS)
    built = warehouse.succeed("build", "--select", "+agency__ad_spend_daily", "+test_type:singular", *views)
    backup = shutil.copy(target["path"], folder / "backup")
    return SimpleNamespace(google=google, boots=boots, tea=tea, warehouse=warehouse, backup=backup, built=built)


@pytest.fixture
def built(agency):
    """The agency's warehouse as it was built. Its path stays the same, so dbt need not parse again."""
    agency.warehouse.host.release()
    shutil.copy(agency.backup, agency.warehouse.target["path"])
    return agency.warehouse


@pytest.fixture(scope="session")
def september_duckdb(host, tmp_path_factory):
    folder = tmp_path_factory.mktemp("september")
    return live_through_september(Warehouse(host, duckdb_target(folder / "warehouse.duckdb")), folder)


@pytest.fixture(scope="session")
def september_postgres(host, postgres, tmp_path_factory):
    return live_through_september(_new_schema(host, postgres), tmp_path_factory.mktemp("september"))


@pytest.fixture(params=["duckdb", "postgres"])
def september(request):
    """Shared by many tests, so one that changes it puts it back."""
    return request.getfixturevalue(f"september_{request.param}")
