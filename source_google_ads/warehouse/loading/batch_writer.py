"""Turn batches into the statements of a commit, and keep the audits' totals in step with them."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager

import msgspec

from source_google_ads.common.days import day_text
from source_google_ads.warehouse.databases.interface import ColumnType, Database, StoredTable
from source_google_ads.warehouse.loading import audit
from source_google_ads.warehouse.loading.batch import AccountDays, Batch
from source_google_ads.warehouse.loading.replaced_rows import DailyTotals, ReplacedRowCounter
from source_google_ads.warehouse.warehouse import Commit

# The columns of the staging table that lists the reports' days to delete.
_DAYS_TO_DELETE = {"table_name": ColumnType.TEXT, "account_id": ColumnType.INTEGER, "report_day": ColumnType.DATE}


class BatchWriter:
    """Adds batches to commits, first counting the stored rows that they replace."""

    def __init__(self, database: Database, synced_at: str) -> None:
        self._database = database
        self._synced_at = synced_at
        self._counter = ReplacedRowCounter(database)

    @contextmanager
    def added_to(
        self,
        commit: Commit,
        batches: Sequence[Batch],
        stored_tables: Mapping[str, StoredTable],
        all_account_ids: Collection[str],
    ) -> Iterator[Counter[str]]:
        """Add the batches' SQL to `commit`, update the audits in it, and yield how many rows it deletes, by table.

        Run the commit inside the `with` block, since its SQL reads a staging table that is dropped afterwards.
        """
        records = {name: record for (_, name), record in commit.streams.items() if record}
        # sync_status and `as_written` queries have no saved state, and so no audit.
        audited = [batch for batch in batches if batch.table.name in records]
        stale = self._counter.count(audited, all_account_ids)
        with ExitStack() as staged:
            stale_days = {batch.table.name: stale[batch.table.name] for batch in audited if batch.table.day}
            staged_days = self._stage_days(stale_days, staged)
            for batch in batches:
                name = batch.table.name
                old_rows: AccountDays
                if name in records:
                    old_rows = stale[name]
                    records[name].audit = audit.after_batch(records[name].audit, batch, stale[name], self._synced_at)
                else:  # nothing was counted, so any of the batch's accounts may have rows
                    old_rows = batch.replaced or dict.fromkeys(batch.rows, ())
                commit.statements += batch.statements(old_rows, staged_days, stored_tables[name].columns)
            yield self._count_deleted(audited, stale, staged_days)
        self._counter.forget(batches)

    def _stage_days(self, stale: Mapping[str, AccountDays], staged: ExitStack) -> str | None:
        """Put each report's stale accounts and days in a staging table, and give its name, or None if there are none.

        There may be too many of them to write into a statement.
        """
        if not any(stale.values()):
            return None
        stage = self._database.stage(_DAYS_TO_DELETE)
        staged.callback(stage.drop)
        for name, days_by_account in stale.items():
            for account_id, days in days_by_account.items():
                rows = [
                    {"table_name": name, "account_id": int(account_id), "report_day": day_text(day)} for day in days
                ]
                stage.write(msgspec.json.Encoder().encode_lines(rows))
        return stage.finish()

    def _count_deleted(
        self, batches: Sequence[Batch], stale: Mapping[str, DailyTotals], staged_days: str | None
    ) -> Counter[str]:
        """Count, by table, the stale rows that no new row takes the place of: those that Google has dropped."""
        deleted: Counter[str] = Counter()
        selects = []
        for batch in batches:
            name = batch.table.name
            if not stale[name] or batch.table.is_upserted:
                continue
            if batch.table.day and self._database.bills_whole_days:  # comparing ids would add a quarter to the bill
                deleted[name] = _net_loss(batch, stale[name])
            else:
                selects.append(batch.select_deleted(stale[name], staged_days))
        if selects:
            deleted.update({name: int(rows) for name, rows in self._database.rows(" union all ".join(selects))})
        return deleted


def _net_loss(batch: Batch, stale: DailyTotals) -> int:
    """Add up by how many rows each replaced day has shrunk."""
    lost = 0
    for replacement in batch.replacements:
        old_days = stale.get(replacement.account_id, {})
        old_rows = sum(old_days[day].rows for day in replacement.days if day in old_days)
        lost += max(0, old_rows - replacement.rows)
    return lost
