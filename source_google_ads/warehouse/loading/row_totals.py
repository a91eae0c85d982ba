"""Count a table's rows by account, to compare them with what was written."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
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
    times: int = 0

    @classmethod
    def of(cls, table: Table, rows: int, synced_at: str) -> "RowTotals":
        micros = (datetime.fromisoformat(synced_at) - datetime.fromtimestamp(0, UTC)) // timedelta.resolution
        return cls(rows, 0 if table.is_constant else rows * (micros % _MODULUS))

    def plus(self, other: "RowTotals", sign: int = 1) -> "RowTotals":
        return RowTotals(self.rows + sign * other.rows, self.times + sign * other.times)


class Counted(NamedTuple):
    """The tally of an account's rows in a table, for one day or for all days."""

    account_id: str
    # The day counted, or the earliest if all were. It is 0 in a table without days.
    day: int
    totals: RowTotals
    first_synced: int | None


class Count(NamedTuple):
    """Which rows of a table to count."""

    table: Table
    condition: str
    is_by_day: bool = False


def count(database: Database, counts: Sequence[Count]) -> list[list[Counted]]:
    """Make several counts in one query."""
    found: defaultdict[int, list[Counted]] = defaultdict(list)
    selects = " union all ".join(_select(database, number, each) for number, each in enumerate(counts))
    for number, account, day, rows, times, first in database.rows(selects) if counts else ():
        if rows and account is not None:
            totals, first_synced = RowTotals(int(rows), int(times or 0)), int(first) // 10**6 if first else None
            found[number].append(Counted(str(int(account)), day.toordinal() if day else 0, totals, first_synced))
    return [found[number] for number in range(len(counts))]


def total(row_totals: Iterable[RowTotals]) -> RowTotals:
    return RowTotals(*map(sum, zip(*row_totals, strict=True)))


def _select(database: Database, number: int, count: Count) -> str:
    table, condition, is_by_day = count
    micros = database.epoch_micros("synced_at")
    day = f"min({table.day})" if table.day else f"cast(null as {database.type_names[ColumnType.DATE]})"
    account, times = (ANY_ACCOUNT, "0") if table.is_constant else ("customer_id", f"sum(mod({micros}, {_MODULUS}))")
    groups = "" if table.is_constant else f" group by customer_id{f', {table.day}' * is_by_day}"
    return (
        f"select {number} as count_number, {account} as account_id, {day} as first_day, count(*) as row_count, "
        f"{times} as time_sum, {database.epoch_micros('min(synced_at)')} as first_synced "
        f"from {database.table(table.name)} where {condition}{groups}"
    )
