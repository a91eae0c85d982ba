"""The one rule for what is overdue. The SQL alert in docs/production.md and dbt's accounts_are_fresh repeat it."""

from source_google_ads.common.schedule import HOUR

# How far a sync's clock may be ahead of the one that judges it.
_CLOCK_TOLERANCE = HOUR


def is_in_future(moment: float, now: float) -> bool:
    return moment > now + _CLOCK_TOLERANCE


def is_overdue(due_at: float, checked_at: float, max_age: float, now: float) -> bool:
    """Tell whether a read was due over `max_age` ago. What a sync noted under a clock in the future proves nothing.

    >>> is_overdue(due_at=5, checked_at=0, max_age=10, now=15), is_overdue(5, 0, 10, 16), is_overdue(9005, 9000, 10, 15)
    (False, True, True)
    """
    return due_at < now - max_age or is_in_future(checked_at, now)
