"""Guess which resource, field or value an unknown name was meant to be."""

from collections.abc import Collection

from source_google_ads.catalog.gaql.fields import Field, Fields, fits
from source_google_ads.catalog.gaql.query import resource_of
from source_google_ads.catalog.gaql.renames import real_name
from source_google_ads.common.problems import nearest


def meant_resource(name: str, fields: Fields) -> str | None:
    """Find the resource that a name stands for: itself, or one that was renamed, commonly guessed or misspelt."""
    resources = [field.name for field in fields.values() if field.category == "RESOURCE"]
    for candidate in (name, real_name(name)):
        if candidate in resources:
            return candidate
    return nearest(name, resources)


def meant_field(name: str, source: Field, fields: Fields) -> str | None:
    """Find the field that an unknown name stands for: renamed, commonly guessed, lacking its prefix, or misspelt."""
    for full_name in (name, f"{source.name}.{name}", f"metrics.{name}", f"segments.{name}"):
        for candidate in (full_name, real_name(full_name), f"{full_name}_micros"):
            if candidate and candidate in fields and _is_field_of(candidate, source):
                return candidate
    if candidates := namesakes(name, source, fields):
        return candidates[0] if len(candidates) == 1 else None
    return nearest(name, (candidate for candidate in fields if _is_field_of(candidate, source)))


def meant_value(value: str, enum_values: Collection[str]) -> str | None:
    """Find the value of an enum that an unknown one stands for: renamed or misspelt."""
    renamed = real_name(value)
    return renamed if renamed in enum_values else nearest(value, enum_values)


def namesakes(name: str, source: Field, fields: Fields) -> list[str]:
    """List the fields that contain this name as a subfield, or else those with the same owner and last part."""
    siblings = [field for field in fields if resource_of(field) == resource_of(name) and _is_field_of(field, source)]
    if containers := [field for field in siblings if name.startswith(f"{field}.")]:
        return containers
    last_part = name.rpartition(".")[2]
    return sorted((field for field in siblings if field.endswith((f".{last_part}", f".{last_part}_micros"))), key=len)


def _is_field_of(name: str, source: Field) -> bool:
    """Tell whether a name can be used FROM the resource `source`. One without a dot is a resource, not a field."""
    return "." in name and fits(name, source)
