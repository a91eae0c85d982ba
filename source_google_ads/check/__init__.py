"""The connection test: check the credentials, accounts and queries, and explain whatever is wrong."""

import threading
import time
from collections.abc import Mapping
from concurrent.futures import Future
from datetime import UTC, datetime
from typing import Any

from source_google_ads.catalog.gaql.fields import Fields
from source_google_ads.catalog.records.layout import FieldTypes
from source_google_ads.catalog.resources.fitting import fitted, user_problems
from source_google_ads.catalog.resources.resource import Resource
from source_google_ads.catalog.resources.surprises import surprises
from source_google_ads.check.accounts import check_accounts
from source_google_ads.check.ledger_store import check_store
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

# What the test may spend, beside one operation for each stream.
MOST_OPERATIONS = 60


def check_connection(typed: Mapping[str, Any], log: Log) -> str:
    """Test a config as the user typed it. Return a summary of what works, or raise with every problem found."""
    findings = Findings()
    try:
        config = read_config(typed, findings)
    except ConfigError as error:
        raise ConfigError(*error.problems, *findings.warnings) from None
    api = Requests(config, MOST_OPERATIONS + len(config.offered), MOST_SECONDS, log)
    summary = _check_store_in_time(config, findings)
    is_transient = False
    try:
        summary += _check_google(config, api, findings)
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
    warning_lines = [f"Warning: {warning}" for warning in warnings]
    cost_line = f"The test spent {api.spent} operations."
    if findings.problems:
        failure = ConfigError(*findings.problems, *warning_lines, cost_line)
        failure.is_transient = is_transient
        raise failure
    log.info("\n".join([*summary, cost_line]))
    return "\n".join([*summary, *warning_lines, cost_line])


def _check_store_in_time(config: Config, findings: Findings) -> list[str]:
    """Test the ledger store in a thread of its own, so that one that stalls leaves time for Google."""
    summary: Future[list[str]] = Future()
    # The thread has its own, so that one that answers too late changes nothing.
    store_findings = Findings()

    def run_test() -> None:
        try:
            summary.set_result(check_store(config, store_findings))
        except Exception as error:
            summary.set_exception(error)

    threading.Thread(target=run_test, daemon=True).start()
    try:
        lines = summary.result(timeout=MOST_SECONDS / 3)
    except TimeoutError:
        findings.warnings.append("The ledger store was not tested, since it did not answer in time.")
        return []
    findings.problems += store_findings.problems
    findings.warnings += store_findings.warnings
    return lines


def _check_google(config: Config, api: Requests, findings: Findings) -> list[str]:
    """Test the streams' fields, a sample of the accounts and each stream's query, and give the summary's lines."""
    now = time.time()
    for resource in config.custom_queries:
        findings.warnings += surprises(resource)
    streams = _readable_streams(config, api, findings)
    today = datetime.fromtimestamp(now, UTC).date()
    findings.warnings += version_warnings(config.api_version, api.endpoint.version, today)
    sample = check_accounts(config, api, findings, int(now))
    if not sample.readable:
        return []
    trial_lines = try_streams(streams, sample, config, api, findings, now)
    expected = forecast(config, list(streams) or config.offered, sample.count_in(config), int(now))
    findings.warnings += expected.warnings
    accounts = ", ".join(str(account) for account in sample.readable)
    return [f"Connected to {accounts}.", *trial_lines, *expected.lines]


def _readable_streams(config: Config, api: Requests, findings: Findings) -> dict[Resource, FieldTypes]:
    """Check each stream against Google's field metadata, and give those that are worth a trial, with their types."""
    try:
        fields = api.call(FIELD_LIST, fetch_fields)
    except ApiError as error:
        for query in config.custom_queries:
            findings.problems += [f"{query.label}: {refusal}" for refusal in query.refusals]
        if error.rule.reach is not Reach.REQUEST:
            raise
        findings.warnings.append(f"The queries could not be checked. {error}")
        return {}
    invalid = _check_user_queries(config, fields, findings, is_sunset=api.endpoint.version != config.api_version)
    offered = {resource.name for resource in config.offered}
    streams = {}
    for resource in config.offered:
        if (resource.history_of or resource.name) in invalid:
            continue
        if resource.history_of in offered:
            continue  # a history table has its entity's query, which is tested already
        types = FieldTypes.of(resource, fields)
        why_unreadable = unreadable(resource, types)
        if why_unreadable:
            findings.warnings.append(str(why_unreadable))
        else:
            streams[fitted(resource, types.splits_by_period)] = types
    return streams


def _check_user_queries(config: Config, fields: Fields, findings: Findings, is_sunset: bool) -> set[str]:
    """Check the custom queries and the built-in streams that the user extended, and name those that are invalid."""
    extended = [
        resource
        for resource in config.built_in.values()
        if (resource.extra_fields or resource.refusals) and not resource.history_of
    ]
    invalid = set()
    for resource in (*extended, *config.custom_queries):
        problems = user_problems(resource, fields, is_sunset)
        if problems:
            invalid.add(resource.name)
        if is_sunset:
            # Only warn of a query that an API version's sunset broke, since a failed test would block every stream.
            findings.warnings += problems
        else:
            findings.problems += problems
    return invalid
