"""For a host that replaces days: send all of a partition's rows whenever its digest has changed."""

from typing import Any

from source_google_ads.catalog.records.ids import Identity
from source_google_ads.readers.contract import StreamContext
from source_google_ads.readers.upserts import Memory, Tombstones, Update, Upserts
from source_google_ads.state.ledgers.contents import Contents
from source_google_ads.state.ledgers.snapshot import Snapshot


class Replacements:
    """Turns a snapshot that has changed into all its rows, which replace those in the table."""

    def __init__(self, context: StreamContext[Any]) -> None:
        self._context = context
        self._revision = max(context.now, (context.state.saved.revision or 0) + 1)

    def of(
        self,
        account_id: str,
        partition: int,
        snapshot: Snapshot,
        tombstones: Tombstones,
        memory: Memory = Memory.FINGERPRINTS,
        is_repair: bool = False,
    ) -> Update:
        """Give all of a partition's rows, or none if it is unchanged. The arguments are those of `Upserts.of`."""
        context = self._context
        ledger = context.state.ledgers.of(account_id)
        if ledger.digest_of(partition) == snapshot.digest:
            return Update(chunks=())
        if context.is_incremental and (partition in ledger or memory is not Memory.NOTHING):
            # A filtered report needs its keys to find the rows that stopped matching. An empty list of keys makes the
            # ledger forget an empty partition.
            keeps_keys = context.resource.is_filtered or not snapshot.count
            ledger.record(partition, Contents(snapshot.digest, snapshot.keys if keeps_keys else None))
        context.state.saved.revision = self._revision
        return Update(snapshot.chunks(context.stamps(self._revision)), replaces=True)


def updates_for(context: StreamContext[Any], identity: Identity) -> Upserts | Replacements:
    """Choose between replacing and upserting. A log's rows are never deleted, so they are always upserted."""
    is_replaced = context.replaces_days and context.resource.deletes
    return Replacements(context) if is_replaced else Upserts(context, identity)
