"""An Airbyte source that keeps a warehouse equal to Google Ads."""

from source_google_ads.source import SourceGoogleAds

__all__ = ["SourceGoogleAds"]
