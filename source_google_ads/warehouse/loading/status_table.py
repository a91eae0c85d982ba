"""Write the sync_status table. A stream is `ok` only if its rows were committed."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from source_google_ads.catalog.records.packing import unpack
from source_google_ads.catalog.resources import SYNC_STATUS
from source_google_ads.engine.connection_state import ConnectionState
from source_google_ads.engine.events import Replacement
from source_google_ads.engine.status.statuses import AccountStatus, StatusKey, StatusRows
from source_google_ads.state.positions import Cause, Cursor, Position, Problem
from source_google_ads.warehouse.databases.interface import Database
from source_google_ads.warehouse.loading.batch import Batch
from source_google_ads.warehouse.tables import Table


def as_stored(
    statuses: Iterable[AccountStatus], uncommitted: Mapping[str, Problem], saved_positions: Mapping[str, bytes]
) -> list[AccountStatus]:
    """Correct the statuses of streams whose rows were not committed, with their error and last saved position."""
    positions = {name: unpack(saved_positions.get(name, b""), Position[Cursor]) for name in uncommitted}
    return [
        AccountStatus(
            each.account_id,
            each.stream,
            each.problem if each.problem and each.problem.cause is not Cause.NOT_ASKED else uncommitted[each.stream],
            positions[each.stream].get(each.account_id, Position(Cursor())),
        )
        if each.stream in uncommitted
        else each
        for each in statuses
    ]


def status_batch(
    database: Database,
    table: Table,
    statuses: Sequence[AccountStatus],
    is_own: Callable[[str], bool],
    connection: ConnectionState,
) -> Batch:
    """Unless the table is upserted, the batch also removes the rows of this config's former accounts and streams."""
    batch, earlier = Batch(database, table), _stored_due_times(database)
    if not table.is_upserted:
        account_ids = {status.account_id for status in statuses}
        account_ids |= set(filter(is_own, {account_id for account_id, _ in earlier}))
        batch.replaced.update(dict.fromkeys(account_ids, {0}))  # noqa: RUF024
    rows = StatusRows(connection.now, connection.synced_at, earlier)
    batch.add(Replacement(SYNC_STATUS, "0", (), rows.chunks(statuses), frozenset()))
    return batch


def _stored_due_times(database: Database) -> dict[StatusKey, int | None]:
    found = database.rows(
        f"select customer_id, stream, {database.epoch_micros('due_at')} from {database.table(SYNC_STATUS)} "
        "where customer_id is not null"
    )
    return {(str(int(account)), stream): micros and int(micros) // 10**6 for account, stream, micros in found}
