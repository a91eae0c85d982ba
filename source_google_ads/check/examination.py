"""What `doctor` does in one account: sync a recent week of every stream, and check the rows."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from decimal import Decimal
from typing import Any

import msgspec
from jsonschema import Draft7Validator, FormatChecker

from source_google_ads.catalog.gaql.dates import DateRange
from source_google_ads.catalog.records.spool import Chunk
from source_google_ads.catalog.resources.reports import AD_SPEND_DAILY
from source_google_ads.catalog.resources.resource import Kind, Resource
from source_google_ads.catalog.resources.rules import SHARED_IDENTITIES
from source_google_ads.common.days import Span
from source_google_ads.common.log import SILENT
from source_google_ads.common.problems import ConfigError, some_of
from source_google_ads.config import Config
from source_google_ads.config.values import Shard
from source_google_ads.engine.events import Replacement, Selection, StreamEnded
from source_google_ads.engine.running.jobs import CHANGE_FEED
from source_google_ads.engine.sync import Sync
from source_google_ads.google.accounts.account import Account
from source_google_ads.google.api.errors import ApiError
from source_google_ads.readers.costs import queries_for

# Two checks that belong to no one stream, and are listed like streams.
FEED_CHECK = "change feed answers"
SPEND_CHECK = "spend agrees"
CHECKS = (FEED_CHECK, SPEND_CHECK)
# Each has all that an account spends. The first is the one that the others are compared with.
_SPEND_STREAMS = ("customer_performance", "campaign_performance", AD_SPEND_DAILY.name)
_NOT_READ = "not read"
_NOT_FINISHED = "not finished"
# The rows of each stream whose types are checked.
_MOST_VALIDATED = 500
# Rows that Google returns with the same primary key get a numbered suffix on their id.
_NUMBERED = re.compile(r"(.*)\|%\d+")
_decode = msgspec.json.Decoder(float_hook=Decimal).decode


@dataclass(frozen=True)
class Finding:
    """Something wrong with one stream in one account. Only `what` and `error` may be shown in public."""

    what: str
    detail: str = ""
    error: ApiError | None = None


@dataclass
class Examination:
    """The rows and findings of each stream in one account."""

    account: Account
    rows: Counter[str] = field(default_factory=Counter)
    findings: defaultdict[str, list[Finding]] = field(default_factory=lambda: defaultdict(list))
    operations: int = 0
    api_version: str = ""


def estimated_cost(resources: Sequence[Resource], week: Span) -> int:
    """Estimate, on the high side, the operations that examining one account takes."""
    operations = 3  # the field list, the account and its change feed
    for resource in resources:
        # There may be several campaigns to go through.
        operations += queries_for(resource, week) * (1 + len(resource.fan_outs))
        operations += 2 * resource.daily_queries
        if resource.kind is Kind.LOG:
            operations += 1  # for its rows' parents
        if resource.derived_parents:
            operations += 1  # for the account's goals
    return operations


def examine(
    config: Config, resources: Sequence[Resource], account: Account, week: Span, most_operations: int
) -> Examination:
    """Read and check a week of one account. It runs the engine itself, so every query is the one that a sync sends."""
    selections = [
        Selection(replace(resource, dates=DateRange()), is_incremental=resource.kind is not Kind.AS_WRITTEN)
        for resource in resources
    ]
    # It is silent, since the findings tell of the same problems.
    sync = Sync(_config_for(config, account, week), selections, SILENT)
    sync.spend_at_most(most_operations)
    examination = Examination(account)
    inspector = _RowInspector(sync.columns(), examination)
    failures = _run_sync(sync, inspector)
    inspector.note_findings(resources, rows_read={progress.stream: progress.rows_read for progress in sync.progress})
    _note_unread_streams(sync, failures, examination)
    _note_change_feed(sync, examination)
    _note_fields_left_out(sync, examination)
    if all(_was_read(stream, examination) for stream in _SPEND_STREAMS):
        examination.findings[SPEND_CHECK] = list(inspector.spend_findings())
    examination.operations = sync.operations_spent
    examination.api_version = sync.api_version
    return examination


def _config_for(config: Config, account: Account, week: Span) -> Config:
    """Narrow a config to one account and one week, with no budget."""
    return replace(
        config,
        customer_ids=(account.id,),
        login_customer_id=account.login,
        include_client_accounts=False,
        excluded_customer_ids=frozenset(),
        account_labels=frozenset(),
        shard=Shard(),
        start_date=date.fromordinal(week.first),
        end_date=date.fromordinal(week.last),
        start_positions={},
        conversion_window_days=30,
        daily_operations_budget=0,
        resync=(),
    )


def _run_sync(sync: Sync, inspector: "_RowInspector") -> dict[str, Exception]:
    """Show every row to the inspector, and give the errors of the streams that failed."""
    failures = {}
    with suppress(ConfigError):  # a refused account is reported under each stream, from its statuses
        for event in sync.run():
            if isinstance(event, Replacement):
                for chunk in event.chunks:
                    inspector.take(event.stream, chunk)
            elif isinstance(event, StreamEnded) and event.error:
                failures[event.stream] = event.error
    return failures


def _note_unread_streams(sync: Sync, failures: dict[str, Exception], examination: Examination) -> None:
    """Note why a stream was not read: the account's error, or else the stream's failure, or else its status."""
    for status in sync.statuses():
        error = sync.error_of(status.stream, status.account_id) if status.problem else None
        if error and error.is_out_of_budget:
            finding = Finding(_NOT_FINISHED, "It costs more than doctor may spend.")
        elif error:
            finding = Finding(_NOT_READ, str(error), error)
        elif status.stream in failures:
            finding = Finding(_NOT_READ, str(failures.pop(status.stream)))
        elif status.problem and status.problem.message:
            finding = Finding(_NOT_READ, status.problem.message)
        else:
            continue
        examination.findings[status.stream].append(finding)


def _note_change_feed(sync: Sync, examination: Examination) -> None:
    error = sync.error_of(CHANGE_FEED, examination.account.id)
    examination.findings[FEED_CHECK] = [Finding(_NOT_READ, str(error), error)] if error else []


def _note_fields_left_out(sync: Sync, examination: Examination) -> None:
    """Note each stream's fields that Google lacks or refuses."""
    for stream, _, _ in sync.readers():
        left_out = list(stream.field_types.missing)
        for position in stream.state.positions.values():
            left_out += position.health.refused_fields
        if left_out:
            examination.findings[stream.resource.name].append(Finding(f"read without {some_of(left_out)}"))


def _was_read(stream: str, examination: Examination) -> bool:
    return not any(finding.what in (_NOT_READ, _NOT_FINISHED) for finding in examination.findings.get(stream, ()))


class _RowInspector:
    """Counts one account's rows, and checks their ids, their types and their spend."""

    def __init__(self, columns: Mapping[str, dict[str, Any]], examination: Examination) -> None:
        self._examination = examination
        # These are by stream.
        self._validators = {
            stream: Draft7Validator({"properties": properties}, format_checker=FormatChecker(["date"]))
            for stream, properties in columns.items()
        }
        self._ids: defaultdict[str, set[str]] = defaultdict(set)
        self._mistyped_columns: defaultdict[str, set[str]] = defaultdict(set)
        # The spend in micros, by day and then by stream.
        self._micros: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def take(self, stream: str, chunk: Chunk) -> None:
        """Count a chunk's rows, and keep their ids, their mistyped columns and their spend."""
        for line in chunk.lines.splitlines():
            # A line is a JSON object that still lacks the chunk's stamp and its closing brace.
            row = _decode(line + chunk.stamp + b"}")
            self._examination.rows[stream] += 1
            self._ids[stream].add(row.get("id", ""))
            if self._examination.rows[stream] <= _MOST_VALIDATED:
                errors = self._validators[stream].iter_errors(row)
                self._mistyped_columns[stream].update(str(error.path[0]) for error in errors)
            if stream in _SPEND_STREAMS:
                # ad_spend_daily has columns of its own for the day and the spend.
                day = row.get("stat_date") or row["segments_date"]
                micros = row["spend"] * 10**6 if "spend" in row else row["metrics_cost_micros"]
                self._micros[day][stream] += int(micros or 0)

    def note_findings(self, resources: Sequence[Resource], rows_read: Mapping[str, int]) -> None:
        """After the last row: note each stream's mistyped columns and, where ids must be unique, repeated ids."""
        for resource in resources:
            stream = resource.name
            mistyped = sorted(self._mistyped_columns[stream])
            if mistyped:
                self._examination.findings[stream].append(Finding(f"values of another type in {some_of(mistyped)}"))
            if resource.kind is Kind.AS_WRITTEN or SHARED_IDENTITIES.fullmatch(resource.query.resource):
                continue
            repeats = self._repeated_ids(stream, rows_read)
            if repeats:
                self._examination.findings[stream].append(Finding("repeated ids", f"{repeats:,} rows repeat an id."))

    def _repeated_ids(self, stream: str, rows_read: Mapping[str, int]) -> int:
        """Count the rows that have another row's id, either as it is or with a number added."""
        ids = self._ids[stream]
        if not ids:
            return 0
        repeats = max(rows_read[stream], self._examination.rows[stream]) - len(ids)
        for row_id in ids:
            numbered = _NUMBERED.fullmatch(row_id)
            if numbered and numbered[1] in ids:
                repeats += 1
        return repeats

    def spend_findings(self) -> Iterator[Finding]:
        """Yield a finding for each report whose spend differs from the account's on any day."""
        account_report, *other_reports = _SPEND_STREAMS
        for report in other_reports:
            days = sorted(day for day, micros in self._micros.items() if micros[report] != micros[account_report])
            if days:
                spends = f"{self._spend(report, days):,.6f} against {self._spend(account_report, days):,.6f}"
                yield Finding(f"{report} differs from {account_report}", f"On {some_of(days)}: {spends}.")

    def _spend(self, stream: str, days: Sequence[str]) -> float:
        return math.fsum(self._micros[day][stream] for day in days) / 1e6
