"""Put a file in place whole, or not at all."""

import os
import secrets
import shutil
import signal
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from source_google_ads.common.problems import ConfigError, SourceError

# These end Python without running its `finally` blocks. Windows has only the first.
_ENDING_SIGNALS = ("SIGTERM", "SIGHUP", "SIGQUIT")


def check_writable(path: Path) -> None:
    """Refuse a path that `whole_file` could not write, before any work is spent on it."""
    target = Path(os.path.realpath(path))
    if not os.path.isdir(target.parent):
        raise ConfigError(f"--out: the folder {target.parent} does not exist. Create it, or name another.")
    if os.path.exists(target) and not os.path.isfile(target):
        raise ConfigError(f"--out: {path} is a folder or a device. Name a file.")
    if not os.access(target.parent, os.W_OK | os.X_OK):
        raise ConfigError(f"--out: this user may not write to the folder {target.parent}. Name another.")
    if os.path.exists(target) and not os.access(target, os.W_OK):
        raise ConfigError(f"--out: {path} is read-only. Name another file.")


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Give a draft to write, in a temporary folder of its own. If nothing fails, it then replaces `path` in one step.

    The draft is kept out of the user's folder until it is finished, since not even a killed run may leave a part there.
    """
    target = Path(os.path.realpath(path))  # a link keeps pointing to the report
    beside_target = target.with_name(f".report-{secrets.token_hex(6)}.tmp")
    scratch = Path(tempfile.mkdtemp(prefix="source-google-ads-"))

    def clean_up() -> None:
        shutil.rmtree(scratch, ignore_errors=True)
        with suppress(OSError):
            beside_target.unlink()

    with _always(clean_up):
        try:
            yield scratch / "draft"
            _copy(scratch / "draft", beside_target, target)
            beside_target.replace(target)
        except OSError as error:
            raise SourceError(
                f"{path} was not written: {error.strerror or error}. Check that no other program has it open, and that "
                f"there is room in its folder and in {scratch.parent}."
            ) from None


def _copy(draft: Path, copy: Path, old_file: Path) -> None:
    """Copy the draft to the disk, with the old file's permissions, or else those of any new file in that folder."""
    with draft.open("rb") as source, copy.open("xb") as destination:
        with suppress(OSError):  # there is no old file, or its disk keeps no permissions
            shutil.copymode(old_file, copy)
        shutil.copyfileobj(source, destination)
        destination.flush()
        os.fsync(destination.fileno())


@contextmanager
def _always(clean_up: Callable[[], None]) -> Iterator[None]:
    """Clean up at the end of the block, and also before a signal ends the process."""

    def clean_up_and_end(number: int, _: object) -> None:
        clean_up()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    numbers = _unhandled_signals()
    try:
        for number in numbers:
            signal.signal(number, clean_up_and_end)
        yield
    finally:
        clean_up()
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def _unhandled_signals() -> list[int]:
    """List the ending signals that this thread may handle, and that the program around us has left alone."""
    if threading.current_thread() is not threading.main_thread():
        return []
    numbers = [getattr(signal, name) for name in _ENDING_SIGNALS if hasattr(signal, name)]
    return [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
