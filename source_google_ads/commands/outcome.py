"""Collect a command's warnings and failures, so that its result can say each once."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from source_google_ads.common.debugging import debug_traceback
from source_google_ads.common.log import Log
from source_google_ads.common.problems import as_source_error
from source_google_ads.common.redaction import redacted
from source_google_ads.google.api.errors import without_ids
from source_google_ads.warehouse.databases.interface import WarehouseBusy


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
        self.log = Log(warn=self._keep_warning)

    @contextmanager
    def collecting(self) -> Iterator[None]:
        """Keep the exception that ends the block from going any further."""
        try:
            yield
        except Exception as error:
            self.failures.append(error)
        finally:
            for failure in self.failures:
                debug_traceback(failure)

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

    def _keep_warning(self, text: str) -> None:
        self._warnings[redacted(text)] = None
