"""Write a release's warehouses, given a checkout of it that has its own .venv. 0.2.0 is 612c254, and 0.3.0 is 2f1813d.

python -m integration_tests.commands.released.record CHECKOUT RELEASE
"""

import lzma
import os
import re
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from dev.fixtures import NOW
from dev.harness import FIELDS_FILE
from dev.host.postgres import find_binaries, running_server
from dev.host.values import duckdb_target
from dev.sandbox import Sandbox
from integration_tests.commands.released.scenario import play, streams_of
from integration_tests.commands.user import User

HERE = Path(__file__).parent


def old_sync(checkout, user):
    env = {**os.environ, **user.google.env, "CONNECTOR_NOW": user.google.clock.now().isoformat(), "DO_NOT_TRACK": "1"}
    command = [checkout / ".venv/bin/python", "-m", "dev.host.connector", "sync", *user._options()]
    subprocess.run(command, cwd=checkout, env=env | {"RUNTIME__DLTHUB_TELEMETRY": "false"}, check=True)


def fill(checkout, release, target, folder):
    with Sandbox(fields=FIELDS_FILE, now=NOW) as google:
        user = User(google, target, folder)
        play(google, user, partial(old_sync, checkout, user), streams_of(release))
        print(f"{google.operations} operations")
        return user.to


def main(checkout, release):
    with tempfile.TemporaryDirectory() as name, running_server(binaries := find_binaries()) as server:
        folder = Path(name)
        file = Path(fill(checkout, release, duckdb_target(folder / "ads.duckdb", "google_ads"), folder))
        (HERE / f"{release}.duckdb.xz").write_bytes(lzma.compress(file.read_bytes()))
        url = fill(checkout, release, server | {"schema": "released"}, folder)
        options = ["--schema=released", "--no-owner", "--inserts"]
        dump = subprocess.check_output([binaries / "pg_dump", *options, url], text=True)
        sql = re.sub(r"^(--|\\|SET |SELECT pg_catalog|$).*\n", "", dump, flags=re.MULTILINE)
        (HERE / f"{release}.sql.xz").write_bytes(lzma.compress(sql.encode()))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
