"""The descriptions of every built-in table, with the field types that Google's protos give."""

from functools import cache

import msgspec

from dev.sandbox import catalog
from source_google_ads.catalog.descriptions.shape import Shape
from source_google_ads.catalog.descriptions.streams import (
    SYNC_RUNS_DESCRIPTIONS,
    SYNC_STATUS_DESCRIPTIONS,
    Descriptions,
    describe_shape,
)
from source_google_ads.catalog.gaql.fields import Field
from source_google_ads.catalog.records.changes import CHANGE_COLUMNS
from source_google_ads.catalog.records.layout import FieldTypes, RecordLayout
from source_google_ads.catalog.records.spend import SPEND_COLUMNS
from source_google_ads.catalog.records.stamps import Stamps
from source_google_ads.catalog.resources import BUILT_IN, SYNC_STATUS
from source_google_ads.catalog.resources.reports import AD_SPEND_DAILY
from source_google_ads.catalog.resources.resource import Kind, Resource
from source_google_ads.warehouse.tables import SYNC_RUNS


@cache
def described_tables() -> dict[str, Descriptions]:
    tables = {name: describe_shape(shape_of(resource), _columns_of(resource)) for name, resource in BUILT_IN.items()}
    return tables | {SYNC_STATUS: SYNC_STATUS_DESCRIPTIONS, SYNC_RUNS: SYNC_RUNS_DESCRIPTIONS}


def shape_of(resource: Resource) -> Shape:
    return Shape.of(resource, FieldTypes.of(resource, proto_fields()), _columns_of(resource))


@cache
def proto_fields() -> dict[str, Field]:
    return msgspec.convert(catalog.load(None).fields, dict[str, Field])


@cache
def _columns_of(resource: Resource) -> list[str]:
    if resource.name == AD_SPEND_DAILY.name:
        columns = list(SPEND_COLUMNS)
    else:
        columns = list(RecordLayout(resource, FieldTypes.of(resource, proto_fields())).properties)
    if resource.kind is Kind.ENTITY:
        columns += CHANGE_COLUMNS
    if resource.history_of:
        columns.append("valid_from")
    return [*columns, *Stamps(resource, None, "").columns]
