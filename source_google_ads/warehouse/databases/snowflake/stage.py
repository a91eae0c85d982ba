"""Staging tables in Snowflake. They are temporary, so they and their uploaded files end with the session."""

import secrets
from collections.abc import Callable

import msgspec

from source_google_ads.warehouse.databases.interface import Stage, check_staged
from source_google_ads.warehouse.databases.pieces import Piece, PiecewiseStage
from source_google_ads.warehouse.databases.snowflake.session import Session

# Bytes of compressed JSON in each upload. The connector holds one in memory while it encrypts it.
_PIECE_BYTES = 16_000_000
# Snowflake reads a JSON fraction as a decimal or a double, by its spelling. As text it is rounded only by its cast.
_FRACTIONS_AS_TEXT = msgspec.json.Decoder(float_hook=str)
_ENCODER = msgspec.json.Encoder()


class QueryStage(Stage):
    """A table in the session's current schema that is filled by a query."""

    def __init__(self, session: Session, select: str) -> None:
        self._session = session
        self._name = _stage_name()
        session.run(f"create temporary table {self._name} as {select}")

    def write(self, lines: bytes) -> None:
        raise TypeError("A query's stage takes no further rows.")

    def finish(self) -> str:
        return self._name

    def drop(self) -> None:
        self._session.unwanted_tables.add(self._name)


class UploadedStage(PiecewiseStage):
    """A table whose rows are uploaded to its own file stage, so that only `finish` wakes the warehouse."""

    def __init__(self, session: Session, definitions: str, casts: str, before_upload: Callable[[], None]) -> None:
        """`casts` selects the columns from the JSON objects in `line`."""
        super().__init__(_stage_name())
        self._session = session
        self._definitions = definitions
        self._casts = casts
        self._before_upload = before_upload
        self._exists = False

    def encoded(self, lines: bytes) -> bytes:
        return _ENCODER.encode_lines(_FRACTIONS_AS_TEXT.decode_lines(lines))

    def is_full(self, piece: Piece) -> bool:
        return piece.file.tell() >= _PIECE_BYTES

    def send(self, piece: Piece) -> None:
        self._before_upload()
        if not self._exists:
            self._create("line variant")
        self._session.upload(piece.file, f"{self.written_rows}.json.gz", f"@%{self.name}")

    def complete(self) -> None:
        """Copy the uploaded JSON into the table's one column, then replace the table with one of typed columns."""
        if not self._exists:
            self._create(self._definitions)
            return
        self._session.run(f"copy into {self.name} from @%{self.name} file_format = (type = json) purge = true")
        self._session.run(f"create or replace temporary table {self.name} as select {self._casts} from {self.name}")
        # COPY succeeds even if it finds no file. No other session sees the table, so the count holds until the commit.
        check_staged(self.written_rows, self._session.value(f"select count(*) from {self.name}"))

    def drop(self) -> None:
        super().drop()
        if self._exists:
            self._session.unwanted_tables.add(self.name)

    def _create(self, definitions: str) -> None:
        self._session.run(f"create temporary table {self.name} ({definitions})")
        self._exists = True


def _stage_name() -> str:
    return f"_GOOGLE_ADS_STAGE_{secrets.token_hex(8).upper()}"
