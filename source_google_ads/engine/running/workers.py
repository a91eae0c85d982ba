"""Worker threads, which pass all results and requests to the main thread. Only it touches state and output."""

import queue
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, Generic, NamedTuple, TypeVar

T = TypeVar("T")
E = TypeVar("E")

# A short queue gives backpressure: a slow destination slows the reading.
_QUEUE_LENGTH = 2
# The longest wait between two looks at whether the run is over. A run that is told to stop has only seconds.
_TICK_SECONDS = 0.2


class _Question(NamedTuple):
    """A function that a worker wants the main thread to run."""

    function: Callable[[], Any]
    answer: Future[Any]


class _Crash(NamedTuple):
    """An exception that ended a worker. The main thread raises it rather than wait for that worker forever."""

    error: BaseException


class Workers(Generic[E]):
    """Runs generators in threads, and hands their events to the main thread."""

    def __init__(self) -> None:
        self._events: queue.Queue[E | _Question | _Crash] = queue.Queue(_QUEUE_LENGTH)
        self._abandoned = threading.Event()

    def start(self, events: Iterable[E]) -> None:
        """Iterate over `events` in a new thread."""
        # A daemon, so that a failed sync does not wait for a stalled request.
        threading.Thread(target=self._hand_over_all, args=(events,), daemon=True).start()

    def ask(self, function: Callable[[], T]) -> T:
        """From a worker: have the main thread run a function, and wait for its result."""
        answer: Future[T] = Future()
        self._hand_over(_Question(function, answer))
        while not self._abandoned.is_set():
            with suppress(TimeoutError):
                return answer.result(_TICK_SECONDS)
        raise SystemExit  # ends this thread alone, and quietly

    def next_event(self) -> E | None:
        """On the main thread: wait briefly for an event. A worker's question is answered, and gives None."""
        try:
            event = self._events.get(timeout=_TICK_SECONDS)
        except queue.Empty:
            return None
        if isinstance(event, _Crash):
            raise event.error
        if isinstance(event, _Question):
            event.answer.set_result(event.function())
            return None
        return event

    def abandon(self) -> None:
        """Have each worker end the next time that it needs the main thread."""
        self._abandoned.set()

    def _hand_over_all(self, events: Iterable[E]) -> None:
        with suppress(SystemExit):
            try:
                for event in events:
                    self._hand_over(event)
            except BaseException as error:
                self._hand_over(_Crash(error))

    def _hand_over(self, event: E | _Question | _Crash) -> None:
        """From a worker: wait for room in the queue, unless the main thread has stopped listening."""
        while not self._abandoned.is_set():
            with suppress(queue.Full):
                self._events.put(event, timeout=_TICK_SECONDS)
                return
        raise SystemExit  # ends this thread alone, and quietly
