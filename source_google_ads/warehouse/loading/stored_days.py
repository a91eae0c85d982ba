"""Look up which days a report's table holds, for the rare read that the saved state cannot tell."""

from collections import defaultdict
from collections.abc import Collection

from source_google_ads.common.days import ALL_DAYS
from source_google_ads.warehouse.databases.interface import Database
from source_google_ads.warehouse.loading.audit import on_days
from source_google_ads.warehouse.tables import Table


class StoredDays:
    """Each account's days in one table. One query fetches them for all accounts, when the first needs them."""

    def __init__(self, database: Database, table: Table) -> None:
        self._database = database
        self._table = table
        self._by_column: dict[str, dict[str, set[int]]] = {}

    def of(self, account_id: str) -> Collection[int]:
        return self._days_with("customer_id")[account_id]

    def with_ads(self, account_id: str) -> Collection[int]:
        return self._days_with("ad_id")[account_id]

    def first_synced(self, account_id: str) -> int | None:
        return min(self._days_with("revision")[account_id], default=None)  # a row that the user added has none

    def _days_with(self, column: str) -> dict[str, set[int]]:
        """Give, by account, the days on which some row has a value in a column."""
        if column not in self._by_column:
            table = self._table
            found: dict[str, set[int]] = defaultdict(set)
            for account, day in self._database.rows(
                f"select distinct customer_id, {table.day} from {self._database.table(table.name)} "
                f"where {on_days(table, ALL_DAYS)} and customer_id is not null and {column} is not null"
            ):
                found[str(int(account))].add(day.toordinal())
            self._by_column[column] = found
        return self._by_column[column]
