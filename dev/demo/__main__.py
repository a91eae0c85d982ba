"""Run the demo."""

import argparse
import os
import tempfile
from datetime import UTC, datetime
from pathlib import Path

from dev.demo import modelling
from dev.demo.story import Story
from dev.host.client import ROOT
from dev.sandbox import Sandbox

# A fixed clock gives the same figures at every run.
START = datetime(2026, 9, 21, 14, tzinfo=UTC)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m dev.demo", description=__doc__)
    parser.add_argument("--folder", type=Path, default=ROOT / "build", help="where the warehouse and the page go")
    parser.add_argument("--dbt", action="store_true", help="build the dbt models too, which needs `make host`")
    arguments = parser.parse_args()
    run(arguments.folder.resolve(), with_dbt=arguments.dbt)


def run(folder: Path, with_dbt: bool = True) -> Sandbox:
    """Tell the story, and give the sandbox as it ended."""
    folder.mkdir(parents=True, exist_ok=True)
    database = folder / "demo.duckdb"
    page = folder / "report.html"
    for leftover in (database, folder / "demo.duckdb.wal", page):
        leftover.unlink(missing_ok=True)

    with tempfile.TemporaryDirectory() as scratch, Sandbox(now=START) as google:
        story = Story(google, database, Path(scratch))
        story.load()
        story.correct()
        story.verify()
        story.raise_budget()
        if with_dbt:
            modelling.build_models(story, Path(scratch))
            story.check(modelling.DAILY_SPEND)
        else:
            story.check()
        story.report(page)
    print(f"\nWarehouse: {os.path.relpath(database)}\nPage:      {os.path.relpath(page)}")
    return google


if __name__ == "__main__":
    main()
