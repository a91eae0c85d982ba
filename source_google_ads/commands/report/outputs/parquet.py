"""A Parquet file with exact types. The rows go through a file of JSON lines, so that none is held in memory."""

import json
from pathlib import Path

import duckdb
import msgspec

from source_google_ads.commands.report.result import Kind, Report

_TYPES = {
    Kind.ID: "bigint",
    Kind.TEXT: "varchar",
    Kind.DATE: "date",
    Kind.COUNT: "bigint",
    Kind.NUMBER: "double",
    Kind.MONEY: "decimal(24, 6)",
    Kind.PRICE: "double",
    Kind.FRACTION: "double",
    Kind.RATIO: "double",
}
_ROWS_IN_GROUP = 50_000


def write(report: Report, draft: Path) -> None:
    lines = draft.with_name("rows.jsonl")
    _write_lines(report, lines)
    types = ", ".join(f"{_text(column.name)}: {_text(_TYPES[column.kind])}" for column in report.columns)
    notes = json.dumps([str(note) for note in report.notes])
    options: dict[str, str | bool | int | float | list[str]] = {
        "autoinstall_known_extensions": False,
        "threads": 1,
        "memory_limit": "256MB",
        "temp_directory": str(draft.with_name("spill")),
    }
    with duckdb.connect(config=options) as connection:
        connection.execute("set enable_progress_bar = false")
        try:
            connection.execute(
                f"copy (from read_json({_text(str(lines))}, format = 'newline_delimited', columns = {{{types}}})) "
                f"to {_text(str(draft))} "
                f"(format parquet, row_group_size {_ROWS_IN_GROUP}, kv_metadata {{notes: {_text(notes)}}})"
            )
        except duckdb.IOException as error:
            raise OSError(str(error)) from None
        except RuntimeError as error:
            if "interrupted" in str(error):  # DuckDB's word for Ctrl-C
                raise KeyboardInterrupt from None
            raise


def _write_lines(report: Report, path: Path) -> None:
    """Money is written as a string, so it never passes through a float."""
    names = [column.name for column in report.columns]
    encode = msgspec.json.Encoder(decimal_format="string").encode
    with path.open("wb") as file:
        for row in report.rows():
            file.write(encode(dict(zip(names, row, strict=True))) + b"\n")


def _text(text: str) -> str:
    """Write a string for SQL. A parameter would make DuckDB import pandas, which takes a second."""
    return "'" + text.replace("'", "''") + "'"
