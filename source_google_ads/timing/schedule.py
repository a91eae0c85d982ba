"""When a poll is due, and how badly it is needed."""

import math
from datetime import UTC, datetime

MINUTE, HOUR, DAY = 60, 3600, 86400
WEEK = 7 * DAY

# A scheduler's jitter must not make an hourly poll wait for the second hour.
_SLACK = 0.1
_LONGEST_DORMANT_INTERVAL = 6 * HOUR
# Above this urgency, an hourly poll that is left out misses its third hour.
OVERDUE = 2.5
# The plan can always pay at once for a poll that fits in a day's budget so many times.
POLLS_A_BUDGET = 8


def utc_text(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d %H:%M} UTC"


def is_due(last: float | None, interval: float, now: float) -> bool:
    """Tell whether it is time again; a last time in the future means that the clock was reset.

    >>> is_due(1000, HOUR, 1000 + 3590), is_due(1000, HOUR, 1000 + 1800)
    (True, False)
    """
    return not last or last > now + MINUTE or max(now - last, 0) >= interval * (1 - _SLACK)


def is_week_over(last: float | None, now: float) -> bool:
    """Tell whether a weekly read is due; a tenth of a week would be too much slack."""
    return is_due(last, (WEEK - 10 * MINUTE) / (1 - _SLACK), now)


def polls_a_day(interval: float, seconds_between_syncs: float) -> float:
    """Count the polls that a schedule gives.

    >>> polls_a_day(5 * MINUTE, HOUR), polls_a_day(HOUR, HOUR)
    (24.0, 24.0)
    """
    syncs = max(1, math.ceil(interval * (1 - _SLACK) / seconds_between_syncs))
    return DAY / (syncs * seconds_between_syncs)


def dormant_interval(interval: float, dormant_seconds: float) -> float:
    """Poll an account less often the longer it has shown no activity; 0 stays every sync."""
    return interval and max(interval, min(dormant_seconds / 4, _LONGEST_DORMANT_INTERVAL))


def urgency(waited: float, interval: float) -> float:
    """Rank a poll for when the budget cannot pay for all: 1 when due, and rising from there.

    All intervals up to an hour rank alike, or entities would crowd out reports. Longer ones rise more slowly, so
    a day's or a week's reads, which fall due together, are spread out instead of displacing the hourly ones.

    >>> urgency(3 * HOUR, 5 * MINUTE), urgency(3 * HOUR, HOUR), urgency(DAY + 4 * HOUR, DAY)
    (3.0, 3.0, 2.0)
    """
    period = max(interval, HOUR)
    return 1 + (waited - period) / max(period / 6, HOUR)


def report_urgency(urgency: float) -> float:
    """Put a report that is about to miss its third hour ahead of the other kinds that have waited as long."""
    return urgency * 1.5 if urgency > OVERDUE else urgency


def dormant_urgency(waited: float, interval: float, watches_for_waking: bool) -> float:
    """Rank a dormant account's poll, so that those which would show it waking run within a day."""
    return min(urgency(waited, interval), waited / (7 * HOUR if watches_for_waking else DAY))
