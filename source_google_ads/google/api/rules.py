"""The table of errors: what each affects, what to do about it, and what to tell the user."""

from enum import Enum, auto
from typing import NamedTuple

from source_google_ads.config.sign_in import GCLOUD_LOGIN


class Reach(Enum):
    """What an error affects, going by Google's code alone; the fault policy makes the final decision."""

    REQUEST = auto()
    POLL = auto()  # one stream of one account
    ACCOUNT = auto()
    STREAM = auto()
    SOURCE = auto()
    TOKEN = auto()  # the token endpoint or the way to Google, so no particular account


class Action(Enum):
    """What a client does about an error."""

    RETRY = auto()  # ask again after a back-off
    NARROW = auto()  # ask for fewer days
    RESTART = auto()  # run the query again from its first page
    RENEW = auto()  # fetch a new access token, once
    MOVE_START = auto()  # ask from a later day
    WAIT = auto()  # sleep through a short delay; for a long one, pause all that the error affects
    DEFER = auto()  # leave the read for a later sync
    SKIP = auto()  # warn, and try again at the next poll
    FAIL = auto()  # only the user can fix it


class Rule(NamedTuple):
    """How one kind of error is handled, and the advice for the user."""

    reach: Reach
    action: Action
    advice: str
    # How long a WAIT lasts when Google names no delay; 0 backs off like a retry.
    default_delay: float = 0


_WHICH_PROJECT = "The project is the one that owns the OAuth client or the service account."
# A key lists the codes that share a rule: Google's own, its families of codes, HTTP statuses, and the connector's.
_TABLE: dict[str, Rule] = {
    # Credentials
    """HTTP_401 OAUTH_TOKEN_EXPIRED OAUTH_TOKEN_INVALID OAUTH_TOKEN_REVOKED OAUTH_TOKEN_DISABLED
    GOOGLE_ACCOUNT_COOKIE_INVALID authenticationError""": Rule(
        Reach.SOURCE,
        Action.RENEW,
        "The access token is expired or not valid. Enter new credentials; a service account or a refresh token "
        "renews itself.",
    ),
    "invalid_grant": Rule(
        Reach.SOURCE,
        Action.FAIL,
        "The refresh token is expired or revoked: make a new one. Tokens last only 7 days while the OAuth consent "
        f"screen is in Testing. If it is gcloud's login, run `{GCLOUD_LOGIN}`.",
    ),
    "invalid_rapt": Rule(
        Reach.SOURCE,
        Action.FAIL,
        "The user's organisation ends sign-ins after a time. A service account is never signed out. Sign in again, "
        f"with `source-google-ads init` or `{GCLOUD_LOGIN}`.",
    ),
    "admin_policy_enforced access_not_configured org_internal": Rule(
        Reach.SOURCE,
        Action.FAIL,
        "The user's organisation blocks this OAuth client. Ask its admin to trust it, or use a service account.",
    ),
    "delegation_denied": Rule(
        Reach.SOURCE,
        Action.FAIL,
        "The service account may not act as impersonated_email. Check that address, and that a Workspace admin has "
        "granted domain-wide delegation for https://www.googleapis.com/auth/adwords. Or remove impersonated_email, "
        "and add the service account as a user in Google Ads.",
    ),
    "federation_denied": Rule(
        Reach.SOURCE,
        Action.FAIL,
        "Check the workload identity provider, and that this identity may create the service account's tokens.",
    ),
    "NO_DEFAULT_CREDENTIALS": Rule(
        Reach.TOKEN,
        Action.FAIL,
        "Attach a service account to this machine, set GOOGLE_APPLICATION_CREDENTIALS, or run "
        f"`{GCLOUD_LOGIN}`. "
        'Or name a key in the config: "credentials": {"file": "key.json"}.',
    ),
    "invalid_jwt": Rule(
        Reach.SOURCE,
        Action.FAIL,
        "Google rejects the service account's key. Make a new key if it was deleted, and check this machine's clock.",
    ),
    "invalid_client unauthorized_client deleted_client tokenError": Rule(
        Reach.SOURCE,
        Action.FAIL,
        "Check the credentials: client_id and client_secret must be those of the OAuth client that made the "
        "refresh token, and that client or service account must still exist.",
    ),
    "ACCESS_TOKEN_SCOPE_INSUFFICIENT invalid_scope": Rule(
        Reach.SOURCE,
        Action.FAIL,
        "Make a new token with the scope https://www.googleapis.com/auth/adwords. A virtual machine has it only if it "
        f"is in its --scopes. With gcloud, run `{GCLOUD_LOGIN}`.",
    ),
    "GOOGLE_ACCOUNT_DELETED": Rule(
        Reach.SOURCE,
        Action.FAIL,
        "The Google account behind the credentials is deleted. Sign in as another user, or use a service account.",
    ),
    "INVALID_EMAIL_ADDRESS": Rule(
        Reach.SOURCE, Action.FAIL, "Google does not know {user}. Check the credentials, and any impersonated_email."
    ),
    "NOT_ADS_USER": Rule(
        Reach.SOURCE,
        Action.FAIL,
        "Add {user} as a user of the Google Ads account or its manager, under Admin > Access and security.",
    ),
    # The Cloud project
    "SERVICE_DISABLED": Rule(
        Reach.SOURCE, Action.FAIL, "Enable the Google Ads API in the credentials' Google Cloud project."
    ),
    "USER_PROJECT_DENIED": Rule(
        Reach.SOURCE,
        Action.FAIL,
        "Give {user} the role Service Usage Consumer in the project that quota_project_id names, or remove that key.",
    ),
    "CLOUD_PROJECT_NOT_APPROVED_FOR_PRODUCTION DEVELOPER_TOKEN_NOT_APPROVED": Rule(
        Reach.SOURCE,
        Action.FAIL,
        "The Cloud project has Test access, which reaches test accounts only. Apply for Explorer access or higher. "
        f"{_WHICH_PROJECT}",
    ),
    "AUTHORIZATION_ERROR": Rule(
        Reach.SOURCE,
        Action.FAIL,
        "Google does not authorise the Cloud project. Check its access level on the Google Ads API's page in the Cloud "
        f"console. {_WHICH_PROJECT} If it was upgraded lately, wait, or use a new project.",
    ),
    """DEVELOPER_TOKEN_INVALID DEVELOPER_TOKEN_PARAMETER_MISSING DEVELOPER_TOKEN_PROHIBITED
    ORGANIZATION_NOT_ASSOCIATED_WITH_DEVELOPER_TOKEN""": Rule(
        Reach.SOURCE,
        Action.FAIL,
        "Google has retired developer tokens, and none is sent: access belongs to the Cloud project. Open the Google "
        "Ads API's page in the Cloud console, and see that the project has Explorer access or higher. "
        f"{_WHICH_PROJECT}",
    ),
    "DEVELOPER_TOKEN_NOT_ON_ALLOWLIST": Rule(
        Reach.POLL,
        Action.SKIP,
        "Google offers this only to Cloud projects on its allow-list. Deselect the stream, or ask Google for access.",
    ),
    """PROJECT_DISABLED MISSING_TOS CLOUD_PROJECT_NOT_UNDER_ORGANIZATION SERVICE_ACCESS_DENIED
    ORGANIZATION_NOT_APPROVED ORGANIZATION_NOT_RECOGNIZED CLOUD_PROJECT_NOT_FOUND ACCESS_PROHIBITED""": Rule(
        Reach.SOURCE,
        Action.FAIL,
        "The Cloud project is barred from the Google Ads API. Open that API's page in the Cloud console to accept "
        "its terms and check the access level, or use another project's credentials.",
    ),
    "UNSUPPORTED_VERSION HTTP_404": Rule(
        Reach.SOURCE, Action.FAIL, "If Google no longer serves API {version} or any after it, upgrade the connector."
    ),
    "INVALID_LOGIN_CUSTOMER_ID headerError": Rule(
        Reach.SOURCE, Action.FAIL, "Set login_customer_id to the ten-digit id of a manager, or clear it."
    ),
    # This machine's way to Google
    "UNTRUSTED_CERTIFICATE": Rule(
        Reach.TOKEN,
        Action.FAIL,
        "If your company inspects HTTPS, set REQUESTS_CA_BUNDLE to a PEM file that holds its certificate authority "
        "and the usual public ones. Otherwise check this machine's clock.",
    ),
    "PROXY_REFUSED": Rule(
        Reach.TOKEN,
        Action.FAIL,
        "Set HTTPS_PROXY to http://USER:PASSWORD@HOST:PORT, with special characters percent-encoded, and have the "
        "proxy allow googleads.googleapis.com and oauth2.googleapis.com.",
    ),
    # Accounts
    "TWO_STEP_VERIFICATION_NOT_ENROLLED ADVANCED_PROTECTION_NOT_ENROLLED": Rule(
        Reach.ACCOUNT,
        Action.SKIP,
        "The account's admin demands 2-Step Verification or Advanced Protection. Turn it on for {user}.",
    ),
    "CUSTOMER_NOT_FOUND CLIENT_CUSTOMER_ID_INVALID INVALID_CUSTOMER_ID": Rule(
        Reach.ACCOUNT, Action.SKIP, "No account has this id. Check customer_id; a new account takes some minutes."
    ),
    "USER_PERMISSION_DENIED INVALID_LOGIN_CUSTOMER_ID_SERVING_CUSTOMER_ID_COMBINATION HTTP_403": Rule(
        Reach.ACCOUNT,
        Action.SKIP,
        "If the account is reached through a manager, set login_customer_id to that manager's id. Otherwise add "
        "{user} as a user of the account.",
    ),
    """CUSTOMER_NOT_ENABLED INCOMPLETE_SIGNUP ACTION_NOT_PERMITTED_FOR_SUSPENDED_ACCOUNT
    ACCESS_DENIED_FOR_ACCOUNT_TYPE""": Rule(
        Reach.ACCOUNT,
        Action.SKIP,
        "The account is cancelled, suspended, unfinished or not a Google Ads account. Reactivate it, or list it "
        "in excluded_customer_ids.",
    ),
    "UNKNOWN_TIME_ZONE": Rule(
        Reach.ACCOUNT, Action.SKIP, "Upgrade the tzdata package, or list the account in excluded_customer_ids."
    ),
    "ACTION_NOT_PERMITTED authorizationError": Rule(
        Reach.POLL,
        Action.SKIP,
        "Give {user} a higher role in the account, or deselect the stream. If Google speaks of test accounts or of "
        "the Cloud project, apply for Explorer access or higher for that project.",
    ),
    "REQUESTED_METRICS_FOR_MANAGER": Rule(
        Reach.POLL, Action.SKIP, "A manager has no metrics. Set include_client_accounts to read its clients."
    ),
    "METRIC_ACCESS_DENIED": Rule(
        Reach.STREAM,
        Action.SKIP,
        "Google offers a metric in this query only to callers on its allow-list. Remove it, or ask Google for access.",
    ),
    # Quota
    "RESOURCE_EXHAUSTED": Rule(
        Reach.SOURCE,
        Action.WAIT,
        "The Cloud project's quota is spent. Set daily_operations_budget to what its access level allows (2880 on "
        "Explorer), less what other tools use.",
        default_delay=3600,
    ),
    "ACCOUNT_RESOURCE_EXHAUSTED": Rule(
        Reach.ACCOUNT, Action.WAIT, "The account's own quota is spent; it catches up afterwards.", default_delay=3600
    ),
    "RESOURCE_TEMPORARILY_EXHAUSTED HTTP_429 quotaError": Rule(
        Reach.POLL, Action.WAIT, "Google's rate limit was hit. Lower num_workers if this recurs."
    ),
    "EXCESSIVE_SHORT_TERM_QUERY_RESOURCE_CONSUMPTION": Rule(
        Reach.STREAM,
        Action.WAIT,
        "Google finds this query costly. Raise report_interval if this recurs.",
        default_delay=300,
    ),
    "EXCESSIVE_LONG_TERM_QUERY_RESOURCE_CONSUMPTION": Rule(
        Reach.STREAM,
        Action.WAIT,
        "Google finds this query costly. Raise report_interval or simplify it.",
        default_delay=3600,
    ),
    "BUDGET_SPENT": Rule(
        Reach.SOURCE, Action.DEFER, "To wait less, raise daily_operations_budget if the access level allows more."
    ),
    "OUT_OF_TIME": Rule(Reach.SOURCE, Action.DEFER, "A sync has no such limit."),
    # Transient faults
    "INTERNAL_ERROR TRANSIENT_ERROR HTTP_5XX BROKEN_REPLY internalError": Rule(
        Reach.REQUEST,
        Action.RETRY,
        "The fault is Google's, or on the way there, and not in the config. The next sync catches up.",
    ),
    "EMPTY_LIST": Rule(
        Reach.REQUEST, Action.RETRY, "The last list stays, and this answer is believed once it has stood for 3 days."
    ),
    # Its message has the advice.
    "BUG": Rule(Reach.REQUEST, Action.FAIL, ""),
    "LOCAL_DISK": Rule(
        Reach.REQUEST, Action.FAIL, "Free some space on this machine's disk, or set TMPDIR to a folder that has some."
    ),
    "UNREACHABLE": Rule(
        Reach.REQUEST, Action.RETRY, "Check this machine's network, proxy and firewall. The next sync catches up."
    ),
    "DEADLINE_EXCEEDED HTTP_504 HTTP_408 TIMED_OUT": Rule(
        Reach.REQUEST, Action.NARROW, "Google was too slow. Raise request_timeout_ms if this recurs."
    ),
    "EXPIRED_PAGE_TOKEN INVALID_PAGE_TOKEN REPEATED_PAGE_TOKEN": Rule(
        Reach.REQUEST, Action.RESTART, "Google's page token was expired or not valid. The next sync catches up."
    ),
    # Queries
    "RESPONSE_SIZE_LIMIT_EXCEEDED": Rule(
        Reach.REQUEST, Action.NARROW, "The reply is too large for Google to send. Select fewer fields."
    ),
    "REQUESTED_DATE_GRANULARITY_NOT_SUPPORTED INVALID_DATE START_DATE_TOO_OLD DATE_TOO_OLD": Rule(
        Reach.STREAM, Action.MOVE_START, "Google no longer keeps these days. Set a later start_date."
    ),
    "HTTP_4XX": Rule(
        Reach.STREAM,
        Action.FAIL,
        "Fix the custom query as Google says. If the stream is a built-in one, deselect it and upgrade the connector.",
    ),
}
RULES = {code: rule for codes, rule in _TABLE.items() for code in codes.split()}
