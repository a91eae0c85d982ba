"""What `doctor` does in one account: sync a recent week of every stream, and check the rows."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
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

FEED_CHECK, SPEND_CHECK = CHECKS = ("change feed answers", "spend agrees")
_SPEND_STREAMS = ("customer_performance", "campaign_performance", AD_SPEND_DAILY.name)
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
    def queries(resource: Resource) -> int:
        # There may be several campaigns to go through, and a further query for a log's parents or an account's goals.
        further = 2 * resource.daily_queries + (resource.kind is Kind.LOG) + bool(resource.derived)
        return queries_for(resource, week) * (1 + len(resource.fan_outs)) + further

    return 3 + sum(map(queries, resources))  # the field list, the account and its change feed


def examine(
    config: Config, resources: Sequence[Resource], account: Account, week: Span, most_operations: int
) -> Examination:
    """Run the engine itself, so that every query is the one that a sync sends."""
    for_one_week = replace(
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
    selections = [Selection(replace(each, dates=DateRange()), each.kind is not Kind.AS_WRITTEN) for each in resources]
    # It is silent, since the findings tell of the same problems.
    sync = Sync(for_one_week, selections, SILENT)
    found = Examination(account)
    sync.spend_at_most(most_operations)
    inspector, failures = _Inspector(sync.columns(), found), {}
    with suppress(ConfigError):  # a refused account is reported under each stream below
        for event in sync.run():
            if isinstance(event, Replacement):
                for chunk in event.chunks:
                    inspector.take(event.stream, chunk)
            elif isinstance(event, StreamEnded) and event.error:
                failures[event.stream] = event.error
    inspector.finish(resources, {each.stream: each.rows_read for each in sync.progress})
    for status in sync.statuses():
        error = sync.error_of(status.stream, status.account_id) if status.problem else None
        if error and error.is_out_of_budget:
            found.findings[status.stream].append(Finding("not finished", "It costs more than doctor may spend."))
        elif cause := error or failures.pop(status.stream, None) or (status.problem and status.problem.message):
            found.findings[status.stream].append(Finding("not read", str(cause), error))
    feed_error = sync.error_of(CHANGE_FEED, account.id)
    found.findings[FEED_CHECK] = [Finding("not read", str(feed_error), feed_error)] if feed_error else []
    for context, _, _ in sync.readers():
        refused = (name for each in context.state.positions.values() for name in each.health.refused_fields)
        if left_out := [*context.field_types.missing, *refused]:
            found.findings[context.resource.name].append(Finding(f"read without {some_of(left_out)}"))
    if not any(each.what.startswith("not ") for name in _SPEND_STREAMS for each in found.findings.get(name, ())):
        found.findings[SPEND_CHECK] = list(inspector.spend_findings())
    found.operations, found.api_version = sync.operations_spent, sync.api_version
    return found


class _Inspector:
    """Counts rows, and checks their ids, their types and their spend."""

    def __init__(self, columns: dict[str, dict[str, Any]], found: Examination) -> None:
        self.streams = {
            name: Draft7Validator({"properties": properties}, format_checker=FormatChecker(["date"]))
            for name, properties in columns.items()
        }
        self._found = found
        self._ids: defaultdict[str, set[str]] = defaultdict(set)
        self._mistyped_columns: defaultdict[str, set[str]] = defaultdict(set)
        self._micros: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def take(self, name: str, chunk: Chunk) -> None:
        for line in chunk.lines.splitlines():
            row = _decode(line + chunk.stamp + b"}")
            self._found.rows[name] += 1
            self._ids[name].add(row.get("id", ""))
            if self._found.rows[name] <= _MOST_VALIDATED:
                self._mistyped_columns[name].update(str(error.path[0]) for error in self.streams[name].iter_errors(row))
            if name in _SPEND_STREAMS:
                micros = row["spend"] * 10**6 if "spend" in row else row["metrics_cost_micros"]
                self._micros[row.get("stat_date") or row["segments_date"]][name] += int(micros or 0)

    def finish(self, resources: Sequence[Resource], rows_read: dict[str, int]) -> None:
        for resource in resources:
            name, ids = resource.name, self._ids[resource.name]
            if mistyped := sorted(self._mistyped_columns[name]):
                self._found.findings[name].append(Finding(f"values of another type in {some_of(mistyped)}"))
            if resource.kind is Kind.AS_WRITTEN or SHARED_IDENTITIES.fullmatch(resource.query.resource):
                continue
            numbered = sum(1 for each in ids if (match := _NUMBERED.fullmatch(each)) and match[1] in ids)
            if repeats := numbered + (max(rows_read[name], self._found.rows[name]) - len(ids) if ids else 0):
                self._found.findings[name].append(Finding("repeated ids", f"{repeats:,} rows repeat an id."))

    def spend_findings(self) -> Iterator[Finding]:
        total, *parts = _SPEND_STREAMS
        for part in parts:
            if days := sorted(day for day, micros in self._micros.items() if micros[part] != micros[total]):
                own, account = (math.fsum(self._micros[day][name] for day in days) / 1e6 for name in (part, total))
                yield Finding(f"{part} differs from {total}", f"On {some_of(days)}: {own:,.6f} against {account:,.6f}.")
