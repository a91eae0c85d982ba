"""Look up which days a report's table holds, for the rare read that the saved state cannot tell."""

from collections import defaultdict
from collections.abc import Collection
from functools import cached_property

from source_google_ads.timing.days import ALL_DAYS
from source_google_ads.warehouse.audit import on_days
from source_google_ads.warehouse.databases.interface import Database
from source_google_ads.warehouse.tables import Table


class StoredDays:
    """Each account's days in one table. One query fetches them all, when the first is needed."""

    def __init__(self, database: Database, table: Table) -> None:
        self._database = database
        self._table = table

    def of(self, account_id: str) -> Collection[int]:
        return self._is_synced_by_day[account_id].keys()

    def first_synced(self, account_id: str) -> int | None:
        return min((day for day, is_synced in self._is_synced_by_day[account_id].items() if is_synced), default=None)

    @cached_property
    def _is_synced_by_day(self) -> dict[str, dict[int, bool]]:
        """A row that the user added has no `revision`."""
        table = self._table
        found: dict[str, dict[int, bool]] = defaultdict(dict)
        for account, day, synced_rows in self._database.rows(
            f"select customer_id, {table.day}, count(revision) from {self._database.table(table.name)} "
            f"where {on_days(table, ALL_DAYS)} and customer_id is not null group by customer_id, {table.day}"
        ):
            found[str(int(account))][day.toordinal()] = synced_rows > 0
        return found
