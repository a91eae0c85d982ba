"""Time a connector as a process of its own, and look at what it printed."""

import compileall
import json
import os
import platform
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from dev.harness import Connection
from dev.sandbox import Sandbox

OURS = Path(sys.executable).with_name("source-google-ads")
# pip compiles what it installs, but not a checkout that it only links to.
compileall.compile_dir(Path(__file__).parents[2] / "source_google_ads", quiet=1)


@dataclass(frozen=True)
class Timing:
    """What one run of a command took, and where its output is."""

    seconds: float
    start_up: float
    peak_mb: float
    output: Path

    @property
    def working(self) -> float:
        return self.seconds - self.start_up

    def messages(self, kind: str) -> Iterator[dict[str, Any]]:
        with self.output.open("rb") as lines:
            yield from (msgspec.json.decode(line) for line in lines if _is(line, kind))

    def share_of_bytes(self, kind: str) -> float:
        with self.output.open("rb") as lines:
            return sum(len(line) for line in lines if _is(line, kind)) / self.output.stat().st_size

    def count(self, kind: str) -> int:
        with self.output.open("rb") as lines:
            return sum(_is(line, kind) for line in lines)


def machine() -> str:
    return f"{os.cpu_count()} {platform.machine()} cores, Python {platform.python_version()}"


def timed(google: Sandbox, command: Sequence[object], output: Path, reader_megabytes_a_second: float = 0) -> Timing:
    """Run a command; its start-up ends at its first request."""
    asked_before = len(google.requests)
    stopwatch = [sys.executable, Path(__file__).with_name("stopwatch.py"), output, reader_megabytes_a_second]
    done = subprocess.run(
        list(map(str, [*stopwatch, *command])), env={**os.environ, **google.env}, check=True, stdout=subprocess.PIPE
    )
    figures, requests = json.loads(done.stdout), google.requests[asked_before:]
    start_up = min(request.time for request in requests).timestamp() - figures["started"] if requests else 0
    return Timing(figures["seconds"], start_up, figures["peak_mb"], output)


def arguments(folder: Path, **files: object) -> list[object]:
    for name, content in files.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    return [part for name in files for part in (f"--{name}", folder / f"{name}.json")]


def timed_read(connection: Connection, folder: Path, repeats: int = 1, **options: float) -> Timing:
    """Give the median of some reads from the same state."""
    files: Mapping[str, object] = {
        "config": connection.config,
        "catalog": connection.catalog,
        "state": connection.state_messages,
    }
    command = [OURS, "read", *arguments(folder, **files)]
    timings = [timed(connection.google, command, folder / "ours.jsonl", **options) for _ in range(repeats)]
    return sorted(timings, key=lambda timing: timing.seconds)[repeats // 2]


def print_table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print each row as soon as it is measured."""
    print(f"| {' | '.join(heading)} |\n{'|---' * len(heading)}|")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def _is(line: bytes, kind: str) -> bool:
    return line.startswith(b'{"type":"%b"' % kind.encode())
