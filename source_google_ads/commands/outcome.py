"""Collect a command's warnings and failures, so that its result can say each once."""

import logging
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from source_google_ads.common.debugging import debug_traceback, debugging_on_standard_error
from source_google_ads.common.problems import as_source_error
from source_google_ads.common.redaction import redacted
from source_google_ads.google.api.errors import without_ids
from source_google_ads.warehouse.databases.interface import WarehouseBusy

# The logger belongs to the whole process, so commands in several threads take turns.
_ONE_AT_A_TIME = threading.RLock()


def error_text(errors: Iterable[Exception]) -> str:
    """Give each distinct failure's message."""
    messages: dict[str, str] = {}
    for error in errors:
        message = str(as_source_error(error))
        messages.setdefault(without_ids(message), message)
    return redacted("\n".join(messages.values()))


class Outcome:
    """What has gone wrong in one command."""

    def __init__(self) -> None:
        self.failures: list[Exception] = []
        self._warnings: dict[str, None] = {}

    @contextmanager
    def collecting(self) -> Iterator[None]:
        """Keep the warnings that are logged, and the exception that ends the block, from going any further."""
        logger = logging.getLogger("airbyte")
        with _ONE_AT_A_TIME, debugging_on_standard_error():
            level, was_disabled, logger.disabled = logger.level, logger.disabled, False
            logger.setLevel(logging.WARNING)
            logger.addFilter(self._keep)
            try:
                yield
            except Exception as error:
                self.failures.append(error)
            finally:
                for failure in self.failures:
                    debug_traceback(failure)
                logger.removeFilter(self._keep)
                logger.setLevel(level)
                logger.disabled = was_disabled

    @property
    def error(self) -> str | None:
        return error_text(self.failures) or None

    @property
    def is_busy(self) -> bool:
        return any(isinstance(each, WarehouseBusy) for each in self.failures)

    def warnings(self, said: Iterable[str] = ()) -> list[str]:
        """List the warnings, less those that only repeat a failure or a message that is `said` elsewhere."""
        known = {without_ids(each) for each in (*map(str, self.failures), *said) if each}
        return [each for each in self._warnings if not any(map(without_ids(each).endswith, known))]

    def _keep(self, record: logging.LogRecord) -> bool:
        self._warnings[redacted(record.getMessage())] = None
        return False
