"""Read a report that filters on an attribute. A row that once matched is updated while Google serves it."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, compress

from source_google_ads.catalog.records.layout import KeyedRows
from source_google_ads.common.days import Span
from source_google_ads.common.periods import Period
from source_google_ads.google.api.errors import own_error
from source_google_ads.readers.daily.day_ranges import DatedRows, ReplyEndCheck, by_day
from source_google_ads.readers.daily.day_updates import known_keys
from source_google_ads.readers.empty_answers import MANY
from source_google_ads.state.ledgers.interface import AccountLedger


def with_rows_that_stopped_matching(
    matching: Iterable[DatedRows],
    fetch_without_filter: Callable[[Span], Iterable[DatedRows]],
    ledger: AccountLedger,
    span: Span,
    period: Period,
    check_reply_end: ReplyEndCheck,
) -> Iterator[DatedRows]:
    """Add the rows that were sent before and no longer match the filter. If there are any, that takes 1 more query."""
    with_filter = _DayIterator(matching)
    without_filter = None
    for day in range(span.last, span.first - 1, -1):
        missing_keys = known_keys(ledger, day)
        has_matching_rows_left = not with_filter.has_ended
        for rows in with_filter.rows_of(day):
            missing_keys.difference_update(rows.keys)
            yield [day] * len(rows.keys), rows
        if not missing_keys:
            continue

        if without_filter is None:  # one query serves this day and all older ones
            days_left = Span(span.first, min(span.last, period.end(day)))
            without_filter = _DayIterator(fetch_without_filter(days_left))
        without_filter.skip_to(day)
        if without_filter.has_ended and has_matching_rows_left:
            check_reply_end(day, MANY)  # the query without the filter has to have all that matches
        for rows in without_filter.rows_of(day):
            wanted = _rows_with_keys(rows, missing_keys)
            yield [day] * len(wanted.keys), wanted


def _rows_with_keys(rows: KeyedRows, keys: set[str]) -> KeyedRows:
    is_wanted = [key in keys for key in rows.keys]
    return KeyedRows(list(compress(rows.keys, is_wanted)), list(compress(rows.lines, is_wanted)))


class _DayIterator:
    """Iterates over a query's rows day by day, newest first."""

    def __init__(self, slices: Iterable[DatedRows]) -> None:
        self._runs = chain.from_iterable(map(by_day, slices))
        # The next run of rows that have one day, with that day. None once the query has ended.
        self._next = next(self._runs, None)

    @property
    def has_ended(self) -> bool:
        return self._next is None

    def skip_to(self, day: int) -> None:
        """Pass over the rows of any newer days."""
        while self._next and self._next[0] > day:
            self._advance_checking_order(self._next[0])

    def rows_of(self, day: int) -> Iterator[KeyedRows]:
        """Yield this day's rows, skipping newer ones. Raise if Google's days are out of order."""
        self.skip_to(day)
        while self._next and self._next[0] == day:
            yield self._next[1]
            self._advance_checking_order(day)

    def _advance_checking_order(self, last_day_seen: int) -> None:
        self._next = next(self._runs, None)
        if self._next and self._next[0] > last_day_seen:
            raise own_error("BROKEN_REPLY", "Google sent days out of order.")
