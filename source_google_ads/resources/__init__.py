"""The built-in resources and the presets, as data."""

import fnmatch
import glob
from collections.abc import Collection

from source_google_ads.resources.entities import ENTITIES
from source_google_ads.resources.logs import LOGS
from source_google_ads.resources.reports import AD_SPEND_DAILY, REPORTS
from source_google_ads.resources.rereads import REREADS

BUILT_IN = {resource.name: resource for resource in (*ENTITIES, *REREADS, *LOGS, *REPORTS, AD_SPEND_DAILY)}
SYNC_STATUS = "sync_status"

_OVERVIEW = (
    *("campaign", "campaign_budget", "campaign_criterion", "ad_group", "ad_group_ad", "ad_group_criterion"),
    *("customer", "customer_performance", "campaign_performance", "ad_group_performance"),
)
PRESETS = {
    "overview": _OVERVIEW,
    "search": (*_OVERVIEW, "keyword_view", "search_term_view", "ad_group_ad_performance"),
    "audience_and_geography": (
        *("campaign", "ad_group", "customer", "geographic_view", "user_location_view", "age_range_view"),
        *("gender_view", "ad_group_audience_view"),
    ),
    "performance_max_and_assets": (
        *("campaign", "customer", "asset_group", "asset", "campaign_asset", "ad_group_asset", "asset_set"),
        "campaign_asset_set",
    ),
    "agency": (*_OVERVIEW, AD_SPEND_DAILY.name),
}


def matching(selector: str, names: Collection[str]) -> list[str]:
    """List the streams that a name, preset or `%` pattern stands for.

    >>> matching("asset_s%", BUILT_IN)
    ['asset_set']
    """
    if selector in PRESETS:
        return list(PRESETS[selector])
    pattern = glob.escape(selector).replace("%", "*")
    return [name for name in names if fnmatch.fnmatchcase(name.lower(), pattern)]
