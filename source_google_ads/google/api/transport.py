"""Send one HTTP request, and turn network failures into ApiErrors."""

import re
import ssl
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import urlsplit

import requests
import urllib3

from source_google_ads.google.api.errors import ApiError, own_error


class Response(NamedTuple):
    """A reply in the shape that google-auth reads."""

    status: int
    headers: Mapping[str, str]
    data: bytes


class Transport:
    """A pool of HTTP connections, which all threads share."""

    def __init__(self, connections: int, timeout_seconds: float) -> None:
        self._timeout = timeout_seconds
        self._session = requests.Session()
        # Google compresses only for agents that say gzip here too.
        self._session.headers["User-Agent"] = "source-google-ads (gzip)"
        self._session.headers["Accept-Encoding"] = "gzip"
        # Any auth at all keeps requests from replacing our header with a .netrc entry.
        self._session.auth = lambda request: request
        for scheme in ("https://", "http://"):
            self._session.mount(scheme, requests.adapters.HTTPAdapter(pool_maxsize=connections))

    def send(self, method: str, url: str, headers: Mapping[str, str], body: bytes | None) -> Response:
        """Send a request and read its whole reply, whatever its status. Raise only if no whole reply comes."""
        host = urlsplit(url).netloc
        try:
            with self._session.request(
                method, url, headers=headers, data=body, timeout=self._timeout, stream=True, allow_redirects=False
            ) as reply:
                return Response(reply.status_code, reply.headers, reply.raw.read(decode_content=True))
        except (requests.ReadTimeout, urllib3.exceptions.ReadTimeoutError):
            raise own_error("TIMED_OUT", f"{host} sent nothing for {self._timeout:g} s.") from None
        except (OSError, urllib3.exceptions.LocationParseError) as error:
            raise connection_error(error, host) from None
        except urllib3.exceptions.HTTPError:
            raise own_error("BROKEN_REPLY", f"The reply from {host} was cut short.") from None


def connection_error(error: Exception, host: str) -> ApiError:
    """Tell a fault in this machine's setup, which no retry can cure, from one of the network."""
    cause = _root_cause(error)
    if isinstance(cause, ssl.SSLCertVerificationError):
        return own_error("UNTRUSTED_CERTIFICATE", f"The certificate of {host} is not trusted: {cause.verify_message}.")
    if "CA certificate bundle" in str(cause) or getattr(cause, "library", None) in ("X509", "PEM"):
        message = "The file that REQUESTS_CA_BUNDLE (or CURL_CA_BUNDLE) names is missing, or is not in the PEM format."
        return own_error("UNTRUSTED_CERTIFICATE", message)
    if isinstance(error, ValueError):  # the library's message would quote the proxy's password
        message = f"The address of the proxy, or of {host}, is malformed or of a kind that is not supported."
        return own_error("PROXY_REFUSED", message)
    if not isinstance(error, requests.exceptions.ProxyError):
        return own_error("UNREACHABLE", f"Could not reach {host}: {cause}.")
    if status := re.search("Tunnel connection failed: (40[1357])", str(cause)):
        return own_error("PROXY_REFUSED", f"The proxy refused to connect to {host} (HTTP {status[1]}).")
    return own_error("UNREACHABLE", f"Could not reach {host} through the proxy that HTTPS_PROXY names: {cause}.")


def _root_cause(error: BaseException) -> BaseException:
    while inner := error.__cause__ or error.__context__:
        error = inner
    return error
