"""Field types and the JSON wire form, from Google's own protos."""

import importlib
import math
from collections.abc import Callable
from functools import cache
from typing import Any

from google.protobuf.descriptor import FieldDescriptor

Json = dict[str, Any]

BASE = "v25"  # entities are held in this version's fields
NEWEST = "v26"

_TYPES = {
    FieldDescriptor.TYPE_BOOL: "BOOLEAN",
    FieldDescriptor.TYPE_DOUBLE: "DOUBLE",
    FieldDescriptor.TYPE_FLOAT: "FLOAT",
    FieldDescriptor.TYPE_ENUM: "ENUM",
    FieldDescriptor.TYPE_INT32: "INT32",
    FieldDescriptor.TYPE_INT64: "INT64",
    FieldDescriptor.TYPE_UINT64: "UINT64",
    FieldDescriptor.TYPE_MESSAGE: "MESSAGE",
}
_DEFAULTS = {"BOOLEAN": False, "ENUM": "UNSPECIFIED", "STRING": "", "MESSAGE": None}


class Field:
    """One proto field, and how a Python value of it is written in a reply."""

    def __init__(self, descriptor: Any) -> None:
        # The Python package renames `type` to `type_`; the API does not.
        self.name: str = descriptor.name.rstrip("_")
        self.key = camel(self.name)
        self.type = _TYPES.get(descriptor.type, "STRING")
        self.repeated: bool = descriptor.is_repeated
        self.optional: bool = descriptor.has_presence
        self.message = descriptor.message_type
        self.enum = [v.name for v in descriptor.enum_type.values] if descriptor.enum_type else []
        self.default: Any = [] if self.repeated else _DEFAULTS.get(self.type, 0)
        self.is_mask = self.message is not None and self.message.name == "FieldMask"
        self._write = self._writer()

    @property
    def children(self) -> dict[str, "Field"]:
        return _fields(self.message) if self.message and not self.is_mask else {}

    def wire(self, value: Any) -> Any:
        """The JSON value, or None where proto3 leaves the field out."""
        if value is None or (not self.optional and value == self.default):
            return None
        return [self._write(item) for item in value] if self.repeated else self._write(value)

    def sample(self, variant: int = 0, depth: int = 0) -> Any:
        """A made-up value of the right type."""
        value: Any
        if self.is_mask:
            value = ["status"]
        elif self.message:
            first = list(self.children.values())[: 2 if depth < 2 else 0]
            value = {child.name: child.sample(variant, depth + 1) for child in first}
        elif self.enum:
            known = self.enum[2:] or self.enum
            value = known[variant % len(known)]
        elif self.type == "STRING" and self.name.endswith(("date", "date_time")):
            value = f"2026-01-{variant % 28 + 1:02}" + (" 08:30:00" if self.name.endswith("time") else "")
        else:
            by_type = {"STRING": f"{self.name} {variant}", "BOOLEAN": variant % 2 == 0}
            value = by_type.get(self.type, variant + (1 if "INT" in self.type else 0.5))
        return [value] if self.repeated else value

    def _writer(self) -> Callable[[Any], Any]:
        if self.is_mask:
            return lambda paths: ",".join(map(camel, paths))
        writers: dict[str, Callable[[Any], Any]] = {
            "MESSAGE": self._write_message,
            "ENUM": self._write_enum,
            "INT64": lambda number: str(int(number)),
            "UINT64": lambda number: str(int(number)),
            "INT32": int,
            "DOUBLE": _write_double,
            "FLOAT": _write_double,
            "BOOLEAN": bool,
        }
        return writers.get(self.type, str)

    def _write_enum(self, name: str) -> str:
        if name not in self.enum:
            raise ValueError(f"{name!r} is not a value of {self.name}; it takes {self.enum}.")
        return name

    def _write_message(self, values: Json) -> Json:
        children, written = self.children, {}
        for name, value in values.items():
            if name not in children:
                # Another version may lack a field that an entity holds.
                if f".{BASE}." in self.message.full_name:
                    raise ValueError(f"{self.name} has no field {name!r}.")
            elif (item := children[name].wire(value)) is not None:
                written[children[name].key] = item
        return written


def _write_double(number: float) -> float | str:
    if math.isfinite(number):
        return int(number) if number % 1 == 0 else number
    return "NaN" if math.isnan(number) else "Infinity" if number > 0 else "-Infinity"


@cache
def camel(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word[:1].upper() + word[1:] for word in rest)


@cache
def _fields(message: Any) -> dict[str, Field]:
    return {field.name: field for field in map(Field, message.fields)}


@cache
def row_fields(version: str = BASE) -> dict[str, Field]:
    """The members of GoogleAdsRow: every resource, `metrics` and `segments`."""
    # Imported late: it takes most of a second.
    service = importlib.import_module(f"google.ads.googleads.{version}.services.types.google_ads_service")
    return _fields(service.GoogleAdsRow.pb().DESCRIPTOR)


@cache
def field(name: str, version: str = "") -> Field:
    """The field with this GAQL name: in the given version, or else in the oldest that has it."""
    version = version or (BASE if has(name, BASE) else NEWEST)
    parent, _, leaf = name.rpartition(".")
    return (field(parent, version).children if parent else row_fields(version))[leaf]


def has(name: str, version: str) -> bool:
    try:
        return field(name, version) is not None
    except KeyError:
        return False


def put(target: Json, name: str, value: Any, version: str = "") -> None:
    """Write a field into the JSON object of its resource, unless the wire form leaves it out."""
    if (written := field(name, version).wire(value)) is None:
        return
    parents, leaf = _keys_of(name)
    for parent in parents:
        target = target.setdefault(parent, {})
    target[leaf] = written


@cache
def _keys_of(name: str) -> tuple[list[str], str]:
    *parents, leaf = camel(name).split(".")[1:]
    return parents, leaf
