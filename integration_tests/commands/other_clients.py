"""Other applications that share a pool with a sync."""

import threading
from contextlib import ExitStack

import psycopg

from dev.host.postgres import POOL_SIZE
from dev.host.values import address_of

# What the server connection has kept from an earlier client. PgBouncer itself sets the encoding for each.
_LEFT_BEHIND = """
    select 'setting ' || name from pg_settings where source = 'session' and name <> 'client_encoding'
    union all select 'lock' from pg_locks where locktype = 'advisory' and pid = pg_backend_pid()
    union all select 'table ' || relname from pg_class where relnamespace = pg_my_temp_schema()
    union all select 'prepared statement' from pg_prepared_statements
"""


class OtherClients:
    """Runs a query on the pool again and again, and notes whatever an earlier client left on its connection."""

    def __init__(self, target):
        self._address = address_of(target)
        self._has_ended = threading.Event()
        self._thread = threading.Thread(target=self._keep_looking)
        self.leaks = set()

    def __enter__(self):
        self.look_at_every_connection()  # this fills the pool, so that transactions do change connections
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._has_ended.set()
        self._thread.join()

    def look_at_every_connection(self):
        with ExitStack() as open_transactions:
            for _ in range(POOL_SIZE):
                self._look(open_transactions.enter_context(self._connect(autocommit=False)))

    def _connect(self, autocommit):
        return psycopg.connect(self._address, autocommit=autocommit, prepare_threshold=None)

    def _look(self, connection):
        self.leaks.update(found for (found,) in connection.execute(_LEFT_BEHIND))

    def _keep_looking(self):
        with self._connect(autocommit=True) as connection:
            while not self._has_ended.wait(0.05):
                self._look(connection)
