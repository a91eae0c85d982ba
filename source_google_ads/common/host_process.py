"""Call a library that has no option to keep it quiet, and leave the process as it was.

`sync` may run inside another program, such as Airflow or a notebook, and in several of its threads at once.
"""

import logging
import os
import threading
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from functools import partial

# Variables and warnings filters belong to the whole process. If two threads changed them at once, one would put back
# the other's change for good.
_LOCK = threading.RLock()
# Our own package is listed since a library may attribute a warning to its caller.
_SILENCED_MODULES = r"(snowflake|google\.auth|source_google_ads)\b"

_SHARING_LOCK = threading.Lock()
# By setting: how many blocks share a change to it, and what undoes that change.
_sharing_blocks: Counter[str] = Counter()
_undos: dict[str, Callable[[], None]] = {}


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
                _put_back(name, value)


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


def muted(logger_name: str) -> AbstractContextManager[None]:
    """Keep a logger and its children from the root's handlers, in all threads, until the last such block ends."""

    def mute() -> Callable[[], None]:
        logger = logging.getLogger(logger_name)
        unmute = partial(setattr, logger, "propagate", logger.propagate)
        logger.propagate = False
        return unmute

    return _shared_change(f"logger {logger_name}", mute)


def shared_variable(name: str, value: str) -> AbstractContextManager[None]:
    """Set an environment variable until the last such block ends. No thread waits, so all must want the same value."""

    def set_variable() -> Callable[[], None]:
        put_back = partial(_put_back, name, os.environ.get(name))
        os.environ[name] = value
        return put_back

    return _shared_change(f"variable {name}", set_variable)


@contextmanager
def _shared_change(setting: str, change: Callable[[], Callable[[], None]]) -> Iterator[None]:
    """Have the first of overlapping blocks call `change`, and the last call the undo that it gave."""
    with _SHARING_LOCK:
        if not _sharing_blocks[setting]:
            _undos[setting] = change()
        _sharing_blocks[setting] += 1
    try:
        yield
    finally:
        with _SHARING_LOCK:
            _sharing_blocks[setting] -= 1
            if not _sharing_blocks[setting]:
                _undos.pop(setting)()


def _put_back(name: str, value: str | None) -> None:
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value
