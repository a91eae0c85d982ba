import os

import pytest

from dev.host.postgres import find_binaries, running_server


@pytest.fixture(scope="session")
def postgres():
    if not (binaries := find_binaries()):
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("PostgreSQL's initdb is neither on the PATH nor in /usr/lib/postgresql")
    with running_server(binaries) as server:
        yield server
