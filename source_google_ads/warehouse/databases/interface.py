"""The interface that `sync`, `verify` and `purge` need of a warehouse, with the SQL that differs by dialect."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from enum import StrEnum
from types import MappingProxyType
from typing import Any, ClassVar, NamedTuple

from source_google_ads.common.problems import SourceError
from source_google_ads.warehouse.address import Address


class ColumnType(StrEnum):
    """A column's type. The values are stored in `_google_ads_tables`, so they never change."""

    TEXT = "string"
    INTEGER = "int64"
    NUMBER = "double"
    BOOLEAN = "bool"
    DATE = "date32[day]"
    TIMESTAMP = "timestamp[us, tz=UTC]"
    MONEY = "decimal128(24, 6)"  # holds any 64-bit number of micros


Columns = Mapping[str, ColumnType]
Row = Sequence[Any]
# Comments by column name. The table's own is under `TABLE`.
Comments = Mapping[str, str]
TABLE = ""
NO_COMMENTS: Comments = MappingProxyType({})


class StoredTable(NamedTuple):
    """A table as the warehouse describes it. Our own columns have the names that we gave them."""

    # The columns that an INSERT can fill, so no generated ones.
    columns: Sequence[str]
    is_view: bool = False


class WarehouseError(SourceError):
    """The warehouse refused a request, which changed nothing."""


class TableLocked(WarehouseError):
    """Another session has locked a table, and waiting for it would block other queries."""


class WarehouseLost(WarehouseError):
    """Nothing more may be written in this run: the connection or the shard is lost, or a commit's outcome unknown."""


class WarehouseBusy(WarehouseError):
    """Another run holds the shard."""


def brief(message: str) -> str:
    """Put a warehouse's message on one line, and cut it to a readable length."""
    return " ".join(message.split())[:600]


def check_staged(written: int, staged: int) -> None:
    """Raise unless a stage holds all the rows that were written to it, since old rows are deleted in their favour."""
    if staged != written:
        raise WarehouseError(
            f"The warehouse took {staged:,} of the {written:,} rows that were sent to it, so no row was replaced. The "
            "next sync tries again."
        )


class Stage(ABC):
    """A staging table or file: rows that a commit's SQL can read once they are all written."""

    @abstractmethod
    def write(self, lines: bytes) -> None:
        """Add rows: one JSON object a line, with dates and times as ISO text. A key that is left out is null."""

    @abstractmethod
    def finish(self) -> str:
        """Give the name under which SQL reads the rows, of which there may be none.

        Unless the warehouse counts as many rows there as were written, this raises, or the commit that reads them does.
        """

    @abstractmethod
    def drop(self) -> None:
        """Delete the staged rows, whether or not `finish` was called. It never raises."""


class Database(ABC):
    """One connection to one schema. Every method raises the errors above, and none of its driver's."""

    type_names: ClassVar[Mapping[ColumnType, str]]
    # A sync commits after this many seconds, when this many bytes of JSON are staged, and at its end.
    commit_seconds: ClassVar[float] = 1
    commit_bytes: ClassVar[int] = 64_000_000
    # The most streams whose rows go into one commit.
    commit_tables: ClassVar[int] = 1000
    # Whether reading one account's day costs as much as reading that day of all accounts.
    bills_whole_days: ClassVar[bool] = False

    def __init__(self, address: Address) -> None:
        self.address = address
        # True once a stopped run has only seconds left. A driver then takes the shortest way to commit and to close.
        self.is_interrupted = False

    # SQL dialect.

    @abstractmethod
    def table(self, name: str) -> str:
        """Quote a table's name, with its schema."""

    def column(self, name: str) -> str:
        """Quote a column's name."""
        return '"{}"'.format(name.replace('"', '""'))

    def text(self, value: str) -> str:
        """Write a string literal."""
        return "'{}'".format(value.replace("'", "''"))

    @abstractmethod
    def epoch_micros(self, timestamp: str) -> str:
        """Write the expression that turns a timestamp into whole microseconds since 1970."""

    def definitions(self, columns: Columns) -> str:
        """Write the names and types of columns, as CREATE TABLE takes them."""
        return ", ".join(f"{self.column(name)} {self.type_names[column_type]}" for name, column_type in columns.items())

    def comment_statements(self, name: str, comments: Comments) -> list[str]:
        """Write the COMMENT ON statements that set a table's comments."""
        statements = []
        for column, comment in comments.items():
            table = self.table(name)
            subject = f"table {table}" if column == TABLE else f"column {table}.{self.column(column)}"
            statements.append(f"comment on {subject} is {self.text(comment)}")
        return statements

    # Reading.

    @abstractmethod
    def describe(self, names: Collection[str]) -> dict[str, StoredTable]:
        """Describe those of these tables that exist, even if this login may not read them. The schema may not exist."""

    def is_empty(self, name: str) -> bool:
        return not list(self.rows(f"select 1 from {self.table(name)} limit 1"))

    @abstractmethod
    def rows(self, select: str) -> Iterator[Row]:
        """Yield a query's rows, holding few at a time. Callers take them all before they ask for anything else.

        Values are str, int, float, bool, date, Decimal or None. No query selects a timestamp.
        """

    # Changing tables. None of these is part of a commit.

    @abstractmethod
    def create_schema(self) -> None:
        """Create the schema unless it exists. Called before the first sync, so it refuses what cannot work."""

    @abstractmethod
    def create_table(
        self, name: str, columns: Columns, day: str | None = None, comments: Comments = NO_COMMENTS
    ) -> None:
        """Create a table unless it exists, laid out for reads by `day`, if given, and by customer_id, if it has one."""

    @abstractmethod
    def create_like(self, name: str, model: str) -> None:
        """Create an empty table with the columns that `describe` lists for another, in the same order."""

    @abstractmethod
    def add_columns(self, name: str, columns: Columns) -> None:
        """Add those of these columns that a table lacks."""

    @abstractmethod
    def drop_columns(self, name: str, columns: Collection[str]) -> None: ...

    @abstractmethod
    def drop_table(self, name: str) -> None: ...

    @abstractmethod
    def read_comments(self, name: str) -> dict[str, str]:
        """Give those comments of a table and its columns that are not empty."""

    @abstractmethod
    def write_comments(self, name: str, comments: Comments) -> None:
        """Set these comments, and leave the table's others as they are."""

    @abstractmethod
    def check_writable(self, name: str) -> None:
        """Raise if a commit could not change a table, as far as that can be told for free. It changes no row."""

    # Writing rows.

    @abstractmethod
    def lock_shard(self, shard: str) -> AbstractContextManager[None]:
        """Lock a shard, such as `1/1`, against other runs, or raise WarehouseBusy. A run may hold several."""

    @abstractmethod
    def stage(self, columns: Columns) -> Stage:
        """Create an empty stage. One that a killed run leaves behind is cleaned up automatically."""

    @abstractmethod
    def stage_query(self, select: str) -> Stage:
        """Copy a query's rows into a stage, which takes no further rows."""

    @abstractmethod
    def commit(self, statements: Sequence[str]) -> None:
        """Run INSERT and DELETE statements in one transaction, at most once, and only if the shards are still held.

        WarehouseLost is the only error after which they may have run.
        """

    def record_failure(self, insert: str) -> None:
        """Run the INSERT that records a failed run, as its last statement. It needs no shard, and should not wait."""
        self.commit([insert])

    @abstractmethod
    def close(self) -> None:
        """End the connection. It never raises."""

    @property
    def bytes_billed(self) -> int | None:
        """Give what this run has been billed for so far, where a warehouse bills by the byte."""
        return None

    def busy(self, shard: str, advice: str = "") -> WarehouseBusy:
        """Make the error for a shard that another run holds."""
        of_shard = "" if shard == "1/1" else f" of shard {shard}"
        return WarehouseBusy(
            f"Another sync, verify or purge{of_shard} is running in {self.address}, schema {self.address.schema}. "
            f"Wait for it to end.{advice}"
        )
