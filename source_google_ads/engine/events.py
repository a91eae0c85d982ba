"""What a host gives the engine, and what the engine yields."""

from collections.abc import Collection
from typing import Any, NamedTuple

from source_google_ads.records.spool import Chunk
from source_google_ads.resources.resource import Resource


class Selection(NamedTuple):
    """A stream that the host wants. With no `columns` it gets all."""

    resource: Resource
    is_incremental: bool = True
    columns: Collection[str] | None = None
    # The host will replace the table with what this stream sends, if it succeeds.
    is_truncating: bool = False


class Rows(NamedTuple):
    """Rows to upsert on `id`."""

    stream: str
    chunk: Chunk


class Checkpoint(NamedTuple):
    """State to save, once all the stream's earlier rows are stored. A full refresh has none."""

    stream: str
    state: dict[str, Any] | None


class StreamEnded(NamedTuple):
    """The stream has nothing more to say; with an error, it failed."""

    stream: str
    error: Exception | None = None


Event = Rows | Checkpoint | StreamEnded
