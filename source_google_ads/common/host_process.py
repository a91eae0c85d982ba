"""Call a library that has no option to keep it quiet, and leave the process as it was.

`sync` may run inside another program, such as Airflow or a notebook, and in several of its threads at once.
"""

import logging
import os
import threading
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

# Variables and warnings filters belong to the whole process. If two threads changed them at once, one would put back
# the other's change for good.
_LOCK = threading.RLock()
# Our own package is listed since a library may attribute a warning to its caller.
_SILENCED_MODULES = r"(snowflake|google\.auth|source_google_ads)\b"

_MUTING_LOCK = threading.Lock()
# By logger: how many blocks are muting it, and its `propagate` before the first of them.
_muting_blocks: Counter[str] = Counter()
_propagated: dict[str, bool] = {}


@contextmanager
def without_library_warnings() -> Iterator[None]:
    """Hide the warnings of Snowflake's connector and google-auth during a block. Our users cannot act on them."""
    with _LOCK, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module=_SILENCED_MODULES)
        yield


@contextmanager
def temporary_variables(values: Mapping[str, str | None]) -> Iterator[None]:
    """Set environment variables for a block, then put back what was there. One given as None is only put back."""
    with _LOCK:
        before = {name: os.environ.get(name) for name in values}
        try:
            os.environ.update({name: value for name, value in values.items() if value is not None})
            yield
        finally:
            for name, value in before.items():
                if value is None:
                    os.environ.pop(name, None)
                else:
                    os.environ[name] = value


@contextmanager
def logging_only_errors(logger_name: str) -> Iterator[None]:
    """Drop what this thread logs there during a block, except errors. Other threads log as usual."""
    this_thread = threading.get_ident()

    def is_kept(record: logging.LogRecord) -> bool:
        return record.levelno >= logging.ERROR or threading.get_ident() != this_thread

    logger = logging.getLogger(logger_name)
    logger.addFilter(is_kept)
    try:
        yield
    finally:
        logger.removeFilter(is_kept)


@contextmanager
def muted(logger_name: str) -> Iterator[None]:
    """Keep a logger and its children from the root's handlers, in all threads, until the last such block ends."""
    logger = logging.getLogger(logger_name)
    with _MUTING_LOCK:
        if not _muting_blocks[logger_name]:
            _propagated[logger_name] = logger.propagate
            logger.propagate = False
        _muting_blocks[logger_name] += 1
    try:
        yield
    finally:
        with _MUTING_LOCK:
            _muting_blocks[logger_name] -= 1
            if not _muting_blocks[logger_name]:
                logger.propagate = _propagated.pop(logger_name)
