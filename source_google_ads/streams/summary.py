"""The last words of a sync: what it read, sent and spent, and whom it left waiting."""

import logging
import math
from collections import defaultdict
from collections.abc import Sequence

from source_google_ads.api.quota import utc_text
from source_google_ads.state.stored import Status
from source_google_ads.streams.polled import PolledStream
from source_google_ads.streams.run import Run
from source_google_ads.streams.status import status_rows

logger = logging.getLogger("airbyte")
_MOST_NAMED = 10


def log_summary(run: Run, streams: Sequence[PolledStream]) -> None:
    held: dict[Status, dict[int, str]] = defaultdict(dict)
    for row in (row for stream in streams for row in status_rows(stream) if row["status"] is not Status.OK):
        held[row["status"]].setdefault(row["customer_id"], row["message"])
    for status, messages in held.items():
        if status is not Status.REFUSED:  # each of those has had a warning of its own
            names = ", ".join(map(str, list(messages)[:_MOST_NAMED])) + (", ..." if len(messages) > _MOST_NAMED else "")
            until = run.spending.frees_up_at if status is Status.DEFERRED else None
            freed = f" Spent operations count until {utc_text(until)} and later." if until else ""
            run.warn(f"{len(messages):,} accounts are {status} ({names}). {next(iter(messages.values()))}{freed}")

    left = run.spending.left
    budget = "no budget set" if left == math.inf else f"{left:,.0f} left of {run.spending.budget:,.0f} in 24 hours"
    counts = ", ".join(f"{len(held[status]):,} {status}" for status in Status if status is not Status.OK)
    logger.info(
        f"Summary: {sum(stream.progress.rows_read for stream in streams):,} rows read, "
        f"{sum(stream.rows_sent for stream in streams):,} sent; {run.operations:,} operations spent, {budget}; "
        f"accounts skipped: {counts}."
    )
