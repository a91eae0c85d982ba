"""Look into a DuckDB file without starting a database for it, which takes ten times as long as a small query."""

from contextlib import closing
from functools import cache
from pathlib import Path

import duckdb


@cache
def _database():
    return duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})


def query_file(target, sql):
    """Run SQL in a target's schema, which is made if it is missing. The file is open only meanwhile."""
    path = target["path"].replace("'", "''")
    name = Path(target["path"]).stem
    schema = f'"{name}".{target["schema"]}'
    with closing(_database().cursor()) as cursor:
        cursor.execute(f"attach '{path}' as \"{name}\"")
    try:
        with closing(_database().cursor()) as cursor:
            cursor.execute(f"create schema if not exists {schema}; use {schema}").execute(sql)
            return cursor.fetchall() if cursor.description else []
    finally:
        with closing(_database().cursor()) as cursor:
            cursor.execute(f'detach "{name}"')
