"""A PostgreSQL server of the tests' own."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path


def find_binaries():
    on_path = shutil.which("initdb")
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), *([Path(on_path)] if on_path else [])]
    return found[-1].resolve().parent if found else None


@contextmanager
def running_server(binaries):
    """Serve on loopback, and yield a dbt target."""
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
    password = secrets.token_hex()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # Not under pytest's folder, which only its owner may enter.
    with tempfile.TemporaryDirectory() as folder:

        def run(program, *arguments):
            command = [binaries / program, "--pgdata=data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text(password)
        if user:
            for path in (folder, Path(folder, "password")):
                shutil.chown(path, user)
        login = ["--username=airbyte", "--pwfile=password", "--auth=scram-sha-256"]
        run("initdb", *login, "--encoding=UTF8", "--locale=C", "--no-sync")
        options = f"-h 127.0.0.1 -p {port} -c unix_socket_directories= -c fsync=off -c jit=off"
        run("pg_ctl", "start", "--log=log", f"--options={options}")
        try:
            address = {"host": "127.0.0.1", "port": port, "dbname": "postgres"}
            yield {"type": "postgres", **address, "user": "airbyte", "password": password}
        finally:
            run("pg_ctl", "stop", "--mode=immediate")
