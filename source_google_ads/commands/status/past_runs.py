"""Read the last few rows of sync_runs."""

import json
from collections.abc import Iterator
from typing import TypedDict

from source_google_ads.commands.status.freshness import iso_time
from source_google_ads.warehouse.databases.interface import Database
from source_google_ads.warehouse.tables import SYNC_RUNS

_RUNS_SHOWN = 5


class Run(TypedDict):
    """A row of sync_runs, in short."""

    started_at: str
    shard: str
    status: str
    seconds: float
    accounts: int
    operations: int
    rows: int
    warnings: list[str]
    error: str | None


def last_runs(database: Database) -> Iterator[Run]:
    """Read the last runs of any config and shard, the newest first."""
    names = ("shard", "status", "seconds", "accounts", "operations", "rows", "warnings", "error")
    columns = ", ".join(database.column(name) for name in names)
    query = (
        f"select {database.epoch_micros('started_at')}, {columns} "
        f"from {database.table(SYNC_RUNS)} order by started_at desc limit {_RUNS_SHOWN}"
    )
    for started_micros, shard, status, seconds, accounts, operations, rows, warnings, error in database.rows(query):
        yield Run(
            started_at=iso_time(int(started_micros) // 10**6),
            shard=shard,
            status=status,
            seconds=float(seconds),
            accounts=int(accounts),
            operations=int(operations),
            rows=sum(json.loads(rows).values()),
            warnings=json.loads(warnings),
            error=error,
        )
