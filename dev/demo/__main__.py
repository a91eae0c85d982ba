"""Run the demo."""

import argparse
import os
import tempfile
from datetime import UTC, datetime
from pathlib import Path

from dev.demo.story import Story
from dev.host.client import ROOT, Host
from dev.sandbox import Sandbox

# A fixed clock gives the same figures at every run.
START = datetime(2026, 9, 24, 14, tzinfo=UTC)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m dev.demo", description=__doc__)
    parser.add_argument("--folder", type=Path, default=ROOT / "build", help="where the warehouse and the chart go")
    folder = parser.parse_args().folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    database, chart = folder / "demo.duckdb", folder / "spend.png"
    for leftover in (database, folder / "demo.duckdb.wal", chart):
        leftover.unlink(missing_ok=True)

    with tempfile.TemporaryDirectory() as scratch, Host(Path(scratch)) as host, Sandbox(now=START) as google:
        story = Story(google, host, database)
        story.load()
        story.correct()
        story.verify()
        story.model()
        story.check()
        story.draw(chart)
    print(f"\nWarehouse: {os.path.relpath(database)}\nChart:     {os.path.relpath(chart)}")


if __name__ == "__main__":
    main()
