"""Compare a scope that was read completely with the ledger, and give the rows that the warehouse lacks."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from source_google_ads.readers.contract import StreamContext
from source_google_ads.records.ids import Identity
from source_google_ads.records.spool import Chunk, chunk_of
from source_google_ads.tracking.snapshot import Snapshot

# Writes the rows that stand for vanished ones, from their keys.
Zeroed = Callable[[Sequence[str]], list[bytes]]


class Differences:
    """Turns a stream's snapshots into the rows to send, each under its scope's revision."""

    def __init__(self, context: StreamContext[Any], identity: Identity) -> None:
        self._context = context
        self._identity = identity
        last = context.state.stored.revision or 0
        # Where nothing is deleted, a greater revision would hide the rows that stopped matching.
        self._revision = max(context.now, last + 1) if context.resource.deletes else last or context.now

    def of(
        self, account_id: str, scope: int, snapshot: Snapshot, zeroed: Zeroed, remember: bool = True
    ) -> Iterator[Chunk]:
        """A scope that is not worth remembering goes whole."""
        ledger = self._context.state.ledgers.of(account_id)
        if not self._context.is_incremental or not (remember or scope in ledger):
            if snapshot.count:
                yield from snapshot.chunks(self._stamp(self._revision))
            return
        placeholder = self._identity.placeholder_key(account_id) if self._context.resource.deletes else None
        if difference := ledger.compare(scope, snapshot, self._revision, placeholder):
            stamp = self._stamp(difference.revision)
            yield from snapshot.chunks(stamp, difference.changed)
            if placeholder and difference.needs_placeholder:
                yield chunk_of(zeroed([placeholder]), stamp)
            if difference.vanished:
                yield chunk_of(zeroed(difference.vanished), self._context.stamps(difference.revision, deleted=True))

    def _stamp(self, revision: int) -> bytes:
        stored = self._context.state.stored
        stored.revision = max(stored.revision or 0, revision)
        return self._context.stamps(revision)
