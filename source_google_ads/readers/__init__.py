"""A reader for each kind of stream, which lists the reads that are due, fetches them and picks the rows to send."""

from typing import Any

from source_google_ads.catalog.resources.resource import Kind
from source_google_ads.readers.contract import Reader, StreamContext
from source_google_ads.readers.daily.history.reader import ReportHistoryReader
from source_google_ads.readers.daily.log import LogRows
from source_google_ads.readers.daily.reader import DailyReader
from source_google_ads.readers.daily.report import ReportRows
from source_google_ads.readers.daily.spend import SpendReader
from source_google_ads.readers.entities.change_feed import ChangeFeed
from source_google_ads.readers.entities.reader import EntityReader
from source_google_ads.readers.rereads.customer import CustomerReader
from source_google_ads.readers.rereads.reader import RereadReader


def reader_for(context: StreamContext[Any], feed: ChangeFeed) -> Reader:
    """Make a stream's reader. All entity streams of a sync must be given the same `feed`."""
    match context.resource.kind:
        case Kind.ENTITY:
            return EntityReader(context, feed)
        case Kind.LOG:
            return DailyReader(context, LogRows(context))
        case Kind.REPORT if context.resource.history_of:
            return ReportHistoryReader(context)
        case Kind.REPORT if context.resource.companions:
            return SpendReader(context)
        case Kind.REPORT:
            return DailyReader(context, ReportRows(context))
    if context.resource.has_every_client:
        return CustomerReader(context)
    return RereadReader(context)
