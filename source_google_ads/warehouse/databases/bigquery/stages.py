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
# BigQuery may read a JSON number as a double, and takes any number as text. Only a key can end in `\w":`.
_LONG_INTEGER = re.compile(rb'":(?<=\w":)\s*(-?\d{16,})(?=\s*[,}])')


class TableStage(Stage):
    """A table that expires by itself, and takes no further rows."""

    def __init__(self, name: str, delete: Callable[[], None]) -> None:
        self._name, self._delete = name, delete

    def write(self, lines: bytes) -> None:
        raise TypeError("A query's stage takes no further rows.")

    def finish(self) -> str:
        return self._name

    def drop(self) -> None:
        self._delete()


class FileStage(TableStage):
    """Rows gathered in a local file, which is loaded whenever it is full."""

    def __init__(
        self, name: str, columns: Columns, load: Callable[[IO[bytes] | None], None], delete: Callable[[], None]
    ) -> None:
        """`load` creates the table if need be, and appends the file if there is one."""
        super().__init__(name, delete)
        self._load = load
        money = [re.escape(column) for column, kind in columns.items() if kind is ColumnType.MONEY]
        self._amounts = [re.compile(rf'"{column}":(?<!\\"{column}":)\s*(-?\d[\d.eE+-]*)'.encode()) for column in money]
        self._piece: tuple[IO[bytes], gzip.GzipFile] | None = None
        self._failure: WarehouseError | None = None

    def write(self, lines: bytes) -> None:
        if not lines:
            return
        for numbers in (_LONG_INTEGER, *self._amounts):
            lines = numbers.sub(_as_text, lines)
        with self._failing_permanently():
            if not self._piece:
                opened = tempfile.TemporaryFile()  # noqa: SIM115
                self._piece = opened, gzip.GzipFile("", "wb", compresslevel=1, fileobj=opened)
            _, zipped = self._piece
            zipped.write(lines if lines.endswith(b"\n") else lines + b"\n")
            if zipped.tell() >= PIECE_BYTES:
                self._flush()

    def finish(self) -> str:
        with self._failing_permanently():
            self._flush()
        return super().finish()

    def drop(self) -> None:
        self._close()
        super().drop()

    def _flush(self) -> None:
        if self._piece:
            file, zipped = self._piece
            zipped.close()
            file.seek(0)
            with gzip.GzipFile("", "rb", fileobj=file) as plain:
                self._load(cast(IO[bytes], plain))
        else:
            self._load(None)
        self._close()

    def _close(self) -> None:
        for each in reversed(self._piece or ()):
            with suppress(OSError):
                each.close()
        self._piece = None

    @contextmanager
    def _failing_permanently(self) -> Iterator[None]:
        """A stage that may have lost or doubled rows keeps failing, so that it is never committed."""
        if self._failure:
            raise self._failure
        self._failure = WarehouseError("A load into BigQuery was cut off.")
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


def _as_text(number: re.Match[bytes]) -> bytes:
    return b'%b"%b"' % (number[0].removesuffix(number[1]), number[1])
