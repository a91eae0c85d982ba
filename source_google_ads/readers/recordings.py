"""Keep the rows that a stream fetched in this sync, so that its history stream needs no queries of its own."""

import os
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
    # The fields that Google refused, and that the rows therefore lack.
    left_out: list[str]
    has_empty_reply: bool = False

    @property
    def is_whole(self) -> bool:
        return self.names is None

    def add(self, rows: list[Row]) -> None:
        self.slices.append(zlib.compress(msgspec.json.encode(rows), 1))

    def replay(self, decoder: RowDecoder) -> Iterator[list[Row]]:
        return (decoder.decode(zlib.decompress(compressed)) for compressed in self.slices)


class Recordings:
    """The recordings of the streams whose history is selected too, in a temporary file."""

    def __init__(self, streams: Collection[str]) -> None:
        self.streams = streams
        # By stream and account: the offset and size of the recording in the file.
        self._places: dict[tuple[str, str], tuple[int, int]] = {}

    def keep(self, stream: str, account_id: str, recording: Recording) -> None:
        offset = self._file.seek(0, os.SEEK_END)
        size = self._file.write(msgspec.msgpack.encode(recording))
        self._places[stream, account_id] = (offset, size)

    def take(self, stream: str | None, account_id: str) -> Recording | None:
        """Give a stream's recording of an account, if there is one, and forget it."""
        if stream is None or (stream, account_id) not in self._places:
            return None
        offset, size = self._places.pop((stream, account_id))
        self._file.seek(offset)
        return msgspec.msgpack.decode(self._file.read(size), type=Recording)

    @cached_property
    def _file(self) -> IO[bytes]:
        return tempfile.SpooledTemporaryFile(max_size=1_000_000)
