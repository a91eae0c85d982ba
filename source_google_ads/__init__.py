"""Keep a warehouse equal to Google Ads: as an Airbyte source, or by calling `sync`. `report` answers from it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from source_google_ads.commands.report.answering import ReportResult, report
    from source_google_ads.commands.results import Behind, SyncResult
    from source_google_ads.commands.syncing import sync
    from source_google_ads.source import SourceGoogleAds

__all__ = ["Behind", "ReportResult", "SourceGoogleAds", "SyncResult", "report", "sync"]

# Each is imported when it is first used, since the CDK takes seconds to import and `sync` does not need it.
_MODULES = {
    "SourceGoogleAds": "source",
    "sync": "commands.syncing",
    "SyncResult": "commands.results",
    "Behind": "commands.results",
    "report": "commands.report.answering",
    "ReportResult": "commands.report.answering",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(name)
    module = import_module(f"{__name__}.{_MODULES[name]}")
    return getattr(module, name)
