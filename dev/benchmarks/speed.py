"""224,000 keyword rows: the peer, the floor and this connector, side by side. `--no-peer` saves most of the time."""

import statistics
import sys
import tempfile
from collections import Counter
from datetime import timedelta
from pathlib import Path

import msgspec

from dev.benchmarks.keywords import FIELDS, keyword_connection, prepare_replies
from dev.benchmarks.peer import read_keywords
from dev.benchmarks.processes import Timing, machine, print_table, timed, timed_read
from dev.harness import FIELDS_FILE
from dev.sandbox import Sandbox

KEYWORDS, DAYS, REPEATS = 4000, 56, 5


def main(folder: Path, google: Sandbox) -> None:
    # The window covers all the days, so that every row is in the ledger and the quiet poll reads them all.
    connection = keyword_connection(google, KEYWORDS, DAYS, conversion_window_days=DAYS - 1, report_interval="0")
    account = google.account(1112223333)
    prepare_replies(connection, lambda: timed_read(connection, folder))
    query = google.requests[-1].query
    ours = timed_read(connection, folder, REPEATS)
    our_totals, checkpoints = _totals(ours, "_"), ours.share_of_bytes("STATE")
    assert ours.count("RECORD") == KEYWORDS * DAYS + 1  # and one row of sync_status
    connection.deliver(ours.messages("STATE"))
    quiet = timed_read(connection, folder, REPEATS)
    assert quiet.count("RECORD") == 1

    floor = _floor_seconds(google, google.rows(account, query), folder)
    bare_import = [sys.executable, "-c", "import airbyte_cdk"]
    importing = statistics.median(timed(google, bare_import, folder / "none").seconds for _ in range(REPEATS))
    rows = [
        ("Whole process", f"{ours.seconds:.2f} s", f"{KEYWORDS * DAYS / ours.seconds:,.0f} rows a second"),
        ("Start-up aside", f"{ours.working:.2f} s", f"{ours.working / floor:.1f} times the floor's {floor:.2f} s"),
        ("Quiet poll", f"{quiet.seconds:.2f} s", f"{quiet.seconds / ours.seconds:.2f} of the first read"),
        ("Start-up", f"{ours.start_up:.2f} s", f"{ours.start_up - importing:+.2f} s on importing the CDK"),
        ("Peak memory", f"{ours.peak_mb:.0f} MB", f"{quiet.peak_mb:.0f} MB in the quiet poll"),
        ("Checkpoints", f"{checkpoints:.1%} of the output", f"state of {connection.state_bytes / 1e6:.2f} MB"),
    ]
    if "--no-peer" not in sys.argv:
        for _ in range(2):  # the first run prepares its replies
            peer = read_keywords(google, account.id, account.today() - timedelta(DAYS - 1), account.today(), folder)
        asked = next(request.query for request in reversed(google.requests) if request.resource == "keyword_view")
        assert {field.strip() for field in asked.partition("SELECT")[2].partition("FROM")[0].split(",")} == set(FIELDS)
        assert _totals(peer, ".") == our_totals, "the peer's totals differ from ours"
        rows.append(
            (
                "The peer, whose totals agree",
                f"{peer.seconds:.0f} s, {peer.peak_mb:.0f} MB",
                f"{peer.seconds / ours.seconds:.0f} times our whole process",
            )
        )
    print(f"{KEYWORDS * DAYS:,} rows of {len(FIELDS)} fields on {machine()}")
    print_table(("Measure", "Result", "Compared"), rows)


def _totals(timing: Timing, separator: str) -> Counter[tuple[str, str]]:
    totals: Counter[tuple[str, str]] = Counter()
    for record in (message["record"] for message in timing.messages("RECORD")):
        if record["stream"] != "sync_status":
            day = record["data"][f"segments{separator}date"]
            totals[day, "rows"] += 1
            for metric in ("cost_micros", "clicks", "impressions"):
                totals[day, metric] += int(record["data"][f"metrics{separator}{metric}"])
    return totals


def _floor_seconds(google: Sandbox, rows: list[object], folder: Path) -> float:
    assert len(rows) == KEYWORDS * DAYS
    pages = []
    for start in range(0, len(rows), google.page_size):
        pages.append(folder / f"page-{start}.json")
        pages[-1].write_bytes(msgspec.json.encode({"results": rows[start : start + google.page_size]}))
    seconds = []
    for _ in range(REPEATS):
        timed(
            google, [sys.executable, Path(__file__).with_name("floor.py"), folder / "seconds", *pages], folder / "floor"
        )
        seconds.append(float((folder / "seconds").read_text()))
    return statistics.median(seconds)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, Sandbox(fields=FIELDS_FILE) as sandbox:
        main(Path(scratch), sandbox)
