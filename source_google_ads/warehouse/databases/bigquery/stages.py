"""Staging tables in BigQuery, which load jobs fill from files of JSON lines. Each expires by itself."""

import gzip
import re
import secrets
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import IO, cast

from google.cloud.bigquery import SchemaField

from source_google_ads.warehouse.databases.bigquery.dataset import Dataset
from source_google_ads.warehouse.databases.bigquery.jobs import Jobs
from source_google_ads.warehouse.databases.interface import Stage, check_staged
from source_google_ads.warehouse.databases.pieces import Piece, PiecewiseStage

# Bytes of JSON for each load job. It is gzipped on disk but uploaded plain, so that BigQuery can load it in parallel.
PIECE_BYTES = 256_000_000
STAGE_PREFIX = "_google_ads_stage_"
_STAGE_HOURS = 24
# Integers of 16 digits or more, and amounts, are put in quotes: BigQuery may read a bare number as a double, and takes
# any number as text. Only a key can end in `\w":`, since a quote inside a value follows a backslash.
_LONG_INTEGER = re.compile(rb'":(?<=\w":)\s*(-?\d{16,})(?=\s*[,}])')

# Gives the name under which SQL reads a table of the dataset.
QuoteTable = Callable[[str], str]


class QueryStage(Stage):
    """A table that is filled by a query."""

    def __init__(self, dataset: Dataset, jobs: Jobs, quote_table: QuoteTable, select: str) -> None:
        self._dataset = dataset
        self._table_name = _stage_name()
        self._name = quote_table(self._table_name)
        expiry = f"expiration_timestamp = timestamp_add(current_timestamp(), interval {_STAGE_HOURS} hour)"
        jobs.query(f"create or replace table {self._name} options ({expiry}) as {select}")

    def write(self, lines: bytes) -> None:
        raise TypeError("A query's stage takes no further rows.")

    def finish(self) -> str:
        return self._name

    def drop(self) -> None:
        self._dataset.unwanted_stages.add(self._table_name)


class LoadedStage(PiecewiseStage):
    """A table that is created at its first load, and gets a load job for each piece."""

    def __init__(
        self,
        dataset: Dataset,
        jobs: Jobs,
        quote_table: QuoteTable,
        fields: Sequence[SchemaField],
        before_load: Callable[[], None],
    ) -> None:
        self._table = dataset.define_table(_stage_name(), fields)
        super().__init__(quote_table(self._table.table_id))
        self.is_dropped = False
        self._dataset = dataset
        self._jobs = jobs
        self._before_load = before_load
        self._numbers_to_quote = [_LONG_INTEGER]
        self._numbers_to_quote += [_amount_pattern(field.name) for field in fields if field.field_type == "NUMERIC"]
        # It is set before the table is asked for, since a request that fails may create it all the same.
        self._may_exist = False

    def encoded(self, lines: bytes) -> bytes:
        for pattern in self._numbers_to_quote:
            lines = pattern.sub(_as_text, lines)
        return lines if lines.endswith(b"\n") else lines + b"\n"

    def is_full(self, piece: Piece) -> bool:
        return piece.writer.tell() >= PIECE_BYTES

    def send(self, piece: Piece) -> None:
        self._before_load()
        self._create()
        with gzip.GzipFile("", "rb", fileobj=piece.file) as plain:
            loaded_rows = self._jobs.load(cast(IO[bytes], plain), self._table)
        if loaded_rows is not None:  # the commit counts them in any case
            check_staged(piece.rows, loaded_rows)

    def complete(self) -> None:
        self._create()

    def drop(self) -> None:
        super().drop()
        self.is_dropped = True
        if self._may_exist:
            self._dataset.unwanted_stages.add(self._table.table_id)

    @property
    def whole_condition(self) -> str:
        """Write the SQL condition that the table holds as many rows as were written."""
        return f"(select count(*) from {self.name}) = {self.written_rows}"

    def _create(self) -> None:
        if not self._may_exist:
            expires = self._jobs.recent_time() + timedelta(hours=_STAGE_HOURS)
            self._may_exist = True
            self._dataset.create_stage(self._table, expires)


def _stage_name() -> str:
    return f"{STAGE_PREFIX}{secrets.token_hex(8)}"


def _amount_pattern(column: str) -> re.Pattern[bytes]:
    """Match a column's key and capture its number, unless the key is quoted inside another value."""
    key = re.escape(column)
    return re.compile(rf'"{key}":(?<!\\"{key}":)\s*(-?\d[\d.eE+-]*)'.encode())


def _as_text(match: re.Match[bytes]) -> bytes:
    """Put quotes around the number at the end of a match."""
    number = match[1]
    return b'%b"%b"' % (match[0].removesuffix(number), number)
