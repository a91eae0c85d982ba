"""Buffer rows until a checkpoint lists them as unconfirmed, and move cursors only after they are sent."""

from collections.abc import Callable, Iterable, Iterator

from source_google_ads.catalog.records.spool import Chunk, Spool

_LEAST_BATCH_BYTES = 64_000
# A batch this many times the size of its checkpoint keeps checkpoints under 5% of the output.
_BATCH_TO_STATE = 40


class PendingRows:
    """The batch of rows to send after the next checkpoint."""

    def __init__(self) -> None:
        self._spool = Spool()
        self._confirmations: list[Callable[[], None]] = []

    @property
    def has_rows(self) -> bool:
        return self._spool.size > 0

    def is_full(self, state_bytes: float) -> bool:
        """Tell whether the batch is worth a checkpoint of this size."""
        return self._spool.size >= max(_LEAST_BATCH_BYTES, _BATCH_TO_STATE * state_bytes)

    def add(self, chunks: Iterable[Chunk]) -> None:
        for chunk in chunks:
            self._spool.add(chunk)

    def once_sent(self, confirm: Callable[[], None]) -> None:
        """Run `confirm` when all the rows added so far are out."""
        if self.has_rows:
            self._confirmations.append(confirm)
        else:
            confirm()

    def send(self) -> Iterator[Chunk]:
        """Yield the batch, run its confirmations, and start an empty one."""
        yield from self._spool
        self._spool = Spool()
        for confirm in self._confirmations:
            confirm()
        self._confirmations.clear()
