"""Staging tables in BigQuery, which load jobs fill from files of JSON lines."""

import gzip
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, cast

from source_google_ads.warehouse.databases.interface import Columns, ColumnType, Stage, WarehouseError

# Bytes of JSON for each load job. It is gzipped on disk but uploaded plain, so that BigQuery can load it in parallel.
PIECE_BYTES = 256_000_000
# Integers of 16 digits or more, and amounts, are put in quotes: BigQuery may read a bare number as a double, and takes
# any number as text. Only a key can end in `\w":`, since a quote inside a value follows a backslash.
_LONG_INTEGER = re.compile(rb'":(?<=\w":)\s*(-?\d{16,})(?=\s*[,}])')


class TableStage(Stage):
    """A table that expires by itself, and takes no further rows."""

    def __init__(self, name: str, delete: Callable[[], None]) -> None:
        self._name = name
        self._delete = delete

    def write(self, lines: bytes) -> None:
        raise TypeError("A query's stage takes no further rows.")

    def finish(self) -> str:
        return self._name

    def drop(self) -> None:
        self._delete()


class _Piece:
    """The rows of one load job, gzipped in a temporary file that has no name."""

    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile()  # noqa: SIM115
        self.writer = gzip.GzipFile("", "wb", compresslevel=1, fileobj=self.file)

    def close(self) -> None:
        with suppress(OSError):
            self.writer.close()
        with suppress(OSError):
            self.file.close()


class FileStage(TableStage):
    """Rows gathered in a local file, which is loaded whenever it is full."""

    def __init__(
        self, name: str, columns: Columns, load: Callable[[IO[bytes] | None], None], delete: Callable[[], None]
    ) -> None:
        """`load` creates the table if need be, and appends the file if there is one."""
        super().__init__(name, delete)
        self._load = load
        self._numbers_to_quote = [_LONG_INTEGER]
        for column, column_type in columns.items():
            if column_type is ColumnType.MONEY:
                self._numbers_to_quote.append(_amount_pattern(column))
        self._piece: _Piece | None = None
        self._failure: WarehouseError | None = None

    def write(self, lines: bytes) -> None:
        if not lines:
            return
        for pattern in self._numbers_to_quote:
            lines = pattern.sub(_as_text, lines)
        with self._failing_permanently():
            if not self._piece:
                self._piece = _Piece()
            self._piece.writer.write(lines if lines.endswith(b"\n") else lines + b"\n")
            if self._piece.writer.tell() >= PIECE_BYTES:
                self._load_piece()

    def finish(self) -> str:
        with self._failing_permanently():
            self._load_piece()
        return super().finish()

    def drop(self) -> None:
        self._discard_piece()
        super().drop()

    def _load_piece(self) -> None:
        if self._piece:
            self._piece.writer.close()
            self._piece.file.seek(0)
            with gzip.GzipFile("", "rb", fileobj=self._piece.file) as plain:
                self._load(cast(IO[bytes], plain))
        else:
            self._load(None)
        self._discard_piece()

    def _discard_piece(self) -> None:
        if self._piece:
            self._piece.close()
        self._piece = None

    @contextmanager
    def _failing_permanently(self) -> Iterator[None]:
        """Remember a failure and raise it at every later call. The stage may have lost or doubled rows."""
        if self._failure:
            raise self._failure
        self._failure = WarehouseError("A load into BigQuery was cut off.")  # stays set after Ctrl-C
        try:
            yield
        except OSError as error:
            self._failure = WarehouseError(
                f"Rows for BigQuery cannot be written to a temporary file: {error.strerror}. Make room, or set TMPDIR."
            )
            raise self._failure from None
        except WarehouseError as error:
            self._failure = error
            raise
        self._failure = None


def _amount_pattern(column: str) -> re.Pattern[bytes]:
    """Match a column's key and capture its number, unless the key is quoted inside another value."""
    key = re.escape(column)
    return re.compile(rf'"{key}":(?<!\\"{key}":)\s*(-?\d[\d.eE+-]*)'.encode())


def _as_text(match: re.Match[bytes]) -> bytes:
    """Put quotes around the number at the end of a match."""
    number = match[1]
    return b'%b"%b"' % (match[0].removesuffix(number), number)
