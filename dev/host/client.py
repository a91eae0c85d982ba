"""Call the worker in .venv-host."""

import json
import os
import pickle
import socket
import subprocess
import sys
import tempfile
import zlib
from collections import Counter
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from dev.host.forks import ADDRESS
from dev.host.guard import STRAYS_FILE
from dev.host.values import DbtRun, Sync, Target
from dev.sandbox import Sandbox

ROOT = Path(__file__).resolve().parents[2]
PACKAGE = ROOT / "dbt"
# dbt's Snowflake adapter cannot share PyAirbyte's environment. A worker here runs only dbt and SQL.
DBT_SNOWFLAKE_PYTHON = ROOT / ".venv-dbt-snowflake/bin/python"


class HostError(Exception):
    """What the worker raised."""


class Host:
    """A worker process in the host's environment, which runs PyAirbyte and dbt on request."""

    def __init__(self, folder: Path, python: Path = ROOT / ".venv-host/bin/python") -> None:
        """Start the worker, which keeps its log and every scratch file in `folder`."""
        self._folder = folder
        self._log = folder / "host.log"
        self._strays = folder / "strays.txt"
        self._output = folder / "connector.jsonl"
        self._strays.write_text("")
        self._cleanup = ExitStack()
        self._has_open_files = False
        environment = {
            "PYTHONPATH": str(ROOT),
            "DO_NOT_TRACK": "1",
            "AIRBYTE_OFFLINE_MODE": "1",
            "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
            "SNOWFLAKE_DISABLE_PLATFORM_DETECTION": "true",
            "SNOWFLAKE_DISABLE_MINICORE": "true",
            "SNOWFLAKE_HOME": str(folder),
            "NO_LIVE_PROGRESS": "1",
            "AIRBYTE_LOGGING_ROOT": str(folder / "logs"),
            "CONNECTOR_PYTHON": sys.executable,
            "CONNECTOR_OUTPUT": str(self._output),
            STRAYS_FILE: str(self._strays),
        }
        with self._log.open("w") as log:
            self._worker = subprocess.Popen(
                [python, "-m", "dev.host.worker"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                cwd=folder,
                env=os.environ | environment,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._worker.communicate()
        self._cleanup.close()

    @cached_property
    def _forks(self) -> str:
        """Start the process that runs PyAirbyte's commands, and give its address."""
        # Not in our folder, whose path may be too long for a socket.
        address = f"{self._cleanup.enter_context(tempfile.TemporaryDirectory())}/forks"
        with socket.socket(socket.AF_UNIX, socket.SOCK_STREAM) as listener:
            listener.bind(address)
            listener.listen()
            command = [sys.executable, "-m", "dev.host.forks", str(listener.fileno())]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            self._cleanup.enter_context(subprocess.Popen(command, cwd=ROOT, pass_fds=[listener.fileno()], **pipes))
        return address

    def sync(self, google: Sandbox, config: dict[str, Any], target: Target) -> Sync:
        """Sync through PyAirbyte, at the sandbox's time."""
        self.release()
        spent = google.operations
        environment = {**google.env, "CONNECTOR_NOW": google.clock.now().isoformat(), ADDRESS: self._forks}
        error = self.call("dev.host.sync:sync", config, target, environment)
        messages = map(json.loads, self._output.read_bytes().splitlines())
        sent = Counter(message["record"]["stream"] for message in messages if message["type"] == "RECORD")
        return Sync(sent, google.operations - spent, error)

    def query(self, target: Target, sql: str, keep_open: bool = False) -> list[tuple[Any, ...]]:
        self._has_open_files |= keep_open
        return self.call("dev.host.query:query", target, sql, keep_open)

    def release(self) -> None:
        """Close the DuckDB files that queries kept open."""
        if self._has_open_files:
            self._has_open_files = False
            self.call("dev.host.query:release")

    def dbt(self, target: Target, *arguments: str, project: Path = PACKAGE, **settings: Any) -> DbtRun:
        self.release()
        # dbt parses everything again if these differ from the last command's in the same folder.
        variant = zlib.crc32(json.dumps([target, settings], sort_keys=True).encode())
        folder = self._folder / "dbt" / f"{project.name}-{variant}"
        return self.call("dev.host.transform:dbt", target, project, list(arguments), settings, folder)

    def call(self, function: str, *arguments: Any) -> Any:
        """Run `module:function` in the worker."""
        pickle.dump((function, arguments), self._worker.stdin)
        self._worker.stdin.flush()
        if not self._worker.stdout.peek(1):
            raise HostError(f"The worker died:\n{self._log.read_text()[-4000:]}")
        result, error = pickle.load(self._worker.stdout)
        if strays := self._strays.read_text().split():
            self._strays.write_text("")
            raise HostError(f"{function} reached for {', '.join(strays)}.")
        if error:
            raise HostError(error)
        return result
