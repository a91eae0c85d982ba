"""Connect to PostgreSQL, begin a transaction with our settings, and translate the driver's errors."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import unquote

import psycopg
from psycopg.conninfo import conninfo_to_dict

from source_google_ads.common.problems import ConfigError
from source_google_ads.warehouse.address import Address, unreadable
from source_google_ads.warehouse.databases.interface import TableLocked, WarehouseError, WarehouseLost, brief

Connection = psycopg.Connection[Any]

# While we wait for a lock, every query of that table waits behind us.
SHORT_LOCK_TIMEOUT = "set local lock_timeout = '2s'"
_BEGIN = (
    "begin isolation level read committed",
    # A server's limit is meant for interactive queries. An audit that passed it once would pass it at every sync.
    "set local statement_timeout = 0",
    # This frees the locks of a machine that has vanished. A live run is never idle for so long.
    "set local idle_in_transaction_session_timeout = '5min'",
    SHORT_LOCK_TIMEOUT,
    # The planner's statistics lack the days just loaded, so it may pick a nested loop that takes hours.
    "set local enable_nestloop = off",
    "set local jit = off",
    "set local extra_float_digits = 3",
    "set local standard_conforming_strings = on",
    "set local datestyle = iso",
)
# By the first version of the server that has them.
_LATER_SETTINGS = {
    # Otherwise a killed run's statement runs to its end, and the next run waits for it. Windows refuses the setting.
    140000: "select set_config('client_connection_check_interval', '1s', true) where version() like '%linux%'",
    170000: "set local transaction_timeout = 0",
}
# Hosts add these to the URLs that they show, for Prisma and for their own statistics. libpq would refuse them.
_OPTIONS_OF_OTHER_CLIENTS = ("pgbouncer", "connection_limit", "pool_timeout", "supa")


class PoolFull(WarehouseLost):
    """A pooler has given up waiting for a server connection, so another try would only wait as long."""


def open_connection(address: Address) -> Connection:
    url = _libpq_url(address)
    try:
        # libpq fills in what the URL leaves out, as it does for psql. A prepared statement would outlive a transaction.
        return psycopg.connect(url, autocommit=True, prepare_threshold=None, client_encoding="utf8")
    except psycopg.Error as error:
        fix = "Check that it runs, its address and login, and that it has room for 2 connections."
        raise WarehouseLost(f"The warehouse {address} cannot be reached. {fix} It said: {message_of(error)}") from None


def begin(connection: Connection) -> None:
    """Begin a transaction. Its settings end with it."""
    later = [setting for version, setting in _LATER_SETTINGS.items() if connection.info.server_version >= version]
    connection.execute("; ".join([*_BEGIN, *later]).encode())


@contextmanager
def translating_errors(connection: Connection, address: Address) -> Iterator[None]:
    """Raise the warehouse interface's errors in place of psycopg's."""
    try:
        yield
    except (psycopg.errors.LockNotAvailable, psycopg.errors.DeadlockDetected) as error:
        fix = "End that session, which pg_stat_activity shows; it may be idle in a transaction."
        raise TableLocked(f"Another session has the table locked. {fix} It said: {message_of(error)}") from None
    except psycopg.Error as error:
        message = message_of(error)
        if not connection.closed:
            raise WarehouseError(f"PostgreSQL said: {message}") from None
        if "query_wait_timeout" in message:
            raise PoolFull(
                f"The pool of {address} had no free connection, and each run needs 2. Make the pool larger, or run "
                f"fewer shards at once. It said: {message}"
            ) from None
        raise WarehouseLost(f"The connection to {address} was lost: {message}") from None


def message_of(error: psycopg.Error) -> str:
    primary = error.diag.message_primary or str(error)
    detail = error.diag.message_detail or ""
    return brief(f"{primary} {detail}")


def _libpq_url(address: Address) -> str:
    """Give the URL without the options that are meant for other clients, or name an option that libpq does not know."""
    base, _, query = address.location.partition("?")
    options = []
    for option in filter(None, query.split("&")):
        name = unquote(option.partition("=")[0])
        if name.lower() in _OPTIONS_OF_OTHER_CLIENTS:
            continue
        if not _is_readable(f"postgresql://?{name}=true"):
            fix = "Give that as --schema." if "schema" in name.lower() else "Remove it, or check its spelling."
            raise ConfigError(f"The warehouse's address has the option {name}, which PostgreSQL does not know. {fix}")
        options.append(option)
    url = f"{base}?{'&'.join(options)}"
    if not _is_readable(url):
        raise unreadable()  # the driver's message would quote the part that it cannot read
    return url


def _is_readable(url: str) -> bool:
    try:
        conninfo_to_dict(url)
    except psycopg.Error:
        return False
    return True
