"""Read a span of days, newest first, in as few queries as Google can manage."""

import logging
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from source_google_ads.api.client import Client
from source_google_ads.api.errors import Action, ApiError, own_error
from source_google_ads.readers.query_width import QueryWidth
from source_google_ads.readers.windows import Window
from source_google_ads.records.layout import Rows
from source_google_ads.timing.days import Span, day_text
from source_google_ads.tracking.snapshot import Snapshot

logger = logging.getLogger("airbyte")

# A slice of rows, and each one's day.
DatedRows = tuple[list[int], Rows]
# How far a start that Google finds too old is moved, time after time.
_START_MOVES = (1, 3, 9, 27)
_WIDEST_EVERYWHERE = 31


class Days(NamedTuple):
    """Days that are now completely read. The snapshot is of the first; the others have no rows."""

    span: Span
    snapshot: Snapshot
    # False for days that Google no longer keeps, whose rows must not be taken for vanished.
    is_served: bool = True


def read_days(
    client: Client, fetch: Callable[[Span], Iterable[DatedRows]], span: Span, window: Window
) -> Iterator[list[Days]]:
    first, last = span
    width = QueryWidth(1, is_limit=True) if window.one_day_per_query else QueryWidth(span.days)
    moves = iter(_START_MOVES)
    restarts = 0
    while last >= first:
        piece = next(Span(first, last).pieces(width.days))
        try:
            for batch in _whole_days(fetch(piece), piece):
                last, restarts = batch[-1].span.first - 1, 0
                yield batch
            width.note_success()
        except ApiError as error:
            left, action = Span(piece.first, last).days, error.rule.action
            if action is Action.MOVE_START and piece.first < window.oldest_sure and (move := next(moves, 0)):
                first = min(piece.first + move, last + 1, window.oldest_sure)
                logger.warning("%s Starting at %s instead.", error, day_text(first))
            elif error.code == "DATE_RANGE_TOO_WIDE" and left > _WIDEST_EVERYWHERE:
                width.limit_to(_WIDEST_EVERYWHERE)
            elif action in (Action.NARROW, Action.RESTART) and piece.days > 1:
                client.allow_retry(error)
                width.note_failure(left)
                logger.info("%s Going on with %d days a query.", error, width.days)
            else:
                client.allow_restart(error, restarts)
                restarts += 1
    if first > span.first:
        yield [Days(Span(span.first, first - 1), Snapshot(), is_served=False)]


def by_day(dated: DatedRows) -> Iterator[tuple[int, Rows]]:
    (days, rows), start = dated, 0
    for day, group in groupby(days):
        end = start + len(list(group))
        yield day, Rows(rows.keys[start:end], rows.lines[start:end])
        start = end


def _whole_days(slices: Iterable[DatedRows], span: Span) -> Iterator[list[Days]]:
    """A day is complete when an older one starts, or the query ends."""
    last, current, snapshot = span.last, span.last, Snapshot()
    for dated in slices:
        batch = []
        for day, rows in by_day(dated):
            if not span.first <= day <= current:
                raise own_error("BROKEN_REPLY", f"Google sent rows of {day_text(day)} out of order or out of range.")
            if day < current and snapshot.count:
                batch.append(Days(Span(current, last), snapshot.completed()))
                last, snapshot = current - 1, Snapshot()
            snapshot.add(rows)
            current = day
        if batch:
            yield batch
    batch = [Days(Span(current, last), snapshot.completed())]
    if current > span.first:
        batch.append(Days(Span(span.first, current - 1), Snapshot()))
    yield batch
