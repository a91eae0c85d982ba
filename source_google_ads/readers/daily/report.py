"""The rows of a report."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from heapq import merge
from itertools import chain, repeat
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
    has_several_periods = period.end(span.first) < span.last
    for rows in client.search(over_days(resource, query, span), decoder, can_narrow=has_several_periods):
        if not resource.selects_period:  # the query is for one period, which its rows do not name
            first_day = day_text(span.first)
            period_value = int(first_day[:4]) if period is Period.YEAR else first_day
            rows = with_column(rows, period.segment, repeat(period_value))
        if period is Period.YEAR:
            rows = with_column(rows, DATE, (f"{year}-01-01" for year in column(rows, period.segment)))
        elif period is not Period.DAY:
            rows = with_column(rows, DATE, column(rows, period.segment))
        yield list(map(day_number, column(rows, DATE))), rows


class ReportRows:
    """A report's `DailyRows`: one query for a span, or one for each period or campaign where Google requires it."""

    def __init__(self, context: StreamContext[DailyCursor]) -> None:
        self._context = context
        self._layout = context.layout()
        # What counts as a new version must not depend on the selected columns, so a history gets them all.
        is_for_history = context.is_recorded or context.resource.history_of
        self._fetched_layout = replace(context, selected=None).layout() if is_for_history else self._layout
        self.columns = self._layout.properties
        self.identity = self._layout.identity

    def fetcher(self, account: Account, watch: AttributeWatch, check_reply_end: ReplyEndCheck) -> SpanFetch:
        """Make the fetch of an account's rows. A filtered report's also brings the stored rows that no longer match."""
        context = self._context
        fetch_matching = partial(self._fetch, context.query, account, watch)
        if not context.resource.query_without_filter:
            return fetch_matching
        query_without_filter = context.as_sent(context.resource.query_without_filter)
        ledger = context.state.ledgers.copy_of(account.id)

        def fetch_filtered_report(client: Client, span: Span) -> Iterator[DatedRows]:
            return with_rows_that_stopped_matching(
                matching=fetch_matching(client, span),
                fetch_without_filter=partial(self._fetch, query_without_filter, account, watch, client),
                ledger=ledger,
                span=span,
                period=context.resource.period,
                check_reply_end=check_reply_end,
            )

        return fetch_filtered_report

    def note_sent(self, account: Account, item: Days) -> None:
        pass

    def columns_of(self, fields: Iterable[str]) -> Iterable[str]:
        return map(column_name, fields)

    def tombstones(self, account: Account, day: str, keys: Sequence[str]) -> list[bytes]:
        return self._layout.tombstones(keys, account.id, day)

    def _fetch(
        self, query: Query, account: Account, watch: AttributeWatch, client: Client, span: Span
    ) -> Iterator[DatedRows]:
        """Yield a span's rows, newest first, from one query or from one for each campaign."""
        resource = self._context.resource
        if resource.period.months and self._is_beyond_36_months(account, span.first):
            span = Span(span.first, Period.MONTH.end(span.last))  # that far back, Google takes only whole months
        queries = fanned_out(client, query, resource.fan_outs, span)
        replies = (self._converted_reply(part, account, watch, client, span) for part in queries)
        if resource.fan_outs and not resource.one_period_per_query:
            yield from _merged_newest_first(replies)
        else:
            for reply in replies:
                yield from reply

    def _is_beyond_36_months(self, account: Account, day: int) -> bool:
        today = pendulum.instance(account.today(self._context.now))
        return day <= today.subtract(months=36).toordinal()

    def _converted_reply(
        self, query: Query, account: Account, watch: AttributeWatch, client: Client, span: Span
    ) -> Iterator[DatedRows]:
        """Run one query, convert its rows, and show them to the watch for changed attributes."""
        resource = self._context.resource
        for days, rows in search_days(client, resource, query, self._layout.decoder, span):
            if resource.dates.lists:  # the user's query lists dates, so drop the days between them
                picked = {day for day in set(days) if resource.dates.picks(day, resource.period.end(day))}
                rows = [row for day, row in zip(days, rows, strict=True) if day in picked]
                days = [day for day in days if day in picked]
            records = self._fetched_layout.convert(rows, account.id, client.field_selection.left_out)
            watch.see(records.keys, rows, client.field_selection.left_out)
            yield days, records


def _merged_newest_first(replies: Iterable[Iterator[DatedRows]]) -> Iterator[DatedRows]:
    """Merge replies that each cover the same days, so that all of a day's rows come together."""
    replies_by_day = [chain.from_iterable(map(by_day, reply)) for reply in replies]
    for day, rows in merge(*replies_by_day, key=itemgetter(0), reverse=True):
        yield [day] * len(rows.keys), rows
