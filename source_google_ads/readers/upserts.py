"""Compare a unit (a day, or all of an account's rows) with the ledger, and give the rows to upsert or delete."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

from source_google_ads.catalog.records.ids import Identity
from source_google_ads.catalog.records.spool import Chunk, chunk_of
from source_google_ads.readers.contract import StreamContext
from source_google_ads.state.ledgers.contents import Contents, compare
from source_google_ads.state.ledgers.snapshot import Snapshot

# Writes tombstones, with zeroed metrics, for the keys that Google no longer returns.
Tombstones = Callable[[Sequence[str]], list[bytes]]
_ROWS_A_CHUNK = 2_000


class Memory(Enum):
    """How much the ledger keeps of a unit."""

    NOTHING = auto()
    KEYS = auto()
    FINGERPRINTS = auto()


class Update(NamedTuple):
    """The rows to send for one unit, and whether they replace all that the table holds of it."""

    chunks: Iterable[Chunk]
    replaces: bool = False


class Upserts:
    """Turns a stream's snapshots into the rows to send, each under its unit's revision."""

    def __init__(self, context: StreamContext[Any], identity: Identity) -> None:
        self._context = context
        self._identity = identity
        last = context.state.saved.revision or 0
        # In a filtered report, a greater revision could hide the rows that have only stopped matching.
        self._revises = context.resource.deletes and not context.resource.is_filtered
        self._revision = max(context.now, last + 1) if self._revises else last or context.now

    def of(
        self,
        account_id: str,
        unit: int,
        snapshot: Snapshot,
        tombstones: Tombstones,
        memory: Memory = Memory.FINGERPRINTS,
        is_repair: bool = False,
    ) -> Update:
        return Update(self._chunks(account_id, unit, snapshot, tombstones, memory, is_repair))

    def _chunks(
        self, account_id: str, unit: int, snapshot: Snapshot, tombstones: Tombstones, memory: Memory, is_repair: bool
    ) -> Iterator[Chunk]:
        """Yield the changed rows, then the tombstones.

        A repair of a day that is not in the ledger also sends tombstones for the keys of the account's other days, if
        much the same keys come every day.
        """
        context, ledger = self._context, self._context.state.ledgers.of(account_id)
        is_known = unit in ledger
        if ledger.digest_of(unit) == snapshot.digest or not (is_known or snapshot.count or is_repair):
            return
        old = ledger.recall(unit)
        if is_repair and not old and not context.resource.is_filtered:
            old = Contents(None, ledger.repeating_keys())
        new = Contents(snapshot.digest, snapshot.keys, snapshot.fingerprints, self._revision)
        placeholder = self._identity.placeholder_key(account_id) if self._revises else None
        after, changed, needs_placeholder = compare(old, new, context.resource.deletes, placeholder)
        if context.is_incremental and (is_known or memory is not Memory.NOTHING):
            ledger.record(unit, after if memory is Memory.FINGERPRINTS else after._replace(fingerprints=None))
        context.state.saved.revision = max(context.state.saved.revision or 0, after.revision)
        yield from snapshot.chunks(context.stamps(after.revision), changed)
        if placeholder and needs_placeholder:
            yield chunk_of(tombstones([placeholder]), context.stamps(after.revision))
        for start in range(0, len(after.gone), _ROWS_A_CHUNK):
            lines = tombstones(after.gone[start : start + _ROWS_A_CHUNK])
            yield chunk_of(lines, context.stamps(after.revision, deleted=True))._replace(is_deletion=True)
