"""Buffer the rows of one unit (a day, or all of an account's rows): only a complete read may be compared or sent."""

from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import compress, count

import msgspec
from xxhash import xxh32_intdigest

from source_google_ads.catalog.records.layout import KeyedRows
from source_google_ads.catalog.records.spool import Chunk, Spool, chunk_of
from source_google_ads.state.ledgers.contents import digest_of


class Snapshot:
    """The rows of one unit, with their keys and fingerprints."""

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
        seen: Counter[str] = Counter()
        suffixes = {}
        # By fingerprint, not by arrival, since Google's order is not stable.
        for index in sorted(range(self.count), key=self.fingerprints.__getitem__):
            key = self.keys[index]
            seen[key] += 1
            if seen[key] > 1:
                suffixes[index] = f"|%{seen[key]}"
        numbered, indexes = Snapshot(), count()
        for chunk in self._spool:
            rows = KeyedRows([], [])
            for line, index in zip(chunk.lines.splitlines(), indexes, strict=False):
                rows.keys.append(self.keys[index] + suffixes.get(index, ""))
                rows.lines.append(_with_id_suffix(line, suffixes[index]) if index in suffixes else line)
            numbered.add(rows)
        return numbered

    def chunks(self, stamp: bytes, wanted: Sequence[bool] | None = None) -> Iterator[Chunk]:
        """Yield the wanted rows, or all."""
        start = 0
        for chunk in self._spool:
            if wanted is None:
                yield chunk._replace(stamp=stamp)
            elif any(flags := wanted[start : start + chunk.rows]):
                yield chunk_of(list(compress(chunk.lines.splitlines(), flags)), stamp)
            start += chunk.rows


def _with_id_suffix(line: bytes, suffix: str) -> bytes:
    record = msgspec.json.decode(line + b"}")
    return msgspec.json.encode({**record, "id": record["id"] + suffix})[:-1]
