"""Share the connection's state among its streams, and a stream's among its accounts."""

from collections.abc import Callable, Collection, Mapping

from source_google_ads.resources.resource import Kind
from source_google_ads.tracking.ledger import Ledger

# 5 MB, less a margin for how the host spells its JSON.
CONNECTION_BYTES = 4_800_000
# Past this, days that are re-read only weekly give up their fingerprints, though there may be room.
_COMFORTABLE_BYTES = 1_200_000
# An entity's keys only matter when the change feed fails, so they get little.
_MOST_BYTES = {Kind.ENTITY: 400_000, Kind.REREAD: 1_800_000}
_REPORT_WEIGHT = 8
_ACCOUNT_OVERHEAD_BYTES = 20
# A window of up to this many rows is tracked row by row; a larger one only if its keys repeat and there is room.
TRACKED_ROWS = 125_000
REVISION_ADVICE = (
    "What changes is then sent again whole: count only the rows with the greatest revision of their account and day."
)


def size_warning(stream: str, rows: int) -> str:
    size = f"{stream} has about {rows:,} rows in its window"
    return f"{size}, which may be too large for row-level tracking. {REVISION_ADVICE}"


def stream_room(stream: str, kinds: Mapping[str, Kind], sizes: Mapping[str, int]) -> int:
    """Give a stream all that the others neither use nor are promised: each is promised half its share."""
    weights = {name: _REPORT_WEIGHT if kind is Kind.REPORT else 1 for name, kind in kinds.items()}
    promised = {name: CONNECTION_BYTES * weight // (2 * sum(weights.values())) for name, weight in weights.items()}
    taken = sum(max(sizes.get(name, 0), promised[name]) for name in kinds if name != stream)
    return min(max(CONNECTION_BYTES - taken, promised[stream]), _MOST_BYTES.get(kinds[stream], CONNECTION_BYTES))


def water_level(sizes: Collection[int], room: int) -> int | None:
    """Find the size to cut the largest down to so that all fit, or None if they do.

    >>> water_level([10, 100, 200], 110)
    50
    """
    for index, size in enumerate(sorted(sizes)):
        if size > (level := room // (len(sizes) - index)):
            return level
        room -= size
    return None


class Ledgers:
    """A stream's ledgers, each kept encoded in `blobs` except while it is in use."""

    def __init__(self, blobs: dict[str, bytes]) -> None:
        self._blobs = blobs
        self._open: dict[str, Ledger] = {}
        self._obsolete: dict[str, Callable[[int], bool]] = {}
        self.squeezed: set[str] = set()

    @property
    def json_bytes(self) -> int:
        return sum(self._sizes()) * 4 // 3 + _ACCOUNT_OVERHEAD_BYTES * len(self._blobs)

    def of(self, account_id: str) -> Ledger:
        if account_id not in self._open:
            self._open[account_id] = self.copy_of(account_id)
        return self._open[account_id]

    def copy_of(self, account_id: str) -> Ledger:
        """Decode a ledger afresh; a worker thread may use the copy."""
        return Ledger(self._blobs.get(account_id, b""))

    def store(self, account_id: str, ledger: Ledger) -> None:
        if blob := ledger.encode():
            self._blobs[account_id] = blob
        else:
            self._blobs.pop(account_id, None)

    def release(self, account_id: str) -> None:
        """Put a ledger away, unless it has rows on their way."""
        if account_id in self._open and self._open[account_id].is_delivered:
            ledger = self._open.pop(account_id)
            if is_obsolete := self._obsolete.pop(account_id, None):
                ledger.forget(is_obsolete)
            self.store(account_id, ledger)

    def forget(self, account_id: str, is_obsolete: Callable[[int], bool]) -> None:
        """Drop some scopes when the ledger is next put away."""
        self.of(account_id)
        self._obsolete[account_id] = is_obsolete

    def confirm(self) -> None:
        for account_id, ledger in list(self._open.items()):
            ledger.confirm()
            self.release(account_id)

    def fit(self, room: int, recent_first: int) -> None:
        """Bring the blobs up to date, within `room` bytes of JSON. The largest accounts give way first."""
        for account_id, ledger in self._open.items():
            self.store(account_id, ledger)
        self._level(min(room, _COMFORTABLE_BYTES), lambda ledger, size: ledger.drop_prints(size, recent_first))
        if water_level(self._sizes(), self._raw(room)) is not None:
            self._level(0, lambda ledger, size: ledger.drop_prints(size, recent_first))
        self.squeezed.update(self._level(room, Ledger.shrink))

    def _sizes(self) -> list[int]:
        return list(map(len, self._blobs.values()))

    def _raw(self, room: int) -> int:
        return max(0, room - _ACCOUNT_OVERHEAD_BYTES * len(self._blobs)) * 3 // 4  # base64

    def _level(self, room: int, cut: Callable[[Ledger, int], None]) -> list[str]:
        level = water_level(self._sizes(), self._raw(room))
        if level is None:
            return []
        large = [account_id for account_id, blob in self._blobs.items() if len(blob) > level]
        for account_id in large:
            ledger = self._open.get(account_id) or self.copy_of(account_id)
            cut(ledger, level)
            self.store(account_id, ledger)
        return large
