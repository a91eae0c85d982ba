"""Read rows back from a table, for the rare cases in which the saved state does not say what it holds."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

from source_google_ads.common.days import ALL_DAYS, Span
from source_google_ads.warehouse.databases.interface import ColumnType, Database
from source_google_ads.warehouse.tables import Table, accounts_sql


def stored_rows(
    database: Database, table: Table, columns: Sequence[str], account_ids: Collection[str], span: Span
) -> Iterator[tuple[str, Iterable[dict[str, Any]]]]:
    """Yield the id of each account that has rows, with some columns of those rows. Times are epoch microseconds."""
    if not (columns and account_ids):
        return
    expressions = []
    for name in columns:
        column = database.column(name)
        expressions.append(database.epoch_micros(column) if table.columns[name] is ColumnType.TIMESTAMP else column)
    rows = database.rows(
        f"select customer_id, {', '.join(expressions)} from {database.table(table.name)} where {table.within(span)} "
        f"and customer_id in {accounts_sql(account_ids)} and id is not null order by customer_id"
    )
    for customer_id, account_rows in groupby(rows, key=itemgetter(0)):
        yield str(int(customer_id)), (dict(zip(columns, row[1:], strict=True)) for row in account_rows)


class StoredDays:
    """Each account's days in a report's table. One query fetches them for all accounts, when the first needs them."""

    def __init__(self, database: Database, table: Table) -> None:
        self._database = database
        self._table = table
        self._by_column: dict[str, dict[str, set[int]]] = {}

    def of(self, account_id: str) -> Collection[int]:
        """Give the days on which the account has any row."""
        return self._days_with("customer_id")[account_id]

    def with_ads(self, account_id: str) -> Collection[int]:
        """Give the days on which the account has a row with an `ad_id`."""
        return self._days_with("ad_id")[account_id]

    def first_synced(self, account_id: str) -> int | None:
        """Give the account's oldest day that `sync` wrote. A row that the user added has no `revision`."""
        return min(self._days_with("revision")[account_id], default=None)

    def rows(self, account_id: str, span: Span, columns: Sequence[str]) -> Iterator[dict[str, Any]]:
        """Yield some columns of the account's rows on some days. Each call is a query."""
        for _, rows in stored_rows(self._database, self._table, columns, [account_id], span):
            yield from rows

    def _days_with(self, column: str) -> dict[str, set[int]]:
        """Give, by account, the days on which some row has a value in a column."""
        if column not in self._by_column:
            days_by_account: dict[str, set[int]] = defaultdict(set)
            for customer_id, day in self._database.rows(
                f"select distinct customer_id, {self._table.day} from {self._database.table(self._table.name)} "
                f"where {self._table.within(ALL_DAYS)} and customer_id is not null and {column} is not null"
            ):
                days_by_account[str(int(customer_id))].add(day.toordinal())
            self._by_column[column] = days_by_account
        return self._by_column[column]
