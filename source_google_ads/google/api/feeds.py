"""Page through change_status and change_event by time, since Google silently truncates them at 10,000 rows."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta

from source_google_ads.catalog.gaql.query import Query
from source_google_ads.catalog.records.rows import Row, column

FEED_LIMIT = 10_000
Search = Callable[[Query], list[Row]]
# Called to fetch all rows of a timestamp that fills a whole reply, which no time filter can split.
OnTruncated = Callable[[str, list[Row]], list[Row]]


def feed_pages(
    search: Search, query: Query, time_field: str, earliest: str, latest: str, on_crowd: OnTruncated
) -> Iterator[list[Row]]:
    """Yield each row of a time range once, newest first."""
    while latest >= earliest:
        bounded = query.where(time_field, ">=", earliest).where(time_field, "<=", latest)
        rows = search(bounded.newest_first(time_field).limited(FEED_LIMIT))
        if len(rows) < FEED_LIMIT:
            yield rows
            return
        times = column(rows, time_field)
        cut = times[-1]
        if times[0] == cut:
            yield on_crowd(cut, rows)
            latest = _text(datetime.fromisoformat(cut) - timedelta(microseconds=1))
        else:
            # The limit may have cut off rows of the last timestamp, so the next query includes it again.
            yield rows[: times.index(cut)]
            latest = end_of(cut)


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
    name = f"{query.resource}.resource_name"
    found = dict(zip(column(rows, name), rows, strict=True))
    if not splitters:
        # No field is left to split on, so exclude the rows already fetched, up to the size limit of a NOT IN list.
        while len(rows) == FEED_LIMIT and len(found) <= 2 * FEED_LIMIT:
            rows = search(query.where(name, "NOT IN", *found).limited(FEED_LIMIT))
            known = len(found)
            found.update(zip(column(rows, name), rows, strict=True))
            if len(found) == known:
                break
        return list(found.values()), len(rows) < FEED_LIMIT

    field = splitters[0]
    values = column(rows, field)
    if None in values:
        return fetch_truncated(search, query, rows, splitters[1:])
    seen = sorted(set(values))
    halves = [half for half in (seen[::2], seen[1::2]) if half]
    parts = [(query.where(field, "IN", *half), splitters if len(half) > 1 else splitters[1:]) for half in halves]
    whole = True
    for part, remaining in (*parts, (query.where(field, "NOT IN", *seen), splitters)):
        same_rows = len(seen) == 1 and part is parts[0][0]
        part_rows, complete = fetch_truncated(
            search, part, rows if same_rows else search(part.limited(FEED_LIMIT)), remaining
        )
        found.update(zip(column(part_rows, name), part_rows, strict=True))
        whole = whole and complete
    return list(found.values()), whole


def _text(time: datetime) -> str:
    return time.isoformat(" ", "microseconds")
