"""A stand-in for Snowflake: fakesnow's server, which runs in an environment of its own."""

import os
import socket
import subprocess
import tempfile
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode

from dev.host.guard import STRAYS_FILE
from dev.stand_ins.snowflake_proxy import running_proxy

_ROOT = Path(__file__).parents[2]
PYTHON = _ROOT / ".venv-snowflake/bin/python"
# The connector's native core would ask each cloud's metadata address, and no guard in Python sees its sockets.
_NO_PROBES = {"SNOWFLAKE_DISABLE_PLATFORM_DETECTION": "true"}
os.environ.update(_NO_PROBES)
_LOGIN = {"host": "127.0.0.1", "protocol": "http", "login_timeout": 30}
# The stand-in answers what it cannot do with HTTP 500, which the connector retries until this time is up.
_TIMEOUT_SECONDS = 30


class Snowflake:
    """A running stand-in, with one database, that accepts any login."""

    def __init__(self, port):
        self.port = port
        self.url = self.url_with(token="made-up-token")

    def url_with(self, login="loader", **options):
        """Give a `--to` URL with no credential but those given."""
        options = {**_LOGIN, "network_timeout": _TIMEOUT_SECONDS, "port": self.port, **options}
        return f"snowflake://{login}@made-up/ads?{urlencode(options)}"

    def sql(self, schema, statement):
        """Run one statement in a schema, which is created if it is missing, and give its rows as tuples."""
        from snowflake.connector import connect  # only here, since it is slow to import

        with connect(
            **_LOGIN,
            port=self.port,
            account="made-up",
            user="analyst",
            password="made-up",
            database="ads",
            schema=schema,
            autocommit=True,
            session_parameters={"CLIENT_TELEMETRY_ENABLED": False},
            query_timeout=_TIMEOUT_SECONDS,
            enable_server_session_keep_alive_auto_detection=False,
        ) as connection:
            return connection.cursor().execute(statement).fetchall()

    def proxy(self, tls=None):
        """Start a `Proxy` to the stand-in, as a context manager."""
        return running_proxy(self.port, tls)


def is_installed():
    return PYTHON.exists()


@contextmanager
def running_server():
    """Serve on loopback, and yield a `Snowflake`."""
    with tempfile.TemporaryDirectory() as folder:
        strays = Path(folder, "strays")
        log = Path(folder, "log")
        # The server inherits a socket that already listens, so no other process can take its port.
        with socket.create_server(("127.0.0.1", 0)) as listener, log.open("w") as output:
            port = listener.getsockname()[1]
            server = subprocess.Popen(
                [PYTHON, "-m", "dev.stand_ins.snowflake_server", str(listener.fileno())],
                cwd=folder,
                env={"HOME": folder, "TMPDIR": folder, "PYTHONPATH": _ROOT, STRAYS_FILE: strays, **_NO_PROBES},
                pass_fds=[listener.fileno()],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        with server:
            try:
                _wait_until_up(port, log)
                yield Snowflake(port)
            finally:
                server.kill()
        assert not strays.exists(), f"fakesnow reached for {strays.read_text()}"


def _wait_until_up(port, log):
    try:
        with closing(HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
            connection.request("GET", "/")
            connection.getresponse()
    except OSError:
        raise RuntimeError(f"fakesnow did not start:\n{log.read_text()}") from None
