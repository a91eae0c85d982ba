"""Kill a command in this process, at a statement that is counted and so the same on any machine."""

from contextlib import contextmanager, suppress
from types import SimpleNamespace
from unittest import mock

from source_google_ads.warehouse.databases.duckdb import DuckDb
from source_google_ads.warehouse.databases.interface import Database
from source_google_ads.warehouse.databases.postgresql.database import PostgreSql


class Killed(BaseException):
    """Nothing catches it, so that no last commit is made."""


@contextmanager
def dying(after):
    """Let so many of the commits' statements run. Death comes inside the transaction, or just after its end."""
    death = SimpleNamespace(has_come=False, left=after)

    def mortal(commit):
        def commit_or_die(database, statements):
            left, death.left = death.left, death.left - len(statements)
            if death.left < 0:
                with suppress(Exception):
                    commit(database, [*statements[:left], "select no_such_function()"])
            else:
                commit(database, statements)
            if death.left <= 0:
                death.has_come = True
                raise Killed

        return commit_or_die

    with (
        mock.patch.object(DuckDb, "commit", mortal(DuckDb.commit)),
        mock.patch.object(PostgreSql, "commit", mortal(PostgreSql.commit)),
        mock.patch.object(PostgreSql, "record_failure", Database.record_failure),
        suppress(Killed),
    ):
        yield death
