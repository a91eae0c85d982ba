"""Read the config's file, and load a config for the commands that people run themselves."""

import json
import os
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from source_google_ads.common.log import SILENT, Log
from source_google_ads.common.problems import ConfigError, quoted
from source_google_ads.common.redaction import hiding_variables
from source_google_ads.config import Config, valid_config
from source_google_ads.config.credentials import is_file_name
from source_google_ads.config.credentials_file import path_from, sign_in_from
from source_google_ads.config.form import Findings
from source_google_ads.config.other_tools import refuse_other_formats, refuse_other_tools
from source_google_ads.config.variables import with_variables

# Stands in for credentials that cannot be read, or are not known yet, so that the other options are still checked.
NO_CREDENTIALS = {"auth_type": "access_token", "access_token": "?"}


def load_config(source: str | os.PathLike[str] | Mapping[str, Any], log: Log = SILENT) -> Config:
    """Read a config from a path or a mapping, with its `${NAME}` variables and its credentials file.

    A credentials file is found from the config's folder, or for a mapping from the working folder. Warnings go to
    `log`, and all problems are raised as one ConfigError. The Airbyte commands must not call this.
    """
    if isinstance(source, Mapping):
        typed = source
        folder = Path()
    else:
        path = path_from(source, Path())
        typed = read_config_file(path)
        folder = path.parent
    refuse_other_tools(typed)
    filled, variables = with_variables(typed)
    findings = Findings(is_under_airbyte=False)
    with hiding_variables(variables):
        return valid_config(_with_credentials_file(filled, folder, findings), log, findings)


def read_config_file(path: Path) -> dict[str, Any]:
    """Parse a config's file as JSON, without checking its options."""
    # Only a real path is shown, since a config's text, with its secrets, is sometimes given in its place.
    name = f"config file {path}" if is_file_name(str(path)) or os.path.exists(path) else "config file at that path"
    try:
        data = path.read_bytes()
    except FileNotFoundError:
        raise ConfigError(f"There is no {name}. `source-google-ads init` writes one.") from None
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not a path"
        raise ConfigError(f"The {name} cannot be read: {cause}. Give the path of a JSON file.") from None
    try:
        # Not strict, so that a pasted query may keep its line breaks.
        config = json.loads(data, strict=False, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        refuse_other_formats(data)
        raise ConfigError(f"The {name} cannot be read as JSON: {_json_fault(error)}") from None
    if not isinstance(config, dict):
        raise ConfigError(f"The {name} must hold one JSON object, from {{ to }}.")
    return config


def _with_credentials_file(typed: dict[str, Any], folder: Path, findings: Findings) -> dict[str, Any]:
    """Put what a credentials file says in place of its path. It also supplies a missing login_customer_id."""
    try:
        sign_in = sign_in_from(typed.get("credentials"), folder)
    except ValueError as error:
        findings.problems.append(f"credentials: {error}")
        return typed | {"credentials": NO_CREDENTIALS}
    if not sign_in:
        return typed
    findings.warnings += sign_in.warnings
    login = str(typed.get("login_customer_id") or "").strip() or sign_in.login_customer_id
    return typed | {"credentials": sign_in.credentials, "login_customer_id": login}


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Build a JSON object, refusing a key that occurs twice. Keys that start with _ are comments, and may."""
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1 and not key.startswith("_"):
            raise ConfigError(f"The config has the key {quoted(key)} twice, so one would be lost. Keep one.")
    return dict(pairs)


def _json_fault(error: Exception) -> str:
    """Say where the JSON is wrong and how to fix it, without quoting it."""
    if isinstance(error, UnicodeError):
        return "it is not Unicode text. Save it as UTF-8."
    if not isinstance(error, json.JSONDecodeError):
        return "it is nested too deeply, or has a huge number. Correct the file."
    if not error.doc.strip():
        return "it is empty. `source-google-ads init --force` writes a new one."
    return f"{error.msg.removesuffix(' at')} at line {error.lineno}, column {error.colno}. {_json_fix(error)}"


def _json_fix(error: json.JSONDecodeError) -> str:
    """Guess the slip from the text around the place where parsing stopped."""
    before = error.doc[: error.pos].rstrip()
    rest = error.doc[error.pos :]
    if "escape" in error.msg:
        return r"Write each \ in a path as / or as \\, and each in a query as \\."
    if rest.startswith(("//", "/*", "#")):
        return 'JSON has no comments. Remove it, or use a key that starts with _, such as "_note".'
    if "trailing comma" in error.msg or (before.endswith(",") and rest.startswith(("}", "]"))):
        return "Remove the comma after the last entry."
    if rest.startswith(("'", "\u201c", "\u201d", "\u201e", "\u2018")):
        return 'Use straight double quotes (").'
    if rest and not rest[0].isascii() and not rest[0].isprintable():
        return f"That is an invisible character (U+{ord(rest[0]):04X}), as from a web page. Type plain spaces instead."
    if rest.startswith("$"):
        return 'Put a variable in quotes, as in "${NAME}", even for a number.'
    if not error.doc.lstrip().startswith("{"):
        return "A config is one JSON object, from { to }. YAML and TOML are not read."
    return "Look for a missing comma, quote or bracket there or just before."
