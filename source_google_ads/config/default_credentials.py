"""Google's default credentials, as google-auth finds them on this machine."""

import logging
import os
import re
import warnings
from functools import cached_property, partial
from typing import Any
from urllib.parse import urljoin, urlsplit

import google.auth
from google.auth.credentials import Credentials, with_scopes_if_required
from google.auth.exceptions import DefaultCredentialsError, GoogleAuthError
from google.oauth2 import credentials as user_credentials
from google.oauth2 import service_account

from source_google_ads.common.redaction import keep_secret
from source_google_ads.config.sign_in import LOGIN_KEYS, token_url

_GOOGLES_TOKEN_SERVICES = re.compile(r"https://(oauth2|sts|iamcredentials)(\.mtls|\.[\w-]+\.rep)?\.googleapis\.com/")


class DefaultCredentials(Credentials):
    """The machine's credentials, looked up at first use, so that a command that never asks Google needs none."""

    def __init__(self, scope: str, subject: str | None = None) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._scope, self._subject = scope, subject

    @cached_property
    def found(self) -> Credentials:
        """Raise DefaultCredentialsError if there are none."""
        found = _look_up()
        self._quota_project_id = found.quota_project_id
        # Keys and logins are built anew, so that their files' token_uri and universe_domain are left behind.
        if isinstance(found, service_account.Credentials):
            key = (found.signer, found.service_account_email, token_url())
            return service_account.Credentials(*key, scopes=[self._scope], subject=self._subject)  # type: ignore[no-untyped-call]
        if self._subject:
            raise DefaultCredentialsError("impersonated_email needs a service account's key, and they are not one.")  # type: ignore[no-untyped-call]
        if isinstance(found, user_credentials.Credentials):
            keep_secret(found.refresh_token, found.client_secret)
            login = {name: getattr(found, name) for name in LOGIN_KEYS}
            return user_credentials.Credentials(None, token_uri=token_url(), **login)  # type: ignore[no-untyped-call]
        scoped: Credentials = with_scopes_if_required(found, [self._scope])  # type: ignore[no-untyped-call]
        return scoped

    def refresh(self, request: Any) -> None:
        # Imported here, since they are slow to load and most configs never need them.
        from google.auth import compute_engine
        from google.auth.transport.requests import Request

        # The metadata server may need a connection that only google-auth's own transport sets up.
        is_machines = isinstance(self.found, compute_engine.Credentials)
        self.found.refresh(Request() if is_machines else partial(_send_only_to_google, request))  # type: ignore[no-untyped-call]
        self.token, self.expiry = self.found.token, self.found.expiry
        keep_secret(self.token)


def _look_up() -> Credentials:
    # google-auth logs each place that has none, and warns if they name no project, which is not needed here.
    for name in ("google.auth._default", "google.auth.compute_engine._metadata"):
        logging.getLogger(name).setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            # With scopes, it would already exchange a token, at whatever address a file names.
            return google.auth.default()[0]
    except (GoogleAuthError, OSError, ValueError, TypeError, AttributeError, KeyError):
        # The library's message quotes the variable, which is often given the key itself by mistake.
        if not (path := os.environ.get("GOOGLE_APPLICATION_CREDENTIALS")):
            said = "This machine has none that can be read."
        elif os.path.isfile(path):
            said = f"GOOGLE_APPLICATION_CREDENTIALS names {path}, which is not a JSON credentials file in plain UTF-8."
        else:
            said = "GOOGLE_APPLICATION_CREDENTIALS must be a file's path, and there is no such file."
        raise DefaultCredentialsError(said) from None  # type: ignore[no-untyped-call]


def _send_only_to_google(request: Any, url: str, method: str = "GET", **options: Any) -> Any:
    """A workload identity file names the addresses to which its token is posted. Allow only Google's."""
    if method == "POST" and not (_GOOGLES_TOKEN_SERVICES.match(url) or url.startswith(urljoin(token_url(), "/"))):
        raise DefaultCredentialsError(
            f"Their file would send a token to {urlsplit(url).hostname}, which is not Google."
        )  # type: ignore[no-untyped-call]
    return request(url=url, method=method, **options)
