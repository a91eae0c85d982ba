"""The warehouse interface on PostgreSQL."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import ClassVar

from google.auth.credentials import Credentials
from xxhash import xxh64_intdigest

from source_google_ads.common.problems import ConfigError
from source_google_ads.warehouse.address import Address
from source_google_ads.warehouse.databases.interface import (
    NO_COMMENTS,
    TABLE,
    Columns,
    ColumnType,
    Comments,
    Database,
    Row,
    Stage,
    StoredTable,
    WarehouseError,
    WarehouseLost,
)
from source_google_ads.warehouse.databases.postgresql.connections import SHORT_LOCK_TIMEOUT, Connection
from source_google_ads.warehouse.databases.postgresql.session import Session
from source_google_ads.warehouse.databases.postgresql.shard_lock import LockHolder

# Lists tables: the name, whether it is a view or the like, whether it has a replica identity, and the columns that an
# INSERT can fill.
_DESCRIBE = """
    select relname, relkind not in ('r', 'p'), relreplident = 'f' or exists (
        select from pg_index
        where indrelid = pg_class.oid and (indisreplident or (indisprimary and relreplident = 'd'))
    ), array(
        select attname::text from pg_attribute
        where attrelid = pg_class.oid and attnum > 0 and not attisdropped and attgenerated = '' and attidentity <> 'a'
        order by attnum
    )
    from pg_class
"""


def connect(address: Address, credentials: Credentials | None) -> Database:
    return PostgreSql(address, Session(address))


class PostgreSql(Database):
    """A schema of a PostgreSQL database, reached directly or through a pooler."""

    type_names: ClassVar = {
        ColumnType.TEXT: "varchar",
        ColumnType.INTEGER: "bigint",
        ColumnType.NUMBER: "double precision",
        ColumnType.BOOLEAN: "boolean",
        ColumnType.DATE: "date",
        ColumnType.TIMESTAMP: "timestamptz",
        ColumnType.MONEY: "numeric(24, 6)",
    }

    def __init__(self, address: Address, session: Session) -> None:
        super().__init__(address)
        self._session = session
        self._lock_holder: LockHolder | None = None
        # The described tables from which no row can be deleted once they are published for replication.
        self._without_replica_identity: set[str] = set()

    def table(self, name: str) -> str:
        return f"{self.column(self.address.schema)}.{self.column(name)}"

    def epoch_micros(self, timestamp: str) -> str:
        return f"cast(extract(epoch from {timestamp}) * 1000000 as bigint)"

    # Reading.

    def describe(self, names: Collection[str]) -> dict[str, StoredTable]:
        tables = {}
        for name, is_view, has_replica_identity, columns in self.rows(self._select_tables(names)):
            tables[name] = StoredTable(columns, is_view)
            if not has_replica_identity:
                self._without_replica_identity.add(name)
        return tables

    def _select_tables(self, names: Collection[str]) -> str:
        listed = ", ".join(self.text(name) for name in names)
        schema_id = f"(select oid from pg_namespace where nspname = {self.text(self.address.schema)})"
        return f"{_DESCRIBE} where relnamespace = {schema_id} and relname = any(array[{listed}]::name[])"

    def rows(self, select: str) -> Iterator[Row]:
        return self._session.rows(select)

    def read_comments(self, name: str) -> dict[str, str]:
        listed = self.rows(
            "select attname, description from pg_description "
            "left join pg_attribute on attrelid = objoid and attnum = objsubid "
            f"where classoid = 'pg_class'::regclass and objoid = {self.text(self.table(name))}::regclass"
        )
        return {column or TABLE: comment for column, comment in listed}

    # Changing tables.

    def create_schema(self) -> None:
        ((encoding,),) = self.rows("show server_encoding")
        if encoding not in ("UTF8", "SQL_ASCII"):
            raise ConfigError(
                f"The database {self.address} has the encoding {encoding}, which cannot hold every name and search "
                "term. Use one that was made with: create database NAME encoding 'UTF8' template template0"
            )
        # Asked first, since even `if not exists` needs the right to create schemas.
        if not list(self.rows(f"select 1 from pg_namespace where nspname = {self.text(self.address.schema)}")):
            self.commit([f"create schema if not exists {self.column(self.address.schema)}"])

    def create_table(
        self, name: str, columns: Columns, day: str | None = None, comments: Comments = NO_COMMENTS
    ) -> None:
        statements = [f"create table {self.table(name)} ({self.definitions(columns)})", self._set_identity(name)]
        if day:
            statements.append(f"create index on {self.table(name)} ({day}, customer_id)")
        statements += self.comment_statements(name, comments)
        with self._session.transaction() as connection:
            self._wait_for_turn(connection)
            if not connection.execute(self._select_tables([name]).encode()).fetchone():
                connection.execute("; ".join(statements).encode())

    def create_like(self, name: str, model: str) -> None:
        columns = ", ".join(self.column(column) for column in self.describe([model])[model].columns)
        create = f"create table {self.table(name)} as select {columns} from {self.table(model)} where false"
        self._run(create, self._set_identity(name))

    def add_columns(self, name: str, columns: Columns) -> None:
        added = [
            f"add column if not exists {self.definitions({column: column_type})}"
            for column, column_type in columns.items()
        ]
        self._run(f"alter table {self.table(name)} {', '.join(added)}")

    def drop_columns(self, name: str, columns: Collection[str]) -> None:
        dropped = (f"drop column if exists {self.column(column)}" for column in columns)
        self._run(f"alter table {self.table(name)} {', '.join(dropped)}")

    def drop_table(self, name: str) -> None:
        self._run(f"drop table if exists {self.table(name)}")

    def write_comments(self, name: str, comments: Comments) -> None:
        self._run(*self.comment_statements(name, comments))

    def check_writable(self, name: str) -> None:
        """Also give a table of an earlier release its replica identity."""
        table = self.table(name)
        if name in self._without_replica_identity:
            # Only a published table needs it, and the check below then fails. So neither wait for readers nor insist.
            with suppress(WarehouseError):
                self._run("set local lock_timeout = '100ms'", self._set_identity(name))
            self._without_replica_identity.remove(name)
        # EXPLAIN checks the rights and the replica identity, takes the locks, and fires no trigger.
        self._run(
            f"explain delete from {table}",
            f"explain insert into {table} default values",
            f"explain select * from {table}",
        )

    def _set_identity(self, name: str) -> str:
        """Build the SQL that lets rows be deleted from a published table. A primary key would slow every load down."""
        return f"alter table {self.table(name)} replica identity full"

    # Writing rows.

    @contextmanager
    def lock_shard(self, shard: str) -> Iterator[None]:
        """One connection holds all of a run's shards, until the first that was locked is let go."""
        self._check_may_write()
        with ExitStack() as cleanup:
            if not self._lock_holder:
                self._lock_holder = LockHolder(self.address)
                cleanup.callback(self._release_shards, self._lock_holder)
            if not self._lock_holder.try_to_lock(self._lock_id(shard)):
                raise self.busy(shard)
            # The last holder may have lost the lock with a commit on its way. Let that end before the state is read.
            with self._session.transaction() as connection:
                self._wait_for_turn(connection)
            yield

    def _check_may_write(self) -> None:
        """Refuse a login that could commit no row, before any quota is spent."""
        ((read_only, may_stage, grant),) = self.rows(
            "select current_setting('transaction_read_only'), has_database_privilege(current_database(), 'temporary'), "
            "format('grant temporary on database %I to %I', current_database(), current_user)"
        )
        if read_only == "on":
            raise WarehouseLost(f"The warehouse {self.address} is read-only for this login. Use one that may write.")
        if not may_stage:
            raise WarehouseLost(
                f"This login may not create temporary tables in {self.address}, through which all rows are loaded. "
                f"Have the database's owner run: {grant}"
            )

    def _release_shards(self, holder: LockHolder) -> None:
        self._lock_holder = None
        holder.release()

    def stage(self, columns: Columns) -> Stage:
        return self._session.stage(self, columns)

    def stage_query(self, select: str) -> Stage:
        return self._session.stage_query(select)

    def commit(self, statements: Sequence[str]) -> None:
        script = "; ".join(statements)
        with self._session.transaction() as connection:
            self._session.create_stages_named_in(script)
            self._wait_for_turn(connection)
            connection.execute(script.encode())

    def record_failure(self, insert: str) -> None:
        with self._session.transaction() as connection:
            self._session.create_stages_named_in(insert)
            connection.execute(insert.encode())

    def close(self) -> None:
        self._session.close()

    def _run(self, *statements: str) -> None:
        with self._session.transaction() as connection:
            connection.execute("; ".join(statements).encode())

    def _wait_for_turn(self, connection: Connection) -> None:
        """Keep other shards from writing until this transaction ends, since shards share some rows and tables."""
        # Wait long for our turn, which blocks no reader, and then only briefly for each table.
        lock = f"select pg_advisory_xact_lock({self._lock_id('turn')})"
        connection.execute(f"set local lock_timeout = '15min'; {lock}; {SHORT_LOCK_TIMEOUT}".encode())
        if self._lock_holder:
            self._lock_holder.check_still_held()

    def _lock_id(self, name: str) -> int:
        """Give the number of this schema's advisory lock of that name. It has 63 bits, to fit a bigint."""
        return xxh64_intdigest(f"source-google-ads|{self.address.schema}|{name}".encode()) >> 1
