"""Keep a connection's state within its size limit. Data that only avoids re-sending is dropped before any keys."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial

from source_google_ads.state.ledgers.encoding import Traits, traits_of
from source_google_ads.state.ledgers.ledger import Ledger, Needs
from source_google_ads.state.ledgers.state_ledgers import StateLedgers

WARNING_SHARE = 0.7
SIZE_LIMIT_ADVICE = (
    "Set ledger_store to a bucket or folder, which keeps it exact at any size; or set oversize_reports to revisions, "
    "and count only the greatest revision of each day."
)
_FINGERPRINT_SHARE = 0.2
# What a stream that fills most of the state must leave for the others to grow into.
_HEADROOM = 0.05


class LedgerKind(Enum):
    """What a stream's ledgers hold, which decides how they are shrunk."""

    # A report's or a re-read's keys, which are dropped only under `oversize_reports: revisions`.
    KEYS = auto()
    # A filtered report's keys, which are never dropped, since a revision cannot replace them.
    FILTERED_KEYS = auto()
    # An entity's or a history's resource names, which are dropped if other streams' keys need the space.
    NAMES = auto()
    # A log's rows, dropped like NAMES. Their fingerprints are never trimmed, since those prevent duplicates.
    RECENT_ROWS = auto()


@dataclass
class StreamShare:
    """One stream's part of the state."""

    ledgers: StateLedgers
    # The size of its state without the ledgers; None until it has a state.
    overhead: int | None
    kind: LedgerKind
    needs: Needs
    # Called with the id of each account whose optional ledger is dropped.
    on_drop: Callable[[str], None]

    @property
    def is_optional(self) -> bool:
        return self.kind in (LedgerKind.NAMES, LedgerKind.RECENT_ROWS)

    @property
    def size(self) -> int:
        return (self.overhead or 0) + self.ledgers.size


class StateSizeLimit:
    """Divides the size limit among all streams, and shrinks any of them when one needs space for its keys."""

    def __init__(self, limit: int, uses_revisions: bool, streams: Mapping[str, StreamShare]) -> None:
        self.limit = limit
        self.streams = streams
        self._uses_revisions = uses_revisions
        # The size of each stream's last checkpoint.
        self._saved_sizes = {name: each.size for name, each in streams.items()}

    @property
    def needed(self) -> int:
        """Give the bytes of state that are needed. Below 20% of the limit, this includes untrimmed fingerprints."""
        return sum(
            (each.overhead or 0) + (0 if each.is_optional else each.ledgers.size) for each in self.streams.values()
        )

    def fit(self, current: str) -> set[str]:
        """Shrink ledgers until the state fits or nothing more may go, and name the streams that shrank."""
        sizes = {name: each.ledgers.size for name, each in self.streams.items()}
        fifth = int(self.limit * _FINGERPRINT_SHARE)
        trimmed = self._largest_first(current, lambda each: each.kind is not LedgerKind.RECENT_ROWS, Traits.TRIMMED)
        for stream, account_id in trimmed:
            if (excess := sum(each.size for each in self.streams.values()) - fifth) <= 0:
                break
            stream.ledgers.cut(account_id, partial(Ledger.trim, excess=excess * 3 // 4 + 1, needs=stream.needs))
        if self.excess(current) > 0:
            self._drop_optional(current)
        for stream, account_id in self._largest_first(current, lambda each: not each.is_optional):
            if self.excess(current) <= 0:
                break
            stream.ledgers.cut(account_id, partial(Ledger.share_keys, needs=stream.needs, even_if_rare=True))
        if self._uses_revisions and self.excess(current) > 0:
            self._give_up_keys(current)
        return {name for name, each in self.streams.items() if each.ledgers.size != sizes[name]}

    def to_save(self, current: str, cut: Collection[str]) -> list[str]:
        """List the streams to checkpoint, in an order that keeps the saved state within the limit at every step."""
        growth = {name: each.size - self._saved_sizes[name] for name, each in self.streams.items()}
        names = {current, *cut}
        if sum(self._saved_sizes.values()) + sum(growth[name] for name in names) > self.limit:
            names.update(name for name, each in self.streams.items() if growth[name] < 0 and each.ledgers.size)
        self._saved_sizes |= {name: self.streams[name].size for name in names}
        return sorted(names, key=lambda name: (growth[name], name))

    def excess(self, current: str) -> int:
        own, others = self.streams[current], [each for name, each in self.streams.items() if name != current]
        most = int(self.limit * (1 - _HEADROOM))
        taken = sum(map(self._counted, others))
        fair_share = self.limit // len(self.streams)
        if sum(self._saved_sizes.values()) > self.limit and own.size <= fair_share:
            # The state was saved under a higher limit. The large streams stop, and must not stop the small ones.
            taken = sum(
                each.size if each.is_optional or self._uses_revisions else min(each.size, fair_share) for each in others
            )
        is_dominant = others and own.size > self.limit / 2
        return own.size + taken - (most if is_dominant else self.limit)

    def _counted(self, stream: StreamShare) -> int:
        """Give the bytes that a stream counts for against the limit."""
        # Reserve a little for a stream that has not run yet.
        return self.limit // (4 * len(self.streams)) if stream.overhead is None else stream.size

    def _drop_optional(self, current: str) -> None:
        for stream, account_id in self._largest_first(None, lambda each: each.is_optional):
            # A little more than is needed, so that the next checkpoint need not cut again.
            if self.excess(current) <= -self.limit * 0.02:
                break
            stream.ledgers.drop(account_id)
            stream.on_drop(account_id)

    def _give_up_keys(self, current: str) -> None:
        found = list(self._largest_first(None, lambda each: each.kind is LedgerKind.KEYS))
        sizes = [len(stream.ledgers.blobs[account_id]) for stream, account_id in found]
        level = size_cap(sizes, max(0, sum(sizes) - self.excess(current) * 3 // 4 - len(sizes) - 2)) or 0
        for (stream, account_id), size in zip(found, sizes, strict=True):
            if size > level:
                stream.ledgers.cut(account_id, partial(Ledger.give_up_keys, size=level))

    def _largest_first(
        self, first: str | None, wanted: Callable[[StreamShare], bool], unless: Traits | None = None
    ) -> Iterator[tuple[StreamShare, str]]:
        """List ledgers by size, with stream `first` ahead, since shrinking another costs an extra checkpoint."""
        found = [
            (name != first, -len(blob), name, account_id)
            for name, stream in self.streams.items()
            if wanted(stream)
            for account_id, blob in stream.ledgers.blobs.items()
            if not (unless and unless in traits_of(blob))
        ]
        return ((self.streams[name], account_id) for _, _, name, account_id in sorted(found))


def size_cap(sizes: Collection[int], space: int) -> int | None:
    """Find the highest cap on `sizes` at which their sum fits in `space`, or None if they fit uncapped.

    >>> size_cap([10, 100, 200], 110)
    50
    """
    for index, size in enumerate(sorted(sizes)):
        if size > (level := space // (len(sizes) - index)):
            return level
        space -= size
    return None
