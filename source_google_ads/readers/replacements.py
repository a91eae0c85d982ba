"""For a host that replaces days: send all of a unit's rows whenever its digest has changed."""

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
        unit: int,
        snapshot: Snapshot,
        tombstones: Tombstones,
        memory: Memory = Memory.FINGERPRINTS,
        is_repair: bool = False,
    ) -> Update:
        context, ledger = self._context, self._context.state.ledgers.of(account_id)
        if ledger.digest_of(unit) == snapshot.digest:
            return Update(())
        if context.is_incremental and (unit in ledger or memory is not Memory.NOTHING):
            # A filtered report needs its keys to find the rows that stopped matching. An empty unit is forgotten.
            keys = snapshot.keys if context.resource.is_filtered or not snapshot.count else None
            ledger.record(unit, Contents(snapshot.digest, keys))
        context.state.saved.revision = self._revision
        return Update(snapshot.chunks(context.stamps(self._revision)), replaces=True)


def updates_for(context: StreamContext[Any], identity: Identity) -> Upserts | Replacements:
    """Choose between replacing and upserting. A log's rows are never deleted, so they are always upserted."""
    is_replaced = context.replaces_days and context.resource.deletes
    return Replacements(context) if is_replaced else Upserts(context, identity)
