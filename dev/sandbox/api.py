"""The sandbox itself: the world behind Google's endpoints."""

import contextlib
import itertools
import re
import traceback
from datetime import datetime
from pathlib import Path
from typing import Any, Self
from urllib.parse import parse_qsl

import msgspec

from dev.sandbox import catalog, gaql, rules
from dev.sandbox.account import Account
from dev.sandbox.errors import AdsFailure, Refusal
from dev.sandbox.faults import Fault, Injection, Injections, Predicate
from dev.sandbox.field_search import search_fields
from dev.sandbox.messages import Reply, Request, html_reply, json_reply, refusal_reply
from dev.sandbox.oauth import OAuth
from dev.sandbox.protos import Json, camel
from dev.sandbox.quota import Quota
from dev.sandbox.resources import FEED_TIMES, LOG_TIMES
from dev.sandbox.results import PageTokens, ResultSet
from dev.sandbox.server import Server
from dev.sandbox.validate import Plan
from dev.sandbox.world import World

_ROUTES = {
    "token": r"POST /token",
    "consent": r"GET /authorize",
    "search": r"POST /(?P<version>v\d+)/customers/(?P<customer>[^/]+)/googleAds:search",
    "search_stream": r"POST /(?P<version>v\d+)/customers/(?P<customer>[^/]+)/googleAds:searchStream",
    "fields": r"POST /(?P<version>v\d+)/googleAdsFields:search",
    "accessible_customers": r"GET /(?P<version>v\d+)/customers:listAccessibleCustomers",
}
# Their rows change with no write to the account that is asked.
_NEVER_PREPARED = {"customer_client", "accessible_bidding_strategy", "geo_target_constant", *FEED_TIMES, *LOG_TIMES}
_MEMBERS: dict[str, dict[str, Any]] = {
    "search": {"query": str, "pageToken": str, "pageSize": int, "validateOnly": bool, "searchSettings": dict},
    "search_stream": {"query": str, "summaryRowSetting": str},
    "fields": {"query": str, "pageToken": str, "pageSize": int},
    "searchSettings": {"omitResults": bool, "returnSummaryRow": bool, "returnTotalResultsCount": bool},
}


class Sandbox(World):
    """A Google Ads API on a loopback port, for as long as the `with` block lasts."""

    def __init__(self, fields: Path | None = None, now: datetime | None = None, port: int = 0) -> None:
        super().__init__(fields, now)
        self.requests: list[Request] = []
        self.page_size = 10_000
        self.latency = 0.0  # seconds
        self.daily_quota: int | None = None
        self.prepare = False
        self.oauth = OAuth(self.clock)
        self._port = port
        self._quota = Quota()
        self._injections = Injections()
        self._page_tokens = PageTokens()
        self._prepared: dict[tuple[Any, ...], ResultSet] = {}
        self._numbers = itertools.count(1)
        self._bugs: list[Exception] = []

    def __enter__(self) -> Self:
        self._server = Server(self.handle, self._port)
        return self

    def __exit__(self, *exception: object) -> None:
        self._server.stop()
        # A client retries a 500, which would hide a crash in the sandbox or in a test's predicate.
        if self._bugs:
            raise RuntimeError("The sandbox crashed while answering a request.") from self._bugs[0]

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self._server.port}"

    @property
    def env(self) -> dict[str, str]:
        return {
            "GOOGLE_ADS_ENDPOINT": self.url,
            "GOOGLE_OAUTH_TOKEN_URL": f"{self.url}/token",
            "GOOGLE_OAUTH_AUTH_URL": f"{self.url}/authorize",
        }

    @property
    def operations(self) -> int:
        return self._quota.total

    @property
    def peak_daily_operations(self) -> int:
        """The most operations spent in any 24 hours so far."""
        return self._quota.peak

    def credentials(self, kind: str = "refresh_token") -> dict[str, str]:
        return self.oauth.credentials(kind)

    def revoke_grant(self, revoked: bool = True) -> None:
        self.oauth.revoked = revoked

    def deny_consent(self, denied: bool = True) -> None:
        self.oauth.consent.denied = denied

    def expire_access_tokens(self) -> None:
        self.oauth.expire_access_tokens()

    def expire_page_tokens(self) -> None:
        self._page_tokens.expire()

    def inject(self, fault: Fault, when: Predicate | None = None, times: int | None = None) -> Injection:
        """Answer requests that satisfy `when` with `fault`: `times` times, or until cleared."""
        injection = Injection(fault, when, times)
        self._injections.active.append(injection)
        return injection

    def clear_faults(self, *injections: Injection) -> None:
        """End the given injections, or all of them."""
        self._injections.active = [i for i in self._injections.active if injections and i not in injections]

    def handle(self, method: str, path: str, headers: dict[str, str], data: bytes) -> tuple[Reply, str, bool]:
        """Answer a request, whose headers have lower-case names. The server calls this."""
        number = next(self._numbers)
        request = Request(self.clock.now(), "unknown", headers, id=f"sandbox-{number}")
        try:
            path, _, parameters = path.partition("?")
            self._route(request, f"{method} {path}")
            if request.kind == "consent":
                reply = self.oauth.consent.page(dict(parse_qsl(parameters)))
            else:
                reply = self._reply(request, data, number)
        except Exception as bug:
            traceback.print_exc()
            self._bugs.append(bug)
            reply = refusal_reply(Refusal(500, f"The sandbox crashed: {bug!r}"), request)
        request.status, request.error, request.operation = reply.status, reply.error, reply.billed
        if reply.billed:
            self._quota.spend(request.time)
        self.requests.append(request)
        if self.latency and request.kind not in ("token", "consent"):
            self._server.stopping.wait(self.latency)
        return reply, request.id, not self.quirks.never_gzip

    def _route(self, request: Request, line: str) -> None:
        request.login_customer_id = _customer_id(request.headers.get("login-customer-id", ""))
        for kind, pattern in _ROUTES.items():
            if match := re.fullmatch(pattern, line):
                request.kind = kind
                request.version = match.groupdict().get("version", request.version)
                request.customer_id = _customer_id(match.groupdict().get("customer", ""))

    def _reply(self, request: Request, data: bytes, number: int) -> Reply:
        if request.kind == "unknown":
            return html_reply(404)
        # Faults choose by what is asked, so it is read first; whatever is wrong with it is refused later.
        body, plan = None, None
        with contextlib.suppress(Refusal):
            body = _read_body(request, data)
            if request.kind.startswith("search"):
                request.resource = gaql.parse(request.query).resource
                if request.customer_id in self.accounts and self.versions.serves(request.version):
                    plan = self.plan(self.accounts[request.customer_id], request.query, request.version)
                    request.date_range = plan.date_range
        if request.kind != "token" and not self.versions.exists(request.version):
            return html_reply(404)

        def proceed() -> Reply:
            try:
                if request.kind == "token":
                    form = dict(parse_qsl(data.decode(errors="replace")))
                    return json_reply(self.oauth.grant(form, f"{self.url}/token", request.headers))
                self._admit(request)
                return self._answer(request, body or _read_body(request, data), plan, number)
            except Refusal as refusal:
                return refusal_reply(refusal, request)

        fault = self._injections.match(request)
        request.injected = fault is not None
        return fault.answer(request, proceed) if fault else proceed()

    def _admit(self, request: Request) -> None:
        self.oauth.authenticate(request.headers.get("authorization", ""))
        self.versions.admit(request.version)
        # Google only ignores it for now, but has said that a later version will refuse it.
        if int(request.version[1:]) >= 25 and "developer-token" in request.headers:
            raise Refusal(400, "The developer-token header is no longer accepted.")
        if not request.page_token:
            self._quota.check(request.time, self.daily_quota)

    def _answer(self, request: Request, body: Json, plan: Plan | None, number: int) -> Reply:
        if request.kind == "accessible_customers":
            names = [account.customer.resource_name for account in self.accounts.values() if account.direct]
            return json_reply({"resourceNames": names} if names else {}, billed=True)
        if request.kind == "fields":
            page_size = body.get("pageSize") or 10_000
            fields = self.versions.catalog(request.version)
            if self.quirks.selectable_with_one_way:
                fields = catalog.one_way(fields)
            return search_fields(fields, request.query, page_size, request.page_token)

        account = self.authorize(request.customer_id, request.headers.get("login-customer-id"))
        if "pageSize" in body:
            raise AdsFailure("requestError", "PAGE_SIZE_NOT_SUPPORTED", "Setting the page size is not supported.")
        if request.page_token:
            results, page = self._page_tokens.redeem(request)
        else:
            plan = plan or self.plan(account, request.query, request.version)
            settings, summary = body.get("searchSettings", {}), body.get("summaryRowSetting", "")
            if settings.get("returnSummaryRow") or summary.startswith("SUMMARY_ROW"):
                rules.check_summary_row(plan.query)
            if body.get("validateOnly"):
                return json_reply({}, billed=True)
            results, page = self._results(request, account, plan, number), 0
        if request.kind == "search_stream":
            return results.stream(request.id, body.get("summaryRowSetting", ""))
        if results.is_paged():
            self._page_tokens.hold(results, request.time)
        return results.page(page, body.get("searchSettings", {}))

    def _results(self, request: Request, account: Account, plan: Plan, shuffle_seed: int) -> ResultSet:
        keep = self.prepare and request.resource not in _NEVER_PREPARED
        key = (account.id, request.version, request.query, account.revision, account.today(), self.page_size)
        if keep and key in self._prepared:
            return self._prepared[key]
        results = ResultSet(request, plan, self.execute(account, plan, shuffle_seed), self.page_size, keep)
        if keep:
            self._prepared[key] = results
        return results


def _customer_id(text: str) -> int | None:
    return int(text) if re.fullmatch(r"[0-9]{1,18}", text) else None


def _read_body(request: Request, data: bytes) -> Json:
    if request.kind not in _MEMBERS:
        return {}
    try:
        body = _members(msgspec.json.decode(data, type=dict), request.kind)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise Refusal(400, f"Invalid JSON payload received. {error}") from None
    request.query, request.page_token = body.get("query", ""), body.get("pageToken", "")
    return body


def _members(given: Json, message: str) -> Json:
    """Proto3 JSON takes either spelling of a name, and null for an unset field."""
    members = {camel(name): value for name, value in given.items() if value is not None}
    for name, value in members.items():
        if name not in _MEMBERS[message]:
            raise Refusal(400, f'Invalid JSON payload received. Unknown name "{name}": Cannot find field.')
        if not isinstance(value, _MEMBERS[message][name]):
            raise Refusal(400, f"Invalid JSON payload received. Invalid value at '{name}'.")
    return {name: _members(value, name) if name in _MEMBERS else value for name, value in members.items()}
