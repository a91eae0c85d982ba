"""Turn a snowflake:// URL into the connector's arguments."""

import base64
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization

from source_google_ads.common.problems import ConfigError, did_you_mean
from source_google_ads.warehouse.address import Address

HOW_TO_SIGN_IN = (
    "Snowflake takes no password from a service user. Use a key pair (?private_key_file=PATH, with "
    "&private_key_file_pwd=PASSPHRASE if the key is encrypted) or a programmatic access token (?token=TOKEN)."
)
_TEXT_OPTIONS = ("warehouse", "role", "host", "protocol", "authenticator", "token")
_NUMBER_OPTIONS = ("port", "login_timeout", "network_timeout")
_KEY_OPTIONS = ("private_key", "private_key_file", "private_key_file_pwd")
# Release 0.2.0 took these.
_FORMER_NAMES = {"private_key_path": "private_key_file", "private_key_passphrase": "private_key_file_pwd"}


def login_of(address: Address) -> dict[str, Any]:
    """Give the arguments that sign in: with a key pair if the URL has one, else with a token or a password."""
    url = urlsplit(address.location)
    options = {_FORMER_NAMES.get(name, name): value for name, value in parse_qsl(url.query)}
    database = unquote(url.path).strip("/")
    if not url.username or not database or "/" in database:
        raise ConfigError(
            "Snowflake's URL names a user and one database: snowflake://USER@ACCOUNT/DATABASE?warehouse=NAME&role=NAME."
            " The schema is given by --schema."
        )
    login: dict[str, Any] = {"account": url.hostname, "user": unquote(url.username), "database": database}
    login.update(_connection_options(options))
    if url.password:  # Snowflake takes an access token here too
        login["password"] = unquote(url.password)
    if "private_key" in options or "private_key_file" in options:
        return {"authenticator": "SNOWFLAKE_JWT", **login, "private_key": _private_key(options)}
    if "token" in login:
        return {"authenticator": "PROGRAMMATIC_ACCESS_TOKEN", **login}
    if "password" not in login and "authenticator" not in login:
        raise ConfigError(f"The URL of {address} has no credential. {HOW_TO_SIGN_IN}")
    return login


def _connection_options(options: dict[str, str]) -> dict[str, Any]:
    """Check the URL's options, and give those that the connector takes as they are."""
    arguments: dict[str, Any] = {}
    for name, value in options.items():
        if name in _TEXT_OPTIONS:
            arguments[name] = value
        elif name in _NUMBER_OPTIONS:
            if not value.isdecimal():
                raise ConfigError(f"In Snowflake's URL, {name} must be a whole number.")
            arguments[name] = int(value)
        elif name not in _KEY_OPTIONS:
            known = (*_TEXT_OPTIONS, *_NUMBER_OPTIONS, *_KEY_OPTIONS)
            advice = did_you_mean(name, known) or f" It takes {', '.join(known)}."
            raise ConfigError(f"Snowflake's URL has no option {name}.{advice}")
    return arguments


def _private_key(options: dict[str, str]) -> bytes:
    """Read a key from PEM or base64 DER, and give it as unencrypted DER."""
    passphrase = options.get("private_key_file_pwd", "").encode() or None
    try:
        path = options.get("private_key_file")
        text = Path(path).expanduser().read_bytes() if path else options["private_key"].encode()
        if b"-----BEGIN" in text:
            key = serialization.load_pem_private_key(text, passphrase)
        else:  # a URL's + is read as a space
            key = serialization.load_der_private_key(base64.b64decode(text.replace(b" ", b"+")), passphrase)
    except OSError as error:
        why = f"{error.strerror}."  # without the path, where the key itself may have been pasted
    except (ValueError, TypeError, RuntimeError, UnsupportedAlgorithm):
        why = "It is no private key in PEM form, or its passphrase is wrong, missing or not needed."
    else:
        return key.private_bytes(
            serialization.Encoding.DER, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
    raise ConfigError(f"The private key for Snowflake cannot be read. {why} {HOW_TO_SIGN_IN}")
