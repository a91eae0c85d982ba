"""Get a refresh token through Google's consent page."""

import base64
import errno
import re
import webbrowser
from collections.abc import Mapping
from contextlib import suppress
from importlib.util import find_spec
from typing import Any, NamedTuple
from urllib.parse import parse_qs, urlencode, urlsplit

import requests

from source_google_ads.common.host_process import temporary_variables
from source_google_ads.common.problems import ConfigError, missing_extra
from source_google_ads.common.redaction import keep_secret
from source_google_ads.config.sign_in import SCOPE, consent_url, token_url
from source_google_ads.google.api.errors import ApiError
from source_google_ads.google.api.transport import Transport, connection_error

_WAIT_SECONDS = 600
_LOOPBACK = re.compile(r"http://(?P<host>127\.0\.0\.1|localhost):(?P<port>[1-9][0-9]{3,4})(?P<slash>/?)")
_WEB_CLIENT = (
    "This OAuth client is of the type Web application, which cannot return to init (redirect_uri_mismatch). In the "
    "Cloud console, create a client of the type Desktop app, and give its file. Or add http://127.0.0.1:8080/ to this "
    "client's redirect URIs, and run init with --port 8080."
)


class OAuthClient(NamedTuple):
    """An OAuth client, and the address on this machine to which Google returns. Port 0 is any free one."""

    id: str
    secret: str
    # Whether its file shows that Google will accept that address. If not, the consent page is tried first.
    is_known_to_return: bool = False
    host: str = "127.0.0.1"
    port: int = 0
    has_trailing_slash: bool = True


def client_in(content: Mapping[str, Any], port: int) -> OAuthClient | None:
    """Read an OAuth client's file, or return None if it is another kind of file.

    Its Google URLs are ignored, so it cannot redirect the sign-in.
    """
    is_desktop = isinstance(content.get("installed"), dict)
    settings = content["installed"] if is_desktop else content.get("web")
    if not isinstance(settings, dict):
        return None
    if not settings.get("client_id") or not settings.get("client_secret"):
        raise ValueError("the OAuth client's file lacks its id or secret. Add a secret to it in the Cloud console.")
    client = OAuthClient(str(settings["client_id"]), str(settings["client_secret"]), is_known_to_return=is_desktop)
    if is_desktop:
        return client
    return _with_listed_address(client, settings.get("redirect_uris") or [], port)


def _with_listed_address(client: OAuthClient, redirect_uris: list[Any], port: int) -> OAuthClient:
    """Give a Web client a local address from its list, since Google returns only to those, to the letter."""
    for uri in redirect_uris:
        address = _LOOPBACK.fullmatch(str(uri))
        if address and port in (0, int(address["port"])):
            return client._replace(
                is_known_to_return=True,
                host=address["host"],
                port=int(address["port"]),
                has_trailing_slash=bool(address["slash"]),
            )
    if not port:
        raise ConfigError(_WEB_CLIENT)
    return client  # the user may have added this port since the file was downloaded


def ask_for_consent(client: OAuthClient, opens_browser: bool, port: int) -> dict[str, str]:
    """Have the user sign in with a browser, and return the config's `credentials`."""
    if not find_spec("google_auth_oauthlib"):
        raise missing_extra("Signing in with a browser", "sync")
    keep_secret(client.secret)
    port = port or client.port
    if not client.is_known_to_return:
        _try_consent_page(client, port)
    granted = _wait_for_grant(client, opens_browser, port)
    if not granted.refresh_token:
        raise ConfigError("Google gave no refresh token. Run init again, and open its link unchanged.")
    keep_secret(granted.refresh_token, granted.token)
    return {
        "auth_type": "refresh_token",
        "client_id": client.id,
        "client_secret": client.secret,
        "refresh_token": granted.refresh_token,
    }


def _wait_for_grant(client: OAuthClient, opens_browser: bool, port: int) -> Any:
    """Show the link, and wait on a local port for Google's answer. Return google-auth's credentials."""
    from google_auth_oauthlib.flow import InstalledAppFlow
    from oauthlib.oauth2 import OAuth2Error

    variables = {"OAUTHLIB_RELAX_TOKEN_SCOPE": "1"}  # Google may add scopes that the user granted before
    if token_url().startswith("http://"):  # only set by an environment variable, for the sandbox
        variables["OAUTHLIB_INSECURE_TRANSPORT"] = "1"
    settings = {
        "client_id": client.id,
        "client_secret": client.secret,
        "auth_uri": consent_url(),
        "token_uri": token_url(),
    }
    try:
        with temporary_variables(variables):
            return InstalledAppFlow.from_client_config({"installed": settings}, [SCOPE]).run_local_server(
                host=client.host,
                port=port,
                redirect_uri_trailing_slash=client.has_trailing_slash,
                open_browser=opens_browser,
                authorization_prompt_message="Sign in as a user of the Google Ads accounts, at:\n{url}",
                success_message="You can close this tab, and go back to the terminal.",
                timeout_seconds=_WAIT_SECONDS,
                prompt="consent",  # or Google gives no refresh token to a user who has consented before
            )
    except webbrowser.Error:
        raise ConfigError("No browser can be opened here. Add --no-browser, and open the link yourself.") from None
    except OAuth2Error as error:
        if error.error in ("invalid_client", "unauthorized_client"):
            fix = "Check the client's id and secret."
        else:
            fix = "Run init again, open its new link, and allow it."
        raise ConfigError(f"Google did not grant access ({error.error}). {fix}") from None
    except AttributeError:  # what the library raises when no answer came
        raise ConfigError(f"Nobody signed in within {_WAIT_SECONDS // 60} minutes. Run init again.") from None
    except OSError as error:
        if not isinstance(error, requests.RequestException) and error.errno in (errno.EADDRINUSE, errno.EACCES):
            raise ConfigError(
                f"Port {port} cannot be used: {error.strerror}. Free it, or give another --port."
            ) from None
        raise connection_error(error, urlsplit(token_url()).netloc) from None


def _try_consent_page(client: OAuthClient, port: int) -> None:
    """Fetch the consent page, and raise the error that it shows for a bad client.

    Google shows that only in the browser, so init would wait in vain.
    """
    parameters = {
        "client_id": client.id,
        "redirect_uri": f"http://{client.host}:{port or 49152}/",
        "response_type": "code",
        "scope": SCOPE,
    }
    url = f"{consent_url()}?{urlencode(parameters)}"
    try:
        page = Transport(connections=1, timeout_seconds=10).send("GET", url, {}, None)
    except ApiError:
        return  # the browser may have a way there that this process lacks
    error = page.data if page.status >= 400 else b""
    with suppress(KeyError, ValueError):  # Google redirects to its error page, with the error in the address
        redirect_parameters = parse_qs(urlsplit(page.headers["Location"]).query)
        error += base64.urlsafe_b64decode(redirect_parameters["authError"][0] + "==")
    if b"redirect_uri_mismatch" in error:
        raise ConfigError(_WEB_CLIENT)
    if b"invalid_client" in error or b"deleted_client" in error:
        raise ConfigError("Google knows no OAuth client with this id (invalid_client). Copy it from the Cloud console.")
