"""Read a span of days, newest first, in as few queries as Google can manage."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum, auto
from functools import partial
from itertools import groupby, pairwise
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
# No resource refuses a range of this many days as too wide.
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
        """`last_day` is the newest day that the reply lacks."""
        self.last_day = last_day


class Days(NamedTuple):
    """A span of completely read days, of which only the first can have rows, in `snapshot`."""

    span: Span
    snapshot: Snapshot
    # False for days that Google no longer keeps, whose rows must not be deleted from the warehouse.
    is_served: bool = True
    # The fields that Google would not serve.
    left_out: frozenset[str] = frozenset()
    # Set for empty days at the old end of a reply.
    ending: Ending | None = None


def read_days(fetch: SpanFetch, span: Span, window: Window, most_helpers: int, client: Client) -> Iterator[list[Days]]:
    """Yield complete days. Up to `most_helpers` other workers may take over the older part of a large, slow read."""
    return _with_endings_joined(_SpanQueries(fetch, span, window, most_helpers, client).batches())


def by_day(dated: DatedRows) -> Iterator[tuple[int, KeyedRows]]:
    """Split a slice of rows into runs that have the same day."""
    days, rows = dated
    start = 0
    for day, run in groupby(days):
        end = start + len(list(run))
        yield day, KeyedRows(rows.keys[start:end], rows.lines[start:end])
        start = end


def _with_endings_joined(batches: Iterable[list[Days]]) -> Iterator[list[Days]]:
    """Join the empty days of consecutive replies, so that a read of one day a query is judged like any other."""
    # The empty days at the end of the last reply, which wait to see how the next one starts.
    waiting: Days | None = None
    try:
        for batch in batches:
            ready = []
            for item in batch:
                if waiting and item.ending:
                    item = item._replace(span=Span(item.span.first, waiting.span.last))
                elif waiting:
                    ready.append(waiting)
                if item.ending in (Ending.OLD_END, Ending.EMPTY_REPLY):
                    waiting = item
                else:
                    waiting = None
                    ready.append(item)
            if ready:
                yield ready
    except ApiError:
        if waiting:
            yield [waiting._replace(ending=Ending.INTERRUPTED)]
        raise
    if waiting:
        yield [waiting]


class _SpanQueries:
    """One worker's queries for a span. After an error, it goes on from the newest day that it has not yielded."""

    def __init__(self, fetch: SpanFetch, span: Span, window: Window, most_helpers: int, client: Client) -> None:
        self._fetch = fetch
        self._window = window
        self._most_helpers = most_helpers
        self._client = client
        # The days that this worker answers for: the whole span, less any that it hands over to helpers.
        self._span = span
        # Those that it has yet to read. They start later if Google refuses the oldest.
        self._unread = span
        self._width = QueryWidth(window.most_days or span.days, is_limit=window.most_days is not None)
        self._start_moves = list(_START_MOVES)
        self._restarts = 0
        self._rows_read = 0

    def batches(self) -> Iterator[list[Days]]:
        """Yield the complete days of each query, and last any days that Google refused as too old."""
        while self._unread.days:
            piece = self._window.period.newest_piece(self._unread, self._width.days)
            try:
                yield from self._query(piece)
                self._width.note_success()
            except ApiError as error:
                self._recover_or_raise(error, piece)
        too_old = Span(self._span.first, self._unread.first - 1)
        if too_old.days:
            yield [Days(too_old, Snapshot(), is_served=False)]

    def _query(self, piece: Span) -> Iterator[list[Days]]:
        """Yield one query's complete days, as far as they are still this worker's."""
        client = self._client
        for whole_batch in _whole_days(self._fetch(client, piece), piece):
            batch = _from_day(self._unread.first, whole_batch)
            self._unread = Span(self._unread.first, batch[-1].span.first - 1)
            self._restarts = 0
            self._rows_read += sum(item.snapshot.count for item in batch)
            yield [item._replace(left_out=frozenset(client.field_selection.left_out)) for item in batch]
            if not self._unread.days:
                break
            # Half a page of rows is enough to estimate how many pages are left.
            if self._most_helpers and client.page.is_followed and self._rows_read * 2 >= client.page.rows:
                first_kept = self._hand_over_older_days()
                self._span = Span(first_kept, self._span.last)
                self._unread = Span(first_kept, self._unread.last)
                self._most_helpers = 0

    def _recover_or_raise(self, error: ApiError, piece: Span) -> None:
        """Prepare to go on after a query's error: from a later start, with fewer days a query, or just once more."""
        client = self._client
        action = error.rule.action
        days_left = Span(piece.first, self._unread.last).days
        has_several_periods = self._window.period.end(piece.first) < piece.last
        if action is Action.MOVE_START and piece.first < self._window.oldest_sure and self._start_moves:
            self._move_start(piece)
            client.log.warn(f"{error} Starting at {day_text(self._unread.first)} instead.")
        elif error.code == "DATE_RANGE_TOO_WIDE" and has_several_periods and days_left > _WIDEST_EVERYWHERE:
            self._width.limit_to(_WIDEST_EVERYWHERE)
        elif action in (Action.NARROW, Action.RESTART) and has_several_periods:
            client.allow_retry(error)
            self._width.note_failure(days_left, client.is_on_last_try)
            client.log.info(f"{error} Continuing with {self._width.days} days per query.")
        else:
            client.allow_restart(error, self._restarts)
            self._restarts += 1

    def _move_start(self, refused: Span) -> None:
        """Give up the oldest days of a query that Google refused as too old, but none that it surely keeps."""
        later_day = min(refused.first + self._start_moves.pop(0), self._window.oldest_sure)
        first = min(self._window.period.first_whole(later_day), self._unread.last + 1)
        self._unread = Span(max(self._unread.first, first), self._unread.last)

    def _hand_over_older_days(self) -> int:
        """Hand the older days to other workers if that is faster and the budget allows. Return the first day kept."""
        page = self._client.page
        days_a_page = page.rows * (self._span.last - self._unread.last) / self._rows_read
        pages_left = int(self._unread.days / days_a_page)
        periods = self._window.period.pieces_of(self._unread)
        wanted = min(self._most_helpers, pages_left - 1, len(periods) - 1)
        if wanted < 2 or page.seconds < _SLOW_PAGE_SECONDS:
            return self._unread.first

        def fetches_for(helpers: int) -> list[Callable[[Client], Iterator[list[Days]]]]:
            shares = _equal_shares(periods, workers=helpers + 1)
            return [partial(read_days, self._fetch, share, self._window, 0) for share in shares[1:]]

        helpers = self._client.call_helpers(wanted, fetches_for)
        if not helpers:
            return self._unread.first
        return _equal_shares(periods, workers=helpers + 1)[1].last + 1


def _equal_shares(periods: Sequence[Span], workers: int) -> list[Span]:
    """Divide consecutive periods, newest first, into one span for each worker.

    >>> [tuple(share) for share in _equal_shares([Span(day, day) for day in (5, 4, 3, 2, 1)], workers=2)]
    [(4, 5), (1, 3)]
    """
    cuts = [len(periods) * number // workers for number in range(workers + 1)]
    return [Span(periods[end - 1].first, periods[start].last) for start, end in pairwise(cuts)]


def _from_day(first: int, batch: list[Days]) -> list[Days]:
    """Drop the days before `first`, which a query still brings after they were handed to other workers."""
    kept = []
    for item in batch:
        if item.span.first >= first:
            kept.append(item)
        elif item.span.last >= first:  # its rows are on its first day, so the rest is empty
            kept.append(Days(Span(first, item.span.last), Snapshot(), ending=item.ending))
    return kept


def _whole_days(slices: Iterable[DatedRows], span: Span) -> Iterator[list[Days]]:
    """Group a query's rows into complete days. A day is complete when an older one starts, or the query ends."""
    # The day whose rows `snapshot` is collecting, and the newest day that has not been yielded. Any between are empty.
    current = span.last
    newest = span.last
    snapshot = Snapshot()
    ending = Ending.EMPTY_REPLY
    # An ending covers no day after this one.
    newest_unanswered = span.last
    try:
        for dated in slices:
            batch = []
            for day, rows in by_day(dated):
                if not span.first <= day <= current:
                    message = f"Google sent rows of {day_text(day)} out of order or out of range."
                    raise own_error("BROKEN_REPLY", message)
                if day < current and snapshot.count:
                    batch.append(Days(Span(current, newest), snapshot.completed()))
                    newest = current - 1
                    snapshot = Snapshot()
                snapshot.add(rows)
                current = day
                ending = Ending.OLD_END
            if batch:
                yield batch
    except ReplyEndedTooSoon as error:
        ending = Ending.CONTRADICTED
        newest_unanswered = error.last_day
        if current <= newest_unanswered:  # its rows came from one reply only
            snapshot = Snapshot()

    last_batch = []
    if snapshot.count:
        last_batch.append(Days(Span(current, newest), snapshot.completed()))
        newest = current - 1
    if newest > newest_unanswered:
        last_batch.append(Days(Span(newest_unanswered + 1, newest), Snapshot()))
        newest = newest_unanswered
    if newest >= span.first:
        last_batch.append(Days(Span(span.first, newest), Snapshot(), ending=ending))
    yield last_batch
