"""A PostgreSQL server of the tests' own, and a PgBouncer before it."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

POOL_SIZE = 6


def find_binaries():
    on_path = shutil.which("initdb")
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), *([Path(on_path)] if on_path else [])]
    return found[-1].resolve().parent if found else None


def find_pgbouncer():
    return shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def _server_user():
    """Neither program runs as root."""
    return "nobody" if os.geteuid() == 0 else None


@contextmanager
def running_pooler(target, **settings):
    """Serve a target's databases through PgBouncer, which gives each transaction another connection if it can."""
    port = _free_port()
    with tempfile.TemporaryDirectory() as folder:
        settings = {
            "listen_addr": "127.0.0.1",
            "listen_port": port,
            "unix_socket_dir": "",
            "auth_type": "plain",
            "auth_file": "users",
            "pool_mode": "transaction",
            "server_round_robin": 1,
            "default_pool_size": POOL_SIZE,
        } | settings
        lines = ["[databases]", "* = host={host} port={port}".format(**target), "[pgbouncer]"]
        lines += [f"{name} = {value}" for name, value in settings.items()]
        Path(folder, "pgbouncer.ini").write_text("\n".join(lines))
        Path(folder, "users").write_text('"{user}" "{password}"\n'.format(**target))
        if user := _server_user():
            shutil.chown(folder, user)
        command = [find_pgbouncer(), "--quiet", "pgbouncer.ini"]
        with subprocess.Popen(command, cwd=folder, user=user) as process:
            try:
                while not _is_listening(port):
                    assert process.poll() is None, "PgBouncer did not start"
                    time.sleep(0.01)
                yield target | {"port": port, "server_port": target["port"]}
            finally:
                process.kill()


def _is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running_server(binaries):
    """Serve on loopback, and yield a dbt target."""
    user = _server_user()
    password = secrets.token_hex()
    port = _free_port()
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
