"""Writing a report never leaves half a file, nor harms the old one."""

import os
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from dev.made_up_report import made_up_report
from source_google_ads.commands.report import outputs
from source_google_ads.common.problems import ConfigError

SUFFIXES = [".csv", ".xlsx", ".parquet", ".html"]
REPORT = made_up_report(["Brand", "Generic"])
PROGRAM = """
import os, resource, signal, sys
from dataclasses import replace
from pathlib import Path
from dev.made_up_report import made_up_report
from source_google_ads.commands.report import outputs
report = made_up_report(["Brand", "Generic"])
"""


@pytest.fixture
def folders(tmp_path, monkeypatch):
    """The user's folder, and the system's for temporary files."""
    own, temporary = tmp_path / "own", tmp_path / "temporary"
    own.mkdir()
    temporary.mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    return own, temporary


def run(program, *arguments):
    return subprocess.run([sys.executable, "-c", PROGRAM + program, *arguments], capture_output=True, text=True)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("failure", [RuntimeError, KeyboardInterrupt])
def test_a_failure_among_the_rows_leaves_the_old_file(folders, suffix, failure):
    own, temporary = folders
    (own / f"a{suffix}").write_text("old")

    def rows():
        yield next(REPORT.rows())
        raise failure

    with pytest.raises(failure):
        outputs.write(replace(REPORT, rows=rows), own / f"a{suffix}")
    assert contents(own) == {f"a{suffix}": b"old"}
    assert not contents(temporary)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_signal_leaves_the_old_file_and_still_ends_the_process(folders, number):
    own, temporary = folders
    (own / "a.csv").write_text("old")
    program = f"""
def rows():
    yield from list(report.rows()) * 1000
    os.kill(os.getpid(), {number.value})
outputs.write(replace(report, rows=rows), Path(sys.argv[1]))
"""

    assert run(program, own / "a.csv").returncode == -number
    assert contents(own) == {"a.csv": b"old"}
    assert number == signal.SIGKILL or not contents(temporary)


def test_a_disk_without_room_is_named_and_leaves_the_old_files(folders):
    own, temporary = folders
    paths = [own / f"a{suffix}" for suffix in SUFFIXES]
    for path in paths:
        path.write_text("old")
    # Parquet's rows fit, so it is DuckDB that meets the limit. So does the workbook's sheet, but not its archive.
    program = """
for path, size in zip(sys.argv[1:], (100, 3000, 1000, 100)):
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, -1))
    try:
        outputs.write(report, Path(path))
    except Exception as error:
        print(type(error).__name__, error)
"""

    ended = run(program, *paths)

    assert [line.split(":")[0] for line in ended.stdout.splitlines()] == [
        f"SourceError {path} was not written" for path in paths
    ]
    assert not ended.stderr
    assert contents(own) == {path.name: b"old" for path in paths}
    assert not contents(temporary)


def test_a_new_file_gets_ordinary_permissions_and_an_old_one_keeps_its_own_and_its_link(tmp_path):
    (tmp_path / "ordinary").touch()
    (tmp_path / "old.csv").touch(0o600)
    (tmp_path / "link.csv").symlink_to("old.csv")

    outputs.write(REPORT, tmp_path / "new.csv")
    outputs.write(REPORT, tmp_path / "link.csv")

    assert (tmp_path / "new.csv").stat().st_mode == (tmp_path / "ordinary").stat().st_mode
    assert (tmp_path / "old.csv").stat().st_mode & 0o777 == 0o600
    assert (tmp_path / "old.csv").read_bytes() == (tmp_path / "new.csv").read_bytes()
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_a_thread_may_write(tmp_path):
    with ThreadPoolExecutor() as pool:
        pool.submit(outputs.write, REPORT, tmp_path / "a.csv").result()

    assert "Generic" in (tmp_path / "a.csv").read_text()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("a.pdf", r"'a\.pdf' must end in \.csv, \.xlsx, \.parquet or \.html"),
        ("missing/a.csv", "missing does not exist"),
        ("folder.csv", "is a folder"),
        ("pipe.csv", "or a device"),
    ],
)
def test_a_path_that_cannot_be_written_is_refused(tmp_path, name, message):
    (tmp_path / "folder.csv").mkdir()
    os.mkfifo(tmp_path / "pipe.csv")

    with pytest.raises(ConfigError, match=message):
        outputs.check_path(tmp_path / name)


def test_a_library_is_imported_only_for_its_own_output(tmp_path):
    program = """
outputs.check_path(Path(sys.argv[1]).with_suffix(".xlsx"))
outputs.write(report, Path(sys.argv[1]))
from source_google_ads.cli.report_display import print_report
print_report(report)
print({"xlsxwriter", "jinja2", "duckdb", "pandas"} & set(sys.modules))
"""

    assert run(program, tmp_path / "a.csv").stdout.splitlines()[-1] == "set()"
