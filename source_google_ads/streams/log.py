"""Resources that record events: read by day like reports, but nothing is ever deleted."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import partial

from source_google_ads.accounts.account import Account
from source_google_ads.api.errors import Action, ApiError
from source_google_ads.api.feeds import FEED_LIMIT, end_of, feed_pages, split_crowd
from source_google_ads.gaql.query import Query
from source_google_ads.readers.day_ranges import DatedRows
from source_google_ads.records.rows import Row, column
from source_google_ads.resources.resource import Resource, own
from source_google_ads.streams.polled import PolledStream
from source_google_ads.streams.report import ReportStream
from source_google_ads.timing.days import Span, day_text

_CHANGE_EVENT = "change_event"
_SPLITTERS = own(_CHANGE_EVENT, "change_resource_type campaign ad_group resource_change_operation")


def over_times(resource: Resource, span: Span) -> Query:
    """Make the query for a log's days, newest first."""
    earliest, latest = _times(span)
    query = resource.query.where(resource.time_field, ">=", earliest).where(resource.time_field, "<=", latest)
    return query.newest_first(resource.time_field)


def _times(span: Span) -> tuple[str, str]:
    return f"{day_text(span.first)} 00:00:00", f"{day_text(span.last)} 23:59:59"


class LogStream(ReportStream):
    stamp_columns = PolledStream.stamp_columns

    def read_span(self, account: Account, span: Span) -> Iterator[DatedRows]:
        newest = span.last
        for rows in self._slices(account, span):
            days = []
            for text in column(rows, self.resource.time_field):
                time = datetime.fromisoformat(text)
                day = (time.astimezone(account.zone) if time.tzinfo else time).toordinal()
                # Where Google cuts or sorts by another zone than the account's, the row still counts.
                newest = max(span.first, min(day, newest))
                days.append(newest)
            yield days, self.layout.convert(rows, account.id)

    def _slices(self, account: Account, span: Span) -> Iterable[list[Row]]:
        if self.name != _CHANGE_EVENT:
            query = over_times(self.resource, span)
            return self.client.search(account.id, account.login, query, self.layout.decoder, can_narrow=span.days > 1)
        search = partial(
            self.client.search_all, account.id, account.login, decoder=self.layout.decoder, can_narrow=span.days > 1
        )
        field = self.resource.time_field

        def complete(instant: str, rows: list[Row]) -> list[Row]:
            query = self.query.where(field, ">=", instant).where(field, "<=", end_of(instant))
            try:
                rows, is_complete = split_crowd(search, query, rows, _SPLITTERS)
            except ApiError as error:
                if error.is_fatal or error.rule.action is not Action.FAIL:
                    raise
                is_complete = False
            if not is_complete:
                self.run.warn(
                    f"{self.name} has a gap for account {account}: over {FEED_LIMIT:,} changes that nothing tells "
                    f"apart share the time {instant}, and Google lists only {len(rows):,} of them."
                )
            return rows

        earliest, latest = _times(span)
        return feed_pages(search, self.query, field, earliest, end_of(latest), complete)
