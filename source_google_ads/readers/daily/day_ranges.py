"""Read a span of days, newest first, in as few queries as Google can manage."""

from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto
from functools import partial
from itertools import groupby
from typing import NamedTuple

from source_google_ads.catalog.records.layout import KeyedRows
from source_google_ads.common.days import Span, day_text
from source_google_ads.google.api.client import Client
from source_google_ads.google.api.errors import Action, ApiError, own_error
from source_google_ads.readers.daily.windows import Window
from source_google_ads.readers.query_width import QueryWidth
from source_google_ads.state.ledgers.snapshot import Snapshot

# A slice of rows, and each one's day.
DatedRows = tuple[list[int], KeyedRows]
# Runs in a worker thread, and yields some days' rows, newest first.
SpanFetch = Callable[[Client, Span], Iterable[DatedRows]]
# Given the first day that one of a fetch's two replies lacks, and how many stored days it lacks in all. It raises
# ReplyEndedTooSoon unless that is to be believed.
ReplyEndCheck = Callable[[int, int], None]
# The days by which the start is moved forward, each time that Google refuses it as too old.
_START_MOVES = (1, 3, 9, 27)
_WIDEST_EVERYWHERE = 30
# A query's pages are fetched in sequence. If each takes this long, parallel queries are worth their operations.
_SLOW_PAGE_SECONDS = 1.0


class Ending(Enum):
    """Why some empty days prove little: their reply has no row on an older day either."""

    OLD_END = auto()  # the reply has rows on newer days
    EMPTY_REPLY = auto()  # the reply has no rows at all
    INTERRUPTED = auto()  # as above, and the read failed before it could tell how far that goes
    CONTRADICTED = auto()  # the days take two replies, and one of them ended too soon


class ReplyEndedTooSoon(Exception):
    """Raised by a fetch that joins two replies, when one has nothing for a day and all before it."""

    def __init__(self, last_day: int) -> None:
        self.last_day = last_day


class Days(NamedTuple):
    """A span of completely read days, of which only the first can have rows, in `snapshot`."""

    span: Span
    snapshot: Snapshot
    # False for days that Google no longer keeps, whose rows must not be deleted from the warehouse.
    is_served: bool = True
    # The fields that Google would not serve.
    left_out: frozenset[str] = frozenset()
    ending: Ending | None = None


def read_days(fetch: SpanFetch, span: Span, window: Window, most_helpers: int, client: Client) -> Iterator[list[Days]]:
    """Yield complete days. Up to `most_helpers` other workers may take over the older part of a large, slow read."""
    return _with_endings_joined(_read_pieces(fetch, span, window, most_helpers, client))


def _with_endings_joined(batches: Iterable[list[Days]]) -> Iterator[list[Days]]:
    """Join the empty days of consecutive replies, so that a read of one day a query is judged like any other."""
    waiting: Days | None = None
    try:
        for batch in batches:
            ready = []
            for item in batch:
                if waiting and item.ending:
                    item = item._replace(span=Span(item.span.first, waiting.span.last))
                elif waiting:
                    ready.append(waiting)
                waiting = item if item.ending in (Ending.OLD_END, Ending.EMPTY_REPLY) else None
                if not waiting:
                    ready.append(item)
            if ready:
                yield ready
    except ApiError:
        if waiting:
            yield [waiting._replace(ending=Ending.INTERRUPTED)]
        raise
    if waiting:
        yield [waiting]


def _read_pieces(
    fetch: SpanFetch, span: Span, window: Window, most_helpers: int, client: Client
) -> Iterator[list[Days]]:
    (first, last), floor, period = span, span.first, window.period
    width = QueryWidth(window.most_days or span.days, is_limit=window.most_days is not None)
    moves, restarts, rows_read = iter(_START_MOVES), 0, 0
    while last >= first:
        piece = period.newest_piece(Span(first, last), width.days)
        try:
            for batch in _whole_days(fetch(client, piece), piece):
                batch = [
                    each
                    if each.span.first >= first
                    else Days(Span(first, each.span.last), Snapshot(), ending=each.ending)
                    for each in batch
                    if each.span.last >= first
                ]
                last, restarts = batch[-1].span.first - 1, 0
                rows_read += sum(each.snapshot.count for each in batch)
                yield [each._replace(left_out=frozenset(client.field_selection.left_out)) for each in batch]
                if last < first:
                    break
                if most_helpers and client.page.is_followed and rows_read * 2 >= client.page.rows:
                    days_a_page = client.page.rows * (span.last - last) / rows_read
                    first = floor = _hand_over(fetch, Span(first, last), window, most_helpers, days_a_page, client)
                    most_helpers = 0
            width.note_success()
        except ApiError as error:
            left, action = Span(piece.first, last).days, error.rule.action
            is_divisible = period.end(piece.first) < piece.last
            if action is Action.MOVE_START and piece.first < window.oldest_sure and (move := next(moves, 0)):
                first = max(first, min(period.first_whole(min(piece.first + move, window.oldest_sure)), last + 1))
                client.log.warn(f"{error} Starting at {day_text(first)} instead.")
            elif error.code == "DATE_RANGE_TOO_WIDE" and is_divisible and left > _WIDEST_EVERYWHERE:
                width.limit_to(_WIDEST_EVERYWHERE)
            elif action in (Action.NARROW, Action.RESTART) and is_divisible:
                client.allow_retry(error)
                width.note_failure(left, client.is_on_last_try)
                client.log.info(f"{error} Continuing with {width.days} days per query.")
            else:
                client.allow_restart(error, restarts)
                restarts += 1
    if first > floor:
        yield [Days(Span(floor, first - 1), Snapshot(), is_served=False)]


def by_day(dated: DatedRows) -> Iterator[tuple[int, KeyedRows]]:
    (days, rows), start = dated, 0
    for day, group in groupby(days):
        end = start + len(list(group))
        yield day, KeyedRows(rows.keys[start:end], rows.lines[start:end])
        start = end


def _hand_over(
    fetch: SpanFetch, left: Span, window: Window, most_helpers: int, days_a_page: float, client: Client
) -> int:
    """Hand the older days to other workers if that is faster and the budget allows. Return the first day kept."""
    wanted = min(most_helpers, int(left.days / days_a_page) - 1, len(window.period.each(left)) - 1)
    if wanted < 2 or client.page.seconds < _SLOW_PAGE_SECONDS:
        return left.first

    def spans(helpers: int) -> list[Span]:
        periods = window.period.each(left)
        cuts = [len(periods) * number // (helpers + 1) for number in range(1, helpers + 2)]
        return [Span(periods[end - 1].first, periods[start].last) for start, end in zip(cuts, cuts[1:], strict=False)]  # noqa: RUF007

    helpers = client.call_helpers(
        wanted, lambda count: [partial(read_days, fetch, each, window, 0) for each in spans(count)]
    )
    return spans(helpers)[0].last + 1 if helpers else left.first


def _whole_days(slices: Iterable[DatedRows], span: Span) -> Iterator[list[Days]]:
    """Group rows into complete days. A day is complete when an older one starts, or the query ends."""
    last, current, snapshot = span.last, span.last, Snapshot()
    ending, last_unanswered = Ending.EMPTY_REPLY, span.last
    try:
        for dated in slices:
            batch = []
            for day, rows in by_day(dated):
                if not span.first <= day <= current:
                    said = f"Google sent rows of {day_text(day)} out of order or out of range."
                    raise own_error("BROKEN_REPLY", said)
                if day < current and snapshot.count:
                    batch.append(Days(Span(current, last), snapshot.completed()))
                    last, snapshot = current - 1, Snapshot()
                snapshot.add(rows)
                current, ending = day, Ending.OLD_END
            if batch:
                yield batch
    except ReplyEndedTooSoon as error:
        ending, last_unanswered = Ending.CONTRADICTED, error.last_day
        if current <= last_unanswered:
            snapshot = Snapshot()
    batch = []
    if snapshot.count:
        batch.append(Days(Span(current, last), snapshot.completed()))
        last = current - 1
    if last > last_unanswered:
        batch.append(Days(Span(last_unanswered + 1, last), Snapshot()))
        last = last_unanswered
    if last >= span.first:
        batch.append(Days(Span(span.first, last), Snapshot(), ending=ending))
    yield batch
