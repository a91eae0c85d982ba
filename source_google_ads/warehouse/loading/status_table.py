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


def as_committed(
    statuses: Iterable[AccountStatus], stopped: Mapping[str, Problem], saved_positions: Mapping[str, bytes]
) -> list[AccountStatus]:
    """Correct the engine's statuses for the `stopped` streams, whose latest rows were read but not committed.

    Each of their accounts gets its last saved position, and the stream's problem unless it has a fault of its own.
    """
    positions = {name: unpack(saved_positions.get(name, b""), Position[Cursor]) for name in stopped}
    corrected = []
    for status in statuses:
        if status.stream in stopped:
            problem = status.problem
            if not problem or problem.cause is Cause.NOT_ASKED:
                problem = stopped[status.stream]
            position = positions[status.stream].get(status.account_id, Position(Cursor()))
            status = status._replace(problem=problem, position=position)
        corrected.append(status)
    return corrected


def status_batch(
    database: Database,
    table: Table,
    statuses: Sequence[AccountStatus],
    is_our_account: Callable[[str], bool],
    connection: ConnectionState,
) -> Batch:
    """Stage the rows of sync_status.

    Unless the table is upserted, the batch also removes the rows of this config's former accounts and streams.
    """
    batch = Batch(database, table)
    stored_due_times = _stored_due_times(database)
    if not table.is_upserted:
        account_ids = {status.account_id for status in statuses}
        account_ids.update(account_id for account_id, _ in stored_due_times if is_our_account(account_id))
        for account_id in account_ids:
            batch.replaced[account_id] = {0}  # day 0 stands for all the account's rows
    chunks = StatusRows(connection.now, connection.synced_at, stored_due_times).chunks(statuses)
    batch.add(Replacement(SYNC_STATUS, account_id="0", days=(), chunks=chunks, unread=frozenset()))
    return batch


def _stored_due_times(database: Database) -> dict[StatusKey, int | None]:
    """Read the `due_at` that the last sync wrote for each account and stream, in epoch seconds."""
    due_times: dict[StatusKey, int | None] = {}
    for customer_id, stream, micros in database.rows(
        f"select customer_id, stream, {database.epoch_micros('due_at')} from {database.table(SYNC_STATUS)} "
        "where customer_id is not null"
    ):
        due_times[str(int(customer_id)), stream] = None if micros is None else int(micros) // 10**6
    return due_times
