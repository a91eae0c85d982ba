"""What GOOGLE_ADS_DEBUG adds to a command's output: each request, and tracebacks."""

import os
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from source_google_ads.common.redaction import redacted


def _write_to_standard_error(text: str) -> None:
    """Keep off standard output, which may have to be one JSON object."""
    sys.stderr.write(f"{text}\n")


_write: Callable[[str], None] = _write_to_standard_error


def is_debugging() -> bool:
    return os.environ.get("GOOGLE_ADS_DEBUG", "").strip().lower() not in ("", "0", "false", "no", "off")


def debug(text: str) -> None:
    if is_debugging():
        _write(f"Debug: {redacted(text)}")


def debug_traceback(error: BaseException) -> None:
    """Show where an error was raised, once. Its causes are left out, since a library's message may quote a secret."""
    if is_debugging() and error.__traceback__ and not getattr(error, "is_traceback_shown", False):
        error.is_traceback_shown = True  # type: ignore[attr-defined]
        debug("".join(traceback.format_exception(error, chain=False)).rstrip())


@contextmanager
def debugging_to(write: Callable[[str], None]) -> Iterator[None]:
    """Send the debug lines of all threads to `write`. Only for Airbyte's entry point, which owns its process."""
    global _write
    _write = write
    try:
        yield
    finally:
        _write = _write_to_standard_error
