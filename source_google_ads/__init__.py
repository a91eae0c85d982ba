"""An Airbyte source that keeps a warehouse equal to Google Ads."""

from importlib import import_module
from typing import Any


def __getattr__(name: str) -> Any:
    """Offer `SourceGoogleAds` where the CDK's tools look for it, without the engine having to import the CDK."""
    if name != "SourceGoogleAds":
        raise AttributeError(name)
    return import_module("source_google_ads.source").SourceGoogleAds
