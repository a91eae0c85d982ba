"""What the engine is given and what it yields. Its host is whoever runs it: Airbyte's `read`, or `sync`."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from source_google_ads.catalog.records.spool import Chunk
from source_google_ads.catalog.resources.resource import Resource


class Selection(NamedTuple):
    """A stream that the host wants. With no `columns` it gets all."""

    resource: Resource
    is_incremental: bool = True
    columns: Collection[str] | None = None
    # The host will replace the table with what this stream sends, if it succeeds.
    is_truncating: bool = False

    @property
    def is_refresh(self) -> bool:
        """Tell whether it has to be read to its end, whatever that costs."""
        return self.is_truncating or not self.is_incremental


class ManualRequest(NamedTuple):
    """What a person asks of one sync, beyond the config."""

    # Read only these accounts, and without pacing. If it is empty, all are read.
    account_ids: frozenset[str] = frozenset()
    # Look up the accounts even if the saved list is recent.
    looks_up_now: bool = False


# A scheduled sync asks nothing more.
SCHEDULED = ManualRequest()


class UpsertedRows(NamedTuple):
    """Rows to upsert on `id`."""

    stream: str
    chunk: Chunk


class Checkpoint(NamedTuple):
    """State to save, once all the stream's earlier rows are stored. A full refresh has none."""

    stream: str
    state: dict[str, Any] | None


class Replacement(NamedTuple):
    """An account's rows, which replace all its rows on `days`. With no `days`, they are upserted on `id`.

    The host takes all the chunks before it asks for the next event.
    """

    stream: str
    account_id: str
    # A report's days. A stream without days has the one day 0, which stands for all the account's rows.
    days: Sequence[int]
    chunks: Iterable[Chunk]
    # The columns that Google did not serve, whose stored values must stay.
    unread: frozenset[str]


class CommitPoint(NamedTuple):
    """A point at which the host may commit: every stream's state matches the rows yielded so far."""

    stream: str


class RateLimited(NamedTuple):
    """Google's quota holds a stream back until a time, in epoch seconds."""

    stream: str
    until: int


class StreamEnded(NamedTuple):
    """The last event of a stream. If `error` is set, the stream failed."""

    stream: str
    error: Exception | None = None


Event = UpsertedRows | Checkpoint | Replacement | CommitPoint | RateLimited | StreamEnded
