"""A CSV file for a spreadsheet."""

import csv
import re
from decimal import Decimal
from pathlib import Path

from source_google_ads.commands.report.result import Report, Value

_FORMULA_SIGN = "[=+\\-@\uff1d\uff0b\uff0d\uff20]"  # East Asian versions of Excel take the wide forms too
# The second case is for regions where Excel starts a new cell at a semicolon, even within quotes.
_FORMULA_START = re.compile(rf'^(?=[\t\r\n]|[\s\0]*{_FORMULA_SIGN})|(?<=;)(?="*{_FORMULA_SIGN})')


def write(report: Report, draft: Path) -> None:
    # Excel reads UTF-8 only after a byte order mark.
    with draft.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(column.name for column in report.columns)
        writer.writerows(map(_cell, row) for row in report.rows())


def _cell(value: Value) -> Value:
    """Put an apostrophe before text that a spreadsheet would take for a formula. Numbers keep their sign.

    >>> _cell("=1+1"), _cell("-5"), _cell(-5), _cell("a-b")
    ("'=1+1", "'-5", -5, 'a-b')
    """
    if isinstance(value, str):
        return _FORMULA_START.sub("'", value)
    if isinstance(value, Decimal):
        return f"{value:f}"
    return value
