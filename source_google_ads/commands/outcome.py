"""Collect a command's warnings and failures, so that its result can say each once."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from source_google_ads.common.debugging import debug_traceback
from source_google_ads.common.log import Log
from source_google_ads.common.problems import SourceError, as_source_error
from source_google_ads.common.redaction import redacted
from source_google_ads.common.stopping import StopRequest
from source_google_ads.google.api.errors import without_ids
from source_google_ads.warehouse.databases.interface import WarehouseBusy


class Stopped(SourceError):
    """The failure of a run that was told to stop."""

    def __init__(self, cause: str) -> None:
        super().__init__(
            f"The run was stopped by {cause}. What it had committed is kept, and the next goes on from there."
        )


def error_text(errors: Iterable[Exception]) -> str:
    """Join the failures' messages. Of those that differ only in their ids, the first stands for all."""
    messages: dict[str, str] = {}
    for error in errors:
        message = str(as_source_error(error))
        messages.setdefault(without_ids(message), message)
    return redacted("\n".join(messages.values()))


class Outcome:
    """The failures and warnings of one command."""

    def __init__(self, stop_request: StopRequest | None = None) -> None:
        self.failures: list[Exception] = []
        self._stop_request = stop_request or StopRequest()
        # An ordered set.
        self._warnings: dict[str, None] = {}
        self.log = Log(warn=self._keep_warning)

    @contextmanager
    def collecting(self) -> Iterator[None]:
        """Catch an exception that ends the block, and add it to the failures."""
        try:
            yield
        except KeyboardInterrupt:
            if not self._stop_request.signal:
                raise
            self.note_stop()
        except Exception as error:
            self.failures.append(error)
        finally:
            for failure in self.failures:
                debug_traceback(failure)

    def note_stop(self) -> None:
        """Make the command fail if it has been told to stop."""
        if self._stop_request.signal:
            self.failures.insert(0, Stopped(self._stop_request.signal.name))

    @property
    def error(self) -> str | None:
        return error_text(self.failures) or None

    @property
    def is_busy(self) -> bool:
        """Tell whether the command failed because another run holds the warehouse."""
        return any(isinstance(failure, WarehouseBusy) for failure in self.failures)

    def warnings(self, shown_elsewhere: Iterable[str] = ()) -> list[str]:
        """List the warnings, less those that only repeat a failure or a message that is shown elsewhere."""
        messages = [str(failure) for failure in self.failures] + list(shown_elsewhere)
        repeats = tuple(without_ids(message) for message in messages if message)
        return [warning for warning in self._warnings if not without_ids(warning).endswith(repeats)]

    def _keep_warning(self, text: str) -> None:
        self._warnings[redacted(text)] = None
