"""Write the values of each enum field, which descriptions list, from the protos of the tested API versions."""

from collections import defaultdict
from collections.abc import Iterator

from dev.sandbox import protos

# Every enum has these two, which say only that Google gave no value or a newer one. They go last.
_PLACEHOLDERS = ("UNSPECIFIED", "UNKNOWN")


def enum_values() -> str:
    """Give a line for each set of values: the fields that have it, a colon, and the values in Google's order."""
    values_by_field: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for version in (protos.BASE, protos.NEWEST):
        for name, field in _enum_fields("", protos.row_fields(version)):
            values_by_field[name].update(dict.fromkeys(value for value in field.enum if value not in _PLACEHOLDERS))
    fields_by_values = defaultdict(list)
    for name, values in sorted(values_by_field.items()):
        if values:
            fields_by_values[" ".join([*values, *_PLACEHOLDERS])].append(name)
    return "".join(f"{' '.join(names)}: {values}\n" for values, names in fields_by_values.items())


def _enum_fields(prefix: str, fields: dict[str, protos.Field]) -> Iterator[tuple[str, protos.Field]]:
    for field in fields.values():
        name = prefix + field.name
        if field.enum:
            yield name, field
        # A list of messages is selected whole, and so are the old and new values of a change.
        elif not field.repeated and prefix != "change_event.":
            yield from _enum_fields(f"{name}.", field.children)
