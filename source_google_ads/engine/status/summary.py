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
    left = (
        "no budget set" if budget.daily == math.inf else f"{budget.left:,.0f} left of {budget.daily:,.0f} in 24 hours"
    )
    behind = {(each.problem.status, each.account_id) for each in statuses if each.problem}
    counts = (
        f"{sum(each == status for each, _ in behind):,} {status}" for status in ("refused", "throttled", "deferred")
    )
    deleted = sum(stream.rows_deleted for stream in progress)
    deletions = f", {deleted:,} of them as deleted" if deleted else ""
    log.info(
        f"Summary: {sum(each.rows_read for each in progress):,} rows read, "
        f"{sum(each.rows_sent for each in progress):,} sent{deletions}; {spent:,} operations spent, {left}; "
        f"accounts skipped: {', '.join(counts)}."
    )
