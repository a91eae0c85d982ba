"""One run of `verify`, from the config to its result."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NotRequired, TypedDict

from source_google_ads.catalog.resources.resource import Kind, Resource
from source_google_ads.commands.choices import account_ids_of, read_option, stream_names_of
from source_google_ads.commands.opening import ConfigSource, Destination, address_of, open_warehouse
from source_google_ads.commands.outcome import Outcome
from source_google_ads.common.days import ALL_DAYS, Span, day_text
from source_google_ads.common.problems import ConfigError, SourceError, counted
from source_google_ads.common.stopping import StopRequest
from source_google_ads.config import Config, values
from source_google_ads.config.file import load_config
from source_google_ads.warehouse.verifying.comparison import Comparison, Difference
from source_google_ads.warehouse.verifying.repair import Repair
from source_google_ads.warehouse.verifying.verification import Verification, is_comparable
from source_google_ads.warehouse.warehouse import Warehouse

VerifyStatus = Literal["ok", "differs", "incomplete", "failed"]


@dataclass(frozen=True)
class VerifyOptions:
    """What to compare, as it was typed, and what to do about it."""

    accounts: Sequence[str]
    streams: Sequence[str]
    first_day: str | None
    last_day: str | None
    repair: bool
    dry_run: bool


class FoundDifference(TypedDict):
    """How one account's rows in one stream differ from Google's: on one day, or in all if `date` is None."""

    stream: str
    customer_id: int
    name: str
    date: str | None
    # The day is provisional, or Google has changed it since the last sync.
    expected: bool
    missing: int
    extra: int
    changed: int
    columns: list[str]
    currency: str
    stored_spend_micros: int
    google_spend_micros: int


class VerifyResult(TypedDict):
    """What `verify` found."""

    status: VerifyStatus
    # What the comparison was expected to take, and what it and any repair took.
    estimated_operations: int
    operations: int
    operations_left: int | None
    rows: int
    days: int
    differences: list[FoundDifference]
    not_compared: list[str]
    # The differences that a repair has left; None if there was no repair.
    unrepaired: int | None
    warnings: list[str]
    error: str | None
    bytes_billed: NotRequired[int]
    busy: NotRequired[bool]


def verify(
    source: ConfigSource,
    to: Destination,
    schema: str,
    options: VerifyOptions,
    announce: Callable[[str], None],
    stop_request: StopRequest,
) -> VerifyResult:
    """Compare the warehouse with Google, and repair it if asked. `announce` is told each step's cost beforehand."""
    outcome = Outcome(stop_request)
    result = VerifyResult(
        status="ok",
        estimated_operations=0,
        operations=0,
        operations_left=None,
        rows=0,
        days=0,
        differences=[],
        not_compared=[],
        unrepaired=None,
        warnings=[],
        error=None,
    )
    with stop_request.listening(), outcome.collecting():
        config = load_config(source, outcome.log)
        days = _days_to_compare(options.first_day, options.last_day)
        resources = _streams_to_compare(config, options.streams, days)
        account_ids = account_ids_of(options.accounts)
        with open_warehouse(
            config, address_of(to, schema), outcome.log, stop_request=stop_request, locks=not options.dry_run
        ) as warehouse:
            verification = Verification(warehouse, config, resources, account_ids, days)
            _estimate(verification, result, announce)
            if not options.dry_run:
                _compare(verification, result)
            differing = [comparison for comparison in verification.comparisons if comparison.differences]
            if options.repair and differing and not stop_request.signal:
                outcome.failures += _repair(warehouse, config, differing, result, announce)
            bytes_billed = warehouse.database.bytes_billed
            if bytes_billed is not None:
                result["bytes_billed"] = bytes_billed
    outcome.note_stop()
    result["warnings"] = outcome.warnings()
    result["error"] = outcome.error
    result["status"] = "failed" if outcome.failures else _status(result, is_dry_run=options.dry_run)
    if outcome.is_busy:
        result["busy"] = True
    return result


def _status(result: VerifyResult, is_dry_run: bool) -> VerifyStatus:
    """Judge a run that did not fail. Expected differences do not count, nor do those that were repaired."""
    if result["unrepaired"] is None:
        differs = any(not difference["expected"] for difference in result["differences"])
    else:
        differs = result["unrepaired"] > 0
    if differs:
        return "differs"
    if result["not_compared"] and not is_dry_run:
        return "incomplete"
    return "ok"


def _estimate(verification: Verification, result: VerifyResult, announce: Callable[[str], None]) -> None:
    """Announce what the comparison will cost, and put that and what it must skip into the result."""
    cost = verification.cost
    result["estimated_operations"] = cost
    result["not_compared"] = list(verification.skipped)
    streams = {comparison.table.name for comparison in verification.comparisons}
    accounts = {comparison.account.id for comparison in verification.comparisons}
    announce(
        f"Comparing {counted(len(streams), 'stream')} in {counted(len(accounts), 'account')} costs {cost:,} "
        f"operations, and {_with_retries(cost):,} at most with retries."
    )


def _compare(verification: Verification, result: VerifyResult) -> None:
    """Run the comparison if the budget has room for it, and put what it finds into the result."""
    cost = result["estimated_operations"]
    operations_left = verification.sync.operations_left
    if cost > operations_left:
        raise SourceError(
            f"Only {operations_left:,.0f} operations are left of daily_operations_budget. Compare less at a time, "
            "with --account, --stream, --from or --until."
        )
    verification.run(_with_retries(cost))
    _note_spending(result, verification.sync.operations_spent, operations_left)

    for comparison in verification.comparisons:
        result["rows"] += comparison.rows
        result["days"] += comparison.days
        for difference in sorted(comparison.differences, key=lambda difference: difference.days or ()):
            result["differences"].append(_describe(comparison, difference))
    for comparison, error in verification.unread:
        out_of_budget = "Retries used up the operations set aside for this run. Run it again."
        reason = out_of_budget if error.is_out_of_budget else error
        result["not_compared"].append(f"{comparison.table.name}, account {comparison.account}: {reason}")
    if len(verification.unread) == len(verification.comparisons) and not result["days"]:
        raise SourceError("Nothing could be compared.")


def _repair(
    warehouse: Warehouse,
    config: Config,
    differing: Sequence[Comparison],
    result: VerifyResult,
    announce: Callable[[str], None],
) -> list[Exception]:
    """Read what differs again, and put what that cost and left unrepaired into the result. Return its failures."""
    repair = Repair(warehouse, config, differing)
    most_operations = _with_retries(repair.cost)
    differences = counted(len(result["differences"]), "difference")
    announce(f"Repairing {differences} costs {most_operations:,} operations at most.")
    operations_left = repair.loader.sync.operations_left
    repair.run(most_operations)
    _note_spending(result, repair.loader.sync.operations_spent, operations_left)
    if not repair.loader.failures:
        remaining = [difference for comparison in differing for difference in comparison.unrepaired()]
        result["unrepaired"] = len([difference for difference in remaining if not difference.is_expected])
    return repair.loader.failures


def _note_spending(result: VerifyResult, spent: int, left_before: float) -> None:
    result["operations"] += spent
    result["operations_left"] = None if left_before == math.inf else int(left_before - spent)


def _describe(comparison: Comparison, difference: Difference) -> FoundDifference:
    """Turn a difference into its entry in the result."""
    return FoundDifference(
        stream=comparison.table.name,
        customer_id=int(comparison.account.id),
        name=comparison.account.name,
        date=day_text(difference.days.first) if difference.days else None,
        expected=difference.is_expected,
        missing=difference.rows.missing,
        extra=difference.rows.extra,
        changed=difference.rows.changed,
        columns=sorted(difference.rows.columns),
        currency=comparison.account.currency,
        stored_spend_micros=int(difference.rows.stored_spend),
        google_spend_micros=int(difference.rows.served_spend),
    )


def _streams_to_compare(config: Config, selectors: Sequence[str], days: Span) -> list[Resource]:
    """Read `--stream`. Without it, take all that can be compared, or only the reports if the days are limited."""
    offered = {resource.name: resource for resource in config.offered if is_comparable(resource)}
    advice = "verify compares reports, entities and re-reads, and no history, log or query as written."
    chosen = stream_names_of("--stream", selectors, offered, advice)
    if chosen:
        return [resource for resource in offered.values() if resource.name in chosen]
    if days == ALL_DAYS:
        if not offered:
            raise ConfigError(f"The config has nothing to compare: {advice}")
        return list(offered.values())
    reports = [resource for resource in offered.values() if resource.kind is Kind.REPORT]
    if not reports:
        raise ConfigError(f"The config has nothing to compare by day: {advice}")
    return reports


def _days_to_compare(first: str | None, last: str | None) -> Span:
    """Read `--from` and `--until`. An end that is not given is open."""
    span = Span(
        read_option("--from", values.day, first).toordinal() if first else ALL_DAYS.first,
        read_option("--until", values.day, last).toordinal() if last else ALL_DAYS.last,
    )
    if not span.days:
        raise ConfigError(f"--from {first} is after --until {last}. Swap them.")
    return span


def _with_retries(cost: int) -> int:
    """Add an allowance for retries to a number of operations: a quarter more, and at least 10."""
    return cost + max(10, cost // 4)
