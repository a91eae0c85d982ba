"""Send one authenticated request to the Google Ads API."""

import json
import math
import os
import threading
import time
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple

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
# Counts an operation, and raises if it is not allowed. Given True it only counts, since the request has been sent.
Spend = Callable[[bool], None]


class ApiRequest(NamedTuple):
    """One request, for any version of the API. With no body it is a GET."""

    path: str
    body: Mapping[str, Any] | None = None
    account_id: str = ""
    # The manager to log in through.
    login: str | None = None

    @property
    def is_further_page(self) -> bool:
        return self.body is not None and "pageToken" in self.body


LIST_ACCESSIBLE = "customers:listAccessibleCustomers"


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
        timeout_seconds = min(config.request_timeout_ms / 1000, most_seconds / 10)
        self._transport = Transport(connections=config.num_workers, timeout_seconds=timeout_seconds)
        self._tokens = Tokens(config.credentials, self._transport)

    def send(self, request: ApiRequest, spend: Spend) -> Reply:
        """Send a request, and again to a later version if Google has ended this one."""
        version = self.version
        try:
            return self._send_renewing_token(version, request, spend)
        except ApiError as error:
            if not _is_unserved(error) or self._served_version(spend) == version:
                raise
        return self._send_renewing_token(self.version, request, spend)

    def _served_version(self, spend: Spend) -> str:
        """Move to the first version that Google serves. The search is made once, for all threads."""
        with self._version_lock:
            if not self._is_version_settled:
                for version in (self.version, *later_versions(self.version)):
                    if self._is_served(version, spend):
                        self.version = version
                        break
                self._is_version_settled = True
            return self.version

    def _is_served(self, version: str, spend: Spend) -> bool:
        """Try a version with a request that names no account, since a 404 could be about the account."""
        try:
            self._send_renewing_token(version, ApiRequest(LIST_ACCESSIBLE), spend)
        except ApiError as error:
            if _is_unserved(error):
                return False
            if error.is_transient:
                raise
        return True  # any other refusal came from a version that exists

    def _send_renewing_token(self, version: str, request: ApiRequest, spend: Spend) -> Reply:
        """Send a request, and once more with a new token if Google refuses the old one."""
        token = self._tokens.get()
        try:
            return self._send_once(version, request, token, spend)
        except ApiError as error:
            if error.rule.action is not Action.RENEW or not self._tokens.renewable:
                raise
        return self._send_once(version, request, self._tokens.get(refused=token), spend)

    def _send_once(self, version: str, request: ApiRequest, token: str, spend: Spend) -> Reply:
        """Count a request's operation, send it, and give its reply or raise its refusal."""
        if not request.is_further_page:  # those are free
            spend(False)
        response = self._exchange(version, request, token)
        if response.status == 200:
            reply = _decoded(response.data)
            if reply.error is None:
                _raise_if_bare(request, reply)
                return reply
        if request.is_further_page:
            spend(True)  # a refused page costs an operation
        raise read_refusal(response.status, response.data, request.account_id, user=self._tokens.user, version=version)

    def _exchange(self, version: str, request: ApiRequest, token: str) -> Response:
        """Make the HTTP call, and show it to whoever is debugging."""
        path = f"{version}/{request.path}"
        method = "POST" if request.body else "GET"
        payload = None if request.body is None else json.dumps(request.body).encode()
        headers = self._tokens.headers(token) | {"Content-Type": "application/json"}
        if request.login:
            headers["login-customer-id"] = request.login
        outcome = "no reply"
        sent_at = datetime.now(UTC)
        started = time.monotonic()
        try:
            response = self._transport.send(method, f"{self._host}/{path}", headers, payload)
            outcome = f"HTTP {response.status}, request id {response.headers.get('request-id', 'none')}"
            return response
        finally:
            seconds = time.monotonic() - started
            debug(f"{sent_at:%Y-%m-%d %H:%M:%S} UTC {path}: {outcome}, {seconds:.3f} s{_query_note(request)}")


def _query_note(request: ApiRequest) -> str:
    """Give the end of a debugging line, with the request's query if it has one."""
    if not request.body or "query" not in request.body:
        return ""
    page = ", a further page" if request.is_further_page else ""
    return f"{page}: {request.body['query']}"


def _is_unserved(error: ApiError) -> bool:
    return error.code in ("UNSUPPORTED_VERSION", "HTTP 404")


def _decoded(body: bytes) -> Reply:
    try:
        return _REPLY.decode(body)
    except msgspec.DecodeError:
        raise own_error("BROKEN_REPLY", "Google's reply was truncated or was not JSON.") from None


def _raise_if_bare(request: ApiRequest, reply: Reply) -> None:
    """Refuse a reply that lists no fields. A real empty result has a field mask, and a false one would delete rows."""
    is_count = request.body is not None and "searchSettings" in request.body
    is_row_search = request.path.endswith("googleAds:search") and not is_count
    is_field_search = request.path.endswith("Fields:search")
    if (is_row_search and not reply.field_mask) or (is_field_search and not reply.results):
        raise own_error("BROKEN_REPLY", "Google's reply was bare: it listed no fields.")
