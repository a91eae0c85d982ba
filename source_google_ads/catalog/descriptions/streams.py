"""The descriptions of a stream's table and of its columns."""

import textwrap
from collections.abc import Collection, Mapping
from typing import NamedTuple

from source_google_ads.catalog.descriptions import own_columns
from source_google_ads.catalog.descriptions.attributes import describe_attribute
from source_google_ads.catalog.descriptions.joins import describe_join
from source_google_ads.catalog.descriptions.segments import meaning_of_segment
from source_google_ads.catalog.descriptions.shape import Shape
from source_google_ads.catalog.descriptions.tables import describe_table
from source_google_ads.catalog.descriptions.totals import describe_metric
from source_google_ads.catalog.descriptions.values import describe_values
from source_google_ads.catalog.gaql.query import DATE, is_metric, is_segment
from source_google_ads.catalog.records.columns import Schema
from source_google_ads.catalog.records.layout import FieldTypes, Properties
from source_google_ads.catalog.resources.resource import Resource
from source_google_ads.common.periods import Period

# BigQuery refuses a column's description of over 1,024 characters.
LONGEST = 1000


class Descriptions(NamedTuple):
    """A table's description, and each of its columns' by name."""

    table: str
    columns: Mapping[str, str]


SYNC_STATUS_DESCRIPTIONS = Descriptions(own_columns.SYNC_STATUS_TABLE, own_columns.SYNC_STATUS_COLUMNS)
SYNC_RUNS_DESCRIPTIONS = Descriptions(own_columns.SYNC_RUNS_TABLE, own_columns.SYNC_RUNS_COLUMNS)


def describe_stream(resource: Resource, field_types: FieldTypes, columns: Collection[str]) -> Descriptions:
    """Describe a stream whose table has these columns. One that the stream does not fill is left out."""
    return describe_shape(Shape.of(resource, field_types, columns), columns)


def schema_with(descriptions: Descriptions, properties: Properties) -> Schema:
    """Give the `description` and `properties` of a JSON schema. It copies each column's schema, which streams share."""
    texts = descriptions.columns
    described = {name: schema | {"description": texts.get(name, "")} for name, schema in properties.items()}
    return {"description": descriptions.table, "properties": described}


def describe_shape(shape: Shape, columns: Collection[str]) -> Descriptions:
    """Describe a stream's table, or a view of it."""
    texts = own_columns.describe_own_columns(shape)
    for field, column in shape.columns.items():
        texts[column] = describe_field(field, shape)
    return Descriptions(
        table=_within_limit(describe_table(shape)),
        columns={name: _within_limit(texts[name]) for name in columns if name in texts},
    )


def describe_field(field: str, shape: Shape) -> str:
    if is_metric(field):
        return describe_metric(field, shape)
    if is_segment(field):
        return _describe_segment(field, shape)
    return describe_attribute(field, shape)


def _describe_segment(field: str, shape: Shape) -> str:
    period = shape.resource.period
    if field == DATE and period is not Period.DAY:
        return f"The first day of the {period}, in the account's time zone. The figures are for the whole {period}."
    meaning = meaning_of_segment(field) or f"Rows are split by {field}: see Google's field reference."
    sentences = (meaning, describe_values(field, shape.types[field]), describe_join(field, shape))
    return " ".join(sentence for sentence in sentences if sentence)


def _within_limit(text: str) -> str:
    """Cut a text that is too long, as only one about a custom query with dozens of segments or filters is."""
    return text if len(text) <= LONGEST else textwrap.shorten(text, LONGEST, placeholder=" ...")
