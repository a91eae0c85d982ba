"""Count a table's rows by account, to compare them with what was written."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from source_google_ads.warehouse.databases.interface import ColumnType, Database
from source_google_ads.warehouse.tables import Table

# Timestamps are summed modulo this prime, so that the sum of billions of them fits in 64 bits.
_MODULUS = 1_000_000_007
# The account under which a constant table is counted, since any shard may have written it.
ANY_ACCOUNT = "0"


class RowTotals(NamedTuple):
    """A row count and a checksum of the rows' `synced_at`, which detects a row replaced by an older copy."""

    rows: int = 0
    checksum: int = 0

    @classmethod
    def of(cls, table: Table, rows: int, synced_at: str) -> "RowTotals":
        """Give the totals that `count_rows` will find for so many rows written at `synced_at`."""
        if table.is_constant:
            return cls(rows, checksum=0)
        since_epoch = datetime.fromisoformat(synced_at) - datetime.fromtimestamp(0, UTC)
        micros = since_epoch // timedelta(microseconds=1)
        return cls(rows, checksum=rows * (micros % _MODULUS))

    def plus(self, added: "RowTotals") -> "RowTotals":
        return RowTotals(self.rows + added.rows, self.checksum + added.checksum)

    def minus(self, removed: "RowTotals") -> "RowTotals":
        return RowTotals(self.rows - removed.rows, self.checksum - removed.checksum)


class CountQuery(NamedTuple):
    """Which rows of a table to count. They are grouped by account, and with `is_by_day` by day too."""

    table: Table
    condition: str
    is_by_day: bool = False


class AccountCount(NamedTuple):
    """One row of a CountQuery's result: what the table holds of an account, on one day or on all days."""

    account_id: str
    # The day counted, or the earliest if all were. It is 0 in a table without days.
    day: int
    totals: RowTotals
    # The earliest `synced_at` of the rows, in epoch seconds.
    first_synced: int | None


def count_rows(database: Database, queries: Sequence[CountQuery]) -> list[list[AccountCount]]:
    """Run several counts as one SQL query, and give the result of each. An account with no rows is left out."""
    if not queries:
        return []
    results: list[list[AccountCount]] = [[] for _ in queries]
    selects = [_select(database, number, query) for number, query in enumerate(queries)]
    for number, customer_id, day, rows, checksum, first_micros in database.rows(" union all ".join(selects)):
        if rows and customer_id is not None:
            count = AccountCount(
                account_id=str(int(customer_id)),
                day=day.toordinal() if day else 0,
                totals=RowTotals(int(rows), int(checksum or 0)),
                first_synced=int(first_micros) // 10**6 if first_micros else None,
            )
            results[int(number)].append(count)
    return results


def _select(database: Database, number: int, query: CountQuery) -> str:
    """Build the SQL of one count. `number` tells its rows from those of the other counts in the union."""
    table = query.table
    first_day = f"min({table.day})" if table.day else f"cast(null as {database.type_names[ColumnType.DATE]})"
    if table.is_constant:
        account = ANY_ACCOUNT
        checksum = "0"
        group_by = ""
    else:
        account = "customer_id"
        checksum = f"sum(mod({database.epoch_micros('synced_at')}, {_MODULUS}))"
        group_by = f" group by customer_id, {table.day}" if query.is_by_day else " group by customer_id"
    return (
        f"select {number} as count_number, {account} as account_id, {first_day} as first_day, count(*) as row_count, "
        f"{checksum} as time_sum, {database.epoch_micros('min(synced_at)')} as first_synced "
        f"from {database.table(table.name)} where {query.condition}{group_by}"
    )
