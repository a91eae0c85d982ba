"""One of every kind of error that an account can answer, by name."""

from dev.sandbox import faults

_CODES = {
    "authenticationError": "OAUTH_TOKEN_EXPIRED NOT_ADS_USER TWO_STEP_VERIFICATION_NOT_ENROLLED CUSTOMER_NOT_FOUND",
    "authorizationError": """
        CLOUD_PROJECT_NOT_APPROVED_FOR_PRODUCTION PROJECT_DISABLED USER_PERMISSION_DENIED CUSTOMER_NOT_ENABLED
        ACTION_NOT_PERMITTED METRIC_ACCESS_DENIED
    """,
    "quotaError": """
        RESOURCE_TEMPORARILY_EXHAUSTED EXCESSIVE_SHORT_TERM_QUERY_RESOURCE_CONSUMPTION
        EXCESSIVE_LONG_TERM_QUERY_RESOURCE_CONSUMPTION
    """,
    "internalError": "INTERNAL_ERROR DEADLINE_EXCEEDED",
    "requestError": "UNSUPPORTED_VERSION EXPIRED_PAGE_TOKEN",
    "headerError": "INVALID_LOGIN_CUSTOMER_ID",
    "queryError": "UNRECOGNIZED_FIELD REQUESTED_METRICS_FOR_MANAGER DATE_RANGE_TOO_WIDE",
    "dateRangeError": "INVALID_DATE",
    "changeStatusError": "START_DATE_TOO_OLD",
}
EVERY_ERROR = {
    **{code: faults.ads_error(family, code) for family, codes in _CODES.items() for code in codes.split()},
    **{f"HTTP {status}": faults.bare(status) for status in (400, 401, 403, 404, 429, 500, 503, 504)},
    **{f"HTML {status}": faults.html(status) for status in (200, 404, 502)},
    "SERVICE_DISABLED": faults.error_info("SERVICE_DISABLED"),
    "bare": faults.empty(),
    "cut": faults.cut(),
    "hung up": faults.cut(mid_reply=False),
    "truncated": faults.truncated(),
}

# How long a test waits for a stalled request: long enough that a busy machine makes no other request time out.
STALL_MS = 2000
