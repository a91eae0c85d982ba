"""Let one process at a time work on a shard."""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import backoff
import pyarrow as pa
from xxhash import xxh64_intdigest

from source_google_ads.warehouse.address import System
from source_google_ads.warehouse.database import Database, WarehouseError

_LEASES = "_google_ads_leases"
# A working sync commits at least every 15 minutes.
LEASE_SECONDS = 20 * 60


class Locks:
    """DuckDB's: the open file is the lock, so there is nothing to add."""

    def __init__(self, database: Database) -> None:
        self._database = database

    @contextmanager
    def shard(self, label: str) -> Iterator[None]:
        """Hold a shard, or raise if another process does."""
        yield

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Wait until no other shard is writing."""
        yield

    @contextmanager
    def impatient(self) -> Iterator[None]:
        """Fail soon, rather than wait for a table that something else has locked."""
        yield

    def _taken(self, label: str, more: str = "") -> WarehouseError:
        address, shard = self._database.address, "" if label == "1/1" else f" of shard {label}"
        return WarehouseError(
            f"Another sync or verify{shard} is running in {address}, schema {address.schema}. Wait for it to end.{more}"
        )


class AdvisoryLocks(Locks):
    """PostgreSQL's, which end with their connection."""

    @contextmanager
    def shard(self, label: str) -> Iterator[None]:
        # The server may need a moment to notice that the last holder was killed.
        patiently = backoff.on_predicate(backoff.constant, interval=0.2, max_tries=10, jitter=None, logger=None)
        if not patiently(lambda: self._call("pg_try_advisory_lock", label))():
            raise self._taken(label)
        with self._released(label):
            yield

    @contextmanager
    def turn(self) -> Iterator[None]:
        # Shards share some ids (geo_target_constant), which two merges at once would each insert.
        self._call("pg_advisory_lock", "turn")
        with self._released("turn"):
            yield

    @contextmanager
    def impatient(self) -> Iterator[None]:
        self._database.run("set lock_timeout = '3s'")
        yield
        self._database.run("set lock_timeout = '15min'")

    @contextmanager
    def _released(self, name: str) -> Iterator[None]:
        try:
            yield
        finally:
            with suppress(WarehouseError):  # a lost connection holds nothing
                self._call("pg_advisory_unlock", name)

    def _call(self, function: str, name: str) -> bool:
        key = xxh64_intdigest(f"source-google-ads|{self._database.address.schema}|{name}".encode()) >> 1
        return bool(self._database.run(f"select {function}({key})")[0][0])


class Leases(Locks):
    """For warehouses without locks: a row for each holder, which lapses unless it is renewed."""

    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self._table, self._holder = database.table(_LEASES), secrets.token_hex(8)

    @contextmanager
    def shard(self, label: str) -> Iterator[None]:
        database, table, now = self._database, self._table, int(time.time())
        fields = pa.schema({"shard": pa.string(), "holder": pa.string(), "renewed": pa.int64()})
        database.create_schema()
        database.run(f"create table if not exists {table} ({', '.join(map(database.definition, fields))})")
        database.run(f"delete from {table} where shard = %s and renewed < %s", label, now - LEASE_SECONDS)
        # Each writes before it looks, so of two that start together at least one sees the other.
        database.run(f"insert into {table} values (%s, %s, %s)", label, self._holder, now)
        try:
            if database.run(f"select 1 from {table} where shard = %s and holder <> %s", label, self._holder):
                raise self._taken(label, f" One that was killed holds it for {LEASE_SECONDS // 60} minutes.")
            yield
        finally:
            with suppress(WarehouseError):  # it lapses by itself
                database.run(f"delete from {table} where shard = %s and holder = %s", label, self._holder)

    @contextmanager
    def turn(self) -> Iterator[None]:
        self._database.run(f"update {self._table} set renewed = %s where holder = %s", int(time.time()), self._holder)
        if not self._database.run(f"select 1 from {self._table} where holder = %s", self._holder):
            raise WarehouseError("This sync stood still for so long that another took over. It writes nothing more.")
        yield


def locks_of(database: Database) -> Locks:
    return {System.DUCKDB: Locks, System.POSTGRESQL: AdvisoryLocks}.get(database.address.system, Leases)(database)
