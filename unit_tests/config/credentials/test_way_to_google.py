"""A fault that only the user can cure is named with its fix, and is not retried."""

import ipaddress
import ssl
from datetime import UTC, datetime
from pathlib import Path

import pytest
import requests
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from source_google_ads.warehouse.databases.bigquery.errors import Failure


@pytest.fixture
def company_tls():
    """A server's side of TLS, with a certificate that only company.pem vouches for."""
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=Company")
    days = (datetime(2020, 1, 1, tzinfo=UTC), datetime(2100, 1, 1, tzinfo=UTC))
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, *days).add_extension(address, False)
    pem = serialization.Encoding.PEM
    Path("company.pem").write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem))
    Path("server.key").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("company.pem", "server.key")
    return context


@pytest.mark.parametrize("setting", ["GOOGLE_OAUTH_TOKEN_URL", "GOOGLE_ADS_ENDPOINT"])
def test_a_companys_authority_is_named_and_the_advice_works(google, sign_in, serve, company_tls, monkeypatch, setting):
    reply = google.credentials("access_token") | {"resourceNames": ["customers/1112223333"]}
    server = serve(lambda _: (200, reply), company_tls)
    monkeypatch.setenv(setting, f"https://{server.host}")

    message = sign_in(**google.credentials())
    assert "not trusted" in message and "REQUESTS_CA_BUNDLE" in message and "catches up" not in message
    assert server.connections == 1
    for wrong in ("absent.pem", "server.key"):
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", wrong)
        assert "is missing, or is not in the PEM format" in sign_in(**google.credentials())
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", "company.pem")
    assert sign_in(**google.credentials()) == ["1112223333"]


def test_bigquery_names_the_authority_too(serve, company_tls):
    with pytest.raises(requests.RequestException) as raised:
        requests.get(f"https://{serve(lambda _: (200, {}), company_tls).host}", timeout=5)
    error = Failure.of(raised.value).as_error("bigquery://ads")
    assert "REQUESTS_CA_BUNDLE" in str(error) and not error.is_transient


@pytest.mark.parametrize(
    ("address", "status", "said", "tries"),
    [
        ("http://me:hush-hush@{}", 407, "HTTP 407", 1),
        ("http://{}", 403, "allow googleads.googleapis.com", 1),
        ("http://me:hush-hush@{}", 502, "through the proxy", 4),
        ("http://me:hush/hush@{}", 407, "malformed", 0),
        ("gopher://me:hush-hush@{}", 407, "not supported", 0),
    ],
)
def test_a_proxys_fault_names_the_proxy_but_not_its_password(
    google, sign_in, serve, monkeypatch, address, status, said, tries
):
    proxy = serve(lambda _: (status, {}))
    monkeypatch.setenv("GOOGLE_OAUTH_TOKEN_URL", "https://127.0.0.1:9/token")
    monkeypatch.setenv("HTTPS_PROXY", address.format(proxy.host))
    message = sign_in(**google.credentials())
    assert said in message and "HTTPS_PROXY" in message and "hush" not in message
    assert proxy.connections == tries


def test_an_ended_session_says_to_sign_in_again(google, sign_in):
    google.oauth.needs_sign_in = True
    message = sign_in(**google.credentials())
    assert "invalid_rapt" in message and "Sign in again" in message and len(google.requests) == 1
