"""Read a report that filters on an attribute. A row that once matched is updated while Google serves it."""

from collections.abc import Callable, Iterable, Iterator
from itertools import compress

from source_google_ads.catalog.records.layout import KeyedRows
from source_google_ads.common.days import Span
from source_google_ads.common.periods import Period
from source_google_ads.google.api.errors import own_error
from source_google_ads.readers.daily.day_ranges import DatedRows, ReplyEndCheck, by_day
from source_google_ads.readers.empty_answers import MANY
from source_google_ads.state.ledgers.interface import AccountLedger


def with_rows_that_stopped_matching(
    matching: Iterable[DatedRows],
    unfiltered: Callable[[Span], Iterable[DatedRows]],
    ledger: AccountLedger,
    span: Span,
    period: Period,
    check_reply_end: ReplyEndCheck,
) -> Iterator[DatedRows]:
    """Add the rows that were sent before and no longer match the filter. If there are any, that takes 1 more query."""
    matched, others = _DayIterator(matching), None
    for day in range(span.last, span.first - 1, -1):
        held = ledger.recall(day)
        missing = {*(held.keys or ()), *held.gone} if held else set()
        has_matching_rows = not matched.has_ended
        for rows in matched.rows_of(day):
            missing.difference_update(rows.keys)
            yield [day] * len(rows.keys), rows
        if missing:
            others = others or _DayIterator(unfiltered(Span(span.first, min(span.last, period.end(day)))))
            others.skip_to(day)
            if others.has_ended and has_matching_rows:
                check_reply_end(day, MANY)  # the query without the filter has to have all that matches
            for rows in others.rows_of(day):
                wanted = [key in missing for key in rows.keys]
                yield [day] * sum(wanted), KeyedRows(*(list(compress(part, wanted)) for part in rows))  # type: ignore[arg-type]


class _DayIterator:
    """Iterates over a query's rows day by day, newest first."""

    def __init__(self, slices: Iterable[DatedRows]) -> None:
        self._days = (pair for each in slices for pair in by_day(each))
        self._next = next(self._days, None)

    @property
    def has_ended(self) -> bool:
        return self._next is None

    def skip_to(self, day: int) -> None:
        while self._next and self._next[0] > day:
            self._advance(self._next[0])

    def rows_of(self, day: int) -> Iterator[KeyedRows]:
        self.skip_to(day)
        while self._next and self._next[0] == day:
            yield self._next[1]
            self._advance(day)

    def _advance(self, day: int) -> None:
        self._next = next(self._days, None)
        if self._next and self._next[0] > day:
            raise own_error("BROKEN_REPLY", "Google sent days out of order.")
