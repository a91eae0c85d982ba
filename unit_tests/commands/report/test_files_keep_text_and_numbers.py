"""In every file a stranger's text stays text, and a number stays the number that it is."""

import csv
import json
import tracemalloc
import zipfile
from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal

import duckdb
import openpyxl
import pytest

from dev.made_up_report import FIRST_ID, KEYS, made_up_report
from source_google_ads.commands.report import outputs
from source_google_ads.commands.report.metrics import FIGURES
from source_google_ads.commands.report.outputs import workbook
from source_google_ads.commands.report.result import Column, Kind, Note
from source_google_ads.common.problems import ConfigError

FORMULAS = ["=1+1", "+boots", "-5", "@SUM(A1)", "\t=1", "\r=1", " =1", "\uff1d1", '=HYPERLINK("a","b")']
HARMLESS = ['Été, "à" 靴 🥾', "two\nlines", "{=1}", "https://shop.example", "<r><t>&</t></r>", "007", "a=b", "it's"]
FIGURES_OF_ROW = (10, 0, Decimal("123456789012.000001"), -0.5, Decimal("-12.500000"), 0.1 + 0.2, None, 1e-7, -2.5)
NOTES = [Note("=Boots' days are missing.", "Run sync.", is_warning=True), Note("Conversions may grow.")]


def report_of(names):
    rows = [(date(2026, 11, 1), FIRST_ID, name, "EUR", *FIGURES_OF_ROW) for name in names]
    return made_up_report(
        [],
        columns=[Column("day", "Day", Kind.DATE), *KEYS, *FIGURES],
        rows=lambda: iter(rows),
        count_rows=lambda: len(rows),
        notes=NOTES,
    )


def written(report, path):
    outputs.check_path(path)
    outputs.write(report, path)
    return path


def test_csv_has_no_formula_and_keeps_accents_and_negative_numbers(tmp_path):
    path = written(report_of([*FORMULAS, *HARMLESS, "a;=1", None]), tmp_path / "report.CSV")

    assert path.read_bytes().startswith(b"\xef\xbb\xbfday,campaign_id,")
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["campaign_name"] for row in rows] == [*(f"'{name}" for name in FORMULAS), *HARMLESS, "a;'=1", ""]
    assert list(rows[0].values())[:2] == ["2026-11-01", str(FIRST_ID)]
    assert list(rows[0].values())[6:11] == ["123456789012.000001", "-0.5", "-12.500000", "0.30000000000000004", ""]


def test_parquet_is_exact(tmp_path):
    report = report_of([*FORMULAS, *HARMLESS, "nul\0", "", None])
    path = written(report, tmp_path / "report.parquet")

    with duckdb.connect() as connection:
        stored = connection.sql(f"from '{path}'")
        assert stored.fetchall() == list(report.rows())
        assert stored.columns == [column.name for column in report.columns]
        assert [str(kind) for kind in stored.types[:2] + stored.types[5:8]] == [
            *("DATE", "BIGINT", "BIGINT", "DECIMAL(24,6)", "DOUBLE")
        ]
        ((notes,),) = connection.sql(f"select value from parquet_kv_metadata('{path}')").fetchall()
    assert json.loads(notes) == [str(note) for note in NOTES]


def test_a_workbook_has_real_numbers_and_dates_and_no_formula_or_link(tmp_path):
    names = [name for name in FORMULAS + HARMLESS if "\r" not in name]  # openpyxl does not decode Excel's _x000D_
    path = written(report_of(names), tmp_path / "report.xlsx")

    book = openpyxl.load_workbook(path)
    sheet = book["Report"]
    assert [cell.value for cell in sheet["C"]] == ["campaign_name", *names]
    assert [(cell.value, cell.number_format) for cell in (sheet[place] for place in ("A2", "B2", "I2", "K2"))] == [
        (datetime.fromisoformat("2026-11-01"), "yyyy-mm-dd"),
        (str(FIRST_ID), "@"),
        (-12.5, "#,##0.00"),
        (None, "General"),
    ]
    assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("A2", f"A1:M{len(names) + 1}")
    notes = list(book["Notes"].values)
    assert notes[0] == ("Incomplete", "=Boots' days are missing.")
    assert ("Note", "Conversions may grow.") in notes
    with zipfile.ZipFile(path) as archive:
        sheets = b"".join(archive.read(f"xl/worksheets/sheet{number}.xml") for number in (1, 2))
    assert b"<f>" not in sheets and b"<f " not in sheets and b"hyperlink" not in sheets


def test_more_rows_than_a_sheet_holds_are_refused_before_one_is_read(tmp_path):
    report = replace(report_of([]), count_rows=lambda: 1_048_576, rows=None)

    with pytest.raises(ConfigError, match=r"1,048,576 rows.*\.csv or \.parquet"):
        written(report, tmp_path / "report.xlsx")
    assert not list(tmp_path.iterdir())


def test_rows_that_came_after_the_count_are_not_dropped_in_silence(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "MOST_ROWS", 2)

    with pytest.raises(ConfigError, match="outgrown"):
        written(replace(report_of("abc"), count_rows=lambda: 2), tmp_path / "report.xlsx")


def test_a_report_without_rows_keeps_its_columns(tmp_path):
    report = report_of([])
    names = [column.name for column in report.columns]

    assert written(report, tmp_path / "a.csv").read_text("utf-8-sig") == ",".join(names) + "\n"
    assert list(openpyxl.load_workbook(written(report, tmp_path / "a.xlsx")).active.values) == [tuple(names)]
    with duckdb.connect() as connection:
        assert connection.sql(f"from '{written(report, tmp_path / 'a.parquet')}'").columns == names


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.parquet"])
def test_rows_are_not_held_in_memory(tmp_path, name):
    written(report_of([]), tmp_path / name)  # for its imports

    def rows():
        for number in range(500):
            yield (None, number, f"{number:10000}", "EUR", *[None] * len(FIGURES))

    tracemalloc.start()
    try:
        written(replace(report_of([]), rows=rows), tmp_path / name)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 2_000_000  # the names alone are 5 MB
