"""Read the `credentials` option into google-auth's own objects."""

import json
import re
from collections.abc import Mapping
from typing import Any

from google.auth.credentials import Credentials
from google.oauth2 import credentials as user_credentials
from google.oauth2 import service_account

from source_google_ads.common.redaction import keep_secret
from source_google_ads.config.default_credentials import DefaultCredentials
from source_google_ads.config.form import Findings, Schema
from source_google_ads.config.sign_in import LOGIN_KEYS, SCOPE, token_url
from source_google_ads.config.values import selector

APPLICATION_DEFAULT = "application_default"
_DEFAULT_FORM: Schema = {"properties": {"auth_type": {"type": "string"}, "impersonated_email": {"type": "string"}}}
_SECRETS = ("service_account_key", "client_secret", "refresh_token", "access_token", "developer_token", "private_key")
_NEW_KEY = (
    "Give the whole JSON key file, from { to }. The Google Cloud console makes one under IAM & Admin > "
    "Service Accounts > Keys."
)
_NOT_ONE_WORD = "it holds a space, a line break or a special character."
_NOT_UNDER_AIRBYTE = (
    "Under Airbyte (check, discover and read), a config may not use the machine's files or identity, since the "
    "machine may be shared. Put a key file's whole text in service_account_key, with the auth_type service_account, "
    "or give a refresh token."
)


def read_credentials(typed: Mapping[str, Any], schema: Schema, findings: Findings) -> Credentials | None:
    """Build the credentials that the option describes. Give None if it has problems, which go to `findings`."""
    keep_secrets_of(typed)
    auth_type = selector(str(typed.get("auth_type")))
    form = _form_for(auth_type, typed, schema, findings)
    if form is None:
        return None
    problems_before = len(findings.problems)
    values = findings.fill(typed, form, "credentials.")
    keep_secrets_of(values)
    subject = findings.read("credentials.impersonated_email", _email, values.get("impersonated_email"))
    project = findings.read("credentials.quota_project_id", _project, values.get("quota_project_id"))
    if len(findings.problems) > problems_before:
        return None
    if auth_type == APPLICATION_DEFAULT:
        return DefaultCredentials(SCOPE, subject)
    if auth_type == "service_account":
        key = values["service_account_key"]
        return findings.read("credentials.service_account_key", lambda text: service_account_of(text, subject), key)
    if auth_type == "access_token":
        return findings.read("credentials.access_token", _access_token, values["access_token"])
    return _refresh_token(values, project, findings)


def _form_for(auth_type: str, typed: Mapping[str, Any], schema: Schema, findings: Findings) -> Schema | None:
    """Give the schema of one way to sign in. If that way is unknown or not allowed here, record that and give None."""
    forms: dict[str, Schema] = {form["properties"]["auth_type"]["const"]: form for form in schema["oneOf"]}
    if not findings.is_under_airbyte:
        forms[APPLICATION_DEFAULT] = _DEFAULT_FORM
    elif use := _machine_use(typed, auth_type):
        findings.problems.append(
            f"credentials: {use} works only with commands that you run yourself, such as sync. {_NOT_UNDER_AIRBYTE}"
        )
        return None
    if auth_type not in forms:
        other_way = "" if findings.is_under_airbyte else ' Or name a file: "credentials": {"file": "key.json"}.'
        findings.problems.append(f"credentials.auth_type must be one of: {', '.join(forms)}.{other_way}")
        return None
    return forms[auth_type]


def keep_secrets_of(credentials: Mapping[str, Any]) -> None:
    """Hide the secrets of a `credentials` option, or of a credentials file, from every message."""
    for name in _SECRETS:
        keep_secret(credentials.get(name))


def is_token(text: object) -> bool:
    """Tell whether text is valid in an HTTP header. The library's error for an invalid one would quote the secret."""
    return isinstance(text, str) and re.fullmatch("[!-~]+", text) is not None


def is_file_name(text: object) -> bool:
    """Tell a path from a secret that was put in its place, and so may not be printed.

    >>> is_file_name("~/keys/ads.json"), is_file_name("1//0gRefreshToken")
    (True, False)
    """
    pattern = r'[^{}"\n]{0,300}\.(json|ya?ml|txt|toml|p12|pem|key)'
    return isinstance(text, str) and re.fullmatch(pattern, text.strip(), re.IGNORECASE) is not None


def service_account_of(text: str, subject: str | None = None) -> Credentials:
    """Read a key file's text. With `subject`, the service account acts as that user."""
    try:
        key = json.loads(text.removeprefix("\ufeff"), strict=False)
    except (ValueError, RecursionError):
        raise ValueError(f"it is not valid JSON. {_NEW_KEY}") from None
    needed = ("client_email", "private_key")
    if not isinstance(key, dict) or not all(isinstance(key.get(name), str) for name in needed):
        raise ValueError(f"it is not a service account's key: it lacks client_email or private_key. {_NEW_KEY}")
    # Each line of the key is hidden too, in case a message quotes only a part.
    keep_secret(key["private_key"], *re.findall(r"[\w+/=]{40,}", key["private_key"]))
    # Nothing else is taken from the file, so its token_uri and universe_domain cannot redirect requests.
    info = {name: key[name] for name in (*needed, "private_key_id") if name in key}
    try:
        credentials: Credentials = service_account.Credentials.from_service_account_info(  # type: ignore[no-untyped-call]
            {**info, "token_uri": token_url()}, scopes=[SCOPE], subject=subject
        )
    except (ValueError, TypeError):
        raise ValueError(f"its private_key is damaged. {_NEW_KEY}") from None
    return credentials


def as_itself(account: service_account.Credentials, scope: str) -> Credentials:
    """Sign a service account in to a Cloud service. It impersonates a user only in Google Ads."""
    credentials: Credentials = account.with_subject(None).with_scopes([scope])  # type: ignore[no-untyped-call]
    return credentials


def _machine_use(typed: Mapping[str, Any], auth_type: str) -> str | None:
    """Name what the option would take from this machine, if anything: a file, or its identity."""
    if typed.get("file") or is_file_name(typed.get("service_account_key")):
        return "a file's path"
    return APPLICATION_DEFAULT if auth_type == APPLICATION_DEFAULT else None


def _email(text: str) -> str:
    if not re.fullmatch(r"[^@\s]+@[^@\s]+", text):
        raise ValueError("it must be the email address of a user of the Google Ads accounts.")
    return text


def _project(text: str) -> str:
    if not re.fullmatch("[a-z0-9][a-z0-9.:-]*", text):
        raise ValueError("it must be a Cloud project's id, such as my-project-123.")
    return text


def _refresh_token(values: Mapping[str, Any], project: str | None, findings: Findings) -> Credentials | None:
    login = {name: values[name] for name in LOGIN_KEYS}
    if broken := [name for name, value in login.items() if not is_token(value)]:
        findings.problems += [f"credentials.{name}: {_NOT_ONE_WORD} Paste the value alone." for name in broken]
        return None
    return user_credentials.Credentials(None, token_uri=token_url(), quota_project_id=project, **login)  # type: ignore[no-untyped-call]


def _access_token(text: str) -> Credentials:
    token = text[len("bearer ") :].strip() if text.lower().startswith("bearer ") else text
    if not is_token(token):
        raise ValueError(f"{_NOT_ONE_WORD} Paste the token alone.")
    keep_secret(token)
    return user_credentials.Credentials(token)  # type: ignore[no-untyped-call]
