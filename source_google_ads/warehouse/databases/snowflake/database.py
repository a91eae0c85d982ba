"""Snowflake. A virtual warehouse bills at least 1 minute each time it resumes, so use metadata where possible."""

import re
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, ClassVar

from google.auth.credentials import Credentials

from source_google_ads.warehouse.address import Address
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
)
from source_google_ads.warehouse.databases.leases import LOST, LeasedDatabase
from source_google_ads.warehouse.databases.snowflake.login import login_of
from source_google_ads.warehouse.databases.snowflake.session import NotFound, Session
from source_google_ads.warehouse.databases.snowflake.stage import TemporaryTable, UploadedTable

_QUOTED = re.compile(r'"([^"]|"")+"')
# SHOW lists no more than this.
_MOST_ROWS_SHOWN = 10_000
# Every commit locks the leases. Snowflake rolls back a killed run's once it has been idle for 5 minutes and blocks
# another, and its last statement may run for 5 minutes before that.
_LEASE_WAIT_SECONDS = 11 * 60


def connect(address: Address, credentials: Credentials | None) -> Database:
    login = login_of(address)
    return Snowflake(address, login["database"], Session(address, login))


class Snowflake(LeasedDatabase):
    """A schema whose names are in capitals, as under Airbyte, so that queries need no quotes."""

    type_names: ClassVar[Mapping[ColumnType, str]] = {
        ColumnType.TEXT: "VARCHAR",
        ColumnType.INTEGER: "NUMBER(19,0)",
        ColumnType.NUMBER: "FLOAT",
        ColumnType.BOOLEAN: "BOOLEAN",
        ColumnType.DATE: "DATE",
        ColumnType.TIMESTAMP: "TIMESTAMP_LTZ(6)",
        ColumnType.MONEY: "NUMBER(24,6)",
    }
    commit_seconds = 240
    commit_bytes = 4_000_000_000

    def __init__(self, address: Address, database: str, session: Session) -> None:
        super().__init__(address)
        self._session = session
        self._schema = f"{self.column(database)}.{self.column(address.schema)}"
        self._is_in_schema = False

    def table(self, name: str) -> str:
        return f"{self._schema}.{super().column(name.upper())}"

    def column(self, name: str) -> str:
        """Quote a name in capitals, unless it is quoted already, as `describe` gives one that is not in capitals."""
        return name if _QUOTED.fullmatch(name) else super().column(name.upper())

    def text(self, value: str) -> str:
        return super().text(value.replace("\\", "\\\\"))

    def epoch_micros(self, timestamp: str) -> str:
        return f"date_part(epoch_microsecond, {timestamp})"

    def describe(self, names: Collection[str]) -> dict[str, StoredTable]:
        # Not cached, since other shards change the schema too.
        try:
            objects = self._session.show(f"terse objects in schema {self._schema}")
        except NotFound:
            return {}
        kinds = {row["name"]: row["kind"] for row in objects}
        present = [name for name in names if name.upper() in kinds]
        columns = self._columns_by_table(present)
        return {name: StoredTable(columns[name.upper()], is_view="VIEW" in kinds[name.upper()]) for name in present}

    def is_empty(self, name: str) -> bool:
        # Snowflake answers this from metadata.
        return not self._session.value(f"select count(*) from {self.table(name)}")

    def rows(self, select: str) -> Iterator[Row]:
        self.keep_leases()
        return self._session.rows(select)

    def create_schema(self) -> None:
        try:
            self._enter_schema()
        except NotFound:  # only then, since a role that is given its schema may not be allowed to create one
            self._session.run(f"create schema if not exists {self._schema}")

    def create_table(self, name: str, columns: Columns, day: str | None = None) -> None:
        # No clustering key, which is billed. Rows are loaded in date ranges, so Snowflake already prunes by day.
        self._session.run(f"create table if not exists {self.table(name)} ({self.definitions(columns)})")

    def create_like(self, name: str, model: str) -> None:
        columns = ", ".join(self.column(column) for column in self._columns_of(model))
        self._session.run(f"create table {self.table(name)} as select {columns} from {self.table(model)} limit 0")

    def add_columns(self, name: str, columns: Columns) -> None:
        present = {self.column(column) for column in self._columns_of(name)}
        for column, column_type in columns.items():
            if self.column(column) not in present:
                definition = self.definitions({column: column_type})
                self._session.run(f"alter table {self.table(name)} add column if not exists {definition}")

    def drop_columns(self, name: str, columns: Collection[str]) -> None:
        for column in columns:
            self._session.run(f"alter table {self.table(name)} drop column if exists {self.column(column)}")

    def drop_table(self, name: str) -> None:
        self._session.run(f"drop table if exists {self.table(name)}")

    def check_writable(self, name: str) -> None:
        # Compiling a statement checks its grants. The role owns its tables, so checking DELETE is enough.
        self._session.compile(f"delete from {self.table(name)} where false")

    def stage(self, columns: Columns) -> Stage:
        self._enter_schema()
        casts = ", ".join(
            f"line[{self.text(name)}]::{self.type_names[column_type]} as {self.column(name)}"
            for name, column_type in columns.items()
        )
        return UploadedTable(
            self._session, definitions=self.definitions(columns), casts=casts, before_upload=self.keep_leases
        )

    def stage_query(self, select: str) -> Stage:
        self._enter_schema()
        stage = TemporaryTable(self._session)
        stage.fill(select)
        return stage

    def run_script(self, statements: Sequence[str]) -> list[Row]:
        rows: list[Row] = []
        for statement in statements:
            rows = self._run_on_leases(statement)
        return rows

    def commit(self, statements: Sequence[str]) -> None:
        try:
            # Not BEGIN: Snowflake ends the transaction of a run that stands still, and the remaining statements would
            # then commit one by one.
            self._session.run("alter session set autocommit = false")
            self._lock_leases()
            for statement in statements:
                self._session.run(statement)
            self._check_renewed()
            with self._abandoning_on_error("It is not known whether the last commit was made."):
                self._session.run("commit")
                self._session.run("alter session set autocommit = true")
                self._check_renewed()  # COMMIT succeeds even if there is no transaction any more
        except BaseException:  # also Ctrl-C, or the lease's release would join the transaction and be undone with it
            with self._abandoning_on_error("A commit failed, and could not be rolled back."):
                self._session.run("rollback")
                self._session.run("alter session set autocommit = true")
            raise

    def close(self) -> None:
        self._session.close()

    @contextmanager
    def _abandoning_on_error(self, why: str) -> Iterator[None]:
        """Give the session up if the block fails, since a transaction may be left open."""
        try:
            yield
        except WarehouseError as error:
            raise self._session.abandon(f"{why} {error}") from None

    def _lock_leases(self) -> None:
        """Renew the leases, which locks them until the commit ends. So shards take turns, and none is taken over."""
        if self._held_shards:
            updated_rows = self._run_on_leases(self.next_renewal())[0][0]
            if not updated_rows:
                raise WarehouseLost(LOST)

    def _check_renewed(self) -> None:
        """Raise if this commit's renewal of the leases is gone, which shows that its transaction was rolled back."""
        if self._held_shards and not self._session.value(f"select {self.renewed_condition}"):
            raise WarehouseLost("This run stood still for so long that Snowflake undid its commit. Run again to go on.")

    def _run_on_leases(self, statement: str) -> list[Row]:
        """Run a statement on the table of leases, waiting while another run's commit has it locked."""
        deadline = time.monotonic() + _LEASE_WAIT_SECONDS
        while time.monotonic() < deadline:
            with suppress(TableLocked):  # each try has waited for LOCK_TIMEOUT
                return self._session.run(statement)
        return self._session.run(statement)

    def _enter_schema(self) -> None:
        """Make our schema the current one, where temporary tables go."""
        if not self._is_in_schema:
            self._session.run(f"use schema {self._schema}")
            self._is_in_schema = True

    def _columns_of(self, name: str) -> Sequence[str]:
        columns = self._columns_by_table([name])[name.upper()]
        if not columns:
            raise WarehouseError(f"The table {name} is missing from {self.address}, schema {self.address.schema}.")
        return columns

    def _columns_by_table(self, names: Sequence[str]) -> defaultdict[str, list[str]]:
        """List the columns that an INSERT can fill, by the table's name in capitals."""
        columns = defaultdict(list)
        for row in self._shown_columns(names):
            if not row["expression"]:  # only a virtual column has one
                columns[row["table_name"]].append(self._our_name(row["column_name"]))
        return columns

    def _shown_columns(self, names: Sequence[str]) -> list[dict[str, Any]]:
        """Run SHOW COLUMNS: once for the whole schema if that works, and else for each table."""
        if len(names) > 1:
            # A very large schema's list is cut short or refused.
            with suppress(WarehouseError):
                rows = self._session.show(f"columns in schema {self._schema}")
                if len(rows) < _MOST_ROWS_SHOWN:
                    return rows
        rows = []
        for name in names:
            rows += self._session.show(f"columns in table {self.table(name)}")
        return rows

    def _our_name(self, stored: str) -> str:
        """Give a stored column's name in lower case if `column` turns that back into it, and else in quotes."""
        quoted = super().column(stored)
        if self.column(stored.lower()) == quoted:
            return stored.lower()
        return quoted
