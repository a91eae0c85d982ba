"""Compare a partition with the ledger, and give the rows to upsert or delete."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

from source_google_ads.catalog.records.ids import Identity
from source_google_ads.catalog.records.spool import Chunk, chunk_of
from source_google_ads.readers.contract import StreamContext
from source_google_ads.state.ledgers.contents import Contents, compare
from source_google_ads.state.ledgers.interface import AccountLedger
from source_google_ads.state.ledgers.snapshot import Snapshot

# Writes tombstones, with zeroed metrics, for the keys that Google no longer returns.
Tombstones = Callable[[Sequence[str]], list[bytes]]
_ROWS_A_CHUNK = 2_000


class Memory(Enum):
    """How much the ledger keeps of a partition."""

    NOTHING = auto()
    KEYS = auto()
    FINGERPRINTS = auto()


class Update(NamedTuple):
    """The rows to send for one partition, and whether they replace all that the table holds of it."""

    chunks: Iterable[Chunk]
    replaces: bool = False


class Upserts:
    """Turns a stream's snapshots into the rows to send, each under its partition's revision."""

    def __init__(self, context: StreamContext[Any], identity: Identity) -> None:
        self._context = context
        self._identity = identity
        # In a filtered report, a greater revision could hide the rows that have only stopped matching.
        self._raises_revision = context.resource.deletes and not context.resource.is_filtered
        last_revision = context.state.saved.revision or 0
        if self._raises_revision:
            self._revision = max(context.now, last_revision + 1)
        else:
            self._revision = last_revision or context.now

    def of(
        self,
        account_id: str,
        partition: int,
        snapshot: Snapshot,
        tombstones: Tombstones,
        memory: Memory = Memory.FINGERPRINTS,
        is_repair: bool = False,
    ) -> Update:
        """Give a partition's changed rows, then its tombstones. The ledger is used only once the chunks are read.

        `is_repair` says that the table may hold rows of the partition that the ledger does not know of.
        """

        def chunks() -> Iterator[Chunk]:
            context = self._context
            ledger = context.state.ledgers.of(account_id)
            is_known = partition in ledger
            is_unchanged = ledger.digest_of(partition) == snapshot.digest
            is_still_empty = not (is_known or snapshot.count or is_repair)
            if is_unchanged or is_still_empty:
                return

            old = self._old_contents(ledger, partition, is_repair)
            new = Contents(snapshot.digest, snapshot.keys, snapshot.fingerprints, self._revision)
            placeholder = self._identity.placeholder_key(account_id) if self._raises_revision else None
            after, changed, needs_placeholder = compare(old, new, context.resource.deletes, placeholder)
            self._record(ledger, partition, after, memory)

            yield from snapshot.chunks(context.stamps(after.revision), changed)
            if placeholder and needs_placeholder:
                yield chunk_of(tombstones([placeholder]), context.stamps(after.revision))
            yield from self._deletions(after, tombstones)

        return Update(chunks())

    def _old_contents(self, ledger: AccountLedger, partition: int, is_repair: bool) -> Contents | None:
        """Give what the table is taken to hold of a partition.

        For a repair of a day that is not in the ledger, that is the keys of the account's other days, if much the same
        keys come every day. Those that the day lacks then get tombstones.
        """
        contents = ledger.recall(partition)
        if contents is None and is_repair and not self._context.resource.is_filtered:
            return Contents(digest=None, keys=ledger.repeating_keys())
        return contents

    def _record(self, ledger: AccountLedger, partition: int, contents: Contents, memory: Memory) -> None:
        """Save as much of a partition as `memory` says, and its revision. One that the ledger has is always updated."""
        saved = self._context.state.saved
        if memory is not Memory.FINGERPRINTS:
            contents = contents._replace(fingerprints=None)
        if self._context.is_incremental and (partition in ledger or memory is not Memory.NOTHING):
            ledger.record(partition, contents)
        saved.revision = max(saved.revision or 0, contents.revision)

    def _deletions(self, contents: Contents, tombstones: Tombstones) -> Iterator[Chunk]:
        for start in range(0, len(contents.gone), _ROWS_A_CHUNK):
            lines = tombstones(contents.gone[start : start + _ROWS_A_CHUNK])
            stamp = self._context.stamps(contents.revision, deleted=True)
            yield chunk_of(lines, stamp)._replace(is_deletion=True)
