"""Compare the warehouse with the sandbox's facts, day by day."""

from collections.abc import Iterable, Sequence
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from dev.sandbox import Account


class Line(NamedTuple):
    """One account's spend at the sandbox and in the warehouse."""

    account: str
    currency: str
    days: int
    sandbox_spend: Decimal
    warehouse_spend: Decimal
    days_that_differ: int


def reconcile(accounts: Iterable[Account], rows: Sequence[tuple[int | str, date, Decimal, Decimal]]) -> list[Line]:
    """Check spend and conversions to six places. Each row has an account's id, a day and those two."""
    lines = []
    for account in accounts:
        facts = {
            day: (Decimal(totals.cost_micros).scaleb(-6), round(Decimal(totals.conversions), 6))
            for day, totals in account.totals().items()
        }
        stored = {day: (spend, round(count, 6)) for id, day, spend, count in rows if int(id) == account.id}
        days = facts.keys() | stored.keys()
        lines.append(
            Line(
                account.customer.get("descriptive_name"),
                account.customer.get("currency_code"),
                len(days),
                *(round(sum((spend for spend, _ in side.values()), Decimal()), 6) for side in (facts, stored)),
                sum(facts.get(day) != stored.get(day) for day in days),
            )
        )
    return lines
