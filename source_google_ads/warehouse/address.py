"""Parse `--to` and `--schema`. Errors never quote the address, since it may contain a password."""

import re
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from source_google_ads.common.problems import ConfigError, quoted
from source_google_ads.common.redaction import known_secrets

_FORMS = (
    "Give a DuckDB file whose name ends in .duckdb, postgresql://USER:PASSWORD@HOST:5432/DATABASE, bigquery://PROJECT "
    "or snowflake://USER@ACCOUNT/DATABASE?private_key_file=PATH. In a password, write @ / ? # % & as %40 %2F %3F %23 "
    "%25 %26."
)
_NEW_FILE = re.compile(r"[^=;:@&?]+\.(duckdb|ddb|db)", re.IGNORECASE)
_SECRET_OPTION = re.compile("pass|pwd|token|secret|private_key$", re.IGNORECASE)
# A user, host or path with one of these probably includes the options after it, and so perhaps a password.
_OPTION_SEPARATOR = re.compile(r"[=;&]")
_SETS_A_SECRET = re.compile(rf"({_SECRET_OPTION.pattern})\w*\s*=", re.IGNORECASE)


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
    is_read_only: bool = False

    def __str__(self) -> str:
        return self.shown


def unreadable() -> ConfigError:
    return ConfigError(f"The warehouse's address cannot be read. {_FORMS}")


def read_address(text: str, schema: str) -> Address:
    """Read a file's name or a URL, and keep its secrets out of all messages.

    >>> str(read_address("postgres+psycopg2://ann:s3cret@db:5432/ads?sslmode=require", "google_ads"))
    'postgresql://db:5432/ads'
    """
    if not re.fullmatch("[A-Za-z][A-Za-z0-9_]{0,62}", schema):
        shown = quoted(schema) if re.fullmatch(r"[\w .-]*", schema) else "that"
        raise ConfigError(f"--schema: {shown} is not a name. Use a letter, then up to 62 letters, digits or _.")
    text = text.strip()
    # As in SQLAlchemy, a scheme may name a driver after a plus.
    if url := re.fullmatch(r"([A-Za-z][A-Za-z0-9]*)(?:\+\w+)?://(.*)", text):
        return _url(url[1].lower(), url[2], schema)
    return _file(text, schema)


def _file(text: str, schema: str) -> Address:
    """Accept an existing file if DuckDB made it, and a new one only if its name has a DuckDB extension."""
    try:
        path = Path(text).expanduser().absolute()
        start = _first_bytes(path) if path.is_file() else b""
        has_folder, is_folder = path.parent.is_dir(), path.is_dir()
    except PermissionError:
        raise ConfigError("The warehouse's file cannot be opened, since this user may not read it.") from None
    except (OSError, RuntimeError, ValueError):
        raise unreadable() from None
    if start[8:] != b"DUCK":
        if start or is_folder or not _NEW_FILE.fullmatch(path.name):
            raise ConfigError(f"--to is neither a DuckDB file nor the URL of a warehouse that is supported. {_FORMS}")
        if not has_folder:
            raise ConfigError(f"The warehouse cannot be opened, since the folder of that file does not exist. {_FORMS}")
    return Address(System.DUCKDB, str(path), text, schema)


def _first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(12)


def _url(scheme: str, rest: str, schema: str) -> Address:
    if not (system := _BY_SCHEME.get(scheme)):
        raise ConfigError(f"{scheme}:// is not supported. {_FORMS}")
    location = f"{system}://{rest}"
    try:
        url = urlsplit(location)
        # A BigQuery project of a domain is named `example.com:project`.
        port = f":{url.port}" if system is not System.BIGQUERY and url.port else ""
        options = parse_qsl(url.query, keep_blank_values=True, strict_parsing=bool(url.query))
    except ValueError:
        raise unreadable() from None
    host = url.netloc if system is System.BIGQUERY else url.hostname or ""
    secrets = [value for name, value in options if _SECRET_OPTION.search(name)]
    if (
        "#" in rest
        or url.netloc.count("@") > (system is not System.BIGQUERY)
        or not (host or system is System.POSTGRESQL)
        or any(_OPTION_SEPARATOR.search(unquote(part)) for part in (url.username or "", host, url.path))
        or re.search("[@:]", url.path)
        or not all(re.fullmatch(r"\w+", name) for name, _ in options)
        or any(_SETS_A_SECRET.search(value) for _, value in options if value not in secrets)
    ):
        raise unreadable()
    known_secrets.update([url.password or "", unquote(url.password or ""), *secrets])
    return Address(system, location, f"{system}://{host}{port}{url.path}", schema)
