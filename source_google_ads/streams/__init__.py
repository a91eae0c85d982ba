"""The CDK's streams: a class for each kind of resource, and the group in which they share a budget.

Each class says what its kind promises, what Airbyte is told of it, and what its state may give up to stay small.
The requests themselves are made by the engine, which runs a reader of that kind from readers/.
"""

from source_google_ads.streams.base import GoogleAdsStream
from source_google_ads.streams.entity import EntityStream
from source_google_ads.streams.group import StreamGroup
from source_google_ads.streams.history import HistoryStream, ReportHistoryStream
from source_google_ads.streams.log import LogStream
from source_google_ads.streams.report import ReportStream
from source_google_ads.streams.reread import AsWrittenStream, RereadStream
from source_google_ads.streams.sync_status import SyncStatusStream

__all__ = [
    "AsWrittenStream",
    "EntityStream",
    "GoogleAdsStream",
    "HistoryStream",
    "LogStream",
    "ReportHistoryStream",
    "ReportStream",
    "RereadStream",
    "StreamGroup",
    "SyncStatusStream",
]
