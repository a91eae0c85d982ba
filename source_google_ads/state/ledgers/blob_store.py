"""Read and write the ledger store's named blobs, in a folder or a bucket."""

import secrets
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from functools import cached_property
from typing import Any, TypeVar

from source_google_ads.common.problems import ConfigError, SourceError
from source_google_ads.common.redaction import redacted
from source_google_ads.config.store import StoreLocation

T = TypeVar("T")
_THREADS = 16
_AWS_CREDENTIALS = ("access_key_id", "secret_access_key", "token", "expires_at")


class StoreError(SourceError):
    """The ledger store cannot be used. Every row sent so far is recorded in it."""


class BlobStore:
    """The folder or bucket that `ledger_store` names. After one failure, every later call fails at once."""

    def __init__(self, location: StoreLocation, max_retries: int) -> None:
        self.url = location.url
        self._location = location
        self._max_retries = max_retries
        self._failure: StoreError | None = None

    def get(self, name: str) -> bytes | None:
        """Read a blob, or give None if it does not exist."""

        def get() -> bytes | None:
            with suppress(FileNotFoundError):
                return bytes(self._store.get(name).bytes())
            return None

        return self._call_store("read", get)

    def get_all(self, names: Iterable[str]) -> list[bytes | None]:
        with ThreadPoolExecutor(_THREADS) as pool:
            return list(pool.map(self.get, names))

    def put_all(self, blobs: Mapping[str, bytes]) -> None:
        def put(name: str) -> None:
            self._call_store("written", lambda: self._store.put(name, blobs[name], use_multipart=False))

        with ThreadPoolExecutor(_THREADS) as pool:
            list(pool.map(put, blobs))

    def delete(self, name: str) -> None:
        def delete() -> None:
            with suppress(FileNotFoundError):
                self._store.delete(name)

        self._call_store("written", delete)

    def delete_folder(self, folder: str) -> None:
        listing = self._call_store("read", lambda: self._store.list(folder).collect())
        for blob in listing:
            self.delete(blob["path"])

    def check_access(self) -> None:
        """Check access by writing, reading and deleting a test blob."""
        name = f"check-{secrets.token_hex(8)}"
        self.put_all({name: name.encode()})
        if self.get(name) != name.encode():
            raise ConfigError(f"The ledger store {self.url} did not return what was written to it. Choose another.")
        self.delete(name)

    def _call_store(self, verb: str, call: Callable[[], T]) -> T:
        """Make a call, and turn its failure into a StoreError, which says that the store "cannot be `verb`"."""
        from google.auth.exceptions import GoogleAuthError
        from obstore import exceptions

        if self._failure:
            raise self._failure
        try:
            return call()
        except (exceptions.BaseError, GoogleAuthError, OSError, ValueError) as error:
            cause = redacted(str(error)).partition("\n")[0][:400]
            self._failure = StoreError(
                f"The ledger store {self.url} cannot be {verb}: {cause}. Check that it exists and is reachable, and "
                "that ledger_store_credentials may read, write and delete there. Nothing is lost meanwhile."
            )
            self._failure.is_transient = isinstance(error, exceptions.GenericError) and not self._location.is_folder
            raise self._failure from None

    @cached_property
    def _store(self) -> Any:
        """Open obstore's client for the folder, the GCS bucket or the S3 bucket."""
        # Imported here, so that a sync without a ledger store starts faster.
        from obstore.auth.google import GoogleCredentialProvider
        from obstore.store import GCSStore, LocalStore, S3Store

        location = self._location
        if location.is_folder:
            return LocalStore(location.url, mkdir=True, automatic_cleanup=True)
        options: Any = {"retry_config": {"max_retries": self._max_retries, "retry_timeout": timedelta(minutes=2)}}
        # With a provider given, obstore looks for no credentials of its own.
        if location.google_credentials:
            provider = GoogleCredentialProvider(location.google_credentials)
            return GCSStore.from_url(location.url, credential_provider=provider, **options)
        aws: Any = location.aws
        credentials: Any = {name: aws.get(name) for name in _AWS_CREDENTIALS}
        options |= {name: aws[name] for name in ("region", "endpoint") if name in aws}
        if aws.get("endpoint", "").startswith("http://"):
            options["client_options"] = {"allow_http": True}
        return S3Store.from_url(location.url, credential_provider=lambda: credentials, **options)
