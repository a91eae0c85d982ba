"""A session of Snowflake's connector, with its errors turned into ours."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any

from source_google_ads.common.host_process import muted, temporary_variables, without_library_warnings
from source_google_ads.common.problems import ConfigError
from source_google_ads.common.redaction import redacted
from source_google_ads.warehouse.address import Address
from source_google_ads.warehouse.databases.interface import Row, TableLocked, WarehouseError, WarehouseLost, brief
from source_google_ads.warehouse.databases.snowflake.login import HOW_TO_SIGN_IN

# When it is imported, the connector loads a library that only serves telemetry, sets a variable of pyarrow's, and may
# warn about pyarrow's version. We do not use pyarrow.
with (
    temporary_variables({"SNOWFLAKE_DISABLE_MINICORE": "true", "ARROW_DEFAULT_MEMORY_POOL": None}),
    without_library_warnings(),
):
    from snowflake import connector
    from snowflake.connector import errors

# Set here, since an account or a user may have other defaults.
_PARAMETERS = {
    "ABORT_DETACHED_QUERY": True,  # a killed run's statement ends in 5 minutes
    "CLIENT_TELEMETRY_ENABLED": False,
    "DATE_INPUT_FORMAT": "AUTO",
    "LOCK_TIMEOUT": 60,  # the default is 12 hours
    "QUOTED_IDENTIFIERS_IGNORE_CASE": False,
    "TIMESTAMP_INPUT_FORMAT": "AUTO",
    "TIMEZONE": "UTC",
}
# Seconds between the tries of a request.
_PAUSES = (1, 2, 4, 8, 16, 30, 30, 30, 30, 30)

# Snowflake's error numbers.
_NO_WAREHOUSE = 606
_LOCKED = 625
_MISSING_OBJECT = (2003, 2043)
_SIGN_IN_ERRORS = range(390000, 400000)
# How the SQLSTATE of a broken connection starts.
_CONNECTION_STATE = "08"


class NotFound(WarehouseError):
    """An object does not exist or this role may not see it, which Snowflake does not tell apart."""


class Session:
    """Runs statements until the outcome of one is unknown, and none after that."""

    def __init__(self, address: Address, login: Mapping[str, Any]) -> None:
        self._address = address
        self._why_lost: str | None = None
        with ExitStack() as muting:
            # The connector logs each retry with its URL, and the CDK prints whatever reaches the root logger.
            muting.enter_context(muted("snowflake.connector"))
            try:
                self._connection = _sign_in(login)
            except Exception as error:
                raise _sign_in_error(address, error) from None
            self._muting = muting.pop_all()  # from here on, `close` ends it

    def run(self, statement: str) -> list[Row]:
        return list(self.rows(statement))

    def value(self, select: str) -> Any:
        """Run a query of one row and one column."""
        return self.run(select)[0][0]

    def rows(self, statement: str) -> Iterator[Row]:
        with self._cursor() as cursor:
            cursor.execute(statement)
            yield from cursor

    def show(self, what: str) -> list[dict[str, Any]]:
        """Run a SHOW command, which wakes no warehouse."""
        with self._cursor() as cursor:
            cursor.execute(f"show {what}")
            names = [column.name for column in cursor.description]
            return [dict(zip(names, row, strict=True)) for row in cursor]

    def compile(self, statement: str) -> None:
        """Have a statement checked but not run, which wakes no warehouse."""
        with self._cursor() as cursor:
            cursor.describe(statement)

    def upload(self, file: IO[bytes], name: str, stage: str) -> None:
        with self._cursor() as cursor:
            cursor.execute(f"put 'file://{name}' {stage} auto_compress = false", file_stream=file)

    def abandon(self, why: str) -> WarehouseLost:
        """Run nothing more, since a transaction may be open, which the next DDL statement would commit."""
        self._why_lost = self._why_lost or why
        return WarehouseLost(self._why_lost)

    def close(self) -> None:
        with self._muting, suppress(Exception):
            self._connection.close(retry=False)

    @contextmanager
    def _cursor(self) -> Iterator[Any]:
        if self._why_lost:
            raise WarehouseLost(self._why_lost)
        try:
            with self._connection.cursor() as cursor:
                yield cursor
        except Exception as error:  # the connector lets some errors of its HTTP and storage libraries through
            raise self._translated(error) from None

    def _translated(self, error: Exception) -> WarehouseError:
        """Turn an error into ours. Unless it is Snowflake's refusal of a statement, also give the session up."""
        address = self._address
        detail = _it_said(error)
        is_refusal = isinstance(error, errors.ProgrammingError | errors.IntegrityError | errors.DataError)
        number = getattr(error, "errno", None)
        sql_state = getattr(error, "sqlstate", None) or ""
        if not is_refusal or number in _SIGN_IN_ERRORS or sql_state.startswith(_CONNECTION_STATE):
            return self.abandon(f"The connection to {address} was lost. Run again to go on. {detail}")
        if number == _LOCKED:
            return TableLocked(f"Another session has locked a table in {address}. SHOW LOCKS names it. {detail}")
        if number == _NO_WAREHOUSE:
            return WarehouseError(
                f"{address} has no virtual warehouse to run on. Add warehouse=NAME to the URL, and grant the role "
                f"USAGE on it. {detail}"
            )
        error_class = NotFound if number in _MISSING_OBJECT else WarehouseError
        return error_class(f"The warehouse {address} refused a statement in the schema {address.schema}. {detail}")


def _sign_in(login: Mapping[str, Any]) -> Any:
    """Connect with no telemetry, and without asking each cloud's metadata address where this machine runs."""
    # Connector 5 ignores the timeout of 0 below, which stops version 4 from asking, and warns of renamed arguments.
    variables = {} if _is_version_4() else {"SNOWFLAKE_DISABLE_PLATFORM_DETECTION": "true"}
    with temporary_variables(variables), without_library_warnings():
        return connector.connect(
            **{"login_timeout": 60, **_retry_limit(), **login},
            autocommit=True,
            session_parameters=dict(_PARAMETERS),
            client_prefetch_threads=1,
            log_imported_packages_in_telemetry=False,
            platform_detection_timeout_seconds=0.0,
        )


def _sign_in_error(address: Address, error: Exception) -> ConfigError | WarehouseError:
    if getattr(error, "errno", None) in _SIGN_IN_ERRORS:
        return ConfigError(f"{address} refused the login. {HOW_TO_SIGN_IN} {_it_said(error)}")
    return WarehouseError(
        f"The warehouse {address} cannot be reached. Check its account identifier and its login. {_it_said(error)}"
    )


def _is_version_4() -> bool:
    return connector.__version__.startswith("4.")


def _retry_limit() -> dict[str, Any]:
    """Give the arguments without which a request is retried for ever."""
    if _is_version_4():
        # Its `network_timeout` starts a thread that prints a traceback, and holds up the exit, if the network is down.
        return {"backoff_policy": _pauses}
    return {"query_timeout": 60 * 60}


def _pauses() -> Iterator[int]:
    """Yield the waits between the connector's tries, and end its retries by raising after the last."""
    yield from _PAUSES
    raise TimeoutError(f"No answer in {len(_PAUSES)} tries.")


def _it_said(error: Exception) -> str:
    # Redact before truncating, since a secret that is cut in two would not be recognised.
    return f"It said: {brief(redacted(str(error)))}"
