"""The error of a failed request, which carries its rule from the table in rules.py."""

import re

from source_google_ads.common.problems import Bug, SourceError, UnreadableValue, as_source_error
from source_google_ads.google.api.rules import RULES as RULES
from source_google_ads.google.api.rules import Action as Action
from source_google_ads.google.api.rules import Reach as Reach
from source_google_ads.google.api.rules import Rule as Rule

# A client sleeps this long at most. A longer delay becomes a pause, which outlasts the sync.
LONGEST_WAIT_SECONDS = 60
# The code for an account that was skipped because of an error in other accounts.
NOT_ASKED = "NOT_ASKED"
# The code for a stream that cannot be read until the user acts.
STREAM_STOPPED = "STREAM_STOPPED"
_LONGEST_KEPT_MESSAGE = 800


class ApiError(SourceError):
    """A request that failed, with the rule for it and a message fit for the user."""

    def __init__(
        self,
        code: str,
        rule: Rule,
        message: str,
        delay: float | None = None,
        explanation: str = "",
        request_id: str = "",
    ) -> None:
        self.code = code
        self.rule = rule
        # Google's own words, without our advice.
        self.explanation = explanation
        self.request_id = request_id
        # The daily operations limit of the access level that Google's refusal names, if it names one.
        self.access_limit: int | None = None
        # The seconds to wait before asking again.
        self.delay = rule.default_delay if delay is None else delay
        self.is_transient = rule.reach is Reach.REQUEST or self.postpones
        super().__init__(message)

    def reworded(self, message: str) -> "ApiError":
        """Copy the error, with another message."""
        return ApiError(
            self.code, self.rule, message, delay=self.delay, explanation=self.explanation, request_id=self.request_id
        )

    @property
    def brief(self) -> str:
        """Give the message, cut to a length that state can hold."""
        return str(self)[:_LONGEST_KEPT_MESSAGE]

    @property
    def postpones(self) -> bool:
        """Tell whether the read only has to wait, for quota or time, and has not failed."""
        return self.rule.action in (Action.WAIT, Action.DEFER)

    @property
    def is_fault(self) -> bool:
        """Tell whether this is a failure. An incremental sync only warns of a skipped account or a quota wait."""
        return not self.postpones and self.rule.action is not Action.SKIP

    @property
    def is_fatal(self) -> bool:
        """Tell whether the code says that no request can succeed until the user acts."""
        return self.rule.reach in (Reach.SOURCE, Reach.TOKEN) and not self.postpones

    @property
    def refuses_account(self) -> bool:
        return self.rule.reach is Reach.ACCOUNT and self.rule.action is Action.SKIP

    @property
    def is_out_of_budget(self) -> bool:
        return self.code == "BUDGET_SPENT"

    @property
    def needs_smaller_query(self) -> bool:
        """Tell whether asking for less at a time may work."""
        return self.rule.action is Action.NARROW

    @property
    def is_time_out(self) -> bool:
        return self.rule is RULES["TIMED_OUT"]


def without_ids(message: str) -> str:
    """Take the account and the request out of a message, so that one fault reads the same wherever it was met.

    >>> without_ids("Google answered HTTP 500 for account 1234567890 (request a-1): no.")
    'Google answered HTTP 500: no.'
    """
    return re.sub(r" for account \d{10}( \([^)]*\))?| \(request [^)]*\)", "", message)


def stream_error(message: str) -> ApiError:
    """Make an error that stops one stream until the user acts."""
    return ApiError(STREAM_STOPPED, RULES["HTTP_4XX"], message)


def as_api_error(error: Exception) -> ApiError:
    """Give any exception that ended a read a rule, so that the fault policy can limit it to that read."""
    if isinstance(error, ApiError):
        return error
    failure = as_source_error(error)
    if isinstance(error, OSError):  # the network's errors have become ApiErrors by now
        return disk_error(error)
    if isinstance(failure, Bug):
        return ApiError("BUG", RULES["BUG"], str(failure), explanation=failure.summary)
    if isinstance(failure, UnreadableValue):
        return own_error("BROKEN_REPLY", str(failure))
    return stream_error(str(failure))


def disk_error(error: OSError) -> ApiError:
    return own_error("LOCAL_DISK", f"Rows could not be written to a temporary file: {error.strerror or error}.")


def own_error(code: str, what_happened: str) -> ApiError:
    """Make an error that the connector detected itself, with the table's advice for its code."""
    return ApiError(code, RULES[code], f"{what_happened} {RULES[code].advice}")
