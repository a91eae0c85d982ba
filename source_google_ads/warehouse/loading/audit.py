"""Check each table's row counts and checksums against what was written, and re-read the accounts that differ."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from source_google_ads.common.days import ALL_DAYS, Span
from source_google_ads.common.log import Log
from source_google_ads.common.problems import some_of
from source_google_ads.common.schedule import DAY, is_due
from source_google_ads.engine.sync import Sync
from source_google_ads.readers.contract import Reader, TableRows
from source_google_ads.warehouse.databases.interface import ColumnType, Database
from source_google_ads.warehouse.loading.row_totals import ANY_ACCOUNT, Count, Counted, RowTotals
from source_google_ads.warehouse.records import Audit
from source_google_ads.warehouse.tables import Table, accounts_sql, day_sql


class AuditResult(NamedTuple):
    """What an audit of one table found."""

    audit: Audit
    # The accounts to read again.
    differing: set[str]


def is_audit_due(audit: Audit, generation: int, is_urgent: bool, now: int) -> bool:
    return is_urgent or audit.generation != generation or is_due(audit.checked_at, DAY, now)


def count_for(table: Table, audit: Audit) -> Count:
    return Count(table, on_days(table, Span(audit.first_day or ALL_DAYS.first, ALL_DAYS.last)))


def on_days(table: Table, span: Span) -> str:
    return f"{table.day} between {day_sql(span.first)} and {day_sql(span.last)}" if table.day else "true"


def compare(
    table: Table,
    audit: Audit,
    generation: int,
    found: Sequence[Counted],
    synced: Collection[str],
    current: Collection[str],
    with_ledgers: Collection[str],
    now: int,
) -> AuditResult:
    """Compare the counted rows with the saved tallies. The new counts then replace those tallies.

    The `synced` accounts have been read before, and the `current` ones are read now. Others' rows are left alone.
    """
    own = {*synced, *current}
    counted = {ANY_ACCOUNT} if table.is_constant else own
    stored = {each.account_id: each for each in found if each.account_id in counted}
    row_totals = dict.fromkeys(counted, RowTotals()) | {account_id: each.totals for account_id, each in stored.items()}
    if audit.row_totals is None:
        # Release 0.2.0 saved no tallies, so we can only detect an account that has a ledger but no rows.
        differing = ((counted if with_ledgers else set()) if table.is_constant else {*with_ledgers}) - stored.keys()
    else:
        differing = {each for each in counted if audit.row_totals.get(each, RowTotals()) != row_totals[each]}
    if table.is_constant:
        differing = own if differing else set()
    else:
        differing |= stored.keys() - {*synced}  # accounts with rows but no saved state
    differing |= {*synced} if audit.generation != generation else set()
    first_day = audit.first_day or min((each.day for each in found if each.day), default=None)
    return AuditResult(Audit(generation, now, first_day, row_totals), differing)


def warn_of(log: Log, name: str, differing: Collection[str], current: Collection[str]) -> None:
    if again := sorted(each for each in differing if each in current):
        log.warn(
            f"{name} does not hold the rows that sync wrote for {some_of(again)}, so they are read again. If older "
            "ones than Google keeps were removed, only a backup has them."
        )
    if former := sorted(each for each in differing if each not in current):
        log.warn(
            f"{name} does not hold the rows that sync wrote for {some_of(former)}, which this config does not read. "
            "They are read again if those accounts come back."
        )


def read_again(
    database: Database,
    sync: Sync,
    table: Table,
    reader: Reader,
    to_read: Mapping[str, Sequence[Span]],
    first_synced: Mapping[str, int | None],
) -> None:
    """Mark some accounts' days to be read again.

    `first_synced` lists the accounts that have rows. The reader gets those rows first, to rebuild its ledger.
    """
    left = dict(to_read)
    with_rows = to_read.keys() & first_synced.keys()
    for account_id, rows in stored_rows(database, table, reader.columns_for_rebuild, with_rows, ALL_DAYS):
        sync.read_again(table.name, account_id, left.pop(account_id), TableRows(rows, first_synced[account_id]))
    for account_id, spans in left.items():
        sync.read_again(table.name, account_id, spans, TableRows((), first_synced.get(account_id)))


def stored_rows(
    database: Database, table: Table, columns: Sequence[str], account_ids: Collection[str], span: Span
) -> Iterator[tuple[str, Iterable[dict[str, Any]]]]:
    """Yield some columns of each account's rows, with times as epoch microseconds."""
    if not (columns and account_ids):
        return
    values = [
        database.epoch_micros(database.column(name))
        if table.columns[name] is ColumnType.TIMESTAMP
        else database.column(name)
        for name in columns
    ]
    rows = database.rows(
        f"select customer_id, {', '.join(values)} from {database.table(table.name)} where {on_days(table, span)} "
        f"and customer_id in {accounts_sql(account_ids)} and id is not null order by customer_id"
    )
    for account, group in groupby(rows, itemgetter(0)):
        yield str(int(account)), (dict(zip(columns, row[1:], strict=True)) for row in group)
