"""Access tokens, fetched by google-auth and shared between threads."""

import json
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from google.auth.credentials import Credentials
from google.auth.exceptions import DefaultCredentialsError, GoogleAuthError
from google.oauth2 import service_account

from source_google_ads.common.redaction import known_secrets
from source_google_ads.config.credentials import is_token
from source_google_ads.config.default_credentials import DefaultCredentials
from source_google_ads.google.api.errors import ApiError, as_api_error, own_error
from source_google_ads.google.api.refusals import Grant, read_token_refusal
from source_google_ads.google.api.transport import Response, Transport

_PASSING_ERRORS = {"internal_failure", "server_error", "temporarily_unavailable"}


class Tokens:
    """The one access token that all threads use, renewed when it runs out or is refused."""

    def __init__(self, credentials: Credentials, transport: Transport) -> None:
        self._credentials = credentials
        self._transport = transport
        self._lock = threading.Lock()
        self._refusal: ApiError | None = None

    @property
    def renewable(self) -> bool:
        return self._grant != "user" or bool(getattr(self._source, "refresh_token", None))

    @property
    def user(self) -> str:
        # google-auth has no public name for the user whom a key acts as.
        email = getattr(self._source, "_subject", None) or getattr(self._source, "service_account_email", None)
        return email or "the Google user who made the token"

    def headers(self, token: str) -> dict[str, str]:
        project = self._credentials.quota_project_id
        return {"Authorization": f"Bearer {token}"} | ({"x-goog-user-project": project} if project else {})

    def get(self, refused: str | None = None) -> str:
        """Give a live token, other than one that Google just refused."""
        with self._lock:
            if self._refusal:
                raise self._refusal
            if not self._credentials.valid or self._credentials.token == refused:
                try:
                    self._renew()
                except ApiError as error:
                    self._refusal = error if error.is_fatal else None
                    raise
            return str(self._credentials.token)

    @property
    def _source(self) -> Credentials:
        return self._credentials.found if isinstance(self._credentials, DefaultCredentials) else self._credentials

    @property
    def _grant(self) -> Grant:
        if isinstance(self._source, service_account.Credentials):
            return "delegation" if getattr(self._source, "_subject", None) else "key"
        return "user" if hasattr(self._source, "refresh_token") else "federation"

    def _renew(self) -> None:
        try:
            self._credentials.refresh(self._send)  # type: ignore[no-untyped-call]
        except DefaultCredentialsError as error:
            raise own_error("NO_DEFAULT_CREDENTIALS", f"Google's default credentials cannot be used. {error}") from None
        except GoogleAuthError:
            # The library's message may quote the reply, and so a token.
            source = "This machine's identity service" if self._grant == "federation" else "Google's token endpoint"
            raise own_error("BROKEN_REPLY", f"{source} gave no token.") from None
        except (TypeError, ValueError, KeyError, AttributeError):
            # google-auth raises these when a successful reply is not the JSON object that it expects.
            raise own_error("BROKEN_REPLY", "Google's token endpoint sent an unreadable reply.") from None
        if not is_token(self._credentials.token):
            self._credentials.token = None
            raise own_error("BROKEN_REPLY", "Google's token endpoint sent a token that is not usable.")
        known_secrets.add(str(self._credentials.token))

    def _send(
        self, url: str, method: str, body: bytes | None = None, headers: Mapping[str, str] | None = None, **_: Any
    ) -> Response:
        try:
            return self._judged(self._transport.send(method, url, headers or {}, body))
        except Exception as error:  # or `_renew` would take a bug of ours for an unreadable reply
            raise as_api_error(error) from None

    def _judged(self, response: Response) -> Response:
        """Judge refusals here: google-auth would retry by its own back-off, and drops the reason for some."""
        if response.status == 407:
            raise own_error("PROXY_REFUSED", "The proxy refused the request for a token (HTTP 407).")
        if response.status >= 500 or response.status in (408, 429):
            raise own_error("BROKEN_REPLY", f"Google's token endpoint answered HTTP {response.status}.")
        if response.status == 200 or not (reply := _refusal_in(response)):
            return response
        if passing := _PASSING_ERRORS & {str(reply["error"]), str(reply.get("error_description"))}:
            raise own_error("BROKEN_REPLY", f"Google's token endpoint answered {passing.pop()}.")
        raise read_token_refusal(reply, self._grant)


def _refusal_in(response: Response) -> dict[str, Any] | None:
    with suppress(ValueError):
        if isinstance(reply := json.loads(response.data), dict) and "error" in reply:
            return reply
    return None
