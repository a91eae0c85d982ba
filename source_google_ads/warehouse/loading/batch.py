"""Stage a table's new rows, and build the SQL that replaces the old rows with them.

In the SQL, `old` is the table, `fresh` is the staged rows, and `kept` is the old values that new rows take over.
The *stale* rows are the stored ones that a batch replaces.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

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


class ReplacedDays(NamedTuple):
    """Some days of an account that were read together, and how many rows they now have."""

    account_id: str
    days: Sequence[int]
    rows: int


class Batch:
    """The rows that a table gets in the next commit."""

    def __init__(self, database: Database, table: Table) -> None:
        self.table = table
        self.staged_bytes = 0
        # By account: how many new rows there are, and the days that they replace. Upserted rows replace no days.
        self.rows: Counter[str] = Counter()
        self.replaced: defaultdict[str, set[int]] = defaultdict(set)
        self.replacements: list[ReplacedDays] = []
        self._database = database
        # Each set of unread columns that some rows have, with its number in the column `_UNREAD`.
        self._unread_numbers: dict[frozenset[str], int] = {frozenset(): 0}
        self._stages_to_drop: list[Stage] = []

    @property
    def is_empty(self) -> bool:
        return not self.rows and not self.replaced

    def add(self, event: Replacement) -> None:
        """Stage an account's new rows, and note the days that they replace."""
        account_id = ANY_ACCOUNT if self.table.is_constant else event.account_id
        rows_before = self.rows[account_id]
        for chunk in event.chunks:
            if not chunk.rows:
                continue
            # A chunk's lines are JSON objects with no closing brace, so one `replace` completes them all.
            line_end = chunk.stamp + self._unread_json(event.unread | chunk.unread) + b"}\n"
            lines = chunk.lines.replace(b"\n", line_end)
            self._stage.write(without_nuls(lines))
            self.rows[account_id] += chunk.rows
            self.staged_bytes += len(lines)
        if event.days:
            self.replaced[account_id].update(event.days)
            self.replacements.append(ReplacedDays(account_id, event.days, self.rows[account_id] - rows_before))

    def drop(self) -> None:
        """Delete all that the batch has staged."""
        for stage in self._stages_to_drop:
            stage.drop()

    def replace_condition(self, account_ids: Iterable[str], days: Iterable[int] = ()) -> str:
        """Build the SQL condition for the rows that may be replaced: by id, or by these accounts and days."""
        if self.table.is_upserted:
            return self._upserted_condition()
        if self.table.is_constant:
            return "true"
        of_accounts = f"customer_id in {accounts_sql(account_ids)}"
        return f"{_on_days(self.table.day, days)} and {of_accounts}" if self.table.day else of_accounts

    def select_deleted(self, stale: AccountDays, staged_days: str | None) -> str:
        """Build the query for the table's name, and the number of `stale` rows that no new row takes the place of."""
        condition = self._stale_condition(stale, staged_days)
        if self.rows:
            condition += f" and not exists (select 1 from {self._staged_rows} as fresh where fresh.id = old.id)"
        return (
            f"select {self._database.text(self.table.name)} as table_name, count(*) as row_count "
            f"from {self._target} as old where {condition}"
        )

    def statements(self, stale: AccountDays, staged_days: str | None, stored_columns: Sequence[str]) -> list[str]:
        """Build the SQL that deletes the `stale` rows and inserts the new ones.

        For a report, `staged_days` names the staging table that lists the accounts and days to delete.
        """
        statements = []
        # A constant table is emptied even if no rows were counted in it, since another shard may have filled it since.
        if stale or (self.table.is_constant and self.replaced):
            statements.append(f"delete from {self._target} as old where {self._stale_condition(stale, staged_days)}")
        if not self.rows:
            return statements

        insert = self._insert()
        # Retired columns and those that the user added get no new values, so copy them over from the replaced rows.
        extra_columns = [name for name in stored_columns if name not in self.table.columns]
        kept_columns = [*self._unread_columns(), *extra_columns]
        if not (stale and kept_columns and self.table.is_keyed):
            return [*statements, insert]
        kept = self._stage_old_values(self._stale_condition(stale, staged_days), kept_columns)
        return [
            *statements,
            self._insert_with_old_values(kept, extra_columns),
            # Rows with a new id are inserted without the extra columns, so that they get their defaults.
            f"{insert} and not exists (select 1 from {kept} as kept where kept.id = fresh.id)",
        ]

    @property
    def _target(self) -> str:
        return self._database.table(self.table.name)

    @cached_property
    def _stage(self) -> Stage:
        """The stage of the new rows, which is created when the first is written."""
        stage = self._database.stage({**self.table.columns, _UNREAD: ColumnType.INTEGER})
        self._stages_to_drop.append(stage)
        return stage

    @cached_property
    def _staged_rows(self) -> str:
        """The name under which SQL reads the new rows. No row can be added once it has been asked for."""
        return self._stage.finish()

    def _unread_json(self, unread_columns: frozenset[str]) -> bytes:
        """Give the JSON member that marks a row as lacking these columns, or nothing if it lacks none."""
        if not unread_columns:
            return b""
        number = self._unread_numbers.setdefault(unread_columns, len(self._unread_numbers))
        return f',"{_UNREAD}":{number}'.encode()

    def _unread_columns(self) -> list[str]:
        """List the stream's columns that were not read for some of the new rows."""
        unread = set[str]().union(*self._unread_numbers)
        return [name for name in self.table.columns if name in unread]

    def _upserted_condition(self) -> str:
        """Build the SQL condition for the ids of the new rows. It names their accounts, so that others are skipped."""
        if not self.rows:
            return "false"
        of_ids = f"id in (select id from {self._staged_rows})"
        if ANY_ACCOUNT in self.rows:  # a constant table, or sync_status
            return of_ids
        return f"customer_id in {accounts_sql(self.rows)} and {of_ids}"

    def _stale_condition(self, stale: AccountDays, staged_days: str | None) -> str:
        """Build the SQL condition for the `stale` rows.

        For a report, `replace_condition` matches every stale day in every stale account. The table `staged_days`
        narrows that to the right pairs.
        """
        condition = self.replace_condition(stale, _all_days(stale))
        if not self.table.day:
            return condition
        return (
            f"{condition} and exists (select 1 from {staged_days} as listed "
            f"where listed.table_name = {self._database.text(self.table.name)} "
            f"and listed.account_id = old.customer_id and listed.report_day = old.{self.table.day})"
        )

    def _fresh_condition(self) -> str:
        """Build the SQL condition for the staged rows to insert: in a report, those of the replaced days."""
        return _on_days(f"fresh.{self.table.day}", _all_days(self.replaced)) if self.table.day else "true"

    def _insert(self) -> str:
        columns = [self._database.column(name) for name in self.table.columns]
        values = [f"fresh.{column}" for column in columns]
        return (
            f"insert into {self._target} ({', '.join(columns)}) select {', '.join(values)} "
            f"from {self._staged_rows} as fresh where {self._fresh_condition()}"
        )

    def _insert_with_old_values(self, kept: str, extra_columns: Sequence[str]) -> str:
        """Build the INSERT of the new rows whose id is in the staging table `kept`, which fills in what they lack."""
        columns = [self._database.column(name) for name in (*self.table.columns, *extra_columns)]
        values = [self._new_or_kept_value(name) for name in self.table.columns]
        values += [f"kept.{self._database.column(name)}" for name in extra_columns]
        return (
            f"insert into {self._target} ({', '.join(columns)}) select {', '.join(values)} "
            f"from {self._staged_rows} as fresh join {kept} as kept on kept.id = fresh.id "
            f"where {self._fresh_condition()}"
        )

    def _new_or_kept_value(self, name: str) -> str:
        """Build the SQL for a column's value: the old one in the rows for which it was not read, else the new one."""
        column = self._database.column(name)
        numbers = [str(number) for unread_columns, number in self._unread_numbers.items() if name in unread_columns]
        if not numbers:
            return f"fresh.{column}"
        is_unread = f"fresh.{self._database.column(_UNREAD)} in ({', '.join(numbers)})"
        return f"case when {is_unread} then kept.{column} else fresh.{column} end"

    def _stage_old_values(self, condition: str, columns: Sequence[str]) -> str:
        """Copy some columns of the rows about to be replaced into a staging table, one row an id, and give its name."""
        names = ", ".join(self._database.column(name) for name in ("id", *columns))
        ranked = (
            f"select {names}, row_number() over (partition by id order by synced_at desc nulls last) as copy_number "
            f"from {self._target} as old where {condition}"
        )
        stage = self._database.stage_query(f"select {names} from ({ranked}) as ranked where copy_number = 1")
        self._stages_to_drop.append(stage)
        return stage.finish()


def without_nuls(lines: bytes) -> bytes:
    """Replace the NUL character in JSON with U+FFFD, since PostgreSQL's text cannot hold it."""
    if b"\\u0000" not in lines:
        return lines
    return _NUL.sub(lambda match: match[1] or b"\\ufffd", lines)


def _all_days(days_by_account: AccountDays) -> set[int]:
    return set[int]().union(*days_by_account.values())


def _on_days(column: str, days: Iterable[int]) -> str:
    """Build a filter on these days, as literals so that BigQuery skips the others. Consecutive days become ranges."""
    spans = spans_of(days)
    conditions = [f"{column} between {day_sql(span.first)} and {day_sql(span.last)}" for span in spans if span.days > 1]
    if single_days := [span.first for span in spans if span.days == 1]:
        conditions.append(f"{column} in {days_sql(single_days)}")
    return f"({' or '.join(conditions) or 'false'})"
