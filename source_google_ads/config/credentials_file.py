"""Read the credentials files that people already have, into the form of the `credentials` option."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from source_google_ads.config.credentials import APPLICATION_DEFAULT, is_file_name, keep_secrets_of, service_account_of
from source_google_ads.config.sign_in import LOGIN_KEYS
from source_google_ads.config.values import account_id, trimmed

_MOST_BYTES = 1_000_000
_KINDS = "a service account's JSON key, gcloud's application_default_credentials.json, or a google-ads.yaml"
# Files of these types name addresses and programs of their own, so only the environment may choose one.
_FEDERATED = ("external_account", "external_account_authorized_user", "impersonated_service_account")
# YAML's words for nothing, and what Google's template has where a value should go.
_UNSET = re.compile(r"|~|null|none|insert_\w+_here", re.IGNORECASE)
# A google-ads.yaml names a key's file under one of these. The second is the older.
_KEY_PATH_SETTINGS = ("json_key_file_path", "path_to_private_key_file")


class SignIn(NamedTuple):
    """What a credentials file says: the `credentials` option, and a default for `login_customer_id`."""

    credentials: dict[str, Any]
    login_customer_id: str | None = None
    warnings: tuple[str, ...] = ()


class CredentialsFile:
    """A JSON or YAML file of credentials. Errors are ValueErrors, which name the file but never quote from it."""

    def __init__(self, typed: str | os.PathLike[str], folder: Path) -> None:
        self.path = path_from(typed, folder)
        # A key or a token is sometimes given in place of its file's path.
        is_shown = is_file_name(str(self.path)) or os.path.exists(self.path)
        self.name = str(self.path) if is_shown else "the file"
        try:
            with self.path.open("rb") as file:
                data = file.read(_MOST_BYTES)
        except (OSError, ValueError) as error:
            raise ValueError(f"{self.name} cannot be read: {_why_unread(str(typed), error)}") from None
        self.content = _parsed(data, self.name)

    def sign_in(self) -> SignIn:
        try:
            return _sign_in_of(self.content, self.path.parent)
        except ValueError as error:
            raise ValueError(f"{self.name}: {error}") from None

    def paths(self) -> list[Path]:
        """List this file, and the key's file if it names one."""
        named = [self.content[key] for key in _KEY_PATH_SETTINGS if isinstance(self.content.get(key), str)]
        return [self.path, *(path_from(typed, self.path.parent) for typed in named)]

    def key(self) -> str:
        """Give the text of the service account's key that the file is, or names."""
        key = self.sign_in().credentials.get("service_account_key")
        if not key:
            raise ValueError(f"{self.name} is not a service account's key.")
        return str(key)


def path_from(typed: str | os.PathLike[str], folder: Path) -> Path:
    """Find a path as people type it: in quotes, from ~, or relative to a folder."""
    return folder / os.path.expanduser(trimmed(os.fspath(typed)).strip("'\""))


def sign_in_from(credentials: Any, folder: Path) -> SignIn | None:
    """Read the file that the `credentials` option names or holds. Give None if it does neither."""
    if isinstance(credentials, str) and credentials.strip():
        if credentials.lstrip().startswith("{"):  # a variable holds the file's text
            return _sign_in_of(_parsed(credentials.encode(errors="replace"), "it"), folder)
        return _from_named_file({"file": credentials}, folder)
    if not isinstance(credentials, dict):
        return None
    is_pasted_file = "type" in credentials and credentials.keys().isdisjoint({"auth_type", "file"})
    if is_pasted_file:
        keep_secrets_of(credentials)
        return _sign_in_of(credentials, folder)
    key = credentials.get("service_account_key")
    if _is_path(key, folder):
        return SignIn(credentials | {"service_account_key": CredentialsFile(str(key), folder).key()})
    if "file" in credentials:
        return _from_named_file(credentials, folder)
    return None


def _is_path(value: object, folder: Path) -> bool:
    return isinstance(value, str) and (is_file_name(value) or os.path.isfile(path_from(value, folder)))


def _from_named_file(option: Mapping[str, Any], folder: Path) -> SignIn:
    """Read `{"file": PATH, ...}`. The settings beside `file`, such as impersonated_email, override the file's."""
    path = option["file"]
    if not isinstance(path, str) or not path.strip():
        raise ValueError(f"file must be the path of {_KINDS}.")
    for name in ("service_account_key", "access_token", *LOGIN_KEYS):
        if option.get(name):
            raise ValueError(f"give either file or {name}, not both.")
    sign_in = CredentialsFile(path, folder).sign_in()
    overrides = {name: value for name, value in option.items() if name not in ("file", "auth_type") and value}
    return sign_in._replace(credentials=sign_in.credentials | overrides)


def file_text(credentials: Mapping[str, Any]) -> str:
    """Write a key or a refresh token as the file that Google's own tools make for it."""
    if credentials["auth_type"] == "service_account":
        return str(credentials["service_account_key"]).rstrip() + "\n"
    login = {name: value for name, value in credentials.items() if name != "auth_type"}
    return json.dumps({"type": "authorized_user", **login}, indent=2) + "\n"


def _why_unread(typed: str, error: OSError | ValueError) -> str:
    """Say why a path could not be opened and how to fix it, without quoting it."""
    if typed.lstrip().startswith(("{", "-----")):
        return "this is a file's text, not its path. A key's text goes in service_account_key."
    if re.search("[\b\f\n\r\t]", typed.strip()):
        return r"its path holds a tab or a line break. In JSON, write each \ as / or as \\."
    cause = error.strerror if isinstance(error, OSError) else "that is not a path"
    return f"{cause}. Give the path of {_KINDS}."


def _parsed(data: bytes, name: str) -> dict[str, Any]:
    """Parse a file as JSON, or else as YAML, and hide its secrets. Errors call the file `name`."""
    try:
        try:
            content = json.loads(data, strict=False)
        except ValueError:
            # The base loader keeps every value as text, so an id with a leading 0 is not read as octal.
            content = yaml.load(data, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        fix = f"See its line {mark.line + 1}" if mark else "Save it as UTF-8"
        raise ValueError(f"{name} is not valid JSON or YAML. {fix}, or give {_KINDS}.") from None
    if not isinstance(content, dict):
        raise ValueError(f"{name} is {'not valid JSON or YAML with keys' if content else 'empty'}. Give {_KINDS}.")
    keep_secrets_of(content)
    return content


def _sign_in_of(content: Mapping[str, Any], folder: Path) -> SignIn:
    """Interpret a file's content. Paths in it start from `folder`."""
    texts = {name: trimmed(str(value)) for name, value in content.items() if isinstance(value, str | int)}
    given = {name: text for name, text in texts.items() if not _UNSET.fullmatch(text)}
    try:
        login_customer_id = account_id(given["login_customer_id"]) if "login_customer_id" in given else None
    except ValueError:
        raise ValueError(
            "its login_customer_id must be one manager's id of ten digits. Correct or remove it."
        ) from None
    return SignIn(_credentials_of(content, given, folder), login_customer_id, _ignored_settings(given))


def _ignored_settings(given: Mapping[str, str]) -> tuple[str, ...]:
    """Give a warning for each setting of a google-ads.yaml that has no effect here."""
    warnings = []
    if "http_proxy" in given and not (os.environ.get("HTTPS_PROXY") or os.environ.get("https_proxy")):
        warnings.append("http_proxy in the credentials file is ignored. To use that proxy, set HTTPS_PROXY.")
    if "linked_customer_id" in given:
        warnings.append("linked_customer_id in the credentials file is ignored: account links are not supported.")
    return tuple(warnings)


def _credentials_of(content: Mapping[str, Any], given: Mapping[str, str], folder: Path) -> dict[str, Any]:
    """Choose among a file's ways to sign in, in the order of Google's own client library.

    `content` is the whole file, and `given` those of its settings that have a value, as text.
    """
    if given.get("type") in _FEDERATED:
        raise ValueError(
            f"a file of the type {given['type']} works only as Google's default credentials. Put its path in "
            f'GOOGLE_APPLICATION_CREDENTIALS, and use {{"auth_type": "{APPLICATION_DEFAULT}"}} '
            "(init --application-default)."
        )
    if given.get("use_application_default_credentials", "").lower() in ("true", "yes", "on", "1"):
        return {"auth_type": APPLICATION_DEFAULT}
    if given.keys() >= set(LOGIN_KEYS):
        kept = (name for name in (*LOGIN_KEYS, "quota_project_id") if name in given)
        return {"auth_type": "refresh_token", **{name: given[name] for name in kept}}
    key_path = next((given[key] for key in _KEY_PATH_SETTINGS if key in given), None)
    if key_path:
        user = given.get("impersonated_email") or given.get("delegated_account")
        return _service_account_at(key_path, folder, user)
    if given.get("type") == "service_account" or "private_key" in given:
        return _service_account(content)
    raise ValueError(_why_no_credentials(content, given))


def _why_no_credentials(content: Mapping[str, Any], given: Mapping[str, str]) -> str:
    """Say what a file without usable credentials is instead, and what to do."""
    if content.keys() & {"installed", "web"}:
        return (
            "this is an OAuth client's file, with which nobody has signed in yet. Give it to "
            "`source-google-ads init --key-file`, which opens Google's consent page."
        )
    if content.keys() & set(LOGIN_KEYS):
        missing = [name for name in LOGIN_KEYS if name not in given]
        return f"it has no value for {' or '.join(missing)}. Add that."
    if "credentials" in content:
        return (
            f"this is a whole config. Give {_KINDS}. `source-google-ads init --from` converts the config of "
            "Airbyte's own connector."
        )
    # JSON whose quotes or spaces an editor has replaced still parses as YAML, with those characters in its keys.
    if any(re.search("[\u00a0\u201c-\u201e]", str(name)) for name in content):
        return "it has curly quotes or no-break spaces, as from a word processor. Use the original file."
    return f"it holds no credentials. Give {_KINDS}."


def _service_account_at(path: str, folder: Path, impersonated_email: str | None) -> dict[str, Any]:
    """Read the key that a google-ads.yaml names: from that file's folder, or else from the working folder."""
    # Google's library looks only in the working folder, which under cron is not where the key is.
    if not os.path.exists(path_from(path, folder)) and os.path.exists(path_from(path, Path())):
        folder = Path()
    key_file = CredentialsFile(path, folder)
    credentials = _service_account(key_file.content, error_prefix=f"{key_file.name}: ")
    if impersonated_email:
        credentials["impersonated_email"] = impersonated_email
    return credentials


def _service_account(key: Mapping[str, Any], error_prefix: str = "") -> dict[str, Any]:
    """Check that a key can be used, and give the `credentials` option that holds it."""
    text = json.dumps({name: value for name, value in key.items() if isinstance(value, str)}, indent=2)
    try:
        service_account_of(text)
    except ValueError as error:
        raise ValueError(f"{error_prefix}{error}") from None
    return {"auth_type": "service_account", "service_account_key": text}
