"""The closing line of a sync's log: what it read, sent and spent."""

import math
from collections.abc import Sequence

from source_google_ads.common.log import Log
from source_google_ads.engine.scheduling.budget import OperationsBudget
from source_google_ads.engine.status.progress import Progress
from source_google_ads.engine.status.statuses import AccountStatus


def log_summary(
    log: Log, statuses: Sequence[AccountStatus], progress: Sequence[Progress], budget: OperationsBudget, spent: int
) -> None:
    """Log the rows of all streams, the operations `spent` and left, and how many accounts are behind."""
    rows_read = sum(stream.rows_read for stream in progress)
    rows_sent = sum(stream.rows_sent for stream in progress)
    rows_deleted = sum(stream.rows_deleted for stream in progress)
    deletions = f", {rows_deleted:,} of them as deleted" if rows_deleted else ""
    left = "no budget set"
    if budget.daily < math.inf:
        left = f"{budget.left:,.0f} left of {budget.daily:,.0f} in 24 hours"
    log.info(
        f"Summary: {rows_read:,} rows read, {rows_sent:,} sent{deletions}; {spent:,} operations spent, {left}; "
        f"accounts skipped: {_skipped_accounts(statuses)}."
    )


def _skipped_accounts(statuses: Sequence[AccountStatus]) -> str:
    """Count the accounts that are refused, throttled and deferred in any stream."""
    account_ids: dict[str, set[str]] = {"refused": set(), "throttled": set(), "deferred": set()}
    for status in statuses:
        if status.problem:
            account_ids[status.problem.status].add(status.account_id)
    return ", ".join(f"{len(ids):,} {reason}" for reason, ids in account_ids.items())
