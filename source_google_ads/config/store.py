"""Read the `ledger_store` option and its credentials."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from google.auth.credentials import Credentials
from google.oauth2 import service_account

from source_google_ads.common.redaction import known_secrets
from source_google_ads.config.credentials import as_itself, is_token, service_account_of

_STORAGE_SCOPE = "https://www.googleapis.com/auth/devstorage.read_write"
# Keys are lower case, without punctuation or a leading "aws", to match how the console, CLI and SDKs spell them.
_AWS_KEYS = {
    "accesskeyid": "access_key_id",
    "secretaccesskey": "secret_access_key",
    **dict.fromkeys(("sessiontoken", "token"), "token"),
    **dict.fromkeys(("region", "regionname", "defaultregion"), "region"),
    **dict.fromkeys(("endpoint", "endpointurl"), "endpoint"),
}
_AWS_FORM = 'Give {"access_key_id": "...", "secret_access_key": "...", "region": "..."} in ledger_store_credentials.'


@dataclass(frozen=True)
class StoreLocation:
    """A folder or a bucket, and how to sign in there."""

    url: str
    google_credentials: Credentials | None = field(default=None, repr=False)
    aws: dict[str, str] | None = field(default=None, repr=False)

    @property
    def is_folder(self) -> bool:
        return not (self.google_credentials or self.aws)


def store_location(text: str, secret: str | None, ads_credentials: Credentials | None) -> StoreLocation:
    """Parse the ledger store's location. Errors never quote `text`, which may hold a password by mistake.

    `secret` is ledger_store_credentials. Without it, a gs:// bucket is signed in to with `ads_credentials`.
    """
    scheme, _, rest = text.rpartition("://")
    scheme = {"gcs": "gs", "s3a": "s3"}.get(scheme.lower(), scheme.lower())
    if scheme in ("", "file") and not re.match("(gs|s3):", text, re.IGNORECASE):
        return StoreLocation(str(Path(rest).expanduser().resolve()))
    if scheme not in ("gs", "s3") or not re.fullmatch(r"[\w.-]+(/[^@?#]*)?", rest):
        raise ValueError(
            "give a folder, gs://bucket/prefix or s3://bucket/prefix. Keys go in ledger_store_credentials."
        )
    path = "/".join(part for part in rest.split("/") if part)
    url = f"{scheme}://{path}"
    if scheme == "s3":
        return StoreLocation(url, aws=_aws_settings(secret))
    credentials = service_account_of(secret) if secret else ads_credentials
    if not isinstance(credentials, service_account.Credentials):
        raise ValueError("gs:// needs a service account. Put its key file's text in ledger_store_credentials.")
    return StoreLocation(url, as_itself(credentials, _STORAGE_SCOPE))


def _aws_settings(secret: str | None) -> dict[str, str]:
    """Read and check the JSON that holds an S3 access key, and hide the key from every message."""
    aws = _parse_aws_json(secret or "{}")
    known_secrets.update(aws.get(name, "") for name in ("access_key_id", "secret_access_key", "token"))
    has_key = "access_key_id" in aws and "secret_access_key" in aws
    if not has_key or not all(is_token(value) for value in aws.values()):
        raise ValueError(f"s3:// needs an access key, with no spaces or line breaks in its values. {_AWS_FORM}")
    if "endpoint" in aws and not re.fullmatch(r"https?://[\w.:\[\]-]+/?", aws["endpoint"]):
        raise ValueError("the endpoint in its credentials must be a scheme and a host, such as https://s3.example.com.")
    return aws


def _parse_aws_json(text: str) -> dict[str, str]:
    """Give the settings that are known and not blank, under our names for them."""
    try:
        typed: Any = json.loads(text.removeprefix("\ufeff"))
        given = {re.sub("^aws|[^a-z]", "", name.lower()): str(value).strip() for name, value in typed.items() if value}
    except (ValueError, AttributeError, RecursionError):
        raise ValueError(f"its credentials are not a JSON object. {_AWS_FORM}") from None
    return {_AWS_KEYS[name]: value for name, value in given.items() if name in _AWS_KEYS}
