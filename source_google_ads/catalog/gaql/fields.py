"""What Google says about its fields, and which of them go together."""

from collections.abc import Mapping

import msgspec

from source_google_ads.catalog.gaql.query import is_metric, is_segment, resource_of


class Field(msgspec.Struct, frozen=True, rename="camel"):
    """One row of `googleAdsFields`: a resource, attribute, segment or metric."""

    name: str
    category: str = ""
    data_type: str = ""
    selectable: bool = False
    filterable: bool = False
    sortable: bool = False
    is_repeated: bool = False
    enum_values: tuple[str, ...] = ()
    selectable_with: frozenset[str] = frozenset()
    # The rest is for a resource: what can be selected FROM it. These resources' fields do not split its rows.
    attribute_resources: frozenset[str] = frozenset()
    metrics: frozenset[str] = frozenset()
    # Segments proper, and the resources that split rows as a segment does.
    segments: frozenset[str] = frozenset()


# All of Google's fields, by name.
Fields = Mapping[str, Field]


def fits(name: str, source: Field) -> bool:
    """Tell whether a field can be used in a query FROM the resource `source`."""
    if is_metric(name) or is_segment(name):
        return name in source.metrics or name in source.segments
    return resource_of(name) in (source.name, *source.attribute_resources, *source.segments)


def splits_rows(name: str, source: Field) -> bool:
    """Tell whether selecting a field splits each row of the resource `source` into several."""
    return is_segment(name) or resource_of(name) in source.segments


def goes_with(first: Field, second: Field) -> bool:
    """Tell whether two fields can be selected together. Google sometimes lists that on only one of them."""
    return second.name in first.selectable_with or first.name in second.selectable_with
