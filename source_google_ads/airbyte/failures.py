"""Failures in the form that the CDK reports."""

from collections.abc import Iterator
from contextlib import contextmanager

from airbyte_cdk.models import FailureType
from airbyte_cdk.utils.airbyte_secrets_utils import add_to_secrets
from airbyte_cdk.utils.traced_exception import AirbyteTracedException

from source_google_ads.common.problems import as_source_error
from source_google_ads.common.redaction import known_secrets


def traced(error: Exception) -> AirbyteTracedException:
    # A stack trace may quote anything, and the CDK filters it only for the secrets that it was told.
    for secret in known_secrets.copy():
        add_to_secrets(secret)
    if isinstance(error, AirbyteTracedException):
        return error
    failure = as_source_error(error)
    kind = FailureType.transient_error if failure.is_transient else FailureType.config_error
    if failure.tells_of_bug or failure is not error:
        kind = FailureType.system_error
    return AirbyteTracedException(str(failure), str(failure), kind, error)


@contextmanager
def tracing() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise traced(error) from None
