"""A stream's columns, and the conversion of Google's rows into them, a slice at a time."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice, repeat
from typing import Any, NamedTuple

import msgspec

from source_google_ads.catalog.gaql.fields import Field, Fields
from source_google_ads.catalog.gaql.query import DATE, Query, bare, is_metric, owner
from source_google_ads.catalog.records.columns import (
    INTEGER,
    NUMBERS,
    ValueType,
    column_name,
    finisher_of,
    guessed_type,
    schema_of,
    type_of,
)
from source_google_ads.catalog.records.ids import Identity
from source_google_ads.catalog.records.rows import Row, column, columns, decoder_of, json_key, with_column
from source_google_ads.catalog.resources.attributes import changing_attributes, holder_of
from source_google_ads.catalog.resources.fitting import splits_by_period, unusable_fields
from source_google_ads.catalog.resources.resource import Kind, Resource
from source_google_ads.catalog.resources.rules import UNMEASURED, also_split_by
from source_google_ads.common.days import day_text

Properties = dict[str, dict[str, Any]]
# A resource name's account, and the first of its ids.
_FIRST_ID = re.compile(r"(customers/\d+)/\w+/(\d+)(~[^/]*)?$")
_encode = msgspec.json.Encoder(decimal_format="number").encode


class FieldTypes(msgspec.Struct, frozen=True, array_like=True):
    """All that a read needs of the field metadata, small enough for state."""

    # A letter for each selected field, then for each filtered one.
    types: str
    splitting_resources: tuple[str, ...]
    # The fields of a built-in stream that Google lacks.
    missing: tuple[str, ...] = ()
    splits_by_period: bool = True

    @classmethod
    def of(cls, resource: Resource, fields: Fields, earlier: "FieldTypes | None" = None) -> "FieldTypes":
        """Take the types from Google's field metadata. A field that Google lacks keeps its `earlier` type."""
        query = resource.query
        names = (*query.fields, *query.filtered_fields)
        before = earlier.types if earlier and earlier.fits(query) else map(guessed_type, names)
        types = "".join(
            type_of(fields[name]) if name in fields else kind for name, kind in zip(names, before, strict=True)
        )
        splitting = {owner(name) for name in query.fields} & fields.get(query.resource, Field("")).segments
        return cls(
            types,
            tuple(sorted(splitting | also_split_by(resource))),
            tuple(unusable_fields(resource, fields)),
            splits_by_period(resource, fields),
        )

    def fits(self, query: Query) -> bool:
        return len(self.types) == len(query.fields + query.filtered_fields) and set(self.types) <= set(ValueType)

    def spelled(self, query: Query, typed_as: Query | None = None) -> Query:
        """Write enums, booleans and numbers unquoted and in capitals: Google takes no other case, and no mixed list."""
        types = self.types_by_field(typed_as or query)
        conditions = [
            replace(condition, values=tuple(map(bare, condition.values)))
            if types[condition.field] in (ValueType.ENUM, ValueType.BOOLEAN, ValueType.INTEGER, ValueType.NUMBER)
            else condition
            for condition in query.conditions
        ]
        return replace(query, conditions=tuple(conditions))

    def types_by_field(self, query: Query) -> dict[str, ValueType]:
        return dict(zip((*query.fields, *query.filtered_fields), map(ValueType, self.types), strict=True))


class KeyedRows(NamedTuple):
    """Converted rows: each one's key, and its JSON without the closing brace, so shared columns can be appended."""

    keys: list[str]
    lines: list[bytes]


@cache
def _record_type(names: tuple[str, ...]) -> type[msgspec.Struct]:
    # Names reach msgspec as data, under stand-in attribute names.
    renames = {f"c{index}": name for index, name in enumerate(names)}
    return msgspec.defstruct("Record", list(renames), rename=renames, gc=False)


class Writer:
    """Writes each row as a JSON object without its closing brace, leaving out deselected columns."""

    def __init__(self, properties: Properties, selected: Collection[str] | None) -> None:
        # The first column identifies the row, so it cannot be deselected.
        first, *rest = properties
        self.names = [first, *(name for name in rest if selected is None or name in selected)]
        self._record = _record_type(tuple(self.names))

    def lines(self, count: int, values: Mapping[str, Iterable[Any]]) -> list[bytes]:
        """Write `count` rows; a column with no values is null."""
        given = [values.get(name, repeat(None)) for name in self.names]
        return [_encode(record)[:-1] for record in islice(map(self._record, *given), count)]


class RecordLayout:
    """One query's columns, its decoder, and the ids of its rows."""

    def __init__(
        self,
        resource: Resource,
        shape: FieldTypes,
        *,
        extras: Properties | None = None,
        selected: Collection[str] | None = None,
        omitted_as_null: bool = False,
    ) -> None:
        query, with_id = resource.query, resource.kind is not Kind.AS_WRITTEN
        types = shape.types_by_field(query)
        self.identity = Identity.of(resource, shape.splitting_resources)
        numbers = {field: NUMBERS[kind] for field, kind in types.items() if kind in NUMBERS}
        derived = [
            each
            for parent, source in resource.derived
            for each in (f"{parent}.id", f"{parent}.resource_name", source)
            if each
        ]
        self._unmeasured = UNMEASURED.get(query.resource) if resource.kind is Kind.REPORT else None
        self._period = resource.period
        # Google adds the name of each resource whose fields are selected.
        holders = (holder_of(resource, field, shape.splitting_resources) for field in changing_attributes(resource))
        others = [f"{each}.resource_name" for each in holders]
        others += self._unmeasured[1:2] if self._unmeasured else ()
        self.decoder = decoder_of(
            (*query.fields, *self.identity.names, resource.period.segment, *derived, *others), numbers
        )
        self._derived = resource.derived
        self._with_id = with_id
        self.properties: Properties = {"id": {"type": "string"}} if with_id else {}
        self.properties["customer_id"] = dict(INTEGER)
        self.fields = {column_name(field): (field, types[field]) for field in query.fields}
        self.fields.pop("customer_id", None)  # customer.id is that column already
        self.properties |= {name: schema_of(kind) for name, (_, kind) in self.fields.items()}
        self.properties |= extras or {}
        self.writer = Writer(self.properties, selected)
        self._finishers = [
            (name, field, finisher_of(field, kind, omitted_as_null))
            for name, (field, kind) in self.fields.items()
            if name in self.writer.names
        ]

    def convert(self, rows: Sequence[Row], account_id: str, left_out: Collection[str] = ()) -> KeyedRows:
        """Convert Google's rows to records. The column of a field that was `left_out` of the query is null."""
        for parent, source in self._derived:
            names = column(rows, source or f"{parent}.resource_name")
            found, collection = [_FIRST_ID.search(name or "") for name in names], f"{json_key(parent)}s"
            numbers = [each and int(each[2]) for each in found]
            parents = (each and f"{each[1]}/{collection}/{each[2]}" for each in found)
            rows = with_column(with_column(rows, f"{parent}.id", numbers), f"{parent}.resource_name", parents)
        keys, ids = self.identity.keys_and_ids(rows) if self._with_id else ([], [])
        values: dict[str, Iterable[Any]] = {"id": ids, "customer_id": repeat(int(account_id))}
        decoded = columns(rows, (field for _, field, _ in self._finishers))
        values |= {name: finish(next(decoded)) for name, _, finish in self._finishers}
        values |= self._without_false_zeros(rows, values)
        values |= {name: repeat(None) for name, field, _ in self._finishers if field in left_out}
        return KeyedRows(keys, self.writer.lines(len(rows), values))

    def _without_false_zeros(self, rows: Sequence[Row], values: Mapping[str, Iterable[Any]]) -> dict[str, list[Any]]:
        """Give the columns in which Google has a 0 that it never measured, with null in its place."""
        if not self._unmeasured:
            return {}
        since, field, kind = self._unmeasured
        first = day_text(self._period.start(since.toordinal()))
        pairs = zip(column(rows, DATE), column(rows, field), strict=True)
        are_unmeasured = [day < first and each in (kind, None) for day, each in pairs]
        return {
            name: [(value or None) if flag else value for value, flag in zip(values[name], are_unmeasured, strict=True)]
            for name, metric, _ in (self._finishers if any(are_unmeasured) else ())
            if is_metric(metric) and metric != "metrics.impressions"
        }

    def tombstones(self, keys: Sequence[str], account_id: str, day: str) -> list[bytes]:
        """Write tombstones: rows with only their id, account, date and zeroed metrics."""
        zeros = {ValueType.INTEGER: 0, ValueType.NUMBER: 0.0}
        values: dict[str, Iterable[Any]] = {
            name: repeat(zeros.get(kind)) for name, (field, kind) in self.fields.items() if is_metric(field)
        }
        values["id"] = [self.identity.id_of(key, day) for key in keys]
        values |= {"customer_id": repeat(int(account_id)), "segments_date": repeat(day)}
        return self.writer.lines(len(keys), values)
