"""Compare Google's rows with a table's by id and value, holding only a hash of each."""

import marshal
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import Any

import msgspec
from xxhash import xxh3_64_intdigest

from source_google_ads.catalog.records.spool import Chunk
from source_google_ads.google.api.errors import own_error
from source_google_ads.warehouse.databases.interface import Columns, ColumnType, Row
from source_google_ads.warehouse.loading.batch import without_nuls

_DECODED_AS = {ColumnType.DATE: date | None, ColumnType.MONEY: Decimal | None}
# The columns that hold spend, each with its factor to micros.
_MONEY = {"spend": 1_000_000, "metrics_cost_micros": 1}
# How many changed rows of a group are kept, to name the columns that differ.
_EXAMPLES = 200
_PLAIN_TYPES = {str, int, bool, type(None)}
# Later versions write a value differently if it is referred to twice.
_MARSHAL_VERSION = 2


@dataclass
class RowDifference:
    """How one group of rows differs, such as a day's."""

    missing: int = 0
    # The rows that Google does not serve, or that the table holds twice.
    extra: int = 0
    changed: int = 0
    columns: set[str] = field(default_factory=set)
    # Spend in the table and at Google, in micros. Both are 0 if the stream has no spend.
    stored_spend: int = 0
    served_spend: int = 0
    # A checksum of Google's rows, to tell after a repair whether the table has them.
    digest: int = 0


def row_hash(row: Row) -> int:
    """Hash a row's values. Python's own hash will not do, since it is the same for -1 and -2, or for "" and 0."""
    values = [value if type(value) in _PLAIN_TYPES else _plain(value) for value in row]
    return xxh3_64_intdigest(marshal.dumps(values, _MARSHAL_VERSION))


def _plain(value: Any) -> Any:
    """Give equal values one form, whichever type a warehouse's driver has chosen: 2, 2.0 and Decimal("2.00")."""
    if isinstance(value, float):
        return int(value) if value.is_integer() else float(value)
    if isinstance(value, Decimal) and value.is_finite():
        numerator, denominator = value.as_integer_ratio()
        if denominator == 1:
            return numerator
        return float(value) if Decimal.from_float(float(value)) == value else (numerator, denominator)
    return (str(value),)


class RowReader:
    """Decodes Google's rows into the form of warehouse rows: tuples of the compared columns, `id` first."""

    def __init__(self, columns: Columns) -> None:
        self.columns = list(columns)
        names = {f"c{number}": name for number, name in enumerate(columns)}
        fields = [(key, _DECODED_AS.get(columns[name], Any), None) for key, name in names.items()]
        self._decoder = msgspec.json.Decoder(msgspec.defstruct("Row", fields, rename=names, gc=False))
        self._money = next(((self.columns.index(name), _MONEY[name]) for name in _MONEY if name in columns), None)

    def rows_of(self, chunks: Iterable[Chunk]) -> Iterator[Row]:
        for chunk in chunks:
            try:
                rows = self._decoder.decode_lines(without_nuls(chunk.lines.replace(b"\n", b"}\n")))
            except msgspec.ValidationError as error:
                raise own_error("BROKEN_REPLY", f"Google sent a value that does not fit its column: {error}.") from None
            yield from map(msgspec.structs.astuple, rows)

    def spend_of(self, row: Row) -> int:
        return int((row[self._money[0]] or 0) * self._money[1]) if self._money else 0

    def digests(self, rows: Iterable[Row], group_of: Callable[[Row], int]) -> Counter[int]:
        found: Counter[int] = Counter()
        for row in rows:
            found[group_of(row)] += row_hash(row)
        return found


def differences_of(
    reader: RowReader, served: Callable[[], Iterable[Chunk]], stored: Iterable[Row], group_of: Callable[[Row], int]
) -> dict[int, RowDifference]:
    """Give the groups that differ. A row in the wrong group is extra there, and missing from the right one."""
    groups: defaultdict[int, RowDifference] = defaultdict(RowDifference)
    unmatched: dict[int, int] = {}
    for row in reader.rows_of(served()):
        group = groups[key := group_of(row)]
        unmatched[hash((key, row[0]))] = fingerprint = row_hash(row)
        group.missing += 1
        group.digest += fingerprint
        group.served_spend += reader.spend_of(row)
    examples: dict[str, Row] = {}
    for row in stored:
        group = groups[key := group_of(row)]
        group.stored_spend += reader.spend_of(row)
        if (expected := unmatched.pop(hash((key, row[0])), None)) is None:
            group.extra += 1
            continue
        group.missing -= 1
        if expected != row_hash(row):
            group.changed += 1
            if group.changed <= _EXAMPLES:
                examples[row[0]] = row
    for row in (row for row in reader.rows_of(served() if examples else ()) if row[0] in examples):
        values = zip(reader.columns, row, examples[row[0]], strict=True)
        groups[group_of(row)].columns.update(name for name, theirs, ours in values if theirs != ours)
    return {key: each for key, each in sorted(groups.items()) if each.missing or each.extra or each.changed}
