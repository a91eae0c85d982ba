"""Keep a connection's state within its size limit. Data that only avoids re-sending is dropped before any keys."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from source_google_ads.state.ledgers.encoding import Traits, traits_of
from source_google_ads.state.ledgers.ledger import Needs
from source_google_ads.state.ledgers.state_ledgers import StateLedgers

# The user is warned once the state needs this share of the limit.
WARNING_SHARE = 0.7
SIZE_LIMIT_ADVICE = (
    "Set ledger_store to a bucket or folder, which keeps it exact at any size; or set oversize_reports to revisions, "
    "and count only the greatest revision of each day."
)
# Data that only avoids re-sending, such as fingerprints, is kept while the state is below this share of the limit.
_FINGERPRINT_SHARE = 0.2
# What a stream that fills most of the state must leave for the others to grow into.
_HEADROOM = 0.05
# Dropping ledgers frees this share more than is needed, so that the next checkpoint need not drop again.
_SPARE_SHARE = 0.02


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
        """Tell whether the stream works without its ledgers."""
        return self.kind in (LedgerKind.NAMES, LedgerKind.RECENT_ROWS)

    @property
    def size(self) -> int:
        return (self.overhead or 0) + self.ledgers.size


class _SavedLedger(NamedTuple):
    """One account's ledger in one stream, as it was when it was listed."""

    stream: StreamShare
    account_id: str
    blob: bytes


class StateSizeLimit:
    """Divides the size limit among all streams, and shrinks any of them when one needs space for its keys.

    In all methods, `current` names the stream that is being read, and is about to save a checkpoint.
    """

    def __init__(self, limit: int, uses_revisions: bool, streams: Mapping[str, StreamShare]) -> None:
        self.limit = limit
        self.streams = streams
        self._uses_revisions = uses_revisions
        # The size of each stream's last checkpoint.
        self._saved_sizes = {name: stream.size for name, stream in streams.items()}

    @property
    def needed(self) -> int:
        """Give the bytes of state that are needed. Below 20% of the limit, this includes untrimmed fingerprints."""
        overheads = sum(stream.overhead or 0 for stream in self.streams.values())
        return overheads + sum(stream.ledgers.size for stream in self.streams.values() if not stream.is_optional)

    def fit(self, current: str) -> set[str]:
        """Shrink ledgers, least harm first, until the state fits or nothing more may go. Name the streams shrunk."""
        sizes_before = {name: stream.ledgers.size for name, stream in self.streams.items()}
        self._trim(current)
        if self.excess(current) > 0:
            self._trim_histories(current)
        if self.excess(current) > 0:
            self._drop_optional(current)
        self._share_keys(current)
        if self._uses_revisions and self.excess(current) > 0:
            self._give_up_keys(current)
        return {name for name, stream in self.streams.items() if stream.ledgers.size != sizes_before[name]}

    def to_save(self, current: str, cut: Collection[str]) -> list[str]:
        """List the streams to checkpoint, in an order that keeps the saved state within the limit at every step.

        `cut` names the streams that `fit` has shrunk. The listed streams count as saved from now on.
        """
        growth = {name: stream.size - self._saved_sizes[name] for name, stream in self.streams.items()}
        names = {current, *cut}
        size_once_saved = sum(self._saved_sizes.values()) + sum(growth[name] for name in names)
        if size_once_saved > self.limit:
            # Make room by also saving the streams that are now smaller than their last checkpoint.
            names.update(name for name, stream in self.streams.items() if growth[name] < 0 and stream.ledgers.size)
        for name in names:
            self._saved_sizes[name] = self.streams[name].size
        return sorted(names, key=lambda name: (growth[name], name))

    def excess(self, current: str) -> int:
        """Give the bytes by which the state is too large for the current stream to go on; 0 or less if it fits."""
        current_size = self.streams[current].size
        other_streams = [stream for name, stream in self.streams.items() if name != current]
        fair_share = self.limit // len(self.streams)
        if sum(self._saved_sizes.values()) > self.limit and current_size <= fair_share:
            # The state was saved under a higher limit. The large streams stop, and must not stop the small ones.
            size_of_others = sum(self._size_unless_it_stops(stream, fair_share) for stream in other_streams)
        else:
            size_of_others = sum(self._size_or_reserve(stream) for stream in other_streams)
        allowed = self.limit
        if other_streams and current_size > self.limit / 2:
            allowed = int(self.limit * (1 - _HEADROOM))
        return current_size + size_of_others - allowed

    def _size_or_reserve(self, stream: StreamShare) -> int:
        """Give a stream's size, or a small reserve if it has not run yet."""
        if stream.overhead is None:
            return self.limit // (4 * len(self.streams))
        return stream.size

    def _size_unless_it_stops(self, stream: StreamShare, fair_share: int) -> int:
        """Give a stream's size, but at most its fair share if it cannot shrink, and so will stop."""
        can_shrink = stream.is_optional or self._uses_revisions
        return stream.size if can_shrink else min(stream.size, fair_share)

    def _trim(self, current: str) -> None:
        """Drop what only avoids re-sending, until the state is down to `_FINGERPRINT_SHARE` of the limit."""
        target_size = int(self.limit * _FINGERPRINT_SHARE)
        for saved in self._largest_first(lambda stream: stream.kind is not LedgerKind.RECENT_ROWS, first=current):
            if Traits.TRIMMED in traits_of(saved.blob):
                continue
            excess = sum(stream.size for stream in self.streams.values()) - target_size
            if excess <= 0:
                break
            with saved.stream.ledgers.shrinking(saved.account_id) as ledger:
                ledger.trim(_before_base64(excess) + 1, saved.stream.needs)

    def _trim_histories(self, current: str) -> None:
        """Drop the fingerprints that `_trim` leaves a report's history, until the state fits with room to spare."""
        for saved in self._largest_first(lambda stream: stream.needs.trimmed_last_from is not None):
            excess = self.excess(current) + int(self.limit * _SPARE_SHARE)
            if excess <= 0:
                break
            with saved.stream.ledgers.shrinking(saved.account_id) as ledger:
                ledger.trim(_before_base64(excess) + 1, saved.stream.needs._replace(trimmed_last_from=None))

    def _drop_optional(self, current: str) -> None:
        """Drop whole ledgers of the streams that work without, until the state fits with a little to spare."""
        for saved in self._largest_first(lambda stream: stream.is_optional):
            if self.excess(current) <= -self.limit * _SPARE_SHARE:
                break
            saved.stream.ledgers.drop(saved.account_id)
            saved.stream.on_drop(saved.account_id)

    def _share_keys(self, current: str) -> None:
        """Let days share key lists even where that causes many needless tombstones, until the state fits."""
        for saved in self._largest_first(lambda stream: not stream.is_optional, first=current):
            if self.excess(current) <= 0:
                break
            with saved.stream.ledgers.shrinking(saved.account_id) as ledger:
                ledger.share_keys(saved.stream.needs, even_if_rare=True)

    def _give_up_keys(self, current: str) -> None:
        """Cut the largest ledgers down to one size, the highest at which the state fits."""
        ledgers = self._largest_first(lambda stream: stream.kind is LedgerKind.KEYS)
        sizes = [len(saved.blob) for saved in ledgers]
        rounding_margin = len(sizes) + 2
        space = max(0, sum(sizes) - _before_base64(self.excess(current)) - rounding_margin)
        cap = size_cap(sizes, space) or 0
        for saved in ledgers:
            if len(saved.blob) > cap:
                with saved.stream.ledgers.shrinking(saved.account_id) as ledger:
                    ledger.give_up_keys(cap)

    def _largest_first(self, is_wanted: Callable[[StreamShare], bool], first: str | None = None) -> list[_SavedLedger]:
        """List some streams' ledgers by size. Stream `first` leads, since shrinking another costs a checkpoint."""
        by_rank = {}
        for name, stream in self.streams.items():
            if is_wanted(stream):
                for account_id, blob in stream.ledgers.blobs.items():
                    rank = (name != first, -len(blob), name, account_id)
                    by_rank[rank] = _SavedLedger(stream, account_id, blob)
        return [by_rank[rank] for rank in sorted(by_rank)]


def _before_base64(json_bytes: int) -> int:
    """Give the bytes of ledger that take this many bytes in the state's JSON."""
    return json_bytes * 3 // 4


def size_cap(sizes: Collection[int], space: int) -> int | None:
    """Find the highest cap on `sizes` at which their sum fits in `space`, or None if they fit uncapped.

    >>> size_cap([10, 100, 200], 110)
    50
    """
    for index, size in enumerate(sorted(sizes)):
        equal_share = space // (len(sizes) - index)
        if size > equal_share:
            return equal_share
        space -= size
    return None
