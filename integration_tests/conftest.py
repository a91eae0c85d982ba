import os

import pytest

from dev.host.postgres import find_binaries, find_pgbouncer, running_pooler, running_server
from dev.stand_ins import bigquery as bigquery_stand_in
from dev.stand_ins import snowflake as snowflake_stand_in


def _missing(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def postgres():
    if not (binaries := find_binaries()):
        _missing("PostgreSQL's initdb is neither on the PATH nor in /usr/lib/postgresql")
    with running_server(binaries) as server:
        yield server


@pytest.fixture(scope="session")
def pooler(postgres):
    if not find_pgbouncer():
        _missing("pgbouncer is neither on the PATH nor in /usr/sbin")
    with running_pooler(postgres) as target:
        yield target


@pytest.fixture(scope="session")
def bigquery():
    if not bigquery_stand_in.is_installed():
        _missing("BigQuery's emulator is not installed. Run: make stand-ins")
    with bigquery_stand_in.running_emulator() as emulator:
        yield emulator


@pytest.fixture(scope="session")
def snowflake():
    if not snowflake_stand_in.is_installed():
        _missing("Snowflake's emulator is not installed. Run: make stand-ins")
    with snowflake_stand_in.running_server() as server:
        yield server
