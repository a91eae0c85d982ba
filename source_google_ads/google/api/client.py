"""The REST client: paging, retries, and falling back on other managers to reach an account."""

import random
import time
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import Any, NamedTuple, Protocol, TypeVar

import backoff
import msgspec

from source_google_ads.catalog.gaql.query import DATE, Condition, Query, is_metric
from source_google_ads.catalog.records.rows import Row, RowDecoder
from source_google_ads.google.api.endpoint import Endpoint, Reply
from source_google_ads.google.api.errors import LONGEST_WAIT_SECONDS, Action, ApiError, as_api_error, own_error
from source_google_ads.google.api.field_selection import FieldSelection
from source_google_ads.google.api.malformed import flaw_in

T = TypeVar("T")

# A page of 10,000 rows is parsed a slice at a time, which keeps it small and in the processor's cache.
_SLICE_ROWS = 500
_PLAIN_ROWS: RowDecoder = msgspec.json.Decoder(list[dict[str, Any]])
_PROBED = ("customer", "campaign", "ad_group")
_YESTERDAY = Condition(DATE, "DURING", ("YESTERDAY",))


class RequestPolicy(Protocol):
    """The policy that decides whether a client may spend an operation or retry."""

    def spend(self, is_done: bool = False) -> None:
        """Count an operation, and raise if it is not allowed. With `is_done` it has been sent, so only count it."""

    def allows_retry(self, client: "Client", error: ApiError) -> bool: ...

    def call_helpers(self, wanted: int, parts: Callable[[int], Sequence[Callable[["Client"], Any]]]) -> int:
        """Run each of `parts(count)` on another worker, with `count` at most `wanted`, and give `count`."""


class PageStats(NamedTuple):
    """The size and duration of the last page, and whether another follows."""

    rows: int = 0
    seconds: float = 0
    is_followed: bool = False


class Client:
    """One thread's requests for one account, or for none.

    `logins` are the values to try for the login-customer-id header, best first.
    """

    def __init__(
        self, endpoint: Endpoint, policy: RequestPolicy, account_id: str = "", logins: Sequence[str | None] = (None,)
    ) -> None:
        self.account_id = account_id
        self.logins = list(logins)
        self.replies, self.page = 0, PageStats()
        self.field_selection = FieldSelection()
        # Set by the permit when one more time-out would end the read.
        self.is_on_last_try = False
        self.call_helpers = policy.call_helpers
        self.last_query = Query((), "")
        self.log = endpoint.log
        self._endpoint = endpoint
        self._policy = policy
        self._search_path = f"customers/{account_id}/googleAds:search"
        # By the fields selected: the last query, and the slices of its rows that a reader may still be working on.
        self._in_use: dict[tuple[str, ...], tuple[Query, list[bytes]]] = {}

    def search(self, query: Query, decoder: RowDecoder, *, can_narrow: bool = False) -> Iterator[list[Row]]:
        """Yield a query's rows in slices; with `can_narrow`, a time-out is raised instead of retried."""
        self.last_query = query
        for rows in self._slices(self._search_path, *self._first_page(query, {}, can_narrow)):
            self._in_use[query.fields] = query, [rows]
            # The change feed's rows are used by other reads, which could not tell that they were at fault.
            if query.resource == "change_status" and (flaw := flaw_in(query, rows)):
                raise self._unreadable_row(flaw)
            try:
                yield decoder.decode(rows)
            except msgspec.DecodeError as error:
                raise self._unreadable_row(str(error)) from None

    def search_all(self, query: Query, decoder: RowDecoder = _PLAIN_ROWS, *, can_narrow: bool = False) -> list[Row]:
        def read() -> list[Row]:
            rows: list[Row] = []
            slices: list[bytes] = []
            for some in self.search(query, decoder, can_narrow=can_narrow):
                rows += some
                slices += self._in_use[query.fields][1]
            self._in_use[query.fields] = query, slices
            return rows

        return self.restarting(read)

    def fault_behind(self, error: Exception) -> ApiError:
        """Say whose fault ended a read. An unexpected exception is our bug, unless the rows in use are malformed."""
        fault = as_api_error(error)
        if fault.code == "BUG":
            for query, slices in self._in_use.values():
                for rows in slices:
                    if flaw := flaw_in(self.field_selection.applied(query), rows):
                        return self._unreadable_row(flaw)
        return fault

    def restarting(self, read: Callable[[], T]) -> T:
        """Run a whole read, and restart it if a page token expires or is invalid."""
        restarts = count()
        while True:
            try:
                return read()
            except ApiError as error:
                self.allow_restart(error, next(restarts))

    def allow_restart(self, error: ApiError, restarts: int) -> None:
        """Raise the error unless running the query once more may cure it."""
        if error.rule.action is not Action.RESTART or restarts >= max(self._endpoint.max_retries, 1):
            raise error
        self.allow_retry(error)
        self.log.info(f"{error} Running the query again.")

    def allow_retry(self, error: ApiError) -> None:
        if not self._policy.allows_retry(self, error):
            raise error

    def probe_choices(self, tests_speed: bool) -> list[str]:
        """List the resources that would make a probe after the last query, best first."""
        # Any user can read `customer`, but it is a poor test of how fast entity queries are.
        choices = _PROBED[1:] if tests_speed and not self._last_had_metrics else _PROBED
        return [each for each in choices if each != self.last_query.resource]

    def probe(self, resource: str, tests_speed: bool) -> ApiError | None:
        """Send one small query on another resource, to tell a failing account from a failing query."""
        query = Query((f"{resource}.id",), resource, limit=1)
        # Attribute queries can be fast while every report is slow, so probe a slow report with a minimal report.
        if tests_speed and self._last_had_metrics:
            query = replace(query, fields=(*query.fields, "metrics.impressions"), conditions=(_YESTERDAY,))
        try:
            self._send_trying_logins(self._search_path, {"query": str(query)})
        except ApiError as error:
            # When only speed is tested, a refusal counts as success, since the account answered.
            return error if not tests_speed or error.is_time_out or error.postpones else None
        return None

    def count_rows(self, query: Query) -> int:
        """Run a query for its number of rows, without fetching them."""
        _, (reply,) = self._first_page(
            query, {"searchSettings": {"omitResults": True, "returnTotalResultsCount": True}}
        )
        total = int(reply.total_results_count) or len(reply.results)
        return min(total, query.limit or total)

    def search_fields(self, query: str) -> Iterator[bytes]:
        """Yield field metadata as JSON lists."""
        path, body = "googleAdsFields:search", {"query": query, "pageSize": 10_000}
        return self._slices(path, body, [self._request(path, body)])

    def accessible_accounts(self) -> list[str]:
        reply = self._request("customers:listAccessibleCustomers", None)
        return [name.removeprefix("customers/") for name in reply.resource_names]

    def _unreadable_row(self, flaw: str) -> ApiError:
        return own_error("BROKEN_REPLY", f"Google sent an unreadable row for account {self.account_id}: {flaw}.")

    @property
    def _last_had_metrics(self) -> bool:
        return any(map(is_metric, self.last_query.fields))

    def _first_page(
        self, query: Query, options: Mapping[str, Any], can_narrow: bool = False
    ) -> tuple[dict[str, Any], list[Reply]]:
        """Send a query without the fields that Google refuses. Give the accepted request body and the first page."""
        while True:
            sent = self.field_selection.applied(query)
            body = {"query": str(sent), **options}
            try:
                reply = self._request(self._search_path, body, can_narrow)
            except ApiError as error:
                self.field_selection.learn(sent, error)
            else:
                self.field_selection.served.update(sent.fields)
                return body, [reply]

    def _slices(self, path: str, body: Mapping[str, Any], first: list[Reply]) -> Iterator[bytes]:
        """Yield the rows of every page in slices. The first page is passed in a list so that it can be freed."""
        used_tokens: set[str] = set()
        while True:
            reply = first.pop() if first else self._request(path, body)
            token = reply.next_page_token
            if token in used_tokens:
                raise own_error("REPEATED_PAGE_TOKEN", f"Google repeated a page token for account {self.account_id}.")
            for start in range(0, len(reply.results), _SLICE_ROWS):
                yield b"[%b]" % b",".join(reply.results[start : start + _SLICE_ROWS])
            if not token:
                return
            used_tokens.add(token)
            body = {**body, "pageToken": token}
            del reply  # or two pages are held while the next one loads

    def _request(self, path: str, body: Mapping[str, Any] | None, can_narrow: bool = False) -> Reply:
        retries = count(1)

        def is_final(error: Any) -> bool:
            is_short_wait = error.rule.action is Action.WAIT and error.delay <= LONGEST_WAIT_SECONDS
            is_retryable = is_short_wait or error.rule.action is Action.RETRY or (error.is_time_out and not can_narrow)
            is_allowed = is_retryable and next(retries) <= self._endpoint.max_retries
            return not (is_allowed and self._policy.allows_retry(self, error))

        retrying = backoff.on_exception(self._waits, ApiError, giveup=is_final, jitter=None, logger=None)
        started = time.monotonic()
        reply = retrying(self._send_trying_logins)(path, body)
        self.replies += 1
        self.page = PageStats(len(reply.results), time.monotonic() - started, bool(reply.next_page_token))
        return reply

    def _waits(self) -> Generator[float, Any, None]:
        error = yield 0  # backoff primes the generator, then sends each error
        for doublings in count():
            backed_off = self._endpoint.first_backoff * 2**doublings * random.uniform(1, 1.25)
            seconds = error.delay or min(backed_off, LONGEST_WAIT_SECONDS)
            self.log.info(f"Trying again in {seconds:.1f} s. {error}")
            error = yield seconds

    def _send_trying_logins(self, path: str, body: Mapping[str, Any] | None) -> Reply:
        refusals = []
        for login in self.logins:
            try:
                reply = self._endpoint.send(path, body, self.account_id, login, self._policy.spend)
            except ApiError as error:
                if not error.refuses_account:
                    raise
                refusals.append(error)
            else:
                self.logins.sort(key=lambda each: each != login)
                return reply
        raise refusals[0]
