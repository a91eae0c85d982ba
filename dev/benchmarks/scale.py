"""Time and memory as rows and accounts grow tenfold."""

import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path

from dev.benchmarks.keywords import keyword_connection, prepare_replies
from dev.benchmarks.processes import Timing, machine, print_table, timed_read
from dev.harness import FIELDS_FILE, Connection
from dev.harness.agency import small_agency
from dev.sandbox import Sandbox

SLOW_READER_MEGABYTES_A_SECOND = 25


def rows(folder: Path) -> Iterator[tuple[str, ...]]:
    for keywords, days in ((4000, 50), (4000, 500), (40_000, 50)):
        with Sandbox(fields=FIELDS_FILE) as google:
            connection = keyword_connection(google, keywords, days)
            prepare_replies(connection, partial(timed_read, connection, folder))
            slow = timed_read(connection, folder, reader_megabytes_a_second=SLOW_READER_MEGABYTES_A_SECOND)
            fast = timed_read(connection, folder, repeats=3)
            assert fast.count("RECORD") == keywords * days + 1
            yield (f"{keywords:,} keywords, {days} days", *_figures(fast), f"{slow.peak_mb:.0f} MB")


def accounts(folder: Path) -> Iterator[tuple[str, ...]]:
    for count, settings in ((30, {}), (300, {}), (300, {"num_workers": 1})):
        with Sandbox(fields=FIELDS_FILE) as google:
            manager, _ = small_agency(google, active=count)
            connection = Connection(google, manager, include_client_accounts=True, **settings)
            connection.discover()
            google.latency = 0.2
            timing = timed_read(connection, folder)
            name = f"{count} accounts, 200 ms a request" + (", one worker" if settings else "")
            yield (name, *_figures(timing), "")


def _figures(timing: Timing) -> tuple[str, ...]:
    return (
        f"{timing.count('RECORD'):,}",
        f"{timing.seconds:.1f} s",
        f"{timing.working:.1f} s",
        f"{timing.share_of_bytes('STATE'):.1%}",
        f"{timing.peak_mb:.0f} MB",
    )


if __name__ == "__main__":
    print(f"First syncs on {machine()}")
    with tempfile.TemporaryDirectory() as scratch:
        heading = ("Data", "Rows", "Whole process", "Start-up aside", "Checkpoints", "Peak", "Peak, slow reader")
        print_table(heading, chain(rows(Path(scratch)), accounts(Path(scratch))))
