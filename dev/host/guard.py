"""Keep a process on loopback. Sockets that C libraries open (libpq, DuckDB) raise no audit event."""

import ipaddress
import os
import sys
from typing import Any

STRAYS_FILE = "HOST_STRAYS_FILE"


def stay_on_loopback() -> None:
    sys.addaudithook(_refuse_other_hosts)


def _refuse_other_hosts(event: str, arguments: tuple[Any, ...]) -> None:
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if not _is_loopback(host):
        # Telemetry swallows its errors, so the attempt is written down as well.
        with open(os.environ[STRAYS_FILE], "a") as strays:
            print(host, file=strays)
        raise RuntimeError(f"Refused to reach {host}.")


def _is_loopback(host: str | None) -> bool:
    try:
        return host in (None, "localhost") or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
