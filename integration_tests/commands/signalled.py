"""The real entry point, with one signal while the command is imported, and another as the process exits."""

import atexit
import runpy
import signal
import sys

from source_google_ads.common import stopping


def _signal_at_import(event, arguments):
    if event == "import" and arguments[0] == "source_google_ads.commands.syncing":
        signal.raise_signal(signal.SIGINT)


if __name__ == "__main__":
    stopping._SECONDS_TO_COMMIT = 120  # a busy machine must not run out of time
    sys.addaudithook(_signal_at_import)
    atexit.register(signal.raise_signal, signal.SIGTERM)
    runpy.run_module("dev.host.connector", run_name="__main__")
