"""Read a bigquery:// address, and sign in."""

import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from google.api_core.client_options import ClientOptions
from google.auth.credentials import AnonymousCredentials, Credentials
from google.auth.exceptions import GoogleAuthError
from google.cloud.bigquery import Client
from google.oauth2 import service_account

from source_google_ads.common.problems import ConfigError, did_you_mean, quoted
from source_google_ads.config.credentials import as_itself, service_account_of
from source_google_ads.config.credentials_file import CredentialsFile
from source_google_ads.config.default_credentials import DefaultCredentials
from source_google_ads.config.sign_in import GCLOUD_LOGIN
from source_google_ads.warehouse.address import Address

_SCOPE = "https://www.googleapis.com/auth/bigquery"
_OPTIONS = ("location", "job_project", "key_file", "credentials")
_PROJECT = re.compile(r"([a-z0-9.-]+:)?[a-z0-9][a-z0-9-]*")
_UPLOAD_CHUNK_BYTES = 8 * 2**20


class _SmallChunkClient(Client):
    """Google's client, holding 8 MB of an upload in memory at a time instead of 100 MB. It has no option for that."""

    def _initiate_resumable_upload(self, *arguments: Any, **options: Any) -> Any:
        upload, transport = super()._initiate_resumable_upload(*arguments, **options)
        upload._chunk_size = _UPLOAD_CHUNK_BYTES
        return upload, transport


def project_of(address: Address) -> str:
    """Give the project that holds the dataset."""
    url = urlsplit(address.location)
    if not _PROJECT.fullmatch(url.netloc) or url.path.strip("/"):
        raise ConfigError(
            "Write BigQuery's address as bigquery://PROJECT, with the project's ID, in lower case. "
            "The dataset goes in --schema."
        )
    return url.netloc


def client_of(address: Address, config_credentials: Credentials | None) -> Client:
    """Make a client, with the `project` that runs the jobs and the URL's `location`, if any. It sends nothing yet."""
    project = project_of(address)
    options = _read_options(urlsplit(address.location).query)
    job_project = options.get("job_project", project)
    if emulator := os.environ.get("BIGQUERY_EMULATOR_HOST"):
        endpoint = emulator.rstrip("/") if "://" in emulator else f"http://{emulator}"
        credentials: Credentials = AnonymousCredentials()  # type: ignore[no-untyped-call]
    else:
        endpoint = "https://bigquery.googleapis.com"
        credentials = credentials_of(options, config_credentials)
    client_options = ClientOptions(api_endpoint=endpoint)
    return _SmallChunkClient(job_project, credentials, location=options.get("location"), client_options=client_options)


def credentials_of(options: dict[str, str], config_credentials: Credentials | None) -> Credentials:
    """Choose the credentials that the URL names, or else the config's own."""
    account = _read_key(options["key_file"]) if "key_file" in options else config_credentials
    if "credentials" in options or isinstance(account, DefaultCredentials):
        return _default_credentials()
    if not isinstance(account, service_account.Credentials):
        raise ConfigError(
            "BigQuery needs a service account's key, and the config has none. Add ?key_file=PATH to the URL, "
            "or ?credentials=default to use Google's default credentials."
        )
    return as_itself(account, _SCOPE)


def _read_options(query: str) -> dict[str, str]:
    """Parse and check the part of the URL after its `?`."""
    options: dict[str, str] = {}
    for name, value in parse_qsl(query, keep_blank_values=True):
        if name not in _OPTIONS:
            raise ConfigError(
                f"BigQuery's URL has no option {quoted(name)}.{did_you_mean(name, _OPTIONS)} "
                "It takes location=REGION, job_project=PROJECT, and key_file=PATH or credentials=default."
            )
        if name in options or not value:
            raise ConfigError(f"Give {name} one value in BigQuery's URL.")
        options[name] = value
    if options.get("credentials", "default") != "default":
        raise ConfigError("In BigQuery's URL, credentials can only be `default`. For a key, use key_file=PATH.")
    if options.keys() >= {"credentials", "key_file"}:
        raise ConfigError("BigQuery's URL takes key_file or credentials, not both.")
    if not re.fullmatch("[A-Za-z0-9-]+", options.get("location", "US")):
        raise ConfigError("In BigQuery's URL, location must be a region, such as EU or europe-west2.")
    if "job_project" in options and not _PROJECT.fullmatch(options["job_project"]):
        raise ConfigError("In BigQuery's URL, job_project must be a project's ID, in lower case.")
    return options


def _read_key(path: str) -> Credentials:
    try:
        return service_account_of(CredentialsFile(path, Path()).key())
    except ValueError as error:
        raise ConfigError(f"The key_file in BigQuery's URL cannot be used: {error}") from None


def _default_credentials() -> Credentials:
    credentials = DefaultCredentials(_SCOPE)
    try:
        _ = credentials.underlying  # look them up now, so that their absence is not taken for a fault of BigQuery's
    except GoogleAuthError as error:
        raise ConfigError(
            f"For BigQuery, Google's default credentials cannot be used. {error} Set GOOGLE_APPLICATION_CREDENTIALS, "
            f"or run `{GCLOUD_LOGIN}`. Only a login that also reads Google Ads needs those two options."
        ) from None
    return credentials
