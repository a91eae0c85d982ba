"""The REST client: paging, retries and the counting of operations."""

import copy
import json
import logging
import os
import random
from collections.abc import Generator, Iterator, Mapping
from itertools import chain, count
from typing import Any, Self

import backoff
import msgspec

from source_google_ads.api.auth import Tokens
from source_google_ads.api.errors import Action, ApiError, own_error
from source_google_ads.api.quota import Quota
from source_google_ads.api.refusals import read_refusal
from source_google_ads.api.transport import Transport
from source_google_ads.config import Config
from source_google_ads.gaql.query import Query
from source_google_ads.records.rows import Row, RowDecoder

logger = logging.getLogger("airbyte")

LONGEST_WAIT_SECONDS = 60
# A page of 10,000 rows is parsed a slice at a time, which keeps it small and in the processor's cache.
_SLICE_ROWS = 500


class Reply(msgspec.Struct, rename="camel"):
    results: list[msgspec.Raw] = []
    next_page_token: str = ""
    total_results_count: str | int = 0
    resource_names: list[str] = []
    error: Any = None


_REPLY = msgspec.json.Decoder(Reply)
_PLAIN_ROWS: RowDecoder = msgspec.json.Decoder(list[dict[str, Any]])


class Client:
    def __init__(self, config: Config, quota: Quota) -> None:
        self.quota = quota
        self._stream: str | None = None
        self._max_retries = config.max_retries
        self._version = config.api_version
        self._first_backoff = config.retry_backoff_ms / 1000
        endpoint = os.environ.get("GOOGLE_ADS_ENDPOINT") or "https://googleads.googleapis.com"
        self._base = f"{endpoint.rstrip('/')}/{config.api_version}"
        self._transport = Transport(config.num_workers, config.request_timeout_ms / 1000)
        self._tokens = Tokens(config.credentials, self._transport)

    def under(self, quota: Quota, stream: str | None = None) -> Self:
        """Share this client's token and connections, under another quota or for one stream."""
        other = copy.copy(self)
        other.quota, other._stream = quota, stream
        return other

    def search(
        self, account: str, login: str | None, query: Query, decoder: RowDecoder, *, can_narrow: bool = False
    ) -> Iterator[list[Row]]:
        """Yield a query's rows in slices; with `can_narrow`, a time-out is raised instead of retried."""
        for rows in self._slices(
            f"customers/{account}/googleAds:search", {"query": str(query)}, account, login, can_narrow
        ):
            try:
                yield decoder.decode(rows)
            except msgspec.DecodeError as error:
                raise own_error(
                    "BROKEN_REPLY", f"Google sent an unreadable row for account {account}: {error}."
                ) from None

    def search_all(
        self,
        account: str,
        login: str | None,
        query: Query,
        decoder: RowDecoder = _PLAIN_ROWS,
        *,
        can_narrow: bool = False,
    ) -> list[Row]:
        """Read a small result whole, starting again if Google loses its place."""
        restarts = count()
        while True:
            try:
                return list(chain.from_iterable(self.search(account, login, query, decoder, can_narrow=can_narrow)))
            except ApiError as error:
                self.allow_restart(error, next(restarts))

    def allow_restart(self, error: ApiError, restarts: int) -> None:
        """Raise the error unless running the query once more may cure it."""
        if error.rule.action is not Action.RESTART or restarts >= max(self._max_retries, 1):
            raise error
        logger.info("%s Running the query again.", error)

    def count_rows(self, account: str, login: str | None, query: Query) -> int:
        """Run a query for its number of rows, without fetching them."""
        body = {"query": str(query), "searchSettings": {"omitResults": True, "returnTotalResultsCount": True}}
        reply = self._request(f"customers/{account}/googleAds:search", body, account, login)
        total = int(reply.total_results_count) or len(reply.results)
        return min(total, query.limit or total)

    def search_fields(self, query: str) -> Iterator[bytes]:
        """Yield field metadata as JSON lists."""
        return self._slices("googleAdsFields:search", {"query": query, "pageSize": 10_000}, None, None, False)

    def accessible_accounts(self) -> list[str]:
        reply = self._request("customers:listAccessibleCustomers", None, None, None)
        return [name.removeprefix("customers/") for name in reply.resource_names]

    def _slices(
        self, path: str, body: Mapping[str, Any], account: str | None, login: str | None, can_narrow: bool
    ) -> Iterator[bytes]:
        used_tokens: set[str] = set()
        while True:
            reply = self._request(path, body, account, login, can_narrow and not used_tokens)
            token = reply.next_page_token
            if token in used_tokens:
                raise own_error("REPEATED_PAGE_TOKEN", f"Google repeated a page token for account {account}.")
            for start in range(0, len(reply.results), _SLICE_ROWS):
                yield b"[%b]" % b",".join(reply.results[start : start + _SLICE_ROWS])
            if not token:
                return
            used_tokens.add(token)
            body = {**body, "pageToken": token}
            del reply  # or two pages are held while the next one loads

    def _request(
        self,
        path: str,
        body: Mapping[str, Any] | None,
        account: str | None,
        login: str | None,
        can_narrow: bool = False,
    ) -> Reply:
        def is_final(error: Any) -> bool:
            if error.rule.action is Action.WAIT:
                return bool(error.delay > LONGEST_WAIT_SECONDS)
            return not (error.rule.action is Action.RETRY or (error.rule.action is Action.NARROW and not can_narrow))

        @backoff.on_exception(
            self._waits, ApiError, max_tries=self._max_retries + 1, giveup=is_final, jitter=None, logger=None
        )
        def attempt() -> Reply:
            if pause := self.quota.pause_on(account, self._stream):
                raise pause
            token = self._tokens.get()
            try:
                return self._send(path, body, account, login, token)
            except ApiError as error:
                if error.rule.action is not Action.RENEW or not self._tokens.renewable:
                    raise
            return self._send(path, body, account, login, self._tokens.get(refused=token))

        try:
            return attempt()
        except ApiError as error:
            if error.rule.action is Action.WAIT:
                raise self.quota.pause(error, account, self._stream) from None
            raise

    def _waits(self) -> Generator[float, Any, None]:
        error = yield 0  # backoff primes the generator, then sends each error
        for doublings in count():
            backed_off = min(self._first_backoff * 2**doublings * random.uniform(1, 1.25), LONGEST_WAIT_SECONDS)
            seconds = error.delay or backed_off
            logger.info("Trying again in %.1f s. %s", seconds, error)
            error = yield seconds

    def _send(
        self, path: str, body: Mapping[str, Any] | None, account: str | None, login: str | None, token: str
    ) -> Reply:
        is_free = body is not None and "pageToken" in body
        if not is_free:
            self.quota.admit()
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        if login:
            headers["login-customer-id"] = login
        payload = None if body is None else json.dumps(body).encode()
        response = self._transport.send("POST" if body else "GET", f"{self._base}/{path}", headers, payload)
        if response.status == 200:
            try:
                reply = _REPLY.decode(response.data)
            except msgspec.DecodeError:
                raise own_error("BROKEN_REPLY", "Google's reply was truncated or was not JSON.") from None
            if reply.error is None:
                return reply
        if is_free:
            self.quota.count()  # a refused page costs an operation
        raise read_refusal(response.status, response.data, account, user=self._tokens.user, version=self._version)
