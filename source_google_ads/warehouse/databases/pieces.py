"""Stage rows in a warehouse that loads files: gather them in a local file, and send it whenever it is full."""

import gzip
import tempfile
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from source_google_ads.warehouse.databases.interface import Stage, WarehouseError


class Piece:
    """The rows of one upload, as one gzip stream. Its file has no name, so a killed run leaves nothing on disk."""

    def __init__(self) -> None:
        self.rows = 0
        self.file = tempfile.TemporaryFile()  # noqa: SIM115
        self.writer = gzip.GzipFile("", "wb", compresslevel=1, fileobj=self.file)

    def close(self) -> None:
        with suppress(OSError):
            self.writer.close()
        with suppress(OSError):
            self.file.close()


class PiecewiseStage(Stage):
    """A stage that is sent in pieces. After a failure it refuses all calls, since it may have lost or doubled rows."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.written_rows = 0
        self._piece: Piece | None = None
        self._is_finished = False
        self._failure: WarehouseError | None = None

    @abstractmethod
    def encoded(self, lines: bytes) -> bytes:
        """Rewrite JSON lines so that the warehouse reads every value exactly. Each row ends in a line break."""

    @abstractmethod
    def is_full(self, piece: Piece) -> bool: ...

    @abstractmethod
    def send(self, piece: Piece) -> None:
        """Send a piece, whose file is complete and rewound."""

    @abstractmethod
    def complete(self) -> None:
        """Make the rows that were sent, of which there may be none, readable under `name`."""

    def write(self, lines: bytes) -> None:
        if not lines:
            return
        with self._failing_permanently():
            lines = self.encoded(lines)
            rows = lines.count(b"\n")
            if not self._piece:
                self._piece = Piece()
            self._piece.writer.write(lines)
            self._piece.rows += rows
            self.written_rows += rows
            if self.is_full(self._piece):
                self._send_piece()

    def finish(self) -> str:
        with self._failing_permanently():
            if not self._is_finished:
                self._send_piece()
                self.complete()
                self._is_finished = True
        return self.name

    def drop(self) -> None:
        self._discard_piece()

    def _send_piece(self) -> None:
        if self._piece:
            self._piece.writer.close()
            self._piece.file.seek(0)
            self.send(self._piece)
            self._discard_piece()

    def _discard_piece(self) -> None:
        if self._piece:
            self._piece.close()
        self._piece = None

    @contextmanager
    def _failing_permanently(self) -> Iterator[None]:
        """Remember a failure, and raise it at every later call."""
        if self._failure:
            raise self._failure
        self._failure = WarehouseError("An upload to the warehouse was cut off.")  # stays set after an interruption
        try:
            yield
        except OSError as error:
            self._failure = WarehouseError(
                f"Rows cannot be written to a temporary file: {error.strerror}. Make room, or set TMPDIR."
            )
            raise self._failure from None
        except WarehouseError as error:
            self._failure = error
            raise
        self._failure = None
