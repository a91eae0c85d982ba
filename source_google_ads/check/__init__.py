"""The connection test: check the credentials, accounts and queries, and explain whatever is wrong."""

import threading
import time
from collections.abc import Mapping
from concurrent.futures import Future
from datetime import UTC, datetime
from typing import Any

from source_google_ads.catalog.records.layout import FieldTypes
from source_google_ads.catalog.resources.fitting import fitted, user_problems
from source_google_ads.catalog.resources.resource import Resource
from source_google_ads.catalog.resources.surprises import surprises
from source_google_ads.check.accounts import check_accounts
from source_google_ads.check.state_size import check_store
from source_google_ads.check.trials import try_streams
from source_google_ads.common.log import Log
from source_google_ads.common.problems import ConfigError
from source_google_ads.config import Config, read_config
from source_google_ads.config.form import Findings
from source_google_ads.engine.running.jobs import FIELD_LIST
from source_google_ads.engine.running.requests import MOST_SECONDS, Requests
from source_google_ads.engine.scheduling.forecast import forecast
from source_google_ads.engine.setup.field_types import unreadable
from source_google_ads.google.api.errors import ApiError, Reach
from source_google_ads.google.api.fields import fetch_fields
from source_google_ads.google.api.versions import version_warnings

MOST_OPERATIONS = 60


def check_connection(typed: Mapping[str, Any], log: Log) -> str:
    """Return a summary of what works, or raise with every problem found."""
    findings = Findings()
    try:
        config = read_config(typed, findings)
    except ConfigError as error:
        raise ConfigError(*error.problems, *findings.warnings) from None
    api = Requests(config, MOST_OPERATIONS + len(config.offered), MOST_SECONDS, log)
    summary, is_transient = _check_store_in_time(config, findings), False
    try:
        summary += _test(config, api, findings)
    except ApiError as error:
        if error.postpones:
            # Only warn: a failed test would block every stream, while a sync can wait for the quota.
            findings.warnings.append(f"The test stopped early. {error}")
        else:
            is_transient = error.is_transient and not findings.problems
            findings.problems.append(str(error))

    warnings = list(dict.fromkeys(findings.warnings))
    for warning in warnings:
        log.warn(warning)
    closing = [*(f"Warning: {warning}" for warning in warnings), f"The test spent {api.spent} operations."]
    if findings.problems:
        failure = ConfigError(*findings.problems, *closing)
        failure.is_transient = is_transient
        raise failure
    log.info("\n".join([*summary, closing[-1]]))
    return "\n".join([*summary, *closing])


def _check_store_in_time(config: Config, findings: Findings) -> list[str]:
    """Test the ledger store in a thread of its own, so that one that stalls leaves time for Google."""
    summary: Future[list[str]] = Future()
    found = Findings()

    def work() -> None:
        try:
            summary.set_result(check_store(config, found))
        except Exception as error:
            summary.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    try:
        lines = summary.result(MOST_SECONDS / 3)
    except TimeoutError:
        findings.warnings.append("The ledger store was not tested, since it did not answer in time.")
        return []
    findings.problems += found.problems
    findings.warnings += found.warnings
    return lines


def _test(config: Config, api: Requests, findings: Findings) -> list[str]:
    now = time.time()
    findings.warnings += [surprise for resource in config.custom_queries for surprise in surprises(resource)]
    streams = _readable_streams(config, api, findings)
    today = datetime.fromtimestamp(now, UTC).date()
    findings.warnings += version_warnings(config.api_version, api.endpoint.version, today)
    sample = check_accounts(config, api, findings, int(now))
    if not sample.readable:
        return []
    trials = try_streams(streams, sample, config, api, findings, now)
    expected = forecast(config, list(streams) or config.offered, sample.count_in(config), int(now))
    findings.warnings += expected.warnings
    return [f"Connected to {', '.join(map(str, sample.readable))}.", *trials, *expected.lines]


def _readable_streams(config: Config, api: Requests, findings: Findings) -> dict[Resource, FieldTypes]:
    """Check each stream against Google's field metadata. A history table is skipped if its entity is tested."""
    try:
        fields = api.call(FIELD_LIST, fetch_fields)
    except ApiError as error:
        findings.problems += [f"{each.label}: {refusal}" for each in config.custom_queries for refusal in each.refusals]
        if error.rule.reach is not Reach.REQUEST:
            raise
        findings.warnings.append(f"The queries could not be checked. {error}")
        return {}
    streams, names = {}, {resource.name for resource in config.offered}
    extended = [each for each in config.built_in.values() if (each.extra_fields or each.refusals) and not each.base]
    is_sunset = api.endpoint.version != config.api_version
    problems = {each.name: user_problems(each, fields, is_sunset) for each in (*extended, *config.custom_queries)}
    # Only warn of a query that an API version's sunset broke, since a failed test would block every stream.
    (findings.warnings if is_sunset else findings.problems).extend(
        problem for each in problems.values() for problem in each
    )
    for resource in config.offered:
        if not problems.get(resource.base or resource.name) and resource.base not in names:
            types = FieldTypes.of(resource, fields)
            if stopped := unreadable(resource, types):
                findings.warnings.append(str(stopped))
            else:
                streams[fitted(resource, types.splits_by_period)] = types
    return streams
