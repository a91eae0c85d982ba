"""Answer the client's calls until it hangs up. One process serves many, since PyAirbyte and dbt import slowly."""

import gc
import os
import pickle
import pkgutil
import sys
import traceback

from dev.host.guard import stay_on_loopback


def serve() -> None:
    stay_on_loopback()
    gc.set_threshold(100_000)  # by default, dbt spends much of its time in the collector
    with os.fdopen(os.dup(1), "wb") as replies:
        os.dup2(2, 1)  # whatever the libraries print goes to the log
        while sys.stdin.buffer.peek(1):
            function, arguments = pickle.load(sys.stdin.buffer)
            try:
                reply = pkgutil.resolve_name(function)(*arguments), None
            except Exception:
                reply = None, traceback.format_exc()
            pickle.dump(reply, replies)
            replies.flush()


if __name__ == "__main__":
    serve()
    sys.stderr.flush()
    os._exit(0)  # freeing dbt's objects one by one would take seconds
