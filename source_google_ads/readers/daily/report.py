"""The rows of a report."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from heapq import merge
from itertools import repeat
from operator import itemgetter

import pendulum

from source_google_ads.catalog.gaql.query import DATE, Query
from source_google_ads.catalog.records.columns import column_name
from source_google_ads.catalog.records.rows import Row, RowDecoder, column, with_column
from source_google_ads.catalog.resources.resource import Resource
from source_google_ads.common.days import Span, day_number, day_text
from source_google_ads.common.periods import Period
from source_google_ads.google.accounts.account import Account
from source_google_ads.google.api.client import Client
from source_google_ads.readers.contract import StreamContext
from source_google_ads.readers.daily.attributes import AttributeWatch
from source_google_ads.readers.daily.day_ranges import DatedRows, Days, ReplyEndCheck, SpanFetch, by_day
from source_google_ads.readers.daily.filtered import with_rows_that_stopped_matching
from source_google_ads.readers.queries import fanned_out, over_days
from source_google_ads.state.positions import DailyCursor


def search_days(
    client: Client, resource: Resource, query: Query, decoder: RowDecoder, span: Span
) -> Iterator[tuple[list[int], list[Row]]]:
    """Run a query for whole periods, and yield slices of its rows, newest first, with each row's first day."""
    period = resource.period
    for rows in client.search(over_days(resource, query, span), decoder, can_narrow=period.end(span.first) < span.last):
        if not resource.selects_period:
            first = day_text(span.first)
            rows = with_column(rows, period.segment, repeat(int(first[:4]) if period is Period.YEAR else first))
        if period is not Period.DAY:
            starts = column(rows, period.segment)
            rows = with_column(rows, DATE, (f"{year}-01-01" for year in starts) if period is Period.YEAR else starts)
        yield list(map(day_number, column(rows, DATE))), rows


class ReportRows:
    """Fetches a report's rows: one query for a span, or one for each period or campaign where Google requires it."""

    def __init__(self, context: StreamContext[DailyCursor]) -> None:
        self._context, self._layout = context, context.layout()
        self.columns, self.identity = self._layout.properties, self._layout.identity

    def fetcher(self, account: Account, watch: AttributeWatch, check_reply_end: ReplyEndCheck) -> SpanFetch:
        context = self._context
        matching = partial(self._fetch, context.query, account, watch)
        if not context.resource.query_without_filter:
            return matching
        unfiltered = partial(self._fetch, context.sent(context.resource.query_without_filter), account, watch)
        ledger = context.state.ledgers.copy_of(account.id)
        return lambda client, span: with_rows_that_stopped_matching(
            matching(client, span), partial(unfiltered, client), ledger, span, context.resource.period, check_reply_end
        )

    def note_sent(self, account: Account, item: Days) -> None:
        pass

    def columns_of(self, fields: Iterable[str]) -> Iterable[str]:
        return map(column_name, fields)

    def tombstones(self, account: Account, day: str, keys: Sequence[str]) -> list[bytes]:
        return self._layout.tombstones(keys, account.id, day)

    def _fetch(
        self, query: Query, account: Account, watch: AttributeWatch, client: Client, span: Span
    ) -> Iterator[DatedRows]:
        resource = self._context.resource
        if (
            resource.period.months
            and span.first <= pendulum.instance(account.today(self._context.now)).subtract(months=36).toordinal()
        ):
            span = Span(span.first, Period.MONTH.end(span.last))  # beyond 36 months, Google takes only whole months

        def converted(each: Query) -> Iterator[DatedRows]:
            for days, rows in search_days(client, resource, each, self._layout.decoder, span):
                if resource.dates.lists:
                    picked = {day for day in set(days) if resource.dates.picks(day, resource.period.end(day))}
                    rows = [row for day, row in zip(days, rows, strict=True) if day in picked]
                    days = [day for day in days if day in picked]
                records = self._layout.convert(rows, account.id, client.field_selection.left_out)
                watch.see(records.keys, rows, client.field_selection.left_out)
                yield days, records

        results = map(converted, fanned_out(client, query, resource.fan_outs, span))
        if resource.one_period_per_query or not resource.fan_outs:
            yield from (dated for result in results for dated in result)
        else:
            by_days = [(pair for dated in result for pair in by_day(dated)) for result in results]
            yield from (
                ([day] * len(rows.keys), rows) for day, rows in merge(*by_days, key=itemgetter(0), reverse=True)
            )
