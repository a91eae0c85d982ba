"""Turn Google's error replies, in each of their shapes, into entries of the error table."""

import re
from collections.abc import Mapping
from typing import Any, Literal

import msgspec

from source_google_ads.common.redaction import redacted
from source_google_ads.google.api.errors import RULES, Action, ApiError, Reach, Rule

_MOST_CHARACTERS = 1000
# The daily operations of each access level, by the words that a quota error names it with.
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

    @property
    def errors(self) -> list[_Error]:
        return [error for detail in self.details for error in detail.errors]

    @property
    def quotas(self) -> list[_Quota]:
        return [error.details.quota_error_details for error in self.errors]

    @property
    def codes(self) -> list[str]:
        """List the API's codes, such as CUSTOMER_NOT_FOUND, and then the front end's reasons."""
        codes = []
        for error in self.errors:
            codes += [error.details.unpublished_error_code or code for code in error.error_code.values()]
        return codes + [detail.reason for detail in self.details if detail.reason]

    @property
    def families(self) -> list[str]:
        """List the families of the API's codes, such as authorizationError."""
        return [family for error in self.errors for family in error.error_code]

    @property
    def explanation(self) -> str:
        """Join the errors' distinct messages, or else give the generic one."""
        return " ".join(dict.fromkeys(error.message for error in self.errors)) or self.message

    @property
    def request_id(self) -> str:
        return next((detail.request_id for detail in self.details if detail.request_id), "")

    @property
    def delay(self) -> float | None:
        """Give the longest wait that is asked for, in seconds. A delay that cannot be read counts as none."""
        delays = [quota.retry_delay for quota in self.quotas] + [detail.retry_delay for detail in self.details]
        seconds = [float(delay.removesuffix("s")) for delay in delays if re.fullmatch(r"\d{1,8}(\.\d+)?s", delay)]
        return max(seconds, default=None)


class _Reply(msgspec.Struct):
    """The body of a failed request."""

    error: _Status | None = None


def read_refusal(http_status: int, body: bytes, account_id: str, *, user: str, version: str) -> ApiError:
    """Classify a failed API request. `user` and `version` fill the blanks in the advice."""
    status = _status_in(body)
    key, code = _key_and_code(status, status.code or http_status)
    rule = _rule_for(key, status)
    explanation = redacted(status.explanation)

    message = f"Google answered {code}"
    if account_id:
        message += f" for account {account_id}"
    if status.request_id:
        message += f" (request {status.request_id})"
    message += f': "{explanation[:_MOST_CHARACTERS]}"' if explanation else "."
    message += " " + rule.advice.format(user=user, version=version)

    error = ApiError(code, rule, message, delay=status.delay, explanation=explanation, request_id=status.request_id)
    if rule is RULES["RESOURCE_EXHAUSTED"]:
        error.access_limit = _access_limit(status)
    return error


def _status_in(body: bytes) -> _Status:
    """Decode an error reply, which is one object or a list of them. Anything else gives an empty status."""
    try:
        decoded = msgspec.json.decode(body, type=_Reply | list[_Reply])
    except msgspec.DecodeError:
        return _Status()  # HTML from a proxy or a front end
    replies = decoded if isinstance(decoded, list) else [decoded]
    return next((reply.error for reply in replies if reply.error), _Status())


def _key_and_code(status: _Status, http_status: int) -> tuple[str, str]:
    """Give the most specific key that RULES has for a refusal, and the code to show the user."""
    for code in status.codes:
        if code in RULES:
            return code, code
    shown_code = status.codes[0] if status.codes else f"HTTP {http_status}"
    for key in (*status.families, f"HTTP_{http_status}"):
        if key in RULES:
            return key, shown_code
    return ("HTTP_4XX" if 400 <= http_status < 500 else "HTTP_5XX"), shown_code


def _rule_for(key: str, status: _Status) -> Rule:
    """Give a key's rule. A quota error affects only the account, if Google says that the quota is the account's."""
    rule = RULES[key]
    if any(quota.rate_scope == "ACCOUNT" for quota in status.quotas):
        if key == "RESOURCE_EXHAUSTED":
            return RULES["ACCOUNT_RESOURCE_EXHAUSTED"]
        if rule is RULES["HTTP_429"]:
            return rule._replace(reach=Reach.ACCOUNT)
    return rule


def _access_limit(status: _Status) -> int | None:
    """Give the daily operations of the access level that a quota error names, if it names one."""
    rate_names = " ".join(quota.rate_name.lower() for quota in status.quotas)
    for level, limit in _ACCESS_LIMITS.items():
        if level in rate_names:
            return limit
    return None


def read_token_refusal(fields: Mapping[str, Any], grant: Grant) -> ApiError:
    """Classify a refusal by the token endpoint. Whatever its code, only the user can fix it."""
    error = fields["error"]
    if isinstance(error, dict):  # from the service that lets one account act as another
        fields = {"error": error.get("status"), "error_description": error.get("message")}
    code = redacted(str(fields["error"]))[:100]
    rule = RULES[_token_key(code, str(fields), grant)]._replace(reach=Reach.TOKEN, action=Action.FAIL)
    explanation = redacted(str(fields.get("error_description", "")))[:_MOST_CHARACTERS]
    return ApiError(code, rule, f'Google\'s token endpoint answered {code}: "{explanation}" {rule.advice}')


def _token_key(code: str, reply: str, grant: Grant) -> str:
    """Choose a token refusal's key in RULES. One code calls for different advice with each kind of credentials."""
    if "invalid_rapt" in reply or "rapt_required" in reply:
        return "invalid_rapt"
    if grant == "delegation" and "JWT" not in reply:
        return "delegation_denied"
    if grant in ("key", "delegation") and code == "invalid_grant":
        return "invalid_jwt"
    if grant == "federation":
        return "federation_denied"
    # OAuth's codes are in lower case. The others in RULES are the API's, whose advice would not fit.
    return code if code.islower() and code in RULES else "tokenError"
