"""Failures in the form that the CDK reports."""

from collections.abc import Iterator
from contextlib import contextmanager

from airbyte_cdk.models import FailureType
from airbyte_cdk.utils.airbyte_secrets_utils import add_to_secrets
from airbyte_cdk.utils.traced_exception import AirbyteTracedException

from source_google_ads.common.problems import as_source_error
from source_google_ads.common.redaction import known_secrets


def traced(error: Exception) -> AirbyteTracedException:
    """Wrap an error in the CDK's exception, whose type tells the platform whether to retry."""
    # A stack trace may quote anything, and the CDK filters it only for the secrets that it was told.
    for secret in known_secrets.copy():
        add_to_secrets(secret)
    if isinstance(error, AirbyteTracedException):
        return error
    failure = as_source_error(error)
    is_unforeseen = failure is not error
    if failure.tells_of_bug or is_unforeseen:
        failure_type = FailureType.system_error
    elif failure.is_transient:
        failure_type = FailureType.transient_error
    else:
        failure_type = FailureType.config_error
    return AirbyteTracedException(
        internal_message=str(failure), message=str(failure), failure_type=failure_type, exception=error
    )


@contextmanager
def tracing() -> Iterator[None]:
    """Raise any error as the CDK's exception."""
    try:
        yield
    except Exception as error:
        raise traced(error) from None
