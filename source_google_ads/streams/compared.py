"""Read a scope completely, compare it with the ledger, and send the difference."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from source_google_ads.accounts.account import Account
from source_google_ads.records.columns import INTEGER, Schema
from source_google_ads.records.ids import Identity
from source_google_ads.records.spool import chunk_of
from source_google_ads.streams.polled import PolledStream
from source_google_ads.tracking.size_limit import REVISION_ADVICE
from source_google_ads.tracking.snapshot import Snapshot

REVISED_STAMP: Mapping[str, Schema] = {"revision": INTEGER, **PolledStream.stamp_columns}


class ComparedStream(PolledStream):
    stamp_columns = REVISED_STAMP

    @property
    def identity(self) -> Identity:
        return self.layout.identity

    def zeroed(self, keys: Sequence[str], account: Account, scope: int) -> list[bytes]:
        """Write the rows that stand for vanished ones."""
        return self.layout.zeroed(keys, account.id, "")

    def send_difference(self, account: Account, scope: int, snapshot: Snapshot, remember: bool = True) -> None:
        """Put what the warehouse lacks in the outbox; a scope that is not worth remembering goes whole."""
        self.progress.rows_read += snapshot.count
        ledger = self.memory.ledgers.of(account.id)
        if not self.is_incremental or not (remember or scope in ledger):
            if snapshot.count:
                self.outbox.add(snapshot.chunks(self._stamp_at(self._new_revision)))
            return
        placeholder = self.identity.placeholder_key(account.id) if self.resource.deletes else None
        difference = ledger.compare(scope, snapshot, self._new_revision, placeholder)
        if difference is None:
            return
        stamp = self._stamp_at(difference.revision)
        self.outbox.add(snapshot.chunks(stamp, difference.changed))
        if placeholder and difference.needs_placeholder:
            self.outbox.add([chunk_of(self.zeroed([placeholder], account, scope), stamp)])
        if difference.vanished:
            deletion = self.stamp(difference.revision, deleted=True)
            self.outbox.add([chunk_of(self.zeroed(difference.vanished, account, scope), deletion)])

    @cached_property
    def _new_revision(self) -> int:
        last = self.memory.stored.revision
        if not self.resource.deletes:
            return last or self.run.now  # a greater revision would hide the rows that stopped matching
        return max(self.run.now, last + 1)

    def _stamp_at(self, revision: int) -> bytes:
        self.memory.stored.revision = max(self.memory.stored.revision, revision)
        return self.stamp(revision)

    def end(self) -> None:
        if squeezed := sorted(self.memory.ledgers.squeezed):
            where = f"in {len(squeezed)} accounts, such as {squeezed[0]}"
            self.run.warn(f"{self.name} is too large for row-level tracking {where}. {REVISION_ADVICE}")
