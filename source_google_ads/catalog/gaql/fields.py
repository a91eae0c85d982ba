"""What Google says about its fields."""

from collections.abc import Mapping

import msgspec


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
    attribute_resources: frozenset[str] = frozenset()
    metrics: frozenset[str] = frozenset()
    # Segments proper, and the resources that split rows as a segment does.
    segments: frozenset[str] = frozenset()


Fields = Mapping[str, Field]
