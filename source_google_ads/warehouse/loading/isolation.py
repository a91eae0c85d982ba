"""Let an error stop one stream, while the others go on."""

from collections.abc import Iterator
from contextlib import contextmanager

from source_google_ads.common.log import Log
from source_google_ads.common.problems import SourceError
from source_google_ads.engine.sync import Sync
from source_google_ads.google.api.errors import NOT_ASKED, RULES, ApiError, disk_error
from source_google_ads.state.positions import Cause, Problem
from source_google_ads.warehouse.databases.interface import TableLocked, WarehouseError, WarehouseLost
from source_google_ads.warehouse.loading.stream_load import StreamLoad

# The most characters of an error that go into sync_status.
_LONGEST_MESSAGE = 800


class IsolatedLoads:
    """The loads of one run: those that are still running, and why the others have stopped."""

    def __init__(self, sync: Sync, log: Log) -> None:
        self._sync = sync
        self._log = log
        self.running: dict[str, StreamLoad] = {}
        # The streams whose rows and state are no longer committed in this run, and why.
        self.stopped: dict[str, Problem] = {}
        # The errors that make the run fail, and the streams that had one of them.
        self.failures: list[Exception] = []
        self.failed: set[str] = set()

    @contextmanager
    def stopping_on_error(self, name: str) -> Iterator[None]:
        """Catch an error in the block, and stop that one stream. Only the loss of the warehouse ends the run."""
        try:
            yield
        except WarehouseLost:
            raise
        except OSError as error:
            self.stop(name, disk_error(error))
        except SourceError as error:
            self.stop(name, error)

    def stop(self, name: str, error: Exception) -> None:
        """Stop a stream. Its table and state stay as of the last commit, and the next sync resumes from there."""
        if isinstance(error, TableLocked):
            message = f"{name} waits for the next sync. {error}"
            self._log.warn(message)
            self.put_off(name, message)
            return
        if isinstance(error, WarehouseError):
            error = WarehouseError(f"{name} has stopped. {error}")
        self.note_failure(name, error)
        self._end(name, error, Problem(Cause.FAULT, str(error)[:_LONGEST_MESSAGE]))

    def put_off(self, name: str, message: str) -> None:
        """Stop a stream that has no fault. That leaves it behind, but does not fail the run."""
        error = ApiError(NOT_ASKED, RULES["BUDGET_SPENT"], message)
        self._end(name, error, Problem(Cause.NOT_ASKED, error.brief))

    def _end(self, name: str, error: Exception, problem: Problem) -> None:
        self.stopped[name] = problem
        self._sync.stop_stream(name, error)
        if load := self.running.pop(name, None):
            load.batch.drop()

    def stop_interrupted(self) -> None:
        """Stop the streams that failed halfway through a step, since their states may be ahead of their rows."""
        for name in self._sync.interrupted.keys() - self.stopped.keys():
            self.stop(name, self._sync.interrupted[name])

    def note_failure(self, name: str, error: Exception) -> None:
        """Make the run fail, without stopping the stream."""
        self.failures.append(error)
        self.failed.add(name)
