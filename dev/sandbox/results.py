"""Result sets: their pages, their page tokens and their replies."""

import secrets
import threading
import zlib
from collections import OrderedDict
from datetime import datetime, timedelta
from itertools import islice

import msgspec

from dev.sandbox.engine import LARGE, Execution
from dev.sandbox.errors import AdsFailure
from dev.sandbox.messages import Reply, Request
from dev.sandbox.protos import Json, camel
from dev.sandbox.validate import Plan

TOKEN_LIFE = timedelta(hours=2)
_KEPT = 500


class ResultSet:
    """The rows of one query. All but the far pages of a very large report are fixed when it is asked."""

    def __init__(self, request: Request, plan: Plan, execution: Execution, page_size: int, keep: bool) -> None:
        self.id = secrets.token_hex(8)
        self.asked = (request.customer_id, request.query)
        self._mask = {"fieldMask": ",".join(map(camel, plan.query.select))}
        self._execution = execution
        self._page_size = page_size
        self._keep = keep
        self._replies: dict[str, Reply] = {}
        self._lock = threading.Lock()
        self._rows = execution.results()
        self._ahead = list(islice(self._rows, page_size))
        self._pages: list[bytes] = []
        self._has(LARGE // page_size)

    def page(self, number: int, settings: Json) -> Reply:
        key = f"{number} {settings}"
        if key in self._replies:
            return self._replies[key]
        body: Json = {}
        more = False
        if self._has(number) and not settings.get("omitResults"):
            body["results"] = self._results(number)
            if more := self._has(number + 1):
                body["nextPageToken"] = f"{self.id}.{number + 1}"
        if settings.get("returnTotalResultsCount") and (count := self._execution.count()):
            body["totalResultsCount"] = str(count)
        if settings.get("returnSummaryRow") and not more:
            body["summaryRow"] = self._execution.summary()
        body |= self._mask | self._consumption()
        return self._kept(key, Reply(msgspec.json.encode(body), billed=number == 0))

    def stream(self, request_id: str, summary: str) -> Reply:
        if summary in self._replies:
            return self._replies[summary]
        batches: list[Json] = []
        while summary != "SUMMARY_ROW_ONLY" and self._has(len(batches)):
            batches.append({"results": self._results(len(batches))})
        if summary.startswith("SUMMARY_ROW"):
            batches.append({"summaryRow": self._execution.summary()})
        batches = [batch | self._mask | {"requestId": request_id} for batch in batches or [{}]]
        batches[-1] |= self._consumption()
        return self._kept(summary, Reply(msgspec.json.encode(batches), billed=True))

    def is_paged(self) -> bool:
        return self._has(1)

    def has_page(self, number: int) -> bool:
        return 0 < number < len(self._pages)

    def _has(self, number: int) -> bool:
        with self._lock:
            while self._ahead and len(self._pages) <= number:
                data = msgspec.json.encode(self._ahead)
                # Later pages wait compressed: a report can run to millions of rows.
                self._pages.append(zlib.compress(data, 1) if self._pages else data)
                self._ahead = list(islice(self._rows, self._page_size))
            return number < len(self._pages)

    def _results(self, number: int) -> msgspec.Raw:
        return msgspec.Raw(zlib.decompress(self._pages[number]) if number else self._pages[0])

    def _consumption(self) -> Json:
        return {"queryResourceConsumption": str(100 + len(self._pages))}

    def _kept(self, key: str, reply: Reply) -> Reply:
        if self._keep:
            self._replies[key] = reply
        return reply


class PageTokens:
    """The result sets whose later pages can still be fetched."""

    def __init__(self) -> None:
        self._live: OrderedDict[str, tuple[ResultSet, datetime]] = OrderedDict()
        self._issued: set[str] = set()
        self._lock = threading.Lock()

    def hold(self, results: ResultSet, now: datetime) -> None:
        with self._lock:
            self._issued.add(results.id)
            self._live[results.id] = (results, now)
            self._live.move_to_end(results.id)
            while len(self._live) > _KEPT or next(iter(self._live.values()))[1] < now - TOKEN_LIFE:
                self._live.popitem(last=False)

    def redeem(self, request: Request) -> tuple[ResultSet, int]:
        id, _, number = request.page_token.partition(".")
        results, used_at = self._live.get(id, (None, request.time))
        if id in self._issued and (results is None or used_at < request.time - TOKEN_LIFE):
            raise AdsFailure("requestError", "EXPIRED_PAGE_TOKEN", "Page token has expired.")
        same_query = results is not None and results.asked == (request.customer_id, request.query)
        if results is None or not (same_query and number.isdecimal() and results.has_page(int(number))):
            raise AdsFailure("requestError", "INVALID_PAGE_TOKEN", "Page token is invalid.")
        return results, int(number)

    def expire(self) -> None:
        with self._lock:
            self._live.clear()
