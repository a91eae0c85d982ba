"""Stop a run on SIGTERM or SIGINT, within the 10 seconds that Docker gives before it kills.

At the signal the run asks Google nothing more, and commits what it has read. If that takes too long,
KeyboardInterrupt is raised wherever the run is. Drivers then cancel their statement, which leaves the run time to
record itself and free its lock. If the warehouse does not answer even that, it is raised until the run has ended.
"""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

_SECONDS_TO_COMMIT = 5.0
_SECONDS_TO_RECORD = 3.5
_SECONDS_BETWEEN_INTERRUPTS = 0.1
_SIGNALS = (signal.SIGTERM, signal.SIGINT)
_PYTHONS_OWN_HANDLERS = (signal.SIG_DFL, signal.default_int_handler)


class StopRequest:
    """Whether a run has been told to stop, and by which signal."""

    def __init__(self, owns_process: bool = True) -> None:
        """A command `owns_process`. A call from Python does not, and leaves the last word to the calling program."""
        self.signal: signal.Signals | None = None
        self._owns_process = owns_process
        self._interrupts_at_once = False
        self._is_interrupt_due = False
        self._is_work_over = False
        self._has_ended = threading.Event()
        self._countdown = threading.Thread(target=self._count_down, daemon=True)

    def interrupt_at_once(self) -> None:
        """For a command that has nothing to commit: have the signal raise KeyboardInterrupt, now if it has come."""
        self._interrupts_at_once = True
        self.note_work_over()
        if self.signal:
            raise KeyboardInterrupt

    def note_work_over(self) -> None:
        """Spare the run its first interrupt, since all that is left is to record it and free its lock."""
        self._is_work_over = True

    @contextmanager
    def listening_until_exit(self) -> Iterator[None]:
        """Take the two signals during a process's command, and then ignore them, so that its exit code stands."""
        for number in _SIGNALS:
            signal.signal(number, self._take_signal)
        try:
            yield
        finally:
            self._end()
            for number in _SIGNALS:
                signal.signal(number, signal.SIG_IGN)

    @contextmanager
    def listening(self) -> Iterator[None]:
        """Take the two signals during a run, and then put their handlers back. Nothing is interrupted afterwards."""
        old_handlers = {number: signal.signal(number, self._take_signal) for number in self._signals_to_take()}
        try:
            yield
        finally:
            self._end()
            for number, handler in old_handlers.items():
                signal.signal(number, handler)
            if self.signal and not self._owns_process:
                signal.raise_signal(self.signal)  # the calling program was told to stop too

    def _end(self) -> None:
        self._interrupts_at_once = False
        self._is_interrupt_due = False
        self._has_ended.set()
        if self._countdown.is_alive():
            self._countdown.join()

    def _signals_to_take(self) -> list[signal.Signals]:
        """Only the main thread can take signals. A calling program's own handlers stay."""
        if threading.current_thread() is not threading.main_thread():
            return []
        return [
            number for number in _SIGNALS if self._owns_process or signal.getsignal(number) in _PYTHONS_OWN_HANDLERS
        ]

    def _take_signal(self, number: int, _: FrameType | None) -> None:
        """A repeated signal changes nothing, since wrappers such as `timeout` and `make` send one twice."""
        received = signal.Signals(number)  # before the test below, since a second signal can be taken during any call
        if not self.signal:
            self.signal = received
            self._countdown.start()
            if self._interrupts_at_once:
                raise KeyboardInterrupt
        elif self._is_interrupt_due and not self._has_ended.is_set():
            self._is_interrupt_due = False
            raise KeyboardInterrupt

    def _count_down(self) -> None:
        """In a thread: interrupt the main thread whenever its time is up."""
        if not self._has_ended.wait(_SECONDS_TO_COMMIT) and not self._is_work_over:
            self._interrupt()
        self._has_ended.wait(_SECONDS_TO_RECORD)
        while not self._has_ended.wait(_SECONDS_BETWEEN_INTERRUPTS):
            self._interrupt()

    def _interrupt(self) -> None:
        """Send the signal again, since only a real one wakes the main thread from a system call."""
        if self.signal:
            self._is_interrupt_due = True
            os.kill(os.getpid(), self.signal)
