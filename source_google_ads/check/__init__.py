"""The connection test: prove the credentials, accounts and queries, and explain whatever is wrong."""

import logging
import time
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from source_google_ads.api.errors import ApiError, Scope
from source_google_ads.api.fields import fetch_fields, sunset_warnings
from source_google_ads.check.accounts import prove_accounts
from source_google_ads.check.forecast import forecast
from source_google_ads.check.permit import LimitedApi
from source_google_ads.check.probes import probe
from source_google_ads.check.state_size import prove_store
from source_google_ads.config import Config, read_config
from source_google_ads.config.form import Findings
from source_google_ads.engine.field_types import field_problems
from source_google_ads.problems import ConfigError
from source_google_ads.records.layout import FieldTypes
from source_google_ads.resources.custom import surprises
from source_google_ads.resources.resource import Resource

logger = logging.getLogger("airbyte")

MOST_OPERATIONS = 60


def check_connection(typed: Mapping[str, Any]) -> str:
    """Say what was proved, or raise with every problem found."""
    findings = Findings()
    try:
        config = read_config(typed, findings)
    except ConfigError as error:
        raise ConfigError(*error.problems, *findings.warnings) from None
    api = LimitedApi(config, MOST_OPERATIONS + len(config.custom_queries))
    proved, will_pass = prove_store(config, findings), False
    try:
        proved += _test(config, api, findings)
    except ApiError as error:
        if error.postpones:
            # A failed test would block every stream, and a sync knows how to wait.
            findings.warnings.append(f"The test stopped early. {error}")
        else:
            will_pass = error.is_transient and not findings.problems
            findings.problems.append(str(error))

    warnings = list(dict.fromkeys(findings.warnings))
    for warning in warnings:
        logger.warning("%s", warning)
    closing = [*(f"Warning: {warning}" for warning in warnings), f"The test spent {api.spent} operations."]
    if findings.problems:
        failure = ConfigError(*findings.problems, *closing)
        failure.is_transient = will_pass
        raise failure
    logger.info("%s", "\n".join([*proved, closing[-1]]))
    return "\n".join([*proved, *closing])


def _test(config: Config, api: LimitedApi, findings: Findings) -> list[str]:
    now = time.time()
    findings.warnings += sunset_warnings(config.api_version, datetime.fromtimestamp(now, UTC).date())
    findings.warnings += [surprise for resource in config.custom_queries for surprise in surprises(resource)]
    custom = _valid_custom_queries(config, api, findings)
    sample = prove_accounts(config, api, findings, int(now))
    if not sample.readable:
        return []
    return [
        f"Connected to {', '.join(map(str, sample.readable))}.",
        *probe([*custom, *config.resources], sample, config, api, findings, now),
        forecast(config, sample, findings),
    ]


def _valid_custom_queries(config: Config, api: LimitedApi, findings: Findings) -> list[Resource]:
    try:
        fields = fetch_fields(api.client()) if config.custom_queries else {}
    except ApiError as error:
        if error.rule.scope is not Scope.REQUEST:
            raise
        findings.warnings.append(f"The custom queries could not be checked. {error}")
        return []
    valid = []
    for resource in config.custom_queries:
        if problems := field_problems(resource, fields):
            findings.problems += problems
        else:
            valid.append(replace(resource, query=FieldTypes.of(resource.query, fields).spelled(resource.query)))
    return valid
