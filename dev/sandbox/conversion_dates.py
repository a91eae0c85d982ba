"""Conversions on the day that they happened, where facts have them on the click's."""

from collections.abc import Iterator
from datetime import date, datetime

from dev.sandbox import dates
from dev.sandbox.facts import Fact, Ledger

_SEEDED_LAGS = (0, 1, 0, 3, 0, 2, 1)


def by_conversion_date(ledger: Ledger, days: list[date], now: datetime) -> Iterator[Fact]:
    """The conversions that happened on these days, which are in order, as facts of those days."""
    if not days:
        return
    given = (fact.conversion_lag or 0 for facts in list(ledger.written.values()) for fact in facts.values() if fact)
    longest = max(*_SEEDED_LAGS, *given)
    ends = {line: traffic.last for traffic in ledger.traffic for line in traffic.lines}
    wanted = set(days)
    for fact in ledger.read(dates.between(days[0] - longest * dates.DAY, days[-1]), now):
        if fact.conversion_lag is not None:
            day = fact.day + fact.conversion_lag * dates.DAY
        else:
            lag = _SEEDED_LAGS[(fact.line.salt + fact.day.toordinal()) % len(_SEEDED_LAGS)]
            # An account whose traffic has ended stays still as the clock moves.
            day = min(fact.day + lag * dates.DAY, ends.get(fact.line, fact.day))
        if day in wanted and (fact.conversions or fact.conversions_value):
            yield Fact(day, fact.line, conversions=fact.conversions, conversions_value=fact.conversions_value)
