"""One run of `verify`, from the config to its result."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NotRequired, TypedDict

from source_google_ads.catalog.resources.resource import Kind, Resource
from source_google_ads.commands.choices import account_ids_of, read_option, stream_names_of
from source_google_ads.commands.opening import ConfigSource, Destination, address_of, opened
from source_google_ads.commands.outcome import Outcome
from source_google_ads.common.days import ALL_DAYS, Span, day_text
from source_google_ads.common.problems import ConfigError, SourceError, counted
from source_google_ads.config import Config, values
from source_google_ads.config.file import load_config
from source_google_ads.warehouse.verifying.comparison import Comparison, Difference
from source_google_ads.warehouse.verifying.repair import Repair
from source_google_ads.warehouse.verifying.verification import Verification, is_comparable
from source_google_ads.warehouse.warehouse import Warehouse


@dataclass(frozen=True)
class VerifyOptions:
    """What to compare, as it was typed, and what to do about it."""

    accounts: Sequence[str]
    streams: Sequence[str]
    first: str | None
    last: str | None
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

    status: Literal["ok", "differs", "incomplete", "failed"]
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
    source: ConfigSource, to: Destination, schema: str, options: VerifyOptions, announce: Callable[[str], None]
) -> VerifyResult:
    """`announce` is told each step's cost before it is spent."""
    outcome = Outcome()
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
    with outcome.collecting():
        config, days = load_config(source, outcome.log), _days(options.first, options.last)
        resources, account_ids = _streams(config, options.streams, days), account_ids_of(options.accounts)
        with opened(config, address_of(to, schema), outcome.log, holds=not options.dry_run) as warehouse:
            verification = Verification(warehouse, config, resources, account_ids, days)
            _compare(verification, result, options.dry_run, announce)
            if options.repair and (differing := [each for each in verification.comparisons if each.differences]):
                outcome.failures += _repair(warehouse, config, differing, result, announce)
            if (billed := warehouse.database.bytes_billed) is not None:
                result["bytes_billed"] = billed
    unexpected = sum(not each["expected"] for each in result["differences"])
    result["warnings"], result["error"] = outcome.warnings(), outcome.error
    if outcome.failures:
        result["status"] = "failed"
    elif unexpected if result["unrepaired"] is None else result["unrepaired"]:
        result["status"] = "differs"
    elif result["not_compared"] and not options.dry_run:
        result["status"] = "incomplete"
    if outcome.is_busy:
        result["busy"] = True
    return result


def _compare(verification: Verification, result: VerifyResult, dry_run: bool, announce: Callable[[str], None]) -> None:
    comparisons, cost, sync = verification.comparisons, verification.cost, verification.sync
    result["estimated_operations"], result["not_compared"] = cost, list(verification.skipped)
    streams, accounts = {each.table.name for each in comparisons}, {each.account.id for each in comparisons}
    announce(
        f"Comparing {counted(len(streams), 'stream')} in {counted(len(accounts), 'account')} costs {cost:,} "
        f"operations, and {_with_retries(cost):,} at most with retries."
    )
    if dry_run:
        return
    if cost > (left := sync.operations_left):
        raise SourceError(
            f"Only {left:,.0f} operations are left of daily_operations_budget. Compare less at a time, with "
            "--account, --stream, --from or --until."
        )
    verification.run(_with_retries(cost))
    _note_spending(result, sync.operations_spent, left)
    result["rows"], result["days"] = sum(each.rows for each in comparisons), sum(each.days for each in comparisons)
    result["differences"] = [
        _found(comparison, each)
        for comparison in comparisons
        for each in sorted(comparison.differences, key=lambda each: each.days or ())
    ]
    for comparison, error in verification.unread:
        out_of_budget = "Retries used up the operations set aside for this run. Run it again."
        why = out_of_budget if error.is_out_of_budget else error
        result["not_compared"].append(f"{comparison.table.name}, account {comparison.account}: {why}")
    if len(verification.unread) == len(comparisons) and not result["days"]:
        raise SourceError("Nothing could be compared.")


def _repair(
    warehouse: Warehouse,
    config: Config,
    differing: Sequence[Comparison],
    result: VerifyResult,
    announce: Callable[[str], None],
) -> list[Exception]:
    repair = Repair(warehouse, config, differing)
    most, sync = _with_retries(repair.cost), repair.loader.sync
    announce(f"Repairing {counted(len(result['differences']), 'difference')} costs {most:,} operations at most.")
    left = sync.operations_left
    repair.run(most)
    _note_spending(result, sync.operations_spent, left)
    if not repair.loader.failures:
        result["unrepaired"] = sum(not each.is_expected for comparison in differing for each in comparison.unrepaired())
    return repair.loader.failures


def _note_spending(result: VerifyResult, spent: int, left_before: float) -> None:
    result["operations"] += spent
    result["operations_left"] = None if left_before == math.inf else int(left_before - spent)


def _found(comparison: Comparison, difference: Difference) -> FoundDifference:
    account, rows = comparison.account, difference.rows
    return FoundDifference(
        stream=comparison.table.name,
        customer_id=int(account.id),
        name=account.name,
        date=day_text(difference.days.first) if difference.days else None,
        expected=difference.is_expected,
        missing=rows.missing,
        extra=rows.extra,
        changed=rows.changed,
        columns=sorted(rows.columns),
        currency=account.currency,
        stored_spend_micros=int(rows.stored_spend),
        google_spend_micros=int(rows.served_spend),
    )


def _streams(config: Config, selectors: Sequence[str], days: Span) -> list[Resource]:
    offered = {resource.name: resource for resource in config.offered if is_comparable(resource)}
    kinds = "verify compares reports, entities and re-reads, and no history, log or query as written."
    chosen = stream_names_of("--stream", selectors, offered, kinds) or {
        name for name, each in offered.items() if days == ALL_DAYS or each.kind is Kind.REPORT
    }
    if not chosen:
        raise ConfigError(f"The config has nothing to compare{' by day' * (days != ALL_DAYS)}: {kinds}")
    return [resource for name, resource in offered.items() if name in chosen]


def _days(first: str | None, last: str | None) -> Span:
    span = Span(
        read_option("--from", values.day, first).toordinal() if first else ALL_DAYS.first,
        read_option("--until", values.day, last).toordinal() if last else ALL_DAYS.last,
    )
    if not span.days:
        raise ConfigError(f"--from {first} is after --until {last}. Swap them.")
    return span


def _with_retries(cost: int) -> int:
    return cost + max(10, cost // 4)
