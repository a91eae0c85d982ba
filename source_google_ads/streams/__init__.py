"""One CDK stream class for each kind of resource, and the run that they share."""

from source_google_ads.resources.reports import AD_SPEND_DAILY
from source_google_ads.resources.resource import Kind, Resource
from source_google_ads.streams.as_written import AsWrittenStream
from source_google_ads.streams.entity import EntityStream
from source_google_ads.streams.log import LogStream
from source_google_ads.streams.polled import PolledStream
from source_google_ads.streams.report import ReportStream
from source_google_ads.streams.reread import ConstantStream, RereadStream
from source_google_ads.streams.run import Run
from source_google_ads.streams.spend import SpendStream

_BY_KIND: dict[Kind, type[PolledStream]] = {
    Kind.ENTITY: EntityStream,
    Kind.REREAD: RereadStream,
    Kind.LOG: LogStream,
    Kind.REPORT: ReportStream,
    Kind.AS_WRITTEN: AsWrittenStream,
}


def stream_for(resource: Resource, run: Run) -> PolledStream:
    if resource == AD_SPEND_DAILY:
        return SpendStream(resource, run)
    if resource.same_in_every_account:
        return ConstantStream(resource, run)
    return _BY_KIND[resource.kind](resource, run)
