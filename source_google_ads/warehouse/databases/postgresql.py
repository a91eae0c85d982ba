"""PostgreSQL, on psycopg. A shard is held by an advisory lock, which ends with the connection."""

import secrets
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from decimal import Decimal
from typing import Any, ClassVar

import backoff
import msgspec
import psycopg
from google.auth.credentials import Credentials
from psycopg.conninfo import conninfo_to_dict
from xxhash import xxh64_intdigest

from source_google_ads.common.problems import ConfigError
from source_google_ads.warehouse.address import Address, unreadable
from source_google_ads.warehouse.databases.interface import (
    Columns,
    ColumnType,
    Database,
    Row,
    Stage,
    StoredTable,
    TableLocked,
    WarehouseError,
    WarehouseLost,
    brief,
)

# While we wait for a lock, every query of that table waits behind us.
_SHORT_LOCK_TIMEOUT = "set lock_timeout = '2s'"
_SETTINGS = (
    _SHORT_LOCK_TIMEOUT,
    # The planner's statistics lack the days just loaded, so it may pick a nested loop that takes hours.
    "set enable_nestloop = off",
    "set jit = off",
    "set extra_float_digits = 3",
    "set standard_conforming_strings = on",
    "set datestyle = iso",
    # So that the server soon frees the lock of a machine that has vanished.
    "set tcp_keepalives_idle = 60",
    "set tcp_keepalives_interval = 10",
)
# Lists tables: the name, whether it is a view or the like, and the columns that an INSERT can fill.
_DESCRIBE = """
    select relname, relkind not in ('r', 'p'), array(
        select attname::text from pg_attribute
        where attrelid = pg_class.oid and attnum > 0 and not attisdropped and attgenerated = '' and attidentity <> 'a'
        order by attnum
    )
    from pg_class join pg_namespace on pg_namespace.oid = relnamespace
"""
_COPY_BYTES = 4_000_000


def connect(address: Address, credentials: Credentials | None) -> Database:
    try:
        conninfo_to_dict(address.location)
    except psycopg.Error:
        raise unreadable() from None  # the driver's message quotes the part that it cannot read
    try:
        # libpq fills in what the URL leaves out, as it does for psql.
        connection = psycopg.connect(address.location, autocommit=True, prepare_threshold=None, client_encoding="utf8")
    except psycopg.Error as error:
        fix = "Check that it runs, its address and login."
        raise WarehouseLost(f"The warehouse {address} cannot be reached. {fix} It said: {_message_of(error)}") from None
    return PostgreSql(address, connection)


class PostgreSql(Database):
    """One session of a PostgreSQL server."""

    type_names: ClassVar = {
        ColumnType.TEXT: "varchar",
        ColumnType.INTEGER: "bigint",
        ColumnType.NUMBER: "double precision",
        ColumnType.BOOLEAN: "boolean",
        ColumnType.DATE: "date",
        ColumnType.TIMESTAMP: "timestamptz",
        ColumnType.MONEY: "numeric(24, 6)",
    }

    def __init__(self, address: Address, connection: psycopg.Connection[Any]) -> None:
        super().__init__(address)
        self._connection = connection
        self.run(*_SETTINGS)

    def table(self, name: str) -> str:
        return f"{self.column(self.address.schema)}.{self.column(name)}"

    def epoch_micros(self, timestamp: str) -> str:
        return f"cast(extract(epoch from {timestamp}) * 1000000 as bigint)"

    def describe(self, names: Collection[str]) -> dict[str, StoredTable]:
        listed = self.rows(f"{_DESCRIBE} where nspname = {self.text(self.address.schema)}")
        return {name: StoredTable(columns, is_view) for name, is_view, columns in listed if name in names}

    def rows(self, select: str) -> Iterator[Row]:
        with self._translating_errors(), self._connection.cursor() as cursor:
            yield from cursor.stream(select.encode(), size=2000)

    def create_schema(self) -> None:
        encoding = self._connection.info.parameter_status("server_encoding")
        if encoding not in ("UTF8", "SQL_ASCII"):
            raise ConfigError(
                f"The database {self.address} has the encoding {encoding}, which cannot hold every name and search "
                "term. Use one that was made with: create database NAME encoding 'UTF8' template template0"
            )
        # Asked first, since even `if not exists` needs the right to create schemas.
        if not list(self.rows(f"select 1 from pg_namespace where nspname = {self.text(self.address.schema)}")):
            self.commit([f"create schema if not exists {self.column(self.address.schema)}"])

    def create_table(self, name: str, columns: Columns, day: str | None = None) -> None:
        with self._exclusive_transaction():
            if not self.describe([name]):
                self.run(f"create table {self.table(name)} ({self.definitions(columns)})")
                if day:
                    self.run(f"create index on {self.table(name)} ({day}, customer_id)")

    def create_like(self, name: str, model: str) -> None:
        columns = ", ".join(self.column(column) for column in self.describe([model])[model].columns)
        self.run(f"create table {self.table(name)} as select {columns} from {self.table(model)} where false")

    def add_columns(self, name: str, columns: Columns) -> None:
        added = [
            f"add column if not exists {self.definitions({column: column_type})}"
            for column, column_type in columns.items()
        ]
        self.run(f"alter table {self.table(name)} {', '.join(added)}")

    def drop_columns(self, name: str, columns: Collection[str]) -> None:
        dropped = (f"drop column if exists {self.column(column)}" for column in columns)
        self.run(f"alter table {self.table(name)} {', '.join(dropped)}")

    def drop_table(self, name: str) -> None:
        self.run(f"drop table if exists {self.table(name)}")

    def check_writable(self, name: str) -> None:
        # EXPLAIN checks the rights and takes the locks, and fires no trigger.
        table = self.table(name)
        self.run(f"explain delete from {table}", f"explain insert into {table} default values")
        self.run(f"explain select * from {table}")

    @contextmanager
    def lock_shard(self, shard: str) -> Iterator[None]:
        if list(self.rows("show transaction_read_only")) == [("on",)]:
            raise WarehouseLost(f"The warehouse {self.address} is read-only for this login. Use one that may write.")
        if not self._try_to_lock(shard):
            raise self.busy(shard)
        try:
            yield
        finally:
            with suppress(WarehouseError):  # a lost connection holds nothing
                self.run(f"select pg_advisory_unlock({self._lock_id(shard)})")

    # It is tried for 2 seconds, since the server may need a moment to notice that the last holder was killed.
    @backoff.on_predicate(backoff.constant, interval=0.2, max_tries=10, jitter=None, logger=None)
    def _try_to_lock(self, shard: str) -> bool:
        return list(self.rows(f"select pg_try_advisory_lock({self._lock_id(shard)})")) == [(True,)]

    def stage(self, columns: Columns) -> Stage:
        return _TemporaryTable(self, f"({self.definitions(columns)})", columns)

    def stage_query(self, select: str) -> Stage:
        return _TemporaryTable(self, f"as {select}", columns={})

    def commit(self, statements: Sequence[str]) -> None:
        with self._exclusive_transaction():
            self.run(*statements)

    def close(self) -> None:
        self._connection.close()

    def run(self, *statements: str) -> None:
        with self._translating_errors():
            self._connection.execute("; ".join(statements).encode())

    def copy(self, table: str, rows: Iterator[Row]) -> None:
        with self._translating_errors(), self._connection.cursor().copy(f"copy {table} from stdin".encode()) as copy:
            for row in rows:
                copy.write_row(row)

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except (psycopg.errors.LockNotAvailable, psycopg.errors.DeadlockDetected) as error:
            fix = "End that session, which pg_stat_activity shows; it may be idle in a transaction."
            raise TableLocked(f"Another session has the table locked. {fix} It said: {_message_of(error)}") from None
        except psycopg.Error as error:
            if self._connection.closed:
                raise WarehouseLost(f"The connection to {self.address} was lost: {_message_of(error)}") from None
            raise WarehouseError(f"PostgreSQL said: {_message_of(error)}") from None

    @contextmanager
    def _exclusive_transaction(self) -> Iterator[None]:
        """Run a transaction while no other shard writes, since shards share some rows and tables."""
        with self._translating_errors(), self._connection.transaction():
            # Wait long for our turn, which blocks no reader, and then only briefly for each table.
            self.run("set local lock_timeout = '15min'", f"select pg_advisory_xact_lock({self._lock_id('turn')})")
            self.run(_SHORT_LOCK_TIMEOUT)
            yield

    def _lock_id(self, name: str) -> int:
        """Give the number of this schema's advisory lock of that name. It has 63 bits, to fit a bigint."""
        return xxh64_intdigest(f"source-google-ads|{self.address.schema}|{name}".encode()) >> 1


class _TemporaryTable(Stage):
    """Rows in a table that ends with the session, filled by COPY."""

    def __init__(self, database: PostgreSql, definition: str, columns: Columns) -> None:
        """`definition` follows the name in CREATE TABLE. `columns` are those of the rows that `write` takes."""
        self._database = database
        self._name = f"pg_temp.stage_{secrets.token_hex(8)}"
        self._unsent_lines = bytearray()
        self._decoder = _row_decoder(columns)
        self._first_column = next(iter(columns), None)
        database.run(f"create temporary table {self._name} {definition}")

    def write(self, lines: bytes) -> None:
        self._unsent_lines += lines
        if len(self._unsent_lines) >= _COPY_BYTES:
            self._send_lines()

    def finish(self) -> str:
        self._send_lines()
        # The planner needs the table's size, for which one column is enough.
        if self._first_column:
            self._database.run(f"analyze {self._name} ({self._database.column(self._first_column)})")
        else:
            self._database.run(f"analyze {self._name}")
        return self._name

    def drop(self) -> None:
        with suppress(WarehouseError):
            self._database.run(f"drop table {self._name}")

    def _send_lines(self) -> None:
        if self._unsent_lines:
            structs = self._decoder.decode_lines(self._unsent_lines)
            self._database.copy(self._name, map(msgspec.structs.astuple, structs))
            self._unsent_lines.clear()


def _row_decoder(columns: Columns) -> msgspec.json.Decoder[Any]:
    """Make a decoder of JSON objects into structs with a field for each column, in order. Money stays exact."""
    fields: list[tuple[str, Any, None]] = []
    json_keys = {}
    for number, (name, column_type) in enumerate(columns.items()):
        field = f"c{number}"  # a column's name need not be valid in Python
        field_type = Decimal | None if column_type is ColumnType.MONEY else Any
        fields.append((field, field_type, None))
        json_keys[field] = name
    return msgspec.json.Decoder(msgspec.defstruct("Row", fields, rename=json_keys, gc=False))


def _message_of(error: psycopg.Error) -> str:
    primary = error.diag.message_primary or str(error)
    detail = error.diag.message_detail or ""
    return brief(f"{primary} {detail}")
