"""Google's default credentials, as google-auth finds them on this machine."""

import os
import re
from functools import cached_property, partial
from typing import Any
from urllib.parse import urljoin, urlsplit

import google.auth
from google.auth.credentials import Credentials, with_scopes_if_required
from google.auth.exceptions import DefaultCredentialsError, GoogleAuthError
from google.oauth2 import credentials as user_credentials
from google.oauth2 import service_account

from source_google_ads.common.host_process import logging_only_errors, without_library_warnings
from source_google_ads.common.redaction import keep_secret
from source_google_ads.config.sign_in import LOGIN_KEYS, token_url

_GOOGLES_TOKEN_SERVICES = re.compile(r"https://(oauth2|sts|iamcredentials)(\.mtls|\.[\w-]+\.rep)?\.googleapis\.com/")


class DefaultCredentials(Credentials):
    """The machine's credentials, looked up at first use, so that a command that never asks Google needs none."""

    def __init__(self, scope: str, subject: str | None = None) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._scope = scope
        self._subject = subject

    @cached_property
    def underlying(self) -> Credentials:
        """Look the credentials up, once. Raise DefaultCredentialsError if there are none."""
        default = _look_up()
        self._quota_project_id = default.quota_project_id
        # Keys and logins are built anew, so that their files' token_uri and universe_domain are left behind.
        if isinstance(default, service_account.Credentials):
            return service_account.Credentials(  # type: ignore[no-untyped-call]
                default.signer, default.service_account_email, token_url(), scopes=[self._scope], subject=self._subject
            )
        if self._subject:
            raise DefaultCredentialsError("impersonated_email needs a service account's key, and they are not one.")  # type: ignore[no-untyped-call]
        if isinstance(default, user_credentials.Credentials):
            keep_secret(default.refresh_token, default.client_secret)
            login = {name: getattr(default, name) for name in LOGIN_KEYS}
            return user_credentials.Credentials(None, token_uri=token_url(), **login)  # type: ignore[no-untyped-call]
        scoped: Credentials = with_scopes_if_required(default, [self._scope])  # type: ignore[no-untyped-call]
        return scoped

    def refresh(self, request: Any) -> None:
        """Get a new access token. google-auth calls this, with the function that sends its requests."""
        # Imported here, since they are slow to load and most configs never need them.
        from google.auth import compute_engine
        from google.auth.transport.requests import Request

        if isinstance(self.underlying, compute_engine.Credentials):
            # The metadata server may need a connection that only google-auth's own transport sets up.
            send: Any = Request()
        else:
            send = partial(_send_only_to_google, request)
        self.underlying.refresh(send)  # type: ignore[no-untyped-call]
        self.token = self.underlying.token
        self.expiry = self.underlying.expiry
        keep_secret(self.token)


def _look_up() -> Credentials:
    try:
        # google-auth logs each place that has none, and warns if they name no project, which is not needed here.
        with (
            without_library_warnings(),
            logging_only_errors("google.auth._default"),
            logging_only_errors("google.auth.compute_engine._metadata"),
        ):
            # With scopes, it would already exchange a token, at whatever address a file names.
            return google.auth.default()[0]
    except (GoogleAuthError, OSError, ValueError, TypeError, AttributeError, KeyError):
        raise DefaultCredentialsError(_why_none_were_found()) from None  # type: ignore[no-untyped-call]


def _why_none_were_found() -> str:
    """Word it ourselves: the library's message quotes the variable, which is often given the key itself by mistake."""
    path = os.environ.get("GOOGLE_APPLICATION_CREDENTIALS")
    if not path:
        return "This machine has none that can be read."
    if os.path.isfile(path):
        return f"GOOGLE_APPLICATION_CREDENTIALS names {path}, which is not a JSON credentials file in plain UTF-8."
    return "GOOGLE_APPLICATION_CREDENTIALS must be a file's path, and there is no such file."


def _send_only_to_google(request: Any, url: str, method: str = "GET", **options: Any) -> Any:
    """Send a request, but refuse a POST to anyone but Google. A workload identity file may name any address."""
    if method == "POST" and not (_GOOGLES_TOKEN_SERVICES.match(url) or url.startswith(urljoin(token_url(), "/"))):
        raise DefaultCredentialsError(
            f"Their file would send a token to {urlsplit(url).hostname}, which is not Google."
        )  # type: ignore[no-untyped-call]
    return request(url=url, method=method, **options)
