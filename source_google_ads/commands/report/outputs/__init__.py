"""Write a report to a file. Each format's module, and so its library, is imported only when it is asked for."""

from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from source_google_ads.commands.report.outputs.whole_file import check_writable, whole_file
from source_google_ads.commands.report.result import Report
from source_google_ads.common.problems import ConfigError, missing_extra, quoted


class _Format(NamedTuple):
    """The module whose `write(report, draft)` makes a kind of file, and the library that it needs."""

    module: str
    library: str


_FORMATS = {
    ".csv": _Format("csv_file", library="csv"),
    ".xlsx": _Format("workbook", library="xlsxwriter"),
    ".parquet": _Format("parquet", library="duckdb"),
    ".html": _Format("page", library="jinja2"),
}


def check_path(path: Path) -> None:
    """Refuse a file that `write` could not make. Call it before any query."""
    if not find_spec(_format_of(path).library):
        raise missing_extra(f"A {path.suffix} file", "sync")
    check_writable(path)


def write(report: Report, path: Path) -> None:
    """Write the file in the format that its extension names. If that fails, an older file there is left as it was."""
    module = import_module(f"{__name__}.{_format_of(path).module}")
    with whole_file(path) as draft:
        module.write(report, draft)


def _format_of(path: Path) -> _Format:
    if path.suffix.lower() not in _FORMATS:
        *others, last = _FORMATS
        raise ConfigError(f"--out: {quoted(path.name)} must end in {', '.join(others)} or {last}.")
    return _FORMATS[path.suffix.lower()]
