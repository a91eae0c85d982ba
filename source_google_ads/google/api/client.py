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
from source_google_ads.google.api.endpoint import LIST_ACCESSIBLE, ApiRequest, Endpoint, Reply
from source_google_ads.google.api.errors import LONGEST_WAIT_SECONDS, Action, ApiError, as_api_error, own_error
from source_google_ads.google.api.field_selection import FieldSelection
from source_google_ads.google.api.malformed import flaw_in

T = TypeVar("T")

# A page of 10,000 rows is parsed a slice at a time, which keeps it small and in the processor's cache.
_SLICE_ROWS = 500
_PLAIN_ROWS: RowDecoder = msgspec.json.Decoder(list[dict[str, Any]])
_PROBE_RESOURCES = ("customer", "campaign", "ad_group")
_YESTERDAY = Condition(DATE, "DURING", ("YESTERDAY",))


class RequestPolicy(Protocol):
    """The policy that decides whether a client may spend an operation or retry."""

    def spend(self, is_done: bool = False) -> None:
        """Count an operation, and raise if it is not allowed. With `is_done` it has been sent, so only count it."""

    def allows_retry(self, client: "Client", error: ApiError) -> bool:
        """Take note of a failed request, and tell whether it may be sent again."""

    def call_helpers(self, wanted: int, split: Callable[[int], Sequence[Callable[["Client"], Any]]]) -> int:
        """Run each of `split(count)` on another worker, with `count` at most `wanted`, and give `count`."""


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
        self.field_selection = FieldSelection()
        self.call_helpers = policy.call_helpers
        self.log = endpoint.log
        # The number of requests that Google has answered, and the last page and query.
        self.replies = 0
        self.page = PageStats()
        self.last_query = Query((), "")
        # Set by the policy when one more time-out would end the read.
        self.is_on_last_try = False
        self._endpoint = endpoint
        self._policy = policy
        self._search_path = f"customers/{account_id}/googleAds:search"
        # By the fields selected: the last query, and the slices of its rows that a reader may still be working on.
        # `fault_behind` looks through them.
        self._in_use: dict[tuple[str, ...], tuple[Query, list[bytes]]] = {}

    # Queries.

    def search(self, query: Query, decoder: RowDecoder, *, can_narrow: bool = False) -> Iterator[list[Row]]:
        """Yield a query's rows in slices; with `can_narrow`, a time-out is raised instead of retried."""
        self.last_query = query
        body, first_page = self._first_page(query, options={}, can_narrow=can_narrow)
        for rows in self._slices(self._search_path, body, first_page):
            self._in_use[query.fields] = (query, [rows])
            if query.resource == "change_status":
                # The change feed's rows are used by other reads, which could not tell that they were at fault.
                flaw = flaw_in(query, rows)
                if flaw:
                    raise self._unreadable_row(flaw)
            try:
                yield decoder.decode(rows)
            except msgspec.DecodeError as error:
                raise self._unreadable_row(str(error)) from None

    def search_all(self, query: Query, decoder: RowDecoder = _PLAIN_ROWS, *, can_narrow: bool = False) -> list[Row]:
        """Give all of a query's rows at once, starting again if a page token fails."""

        def read() -> list[Row]:
            rows: list[Row] = []
            all_slices: list[bytes] = []
            for decoded in self.search(query, decoder, can_narrow=can_narrow):
                rows += decoded
                _, last_slice = self._in_use[query.fields]
                all_slices += last_slice
            # The caller gets every row at once, so `fault_behind` needs them all to find one that breaks it.
            self._in_use[query.fields] = (query, all_slices)
            return rows

        return self.restarting(read)

    def count_rows(self, query: Query) -> int:
        """Run a query for its number of rows, without fetching them."""
        options = {"searchSettings": {"omitResults": True, "returnTotalResultsCount": True}}
        _, first_page = self._first_page(query, options)
        reply = first_page[0]
        total = int(reply.total_results_count) or len(reply.results)
        return min(total, query.limit) if query.limit else total

    def search_fields(self, query: str) -> Iterator[bytes]:
        """Yield field metadata as JSON lists."""
        path = "googleAdsFields:search"
        body = {"query": query, "pageSize": 10_000}
        return self._slices(path, body, [self._request(path, body)])

    def accessible_accounts(self) -> list[str]:
        """List the ids of the accounts of which the credentials are a direct user."""
        reply = self._request(LIST_ACCESSIBLE, body=None)
        return [name.removeprefix("customers/") for name in reply.resource_names]

    # After an error.

    def restarting(self, read: Callable[[], T]) -> T:
        """Run a whole read, and restart it if a page token expires or is invalid."""
        restarts = 0
        while True:
            try:
                return read()
            except ApiError as error:
                self.allow_restart(error, restarts)
                restarts += 1

    def allow_restart(self, error: ApiError, restarts: int) -> None:
        """Raise the error unless running the query once more may cure it."""
        if error.rule.action is not Action.RESTART or restarts >= max(self._endpoint.max_retries, 1):
            raise error
        self.allow_retry(error)
        self.log.info(f"{error} Running the query again.")

    def allow_retry(self, error: ApiError) -> None:
        """Raise the error unless the policy allows another try."""
        if not self._policy.allows_retry(self, error):
            raise error

    def fault_behind(self, error: Exception) -> ApiError:
        """Say whose fault ended a read. An unexpected exception is our bug, unless the rows in use are malformed."""
        fault = as_api_error(error)
        if fault.code != "BUG":
            return fault
        for query, slices in self._in_use.values():
            for rows in slices:
                if flaw := flaw_in(self.field_selection.applied(query), rows):
                    return self._unreadable_row(flaw)
        return fault

    def probe_choices(self, tests_speed: bool) -> list[str]:
        """List the resources that would make a probe after the last query, best first."""
        choices = [resource for resource in _PROBE_RESOURCES if resource != self.last_query.resource]
        if tests_speed and not self._last_had_metrics:
            # Any user can read `customer`, but it is a poor test of how fast entity queries are.
            return [resource for resource in choices if resource != "customer"]
        return choices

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
            if not tests_speed or error.is_time_out or error.postpones:
                return error
        return None

    @property
    def _last_had_metrics(self) -> bool:
        return any(is_metric(field) for field in self.last_query.fields)

    def _unreadable_row(self, flaw: str) -> ApiError:
        return own_error("BROKEN_REPLY", f"Google sent an unreadable row for account {self.account_id}: {flaw}.")

    # Pages and single requests.

    def _first_page(
        self, query: Query, options: Mapping[str, Any], can_narrow: bool = False
    ) -> tuple[dict[str, Any], list[Reply]]:
        """Send a query without the fields that Google refuses. Give the accepted body, and the page for `_slices`."""
        while True:
            sent = self.field_selection.applied(query)
            body = {"query": str(sent), **options}
            try:
                reply = self._request(self._search_path, body, can_narrow)
            except ApiError as error:
                self.field_selection.leave_out_refused(sent, error)
            else:
                self.field_selection.served.update(sent.fields)
                return body, [reply]

    def _slices(self, path: str, body: Mapping[str, Any], first_page: list[Reply]) -> Iterator[bytes]:
        """Yield the rows of every page in slices, each a JSON list.

        The first page comes in a list, which this empties, so that the caller does not keep the page in memory.
        """
        used_tokens: set[str] = set()
        reply = first_page.pop()
        while True:
            token = reply.next_page_token
            if token in used_tokens:
                raise own_error("REPEATED_PAGE_TOKEN", f"Google repeated a page token for account {self.account_id}.")
            for start in range(0, len(reply.results), _SLICE_ROWS):
                yield b"[%b]" % b",".join(reply.results[start : start + _SLICE_ROWS])
            if not token:
                return
            used_tokens.add(token)
            del reply  # or two pages are held while the next one loads
            reply = self._request(path, {**body, "pageToken": token})

    def _request(self, path: str, body: Mapping[str, Any] | None, can_narrow: bool = False) -> Reply:
        """Send a request, and retry it after a wait for as long as the error and the policy allow."""
        retries = 0

        def gives_up(error: Any) -> bool:
            nonlocal retries
            if not _is_retryable(error, can_narrow) or retries >= self._endpoint.max_retries:
                return True
            retries += 1
            return not self._policy.allows_retry(self, error)

        with_retries = backoff.on_exception(self._waits, ApiError, giveup=gives_up, jitter=None, logger=None)
        started = time.monotonic()
        reply = with_retries(self._send_trying_logins)(path, body)
        self.replies += 1
        self.page = PageStats(
            rows=len(reply.results), seconds=time.monotonic() - started, is_followed=bool(reply.next_page_token)
        )
        return reply

    def _waits(self) -> Generator[float, Any, None]:
        """Yield the seconds to wait before each retry: the delay that Google names, or else a time that doubles."""
        error = yield 0  # backoff primes the generator, then sends each error
        for doublings in count():
            backed_off = self._endpoint.first_backoff * 2**doublings * random.uniform(1, 1.25)
            seconds = error.delay or min(backed_off, LONGEST_WAIT_SECONDS)
            self.log.info(f"Trying again in {seconds:.1f} s. {error}")
            error = yield seconds

    def _send_trying_logins(self, path: str, body: Mapping[str, Any] | None) -> Reply:
        """Send a request through each login until one is not refused, and put that one first for next time."""
        refusals = []
        for login in self.logins:
            try:
                reply = self._endpoint.send(ApiRequest(path, body, self.account_id, login), self._policy.spend)
            except ApiError as error:
                if not error.refuses_account:
                    raise
                refusals.append(error)
            else:
                self.logins.remove(login)
                self.logins.insert(0, login)
                return reply
        raise refusals[0]


def _is_retryable(error: ApiError, can_narrow: bool) -> bool:
    """Tell whether to send the same request again. A time-out is left to a caller that can ask for less."""
    if error.rule.action is Action.WAIT:
        return error.delay <= LONGEST_WAIT_SECONDS
    if error.is_time_out:
        return not can_narrow
    return error.rule.action is Action.RETRY
