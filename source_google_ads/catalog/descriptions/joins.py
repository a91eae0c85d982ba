"""How to get from an id or a resource name to the table that says more about it."""

import re

from source_google_ads.catalog.descriptions.shape import Shape
from source_google_ads.catalog.gaql.query import resource_of
from source_google_ads.catalog.records.columns import ValueType, column_name
from source_google_ads.catalog.resources import BUILT_IN
from source_google_ads.catalog.resources.resource import STREAMS_OF_MANAGERS, Kind

_TABLES = {name for name, resource in BUILT_IN.items() if resource.kind in (Kind.ENTITY, Kind.REREAD)}
# The ids that are unique only within a parent, and that parent's id.
_UNIQUE_WITHIN = {
    "ad_group_ad.ad.id": "ad_group.id",
    "ad_group_criterion.criterion_id": "ad_group.id",
    "campaign_criterion.criterion_id": "campaign.id",
    "asset_group_listing_group_filter.id": "asset_group.id",
}
# The resource names that do not end in the name of their table: a pattern for the field, and that table.
_TARGETS = (
    (
        r"segments\.(geo_target_\w+|(product|hotel|activity|travel_destination|vertical_ads_listing)_(country|state|region|city))",
        "geo_target_constant",
    ),
    (
        r"click_view\.(area_of_interest\..+|location_of_presence\..+|campaign_location_target)|.*\.parent_geo_target",
        "geo_target_constant",
    ),
    (r"click_view\.keyword|segments\.webpage|.*\.parent_ad_group_criterion", "ad_group_criterion"),
    (r".*\.(owner|client|manager|conversion)_customer|.*\.google_ads_conversion_customer", "customer"),
    (r".*\.parent_listing_group_filter", "asset_group_listing_group_filter"),
    (r".*\.user_interest_category", "user_interest"),
)
_ANY_TARGET = re.compile("|".join(pattern for pattern, _ in _TARGETS))


def describe_join(field: str, shape: Shape) -> str:
    """Say how to join on a column. Empty if it points to nothing."""
    if field.endswith(".country_criterion_id"):
        return "Join geo_target_constant on its geo_target_constant_id for the name."
    if field in _UNIQUE_WITHIN or field == f"{resource_of(field)}.id":
        return _join_on_id(field, shape)
    # Google's metadata calls some resource names plain text.
    if shape.types[field] is ValueType.RESOURCE_NAME or _ANY_TARGET.fullmatch(field):
        return _join_on_name(field, shape)
    return ""


def _join_on_id(field: str, shape: Shape) -> str:
    table = resource_of(field)
    parent = _UNIQUE_WITHIN.get(field)
    note = f"It is unique only within its {resource_of(parent).replace('_', ' ')}." if parent else ""
    is_own_table = table in (shape.resource.name, shape.resource.history_of)
    if is_own_table or table not in _TABLES or (parent and parent not in shape.columns):
        return note
    if table in STREAMS_OF_MANAGERS or BUILT_IN[table].same_in_every_account:
        return f"Join {table} on {column_name(field)} alone, since its row may be another account's."
    keys = ["customer_id", column_name(parent)] if parent else ["customer_id"]
    return f"{note} Join {table} on {', '.join(keys)} and {column_name(field)}.".lstrip()


def _join_on_name(field: str, shape: Shape) -> str:
    table = _table_named_by(field)
    if table not in _TABLES or (table == shape.resource.name and field.endswith(".resource_name")):
        return "A resource name."
    if table == "conversion_action":
        # An action that a manager owns may be named under either account.
        return (
            "A resource name. Join conversion_action on customer_id, and its conversion_action_id to the last number."
        )
    return f"A resource name: join it to the id of {table}."


def _table_named_by(field: str) -> str:
    if field.endswith(".resource_name"):
        return resource_of(field)
    for pattern, table in _TARGETS:
        if re.fullmatch(pattern, field):
            return table
    return field.rpartition(".")[2].removeprefix("base_")
