"""BigQuery's emulator and Google's SQL analyser, which `make stand-ins` installs in .venv-bigquery."""

import atexit
import json
import socket
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

from google.auth.credentials import AnonymousCredentials
from google.cloud import bigquery

from dev.host.guard import STRAYS_FILE
from dev.stand_ins.bigquery_proxy import running_proxy

PROJECT = "made-up-project"
_ROOT = Path(__file__).parents[2]
_HOME = _ROOT / ".venv-bigquery"
PYTHON_3_13 = _HOME / "bin" / "python"
_ENVIRONMENT = {"HOME": str(_HOME), "DO_NOT_TRACK": "1", "OTEL_SDK_DISABLED": "true"}


class Emulator:
    """A running emulator with one project, in which each test takes a dataset of its own."""

    project = PROJECT
    address = f"bigquery://{PROJECT}"

    def __init__(self, url):
        self.url = url
        self.client = bigquery.Client(PROJECT, AnonymousCredentials(), client_options={"api_endpoint": url})

    def sql(self, dataset, sql):
        """Run a test's own SQL, whose tables need no dataset before their names, and give its rows as tuples."""
        settings = bigquery.QueryJobConfig(default_dataset=f"{PROJECT}.{dataset}")
        job = self.client.query(sql, settings, retry=None, job_retry=None)
        return [tuple(row) for row in job.result(retry=None, job_retry=None)]

    def tables(self, dataset):
        return sorted(table.table_id for table in self.client.list_tables(dataset))

    def table(self, dataset, name):
        return self.client.get_table(f"{dataset}.{name}")

    def wait_for_jobs(self):
        """Let the jobs end that no client waits for."""
        while any(list(self.client.list_jobs(state_filter=state)) for state in ("pending", "running")):
            time.sleep(0.05)

    def proxy(self):
        """Start a `Proxy` to the emulator, as a context manager."""
        return running_proxy(self.url)


def is_installed():
    return (_HOME / "ready").exists()


@contextmanager
def running_emulator():
    """Serve on loopback, and yield an `Emulator`."""
    with tempfile.TemporaryDirectory() as folder:
        strays, log = Path(folder, "strays"), Path(folder, "log")
        # The server inherits a socket that already listens, so no other process can take its port.
        with socket.create_server(("127.0.0.1", 0)) as listener, log.open("w") as output:
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            server = subprocess.Popen(
                [_HOME / "bin/python", "-m", "dev.stand_ins.bigquery_server", str(listener.fileno())],
                cwd=_ROOT,
                env=_ENVIRONMENT | {"DATA_DIR": folder, "DEFAULT_PROJECT_ID": PROJECT, STRAYS_FILE: str(strays)},
                pass_fds=[listener.fileno()],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        emulator = Emulator(url)
        with server, closing(emulator.client):
            try:
                try:
                    list(emulator.client.list_datasets(retry=None, timeout=120))
                except OSError:
                    raise RuntimeError(f"BigQuery's emulator did not start:\n{log.read_text()}") from None
                yield emulator
            finally:
                server.kill()
        assert not strays.exists(), f"BigQuery's emulator reached for {strays.read_text()}"


def rejected(jobs):
    """Give the SQL and the error of each job that Google's analyser rejects.

    A job has `sql`, a statement or a script, and `tables`: the fields of each `project.dataset.table`, as in the API.
    """
    queries = [{"sql": job.sql, "tables": job.tables} for job in jobs if job.sql]
    analyser = _analyser()
    print(json.dumps(queries), file=analyser.stdin, flush=True)
    errors = json.loads(analyser.stdout.readline())
    return [(query["sql"], error) for query, error in zip(queries, errors, strict=True) if error]


@cache
def _analyser():
    """One process serves every test, since it is slow to start and remembers what it has accepted."""
    analyser = subprocess.Popen(
        [_HOME / "bin/python", "-m", "dev.stand_ins.bigquery_analyser"],
        cwd=_ROOT,
        env=_ENVIRONMENT,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    atexit.register(analyser.wait)
    atexit.register(analyser.kill)
    return analyser
