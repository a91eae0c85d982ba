"""Buffer rows until they are sent, in memory up to 1 MB and on disk beyond that."""

import tempfile
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_MEMORY_BYTES = 1_000_000
_CHUNK_BYTES = 500_000


class Chunk(NamedTuple):
    """A batch of rows, one a line as JSON without the closing brace, and `stamp`: the JSON of their shared columns."""

    lines: bytes
    rows: int
    stamp: bytes = b""
    # The columns that were not read. A host that can should keep the table's present values for them.
    unread: frozenset[str] = frozenset()
    is_deletion: bool = False


def chunk_of(lines: Sequence[bytes], stamp: bytes = b"") -> Chunk:
    return Chunk(b"\n".join([*lines, b""]), len(lines), stamp)


class Spool:
    """A temporary file of chunks, to be read back in order."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_MEMORY_BYTES)  # noqa: SIM115
        self._index: list[tuple[int, int, bytes]] = []
        self.size = 0

    def __del__(self) -> None:
        self._file.close()

    def add(self, chunk: Chunk) -> None:
        size, rows = len(chunk.lines), chunk.rows
        if not rows:
            return
        self._file.write(chunk.lines)
        self.size += size
        # Small days are joined, so that each does not cost a write of its own.
        if self._index and self._index[-1][2] == chunk.stamp and self._index[-1][0] < _CHUNK_BYTES:
            earlier_size, earlier_rows, _ = self._index.pop()
            size, rows = size + earlier_size, rows + earlier_rows
        self._index.append((size, rows, chunk.stamp))

    def __iter__(self) -> Iterator[Chunk]:
        self._file.seek(0)
        for size, rows, stamp in self._index:
            yield Chunk(self._file.read(size), rows, stamp)
