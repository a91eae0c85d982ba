"""BigQuery's and Snowflake's drivers, each behind a proxy, with a table `ads` that has the row `old`."""

import secrets
from contextlib import ExitStack, closing
from dataclasses import replace

import pytest

from source_google_ads.warehouse.address import read_address
from source_google_ads.warehouse.databases import connect
from source_google_ads.warehouse.databases.interface import ColumnType

IDS = {"id": ColumnType.TEXT}


class Cloud:
    """One schema of a stand-in, and a connection to it."""

    def __init__(self, emulator, proxy, url, stack):
        self.emulator = emulator
        self.proxy = proxy
        self.schema = f"test_{secrets.token_hex(4)}"
        self._address = read_address(url, self.schema)
        self._stack = stack
        self.database = self.connect()
        self.database.create_schema()
        self.database.create_table("ads", IDS)
        self.sql("insert into ads (id) values ('old')")

    def connect(self, is_read_only=False):
        return self._stack.enter_context(closing(connect(replace(self._address, is_read_only=is_read_only), None)))

    def sql(self, statement):
        return self.emulator.sql(self.schema, statement)

    def ids(self):
        return [name for (name,) in self.sql("select id from ads order by id")]

    def staged(self, *ids):
        stage = self.database.stage(IDS)
        for name in ids:
            stage.write(f'{{"id":"{name}"}}\n'.encode())
        return stage

    def replace_with(self, stage):
        table = self.database.table("ads")
        self.database.commit([f"delete from {table} where true", f"insert into {table} select * from {stage.finish()}"])


@pytest.fixture
def in_bigquery(bigquery, monkeypatch):
    with bigquery.proxy() as proxy, ExitStack() as stack:
        monkeypatch.setenv("BIGQUERY_EMULATOR_HOST", proxy.url)
        cloud = Cloud(bigquery, proxy, bigquery.address, stack)
        yield cloud
    bigquery.client.delete_dataset(cloud.schema, delete_contents=True)


@pytest.fixture
def in_snowflake(snowflake):
    with snowflake.proxy() as proxy, ExitStack() as stack:
        yield Cloud(snowflake, proxy, snowflake.url_with(token="made-up-token", port=proxy.port), stack)


@pytest.fixture(params=["bigquery", "snowflake"])
def cloud(request):
    return request.getfixturevalue(f"in_{request.param}")
