"""An Excel workbook: a sheet of rows with real numbers and dates, and a sheet of notes."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError
from xlsxwriter.format import Format
from xlsxwriter.worksheet import Worksheet

from source_google_ads.commands.report.outputs.wording import by_text, days_text
from source_google_ads.commands.report.result import Column, Kind, Report
from source_google_ads.common.problems import ConfigError

MOST_ROWS = 1_048_575  # a sheet's, less the header

# An id is text, since Excel keeps 15 digits of a number and shows 12 as 1.2E+11.
_AS_TEXT = (Kind.ID, Kind.TEXT)
_NUMBER_FORMATS = {
    Kind.ID: "@",
    Kind.TEXT: "@",
    Kind.DATE: "yyyy-mm-dd",
    Kind.COUNT: "#,##0",
    Kind.NUMBER: "#,##0.00",
    Kind.MONEY: "#,##0.00",
    Kind.PRICE: "#,##0.00",
    Kind.FRACTION: "0.00%",
    Kind.RATIO: "#,##0.00",
}
# In characters. Excel shows ##### for a number that does not fit.
_WIDTHS = {Kind.ID: 17, Kind.TEXT: 36, Kind.MONEY: 18}
_USUAL_WIDTH = 13
_SHORT_TEXTS = ("currency", "device", "match_type")
_FILTER_BUTTON_WIDTH = 4
_WARNING_COLOR = "#B42318"


def write(report: Report, draft: Path) -> None:
    if (count := report.count_rows()) > MOST_ROWS:
        raise ConfigError(
            f"--out: the report has {count:,} rows, and a sheet of a workbook holds {MOST_ROWS:,}. Write a .csv or "
            ".parquet file, or ask for fewer rows with a shorter --period, with --account, or with less in --by."
        )
    workbook = Workbook(draft, {"constant_memory": True, "tmpdir": draft.parent, "use_zip64": True})
    workbook.set_properties({"title": f"Google Ads by {by_text(report.by)}, {days_text(report.period)}"})
    try:
        _add_rows(workbook, report)
        _add_notes(workbook, report)
        workbook.close()
    except FileCreateError as error:
        raise error.args[0] from None  # the OSError


def _add_rows(workbook: Workbook, report: Report) -> None:
    sheet = workbook.add_worksheet("Report")
    _add_header(workbook, sheet, report)
    writers = [_cell_writer(sheet, column) for column in report.columns]
    formats = [workbook.add_format({"num_format": _NUMBER_FORMATS[column.kind]}) for column in report.columns]
    row_number = 0
    for row_number, row in enumerate(report.rows(), start=1):
        if row_number > MOST_ROWS:  # XlsxWriter would drop the rest in silence
            raise ConfigError("--out: the report has outgrown a workbook. Write a .csv or .parquet file.")
        for position, value in enumerate(row):
            if value is not None:
                writers[position](row_number, position, value, formats[position])
    sheet.autofilter(0, 0, row_number, len(report.columns) - 1)
    sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})


def _add_header(workbook: Workbook, sheet: Worksheet, report: Report) -> None:
    background = _WARNING_COLOR if report.is_partial else "#1F3A5F"
    look = {"bold": True, "font_color": "white", "bg_color": background}
    over_text = workbook.add_format(look)
    over_numbers = workbook.add_format(look | {"align": "right", "indent": 2})  # clear of the filter's button
    for position, column in enumerate(report.columns):
        sheet.set_column(position, position, _width(column))
        sheet.write_string(0, position, column.name, over_text if column.kind in _AS_TEXT else over_numbers)
    sheet.freeze_panes(1, 0)
    sheet.repeat_rows(0)
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)


def _width(column: Column) -> int:
    width = _USUAL_WIDTH if column.name in _SHORT_TEXTS else _WIDTHS.get(column.kind, _USUAL_WIDTH)
    return max(width, len(column.name) + _FILTER_BUTTON_WIDTH)


def _cell_writer(sheet: Worksheet, column: Column) -> Callable[[int, int, Any, Format], object]:
    """Choose by the column, never by the value: XlsxWriter's own `write` makes formulas and links of some text."""
    if column.kind in _AS_TEXT:
        return partial(_write_text, sheet)
    writer: Callable[..., object] = sheet.write_datetime if column.kind is Kind.DATE else sheet.write_number
    return writer


def _write_text(sheet: Worksheet, row: int, column: int, value: object, style: Format) -> None:
    text = str(value)
    if text.startswith("<r>") and text.endswith("</r>"):
        # Some versions of XlsxWriter take such a string for their own XML. In parts, it is escaped.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], style)
    else:
        sheet.write_string(row, column, text, style)


def _add_notes(workbook: Workbook, report: Report) -> None:
    sheet = workbook.add_worksheet("Notes")
    sheet.set_column(0, 0, 24)
    sheet.set_column(1, 1, 100)
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)
    heading = workbook.add_format({"bold": True, "valign": "top"})
    body = workbook.add_format({"text_wrap": True, "valign": "top"})
    warning = workbook.add_format({"text_wrap": True, "valign": "top", "bold": True, "font_color": _WARNING_COLOR})
    if report.is_partial:
        sheet.set_tab_color(_WARNING_COLOR)

    lines = [("Incomplete", note.text, warning) for note in report.notes if note.is_warning]
    lines += [(label, text, body) for label, text in _facts(report)]
    for row_number, (label, text, style) in enumerate(lines):
        _write_text(sheet, row_number, 0, label, heading)
        _write_text(sheet, row_number, 1, text, style)


def _facts(report: Report) -> list[tuple[str, str]]:
    """Say what the rows are of. A workbook gets sent on, so the notes come without their advice."""
    facts = [("Period", days_text(report.period))]
    if report.compare:
        facts.append(("Columns with _before", days_text(report.period_before)))
    facts.append(("Figures as they stood on", report.stood_on.isoformat()))
    if report.repeat_options:
        facts.append(("Options that repeat them", report.repeat_options))
    facts += [("Note", note.text) for note in report.notes if not note.is_warning]
    facts.append(("Sums", "Add money only within one currency. Do not add or average ctr, cpc, cpa or roas."))
    for account in report.accounts:
        facts.append(("Account", f"{account.name} ({account.id}), {account.currency}, {account.time_zone}"))
    return facts
