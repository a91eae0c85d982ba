"""The values that an enum, a list or a message can have."""

from functools import cache
from pathlib import Path

from source_google_ads.catalog.records.columns import ValueType

# State keeps a field's type but not its enum's values, and a sync does not ask Google again. So they are shipped, which
# also makes a description the same everywhere. `make docs` writes the file: each line is `field field: VALUE VALUE`.
ENUMS_FILE = Path(__file__).with_name("enums.txt")
_MOST_CHARACTERS = 640


def describe_values(field: str, value_type: ValueType) -> str:
    """Say what a column holds that is no plain number or text. Empty for any other."""
    if value_type is ValueType.MESSAGE:
        return "A JSON object, as text."
    if value_type not in (ValueType.ENUM, ValueType.LIST):
        return ""
    values = _values_by_field().get(field)
    if value_type is ValueType.LIST:
        return f"A JSON list, as text, of: {_listed(values)}." if values else "A JSON list, as text."
    return f"One of: {_listed(values)}." if values else "The name of an enum's value, in capitals."


@cache
def _listed(values: str) -> str:
    """Put commas between the values, and count those that there is no room for."""
    text = values.replace(" ", ", ")
    if len(text) <= _MOST_CHARACTERS:
        return text
    shown = text[:_MOST_CHARACTERS].rpartition(",")[0]
    return f"{shown} and {text.count(',') - shown.count(',')} more"


@cache
def _values_by_field() -> dict[str, str]:
    values_by_field: dict[str, str] = {}
    for line in ENUMS_FILE.read_text().splitlines():
        fields, _, values = line.partition(": ")
        values_by_field.update(dict.fromkeys(fields.split(), values))
    return values_by_field
