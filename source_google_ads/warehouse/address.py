"""Read `--to` and `--schema`."""

import re
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from source_google_ads.problems import ConfigError, quoted
from source_google_ads.redaction import known_secrets

_FORMS = (
    "Give a DuckDB file, postgresql://USER:PASSWORD@HOST:5432/DATABASE, bigquery://PROJECT or "
    "snowflake://USER:PASSWORD@ACCOUNT/DATABASE. In a password, write @ / ? # % as %40 %2F %3F %23 %25."
)
_SECRET_OPTION = re.compile("pass|token|private_key$")


class System(StrEnum):
    """A kind of warehouse."""

    DUCKDB = "duckdb"
    POSTGRESQL = "postgresql"
    BIGQUERY = "bigquery"
    SNOWFLAKE = "snowflake"


_BY_SCHEME = {
    "postgres": System.POSTGRESQL,
    **{system.value: system for system in System if system is not System.DUCKDB},
}


@dataclass(frozen=True)
class Address:
    """Where the tables are. It prints without its password."""

    system: System
    # A file's absolute path, or a URL.
    location: str = field(repr=False)
    shown: str
    schema: str

    def __str__(self) -> str:
        return self.shown


def read_address(text: str, schema: str) -> Address:
    """Read a file's name or a URL, and keep its secrets out of all messages.

    >>> str(read_address("postgres://ann:s3cret@db:5432/ads?sslmode=require", "google_ads"))
    'postgresql://db:5432/ads'
    """
    if not re.fullmatch("[A-Za-z][A-Za-z0-9_]{0,62}", schema):
        raise ConfigError(
            f"--schema: {quoted(schema)} is not a name. Use a letter, then up to 62 letters, digits or _."
        )
    # The text is never quoted back, since a mistyped URL still holds its password.
    unreadable = ConfigError(f"The warehouse's address cannot be read. {_FORMS}")
    if not (text := text.strip()):
        raise unreadable
    if not re.search(r"^[\w+.-]{2,}:|^:|://|:.*@|password *=", text):
        return Address(System.DUCKDB, str(Path(text).expanduser().absolute()), text, schema)
    try:
        url = urlsplit(text)
        port = f":{url.port}" if url.port else ""
    except ValueError:
        raise unreadable from None
    system = _BY_SCHEME.get(url.scheme)
    if not system or "://" not in text or url.fragment or "@" in url.path or url.netloc.count("@") > 1:
        raise unreadable
    if "@" in url.query.partition("=")[0] or not (url.hostname or system is System.POSTGRESQL):
        raise unreadable
    options = [value for name, value in parse_qsl(url.query) if _SECRET_OPTION.search(name)]
    known_secrets.update([url.password or "", unquote(url.password or ""), *options])
    location = f"{system}://{text.partition('://')[2]}"
    return Address(system, location, f"{system}://{url.hostname or ''}{port}{url.path}", schema)
