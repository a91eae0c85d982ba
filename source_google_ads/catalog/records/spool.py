"""Buffer rows until they are sent, in memory up to 1 MB and on disk beyond that."""

import tempfile
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

_MEMORY_BYTES = 1_000_000
_CHUNK_BYTES = 500_000


class Chunk(NamedTuple):
    """A batch of rows, one a line as JSON without the closing brace, and `stamp`: the JSON of their shared columns."""

    lines: bytes
    rows: int
    stamp: bytes = b""
    # The columns that were not read. A host that can should keep the table's present values for them.
    unread: frozenset[str] = frozenset()
    # Whether the rows are tombstones, which delete the rows with their ids.
    is_deletion: bool = False


def chunk_of(lines: Sequence[bytes], stamp: bytes = b"") -> Chunk:
    return Chunk(b"\n".join([*lines, b""]), len(lines), stamp)


class _Entry(NamedTuple):
    """What a spool remembers of a chunk whose lines are in its file."""

    size: int
    rows: int
    stamp: bytes


def decode_line(line: bytes) -> dict[str, Any]:
    """Decode one row's line, which is left without its closing brace so that a stamp can be added."""
    return msgspec.json.decode(line + b"}", type=dict[str, Any])


class Spool:
    """A temporary file of chunks, to be read back in order. It keeps only their lines and stamps."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_MEMORY_BYTES)  # noqa: SIM115
        self._entries: list[_Entry] = []
        # In bytes.
        self.size = 0

    def __del__(self) -> None:
        self._file.close()

    def add(self, chunk: Chunk) -> None:
        if not chunk.rows:
            return
        size = len(chunk.lines)
        self._file.write(chunk.lines)
        self.size += size
        # A chunk is joined to a small one before it, so that each small day does not cost a write of its own.
        last = self._entries[-1] if self._entries else None
        if last and last.stamp == chunk.stamp and last.size < _CHUNK_BYTES:
            self._entries[-1] = _Entry(last.size + size, last.rows + chunk.rows, chunk.stamp)
        else:
            self._entries.append(_Entry(size, chunk.rows, chunk.stamp))

    def __iter__(self) -> Iterator[Chunk]:
        self._file.seek(0)
        for entry in self._entries:
            yield Chunk(self._file.read(entry.size), entry.rows, entry.stamp)
