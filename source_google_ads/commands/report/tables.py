"""The tables that a report may read, as they are in one warehouse, whether `sync` or Airbyte loaded them."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from source_google_ads.catalog.records.stamps import DELETED_AT
from source_google_ads.commands.report.dialects import DIALECTS
from source_google_ads.common.problems import ConfigError
from source_google_ads.warehouse.address import System
from source_google_ads.warehouse.databases.interface import ColumnType, Database, StoredTable
from source_google_ads.warehouse.tables import accounts_sql
from source_google_ads.warehouse.warehouse import STATE


class Tables:
    """A schema, seen by a report that may be narrowed to some accounts."""

    def __init__(self, database: Database, account_ids: Sequence[int]) -> None:
        self.database = database
        self.dialect = DIALECTS[database.address.system]
        self.account_ids = account_ids
        self._described: dict[str, StoredTable | None] = {}

    def describe(self, names: Iterable[str]) -> None:
        """Look up some tables at once, which is quicker than one by one."""
        new_names = [name for name in names if name not in self._described]
        if new_names:
            found = self.database.describe(new_names)
            self._described |= {name: found.get(name) for name in new_names}

    def columns(self, name: str) -> Sequence[str]:
        """List a table's columns, of which a missing table has none."""
        self.describe([name])
        stored = self._described[name]
        return stored.columns if stored else ()

    def has(self, name: str, *columns: str) -> bool:
        stored_columns = self.columns(name)
        return bool(stored_columns) and all(column in stored_columns for column in columns)

    def require(self, name: str, columns: Iterable[str]) -> None:
        missing = [column for column in columns if column not in self.columns(name)]
        if missing:
            raise ConfigError(
                f"The table {name} has no column {', '.join(missing)}, which this report needs. If Airbyte loads it, "
                "select the stream's columns there, and sync."
            )

    def name(self, name: str) -> str:
        """Quote a table's name. DuckDB's has no file name in it, so that a view outlives a copy of the file."""
        address = self.database.address
        is_named_like_schema = Path(address.location).name.lower().startswith(f"{address.schema.lower()}.")
        if address.system is System.DUCKDB and not is_named_like_schema:
            return f"{self.database.column(address.schema)}.{self.database.column(name)}"
        return self.database.table(name)

    def cast(self, expression: str, column_type: ColumnType) -> str:
        return f"cast({expression} as {self.database.type_names[column_type]})"

    @property
    def of_accounts(self) -> str:
        """Write the condition for the rows of the chosen accounts."""
        if self.account_ids:
            return f"customer_id in {accounts_sql(map(str, self.account_ids))}"
        return "customer_id is not null"

    def is_live(self, name: str) -> str:
        """Write the condition that leaves out the deletions, which some of Airbyte's destinations keep as rows."""
        return f"{DELETED_AT} is null" if self.has(name, DELETED_AT) else "true"

    def may_hold_old_revisions(self, name: str) -> bool:
        """Tell whether a report's table may have rows that a later revision replaced. One of `sync`'s never does."""
        is_from_airbyte = self.has(name, "_airbyte_raw_id") or not self.has(STATE)
        return is_from_airbyte and self.has(name, "revision")
