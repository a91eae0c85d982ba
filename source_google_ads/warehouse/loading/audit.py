"""The audit's rules: when a table is counted, what it should hold, and which accounts differ from that.

A stream's saved `Audit` has the totals of the rows that were written for each account. Every commit updates them, and
an audit compares them with a count of the table.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from msgspec import structs

from source_google_ads.common.days import ALL_DAYS, Span
from source_google_ads.common.log import Log
from source_google_ads.common.problems import some_of
from source_google_ads.common.schedule import DAY, is_due
from source_google_ads.warehouse.loading.batch import Batch
from source_google_ads.warehouse.loading.replaced_rows import DailyTotals
from source_google_ads.warehouse.loading.row_totals import ANY_ACCOUNT, AccountCount, CountQuery, RowTotals
from source_google_ads.warehouse.records import Audit
from source_google_ads.warehouse.tables import Table


class AuditedAccounts(NamedTuple):
    """The ids of the accounts that an audit covers. Other accounts' rows are left alone."""

    # Those that the saved state says were read before.
    synced: set[str]
    # Those that this run reads.
    current: set[str]
    # The `synced` ones that have a saved ledger, and so should have rows.
    with_ledgers: set[str]


class AuditResult(NamedTuple):
    """What an audit of one table found."""

    # The record to save, with the table's own counts as its totals.
    audit: Audit
    # The accounts to read again.
    differing: set[str]


def is_audit_due(audit: Audit, generation: int, now: int) -> bool:
    """An audit is due daily, and at once if the table has a new generation, as after it was emptied or dropped."""
    return audit.generation != generation or is_due(audit.checked_at, DAY, now)


def count_query(table: Table, audit: Audit) -> CountQuery:
    """Choose the rows that an audit counts. Those before a report's first synced day are the user's own."""
    synced_days = Span(audit.first_day or ALL_DAYS.first, ALL_DAYS.last)
    return CountQuery(table, table.within(synced_days))


def compare(
    table: Table, audit: Audit, counts: Sequence[AccountCount], accounts: AuditedAccounts, generation: int, now: int
) -> AuditResult:
    """Compare a table's `counts` with the totals saved in `audit`. `generation` is the table's present one."""
    audited_ids = {ANY_ACCOUNT} if table.is_constant else accounts.synced | accounts.current
    in_table = dict.fromkeys(audited_ids, RowTotals())
    for count in counts:
        if count.account_id in audited_ids:
            in_table[count.account_id] = count.totals

    if not table.is_constant:
        differing = _differing_accounts(audit, in_table, accounts)
    elif _constant_table_differs(audit, in_table[ANY_ACCOUNT], accounts):
        differing = accounts.synced | accounts.current
    else:
        differing = set()
    if audit.generation != generation:  # the table was emptied or dropped, or lost a column
        differing |= accounts.synced

    first_day = audit.first_day or min((count.day for count in counts if count.day), default=None)
    return AuditResult(Audit(generation, checked_at=now, first_day=first_day, row_totals=in_table), differing)


def _differing_accounts(audit: Audit, in_table: Mapping[str, RowTotals], accounts: AuditedAccounts) -> set[str]:
    """Find the accounts whose rows are not those that were written, or that have rows but no saved state."""
    with_rows = {account_id for account_id, totals in in_table.items() if totals.rows}
    differing = with_rows - accounts.synced
    if audit.row_totals is None:
        # Release 0.2.0 saved no totals, so we can only detect an account that has a ledger but no rows.
        return differing | (accounts.with_ledgers - with_rows)
    for account_id, totals in in_table.items():
        if totals != audit.row_totals.get(account_id, RowTotals()):
            differing.add(account_id)
    return differing


def _constant_table_differs(audit: Audit, in_table: RowTotals, accounts: AuditedAccounts) -> bool:
    if audit.row_totals is None:
        # Release 0.2.0 saved no totals, so we can only detect that there is a ledger but no rows.
        return bool(accounts.with_ledgers) and in_table.rows == 0
    return in_table != audit.row_totals.get(ANY_ACCOUNT, RowTotals())


def warn_of_differences(log: Log, table_name: str, differing: set[str], in_config: Collection[str]) -> None:
    """Warn of the `differing` accounts: first of those that the config reads, then of its former ones."""
    if read_again := sorted(differing.intersection(in_config)):
        log.warn(
            f"{table_name} does not hold the rows that sync wrote for {some_of(read_again)}, so they are read again. "
            "If older ones than Google keeps were removed, only a backup has them."
        )
    if former := sorted(differing.difference(in_config)):
        log.warn(
            f"{table_name} does not hold the rows that sync wrote for {some_of(former)}, which this config does not "
            "read. They are read again if those accounts come back."
        )


def after_batch(audit: Audit, batch: Batch, replaced: DailyTotals, synced_at: str) -> Audit:
    """Give the audit with the batch's rows added to its totals, and the `replaced` rows subtracted.

    The table is not recounted, so that a change made by someone else still shows at the next audit.
    """
    if audit.row_totals is None:
        return audit
    row_totals = dict(audit.row_totals)
    for account_id in replaced.keys() | batch.rows.keys():
        remaining = RowTotals()  # a constant table is replaced whole
        if not batch.table.is_constant:
            remaining = row_totals.get(account_id, RowTotals())
            for day, totals in replaced.get(account_id, {}).items():
                if _is_in_totals(audit, day):
                    remaining = remaining.minus(totals)
        row_totals[account_id] = remaining.plus(RowTotals.of(batch.table, batch.rows[account_id], synced_at))
    first_days = [audit.first_day, *(min(days) for days in batch.replaced.values())]
    first_day = min((day for day in first_days if day), default=None)
    return structs.replace(audit, row_totals=row_totals, first_day=first_day)


def _is_in_totals(audit: Audit, day: int) -> bool:
    """Tell whether the audit's totals include a day's rows. Day 0 stands for all the rows of a table without days."""
    if day == 0:
        return True
    return audit.first_day is not None and day >= audit.first_day
