"""`${NAME}` in a config's text: filled in for the commands for people, and refused under Airbyte."""

import os
import re
from collections.abc import Callable, Mapping
from datetime import date
from typing import Any

from source_google_ads.common.problems import ConfigError
from source_google_ads.common.redaction import keep_secret
from source_google_ads.config.form import Findings

_DEEPEST = 50
_VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
# How shells, Windows and template engines name a variable. No credential looks like these.
_OTHER_SPELLING = re.compile(r"\$(env:)?\w+|%\w+%|\$?\{\{.*\}\}|\$\{.*\}|env\[\w+\]")
_SECRET_NAME = re.compile("SECRET|TOKEN|PASSWORD|PRIVATE", re.IGNORECASE)
# In these options `${...}` may be meant as it stands, as in a campaign's name.
_FREE_TEXT = ("custom_queries", "client_keys", "account_labels", "resync")


def with_variables(typed: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, str]]:
    """Give a copy of the config with its variables filled in, and their values. A value is not searched again."""
    used: dict[str, str] = {}
    problems = []

    def fill_in(place: str, text: str) -> str:
        is_credential = place.startswith("credentials")
        if is_credential and _OTHER_SPELLING.fullmatch(text.strip()) and not _VARIABLE.search(text):
            problems.append(f"{place}: write an environment variable as ${{NAME}}, with nothing else in the braces.")
        for name in _VARIABLE.findall(text):
            used[name] = os.environ.get(name, "")
            if name not in os.environ:
                problems.append(f"{place}: the environment variable {name} is not set. Set and export it.")
            elif is_credential and not used[name].strip() and not place.endswith(("_email", "_project_id")):
                problems.append(f"{place}: the environment variable {name} is empty. Give it its value.")
        return _VARIABLE.sub(lambda match: used[match[1]], text)

    config: dict[str, Any] = _with_texts(typed, fill_in)
    keep_secret(*(value for name, value in used.items() if _SECRET_NAME.search(name)))
    if problems:
        raise ConfigError(*problems)
    return config, used


def refuse_variables(typed: Mapping[str, Any], findings: Findings) -> None:
    """Raise ConfigError for each `${NAME}`, which Airbyte's commands do not fill in. In free text, only warn."""
    problems: list[str] = []

    def note(place: str, text: str) -> str:
        for name in _VARIABLE.findall(text):
            message = (
                f"{place}: ${{{name}}} is not filled in. Under Airbyte (check, discover and read), a config may not "
                "read the machine's environment variables, since the machine may be shared."
            )
            if place.startswith(_FREE_TEXT):
                findings.warnings.append(f"{message} It is taken as it stands.")
            else:
                problems.append(f"{message} Put the value itself there.")
        return text

    _with_texts(typed, note)
    if problems:
        raise ConfigError(*problems)


def _with_texts(value: Any, change: Callable[[str, str], str], place: str = "") -> Any:
    """Copy a config as plain JSON values, passing each text and its place through `change`."""
    if place.count(".") + place.count("[") > _DEEPEST:
        raise ConfigError("The config is nested too deeply. Check its brackets.")
    if isinstance(value, Mapping):
        copy = {}
        for key, child in value.items():
            name = str(key)
            if not name.startswith("_"):  # those are comments
                copy[name] = _with_texts(child, change, f"{place}.{name}".lstrip("."))
        return copy
    if isinstance(value, list | tuple | set | frozenset):
        return [_with_texts(entry, change, f"{place}[{number}]") for number, entry in enumerate(value)]
    # Python callers may give dates and paths.
    if isinstance(value, date):
        value = value.strftime("%Y-%m-%d")
    elif isinstance(value, os.PathLike):
        value = os.fspath(value)
    return change(place, value) if isinstance(value, str) else value
