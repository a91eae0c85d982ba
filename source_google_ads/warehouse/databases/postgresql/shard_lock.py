"""Hold a run's shards against other runs."""

import threading
from contextlib import suppress

import backoff
import psycopg

from source_google_ads.warehouse.address import Address
from source_google_ads.warehouse.databases.interface import WarehouseLost
from source_google_ads.warehouse.databases.postgresql.connections import (
    begin,
    message_of,
    open_connection,
    translating_errors,
)

# Often enough for any limit that a pooler or a firewall puts on idle time.
_HEARTBEAT_SECONDS = 0.5
# The comment tells an administrator what the open transaction in pg_stat_activity is.
_HEARTBEAT = b"select 1 /* source-google-ads holds its lock, and no snapshot */"


class LockHolder:
    """A connection of its own, with one transaction that stays open and holds advisory locks.

    The server frees them when that transaction ends, which it does at once if the run is killed. The transaction writes
    nothing and keeps no snapshot, so it does not hold back vacuum.
    """

    def __init__(self, address: Address) -> None:
        self._address = address
        self._connection = open_connection(address)
        self._is_released = threading.Event()
        with translating_errors(self._connection, address):
            begin(self._connection)
        self._heartbeat = threading.Thread(target=self._keep_alive, daemon=True)
        self._heartbeat.start()

    # It is tried for 2 seconds, since the server may need a moment to notice that the last holder was killed.
    @backoff.on_predicate(backoff.constant, interval=0.2, max_tries=10, jitter=None, logger=None)
    def try_to_lock(self, lock_id: int) -> bool:
        with translating_errors(self._connection, self._address):
            cursor = self._connection.execute(f"select pg_try_advisory_xact_lock({lock_id})".encode())
            return cursor.fetchone() == (True,)

    def check_still_held(self) -> None:
        """Raise if the transaction has ended, since another run may then have taken the shard."""
        try:
            self._connection.execute(_HEARTBEAT)
        except psycopg.Error as error:
            raise WarehouseLost(
                f"This run has lost its lock on {self._address}, so it writes nothing more, and the next goes on from "
                f"its last commit. The server or a pooler ended its connection: {message_of(error)}"
            ) from None

    def release(self) -> None:
        """Free the locks. A rollback comes first, so that a pooler can use its server connection again."""
        self._is_released.set()
        self._heartbeat.join()
        with suppress(psycopg.Error):  # a lost connection holds nothing
            self._connection.rollback()
        self._connection.close()

    def _keep_alive(self) -> None:
        with suppress(WarehouseLost):  # the next commit raises it again
            while not self._is_released.wait(_HEARTBEAT_SECONDS):
                self.check_still_held()
