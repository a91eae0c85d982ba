"""Stage a table's new rows, and build the SQL that replaces the old rows with them."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property

from source_google_ads.common.days import spans_of
from source_google_ads.engine.events import Replacement
from source_google_ads.warehouse.databases.interface import ColumnType, Database, Stage
from source_google_ads.warehouse.loading.row_totals import ANY_ACCOUNT
from source_google_ads.warehouse.tables import Table, accounts_sql, day_sql, days_sql

# A staging column. Its number identifies the set of columns that were not read for the row and keep their old values.
_UNREAD = "_google_ads_unread"
# The first alternative steps over an escaped backslash.
_NUL = re.compile(rb"(\\\\)|\\u0000")

# Day ordinals by account. A table without days uses the single day 0.
AccountDays = Mapping[str, Collection[int]]


def without_nuls(lines: bytes) -> bytes:
    """Replace the NUL character in JSON, since PostgreSQL's text cannot hold it."""
    return _NUL.sub(lambda found: found[1] or b"\\ufffd", lines) if b"\\u0000" in lines else lines


def _on_days(column: str, days: Iterable[int]) -> str:
    """Build a filter on these days, as literals so that BigQuery prunes partitions. Consecutive days become ranges."""
    spans = spans_of(set(days))
    tests = [f"{column} between {day_sql(each.first)} and {day_sql(each.last)}" for each in spans if each.days > 1]
    if single := [each.first for each in spans if each.days == 1]:
        tests.append(f"{column} in {days_sql(single)}")
    return f"({' or '.join(tests) or 'false'})"


class Batch:
    """The rows that a table gets in the next commit."""

    def __init__(self, database: Database, table: Table) -> None:
        self.table, self.size = table, 0
        self.rows: Counter[str] = Counter()
        self.replaced: defaultdict[str, set[int]] = defaultdict(set)
        self._database = database
        self._unread: dict[frozenset[str], int] = {frozenset(): 0}
        self._stages: list[Stage] = []

    def __bool__(self) -> bool:
        return bool(self.rows or self.replaced)

    def add(self, event: Replacement) -> None:
        account_id = ANY_ACCOUNT if self.table.is_constant else event.account_id
        if event.days:
            self.replaced[account_id].update(event.days)
        for chunk in (chunk for chunk in event.chunks if chunk.rows):
            number = self._unread.setdefault(event.unread | chunk.unread, len(self._unread))
            unread = b',"%b":%d' % (_UNREAD.encode(), number) if number else b""
            lines = chunk.lines.replace(b"\n", chunk.stamp + unread + b"}\n")
            self._stage.write(without_nuls(lines))
            self.rows[account_id] += chunk.rows
            self.size += len(lines)

    def drop(self) -> None:
        for stage in self._stages:
            stage.drop()

    def replace_condition(self, accounts: Iterable[str], days: Iterable[int] = ()) -> str:
        """Build the SQL condition for the rows that may be replaced: by id, or by these accounts and days."""
        if self.table.is_upserted:
            return f"id in (select id from {self._source})"
        if self.table.is_constant:
            return "true"
        of_accounts = f"customer_id in {accounts_sql(accounts)}"
        return f"{_on_days(self.table.day, days)} and {of_accounts}" if self.table.day else of_accounts

    def select_deleted(self, stale: AccountDays, staged_days: str | None) -> str:
        """Build the query for the table's name, and the number of `stale` rows that no new row takes the place of."""
        database, table = self._database, self.table
        condition = self._stale_condition(stale, staged_days)
        if self.rows:
            condition += f" and not exists (select 1 from {self._source} as fresh where fresh.id = old.id)"
        return (
            f"select {database.text(table.name)} as table_name, count(*) as row_count "
            f"from {database.table(table.name)} as old where {condition}"
        )

    def statements(self, stale: AccountDays, staged_days: str | None, stored_columns: Sequence[str]) -> list[str]:
        """Build the SQL that replaces the `stale` rows.

        For a report, `staged_days` names the staging table that lists the accounts and days to delete.
        """
        database, table = self._database, self.table
        target, names = database.table(table.name), list(map(database.column, table.columns))
        statements, condition = [], ""
        # Another shard may have filled a constant table since it was counted.
        if stale or (table.is_constant and self.replaced):
            condition = self._stale_condition(stale, staged_days)
            statements.append(f"delete from {target} as old where {condition}")
        if not self.rows:
            return statements
        values, days = [f"fresh.{name}" for name in names], [day for each in self.replaced.values() for day in each]
        on_days = _on_days(f"fresh.{table.day}", days) if table.day else "true"
        insert = f"insert into {target} ({', '.join(names)}) select {', '.join(values)} from {self._source} as fresh"
        # Retired columns and those that the user added get no new values, so copy them over from the replaced rows.
        others = [name for name in stored_columns if name not in table.columns]
        unread = [name for name in table.columns if any(name in each for each in self._unread)]
        if not (stale and table.is_keyed and (others or unread)):
            return [*statements, f"{insert} where {on_days}"]
        kept = self._stage_old_values(condition, [*unread, *others])
        values = [*map(self._value, table.columns), *(f"kept.{database.column(name)}" for name in others)]
        return [
            *statements,
            f"insert into {target} ({', '.join([*names, *map(database.column, others)])}) select {', '.join(values)} "
            f"from {self._source} as fresh join {kept} as kept on kept.id = fresh.id where {on_days}",
            # New rows are inserted without those columns, so that they get their defaults.
            f"{insert} where {on_days} and not exists (select 1 from {kept} as kept where kept.id = fresh.id)",
        ]

    @cached_property
    def _stage(self) -> Stage:
        self._stages.append(self._database.stage({**self.table.columns, _UNREAD: ColumnType.INTEGER}))
        return self._stages[-1]

    @cached_property
    def _source(self) -> str:
        return self._stage.finish()

    def _stale_condition(self, stale: AccountDays, staged_days: str | None) -> str:
        table = self.table
        condition = self.replace_condition(stale, (day for days in stale.values() for day in days))
        if not table.day:
            return condition
        same = f"listed.account_id = old.customer_id and listed.report_day = old.{table.day}"
        listed = f"{staged_days} as listed where listed.table_name = {self._database.text(table.name)} and {same}"
        return f"{condition} and exists (select 1 from {listed})"

    def _stage_old_values(self, condition: str, columns: Sequence[str]) -> str:
        """Copy some columns of the rows about to be replaced into a staging table, with one row for each id."""
        database = self._database
        names = ", ".join(map(database.column, ["id", *columns]))
        ranked = (
            f"select {names}, row_number() over (partition by id order by synced_at desc nulls last) as copy_number "
            f"from {database.table(self.table.name)} as old where {condition}"
        )
        self._stages.append(database.stage_query(f"select {names} from ({ranked}) as ranked where copy_number = 1"))
        return self._stages[-1].finish()

    def _value(self, name: str) -> str:
        column, unread = self._database.column(name), self._database.column(_UNREAD)
        if numbers := ", ".join(str(number) for columns, number in self._unread.items() if name in columns):
            return f"case when fresh.{unread} in ({numbers}) then kept.{column} else fresh.{column} end"
        return f"fresh.{column}"
