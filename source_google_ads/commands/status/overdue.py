"""The one rule for what is overdue. The SQL alert in docs/production.md and dbt's accounts_are_fresh repeat it."""

from source_google_ads.common.schedule import HOUR

# How far a sync's clock may be ahead of the one that judges it.
_CLOCK_TOLERANCE = HOUR


def is_in_future(moment: float, now: float) -> bool:
    """Tell whether a time is further ahead than two machines' clocks may differ."""
    return moment > now + _CLOCK_TOLERANCE


def is_overdue(due_at: float, checked_at: float, max_age: float, now: float) -> bool:
    """Tell whether a read was due over `max_age` ago, or was last checked at a time in the future.

    A sync whose clock was in the future proves nothing.

    >>> is_overdue(due_at=5, checked_at=0, max_age=10, now=15)
    False
    >>> is_overdue(due_at=5, checked_at=0, max_age=10, now=16)
    True
    >>> is_overdue(due_at=9005, checked_at=9000, max_age=10, now=15)
    True
    """
    return due_at < now - max_age or is_in_future(checked_at, now)
