"""Page through change_status and change_event by time, since Google silently truncates them at 10,000 rows."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from source_google_ads.catalog.gaql.query import Query
from source_google_ads.catalog.records.rows import Row, column

FEED_LIMIT = 10_000
Search = Callable[[Query], list[Row]]
# Called to fetch all rows of a timestamp that fills a whole reply, which no time filter can split.
OnTruncated = Callable[[str, list[Row]], list[Row]]


def feed_pages(
    search: Search, query: Query, time_field: str, earliest: str, latest: str, on_truncated: OnTruncated
) -> Iterator[list[Row]]:
    """Yield each row of a time range once, newest first."""
    while latest >= earliest:
        bounded = query.where(time_field, ">=", earliest).where(time_field, "<=", latest)
        rows = search(bounded.newest_first(time_field).limited(FEED_LIMIT))
        if len(rows) < FEED_LIMIT:
            yield rows
            return
        times = column(rows, time_field)
        oldest = times[-1]
        if times[0] == oldest:
            yield on_truncated(oldest, rows)
            latest = _just_before(oldest)
        else:
            # The limit may have cut off rows of the oldest timestamp, so the next query includes it again.
            yield rows[: times.index(oldest)]
            latest = end_of(oldest)


def end_of(time: str) -> str:
    """Give the last microsecond that a time may stand for.

    >>> end_of("2026-01-31 08:00:00")
    '2026-01-31 08:00:00.999999'
    """
    return time if "." in time else f"{time}.999999"


def fetch_truncated(search: Search, query: Query, rows: list[Row], splitters: Sequence[str]) -> tuple[list[Row], bool]:
    """Fetch the rest of a truncated reply by filtering on the `splitters` fields, and tell whether that got it all."""
    if len(rows) < FEED_LIMIT:
        return rows, True
    if not splitters:
        return _fetch_by_excluding(search, query, rows)
    field = splitters[0]
    values = set(column(rows, field))
    if None in values:  # no filter selects the rows that lack the field
        return fetch_truncated(search, query, rows, splitters[1:])

    rows_by_name = _by_name(query, rows)
    is_complete = True
    for part in _split(query, sorted(values), splitters, rows):
        first_rows = part.known_rows or search(part.query.limited(FEED_LIMIT))
        part_rows, is_part_complete = fetch_truncated(search, part.query, first_rows, part.splitters)
        rows_by_name.update(_by_name(query, part_rows))
        if not is_part_complete:
            is_complete = False
    return list(rows_by_name.values()), is_complete


class _Part(NamedTuple):
    """A narrower query, and the fields that can split it further."""

    query: Query
    splitters: Sequence[str]
    # Its first reply, if that is known without asking.
    known_rows: list[Row] | None = None


def _split(query: Query, values: Sequence[str], splitters: Sequence[str], rows: list[Row]) -> list[_Part]:
    """Split a query on the first splitter: a part for each half of the values in `rows`, and one for other values."""
    field = splitters[0]
    parts = []
    if len(values) == 1:  # asking for that value would give the same rows again
        parts.append(_Part(query.where(field, "IN", *values), splitters[1:], known_rows=rows))
    else:
        for half in (values[::2], values[1::2]):
            remaining = splitters if len(half) > 1 else splitters[1:]
            parts.append(_Part(query.where(field, "IN", *half), remaining))
    parts.append(_Part(query.where(field, "NOT IN", *values), splitters))
    return parts


def _fetch_by_excluding(search: Search, query: Query, rows: list[Row]) -> tuple[list[Row], bool]:
    """Fetch more by excluding the rows already fetched, up to the size limit of a NOT IN list."""
    rows_by_name = _by_name(query, rows)
    while len(rows) == FEED_LIMIT and len(rows_by_name) <= 2 * FEED_LIMIT:
        rows = search(query.where(f"{query.resource}.resource_name", "NOT IN", *rows_by_name).limited(FEED_LIMIT))
        count_before = len(rows_by_name)
        rows_by_name.update(_by_name(query, rows))
        if len(rows_by_name) == count_before:
            break
    return list(rows_by_name.values()), len(rows) < FEED_LIMIT


def _by_name(query: Query, rows: list[Row]) -> dict[str, Row]:
    return dict(zip(column(rows, f"{query.resource}.resource_name"), rows, strict=True))


def _just_before(time: str) -> str:
    return (datetime.fromisoformat(time) - timedelta(microseconds=1)).isoformat(" ", "microseconds")
