"""Classify BigQuery's failures as transient or not, and turn them into messages for the user."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

import requests
from google.api_core.exceptions import GoogleAPICallError, GoogleAPIError, RetryError
from google.api_core.retry import Retry
from google.auth.exceptions import GoogleAuthError, TransportError

from source_google_ads.warehouse.address import Address
from source_google_ads.warehouse.databases.interface import WarehouseError, WarehouseLost, brief

DRIVER_ERRORS = (GoogleAPIError, GoogleAuthError, requests.RequestException, ConnectionError)
# How long one request may wait for an answer, and for how long it is retried.
TIMEOUT_SECONDS = 120
RETRY_SECONDS = 180

# Our own reasons, for failures to which BigQuery gives none, or a misleading one.
_UNREACHABLE = "unreachable"
_SIGN_IN = "signIn"
_CONFLICT = "conflict"
_UNTRUSTED = "untrusted"

_REASON_BY_STATUS = {401: _SIGN_IN, 408: "backendError", 429: "rateLimitExceeded"}
_SERVER_FAULTS = {"backendError", "internalError", "jobBackendError", "jobInternalError", _UNREACHABLE}
_RATE_LIMITS = {"rateLimitExceeded", "jobRateLimitExceeded"}
# By reason, the words that follow "The warehouse ADDRESS".
_CAUSES = {
    "accessDenied": (
        "denied access. This login needs the role BigQuery Job User on the project, or on job_project if the URL has "
        "one. To write it needs BigQuery Data Editor on the dataset, or on the project if sync is to create the "
        "dataset; to read, BigQuery Data Viewer."
    ),
    "accessNotConfigured": "is turned off. Enable the BigQuery API in the Google Cloud console.",
    "billingNotEnabled": "has no billing account, and BigQuery's free sandbox cannot change rows. Link one.",
    "quotaExceeded": "has used up a quota. Wait for it to refill, or raise it in the Google Cloud console.",
    _SIGN_IN: "cannot be signed in to. Check that the key or login is still valid, and this machine's clock.",
    _UNTRUSTED: (
        "has a certificate that is not trusted. If your company inspects HTTPS, set REQUESTS_CA_BUNDLE to a PEM file "
        "that holds its certificate authority."
    ),
    _CONFLICT: "kept cancelling this run's changes, since something else was changing the same table.",
    **dict.fromkeys(_RATE_LIMITS, "kept refusing requests for their rate. Run fewer shards at once, or run again."),
    **dict.fromkeys(_SERVER_FAULTS, "kept failing on Google's side. Run again later."),
    _UNREACHABLE: "cannot be reached. Check the network.",
}


class Failure(NamedTuple):
    """Why a request or a job failed: one of BigQuery's reasons, or one of our 4."""

    reason: str
    message: str

    @classmethod
    def of_job(cls, error: Mapping[str, str]) -> "Failure":
        """Classify the error that a finished job reports."""
        reason = error.get("reason", "")
        message = error.get("message", "")
        # BigQuery calls a conflict an invalid query.
        is_conflict = "due to concurrent update" in message or "Too many DML statements outstanding" in message
        return cls(_CONFLICT if is_conflict else reason, message)

    @classmethod
    def of(cls, error: Exception) -> "Failure":
        """Classify an exception of Google's client, of its sign-in, or of the network."""
        if isinstance(error, RetryError) and error.cause:
            return cls.of(error.cause)
        if isinstance(error, GoogleAPICallError):
            return cls._of_http_error(error)
        if isinstance(error, GoogleAuthError) and not isinstance(error, TransportError) and not error.retryable:
            return cls(_SIGN_IN, str(error.args[0]))
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            return cls(_UNTRUSTED, str(error))
        return cls(_UNREACHABLE, str(error))

    @classmethod
    def _of_http_error(cls, error: GoogleAPICallError) -> "Failure":
        """Go by the HTTP status where that decides, and else by the first error in the reply."""
        details = [detail for detail in error.errors if isinstance(detail, Mapping)]
        first_detail = details[0] if details else {}
        failure = cls.of_job({"message": error.message, **first_detail})
        status = error.code or 0
        if status >= 500:
            return cls("backendError", failure.message)
        return cls(_REASON_BY_STATUS.get(status, failure.reason), failure.message)

    @property
    def is_transient(self) -> bool:
        return self.reason in {*_SERVER_FAULTS, *_RATE_LIMITS, _CONFLICT}

    @property
    def leaves_doubt(self) -> bool:
        """Whether the request or job may have taken effect despite the failure."""
        return self.reason in {*_SERVER_FAULTS, "stopped", "timeout"}

    def as_error(self, address: Address, is_lost: bool = False) -> WarehouseError:
        """Word the failure for the user. With `is_lost`, or with BigQuery out of reach, it ends the run's writing."""
        error_class = WarehouseLost if is_lost or self.reason == _UNREACHABLE else WarehouseError
        cause = _CAUSES.get(self.reason, "refused a request.")
        error = error_class(f"The warehouse {address} {cause} It said: {brief(self.message)}")
        error.is_transient = self.is_transient
        return error


def is_transient(error: Exception) -> bool:
    return isinstance(error, DRIVER_ERRORS) and Failure.of(error).is_transient


def retry_policy() -> Retry:
    """Retry a request's transient failures, with growing waits."""
    return Retry(is_transient, initial=0.5, maximum=20, timeout=RETRY_SECONDS)


@contextmanager
def translating_errors(address: Address) -> Iterator[None]:
    """Turn the driver's exceptions into ours."""
    try:
        yield
    except DRIVER_ERRORS as error:
        raise Failure.of(error).as_error(address) from None
