"""Fetch in threads, and hand everything to the one thread that owns state and output."""

import queue
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")
E = TypeVar("E")

# A short queue is what lets a slow destination slow the reading.
_QUEUE_LENGTH = 2
_TICK_SECONDS = 1


@dataclass(frozen=True)
class Ended:
    error: Exception | None = None


def in_parallel(
    tasks: Sequence[T], fetch: Callable[[T], Iterable[E]], workers: int
) -> Iterator[tuple[T, E | Ended] | None]:
    """Yield each task's events in order, closed by `Ended`, and None each second that nothing happens."""
    waiting = deque(tasks)
    events: queue.Queue[tuple[T, E | Ended]] = queue.Queue(_QUEUE_LENGTH)
    abandoned = threading.Event()

    def hand_over(task: T, event: E | Ended) -> None:
        while not abandoned.is_set():
            with suppress(queue.Full):
                return events.put((task, event), timeout=_TICK_SECONDS)
        raise SystemExit  # ends this thread alone, and quietly

    def work() -> None:
        with suppress(IndexError, SystemExit):
            while True:
                task, error = waiting.popleft(), None
                try:
                    for event in fetch(task):
                        hand_over(task, event)
                except Exception as caught:
                    error = caught
                hand_over(task, Ended(error))

    # Daemons, so that a failed sync does not wait for a stalled request.
    for _ in range(min(workers, len(tasks))):
        threading.Thread(target=work, daemon=True).start()
    unfinished = len(tasks)
    try:
        while unfinished:
            try:
                task, event = events.get(timeout=_TICK_SECONDS)
            except queue.Empty:
                yield None
                continue
            unfinished -= isinstance(event, Ended)
            yield task, event
    finally:
        abandoned.set()
