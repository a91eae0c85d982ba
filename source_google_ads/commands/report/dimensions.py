"""What a report can be by, and which streams can answer, as data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from source_google_ads.commands.report.result import Column, Kind


class Lookup(NamedTuple):
    """A column of an entity's table, which has today's value."""

    stream: str
    column: str
    # The entity's id there, and the report's column that holds it.
    id: str
    key: str


@dataclass(frozen=True)
class Dimension:
    """Something that rows can be by."""

    # The column that tells its rows apart.
    key: Column
    # The stream's column that has the key. Without one it comes from `lookup`, or from the date.
    stored: str = ""
    lookup: Lookup | None = None
    # What a stream must be split by to have it, besides accounts and days.
    needs: str = ""
    # What an id belongs to, outermost first. The same id in another parent is another row.
    parents: tuple[str, ...] = ()
    # Text that is shown beside the key, from an entity's table or from a column of the stream.
    details: Mapping[Column, Lookup | str] = field(default_factory=dict)


_UNMATCHED = "(no matching day)"
# Outermost first, which is also the order of the columns.
DIMENSIONS = {
    "month": Dimension(Column("month", "Month", Kind.DATE)),
    "week": Dimension(Column("week", "Week", Kind.DATE, _UNMATCHED)),
    "day": Dimension(Column("day", "Day", Kind.DATE, _UNMATCHED)),
    "account": Dimension(
        Column("account_id", "Account id", Kind.ID),
        stored="customer_id",
        details={
            Column("account_name", "Account", Kind.TEXT): Lookup(
                "customer", "customer_descriptive_name", "customer_id", "account_id"
            )
        },
    ),
    "channel": Dimension(
        Column("channel", "Channel", Kind.TEXT, "(unknown)"),
        lookup=Lookup("campaign", "campaign_advertising_channel_type", "campaign_id", "campaign_id"),
        needs="campaign",
    ),
    "campaign": Dimension(
        Column("campaign_id", "Campaign id", Kind.ID),
        stored="campaign_id",
        needs="campaign",
        parents=("account",),
        details={
            Column("campaign_name", "Campaign", Kind.TEXT): Lookup(
                "campaign", "campaign_name", "campaign_id", "campaign_id"
            )
        },
    ),
    "ad_group": Dimension(
        Column("ad_group_id", "Ad group id", Kind.ID),
        stored="ad_group_id",
        needs="ad_group",
        parents=("account", "campaign"),
        details={
            Column("ad_group_name", "Ad group", Kind.TEXT, "(no ad group)"): Lookup(
                "ad_group", "ad_group_name", "ad_group_id", "ad_group_id"
            )
        },
    ),
    "keyword": Dimension(
        Column("keyword_id", "Keyword id", Kind.ID),
        stored="ad_group_criterion_criterion_id",
        needs="keyword",
        parents=("account", "campaign", "ad_group"),
        details={
            Column("keyword_name", "Keyword", Kind.TEXT, "(no keyword)"): "ad_group_criterion_keyword_text",
            Column("match_type", "Match type", Kind.TEXT): "ad_group_criterion_keyword_match_type",
        },
    ),
    "search_term": Dimension(
        Column("search_term", "Search term", Kind.TEXT, "(no search term)"),
        stored="search_term_view_search_term",
        needs="search_term",
    ),
    "device": Dimension(Column("device", "Device", Kind.TEXT), stored="segments_device", needs="device"),
}
TIMES = ("month", "week", "day")
# Only a part of the spend has each of these, and each one's part lies within that of the one before.
PARTIAL = ("ad_group", "keyword", "search_term")


@dataclass(frozen=True)
class Source:
    """A report stream that can answer."""

    stream: str
    split_by: tuple[str, ...]
    # The one of PARTIAL whose spend it holds, or "" if it holds all of an account's.
    holds: str = ""
    # Its own names for the dimensions' columns. An id's column may hold a resource name that ends in `~ID`.
    renamed: Mapping[str, str] = field(default_factory=dict)


# Of those that can answer and lack equally few days, the first is taken.
SOURCES = (
    Source("campaign_performance", ("campaign", "device")),
    Source("customer_performance", ("device",)),
    Source("campaign_stats", ("campaign", "device")),
    Source("account_stats", ("device",)),
    Source("ad_group_performance", ("campaign", "ad_group", "device"), holds="ad_group"),
    Source("ad_group_stats", ("campaign", "ad_group", "device"), holds="ad_group"),
    Source("keyword_view", ("campaign", "ad_group", "keyword"), holds="keyword"),
    Source("keyword_stats", ("campaign", "ad_group", "keyword", "device"), holds="keyword"),
    Source("search_term_view", ("campaign", "ad_group", "search_term"), holds="search_term"),
    Source(
        "search_term_keyword_view",
        ("campaign", "ad_group", "keyword", "search_term"),
        holds="search_term",
        renamed={
            "ad_group_criterion_criterion_id": "segments_keyword_ad_group_criterion",
            "ad_group_criterion_keyword_text": "segments_keyword_info_text",
            "ad_group_criterion_keyword_match_type": "segments_keyword_info_match_type",
        },
    ),
)
# The only source of `--as-of`.
HISTORY = Source("campaign_performance_history", ("campaign", "device"))
