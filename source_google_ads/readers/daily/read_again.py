"""Reopen an account's days, and tell the user. state/reopening.py lists the reasons, and what each does."""

from collections.abc import Sequence
from typing import Any

from source_google_ads.common import days
from source_google_ads.common.days import Span, day_text
from source_google_ads.common.debugging import debug, is_debugging
from source_google_ads.readers.contract import StreamContext
from source_google_ads.state.positions import DailyCursor
from source_google_ads.state.reopening import Reason


def read_again(
    context: StreamContext[Any], account_id: str, span: Span, reason: Reason, *, repair_through: int | None = None
) -> list[Span]:
    """Call `DailyCursor.reopen` and give its result. Warn of days that it spares, and debug those that it reopens."""
    cursor: DailyCursor = context.state.cursor(account_id)
    if reason.spares_lost_columns and _has_settled_days_to_spare(cursor):
        context.warn(
            f"{context.resource.name} has lost a column that only its older rows still hold, so those are not sent "
            "again for a new column or a changed attribute. To send them all the same, add an entry to resync."
        )
    settled_before = cursor.settled
    parts = cursor.reopen(span, reason, repair_through=repair_through)
    if is_debugging():
        # Days that came back empty have just been read, but were not settled.
        reopened = [span] if reason is Reason.EMPTY_ANSWER else _no_longer_settled(settled_before, cursor)
        if reopened:
            dates = ", ".join(f"{day_text(part.first)} to {day_text(part.last)}" for part in reopened)
            debug(f"{context.resource.name}, account {account_id}: {dates} will be read again, since {reason.value}.")
    return parts


def _has_settled_days_to_spare(cursor: DailyCursor) -> bool:
    return any(days.count_within(cursor.settled, span) for span in cursor.older_days_with_lost_columns)


def _no_longer_settled(settled_before: Sequence[Span], cursor: DailyCursor) -> list[Span]:
    reopened = []
    for span in settled_before:
        reopened += days.missing(cursor.settled, span)
    return sorted(reopened)
