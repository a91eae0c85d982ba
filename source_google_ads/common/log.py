"""Where a run's warnings and progress notes go. Each run has its own, so runs in several threads stay apart."""

from collections.abc import Callable
from typing import NamedTuple


def _ignore(text: str) -> None:
    pass


class Log(NamedTuple):
    """Two callbacks, which any thread may call."""

    # Something that the user should look at.
    warn: Callable[[str], None] = _ignore
    # Progress and retries, which only Airbyte's log shows.
    info: Callable[[str], None] = _ignore


SILENT = Log()
