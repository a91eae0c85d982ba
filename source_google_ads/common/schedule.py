"""When a poll is due."""

import math
from datetime import UTC, datetime

# In seconds.
MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY

# A poll is due 10% early, so that an hourly sync that starts a little early does not skip it.
_SLACK = 0.1


def utc_text(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d %H:%M} UTC"


def is_due(last: float | None, interval: float, now: float) -> bool:
    """Tell whether `interval` has passed since `last`. A `last` in the future (a clock reset) counts as due.

    >>> is_due(1000, HOUR, 1000 + 3590), is_due(1000, HOUR, 1000 + 1800)
    (True, False)
    """
    if not last or last > now + MINUTE:
        return True
    elapsed = max(now - last, 0)
    return elapsed >= interval * (1 - _SLACK)


def due_after(last: float, interval: float) -> float:
    """Give the time from which `is_due` is true."""
    return last + interval * (1 - _SLACK)


def is_week_over(last: float | None, now: float) -> bool:
    """Tell whether a week has passed, allowing 10 minutes of slack instead of the usual 10%."""
    return is_due(last, (WEEK - 10 * MINUTE) / (1 - _SLACK), now)


def polls_a_day(interval: float, seconds_between_syncs: float) -> float:
    """Count the polls that a schedule gives.

    >>> polls_a_day(5 * MINUTE, HOUR), polls_a_day(HOUR, HOUR)
    (24.0, 24.0)
    """
    syncs_per_poll = max(1, math.ceil(interval * (1 - _SLACK) / seconds_between_syncs))
    return DAY / (syncs_per_poll * seconds_between_syncs)
