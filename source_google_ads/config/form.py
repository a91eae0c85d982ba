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
_PERIODS = {"daily": "day", "weekly": "week", "monthly": "month", "quarterly": "quarter", "yearly": "year"}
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
    """Load spec.yaml. All callers and threads share the result, so none may change it."""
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
        """Give each option of a form its tidied value, or its default where it is blank or wrong.

        A form is the config, or an object in it. `place` is its path, such as `resync[0].`, for messages.
        """
        options = schema["properties"]
        self._warn_of_unknown_keys(typed, options, place)
        values = {}
        for key, option in options.items():
            value = typed.get(key)
            if key == "customer_id" and isinstance(value, list):
                value = ",".join(str(account) for account in value)
            value = _tidied(value, option)
            if value is None:
                if key in schema.get("required", ()):
                    self.problems.append(f"{place}{key} is missing. {self._how_to_add(key, option)}")
                value = option.get("default")
            elif error := _first_error(value, option):
                self.problems.append(f"{place}{key}: {_describe(error)}")
                value = option.get("default")
            values[key] = value
        return values

    def _warn_of_unknown_keys(self, typed: Mapping[str, Any], options: Schema, place: str) -> None:
        for key in typed:
            if key not in options and not key.startswith("_"):  # those are comments
                hint = _KEYS_OF_OTHER_CONNECTORS.get(key) or did_you_mean(key.lower(), options)
                self.warnings.append(f"The config key {quoted(place + key)} is unknown and is ignored.{hint}")

    def _how_to_add(self, key: str, option: Schema) -> str:
        if self.is_under_airbyte:
            return f"Fill in {quoted(option.get('title', key))}."
        example = {"file": "key.json"} if key == "credentials" else option.get("examples", ["..."])[0]
        return f'Add it, as in "{key}": {json.dumps(example)}.'


def _first_error(value: Any, option: Schema) -> ValidationError | None:
    return next(Draft7Validator(_outline(option)).iter_errors(value), None)


def _outline(option: Schema) -> Schema:
    """Keep only a schema's checks of type, range and length. The forms nested in it are filled on their own."""
    outline = {key: option[key] for key in ("type", "enum", "minimum", "maximum", "maxItems") if key in option}
    if "items" in option:
        outline["items"] = _outline(option["items"])
    return outline


def _tidied(value: Any, option: Schema) -> Any:
    """Convert a value to its option's type where the intent is clear. Give None for a blank."""
    if isinstance(value, str):
        # Keep invisible characters in multiline text, since a query's string literals may need them.
        text = value.strip() if option.get("multiline") else trimmed(value)
        return _from_text(text, option) if text else None
    if isinstance(value, list) and "items" in option:
        return _tidied_entries(value, option["items"])
    if type(value) is int and option["type"] == "string":  # not isinstance, which takes a bool too
        return str(value)
    if isinstance(value, dict) and option.get("multiline") and option.get("airbyte_secret"):
        return json.dumps(value)  # a key file, pasted as JSON and not as its text
    is_nan = value != value
    return None if is_nan else value  # NaN would pass every range check


def _tidied_entries(entries: list[Any], option: Schema) -> list[Any]:
    tidied = [_tidied(entry, option) for entry in entries]
    return [entry for entry in tidied if entry is not None]


def _from_text(text: str, option: Schema) -> Any:
    """Read text such as "1,000", "2,5 MB", "True" or "Weekly". Other text is left for validation to judge."""
    lowered = text.lower()
    match option["type"]:
        case "integer" if re.fullmatch(r"-?[0-9]{1,12}|[0-9]{1,3}(,[0-9]{3}){1,3}", text):
            return int(text.replace(",", ""))
        case "number" if re.fullmatch(r"[0-9]{0,9}[.,]?[0-9]{1,2}\s*(mb)?", lowered):
            return float(lowered.removesuffix("mb").strip().replace(",", "."))
        case "boolean" if lowered in ("true", "false"):
            return lowered == "true"
        case "array" if option["items"]["type"] == "string":
            return [text]
    if "enum" in option:
        return _PERIODS.get(lowered, lowered)
    return text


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
    # What is left is a wrong type. The schema names one type, or a list of them.
    type_name = limit if isinstance(limit, str) else limit[0]
    subject = "each entry" if error.path else "it"
    return f"{subject} must be {_TYPE_NAMES.get(type_name, 'an object')}."
