"""Commit rows and their streams' states in one transaction, and track the tallies that each table should have."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack

import msgspec

from source_google_ads.common import days
from source_google_ads.common.days import Span, day_text
from source_google_ads.warehouse.databases.interface import ColumnType, StoredTable
from source_google_ads.warehouse.loading.batch import AccountDays, Batch
from source_google_ads.warehouse.loading.row_totals import Count, RowTotals, count, total
from source_google_ads.warehouse.records import Audit
from source_google_ads.warehouse.warehouse import Commit, Warehouse

_LISTED_DAYS = {"table_name": ColumnType.TEXT, "account_id": ColumnType.INTEGER, "report_day": ColumnType.DATE}

# By account and day.
_Tallies = dict[str, dict[int, RowTotals]]


class _CountedDays:
    """The days of one report that have been counted in this run. A run replaces each day once at most."""

    def __init__(self) -> None:
        self.spans: defaultdict[str, list[Span]] = defaultdict(list)
        self.row_totals: _Tallies = {}


class Committer:
    """Commits batches, first counting the rows that they replace so that it can skip a DELETE that would match none."""

    def __init__(self, warehouse: Warehouse, synced_at: str) -> None:
        self._warehouse, self._database, self._synced_at = warehouse, warehouse.database, synced_at
        self._counted: defaultdict[str, _CountedDays] = defaultdict(_CountedDays)

    def commit(
        self,
        batches: Sequence[Batch],
        commit: Commit,
        stored: Mapping[str, StoredTable],
        accounts: Collection[str],
        before_commit: Callable[[Counter[str]], None],
    ) -> Counter[str]:
        """Add the batches to `commit`, update their streams' tallies, run it, and give the rows deleted by table.

        `accounts` are all of this run's. `before_commit` is given the same counts, and may add to the commit.
        """
        streams = {name: record for (_, name), record in commit.streams.items() if record}
        audited = [each for each in batches if each.table.name in streams]
        stale = self._count(audited, accounts)
        with ExitStack() as staged:
            reports = (each.table.name for each in audited if each.table.day)
            listed = self._stage_days({name: stale[name] for name in reports}, staged)
            for batch in batches:
                name = batch.table.name
                # Where nothing was counted, any of the batch's accounts may have rows.
                old_rows: AccountDays = stale.get(name, batch.replaced or dict.fromkeys(batch.rows, ()))
                commit.statements += batch.statements(old_rows, listed, stored[name].columns)
                if name in streams:
                    streams[name].audit = self._updated_audit(streams[name].audit, batch, stale[name])
            deleted = self._count_deleted(audited, stale, listed)
            before_commit(deleted)
            self._warehouse.commit(commit)
        for batch in (each for each in batches if each.table.day):
            counted = self._counted[batch.table.name]
            for account_id, replaced in batch.replaced.items():
                for span in days.spans_of(replaced):
                    counted.spans[account_id] = days.without(counted.spans[account_id], span)
                for day in replaced:
                    counted.row_totals.get(account_id, {}).pop(day, None)
        return deleted

    def _count_deleted(
        self, batches: Sequence[Batch], stale: Mapping[str, AccountDays], staged_days: str | None
    ) -> Counter[str]:
        selects = [
            batch.select_deleted(stale[batch.table.name], staged_days)
            for batch in batches
            if stale[batch.table.name] and not batch.table.is_upserted
        ]
        if not selects:
            return Counter()
        return Counter({name: int(rows) for name, rows in self._database.rows(" union all ".join(selects))})

    def _count(self, batches: Sequence[Batch], accounts: Collection[str]) -> dict[str, _Tallies]:
        """Count the stored rows that each batch replaces."""
        counts, asked = [], {}
        for batch in batches:
            if not batch.table.day:
                counts.append(Count(batch.table, batch.replace_condition(batch.replaced)))
                continue
            spans = self._counted[batch.table.name].spans
            unknown = {day for each, some in batch.replaced.items() for day in some if not days.holds(spans[each], day)}
            # If the warehouse bills for a day's whole partition, count all accounts at once, or a backfill would pay
            # for that day once for each account.
            account_ids = {*batch.replaced, *(accounts if self._database.bills_whole_days else ())}
            if unknown:
                counts.append(Count(batch.table, batch.replace_condition(account_ids, unknown), is_by_day=True))
                asked[batch.table.name] = account_ids, days.spans_of(unknown)
        stale: dict[str, _Tallies] = {batch.table.name: {} for batch in batches}
        for (table, *_), found in zip(counts, count(self._database, counts), strict=True):
            row_totals = self._counted[table.name].row_totals if table.day else stale[table.name]
            for account_id, day, totals, _ in found:
                row_totals.setdefault(account_id, {})[day] = totals
        for name, (account_ids, new_spans) in asked.items():
            spans = self._counted[name].spans
            for account_id, span in ((account_id, span) for account_id in account_ids for span in new_spans):
                spans[account_id] = days.joined(spans[account_id], span)
        for batch in (each for each in batches if each.table.day):
            for account_id, replaced in batch.replaced.items():
                known = self._counted[batch.table.name].row_totals.get(account_id, {})
                if with_rows := {day: known[day] for day in replaced if day in known}:
                    stale[batch.table.name][account_id] = with_rows
        return stale

    def _stage_days(self, stale: Mapping[str, AccountDays], staged: ExitStack) -> str | None:
        """Stage each report's accounts and days, of which there may be too many to write into a statement."""
        if not any(stale.values()):
            return None
        stage = self._database.stage(_LISTED_DAYS)
        staged.callback(stage.drop)
        for name, by_account in stale.items():
            for account_id, some in by_account.items():
                rows = [dict(zip(_LISTED_DAYS, (name, int(account_id), day_text(day)), strict=True)) for day in some]
                stage.write(msgspec.json.Encoder().encode_lines(rows))
        return stage.finish()

    def _updated_audit(self, audit: Audit, batch: Batch, stale: _Tallies) -> Audit:
        """Give the audit with the batch's rows added and the replaced rows subtracted.

        The table is not recounted, so that a change made by someone else still shows at the next audit.
        """
        if audit.row_totals is None:
            return audit
        row_totals, first = dict(audit.row_totals), audit.first_day
        for account_id in stale.keys() | batch.rows.keys():
            counted = (
                totals for day, totals in stale.get(account_id, {}).items() if not day or (first and day >= first)
            )
            added = RowTotals.of(batch.table, batch.rows[account_id], self._synced_at)
            left = (
                RowTotals()
                if batch.table.is_constant
                else row_totals.get(account_id, RowTotals()).plus(total(counted), -1)
            )
            row_totals[account_id] = left.plus(added)
        first_days = [first, *(min(some) for some in batch.replaced.values())]
        return msgspec.structs.replace(
            audit, row_totals=row_totals, first_day=min(filter(None, first_days), default=None)
        )
