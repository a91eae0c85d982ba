"""Read the figures as they stood from the rows of campaign_performance_history, as docs/history.md does in SQL."""

from collections import Counter
from datetime import datetime

REPORT = "campaign_performance"
FIGURES = f"{REPORT}_history"


def as_of(versions, moment, column="metrics_clicks"):
    """Sum the last version of each row at a moment by account and day, in the form of `dev.harness.facts`."""
    last = {}
    for version in sorted(versions, key=valid_from):
        if valid_from(version) <= moment:
            row = (
                version["customer_id"],
                str(version["segments_date"]),
                version["campaign_id"],
                version["segments_device"],
            )
            last[row] = version[column] or 0
    totals = Counter()
    for row, figure in last.items():
        totals[row[:2]] += figure
    return {day: round(total, 6) for day, total in totals.items() if total}


def valid_from(version):
    time = version["valid_from"]
    return datetime.fromisoformat(time) if isinstance(time, str) else time


def on_days(totals, account_id, first, today):
    """Keep an account's totals from the day `first` to the one before `today`."""
    return {key: total for key, total in totals.items() if key[0] == account_id and first <= key[1] < today}
