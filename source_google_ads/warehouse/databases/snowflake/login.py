"""Turn a snowflake:// URL into the connector's arguments."""

import base64
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization

from source_google_ads.common.problems import ConfigError, did_you_mean
from source_google_ads.warehouse.address import Address

_HOW_TO_SIGN_IN = (
    "Snowflake takes no password from a service user. Use a key pair (?private_key_file=PATH, with "
    "&private_key_file_pwd=PASSPHRASE if the key is encrypted) or a programmatic access token (?token=TOKEN)."
)
_TEXT_OPTIONS = ("warehouse", "role", "host", "protocol", "authenticator", "token")
_NUMBER_OPTIONS = ("port", "login_timeout", "network_timeout")
_KEY_OPTIONS = ("private_key", "private_key_file", "private_key_file_pwd")
# Release 0.2.0 took these.
_FORMER_NAMES = {"private_key_path": "private_key_file", "private_key_passphrase": "private_key_file_pwd"}
_WHOLE_HOST = re.compile(r"(.+)\.snowflakecomputing\.(com|cn)")
# ORG.ACCOUNT, as SQL writes it. What follows the dot of an account locator is a region, which has a hyphen.
_DOTTED_ACCOUNT = re.compile(r"(\w+)\.(?!privatelink$|global$)(\w+)")


def login_of(address: Address) -> dict[str, Any]:
    """Give the arguments that sign in: with a key pair if the URL has one, else with a token or a password."""
    url = urlsplit(address.location)
    options = {_FORMER_NAMES.get(name, name): value for name, value in parse_qsl(url.query)}
    database, _, schema = unquote(url.path).strip("/").partition("/")
    if url.hostname in ("app.snowflake.com", "http", "https"):
        raise ConfigError(
            "Snowflake's URL takes the account identifier, not a website. For https://app.snowflake.com/ORG/ACCOUNT "
            "or https://ORG-ACCOUNT.snowflakecomputing.com, write snowflake://USER@ORG-ACCOUNT/DATABASE."
        )
    # SQLAlchemy's URLs end in the schema.
    if not url.username or not database or schema.lower() not in ("", address.schema.lower()):
        raise ConfigError(
            "Snowflake's URL names a user and one database: snowflake://USER@ACCOUNT/DATABASE?warehouse=NAME&role=NAME."
            " The schema is given by --schema."
        )
    login: dict[str, Any] = {**_account_of(url.hostname or ""), "user": unquote(url.username), "database": database}
    if url.port:
        login["port"] = url.port
    login.update(_connection_options(options))
    if url.password:  # Snowflake takes an access token here too
        login["password"] = unquote(url.password)
    if "private_key" in options or "private_key_file" in options:
        return {"authenticator": "SNOWFLAKE_JWT", **login, "private_key": _private_key(options)}
    if "token" in login:
        return {"authenticator": "PROGRAMMATIC_ACCESS_TOKEN", **login}
    if "password" not in login and "authenticator" not in login:
        raise ConfigError(f"The URL of {address} has no credential. {_HOW_TO_SIGN_IN}")
    return login


def advice_on_credential(login: Mapping[str, Any]) -> str:
    """Say what to check when Snowflake refuses the credential that this login has."""
    if "private_key" in login:
        return (
            "Check the user's name, the account identifier and this machine's clock, and that DESCRIBE USER shows this "
            "key's public half as RSA_PUBLIC_KEY."
        )
    if "token" in login:
        return (
            "An access token expires, by default after 15 days, and its user needs a network policy that allows this "
            "machine. Make a new token, or use a key pair (?private_key_file=PATH), which does not expire."
        )
    return f"{_HOW_TO_SIGN_IN} A token expires, by default after 15 days."


def _account_of(host: str) -> dict[str, str]:
    """Read an account in any form that Snowflake shows it. The connector would add its domain to a whole host too.

    >>> _account_of("org.acct"), _account_of("xy12345.us-east-1")
    ({'account': 'org-acct'}, {'account': 'xy12345.us-east-1'})
    >>> _account_of("org-acct.privatelink.snowflakecomputing.com")
    {'account': 'org-acct.privatelink', 'host': 'org-acct.privatelink.snowflakecomputing.com'}
    """
    if whole := _WHOLE_HOST.fullmatch(host):
        return {"account": whole[1], "host": host}
    if dotted := _DOTTED_ACCOUNT.fullmatch(host):
        return {"account": f"{dotted[1]}-{dotted[2]}"}
    return {"account": host}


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
    raise ConfigError(f"The private key for Snowflake cannot be read. {why} {_HOW_TO_SIGN_IN}")
