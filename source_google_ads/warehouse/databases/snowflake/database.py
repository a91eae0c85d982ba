"""Snowflake. A virtual warehouse bills at least 1 minute each time it resumes, so use metadata where possible."""

import json
import re
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, ClassVar

from google.auth.credentials import Credentials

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
    TableLocked,
    WarehouseError,
    WarehouseLost,
)
from source_google_ads.warehouse.databases.leases import LOST, LeasedDatabase, on_interruption
from source_google_ads.warehouse.databases.snowflake.login import login_of
from source_google_ads.warehouse.databases.snowflake.session import NotFound, Session, SyntaxRefused
from source_google_ads.warehouse.databases.snowflake.stage import QueryStage, UploadedStage

_QUOTED = re.compile(r'"([^"]|"")+"')
# SHOW lists no more than this.
_MOST_ROWS_SHOWN = 10_000
# It stands for ' in a table's own comment, on which the emulator fakesnow fails however it is quoted.
_APOSTROPHE = "\N{RIGHT SINGLE QUOTATION MARK}"
# Every commit locks the leases. Snowflake rolls back a killed run's once it has been idle for 5 minutes and blocks
# another, and its last statement may run for 5 minutes before that.
_LEASE_WAIT_SECONDS = 11 * 60
# A bare VARCHAR holds 16,777,216 characters, which the state of an account with 1.4 million criteria passes. Other
# columns stay bare, since some BI tools set aside the whole length for each value.
_LONG_COLUMN = ("_GOOGLE_ADS_STATE", "STATE")
_MOST_CHARACTERS = 134_217_728
_LONG_TEXT = f"VARCHAR({_MOST_CHARACTERS})"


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
        self._database = self.column(database)
        self._schema = f"{self._database}.{self.column(address.schema)}"
        # Whether the long column was seen as releases up to 0.3.0 made it.
        self._must_widen = False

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
            self._session.enter_schema(self._schema)
        except NotFound:  # only then, since a role that is given its schema may not be allowed to create one
            self._session.run(f"create schema if not exists {self._schema}")

    def create_table(
        self, name: str, columns: Columns, day: str | None = None, comments: Comments = NO_COMMENTS
    ) -> None:
        definitions = []
        for column, column_type in columns.items():
            is_long = (name.upper(), column.upper()) == _LONG_COLUMN
            definition = f"{self.column(column)} {_LONG_TEXT if is_long else self.type_names[column_type]}"
            if comments.get(column):
                definition += f" comment {self.text(comments[column])}"
            definitions.append(definition)
        # No clustering key, which is billed. Rows are loaded in date ranges, so Snowflake already prunes by day.
        statement = f"create table if not exists {self.table(name)} ({', '.join(definitions)})"
        if comments.get(TABLE):
            statement += f" {self._table_comment(comments[TABLE])}"
        self._session.run(statement)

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

    def read_comments(self, name: str) -> dict[str, str]:
        columns = self._session.show(f"columns in table {self.table(name)}")
        comments = {self._our_name(row["column_name"]): row["comment"] for row in columns}
        for (comment,) in self._session.run(
            f"select comment from {self._database}.information_schema.tables "
            f"where table_schema = {self.text(self.address.schema.upper())} and table_name = {self.text(name.upper())}"
        ):
            comments[TABLE] = (comment or "").replace(_APOSTROPHE, "'")
        return {column: comment for column, comment in comments.items() if comment}

    def write_comments(self, name: str, comments: Comments) -> None:
        alter = f"alter table {self.table(name)}"
        if TABLE in comments:
            self._session.run(f"{alter} set {self._table_comment(comments[TABLE])}")
        changes = [
            f"column {self.column(column)} comment {self.text(comment)}"
            for column, comment in comments.items()
            if column != TABLE
        ]
        if not changes:
            return
        try:
            self._session.run(f"{alter} alter {', '.join(changes)}")
        except SyntaxRefused:  # fakesnow takes one column at a time
            for change in changes:
                self._session.run(f"{alter} alter {change}")

    def check_writable(self, name: str) -> None:
        # Compiling a statement checks its grants. The role owns its tables, so checking DELETE is enough.
        self._session.compile(f"delete from {self.table(name)} where false")

    def stage(self, columns: Columns) -> Stage:
        self._prepare_for_stage()
        type_names = {**self.type_names, ColumnType.TEXT: _LONG_TEXT}
        casts = ", ".join(
            f"line[{self.text(name)}]::{type_names[column_type]} as {self.column(name)}"
            for name, column_type in columns.items()
        )
        return UploadedStage(
            self._session, definitions=self.definitions(columns), casts=casts, before_upload=self.keep_leases
        )

    def stage_query(self, select: str) -> Stage:
        self._prepare_for_stage()
        return QueryStage(self._session, select)

    def run_script(self, statements: Sequence[str]) -> list[Row]:
        rows: list[Row] = []
        for statement in statements:
            rows = self._run_on_leases(statement)
        return rows

    def run_last_script(self, statements: Sequence[str]) -> None:
        for statement in statements:
            self._session.run(statement)

    def run_transaction(self, statements: Sequence[str]) -> None:
        self._widen_long_column()
        with on_interruption(self._session.start_over), self._rolling_back_on_error():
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

    def close(self) -> None:
        self._session.close()

    def _table_comment(self, comment: str) -> str:
        return "comment = " + self.text(comment.replace("'", _APOSTROPHE))

    def _widen_long_column(self) -> None:
        """Widen it if need be, which rewrites no row. If that is refused, only a state that needs the room fails."""
        if self._must_widen:
            self._must_widen = False
            table, column = _LONG_COLUMN
            with suppress(WarehouseError):
                self._session.run(f"alter table {self.table(table)} alter column {column} set data type {_LONG_TEXT}")

    @contextmanager
    def _rolling_back_on_error(self) -> Iterator[None]:
        try:
            yield
        except Exception:
            with self._abandoning_on_error("A commit failed, and could not be rolled back."):
                self._session.run("rollback")
                self._session.run("alter session set autocommit = true")
            raise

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

    def _prepare_for_stage(self) -> None:
        self._session.enter_schema(self._schema)
        if not self.is_interrupted:
            self._session.drop_unwanted_tables()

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
            if (row["table_name"], row["column_name"]) == _LONG_COLUMN:
                self._must_widen = json.loads(row["data_type"]).get("length", _MOST_CHARACTERS) < _MOST_CHARACTERS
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
