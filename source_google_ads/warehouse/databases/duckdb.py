"""DuckDB: a file, which one process has open at a time."""

import glob
import os
import re
import secrets
import shutil
import tempfile
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent import futures
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import duckdb
from google.auth.credentials import Credentials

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
    WarehouseBusy,
    WarehouseError,
    WarehouseLost,
    brief,
)

T = TypeVar("T")

_OPTIONS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "threads": 2,  # each takes its share of the memory
    "preserve_insertion_order": False,
    "storage_compatibility_version": "v1.2.0",  # dbt and dashboards often have an older DuckDB
    "checkpoint_threshold": "64MB",
}
# SQL that names one of these means DuckDB's own database or schema.
_RESERVED_SCHEMAS = ("temp", "system", "information_schema", "pg_catalog")
_ROWS_AT_ONCE = 2048
# Memory limits. DuckDB spills to disk past the first. A statement that runs out of memory is retried with the next.
_MEMORY_MB = (128, 512, 2048, 8192)
# By real path. DuckDB keeps other processes out of an open file, but lets in other threads of this one.
_file_locks: dict[str, AbstractContextManager[Any]] = {}


def connect(address: Address, credentials: Credentials | None) -> Database:
    """Open the file, after any other thread of this process has closed it."""
    with ExitStack() as file_lock:
        file_lock.enter_context(_file_locks.setdefault(os.path.realpath(address.location), threading.RLock()))
        database = _open(address)
        database.file_lock = file_lock.pop_all()  # from here on, `close` releases it
        return database


def _open(address: Address) -> "DuckDb":
    """Open the file, creating it first if it is missing or empty and the address may be written."""
    path = Path(address.location)
    try:
        if not address.is_read_only and _is_missing_or_empty(path):
            _refuse_reserved_schema(address)
            _refuse_name_of_schema(address)
            _create_file(path)
        return DuckDb(address, duckdb.connect(path, read_only=address.is_read_only, config=_OPTIONS))
    except (duckdb.Error, OSError) as error:
        raise _cannot_open(address, error) from None


def _cannot_open(address: Address, error: Exception) -> WarehouseError:
    # "lock" in the file's own path, or in the word "block", says nothing of a lock.
    if "lock" in str(error).replace(address.location, "").lower().replace("block", ""):
        # The rest of DuckDB's message advises opening the file read-only, which is of no use to a sync.
        holder = re.search(r"held in (.+?\(PID \d+\))", str(error))
        who = f": {holder[1]}" if holder else ""
        return WarehouseBusy(
            f"Another sync or program has {address} open{who}. While one program writes to a DuckDB file, no other "
            "may have it open, even read-only. Wait for it, or close it. Give a viewer that stays open a copy of the "
            "file, or sync into PostgreSQL."
        )
    if "different configuration" in str(error):  # not WarehouseBusy, since no wait would end it
        fix = "This Python process has a connection of its own to the file. Close that first."
    else:
        fix = "Check that its disk has room, and that this user may write to its folder."
    return WarehouseLost(f"The warehouse {address} cannot be opened. {fix} {error}")


def _is_missing_or_empty(path: Path) -> bool:
    return not path.exists() or path.stat().st_size == 0


def _create_file(path: Path) -> None:
    """Make the file under another name, then rename it. DuckDB cannot open one that a full disk or kill cut short."""
    draft = path.with_name(f"{path.name}.{secrets.token_hex(4)}")
    try:
        duckdb.connect(draft, config=_OPTIONS).close()
        if _is_missing_or_empty(path):  # another run may have made it meanwhile
            draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _refuse_reserved_schema(address: Address) -> None:
    if address.schema.lower() in _RESERVED_SCHEMAS:
        raise ConfigError(f"--schema: DuckDB keeps the name {address.schema} for itself. Choose another.")


def _refuse_name_of_schema(address: Address) -> None:
    """DuckDB names a database after its file, so `google_ads.campaign` could then mean either."""
    if Path(address.location).name.partition(".")[0].lower() == address.schema.lower():
        raise ConfigError(
            f"--to: the file {address} would have the name of its schema, and DuckDB then refuses a query of "
            f"{address.schema}.campaign as ambiguous. Name the file otherwise, such as warehouse.duckdb."
        )


class DuckDb(Database):
    """An open DuckDB file."""

    type_names: ClassVar = {
        ColumnType.TEXT: "varchar",
        ColumnType.INTEGER: "bigint",
        ColumnType.NUMBER: "double",
        ColumnType.BOOLEAN: "boolean",
        ColumnType.DATE: "date",
        ColumnType.TIMESTAMP: "timestamptz",
        ColumnType.MONEY: "decimal(24, 6)",
    }

    def __init__(self, address: Address, connection: duckdb.DuckDBPyConnection) -> None:
        super().__init__(address)
        self._connection = connection
        self._caller = futures.ThreadPoolExecutor(max_workers=1)
        self.file_lock = ExitStack()
        self._connection.execute(f"set memory_limit = '{_MEMORY_MB[0]}MB'")
        # No other run has the file open, so whatever is in this folder was left by one that was killed.
        self.stage_folder = Path(f"{address.location}.stages")
        shutil.rmtree(self.stage_folder, ignore_errors=True)
        ((self._catalog,),) = self.rows("select current_database()")
        if address.is_read_only:
            # By default DuckDB spills beside the file, where a reader may have no right, or meet another reader.
            spill_folder = Path(tempfile.gettempdir(), f"google-ads-{secrets.token_hex(8)}")
            self._connection.execute(f"set temp_directory = {self.text(str(spill_folder))}")
        self.cannot_write_message = f"The warehouse {address} cannot be written. Check that its disk has room."
        # With the catalog, since the file may be named like the schema.
        self._schema = f"{self.column(self._catalog)}.{self.column(address.schema)}"

    def table(self, name: str) -> str:
        return f"{self._schema}.{self.column(name)}"

    def epoch_micros(self, timestamp: str) -> str:
        return f"epoch_us({timestamp})"

    def describe(self, names: Collection[str]) -> dict[str, StoredTable]:
        catalog = self.text(self._catalog)
        schema = self.text(self.address.schema.lower())
        names_by_lower_case = {name.lower(): name for name in names}  # DuckDB ignores the case of names
        listed = self.rows(
            "select lower(table_name), column_name, column_default is not null, "
            "table_oid not in (select table_oid from duckdb_tables()) from duckdb_columns() "
            f"where database_name = {catalog} and lower(schema_name) = {schema} order by column_index"
        )
        tables: dict[str, StoredTable] = {}
        # Fetched in full first, since `_is_generated` runs a statement on the same connection.
        for table, column, has_default, is_view in list(listed):
            name = names_by_lower_case.get(table)
            if not name or (has_default and self._is_generated(name, column)):
                continue
            earlier_columns = tables[name].columns if name in tables else []
            tables[name] = StoredTable([*earlier_columns, column], is_view)
        return tables

    def rows(self, select: str) -> Iterator[Row]:
        self.run(select)
        with self._translating_errors():
            while rows := self._interruptibly(lambda: self._connection.fetchmany(_ROWS_AT_ONCE)):
                yield from rows

    def create_schema(self) -> None:
        _refuse_reserved_schema(self.address)
        self.run(f"create schema if not exists {self._schema}")

    def create_table(
        self, name: str, columns: Columns, day: str | None = None, comments: Comments = NO_COMMENTS
    ) -> None:
        if not self.describe([name]):
            create = f"create table {self.table(name)} ({self.definitions(columns)})"
            self.commit([create, *self.comment_statements(name, comments)])

    def create_like(self, name: str, model: str) -> None:
        columns = ", ".join(self.column(column) for column in self.describe([model])[model].columns)
        self.run(f"create table {self.table(name)} as select {columns} from {self.table(model)} where false")

    def add_columns(self, name: str, columns: Columns) -> None:
        for column, column_type in columns.items():
            definition = self.definitions({column: column_type})
            self.run(f"alter table {self.table(name)} add column if not exists {definition}")

    def drop_columns(self, name: str, columns: Collection[str]) -> None:
        for column in columns:
            self.run(f"alter table {self.table(name)} drop column if exists {self.column(column)}")

    def drop_table(self, name: str) -> None:
        self.run(f"drop table if exists {self.table(name)}")

    def read_comments(self, name: str) -> dict[str, str]:
        of_table = (
            f"database_name = {self.text(self._catalog)} and lower(schema_name) = "
            f"{self.text(self.address.schema.lower())} and lower(table_name) = {self.text(name.lower())}"
        )
        listed = self.rows(
            f"select column_name, comment from duckdb_columns() where {of_table} "
            f"union all select {self.text(TABLE)}, comment from duckdb_tables() where {of_table}"
        )
        return {column: comment for column, comment in listed if comment}

    def write_comments(self, name: str, comments: Comments) -> None:
        self.commit(self.comment_statements(name, comments))

    def check_writable(self, name: str) -> None:
        """Whoever has the file open may write all its tables."""

    def lock_shard(self, shard: str) -> AbstractContextManager[None]:
        """Whoever has the file open holds all its shards."""
        return nullcontext()

    def stage(self, columns: Columns) -> Stage:
        return _JsonFile(self, columns)

    def stage_query(self, select: str) -> Stage:
        return _TemporaryTable(self, select)

    def commit(self, statements: Sequence[str]) -> None:
        def run_transaction() -> None:
            try:
                self._execute(chain(["begin"], statements, ["commit"]))
            except BaseException:
                with suppress(duckdb.Error):  # a failed commit has rolled back by itself
                    self._connection.execute("rollback")
                raise

        self._with_enough_memory(run_transaction)

    def close(self) -> None:
        with self.file_lock, self._caller:
            with suppress(duckdb.Error):  # the write-ahead log has all that was committed
                self._connection.close()
            shutil.rmtree(self.stage_folder, ignore_errors=True)

    def run(self, statement: str) -> None:
        self._with_enough_memory(lambda: self._execute([statement]))

    def _execute(self, statements: Iterable[str]) -> None:
        def execute_all() -> None:
            for statement in statements:
                self._connection.execute(statement)

        self._interruptibly(execute_all)

    def _interruptibly(self, call: Callable[[], T]) -> T:
        """Have another thread call DuckDB. While the main thread is inside DuckDB, it may not notice a signal."""
        result = self._caller.submit(call)
        try:
            return result.result()
        finally:
            while not result.done():
                self._connection.interrupt()
                futures.wait([result], timeout=0.05)

    def _with_enough_memory(self, execute: Callable[[], object]) -> None:
        """Call `execute`. Each time that it runs out of memory, raise the limit and call it again."""
        with self._translating_errors():
            for next_limit in _MEMORY_MB[1:]:
                try:
                    execute()
                    return
                except duckdb.Error as error:
                    if not re.search("Out of Memory|failed to (allocate|pin)", str(error)):
                        raise
                    self._connection.execute(f"set memory_limit = '{next_limit}MB'")
            execute()

    def _is_generated(self, table: str, column: str) -> bool:
        """Ask whether an INSERT may name a column. DuckDB before 2 describes a generated one as having a default."""
        try:
            self._connection.execute(f"explain insert into {self.table(table)} ({self.column(column)}) values (null)")
        except duckdb.BinderException:
            return True
        return False

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except (duckdb.FatalException, duckdb.InternalException, duckdb.IOException) as error:
            raise WarehouseLost(f"{self.cannot_write_message} It said: {error}") from None
        except duckdb.Error as error:
            if re.search("Could not write|No space left", str(error)):
                raise WarehouseLost(f"{self.cannot_write_message} It said: {error}") from None
            without_sql = str(error).partition("LINE ")[0]
            raise WarehouseError(f"DuckDB said: {brief(without_sql)}") from None


class _JsonFile(Stage):
    """Rows that DuckDB reads straight from a file beside its own."""

    def __init__(self, database: DuckDb, columns: Columns) -> None:
        self._database = database
        self._columns = columns
        self._path = database.stage_folder / f"{secrets.token_hex(8)}.json"
        # DuckDB must be told how long a row can be. None is longer than the write that it came in.
        self._most_row_bytes = 2**20
        self._money_keys = [name.encode() for name, column_type in columns.items() if column_type is ColumnType.MONEY]
        self._bytes_written = 0
        self.write(b"")  # creates the file

    def write(self, lines: bytes) -> None:
        # Put amounts in quotes. Before version 2, DuckDB reads a bare number by way of a double, and loses digits.
        for key in self._money_keys:
            lines = re.sub(rb'("%b":)([-\d][^,}]*)' % key, rb'\1"\2"', lines)
        self._bytes_written += len(lines)
        self._most_row_bytes = max(self._most_row_bytes, len(lines))
        try:
            self._path.parent.mkdir(mode=0o700, exist_ok=True)
            with self._path.open("ab") as file:
                file.write(lines)
        except OSError as error:
            raise WarehouseLost(f"{self._database.cannot_write_message} {error}") from None

    def finish(self) -> str:
        database = self._database
        # A cleaner of temporary files may have removed it between two writes.
        if not self._path.exists() or self._path.stat().st_size != self._bytes_written:
            raise WarehouseError(
                f"Rows that waited in {database.stage_folder} were removed, so no row was replaced. Leave that folder "
                "alone while a sync runs."
            )
        types = ", ".join(
            f"{database.text(name)}: {database.text(database.type_names[column_type])}"
            for name, column_type in self._columns.items()
        )
        options = f"format = 'newline_delimited', columns = {{{types}}}, maximum_object_size = {self._most_row_bytes}"
        path = database.text(glob.escape(str(self._path)))  # DuckDB takes a path as a pattern
        return f"read_json({path}, {options}, hive_partitioning = false)"

    def drop(self) -> None:
        with suppress(OSError):
            self._path.unlink()


class _TemporaryTable(Stage):
    """A query's rows, kept until the connection ends."""

    def __init__(self, database: DuckDb, select: str) -> None:
        self._database = database
        self._name = f"temp.main.stage_{secrets.token_hex(8)}"
        database.run(f"create temporary table {self._name} as {select}")

    def write(self, lines: bytes) -> None:
        raise TypeError("A query's stage takes no rows.")

    def finish(self) -> str:
        return self._name

    def drop(self) -> None:
        with suppress(WarehouseError):
            self._database.run(f"drop table {self._name}")
