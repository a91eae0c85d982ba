"""A request as the sandbox logs it, and a reply as the server sends it."""

import gzip
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import cached_property
from typing import Literal

import msgspec

from dev.sandbox.errors import Refusal
from dev.sandbox.protos import Json


@dataclass(slots=True)
class Request:
    """One request, and how it was answered."""

    time: datetime
    kind: str  # token, consent, search, search_stream, fields, accessible_customers or unknown
    headers: dict[str, str] = field(repr=False)  # with lower-case names
    id: str = ""
    version: str = "v25"
    customer_id: int | None = None
    login_customer_id: int | None = None
    query: str = ""
    page_token: str = ""
    resource: str = ""
    date_range: tuple[date, date] | None = None
    # Known once it is answered.
    status: int = 0
    error: str = ""
    operation: bool = False
    injected: bool = False

    @property
    def days(self) -> int:
        """How many days the query covers; 0 if it has no range."""
        return (self.date_range[1] - self.date_range[0]).days + 1 if self.date_range else 0


@dataclass
class Reply:
    """A response, and how much of it is delivered."""

    body: bytes
    status: int = 200
    content_type: str = "application/json; charset=UTF-8"
    error: str = ""
    billed: bool = False
    delivery: Literal["whole", "half", "nothing"] = "whole"  # short of whole, the connection is then closed
    stall: float = 0  # seconds of silence before it is
    location: str = ""  # of a redirect

    @cached_property
    def gzipped(self) -> bytes:
        return gzip.compress(self.body, compresslevel=1, mtime=0)


def json_reply(body: Json, billed: bool = False) -> Reply:
    return Reply(msgspec.json.encode(body), billed=billed)


def refusal_reply(refusal: Refusal, request: Request, in_array: bool = False) -> Reply:
    body = refusal.body(request.version, request.id)
    data = msgspec.json.encode([body] if in_array or request.kind == "search_stream" else body)
    return Reply(data, refusal.status, error=refusal.code, billed=refusal.billed)


def html_reply(status: int, error: str = "") -> Reply:
    page = f"<!DOCTYPE html><html lang=en><title>Error {status}</title><p><b>{status}.</b> That is an error. {error}"
    return Reply(page.strip().encode(), status, "text/html; charset=UTF-8", error)
