"""Sign in with Snowflake's connector: version 5, or version 4 where another package holds it back."""

import os
from collections.abc import Iterator, Mapping
from typing import Any

from source_google_ads.common.host_process import shared_variable, temporary_variables, without_library_warnings

# When version 4 is imported, it loads a library that only serves telemetry, sets a variable of pyarrow's, and may warn
# about pyarrow's version. We do not use pyarrow.
with (
    temporary_variables({"SNOWFLAKE_DISABLE_MINICORE": "true", "ARROW_DEFAULT_MEMORY_POOL": None}),
    without_library_warnings(),
):
    from snowflake import connector
    from snowflake.connector import errors

# The errors with which Snowflake refuses a statement, as opposed to those of the connection.
REFUSALS = (errors.ProgrammingError, errors.IntegrityError, errors.DataError)

# Set here, since an account or a user may have other defaults.
_PARAMETERS = {
    "ABORT_DETACHED_QUERY": True,  # a killed run's statement ends in 5 minutes
    "CLIENT_RESULT_CHUNK_SIZE": 48,  # megabytes; the default is 160, and several are in memory at once
    "CLIENT_TELEMETRY_ENABLED": False,
    "DATE_INPUT_FORMAT": "AUTO",
    "LOCK_TIMEOUT": 60,  # the default is 12 hours
    "QUOTED_IDENTIFIERS_IGNORE_CASE": False,
    "TIMESTAMP_INPUT_FORMAT": "AUTO",
    "TIMEZONE": "UTC",
}
# Left alone, the connector retries a request for ever.
_MOST_TRIES = 10
_LONGEST_PAUSE_SECONDS = 30


def sign_in(login: Mapping[str, Any]) -> Any:
    """Connect with no telemetry, and without asking each cloud's metadata address where this machine runs."""
    is_version_4 = connector.__version__.startswith("4.")
    arguments = _for_version_4(login) if is_version_4 else _for_version_5(login)
    with shared_variable("SNOWFLAKE_DISABLE_PLATFORM_DETECTION", "true"):
        return connector.connect(
            **{"login_timeout": 60, **arguments},
            autocommit=True,
            session_parameters=dict(_PARAMETERS),
            client_prefetch_threads=1,
        )


def _for_version_5(login: Mapping[str, Any]) -> dict[str, Any]:
    """Give its arguments, with none that it warns of: hiding a warning would take a lock on the whole process."""
    arguments = {
        "query_timeout": 60 * 60,
        "retry_max_attempts": _MOST_TRIES,
        "retry_backoff_cap_ms": _LONGEST_PAUSE_SECONDS * 1000,
        "client_memory_limit": 64,  # megabytes of a result that are fetched ahead
        # Closing always ends the session, and is never left to the process's exit, which it could hold up.
        "enable_server_session_keep_alive_auto_detection": False,
        "logout_total_timeout_seconds": 2,
        "auto_cleanup": False,
        **login,
    }
    if "network_timeout" in arguments:
        seconds = arguments.pop("network_timeout")
        arguments.update(query_timeout=seconds, request_timeout=seconds)
    # By itself it reads only SSL_CERT_FILE, whereas version 4 and our requests to Google go by these.
    if bundle := os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE"):
        arguments["custom_root_store_path"] = bundle
    return arguments


def _for_version_4(login: Mapping[str, Any]) -> dict[str, Any]:
    return {
        # Its `network_timeout` starts a thread that prints a traceback, and holds up the exit, if the network is down.
        "backoff_policy": _pauses,
        "log_imported_packages_in_telemetry": False,
        "platform_detection_timeout_seconds": 0.0,
        **login,
    }


def _pauses() -> Iterator[int]:
    """Yield the waits between version 4's tries, and end its retries by raising after the last."""
    for tries in range(_MOST_TRIES):
        yield min(2**tries, _LONGEST_PAUSE_SECONDS)
    raise TimeoutError(f"No answer in {_MOST_TRIES} tries.")
