"""The rows of a log, which are read by day like a report's but never deleted."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import partial

from source_google_ads.catalog.gaql.query import Query
from source_google_ads.catalog.records.columns import column_name
from source_google_ads.catalog.records.layout import KeyedRows
from source_google_ads.catalog.records.rows import Row, column
from source_google_ads.catalog.resources.resource import Resource, own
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
_SPLITTERS = own(_CHANGE_EVENT, "change_resource_type campaign ad_group resource_change_operation")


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
    return f"{day_text(span.first)} 00:00:00", f"{day_text(span.last)} 23:59:59"


class LogRows:
    """Fetches a log's events, and assigns each to its day in the account's time zone."""

    def __init__(self, context: StreamContext[DailyCursor]) -> None:
        self._context, self._resource, self._query = context, context.resource, context.query
        self._layout = context.layout()
        self.columns, self.identity = self._layout.properties, self._layout.identity

    def fetcher(self, account: Account, watch: AttributeWatch, check_reply_end: ReplyEndCheck) -> SpanFetch:
        has_side_query = any(source is None for _, source in self._resource.derived)
        return partial(
            self._fetch, account, self._context.state.ledgers.copy_of(account.id) if has_side_query else None
        )

    def note_sent(self, account: Account, item: Days) -> None:
        pass

    def columns_of(self, fields: Iterable[str]) -> Iterable[str]:
        return map(column_name, fields)

    def tombstones(self, account: Account, day: str, keys: Sequence[str]) -> list[bytes]:
        return []

    def _fetch(self, account: Account, ledger: AccountLedger | None, client: Client, span: Span) -> Iterator[DatedRows]:
        # A row's key includes its parent, so the side query is needed only when there is a new row.
        held = (ledger.recall(day) for day in range(span.first, span.last + 1)) if ledger is not None else ()
        known = dict(key.split("|")[:2] for each in held if each for key in each.keys or () if "|" in key)
        side, newest = (
            SideQuery(client, self._resource, over_times(self._resource, self._query, span), known),
            span.last,
        )
        for rows in map(side.joined_to, self._slices(account, client, span)):
            days = []
            for text in column(rows, self._resource.time_field):
                time = datetime.fromisoformat(text)
                day = (time.astimezone(account.zone) if time.tzinfo else time).toordinal()
                # Clamp the day, so that a row is kept if Google filters or sorts in another time zone.
                newest = max(span.first, min(day, newest))
                days.append(newest)
            keys, lines = self._layout.convert(rows, account.id, client.field_selection.left_out)
            if side.field:
                keys = [f"{key}|{parent or ''}" for key, parent in zip(keys, column(rows, side.field), strict=True)]
            yield days, KeyedRows(keys, lines)

    def _slices(self, account: Account, client: Client, span: Span) -> Iterable[list[Row]]:
        resource, field = self._resource, self._resource.time_field
        if resource.name != _CHANGE_EVENT:
            return client.search(
                over_times(resource, self._query, span), self._layout.decoder, can_narrow=span.days > 1
            )
        search = partial(client.search_all, decoder=self._layout.decoder, can_narrow=span.days > 1)

        def complete(instant: str, rows: list[Row]) -> list[Row]:
            query = self._query.where(field, ">=", instant).where(field, "<=", end_of(instant))
            try:
                rows, is_complete = fetch_truncated(search, query, rows, _SPLITTERS)
            except ApiError as error:
                if error.is_fatal or error.rule.action is not Action.FAIL:
                    raise
                is_complete = False
            if not is_complete:
                client.log.warn(
                    f"{resource.name} has a gap for account {account}: over {FEED_LIMIT:,} changes that no filter can "
                    f"separate share the time {instant}, and Google lists only {len(rows):,} of them."
                )
            return rows

        earliest, latest = _times(span)
        return feed_pages(search, self._query, field, earliest, end_of(latest), complete)
