"""Staging tables in Snowflake. They are temporary, so they and their uploaded files end with the session."""

import gzip
import secrets
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO

import msgspec

from source_google_ads.warehouse.databases.interface import Stage, WarehouseError
from source_google_ads.warehouse.databases.snowflake.session import Session

# Bytes of compressed JSON in each upload. The connector holds one in memory while it encrypts it.
_PIECE_BYTES = 16_000_000
# Snowflake reads a JSON fraction as a decimal or a double, by its spelling. As text it is rounded only by its cast.
_FRACTIONS_AS_TEXT = msgspec.json.Decoder(float_hook=str)
_ENCODER = msgspec.json.Encoder()


class TemporaryTable(Stage):
    """A table in the session's current schema that is filled by a query."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._name = f"_GOOGLE_ADS_STAGE_{secrets.token_hex(8).upper()}"
        self._exists = False

    def fill(self, select: str) -> None:
        self._session.run(f"create or replace temporary table {self._name} as {select}")
        self._exists = True

    def write(self, lines: bytes) -> None:
        raise TypeError("A query's stage takes no further rows.")

    def finish(self) -> str:
        return self._name

    def drop(self) -> None:
        if self._exists:
            self._exists = False
            with suppress(WarehouseError):
                self._session.run(f"drop table if exists {self._name}")


class UploadedTable(TemporaryTable):
    """A table whose rows are uploaded in pieces, so that only `finish` wakes the warehouse."""

    def __init__(self, session: Session, definitions: str, casts: str, before_upload: Callable[[], None]) -> None:
        """`casts` selects the columns from the JSON objects in `line`."""
        super().__init__(session)
        self._definitions = definitions
        self._casts = casts
        self._before_upload = before_upload
        # The rows that are not uploaded yet, gzipped.
        self._piece: IO[bytes] | None = None
        self._uploaded_pieces = 0
        self._is_finished = False

    def write(self, lines: bytes) -> None:
        rows = _FRACTIONS_AS_TEXT.decode_lines(lines)
        if not rows:
            return
        with _translating_disk_errors():
            if not self._piece:
                # It has no name, so a killed run leaves nothing on disk.
                self._piece = tempfile.TemporaryFile()  # noqa: SIM115
            self._piece.write(gzip.compress(_ENCODER.encode_lines(rows), compresslevel=1))
        if self._piece.tell() >= _PIECE_BYTES:
            self._upload()

    def finish(self) -> str:
        """Copy the uploaded JSON into the table, then replace the table with one that has typed columns."""
        if not self._is_finished:
            self._upload()
            if self._uploaded_pieces:
                self._session.run(
                    f"copy into {self._name} from @%{self._name} file_format = (type = json) purge = true"
                )
                self.fill(f"select {self._casts} from {self._name}")
            else:
                self._create(self._definitions)
            self._is_finished = True
        return self._name

    def drop(self) -> None:
        self._close_piece()
        super().drop()

    def _upload(self) -> None:
        """Send the piece to the table's own file stage. Until `finish`, the table has one column, for raw JSON."""
        if not self._piece:
            return
        with _translating_disk_errors():
            self._piece.seek(0)
        self._before_upload()
        if not self._exists:
            self._create("line variant")
        self._session.upload(self._piece, f"{self._uploaded_pieces}.json.gz", f"@%{self._name}")
        self._uploaded_pieces += 1
        self._close_piece()

    def _create(self, definitions: str) -> None:
        self._session.run(f"create temporary table {self._name} ({definitions})")
        self._exists = True

    def _close_piece(self) -> None:
        if self._piece:
            with suppress(OSError):
                self._piece.close()
            self._piece = None


@contextmanager
def _translating_disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WarehouseError(
            f"Rows cannot be written to a temporary file: {error.strerror}. Make room, or set TMPDIR."
        ) from None
