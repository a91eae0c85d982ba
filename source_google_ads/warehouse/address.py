"""Parse `--to` and `--schema`. Errors never quote the address, since it may contain a password."""

import re
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from source_google_ads.common.problems import ConfigError, quoted
from source_google_ads.common.redaction import known_secrets

_FORMS = (
    "Give a DuckDB file whose name ends in .duckdb, postgresql://USER:PASSWORD@HOST:5432/DATABASE, bigquery://PROJECT "
    "or snowflake://USER@ACCOUNT/DATABASE?private_key_file=PATH. In a password, write @ / ? # % & as %40 %2F %3F %23 "
    "%25 %26."
)
_NEW_FILE = re.compile(r"[^=;:@&?]+\.(duckdb|ddb|db)", re.IGNORECASE)
# Neon's console shows `psql 'URL'`, and Docker's --env-file leaves a value's quotes on.
_IN_QUOTES = re.compile(r"""(psql\s+)?(?P<quote>['"])(?P<url>[\w+]+://.*)(?P=quote)""")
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
    "postgresql": System.POSTGRESQL,
    "bigquery": System.BIGQUERY,
    "snowflake": System.SNOWFLAKE,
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
    if pasted := _IN_QUOTES.fullmatch(text):
        text = pasted["url"]
    # As in SQLAlchemy, a scheme may name a driver after a plus.
    if url := re.fullmatch(r"([A-Za-z][A-Za-z0-9]*)(?:\+\w+)?://(.*)", text):
        return _url(url[1].lower(), url[2], schema)
    return _file(text, schema)


def _file(text: str, schema: str) -> Address:
    """Accept an existing file if DuckDB made it, and a new one only if its name has a DuckDB extension."""
    try:
        path = Path(text).expanduser().absolute()
        header = _first_bytes(path) if path.is_file() else b""
        has_folder = path.parent.is_dir()
        is_folder = path.is_dir()
    except PermissionError:
        raise ConfigError("The warehouse's file cannot be opened, since this user may not read it.") from None
    except (OSError, RuntimeError, ValueError):
        raise unreadable() from None
    is_duckdb_file = header[8:] == b"DUCK"
    if not is_duckdb_file:
        if header or is_folder or not _NEW_FILE.fullmatch(path.name):
            raise ConfigError(f"--to is neither a DuckDB file nor the URL of a warehouse that is supported. {_FORMS}")
        if not has_folder:
            raise ConfigError(f"The warehouse cannot be opened, since the folder of that file does not exist. {_FORMS}")
    return Address(System.DUCKDB, location=str(path), shown=text, schema=schema)


def _first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(12)


def _url(scheme: str, rest: str, schema: str) -> Address:
    """Read the address `scheme://rest`, and hide its secrets from every message."""
    system = _BY_SCHEME.get(scheme)
    if not system:
        raise ConfigError(f"{scheme}:// is not supported. {_FORMS}")
    location = f"{system}://{rest}"
    try:
        url = urlsplit(location)
        host, port = _host_and_port(system, url)
        options = parse_qsl(url.query, keep_blank_values=True, strict_parsing=bool(url.query))
    except ValueError:
        raise unreadable() from None
    if not host and system is not System.POSTGRESQL:  # libpq has a default host
        raise unreadable()
    secrets = [value for name, value in options if _SECRET_OPTION.search(name)]
    if "#" in rest or _has_stray_separator(system, url, host) or _has_garbled_option(options, secrets):
        raise unreadable()
    password = url.password or ""
    known_secrets.update([password, unquote(password), *secrets])
    shown = f"{system}://{host}:{port}{url.path}" if port else f"{system}://{host}{url.path}"
    return Address(system, location=location, shown=shown, schema=schema)


def _host_and_port(system: System, url: SplitResult) -> tuple[str, int | None]:
    if system is System.BIGQUERY:
        return url.netloc, None  # a project of a domain is named `example.com:project`
    return url.hostname or "", url.port


def _has_stray_separator(system: System, url: SplitResult, host: str) -> bool:
    """Tell whether a URL was split in the wrong place, so that a part which messages show may hold its password."""
    most_at_signs = 0 if system is System.BIGQUERY else 1
    if url.netloc.count("@") > most_at_signs or re.search("[@:]", url.path):
        return True
    if "@" in url.query and ":" in url.netloc and not url.username and not url.path:  # USER:123?abc=d@HOST
        return True
    return any(_OPTION_SEPARATOR.search(unquote(part)) for part in (url.username or "", host, url.path))


def _has_garbled_option(options: list[tuple[str, str]], secrets: list[str]) -> bool:
    """Tell whether an option's name is not a word, or its value has swallowed a secret option that follows it."""
    for name, value in options:
        if not re.fullmatch(r"\w+", name):
            return True
        if value not in secrets and _SETS_A_SECRET.search(value):
            return True
    return False
