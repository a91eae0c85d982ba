"""The rows of a log, which are read by day like a report's but never deleted."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import partial

from source_google_ads.catalog.gaql.query import Query
from source_google_ads.catalog.records.columns import column_name
from source_google_ads.catalog.records.layout import KeyedRows
from source_google_ads.catalog.records.rows import Row, column
from source_google_ads.catalog.resources.resource import Resource, fields_of
from source_google_ads.common.days import Span, day_text
from source_google_ads.google.accounts.account import Account
from source_google_ads.google.api.client import Client
from source_google_ads.google.api.errors import Action, ApiError
from source_google_ads.google.api.feeds import FEED_LIMIT, end_of, feed_pages, fetch_truncated
from source_google_ads.readers.contract import StreamContext
from source_google_ads.readers.daily.attributes import AttributeWatch
from source_google_ads.readers.daily.day_ranges import DatedRows, Days, ReplyEndCheck, SpanFetch
from source_google_ads.readers.queries import SideQuery
from source_google_ads.state.ledgers.interface import AccountLedger
from source_google_ads.state.positions import DailyCursor

_CHANGE_EVENT = "change_event"
# The fields by which a query is split when more changes share one instant than Google lists.
_SPLITTERS = fields_of(_CHANGE_EVENT, "change_resource_type campaign ad_group resource_change_operation")


def over_times(resource: Resource, query: Query, span: Span) -> Query:
    """Make the query for a log's days, newest first."""
    earliest, latest = _times(span)
    if resource.name == _CHANGE_EVENT:
        query = query.where(resource.time_field, ">=", earliest).where(resource.time_field, "<=", end_of(latest))
    else:
        # Times may have microseconds, so compare with the next midnight instead of 23:59:59.
        next_day = f"{day_text(span.last + 1)} 00:00:00"
        query = query.where(resource.time_field, ">=", earliest).where(resource.time_field, "<", next_day)
    return query.newest_first(resource.time_field)


def _times(span: Span) -> tuple[str, str]:
    """Give a span's first and last second."""
    return f"{day_text(span.first)} 00:00:00", f"{day_text(span.last)} 23:59:59"


class LogRows:
    """A log's `DailyRows`: fetches its events, and assigns each to its day in the account's time zone."""

    def __init__(self, context: StreamContext[DailyCursor]) -> None:
        self._context = context
        self._resource = context.resource
        self._query = context.query
        self._layout = context.layout()
        self.columns = self._layout.properties
        self.identity = self._layout.identity

    def fetcher(self, account: Account, watch: AttributeWatch, check_reply_end: ReplyEndCheck) -> SpanFetch:
        """Make the fetch of an account's rows. If their parents take a second query, the ledger can save that."""
        has_side_query = any(source is None for _parent, source in self._resource.derived_parents)
        ledger = self._context.state.ledgers.copy_of(account.id) if has_side_query else None
        return partial(self._fetch, account, ledger)

    def note_sent(self, account: Account, item: Days) -> None:
        pass

    def columns_of(self, fields: Iterable[str]) -> Iterable[str]:
        return map(column_name, fields)

    def tombstones(self, account: Account, day: str, keys: Sequence[str]) -> list[bytes]:
        return []

    def _fetch(self, account: Account, ledger: AccountLedger | None, client: Client, span: Span) -> Iterator[DatedRows]:
        """Yield a span's rows, newest first, each with its day."""
        known_parents = {} if ledger is None else _parents_in_ledger(ledger, span)
        side_query = SideQuery(client, self._resource, over_times(self._resource, self._query, span), known_parents)
        previous_day = span.last
        for rows_without_parents in self._slices(account, client, span):
            rows = side_query.joined_to(rows_without_parents)
            days = []
            for text in column(rows, self._resource.time_field):
                time = datetime.fromisoformat(text)
                day = (time.astimezone(account.zone) if time.tzinfo else time).toordinal()
                # Keep the day in the span and in order, in case Google filters or sorts in another time zone.
                day = max(span.first, min(day, previous_day))
                days.append(day)
                previous_day = day
            keys, lines = self._layout.convert(rows, account.id, client.field_selection.left_out)
            if side_query.field:
                parents = column(rows, side_query.field)
                keys = [f"{key}|{parent or ''}" for key, parent in zip(keys, parents, strict=True)]
            yield days, KeyedRows(keys, lines)

    def _slices(self, account: Account, client: Client, span: Span) -> Iterable[list[Row]]:
        """Query a span's rows. Google cuts change_event's replies short, so that is paged by time."""
        can_narrow = span.days > 1
        if self._resource.name != _CHANGE_EVENT:
            query = over_times(self._resource, self._query, span)
            return client.search(query, self._layout.decoder, can_narrow=can_narrow)

        time_field = self._resource.time_field
        search = partial(client.search_all, decoder=self._layout.decoder, can_narrow=can_narrow)

        def complete_instant(instant: str, rows: list[Row]) -> list[Row]:
            """Fetch the rest of the changes of an instant that fills a whole reply, or warn that it cannot be done."""
            query = self._query.where(time_field, ">=", instant).where(time_field, "<=", end_of(instant))
            try:
                rows, is_complete = fetch_truncated(search, query, rows, _SPLITTERS)
            except ApiError as error:
                if error.is_fatal or error.rule.action is not Action.FAIL:
                    raise
                is_complete = False
            if not is_complete:
                client.log.warn(
                    f"{self._resource.name} has a gap for account {account}: over {FEED_LIMIT:,} changes that no "
                    f"filter can separate share the time {instant}, and Google lists only {len(rows):,} of them."
                )
            return rows

        earliest, latest = _times(span)
        return feed_pages(search, self._query, time_field, earliest, end_of(latest), complete_instant)


def _parents_in_ledger(ledger: AccountLedger, span: Span) -> dict[str, str]:
    """Map the rows that were sent to their parents, which their keys include. Only a new row needs the side query."""
    parents: dict[str, str] = {}
    for day in range(span.first, span.last + 1):
        contents = ledger.recall(day)
        if not contents or not contents.keys:
            continue
        for key in contents.keys:
            if "|" in key:
                name, parent = key.split("|")[:2]
                parents[name] = parent
    return parents
