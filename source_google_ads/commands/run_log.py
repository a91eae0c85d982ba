"""The table sync_runs, which has a row for each run that reached the warehouse."""

import json
from contextlib import ExitStack, suppress
from typing import Any

from source_google_ads.commands.results import SyncResult
from source_google_ads.warehouse.databases.interface import WarehouseError, WarehouseLost
from source_google_ads.warehouse.loading.batch import without_nuls
from source_google_ads.warehouse.loading.comments import WantedComments, update_comments
from source_google_ads.warehouse.tables import SYNC_RUNS, SYNC_RUNS_COLUMNS, is_sync_runs
from source_google_ads.warehouse.warehouse import Warehouse

# A staged row costs BigQuery one more job, so only a row that is too long for a statement is staged.
_MOST_LITERAL_BYTES = 100_000
_IDENTIFYING_COLUMNS = ("started_at", "seconds", "shard", "config_id")


class SyncRunsTable:
    """The table sync_runs, as one config writes to it."""

    def __init__(self, warehouse: Warehouse, config_id: str, config_file: str) -> None:
        self._warehouse = warehouse
        self._database = warehouse.database
        self._config_id = config_id
        self._config_file = config_file
        # The row that this run last tried to add.
        self._earlier_row: dict[str, Any] | None = None

    def open(self) -> bool:
        """Prepare the table, and tell whether it can be written. If not, warn: the sync goes on without it."""
        try:
            self._create_or_extend()
        except WarehouseLost:
            raise
        except WarehouseError as error:
            self._warehouse.log.warn(f"This run is not recorded in {SYNC_RUNS}. {error}")
            return False
        return True

    def try_to_add(self, result: SyncResult) -> None:
        """Add the row of a run that could not make its last commit. The warehouse may be out of reach for this too."""
        with suppress(WarehouseError), ExitStack() as cleanup:
            self._database.record_failure(self.insert_statement(result, cleanup))

    def insert_statement(self, result: SyncResult, cleanup: ExitStack) -> str:
        """Build the statement that adds a run's row, unless a commit that was cut off has added one after all."""
        line = self._json_line(result, self._warehouse.label)
        table = self._database.table(SYNC_RUNS)
        columns = ", ".join(self._database.column(name) for name in SYNC_RUNS_COLUMNS)
        insert = f"insert into {table} ({columns}) select {columns} from {self._source_of(line, cleanup)} as new_row"
        if self._earlier_row:
            matches = [
                f"recorded.{self._database.column(name)} = {self._literal(name, self._earlier_row[name])}"
                for name in _IDENTIFYING_COLUMNS
            ]
            insert += f" where not exists (select 1 from {table} as recorded where {' and '.join(matches)})"
        self._earlier_row = json.loads(line)
        return insert

    def _source_of(self, line: bytes, cleanup: ExitStack) -> str:
        """Give what SQL can select a row from. A long row is staged, and `cleanup` drops its stage."""
        if len(line) <= _MOST_LITERAL_BYTES:
            row = json.loads(line)
            values = [f"{self._literal(name, value)} as {self._database.column(name)}" for name, value in row.items()]
            return f"(select {', '.join(values)})"
        stage = self._database.stage(SYNC_RUNS_COLUMNS)
        cleanup.callback(stage.drop)
        stage.write(line + b"\n")
        return stage.finish()

    def _create_or_extend(self) -> None:
        """Create the table, or add the columns and comments that an earlier release did not have."""
        connection = self._warehouse.state.connection
        comments = WantedComments.of_own_table(SYNC_RUNS, SYNC_RUNS_COLUMNS)
        stored = self._database.describe([SYNC_RUNS]).get(SYNC_RUNS)
        if not stored:
            texts = comments.build()
            self._database.create_table(SYNC_RUNS, SYNC_RUNS_COLUMNS, comments=texts)
            connection.sync_runs_comments = comments.as_written(texts)
            return
        if not is_sync_runs(stored):
            raise WarehouseError("The schema has a table or view of that name with other columns. Rename it.")
        missing = {name: kind for name, kind in SYNC_RUNS_COLUMNS.items() if name not in stored.columns}
        if missing:
            self._database.add_columns(SYNC_RUNS, missing)
        self._database.check_writable(SYNC_RUNS)
        last_written = connection.sync_runs_comments
        connection.sync_runs_comments = update_comments(self._warehouse, SYNC_RUNS, comments, last_written)

    def _json_line(self, result: SyncResult, shard: str) -> bytes:
        """Encode a run's row. Its lists and dicts become JSON text."""
        values = {**result, "config_id": self._config_id, "config_file": self._config_file, "shard": shard}
        row = {}
        for name in SYNC_RUNS_COLUMNS:
            value = values[name]
            row[name] = json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else value
        return without_nuls(json.dumps(row).encode())

    def _literal(self, name: str, value: object) -> str:
        """Write a value as SQL, cast to its column's type."""
        text = "null" if value is None else self._database.text(str(value))
        return f"cast({text} as {self._database.type_names[SYNC_RUNS_COLUMNS[name]]})"
