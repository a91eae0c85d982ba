"""One large account when each page takes Google 2 s: one worker, and the default number."""

import tempfile
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from dev.benchmarks.keywords import keyword_connection
from dev.benchmarks.processes import machine, print_table, timed_read
from dev.harness import FIELDS_FILE
from dev.sandbox import Sandbox

KEYWORDS, DAYS, SECONDS_A_PAGE = 4000, 56, 2.0


def rows(folder: Path, google: Sandbox) -> Iterator[tuple[str, ...]]:
    connection = keyword_connection(google, KEYWORDS, DAYS)
    google.latency = SECONDS_A_PAGE
    # A first sync reads the window, and then the days before it.
    for (name, window), workers in product((("One read", DAYS - 1), ("A poll and a backfill", 30)), (1, 16)):
        connection.config |= {"num_workers": workers, "conversion_window_days": window}
        timed_read(connection, folder)  # the sandbox prepares its replies
        before = len(google.requests)
        timing = timed_read(connection, folder)
        assert timing.count("RECORD") == KEYWORDS * DAYS + 1
        operations = sum(request.operation for request in google.requests[before:])
        yield name, str(workers), f"{timing.seconds:.1f} s", str(operations), f"{timing.peak_mb:.0f} MB"


if __name__ == "__main__":
    print(f"{KEYWORDS * DAYS:,} rows at {SECONDS_A_PAGE:.0f} s a request on {machine()}")
    with tempfile.TemporaryDirectory() as scratch, Sandbox(fields=FIELDS_FILE) as sandbox:
        print_table(("Days", "Workers", "Whole process", "Operations", "Peak memory"), rows(Path(scratch), sandbox))
