"""googleAdsFields:search."""

from functools import lru_cache
from typing import Any

from dev.sandbox import gaql
from dev.sandbox.catalog import Catalog
from dev.sandbox.errors import AdsFailure, query_error
from dev.sandbox.filters import compile_filter
from dev.sandbox.messages import Reply, json_reply
from dev.sandbox.protos import Json, camel

_DATA_TYPES = "BOOLEAN DATE DOUBLE ENUM FLOAT INT32 INT64 MESSAGE RESOURCE_NAME STRING UINT64"
_LISTS = ("selectable_with", "attribute_resources", "metrics", "segments", "enum_values")
_ATTRIBUTES: dict[str, Json] = {
    **{name: {"dataType": "STRING"} for name in ("name", "resource_name", "type_url")},
    **{name: {"dataType": "BOOLEAN"} for name in ("selectable", "filterable", "sortable", "is_repeated")},
    **{name: {"dataType": "STRING", "isRepeated": True} for name in _LISTS},
    "category": {"dataType": "ENUM", "enumValues": ["RESOURCE", "ATTRIBUTE", "SEGMENT", "METRIC"]},
    "data_type": {"dataType": "ENUM", "enumValues": _DATA_TYPES.split()},
}


@lru_cache(maxsize=32)
def search_fields(catalog: Catalog, text: str, page_size: int, page_token: str) -> Reply:
    """The reply is kept, and with it its compressed form: the whole list takes megabytes."""
    query = gaql.parse(text, with_from=False)
    for name in (*query.select, *(c.field for c in query.where), *(o.field for o in query.order_by)):
        if name not in _ATTRIBUTES:
            raise query_error("UNRECOGNIZED_FIELD", f"Unrecognized field in the query: '{name}'.")
    if not 0 < page_size <= 10_000:
        raise AdsFailure("requestError", "INVALID_PAGE_SIZE")
    if page_token and not page_token.isdecimal():
        raise AdsFailure("requestError", "INVALID_PAGE_TOKEN")

    fields = list(catalog.fields.values())
    for condition in query.where:
        test = compile_filter(condition, _ATTRIBUTES[condition.field] | {"name": condition.field}).test
        fields = [field for field in fields if test(field.get(camel(condition.field)))]
    for name, descending in reversed(query.order_by):
        fields.sort(key=lambda field: str(field.get(camel(name))), reverse=descending)
    fields = fields[: query.limit]

    start, keys = int(page_token or 0), ["resourceName", *map(camel, query.select)]
    reply: dict[str, Any] = {}
    if page := fields[start : start + page_size]:
        reply["results"] = [{key: f[key] for key in keys if f.get(key) not in (None, [])} for f in page]
        reply["totalResultsCount"] = str(len(fields))
    if start + page_size < len(fields):
        reply["nextPageToken"] = str(start + page_size)
    return json_reply(reply, billed=True)
