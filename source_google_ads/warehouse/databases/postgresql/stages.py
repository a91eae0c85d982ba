"""Staged rows, which become a temporary table in each transaction that reads them."""

import secrets
from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from decimal import Decimal
from tempfile import SpooledTemporaryFile
from typing import Any

import msgspec

from source_google_ads.google.api.errors import disk_error
from source_google_ads.warehouse.databases.interface import (
    Columns,
    ColumnType,
    Database,
    Stage,
    WarehouseError,
    check_staged,
)
from source_google_ads.warehouse.databases.postgresql.connections import Connection

# The most bytes of a stage that are held in memory. A larger one waits in a temporary file.
_BYTES_IN_MEMORY = 4_000_000


class TemporaryTable(Stage):
    """A stage that can be made again, since its table ends with the transaction."""

    def __init__(self, on_drop: Callable[["TemporaryTable"], None]) -> None:
        self.name = f"pg_temp.stage_{secrets.token_hex(8)}"
        self._on_drop = on_drop

    @abstractmethod
    def create(self, connection: Connection) -> None:
        """Create and fill the table in the present transaction."""

    def finish(self) -> str:
        return self.name

    def drop(self) -> None:
        self._on_drop(self)


class CopiedRows(TemporaryTable):
    """Rows that wait on this machine, and are sent by COPY."""

    def __init__(self, database: Database, columns: Columns, on_drop: Callable[[TemporaryTable], None]) -> None:
        super().__init__(on_drop)
        self._definitions = database.definitions(columns)
        self._first_column = database.column(next(iter(columns)))
        self._decoder = _row_decoder(columns)
        self._file = SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115 (`drop` closes it)
        # The length of each write, by which the file is read back in whole lines.
        self._write_sizes: list[int] = []
        self._rows_written = 0

    def write(self, lines: bytes) -> None:
        with _translating_disk_errors():
            self._file.write(lines)
        self._write_sizes.append(len(lines))
        self._rows_written += lines.count(b"\n")

    def create(self, connection: Connection) -> None:
        cursor = connection.cursor()
        cursor.execute(f"create temporary table {self.name} ({self._definitions}) on commit drop".encode())
        with cursor.copy(f"copy {self.name} from stdin".encode()) as copy, _translating_disk_errors():
            self._file.seek(0)
            for size in self._write_sizes:
                for row in self._decoder.decode_lines(self._file.read(size)):
                    copy.write_row(msgspec.structs.astuple(row))
        check_staged(self._rows_written, staged=cursor.rowcount)
        # The planner needs the table's size, for which one column is enough.
        cursor.execute(f"analyze {self.name} ({self._first_column})".encode())

    def drop(self) -> None:
        with suppress(OSError):
            self._file.close()
        super().drop()


class QueryRows(TemporaryTable):
    """A query's rows, as they are before the statements that read them begin."""

    def __init__(self, select: str, on_drop: Callable[[TemporaryTable], None]) -> None:
        super().__init__(on_drop)
        self.select = select

    def write(self, lines: bytes) -> None:
        raise TypeError("A query's stage takes no rows.")

    def create(self, connection: Connection) -> None:
        create = f"create temporary table {self.name} on commit drop as {self.select}"
        connection.execute(f"{create}; analyze {self.name}".encode())


@contextmanager
def _translating_disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WarehouseError(str(disk_error(error))) from None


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
