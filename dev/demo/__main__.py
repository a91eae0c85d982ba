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
START = datetime(2026, 9, 21, 14, tzinfo=UTC)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m dev.demo", description=__doc__)
    parser.add_argument("--folder", type=Path, default=ROOT / "build", help="where the warehouse and the chart go")
    run(parser.parse_args().folder.resolve())


def run(folder: Path) -> Sandbox:
    """Tell the story, and give the sandbox as it ended."""
    folder.mkdir(parents=True, exist_ok=True)
    database, chart = folder / "demo.duckdb", folder / "spend.png"
    for leftover in (database, folder / "demo.duckdb.wal", chart):
        leftover.unlink(missing_ok=True)

    with tempfile.TemporaryDirectory() as scratch, Host(Path(scratch)) as host, Sandbox(now=START) as google:
        story = Story(google, host, database)
        story.load()
        story.correct()
        story.verify()
        story.raise_budget()
        story.model()
        story.check()
        story.draw(chart)
    print(f"\nWarehouse: {os.path.relpath(database)}\nChart:     {os.path.relpath(chart)}")
    return google


if __name__ == "__main__":
    main()
