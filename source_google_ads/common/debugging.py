"""What GOOGLE_ADS_DEBUG adds to a command's output: each request, and tracebacks."""

import logging
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from source_google_ads.common.redaction import redacted

# It is not under the logger of warnings, which commands filter and silence. Under Airbyte, the CDK prints it.
_logger = logging.getLogger(__name__)
_logger.setLevel(logging.INFO)


def is_debugging() -> bool:
    return os.environ.get("GOOGLE_ADS_DEBUG", "").strip().lower() not in ("", "0", "false", "no", "off")


def debug(text: str) -> None:
    if is_debugging():
        _logger.info("Debug: %s", redacted(text))


def debug_traceback(error: BaseException) -> None:
    """Show where an error was raised, once. Its causes are left out, since a library's message may quote a secret."""
    if is_debugging() and error.__traceback__ and not getattr(error, "is_traceback_shown", False):
        error.is_traceback_shown = True  # type: ignore[attr-defined]
        debug("".join(traceback.format_exception(error, chain=False)).rstrip())


class _ToStandardError(logging.Handler):
    """Writes to whatever standard error is at the time, since the progress bars replace it."""

    def emit(self, record: logging.LogRecord) -> None:
        sys.stderr.write(f"{record.getMessage()}\n")


_HANDLER = _ToStandardError()


@contextmanager
def debugging_on_standard_error() -> Iterator[None]:
    """For the commands for people, whose standard output may have to be one JSON object."""
    earlier = _logger.handlers, _logger.propagate
    _logger.handlers = [_HANDLER]
    _logger.propagate = False
    try:
        yield
    finally:
        _logger.handlers, _logger.propagate = earlier
