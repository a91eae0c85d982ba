"""What `sync` and `verify` load into and read from."""

import os

# dlt reads these when it is first used. Its log would hold tracebacks, which may quote a password.
os.environ.update(RUNTIME__DLTHUB_TELEMETRY="false", RUNTIME__LOG_LEVEL="CRITICAL")
