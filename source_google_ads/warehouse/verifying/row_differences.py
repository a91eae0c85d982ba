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

# The types that a warehouse's driver gives where JSON has none. Other values are compared as JSON has them.
_DECODED_AS = {ColumnType.DATE: date | None, ColumnType.MONEY: Decimal | None}
# The columns that hold spend, each with its factor to micros.
_SPEND_COLUMNS = {"spend": 1_000_000, "metrics_cost_micros": 1}
# How many changed rows of a group are kept, to name the columns that differ.
_MOST_EXAMPLES = 200
# The types that every driver gives in the same form.
_PLAIN_TYPES = {str, int, bool, type(None)}
# Later versions write a value differently if it is referred to twice.
_MARSHAL_VERSION = 2


@dataclass
class RowDifference:
    """How one group of rows differs, such as a day's."""

    # The rows that Google serves and the table lacks.
    missing: int = 0
    # The rows that Google does not serve, or that the table holds twice.
    extra: int = 0
    # The rows that both have but with other values, and the columns in which they differ.
    changed: int = 0
    columns: set[str] = field(default_factory=set)
    # Spend in the table and at Google, in micros. Both are 0 if the stream has no spend.
    stored_spend: int = 0
    served_spend: int = 0
    # A checksum of Google's rows, to tell after a repair whether the table has them.
    served_digest: int = 0


class RowDecoder:
    """Decodes Google's rows into the form of warehouse rows: tuples of the compared columns, `id` first."""

    def __init__(self, columns: Columns) -> None:
        self.columns = list(columns)
        # Rows are decoded into a struct with the attributes c0, c1 and so on, as a column's name may not suit Python.
        names = {f"c{number}": name for number, name in enumerate(columns)}
        fields = [(attribute, _DECODED_AS.get(columns[name], Any), None) for attribute, name in names.items()]
        self._decoder = msgspec.json.Decoder(msgspec.defstruct("Row", fields, rename=names, gc=False))
        spend_column = next((name for name in _SPEND_COLUMNS if name in columns), None)
        self._spend_index = self.columns.index(spend_column) if spend_column else None
        self._spend_factor = _SPEND_COLUMNS[spend_column] if spend_column else 0

    def rows_of(self, chunks: Iterable[Chunk]) -> Iterator[Row]:
        """Yield the chunks' rows, with the values that a sync would store."""
        for chunk in chunks:
            lines = without_nuls(chunk.lines.replace(b"\n", b"}\n"))  # a chunk's lines lack their closing brace
            try:
                rows = self._decoder.decode_lines(lines)
            except msgspec.ValidationError as error:
                raise own_error("BROKEN_REPLY", f"Google sent a value that does not fit its column: {error}.") from None
            yield from map(msgspec.structs.astuple, rows)

    def spend_of(self, row: Row) -> int:
        """Give a row's spend in micros, or 0 if the stream has no spend."""
        if self._spend_index is None:
            return 0
        return int((row[self._spend_index] or 0) * self._spend_factor)


def differences_of(
    decoder: RowDecoder,
    served_chunks: Callable[[], Iterable[Chunk]],
    stored_rows: Iterable[Row],
    group_of: Callable[[Row], int],
) -> dict[int, RowDifference]:
    """Compare Google's rows with the table's, and give the groups that differ, in order.

    A row in the wrong group is extra there, and missing from the right one.
    """
    groups: defaultdict[int, RowDifference] = defaultdict(RowDifference)

    # Each of Google's rows counts as missing until the table's row of the same group and id is met.
    unmatched_hashes: dict[int, int] = {}
    for row in decoder.rows_of(served_chunks()):
        key = group_of(row)
        served_hash = row_hash(row)
        unmatched_hashes[hash((key, row[0]))] = served_hash
        group = groups[key]
        group.missing += 1
        group.served_digest += served_hash
        group.served_spend += decoder.spend_of(row)

    changed_examples: dict[str, Row] = {}
    for row in stored_rows:
        key = group_of(row)
        group = groups[key]
        group.stored_spend += decoder.spend_of(row)
        expected_hash = unmatched_hashes.pop(hash((key, row[0])), None)
        if expected_hash is None:
            group.extra += 1
            continue
        group.missing -= 1
        if expected_hash != row_hash(row):
            group.changed += 1
            if group.changed <= _MOST_EXAMPLES:
                changed_examples[row[0]] = row

    # Only hashes of Google's rows were kept, so decode the rows again to name the columns that differ.
    if changed_examples:
        for row in decoder.rows_of(served_chunks()):
            if row[0] in changed_examples:
                groups[group_of(row)].columns.update(_differing_columns(decoder.columns, row, changed_examples[row[0]]))
    return {key: group for key, group in sorted(groups.items()) if group.missing or group.extra or group.changed}


def _differing_columns(columns: Iterable[str], served_row: Row, stored_row: Row) -> list[str]:
    return [name for name, served, stored in zip(columns, served_row, stored_row, strict=True) if served != stored]


def digest_of(rows: Iterable[Row]) -> int:
    """Give a checksum of some rows. It is a sum, so that their order does not matter."""
    return sum(map(row_hash, rows))


def digests_by_group(rows: Iterable[Row], group_of: Callable[[Row], int]) -> Counter[int]:
    """Give the `digest_of` each group of rows."""
    digests: Counter[int] = Counter()
    for row in rows:
        digests[group_of(row)] += row_hash(row)
    return digests


def row_hash(row: Row) -> int:
    """Hash a row's values. Python's own hash will not do, since it is the same for -1 and -2, or for "" and 0."""
    values = [value if type(value) in _PLAIN_TYPES else _normalised(value) for value in row]
    return xxh3_64_intdigest(marshal.dumps(values, _MARSHAL_VERSION))


def _normalised(value: Any) -> Any:
    """Give equal values one form, whichever type a warehouse's driver has chosen: 2, 2.0 and Decimal("2.00")."""
    if isinstance(value, float):
        return int(value) if value.is_integer() else float(value)
    if isinstance(value, Decimal) and value.is_finite():
        numerator, denominator = value.as_integer_ratio()
        if denominator == 1:
            return numerator
        is_exact_as_float = Decimal.from_float(float(value)) == value
        return float(value) if is_exact_as_float else (numerator, denominator)
    return (str(value),)  # in a tuple, so that a date does not equal its text
