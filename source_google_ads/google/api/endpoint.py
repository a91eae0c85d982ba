"""Send one authenticated request to the Google Ads API."""

import json
import math
import os
import threading
import time
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any

import msgspec

from source_google_ads.common.debugging import debug
from source_google_ads.common.log import Log
from source_google_ads.config import Config
from source_google_ads.google.api.auth import Tokens
from source_google_ads.google.api.errors import Action, ApiError, own_error
from source_google_ads.google.api.refusals import read_refusal
from source_google_ads.google.api.transport import Response, Transport
from source_google_ads.google.api.versions import later_versions


class Reply(msgspec.Struct, rename="camel"):
    """A successful reply from any API method, with its rows still unparsed."""

    results: list[msgspec.Raw] = []
    field_mask: str = ""
    next_page_token: str = ""
    total_results_count: str | int = 0
    resource_names: list[str] = []
    error: Any = None


_REPLY = msgspec.json.Decoder(Reply)


class Endpoint:
    """The API's address, connections, access token and version, which all threads share."""

    def __init__(self, config: Config, log: Log, version: str | None = None, most_seconds: float = math.inf) -> None:
        """`most_seconds` is the whole command's time limit. A stalled request may use 10% of it."""
        self.log = log
        self.max_retries = config.max_retries
        self.first_backoff = config.retry_backoff_ms / 1000
        self.version = version or config.api_version
        self._is_version_settled = False
        self._version_lock = threading.Lock()
        self._host = (os.environ.get("GOOGLE_ADS_ENDPOINT") or "https://googleads.googleapis.com").rstrip("/")
        self._transport = Transport(config.num_workers, min(config.request_timeout_ms / 1000, most_seconds / 10))
        self._tokens = Tokens(config.credentials, self._transport)

    def send(
        self, path: str, body: Mapping[str, Any] | None, account: str, login: str | None, spend: Callable[[bool], None]
    ) -> Reply:
        """Send a request, and again to a later version if Google has ended this one."""
        version = self.version
        try:
            return self._send(version, path, body, account, login, spend)
        except ApiError as error:
            if not _is_unserved(error) or self._served_version(spend) == version:
                raise
        return self._send(self.version, path, body, account, login, spend)

    def _served_version(self, spend: Callable[[bool], None]) -> str:
        """Find a version that Google serves. The request names no account, since a 404 could be about the account."""
        with self._version_lock:
            for version in () if self._is_version_settled else (self.version, *later_versions(self.version)):
                try:
                    self._send(version, "customers:listAccessibleCustomers", None, "", None, spend)
                except ApiError as error:
                    if _is_unserved(error):
                        continue
                    if error.is_transient:
                        raise
                self.version = version
                break
            self._is_version_settled = True
            return self.version

    def _send(
        self,
        version: str,
        path: str,
        body: Mapping[str, Any] | None,
        account: str,
        login: str | None,
        spend: Callable[[bool], None],
    ) -> Reply:
        """Send a request, and once more with a new token if Google refuses the old one."""

        def attempt(token: str) -> Reply:
            is_free = body is not None and "pageToken" in body
            if not is_free:
                spend(False)
            headers = self._tokens.headers(token) | {"Content-Type": "application/json"}
            headers |= {"login-customer-id": login} if login else {}
            response = self._exchange(f"{version}/{path}", headers, body)
            if response.status == 200 and (reply := _read(response.data)).error is None:
                # A real empty result still has a field mask. Treating a reply without one as empty would delete rows.
                is_search = path.endswith("googleAds:search") and "searchSettings" not in (body or ())
                if (is_search and not reply.field_mask) or (path.endswith("Fields:search") and not reply.results):
                    raise own_error("BROKEN_REPLY", "Google's reply was bare: it listed no fields.")
                return reply
            if is_free:
                spend(True)  # a refused page costs an operation
            raise read_refusal(response.status, response.data, account, user=self._tokens.user, version=version)

        token = self._tokens.get()
        try:
            return attempt(token)
        except ApiError as error:
            if error.rule.action is not Action.RENEW or not self._tokens.renewable:
                raise
        return attempt(self._tokens.get(refused=token))

    def _exchange(self, path: str, headers: Mapping[str, str], body: Mapping[str, Any] | None) -> Response:
        """Send a request once, and show it to whoever is debugging."""
        payload = None if body is None else json.dumps(body).encode()
        outcome = "no reply"
        sent_at = datetime.now(UTC)
        started = time.monotonic()
        try:
            response = self._transport.send("POST" if body else "GET", f"{self._host}/{path}", headers, payload)
            outcome = f"HTTP {response.status}, request id {response.headers.get('request-id', 'none')}"
            return response
        finally:
            seconds = time.monotonic() - started
            debug(f"{sent_at:%Y-%m-%d %H:%M:%S} UTC {path}: {outcome}, {seconds:.3f} s{_asked_in(body or {})}")


def _asked_in(body: Mapping[str, Any]) -> str:
    page = ", a further page" if "pageToken" in body else ""
    return f"{page}: {body['query']}" if "query" in body else ""


def _is_unserved(error: ApiError) -> bool:
    return error.code in ("UNSUPPORTED_VERSION", "HTTP 404")


def _read(body: bytes) -> Reply:
    try:
        return _REPLY.decode(body)
    except msgspec.DecodeError:
        raise own_error("BROKEN_REPLY", "Google's reply was truncated or was not JSON.") from None
