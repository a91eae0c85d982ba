"""Keep the rows that a stream fetched in this sync, so that its history stream needs no queries of its own."""

import tempfile
import zlib
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import IO, NamedTuple

import msgspec

from source_google_ads.catalog.records.rows import Row, RowDecoder


class Recording(NamedTuple):
    """Google's rows of one read, compressed."""

    slices: list[bytes]
    # The entities, and the parents, that were asked for; None if all were.
    names: list[str] | None
    left_out: list[str]
    has_empty_reply: bool = False

    def add(self, rows: list[Row]) -> None:
        self.slices.append(zlib.compress(msgspec.json.encode(rows), 1))

    def replay(self, decoder: RowDecoder) -> Iterator[list[Row]]:
        return (decoder.decode(zlib.decompress(each)) for each in self.slices)


class Recordings:
    """The recordings of the streams whose history is selected too, in a temporary file."""

    def __init__(self, streams: Collection[str]) -> None:
        self.streams = streams
        self._places: dict[tuple[str, str], tuple[int, int]] = {}

    def keep(self, stream: str, account_id: str, recording: Recording) -> None:
        self._places[stream, account_id] = self._file.seek(0, 2), self._file.write(msgspec.msgpack.encode(recording))

    def take(self, stream: str | None, account_id: str) -> Recording | None:
        if not (place := self._places.pop((stream or "", account_id), None)):
            return None
        self._file.seek(place[0])
        return msgspec.msgpack.decode(self._file.read(place[1]), type=Recording)

    @cached_property
    def _file(self) -> IO[bytes]:
        return tempfile.SpooledTemporaryFile(1_000_000)
