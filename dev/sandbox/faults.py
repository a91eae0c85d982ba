"""Ready-made faults for `Sandbox.inject`."""

import random
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cache

import msgspec

from dev.sandbox import gaql, protos
from dev.sandbox.errors import AdsFailure, OAuthError, Refusal, quota_error
from dev.sandbox.messages import Reply, Request, html_reply, refusal_reply

Proceed = Callable[[], Reply]
Predicate = Callable[[Request], bool]
_FOREVER = 86_400.0
_UNDER_A_CAMPAIGN = (
    *("campaign_criterion", "campaign_shared_set", "campaign_asset", "campaign_asset_set", "asset_group"),
    *("ad_group", "ad_group_ad", "ad_group_criterion", "ad_group_bid_modifier", "ad_group_asset"),
)


@dataclass(frozen=True)
class Fault:
    """`answer` gets the request, and a function that gives the reply it would have had."""

    answer: Callable[[Request, Proceed], Reply]
    applies: Predicate = lambda request: request.kind != "token"


def on_token_endpoint(fault: Fault) -> Fault:
    """Aim a fault at the token endpoint instead of the API."""
    return Fault(fault.answer, lambda request: request.kind == "token")


def ads_error(family: str, code: str, message: str = "", *, in_array: bool = False) -> Fault:
    """A GoogleAdsFailure, such as ("authorizationError", "CUSTOMER_NOT_ENABLED")."""
    if code not in _error_codes().get(family, ()):
        raise ValueError(f"Google has no error {family}: {code}.")
    return _refuse(AdsFailure(family, code, message), in_array)


def quota(scope: str = "DEVELOPER", retry_delay: float | None = None, code: str = "RESOURCE_EXHAUSTED") -> Fault:
    """A 429 whose details name the scope (DEVELOPER or ACCOUNT) and the delay in seconds, if any."""
    return _refuse(quota_error(scope, retry_delay, code))


def error_info(reason: str, message: str = "") -> Fault:
    """A 403 from the front end: SERVICE_DISABLED or ACCESS_TOKEN_SCOPE_INSUFFICIENT."""
    return _refuse(Refusal(403, message, reason=reason))


def bare(status: int) -> Fault:
    """A JSON error with no details, such as 401, 500, 503 or 504."""
    return _refuse(Refusal(status))


def html(status: int = 502) -> Fault:
    return Fault(lambda request, proceed: html_reply(status))


def empty() -> Fault:
    """A 200 whose body is `{}`, without the field mask that a true reply of no rows has."""
    return Fault(lambda request, proceed: Reply(b"{}"))


def no_rows() -> Fault:
    """A valid reply with no rows, as Google might give in an outage."""
    return _keeping_rows(lambda row: False, lambda request: request.kind == "search")


def shortened(first_day: date) -> Fault:
    """A valid reply without its rows from before `first_day`, as if Google kept fewer days and gave no error."""

    def is_kept(row: dict) -> bool:
        segments = row.get("segments", {})
        return (segments.get("date") or segments.get("month") or "9") >= str(first_day)

    return _keeping_rows(is_kept, lambda request: request.kind == "search" and bool(request.date_range))


def _keeping_rows(is_kept: Callable[[dict], bool], applies: Predicate) -> Fault:
    def answer(request: Request, proceed: Proceed) -> Reply:
        reply = proceed()
        if reply.status != 200:
            return reply
        body = msgspec.json.decode(reply.body)
        rows = [row for row in body.pop("results", ()) if is_kept(row)]
        return replace(reply, body=msgspec.json.encode(body | ({"results": rows} if rows else {})))

    return Fault(answer, applies)


def token_error(code: str = "invalid_grant", description: str = "Bad Request", status: int = 400) -> Fault:
    return on_token_endpoint(_refuse(OAuthError(code, description, status)))


def expired_page_token() -> Fault:
    return replace(ads_error("requestError", "EXPIRED_PAGE_TOKEN"), applies=lambda r: bool(r.page_token))


def invalid_page_token() -> Fault:
    return replace(ads_error("requestError", "INVALID_PAGE_TOKEN"), applies=lambda r: bool(r.page_token))


def too_slow(over_days: int, fault: Fault | None = None) -> Fault:
    """DEADLINE_EXCEEDED, or `fault`, for reports of more than `over_days` days."""
    fault = fault or ads_error("internalError", "DEADLINE_EXCEEDED")
    return replace(fault, applies=lambda r: r.days > over_days and not r.resource.startswith("change_"))


def too_big(*resources: str, over_campaigns: int | None = None, fault: Fault | None = None) -> Fault:
    """DEADLINE_EXCEEDED, or `fault`, for an entity read that is not held to some campaigns, names or a LIMIT."""

    def applies(request: Request) -> bool:
        if request.resource not in (resources or _UNDER_A_CAMPAIGN) or request.date_range:
            return False
        query = gaql.parse(request.query)
        campaigns = query.pinned("campaign.id", "campaign.resource_name", f"{query.resource}.campaign")
        few = campaigns is not None and (over_campaigns is None or len(campaigns) <= over_campaigns)
        return not (few or query.limit or query.pinned(f"{query.resource}.resource_name"))

    return replace(fault or ads_error("internalError", "DEADLINE_EXCEEDED"), applies=applies)


def stall(seconds: float = _FOREVER, *, mid_reply: bool = False) -> Fault:
    """Silence, until the client hangs up, the sandbox stops or `seconds` pass; then a closed connection."""
    return Fault(lambda request, proceed: _broken(proceed if mid_reply else None, seconds))


def cut(*, mid_reply: bool = True) -> Fault:
    """A connection closed halfway through the body, or before any reply."""
    return Fault(lambda request, proceed: _broken(proceed if mid_reply else None, 0))


def truncated() -> Fault:
    """Half of the JSON, in a reply that is complete as far as HTTP can tell."""

    def answer(request: Request, proceed: Proceed) -> Reply:
        reply = proceed()
        return replace(reply, body=reply.body[: len(reply.body) // 2], billed=False)

    return Fault(answer)


def mid_stream_error() -> Fault:
    """A searchStream that starts with 200 and ends with an error as its last element."""

    def answer(request: Request, proceed: Proceed) -> Reply:
        reply = proceed()
        error = AdsFailure("internalError", "INTERNAL_ERROR").body(request.version, request.id)
        return replace(reply, body=reply.body[:-1] + b"," + msgspec.json.encode(error) + b"]")

    return Fault(answer, lambda request: request.kind == "search_stream")


def random_mix(rate: float, seed: int = 0, among: Sequence[Fault] = ()) -> Fault:
    """Fail this share of API requests, by default with faults that a prompt retry cures."""
    dice = random.Random(seed)
    choices = among or (
        *(bare(500), bare(503), html(), cut(), cut(mid_reply=False), truncated(), expired_page_token()),
        *(ads_error("internalError", code) for code in ("INTERNAL_ERROR", "TRANSIENT_ERROR", "DEADLINE_EXCEEDED")),
        ads_error("quotaError", "RESOURCE_TEMPORARILY_EXHAUSTED"),
        quota("ACCOUNT", 0.001),
    )

    def fitting(request: Request) -> list[Fault]:
        return [fault for fault in choices if fault.applies(request)]

    return Fault(
        lambda request, proceed: dice.choice(fitting(request)).answer(request, proceed),
        lambda request: bool(fitting(request)) and dice.random() < rate,
    )


@dataclass(eq=False)
class Injection:
    """A fault in force, and how often it has struck."""

    fault: Fault
    when: Predicate | None
    times: int | None
    hits: int = 0


class Injections:
    """The faults in force, oldest first."""

    def __init__(self) -> None:
        self.active: list[Injection] = []
        self._lock = threading.RLock()

    def match(self, request: Request) -> Fault | None:
        """The oldest fault that is not used up and wants this request."""
        with self._lock:
            for each in list(self.active):
                live = each.times is None or each.hits < each.times
                if live and each.fault.applies(request) and (each.when is None or each.when(request)):
                    each.hits += 1
                    return each.fault
        return None


def _refuse(refusal: Refusal, in_array: bool = False) -> Fault:
    return Fault(lambda request, proceed: refusal_reply(refusal, request, in_array))


def _broken(proceed: Proceed | None, seconds: float) -> Reply:
    if proceed:
        return replace(proceed(), delivery="half", stall=seconds, billed=False)
    return Reply(b"", status=0, delivery="nothing", stall=seconds)


@cache
def _error_codes() -> dict[str, list[str]]:
    from google.ads.googleads.v25.errors.types.errors import ErrorCode

    return {field.key: field.enum for field in map(protos.Field, ErrorCode.pb().DESCRIPTOR.fields)}
