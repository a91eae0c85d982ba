"""The table sync_runs, which has a row for each run that reached the warehouse."""

import json
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

from source_google_ads.commands.results import SyncResult
from source_google_ads.common.log import Log
from source_google_ads.warehouse.databases.interface import ColumnType, Database, WarehouseError, WarehouseLost
from source_google_ads.warehouse.loading.batch import without_nuls
from source_google_ads.warehouse.tables import SYNC_RUNS, SYNC_RUNS_COLUMNS, is_sync_runs

# A staged row costs BigQuery one more job, so only a row that is too long for a statement is staged.
_MOST_LITERAL_BYTES = 100_000


class RunLog:
    """Writes a run's row."""

    def __init__(self, log: Log, database: Database, config_id: str, config_file: str) -> None:
        self._log = log
        self._database = database
        self._config = {"config_id": config_id, "config_file": config_file}

    def open(self) -> bool:
        """Create the table if need be, and tell whether it can be written. If not, the sync goes on without it."""
        database = self._database
        try:
            if not (stored := database.describe([SYNC_RUNS]).get(SYNC_RUNS)):
                database.create_table(SYNC_RUNS, SYNC_RUNS_COLUMNS)
            elif not is_sync_runs(stored):
                raise WarehouseError("The schema has a table or view of that name with other columns. Rename it.")
            elif lacking := {name: kind for name, kind in SYNC_RUNS_COLUMNS.items() if name not in stored.columns}:
                database.add_columns(SYNC_RUNS, lacking)
        except WarehouseLost:
            raise
        except WarehouseError as error:
            self._log.warn(f"This run is not recorded in {SYNC_RUNS}. {error}")
            return False
        return True

    def insert(self, result: SyncResult, shard: str, staged: ExitStack) -> str:
        """Build the statement that adds the row."""
        database, values = self._database, {**result, **self._config, "shard": shard}
        row = {
            name: json.dumps(value, ensure_ascii=False) if isinstance(value := values[name], dict | list) else value
            for name in SYNC_RUNS_COLUMNS
        }
        line, columns = without_nuls(json.dumps(row).encode()), ", ".join(map(database.column, SYNC_RUNS_COLUMNS))
        if len(line) <= _MOST_LITERAL_BYTES:
            return f"insert into {database.table(SYNC_RUNS)} ({columns}) values ({self._literals(json.loads(line))})"
        stage = database.stage(SYNC_RUNS_COLUMNS)
        staged.callback(stage.drop)
        stage.write(line + b"\n")
        return f"insert into {database.table(SYNC_RUNS)} ({columns}) select {columns} from {stage.finish()}"

    def _literals(self, row: Mapping[str, Any]) -> str:
        database = self._database

        def literal(value: Any, kind: ColumnType) -> str:
            text = "null" if value is None else database.text(str(value))
            return f"cast({text} as {database.type_names[kind]})"

        return ", ".join(literal(row[name], kind) for name, kind in SYNC_RUNS_COLUMNS.items())
