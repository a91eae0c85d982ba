"""The rows of a report."""

from collections.abc import Iterator, Sequence
from functools import partial

from source_google_ads.accounts.account import Account
from source_google_ads.api.client import Client
from source_google_ads.gaql.query import DATE, Query
from source_google_ads.readers.contract import StreamContext
from source_google_ads.readers.daily import SpanFetch
from source_google_ads.readers.day_ranges import DatedRows
from source_google_ads.readers.filtered import with_rows_that_stopped_matching
from source_google_ads.records.rows import Row, RowDecoder, column
from source_google_ads.state.positions import DailyPosition
from source_google_ads.timing.days import Span, day_number, day_text


def over_days(query: Query, span: Span) -> Query:
    if span.days == 1:
        return query.where(DATE, "=", day_text(span.first))
    return query.where(DATE, "BETWEEN", day_text(span.first), day_text(span.last)).newest_first(DATE)


def search_days(client: Client, query: Query, decoder: RowDecoder, span: Span) -> Iterator[tuple[list[int], list[Row]]]:
    """Run a query for some days, and yield slices of its rows, newest first, with each row's day."""
    for rows in client.search(over_days(query, span), decoder, can_narrow=span.days > 1):
        yield list(map(day_number, column(rows, DATE))), rows


class ReportRows:
    """One query for a span of days, split by `segments.date`."""

    def __init__(self, context: StreamContext[DailyPosition]) -> None:
        self._context, self._layout = context, context.layout()
        self.queries_a_span = 2 if context.resource.unfiltered else 1
        self.columns, self.identity = self._layout.properties, self._layout.identity

    def fetcher(self, account: Account) -> SpanFetch:
        context = self._context
        matching = partial(self._fetch, context.query, account.id)
        if not context.resource.unfiltered:
            return matching
        unfiltered = partial(self._fetch, context.spelled(context.resource.unfiltered), account.id)
        ledger = context.state.ledgers.copy_of(account.id)
        return lambda client, span: with_rows_that_stopped_matching(
            matching(client, span), partial(unfiltered, client), ledger, span
        )

    def zeroed(self, account: Account, day: str, keys: Sequence[str]) -> list[bytes]:
        return self._layout.zeroed(keys, account.id, day)

    def _fetch(self, query: Query, account_id: str, client: Client, span: Span) -> Iterator[DatedRows]:
        for days, rows in search_days(client, query, self._layout.decoder, span):
            yield days, self._layout.convert(rows, account_id)
