"""A session of Snowflake's connector, with its errors turned into ours."""

import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any

from source_google_ads.common.host_process import muted
from source_google_ads.common.problems import ConfigError
from source_google_ads.common.redaction import redacted
from source_google_ads.warehouse.address import Address
from source_google_ads.warehouse.databases.interface import Row, TableLocked, WarehouseError, WarehouseLost, brief
from source_google_ads.warehouse.databases.leases import on_interruption
from source_google_ads.warehouse.databases.snowflake.connection import REFUSALS, sign_in
from source_google_ads.warehouse.databases.snowflake.login import advice_on_credential

# How long an interrupted run waits for its transaction to be rolled back.
_ROLLBACK_SECONDS = 0.8
_FETCHED_ROWS = 5000

# Snowflake's error numbers.
_NO_WAREHOUSE = 606
_LOCKED = 625
_SYNTAX = 1003
_MISSING_OBJECT = (2003, 2043)
_SIGN_IN_ERRORS = range(390000, 400000)
# The credential was taken, but the role, the virtual warehouse or the database was not.
_NOT_GRANTED_AT_SIGN_IN = (390186, 390189, 390201)
# How the SQLSTATE of a broken connection starts.
_CONNECTION_STATE = "08"


class NotFound(WarehouseError):
    """An object does not exist or this role may not see it, which Snowflake does not tell apart."""


class SyntaxRefused(WarehouseError):
    """A statement could not be parsed."""


_ERROR_CLASSES = {_SYNTAX: SyntaxRefused, **dict.fromkeys(_MISSING_OBJECT, NotFound)}


class Session:
    """Runs statements until the outcome of one is unknown, and none after that, unless it was interrupted."""

    def __init__(self, address: Address, login: Mapping[str, Any]) -> None:
        # Temporary tables that are no longer needed. They end with the session, so nothing waits for them to go.
        self.unwanted_tables: set[str] = set()
        self._address = address
        self._login = login
        self._schema: str | None = None
        self._why_lost: str | None = None
        with ExitStack() as muting:
            # The connector logs each retry with its URL, and the CDK prints whatever reaches the root logger.
            muting.enter_context(muted("snowflake.connector"))
            self._connection = self._signed_in()
            self._muting = muting.pop_all()  # from here on, `close` ends it

    def run(self, statement: str) -> list[Row]:
        return list(self.rows(statement))

    def value(self, select: str) -> Any:
        """Run a query of one row and one column."""
        return self.run(select)[0][0]

    def rows(self, statement: str) -> Iterator[Row]:
        with self._cursor() as cursor:
            cursor.execute(statement)
            yield from _rows_of(cursor)

    def show(self, what: str) -> list[dict[str, Any]]:
        """Run a SHOW command, which wakes no warehouse."""
        with self._cursor() as cursor:
            cursor.execute(f"show {what}")
            names = [column.name for column in cursor.description]
            return [dict(zip(names, row, strict=True)) for row in _rows_of(cursor)]

    def compile(self, statement: str) -> None:
        """Have a statement checked but not run, which wakes no warehouse."""
        with self._cursor() as cursor:
            cursor.describe(statement)

    def upload(self, file: IO[bytes], name: str, stage: str) -> None:
        with self._cursor() as cursor:
            cursor.execute(f"put 'file://{name}' {stage} auto_compress = false overwrite = true", file_stream=file)

    def enter_schema(self, schema: str) -> None:
        """Make a schema the current one, where temporary tables go."""
        if self._schema != schema:
            self.run(f"use schema {schema}")
            self._schema = schema

    def drop_unwanted_tables(self) -> None:
        while self.unwanted_tables:
            with suppress(WarehouseError):
                self.run(f"drop table if exists {self.unwanted_tables.pop()}")

    def abandon(self, why: str) -> WarehouseLost:
        """Run nothing more, since a transaction may be open, which the next DDL statement would commit."""
        self._why_lost = self._why_lost or why
        return WarehouseLost(self._why_lost)

    def start_over(self) -> None:
        """Roll back and sign out, so that the next statement has a new session.

        An interrupted statement may reach Snowflake after its cancellation. It must not then join a later commit.
        """
        connection = self._connection
        self._connection = None
        self._schema = None
        self.unwanted_tables.clear()
        if connection:
            ending = threading.Thread(target=_roll_back_and_close, args=[connection], daemon=True)
            ending.start()
            ending.join(_ROLLBACK_SECONDS)

    def close(self) -> None:
        with self._muting, suppress(Exception):
            if self._connection:
                self._connection.close(retry=False)

    def _signed_in(self) -> Any:
        try:
            return sign_in(self._login)
        except Exception as error:
            raise self._sign_in_error(error) from None

    @contextmanager
    def _cursor(self) -> Iterator[Any]:
        if self._why_lost:
            raise WarehouseLost(self._why_lost)
        try:
            if not self._connection:
                self._connection = sign_in(self._login)
            with on_interruption(self.start_over):
                cursor = self._connection.cursor()
                yield cursor
                cursor.close()  # not after an interruption, when a fetch may still be using it
        except Exception as error:  # the connector lets some errors of its HTTP and storage libraries through
            raise self._translated(error) from None

    def _translated(self, error: Exception) -> WarehouseError:
        """Turn an error into ours. Unless it is Snowflake's refusal of a statement, also give the session up."""
        address = self._address
        detail = _it_said(error)
        number = getattr(error, "errno", None)
        sql_state = getattr(error, "sqlstate", None) or ""
        if not isinstance(error, REFUSALS) or number in _SIGN_IN_ERRORS or sql_state.startswith(_CONNECTION_STATE):
            return self.abandon(f"The connection to {address} was lost. Run again to go on. {detail}")
        if number == _LOCKED:
            return TableLocked(f"Another session has locked a table in {address}. SHOW LOCKS names it. {detail}")
        if number == _NO_WAREHOUSE:
            return WarehouseError(
                f"{address} has no virtual warehouse to run on. Add warehouse=NAME to the URL, and grant the role "
                f"USAGE on it. {detail}"
            )
        error_class = _ERROR_CLASSES.get(number or 0, WarehouseError)
        return error_class(f"The warehouse {address} refused a statement in the schema {address.schema}. {detail}")

    def _sign_in_error(self, error: Exception) -> ConfigError | WarehouseError:
        address = self._address
        detail = _it_said(error)
        number = getattr(error, "errno", None)
        if number in _NOT_GRANTED_AT_SIGN_IN:
            return ConfigError(
                f"{address} refused the login. Check that the URL's role is granted to its user, and that the role has "
                f"USAGE on its warehouse and database. {detail}"
            )
        if number in _SIGN_IN_ERRORS:
            return ConfigError(f"{address} refused the login. {advice_on_credential(self._login)} {detail}")
        if "certificate" in str(error).lower():
            return WarehouseError(
                f"The warehouse {address} has a certificate that is not trusted. Check its account identifier. If your "
                "company inspects HTTPS, set REQUESTS_CA_BUNDLE to a PEM file that holds its certificate authority. "
                f"{detail}"
            )
        return WarehouseError(
            f"The warehouse {address} cannot be reached. Check its account identifier and its login. {detail}"
        )


def _rows_of(cursor: Any) -> Iterator[Row]:
    """Fetch in another thread: the connector's native code ignores signals while it waits for part of a result."""

    def fetch(fetched: Future[list[Row]]) -> None:
        try:
            fetched.set_result(cursor.fetchmany(_FETCHED_ROWS))
        except Exception as error:
            fetched.set_exception(error)

    while True:
        fetched: Future[list[Row]] = Future()
        # Not an executor's thread, for which the process would wait at its exit.
        threading.Thread(target=fetch, args=[fetched], daemon=True).start()
        rows = fetched.result()
        yield from rows
        if len(rows) < _FETCHED_ROWS:
            return


def _roll_back_and_close(connection: Any) -> None:
    with suppress(Exception):
        connection.cursor().execute("rollback")
    with suppress(Exception):
        connection.close(retry=False)


def _it_said(error: Exception) -> str:
    # Redact before truncating, since a secret that is cut in two would not be recognised.
    return f"It said: {brief(redacted(str(error)))}"
