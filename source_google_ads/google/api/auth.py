"""Access tokens, fetched by google-auth and shared between threads."""

import json
import threading
from collections.abc import Mapping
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

_TEMPORARY_ERRORS = {"internal_failure", "server_error", "temporarily_unavailable"}


class Tokens:
    """The one access token that all threads use, renewed when it runs out or is refused."""

    def __init__(self, credentials: Credentials, transport: Transport) -> None:
        self._credentials = credentials
        self._transport = transport
        self._lock = threading.Lock()
        # A refusal that asking again cannot cure, so that no thread asks again.
        self._refusal: ApiError | None = None

    @property
    def renewable(self) -> bool:
        """Tell whether a new token can be had, which is so for all credentials but a bare access token."""
        return self._grant != "user" or bool(getattr(self._source, "refresh_token", None))

    @property
    def user(self) -> str:
        """Name whom the credentials sign in as, for advice in errors."""
        # google-auth has no public name for the user whom a key acts as.
        email = getattr(self._source, "_subject", None) or getattr(self._source, "service_account_email", None)
        return email or "the Google user who made the token"

    def headers(self, token: str) -> dict[str, str]:
        headers = {"Authorization": f"Bearer {token}"}
        if project := self._credentials.quota_project_id:
            headers["x-goog-user-project"] = project
        return headers

    def get(self, refused: str | None = None) -> str:
        """Give a live token, other than one that Google just refused."""
        with self._lock:
            if self._refusal:
                raise self._refusal
            if not self._credentials.valid or self._credentials.token == refused:
                try:
                    self._renew()
                except ApiError as error:
                    if error.is_fatal:
                        self._refusal = error
                    raise
            return str(self._credentials.token)

    @property
    def _source(self) -> Credentials:
        """Give the real credentials, which for the default ones are those that this machine has."""
        return self._credentials.underlying if isinstance(self._credentials, DefaultCredentials) else self._credentials

    @property
    def _grant(self) -> Grant:
        if isinstance(self._source, service_account.Credentials):
            return "delegation" if getattr(self._source, "_subject", None) else "key"
        return "user" if hasattr(self._source, "refresh_token") else "federation"

    def _renew(self) -> None:
        """Fetch a new token, and turn the failures of google-auth into errors that hold no secret."""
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
        """Send a request for google-auth, through our own transport."""
        try:
            return self._raise_if_refused(self._transport.send(method, url, headers or {}, body))
        except Exception as error:  # or `_renew` would take a bug of ours for an unreadable reply
            raise as_api_error(error) from None

    def _raise_if_refused(self, response: Response) -> Response:
        """Classify refusals here: google-auth would retry by its own back-off, and drops the reason for some."""
        if response.status == 407:
            raise own_error("PROXY_REFUSED", "The proxy refused the request for a token (HTTP 407).")
        if response.status >= 500 or response.status in (408, 429):
            raise own_error("BROKEN_REPLY", f"Google's token endpoint answered HTTP {response.status}.")
        refusal = None if response.status == 200 else _refusal_in(response)
        if refusal is None:
            return response
        if temporary := _TEMPORARY_ERRORS & {str(refusal["error"]), str(refusal.get("error_description"))}:
            raise own_error("BROKEN_REPLY", f"Google's token endpoint answered {temporary.pop()}.")
        raise read_token_refusal(refusal, self._grant)


def _refusal_in(response: Response) -> dict[str, Any] | None:
    """Give a reply's body, if it is a JSON object with an error."""
    try:
        body = json.loads(response.data)
    except ValueError:
        return None
    return body if isinstance(body, dict) and "error" in body else None
