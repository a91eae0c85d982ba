"""Spare the tests work that changes no result. The benchmarks take none of these."""

import argparse
from contextlib import contextmanager, nullcontext
from functools import cache, lru_cache
from types import SimpleNamespace
from unittest import mock

import msgspec
import requests
import urllib3
from cryptography.hazmat.primitives import serialization

from source_google_ads.google.api import fields
from source_google_ads.readers import contract


def take_all():
    """Remember what pure functions gave, since thousands of commands run in one process."""
    fields.decode_fields = lru_cache(maxsize=64)(fields.decode_fields)
    contract.RecordLayout = _remembering(contract.RecordLayout)
    # Checking an RSA key takes longer than a small sync.
    serialization.load_pem_private_key = lru_cache(maxsize=8)(serialization.load_pem_private_key)
    # argparse looks on disk for a translation of each of its words.
    argparse._ = cache(argparse._)


def _remembering(function):
    """As `functools.cache`, for keyword arguments that are dicts and sets."""
    results = {}

    def remembered(*arguments, **options):
        key = (arguments, msgspec.json.encode(options))
        if key not in results:
            results[key] = function(*arguments, **options)
        return results[key]

    return remembered


@contextmanager
def without_sockets(google):
    """Hand the connector's requests straight to the sandbox. A stalled one times out at once."""
    over_a_socket = requests.Session.request

    def request(session, method, url, **options):
        is_the_connectors = options.get("stream") and url.startswith(f"{google.url}/")
        if not is_the_connectors:
            return over_a_socket(session, method, url, **options)
        headers = {name.lower(): value for name, value in (*session.headers.items(), *options["headers"].items())}
        reply, request_id, _ = google.handle(method, url.removeprefix(google.url), headers, options["data"] or b"")
        if reply.stall >= options["timeout"]:
            raise requests.ReadTimeout
        if reply.delivery == "nothing":
            raise requests.ConnectionError("Remote end closed connection without response")
        if reply.delivery == "half":
            raise urllib3.exceptions.ProtocolError
        reply_headers = {"content-type": reply.content_type, "request-id": request_id}
        body = SimpleNamespace(read=lambda decode_content: reply.body)
        return nullcontext(SimpleNamespace(status_code=reply.status, headers=reply_headers, raw=body))

    with mock.patch.object(requests.Session, "request", request):
        yield
