"""Turn Google's error replies, in each of their shapes, into entries of the error table."""

import re
from collections.abc import Mapping
from typing import Any, Literal

import msgspec

from source_google_ads.common.redaction import redacted
from source_google_ads.google.api.errors import RULES, Action, ApiError, Reach

_MOST_CHARACTERS = 1000
_ACCESS_LIMITS = {"explorer access": 2_880, "basic access": 15_000}
# What is offered for a token: a refresh token, a key, a key that acts as a user, or another provider's identity.
Grant = Literal["user", "key", "delegation", "federation"]


class _Quota(msgspec.Struct, rename="camel"):
    """Whose quota is spent, and for how long."""

    rate_scope: str = ""
    rate_name: str = ""
    retry_delay: str = ""


class _Extras(msgspec.Struct, rename="camel"):
    """An error's details."""

    quota_error_details: _Quota = msgspec.field(default_factory=_Quota)
    unpublished_error_code: str = ""


class _Error(msgspec.Struct, rename="camel"):
    """One error of a GoogleAdsFailure."""

    error_code: dict[str, str] = {}
    message: str = ""
    details: _Extras = msgspec.field(default_factory=_Extras)


class _Detail(msgspec.Struct, rename="camel"):
    """A GoogleAdsFailure, or the front end's ErrorInfo or RetryInfo."""

    errors: list[_Error] = []
    request_id: str = ""
    reason: str = ""
    retry_delay: str = ""


class _Status(msgspec.Struct):
    """The outer error, whose message is generic."""

    code: int = 0
    message: str = ""
    details: list[_Detail] = []


class _Reply(msgspec.Struct):
    """The body of a failed request."""

    error: _Status | None = None


def read_refusal(status: int, body: bytes, account: str, **names: str) -> ApiError:
    """Classify a failed API request; `names` fill the blanks in the advice."""
    reply = _status_in(body)
    status = reply.code or status
    errors = [error for detail in reply.details for error in detail.errors]
    codes = [error.details.unpublished_error_code or code for error in errors for code in error.error_code.values()]
    codes += [detail.reason for detail in reply.details if detail.reason]
    families = [family for error in errors for family in error.error_code]
    by_status = [f"HTTP_{status}", "HTTP_4XX" if 400 <= status < 500 else "HTTP_5XX"]
    key = next(key for key in (*codes, *families, *by_status) if key in RULES)
    code = key if key in codes else next(iter(codes), f"HTTP {status}")

    quotas = [error.details.quota_error_details for error in errors]
    if key == "RESOURCE_EXHAUSTED" and any(quota.rate_scope == "ACCOUNT" for quota in quotas):
        key = "ACCOUNT_RESOURCE_EXHAUSTED"
    rule = RULES[key]
    if rule is RULES["HTTP_429"] and any(quota.rate_scope == "ACCOUNT" for quota in quotas):
        rule = rule._replace(reach=Reach.ACCOUNT)
    delays = [*(quota.retry_delay for quota in quotas), *(detail.retry_delay for detail in reply.details)]

    said = " ".join(dict.fromkeys(error.message for error in errors)) or reply.message
    request_id = next((detail.request_id for detail in reply.details if detail.request_id), "")
    message = (
        f"Google answered {code}"
        + (f" for account {account}" if account else "")
        + (f" (request {request_id})" if request_id else "")
        + (f': "{redacted(said)[:_MOST_CHARACTERS]}"' if said else ".")
    )
    # A delay that cannot be read counts as none.
    delay = max((float(each[:-1]) for each in delays if re.fullmatch(r"\d{1,8}(\.\d+)?s", each)), default=None)
    error = ApiError(code, rule, f"{message} {rule.advice.format(**names)}", delay, redacted(said), request_id)
    rates = " ".join(quota.rate_name.lower() for quota in quotas if key == "RESOURCE_EXHAUSTED")
    error.access_limit = next((limit for level, limit in _ACCESS_LIMITS.items() if level in rates), None)
    return error


def _status_in(body: bytes) -> _Status:
    try:
        reply = msgspec.json.decode(body, type=_Reply | list[_Reply])
    except msgspec.DecodeError:
        return _Status()  # HTML from a proxy or a front end
    replies = reply if isinstance(reply, list) else [reply]
    return next((each.error for each in replies if each.error), _Status())


def read_token_refusal(fields: Mapping[str, Any], grant: Grant) -> ApiError:
    """Classify a refusal by the token endpoint."""
    if isinstance(status := fields["error"], dict):  # from the service that lets one account act as another
        fields = {"error": status.get("status"), "error_description": status.get("message")}
    key = code = redacted(str(fields["error"]))[:100]
    if re.search("invalid_rapt|rapt_required", str(fields)):
        key = "invalid_rapt"
    elif grant == "delegation" and "JWT" not in str(fields):
        key = "delegation_denied"
    elif grant in ("key", "delegation") and code == "invalid_grant":
        key = "invalid_jwt"
    elif grant == "federation":
        key = "federation_denied"
    rule = RULES[key if key.islower() and key in RULES else "tokenError"]._replace(
        reach=Reach.TOKEN, action=Action.FAIL
    )
    said = redacted(str(fields.get("error_description", "")))[:_MOST_CHARACTERS]
    return ApiError(code, rule, f'Google\'s token endpoint answered {code}: "{said}" {rule.advice}')
