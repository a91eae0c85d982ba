"""Hash a day's figures: its numeric metrics. A name, or whether a zero is written as null, makes no difference."""

from array import array
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from xxhash import xxh32_intdigest

from source_google_ads.catalog.gaql.query import is_metric
from source_google_ads.catalog.records.columns import NUMBERS, column_name
from source_google_ads.readers.contract import StreamContext
from source_google_ads.state.ledgers.contents import digest_of, key_hashes
from source_google_ads.state.ledgers.figures import values_by_row
from source_google_ads.state.ledgers.snapshot import Snapshot
from source_google_ads.state.positions import VersionsCursor

# The fingerprint of a row that Google no longer returns.
DROPPED = 0
# The choices of extra figures whose fingerprints are still recognised.
_MOST_CHOICES = 4


class Hashes(NamedTuple):
    """The fingerprint of each of a day's rows, by key, and their digest, which is 0 for a day without rows."""

    fingerprints: dict[str, int]
    digest: int


class Figures:
    """The figures of a report: those built in, and those of `extra_fields`."""

    def __init__(self, context: StreamContext[Any]) -> None:
        resource = context.resource
        types = context.field_types.types_by_field(resource.query)
        fields = [field for field in resource.query.fields if is_metric(field) and types[field] in NUMBERS]
        self._built_in = [column_name(field) for field in fields if field not in resource.extra_fields]
        self.extra = sorted(column_name(field) for field in fields if field in resource.extra_fields)
        self.columns = [*self._built_in, *self.extra]

    def note_choice(self, cursor: VersionsCursor) -> None:
        """Save the present choice of extra figures, before the earlier ones."""
        present, *earlier = cursor.extra_figures or [[]]
        if present != self.extra:
            cursor.extra_figures = [self.extra, present, *earlier][:_MOST_CHOICES]

    def hashes(self, snapshot: Snapshot) -> Hashes:
        return _hashes(snapshot, self.columns)

    def earlier_hashes(self, snapshot: Snapshot, cursor: VersionsCursor) -> Iterator[Hashes]:
        """Hash a day as it was hashed before figures were added, so that a new column makes no version."""
        for extra in cursor.extra_figures[1:]:
            if set(extra) < set(self.extra):
                yield _hashes(snapshot, [*self._built_in, *extra])

    def mark_of(self, unread_columns: frozenset[str]) -> int:
        """Hash the names of the figures that Google has served. Fingerprints under another mark may differ by that."""
        return digest_of(key_hashes(name for name in self.columns if name not in unread_columns))


def _hashes(snapshot: Snapshot, columns: Sequence[str]) -> Hashes:
    seed = digest_of(key_hashes(columns))
    fingerprints = {}
    for key, values in zip(snapshot.keys, values_by_row(snapshot, columns), strict=True):
        packed = array("d", [value or 0 for value in values]).tobytes()
        fingerprints[key] = xxh32_intdigest(packed, seed) or DROPPED + 1
    digest = digest_of(xxh32_intdigest(key.encode(), fingerprint) for key, fingerprint in fingerprints.items())
    return Hashes(fingerprints, digest)
