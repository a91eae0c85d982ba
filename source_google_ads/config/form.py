"""Validate options against spec.yaml, which alone defines their types, ranges and defaults."""

import json
import re
from collections.abc import Callable, Mapping
from functools import cache
from importlib.resources import files
from typing import Any, TypeVar

import yaml
from jsonschema import Draft7Validator, ValidationError

from source_google_ads.common.problems import did_you_mean, quoted
from source_google_ads.config.values import trimmed

T = TypeVar("T")
Schema = Mapping[str, Any]

_TYPE_NAMES = {
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list",
    "string": "text",
}
_PERIODS = {"daily": "day", **{f"{name}ly": name for name in ("week", "month", "quarter", "year")}}
_KEYS_OF_OTHER_CONNECTORS = {
    "developer_token": " Google no longer uses developer tokens: remove it.",
    "customer_status_filter": " excluded_customer_ids leaves accounts out.",
    "custom_queries_array": " Did you mean custom_queries?",
    **dict.fromkeys(("queries", "reports"), " Queries go in custom_queries."),
    **dict.fromkeys(("key_file", "path", "json_key_file_path"), ' Outside Airbyte, name a file as {"file": PATH}.'),
    "table_name": " Did you mean name?",
}


@cache
def specification() -> dict[str, Any]:
    loaded: dict[str, Any] = yaml.load(files("source_google_ads").joinpath("spec.yaml").read_bytes(), yaml.CSafeLoader)
    return loaded


class Findings:
    """Collects what is wrong with a config, so that all of it is reported at once."""

    def __init__(self, is_under_airbyte: bool = True) -> None:
        # Airbyte's users see the form's labels, and their config may not read the machine.
        self.is_under_airbyte = is_under_airbyte
        self.problems: list[str] = []
        self.warnings: list[str] = []

    def read(self, place: str, parse: Callable[[Any], T], value: Any) -> T | None:
        """Parse a value that may be unset. If it is invalid, record the problem and give None."""
        try:
            return None if value is None else parse(value)
        except ValueError as error:
            self.problems.append(f"{place}: {error}")
            return None

    def fill(self, typed: Mapping[str, Any], schema: Schema, place: str = "") -> dict[str, Any]:
        """Give each option of a form its tidied value, or its default where it is blank or wrong."""
        options = schema["properties"]
        for key in typed:
            if key not in options and not key.startswith("_"):
                hint = _KEYS_OF_OTHER_CONNECTORS.get(key) or did_you_mean(key.lower(), options)
                self.warnings.append(f"The config key {quoted(place + key)} is unknown and is ignored.{hint}")
        values = {}
        for key, option in options.items():
            value = typed.get(key)
            if key == "customer_id" and isinstance(value, list):
                value = ",".join(map(str, value))
            value = _tidied(value, option)
            error = None if value is None else next(Draft7Validator(_outline(option)).iter_errors(value), None)
            if error:
                self.problems.append(f"{place}{key}: {_describe(error)}")
            elif value is None and key in schema.get("required", ()):
                self.problems.append(f"{place}{key} is missing. {self._how_to_add(key, option)}")
            values[key] = option.get("default") if error or value is None else value
        return values

    def _how_to_add(self, key: str, option: Schema) -> str:
        if self.is_under_airbyte:
            return f"Fill in {quoted(option.get('title', key))}."
        example = {"file": "key.json"} if key == "credentials" else option.get("examples", ["..."])[0]
        return f'Add it, as in "{key}": {json.dumps(example)}.'


def _outline(option: Schema) -> Schema:
    """Keep the checks of one level; nested forms are filled on their own."""
    kept = {key: option[key] for key in ("type", "enum", "minimum", "maximum", "maxItems") if key in option}
    return {**kept, "items": _outline(option["items"])} if "items" in option else kept


def _tidied(value: Any, option: Schema) -> Any:
    kind = option["type"]
    if isinstance(value, list) and "items" in option:
        return [item for item in (_tidied(item, option["items"]) for item in value) if item is not None]
    if type(value) is int and kind == "string":
        return str(value)
    if isinstance(value, dict) and option.get("multiline") and option.get("airbyte_secret"):
        return json.dumps(value)  # a key file, pasted as JSON and not as its text
    if not isinstance(value, str):
        return None if value != value else value  # treat NaN as unset, since it passes every range check
    # Keep invisible characters in multiline text, since a query's string literals may need them.
    text = value.strip() if option.get("multiline") else trimmed(value)
    if not text:
        return None
    if kind == "integer" and re.fullmatch(r"-?[0-9]{1,12}|[0-9]{1,3}(,[0-9]{3}){1,3}", text):
        return int(text.replace(",", ""))
    if kind == "number" and (number := re.fullmatch(r"([0-9]{0,9}[.,]?[0-9]{1,2})\s*(mb)?", text.lower())):
        return float(number[1].replace(",", "."))
    if kind == "boolean" and text.lower() in ("true", "false"):
        return text.lower() == "true"
    if kind == "array" and option["items"]["type"] == "string":
        return [text]
    return _PERIODS.get(text.lower(), text.lower()) if "enum" in option else text


def _describe(error: ValidationError) -> str:
    """Word an error without its value, which may be a secret."""
    limit: Any = error.validator_value
    match str(error.validator):
        case "minimum" | "maximum":
            bounds: Any = error.schema
            return f"it must be from {bounds['minimum']} to {bounds['maximum']}."
        case "maxItems":
            return f"it has over {limit} entries. Split them over several connections."
        case "enum":
            return f"it must be one of: {', '.join(limit)}."
    wanted = _TYPE_NAMES.get(limit if isinstance(limit, str) else limit[0], "an object")
    return f"{'each entry' if error.path else 'it'} must be {wanted}."
