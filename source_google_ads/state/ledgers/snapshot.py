"""Buffer the rows of one partition, since only a complete read may be compared or sent."""

from array import array
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import compress

import msgspec
from xxhash import xxh32_intdigest

from source_google_ads.catalog.records.layout import KeyedRows
from source_google_ads.catalog.records.spool import Chunk, Spool, chunk_of, decode_line
from source_google_ads.state.ledgers.contents import digest_of


class Snapshot:
    """The rows of one partition, with their keys and fingerprints."""

    def __init__(self) -> None:
        self.count = 0
        self.digest = 0
        self.keys: list[str] = []
        self.fingerprints = array("I")
        self._spool = Spool()

    def add(self, rows: KeyedRows) -> None:
        fingerprints = list(map(xxh32_intdigest, rows.lines))
        self.count += len(fingerprints)
        self.digest = digest_of([self.digest, sum(fingerprints)])
        self._spool.add(chunk_of(rows.lines))
        self.keys += rows.keys
        self.fingerprints.extend(fingerprints)

    def completed(self) -> "Snapshot":
        """Number the rows that share an id, as clicks without a gclid do, so that none overwrites another."""
        if len(set(self.keys)) == len(self.keys):
            return self
        suffixes = self._suffixes_of_repeated_keys()
        numbered = Snapshot()
        start = 0
        for chunk in self._spool:
            rows = KeyedRows([], [])
            for index, line in enumerate(chunk.lines.splitlines(), start):
                suffix = suffixes.get(index, "")
                rows.keys.append(self.keys[index] + suffix)
                rows.lines.append(_with_id_suffix(line, suffix) if suffix else line)
            numbered.add(rows)
            start += chunk.rows
        return numbered

    def with_columns(self, names: Collection[str]) -> "Snapshot":
        """Give the same rows with only some of their columns."""
        narrowed = Snapshot()
        for rows in self.slices():
            records = (
                {name: value for name, value in decode_line(line).items() if name in names} for line in rows.lines
            )
            narrowed.add(KeyedRows(rows.keys, [msgspec.json.encode(record)[:-1] for record in records]))
        return narrowed

    def slices(self) -> Iterator[KeyedRows]:
        """Yield the rows with their keys, as many at a time as fit in memory with ease."""
        start = 0
        for chunk in self._spool:
            yield KeyedRows(self.keys[start : start + chunk.rows], chunk.lines.splitlines())
            start += chunk.rows

    def chunks(self, stamp: bytes, wanted: Sequence[bool] | None = None) -> Iterator[Chunk]:
        """Yield the rows whose flag in `wanted` is true, or all rows if it is None."""
        start = 0
        for chunk in self._spool:
            if wanted is None:
                yield chunk._replace(stamp=stamp)
            else:
                flags = wanted[start : start + chunk.rows]
                if any(flags):
                    yield chunk_of(list(compress(chunk.lines.splitlines(), flags)), stamp)
            start += chunk.rows

    def _suffixes_of_repeated_keys(self) -> dict[int, str]:
        """Give the suffix `|%2`, `|%3` and so on for each further row with the same key, by the row's index."""
        times_seen: Counter[str] = Counter()
        suffixes = {}
        # By fingerprint, not by arrival, since Google's order is not stable.
        for index in sorted(range(self.count), key=self.fingerprints.__getitem__):
            key = self.keys[index]
            times_seen[key] += 1
            if times_seen[key] > 1:
                suffixes[index] = f"|%{times_seen[key]}"
        return suffixes


def _with_id_suffix(line: bytes, suffix: str) -> bytes:
    """Append to the `id` of a line, which is a JSON object without its closing brace."""
    record = decode_line(line)
    return msgspec.json.encode({**record, "id": record["id"] + suffix})[:-1]
