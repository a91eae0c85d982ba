"""A stream's columns, and the conversion of Google's rows into them, a batch at a time."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice, repeat
from typing import Any, NamedTuple

import msgspec

from source_google_ads.catalog.gaql.fields import Field, Fields
from source_google_ads.catalog.gaql.query import DATE, Query, bare, is_metric, resource_of
from source_google_ads.catalog.records.columns import (
    INTEGER,
    NUMBERS,
    ColumnConverter,
    ValueType,
    column_converter,
    column_name,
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

# Each column's JSON schema, by its name.
Properties = dict[str, dict[str, Any]]
# A resource name's account, and the first of its ids.
_FIRST_ID = re.compile(r"(customers/\d+)/\w+/(\d+)(~[^/]*)?$")
_UNQUOTED_TYPES = (ValueType.ENUM, ValueType.BOOLEAN, ValueType.INTEGER, ValueType.NUMBER)
_encode = msgspec.json.Encoder(decimal_format="number").encode


class FieldTypes(msgspec.Struct, frozen=True, array_like=True):
    """All that a read needs of the field metadata, small enough for state."""

    # A ValueType's letter for each selected field, then for each filtered one.
    types: str
    # The other resources whose fields split the rows, as a segment does.
    splitting_resources: tuple[str, ...]
    # The fields of a built-in stream that Google lacks.
    missing: tuple[str, ...] = ()
    # Whether Google will split the report by its week, month, quarter or year.
    splits_by_period: bool = True

    @classmethod
    def of(cls, resource: Resource, fields: Fields, earlier: "FieldTypes | None" = None) -> "FieldTypes":
        """Take from Google's field metadata all that a read needs: types, what splits the rows, and missing fields.

        A field that Google lacks keeps its `earlier` type.
        """
        query = resource.query
        names = (*query.fields, *query.filtered_fields)
        fallbacks = earlier.types if earlier and earlier.fits(query) else [guessed_type(name) for name in names]
        types = "".join(
            type_of(fields[name]) if name in fields else fallback
            for name, fallback in zip(names, fallbacks, strict=True)
        )
        source = fields.get(query.resource, Field(name=""))
        splitting_resources = {resource_of(name) for name in query.fields} & source.segments
        return cls(
            types=types,
            splitting_resources=tuple(sorted(splitting_resources | also_split_by(resource))),
            missing=tuple(unusable_fields(resource, fields)),
            splits_by_period=splits_by_period(resource, fields),
        )

    def fits(self, query: Query) -> bool:
        """Tell whether these types, perhaps from saved state, have a known letter for each of a query's fields."""
        return len(self.types) == len(query.fields + query.filtered_fields) and set(self.types) <= set(ValueType)

    def with_bare_values(self, query: Query, typed_as: Query | None = None) -> Query:
        """Write enums, booleans and numbers unquoted and in capitals: Google takes no other case, and no mixed list.

        `typed_as` is the query that these types were made for, if that is not `query` itself.
        """
        types = self.types_by_field(typed_as or query)
        conditions = []
        for condition in query.conditions:
            if types[condition.field] in _UNQUOTED_TYPES:
                condition = replace(condition, values=tuple(bare(value) for value in condition.values))
            conditions.append(condition)
        return replace(query, conditions=tuple(conditions))

    def types_by_field(self, query: Query) -> dict[str, ValueType]:
        names = (*query.fields, *query.filtered_fields)
        return {name: ValueType(letter) for name, letter in zip(names, self.types, strict=True)}


class KeyedRows(NamedTuple):
    """Converted rows: each one's key, and its JSON without the closing brace, so shared columns can be appended."""

    keys: list[str]
    lines: list[bytes]


@cache
def _record_type(names: tuple[str, ...]) -> type[msgspec.Struct]:
    """Make a struct that encodes as these columns. Names reach msgspec as data, under stand-in attribute names."""
    renames = {f"c{index}": name for index, name in enumerate(names)}
    return msgspec.defstruct("Record", list(renames), rename=renames, gc=False)


class Writer:
    """Writes each row as a JSON object without its closing brace, leaving out deselected columns."""

    def __init__(self, properties: Properties, selected: Collection[str] | None) -> None:
        # The first column identifies the row, so it cannot be deselected.
        id_column, *other_columns = properties
        self.names = [id_column, *(name for name in other_columns if selected is None or name in selected)]
        self._record_type = _record_type(tuple(self.names))

    def lines(self, count: int, values: Mapping[str, Iterable[Any]]) -> list[bytes]:
        """Write `count` rows from each column's `values`, which may repeat for ever. A column with none is null."""
        value_columns = [values.get(name, repeat(None)) for name in self.names]
        # `map` takes one value from each column to make a record.
        records = islice(map(self._record_type, *value_columns), count)
        return [_encode(record)[:-1] for record in records]


class _Column(NamedTuple):
    """A selected column, the field that fills it, and the function that converts that field's values."""

    name: str
    field: str
    convert: ColumnConverter


class RecordLayout:
    """One query's columns, its decoder, and the ids of its rows.

    `extras` are columns that no field fills. Only the `selected` columns are written, or all if that is None. With
    `omitted_as_null`, a value that Google leaves out is null, and not its type's default.
    """

    def __init__(
        self,
        resource: Resource,
        field_types: FieldTypes,
        *,
        extras: Properties | None = None,
        selected: Collection[str] | None = None,
        omitted_as_null: bool = False,
    ) -> None:
        self._resource = resource
        self._has_id = resource.kind is not Kind.AS_WRITTEN
        self._unmeasured = UNMEASURED.get(resource.query.resource) if resource.kind is Kind.REPORT else None
        self.identity = Identity.of(resource, field_types.splitting_resources)

        types = field_types.types_by_field(resource.query)
        number_types = {field: NUMBERS[value_type] for field, value_type in types.items() if value_type in NUMBERS}
        self.decoder = decoder_of(self._fields_to_decode(field_types.splitting_resources), number_types)

        # By column name: the field that fills it, and its type.
        self.fields = {column_name(field): (field, types[field]) for field in resource.query.fields}
        self.fields.pop("customer_id", None)  # customer.id is that column already
        self.properties = self._schemas() | (extras or {})
        self.writer = Writer(self.properties, selected)
        self._columns = [
            _Column(name, field, column_converter(field, value_type, omitted_as_null))
            for name, (field, value_type) in self.fields.items()
            if name in self.writer.names
        ]

    def convert(self, rows: Sequence[Row], account_id: str, left_out: Collection[str] = ()) -> KeyedRows:
        """Convert Google's rows to records. The column of a field that was `left_out` of the query is null."""
        for parent, id_source in self._resource.derived_parents:
            rows = _with_parent(rows, parent, id_source)
        keys, ids = self.identity.keys_and_ids(rows) if self._has_id else ([], [])
        values: dict[str, Iterable[Any]] = {"id": ids, "customer_id": repeat(int(account_id))}
        decoded_columns = columns(rows, [output.field for output in self._columns])
        for output, decoded in zip(self._columns, decoded_columns, strict=True):
            values[output.name] = output.convert(decoded)
        values |= self._without_false_zeros(rows, values)
        for output in self._columns:
            if output.field in left_out:
                values[output.name] = repeat(None)
        return KeyedRows(keys, self.writer.lines(len(rows), values))

    def tombstones(self, keys: Sequence[str], account_id: str, day: str) -> list[bytes]:
        """Write the rows that stand for deleted ones: they have only their id, account, date and zeroed metrics."""
        zeros = {ValueType.INTEGER: 0, ValueType.NUMBER: 0.0}
        values: dict[str, Iterable[Any]] = {}
        for name, (field, value_type) in self.fields.items():
            if is_metric(field):
                values[name] = repeat(zeros.get(value_type))
        values["id"] = [self.identity.id_of(key, day) for key in keys]
        values["customer_id"] = repeat(int(account_id))
        values["segments_date"] = repeat(day)
        return self.writer.lines(len(keys), values)

    def _fields_to_decode(self, splitting_resources: Collection[str]) -> list[str]:
        """List the fields that are columns, and the others that a reader takes from Google's rows."""
        resource = self._resource
        fields = [*resource.query.fields, *self.identity.names, resource.period.segment]
        for parent, id_source in resource.derived_parents:
            fields += [f"{parent}.id", f"{parent}.resource_name"]
            if id_source:
                fields.append(id_source)
        # Google adds the name of each resource whose fields are selected.
        for field in changing_attributes(resource):
            fields.append(f"{holder_of(resource, field, splitting_resources)}.resource_name")
        if self._unmeasured:
            fields.append(self._unmeasured.field)
        return fields

    def _schemas(self) -> Properties:
        """Give the JSON schemas of the id, the account and the query's own columns."""
        schemas: Properties = {}
        if self._has_id:
            schemas["id"] = {"type": "string"}
        schemas["customer_id"] = dict(INTEGER)
        for name, (_, value_type) in self.fields.items():
            schemas[name] = schema_of(value_type)
        return schemas

    def _without_false_zeros(self, rows: Sequence[Row], values: Mapping[str, Iterable[Any]]) -> dict[str, list[Any]]:
        """Give the columns in which Google has a 0 that it never measured, with null in its place."""
        are_unmeasured = self._flag_unmeasured(rows)
        if not any(are_unmeasured):
            return {}
        corrected = {}
        for output in self._columns:
            if is_metric(output.field) and output.field != "metrics.impressions":
                corrected[output.name] = [
                    None if is_unmeasured and not value else value
                    for value, is_unmeasured in zip(values[output.name], are_unmeasured, strict=True)
                ]
        return corrected

    def _flag_unmeasured(self, rows: Sequence[Row]) -> list[bool]:
        """Tell for each row whether it is from before Google measured its kind. Empty if the stream has none."""
        rule = self._unmeasured
        if not rule:
            return []
        first_measured = day_text(self._resource.period.start(rule.before.toordinal()))
        return [
            day < first_measured and value in (rule.value, None)
            for day, value in zip(column(rows, DATE), column(rows, rule.field), strict=True)
        ]


def _with_parent(rows: Sequence[Row], parent: str, id_source: str | None) -> list[Row]:
    """Give rows the id and resource name of a parent that was not selected, cut from the field `id_source`.

    An ad's `customers/1/adGroupAds/2~3` gives its ad group's id 2, and the name `customers/1/adGroups/2`.
    """
    matches = [_FIRST_ID.search(name or "") for name in column(rows, id_source or f"{parent}.resource_name")]
    collection = f"{json_key(parent)}s"
    ids = [int(match[2]) if match else None for match in matches]
    names = (f"{match[1]}/{collection}/{match[2]}" if match else None for match in matches)
    rows = with_column(rows, f"{parent}.id", ids)
    return with_column(rows, f"{parent}.resource_name", names)
