"""Run statements in transactions, each with the stages that it reads."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psycopg
from psycopg.pq import TransactionStatus

from source_google_ads.warehouse.address import Address
from source_google_ads.warehouse.databases.interface import Columns, Database, Row, Stage, WarehouseError
from source_google_ads.warehouse.databases.postgresql.connections import (
    Connection,
    PoolFull,
    begin,
    open_connection,
    translating_errors,
)
from source_google_ads.warehouse.databases.postgresql.stages import CopiedRows, QueryRows, TemporaryTable


class Session:
    """The connection that does a run's work. It has no state between transactions, so a new one can take its place."""

    def __init__(self, address: Address) -> None:
        self._address = address
        self._connection = open_connection(address)
        # The stages that have not been dropped, and those of them that the open transaction has a table for.
        self._stages: list[TemporaryTable] = []
        self._created: set[TemporaryTable] = set()

    def stage(self, database: Database, columns: Columns) -> Stage:
        self._stages.append(CopiedRows(database, columns, on_drop=self._forget))
        return self._stages[-1]

    def stage_query(self, select: str) -> Stage:
        self._stages.append(QueryRows(select, on_drop=self._forget))
        return self._stages[-1]

    def rows(self, select: str) -> Iterator[Row]:
        """Yield a query's rows. If stages were sent for it, the transaction stays open for the commit that follows."""
        with self._in_transaction() as connection:
            self.create_stages_named_in(select)
            yield from connection.cursor().stream(select.encode(), size=2000)
            if not self._created:
                # All rows have come, so it is no harm if a slow reader has passed a limit on idle time.
                with suppress(psycopg.Error):
                    connection.commit()

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """Commit what the block does, unless it raises."""
        with self._in_transaction() as connection:
            yield connection
            self._created.clear()
            connection.commit()

    def create_stages_named_in(self, sql: str) -> None:
        """Inside a transaction: create the tables of the stages that some SQL reads, unless it has them."""
        for stage in self._stages:
            if stage not in self._created and stage.name in sql:
                if isinstance(stage, QueryRows):
                    self.create_stages_named_in(stage.select)
                stage.create(self._connection)
                self._created.add(stage)

    def close(self) -> None:
        self._roll_back(self._connection)
        self._connection.close()

    @contextmanager
    def _in_transaction(self) -> Iterator[Connection]:
        """Begin a transaction unless one is open, and roll it back if the block does not reach its end."""
        if self._connection.info.transaction_status is not TransactionStatus.INTRANS:
            self._begin()
        connection = self._connection
        try:
            with translating_errors(connection, self._address):
                yield connection
        except BaseException:
            self._roll_back(connection)
            raise

    def _begin(self) -> None:
        """Begin a transaction, on a new connection if the server has ended the last while it was idle."""
        self._created.clear()
        if self._connection.info.transaction_status is TransactionStatus.IDLE:
            try:
                self._begin_on_connection()
                return
            except PoolFull:
                raise
            except WarehouseError:
                pass
        self._connection.close()
        self._connection = open_connection(self._address)
        self._begin_on_connection()

    def _begin_on_connection(self) -> None:
        with translating_errors(self._connection, self._address):
            begin(self._connection)

    def _roll_back(self, connection: Connection) -> None:
        """End a connection's transaction. One that is in the middle of a reply can only be closed."""
        if connection.info.transaction_status in (TransactionStatus.INTRANS, TransactionStatus.INERROR):
            with suppress(psycopg.Error):
                connection.rollback()
        elif connection.info.transaction_status is TransactionStatus.ACTIVE:
            connection.close()

    def _forget(self, stage: TemporaryTable) -> None:
        """Let go of a dropped stage, and end a transaction that was only kept open for it."""
        if stage in self._stages:
            self._stages.remove(stage)
        if stage in self._created:
            self._created.clear()
            self._roll_back(self._connection)
