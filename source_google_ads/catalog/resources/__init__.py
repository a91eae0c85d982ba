"""The built-in streams and the presets, as data. Each stream is a `Resource` (resource.py).

To add a stream, copy an entry in the table of its kind:

    entities.py         settings whose edits Google's change feed lists: campaign, ad_group, asset, ...
    rereads.py          settings that the feed does not list: customer, label, conversion_action, ...
    logs.py             events that have a time of their own: change_event, call_view, ...
    reports.py          metrics by day, one report for each of Google's main resources
    more_reports.py     metrics split another way: by hour, city, asset, month, ...
    network_reports.py  metrics by device and network, as Fivetran has them
    target_reports.py   metrics by topic, placement, location or product group that is targeted

Its columns, key and reader follow from that entry. If not_built_in.py lists the resource, remove it there.
docs/architecture.md says what the tests and the docs then need.
"""

import fnmatch
import glob
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from source_google_ads.catalog.resources.entities import ENTITIES
from source_google_ads.catalog.resources.histories import history_of
from source_google_ads.catalog.resources.logs import LOGS
from source_google_ads.catalog.resources.more_reports import MORE_REPORTS
from source_google_ads.catalog.resources.network_reports import NETWORK_REPORTS
from source_google_ads.catalog.resources.reports import AD_SPEND_DAILY, REPORTS
from source_google_ads.catalog.resources.rereads import REREADS
from source_google_ads.catalog.resources.resource import Resource
from source_google_ads.catalog.resources.rules import under_googles_rules
from source_google_ads.catalog.resources.target_reports import TARGET_REPORTS


def built_in(extra_fields: Mapping[str, Sequence[str]]) -> dict[str, Resource]:
    """List the built-in streams with the user's extra fields, each history right after its stream."""
    streams: dict[str, Resource] = {}
    reports = (*REPORTS, *MORE_REPORTS, *NETWORK_REPORTS, *TARGET_REPORTS, AD_SPEND_DAILY)
    for entry in (*ENTITIES, *REREADS, *LOGS, *reports):
        resource = under_googles_rules(_with_extra_fields(entry, extra_fields.get(entry.name, ())))
        streams[resource.name] = resource
        if history := history_of(resource):
            streams[history.name] = history
    return streams


def _with_extra_fields(resource: Resource, fields: Sequence[str]) -> Resource:
    new_fields = tuple(field for field in dict.fromkeys(fields) if field not in resource.query.fields)
    query = replace(resource.query, fields=(*resource.query.fields, *new_fields))
    return replace(resource, query=query, extra_fields=new_fields)


BUILT_IN = built_in({})
# The stream in which the connector reports on its own syncs. It has no query, and so no Resource.
SYNC_STATUS = "sync_status"

_OVERVIEW = (
    *("campaign", "campaign_budget", "campaign_criterion", "ad_group", "ad_group_ad", "ad_group_criterion"),
    *("customer", "customer_performance", "campaign_performance", "ad_group_performance"),
)
_TRANSFER_SETTINGS = (
    *("customer", "campaign", "campaign_budget", "ad_group", "ad_group_ad", "ad_group_criterion"),
    "bidding_strategy",
)
_FIVETRAN_SETTINGS = (*_TRANSFER_SETTINGS, "campaign_criterion")
# Names that stand for several streams in the config's `resources`.
PRESETS = {
    "overview": _OVERVIEW,
    "search": (*_OVERVIEW, "keyword_view", "search_term_view", "ad_group_ad_performance"),
    "audience_and_geography": (
        *("campaign", "ad_group", "customer", "geographic_view", "user_location_view", "age_range_view"),
        *("gender_view", "ad_group_audience_view"),
    ),
    "performance_max_and_assets": (
        *("campaign", "customer", "asset_group", "asset", "campaign_asset", "ad_group_asset", "asset_set"),
        *("campaign_asset_set", "asset_group_asset", "asset_group_performance", "asset_group_asset_performance"),
        "campaign_network_performance",
    ),
    "agency": (*_OVERVIEW, AD_SPEND_DAILY.name),
    "history": tuple(f"{name}_history" for name in _OVERVIEW if f"{name}_history" in BUILT_IN),
    "fivetran": (
        *_FIVETRAN_SETTINGS,
        *(f"{name}_history" for name in _FIVETRAN_SETTINGS),
        *("accessible_bidding_strategy", "customer_client", "campaign_bid_modifier"),
        *("label", "campaign_label", "ad_group_label", "ad_group_ad_label", "ad_group_criterion_label"),
        *(report.name for report in NETWORK_REPORTS),
        "search_term_keyword_view",
    ),
    "transfer": (
        *_TRANSFER_SETTINGS,
        *(f"{name}_history" for name in _TRANSFER_SETTINGS),
        "accessible_bidding_strategy",
        *(report.name for report in NETWORK_REPORTS),
    ),
}


def matching(selector: str, names: Collection[str]) -> list[str]:
    """List the streams that a name, preset or `%` pattern stands for.

    >>> matching("asset_s%", BUILT_IN)
    ['asset_set', 'asset_set_history']
    """
    if selector in PRESETS:
        return list(PRESETS[selector])
    pattern = glob.escape(selector).replace("%", "*")
    return [name for name in names if fnmatch.fnmatchcase(name.lower(), pattern)]
